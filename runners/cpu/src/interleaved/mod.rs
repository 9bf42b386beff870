//! The loop for four-channel float surfaces, whose memory layout is already that of a vector.
//!
//! Flushing denormals would double the cost, so it runs only on batches near a value below [`MIN_SAFE_MAGNITUDE`].

mod lanes;
mod storage;

use blendcheck_oracle::Format::{R16G16B16A16Float, R32G32B32A32Float};
use fearless_simd::{dispatch, prelude::*};

use crate::SimdLevel;
use crate::float::{MIN_SAFE_MAGNITUDE, flip_sign, flush_denormals, min, select_min_or_max};
use crate::plan::{BlendPlan, Input};
use crate::rows::{ChunkLayout, Region};
use crate::swizzle::has_byte_shuffle;
use lanes::{InputShuffle, LaneFactors, LanePlan};
use storage::{BATCH_LENGTH, Batch, F16_PIXEL_SIZE, F32_PIXEL_SIZE, load_batch, store_batch, supports_f16_conversion};

/// The number of batches flushed unconditionally after one that needed it, which limits branch mispredictions on
/// scattered denormals.
const FORCED_FLUSH_BATCH_COUNT: usize = 32;

/// Runs `$step` for each vector of a batch.
macro_rules! for_each_in_batch {
    (|$index:ident| $step:expr) => {
        for $index in 0..BATCH_LENGTH {
            $step;
        }
    };
}

/// Blends `region`. Returns false if this loop does not support its formats or `level`.
pub(crate) fn try_blend(level: SimdLevel, plan: &BlendPlan, region: &mut Region<'_>) -> bool {
    let run = match (plan.format, region.sources.map(|source| source.format)) {
        (R32G32B32A32Float, _) => try_blend_with_pixel_sizes::<F32_PIXEL_SIZE, F32_PIXEL_SIZE>,
        (R16G16B16A16Float, [R32G32B32A32Float, R32G32B32A32Float]) => {
            try_blend_with_pixel_sizes::<F32_PIXEL_SIZE, F16_PIXEL_SIZE>
        }
        (R16G16B16A16Float, [R16G16B16A16Float, R16G16B16A16Float]) => {
            try_blend_with_pixel_sizes::<F16_PIXEL_SIZE, F16_PIXEL_SIZE>
        }
        _ => return false,
    };
    run(level, plan, region)
}

fn try_blend_with_pixel_sizes<const SOURCE: usize, const DEST: usize>(
    level: SimdLevel,
    plan: &BlendPlan,
    region: &mut Region<'_>,
) -> bool {
    dispatch!(level.0, simd => {
        let is_supported = has_byte_shuffle(simd.level()) && (DEST == F32_PIXEL_SIZE || supports_f16_conversion(simd));
        if is_supported {
            blend_batches::<_, SOURCE, DEST>(simd, plan, region);
        }
        is_supported
    })
}

#[inline(always)]
fn blend_batches<S: Simd, const SOURCE: usize, const DEST: usize>(simd: S, plan: &BlendPlan, region: &mut Region<'_>) {
    let lanes = LanePlan::new(simd, plan);
    let pixel_count = BATCH_LENGTH * S::f32s::LEN / 4;
    let mut flush_countdown = if lanes.has_tiny_constant { usize::MAX } else { 0 };
    let mut inputs = [[S::f32s::splat(simd, 0.0); BATCH_LENGTH]; 4];
    region.for_each_run(
        ChunkLayout { pixel_count, dest_size: DEST, source_sizes: [SOURCE; 2] },
        #[inline(always)]
        |dest, [source, source1]| {
            let sources = source.chunks_exact(pixel_count * SOURCE).zip(source1.chunks_exact(pixel_count * SOURCE));
            for (bytes, (source, source1)) in dest.chunks_exact_mut(pixel_count * DEST).zip(sources) {
                let mut source = load_batch::<S, SOURCE>(simd, source);
                if lanes.is_copy {
                    store_batch::<S, DEST>(simd, source, lanes.preserved_mask, bytes);
                    continue;
                }
                let mut dest = load_batch::<S, DEST>(simd, bytes);
                if lanes.is_dual_source {
                    inputs[Input::Source1 as usize] = load_batch::<S, SOURCE>(simd, source1);
                }
                let source1 = &mut inputs[Input::Source1 as usize];
                flush_countdown = flush_countdown.saturating_sub(1);
                // A binary16 operand is never below 2^-24 unless zero, so only f32 inputs are checked.
                if flush_countdown == 0 && SOURCE == F32_PIXEL_SIZE {
                    let mut min_key = update_min_magnitude::<S>(&source, S::u32s::splat(simd, u32::MAX));
                    if DEST == F32_PIXEL_SIZE {
                        min_key = update_min_magnitude::<S>(&dest, min_key);
                    }
                    if lanes.is_dual_source {
                        min_key = update_min_magnitude::<S>(source1, min_key);
                    }
                    if min_key.simd_lt(2 * MIN_SAFE_MAGNITUDE.to_bits() - 1).any_true() {
                        flush_countdown = FORCED_FLUSH_BATCH_COUNT;
                    }
                }
                let result = if flush_countdown > 0 {
                    if SOURCE == F32_PIXEL_SIZE {
                        for_each_in_batch!(|index| source[index] = flush_denormals::<S>(source[index]));
                        if lanes.is_dual_source {
                            for_each_in_batch!(|index| source1[index] = flush_denormals::<S>(source1[index]));
                        }
                    }
                    if DEST == F32_PIXEL_SIZE {
                        for_each_in_batch!(|index| dest[index] = flush_denormals::<S>(dest[index]));
                    }
                    blend_batch::<S, true>(simd, &lanes, source, dest, &mut inputs)
                } else {
                    blend_batch::<S, false>(simd, &lanes, source, dest, &mut inputs)
                };
                store_batch::<S, DEST>(simd, result, lanes.preserved_mask, bytes);
            }
        },
    );
}

