//! Decides whether a baseline's entries account for a failure.

use blendcheck_faulty::{Model, ModelEntry};
use blendcheck_oracle::{Rules, WrongChannel, hash_outputs};
use blendcheck_reports::{Record, Status};
use itertools::Itertools;

use super::entry::{Entry, OutputKey};
use super::selector::hash_state;
use crate::results::{WrongOutput, get_effective_format, hash_job};

/// A fault that is further than this from the permitted set on in-range inputs shows in the same states under any seed.
const MAX_SEED_DEPENDENT_ERROR: u32 = 2;

/// The entries that apply to one pass, with that pass's rules and seed.
#[derive(Clone, Copy)]
pub(super) struct Matcher<'a> {
    pub(super) entries: &'a [Entry],
    pub(super) rules: Rules,
    pub(super) seed: u64,
}

/// The wrong channels of one target, and the entries with models that apply to it.
pub(super) struct WrongTarget<'a> {
    pub(super) index: usize,
    output: WrongOutput<'a>,
    rules: Rules,
    /// Each entry with its index.
    entries: Vec<(usize, &'a Entry)>,
}

impl<'a> Matcher<'a> {
    /// The index of the entry that accounts for the failure in `record`. `output` is `None` if it is not available.
    pub(super) fn find_entry(self, record: &Record, output: Option<WrongOutput<'a>>) -> Option<usize> {
        if record.flaky || !record.status.is_failure() {
            return None;
        }
        if record.status != Status::Wrong {
            return self
                .entries
                .iter()
                .position(|entry| entry.outcome == record.status && entry.selects_record(record));
        }
        let output = output?;
        if let Some(index) = self.find_predicting_entry(record, output) {
            return Some(index);
        }
        // An output hash recorded for these exact inputs takes precedence over the bounds of every entry.
        if self.entries.iter().any(|entry| !entry.output_hashes.is_empty()) {
            let key = compute_output_key(record, output);
            if self.entries.iter().any(|entry| entry.output_hashes.contains_key(&key)) {
                return self
                    .entries
                    .iter()
                    .position(|entry| entry.output_hashes.get(&key) == Some(&compute_output_hash(record, output)));
            }
        }
        self.entries.iter().position(|entry| self.is_within_bounds(entry, record))
    }

    /// If the models predict every wrong channel, returns the entry to which the failure is attributed.
    pub(super) fn find_predicting_entry(self, record: &Record, output: WrongOutput<'a>) -> Option<usize> {
        // A model describes a deviation from the oracle, not from a reference runner.
        if output.job.get_expected_outputs().is_some() {
            return None;
        }
        let targets = self.split_by_target(record, output);
        if !output.is_complete || !targets.iter().all(|target| target.is_predicted_with(&[])) {
            return None;
        }
        targets.first()?.attribute_first_channel()
    }

    pub(super) fn split_by_target(self, record: &Record, output: WrongOutput<'a>) -> Vec<WrongTarget<'a>> {
        let mut targets = Vec::new();
        for wrong_channels in output.wrong_channels.chunk_by(|a, b| a.target == b.target) {
            let index = wrong_channels[0].target;
            let format = get_effective_format(output.job, index);
            let applies = |(_, entry): &(usize, &Entry)| {
                entry.has_models() && entry.selector.matches_with_format(&record.name, format)
            };
            let entries = self.entries.iter().enumerate().filter(applies).collect();
            targets.push(WrongTarget {
                index,
                output: WrongOutput { wrong_channels, ..output },
                rules: self.rules,
                entries,
            });
        }
        targets
    }

    fn is_within_bounds(self, entry: &Entry, record: &Record) -> bool {
        if entry.outcome != Status::Wrong || entry.has_models() || entry.is_bound_exceeded_by(record) {
            return false;
        }
        // A small error, or one in special values, affects different states under another seed. The recorded list of
        // states is then ignored, and only the condition applies.
        let recorded_inputs = entry.recording.as_ref().and_then(|recording| recording.inputs.as_ref());
        let is_other_seed = recorded_inputs.is_some_and(|inputs| inputs.seed != self.seed);
        if is_other_seed && entry.max_error_in_range <= MAX_SEED_DEPENDENT_ERROR {
            return entry.selector.matches_condition(&record.name, record.name.format);
        }
        entry.selects_record(record)
    }
}

impl WrongTarget<'_> {
    /// Whether the entries' models, followed by `extra_models`, predict every wrong channel of the target.
    pub(super) fn is_predicted_with(&self, extra_models: &[&'static ModelEntry]) -> bool {
        let models = self.entries.iter().flat_map(|(_, entry)| &entry.models).chain(extra_models);
        let max_error = self.entries.iter().map(|(_, entry)| entry.max_error).max().unwrap_or(0);
        self.are_predicted(self.output.wrong_channels, models, max_error)
    }

    /// The first entry that predicts the first wrong channel alone, or else the first one that the prediction needs.
    fn attribute_first_channel(&self) -> Option<usize> {
        if let [(only, _)] = self.entries[..] {
            return Some(only);
        }
        let channel = &self.output.wrong_channels[..1];
        let predicts_alone =
            |(_, entry): &&(usize, &Entry)| self.are_predicted(channel, &entry.models, entry.max_error);
        let is_needed = |(index, _): &&(usize, &Entry)| {
            let others = self.entries.iter().filter(|(other, _)| other != index).map(|(_, entry)| entry);
            let max_error = others.clone().map(|entry| entry.max_error).max().unwrap_or(0);
            !self.are_predicted(channel, others.flat_map(|entry| &entry.models), max_error)
        };
        let found = self.entries.iter().find(predicts_alone).or_else(|| self.entries.iter().find(is_needed));
        found.or(self.entries.first()).map(|(index, _)| *index)
    }

    fn are_predicted<'m>(
        &self,
        channels: &[WrongChannel],
        models: impl IntoIterator<Item = &'m &'static ModelEntry>,
        max_error: u32,
    ) -> bool {
        let entries = models.into_iter().copied().unique_by(|model| &model.name).collect_vec();
        let WrongOutput { job, targets, .. } = self.output;
        Model { entries, ..Model::default() }.predicts_all_channels(job, self.rules, targets, channels, max_error)
    }
}

pub(super) fn compute_output_key(record: &Record, output: WrongOutput<'_>) -> OutputKey {
    (hash_state(&record.name), hash_job(output.original_job) as u32)
}

/// The hash that a baseline records. It covers a reference runner's output too, so that a change in either is new.
pub(super) fn compute_output_hash(record: &Record, WrongOutput { original_job: job, .. }: WrongOutput<'_>) -> u32 {
    let expected_hash = job.get_expected_outputs().map_or(0, |expected| hash_outputs(job, expected));
    record.hash.wrapping_sub(expected_hash) as u32
}
