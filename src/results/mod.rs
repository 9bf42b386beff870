//! Converts runners' answers to a pass's records, samples and journal.

mod accumulator;
mod deltas;
mod hash;
mod job_lookup;
mod journal;
mod journal_version_1;
mod record;
mod replay;
mod sampling;
mod synthetic_job;

pub(crate) use self::accumulator::{BatchResult, PassAccumulator};
pub(crate) use self::hash::{hash_job, hash_state_id};
pub use self::job_lookup::SuiteJobLookup;
pub(crate) use self::journal::{Journal, read_journal};
pub(crate) use self::record::{
    JudgedState, PendingState, ROUND_TRIP_DETAIL, WrongOutput, get_effective_format, quantize_sources_to_unorm8,
};
#[cfg(feature = "cli")]
pub(crate) use self::record::{classify_counts, find_max_error_in_range};
pub(crate) use self::replay::{JobSource, OutputLog, PassReplay};
pub(crate) use self::sampling::{select_pixels, select_representative_pixels};
pub use self::synthetic_job::build_single_draw_job;
pub(crate) use self::synthetic_job::{build_state, build_synthetic_job, can_refute_model, has_single_draw_and_target};
