//! Assigns one cause to each failing state.

mod unexplained;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use blendcheck_oracle::{Api, Format, StateId};
use blendcheck_reports::{Record, Status};
use itertools::Itertools;

use self::unexplained::{group_unexplained_samples, remove_spurious_models};
use super::error_class::ErrorClass;
use super::judged_sample::JudgedSample;
use super::predicate::{CommonPredicates, Condition, DrawTargetState};
use super::search::{EquivalentModels, ModelCause, may_affect_state};
use super::thresholds::{MAX_DISTINCT_MESSAGES, MAX_MESSAGE_WORDS};
use crate::results::{ROUND_TRIP_DETAIL, has_single_draw_and_target};

/// The reason why a group of states fails.
pub(crate) enum Cause {
    /// The outputs match a model.
    Model(EquivalentModels),
    /// No model matches. The error class is `None` for states without a sample.
    Unknown(Option<ErrorClass>),
    /// The runner returned no outputs to judge. The text is the normalized [`Record::detail`].
    NoOutput(Status, String),
    /// The runner changes a multisampled target's samples even when nothing is drawn.
    RoundTrip,
}

/// Whether the cause of `record` is [`Cause::RoundTrip`].
pub(crate) fn fails_round_trip(record: &Record) -> bool {
    record.status == Status::Wrong && record.detail.as_deref() == Some(ROUND_TRIP_DETAIL)
}

/// The API, case name and format of a state.
type CaseKey = (Api, Arc<str>, Format);

/// The causes of a pass, and the data that maps a record to one of them.
pub(crate) struct CauseTable {
    pub causes: Vec<Cause>,
    /// The cause index of each state with a judged sample, by [`Record::index`].
    sampled_causes: HashMap<u64, usize>,
    /// The condition that each cause's sampled states meet, by cause index.
    conditions: BTreeMap<usize, Condition>,
    /// The number of samples for each case key and cause index.
    sample_counts: HashMap<(CaseKey, usize), usize>,
}

