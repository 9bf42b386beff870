//! Which entry, view format and shader output apply to a target.

use blendcheck_oracle::{Binding, BlendState, Format, ResolvedBlend, WriteMask};

/// The (linear, sRGB) formats that can be views of one resource.
const SRGB_PAIRS: [(Format, Format); 3] = [
    (Format::R8G8B8A8Unorm, Format::R8G8B8A8Srgb),
    (Format::B8G8R8A8Unorm, Format::B8G8R8A8Srgb),
    (Format::B8G8R8X8Unorm, Format::B8G8R8X8Srgb),
];

/// Returns what `state`, which must be valid, means for the target at index `target`, whose resource has `format`.
pub(crate) fn resolve_binding(state: &BlendState, target: usize, format: Format) -> ResolvedBlend {
    let Binding { is_bound, slot, output_components, is_srgb_cast } = state.bindings[target];
    let view_format = if is_srgb_cast { cast_format(format) } else { format };
    // With the default bindings, a target's index is its slot.
    let mut resolved = BlendState { bindings: Binding::DEFAULTS, ..*state }.resolve_target(slot.into(), view_format);
    if !is_bound || output_components == 0 {
        resolved.blend.write_mask = WriteMask::NONE;
    }
    resolved
}

/// Returns the index of the target whose sources are shader output 0. A bound target takes precedence.
pub(crate) fn find_output_zero(bindings: &[Binding]) -> Option<usize> {
    let find_with_bound_flag = |is_bound| {
        bindings
            .iter()
            .position(|binding| binding.is_bound == is_bound && binding.slot == 0 && binding.output_components > 0)
    };
    find_with_bound_flag(true).or_else(|| find_with_bound_flag(false))
}

fn cast_format(format: Format) -> Format {
    match SRGB_PAIRS.into_iter().find(|&(linear, srgb)| format == linear || format == srgb) {
        Some((linear, srgb)) if format == linear => srgb,
        Some((linear, _)) => linear,
        None => format,
    }
}
