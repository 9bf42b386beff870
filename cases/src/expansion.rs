//! Maps an index to one of a case's states, so that states can be generated independently.
//!
//! The first target's format and `srgb_write` select a state's group. Within a group, each element of the Cartesian
//! product of the axes outside `walk` spans as many steps as the longest walk. All walks advance together, and shorter
//! ones wrap around.

use itertools::{Itertools, iproduct};

use crate::axis::{Key, Value};
use crate::case_config::CaseConfig;
use crate::limits;
use crate::rng::Rng;

/// The index of a state within its case.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Position {
    /// The indices of the first target's format and of `srgb_write`.
    pub(crate) group_indices: [u8; 2],
    pub(crate) step: u32,
}

/// How an axis is indexed: by an element of [`Position::group_indices`], by the Cartesian product, or by a walk.
#[derive(Debug, Clone, Copy, PartialEq)]
enum AxisMode {
    Group(usize),
    Product,
    Walk(usize),
}

/// The limit that a case exceeds.
pub(crate) enum ExceededLimit {
    Walk,
    States,
}

#[derive(Debug)]
pub(crate) struct Expansion {
    /// For each axis, its mode and its stride: the number of consecutive indices that share one value.
    axis_strides: Vec<(AxisMode, u32)>,
    group_axis_lengths: [u8; 2],
    max_walk_length: u32,
    /// For each walk, a permutation of its combinations, and the seed of each cycle's starting offset.
    walks: Vec<(Vec<u32>, u64)>,
    /// The number of product combinations with distinct state names, or `None` if some walked axis is not in the name.
    named_length: Option<u32>,
    pub(crate) step_count: u32,
}

impl Expansion {
    /// `part_count` is the number of states that each combination is split into.
    pub(crate) fn new(config: &CaseConfig, part_count: u32, seed: u64) -> Result<Self, ExceededLimit> {
        let axes = &config.axes;
        let group_axes = find_group_axes(config);
        let get_mode = |index: usize| match group_axes.iter().position(|&axis| axis == Some(index)) {
            Some(position) => AxisMode::Group(position),
            None => axes[index].walk.map_or(AxisMode::Product, AxisMode::Walk),
        };
        let list_axes = (0..axes.len()).filter(|&index| axes[index].values.len() > 1);
        let (named, unnamed): (Vec<_>, Vec<_>) = list_axes.rev().partition(|&index| is_in_state_name(config, index));
        let mut axis_strides = vec![(AxisMode::Product, 1); axes.len()];
        // Each mode's index is a mixed-radix number with one digit per axis. This assigns the strides from `start`, and
        // returns the total length. Axes in the state's name are the low digits, so that the high digits form the
        // variant.
        let mut assign_strides = |mode: AxisMode, indices: &[usize], start: u64| {
            indices.iter().filter(|&&index| get_mode(index) == mode).fold(start, |stride, &index| {
                axis_strides[index] = (mode, stride as u32);
                stride.saturating_mul(axes[index].values.len() as u64)
            })
        };
        let all_axes = [named.as_slice(), &unnamed].concat();
        let group_axis_lengths = [0, 1].map(|position| assign_strides(AxisMode::Group(position), &all_axes, 1));
        let named_length = assign_strides(AxisMode::Product, &named, 1);
        let product_length = assign_strides(AxisMode::Product, &unnamed, named_length);
        let walk_count = axes.iter().filter_map(|axis| axis.walk).max().map_or(0, |last| last + 1);
        let walk_lengths = (0..walk_count).map(|walk| assign_strides(AxisMode::Walk(walk), &all_axes, 1)).collect_vec();

        if walk_lengths.iter().any(|&length| length > limits::MAX_WALK_STEPS) {
            return Err(ExceededLimit::Walk);
        }
        let max_walk_length = walk_lengths.iter().copied().fold(1, u64::max);
        let step_count = product_length.saturating_mul(max_walk_length);
        if step_count.saturating_mul(group_axis_lengths[0] * group_axis_lengths[1] * u64::from(part_count))
            > limits::MAX_CASE_STATES
        {
            return Err(ExceededLimit::States);
        }
        let mut rng = Rng::new(seed);
        let shuffled = |length: u64| {
            let mut order = (0..length as u32).collect_vec();
            rng.shuffle(&mut order);
            (order, rng.next_u64())
        };
        let names_every_walk = !unnamed.iter().any(|&index| matches!(get_mode(index), AxisMode::Walk(_)));
        Ok(Self {
            axis_strides,
            group_axis_lengths: group_axis_lengths.map(|length| length as u8),
            max_walk_length: max_walk_length as u32,
            walks: walk_lengths.into_iter().map(shuffled).collect(),
            named_length: names_every_walk.then_some(named_length as u32),
            step_count: step_count as u32,
        })
    }

    /// Iterates over every value of [`Position::group_indices`].
    pub(crate) fn iter_group_indices(&self) -> impl Iterator<Item = [u8; 2]> + use<> {
        iproduct!(0..self.group_axis_lengths[0], 0..self.group_axis_lengths[1]).map(Into::into)
    }

    /// The value at `position` of the axis at index `axis`.
    pub(crate) fn get_value(&self, config: &CaseConfig, axis: usize, position: Position) -> Value {
        let values = &config.axes[axis].values;
        if let [only] = values[..] {
            return only;
        }
        let (mode, stride) = self.axis_strides[axis];
        let (combination, walk_step) =
            (position.step / self.max_walk_length, (position.step % self.max_walk_length) as usize);
        let step = match mode {
            AxisMode::Group(index) => position.group_indices[index].into(),
            AxisMode::Product => combination,
            AxisMode::Walk(walk) => {
                // Each cycle starts at a pseudo-random offset, so that the values of two walks are not correlated.
                let (order, seed) = &self.walks[walk];
                let cycle = u64::from(combination) << 32 | ((walk_step / order.len()) as u64) << 8;
                let start = Rng::new(seed ^ cycle ^ u64::from(position.group_indices[0])).next_index(order.len());
                order[(start + walk_step) % order.len()]
            }
        };
        values[(step / stride % values.len() as u32) as usize]
    }

    /// The variant number of `step`: less than [`Self::step_count`], and distinct for steps whose states have the same name.
    pub(crate) fn compute_variant(&self, step: u32) -> u32 {
        self.named_length.map_or(step, |named| step / self.max_walk_length / named)
    }
}

/// The indices of the axes that determine the first target's effective format.
fn find_group_axes(config: &CaseConfig) -> [Option<usize>; 2] {
    [Key::Format, Key::SRGB_WRITE].map(|key| config.find_effective_axis(key, config.last_draw_index(), 0))
}

/// Whether each value of the axis at `index` produces a distinct state name.
fn is_in_state_name(config: &CaseConfig, index: usize) -> bool {
    let axis = &config.axes[index];
    (axis.key.is_in_entry() || matches!(axis.key, Key::Field(field) if field.is_in_state_name()))
        && config.find_effective_axis(axis.key, config.last_draw_index(), 0) == Some(index)
        && !axis.values.contains(&Value::SameAsColor)
}
