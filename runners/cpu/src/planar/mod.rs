//! The general loop, for any format and source: it processes one tile at a time, with one plane per channel.
//!
//! Each step is a short loop over a plane that fits the L1 cache. The format and the state select the loops once per
//! tile, so no code is specialized for them.

mod codec;
mod srgb;
mod words;

use blendcheck_oracle::{ALPHA, Format};
use fearless_simd::{dispatch, prelude::*};

use crate::SimdLevel;
use crate::float::{SIGN_BIT, flush_denormals, min, select_min_or_max};
use crate::plan::{BlendPlan, ChannelOp, FactorSource, Input};
use crate::rows::{ChunkLayout, Region};
use codec::InputConversion;

/// The number of vectors in a plane.
const PLANE_LENGTH: usize = 16;

type Plane<V> = [V; PLANE_LENGTH];

pub(crate) fn blend_region(level: SimdLevel, plan: &BlendPlan, region: &mut Region<'_>) {
    dispatch!(level.0, simd => blend_tiles(simd, plan, region));
}

#[inline(always)]
fn blend_tiles<S: Simd>(simd: S, plan: &BlendPlan, region: &mut Region<'_>) {
    let formats = [region.sources[0].format, region.sources[1].format, plan.format];
    let sizes = formats.map(Format::bytes_per_pixel);
    let layout = ChunkLayout { pixel_count: S::f32s::LEN, dest_size: sizes[2], source_sizes: [sizes[0], sizes[1]] };
    let conversion = InputConversion::new(plan);
    let reads = plan.compute_read_channels();
    let mut tile = Tile::new(simd);
    region.for_each_run(
        layout,
        #[inline(always)]
        |dest, sources| {
            for (index, dest) in dest.chunks_mut(PLANE_LENGTH * layout.pixel_count * layout.dest_size).enumerate() {
                let start = index * PLANE_LENGTH * layout.pixel_count;
                tile.length = dest.len() / (layout.pixel_count * layout.dest_size);
                // The destination is loaded last, so that `tile.words` retains its masked channels and padding.
                let inputs = [&sources[0][start * sizes[0]..], &sources[1][start * sizes[1]..], dest];
                for (input, bytes) in inputs.into_iter().enumerate() {
                    if input == Input::Dest as usize || reads[input] != [false; 4] {
                        tile.load_input(input, formats[input], conversion, reads[input], bytes);
                    }
                }
                if reads[Input::Saturate as usize][ALPHA] {
                    tile.compute_alpha_saturate();
                }
                tile.blend_channels(plan, conversion);
                words::join_pixels::<S>(&tile.words, tile.length, layout.dest_size, dest);
            }
        },
    );
}

struct Tile<S: Simd> {
    simd: S,
    /// The number of vectors in use in each plane.
    length: usize,
    /// Each pixel's 32-bit words.
    words: [Plane<S::u32s>; 4],
    /// Indexed by [`Input`] and channel. The colour planes of [`Input::Saturate`] stay zero, and serve as the input of
    /// constant factors.
    values: [[Plane<S::f32s>; 4]; 4],
    result: Plane<S::f32s>,
}

