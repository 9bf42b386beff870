//! The connection to one child process, and the description of its failures.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::time::Duration;
use std::{fmt, io, mem};

use blendcheck_oracle::Job;

use super::process::Process;
use crate::protocol::{self, Error, Hello};
use crate::{Answer, OpenError};

/// The minimum time limit for the child's `HELO`. Loading a driver takes longer than a job.
const MIN_STARTUP_TIMEOUT: Duration = Duration::from_secs(5);
/// Jobs are sent in chunks of about this size, so that the child starts while the remaining jobs are encoded.
const SEND_CHUNK_BYTES: usize = 384 << 10;
/// A job's time limit grows by one timeout for each multiple of this many blended samples. No basic job reaches it.
const BLENDED_SAMPLES_PER_TIMEOUT: usize = 8 * Job::MAX_SOURCE_PIXELS;
/// An answer with this many samples is read without a delay, as it fills the pipe by itself.
const MIN_LARGE_ANSWER_SAMPLES: usize = 64 << 10;

/// The failure of a child process, which has been killed.
pub(super) struct ChildFailure {
    summary: String,
    stderr: String,
    pub(super) is_timeout: bool,
}

impl fmt::Display for ChildFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        if self.stderr.is_empty() { Ok(()) } else { write!(f, "\nlast stderr output:\n{}", self.stderr) }
    }
}

/// The reason why an answer could not be received.
pub(super) enum ReceiveError {
    Stream(Error),
    /// The child answered with status "device lost" and this message.
    Reported(String),
}

pub(super) struct Connection {
    process: Process,
    base_timeout: Duration,
    /// The time limit for the answer that is being received.
    timeout: Duration,
    last_job_id: u64,
    pending_job_ids: VecDeque<u64>,
    batch_size: usize,
}

impl Connection {
    pub(super) fn open(mut command: Command, timeout: Duration) -> Result<(Self, Hello), OpenError> {
        let program = command.get_program().display().to_string();
        let to_open_error =
            |reason: &dyn fmt::Display| OpenError::Failed(format!("`{program}` did not start: {reason}"));
        let mut process = Process::spawn(&mut command).map_err(|error| to_open_error(&error))?;
        let mut header = Vec::new();
        protocol::write_jobs_header(&mut header);
        process.send(header);
        let startup_timeout = timeout.max(MIN_STARTUP_TIMEOUT);
        process.set_read_timeout(startup_timeout);
        let hello = match protocol::read_hello(&mut process) {
            Ok(open_result) => open_result?,
            Err(error) => {
                return Err(to_open_error(&collect_failure_info(
                    process,
                    ReceiveError::Stream(error),
                    startup_timeout,
                )));
            }
        };
        // Job IDs start at a random value, so that a replayed answer does not match.
        let last_job_id = RandomState::new().hash_one(());
        Ok((
            Self {
                process,
                base_timeout: timeout,
                timeout,
                last_job_id,
                pending_job_ids: VecDeque::new(),
                batch_size: 0,
            },
            hello,
        ))
    }

    /// Queues `jobs` as one batch, without waiting for the child to read them.
    pub(super) fn send_batch(&mut self, jobs: &[Job], packed: bool) {
        let mut chunk = self.process.take_buffer();
        for job in jobs {
            self.last_job_id = self.last_job_id.wrapping_add(1);
            self.pending_job_ids.push_back(self.last_job_id);
            protocol::write_job(&mut chunk, self.last_job_id, job);
            if chunk.len() >= SEND_CHUNK_BYTES {
                self.process.send(mem::replace(&mut chunk, self.process.take_buffer()));
            }
        }
        protocol::write_run(&mut chunk, packed);
        self.process.send(chunk);
        self.batch_size = jobs.len();
    }

    /// Reads the answer to `job`, which must be the first unanswered job of the batch.
    pub(super) fn receive_answer(&mut self, job: &Job) -> Result<Answer, ReceiveError> {
        self.timeout = scale_timeout(self.base_timeout, job);
        self.process.set_read_timeout(self.timeout);
        let is_large = job.count_output_samples() >= MIN_LARGE_ANSWER_SAMPLES;
        self.process.set_pending_answer_count(if is_large { 1 } else { self.pending_job_ids.len() });
        let job_id = self.pending_job_ids.front().copied().unwrap_or_default();
        let answer = protocol::read_answer(&mut self.process, job_id, job).map_err(ReceiveError::Stream)?;
        self.pending_job_ids.pop_front();
        match answer {
            Answer::Crashed(reason) => Err(ReceiveError::Reported(reason)),
            Answer::Done(output) if output.packed_with.iter().any(|&index| index >= self.batch_size) => {
                Err(ReceiveError::Stream(Error::Malformed(
                    "the answer's list of packed jobs has an index outside its batch".into(),
                )))
            }
            answer => Ok(answer),
        }
    }

    /// Returns true if `receive_error` is a timeout before the first byte of an answer, which can still be received.
    pub(super) fn is_timeout_before_answer(&self, receive_error: &ReceiveError) -> bool {
        matches!(receive_error, ReceiveError::Stream(error) if is_timeout_error(error)) && !self.process.has_read_output
    }

    /// Returns true if the child writes output or exits within `timeout`.
    pub(super) fn wait_for_output(&mut self, timeout: Duration) -> bool {
        self.process.wait_for_output(timeout)
    }

    pub(super) fn kill_with_error(self, receive_error: ReceiveError) -> ChildFailure {
        collect_failure_info(self.process, receive_error, self.timeout)
    }

    /// Closes the child's input, and waits briefly for it to exit.
    pub(super) fn close(mut self) {
        self.process.close_input_and_wait();
    }
}

fn scale_timeout(base_timeout: Duration, job: &Job) -> Duration {
    let blended_sample_count = job.count_surface_samples() * job.targets.len() * job.draws.len();
    base_timeout.saturating_mul(1 + (blended_sample_count / BLENDED_SAMPLES_PER_TIMEOUT) as u32)
}

fn is_timeout_error(error: &Error) -> bool {
    matches!(error, Error::Io(error) if error.kind() == io::ErrorKind::TimedOut)
}

fn collect_failure_info(mut process: Process, receive_error: ReceiveError, timeout: Duration) -> ChildFailure {
    let is_timeout = matches!(&receive_error, ReceiveError::Stream(error) if is_timeout_error(error));
    let position = if process.has_read_output { " in the middle of a reply" } else { "" };
    let summary = match receive_error {
        ReceiveError::Reported(reason) => format!("the runner failed: {reason}"),
        _ if is_timeout => format!("the runner hung{position} (no output within the timeout of {timeout:?})"),
        ReceiveError::Stream(Error::Ended | Error::Truncated) => match process.close_input_and_wait() {
            Some(status) => format!("the runner died{position} ({status})"),
            None => format!("the runner closed its output{position}"),
        },
        ReceiveError::Stream(error) => format!("the runner violated the protocol: {error}"),
    };
    ChildFailure { summary, stderr: process.kill_and_read_stderr(), is_timeout }
}
