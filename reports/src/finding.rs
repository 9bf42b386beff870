//! Failures grouped by cause.

use blendcheck_oracle::StateId;
use serde::{Deserialize, Serialize};

/// A group of failing states with the same cause. Either all or none of them are in the baseline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The diagnostic message: the state count, the common condition, and the model that explains the outputs.
    pub sentence: String,
    /// A description of the minimal condition that all the states satisfy.
    pub condition: String,
    /// The part of `sentence` that describes the runner's behaviour. Empty in results of the first release.
    #[serde(default)]
    pub behavior: String,
    /// The catalogue names of the models that explain the outputs equally well, best first. Empty if none fits.
    pub models: Vec<String>,
    /// The number of states.
    pub states: u64,
    /// The total number of wrong channels in the states.
    pub wrong: u64,
    /// The maximum [`Record::worst`](crate::Record::worst) of the states.
    pub worst: u32,
    /// The `reason` of the matching baseline entry, if the failures are known.
    pub known: Option<String>,
    /// A representative state, preferably one that has a [`Sample`](crate::Sample).
    pub example: StateId,
    /// A minimal case file that reproduces the failure.
    pub reproducer: Option<Reproducer>,
}

/// A case file that reproduces one finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reproducer {
    /// The contents of the case file.
    pub case_file: String,
    /// Whether this case was run on the runner, and failed.
    pub confirmed: bool,
}
