//! The results of a run, and the schema of results.json.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::AddAssign;

use blendcheck_oracle::{Counts, Format, Judgement, Level, Profile, Rules};
use serde::{Deserialize, Serialize};

use crate::{Finding, OutputDelta, ProbeTable, Record, Sample, StateLog, Status};

/// The version of results.json that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// The results of one run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Results {
    /// The version of this format.
    #[serde(deserialize_with = "crate::json::deserialize_version")]
    pub version: u32,
    /// Totals over every pass.
    pub summary: Summary,
    /// Whether the run did not finish, or a runner's pass is missing.
    pub partial: bool,
    /// The error messages of runners that have no pass, or of a run that has no results.
    #[serde(default)]
    pub errors: Vec<String>,
    /// The selection of states.
    #[serde(flatten)]
    pub scope: Scope,
    /// A pass for each runner.
    pub passes: Vec<Pass>,
}

impl Results {
    /// Creates results from `passes`. The results are partial if any pass is.
    pub fn new(scope: Scope, passes: Vec<Pass>) -> Self {
        let mut summary = Summary::default();
        for pass in &passes {
            summary += pass.summary;
        }
        Self {
            version: FORMAT_VERSION,
            summary,
            partial: passes.iter().any(|pass| pass.partial),
            errors: Vec::new(),
            scope,
            passes,
        }
    }

    /// Sets the `errors` of runners that have no pass. Any error makes the results partial.
    #[must_use]
    pub fn with_errors(self, errors: Vec<String>) -> Self {
        Self { partial: self.partial || !errors.is_empty(), errors, ..self }
    }
}

/// The parameters that select the states of a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// The blendcheck release, then `+` and a digest of the case files.
    pub suite_version: String,
    /// The case files and directories; empty for the embedded suite.
    pub case_files: Vec<String>,
    /// The suite level that selects the states.
    pub level: Level,
    /// The seed mixed into every state's inputs.
    pub seed: u64,
    /// The filters; empty for none.
    pub filters: Vec<String>,
    /// The shard, if the run is sharded.
    pub shard: Option<Shard>,
}

impl Scope {
    /// The scope of the command called `command_name`, which runs no case files.
    pub fn from_command(command_name: &str) -> Self {
        Self {
            suite_version: format!("{}+{command_name}", env!("CARGO_PKG_VERSION")),
            case_files: Vec::new(),
            level: Level::Quick,
            seed: 0,
            filters: Vec::new(),
            shard: None,
        }
    }
}

/// One of `count` equally sized shards of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// The 1-based shard index.
    pub index: u32,
    /// The number of shards.
    pub count: u32,
}

/// Judged channels by distance from the reference, in [`Judgement::ERROR_BUCKETS`].
pub type ErrorHistogram = [u64; Judgement::ERROR_BUCKETS.len()];

/// The results of one runner.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pass {
    /// The runner, as `--runner` names it.
    pub runner: String,
    /// The runner of which this one is a variant: it runs that runner's sequences through another code path.
    #[serde(default)]
    pub base_runner: Option<String>,
    /// The device name.
    pub device: String,
    /// The driver name and version.
    pub driver: String,
    /// The rules by which outputs were judged.
    #[serde(flatten)]
    pub rules: Rules,
    /// The runner whose outputs were the expected ones, in place of the oracle's. The profile is then `exact`.
    #[serde(default)]
    pub reference: Option<ReferenceIdentity>,
    /// Whether sources and constants were quantized to 8 bits, as the runner's capabilities require.
    pub sources_8bit: bool,
    /// The runner's declared capabilities. `None` in results of the first release.
    #[serde(default)]
    pub declared: Option<Declaration>,
    /// A shell command that reruns one state once ` --filter "NAME"` is added.
    pub rerun: String,
    /// Whether the pass did not finish.
    pub partial: bool,
    /// The number of planned states, over all shards.
    pub planned: u64,
    /// The number of states in the level for this runner, before filters.
    #[serde(default)]
    pub level_states: u64,
    /// Totals over `states`.
    pub summary: Summary,
    /// The path or name of the baseline, if one applied.
    pub baseline: Option<String>,
    /// The contents of the baseline, so that merged shards can be compared with it as one run.
    pub baseline_text: Option<String>,
    /// The `reason` of each baseline entry.
    pub known: Vec<String>,
    /// Differences from the baseline other than failing states, and warnings.
    pub notes: Vec<Note>,
    /// The number of unsupported states for each missing capability.
    pub unsupported: BTreeMap<String, u64>,
    /// Failures by cause, new before known.
    pub findings: Vec<Finding>,
    /// A histogram of distances from the reference for each format.
    pub errors: BTreeMap<Format, ErrorHistogram>,
    /// The measurements of `probe`, if it was run.
    pub probe: Option<ProbeTable>,
    /// The pixels of a bounded subset of the states, in plan order.
    pub samples: Vec<Sample>,
    /// The outputs that differ from the reference, within a size budget, in plan order.
    #[serde(default)]
    pub output_deltas: Vec<OutputDelta>,
    /// The record of every state, in plan order.
    pub states: StateLog,
}

