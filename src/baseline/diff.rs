//! The differences from a baseline other than new failing states: faults fixed or grown, capabilities lost, and changes
//! in what was run.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::iter::zip;
use std::sync::Arc;

use blendcheck_faulty::Model;
use blendcheck_oracle::{Level, StateId};
use blendcheck_reports::{Note, Pass, Record, Scope, Status, pluralize_count};
use blendcheck_runners::Capability;
use itertools::Itertools;

use super::entry::{Entry, WrongChannelCounts};
use super::{ActiveBaseline, RecordedDeclaration};
use crate::results::{build_synthetic_job, can_refute_model};

/// The statistics of one baseline entry over the records added so far.
#[derive(Default, Clone)]
struct EntryStats {
    /// States that passed, of those that a recorded entry expects to fail or that another entry selects.
    passing_count: u64,
    first_passing: Option<StateId>,
    failing_count: u64,
    /// New failures among the entry's states.
    worse_count: u64,
    wrong_counts: WrongChannelCounts,
    /// Whether a state passed that the entry's models would fail.
    is_model_refuted: bool,
}

/// Compares some or all of a pass's records with its baseline.
pub(crate) struct BaselineDiff<'a> {
    baseline: &'a ActiveBaseline,
    /// The pass's header.
    pass: &'a Pass,
    scope: &'a Scope,
    stats: Vec<EntryStats>,
    /// For each capability that is missing and not in `unsupported`, the number of states that need it.
    lost_capabilities: BTreeMap<String, u64>,
    case_names: HashSet<Arc<str>>,
    record_count: u64,
}

impl<'a> BaselineDiff<'a> {
    pub(crate) fn new(baseline: &'a ActiveBaseline, pass: &'a Pass, scope: &'a Scope) -> Self {
        let stats = vec![EntryStats::default(); baseline.entries.len()];
        Self {
            baseline,
            pass,
            scope,
            stats,
            lost_capabilities: BTreeMap::new(),
            case_names: HashSet::new(),
            record_count: 0,
        }
    }

    /// The comparison of all the records of `pass`.
    pub(crate) fn from_pass(baseline: &'a ActiveBaseline, pass: &'a Pass, scope: &'a Scope) -> io::Result<Self> {
        let mut diff = Self::new(baseline, pass, scope);
        for record in pass.states.iter() {
            diff.add_record(&record?);
        }
        Ok(diff)
    }

    pub(crate) fn add_record(&mut self, record: &Record) {
        self.record_count += 1;
        if let (Status::Unsupported, Some(capability)) = (record.status, &record.detail) {
            *self.lost_capabilities.entry(capability.clone()).or_default() += 1;
            return;
        }
        self.case_names.insert(record.name.case.clone());
        for (index, (entry, stats)) in zip(&self.baseline.entries, &mut self.stats).enumerate() {
            let is_expected_to_fail = entry.expects_failure(record, &self.baseline.inputs);
            let is_selected = is_expected_to_fail || entry.recording.is_none() && entry.selects_record(record);
            if !record.status.is_failure() {
                if is_selected {
                    stats.passing_count += 1;
                    stats.first_passing.get_or_insert_with(|| record.name.clone());
                    let needs_refutation =
                        entry.has_models() && stats.failing_count == 0 && !self.baseline.is_shipped();
                    stats.is_model_refuted =
                        stats.is_model_refuted || needs_refutation && refutes_models(record, entry, self.pass);
                }
            } else if is_selected || record.known == Some(index as u32) {
                stats.failing_count += 1;
                stats.wrong_counts.add_record(record);
                let has_exact_expectation =
                    is_expected_to_fail && (entry.has_models() || !entry.output_hashes.is_empty());
                let is_worse = has_exact_expectation || !entry.has_models() && entry.is_bound_exceeded_by(record);
                stats.worse_count += u64::from(record.is_new_failure() && is_worse);
            }
        }
    }

    /// Whether the records are every state of the level.
    pub(super) fn is_complete_pass(&self) -> bool {
        self.scope.filters.is_empty() && self.record_count >= self.pass.planned
    }

