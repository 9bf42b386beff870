//! Hashes of states and jobs. Baselines store them, so their encodings never change.

use blendcheck_oracle::{Draw, Job, StateId};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// A hash of a state's name.
pub(crate) fn hash_state_id(id: &StateId) -> u64 {
    let StateId { api, case, format, blend, separate_alpha, targets, draws, variant, sample_count, features } = id;
    let equations = [blend.color, blend.alpha].map(|e| [e.src.number(), e.dest.number(), e.op.number()]);
    let switches = [blend.enable.into(), blend.write_mask.bits(), (*separate_alpha).into(), *targets].map(u32::from);
    let shape = [u32::from(*draws), *variant];
    // A basic state has the hash of the first release.
    let extension = [u32::from(*sample_count), features.bits(), blend.logic_op.map_or(0, |op| op.number() + 1)];
    let extension = if id.is_basic() { &[][..] } else { &extension };
    let numbers = equations
        .as_flattened()
        .iter()
        .chain(&switches)
        .chain(&shape)
        .chain(extension)
        .flat_map(|number| number.to_le_bytes());
    let bytes: Vec<u8> = numbers.chain([api.name(), format.name(), case].into_iter().flat_map(str::bytes)).collect();
    xxh3_64(&bytes)
}

/// A hash of a job's inputs: its targets' formats and bytes, and each draw's equations, masks, constant and sources.
pub(crate) fn hash_job(job: &Job) -> u64 {
    let (mut hasher, is_basic) = (Xxh3::new(), job.is_basic());
    for target in &job.targets {
        hasher.update(target.format.name().as_bytes());
        hasher.update(&target.bytes);
    }
    for draw in &job.draws {
        let mut words = Vec::new();
        for entry in (0..job.targets.len()).map(|target| draw.state.entry(target)) {
            words.extend(
                [entry.color, entry.alpha].iter().flat_map(|e| [e.src.number(), e.dest.number(), e.op.number()]),
            );
            words.extend([u32::from(entry.enable), entry.write_mask.bits().into()]);
        }
        if !is_basic {
            words.extend(list_output_merger_words(draw));
        }
        let colors = draw.sources.iter().flatten().chain(&draw.source1).chain([&draw.constant]);
        words.extend(colors.flatten().map(|value| value.to_bits()));
        hasher.update(&words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    }
    hasher.digest()
}

/// The parts of a draw that a basic job leaves at their defaults.
fn list_output_merger_words(Draw { state, options, .. }: &Draw) -> Vec<u32> {
    let mut words = vec![state.sample_count.into(), state.sample_mask, state.alpha_to_coverage.into()];
    words.extend([options.kind as u32, options.inherits_constant.into()]);
    words.extend(state.targets.map(|entry| entry.logic_op.map_or(0, |op| op.number() + 1)));
    for binding in state.bindings {
        words.push(u32::from_le_bytes([
            binding.is_bound.into(),
            binding.slot,
            binding.output_components,
            binding.is_srgb_cast.into(),
        ]));
    }
    words.extend(options.surface_size.unwrap_or_default());
    words.extend(options.scissor.iter().flat_map(|scissor| [scissor.x, scissor.y, scissor.width, scissor.height]));
    words.extend(options.shader_coverage.iter().copied().chain(options.discards.iter().map(|&discard| discard.into())));
    words
}
