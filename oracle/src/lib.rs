//! Bit-exact reference results and permitted results for Direct3D 9 and Direct3D 12 blending.
//!
//! No graphics specification fixes one bit pattern for a blend, so the oracle answers two questions for each channel:
//! the [reference result](reference()), one exact code, and the [permitted results](Permitted), every code that a
//! [`Profile`] allows. [`judge_outputs()`] classifies a blender's output as exact, permitted, wrong and unjudged.
//!
//! "FS" in a rule's source is the Direct3D 11.3 functional specification, which Direct3D 12 inherits.
//!
//! ```
//! use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Profile, Target, reference};
//!
//! let over = "SRC_ALPHA,INV_SRC_ALPHA,ADD".parse()?;
//! let draw = Draw::new(BlendState::blending(Api::D3d12, over, over), vec![[0.8, 0.6, 0.2, 0.4]]);
//! let target = Target { format: Format::R8G8B8A8Unorm, bytes: vec![51, 102, 255, 204] };
//! let job = Job { width: 1, height: 1, targets: vec![target], draws: vec![draw] };
//!
//! assert_eq!(reference(&job, Profile::D3d12), [[112, 122, 173, 163]]);
//! # Ok::<(), blendcheck_oracle::NameError>(())
//! ```

#![forbid(unsafe_code)]

mod api;
mod binding;
mod bounds;
mod draw;
mod encoding;
mod expected;
mod explain;
mod factor;
mod feature;
mod field;
mod format;
mod hash;
mod job;
mod job_shape;
mod judge;
mod logic_op;
mod mask;
mod names;
mod op;
mod permitted;
mod planes;
mod profile;
pub mod raw_bytes;
mod reference;
mod resolve;
mod simd;
mod srgb;
mod stages;
mod state;
mod state_id;
mod surface;
mod validity;

pub use api::{Api, ApiFamily, ApiRules};
pub use binding::{Binding, SlotContents};
pub use bounds::{StageOverrides, derive_overridden_sets};
pub use draw::{Draw, DrawKind, DrawOptions, Rectangle, Rgba, SampleLocation, SampleSelection, Uncovered};
pub use encoding::{Encoding, NumericClass};
pub use explain::{ChannelResult, DrawTrace, Explanation, compute_expected_channels, explain_pixel, trace_draws};
pub use factor::{Factor, FactorFormula, Operand};
pub use feature::{Feature, Features};
pub use field::{FieldScope, FieldType, FieldValue, StateField, is_off_keyword, parse_flag};
pub use format::{ALPHA, CHANNEL_NAMES, Channel, Format};
pub use hash::hash_outputs;
pub use job::{Job, Target};
pub use job_shape::MalformedJob;
pub use judge::{Counts, Judgement, Verdict, WrongChannel, judge_outputs};
pub use logic_op::LogicOp;
pub use mask::WriteMask;
pub use names::{NameError, fold_name, parse_number};
pub use op::BlendOp;
pub use permitted::Permitted;
pub use profile::{Profile, Rules};
pub use reference::{reference, run_stages};
pub use resolve::resolve_samples;
pub use srgb::{linear_to_srgb, srgb_to_linear};
pub use stages::{ReferenceStages, Stages};
pub use state::{BlendState, Equation, MAX_TARGETS, ResolvedBlend, Slot, TargetBlend};
pub use state_id::{Level, StateId};
pub use surface::{FlatJudgement, judge_samples};
pub use validity::{Invalid, Undefined};
