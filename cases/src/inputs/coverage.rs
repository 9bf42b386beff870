//! The per-pixel inputs that control coverage: the shader's coverage output, discard, and alpha-to-coverage's alpha.

use blendcheck_oracle::{ALPHA, Draw, FieldValue};
use itertools::iproduct;

use super::{Generator, Inputs, Layout, Pixel};
use crate::axis::Value;
use crate::rng::Rng;

/// The side of the blocks in which a generated pattern is all zeros, all ones or random.
const BLOCK_SIDE: usize = 4;

impl Inputs {
    /// Fills the coverage and discard buffers that `draw` has. `primitive` is its index among the job's primitives, and
    /// `coverage_value` the value of its `shader_coverage` key.
    pub(super) fn fill_coverage(
        &self,
        draw: &mut Draw,
        primitive: usize,
        coverage_value: Option<Value>,
        layout: Layout,
        rng: &mut Rng,
    ) {
        let select_listed = |values: &[u32]| values.get(primitive % values.len().max(1)).copied();
        if !draw.options.shader_coverage.is_empty() {
            let (mut masks, listed_default) = match coverage_value {
                Some(Value::Field(FieldValue::SampleMask(mask))) => (vec![mask; layout.count_tile_pixels()], mask),
                _ => (generate_masks(layout, rng), u32::MAX),
            };
            for (mask, pixel) in masks.iter_mut().zip(self.iter_listed_in_tile()) {
                *mask = select_listed(&pixel.shader_coverage).unwrap_or(listed_default);
            }
            draw.options.shader_coverage = masks;
        }
        if !draw.options.discards.is_empty() {
            draw.options.discards = generate_masks(layout, rng).into_iter().map(|mask| mask as u8 & 1).collect();
            for (discard, pixel) in draw.options.discards.iter_mut().zip(self.iter_listed_in_tile()) {
                *discard = select_listed(&pixel.discards).unwrap_or_default() as u8;
            }
        }
        if draw.state.alpha_to_coverage
            && self.generators.iter().any(|generator| Generator::DEFAULT.contains(generator))
            && let Some(target) = draw.state.find_first_output(draw.sources.len())
        {
            for color in draw.sources[target].iter_mut().skip(self.listed.len()) {
                color[ALPHA] = generate_coverage_alpha(color[ALPHA], rng);
            }
        }
    }

    /// The listed pixels at the start of the tile. Without generators, they repeat to its end.
    fn iter_listed_in_tile(&self) -> impl Iterator<Item = &Pixel> {
        self.listed.iter().cycle().take(if self.generators.is_empty() { usize::MAX } else { self.listed.len() })
    }
}

/// A mask for each pixel. Some whole blocks are 0 or all ones, as drivers have fast paths for those.
fn generate_masks(layout: Layout, rng: &mut Rng) -> Vec<u32> {
    let ([width, height], block_seed) = (layout.tile_size, rng.next_u64());
    let generate_mask = |(y, x)| {
        let block = y / BLOCK_SIDE * width + x / BLOCK_SIDE;
        match Rng::new(block_seed ^ block as u64).next_index(8) {
            0 => 0,
            1 => u32::MAX,
            _ => rng.next_u64() as u32,
        }
    };
    iproduct!(0..height, 0..width).map(generate_mask).collect()
}

/// Replaces half of the alphas with one that fixes the coverage: at most 0, or at least 1. NaN is preserved.
fn generate_coverage_alpha(alpha: f32, rng: &mut Rng) -> f32 {
    if alpha.is_nan() || rng.next_bool() { alpha } else { rng.choose(&[0.0, 0.0, -0.0, -0.25, 1.0, 1.0, 1.0, 1.5]) }
}
