//! The samples that a draw covers, apart from its scissor rectangle.

use blendcheck_oracle::{ALPHA, BlendState, Draw};

use crate::bindings::find_output_zero;

/// Returns the sample mask of `state`, or all ones where its API ignores the mask.
pub(crate) const fn get_sample_mask(state: &BlendState) -> u32 {
    let is_ignored = state.sample_count == 1 && !state.api.rules().masks_single_sample;
    if is_ignored { u32::MAX } else { state.sample_mask }
}

/// Returns a mask for each source pixel of `draw`, with bit N set if sample N is covered.
pub(crate) fn compute_sample_masks(Draw { state, sources, options, .. }: &Draw) -> Vec<u32> {
    let mut masks = vec![get_sample_mask(state); sources[0].len()];
    for (mask, shader_mask) in masks.iter_mut().zip(&options.shader_coverage) {
        *mask &= shader_mask;
    }
    for (mask, _) in masks.iter_mut().zip(&options.discards).filter(|&(_, &discard)| discard != 0) {
        *mask = 0;
    }
    // A shader that writes its own coverage disables alpha-to-coverage.
    if state.alpha_to_coverage
        && options.shader_coverage.is_empty()
        && let Some(target) = find_output_zero(&state.bindings[..sources.len()])
    {
        for (mask, color) in masks.iter_mut().zip(&sources[target]) {
            *mask &= convert_alpha_to_mask(color[ALPHA], state.sample_count);
        }
    }
    masks
}

/// Returns a mask of the lowest `ceil(alpha × sample_count)` samples.
fn convert_alpha_to_mask(alpha: f32, sample_count: u8) -> u32 {
    // The cast saturates, and maps NaN to 0.
    let kept_count = (f64::from(alpha) * f64::from(sample_count)).ceil() as u8;
    (1 << kept_count.min(sample_count)) - 1
}
