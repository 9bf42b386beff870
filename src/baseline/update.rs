//! `--write-baseline`: updates a baseline from a pass.
//!
//! A state is removed from an entry only if this pass ran it on the entry's recorded inputs. The rest is preserved.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use blendcheck_oracle::Level;
use blendcheck_reports::{Note, Pass, Record, Scope, Status};
use itertools::Itertools;

use super::condition::ConditionBuilder;
use super::entry::{Entry, InputIdentity, Recording};
use super::fit::{FittedModel, fit_models};
use super::matcher::{Matcher, compute_output_hash, compute_output_key};
use super::selector::{StateHashFilter, hash_state};
use super::write::{BaselineEdit, format_baseline};
use super::{ActiveBaseline, Baseline, BaselineDiff};
use crate::atomic_write::{check_file_is_writable, lock_parent_directory, write_atomically};
use crate::error::{Error, Result};
use crate::registry::is_model_runner;
use crate::results::PassReplay;

/// In an entry with state hashes, a condition field with more values than this is omitted, for readability.
const MAX_READABLE_VALUE_COUNT: usize = 6;

/// Checks, before the pass runs, that [`update_baseline`] can write `path` for the device in the header `pass`.
pub(crate) fn check_writable(path: &Path, pass: &Pass) -> Result<()> {
    check_file_is_writable(path)?;
    read_for_update(path, pass).map(drop)
}

fn read_for_update(path: &Path, pass: &Pass) -> Result<Baseline> {
    let baseline = if path.exists() { Baseline::read(path)? } else { Baseline::default() };
    // The catalogue's models are versions of one blender, although each has its own device name.
    let are_both_models = baseline.runner().is_some_and(is_model_runner) && is_model_runner(&pass.runner);
    match &baseline.device {
        Some(device) if *device != pass.device && !are_both_models => Err(Error::request(
            format!("{} was recorded on device `{device}`, and this run is on `{}`", path.display(), pass.device),
            "give each device its own file; if the device was only renamed, change the file's `device`",
        )),
        _ => Ok(baseline),
    }
}

/// Updates the baseline at `path` from `pass`, whose records must have their findings, and marks the known failures
/// again. A pass that is partial or judged nothing leaves the file as it is.
pub(crate) fn update_baseline(path: &Path, pass: &mut Pass, scope: &Scope, replay: &PassReplay<'_>) -> Result<()> {
    if pass.partial || pass.summary.channels.count_judged() == 0 {
        let cause = if pass.partial { "is partial" } else { "judged nothing" };
        if pass.base_runner.is_none() {
            pass.notes
                .push(Note { text: format!("{} was not written, as the pass {cause}.", path.display()), fails: false });
        }
        return Ok(());
    }
    // Shards may update one file at the same time.
    let _lock = lock_parent_directory(path)?;
    let origin = path.display().to_string();
    let old = read_for_update(path, pass)?;
    let failures: Vec<Record> = pass.states.iter().filter_ok(|record| record.status.is_failure()).try_collect()?;
    let failures = failures.iter().filter(|record| !record.flaky).collect_vec();

    let mut updater = Updater::new(&old, pass, scope, replay);
    updater.remove_fixed_states(&failures)?;
    if pass.reference.is_none() {
        updater.add_model_entries(&failures)?;
    }
    updater.add_recorded_entries(&failures)?;
    let text = format_baseline(&old, updater.into_edit(), pass, scope)?;

    let active = ActiveBaseline::new(origin.clone(), Baseline::parse(&origin, &text)?, pass, scope);
    write_atomically(path, |file| file.write_all(text.as_bytes()))?;
    active.store_in_pass(pass);
    let entry_indices = replay.map_failures(&failures, |record, output| active.find_matching_entry(record, output))?;
    let known: BTreeMap<u64, u32> =
        failures.iter().zip(entry_indices).filter_map(|(record, entry)| Some((record.index, entry?))).collect();
    let failure_count = pass.summary.new_failures + pass.summary.known_failures;
    (pass.summary.known_failures, pass.summary.new_failures) = (known.len() as u64, failure_count - known.len() as u64);
    Ok(pass.states.update_records(|record| record.known = known.get(&record.index).copied())?)
}

struct Updater<'a> {
    old: &'a Baseline,
    pass: &'a Pass,
    scope: &'a Scope,
    replay: &'a PassReplay<'a>,
    inputs: InputIdentity,
    /// The file's updated entries, `None` where one is removed, followed by the added ones.
    entries: Vec<Option<Entry>>,
}

