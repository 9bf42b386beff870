//! The kernel as a runner.

use std::error::Error;

use blendcheck_oracle::{Job, Profile};
use blendcheck_runners::{Answer, Capabilities, Identity, Runner};

use crate::output_merger::run_extended_job;
use crate::{Blender, SimdLevel, Source, Surface};

/// The `cpu` runner: every job, judged by the `exact` profile.
#[derive(Debug, Clone, Copy, Default)]
pub struct CpuRunner {
    level: SimdLevel,
}

impl CpuRunner {
    /// A runner that uses the instruction set `level` instead of the widest available.
    pub const fn with_level(level: SimdLevel) -> Self {
        Self { level }
    }

    fn run_job(&self, job: &Job) -> Result<Vec<Vec<u8>>, Box<dyn Error>> {
        job.check_shape()?;
        job.check_states()?;
        if job.is_selection() {
            return Err("a selection of samples cannot be run".into());
        }
        if job.is_basic() { self.run_basic_job(job) } else { Ok(run_extended_job(job, self.level)) }
    }

    /// Blends each draw as one whole surface, with no copy of its sources.
    fn run_basic_job(&self, job: &Job) -> Result<Vec<Vec<u8>>, Box<dyn Error>> {
        let (width, height) = (job.width as usize, job.height as usize);
        let mut outputs: Vec<_> = job.targets.iter().map(|target| target.bytes.clone()).collect();
        for (index, (format, bytes)) in job.iter_formats().zip(&mut outputs).enumerate() {
            let mut surface = Surface::new(format, width, height, width * format.bytes_per_pixel(), bytes)?;
            for draw in &job.draws {
                let source1 = (!draw.source1.is_empty()).then(|| Source::rgba(&draw.source1, width));
                // A job takes at most a millisecond, and the caller already runs jobs in parallel.
                let blender = Blender::new(draw.state).constant(draw.constant).level(self.level).single_threaded();
                blender.target(index).blend(&mut surface, Source::rgba(&draw.sources[index], width), source1)?;
            }
        }
        Ok(outputs)
    }
}

impl Runner for CpuRunner {
    fn identity(&self) -> Identity {
        Identity {
            device: format!("CPU kernel ({})", self.level),
            driver: concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")).into(),
            profile: Profile::Exact,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::all()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        let answer = |job| self.run_job(job).map_or_else(|error| Answer::Refused(error.to_string()), Answer::done);
        jobs.iter().map(answer).collect()
    }
}
