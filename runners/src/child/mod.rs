//! The parent's side of the protocol: restarts the child as necessary, and attributes each failure to a job.

mod connection;
mod health_check;
mod pipes;
mod process;

use std::process::Command;
use std::slice;
use std::time::{Duration, Instant};

use blendcheck_oracle::Job;
use connection::{ChildFailure, Connection};
pub use process::kill_children;

use crate::protocol::{Hello, MAX_BATCH};
use crate::{Answer, Capabilities, Identity, OpenError, Runner, isolate_batch_failure};

/// The number of consecutive failures after which a health check runs. It runs again each time that the count doubles.
const FAILURES_BEFORE_HEALTH_CHECK: u32 = 2;
/// The number of consecutive timeouts that abort the pass even if the health check succeeds, as each one is slow.
const MAX_CONSECUTIVE_TIMEOUTS: u32 = 20;
const RESTART_ATTEMPTS: u32 = 3;

/// A runner in a child process that implements the [`protocol`](crate::protocol).
///
/// A crash, timeout, lost device or malformed reply becomes [`Answer::Crashed`] for the job that caused it, and a new
/// child runs the remaining jobs. The child and its descendants are killed when this value is dropped or this process
/// exits.
pub struct ChildRunner {
    build_command: Box<dyn Fn() -> Command + Send>,
    timeout: Duration,
    hello: Hello,
    connection: Option<Connection>,
    consecutive_failures: u32,
    consecutive_timeouts: u32,
    /// Set once the runner has been aborted, after which no job is run.
    abort_reason: Option<String>,
}

impl ChildRunner {
    /// Starts the process that `command` describes, now and after each failure. `timeout` is the time limit per job.
    pub fn spawn(command: impl Fn() -> Command + Send + 'static, timeout: Duration) -> Result<Self, OpenError> {
        let (connection, hello) = Connection::open(command(), timeout)?;
        let (build_command, connection) = (Box::new(command), Some(connection));
        Ok(Self {
            build_command,
            timeout,
            hello,
            connection,
            consecutive_failures: 0,
            consecutive_timeouts: 0,
            abort_reason: None,
        })
    }

    fn run_jobs(&mut self, jobs: &[Job], packed: bool) -> Vec<Answer> {
        let mut answers = Vec::with_capacity(jobs.len());
        while answers.len() < jobs.len() {
            let batch = &jobs[answers.len()..jobs.len().min(answers.len() + MAX_BATCH)];
            let batch_start = answers.len();
            let Some(failure) = self.exchange_batch(batch, packed, &mut answers) else { continue };
            match &batch[answers.len() - batch_start..] {
                remaining_jobs @ [_, _, ..] if !self.hello.flushes_each_answer => answers
                    .extend(isolate_batch_failure(remaining_jobs, &failure.to_string(), |job| self.run_alone(job))),
                remaining_jobs => answers.push(Answer::Crashed(self.record_job_failure(&remaining_jobs[0], &failure))),
            }
        }
        answers
    }

    /// Runs `batch`, and appends its answers to `answers` up to the first failure, which is returned.
    fn exchange_batch(&mut self, batch: &[Job], packed: bool, answers: &mut Vec<Answer>) -> Option<ChildFailure> {
        let mut connection = match self.take_connection() {
            Ok(connection) => connection,
            Err(reason) => {
                answers.extend(batch.iter().map(|_| Answer::Crashed(format!("not run: {reason}"))));
                return None;
            }
        };
        connection.send_batch(batch, packed);
        let batch_start = answers.len();
        while let remaining_jobs @ [job, ..] = &batch[answers.len() - batch_start..] {
            match connection.receive_answer(job) {
                Ok(mut answer) => {
                    if let Answer::Done(output) = &mut answer {
                        output.packed_with.iter_mut().for_each(|index| *index += batch_start);
                        (self.consecutive_failures, self.consecutive_timeouts) = (0, 0);
                    }
                    answers.push(answer);
                }
                Err(receive_error)
                    if connection.is_timeout_before_answer(&receive_error)
                        && self.is_making_progress(&mut connection, remaining_jobs) => {}
                Err(receive_error) => return Some(connection.kill_with_error(receive_error)),
            }
        }
        self.connection = Some(connection);
        None
    }