    /// Whether an entry without a recording covers no failure, although every state that it could select has run.
    pub(super) fn is_entry_stale(&self, index: usize) -> bool {
        let (entry, stats, file) = (&self.baseline.entries[index], &self.stats[index], &self.baseline.file);
        let mut case_names = entry.selector.iter_case_names().peekable();
        let has_run_its_suite = if case_names.peek().is_some() {
            case_names.all(|name| self.case_names.contains(name))
        } else {
            self.scope.case_files.is_empty()
        };
        let has_evidence = !entry.has_models() || stats.is_model_refuted || self.scope.level >= Level::Full;
        entry.recording.is_none()
            && (stats.passing_count > 0 && stats.failing_count == 0)
            && (self.is_complete_pass() && has_run_its_suite && has_evidence)
            && self.scope.seed == file.seed.unwrap_or(0)
            && self.pass.base_runner.is_none()
    }

    /// The differences that the records show.
    pub(crate) fn list_record_notes(&self) -> Vec<Note> {
        let mut notes = (0..self.stats.len()).flat_map(|index| self.list_entry_notes(index)).collect_vec();
        for (capability, &state_count) in &self.lost_capabilities {
            if self.is_capability_lost(capability) {
                let states = pluralize_count(state_count, "state");
                let text = format!(
                    "Lost capability: {capability}, needed by {states}, is not in the baseline's `unsupported`."
                );
                notes.push(Note { text, fails: !self.baseline.is_shipped() || self.is_same_device_model() });
            }
        }
        notes
    }

    /// Every difference: changes in what was run, then those that the records show.
    pub(crate) fn list_all_notes(&self) -> Vec<Note> {
        let changes = self.list_run_changes().into_iter().map(|text| Note { text, fails: false });
        let losses = self.list_weakened_declarations().into_iter().map(|text| Note { text, fails: true });
        changes.chain(losses).chain(self.list_record_notes()).collect()
    }

    fn list_entry_notes(&self, index: usize) -> Vec<Note> {
        let (entry, stats) = (&self.baseline.entries[index], &self.stats[index]);
        let Entry { reason, recording, .. } = entry;
        // The user cannot rewrite a shipped baseline, so a driver that fixes a fault must not fail on it.
        let is_shipped = self.baseline.is_shipped();
        let mut notes = Vec::new();
        if let Some(example) =
            stats.first_passing.as_ref().filter(|_| recording.is_some() || self.is_entry_stale(index))
        {
            let states = pluralize_count(stats.passing_count, "state");
            let text = format!("A known failure now passes in {states}, such as {example}. It was: {reason}");
            if !is_shipped || self.baseline.file.driver.as_ref() == Some(&self.pass.driver) {
                notes.push(Note { text, fails: !is_shipped });
            }
        }
        let limits = recording.as_ref().and_then(|recording| recording.wrong_counts);
        let mut counts = limits.iter().flat_map(|limits| zip(stats.wrong_counts.to_array(), limits.to_array()));
        if stats.worse_count > 0 {
            let states = pluralize_count(stats.worse_count, "state");
            let text = format!("A known failure got worse: its entry does not account for {states}. It was: {reason}");
            notes.push(Note { text, fails: true });
        } else if let Some((count, limit)) = counts.find(|(count, limit)| count > limit) {
            let text = format!("A known failure got worse: {count} wrong channels, up from {limit}. It was: {reason}");
            notes.push(Note { text, fails: !is_shipped });
        }
        let is_whole_suite =
            self.is_complete_pass() && self.scope.level >= Level::Full && self.pass.base_runner.is_none();
        if is_whole_suite && !is_shipped && recording.is_none() && stats.passing_count + stats.failing_count == 0 {
            notes.push(Note {
                text: format!("A baseline entry matches no state that ran. It says: {reason}"),
                fails: false,
            });
        }
        notes
    }

    fn is_capability_lost(&self, missing: &str) -> bool {
        let Some(known_missing) = &self.baseline.file.unsupported else { return false };
        // A baseline of the first release does not track the capabilities that were added later.
        let is_in_version_1 = |text: &str| text.parse().map_or(true, Capability::is_in_version_1);
        if !is_in_version_1(missing)
            && self.baseline.file.declared.is_none()
            && known_missing.iter().all(|text| is_in_version_1(text))
        {
            return false;
        }
        let implies_missing = |known: &String| match (missing.parse::<Capability>(), known.parse()) {
            (Ok(missing), Ok(known)) => missing.is_implied_by(&known),
            _ => known.eq_ignore_ascii_case(missing),
        };
        !known_missing.iter().any(implies_missing)
    }

