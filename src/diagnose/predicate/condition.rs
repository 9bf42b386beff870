//! Derives the shortest condition that a group of failing states meets.

use std::cmp::Reverse;

use itertools::Itertools;

use super::table::{FIXED_PREDICATES, TARGET_PREDICATES};
use super::{DrawTargetState, ListField, Predicate};
use crate::diagnose::thresholds::{
    LIST_PENALTY_PERCENT, MAX_PREDICATES, MAX_REMAINING_NEGATIVES, MIN_EXCLUDED_NEGATIVES,
};

/// The predicates that are true of every state added so far. States with one draw and target use no further memory.
pub(crate) struct CommonPredicates {
    predicates: Vec<&'static Predicate>,
    /// The bit set of the values seen in each field.
    field_values: Vec<(ListField, u64)>,
    /// The states with several draws or targets. A predicate must match at least one element of each.
    compound_states: Vec<Vec<DrawTargetState>>,
    state_count: usize,
}

impl Default for CommonPredicates {
    fn default() -> Self {
        let field_values = ListField::iter_all().map(|field| (field, 0)).collect();
        Self {
            predicates: FIXED_PREDICATES.iter().collect(),
            field_values,
            compound_states: Vec::new(),
            state_count: 0,
        }
    }
}

impl CommonPredicates {
    /// Only the predicates on a target's format and sample count, for a failure that does not depend on any draw.
    pub(crate) fn from_target_predicates() -> Self {
        let field_values = vec![(ListField::SampleCount, 0), (ListField::Format, 0)];
        Self { predicates: TARGET_PREDICATES.iter().collect(), field_values, ..Self::default() }
    }

    /// Adds one failing state. `states` has an element for each of its draws and targets.
    pub(crate) fn add_state(&mut self, states: &[DrawTargetState]) {
        self.state_count += 1;
        self.predicates.retain(|predicate| predicate.matches_any_state(states));
        match states {
            [state] => self.field_values.retain_mut(|(field, value_bits)| {
                *value_bits |= field.get_value_bit(state);
                *value_bits != u64::MAX
            }),
            _ => {
                // Only the sample count is the same in all draws and targets.
                for (field, value_bits) in &mut self.field_values {
                    if matches!(field, ListField::SampleCount) {
                        *value_bits |= states.first().map_or(0, |state| field.get_value_bit(state));
                    }
                }
                self.compound_states.push(states.to_vec());
            }
        }
    }

    /// Returns the fewest common predicates that distinguish the added states from `negatives`.
    pub(crate) fn derive_condition(&self, negatives: &[DrawTargetState]) -> Condition {
        let mut candidates = Vec::new();
        for &(field, value_bits) in &self.field_values {
            if let Some(predicate) = field.build_predicate(value_bits)
                && self.compound_states.iter().all(|states| predicate.matches_any_state(states))
            {
                candidates.push(predicate);
            }
        }
        candidates.extend(self.predicates.iter().copied().cloned());
        Condition(select_minimal_predicates(
            candidates,
            negatives.iter().collect(),
            self.state_count,
            |predicate| predicate.value_count,
            |predicate, state| predicate.matches_state(state),
        ))
    }
}

/// A conjunction of predicates.
pub(crate) struct Condition(Vec<Predicate>);

impl Condition {
    pub(crate) fn matches_state(&self, state: &DrawTargetState) -> bool {
        self.0.iter().all(|predicate| predicate.matches_state(state))
    }

    pub(crate) fn matches_any_state(&self, states: &[DrawTargetState]) -> bool {
        states.iter().any(|state| self.matches_state(state))
    }

    /// Joins the predicates' descriptions. Returns `None` if there is no predicate.
    pub(crate) fn format_description(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.iter().map(|predicate| &predicate.description).join(" and "))
    }
}

/// Returns the single predicate that maximizes the number of matched `positives` minus matched `negatives`.
pub(crate) fn find_best_predicate(positives: &[Vec<DrawTargetState>], negatives: &[DrawTargetState]) -> Condition {
    let mut candidates = Vec::new();
    for field in ListField::iter_all() {
        let value_bits = positives.iter().flatten().map(|state| field.get_value_bit(state)).unique();
        candidates.extend(value_bits.filter_map(|bit| field.build_predicate(bit)));
    }
    candidates.extend(FIXED_PREDICATES.iter().cloned());
    let best = candidates.into_iter().max_by_key(|predicate| {
        let positive_count = positives.iter().filter(|states| predicate.matches_any_state(states)).count();
        positive_count.saturating_sub(negatives.iter().filter(|state| predicate.matches_state(state)).count())
    });
    Condition(best.into_iter().collect())
}

/// Selects the few `candidates` that exclude most `negatives`. Every candidate must match all positive examples.
pub(crate) fn select_minimal_predicates<P, N>(
    mut candidates: Vec<P>,
    mut negatives: Vec<N>,
    positive_count: usize,
    count_values: impl Fn(&P) -> usize,
    matches_example: impl Fn(&P, &N) -> bool,
) -> Vec<P> {
    // Greedy set cover: each iteration takes the candidate that excludes the most remaining negatives. A tie goes to
    // the earlier candidate.
    let mut selected = Vec::new();
    let mut tolerated_count = 0;
    while selected.len() < MAX_PREDICATES && negatives.len() > tolerated_count {
        let scores = candidates.iter().map(|candidate| {
            let excluded_count = negatives.iter().filter(|negative| !matches_example(candidate, negative)).count();
            excluded_count * (100 - LIST_PENALTY_PERCENT * (count_values(candidate) - 1)) / 100
        });
        let Some((best_index, score)) = scores.enumerate().min_by_key(|&(_, score)| Reverse(score)) else { break };
        if !MIN_EXCLUDED_NEGATIVES.is_reached_by(score, negatives.len()) {
            break;
        }
        let predicate = candidates.remove(best_index);
        negatives.retain(|negative| matches_example(&predicate, negative));
        selected.push(predicate);
        // Once there is one predicate, a few remaining negatives do not justify another.
        tolerated_count = MAX_REMAINING_NEGATIVES.scale_count(positive_count) + 1;
    }
    selected
}