impl CauseTable {
    /// Adds a cause for each group of channels that `model_causes` do not explain, and assigns those channels to it.
    pub(crate) fn new(
        model_causes: Vec<ModelCause>,
        samples: &mut [JudgedSample<'_>],
        passing: &[DrawTargetState],
    ) -> Self {
        remove_spurious_models(&model_causes, samples, passing);
        let mut causes = model_causes.into_iter().map(|cause| Cause::Model(cause.models)).collect_vec();
        for group in group_unexplained_samples(samples, passing) {
            for index in group.sample_indices {
                for channel in samples[index].channels.iter_mut().filter(|channel| channel.is_unexplained()) {
                    channel.cause_index = Some(causes.len());
                }
            }
            causes.push(Cause::Unknown(Some(group.error_class)));
        }
        let sampled_causes = assign_sampled_causes(samples);
        let mut predicates: BTreeMap<usize, CommonPredicates> = BTreeMap::new();
        let mut sample_counts = HashMap::new();
        for judged in samples.iter() {
            let Some(&cause_index) = sampled_causes.get(&judged.sample.index) else { continue };
            predicates.entry(cause_index).or_default().add_state(&judged.list_failing_states());
            *sample_counts.entry((get_case_key(&judged.sample.name), cause_index)).or_default() += 1;
        }
        let conditions =
            predicates.into_iter().map(|(index, common)| (index, common.derive_condition(passing))).collect();
        Self { causes, sampled_causes, conditions, sample_counts }
    }

    /// Returns the index in `causes` of the failing `record`'s cause, which is added if it is new.
    pub(crate) fn assign_cause(&mut self, record: &Record) -> usize {
        if fails_round_trip(record) {
            let existing = self.causes.iter().position(|cause| matches!(cause, Cause::RoundTrip));
            return existing.unwrap_or_else(|| self.add_cause(Cause::RoundTrip));
        }
        if record.status != Status::Wrong {
            let message = normalize_error_message(record.detail.as_deref().unwrap_or_default());
            let existing = self.find_no_output_cause(record.status, &message);
            return existing.unwrap_or_else(|| self.add_cause(Cause::NoOutput(record.status, message)));
        }
        if let Some(index) = self.sampled_causes.get(&record.index).copied().or_else(|| self.infer_cause(&record.name))
        {
            return index;
        }
        let existing = self.causes.iter().position(|cause| matches!(cause, Cause::Unknown(None)));
        existing.unwrap_or_else(|| self.add_cause(Cause::Unknown(None)))
    }

    fn add_cause(&mut self, cause: Cause) -> usize {
        self.causes.push(cause);
        self.causes.len() - 1
    }

    /// Infers the cause of a state without a sample, among the causes that can affect it.
    fn infer_cause(&self, name: &StateId) -> Option<usize> {
        let state = DrawTargetState::from_name(name);
        let possible_causes = self.conditions.iter().filter(|(index, _)| match &self.causes[**index] {
            Cause::Model(models) if has_single_draw_and_target(name) => may_affect_state(models[0], name),
            Cause::Model(models) => models[0].is_enabled_for_name(name),
            _ => true,
        });
        // Prefer a cause whose condition the state meets, then the most frequent one in its case and format.
        let best = possible_causes.max_by_key(|&(&index, condition)| {
            (condition.matches_state(&state), self.sample_counts.get(&(get_case_key(name), index)), Reverse(index))
        });
        best.map(|(&index, _)| index)
    }

    /// Finds the cause with this `status` and `message`, or the shared one for messages beyond the limit.
    fn find_no_output_cause(&self, status: Status, message: &str) -> Option<usize> {
        let mut indices_with_status = Vec::new();
        for (index, cause) in self.causes.iter().enumerate() {
            if let Cause::NoOutput(cause_status, cause_message) = cause
                && *cause_status == status
            {
                if cause_message == message {
                    return Some(index);
                }
                indices_with_status.push(index);
            }
        }
        indices_with_status.get(MAX_DISTINCT_MESSAGES).copied()
    }
}

fn get_case_key(name: &StateId) -> CaseKey {
    (name.api, name.case.clone(), name.format)
}

/// Returns the first line of `message` without the numbers and identifiers that differ between states.
fn normalize_error_message(message: &str) -> String {
    let first_line = message.lines().next().unwrap_or_default();
    first_line
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|word| word.chars().all(char::is_alphabetic) && word.contains(char::is_lowercase))
        .take(MAX_MESSAGE_WORDS)
        .join(" ")
}

/// Maps the [`Record::index`] of each failing sample to one cause index.
fn assign_sampled_causes(samples: &[JudgedSample<'_>]) -> HashMap<u64, usize> {
    let failing_samples = samples.iter().filter(|judged| judged.sample.wrong);
    let candidates = failing_samples.map(|judged| (judged.sample.index, judged.list_causes())).collect_vec();
    let frequencies = candidates.iter().flat_map(|(_, causes)| causes).counts();

    // A state with several causes gets the rarest, so that a widespread fault does not hide a narrow one.
    let mut assignments = HashMap::new();
    for (record_index, causes) in &candidates {
        if let Some(&rarest) = causes.iter().min_by_key(|&cause| (frequencies[cause], *cause)) {
            assignments.insert(*record_index, rarest);
        }
    }
    // A cause without a state would not be reported, so it takes one from a cause that has several.
    for &cause in frequencies.keys().copied().sorted() {
        let state_counts = assignments.values().copied().counts();
        if !state_counts.contains_key(&cause)
            && let Some((record_index, _)) = candidates
                .iter()
                .find(|(index, causes)| causes.contains(&cause) && state_counts[&assignments[index]] > 1)
        {
            assignments.insert(*record_index, cause);
        }
    }
    assignments
}
