//! A state's inputs and outputs, kept for diagnosis and for the report.

use blendcheck_oracle::{Job, StateId, raw_bytes};
use serde::{Deserialize, Serialize};

/// The inputs and the runner's outputs for some or all pixels of one state.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sample {
    /// The [`Record::index`](crate::Record::index) of its state.
    pub index: u64,
    /// The state's name.
    pub name: StateId,
    /// Whether some channel is wrong.
    pub wrong: bool,
    /// Whether `job` is one row of selected pixels, rather than a contiguous range of the state's pixels.
    pub excerpt: bool,
    /// The job. If the state failed only when it shared a draw, this is the packed job.
    pub job: Job,
    /// The runner's output bytes for each target. Empty if the runner crashed or refused the job.
    #[serde(with = "raw_bytes::Each")]
    pub outputs: Vec<Vec<u8>>,
}

/// Iterates over at most `count` of `items`, evenly spaced.
pub fn sample_evenly<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |index| &items[(2 * index + 1) * items.len() / (2 * count)])
}
