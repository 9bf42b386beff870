//! Converts one channel between its stored bits and f32, with one loop per encoding.

use blendcheck_oracle::{Channel, Encoding};
use fearless_simd::prelude::*;

use super::srgb;
use crate::float::{SIGN_BIT, clamp, flush_denormals};
use crate::plan::BlendPlan;

/// The conversion applied to an f32 input before blending. Narrower encodings need none.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InputConversion {
    /// A fixed-point target clamps, from this value up to 1.
    Clamp(f32),
    /// Arithmetic on a float target flushes denormals.
    Flush,
    /// With blending off, a float target receives the value unchanged.
    Unchanged,
}

impl InputConversion {
    pub(super) fn new(plan: &BlendPlan) -> Self {
        match plan.format.clamp_range() {
            Some((min_value, _)) => Self::Clamp(min_value),
            None if plan.is_copy() => Self::Unchanged,
            None => Self::Flush,
        }
    }
}

/// Assigns `$value` to each element of `$outputs`, with `$input` bound to the corresponding element of `$inputs`.
macro_rules! map_plane {
    ($inputs:expr => $outputs:expr, |$input:ident, $output:ident| $value:expr) => {
        for (&$input, $output) in $inputs.iter().zip($outputs) {
            *$output = $value;
        }
    };
}

/// Reads `channel` from the word that holds it.
#[inline(always)]
pub(super) fn decode_channel<S: Simd>(
    simd: S,
    channel: Channel,
    conversion: InputConversion,
    words: &[S::u32s],
    values: &mut [S::f32s],
) {
    let Channel { offset, encoding } = channel;
    let (shift, bits, mask) = (offset % 32, encoding.bit_count(), encoding.code_mask());
    match (encoding, conversion) {
        (Encoding::Uint(_) | Encoding::Sint(_), _) => unreachable!("an integer format is never blended"),
        (Encoding::Unorm(_), _) => {
            let divisor = Divisor::new(encoding.max_code());
            map_plane!(words => values, |word, value| divisor.divide::<S>((word >> shift & mask).bitcast()));
        }
        (Encoding::Snorm(_), _) => {
            let divisor = Divisor::new(encoding.max_code());
            map_plane!(words => values, |word, value| {
                // Shift the field to the top, then sign-extend it with an arithmetic shift.
                let code = (word << (32 - shift - bits)).bitcast::<S::i32s>() >> (32 - bits);
                divisor.divide::<S>(code).max(-1.0)
            });
        }
        (Encoding::Srgb8, _) => {
            let tables = &*srgb::TABLES;
            map_plane!(words => values, |word, value| tables.decode(simd, word >> shift));
        }
        (Encoding::Float10 | Encoding::Float11, _) => {
            // These are binary16 without the sign bit and the low fraction bits.
            map_plane!(words => values, |word, value| widen_half::<S>((word >> shift & mask) << (15 - bits)));
        }
        (Encoding::Float16, _) => map_plane!(words => values, |word, value| widen_half::<S>(word >> shift)),
        (Encoding::Float32, InputConversion::Clamp(min_value)) => {
            map_plane!(words => values, |word, value| clamp(simd, word.bitcast(), min_value));
        }
        (Encoding::Float32, InputConversion::Flush) => {
            map_plane!(words => values, |word, value| flush_denormals::<S>(word.bitcast()))
        }
        (Encoding::Float32, InputConversion::Unchanged) => map_plane!(words => values, |word, value| word.bitcast()),
    }
}

/// Replaces `channel` in the word that holds it. On a fixed-point target, `values` must not contain NaN.
#[inline(always)]
pub(super) fn encode_channel<S: Simd>(simd: S, channel: Channel, values: &[S::f32s], words: &mut [S::u32s]) {
    let Channel { offset, encoding } = channel;
    let (shift, mask) = (offset % 32, encoding.code_mask());
    let other_bits_mask = !(mask << shift);
    match encoding {
        Encoding::Uint(_) | Encoding::Sint(_) => unreachable!("an integer format is never blended"),
        Encoding::Unorm(_) | Encoding::Snorm(_) => {
            let min_value = if matches!(encoding, Encoding::Snorm(_)) { -1.0 } else { 0.0 };
            let max = encoding.max_code();
            map_plane!(values => words, |value, word| {
                *word & other_bits_mask | (round_to_code::<S>(value.max(min_value).min(1.0), max) & mask) << shift
            });
        }
        Encoding::Srgb8 => {
            let tables = &*srgb::TABLES;
            map_plane!(values => words, |value, word| *word & other_bits_mask | tables.encode(simd, value) << shift);
        }
        Encoding::Float10 | Encoding::Float11 => map_plane!(values => words, |value, word| {
            let magnitude = narrow_half(simd, value.max(0.0).abs()) >> (15 - encoding.bit_count());
            *word & other_bits_mask | value.is_nan().select(S::u32s::splat(simd, mask), magnitude) << shift
        }),
        Encoding::Float16 => {
            map_plane!(values => words, |value, word| *word & other_bits_mask | narrow_half(simd, value) << shift)
        }
        Encoding::Float32 => map_plane!(values => words, |value, word| value.to_bits()),
    }
}

