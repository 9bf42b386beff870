//! The verdict on a pass, and the outcome of a whole run.

use crate::formatting::{format_thousands, pluralize_count};
use crate::{Pass, Results};

/// The verdict on one pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PassVerdict {
    /// There is a new failure, or a failing change against the baseline.
    Failed,
    /// There is no new failure so far, but the pass did not finish.
    Partial,
    /// No channel was judged.
    NothingJudged,
    /// Every failure is in the baseline. The device is not conformant.
    KnownFailures,
    /// No judged channel is wrong.
    Passed,
    /// The plan has states, but none of them is in this shard.
    EmptyShard,
    /// `probe` measured the device, which judges nothing.
    Measured,
}

impl PassVerdict {
    /// The verdict as the terminal and the reports print it.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Failed => "FAILED",
            Self::Partial => "partial",
            Self::NothingJudged => "nothing judged",
            Self::KnownFailures => "known failures",
            Self::Passed => "passed",
            Self::EmptyShard => "empty shard",
            Self::Measured => "measured",
        }
    }
}

impl Pass {
    /// The verdict on this pass.
    pub fn verdict(&self) -> PassVerdict {
        if self.summary.new_failures > 0 || self.notes.iter().any(|note| note.fails) {
            PassVerdict::Failed
        } else if self.partial {
            PassVerdict::Partial
        } else if self.probe.as_ref().is_some_and(|probe| !probe.rows.is_empty()) {
            PassVerdict::Measured
        } else if self.planned > 0 && self.states.is_empty() {
            PassVerdict::EmptyShard
        } else if self.summary.channels.count_judged() == 0 {
            PassVerdict::NothingJudged
        } else if self.summary.known_failures > 0 {
            PassVerdict::KnownFailures
        } else {
            PassVerdict::Passed
        }
    }

    /// Formats the judged and total state counts of the level, such as `23 of 1,130 states`.
    pub fn format_coverage(&self) -> String {
        // Results of the first release have no `level_states`, and `planned` is the same unless they were filtered.
        let total = self.level_states.max(self.planned);
        format!(
            "{} of {} {}",
            format_thousands(self.summary.judged_states),
            format_thousands(total),
            if total == 1 { "state" } else { "states" }
        )
    }
}

/// The outcome of a run. The exit status, the terminal, the HTML report, JUnit and `cargo test` all show this value.
///
/// The variants are in order of precedence: a run has the first outcome that applies to any of its passes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunOutcome {
    /// Some pass failed.
    Failed,
    /// A runner did not open, or the run stopped before it had results.
    Error,
    /// The run did not finish.
    Partial,
    /// Some runner had no channel judged.
    NothingJudged,
    /// There are failures, and baselines cover all of them.
    KnownFailures,
    /// No judged channel is wrong.
    Passed,
    /// `probe` measured every device.
    Measured,
    /// No state of the plan is in this shard.
    EmptyShard,
}

impl RunOutcome {
    /// The process exit status: 0 for no new failure, 1 for a new failure, and 2 for no verdict.
    pub const fn exit_status(self) -> u8 {
        match self {
            Self::Failed => 1,
            Self::Error | Self::Partial | Self::NothingJudged => 2,
            Self::KnownFailures | Self::Passed | Self::Measured | Self::EmptyShard => 0,
        }
    }
}

impl From<PassVerdict> for RunOutcome {
    fn from(verdict: PassVerdict) -> Self {
        match verdict {
            PassVerdict::Failed => Self::Failed,
            PassVerdict::Partial => Self::Partial,
            PassVerdict::NothingJudged => Self::NothingJudged,
            PassVerdict::KnownFailures => Self::KnownFailures,
            PassVerdict::Passed => Self::Passed,
            PassVerdict::EmptyShard => Self::EmptyShard,
            PassVerdict::Measured => Self::Measured,
        }
    }
}

impl Results {
    /// The outcome of the run.
    pub fn outcome(&self) -> RunOutcome {
        let pass_outcomes = self.iter_deciding_passes().map(|pass| RunOutcome::from(pass.verdict()));
        let error = (!self.errors.is_empty()).then_some(RunOutcome::Error);
        let partial = self.partial.then_some(RunOutcome::Partial);
        pass_outcomes.chain(error).chain(partial).min().unwrap_or(RunOutcome::NothingJudged)
    }

    /// Formats the outcome as one line of text, with its failure count or error message.
    pub fn describe_outcome(&self) -> String {
        match self.outcome() {
            RunOutcome::Failed if self.summary.new_failures == 0 => "Failed: see the notes".into(),
            RunOutcome::Failed => format!("Failed: {}", pluralize_count(self.summary.new_failures, "new failure")),
            RunOutcome::Error => format!("No verdict: {}", self.errors[0].lines().next().unwrap_or_default()),
            RunOutcome::Partial => "Partial: nothing new is wrong so far".into(),
            RunOutcome::NothingJudged if self.summary.channels.count_judged() == 0 => "Nothing was judged".into(),
            RunOutcome::NothingJudged => {
                let passes = self.iter_deciding_passes().filter(|pass| pass.verdict() == PassVerdict::NothingJudged);
                format!("Incomplete: nothing was judged on {}", pluralize_count(passes.count() as u64, "runner"))
            }
            RunOutcome::KnownFailures => {
                format!(
                    "Not conformant: {}, nothing new",
                    pluralize_count(self.summary.known_failures, "known failure")
                )
            }
            RunOutcome::Passed => "Passed: nothing that was judged is wrong".into(),
            RunOutcome::Measured => "Measured: a probe judges nothing".into(),
            RunOutcome::EmptyShard => "Empty shard: the other shards hold every state".into(),
        }
    }

    /// A variant runs only some of its base runner's states, so it is ignored when none of those is judged.
    fn iter_deciding_passes(&self) -> impl Iterator<Item = &Pass> {
        self.passes.iter().filter(|pass| pass.base_runner.is_none() || pass.verdict() != PassVerdict::NothingJudged)
    }
}
