//! Implements a runner on a native backend: filters unsupported jobs, batches the others, and isolates failures.

use anyhow::Result;
use blendcheck_oracle::{Feature, Format, Job};
use blendcheck_runners::{Answer, Capabilities, Identity, Runner, run_with_isolation};

use crate::submission::count_source_pixels;

/// The maximum number of jobs per submission, which bounds the number of live targets and pipelines.
const MAX_JOBS_PER_SUBMISSION: usize = 128;

/// The maximum size of a submission's targets in bytes, unless it has only one job.
const MAX_TARGET_BYTES_PER_SUBMISSION: usize = 64 << 20;

/// One adapter of one version of Direct3D.
pub trait NativeBackend: Send {
    /// Draws `jobs`, which have one API, and returns an answer per job. After an error, the next call uses a new device.
    ///
    /// Only the first job can [use the default constant](uses_default_constant). The backend must then draw it on a
    /// device whose constant was never set.
    fn submit_jobs(&mut self, jobs: &[&Job]) -> Result<Vec<Answer>>;
}

/// A [`Runner`] that draws with a [`NativeBackend`].
#[derive(Debug)]
pub struct NativeRunner<B> {
    /// The adapter and its driver.
    pub identity: Identity,
    /// The jobs that the adapter supports. `backend` receives no others.
    pub capabilities: Capabilities,
    /// The backend that executes the jobs.
    pub backend: B,
}

impl<B: NativeBackend> Runner for NativeRunner<B> {
    fn identity(&self) -> Identity {
        self.identity.clone()
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        let missing: Vec<_> = jobs.iter().map(|job| self.capabilities.find_missing_capability(job)).collect();
        let supported_jobs: Vec<_> =
            jobs.iter().zip(&missing).filter(|(_, missing)| missing.is_none()).map(|(job, _)| job).collect();
        let mut answers = Vec::new();
        for batch in split_into_batches(&supported_jobs) {
            let submit = |jobs: &[&Job]| self.backend.submit_jobs(jobs).map_err(|error| format!("{error:#}"));
            answers.extend(run_with_isolation(batch, submit));
        }
        let mut answers = answers.into_iter();
        missing.into_iter().filter_map(|missing| missing.map(Answer::from).or_else(|| answers.next())).collect()
    }
}

/// Returns true if `job` draws before it sets the blend constant.
pub fn uses_default_constant(job: &Job) -> bool {
    job.list_features().contains(Feature::DefaultConstant)
}

/// Splits `jobs` into consecutive batches, each with one API and within the limits on jobs, sources and targets.
fn split_into_batches<'a>(jobs: &'a [&'a Job]) -> Vec<&'a [&'a Job]> {
    let mut batches = Vec::new();
    let (mut start, mut pixel_count, mut byte_count) = (0, 0, 0);
    for (index, job) in jobs.iter().enumerate() {
        let job_pixel_count = count_source_pixels(job);
        let job_byte_count =
            job.count_surface_samples() * job.iter_formats().map(Format::bytes_per_pixel).sum::<usize>();
        let fits_in_batch = job.api() == jobs[start].api()
            && !uses_default_constant(job)
            && index - start < MAX_JOBS_PER_SUBMISSION
            && pixel_count + job_pixel_count <= Job::MAX_SOURCE_PIXELS
            && byte_count + job_byte_count <= MAX_TARGET_BYTES_PER_SUBMISSION;
        if !fits_in_batch && index > start {
            batches.push(&jobs[start..index]);
            (start, pixel_count, byte_count) = (index, 0, 0);
        }
        pixel_count += job_pixel_count;
        byte_count += job_byte_count;
    }
    if start < jobs.len() {
        batches.push(&jobs[start..]);
    }
    batches
}
