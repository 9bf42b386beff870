//! A baseline as it applies to one pass.

use std::mem;

use blendcheck_oracle::Rules;
use blendcheck_reports::{Pass, Record, Scope};

use super::Baseline;
use super::entry::{Entry, InputIdentity};
use super::matcher::Matcher;
use super::shipped::SHIPPED_PREFIX;
use crate::error::Result;
use crate::results::WrongOutput;

/// A baseline with only the entries for one pass's runner and profile.
#[derive(Debug, Clone)]
pub(crate) struct ActiveBaseline {
    /// The file's path, or `shipped:` and its name.
    pub(super) origin: String,
    /// The file's top-level keys. Its `entries` are those of other runners and profiles.
    pub(super) file: Baseline,
    pub(super) entries: Vec<Entry>,
    pub(super) inputs: InputIdentity,
    rules: Rules,
}

impl ActiveBaseline {
    pub(super) fn new(origin: String, mut file: Baseline, pass: &Pass, scope: &Scope) -> Self {
        let entries;
        (entries, file.entries) =
            mem::take(&mut file.entries).into_iter().partition(|entry| entry.applies_to_pass(pass));
        Self { origin, file, entries, inputs: InputIdentity::from_scope(scope), rules: pass.rules }
    }

    /// The baseline that `pass` was compared with when it ran.
    pub(crate) fn load_from_pass(pass: &Pass, scope: &Scope) -> Result<Option<Self>> {
        let (Some(origin), Some(text)) = (&pass.baseline, &pass.baseline_text) else { return Ok(None) };
        Ok(Some(Self::new(origin.clone(), Baseline::parse_stored(origin, text)?, pass, scope)))
    }

    pub(super) fn store_in_pass(&self, pass: &mut Pass) {
        pass.baseline = Some(self.origin.clone());
        pass.baseline_text = Some(self.file.text.clone());
        pass.known = self.entries.iter().map(|entry| entry.reason.clone()).collect();
    }

    pub(super) fn is_shipped(&self) -> bool {
        self.origin.starts_with(SHIPPED_PREFIX)
    }

    /// The index of the entry that accounts for the failure in `record`. `output` is required if it has wrong channels.
    pub(crate) fn find_matching_entry(&self, record: &Record, output: Option<WrongOutput<'_>>) -> Option<u32> {
        let matcher = Matcher { entries: &self.entries, rules: self.rules, seed: self.inputs.seed };
        matcher.find_entry(record, output).map(|index| index as u32)
    }
}
