//! The trait that every backend implements, and its answers.

use blendcheck_oracle::{Job, Profile};

use crate::{Capabilities, Capability};

/// A blender under test.
pub trait Runner: Send {
    /// Returns the device, the driver and the default profile.
    fn identity(&self) -> Identity;

    /// Returns the set of jobs that the runner supports. Other jobs are counted as unsupported and never sent.
    fn capabilities(&self) -> Capabilities;

    /// Runs `jobs`, and returns one answer per job, in the same order.
    fn run(&mut self, jobs: &[Job]) -> Vec<Answer>;

    /// Like [`run`](Self::run), but several jobs may share a draw call if that is faster.
    fn run_packed(&mut self, jobs: &[Job]) -> Vec<Answer> {
        self.run(jobs)
    }

    /// Returns true if the runner can no longer run any job, so that the pass must stop.
    fn is_aborted(&self) -> bool {
        false
    }
}

/// The device, driver and default profile of a runner.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    /// The name of the device or blender.
    pub device: String,
    /// The name and version of the driver.
    pub driver: String,
    /// The profile that applies unless the user selects another.
    pub profile: Profile,
}

/// The outcome of one job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer {
    /// The job ran.
    Done(Output),
    /// The job requires the named capability, which the device does not have. If the runner's [`Capabilities`] cover
    /// the job, this answer is a failure.
    Unsupported(String),
    /// The API rejected the blend state, with this message.
    Refused(String),
    /// The runner crashed, timed out, lost its device or returned a malformed answer.
    Crashed(String),
}

impl Answer {
    /// Returns the answer for a job that ran without emulation and left `targets` in its render targets.
    pub fn done(targets: Vec<Vec<u8>>) -> Self {
        Self::Done(Output { targets, ..Output::default() })
    }
}

impl From<Capability> for Answer {
    /// Returns [`Answer::Unsupported`] with the text of `missing`.
    fn from(missing: Capability) -> Self {
        Self::Unsupported(missing.to_string())
    }
}

/// The result of a job that ran.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Output {
    /// The bytes of each target: [`Job::count_output_samples`] pixels, by sample, then row, then column.
    pub targets: Vec<Vec<u8>>,
    /// Whether a format or factor was emulated by a lossless rewrite.
    pub emulated: bool,
    /// If the job shared a draw call: the batch indices of all jobs in that draw, in attachment order.
    pub packed_with: Vec<usize>,
}