    /// Returns true if `batch_child`, which has written nothing for `jobs` within the timeout, is slow rather than
    /// hung.
    ///
    /// A batching child writes nothing until the whole batch is done, so the per-job `timeout` cannot detect a hang,
    /// and multiplying it by the batch size could take hours. So `jobs` are run one at a time in a second child, and
    /// the deadline of `batch_child` is extended while the second child keeps answering.
    fn is_making_progress(&self, batch_child: &mut Connection, jobs: &[Job]) -> bool {
        if self.hello.flushes_each_answer || jobs.len() == 1 {
            return false;
        }
        let start = Instant::now();
        if let Ok(mut watchdog_child) = self.start_child() {
            for job in jobs {
                if batch_child.wait_for_output(Duration::ZERO) {
                    return true;
                }
                watchdog_child.send_batch(slice::from_ref(job), false);
                if watchdog_child.receive_answer(job).is_err() {
                    return batch_child.wait_for_output(Duration::ZERO);
                }
            }
        }
        batch_child.wait_for_output(start.elapsed().max(self.timeout))
    }

    /// Runs `job` in a batch of its own. The error describes the child's failure.
    fn run_alone(&mut self, job: &Job) -> Result<Answer, String> {
        let mut answers = Vec::new();
        match self.exchange_batch(slice::from_ref(job), false, &mut answers) {
            Some(failure) => Err(self.record_job_failure(job, &failure)),
            None => Ok(answers.remove(0)),
        }
    }

    /// Counts `failure` of `job`, aborts the runner if it cannot continue, and returns the failure's message.
    fn record_job_failure(&mut self, job: &Job, failure: &ChildFailure) -> String {
        self.consecutive_failures += 1;
        self.consecutive_timeouts += u32::from(failure.is_timeout);
        let needs_health_check =
            self.consecutive_failures >= FAILURES_BEFORE_HEALTH_CHECK && self.consecutive_failures.is_power_of_two();
        if self.consecutive_timeouts >= MAX_CONSECUTIVE_TIMEOUTS {
            self.abort_reason = Some(format!("the runner hung on {MAX_CONSECUTIVE_TIMEOUTS} consecutive jobs"));
        } else if needs_health_check && !self.run_health_check(job) {
            self.abort_reason.get_or_insert_with(|| "the runner fails on every job".into());
        }
        failure.to_string()
    }

    /// Returns true if the runner completes any job of a set that differs from `failed_job`.
    fn run_health_check(&mut self, failed_job: &Job) -> bool {
        let mut timeout_count = 0;
        for job in health_check::build_health_check_jobs(&self.hello.capabilities, failed_job.targets[0].format) {
            let Ok(mut connection) = self.take_connection() else { return false };
            connection.send_batch(slice::from_ref(&job), false);
            match connection.receive_answer(&job) {
                Ok(answer) => {
                    self.connection = Some(connection);
                    if matches!(answer, Answer::Done(_)) {
                        return true;
                    }
                }
                Err(receive_error) => timeout_count += u32::from(connection.kill_with_error(receive_error).is_timeout),
            }
            if timeout_count >= FAILURES_BEFORE_HEALTH_CHECK {
                break;
            }
        }
        false
    }

    /// Returns the connection to the running child or to a new one. The error is the reason why the runner was aborted.
    fn take_connection(&mut self) -> Result<Connection, String> {
        if let Some(reason) = &self.abort_reason {
            return Err(reason.clone());
        }
        let mut connection = self.connection.take().map_or_else(|| self.start_child(), Ok);
        for _ in 1..RESTART_ATTEMPTS {
            connection = connection.or_else(|_| self.start_child());
        }
        connection
            .map_err(|error| self.abort_reason.insert(format!("the runner could not be restarted: {error}")).clone())
    }

    fn start_child(&self) -> Result<Connection, OpenError> {
        let (connection, hello) = Connection::open((self.build_command)(), self.timeout)?;
        if hello != self.hello {
            let Identity { device, driver, .. } = hello.identity;
            return Err(OpenError::Failed(format!(
                "its identity or capabilities changed; it is now {device} [{driver}]"
            )));
        }
        Ok(connection)
    }
}

impl Runner for ChildRunner {
    fn identity(&self) -> Identity {
        self.hello.identity.clone()
    }

    fn capabilities(&self) -> Capabilities {
        self.hello.capabilities.clone()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        self.run_jobs(jobs, false)
    }

    fn run_packed(&mut self, jobs: &[Job]) -> Vec<Answer> {
        self.run_jobs(jobs, true)
    }

    fn is_aborted(&self) -> bool {
        self.abort_reason.is_some() || process::is_interrupted()
    }
}

impl Drop for ChildRunner {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take() {
            connection.close();
        }
    }
}
