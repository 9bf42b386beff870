//! Validates a case's explicit values against the API's rules. Values from `"all"` produce invalid states, not errors.

use blendcheck_oracle::{
    Api, ApiFamily, BlendState, Equation, Factor, FieldValue, Format, Invalid, Operand, Slot, StateField,
};

use super::axes::SpannedConfig;
use super::values::SpannedValue;
use crate::axis::{Key, Value};
use crate::case_config::{AxisSelection, CaseConfig};
use crate::reader::{ErrorSink, Span, SpannedError};

impl SpannedConfig {
    /// Each value that does not come from `"all"`, with the index of its axis.
    fn iter_explicit_values(&self) -> impl Iterator<Item = (usize, &SpannedValue)> {
        let by_axis = self.spanned_values.iter().enumerate();
        by_axis.flat_map(|(axis, values)| {
            values.iter().filter(|spanned| !spanned.from_all).map(move |spanned| (axis, spanned))
        })
    }

    /// Reports each value that the API rejects regardless of the other keys.
    pub(super) fn check_values(&self, errors: &ErrorSink) {
        let CaseConfig { api, target_count, ref axes, .. } = self.config;
        for (axis, spanned_value) in self.iter_explicit_values() {
            if let Err(invalid) = check_value(api, axes[axis].key, spanned_value.value) {
                errors.report(make_invalid_state_error(spanned_value.span.clone(), invalid));
            }
        }
        if target_count > api.max_targets() {
            errors.report(make_invalid_state_error(
                self.target_spans[api.max_targets()].clone(),
                Invalid::TooManyTargets { api },
            ));
        }
    }

    /// Reports combinations of values that the API rejects.
    pub(super) fn check_combinations(&self, errors: &ErrorSink) {
        // With binding keys, a dual-source draw may bind fewer targets than the job has.
        if self.config.target_count > 1
            && !self.config.axes.iter().any(|axis| axis.key.is_in_binding())
            && let Some(span) = self.find_dual_source_span()
        {
            errors.report(make_invalid_state_error(span, Invalid::DualSourceWithSeveralTargets));
        }
    }

    /// Reports per-target values of render states that Direct3D 9 shares between targets, and would therefore ignore.
    pub(super) fn check_shared_in_d3d9(&self, errors: &ErrorSink) {
        let config = &self.config;
        let allows_ignored_values = config.axes.iter().any(|axis| axis.key == Key::Field(StateField::IndependentBlend));
        for (index, spanned_value) in self.iter_explicit_values() {
            let axis = &config.axes[index];
            let is_later_target = !axis.scope.has_target(0);
            if is_later_target
                && axis.key.is_in_entry()
                && axis.key != Key::Field(StateField::WriteMask)
                && !allows_ignored_values
            {
                let message = format!("Direct3D 9 has one `{}` for all targets", axis.key.name());
                let help = "move it to the case, or write `independent_blend = false` to keep it as an ignored value";
                errors.report(SpannedError::new(spanned_value.span.clone(), message, help));
            }
            if spanned_value.value.as_format().is_some_and(Format::is_srgb) && !self.always_writes_srgb(is_later_target)
            {
                let message = "Direct3D 9 reaches sRGB formats through `srgb_write`, which is off here";
                let help = "write `srgb_write = true`, which covers every target, or name the linear format";
                errors.report(SpannedError::new(spanned_value.span.clone(), message, help));
            }
        }
    }

    fn always_writes_srgb(&self, is_later_target: bool) -> bool {
        let config = &self.config;
        let implied = !is_later_target || config.iter_target_formats(0).all(Format::is_srgb);
        (0..=config.last_draw_index()).all(|draw| {
            let switch = config.find_effective_axis(Key::SRGB_WRITE, draw, 0);
            switch.map_or(implied, |axis| config.axes[axis].values == [Value::TRUE])
        })
    }

