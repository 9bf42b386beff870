//! The states of a plan that one runner gets, and their jobs.

use std::io;

use blendcheck_cases::{Group, State};
use blendcheck_oracle::{Api, Job};
use blendcheck_runners::{Capabilities, Capability};

use crate::plan::{Plan, PlannedState};
use crate::registry::Launcher;
use crate::results::{JobSource, quantize_sources_to_unorm8};

/// A plan as it applies to one runner.
pub struct RunnerPlan {
    pub(crate) plan: Plan,
    pub(super) capabilities: Capabilities,
    reference_capabilities: Option<Capabilities>,
    is_variant: bool,
}

impl RunnerPlan {
    /// `plan` for the runner that `launcher` opens, which declared `capabilities`.
    pub fn new(plan: &Plan, launcher: &Launcher, capabilities: Capabilities) -> Self {
        let (plan, is_variant) = (plan.extend_for_runner(&capabilities), launcher.base_runner().is_some());
        Self { plan, capabilities, reference_capabilities: None, is_variant }
    }

    /// Like [`new`](Self::new), but only with the jobs that a reference with `reference_capabilities` also supports.
    pub(super) fn with_reference(
        plan: &Plan,
        launcher: &Launcher,
        capabilities: Capabilities,
        reference_capabilities: &Capabilities,
    ) -> Self {
        // The runner and the reference get the same inputs. An invalid state has no output to compare.
        let sources_8bit = capabilities.sources_8bit || reference_capabilities.sources_8bit;
        let capabilities = Capabilities { sources_8bit, refuses_invalid: false, ..capabilities };
        let plan =
            if capabilities.equations.is_none() { &plan.extend_for_runner(reference_capabilities) } else { plan };
        Self { reference_capabilities: Some(reference_capabilities.clone()), ..Self::new(plan, launcher, capabilities) }
    }

    /// Whether the state, valid or not, is in this runner's part of the suite. A variant gets only the sequences.
    pub(super) fn is_state_applicable(&self, state: &State) -> bool {
        !self.is_variant || state.id.draws > 1
    }

    /// Whether the state gets a record in this runner's pass.
    pub(crate) fn has_record_for(&self, state: &State) -> bool {
        let tests_refusal = self.capabilities.refuses_invalid && state.id.api == Api::D3d12;
        self.is_state_applicable(state) && state.invalid.is_none_or(|rule| tests_refusal && rule.must_be_refused())
    }

    /// The states with a record: in this shard, in all shards, and in the level before filters.
    pub(super) fn count_states(&self) -> [u64; 3] {
        let scope = self.plan.scope();
        let count_level =
            || self.plan.groups().iter().flat_map(Group::states).filter(|state| self.has_record_for(state)).count();
        let planned = self.plan.iter_all_states().filter(|planned| self.has_record_for(&planned.state)).count();
        let count_shard = || self.plan.iter_states().filter(|planned| self.has_record_for(&planned.state)).count();
        let shard = if scope.shard.is_some() { count_shard() } else { planned };
        let level = if scope.filters.is_empty() { planned } else { count_level() };
        [shard, planned, level].map(|count| count as u64)
    }

    /// The state's job as this runner gets it.
    pub(crate) fn build_job(&self, state: &State) -> Job {
        let mut job = state.job(self.plan.scope().seed);
        if self.capabilities.sources_8bit {
            quantize_sources_to_unorm8(&mut job);
        }
        job
    }

    /// The first capability that `job`, the job of `state`, needs and the runner, or else its reference, did not declare.
    pub(crate) fn find_missing_capability(&self, state: &State, job: &Job) -> Option<Capability> {
        let find_in_reference = || self.reference_capabilities.as_ref()?.find_missing_capability(job);
        self.capabilities.find_missing_capability(job).or_else(find_in_reference).filter(|missing| match *missing {
            // An invalid state is sent for its invalid factor, which a runner need not declare.
            Capability::SourceFactor(factor) | Capability::DestinationFactor(factor) => factor.exists_in(state.id.api),
            Capability::UnlistedEquations => state.invalid.is_none(),
            _ => true,
        })
    }

    /// This shard's states that are sent to the runner.
    pub fn iter_supported_states(&self) -> impl Iterator<Item = PlannedState> {
        self.plan.iter_states().filter(|PlannedState { state, .. }| {
            self.has_record_for(state) && self.find_missing_capability(state, &self.build_job(state)).is_none()
        })
    }
}

impl JobSource for RunnerPlan {
    fn iter_jobs(&self, indices: Vec<u64>) -> io::Result<Box<dyn Iterator<Item = io::Result<Job>> + '_>> {
        let mut states = self.plan.iter_all_states();
        let planned = indices.into_iter().map_while(move |index| states.find(|planned| planned.index == index));
        Ok(Box::new(planned.map(|planned| Ok(self.build_job(&planned.state)))))
    }
}
