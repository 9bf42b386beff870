//! Restores a state's job and outputs from its regenerated job and output deltas, or else from its sample.

use std::collections::{HashMap, HashSet};

use blendcheck_oracle::{Job, StateId, hash_outputs, reference};
use itertools::Itertools;

use super::PassView;
use super::listing::{ListedState, Listing, StateRow};
use super::restored_state::{RestoredOutput, RestoredState};
use crate::{JobFactory, JobLookup, OutputDelta, Pass, Sample, Status};

/// Restores the listed states of the page's passes.
pub(super) struct StateRestorer<'a> {
    passes: Vec<PassData<'a>>,
}

struct PassData<'a> {
    pass: &'a Pass,
    suite_version: &'a str,
    jobs: HashMap<StateId, JobFactory>,
    samples: HashMap<&'a StateId, &'a Sample>,
    /// Keyed by [`OutputDelta::index`].
    deltas: HashMap<u64, Vec<&'a OutputDelta>>,
}

impl<'a> StateRestorer<'a> {
    pub(super) fn new(passes: &[PassView<'a>], listing: &Listing, jobs: &dyn JobLookup) -> Self {
        let candidates = listing.states.iter().filter(|state| listing.is_picture_candidate(state));
        let names: HashSet<_> = candidates.map(|state| &state.name).collect();
        let index_pass = |&PassView { pass, scope, .. }: &PassView<'a>| PassData {
            pass,
            suite_version: &scope.suite_version,
            // A regenerated job lacks a reference runner's outputs, which only samples store.
            jobs: if names.is_empty() || pass.reference.is_some() {
                HashMap::new()
            } else {
                jobs.find_jobs(scope, pass, &names)
            },
            samples: pass.samples.iter().map(|sample| (&sample.name, sample)).collect(),
            deltas: pass.output_deltas.iter().into_group_map_by(|delta| delta.index),
        };
        Self { passes: passes.iter().map(index_pass).collect() }
    }

    /// Whether any pass has a sample of `state`, or a job and the means to restore its output.
    pub(super) fn has_pixel_data(&self, state: &ListedState) -> bool {
        let mut rows = self.passes.iter().zip(&state.rows).filter_map(|(data, row)| Some((data, row.as_ref()?)));
        rows.any(|(data, row)| {
            let needs_delta = row.pixel_count > 0 && !is_output_exact(row);
            let has_output = !needs_delta || data.deltas.contains_key(&row.record_index);
            row.has_sample || has_output && data.jobs.contains_key(&state.name)
        })
    }

    /// Returns `None` if the state did not run, is invalid, or has neither a usable delta nor a sample.
    pub(super) fn restore_state(&self, state: &ListedState, pass_index: usize) -> Option<RestoredState> {
        let (data, row) = (&self.passes[pass_index], state.rows[pass_index].as_ref()?);
        if row.status == Status::Unsupported {
            return None;
        }
        // The oracle has no expected result for an invalid state.
        let is_valid = |job: &Job| job.check_states().is_ok();
        let sample = data.samples.get(&state.name).filter(|sample| is_valid(&sample.job));
        let is_packed = sample.is_some_and(|sample| sample.job.targets.len() > sample.name.targets.into());
        let is_affordable = OutputDelta::is_within_time_budget(row.pixel_count, data.pass.planned);
        let job = data.jobs.get(&state.name).filter(|_| is_affordable && !is_packed).map(|build_job| build_job());
        let from_deltas = job.filter(is_valid).and_then(|job| data.restore_from_deltas(job, row));
        if from_deltas.as_ref().is_some_and(RestoredState::is_complete) {
            return from_deltas;
        }
        match sample.and_then(|sample| data.restore_from_sample(sample, row)) {
            Some(restored) if restored.is_complete() => Some(RestoredState { is_packed, ..restored }),
            from_sample => from_deltas.or(from_sample.map(|restored| RestoredState { is_packed, ..restored })),
        }
    }

