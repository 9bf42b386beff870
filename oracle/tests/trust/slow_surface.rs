//! A second, per-sample implementation of the output merger, using the arithmetic of [`slow`](crate::slow).

use blendcheck_oracle::{Api, Draw, Encoding, Format, Job, Profile};
use itertools::iproduct;

use crate::slow;

/// The codes of each pixel of a target's output.
pub(crate) fn compute_output_codes(job: &Job, target: usize) -> Vec<[u32; 4]> {
    let [width, height] = job.draws[0].options.surface_size.unwrap_or([job.width, job.height]);
    let sample_count = u32::from(job.draws[0].state.sample_count);
    let locations = iproduct!(0..sample_count, 0..height, 0..width);
    let samples: Vec<_> = locations.map(|(sample, y, x)| compute_sample(job, target, [x, y, sample])).collect();
    if job.draws[0].state.api == Api::D3d12 {
        return samples;
    }
    let pixel_count = (width * height) as usize;
    let average = |pixel: usize, channel: usize| {
        let sum: f64 = samples[pixel..].iter().step_by(pixel_count).map(|codes| f64::from(codes[channel])).sum();
        (sum / f64::from(sample_count)).round() as u32
    };
    (0..pixel_count).map(|pixel| std::array::from_fn(|channel| average(pixel, channel))).collect()
}

fn compute_sample(job: &Job, target: usize, [x, y, sample]: [u32; 3]) -> [u32; 4] {
    let format = job.targets[target].format;
    let pixel = (y % job.height * job.width + x % job.width) as usize;
    let mut codes = format.read_codes(&job.targets[target].bytes, (sample * job.width * job.height) as usize + pixel);
    for draw in &job.draws {
        let binding = draw.state.bindings[target];
        if !binding.is_bound || binding.output_components == 0 || !is_covered(draw, pixel, [x, y, sample]) {
            continue;
        }
        // `blend_pixel` takes the slot as the index of both the entry and the source.
        let slot = usize::from(binding.slot);
        let mut slot_draw = draw.clone();
        slot_draw.sources = vec![draw.sources[target].clone(); slot + 1];
        let view = match (binding.is_srgb_cast, format) {
            (true, Format::R8G8B8A8Unorm) => Format::R8G8B8A8Srgb,
            (true, Format::R8G8B8A8Srgb) => Format::R8G8B8A8Unorm,
            _ => format,
        };
        codes = match format.channels()[0].map(|channel| channel.encoding) {
            Some(Encoding::Uint(_) | Encoding::Sint(_)) => store_integers(&slot_draw, (slot, format), pixel, codes),
            _ => slow::blend_pixel(&slot_draw, Profile::D3d12, (slot, view), pixel, codes),
        };
    }
    codes
}

fn is_covered(draw: &Draw, pixel: usize, [x, y, sample]: [u32; 3]) -> bool {
    let (state, options) = (&draw.state, &draw.options);
    let mut mask = if state.api == Api::D3d12 || state.sample_count > 1 { state.sample_mask } else { 1 };
    if let Some(coverage) = options.shader_coverage.get(pixel) {
        mask &= coverage;
    } else if state.alpha_to_coverage {
        let at_slot_0 = (0..draw.sources.len()).filter(|&index| state.bindings[index].slot == 0);
        let output = at_slot_0.filter(|&index| state.bindings[index].output_components > 0);
        let output = output.min_by_key(|&index| !state.bindings[index].is_bound).unwrap();
        let alpha = f64::from(draw.sources[output][pixel][3]);
        mask &= (1 << (alpha.clamp(0.0, 1.0) * f64::from(state.sample_count)).ceil() as u32) - 1;
    }
    let is_inside = options.scissor.is_none_or(|scissor| {
        (scissor.x..scissor.x + scissor.width).contains(&x) && (scissor.y..scissor.y + scissor.height).contains(&y)
    });
    is_inside && mask & 1 << sample != 0 && options.discards.get(pixel).is_none_or(|&discard| discard == 0)
}

fn store_integers(draw: &Draw, (slot, format): (usize, Format), pixel: usize, codes: [u32; 4]) -> [u32; 4] {
    let entry = draw.state.targets[if draw.state.independent_blend { slot } else { 0 }];
    std::array::from_fn(|index| {
        let Some(channel) = format.channels()[index].filter(|_| entry.write_mask.bits() >> index & 1 == 1) else {
            return codes[index];
        };
        let (s, d) = (draw.sources[slot][pixel][index].to_bits(), codes[index]);
        let (value, bits) = match (entry.logic_op, channel.encoding) {
            // By D3D12_LOGIC_OP number.
            (Some(op), Encoding::Uint(bits)) => {
                let results = [
                    0,
                    !0,
                    s,
                    !s,
                    d,
                    !d,
                    s & d,
                    !(s & d),
                    s | d,
                    !(s | d),
                    s ^ d,
                    !(s ^ d),
                    s & !d,
                    !s & d,
                    s | !d,
                    !s | d,
                ];
                (i64::from(results[op.number() as usize]), bits)
            }
            (None, Encoding::Uint(bits)) => (i64::from(s).min((1 << bits) - 1), bits),
            (None, Encoding::Sint(bits)) => {
                (i64::from(s as i32).clamp(-(1 << (bits - 1)), (1 << (bits - 1)) - 1), bits)
            }
            other => panic!("the jobs hold no {other:?}"),
        };
        value.rem_euclid(1 << bits) as u32
    })
}
