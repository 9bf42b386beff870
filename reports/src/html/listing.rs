//! The states that the page lists: all states of a `full` run, and those with the highest priority in a larger run.

use std::collections::HashMap;
use std::io;
use std::ops::Not;

use blendcheck_oracle::{Api, Counts, StateId};
use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::layer::{Attribution, StatusClass, get_api_group, has_several_targets_or_draws};
use super::{ComparisonView, PassView};
use crate::compare::{StateKey, compute_state_key};
use crate::record::HashSerde;
use crate::shell::quote_filter;
use crate::{Record, Status};

const MAX_STATES: usize = 25_000;
/// The maximum product of the state count and the pass count.
const MAX_ROWS: usize = 96_000;
/// The maximum total length of the distinct [`Record::detail`] messages.
const MAX_DETAIL_BYTES: usize = 500_000;
const OMITTED_DETAIL: &str = "This message exceeds the page's size limit. It is in results.json.";

/// The listed states in plan order, each with its result in every pass.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listing {
    pub(super) states: Vec<ListedState>,
    /// Whether every state is listed.
    pub(super) is_complete: bool,
    /// The pass indices of each comparison, the first run's pass first.
    #[serde(skip)]
    pub(super) compared_passes: Vec<[usize; 2]>,
    details: DetailTable,
    /// For each selected state, its index in `states` once it has been added.
    #[serde(skip)]
    state_indices: HashMap<StateKey, Option<usize>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListedState {
    pub(super) name: StateId,
    quoted_filter: String,
    api: Api,
    #[serde(flatten)]
    default_attribution: Attribution,
    /// Indexed by pass.
    pub(super) rows: Vec<Option<StateRow>>,
}

/// The result of one state in one pass.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StateRow {
    #[serde(skip)]
    pub(super) record_index: u64,
    #[serde(serialize_with = "serialize_status_label")]
    pub(super) status: Status,
    #[serde(serialize_with = "serialize_class_name")]
    pub(super) status_class: StatusClass,
    pub(super) pixel_count: u32,
    #[serde(flatten)]
    pub(super) channels: Counts,
    max_error: u32,
    #[serde(with = "HashSerde")]
    pub(super) hash: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail_index: Option<usize>,
    #[serde(skip_serializing_if = "Not::not")]
    is_emulated: bool,
    #[serde(skip_serializing_if = "Not::not")]
    is_flaky: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    known_index: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) finding_index: Option<u32>,
    #[serde(skip)]
    pub(super) is_finding_example: bool,
    #[serde(skip)]
    pub(super) has_sample: bool,
}

fn serialize_status_label<S: Serializer>(status: &Status, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.label())
}

fn serialize_class_name<S: Serializer>(class: &StatusClass, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(class.name())
}

impl ListedState {
    /// Whether both passes have the state, with a different status or output hash.
    pub(super) fn is_changed(&self, [before_index, after_index]: [usize; 2]) -> bool {
        match (&self.rows[before_index], &self.rows[after_index]) {
            (Some(before), Some(after)) => (before.status, before.hash) != (after.status, after.hash),
            _ => false,
        }
    }
}

/// The reasons for listing a state, the highest priority first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ListingPriority {
    FindingExample,
    HasSample,
    /// Changed or failing, with several targets or draws. Only listed states are attributed to the right target and draw.
    NeedsAttribution,
    Changed,
    Failure(StatusClass),
    Other,
}

impl ListingPriority {
    fn from_record(record: &Record) -> Self {
        match record.status {
            Status::Wrong if has_several_targets_or_draws(&record.name) => Self::NeedsAttribution,
            status if status.is_failure() => Self::Failure(StatusClass::from_record(record)),
            _ => Self::Other,
        }
    }

    fn from_changed_state(name: &StateId) -> Self {
        if has_several_targets_or_draws(name) { Self::NeedsAttribution } else { Self::Changed }
    }
}

impl Listing {
    pub(super) fn new(passes: &[PassView<'_>], comparisons: &[ComparisonView<'_>]) -> io::Result<Self> {
        let mut listing = Self {
            states: Vec::new(),
            is_complete: true,
            compared_passes: comparisons.iter().map(|view| view.pass_indices).collect(),
            details: DetailTable::default(),
            state_indices: select_state_keys(passes, comparisons)?.map(|key| (key, None)).collect(),
        };
        for (pass_index, PassView { pass, .. }) in passes.iter().enumerate() {
            for record in pass.states.iter() {
                listing.add_record(record?, pass_index, passes.len());
            }
            for finding in &pass.findings {
                listing.update_row(&finding.example, pass_index, |row| row.is_finding_example = true);
            }
            for sample in &pass.samples {
                listing.update_row(&sample.name, pass_index, |row| row.has_sample = true);
            }
        }
        Ok(listing)
    }

