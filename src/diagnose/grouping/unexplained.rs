//! Groups the wrong channels that no model explains, and removes models that match only by coincidence.

use std::collections::BTreeMap;

use itertools::{Either, Itertools};

use crate::diagnose::error_class::ErrorClass;
use crate::diagnose::judged_sample::JudgedSample;
use crate::diagnose::predicate::{CommonPredicates, Condition, DrawTargetState, find_best_predicate};
use crate::diagnose::search::ModelCause;
use crate::diagnose::thresholds::{
    MAX_MINOR_GROUP_SIZE, MAX_RESIDUAL_CHANNELS, MIN_CLASS_OVERLAP, MIN_CONDITION_COVERAGE, MIN_STATE_COUNT,
    SELECTIVITY_LIMIT,
};

/// The samples that are attributed to one unknown fault.
pub(super) struct UnexplainedGroup {
    pub error_class: ErrorClass,
    pub sample_indices: Vec<usize>,
    condition: Condition,
    /// The number of passing states that also meet `condition`.
    counterexample_count: usize,
    /// Whether `condition` excludes most states.
    is_selective: bool,
}

impl UnexplainedGroup {
    fn new(
        error_class: ErrorClass,
        sample_indices: Vec<usize>,
        samples: &[JudgedSample<'_>],
        passing: &[DrawTargetState],
    ) -> Self {
        let mut common = CommonPredicates::default();
        for &index in &sample_indices {
            common.add_state(&samples[index].list_failing_states());
        }
        let condition = common.derive_condition(passing);
        let counterexample_count = passing.iter().filter(|state| condition.matches_state(state)).count();
        let is_selective = !SELECTIVITY_LIMIT.is_reached_by(counterexample_count + sample_indices.len(), passing.len());
        Self { error_class, sample_indices, condition, counterexample_count, is_selective }
    }

    fn matches_sample(&self, sample: &JudgedSample<'_>) -> bool {
        self.condition.matches_any_state(&sample.list_failing_states())
    }

    /// Splits the group in two if its condition is not selective and each part's condition is.
    fn split_by_predicate(self, samples: &[JudgedSample<'_>], passing: &[DrawTargetState]) -> Vec<Self> {
        if self.is_selective {
            return vec![self];
        }
        let failing = self.sample_indices.iter().map(|&index| samples[index].list_failing_states()).collect_vec();
        let predicate = find_best_predicate(&failing, passing);
        let (matching, remaining) = self.sample_indices.iter().zip(&failing).partition_map(|(&index, states)| {
            if predicate.matches_any_state(states) { Either::Left(index) } else { Either::Right(index) }
        });
        let parts = [matching, remaining].map(|indices| Self::new(self.error_class, indices, samples, passing));
        if parts.iter().all(Self::has_precise_condition) { parts.into() } else { vec![self] }
    }

    fn has_precise_condition(&self) -> bool {
        self.is_selective && self.sample_indices.len() >= MIN_STATE_COUNT.max(self.counterexample_count)
    }

    /// Whether the samples at `indices`, which have `error_class`, are attributed to this group's fault. A fault that
    /// gives large errors in most states can give only small ones, or only errors on special values, in a few others.
    fn can_merge_group(&self, error_class: ErrorClass, indices: &[usize], samples: &[JudgedSample<'_>]) -> bool {
        let own_count = self.sample_indices.len();
        let matching_count = indices.iter().filter(|&&index| self.matches_sample(&samples[index])).count();
        if own_count < indices.len() || !MIN_CONDITION_COVERAGE.is_reached_by(matching_count, indices.len()) {
            return false;
        }
        let is_dominant = self.is_selective || !MAX_MINOR_GROUP_SIZE.is_exceeded_by(indices.len(), own_count);
        if self.error_class == ErrorClass::Large && is_dominant {
            return true;
        }
        let overlapping = self.sample_indices.iter().filter(|&&index| {
            samples[index].iter_unexplained_channels().any(|channel| channel.classify_error() == error_class)
        });
        MIN_CLASS_OVERLAP.is_reached_by(overlapping.count(), own_count)
    }
}

/// Returns the indices of the `samples` with unexplained channels, by error class.
fn group_by_error_class(samples: &[JudgedSample<'_>]) -> BTreeMap<ErrorClass, Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate() {
        if let Some(error_class) = sample.classify_unexplained_error() {
            groups.entry(error_class).or_default().push(index);
        }
    }
    groups
}

/// Groups the `samples` with unexplained channels, one group per presumed fault.
pub(super) fn group_unexplained_samples(
    samples: &[JudgedSample<'_>],
    passing: &[DrawTargetState],
) -> Vec<UnexplainedGroup> {
    let mut groups: Vec<UnexplainedGroup> = Vec::new();
    // The classes are in ascending order, so a class can only be merged into a more general one.
    for (error_class, indices) in group_by_error_class(samples) {
        if is_residual_error(&indices, samples) {
            continue;
        }
        match groups.iter_mut().find(|group| group.can_merge_group(error_class, &indices, samples)) {
            Some(group) => group.sample_indices.extend(indices),
            None => {
                let group = UnexplainedGroup::new(error_class, indices, samples, passing);
                groups.extend(group.split_by_predicate(samples, passing));
            }
        }
    }
    groups
}

/// Whether the unexplained channels of the samples at `indices` are a small remainder of what their models explain.
/// No model reproduces a real driver exactly.
fn is_residual_error(indices: &[usize], samples: &[JudgedSample<'_>]) -> bool {
    let mut cause_indices = Vec::new();
    let mut unexplained_count = 0;
    for &index in indices {
        let Some(cause_index) = samples[index].find_primary_cause() else { return false };
        if !cause_indices.contains(&cause_index) {
            cause_indices.push(cause_index);
        }
        unexplained_count += samples[index].iter_unexplained_channels().count();
    }
    let channels = samples.iter().flat_map(|sample| &sample.channels);
    let explained = channels.filter(|channel| channel.cause_index.is_some_and(|index| cause_indices.contains(&index)));
    !MAX_RESIDUAL_CHANNELS.is_exceeded_by(unexplained_count, explained.count())
}

/// Marks a model's channels as unexplained again if it matches only within a larger unknown fault. Some outputs of any
/// widespread fault coincide with those of some model.
pub(super) fn remove_spurious_models(
    causes: &[ModelCause],
    samples: &mut [JudgedSample<'_>],
    passing: &[DrawTargetState],
) {
    let Some(indices) = group_by_error_class(samples).remove(&ErrorClass::Large) else { return };
    let unknown_count = indices.len();
    let groups =
        UnexplainedGroup::new(ErrorClass::Large, indices, samples, passing).split_by_predicate(samples, passing);
    for (cause_index, ModelCause { models, is_partly_contradicted }) in causes.iter().enumerate() {
        let (mut explained_count, mut overlap_count) = (0, 0);
        for sample in samples.iter().filter(|sample| sample.has_cause(cause_index)) {
            let overlaps_unknown_fault = groups.iter().any(|group| group.is_selective && group.matches_sample(sample))
                || models[0].changes_arithmetic() && sample.has_unexplained_channels();
            explained_count += 1;
            overlap_count += usize::from(overlaps_unknown_fault);
        }
        // A state change that passing states contradict may be spurious even if `explained_count > unknown_count`.
        let is_uncertain = explained_count <= unknown_count || *is_partly_contradicted && models[0].changes_state();
        if is_uncertain && MIN_CONDITION_COVERAGE.is_reached_by(overlap_count, explained_count) {
            for sample in samples.iter_mut() {
                sample.remove_cause(cause_index);
            }
        }
    }
}
