//! `edges`: special values, singly and in pairs, and values near rounding boundaries.
//!
//! Every state includes all systematic pixels. Their in-range operands, and the random pixels that follow them, come
//! from one of several pool variants.

use std::array;
use std::ops::Range;

use blendcheck_oracle::{ALPHA, Encoding, Format, srgb_to_linear};
use itertools::iproduct;

use super::GENERATED_PIXEL_COUNT;
use super::pool::{PixelInputs, PoolCache};
use super::target_builder::TargetBuilder;
use crate::number::{NAN, get_source_encodings};
use crate::rng::Rng;

const COLOR_CHANNELS: Range<usize> = 0..ALPHA;
const ALPHA_CHANNELS: Range<usize> = ALPHA..4;
const SPECIAL_VALUE_COUNT: usize = 35;
/// The number of leading special values for which every (source, destination) pair is generated.
const PAIRED_VALUE_COUNT: usize = 10;

static POOL_VARIANTS: [PoolCache; 8] = [const { PoolCache::new() }; 8];

pub(super) fn append_pixels(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    let format = builder.format;
    let mut variant = rng.next_index(POOL_VARIANTS.len());
    builder.append_from_pools(count, || {
        variant = (variant + 1) % POOL_VARIANTS.len();
        (
            POOL_VARIANTS[variant]
                .get(format, variant, |format, rng| EdgeGenerator::new(format, rng).generate_pixels()),
            0,
        )
    });
}

fn list_special_values(encoding: Encoding) -> [f32; SPECIAL_VALUE_COUNT] {
    const F16_MAX: f32 = 65504.0;
    const F16_MIN_NORMAL: f32 = 1.0 / 16384.0;
    const SRGB_KNEE: f32 = 0.003_130_8;
    let (one, max_finite_code) = (encoding.encode(1.0), encoding.encode(f32::MAX));
    let (step, max_value) = (encoding.decode(1), encoding.decode(max_finite_code));
    [
        0.0,
        -0.0,
        1.0,
        -1.0,
        step,
        max_value.max(2.0),
        -max_value.max(2.0),
        f32::INFINITY,
        f32::NEG_INFINITY,
        NAN,
        // A negative NaN, and one that becomes Inf if its low bits are truncated.
        -NAN,
        f32::from_bits(0x7f80_0001),
        // Neighbours of 0 and 1, in f32 and in the target.
        f32::from_bits(1),
        -f32::MIN_POSITIVE.next_down(),
        f32::MIN_POSITIVE,
        -step,
        1.0_f32.next_down(),
        1.0_f32.next_up(),
        encoding.decode(one - 1),
        encoding.decode(max_finite_code.min(one + 1)),
        0.5,
        -0.5,
        1.5,
        // Values that overflow an i32 after scaling, and the overflow and denormal thresholds of narrow floats.
        3e9,
        f32::MAX,
        f32::MIN,
        F16_MAX,
        F16_MAX + 16.0,
        F16_MIN_NORMAL,
        F16_MIN_NORMAL.next_down(),
        F16_MIN_NORMAL / 8.0,
        F16_MIN_NORMAL / 2048.0,
        // Both sides of the sRGB knee, and the first code above it.
        SRGB_KNEE,
        SRGB_KNEE.next_up(),
        Encoding::Srgb8.decode(11),
    ]
}

#[derive(Clone, Copy)]
enum OperandSlot {
    Source,
    Source1,
    Dest,
}

struct EdgeGenerator<'a> {
    encodings: [Encoding; 4],
    specials: [[f32; SPECIAL_VALUE_COUNT]; 4],
    rng: &'a mut Rng,
}

impl<'a> EdgeGenerator<'a> {
    fn new(format: Format, rng: &'a mut Rng) -> Self {
        let encodings = get_source_encodings(format);
        Self { encodings, specials: encodings.map(list_special_values), rng }
    }