    /// Whether `state` changed in any comparison.
    pub(super) fn is_state_changed(&self, state: &ListedState) -> bool {
        self.compared_passes.iter().any(|&pass_indices| state.is_changed(pass_indices))
    }

    /// Whether `state` changed, failed or has a sample. No other state gets a picture.
    pub(super) fn is_picture_candidate(&self, state: &ListedState) -> bool {
        self.is_state_changed(state) || state.rows.iter().flatten().any(|row| row.has_sample || row.status.is_failure())
    }

    fn update_row(&mut self, name: &StateId, pass_index: usize, update: impl FnOnce(&mut StateRow)) {
        if let Some(&Some(index)) = self.state_indices.get(&compute_state_key(name))
            && let Some(row) = &mut self.states[index].rows[pass_index]
        {
            update(row);
        }
    }

    fn add_record(&mut self, record: Record, pass_index: usize, pass_count: usize) {
        let name = &record.name;
        let Some(state_index) = self.state_indices.get_mut(&compute_state_key(name)) else {
            self.is_complete = false;
            return;
        };
        let state_index = *state_index.get_or_insert_with(|| {
            self.states.push(ListedState {
                name: name.clone(),
                quoted_filter: quote_filter(name),
                api: get_api_group(name.api),
                default_attribution: Attribution::from_name(name),
                rows: vec![None; pass_count],
            });
            self.states.len() - 1
        });
        self.states[state_index].rows[pass_index] = Some(StateRow {
            record_index: record.index,
            status: record.status,
            status_class: StatusClass::from_record(&record),
            pixel_count: record.pixels,
            channels: record.channels,
            max_error: record.worst,
            hash: record.hash,
            detail_index: record.detail.map(|detail| self.details.intern_text(detail)),
            is_emulated: record.emulated,
            is_flaky: record.flaky,
            known_index: record.known,
            finding_index: record.finding,
            is_finding_example: false,
            has_sample: false,
        });
    }
}

/// Selects the states to list. Ties in priority are broken by key, a hash, which samples the suite uniformly.
fn select_state_keys(
    passes: &[PassView<'_>],
    comparisons: &[ComparisonView<'_>],
) -> io::Result<impl Iterator<Item = StateKey>> {
    let limit = MAX_STATES.min(MAX_ROWS / passes.len().max(1));
    let mut candidates = Vec::new();
    for PassView { pass, .. } in passes {
        let examples = pass.findings.iter().map(|finding| (ListingPriority::FindingExample, &finding.example));
        let samples = pass.samples.iter().map(|sample| (ListingPriority::HasSample, &sample.name));
        candidates.extend(examples.chain(samples).map(|(priority, name)| (priority, compute_state_key(name))));
        let records = pass
            .states
            .iter()
            .map_ok(|record| (ListingPriority::from_record(&record), compute_state_key(&record.name)));
        candidates.extend(records.process_results(|records| records.k_smallest(limit))?);
    }
    for ComparisonView { comparison, .. } in comparisons {
        let unmatched = comparison.only_before.iter().chain(comparison.only_after.iter()).map_ok(|record| record.name);
        let names = comparison.iter_changes().map_ok(|change| change.name).chain(unmatched);
        let changes = names.map_ok(|name| (ListingPriority::from_changed_state(&name), compute_state_key(&name)));
        candidates.extend(changes.process_results(|changes| changes.k_smallest(limit))?);
    }
    Ok(candidates.into_iter().sorted_unstable().map(|(_, key)| key).unique().take(limit))
}

/// A string table of the distinct detail messages.
#[derive(Default, Serialize)]
#[serde(transparent)]
struct DetailTable {
    texts: Vec<String>,
    #[serde(skip)]
    indices: HashMap<String, usize>,
    #[serde(skip)]
    byte_count: usize,
}

impl DetailTable {
    /// Returns the index of `text`, or that of [`OMITTED_DETAIL`] if the table is full.
    fn intern_text(&mut self, text: String) -> usize {
        let fits = self.indices.contains_key(&text) || self.byte_count + text.len() <= MAX_DETAIL_BYTES;
        *self.indices.entry(if fits { text } else { OMITTED_DETAIL.into() }).or_insert_with_key(|text| {
            self.byte_count += text.len();
            self.texts.push(text.clone());
            self.texts.len() - 1
        })
    }
}
