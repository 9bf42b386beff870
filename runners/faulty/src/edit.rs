//! Edits of jobs and states that several catalogue entries share.

use blendcheck_oracle::{BlendState, Draw, Factor, Format, Job, Slot, TargetBlend, WriteMask};

/// The state with `edit` applied to what reaches each target, if that changes any target's settings.
pub(crate) fn edit_state(
    state: &BlendState,
    formats: impl Iterator<Item = Format>,
    edit: impl Fn(&mut TargetBlend, Format),
) -> Option<BlendState> {
    let mut edited = BlendState { separate_alpha: true, independent_blend: true, ..*state };
    let mut changed = false;
    for (target, format) in formats.enumerate() {
        let binding = state.bindings[target];
        if !binding.is_written() {
            continue;
        }
        let (before, slot) = (state.resolve_target(target, format), usize::from(binding.slot));
        edited.targets[slot] = state.entry(target);
        edit(&mut edited.targets[slot], before.format);
        edited.targets[slot] = edited.resolve_target(target, format).blend;
        changed |= edited.targets[slot] != before.blend;
    }
    changed.then_some(edited)
}

/// The draws of `job` that are not clears.
pub(crate) fn iter_draws_mut(job: &mut Job) -> impl Iterator<Item = &mut Draw> {
    job.draws.iter_mut().filter(|draw| !draw.is_clear())
}

/// Applies [`edit_state`] to the draw at index `draw`, unless it is a clear.
pub(crate) fn edit_draw(job: &mut Job, draw: usize, edit: impl Fn(&mut TargetBlend, Format)) {
    if !job.draws[draw].is_clear()
        && let Some(state) = edit_state(&job.draws[draw].state, job.iter_formats(), edit)
    {
        job.draws[draw].state = state;
    }
}

/// Replaces `from` by `to` in these slots.
pub(crate) fn replace_factor(blend: &mut TargetBlend, slots: &[Slot], from: Factor, to: Factor) {
    for &slot in slots {
        if blend.get_factor(slot) == from {
            *blend.get_factor_mut(slot) = to;
        }
    }
}

/// `mask` with the bits of channels `a` and `b` exchanged.
pub(crate) fn swap_mask_bits(mask: WriteMask, a: usize, b: usize) -> WriteMask {
    let flipped = if mask.writes(a) == mask.writes(b) { 0 } else { 1 << a | 1 << b };
    WriteMask::from_bits(u32::from(mask.bits()) ^ flipped).unwrap_or(mask)
}

/// Exchanges channels `a` and `b` of every constant.
pub(crate) fn swap_constant(job: &mut Job, a: usize, b: usize) {
    job.draws.iter_mut().for_each(|draw| draw.constant.swap(a, b));
}

/// Makes sRGB targets linear.
pub(crate) fn strip_srgb(job: &mut Job) {
    job.targets.iter_mut().for_each(|target| target.format = target.format.to_linear());
    for draw in &mut job.draws {
        draw.state.srgb_write = false;
        draw.state.bindings.iter_mut().for_each(|binding| binding.is_srgb_cast = false);
    }
}