/// The runner that another one was compared with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReferenceIdentity {
    /// The runner, as `--reference` names it.
    pub runner: String,
    /// The device name.
    pub device: String,
    /// The driver name and version.
    pub driver: String,
}

impl fmt::Display for ReferenceIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} [{}]", self.runner, self.device, self.driver)
    }
}

/// The parts of a runner's identity and capabilities that decide how much of it is tested.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// The runner's own profile, which `--profile` or a baseline may have replaced.
    pub profile: Profile,
    /// Whether it refuses invalid Direct3D 12 states.
    pub refuses_invalid: bool,
    /// Its whole equations, each as `COLOUR:ALPHA`, if it lists them.
    pub equations: Option<Vec<String>>,
    /// Every capability that it does not declare, whether or not a state needed it.
    pub missing_capabilities: Vec<String>,
}

/// A message attached to a pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The message text.
    pub text: String,
    /// Whether it fails the pass.
    pub fails: bool,
}

impl Pass {
    /// Creates a pass without states.
    pub fn new(runner: String, device: String, driver: String, rules: Rules) -> Self {
        Self {
            rerun: String::new(),
            runner,
            base_runner: None,
            device,
            driver,
            rules,
            reference: None,
            sources_8bit: false,
            partial: false,
            planned: 0,
            level_states: 0,
            declared: None,
            summary: Summary::default(),
            baseline: None,
            baseline_text: None,
            known: Vec::new(),
            notes: Vec::new(),
            unsupported: BTreeMap::new(),
            findings: Vec::new(),
            errors: BTreeMap::new(),
            probe: None,
            samples: Vec::new(),
            output_deltas: Vec::new(),
            states: StateLog::default(),
        }
    }

    /// Creates a pass without states that has this one's runner, rules, plan and baseline.
    pub fn clone_header(&self) -> Self {
        Self {
            base_runner: self.base_runner.clone(),
            reference: self.reference.clone(),
            sources_8bit: self.sources_8bit,
            declared: self.declared.clone(),
            rerun: self.rerun.clone(),
            planned: self.planned,
            level_states: self.level_states,
            baseline: self.baseline.clone(),
            baseline_text: self.baseline_text.clone(),
            known: self.known.clone(),
            ..Self::new(self.runner.clone(), self.device.clone(), self.driver.clone(), self.rules)
        }
    }
}

/// Totals over a set of records.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// States for which the runner returned output.
    pub states: u64,
    /// States with a judged channel, and the invalid states that were tested for refusal.
    #[serde(default)]
    pub judged_states: u64,
    /// The pixel count of the states with output.
    pub pixels: u64,
    /// The channel counts by verdict.
    #[serde(flatten)]
    pub channels: Counts,
    /// States that need a capability that the runner does not declare.
    pub unsupported: u64,
    /// States that the runner declared, and then answered as unsupported.
    #[serde(default)]
    pub declined: u64,
    /// States that the runner refused, whether valid or invalid.
    pub refused: u64,
    /// States on which the runner crashed, timed out or returned a malformed answer.
    pub crashed: u64,
    /// Invalid combinations that were not sent to the runner.
    pub left_out: u64,
    /// States that ran through an emulated format or factor.
    pub emulated: u64,
    /// Failing states that no baseline covers.
    pub new_failures: u64,
    /// Failing states that the baseline covers.
    pub known_failures: u64,
    /// Failing states whose result differed on a retry.
    pub flaky: u64,
}

impl Summary {
    /// Adds `record` to the totals.
    pub fn add_record(&mut self, record: &Record) {
        match record.status {
            Status::Unsupported => self.unsupported += 1,
            Status::Refused | Status::RefusedInvalid => self.refused += 1,
            Status::Declined => self.declined += 1,
            Status::Crashed => self.crashed += 1,
            Status::Exact | Status::Permitted | Status::Unjudged | Status::Wrong | Status::AcceptedInvalid => {
                self.states += 1;
            }
        }
        self.judged_states += u64::from(record.status.is_judged());
        self.pixels += u64::from(record.pixels);
        self.channels += record.channels;
        self.emulated += u64::from(record.emulated);
        self.new_failures += u64::from(record.is_new_failure());
        self.known_failures += u64::from(record.known.is_some());
        self.flaky += u64::from(record.flaky);
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, other: Self) {
        self.states += other.states;
        self.judged_states += other.judged_states;
        self.declined += other.declined;
        self.pixels += other.pixels;
        self.channels += other.channels;
        self.unsupported += other.unsupported;
        self.refused += other.refused;
        self.crashed += other.crashed;
        self.left_out += other.left_out;
        self.emulated += other.emulated;
        self.new_failures += other.new_failures;
        self.known_failures += other.known_failures;
        self.flaky += other.flaky;
    }
}
