//! `random`: finite values over the target's range.

use std::array;

use blendcheck_oracle::{Format, Rgba};

use super::GENERATED_PIXEL_COUNT;
use super::pool::{PixelInputs, PoolCache};
use super::target_builder::TargetBuilder;
use crate::rng::{Rng, map_to_unit_interval};

static FLOAT_DESTINATIONS: PoolCache = PoolCache::new();

pub(super) fn append_pixels(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    if builder.format.is_fixed_point() {
        // Every bit pattern is a valid fixed-point pixel, and this randomizes the padding too.
        let start = builder.dest.len();
        let length = count * builder.format.bytes_per_pixel();
        builder.dest.extend((0..length.div_ceil(8)).flat_map(|_| rng.next_u64().to_le_bytes()));
        builder.dest.truncate(start + length);
    } else {
        builder.append_dest_from_pool(
            count,
            FLOAT_DESTINATIONS.get(builder.format, 0, generate_float_destinations).choose_window(count, rng),
        );
    }
    append_sources(builder, count, rng);
}

pub(super) fn append_sources(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    if builder.format.is_integer() {
        return super::integer::append_random_sources(builder, count, rng);
    }
    let draw_count = builder.draws.len();
    for outputs in &mut builder.draws {
        let start = outputs.source.len();
        append_colors(&mut outputs.source, builder.format, count, rng);
        if draw_count > 1 {
            // Every third source is divided by the draw count, so that the sum does not saturate and each draw's
            // rounding stays observable.
            let scaled = outputs.source[start..].iter_mut().step_by(3);
            scaled.for_each(|color| *color = color.map(|value| value / draw_count as f32));
        }
        if let Some(source1) = &mut outputs.source1 {
            append_colors(source1, builder.format, count, rng);
        }
    }
}

/// Appends `count` colours. Even indices lie in `0..=1`; odd ones span the clamp range, or both signs and 16 exponents
/// on a float format.
pub(super) fn append_colors(colors: &mut Vec<Rgba>, format: Format, count: usize, rng: &mut Rng) {
    let range = format.clamp_range();
    colors.extend((0..count).map(|index| {
        let halves = [rng.next_u64(), rng.next_u64()];
        let bits: [u32; 4] = array::from_fn(|channel| (halves[channel / 2] >> (channel % 2 * 32)) as u32);
        match range {
            _ if index % 2 == 0 => bits.map(map_to_unit_interval),
            Some((min, max)) => bits.map(|bits| min + (max - min) * map_to_unit_interval(bits)),
            None => bits.map(map_to_wide_range),
        }
    }));
}

/// Maps random `bits` to a value of either sign with a magnitude in `2^-10..2^6`.
fn map_to_wide_range(bits: u32) -> f32 {
    const SIGN_LOW_EXPONENT_AND_FRACTION: u32 = 0x87ff_ffff;
    // The mask keeps four exponent bits (0 to 15), and the addition biases them to the exponents -10 to 5.
    f32::from_bits((bits & SIGN_LOW_EXPONENT_AND_FRACTION) + ((127 - 10) << 23))
}

fn generate_float_destinations(format: Format, rng: &mut Rng) -> Vec<PixelInputs> {
    let mut colors = Vec::new();
    append_colors(&mut colors, format, 4 * GENERATED_PIXEL_COUNT, rng);
    colors.into_iter().map(|color| PixelInputs { source: color, source1: color, dest: format.encode(color) }).collect()
}
