//! Pixels for integer targets. `edges` gives bit patterns and out-of-range sources, and other generators random codes.

use blendcheck_oracle::{Encoding, Rgba};

use super::target_builder::{TargetBuilder, push_pixel};
use crate::number::{get_integer_range, get_source_encodings};
use crate::rng::Rng;

/// One pixel in this many has out-of-range sources. They are the same pixels in every draw, so that the others stay
/// judged under a profile that leaves such a source undefined.
const OUT_OF_RANGE_PERIOD: usize = 6;

pub(super) fn append_random_pixels(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    append_destinations(builder, count, |_| rng.next_u64() as u32);
    append_random_sources(builder, count, rng);
}

pub(super) fn append_random_sources(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    append_sources(builder, count, |_, encoding| convert_to_source(encoding, rng.next_u64() as u32));
}

pub(super) fn append_edge_pixels(builder: &mut TargetBuilder, count: usize, rng: &mut Rng) {
    append_destinations(builder, count, |encoding| generate_bit_pattern(encoding, rng));
    append_sources(builder, count, |pixel, encoding| {
        if pixel % OUT_OF_RANGE_PERIOD == OUT_OF_RANGE_PERIOD - 1 {
            generate_out_of_range_source(encoding, rng)
        } else {
            convert_to_source(encoding, generate_bit_pattern(encoding, rng))
        }
    });
}

/// The shader output whose value is that of the low bits of `bits`, read as a code.
pub(super) const fn convert_to_source(encoding: Encoding, bits: u32) -> u32 {
    encoding.widen_integer(bits & encoding.code_mask())
}

fn append_destinations(builder: &mut TargetBuilder, count: usize, mut generate_code: impl FnMut(Encoding) -> u32) {
    let encodings = get_source_encodings(builder.format);
    for _ in 0..count {
        push_pixel(&mut builder.dest, builder.format, encodings.map(&mut generate_code), 0);
    }
}

/// `generate_bits` takes the pixel's index and the channel's encoding.
fn append_sources(builder: &mut TargetBuilder, count: usize, mut generate_bits: impl FnMut(usize, Encoding) -> u32) {
    let encodings = get_source_encodings(builder.format);
    for colors in builder.iter_source_buffers() {
        let generate_color =
            |pixel| -> Rgba { encodings.map(|encoding| f32::from_bits(generate_bits(pixel, encoding))) };
        colors.extend((0..count).map(generate_color));
    }
}

/// Bits that the caller truncates to the width of `encoding`.
fn generate_bit_pattern(encoding: Encoding, rng: &mut Rng) -> u32 {
    let top_bit = 1 << (encoding.bit_count() - 1);
    let (single_bit, random_bits) = (1 << rng.next_index(encoding.bit_count() as usize), rng.next_u64() as u32);
    let extremes = [0, 1, u32::MAX, u32::MAX - 1, top_bit, top_bit - 1, top_bit + 1];
    let patterns = [0x5555_5555, 0xaaaa_aaaa, 0x0f0f_0f0f, 0xff00_ff00, single_bit, !single_bit, random_bits];
    // Values that a conversion to f32 rounds, and the bits of an f32 NaN, infinity or denormal.
    let float_hazards = [(1 << 24) + 1, !(1 << 24), 0x7f80_0001, 0xffc0_7c01, 0x7f80_0000, 0x007f_ffff, random_bits];
    let group = rng.choose(&[extremes, patterns, float_hazards]);
    rng.choose(&group)
}

/// A source outside the range of `encoding`. A 32-bit channel has none, and gets its extremes.
fn generate_out_of_range_source(encoding: Encoding, rng: &mut Rng) -> u32 {
    let (min, max) = get_integer_range(encoding).into_inner();
    let (modulus, random_bits) = (max - min + 1, i64::from(rng.next_u64() as u32));
    let values = [max + 1, min - 1, modulus + random_bits % modulus, i32::MAX.into(), i32::MIN.into(), random_bits];
    rng.choose(&values) as u32
}
