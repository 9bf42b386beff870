//! Distributes a pass over several instances of its runner.

use std::hash::{Hash, Hasher};
use std::num::NonZero;
use std::{iter, panic, thread};

use blendcheck_oracle::StateId;
use blendcheck_runners::Runner;

use super::runner_pool::RunnerPool;
use crate::error::Result;

/// Each child holds a driver and its compiled pipelines, so memory limits their number before the core count does.
const MAX_DEFAULT_GPU_WORKERS: usize = 4;
/// The minimum number of states per worker, which amortizes the cost of opening its runner.
const MIN_STATES_PER_WORKER: u64 = 32;
/// The number of consecutive variants of a sweep that are assigned to one worker.
const VARIANTS_PER_WORKER: u32 = 16;

/// One of `count` workers.
#[derive(Clone, Copy)]
pub(super) struct Worker {
    index: u64,
    count: u64,
}

impl Worker {
    /// Whether the state is this worker's. States that need the same pipeline go to the same worker, which compiles it
    /// once. A sweep's variants share one pipeline but are slow, so they go to the workers round-robin.
    pub(super) fn owns_state(self, id: &StateId) -> bool {
        let mut hasher = std::hash::DefaultHasher::new();
        let blend = id.effective_blend();
        (id.format, blend.color, blend.alpha.src.to_alpha_factor(), blend.alpha.dest.to_alpha_factor(), blend.alpha.op)
            .hash(&mut hasher);
        ((hasher.finish() >> 1) + u64::from(id.variant / VARIANTS_PER_WORKER)) % self.count == self.index
    }
}

/// Calls `work` on several threads, each with an instance from `pool`, for a pass of `state_count` states.
pub(super) fn run_workers(
    pool: &RunnerPool,
    requested_count: Option<NonZero<usize>>,
    state_count: u64,
    work: impl Fn(&mut dyn Runner, Worker) -> Result<()> + Sync,
) -> Result<()> {
    let core_count = thread::available_parallelism().map_or(1, NonZero::get);
    let default_count = if pool.launcher.has_devices() { core_count.min(MAX_DEFAULT_GPU_WORKERS) } else { core_count };
    let max_count =
        requested_count.map_or(default_count, NonZero::get).min((state_count / MIN_STATES_PER_WORKER).max(1) as usize);
    // A device that allows only one client at a time gets one worker.
    let other_runners = iter::from_fn(|| pool.launcher.open().ok());
    let runners: Vec<_> = iter::once(pool.acquire_runner()?).chain(other_runners).take(max_count).collect();
    let count = runners.len() as u64;
    let run_worker = |mut runner: Box<dyn Runner>, index| {
        let result = work(runner.as_mut(), Worker { index, count });
        pool.release_runner(runner);
        result
    };
    let result = thread::scope(|scope| {
        let threads: Vec<_> = runners
            .into_iter()
            .zip(0..)
            .map(|(runner, index)| scope.spawn(move || run_worker(runner, index)))
            .collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
    });
    pool.close_spare_runners();
    result
}
