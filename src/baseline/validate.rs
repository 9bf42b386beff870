//! Rejects baseline keys that can match no state, as a misspelled one would otherwise be ignored silently.

use blendcheck_cases::{Group, Suite};
use blendcheck_oracle::{Api, FieldValue, Level, NameError};
use blendcheck_reports::Status;
use itertools::Itertools;

use super::entry::Entry;
use super::selector::{SelectorKey, SelectorValue};
use super::{Baseline, BaselineChoice};
use crate::error::{Error, Result};
use crate::plan::{DECLARED_EQUATIONS_CASE, Filter, Plan};
use crate::registry::iter_variant_runner_names;

pub(super) fn check_variant_runner(entry: &Entry) -> Result<(), NameError> {
    match &entry.variant_runner {
        Some(name) if !iter_variant_runner_names().contains(name.as_str()) => {
            Err(NameError::unknown("pass", name, iter_variant_runner_names()))
        }
        _ => Ok(()),
    }
}

/// Checks that some API which the entry allows has one of its formats, and one of its factors for each slot.
pub(super) fn check_condition_is_satisfiable(entry: &Entry) -> Result<(), NameError> {
    // An invalid state has a value that its API lacks.
    if entry.outcome == Status::AcceptedInvalid || entry.recording.is_some() {
        return Ok(());
    }
    let mut apis = Api::ALL.to_vec();
    for (field, values) in &entry.selector.condition {
        let exists_in = |value: &SelectorValue, api: Api| match *value {
            SelectorValue::Api(allowed) => allowed == api,
            SelectorValue::Format(format) => format.to_linear().exists_in(api),
            SelectorValue::Field(FieldValue::Factor(factor)) => factor.exists_in(api),
            _ => true,
        };
        let allowed_apis = apis.iter().join(" or ");
        apis.retain(|&api| values.iter().any(|value| exists_in(value, api)));
        if apis.is_empty() && *field != SelectorKey::Api {
            let names = values.iter().map(|value| value.to_toml().to_string()).join(", ");
            return Err(NameError {
                message: format!("this entry can match no state: {allowed_apis} has no `{}` {names}", field.key()),
                help: format!("correct `api` or `{}`", field.key()),
            });
        }
    }
    Ok(())
}

impl BaselineChoice {
    /// Checks the `case` and `name` keys that the user wrote against the embedded suite and the cases of `plan`.
    pub(crate) fn check_names(&self, plan: &Plan) -> Result<()> {
        let Self::File(path, baseline) = self else { return Ok(()) };
        let groups = [plan.suite().groups(Level::Exhaustive), Suite::embedded().groups(Level::Exhaustive)].concat();
        check_case_and_name_keys(baseline, &groups).map_err(|NameError { message, help }| {
            Error::request(format!("{}: an entry can match no state: {message}", path.display()), help)
        })
    }
}

fn check_case_and_name_keys(baseline: &Baseline, groups: &[Group]) -> Result<(), NameError> {
    let case_names = groups.iter().map(|group| &**group.case()).chain([DECLARED_EQUATIONS_CASE]).unique().collect_vec();
    // A recorded entry matched when it was written, possibly in case files that this run does not load.
    for entry in baseline.entries.iter().filter(|entry| entry.recording.is_none()) {
        if let Some(name) = entry.selector.iter_case_names().find(|name| !case_names.contains(&&***name)) {
            return Err(NameError::unknown("case", name, case_names));
        }
        if let Some(filter) = entry.selector.name_filters.iter().find(|filter| !matches_any_state(filter, groups)) {
            return Err(NameError {
                message: format!("`name = \"{}\"` matches no state's name", filter.text()),
                help: "`blendcheck list` prints the names; a glob covers the whole name".into(),
            });
        }
    }
    Ok(())
}

fn matches_any_state(filter: &Filter, groups: &[Group]) -> bool {
    let mut states = groups.iter().sorted_by_key(|group| group.level()).flat_map(Group::states);
    filter.is_for_declared_equations() || states.any(|state| filter.matches(&state.id.to_string()))
}
