//! Code shared by the Direct3D 9 and Direct3D 12 runners. The parts that call Windows exist only on Windows.
//!
//! A [`NativeBackend`] draws many jobs at a time, laid out as a [`Submission`]. [`NativeRunner`] implements a runner on
//! top of it.
//!
//! ```
//! use blendcheck_d3d::{Call, Submission};
//! use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Target};
//!
//! let draw = Draw::new(BlendState::new(Api::D3d12), vec![[0.5; 4]; 3]);
//! let target = Target { format: Format::R8Unorm, bytes: vec![0; 3] };
//! let job = Job { width: 3, height: 1, targets: vec![target], draws: vec![draw] };
//!
//! let submission = Submission::new([&job, &job]);
//! assert!(matches!(&submission.jobs[1].calls[..], [Call::Draw(call)] if call.sources.start == 3));
//! ```

mod pixel_shader;
mod runner;
mod submission;
mod transfer;
#[cfg(windows)]
mod win32;

pub use pixel_shader::{PixelShaderDesc, ScalarType, ShaderOutput};
pub use runner::{NativeBackend, NativeRunner, uses_default_constant};
pub use submission::{Call, ClearCall, DrawCall, PlacedJob, SourceRange, Submission, TargetView};
pub use transfer::get_transfer_format;
#[cfg(windows)]
pub use win32::{
    MappedImage, Window, are_loaded_from_same_directory, create_object, describe_driver, run_main, to_open_error,
    to_rect,
};
