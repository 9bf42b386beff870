//! Times workloads in interleaved rounds, and keeps the fastest time of each.

use std::time::Instant;

use anyhow::Result;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

/// A workload to time.
pub(crate) trait Workload {
    /// Restores the inputs. This is not timed.
    fn reset(&mut self) {}

    fn run(&mut self);
}

impl<F: FnMut()> Workload for F {
    fn run(&mut self) {
        self();
    }
}

/// The repetition counts of a measurement.
#[derive(Clone, Copy)]
pub(crate) struct Benchmark {
    round_count: usize,
    /// The number of runs per timed interval.
    run_count: usize,
}

impl Benchmark {
    pub(crate) const fn new(round_count: usize, run_count: usize) -> Self {
        Self { round_count, run_count }
    }

    /// The minimum time in seconds for one run of each workload.
    pub(crate) fn measure_seconds(self, workloads: &mut [&mut dyn Workload]) -> Vec<f64> {
        let mut best = vec![f64::INFINITY; workloads.len()];
        for _ in 0..self.round_count {
            for (best, workload) in best.iter_mut().zip(&mut *workloads) {
                workload.reset();
                let start = Instant::now();
                (0..self.run_count).for_each(|_| workload.run());
                *best = best.min(start.elapsed().as_secs_f64() / self.run_count as f64);
            }
        }
        best
    }

    /// The maximum rate in Mpx/s of each workload, for runs of `pixel_count` pixels.
    pub(crate) fn measure_megapixel_rates(self, pixel_count: usize, workloads: &mut [&mut dyn Workload]) -> Vec<f64> {
        self.measure_seconds(workloads).into_iter().map(|seconds| pixel_count as f64 / seconds / 1e6).collect()
    }
}

/// Converts workloads of one type to the trait objects that [`Benchmark`] takes.
pub(crate) fn as_dyn_workloads(workloads: &mut [impl Workload]) -> Vec<&mut dyn Workload> {
    workloads.iter_mut().map(|work| work as &mut dyn Workload).collect()
}

/// Runs `work` with its CPU affinity, and that of its threads and child processes, limited to `count` cores.
pub(crate) fn run_on_cores<T>(count: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let this_thread = Pid::from_raw(0);
    let (allowed, mut chosen) = (sched_getaffinity(this_thread)?, CpuSet::new());
    let cores = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true));
    cores.take(count).try_for_each(|core| chosen.set(core))?;
    sched_setaffinity(this_thread, &chosen)?;
    let outcome = work();
    sched_setaffinity(this_thread, &allowed)?;
    outcome
}