impl<'a> Updater<'a> {
    fn new(old: &'a Baseline, pass: &'a Pass, scope: &'a Scope, replay: &'a PassReplay<'a>) -> Self {
        let entries = old.entries.iter().cloned().map(Some).collect();
        Self { old, pass, scope, replay, inputs: InputIdentity::from_scope(scope), entries }
    }

    fn into_edit(mut self) -> BaselineEdit {
        let added = self.entries.split_off(self.old.entries.len()).into_iter().flatten().collect();
        BaselineEdit { updated: self.entries, added }
    }

    /// The entries that apply to the pass, and the index of each in `self.entries`.
    fn list_active_entries(&self) -> (Vec<usize>, Vec<Entry>) {
        let entries = self.entries.iter().enumerate().filter_map(|(index, entry)| Some((index, entry.clone()?)));
        entries.filter(|(_, entry)| entry.applies_to_pass(self.pass)).unzip()
    }

    fn create_matcher<'e>(&self, entries: &'e [Entry]) -> Matcher<'e> {
        Matcher { entries, rules: self.pass.rules, seed: self.inputs.seed }
    }

    /// For each of `failures`, the index in `self.entries` of the entry that accounts for it.
    fn match_failures(&self, failures: &[&Record]) -> io::Result<Vec<Option<usize>>> {
        let (indices, entries) = self.list_active_entries();
        let matcher = self.create_matcher(&entries);
        self.replay.map_failures(failures, |record, output| Some(indices[matcher.find_entry(record, output)?]))
    }

    fn list_unmatched<'r>(&self, failures: &[&'r Record]) -> io::Result<Vec<&'r Record>> {
        let matches = failures.iter().zip(self.match_failures(failures)?);
        Ok(matches.filter(|(_, entry)| entry.is_none()).map(|(record, _)| *record).collect())
    }

    fn remove_fixed_states(&mut self, failures: &[&Record]) -> io::Result<()> {
        let (indices, entries) = self.list_active_entries();
        let active = ActiveBaseline::new(String::new(), self.old.clone(), self.pass, self.scope);
        let diff = BaselineDiff::from_pass(&active, self.pass, self.scope)?;
        for (position, (index, original)) in indices.into_iter().zip(&entries).enumerate() {
            let mut entry = original.clone();
            for record in self.pass.states.iter() {
                let record = record?;
                let has_passed = record.status.is_success() || record.status == Status::Unjudged;
                if has_passed && original.expects_failure(&record, &self.inputs) {
                    entry.remove_state(&record);
                }
            }
            let expected = failures.iter().copied().filter(|record| original.expects_failure(record, &self.inputs));
            for record in self.list_outdated_failures(original, &entries, &expected.collect_vec())? {
                entry.remove_state(record);
            }
            // The user wrote an entry without a recording, and a `quick` pass has too few of its states to remove it.
            let is_stale = diff.is_entry_stale(position) && self.scope.level >= Level::Full;
            self.entries[index] = (!is_stale && !entry.is_empty()).then_some(entry);
        }
        Ok(())
    }

    /// Those of the `expected` failures of `entry` that it should no longer list. `entries` are all the active ones.
    fn list_outdated_failures<'r>(
        &self,
        entry: &Entry,
        entries: &[Entry],
        expected: &[&'r Record],
    ) -> io::Result<Vec<&'r Record>> {
        let other_models = entries.iter().filter(|other| other.has_models() && other.models != entry.models);
        let other_models = other_models.cloned().collect_vec();
        let (others, alone) = (self.create_matcher(&other_models), self.create_matcher(std::slice::from_ref(entry)));
        let are_outdated = self.replay.map_failures(expected, |record, output| match output {
            // A crash or a refusal does not show whether the entry's wrong values still occur.
            _ if entry.outcome == Status::Wrong && record.status != Status::Wrong => false,
            Some(output) if entry.has_models() => others.find_predicting_entry(record, output).is_some(),
            // Bounds alone are replaced by a model or by recorded outputs.
            Some(_) if entry.output_hashes.is_empty() => true,
            _ => alone.find_entry(record, output).is_none(),
        })?;
        Ok(expected
            .iter()
            .zip(are_outdated)
            .filter(|(_, is_outdated)| *is_outdated)
            .map(|(record, _)| *record)
            .collect())
    }

    fn add_model_entries(&mut self, failures: &[&Record]) -> io::Result<()> {
        let wrong = failures.iter().copied().filter(|record| record.status == Status::Wrong).collect_vec();
        let mut unmatched = Vec::new();
        for (record, index) in wrong.iter().zip(self.match_failures(&wrong)?) {
            match index.and_then(|index| self.entries[index].as_mut()) {
                Some(entry) if entry.has_models() && entry.is_recorded_on(&self.inputs) => {
                    entry.add_failing_state(record)
                }
                Some(_) => {}
                None => unmatched.push(*record),
            }
        }
        let (_, entries) = self.list_active_entries();
        for fitted in fit_models(&unmatched, self.create_matcher(&entries), self.pass, self.replay)? {
            let FittedModel { model, finding_index, records, condition } = fitted;
            let has_same_model = |entry: &Entry| entry.models == [model];
            let predecessor =
                self.old.entries.iter().position(has_same_model).or_else(|| self.find_predecessor(&records));
            let mut entry = Entry::new(self.choose_reason(predecessor, Some(finding_index)), Status::Wrong, self.pass);
            (entry.models, entry.selector.condition) = (vec![model], condition);
            entry.recording = Some(self.create_recording(0, Some(self.inputs.clone())));
            records.iter().for_each(|record| entry.add_failing_state(record));
            self.insert_entry(entry, predecessor);
        }
        Ok(())
    }

    /// Records, state by state, the failures that no model predicts.
    fn add_recorded_entries(&mut self, failures: &[&Record]) -> io::Result<()> {
        let mut groups: BTreeMap<_, Vec<&Record>> = BTreeMap::new();
        for record in self.list_unmatched(failures)? {
            let predecessor = self.find_predecessor(&[record]);
            let finding_index = record.finding.filter(|_| predecessor.is_none()).map(|index| index as usize);
            groups.entry((finding_index, predecessor, record.status)).or_default().push(record);
        }
        for ((finding_index, predecessor, outcome), records) in groups {
            let mut entry = Entry::new(self.choose_reason(predecessor, finding_index), outcome, self.pass);
            let hashes: BTreeSet<u32> = records.iter().map(|record| hash_state(&record.name)).collect();
            let mut builder = ConditionBuilder::default();
            records.iter().for_each(|record| builder.include_state(&record.name));
            for record in self.pass.states.iter() {
                builder.exclude_state(&record?.name);
            }
            entry.selector.condition = builder.build(MAX_READABLE_VALUE_COUNT);
            // Only wrong values depend on the inputs.
            let inputs = (outcome == Status::Wrong).then(|| self.inputs.clone());
            entry.recording = Some(self.create_recording(hashes.len(), inputs));
            entry.selector.hash_filter = StateHashFilter::Only(hashes);
            for record in &records {
                entry.max_error = entry.max_error.max(record.worst);
                entry.max_error_in_range = entry.max_error_in_range.max(record.worst_in_range);
            }
            let outputs = self.replay.map_failures(&records, |record, output| {
                Some((compute_output_key(record, output?), compute_output_hash(record, output?)))
            })?;
            entry.output_hashes = outputs.into_iter().flatten().collect();
            self.insert_entry(entry, predecessor);
        }
        Ok(())
    }

    /// The index of the file's entry without a model that selected more than half of `records`.
    fn find_predecessor(&self, records: &[&Record]) -> Option<usize> {
        self.old.entries.iter().position(|entry| {
            let selected =
                records.iter().filter(|record| record.status == entry.outcome && entry.selects_record(record));
            !entry.has_models() && entry.applies_to_pass(self.pass) && 2 * selected.count() > records.len()
        })
    }

    /// The predecessor's reason, or else the diagnosis without its count of states, which would go stale.
    fn choose_reason(&self, predecessor: Option<usize>, finding_index: Option<usize>) -> String {
        match (predecessor, finding_index.map(|index| &self.pass.findings[index])) {
            (Some(index), _) => self.old.entries[index].reason.clone(),
            (None, Some(finding)) => format!("{}: {}", finding.condition, finding.behavior),
            (None, None) => "Not diagnosed.".into(),
        }
    }

    fn create_recording(&self, state_count: usize, inputs: Option<InputIdentity>) -> Recording {
        Recording { level: self.scope.level, state_count: state_count as u64, inputs, wrong_counts: None }
    }

    /// If the predecessor was removed, the entry reuses its TOML table, including the comments.
    fn insert_entry(&mut self, entry: Entry, predecessor: Option<usize>) {
        match predecessor.map(|index| &mut self.entries[index]) {
            Some(vacant @ None) => *vacant = Some(entry),
            _ => self.entries.push(Some(entry)),
        }
    }
}
