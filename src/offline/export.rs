//! Writes a plan's jobs, and the reference's answers to them.

use std::io::{self, Write};
use std::path::Path;

use blendcheck_oracle::{Profile, reference};
use blendcheck_runners::protocol::{self, Hello};
use blendcheck_runners::{Answer, Capabilities, Identity};

use super::placeholder::reduce_to_placeholder;
use super::{FORMAT_VERSION, HEADER_NOTE, JobLabel, JobsHeader, LABEL_NOTE, PLACEHOLDER_NOTE, compute_job_id};
use crate::atomic_write::{resolve_path, write_atomically};
use crate::error::{Error, Result};
use crate::interrupt::is_interrupted;
use crate::plan::{Plan, PlannedState};
use crate::results::quantize_sources_to_unorm8;

/// A batch ends once it reaches this size, which bounds the memory of a runner that buffers whole batches.
const BATCH_BYTES: usize = 512 << 10;

/// The output files and options of [`export_jobs`].
#[derive(Debug, Clone, Copy)]
pub struct ExportOptions<'a> {
    /// The file for the jobs.
    pub jobs_path: &'a Path,
    /// A file for the reference result of each job, in the answers format, and the profile of that reference.
    pub expected: Option<(&'a Path, Profile)>,
    /// Whether to quantize sources and constants to 8-bit UNORM values.
    pub sources_8bit: bool,
    /// Whether to include the jobs that are not [basic](blendcheck_oracle::Job::is_basic). A runner that was written
    /// for the first release cannot parse them.
    pub extended: bool,
}

/// The numbers of states that [`export_jobs`] wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ExportCounts {
    /// The jobs that a runner must answer.
    pub job_count: u64,
    /// The states that need [`ExportOptions::extended`], which `verify` counts as unsupported.
    pub placeholder_count: u64,
}

/// Writes the valid states of `plan` as jobs, and returns their number. Each file is replaced atomically.
pub fn export_jobs(plan: &Plan, options: ExportOptions) -> Result<ExportCounts> {
    check_output_paths(plan, options)?;
    if !options.extended {
        check_has_basic_job(plan)?;
    }
    let (header, mut counts) = (build_header(plan, options), ExportCounts::default());
    write_atomically(options.jobs_path, |jobs| match options.expected {
        None => write_jobs(plan, &header, jobs, None, &mut counts),
        Some((path, profile)) => {
            write_atomically(path, |file| write_jobs(plan, &header, jobs, Some((file, profile)), &mut counts))
        }
    })?;
    Ok(counts)
}

/// Rejects a plan whose valid states, in all shards, would all be placeholders.
fn check_has_basic_job(plan: &Plan) -> Result<()> {
    let mut states = plan.iter_all_states().filter(is_valid).peekable();
    if states.peek().is_none() || states.any(|planned| planned.state.job(plan.scope().seed).is_basic()) {
        return Ok(());
    }
    Err(Error::request(
        "every selected state uses multisampling, an integer format or a feature, so no job would be exported",
        "add --extended, and answer the jobs with a runner that declares them",
    ))
}

/// Rejects output paths that would overwrite each other, a case file or a baseline.
fn check_output_paths(plan: &Plan, ExportOptions { jobs_path, expected, .. }: ExportOptions) -> Result<()> {
    let expected_path = expected.map(|(path, _)| path);
    if expected_path.is_some_and(|path| is_same_file(path, jobs_path)) {
        let message = format!("--out and --expected must be different files, but both are {}", jobs_path.display());
        return Err(Error::request(message, "change one of the two paths"));
    }
    for (option, path) in [("--out", Some(jobs_path)), ("--expected", expected_path)] {
        let Some(path) = path else { continue };
        let is_input = plan.scope().case_files.iter().any(|file| is_same_file(file.as_ref(), path));
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if is_input || is_toml && path.exists() {
            let message = format!("{option} {} would replace a case file or baseline", path.display());
            return Err(Error::request(message, "specify a path that is not a case file or an existing .toml file"));
        }
    }
    Ok(())
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    let [left, right] = [left, right].map(|path| resolve_path(path).ok());
    left == right
}

