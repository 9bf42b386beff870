//! One batch of states: generates their jobs, runs them, and judges the answers.

use std::io;
use std::iter::Peekable;
use std::mem;

use blendcheck_oracle::{Job, Level};
use blendcheck_runners::{CheckedRunner, Runner};
use itertools::{Itertools, izip};

use super::first_wrong_draw::find_first_wrong_draws;
use super::reference::ReferenceRunner;
use super::retry::retry_new_failures;
use super::runner_plan::RunnerPlan;
use super::settings::StateJudge;
use crate::plan::PlannedState;
use crate::results::{JudgedState, PendingState};

/// The number of source pixels at which a batch is full, regardless of its job count.
const MAX_SOURCE_PIXELS: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Batch {
    states: Vec<PendingState>,
    jobs: Vec<Job>,
    /// States that need a capability which the runner does not declare.
    unsupported_states: Vec<JudgedState>,
    /// Whether the jobs may share draws.
    is_packed: bool,
}

impl Batch {
    /// Takes the next batch, of at most `max_job_count` jobs, from `states`.
    pub(super) fn take_from(
        states: &mut Peekable<impl Iterator<Item = PlannedState>>,
        plan: &RunnerPlan,
        max_job_count: usize,
    ) -> Self {
        // Drivers have separate code paths for a single target, so `quick` never packs.
        let may_pack = |planned: &PlannedState| planned.level > Level::Quick;
        let mut batch = Self { is_packed: states.peek().is_some_and(may_pack), ..Self::default() };
        let mut source_pixel_count = 0;
        while batch.jobs.len() < max_job_count
            && source_pixel_count < MAX_SOURCE_PIXELS
            && let Some(PlannedState { index, level, state }) =
                states.next_if(|planned| may_pack(planned) == batch.is_packed)
        {
            let job = plan.build_job(&state);
            source_pixel_count += job.pixels().max(job.count_surface_samples()) * job.targets.len() * job.draws.len();
            let missing_capability = plan.find_missing_capability(&state, &job);
            let pending = PendingState { index, level, is_invalid: state.invalid.is_some(), id: state.id };
            match missing_capability {
                Some(capability) => batch.unsupported_states.push(pending.skip_as_unsupported(job, capability)),
                None => {
                    batch.states.push(pending);
                    batch.jobs.push(job);
                }
            }
        }
        batch
    }

    /// Makes the outputs of `reference` the expected ones. A state for which it gives none is removed, which leaves the
    /// pass partial, and its error is returned.
    pub(super) fn run_reference(&mut self, reference: &ReferenceRunner) -> Vec<String> {
        // A failure in a shared draw is reproduced with the oracle's bytes for the other states.
        self.is_packed = false;
        let results = reference.set_expected_outputs(&mut self.jobs);
        let mut errors = Vec::new();
        for (state, job, result) in izip!(mem::take(&mut self.states), mem::take(&mut self.jobs), results) {
            match result {
                Ok(()) => {
                    self.states.push(state);
                    self.jobs.push(job);
                }
                Err(cause) => errors.push(format!("{} was not judged, as {cause}", state.id)),
            }
        }
        errors
    }

    pub(super) fn run(self, runner: &mut dyn Runner, judge: &StateJudge) -> io::Result<Vec<JudgedState>> {
        let mut runner = CheckedRunner(runner);
        let answers = if self.is_packed { runner.run_packed(&self.jobs) } else { runner.run(&self.jobs) };
        let mut judged: Vec<_> = izip!(&self.states, self.jobs, answers)
            .map(|(state, job, answer)| judge.judge_answer(state, job, answer))
            .try_collect()?;
        if !runner.is_aborted() {
            retry_new_failures(&mut runner, &self.states, &mut judged, judge.rules());
            // The result is stored as an output delta, which a pass with a reference does not have.
            if judge.reference.is_none() {
                find_first_wrong_draws(&mut runner, &mut judged, judge.rules());
            }
        }
        judged.extend(self.unsupported_states);
        Ok(judged)
    }
}
