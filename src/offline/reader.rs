//! Reads a jobs file and an answers file in lockstep, and checks that each answer matches its job.

use std::fmt::Display;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use blendcheck_oracle::Job;
use blendcheck_runners::Answer;
use blendcheck_runners::protocol::{self, Hello, Request};
use fs_err::File;
use serde::Deserialize;

use super::{FORMAT_VERSION, HEADER_NOTE, JobLabel, JobsHeader, LABEL_NOTE, PLACEHOLDER_NOTE, compute_job_id};
use crate::error::{Error, Result};

const BUFFER_BYTES: usize = 64 << 10;

/// A job with its answer.
pub(super) struct AnsweredJob {
    pub(super) label: JobLabel,
    pub(super) job: Job,
    /// `None` for a placeholder, which the runner skipped.
    pub(super) answer: Option<Answer>,
}

/// A job or placeholder whose ID matches its content.
struct ExportedJob {
    label: JobLabel,
    job_id: u64,
    job: Job,
    is_placeholder: bool,
}

/// A jobs file and an answers file, both positioned after job `job_number`.
pub(super) struct JobAnswerReader {
    jobs: InputFile,
    answers: InputFile,
    job_count: u64,
    job_number: u64,
    scratch: Vec<u8>,
}

struct InputFile {
    path: PathBuf,
    reader: BufReader<File>,
}

impl InputFile {
    fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.to_owned(), reader: BufReader::with_capacity(BUFFER_BYTES, File::open(path)?) })
    }

    fn format_file_error(&self, error: impl Display) -> String {
        format!("{}: {error}", self.path.display())
    }

    /// Reads the next request, skipping end-of-batch messages.
    fn read_request(&mut self) -> Result<Option<Request>, protocol::Error> {
        loop {
            match protocol::read_request(&mut self.reader)? {
                Some(Request::Run { .. }) => {}
                request => return Ok(request),
            }
        }
    }
}

impl JobAnswerReader {
    pub(super) fn open(jobs: &Path, answers: &Path) -> Result<(Self, JobsHeader, Hello)> {
        let (mut jobs, mut answers) = (InputFile::open(jobs)?, InputFile::open(answers)?);
        let header = read_header(&mut jobs).map_err(|error| {
            Error::request(
                jobs.format_file_error(error),
                "the first argument must be a file from `blendcheck export`, and the second the answers",
            )
        })?;
        let hello = match protocol::read_hello(&mut answers.reader) {
            Ok(opened) => opened.map_err(|error| format!("the runner did not start: {error}")),
            Err(error) => Err(error.to_string()),
        };
        let hello = hello.map_err(|error| {
            Error::request(
                answers.format_file_error(error),
                "the answers file must contain the runner's complete output for the jobs file",
            )
        })?;
        Ok((Self { jobs, answers, job_count: header.job_count, job_number: 0, scratch: Vec::new() }, header, hello))
    }

    /// Reads the next job and its answer. Returns `None` after the last job or after an error.
    pub(super) fn read_next(&mut self) -> Option<Result<AnsweredJob, String>> {
        (self.job_number < self.job_count).then(|| {
            self.job_number += 1;
            self.read_answered_job().inspect_err(|_| self.job_number = self.job_count)
        })
    }

    /// Reads up to and including the first job that has an answer.
    pub(super) fn read_to_first_answer(&mut self) -> Result<Vec<AnsweredJob>, String> {
        let mut jobs: Vec<AnsweredJob> = Vec::new();
        while jobs.last().is_none_or(|job| job.answer.is_none())
            && let Some(job) = self.read_next()
        {
            jobs.push(job?);
        }
        Ok(jobs)
    }

    fn read_answered_job(&mut self) -> Result<AnsweredJob, String> {
        let (job_number, job_count) = (self.job_number, self.job_count);
        let exported = self
            .read_job()
            .map_err(|error| self.jobs.format_file_error(format!("at job {job_number} of {job_count}, {error}")))?;
        let answer = self.read_answer(&exported).map_err(|error| {
            self.answers
                .format_file_error(format!("at job {job_number} of {job_count} ({}), {error}", exported.label.name))
        })?;
        Ok(AnsweredJob { label: exported.label, job: exported.job, answer })
    }

    fn read_job(&mut self) -> Result<ExportedJob, Box<dyn std::error::Error>> {
        let mut read_required = || self.jobs.read_request()?.ok_or(protocol::Error::Ended);
        let label = read_required()?;
        let (request, is_placeholder) = match read_required()? {
            Request::Note(PLACEHOLDER_NOTE, message) => (protocol::read_request(&mut &message[..])?, true),
            request => (Some(request), false),
        };
        let (Request::Note(LABEL_NOTE, label), Some(Request::Job { job_id, job })) = (label, request) else {
            return Err("expected a NAME note followed by a job, found other messages".into());
        };
        let expected_id = compute_job_id(self.job_number, &label, &job, &mut self.scratch);
        if job_id != expected_id {
            return Err(format!(
                "the job is corrupt: its content hashes to {expected_id:#x}, but its ID is {job_id:#x}"
            )
            .into());
        }
        job.check_states()?;
        if self.job_number == self.job_count && self.jobs.read_request()?.is_some() {
            return Err("expected the end of the file after the last job, found more data".into());
        }
        Ok(ExportedJob { label: serde_json::from_slice(&label)?, job_id, job, is_placeholder })
    }

    fn read_answer(&mut self, exported: &ExportedJob) -> Result<Option<Answer>, Box<dyn std::error::Error>> {
        let ExportedJob { job_id, job, is_placeholder, .. } = exported;
        let answer =
            (!is_placeholder).then(|| protocol::read_answer(&mut self.answers.reader, *job_id, job)).transpose()?;
        if self.job_number == self.job_count && !self.answers.reader.fill_buf()?.is_empty() {
            return Err("expected the end of the file after the last answer, found more data".into());
        }
        Ok(answer)
    }
}

fn read_header(jobs: &mut InputFile) -> Result<JobsHeader, Box<dyn std::error::Error>> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    protocol::read_jobs_header(&mut jobs.reader)?;
    let Some(Request::Note(HEADER_NOTE, json)) = jobs.read_request()? else {
        return Err("expected a PLAN note after the signature, found none".into());
    };
    match serde_json::from_slice(&json)? {
        Versioned { version: FORMAT_VERSION } => Ok(serde_json::from_slice(&json)?),
        Versioned { version } => {
            Err(format!("expected jobs file version {FORMAT_VERSION}, found version {version}").into())
        }
    }
}
