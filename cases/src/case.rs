//! A case, its groups and its states.

use std::fmt;
use std::sync::Arc;

use blendcheck_oracle::{Api, Draw, Feature, Format, Invalid, Job, Level, StateId};
use itertools::iproduct;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::axis::Value;
use crate::case_config::{AxisSelection, CaseConfig};
use crate::expansion::{Expansion, Position};
use crate::inputs::Inputs;
use crate::outline::JobOutline;
use crate::rng::Rng;

#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) name: Arc<str>,
    pub(crate) level: Level,
    pub(crate) config: CaseConfig,
    pub(crate) expansion: Expansion,
    pub(crate) inputs: Inputs,
}

impl Case {
    pub(crate) fn select_values(&self, position: Position) -> AxisSelection<'_, impl Fn(usize) -> Value> {
        AxisSelection {
            config: &self.config,
            value: move |axis| self.expansion.get_value(&self.config, axis, position),
        }
    }

    pub(crate) fn build_outline(&self, position: Position) -> JobOutline {
        let selection = self.select_values(position);
        selection.build_outline(self.inputs.select_layout(&selection), Draw::DEFAULT_CONSTANT)
    }

    pub(crate) fn build_groups(self: &Arc<Self>) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        for group_indices in self.expansion.iter_group_indices() {
            let selection = self.select_values(Position { group_indices, step: 0 });
            let state = selection.build_state(self.config.last_draw_index());
            let format = selection.iter_formats().next().expect("a case has a target");
            let format = format.to_srgb().filter(|_| state.srgb_write).unwrap_or(format);
            match groups.iter_mut().find(|group| group.format == format) {
                Some(group) => group.group_index_list.push(group_indices),
                None => groups.push(Group { case: self.clone(), format, group_index_list: vec![group_indices] }),
            }
        }
        groups
    }
}

/// The states of one case whose first target has one format.
#[derive(Clone)]
pub struct Group {
    case: Arc<Case>,
    format: Format,
    /// The [`Position::group_indices`] of the group. There are several only if `srgb_write` is a list and does not
    /// change the format.
    group_index_list: Vec<[u8; 2]>,
}

impl Group {
    /// The case's API.
    pub fn api(&self) -> Api {
        self.case.config.api
    }

    /// The case's name.
    pub fn case(&self) -> &Arc<str> {
        &self.case.name
    }

    /// The first target's format, after SRGBWRITEENABLE.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The lowest level that includes the case.
    pub fn level(&self) -> Level {
        self.case.level
    }

    /// Iterates lazily over every state, including the [invalid](State::invalid) ones that `"all"` generates.
    pub fn states(&self) -> impl Iterator<Item = State> + Send + use<> {
        let Self { case, format, group_index_list } = self.clone();
        let (step_count, part_count) = (case.expansion.step_count, case.inputs.part_count());
        iproduct!((0..).zip(group_index_list), 0..step_count, 0..part_count).map(
            move |((ordinal, group_indices), step, part)| {
                let position = Position { group_indices, step };
                let last_state = case.select_values(position).build_state_in_table_order(case.config.last_draw_index());
                let outline = case.build_outline(position);
                let id = StateId {
                    api: last_state.api,
                    sample_count: last_state.sample_count,
                    features: Feature::collect_from_draws(&outline.draws, case.config.target_count),
                    case: case.name.clone(),
                    format,
                    blend: last_state.targets[0],
                    separate_alpha: last_state.separate_alpha,
                    targets: case.config.target_count as u8,
                    draws: case.config.draws.len() as u16,
                    variant: (case.expansion.compute_variant(step) * part_count + part)
                        + ordinal * step_count * part_count,
                };
                State { id, invalid: outline.invalid, case: case.clone(), position, part }
            },
        )
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.api(), self.case(), self.format)
    }
}

/// One combination of a case's values. [`job`](Self::job) generates its pixels on demand.
#[derive(Clone)]
pub struct State {
    /// The state's name, unique in the suite.
    pub id: StateId,
    /// The validation error, if the API rejects the state.
    pub invalid: Option<Invalid>,
    case: Arc<Case>,
    position: Position,
    part: u32,
}

impl State {
    /// The state's job. Its pixels depend only on the state's name, the case's `seed` and this `seed`, by default 0.
    pub fn job(&self, seed: u64) -> Job {
        let selection = self.case.select_values(self.position);
        let seed = Rng::new(seed).next_u64() ^ selection.get_seed();
        let rng = Rng::new(xxh3_64_with_seed(self.id.to_string().as_bytes(), seed));
        self.case.inputs.build_job(&selection, self.part, rng)
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.id, f)
    }
}
