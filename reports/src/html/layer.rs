//! State counts by matrix cell and by format. Their size is bounded by the enumerations, not by the state count.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use blendcheck_oracle::{Api, ApiFamily, Equation, Format, Job, StateId, TargetBlend};
use rayon::prelude::*;
use serde::{Serialize, Serializer};

use super::listing::{ListedState, Listing};
use super::restore::StateRestorer;
use super::state_pictures::find_longest_list;
use super::{ComparisonView, PassView};
use crate::compare::{StateKey, compute_state_key};
use crate::{Record, Status};

/// The CSS class of a state. A cell with states of several classes shows the first in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StatusClass {
    Failing,
    Known,
    Changed,
    /// In only one of two compared passes.
    Unmatched,
    Permitted,
    Exact,
    Same,
    Unjudged,
    Unsupported,
}

impl StatusClass {
    pub(super) const NAMES: [&str; 9] =
        ["failing", "known", "changed", "unmatched", "permitted", "exact", "same", "unjudged", "unsupported"];

    pub(super) const fn from_record(record: &Record) -> Self {
        match record.status {
            Status::Exact | Status::RefusedInvalid => Self::Exact,
            Status::Permitted => Self::Permitted,
            Status::Unjudged => Self::Unjudged,
            Status::Unsupported => Self::Unsupported,
            _ if record.known.is_some() => Self::Known,
            Status::Wrong | Status::Refused | Status::AcceptedInvalid | Status::Crashed | Status::Declined => {
                Self::Failing
            }
        }
    }

    pub(super) const fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// The number of states of each [`StatusClass`].
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(super) struct ClassCounts([u32; StatusClass::NAMES.len()]);

impl ClassCounts {
    /// Iterates over the name and count of each class whose count is not zero.
    pub(super) fn iter_nonzero(&self) -> impl Iterator<Item = (&'static str, u64)> {
        StatusClass::NAMES.into_iter().zip(self.0.map(u64::from)).filter(|(_, count)| *count > 0)
    }
}

/// The API whose matrix shows the states of `api`. Direct3D 9 shares that of 9Ex, which only adds two factors.
pub(super) fn get_api_group(api: Api) -> Api {
    if api.family() == ApiFamily::D3d9 { Api::D3d9Ex } else { api }
}

/// The format and equations under which a state is counted: those of one draw on one target.
#[derive(Debug, Clone, Copy, Serialize)]
pub(super) struct Attribution {
    format: Format,
    /// The colour and the alpha equation; `None` if blending is disabled.
    equations: Option<[Equation; 2]>,
}

impl Attribution {
    /// The attribution to the last draw on the first target, which is what `name` describes.
    pub(super) fn from_name(name: &StateId) -> Self {
        Self::new(name.format, name.effective_blend())
    }

    fn from_job(job: &Job, target: usize, draw: usize) -> Self {
        let state = &job.draws[draw].state;
        Self::new(state.resolve_target(target, job.targets[target].format).format, state.entry(target))
    }

    fn new(format: Format, blend: TargetBlend) -> Self {
        Self { format, equations: blend.enable.then_some([blend.color, blend.alpha]) }
    }
}

/// The indices of the API, format, equation (colour or alpha), op, source factor and destination factor.
type CellKey = [u8; 6];

/// One classification of the states: by a pass's status, or by whether that differs from another pass.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Layer {
    label: String,
    pass_index: usize,
    /// In a comparison layer, the index of the first run's pass.
    before_pass_index: Option<usize>,
    #[serde(serialize_with = "serialize_as_entries")]
    cells: BTreeMap<CellKey, ClassCounts>,
    /// By index in the listing: the states that are attributed to a wrong or changed target and draw.
    attributions: BTreeMap<usize, Attribution>,
    #[serde(skip)]
    pub(super) format_counts: BTreeMap<Format, ClassCounts>,
    #[serde(skip)]
    attributions_by_key: HashMap<StateKey, Attribution>,
}

fn serialize_as_entries<S: Serializer>(cells: &BTreeMap<CellKey, ClassCounts>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(cells)
}

