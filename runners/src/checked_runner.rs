//! A wrapper that validates the answers of an in-process runner.

use std::any::Any;
use std::borrow::Cow;
use std::panic::{self, AssertUnwindSafe};

use blendcheck_oracle::Job;

use crate::{Answer, Capabilities, Identity, Runner, run_with_isolation};

/// Converts a panic, a missing answer or a target of the wrong size into [`Answer::Crashed`] for the job that caused it.
///
/// It returns exactly one answer per job.
pub struct CheckedRunner<'a>(pub &'a mut dyn Runner);

impl CheckedRunner<'_> {
    fn run_checked(&mut self, jobs: &[Job], run_batch: fn(&mut dyn Runner, &[Job]) -> Vec<Answer>) -> Vec<Answer> {
        if jobs.is_empty() {
            return Vec::new();
        }
        let jobs = &*remove_expected_outputs(jobs);
        let answers = run_with_isolation(jobs, |batch| {
            panic::catch_unwind(AssertUnwindSafe(|| run_batch(self.0, batch)))
                .map_err(|payload| format!("panicked: {}", get_panic_message(payload.as_ref())))
        });
        answers.into_iter().zip(jobs).map(|(answer, job)| check_output_sizes(answer, job)).collect()
    }
}

/// Expected outputs are never passed to a runner.
fn remove_expected_outputs(jobs: &[Job]) -> Cow<'_, [Job]> {
    let mut jobs = Cow::Borrowed(jobs);
    if jobs.iter().any(|job| job.get_expected_outputs().is_some()) {
        jobs.to_mut().iter_mut().for_each(Job::clear_expected_outputs);
    }
    jobs
}

/// Returns the text of a panic's `payload`.
pub fn get_panic_message(payload: &(dyn Any + Send)) -> &str {
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    message.unwrap_or("no message")
}

/// Returns `answer`, or [`Answer::Crashed`] if its targets differ from those of `job` in number or size.
pub(crate) fn check_output_sizes(answer: Answer, job: &Job) -> Answer {
    if let Answer::Done(output) = &answer
        && let Err(error) = job.check_outputs(output.targets.iter())
    {
        return Answer::Crashed(format!("malformed answer: {}", error.0));
    }
    answer
}

impl Runner for CheckedRunner<'_> {
    fn identity(&self) -> Identity {
        self.0.identity()
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        self.run_checked(jobs, |runner, jobs| runner.run(jobs))
    }

    fn run_packed(&mut self, jobs: &[Job]) -> Vec<Answer> {
        self.run_checked(jobs, |runner, jobs| runner.run_packed(jobs))
    }

    fn is_aborted(&self) -> bool {
        self.0.is_aborted()
    }
}
