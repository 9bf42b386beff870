//! Lowers Direct3D blend jobs to what Vulkan and wgpu can express.
//!
//! A [`Backend`] reports its [`Features`], compiles [`Pipeline`]s and executes [`Plan`]s. [`LoweringRunner`] implements
//! [`Runner`](blendcheck_runners::Runner) on top of it:
//!
//! - A state that the backend can express is passed to it unchanged, including unused factors.
//! - Other states are rewritten if the device then evaluates the same equation on the same operands, and their answers
//!   are marked `emulated`. The runner's capabilities exclude exactly the remaining states.
//! - Multisampled targets are loaded and read back by further render passes, so a backend needs no code for that.
//! - Compiled pipelines are cached, and `run_packed` puts up to eight states of basic jobs into one pipeline.
//!
//! ```
//! use blendcheck_lowering::packed_job;
//! use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Profile, Target, reference};
//!
//! let job = |api, equation| Job {
//!     width: 1,
//!     height: 1,
//!     targets: vec![Target { format: Format::B8G8R8A8Unorm, bytes: vec![51, 102, 255, 204] }],
//!     draws: vec![Draw::new(BlendState::blending(api, equation, equation), vec![[0.8, 0.6, 0.2, 0.4]])],
//! };
//! let add = job(Api::D3d12, "ONE,ONE,ADD".parse()?);
//! let over = job(Api::D3d9, "BOTHSRCALPHA,ZERO,ADD".parse()?);
//!
//! let packed = packed_job(&[&add, &over], 1);
//! assert_eq!(reference(&packed, Profile::Vulkan)[1], reference(&over, Profile::Vulkan)[0]);
//! # Ok::<(), blendcheck_oracle::NameError>(())
//! ```

mod backend;
mod batch;
mod capabilities;
mod draw_call;
mod factors;
mod features;
mod lower;
mod multisample;
mod pack;
mod pipeline;
mod plan;
mod runner;
mod shader;
mod storage;

pub use backend::Backend;
pub use features::Features;
pub use pack::packed_job;
pub use pipeline::{OutputState, Pipeline};
pub use plan::{Attachment, Clear, ClearMethod, Image, Pass, PassDraw, Plan, View};
pub use runner::LoweringRunner;
pub use shader::{Addressing, ScalarType, Shader, ShaderOutput, SourceLayout, SourceShader};
