//! Sweeps: generators that enumerate every value.

use std::array;

use blendcheck_oracle::{ALPHA, Encoding};

use super::random;
use super::target_builder::{TargetBuilder, push_pixel};
use crate::rng::Rng;

/// The number of pixels in each state of a sweep.
pub(super) const PIXEL_COUNT: usize = 1 << 16;

/// A state holds every pair of alphas, each with three of the 2^16 pairs of colours.
pub(super) const UNORM8_PART_COUNT: u32 = (1_u32 << 16).div_ceil(3);

/// Appends every destination code of every channel, with random sources. For f32, it enumerates the upper 16 bits.
pub(super) fn append_every_destination(builder: &mut TargetBuilder, rng: &mut Rng) {
    // An odd stride is coprime to every power of two, so it visits every code, in a different order per channel.
    let orders: [(u32, u32); 4] = array::from_fn(|_| (rng.next_u64() as u32, rng.next_u64() as u32 | 1));
    let channels = builder.format.channels();
    for pixel in 0..PIXEL_COUNT as u32 {
        let random_bits = rng.next_u64() as u32;
        let codes = array::from_fn(|index| {
            let (start, stride) = orders[index];
            let code = start.wrapping_add(pixel.wrapping_mul(stride));
            let is_f32 = channels[index].is_some_and(|channel| channel.encoding == Encoding::Float32);
            if is_f32 { code << 16 | random_bits >> 16 } else { code }
        });
        push_pixel(&mut builder.dest, builder.format, codes, random_bits);
    }
    random::append_sources(builder, PIXEL_COUNT, rng);
}

/// One part of all 2^32 (S, S.a, D, D.a), on a target of four 8-bit channels.
///
/// S.a is the column and D.a the row. Each colour channel takes one of the part's pairs, shifted by the row and the
/// column, which for any pixel only reorders the pairs.
pub(super) fn append_every_unorm8(builder: &mut TargetBuilder, part: u32, rng: &mut Rng) {
    let values: [f32; 256] = array::from_fn(|code| Encoding::Unorm(8).decode(code as u32));
    let pairs: [[u8; 2]; 3] = array::from_fn(|channel| ((3 * part + channel as u32) as u16).to_le_bytes());
    let bytes = builder.format.channels().map(|channel| channel.map_or(0, |channel| channel.offset as usize / 8));
    let mut dest_row = [[0; 4]; 256];
    for (pixel, column) in dest_row.iter_mut().zip(0..=u8::MAX) {
        for (byte, [_, dest]) in bytes.into_iter().zip(pairs) {
            pixel[byte] = dest.wrapping_add(column);
        }
    }
    for row in 0..=u8::MAX {
        dest_row.iter_mut().for_each(|pixel| pixel[bytes[ALPHA]] = row);
        builder.dest.extend_from_slice(dest_row.as_flattened());
        let [r, g, b] = pairs.map(|[source, _]| values[usize::from(source.wrapping_add(row))]);
        for outputs in &mut builder.draws {
            outputs.source.extend(values.iter().map(|&alpha| [r, g, b, alpha]));
        }
    }
    for source1 in builder.draws.iter_mut().filter_map(|outputs| outputs.source1.as_mut()) {
        random::append_colors(source1, builder.format, PIXEL_COUNT, rng);
    }
}
