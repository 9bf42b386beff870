//! `distinct`: pixels on which every factor produces a different result.
//!
//! Each operand of a channel is drawn from its own interval (band) below 0.5, or from that band's complement. Any two
//! operands or complements therefore differ by at least 0.029 from each other, and from 0 and 1.

use blendcheck_oracle::{Format, Rgba};

use super::GENERATED_PIXEL_COUNT;
use super::pool::{PixelInputs, PoolCache};
use super::target_builder::TargetBuilder;
use crate::rng::Rng;

const SOURCE1_BANDS: [f32; 2] = [0.06, 0.105];
const CONSTANT_BANDS: [f32; 4] = [0.15, 0.24, 0.33, 0.42];
/// The band centres for S, D, S.a and D.a. The factors multiply these, so they are large enough to expose a wrong
/// factor.
const BLENDED_BANDS: [f32; 4] = [0.195, 0.285, 0.375, 0.465];
const HALF_WIDTH: f32 = 0.008;

static POOLS: PoolCache = PoolCache::new();

pub(super) fn append_pixels(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    let pool = POOLS.get(builder.format, 0, |format, rng| {
        (0..2 * GENERATED_PIXEL_COUNT).map(|_| generate_pixel(format, rng)).collect()
    });
    builder.append_from_pools(count, || pool.choose_window(count, rng));
}

/// A constant whose channels differ from each other and from every operand of these pixels.
pub(super) fn generate_constant(rng: &mut Rng) -> Rgba {
    let mut bands = CONSTANT_BANDS;
    rng.shuffle(&mut bands);
    bands.map(|band| sample_band(band, rng))
}

fn generate_pixel(format: Format, rng: &mut Rng) -> PixelInputs {
    let (mut blended, mut second) = (BLENDED_BANDS, SOURCE1_BANDS);
    rng.shuffle(&mut blended);
    rng.shuffle(&mut second);
    let (mut source, mut dest) = ([blended[2]; 4], [blended[3]; 4]);
    for channel in 0..3 {
        rng.shuffle(&mut blended[..2]);
        (source[channel], dest[channel]) = (blended[0], blended[1]);
    }
    let source1 = [second[0], second[0], second[0], second[1]];
    let [source, source1, dest] = [source, source1, dest].map(|bands| bands.map(|band| sample_band(band, rng)));
    PixelInputs { source, source1, dest: format.encode(dest) }
}

fn sample_band(band: f32, rng: &mut Rng) -> f32 {
    let value = rng.next_f32_in_range(band - HALF_WIDTH, band + HALF_WIDTH);
    if rng.next_bool() { value } else { 1.0 - value }
}
