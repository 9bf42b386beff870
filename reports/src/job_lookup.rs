//! The interface through which the HTML report regenerates jobs, which results.json does not store.

use std::collections::{HashMap, HashSet};

use blendcheck_oracle::{Job, StateId};

use crate::{Pass, Scope};

/// Generates one state's job on demand, so that jobs need not all be in memory at once.
pub type JobFactory = Box<dyn Fn() -> Job + Send + Sync>;

/// Regenerates the jobs of a run from its case files.
pub trait JobLookup {
    /// Returns a factory for each of `names` whose job can be regenerated as `pass` ran it under `scope`.
    fn find_jobs(&self, scope: &Scope, pass: &Pass, names: &HashSet<&StateId>) -> HashMap<StateId, JobFactory>;
}

/// A [`JobLookup`] that finds no job. A report then shows only the pixels in [`Pass::samples`].
pub struct NoJobLookup;

impl JobLookup for NoJobLookup {
    fn find_jobs(&self, _: &Scope, _: &Pass, _: &HashSet<&StateId>) -> HashMap<StateId, JobFactory> {
        HashMap::new()
    }
}
