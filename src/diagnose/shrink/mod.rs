//! Minimizes a failing job by delta debugging.

mod geometry;

use std::iter;
use std::ops::Range;

use blendcheck_oracle::{Binding, Draw, DrawKind, Job, Profile, TargetBlend, reference};
use itertools::chain;

pub(super) use self::geometry::extract_pixel_job;
use self::geometry::{iter_minimal_surfaces, iter_surface_reductions, list_pixel_reductions};

/// Repeatedly replaces the runnable `job` with its first valid reduction for which `is_failing` is true, until there is
/// none. The sample count is preserved.
pub(super) fn shrink_job(mut job: Job, profile: Profile, mut is_failing: impl FnMut(&Job) -> bool) -> Job {
    loop {
        let reduction = chain!(
            iter_minimal_surfaces(&job),
            list_pixel_reductions(&job),
            iter_target_reductions(&job),
            iter_draw_reductions(&job, profile),
            iter_feature_reductions(&job),
            iter_surface_reductions(&job)
        )
        .find(|reduced| reduced.check_shape().is_ok() && reduced.check_states().is_ok() && is_failing(reduced));
        match reduction {
            Some(reduced) => job = reduced,
            None => return job,
        }
    }
}

/// Functions that each reset one draw setting that a basic job does not use.
const FEATURE_RESETS: [fn(&mut Draw); 11] = [
    |draw| draw.options.scissor = None,
    |draw| draw.options.discards.clear(),
    |draw| draw.options.shader_coverage.clear(),
    |draw| draw.options.inherits_constant = false,
    |draw| draw.options.kind = if draw.is_clear() { DrawKind::Clear } else { DrawKind::Draw },
    |draw| draw.state.sample_mask = u32::MAX,
    |draw| draw.state.alpha_to_coverage = false,
    |draw| draw.state.targets.iter_mut().for_each(|entry| entry.logic_op = None),
    |draw| draw.state.bindings.iter_mut().for_each(|binding| binding.is_srgb_cast = false),
    |draw| draw.state.bindings.iter_mut().for_each(|binding| binding.output_components = 4),
    |draw| draw.state.bindings = Binding::DEFAULTS,
];

/// Yields `job` without each feature that it uses.
fn iter_feature_reductions(job: &Job) -> impl Iterator<Item = Job> {
    let features = job.list_features();
    FEATURE_RESETS.into_iter().filter(move |_| !features.is_empty()).filter_map(move |reset| {
        let mut reduced = job.clone();
        reduced.draws.iter_mut().for_each(reset);
        (reduced.list_features().len() < features.len()).then_some(reduced)
    })
}

/// Yields `job` with each single target, then with each target removed.
fn iter_target_reductions(job: &Job) -> impl Iterator<Item = Job> {
    let target_count = job.targets.len();
    let mut subsets = Vec::new();
    // With two targets, keeping one is the same as removing the other.
    if target_count > 2 {
        subsets.extend((0..target_count).map(|target| vec![target]));
    }
    if target_count > 1 {
        for removed in 0..target_count {
            subsets.push((0..target_count).filter(|&target| target != removed).collect());
        }
    }
    subsets.into_iter().map(|targets| select_targets(job, &targets))
}

/// Yields `job` with a range of draws removed: halves first, then quarters, down to single draws.
fn iter_draw_reductions(job: &Job, profile: Profile) -> impl Iterator<Item = Job> {
    let draw_count = job.draws.len();
    let mut ranges = Vec::new();
    let mut length = draw_count / 2;
    while length > 0 {
        ranges.extend((0..=draw_count - length).step_by(length).map(|start| start..start + length));
        length /= 2;
    }
    ranges.into_iter().flat_map(move |range| {
        let has_input_sized_output = job.count_output_samples() == job.count_input_samples();
        let precomputed =
            (range.start == 0 && has_input_sized_output).then(|| precompute_draws(job, range.end, profile));
        precomputed.into_iter().chain(iter::once(remove_draws(job, range)))
    })
}

fn remove_draws(job: &Job, range: Range<usize>) -> Job {
    let mut job = job.clone();
    let removes_draw_call = job.draws.drain(range.clone()).any(|draw| draw.options.kind != DrawKind::Primitive);
    // The remaining draws must not depend on a removed one for their draw call or their constant.
    if let Some(next) =
        job.draws.get_mut(range.start).filter(|draw| removes_draw_call && draw.options.kind == DrawKind::Primitive)
    {
        next.options.kind = DrawKind::Draw;
    }
    let mut constant = Draw::DEFAULT_CONSTANT;
    for draw in job.draws.iter_mut().filter(|draw| !draw.is_clear()) {
        draw.options.inherits_constant &= draw.constant.map(f32::to_bits) == constant.map(f32::to_bits);
        constant = draw.constant;
    }
    job
}

/// Replaces the first `draw_count` draws with their reference result, so that later draws read the same destination.
fn precompute_draws(job: &Job, draw_count: usize, profile: Profile) -> Job {
    let outputs = reference(&remove_draws(job, draw_count..job.draws.len()), profile);
    let mut reduced = remove_draws(job, 0..draw_count);
    for (target, bytes) in reduced.targets.iter_mut().zip(outputs) {
        target.bytes = bytes;
    }
    reduced
}

/// Returns `job` with only the targets at `indices`, each with the blend settings that it had. If any target is in
/// another slot than its index, all keep their slots.
fn select_targets(job: &Job, indices: &[usize]) -> Job {
    let mut reduced = Job { targets: indices.iter().map(|&index| job.targets[index].clone()).collect(), ..job.clone() };
    let has_moved_target =
        |draw: &Draw| draw.state.bindings.iter().zip(0..).any(|(binding, index)| binding.slot != index);
    let keeps_slots = job.draws.iter().any(has_moved_target);
    for draw in &mut reduced.draws {
        let state = draw.state;
        draw.sources = indices.iter().map(|&index| draw.sources[index].clone()).collect();
        let renumbers_slots = !keeps_slots || draw.is_clear();
        draw.state.bindings = Binding::DEFAULTS;
        for (binding, &old_index) in draw.state.bindings.iter_mut().zip(indices) {
            let old_binding = state.bindings[old_index];
            *binding = Binding { slot: if renumbers_slots { binding.slot } else { old_binding.slot }, ..old_binding };
        }
        if !renumbers_slots {
            continue;
        }
        draw.state.targets.fill(TargetBlend::DEFAULT);
        for (new_index, &old_index) in indices.iter().enumerate() {
            draw.state.targets[new_index] = state.targets[old_index];
        }
        if !state.independent_blend {
            // Every target uses the equations of entry 0, but Direct3D 9 still has a write mask per target.
            draw.state.targets[0] =
                TargetBlend { write_mask: state.get_slot_entry(indices[0]).write_mask, ..state.targets[0] };
        }
    }
    reduced
}
