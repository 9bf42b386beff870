//! Resolves key inheritance: maps one value per axis to the blend state of each draw.

use blendcheck_oracle::{Api, Binding, BlendState, Format, MAX_TARGETS, Rgba};

use crate::axis::{Axis, Key, Value};
use crate::slots::{assign_entry_slots, move_entries_to_slots};

/// The axes and job structure of a case.
#[derive(Debug)]
pub(crate) struct CaseConfig {
    pub(crate) api: Api,
    /// In order of [`Axis::precedence`].
    pub(crate) axes: Vec<Axis>,
    /// The number of blend-state entries that the case sets. The others keep the API's defaults.
    pub(crate) entry_count: usize,
    /// The number of targets in the job. Later blend-state entries have no target.
    pub(crate) target_count: usize,
    /// For each draw, the index of its `[[case.draw]]`.
    pub(crate) draws: Vec<usize>,
}

impl CaseConfig {
    /// The index of the highest-precedence axis that sets `key` for `draw` and `target`.
    pub(crate) fn find_effective_axis(&self, key: Key, draw: usize, target: usize) -> Option<usize> {
        let is_in_scope = |axis: &Axis| axis.scope.has_draw(draw) && axis.scope.has_target(target);
        self.axes.iter().rposition(|axis| axis.key.overlaps_key(key) && is_in_scope(axis))
    }

    /// The index of the last `[[case.draw]]`, which a state's name describes.
    pub(crate) fn last_draw_index(&self) -> usize {
        self.draws.last().copied().unwrap_or_default()
    }

    /// Iterates over the formats listed for `target`.
    pub(crate) fn iter_target_formats(&self, target: usize) -> impl Iterator<Item = Format> + Clone {
        self.get_values(Key::Format, 0, target).iter().filter_map(|value| value.as_format())
    }

    /// The values listed for `key` in `draw` and `target`. Empty if the case does not set the key.
    pub(crate) fn get_values(&self, key: Key, draw: usize, target: usize) -> &[Value] {
        self.find_effective_axis(key, draw, target).map_or(&[], |axis| &self.axes[axis].values)
    }

    /// The index of the axis that clears `target` before `draw`. Only the first draw inherits the case's `clear`.
    pub(crate) fn find_clear_axis(&self, draw: usize, target: usize) -> Option<usize> {
        let axis = self.find_effective_axis(Key::Clear, draw, target)?;
        (draw == 0 || self.axes[axis].scope.draw.is_some()).then_some(axis)
    }

    /// The greatest value of `sample_count` or `primitives` in `draw`, by default 1.
    pub(crate) fn find_max_count(&self, key: Key, draw: usize) -> usize {
        self.get_values(key, draw, 0).iter().filter_map(|value| value.as_count()).max().unwrap_or(1)
    }

    /// The greatest number of primitives in a job, over all its draws.
    pub(crate) fn count_max_primitives(&self) -> usize {
        self.draws.iter().map(|&draw| self.find_max_count(Key::Primitives, draw)).sum()
    }

    pub(crate) fn has_key(&self, key: Key) -> bool {
        self.axes.iter().any(|axis| axis.key == key)
    }

    pub(crate) fn has_integer_format(&self) -> bool {
        (0..self.target_count).any(|target| self.iter_target_formats(target).any(Format::is_integer))
    }
}

/// A [`CaseConfig`] with one value selected per axis. `value` maps an axis index to that value.
pub(crate) struct AxisSelection<'a, F> {
    pub(crate) config: &'a CaseConfig,
    pub(crate) value: F,
}

impl<F: Fn(usize) -> Value> AxisSelection<'_, F> {
    /// The blend state of one `[[case.draw]]`.
    pub(crate) fn build_state(&self, draw: usize) -> BlendState {
        let CaseConfig { entry_count, target_count, .. } = *self.config;
        let mut state = self.build_state_in_table_order(draw);
        if state.bindings != Binding::DEFAULTS {
            let slots = assign_entry_slots(&state, target_count);
            move_entries_to_slots(&mut state, slots, entry_count);
        }
        state
    }

    /// Like [`build_state`](Self::build_state), but entry `i` is that of the `[[case.target]]` at index `i`.
    pub(crate) fn build_state_in_table_order(&self, draw: usize) -> BlendState {
        let CaseConfig { api, entry_count, target_count, ref axes, .. } = *self.config;
        let mut state = BlendState::new(api);
        let (mut has_blend_key, mut has_integer_format) = ([false; MAX_TARGETS], false);
        state.targets[..entry_count].iter_mut().for_each(|entry| entry.enable = true);
        for (index, &Axis { scope, key, .. }) in axes.iter().enumerate().filter(|(_, axis)| axis.scope.has_draw(draw)) {
            let value = (self.value)(index);
            has_integer_format |= value.as_format().is_some_and(Format::is_integer);
            if key.is_in_entry() {
                for target in scope.target.map_or(0..entry_count, |target| target..target + 1) {
                    value.apply_to_state(key, &mut state, target);
                    has_blend_key[target] |= key.is_blend_key();
                }
                state.separate_alpha |= key.is_alpha();
                state.independent_blend |=
                    scope.target.is_some() && entry_count > 1 && api.rules().has_independent_blend;
            } else if key.is_in_binding() {
                for target in scope.target.map_or(0..target_count, |target| target..target + 1) {
                    value.apply_to_state(key, &mut state, target);
                }
            } else if let Some(format) = value.as_format().filter(|_| scope.has_target(0)) {
                state.srgb_write = api.split_srgb(format).1;
            } else {
                value.apply_to_state(key, &mut state, 0);
            }
        }
        // Blending is invalid with a logic op or an integer target, so in those cases it defaults to off.
        for (entry, has_blend_key) in state.targets.iter_mut().zip(has_blend_key) {
            entry.enable &= has_blend_key || !(has_integer_format || entry.logic_op.is_some());
        }
        state
    }

    /// The formats of the targets, as the API binds them.
    pub(crate) fn iter_formats(&self) -> impl ExactSizeIterator<Item = Format> + Clone + use<F> {
        // Only an unbound target can lack a `format`. Every API supports this fallback format.
        let mut formats = [Format::B8G8R8A8Unorm; MAX_TARGETS];
        for (target, format) in formats[..self.config.target_count].iter_mut().enumerate() {
            let named = self.get_effective_value(Key::Format, 0, target).and_then(Value::as_format).unwrap_or(*format);
            *format = self.config.api.split_srgb(named).0;
        }
        formats.into_iter().take(self.config.target_count)
    }

    pub(crate) fn get_constant(&self, draw: usize) -> Option<Rgba> {
        match self.get_effective_value(Key::Constant, draw, 0) {
            Some(Value::Color(bits)) => Some(bits.map(f32::from_bits)),
            _ => None,
        }
    }

    pub(crate) fn get_seed(&self) -> u64 {
        if let Some(Value::Seed(seed)) = self.get_effective_value(Key::Seed, 0, 0) { seed } else { 0 }
    }

    pub(crate) fn get_count(&self, key: Key, draw: usize) -> Option<usize> {
        self.get_effective_value(key, draw, 0).and_then(Value::as_count)
    }

    pub(crate) fn get_effective_value(&self, key: Key, draw: usize, target: usize) -> Option<Value> {
        self.config.find_effective_axis(key, draw, target).map(&self.value)
    }
}