/// Builds one layer per pass, followed by one per comparison.
pub(super) fn build_layers(
    passes: &[PassView<'_>],
    comparisons: &[ComparisonView<'_>],
    listing: &Listing,
    restorer: &StateRestorer<'_>,
) -> io::Result<Vec<Layer>> {
    let mut layers = Vec::new();
    for (pass_index, PassView { label, pass, .. }) in passes.iter().enumerate() {
        let mut layer = Layer::new(label.clone(), pass_index, None, listing, |state| {
            attribute_failure(restorer, state, pass_index)
        });
        for record in pass.states.iter() {
            let record = record?;
            layer.add_state(&record.name, StatusClass::from_record(&record));
        }
        layers.push(layer);
    }
    for view in comparisons {
        let [before_index, after_index] = view.pass_indices;
        let label = if comparisons.len() == 1 { "changes".to_owned() } else { format!("changes: {}", view.label) };
        let mut layer = Layer::new(label, after_index, Some(before_index), listing, |state| {
            attribute_change(restorer, state, view.pass_indices)
        });
        layer.add_compared_states(view, &passes[after_index])?;
        layers.push(layer);
    }
    Ok(layers)
}

/// The attribution to the first wrong draw, on the target that has the most wrong channels after it.
fn attribute_failure(restorer: &StateRestorer<'_>, state: &ListedState, pass_index: usize) -> Option<Attribution> {
    state.rows[pass_index].as_ref().filter(|row| row.status == Status::Wrong)?;
    let restored = restorer.restore_state(state, pass_index)?;
    Some(Attribution::from_job(&restored.job, restored.find_worst_target()?, restored.get_failing_draw()))
}

/// The attribution to the target with the most changed pixels, and to either side's first wrong draw.
fn attribute_change(
    restorer: &StateRestorer<'_>,
    state: &ListedState,
    pass_indices: [usize; 2],
) -> Option<Attribution> {
    if !state.is_changed(pass_indices) {
        return None;
    }
    let [before, after] = restorer.restore_both_sides(state, pass_indices);
    let (before, after) = (before?, after?);
    let changed_pixels = after.find_changed_pixels(&before)?;
    let target = find_longest_list(&changed_pixels);
    let draw = after.get_failing_draw().min(before.get_failing_draw());
    Some(Attribution::from_job(&after.job, target, draw))
}

impl Layer {
    /// Creates an empty layer. `attribute_state` is called for each listed state with several targets or draws.
    fn new(
        label: String,
        pass_index: usize,
        before_pass_index: Option<usize>,
        listing: &Listing,
        attribute_state: impl Fn(&ListedState) -> Option<Attribution> + Sync,
    ) -> Self {
        let states =
            listing.states.par_iter().enumerate().filter(|(_, state)| has_several_targets_or_draws(&state.name));
        let attributions: BTreeMap<_, _> =
            states.filter_map(|(index, state)| Some((index, attribute_state(state)?))).collect();
        let attributions_by_key = attributions
            .iter()
            .map(|(&index, &attribution)| (compute_state_key(&listing.states[index].name), attribution))
            .collect();
        let (cells, format_counts) = Default::default();
        Self { label, pass_index, before_pass_index, cells, attributions, format_counts, attributions_by_key }
    }

    fn add_state(&mut self, name: &StateId, class: StatusClass) {
        let stored = has_several_targets_or_draws(name).then(|| self.attributions_by_key.get(&compute_state_key(name)));
        let Attribution { format, equations } = stored.flatten().copied().unwrap_or(Attribution::from_name(name));
        self.format_counts.entry(format).or_default().0[class as usize] += 1;
        for (equation_index, Equation { src, dest, op }) in (0..).zip(equations.into_iter().flatten()) {
            let key = [get_api_group(name.api) as u8, format as u8, equation_index, op as u8, src as u8, dest as u8];
            self.cells.entry(key).or_default().0[class as usize] += 1;
        }
    }

    fn add_compared_states(&mut self, view: &ComparisonView<'_>, after: &PassView<'_>) -> io::Result<()> {
        let comparison = view.comparison;
        let mut counted_keys = HashSet::new();
        for change in comparison.iter_changes() {
            let name = change?.name;
            self.add_state(&name, StatusClass::Changed);
            counted_keys.insert(compute_state_key(&name));
        }
        for record in comparison.only_before.iter().chain(comparison.only_after.iter()) {
            let name = record?.name;
            self.add_state(&name, StatusClass::Unmatched);
            counted_keys.insert(compute_state_key(&name));
        }
        for record in after.pass.states.iter() {
            let name = record?.name;
            if !counted_keys.contains(&compute_state_key(&name)) {
                self.add_state(&name, StatusClass::Same);
            }
        }
        Ok(())
    }
}

/// Whether the job can have more than one target or draw. `name.draws` excludes clears and additional primitives.
pub(super) fn has_several_targets_or_draws(name: &StateId) -> bool {
    name.targets > 1 || name.draws > 1 || !name.features.is_empty()
}