    /// Whether the device is the baseline's, ignoring a suffix in parentheses, where drivers put build details.
    fn is_same_device_model(&self) -> bool {
        let recorded = self.baseline.file.device.as_deref().unwrap_or_default();
        recorded.split(" (").next() == self.pass.device.split(" (").next()
    }

    /// Names each of the device, driver, seed, suite and profile that differs from the baseline's.
    fn list_run_changes(&self) -> Vec<String> {
        let (file, pass, inputs) = (&self.baseline.file, self.pass, &self.baseline.inputs);
        // A file that names its driver and no seed was recorded with the default seed.
        let recorded_seed = file.seed.or(file.driver.as_ref().map(|_| 0));
        let is_shipped_on_own_cases = self.baseline.is_shipped() && !self.scope.case_files.is_empty();
        let recorded_suite = file.suite_digest.clone().or(is_shipped_on_own_cases.then(|| "embedded".into()));
        let values = [
            ("device", file.device.clone(), pass.device.clone()),
            ("driver", file.driver.clone(), pass.driver.clone()),
            (
                "reference",
                file.reference.clone(),
                pass.reference.as_ref().map(|reference| reference.runner.clone()).unwrap_or_default(),
            ),
            ("seed", recorded_seed.map(|seed| seed.to_string()), inputs.seed.to_string()),
            ("suite", recorded_suite, inputs.suite_digest.clone()),
        ];
        let mut changes = Vec::new();
        for (name, recorded, current) in values {
            if let Some(recorded) = recorded.filter(|recorded| *recorded != current) {
                changes
                    .push(format!("The {name} changed: the baseline has `{recorded}`, and this run has `{current}`."));
            }
        }
        changes.extend(self.describe_profile_change());
        changes
    }

    fn describe_profile_change(&self) -> Option<String> {
        let (file, profile) = (&self.baseline.file, self.pass.rules.profile);
        let declared = self.pass.declared.as_ref().map_or(profile, |declared| declared.profile);
        let own_profiles = self.baseline.entries.iter().filter_map(|entry| entry.profile);
        let profiles = file.entries.iter().filter_map(|entry| entry.profile).chain(own_profiles);
        let profiles =
            profiles.chain(file.declared.as_ref().map(|declared| declared.profile)).sorted().dedup().collect_vec();
        let has_declaration_changed = file.declared.as_ref().is_some_and(|recorded| recorded.profile != declared);
        let is_recorded = profiles.is_empty() || (profiles.contains(&profile) && profiles.contains(&declared));
        let is_default_of_shipped = self.baseline.is_shipped() && (profile == declared || profiles.contains(&profile));
        (has_declaration_changed || !(is_recorded || is_default_of_shipped)).then(|| {
            let recorded = profiles.iter().join("` and `");
            format!("The profile changed: the baseline has `{recorded}`, the runner declares `{declared}`, and this run is judged by `{profile}`.")
        })
    }

    /// Declarations that leave less of the runner tested than the baseline had, without making a state unsupported in a
    /// way that `unsupported` would show.
    fn list_weakened_declarations(&self) -> Vec<String> {
        let (Some(recorded), Some(current)) = (&self.baseline.file.declared, RecordedDeclaration::from_pass(self.pass))
        else {
            return Vec::new();
        };
        let flags = [
            (current.sources_8bit && !recorded.sources_8bit, "sources finer than 8 bits"),
            (!current.post_blend_srgb && recorded.post_blend_srgb, "sRGB blending in linear space"),
            (!current.refuses_invalid && recorded.refuses_invalid, "refusal of invalid states"),
        ];
        let mut lost = flags.iter().filter(|(is_lost, _)| *is_lost).map(|(_, name)| (*name).to_owned()).collect_vec();
        if !current.equations.is_empty() {
            let removed = recorded.equations.iter().filter(|equation| !current.equations.contains(equation));
            lost.extend(removed.map(|equation| format!("equation {equation}")));
        }
        lost.into_iter().map(|name| format!("Lost capability: {name}, which the baseline's `declared` has.")).collect()
    }
}

fn refutes_models(record: &Record, entry: &Entry, pass: &Pass) -> bool {
    let model = Model { entries: entry.models.clone(), ..Model::default() };
    can_refute_model(record) && model.predicts_failure(&build_synthetic_job(&record.name), pass.rules)
}
