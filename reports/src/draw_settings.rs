//! Formats the settings of one draw that apply to one target.

use blendcheck_oracle::{Binding, BlendState, Draw, DrawKind, MAX_TARGETS, Rectangle, StateField, TargetBlend};
use itertools::Itertools;

use crate::formatting::format_float;

/// Formats the settings of `draw` for the target at index `target`, with the API's own names. Settings other than the
/// equations and the write mask appear only if they are not the default.
pub(crate) fn format_settings(draw: &Draw, target: usize) -> String {
    let Draw { state, options, .. } = draw;
    let TargetBlend { enable, color, alpha, write_mask, logic_op } = state.entry(target);
    let (color, alpha) = (color.display_for_api(state.api), alpha.display_for_api(state.api));
    let mut parts = vec![match logic_op {
        _ if draw.is_clear() => "clear".to_owned(),
        Some(op) => format!("logic op {op}; mask {write_mask}"),
        None if enable => format!("colour {color}; alpha {alpha}; mask {write_mask}"),
        None => format!("blending off; mask {write_mask}"),
    }];
    let flags = [
        (state.srgb_write, "sRGB write"),
        (state.alpha_to_coverage, "alpha-to-coverage"),
        (!options.shader_coverage.is_empty(), "coverage output"),
        (!options.discards.is_empty(), "discard"),
        (options.inherits_constant, "constant not set"),
        (options.kind == DrawKind::Primitive, "same draw call as the previous primitive"),
    ];
    parts.extend(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, label)| label.to_owned()));
    if state.sample_count > 1 {
        parts.push(format!("{} samples", state.sample_count));
    }
    if state.sample_mask != u32::MAX {
        parts.push(format!("sample mask {:#x}", state.sample_mask));
    }
    if options.scissor.is_some() {
        parts.push(format!("scissor {}", format_scissor(options.scissor)));
    }
    if state.bindings[target] != Binding::DEFAULTS[target] {
        parts.push(format_binding(state.bindings[target]));
    }
    parts.join("; ")
}

/// Describes each setting of the target at index `target` that differs between two draws, as `name: old → new`.
pub(crate) fn list_changed_settings(previous: &Draw, current: &Draw, target: usize) -> Vec<String> {
    // A clear has no blend state to compare.
    match (previous.is_clear(), current.is_clear()) {
        (true, false) => return vec!["clear → draw".into()],
        (false, true) => return vec!["draw → clear".into()],
        _ => {}
    }
    let settings = list_named_settings(previous, target).into_iter().zip(list_named_settings(current, target));
    let changed = settings.filter(|(old, new)| old != new);
    changed.map(|((name, old_value), (_, new_value))| format!("{name}: {old_value} → {new_value}")).collect()
}

/// Lists the name and value of each setting of the target at index `target`.
fn list_named_settings(draw: &Draw, target: usize) -> Vec<(&'static str, String)> {
    let entry = draw.state.entry(target);
    let state = BlendState { targets: [entry; MAX_TARGETS], ..draw.state };
    let fields = StateField::ALL.map(|field| (field.key(), field.get_value(&state, 0).format_for_api(state.api)));
    let other_settings = [
        ("constant", format!("({})", draw.constant.map(format_float).join(", "))),
        ("logic_op", entry.logic_op.map_or("none".into(), |op| op.to_string())),
        ("sample_mask", format!("{:#x}", state.sample_mask)),
        ("alpha_to_coverage_enable", state.alpha_to_coverage.to_string()),
        ("scissor", format_scissor(draw.options.scissor)),
        ("binding", format_binding(state.bindings[target])),
    ];
    fields.into_iter().chain(other_settings).unique_by(|(name, _)| *name).collect()
}

fn format_scissor(scissor: Option<Rectangle>) -> String {
    scissor.map_or("none".into(), |Rectangle { x, y, width, height }| format!("{width}×{height} at ({x}, {y})"))
}

fn format_binding(Binding { is_bound, slot, output_components, is_srgb_cast }: Binding) -> String {
    if !is_bound {
        return "not bound".into();
    }
    let output = match output_components {
        0 => ", no shader output".into(),
        4 => String::new(),
        count => format!(", {count}-component shader output"),
    };
    format!("slot {slot}{output}{}", if is_srgb_cast { ", view with the opposite sRGB encoding" } else { "" })
}