    /// Restores the state in two compared passes. If one side stores only a subset of pixels and the other is exact, the
    /// exact side is recomputed on that subset.
    pub(super) fn restore_both_sides(
        &self,
        state: &ListedState,
        pass_indices: [usize; 2],
    ) -> [Option<RestoredState>; 2] {
        let mut sides = pass_indices.map(|pass_index| self.restore_state(state, pass_index));
        let [before, after] = pass_indices
            .map(|index| &self.passes[index])
            .map(|data| (data.suite_version, data.pass.sources_8bit, &data.pass.reference));
        if before != after {
            return sides;
        }
        for (side, other_side) in [(0, 1), (1, 0)] {
            let is_exact = state.rows[pass_indices[side]].as_ref().is_some_and(is_output_exact);
            if let Some(other) = sides[other_side].as_ref().filter(|other| is_exact && !other.is_packed)
                && sides[side].as_ref().is_none_or(|own| !own.is_aligned_with(other))
                && state.rows[pass_indices[other_side]].as_ref().is_some_and(|row| !is_output_exact(row))
            {
                let (job, rules) = (other.job.clone(), self.passes[pass_indices[side]].pass.rules);
                let reference = reference(&job, rules.profile);
                let has_coordinates = other.has_coordinates;
                let output = RestoredOutput::new(job, rules, &reference, reference.clone());
                sides[side] = output.map(|(job, output)| RestoredState {
                    has_coordinates,
                    ..RestoredState::new(job, rules, Some(output))
                });
            }
        }
        sides
    }
}

fn is_output_exact(row: &StateRow) -> bool {
    row.status == Status::Exact && row.channels.unjudged == 0
}

impl PassData<'_> {
    fn restore_from_sample(&self, sample: &Sample, row: &StateRow) -> Option<RestoredState> {
        let (job, rules) = (&sample.job, self.pass.rules);
        let is_whole_state =
            !sample.excerpt && job.pixels() * usize::from(sample.name.targets) == row.pixel_count as usize;
        let mut restored = if sample.outputs.is_empty() {
            RestoredState::new(job.clone(), rules, None)
        } else {
            let expected = reference(job, rules.profile);
            let (job, output) = RestoredOutput::new(job.clone(), rules, &expected, sample.outputs.clone())?;
            RestoredState::new(job, rules, Some(output))
        };
        restored.has_coordinates = is_whole_state || job.is_selection();
        (restored.first_wrong_draw, restored.truncated) = self.restore_first_wrong_draw(job, row);
        Some(restored)
    }

    fn restore_from_deltas(&self, job: Job, row: &StateRow) -> Option<RestoredState> {
        let rules = self.pass.rules;
        if row.pixel_count == 0 {
            return Some(RestoredState::new(job, rules, None));
        }
        let expected = reference(&job, rules.profile);
        let (targets, known_pixels) = if hash_outputs(&job, &expected) == row.hash {
            (expected.clone(), None)
        } else {
            let delta = self.find_best_delta(row, false)?;
            let known_pixels = delta.pixels.as_ref().map(|pixels| pixels.iter().map(|&pixel| pixel as usize).collect());
            (delta.restore_outputs(&job, &expected)?, known_pixels)
        };
        if known_pixels.is_none() && hash_outputs(&job, &targets) != row.hash {
            return None;
        }
        let (first_wrong_draw, truncated) = self.restore_first_wrong_draw(&job, row);
        let (job, output) = RestoredOutput::new(job, rules, &expected, targets)?;
        Some(RestoredState {
            known_pixels,
            first_wrong_draw,
            truncated,
            ..RestoredState::new(job, rules, Some(output))
        })
    }

    /// Finds the delta of the final or of the truncated job, preferring one that covers all pixels.
    fn find_best_delta(&self, row: &StateRow, is_truncated: bool) -> Option<&OutputDelta> {
        let deltas = self.deltas.get(&row.record_index)?.iter().copied();
        deltas
            .filter(|delta| delta.first_wrong_draw.is_some() == is_truncated)
            .min_by_key(|delta| delta.pixels.is_some())
    }

    /// Returns the values of [`RestoredState::first_wrong_draw`] and [`RestoredState::truncated`].
    fn restore_first_wrong_draw(&self, job: &Job, row: &StateRow) -> (Option<usize>, Option<(Job, RestoredOutput)>) {
        let Some(delta) = self.find_best_delta(row, true) else { return (None, None) };
        let draw = delta.first_wrong_draw.map(|draw| draw as usize).filter(|&draw| draw < job.draws.len());
        let truncated = draw.filter(|_| delta.pixels.is_none()).and_then(|draw| {
            let mut job = job.clone();
            job.draws.truncate(draw + 1);
            let expected = reference(&job, self.pass.rules.profile);
            let targets = delta.restore_outputs(&job, &expected)?;
            RestoredOutput::new(job, self.pass.rules, &expected, targets)
        });
        (draw, truncated)
    }
}
