//! The keys by which a baseline entry selects states.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use blendcheck_oracle::{Api, FieldValue, Format, StateField, StateId};
use itertools::chain;

use crate::plan::Filter;
use crate::results::hash_state_id;

/// A baseline key that matches one component of a state's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SelectorKey {
    Api,
    Case,
    Format,
    Field(StateField),
    Targets,
    Draws,
}

/// The value of a [`SelectorKey`].
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SelectorValue {
    Api(Api),
    Case(Arc<str>),
    Format(Format),
    Field(FieldValue),
    Count(u16),
}

impl SelectorKey {
    /// Every key, with `api` first. Resolution flags are not keys, as a state is matched by its effective values.
    pub(super) fn iter_all() -> impl Iterator<Item = Self> {
        let fields =
            StateField::ALL.into_iter().filter(|field| field.is_in_state_name() && !field.is_resolution_flag());
        chain!([Self::Api, Self::Case, Self::Format], fields.map(Self::Field), [Self::Targets, Self::Draws])
    }

    /// The field's key in a baseline, the same as in a case file.
    pub(super) const fn key(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Case => "case",
            Self::Format => "format",
            Self::Field(field) => field.key(),
            Self::Targets => "targets",
            Self::Draws => "draws",
        }
    }

    pub(super) fn get_value(self, id: &StateId) -> SelectorValue {
        match self {
            Self::Api => SelectorValue::Api(id.api),
            Self::Case => SelectorValue::Case(id.case.clone()),
            Self::Format => SelectorValue::Format(id.format),
            Self::Field(field) => SelectorValue::Field(field.get_value(&id.to_effective_state(), 0)),
            Self::Targets => SelectorValue::Count(id.targets.into()),
            Self::Draws => SelectorValue::Count(id.draws),
        }
    }
}

/// For each field that it names, the values that a state may have.
pub(super) type Condition = BTreeMap<SelectorKey, BTreeSet<SelectorValue>>;

/// The 32-bit hash of a state's name that baselines store.
pub(super) fn hash_state(id: &StateId) -> u32 {
    hash_state_id(id) as u32
}

/// Hashes of state names, which make a selector exact where no condition is.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum StateHashFilter {
    Except(BTreeSet<u32>),
    Only(BTreeSet<u32>),
}

impl Default for StateHashFilter {
    fn default() -> Self {
        Self::Except(BTreeSet::new())
    }
}

/// Selects the states that satisfy all of its parts.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Selector {
    pub(super) condition: Condition,
    pub(super) name_filters: Vec<Filter>,
    pub(super) hash_filter: StateHashFilter,
}

impl Selector {
    pub(super) fn matches(&self, id: &StateId) -> bool {
        self.matches_with_format(id, id.format)
    }

    /// Like [`matches`](Self::matches), but compares the `format` key with `format`, that of any of the job's targets.
    pub(super) fn matches_with_format(&self, id: &StateId, format: Format) -> bool {
        self.matches_condition(id, format)
            && match &self.hash_filter {
                StateHashFilter::Except(hashes) => hashes.is_empty() || !hashes.contains(&hash_state(id)),
                StateHashFilter::Only(hashes) => hashes.contains(&hash_state(id)),
            }
    }

    /// Like [`matches_with_format`](Self::matches_with_format), but ignores the hash filter.
    pub(super) fn matches_condition(&self, id: &StateId, format: Format) -> bool {
        let has_listed_value = |(field, values): (&SelectorKey, &BTreeSet<SelectorValue>)| match field {
            SelectorKey::Format => values.contains(&SelectorValue::Format(format)),
            _ => values.contains(&field.get_value(id)),
        };
        self.condition.iter().all(has_listed_value)
            && (self.name_filters.is_empty() || self.name_filters.iter().any(|filter| filter.matches(&id.to_string())))
    }

    /// The case names in the condition.
    pub(super) fn iter_case_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.condition.values().flatten().filter_map(|value| match value {
            SelectorValue::Case(name) => Some(name),
            _ => None,
        })
    }
}
