//! A job's draws without their pixels: enough for a state's name and validation.

use blendcheck_oracle::{BlendState, Draw, DrawKind, DrawOptions, Format, Invalid, Rgba};
use itertools::Itertools;

use crate::axis::{Key, Value};
use crate::case_config::AxisSelection;
use crate::inputs::Layout;
use crate::number::convert_to_integer_bits;

pub(crate) struct JobOutline {
    /// Each clear and each primitive. A clear's sources, and any coverage or discard buffer, hold one pixel.
    pub(crate) draws: Vec<Draw>,
    /// For each of `draws`, the index of its `[[case.draw]]`.
    pub(crate) table_indices: Vec<usize>,
    /// The first validation error.
    pub(crate) invalid: Option<Invalid>,
}

impl<F: Fn(usize) -> Value> AxisSelection<'_, F> {
    /// `default_constant` is the blend constant of the draws without a `constant` key.
    pub(crate) fn build_outline(&self, layout: Layout, default_constant: Rgba) -> JobOutline {
        let formats = self.iter_formats();
        let (mut draws, mut table_indices, mut invalid) = (Vec::new(), Vec::new(), None);
        let mut constant_in_force = Draw::DEFAULT_CONSTANT;
        for (repeat_count, &table) in self.config.draws.iter().dedup_with_count() {
            let (state, options) = (self.build_state(table), self.build_options(table, layout));
            if let Some((mut clear, clear_error)) = self.build_clear(table, &state) {
                invalid = invalid.or(clear_error);
                clear.options.surface_size = options.surface_size;
                draws.push(clear);
            }
            let primitive_count = self.get_count(Key::Primitives, table).unwrap_or(1);
            if primitive_count > 0 && !options.inherits_constant {
                constant_in_force = self.get_constant(table).unwrap_or(default_constant);
            }
            let mut draw =
                Draw { state, constant: constant_in_force, sources: Vec::new(), source1: Vec::new(), options };
            invalid = invalid.or(draw.validate(formats.clone()).err());
            for index in 0..repeat_count * primitive_count {
                draw.options.kind = if index % primitive_count == 0 { DrawKind::Draw } else { DrawKind::Primitive };
                draws.push(draw.clone());
            }
            table_indices.resize(draws.len(), table);
        }
        JobOutline { draws, table_indices, invalid }
    }

    fn build_options(&self, table: usize, layout: Layout) -> DrawOptions {
        let get_value = |key| self.get_effective_value(key, table, 0);
        let is_enabled = |key| get_value(key).is_some_and(|value| value != Value::FALSE);
        DrawOptions {
            inherits_constant: get_value(Key::SetConstant) == Some(Value::FALSE),
            surface_size: layout.is_tiled().then(|| layout.surface_size.map(|side| side as u32)),
            scissor: if let Some(Value::Scissor(scissor)) = get_value(Key::Scissor) { Some(scissor) } else { None },
            shader_coverage: vec![u32::MAX; is_enabled(Key::ShaderCoverage).into()],
            discards: vec![0; is_enabled(Key::Discard).into()],
            ..DrawOptions::default()
        }
    }

    /// The clear before the draws of `table`, through the views of `state`, and the error if the API does not define it.
    fn build_clear(&self, table: usize, state: &BlendState) -> Option<(Draw, Option<Invalid>)> {
        if !self.config.has_key(Key::Clear) {
            return None;
        }
        let (mut colors, mut invalid) = (Vec::new(), None);
        for (target, format) in self.iter_formats().enumerate() {
            let Some(Value::ClearColor(bits)) = self.config.find_clear_axis(table, target).map(&self.value) else {
                colors.push(None);
                continue;
            };
            let color = convert_clear_color(format, bits.map(f64::from_bits));
            invalid = invalid.or(color.err());
            colors.push(Some(color.unwrap_or_default()));
        }
        if colors.iter().all(Option::is_none) {
            return None;
        }
        let mut clear = Draw::from_clear_colors(state.api, state.sample_count, &colors, 1);
        for (binding, draw_binding) in clear.state.bindings.iter_mut().zip(state.bindings) {
            binding.is_srgb_cast = draw_binding.is_srgb_cast;
        }
        let invalid = invalid.or(clear.validate(self.iter_formats()).err());
        Some((clear, invalid))
    }
}

/// The colour that a clear of `format` holds: `values` as f32, or as integer bits.
fn convert_clear_color(format: Format, values: [f64; 4]) -> Result<Rgba, Invalid> {
    if !format.is_integer() {
        return Ok(values.map(|value| value as f32));
    }
    let bits = values.map(|value| convert_to_integer_bits(format.first_encoding(), value));
    if format.iter_stored_channels().any(|(index, _)| bits[index].is_none()) {
        return Err(Invalid::NoDefinedResult("an integer clear value must be a whole number in the channel's range"));
    }
    Ok(bits.map(|bits| f32::from_bits(bits.unwrap_or_default())))
}