impl<S: Simd> Tile<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zeros = [S::f32s::splat(simd, 0.0); PLANE_LENGTH];
        let mut values = [[zeros; 4]; 4];
        for channels in &mut values {
            channels[ALPHA] = [S::f32s::splat(simd, 1.0); PLANE_LENGTH];
        }
        Self { simd, length: 0, words: [[S::u32s::splat(simd, 0); PLANE_LENGTH]; 4], values, result: zeros }
    }

    /// Decodes the channels of `input` that are set in `channel_mask`. If `format` has no alpha, that plane stays 1.
    #[inline(always)]
    fn load_input(
        &mut self,
        input: usize,
        format: Format,
        conversion: InputConversion,
        channel_mask: [bool; 4],
        bytes: &[u8],
    ) {
        words::split_pixels(self.simd, bytes, format.bytes_per_pixel(), self.length, &mut self.words);
        for (channel_index, channel) in format.channels().iter().enumerate() {
            if let Some(channel) = channel.filter(|_| channel_mask[channel_index]) {
                let words = &self.words[channel.offset as usize / 32][..self.length];
                codec::decode_channel(self.simd, channel, conversion, words, &mut self.values[input][channel_index]);
            }
        }
    }

    #[inline(always)]
    fn compute_alpha_saturate(&mut self) {
        let [source, _, dest, saturate] = &mut self.values;
        for index in 0..self.length.min(PLANE_LENGTH) {
            saturate[ALPHA][index] =
                min::<S>(source[ALPHA][index], S::f32s::splat(self.simd, 1.0) - dest[ALPHA][index]);
        }
    }

    /// Blends each written channel into `words`.
    #[inline(always)]
    fn blend_channels(&mut self, plan: &BlendPlan, conversion: InputConversion) {
        for (channel_index, channel) in plan.format.channels().iter().enumerate() {
            let Some(channel) = *channel else { continue };
            match &plan.rules[channel_index] {
                ChannelOp::Keep => continue,
                ChannelOp::Copy => self.result = self.values[Input::Source as usize][channel_index],
                ChannelOp::Min => self.compute_min_or_max(channel_index, 0),
                ChannelOp::Max => self.compute_min_or_max(channel_index, SIGN_BIT),
                ChannelOp::Sum { scales, negate } if conversion == InputConversion::Flush => {
                    self.compute_sum::<true>(channel_index, scales, *negate)
                }
                ChannelOp::Sum { scales, negate } => self.compute_sum::<false>(channel_index, scales, *negate),
            }
            let words = &mut self.words[channel.offset as usize / 32][..self.length];
            codec::encode_channel(self.simd, channel, &self.result, words);
        }
    }

    #[inline(always)]
    fn compute_min_or_max(&mut self, channel: usize, sign: u32) {
        let [source, _, dest, _] = &self.values;
        for index in 0..self.length.min(PLANE_LENGTH) {
            self.result[index] =
                select_min_or_max::<S>(source[channel][index], dest[channel][index], S::u32s::splat(self.simd, sign));
        }
    }

    #[inline(always)]
    fn compute_sum<const FLUSH: bool>(&mut self, channel: usize, scales: &[FactorSource; 2], negate: [bool; 2]) {
        let term = |input: Input, scale: FactorSource| {
            let factors = match scale {
                FactorSource::Fixed(_) => &self.values[Input::Saturate as usize][0],
                FactorSource::Read { input, channel, .. } => &self.values[input as usize][channel],
            };
            Term::<S> {
                values: &self.values[input as usize][channel],
                factors,
                slope_and_offset: scale.to_slope_and_offset(),
            }
        };
        let (source, dest) = (term(Input::Source, scales[0]), term(Input::Dest, scales[1]));
        let (first, second) = if negate[0] { (dest, source) } else { (source, dest) };
        let sign = if negate == [false; 2] { 1.0 } else { -1.0 };
        for index in 0..self.length.min(PLANE_LENGTH) {
            // Multiplying by ±1 is exact, so this is a single addition or subtraction whether or not it is fused.
            let sum = second.compute_product::<FLUSH>(index).mul_add(sign, first.compute_product::<FLUSH>(index));
            self.result[index] = if FLUSH { flush_denormals::<S>(sum) } else { sum };
        }
    }
}

/// One operand and its factor.
struct Term<'a, S: Simd> {
    values: &'a Plane<S::f32s>,
    factors: &'a Plane<S::f32s>,
    slope_and_offset: (f32, f32),
}

impl<S: Simd> Term<'_, S> {
    #[inline(always)]
    fn compute_product<const FLUSH: bool>(&self, index: usize) -> S::f32s {
        let product =
            self.values[index] * self.factors[index].mul_add(self.slope_and_offset.0, self.slope_and_offset.1);
        if FLUSH { flush_denormals::<S>(product) } else { product }
    }
}