    /// The span of the first explicit dual-source factor that takes effect in some state.
    pub(super) fn find_dual_source_span(&self) -> Option<Span> {
        self.iter_explicit_values()
            .find(|(axis, spanned_value)| {
                reads_source1(spanned_value.value) && self.enables_dual_source(*axis, spanned_value.value)
            })
            .map(|(_, spanned_value)| spanned_value.span.clone())
    }

    /// Whether `value` on the axis at `axis_index` makes some draw read the second source.
    fn enables_dual_source(&self, axis_index: usize, value: Value) -> bool {
        let config = &self.config;
        let selection = AxisSelection {
            config,
            value: |index: usize| {
                if index == axis_index { value } else { select_neutral_value(&config.axes[index].values) }
            },
        };
        for draw in config.axes[axis_index].scope.draw.map_or(0..=config.last_draw_index(), |draw| draw..=draw) {
            let state = selection.build_state(draw);
            for (target, format) in selection.iter_formats().enumerate() {
                if state.resolve_target(target, format).blend.reads_operand(Operand::Source1) {
                    return true;
                }
            }
        }
        false
    }
}

fn reads_source1(value: Value) -> bool {
    match value {
        Value::Field(FieldValue::Factor(factor)) => factor.reads_operand(Operand::Source1),
        Value::Equation(equation) => equation.reads_operand(Operand::Source1),
        _ => false,
    }
}

/// A value for an axis that neither disables another axis's factor nor reads the second source itself: a flag is true
/// if `values` allows it, and a dual-source factor is replaced by ONE.
fn select_neutral_value(values: &[Value]) -> Value {
    const ONE: Value = Value::Field(FieldValue::Factor(Factor::One));
    match values {
        _ if values.contains(&Value::TRUE) => Value::TRUE,
        [Value::Field(FieldValue::Factor(_)), _, ..] => ONE,
        [first, ..] if !reads_source1(*first) => *first,
        [Value::Equation(_), ..] => Value::Equation(Equation::DEFAULT),
        _ => ONE,
    }
}

fn check_value(api: Api, key: Key, value: Value) -> Result<(), Invalid> {
    let mut state = BlendState::new(api);
    value.apply_to_state(key, &mut state, 0);
    let format = value.as_format().unwrap_or(Format::R8G8B8A8Unorm);
    // The other rules depend on the values of other keys.
    state
        .validate([format.to_linear()].into_iter())
        .or_else(|invalid| if invalid.must_be_refused() { Err(invalid) } else { Ok(()) })
}

pub(super) fn make_invalid_state_error(span: Span, invalid: Invalid) -> SpannedError {
    let help = match invalid {
        Invalid::Factor { api, slot: Slot::Src, factor }
            if api.family() == ApiFamily::Dxgi && factor.expand_both_factor().is_some() =>
        {
            "write both factors out, as `src_blend` and `dest_blend`".into()
        }
        Invalid::ColorInAlphaSlot { factor, .. } => format!("`{}` means the same for alpha", factor.to_alpha_factor()),
        Invalid::DualSourceWithSeveralTargets => "keep one target, or use a factor that does not read SRC1".into(),
        Invalid::TooManyTargets { .. } => "split the case, or use a lower `slot`".into(),
        Invalid::Switch { switch, .. } => format!("remove `{switch}`, or change the file's `api`"),
        Invalid::BlendingOnIntegerFormat { .. } => "write `blend_enable = false` for this target".into(),
        Invalid::LogicOpWithBlending => "remove the blend keys, or write `blend_enable = false`".into(),
        Invalid::LogicOpWithIndependentBlend => {
            "move the targets' `logic_op`, `write_mask` and blend keys to the case or the draw".into()
        }
        Invalid::LogicOpFormat { .. } => "use a UINT format, or `format = \"uint\"` for all of them".into(),
        Invalid::SrgbCastFormat { .. } => "use an 8-bit RGBA, BGRA or BGRX format".into(),
        Invalid::SharedSlot { .. } => "give each bound target its own `slot`".into(),
        Invalid::NoDefinedResult(_) => "change the values, as the API defines no result for them".into(),
        _ => "choose another, or change the file's `api`".to_owned(),
    };
    SpannedError::new(span, invalid, help)
}
