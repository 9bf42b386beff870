//! Compares two runs state by state, by status and output hash.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;

use blendcheck_oracle::StateId;
use itertools::Itertools;

use crate::{Pass, Record, Results, StateLog, Status};

/// The differences between two runs.
#[derive(Debug)]
pub struct Comparison {
    /// One entry for each pair of matched passes.
    pub passes: Vec<PassComparison>,
    /// The runners that only the first run has.
    pub runners_only_before: Vec<String>,
    /// The runners that only the second run has.
    pub runners_only_after: Vec<String>,
    /// Differences in the runs' settings that can change a result even on the same device.
    pub warnings: Vec<String>,
}

impl Comparison {
    /// Whether any state changed, or any state or runner is in only one run.
    pub fn has_changes(&self) -> bool {
        self.passes.iter().any(PassComparison::has_changes)
            || !self.runners_only_before.is_empty()
            || !self.runners_only_after.is_empty()
    }
}

/// The differences between one pass of each run. States are matched by name.
#[derive(Debug)]
pub struct PassComparison {
    /// The index in [`Results::passes`] of the first run's pass.
    pub before_index: usize,
    /// The index in [`Results::passes`] of the second run's pass.
    pub after_index: usize,
    /// The number of states with the same status and output hash in both passes.
    pub unchanged_count: u64,
    /// The number of states that fail only in the second pass.
    pub regression_count: u64,
    /// The number of states that fail in the first pass and succeed in the second.
    pub fixed_count: u64,
    /// The states that only the first pass has.
    pub only_before: StateLog,
    /// The states that only the second pass has.
    pub only_after: StateLog,
    /// The second pass's record of each changed state.
    changed_records: StateLog,
    /// The first pass's outcome of each changed state, sorted by key.
    previous_outcomes: Vec<PreviousOutcome>,
}

/// The fields of a [`Record`] that a comparison reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StateOutcome {
    /// The value of [`Record::status`].
    pub status: Status,
    /// The value of [`Record::hash`].
    pub hash: u64,
    /// The number of wrong channels.
    pub wrong_channel_count: u64,
}

impl From<&Record> for StateOutcome {
    fn from(record: &Record) -> Self {
        Self { status: record.status, hash: record.hash, wrong_channel_count: record.channels.wrong }
    }
}

/// A state whose status or output hash differs between two passes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StateChange {
    /// The state's name.
    pub name: StateId,
    /// The outcome in the first pass.
    pub before: StateOutcome,
    /// The outcome in the second pass.
    pub after: StateOutcome,
}

impl StateChange {
    /// Whether the state fails only in the second pass.
    pub const fn is_regression(&self) -> bool {
        !self.before.status.is_failure() && self.after.status.is_failure()
    }

    /// Whether the state fails in the first pass and succeeds in the second.
    pub const fn is_fix(&self) -> bool {
        self.before.status.is_failure() && self.after.status.is_success()
    }
}