/// Divides by the maximum code M with two multiplications: `high + low` is 1 / M to 48 bits, which is enough to round
/// `k / M` correctly for every code `k`.
#[derive(Clone, Copy)]
struct Divisor {
    high: f32,
    low: f32,
}

impl Divisor {
    #[inline(always)]
    fn new(max: u32) -> Self {
        let reciprocal = 1.0 / f64::from(max);
        let high = reciprocal as f32;
        Self { high, low: (reciprocal - f64::from(high)) as f32 }
    }

    #[inline(always)]
    fn divide<S: Simd>(self, code: S::i32s) -> S::f32s {
        let code: S::f32s = code.to_float();
        code.mul_add_precise(self.high, code * self.low)
    }
}

/// The integer nearest to the exact product `value * max`, in the low bits.
///
/// In `2^23..2^24` the f32 spacing is 1, so a fused add to 1.5 × 2^23 rounds the product once, to an integer with ties
/// to even, and leaves it in the low bits in two's complement. As `max` is odd, ties occur only at a `value` of ±0.5,
/// where the even neighbour is the one away from zero. The exception is a `max` of 1, which an odd addend corrects.
#[inline(always)]
fn round_to_code<S: Simd>(value: S::f32s, max: u32) -> S::u32s {
    let odd = u32::from(max == 1);
    value.mul_add_precise(max as f32, ((3 << 22) + odd) as f32).to_bits() - odd
}

/// The difference between the exponent biases of f32 and binary16, shifted to the f32 exponent field.
const BIAS_DIFFERENCE: u32 = (127 - 15) << 23;

/// Decodes the binary16 in the low 16 bits of `code`.
#[inline(always)]
fn widen_half<S: Simd>(code: S::u32s) -> S::f32s {
    let magnitude = (code & 0x7fff).bitcast::<S::i32s>();
    // Normal: align the fields with f32's and adjust the bias. Denormal: the code times 2^-24. Inf and NaN: a second
    // bias adjustment moves the exponent from 143 to 255.
    let normal = ((code & 0x7fff) << 13) + BIAS_DIFFERENCE;
    let denormal = magnitude.to_float::<S::f32s>() * (1.0 / (1 << 24) as f32);
    let bits = magnitude.simd_gt(0x7bff).select(normal + BIAS_DIFFERENCE, normal);
    S::f32s::from_bits(magnitude.simd_lt(0x400).select(denormal.to_bits(), bits) | code << 16 & SIGN_BIT)
}

/// Encodes `value` as binary16, rounding toward zero.
#[inline(always)]
fn narrow_half<S: Simd>(simd: S, value: S::f32s) -> S::u32s {
    let magnitude = value.abs().bitcast::<S::i32s>();
    // The shift truncates the fraction. A finite overflow saturates at the largest finite code, 0x7bff.
    let normal = ((magnitude - BIAS_DIFFERENCE as i32) >> 13).min(0x7bff);
    // Adding 24 to the exponent multiplies by 2^24, so truncating to an integer gives the denormal code. The input is
    // capped at 2^-14, from where `normal` is the greater, so `max` selects the right one.
    let denormal = (magnitude.min((127 - 14) << 23) + (24 << 23)).bitcast::<S::f32s>().to_int::<S::i32s>();
    // A NaN keeps its high payload bits and becomes quiet. Inf stays Inf.
    let special = value.is_nan().select(magnitude >> 13 & 0x3ff | 0x7e00, S::i32s::splat(simd, 0x7c00));
    let code = magnitude.simd_gt(0x7f7f_ffff).select(special, normal.max(denormal));
    code.bitcast::<S::u32s>() | value.to_bits() >> 16 & 0x8000
}
