//! One known fault: which states it affects, and which wrong values it accounts for.

use std::collections::{BTreeMap, BTreeSet};

use blendcheck_faulty::ModelEntry;
use blendcheck_oracle::{Level, Profile};
use blendcheck_reports::{Pass, Record, Scope, Status};

use super::selector::{Selector, StateHashFilter, hash_state};

/// The ways in which a state can fail, as the `outcome` key names them.
pub(super) const OUTCOMES: [(Status, &str); 5] = [
    (Status::Wrong, "wrong"),
    (Status::Crashed, "crashed"),
    (Status::Refused, "refused"),
    (Status::Declined, "declined"),
    (Status::AcceptedInvalid, "accepted_invalid"),
];

/// The hash of a state's name, and the hash of its job.
pub(super) type OutputKey = (u32, u32);

/// A `[[known]]` table.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Entry {
    pub(super) reason: String,
    pub(super) profile: Option<Profile>,
    /// The variant runner that it belongs to, such as `vulkan-dynamic`.
    pub(super) variant_runner: Option<String>,
    pub(super) outcome: Status,
    pub(super) selector: Selector,
    /// The catalogue entries that predict the wrong channels.
    pub(super) models: Vec<&'static ModelEntry>,
    /// The greatest distance, in codes or ULPs, from the set that `models` predict, or else from the permitted set.
    pub(super) max_error: u32,
    /// Like `max_error`, for pixels whose inputs are all in range.
    pub(super) max_error_in_range: u32,
    /// Present if `--write-baseline` wrote the entry. Its states are then expected, not just allowed, to fail.
    pub(super) recording: Option<Recording>,
    /// With `models`: the states that failed on the recorded inputs. They do not limit which states the models predict.
    pub(super) failing_states: BTreeSet<u32>,
    /// Without `models`: the hash of each recorded output.
    pub(super) output_hashes: BTreeMap<OutputKey, u32>,
}

/// The run from which an entry was written.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Recording {
    pub(super) level: Level,
    pub(super) state_count: u64,
    /// `None` if the states are expected to fail on any inputs.
    pub(super) inputs: Option<InputIdentity>,
    /// Limits on the wrong channels, in entries that have neither models nor output hashes.
    pub(super) wrong_counts: Option<WrongChannelCounts>,
}

/// The parameters that determine every state's inputs.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct InputIdentity {
    pub(super) suite_digest: String,
    pub(super) seed: u64,
}

impl InputIdentity {
    pub(super) fn from_scope(scope: &Scope) -> Self {
        let digest = scope.suite_version.rsplit('+').next().unwrap_or_default();
        Self { suite_digest: digest.to_owned(), seed: scope.seed }
    }
}

/// A total, with the parts of it that a `quick` pass and a single trial can be compared with.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct WrongChannelCounts {
    pub(super) total: u64,
    pub(super) at_quick: u64,
    pub(super) max_per_state: u64,
}

impl WrongChannelCounts {
    pub(super) fn add_record(&mut self, record: &Record) {
        self.total += record.channels.wrong;
        self.at_quick += if record.level == Level::Quick { record.channels.wrong } else { 0 };
        self.max_per_state = self.max_per_state.max(record.channels.wrong);
    }

    pub(super) const fn to_array(self) -> [u64; 3] {
        [self.total, self.at_quick, self.max_per_state]
    }
}

impl Entry {
    /// An entry that selects every state of `pass` with this `outcome`.
    pub(super) fn new(reason: String, outcome: Status, pass: &Pass) -> Self {
        Self {
            reason,
            profile: Some(pass.rules.profile),
            variant_runner: get_variant_runner(pass).map(str::to_owned),
            outcome,
            selector: Selector::default(),
            models: Vec::new(),
            max_error: 0,
            max_error_in_range: 0,
            recording: None,
            failing_states: BTreeSet::new(),
            output_hashes: BTreeMap::new(),
        }
    }

    pub(super) fn has_models(&self) -> bool {
        !self.models.is_empty()
    }

    pub(super) fn applies_to_pass(&self, pass: &Pass) -> bool {
        let is_for_any_runner = self.recording.is_none() && self.variant_runner.is_none();
        self.profile.is_none_or(|profile| profile == pass.rules.profile)
            && (is_for_any_runner || self.variant_runner.as_deref() == get_variant_runner(pass))
    }

    /// Whether this entry selects the state, regardless of its outcome. A model applies at every level.
    pub(super) fn selects_record(&self, record: &Record) -> bool {
        let is_level_recorded = self.recording.as_ref().is_none_or(|recording| record.level <= recording.level);
        (is_level_recorded || self.has_models()) && self.selector.matches(&record.name)
    }

    /// Whether the entry was recorded on `inputs`, or on inputs that it does not name.
    pub(super) fn is_recorded_on(&self, inputs: &InputIdentity) -> bool {
        self.recording.as_ref().is_some_and(|recording| recording.inputs.as_ref().is_none_or(|own| own == inputs))
    }

    /// Whether the entry expects this state to fail on `inputs`.
    pub(super) fn expects_failure(&self, record: &Record, inputs: &InputIdentity) -> bool {
        self.is_recorded_on(inputs)
            && match self.has_models() {
                true => self.failing_states.contains(&hash_state(&record.name)),
                false => self.selects_record(record),
            }
    }

    pub(super) fn is_bound_exceeded_by(&self, record: &Record) -> bool {
        record.worst > self.max_error || record.worst_in_range > self.max_error_in_range
    }

    /// Removes a state that [`expects_failure`](Self::expects_failure) from a recorded entry.
    pub(super) fn remove_state(&mut self, record: &Record) {
        let (hash, has_models) = (hash_state(&record.name), self.has_models());
        let Some(recording) = &mut self.recording else { return };
        self.output_hashes.extract_if((hash, 0)..=(hash, u32::MAX), |_, _| true).for_each(drop);
        recording.state_count = match &mut self.selector.hash_filter {
            _ if has_models => {
                self.failing_states.remove(&hash);
                self.failing_states.len() as u64
            }
            StateHashFilter::Only(hashes) => {
                hashes.remove(&hash);
                hashes.len() as u64
            }
            StateHashFilter::Except(hashes) => {
                hashes.insert(hash);
                recording.state_count.saturating_sub(1)
            }
        };
    }

    /// Adds a state to those that a recorded entry with models expects to fail.
    pub(super) fn add_failing_state(&mut self, record: &Record) {
        let Some(recording) = &mut self.recording else { return };
        self.failing_states.insert(hash_state(&record.name));
        recording.state_count = self.failing_states.len() as u64;
        recording.level = recording.level.max(record.level);
    }

    /// Whether the entry was recorded, and all its states have been removed.
    pub(super) fn is_empty(&self) -> bool {
        self.recording.as_ref().is_some_and(|recording| recording.state_count == 0)
    }
}

fn get_variant_runner(pass: &Pass) -> Option<&str> {
    pass.base_runner.as_ref().map(|_| pass.runner.as_str())
}
