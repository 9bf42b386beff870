//! The child's side of the protocol.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::mem;
use std::process::ExitCode;

use blendcheck_oracle::Job;

use crate::checked_runner::check_output_sizes;
use crate::isolation::check_answer_count;
use crate::protocol::{self, Error, Hello, MAX_BATCH, Request};
use crate::{Answer, Capabilities, OpenError, Runner, os};

/// Encoded answers are written once they reach this size, so that a batch of large surfaces is not held twice.
const MAX_BUFFERED_BYTES: usize = 4 << 20;

/// Returns the original standard output, and redirects all later output of the process and its drivers to standard
/// error.
pub fn claim_stdout() -> io::Result<File> {
    os::claim_stdout()
}

/// The `main` function of a child process: calls `open`, then answers the jobs on standard input until end of file.
///
/// ```no_run
/// # use blendcheck_runners::{OpenError, Runner};
/// # fn open_my_blender() -> Result<Box<dyn Runner>, OpenError> { Err(OpenError::NoDevice("none".into())) }
/// fn main() -> std::process::ExitCode {
///     blendcheck_runners::serve(open_my_blender)
/// }
/// ```
pub fn serve(open: impl FnOnce() -> Result<Box<dyn Runner>, OpenError>) -> ExitCode {
    match run_server(open) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("the runner stopped: {error}");
            ExitCode::from(2)
        }
    }
}

fn run_server(open: impl FnOnce() -> Result<Box<dyn Runner>, OpenError>) -> Result<(), Box<dyn std::error::Error>> {
    let mut output = claim_stdout()?;
    let open_result = open().and_then(|runner| Ok((build_hello(runner.as_ref())?, runner)));
    let mut message = Vec::new();
    protocol::write_hello(&mut message, open_result.as_ref().map(|(hello, _)| hello));
    output.write_all(&message)?;
    let (Hello { capabilities, .. }, runner) = open_result?;
    Ok(Server { capabilities, runner, output }.answer_requests()?)
}

fn build_hello(runner: &dyn Runner) -> Result<Hello, OpenError> {
    let capabilities = runner.capabilities();
    capabilities.validate().map_err(|error| OpenError::Failed(error.to_string()))?;
    Ok(Hello { identity: runner.identity(), capabilities, flushes_each_answer: false })
}

struct Server {
    capabilities: Capabilities,
    runner: Box<dyn Runner>,
    output: File,
}

impl Server {
    fn answer_requests(mut self) -> Result<(), Error> {
        let mut input = BufReader::new(io::stdin().lock());
        protocol::read_jobs_header(&mut input)?;
        let mut batch = Vec::new();
        while let Some(request) = protocol::read_request(&mut input)? {
            match request {
                Request::Job { .. } if batch.len() == MAX_BATCH => {
                    return Err(Error::Malformed(format!("a batch exceeds the limit of {MAX_BATCH} jobs")));
                }
                Request::Job { job_id, job } => batch.push((job_id, job)),
                Request::Run { packed } => self.answer_batch(mem::take(&mut batch), packed)?,
                Request::Note(..) => {}
            }
        }
        if batch.is_empty() { Ok(()) } else { Err(Error::Ended) }
    }

    /// Runs the supported jobs of `batch`, whose items are (job ID, job), and writes an answer for every item.
    fn answer_batch(&mut self, batch: Vec<(u64, Job)>, packed: bool) -> io::Result<()> {
        // An exported file may hold jobs outside the runner's capabilities. Those are not passed to the runner.
        let (mut supported_jobs, mut batch_indices, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        for (batch_index, (job_id, job)) in batch.into_iter().enumerate() {
            let missing = self.capabilities.find_missing_capability(&job);
            if missing.is_none() {
                supported_jobs.push(job);
                batch_indices.push(batch_index);
            }
            slots.push((job_id, missing));
        }
        let mut results = self.run_jobs(&supported_jobs, packed).into_iter().zip(&supported_jobs);
        let mut buffer = Vec::new();
        for (job_id, missing) in slots {
            let answer = match missing {
                Some(capability) => capability.into(),
                None => {
                    let (answer, job) = results.next().expect("`run_jobs` returns one answer per job");
                    // The protocol does not transmit target sizes, so they are checked before writing.
                    remap_packed_indices(check_output_sizes(answer, job), &batch_indices)
                }
            };
            protocol::write_answer(&mut buffer, job_id, &answer);
            if buffer.len() >= MAX_BUFFERED_BYTES {
                self.output.write_all(&buffer)?;
                buffer.clear();
            }
        }
        self.output.write_all(&buffer)
    }

    /// Returns exactly one answer per job. The parent process isolates the failing job if they are all crashes.
    fn run_jobs(&mut self, jobs: &[Job], packed: bool) -> Vec<Answer> {
        let answers = match jobs {
            [] => Vec::new(),
            _ if packed => self.runner.run_packed(jobs),
            _ => self.runner.run(jobs),
        };
        check_answer_count(answers, jobs.len()).unwrap_or_else(|message| vec![Answer::Crashed(message); jobs.len()])
    }
}

/// Maps each index in `packed_with` through `batch_indices`. An invalid index becomes one that the parent rejects.
fn remap_packed_indices(mut answer: Answer, batch_indices: &[usize]) -> Answer {
    if let Answer::Done(output) = &mut answer {
        for index in &mut output.packed_with {
            *index = batch_indices.get(*index).copied().unwrap_or(MAX_BATCH);
        }
    }
    answer
}
