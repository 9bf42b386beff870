//! An offline pass, for a blender that blendcheck cannot start: [`export_jobs`] writes the jobs to a file, and
//! [`verify_answers`] judges the runner's answers.
//!
//! A jobs file is self-contained, so a release with a different suite can verify it.

mod export;
mod placeholder;
mod reader;
mod verify;

use blendcheck_oracle::{Job, Level, StateId};
use blendcheck_reports::Scope;
use blendcheck_runners::protocol::{self, Kind};
pub use export::{ExportCounts, ExportOptions, export_jobs};
use serde::{Deserialize, Serialize};
pub use verify::verify_answers;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The version of the [`JobsHeader`] and [`JobLabel`] notes.
const FORMAT_VERSION: u32 = 1;
const HEADER_NOTE: Kind = Kind(*b"PLAN");
const LABEL_NOTE: Kind = Kind(*b"NAME");
/// Takes the position of a job that was not exported. Its body is the `JOB ` message of a [`placeholder`].
const PLACEHOLDER_NOTE: Kind = Kind(*b"OMIT");

/// The first note of a jobs file.
#[derive(Serialize, Deserialize)]
struct JobsHeader {
    version: u32,
    #[serde(flatten)]
    scope: Scope,
    sources_8bit: bool,
    /// Whether the file has the jobs that are not [basic](Job::is_basic). Otherwise it has a placeholder for each.
    #[serde(default)]
    extended: bool,
    /// The number of jobs and placeholders in this file.
    #[serde(rename = "jobs")]
    job_count: u64,
    /// The number of jobs in all shards.
    #[serde(rename = "planned")]
    planned_count: u64,
    /// The number of valid states in the level, before filters. Files of the first release do not have it.
    #[serde(default, rename = "level_states")]
    level_state_count: u64,
    /// The number of invalid states, which are not exported.
    #[serde(rename = "left_out")]
    omitted_count: u64,
}

/// The note before each job.
#[derive(Serialize, Deserialize)]
struct JobLabel {
    index: u64,
    level: Level,
    name: StateId,
}

/// Hashes `job`, `label` and `job_number`, so that an answer matches only one job and corruption is detected.
fn compute_job_id(job_number: u64, label: &[u8], job: &Job, scratch: &mut Vec<u8>) -> u64 {
    scratch.clear();
    protocol::write_job(scratch, job_number, job);
    xxh3_64_with_seed(scratch, xxh3_64_with_seed(label, 0))
}