/// A compact index entry for a state of the first pass. An index is needed because two plans can order states differently.
#[derive(Debug, Clone, Copy)]
struct PreviousOutcome {
    key: StateKey,
    outcome: StateOutcome,
    match_state: MatchState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum MatchState {
    Removed,
    Unchanged,
    Changed,
}

/// Compares two runs. If each has one pass, those are matched; otherwise passes are matched by runner name.
///
/// Returns an error if the seeds differ, because all inputs then differ, or if the runs have no state in common.
pub fn compare_results(before: &Results, after: &Results) -> io::Result<Comparison> {
    let create_error = |message: String| Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    if before.scope.seed != after.scope.seed {
        return create_error(format!(
            "the runs have different seeds, {} and {}, so their inputs differ",
            before.scope.seed, after.scope.seed
        ));
    }
    let index_pairs = match_passes(&before.passes, &after.passes);
    if index_pairs.is_empty() {
        let [before_runners, after_runners] = [before, after].map(|run| list_runners_except(run, &[]).join(", "));
        return create_error(format!(
            "the runs share no runner: the first has [{before_runners}], the second [{after_runners}]"
        ));
    }
    let passes: Vec<_> =
        index_pairs.iter().map(|&indices| PassComparison::new(before, after, indices)).try_collect()?;
    if passes.iter().all(|pass| pass.unchanged_count + pass.changed_count() == 0) {
        return create_error("the runs share no state, so there is nothing to compare".into());
    }
    let (before_indices, after_indices): (Vec<_>, Vec<_>) = index_pairs.iter().copied().unzip();
    Ok(Comparison {
        passes,
        runners_only_before: list_runners_except(before, &before_indices),
        runners_only_after: list_runners_except(after, &after_indices),
        warnings: list_warnings(before, after, &index_pairs),
    })
}

fn match_passes(before: &[Pass], after: &[Pass]) -> Vec<(usize, usize)> {
    if let ([_], [_]) = (before, after) {
        return vec![(0, 0)];
    }
    let mut unmatched_indices = (0..after.len()).collect_vec();
    let mut index_pairs = Vec::new();
    for (before_index, pass) in before.iter().enumerate() {
        if let Some(position) = unmatched_indices.iter().position(|&index| after[index].runner == pass.runner) {
            index_pairs.push((before_index, unmatched_indices.remove(position)));
        }
    }
    index_pairs
}

fn list_runners_except(results: &Results, excluded_indices: &[usize]) -> Vec<String> {
    let passes = results.passes.iter().enumerate().filter(|(index, _)| !excluded_indices.contains(index));
    passes.map(|(_, pass)| pass.runner.clone()).collect()
}

fn list_warnings(before: &Results, after: &Results, index_pairs: &[(usize, usize)]) -> Vec<String> {
    let passes =
        index_pairs.iter().map(|&(first, second)| (&before.passes[first], &after.passes[second])).collect_vec();
    let warnings = [
        (before.partial, "The first run is partial."),
        (after.partial, "The second run is partial."),
        (
            before.scope.suite_version != after.scope.suite_version,
            "The suite versions differ, so a state's inputs may differ too.",
        ),
        (
            passes.iter().any(|(first, second)| (first.rules, &first.reference) != (second.rules, &second.reference)),
            "The runs were judged by different rules or references, so the same bits can have another status.",
        ),
        (
            passes.iter().any(|(first, second)| first.sources_8bit != second.sources_8bit),
            "Only one run had its sources quantized to 8 bits, so their inputs differ.",
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()).collect()
}

impl PassComparison {
    /// The number of states whose status or output hash differs.
    pub fn changed_count(&self) -> u64 {
        self.changed_records.len() as u64
    }

    /// Iterates over the states whose status or output hash differs, in the second pass's order.
    pub fn iter_changes(&self) -> impl Iterator<Item = io::Result<StateChange>> {
        self.changed_records.iter().filter_map_ok(|record| {
            let before = self.previous_outcomes[find_outcome_index(&self.previous_outcomes, &record.name)?].outcome;
            Some(StateChange { before, after: (&record).into(), name: record.name })
        })
    }

    /// Whether any state changed, or is in only one pass.
    pub fn has_changes(&self) -> bool {
        !(self.changed_records.is_empty() && self.only_before.is_empty() && self.only_after.is_empty())
    }

    fn new(before: &Results, after: &Results, (before_index, after_index): (usize, usize)) -> io::Result<Self> {
        let (before_states, after_states) = (&before.passes[before_index].states, &after.passes[after_index].states);
        let mut previous_outcomes = index_outcomes(before_states)?;

        // One scan of the second pass marks each matched index entry, and collects the changed records.
        let (mut unchanged_count, mut has_added_states) = (0, false);
        let changed_records = filter_records(after_states, |record| {
            let Some(index) = find_outcome_index(&previous_outcomes, &record.name) else {
                has_added_states = true;
                return false;
            };
            let previous = &mut previous_outcomes[index];
            let is_changed = (previous.outcome.status, previous.outcome.hash) != (record.status, record.hash);
            if previous.match_state != MatchState::Changed {
                previous.match_state = if is_changed { MatchState::Changed } else { MatchState::Unchanged };
            }
            unchanged_count += u64::from(!is_changed);
            is_changed
        })?;

        let get_match_state = |record: &Record| {
            find_outcome_index(&previous_outcomes, &record.name).map(|index| previous_outcomes[index].match_state)
        };
        let (mut only_before, mut only_after) = (StateLog::default(), StateLog::default());
        if previous_outcomes.iter().any(|previous| previous.match_state == MatchState::Removed) {
            only_before = filter_records(before_states, |record| get_match_state(record) == Some(MatchState::Removed))?;
        }
        if has_added_states {
            only_after = filter_records(after_states, |record| get_match_state(record).is_none())?;
        }
        previous_outcomes.retain(|previous| previous.match_state == MatchState::Changed);
        previous_outcomes.shrink_to_fit();

        let comparison = Self {
            before_index,
            after_index,
            unchanged_count,
            regression_count: 0,
            fixed_count: 0,
            only_before,
            only_after,
            changed_records,
            previous_outcomes,
        };
        let (mut regression_count, mut fixed_count) = (0, 0);
        for change in comparison.iter_changes() {
            let change = change?;
            regression_count += u64::from(change.is_regression());
            fixed_count += u64::from(change.is_fix());
        }
        Ok(Self { regression_count, fixed_count, ..comparison })
    }
}

/// Returns the outcomes of `states`, sorted by key and marked as unmatched.
fn index_outcomes(states: &StateLog) -> io::Result<Vec<PreviousOutcome>> {
    let mut outcomes = Vec::with_capacity(states.len());
    for record in states.iter() {
        let record = record?;
        let key = compute_state_key(&record.name);
        outcomes.push(PreviousOutcome { key, outcome: (&record).into(), match_state: MatchState::Removed });
    }
    outcomes.sort_unstable_by_key(|previous| previous.key);
    Ok(outcomes)
}

fn filter_records(states: &StateLog, predicate: impl FnMut(&Record) -> bool) -> io::Result<StateLog> {
    let mut filtered = StateLog::default();
    filtered.extend(states.iter().filter_ok(predicate))?;
    Ok(filtered)
}

fn find_outcome_index(outcomes: &[PreviousOutcome], name: &StateId) -> Option<usize> {
    outcomes.binary_search_by_key(&compute_state_key(name), |previous| previous.key).ok()
}

/// A hash of a state's name, used as a map key. With 1.5 million names, the probability of any collision is 6e-8.
pub(crate) type StateKey = u64;

pub(crate) fn compute_state_key(name: &StateId) -> StateKey {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(name)
}