    fn generate_pixels(mut self) -> Vec<PixelInputs> {
        let mut pixels = Vec::with_capacity(GENERATED_PIXEL_COUNT);
        pixels.extend((0..32).map(|index| self.generate_extreme_alpha(index)));
        pixels.extend((0..16).map(|index| self.generate_unit_corners(index)));
        // Colour and alpha are varied separately, as a NaN in alpha would mask the colour result.
        for channels in [COLOR_CHANNELS, ALPHA_CHANNELS] {
            let singles =
                iproduct!([OperandSlot::Source, OperandSlot::Dest, OperandSlot::Source1], 0..SPECIAL_VALUE_COUNT);
            pixels.extend(singles.map(|(slot, index)| self.generate_single_special(channels.clone(), slot, index)));
            pixels.extend(
                (0..PAIRED_VALUE_COUNT * PAIRED_VALUE_COUNT)
                    .map(|index| self.generate_special_pair(channels.clone(), index)),
            );
        }
        let sampled = [
            Self::generate_rounding_tie,
            Self::generate_representable,
            Self::generate_rounding_tie,
            Self::generate_near_zero,
            Self::generate_mixed_specials,
        ]
        .into_iter()
        .cycle();
        pixels.extend(sampled.take(GENERATED_PIXEL_COUNT - pixels.len()).map(|generate| generate(&mut self)));
        pixels
    }

    fn generate_in_range_pixel(&mut self) -> PixelInputs {
        let [source, source1, dest]: [[f32; 4]; 3] =
            array::from_fn(|_| array::from_fn(|_| self.rng.next_f32_in_range(0.1, 0.9)));
        PixelInputs { source, source1, dest: array::from_fn(|channel| self.encodings[channel].encode(dest[channel])) }
    }

    fn set_operand(&self, pixel: &mut PixelInputs, slot: OperandSlot, channel: usize, value: f32) {
        match (slot, self.encodings[channel]) {
            (OperandSlot::Source, _) => pixel.source[channel] = value,
            (OperandSlot::Source1, _) => pixel.source1[channel] = value,
            // The lowest SNORM code also decodes to -1, and `encode` never returns it.
            (OperandSlot::Dest, Encoding::Snorm(bits)) if value < -1.0 => pixel.dest[channel] = 1 << (bits - 1),
            (OperandSlot::Dest, encoding) => pixel.dest[channel] = encoding.encode(value),
        }
    }

