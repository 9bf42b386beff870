//! Derives a short condition that includes one group of states and excludes others.

use std::collections::BTreeSet;

use blendcheck_oracle::StateId;
use itertools::Itertools;

use super::selector::{Condition, SelectorKey};

/// Builds a condition from the states that it must include, then from those that it should exclude.
#[derive(Default)]
pub(super) struct ConditionBuilder {
    /// For each field, every value that an included state has.
    included_values: Condition,
    /// For each excluded state, the fields whose value no included state has. Bit `i` is the key at index `i` of
    /// `SelectorKey::iter_all`.
    excluding_field_masks: BTreeSet<u32>,
}

impl ConditionBuilder {
    pub(super) fn include_state(&mut self, id: &StateId) {
        for field in SelectorKey::iter_all() {
            self.included_values.entry(field).or_default().insert(field.get_value(id));
        }
    }

    /// Removes `field` from the condition. Call it after the last [`include_state`](Self::include_state).
    pub(super) fn ignore_field(&mut self, field: SelectorKey) {
        self.included_values.remove(&field);
    }

    /// Returns false if no condition can exclude the state, as each of its values occurs in some included state.
    pub(super) fn exclude_state(&mut self, id: &StateId) -> bool {
        let is_excluding = |field: SelectorKey| {
            self.included_values.get(&field).is_some_and(|values| !values.contains(&field.get_value(id)))
        };
        let mask = SelectorKey::iter_all().positions(is_excluding).fold(0, |mask, index| mask | 1 << index);
        if mask != 0 {
            self.excluding_field_masks.insert(mask);
        }
        mask != 0
    }

    /// Drops each field that the others make redundant, and each with more than `max_value_count` values.
    ///
    /// Fields with the most values are tried first, and `format` last, as drivers branch on it most. `case` always stays,
    /// unless it was ignored: it prevents the entry from matching states outside this suite.
    pub(super) fn build(self, max_value_count: usize) -> Condition {
        let Self { included_values: mut condition, excluding_field_masks: mut masks } = self;
        let fields = SelectorKey::iter_all().enumerate().filter(|(_, field)| *field != SelectorKey::Case);
        let candidates = fields.filter_map(|(index, field)| {
            Some((field != SelectorKey::Format, condition.get(&field)?.len(), index, field))
        });
        let mut dropped_mask = 0;
        for (_, value_count, index, field) in candidates.sorted().rev().collect_vec() {
            let mask_if_dropped = dropped_mask | 1 << index;
            if masks.iter().all(|mask| mask & !mask_if_dropped != 0) || value_count > max_value_count {
                dropped_mask = mask_if_dropped;
                condition.remove(&field);
                masks.retain(|mask| mask & !dropped_mask != 0);
            }
        }
        condition
    }
}
