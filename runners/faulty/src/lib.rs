//! Model blenders, faulty and legal, each a small named change to the reference.
//!
//! One [`Model`] serves four purposes: it proves that the suite catches faults, proves that the permitted sets contain
//! legal blenders, names the cause of a failure, and gives `probe` candidates to fit to a device. It rewrites a job or
//! overrides some of the oracle's [`Stages`](blendcheck_oracle::Stages), and the oracle does the rest.
//!
//! ```
//! use blendcheck_faulty::{Model, Numerics, Rounding};
//! use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Target};
//!
//! let over = "SRC_ALPHA,INV_SRC_ALPHA,ADD".parse()?;
//! let draw = Draw::new(BlendState::blending(Api::D3d12, over, over), vec![[0.8, 0.6, 0.2, 0.4]]);
//! let target = Target { format: Format::R8G8B8A8Unorm, bytes: vec![51, 102, 255, 204] };
//! let job = Job { width: 1, height: 1, targets: vec![target], draws: vec![draw] };
//! assert_eq!(Model::default().blend(&job), [[112, 122, 173, 163]]);
//!
//! let from_catalogue: Model = "dest_blend:INV_SRC_ALPHA=ZERO".parse()?;
//! assert_eq!(from_catalogue.blend(&job), [[82, 61, 20, 163]]);
//!
//! let from_parts = Model::new(Numerics { fixed_store: Rounding::Up, ..Numerics::REFERENCE });
//! assert_eq!(from_parts.blend(&job), [[113, 123, 174, 164]]);
//! # Ok::<(), blendcheck_oracle::NameError>(())
//! ```

mod arithmetic;
mod catalogue;
mod change;
mod coverage;
mod edit;
mod entry;
mod format_class;
mod hook;
mod model;
mod numerics;
mod overrides;
mod prediction;
mod samples;
mod stages;
mod storage;

use blendcheck_oracle::NameError;
use blendcheck_runners::Runner;
pub use catalogue::{HARDWARE_MODELS, HardwareModel, describe_slot, get_catalogue};
pub use coverage::cover_ambiguous_samples;
pub use entry::{Category, Conformance, ModelEntry};
pub use format_class::is_bgr;
pub use model::Model;
pub use numerics::{Evaluation, MinMaxNan, Numerics, Precision, Rounding, ZeroProduct};
pub use samples::{add_sibling_samples, list_sibling_samples};

/// The runner `faulty:NAME`: a catalogue entry, or several joined by `+`.
pub fn open(name: &str) -> Result<Box<dyn Runner>, NameError> {
    Ok(Box::new(name.parse::<Model>()?))
}
