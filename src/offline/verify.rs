//! Judges an answers file, and writes results in the same format as a pass.

use std::path::Path;
use std::{io, iter};

use blendcheck_oracle::Job;
use blendcheck_reports::{Note, Pass, Results};
use blendcheck_runners::protocol::Hello;
use itertools::Itertools;
use rayon::prelude::*;

use super::JobLabel;
use super::placeholder::restrict_to_basic_jobs;
use super::reader::{AnsweredJob, JobAnswerReader};
use crate::error::{Error, Result};
use crate::execute::{Settings, StateJudge};
use crate::interrupt::is_interrupted;
use crate::output::{OutputDirectory, format_export_command};
use crate::results::{JobSource, JudgedState, PendingState, quantize_sources_to_unorm8};
use crate::session::Session;

const RUNNER_NAME: &str = "offline";
const MAX_BATCH_SOURCE_PIXELS: usize = 16 << 10;
const QUANTIZATION_NOTE: &str = "The runner takes 8-bit sources, but the jobs have higher precision, so each source was \
    judged as its nearest 8-bit code. Use `export --sources-8bit` to quantize the sources in the jobs file.";
const NOT_EXTENDED_NOTE: &str = "The runner declares multisampling, integer formats or features, but the jobs file has \
    no such jobs, so any selected state that uses them is counted as unsupported. Use `export --extended` to test them.";

/// Judges the `answers` to the exported `jobs`, and writes the results to `output_directory`. Returns the results
/// and the directory that contains them.
///
/// If a file is truncated or corrupt, or an answer belongs to another job, the results are partial and a note gives the
/// cause. If this happens at the first job, an error is returned.
pub fn verify_answers(
    jobs: &Path,
    answers: &Path,
    settings: &Settings,
    output_directory: &Path,
) -> Result<(Results, OutputDirectory)> {
    if settings.reference.is_some() {
        return Err(Error::request(
            "answers are judged by the oracle, but a reference is set",
            "unset `Settings::reference`",
        ));
    }
    let (mut reader, header, mut hello) = JobAnswerReader::open(jobs, answers)?;
    let declared_capabilities = hello.capabilities.clone();
    if !header.extended {
        hello.capabilities = restrict_to_basic_jobs(hello.capabilities);
    }
    let first = reader.read_to_first_answer().map_err(|error| {
        Error::request(error, "the answers must come from a runner that read the same jobs file from its first byte")
    })?;
    let state_counts = [header.planned_count, header.level_state_count];
    let judge = StateJudge::new(
        RUNNER_NAME,
        (&hello.identity, &hello.capabilities),
        None,
        settings,
        &header.scope,
        state_counts,
    )?;
    let files =
        OfflineFiles { jobs, answers, needs_quantizing: hello.capabilities.sources_8bit && !header.sources_8bit };

    let session = Session::start(header.scope.clone(), output_directory)?;
    let pass_index = session.begin_pass(Pass {
        sources_8bit: header.sources_8bit || hello.capabilities.sources_8bit,
        rerun: format_export_command(&header.scope, header.sources_8bit, header.extended),
        ..judge.header().clone_header()
    })?;
    session.record_omitted_states(pass_index, header.omitted_count)?;
    let mut file_error = None;
    let rest = iter::from_fn(|| reader.read_next()?.map_err(|error| file_error = Some(error)).ok());
    iter_batches(first.into_iter().chain(rest)).take_while(|_| !is_interrupted()).par_bridge().try_for_each(
        |batch| {
            let states = batch.into_iter().map(|answered| files.judge_job(answered, &hello, &judge)).try_collect()?;
            session.record_states(pass_index, states, |_| ())
        },
    )?;

    let mut pass = session.take_passes().remove(pass_index);
    pass.partial = (pass.states.len() as u64) < header.job_count;
    let notes = file_error.map(|error| format!("Judging stopped in {error}.")).into_iter();
    let notes = notes.chain(files.needs_quantizing.then(|| QUANTIZATION_NOTE.into()));
    let notes = notes.chain((hello.capabilities != declared_capabilities).then(|| NOT_EXTENDED_NOTE.into()));
    pass.notes.extend(notes.map(|text| Note { text, fails: false }));
    let pass = judge.finalize_pass(pass, &header.scope, &files)?.pass;
    let results = session.commit_results(vec![pass], OutputDirectory::write_results)?;
    Ok((results, session.get_results_directory()))
}

struct OfflineFiles<'a> {
    jobs: &'a Path,
    answers: &'a Path,
    /// The runner takes 8-bit sources, and the jobs were exported with higher precision.
    needs_quantizing: bool,
}

impl OfflineFiles<'_> {
    fn prepare_job(&self, mut job: Job) -> Job {
        if self.needs_quantizing {
            quantize_sources_to_unorm8(&mut job);
        }
        job
    }

    fn judge_job(&self, answered: AnsweredJob, hello: &Hello, judge: &StateJudge) -> io::Result<JudgedState> {
        let AnsweredJob { label: JobLabel { index, level, name }, job, answer } = answered;
        let (pending, job) = (PendingState { index, id: name, level, is_invalid: false }, self.prepare_job(job));
        match (hello.capabilities.find_missing_capability(&job), answer) {
            (Some(capability), _) => Ok(pending.skip_as_unsupported(job, capability)),
            (None, Some(answer)) => judge.judge_answer(&pending, job, answer),
            (None, None) => Err(io::Error::other(format!(
                "the jobs file has a placeholder for {}, which is a job that it must contain",
                pending.id
            ))),
        }
    }
}

impl JobSource for OfflineFiles<'_> {
    fn iter_jobs(&self, indices: Vec<u64>) -> io::Result<Box<dyn Iterator<Item = io::Result<Job>> + '_>> {
        let (mut reader, ..) = JobAnswerReader::open(self.jobs, self.answers).map_err(io::Error::other)?;
        let mut answered = iter::from_fn(move || reader.read_next());
        let found = indices.into_iter().map_while(move |index| {
            answered.find(|result| result.as_ref().map_or(true, |answered| answered.label.index == index))
        });
        Ok(Box::new(found.map(|result| Ok(self.prepare_job(result.map_err(io::Error::other)?.job)))))
    }
}

fn iter_batches(mut answered: impl Iterator<Item = AnsweredJob>) -> impl Iterator<Item = Vec<AnsweredJob>> {
    iter::from_fn(move || {
        let (mut batch, mut source_pixel_count) = (Vec::new(), 0);
        while source_pixel_count < MAX_BATCH_SOURCE_PIXELS
            && let Some(next) = answered.next()
        {
            let job = &next.job;
            source_pixel_count += job.pixels().max(job.count_surface_samples()) * job.targets.len() * job.draws.len();
            batch.push(next);
        }
        (!batch.is_empty()).then_some(batch)
    })
}
