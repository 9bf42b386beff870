//! `flat` and `near-flat`: contents that a driver's framebuffer compression accepts.

use std::array;

use blendcheck_oracle::Encoding;

use super::destination::generate_ordinary_code;
use super::integer::convert_to_source;
use super::target_builder::{TargetBuilder, push_pixel};
use crate::number::get_source_encodings;
use crate::rng::Rng;

/// In `near-flat`, one code in this many differs from the base colour in its lowest bit.
const NOISE_PERIOD: usize = 4;
/// In `near-flat`, one pixel in this many has an unrelated colour, so that some blocks do not compress.
const OUTLIER_PERIOD: usize = 256;

/// Appends `count` pixels with one colour in the destination, and one in each source.
pub(super) fn append_pixels(builder: &mut TargetBuilder, count: usize, has_noise: bool, rng: &mut Rng) {
    let (format, padding) = (builder.format, rng.next_u64() as u32);
    let encodings = get_source_encodings(format);
    for codes in generate_codes(encodings, count, has_noise, rng) {
        push_pixel(&mut builder.dest, format, codes, padding);
    }
    // A narrow channel's codes would make alpha 0 or 1, so a blendable target's sources have 8 bits.
    let source_encodings = if format.is_integer() { encodings } else { [Encoding::Unorm(8); 4] };
    let decode_source = |encoding: Encoding, code| {
        if format.is_integer() { f32::from_bits(convert_to_source(encoding, code)) } else { encoding.decode(code) }
    };
    for colors in builder.iter_source_buffers() {
        for codes in generate_codes(source_encodings, count, has_noise, rng) {
            colors.push(array::from_fn(|channel| decode_source(source_encodings[channel], codes[channel])));
        }
    }
}

fn generate_codes(encodings: [Encoding; 4], count: usize, has_noise: bool, rng: &mut Rng) -> Vec<[u32; 4]> {
    let mut pixels = vec![encodings.map(|encoding| generate_ordinary_code(encoding, rng)); count];
    for codes in pixels.iter_mut().filter(|_| has_noise) {
        *codes = if rng.next_index(OUTLIER_PERIOD) == 0 {
            encodings.map(|encoding| generate_ordinary_code(encoding, rng))
        } else {
            codes.map(|code| code ^ u32::from(rng.next_index(NOISE_PERIOD) == 0))
        };
    }
    pixels
}