/// The lane-wise minimum of `min_key` and `2 * bits - 1` over `batch`. Doubling shifts out the sign bit, and the
/// subtraction wraps a zero to `u32::MAX`, so the keys order non-zero values by magnitude and ignore zeros.
#[inline(always)]
fn update_min_magnitude<S: Simd>(batch: &Batch<S>, mut min_key: S::u32s) -> S::u32s {
    for_each_in_batch!(|index| min_key = min_key.min(batch[index].to_bits() + batch[index].to_bits() - 1));
    min_key
}

#[inline(always)]
fn blend_batch<S: Simd, const FLUSH: bool>(
    simd: S,
    lanes: &LanePlan<S>,
    source: Batch<S>,
    dest: Batch<S>,
    inputs: &mut [Batch<S>; 4],
) -> Batch<S> {
    let mut result = source;
    if let Some(factors) = &lanes.factors {
        (inputs[Input::Source as usize], inputs[Input::Dest as usize]) = (source, dest);
        if lanes.uses_alpha_saturate {
            for_each_in_batch!(|index| inputs[Input::Saturate as usize][index] =
                min::<S>(source[index], S::f32s::splat(simd, 1.0) - dest[index]));
        }
        let mut first = compute_product::<S, FLUSH>(source, &factors[0], inputs);
        let mut second = compute_product::<S, FLUSH>(dest, &factors[1], inputs);
        if let Some(signs) = &lanes.negate {
            for_each_in_batch!(|index| (first[index], second[index]) =
                (flip_sign::<S>(first[index], signs[0]), flip_sign::<S>(second[index], signs[1])));
        }
        for_each_in_batch!(|index| result[index] =
            if FLUSH { flush_denormals::<S>(first[index] + second[index]) } else { first[index] + second[index] });
    }
    if let Some((lane_mask, signs)) = &lanes.min_max {
        for_each_in_batch!(|index| result[index] =
            lane_mask.select(select_min_or_max::<S>(source[index], dest[index], *signs), result[index]));
    }
    result
}

#[inline(always)]
fn compute_product<S: Simd, const FLUSH: bool>(
    values: Batch<S>,
    factors: &LaneFactors<S>,
    inputs: &[Batch<S>; 4],
) -> Batch<S> {
    let mut batch = [factors.offset; BATCH_LENGTH];
    if let Some(shuffle) = &factors.shuffle {
        for_each_in_batch!(|index| batch[index] = shuffle_input(shuffle, inputs, index).bitcast());
        if let Some(shuffle) = &factors.alpha_shuffle {
            for_each_in_batch!(
                |index| batch[index] = (batch[index].to_bits() | shuffle_input(shuffle, inputs, index)).bitcast()
            );
        }
        for_each_in_batch!(|index| batch[index] = batch[index].mul_add(factors.slope, factors.offset));
    }
    for_each_in_batch!(|index| batch[index] =
        if FLUSH { flush_denormals::<S>(values[index] * batch[index]) } else { values[index] * batch[index] });
    batch
}

#[inline(always)]
fn shuffle_input<S: Simd>(shuffle: &InputShuffle<S>, inputs: &[Batch<S>; 4], index: usize) -> S::u32s {
    inputs[shuffle.input as usize][index].swizzle_dyn_within_blocks(shuffle.indices).to_bits()
}
