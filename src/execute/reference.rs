//! The runner whose outputs are the expected ones, in place of the oracle's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use blendcheck_oracle::Job;
use blendcheck_reports::ReferenceIdentity;
use blendcheck_runners::{Answer, Capabilities, CheckedRunner, Identity, Runner};
use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};
use crate::registry::Launcher;

/// The open instances of a reference runner. Any thread may use it.
pub(crate) struct ReferenceRunner {
    launcher: Arc<Launcher>,
    pub(super) identity: ReferenceIdentity,
    pub(super) capabilities: Capabilities,
    idle_runners: Mutex<Vec<Box<dyn Runner>>>,
    runner_released: Condvar,
    is_aborted: AtomicBool,
}

impl ReferenceRunner {
    /// Opens one instance. A failure is never an [`Error::Open`], which could skip the runner under test.
    pub(super) fn open(launcher: Arc<Launcher>) -> Result<Self> {
        let runner = launcher.open().map_err(|error| {
            Error::request(format!("cannot open the reference: {error}"), "`blendcheck runners` lists the runners")
        })?;
        let Identity { device, driver, .. } = runner.identity();
        Ok(Self {
            identity: ReferenceIdentity { runner: launcher.name().to_owned(), device, driver },
            capabilities: runner.capabilities(),
            launcher,
            idle_runners: Mutex::new(vec![runner]),
            runner_released: Condvar::new(),
            is_aborted: AtomicBool::new(false),
        })
    }

    /// Whether an instance can no longer run any job.
    pub(super) fn is_aborted(&self) -> bool {
        self.is_aborted.load(Ordering::SeqCst)
    }

    /// Runs `jobs`, and stores each output in its job as the expected one. Returns, for each job, why there is none.
    pub(super) fn set_expected_outputs(&self, jobs: &mut [Job]) -> Vec<Result<(), String>> {
        let mut runner = self.acquire_runner();
        let answers = CheckedRunner(runner.as_mut()).run(jobs);
        self.is_aborted.fetch_or(runner.is_aborted(), Ordering::SeqCst);
        self.idle_runners.lock().push(runner);
        self.runner_released.notify_one();
        let store_answer = |(job, answer): (&mut Job, Answer)| {
            let (verb, reason) = match answer {
                Answer::Done(output) => {
                    job.set_expected_outputs(output.targets);
                    return Ok(());
                }
                Answer::Unsupported(reason) => ("declined", reason),
                Answer::Refused(reason) => ("refused", reason),
                Answer::Crashed(reason) => ("crashed on", reason),
            };
            Err(format!("the reference `{}` {verb} it: {reason}", self.identity.runner))
        };
        jobs.iter_mut().zip(answers).map(store_answer).collect()
    }

    /// Like [`set_expected_outputs`](Self::set_expected_outputs) for a `job` that the reference may not support. Returns
    /// whether the job now has expected outputs.
    pub(super) fn try_set_expected_outputs(&self, job: &mut Job) -> bool {
        self.capabilities.find_missing_capability(job).is_none()
            && self.set_expected_outputs(std::slice::from_mut(job)).iter().all(Result::is_ok)
    }

    fn acquire_runner(&self) -> Box<dyn Runner> {
        let idle_runner = self.idle_runners.lock().pop();
        idle_runner.or_else(|| self.launcher.open().ok()).unwrap_or_else(|| {
            // A device that allows only one client at a time is shared between the workers.
            let mut idle_runners = self.idle_runners.lock();
            self.runner_released.wait_while(&mut idle_runners, |runners| runners.is_empty());
            idle_runners.pop().expect("the wait ends when a runner is idle")
        })
    }
}