    /// Runs of source alpha exactly 0 and 1, long enough to fill a SIMD vector, over transparent, opaque and in-range
    /// destinations.
    fn generate_extreme_alpha(&mut self, index: usize) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        pixel.source[ALPHA] = (index / 16) as f32;
        if index % 4 < 2 {
            self.set_operand(&mut pixel, OperandSlot::Dest, ALPHA, (index % 4) as f32);
        }
        pixel
    }

    /// Every combination of 0 and 1 in source and destination colour and alpha, selected by the bits of `index`.
    fn generate_unit_corners(&mut self, index: usize) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        for (channel, (shift, slot)) in iproduct!(0..4, [(0, OperandSlot::Source), (2, OperandSlot::Dest)]) {
            self.set_operand(&mut pixel, slot, channel, (index >> (shift + channel / ALPHA) & 1) as f32);
        }
        pixel
    }

    /// A special value in one operand. A per-channel offset gives every channel every value, at a different `index`.
    fn generate_single_special(&mut self, channels: Range<usize>, slot: OperandSlot, index: usize) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        for channel in channels {
            self.set_operand(
                &mut pixel,
                slot,
                channel,
                self.specials[channel][(index + 12 * channel) % SPECIAL_VALUE_COUNT],
            );
        }
        pixel
    }

    fn generate_special_pair(&mut self, channels: Range<usize>, index: usize) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        for channel in channels {
            let index = index + 33 * channel;
            self.set_operand(
                &mut pixel,
                OperandSlot::Source,
                channel,
                self.specials[channel][index % PAIRED_VALUE_COUNT],
            );
            self.set_operand(
                &mut pixel,
                OperandSlot::Dest,
                channel,
                self.specials[channel][index / PAIRED_VALUE_COUNT % PAIRED_VALUE_COUNT],
            );
        }
        pixel
    }

    /// Each value is special with probability 0.5.
    fn generate_mixed_specials(&mut self) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        for (slot, channel) in iproduct!([OperandSlot::Source, OperandSlot::Source1, OperandSlot::Dest], 0..4) {
            if self.rng.next_bool() {
                let value = self.rng.choose(&self.specials[channel]);
                self.set_operand(&mut pixel, slot, channel, value);
            }
        }
        pixel
    }

    /// A source that the target represents exactly, equal to the destination with probability 0.25. An alpha of 0.5
    /// produces rounding ties.
    fn generate_representable(&mut self) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        let codes = if self.rng.next_index(4) == 0 { pixel.dest } else { self.generate_in_range_pixel().dest };
        pixel.source = array::from_fn(|channel| self.encodings[channel].decode(codes[channel]));
        pixel.source[ALPHA] = self.rng.choose(&[pixel.source[ALPHA], pixel.source[ALPHA], 0.5, 1.0]);
        pixel
    }

    /// A source at or near the midpoint of two codes. Half of the pixels have source alpha 1, so that the value reaches
    /// the output.
    fn generate_rounding_tie(&mut self) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        for (channel, encoding) in self.encodings.into_iter().enumerate() {
            // Direct3D's tolerance is 0.6 of a code, so fractions 0.39 and 0.61 each permit exactly one result.
            let fraction = self.rng.choose(&[0.5, 0.5, 0.5, 0.39, 0.61, 0.99]);
            let value = encoding.encode(self.rng.next_f32_in_range(0.0, 1.0)).min(encoding.encode(1.0) - 1);
            let value = match encoding {
                Encoding::Srgb8 => srgb_to_linear((f64::from(value) + fraction) / 255.0),
                // An f32 source cannot lie between two codes, so the tie is placed in its sum with the destination.
                Encoding::Float32 => compute_code_offset(encoding, pixel.dest[channel], fraction),
                _ => f64::from(encoding.decode(value)) + compute_code_offset(encoding, value, fraction),
            } as f32;
            let sign = if encoding.decode(encoding.encode(-1.0)) < 0.0 && self.rng.next_bool() { -1.0 } else { 1.0 };
            pixel.source[channel] = sign * self.rng.choose(&[value.next_down(), value, value.next_up()]);
        }
        if self.rng.next_bool() {
            pixel.source[ALPHA] = 1.0;
            pixel.dest = self.rng.choose(&[pixel.dest, [0; 4]]);
        }
        pixel
    }

    /// Values whose results are denormal in a float, around the knee in sRGB, and among the lowest codes otherwise.
    fn generate_near_zero(&mut self) -> PixelInputs {
        let mut pixel = self.generate_in_range_pixel();
        for channel in if self.rng.next_index(3) == 0 { 0..4 } else { COLOR_CHANNELS } {
            let encoding = self.encodings[channel];
            let codes = match encoding {
                Encoding::Float32 => 4 << 23,
                Encoding::Float16 | Encoding::Float11 | Encoding::Float10 => 2 << (encoding.bit_count().min(15) - 5),
                _ => encoding.max_code().min(24) as usize + 1,
            };
            pixel.source[channel] =
                encoding.decode(self.rng.next_index(codes) as u32) * self.rng.next_f32_in_range(0.5, 1.5);
            pixel.dest[channel] = self.rng.next_index(codes) as u32;
        }
        pixel
    }
}

/// Returns `fraction` times the difference between the values of `code + 1` and `code`.
fn compute_code_offset(encoding: Encoding, code: u32, fraction: f64) -> f64 {
    (f64::from(encoding.decode(code + 1)) - f64::from(encoding.decode(code))) * fraction
}