fn is_valid(planned: &PlannedState) -> bool {
    planned.state.invalid.is_none()
}

fn build_header(plan: &Plan, ExportOptions { sources_8bit, extended, .. }: ExportOptions) -> JobsHeader {
    let scope = plan.scope().clone();
    let (mut job_count, mut omitted_count) = (0, 0);
    for planned in plan.iter_states() {
        if is_valid(&planned) {
            job_count += 1;
        } else {
            omitted_count += 1;
        }
    }
    let planned_count = scope.shard.map_or(job_count, |_| plan.iter_all_states().filter(is_valid).count() as u64);
    let level_state_count = if scope.filters.is_empty() {
        planned_count
    } else {
        plan.groups().iter().flat_map(|group| group.states()).filter(|state| state.invalid.is_none()).count() as u64
    };
    JobsHeader {
        version: FORMAT_VERSION,
        scope,
        sources_8bit,
        extended,
        job_count,
        planned_count,
        level_state_count,
        omitted_count,
    }
}

fn write_jobs(
    plan: &Plan,
    header: &JobsHeader,
    jobs: &mut dyn Write,
    mut expected: Option<(&mut dyn Write, Profile)>,
    counts: &mut ExportCounts,
) -> io::Result<()> {
    let (mut batch, mut scratch) = (Vec::new(), Vec::new());
    protocol::write_jobs_header(&mut batch);
    protocol::write_note(&mut batch, HEADER_NOTE, &serde_json::to_vec(header)?);
    if let Some((file, profile)) = &mut expected {
        protocol::write_hello(&mut scratch, Ok(&build_reference_hello(*profile, header)));
        file.write_all(&scratch)?;
    }
    for (PlannedState { index, level, state }, job_number) in plan.iter_states().filter(is_valid).zip(1..) {
        if is_interrupted() {
            return Err(io::Error::other("interrupted"));
        }
        let mut job = state.job(header.scope.seed);
        if header.sources_8bit {
            quantize_sources_to_unorm8(&mut job);
        }
        let is_placeholder = !header.extended && !job.is_basic();
        if is_placeholder {
            job = reduce_to_placeholder(job);
        }
        let label = serde_json::to_vec(&JobLabel { index, level, name: state.id })?;
        let job_id = compute_job_id(job_number, &label, &job, &mut scratch);
        protocol::write_note(&mut batch, LABEL_NOTE, &label);
        if is_placeholder {
            scratch.clear();
            protocol::write_job(&mut scratch, job_id, &job);
            protocol::write_note(&mut batch, PLACEHOLDER_NOTE, &scratch);
            counts.placeholder_count += 1;
        } else {
            protocol::write_job(&mut batch, job_id, &job);
            counts.job_count += 1;
        }
        if batch.len() >= BATCH_BYTES || job_number == header.job_count {
            protocol::write_run(&mut batch, false);
            jobs.write_all(&batch)?;
            batch.clear();
        }
        if !is_placeholder && let Some((file, profile)) = &mut expected {
            scratch.clear();
            protocol::write_answer(&mut scratch, job_id, &Answer::done(reference(&job, *profile)));
            file.write_all(&scratch)?;
        }
    }
    jobs.write_all(&batch)?;
    jobs.flush()
}

fn build_reference_hello(profile: Profile, header: &JobsHeader) -> Hello {
    let capabilities = if header.extended { Capabilities::all() } else { Capabilities::default() };
    Hello {
        identity: Identity { device: "The reference".into(), driver: "blendcheck export".into(), profile },
        capabilities: Capabilities { sources_8bit: header.sources_8bit, ..capabilities },
        flushes_each_answer: true,
    }
}
