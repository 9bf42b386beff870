//! Pixels of 1 to 16 bytes, to and from planes of 32-bit words.

use fearless_simd::prelude::*;

use super::Plane;
use crate::float::{load_vector, store_vector};

/// Deinterleaves `length` vectors of pixels of `size` bytes: word `n` of each pixel goes to `words[n]`.
#[inline(always)]
pub(super) fn split_pixels<S: Simd>(
    simd: S,
    bytes: &[u8],
    size: usize,
    length: usize,
    words: &mut [Plane<S::u32s>; 4],
) {
    let (lanes, step) = (S::u32s::LEN, S::u8s::LEN);
    let groups = |size: usize| (0..length.min(super::PLANE_LENGTH)).zip(bytes.chunks_exact(lanes * size));
    let [first, second, third, fourth] = words;
    match size {
        1 => {
            for (index, bytes) in groups(1) {
                first[index] = S::u32s::from_fn(simd, |lane| bytes[lane].into());
            }
        }
        2 => {
            for (index, bytes) in groups(2) {
                first[index] = S::u32s::from_fn(simd, |lane| u16::from_le_bytes(bytes.as_chunks().0[lane]).into());
            }
        }
        4 => {
            for (index, bytes) in groups(4) {
                first[index] = load_vector(simd, bytes);
            }
        }
        8 => {
            for (index, bytes) in groups(8) {
                (first[index], second[index]) =
                    load_vector::<S, S::u32s>(simd, bytes)
                        .deinterleave(load_vector::<S, S::u32s>(simd, &bytes[step..]));
            }
        }
        _ => {
            for (index, bytes) in groups(16) {
                let low = load_vector::<S, S::u32s>(simd, bytes)
                    .deinterleave(load_vector::<S, S::u32s>(simd, &bytes[step..]));
                let high = load_vector::<S, S::u32s>(simd, &bytes[2 * step..])
                    .deinterleave(load_vector::<S, S::u32s>(simd, &bytes[3 * step..]));
                (first[index], third[index]) = low.0.deinterleave(high.0);
                (second[index], fourth[index]) = low.1.deinterleave(high.1);
            }
        }
    }
}

/// The inverse of [`split_pixels`].
#[inline(always)]
pub(super) fn join_pixels<S: Simd>(words: &[Plane<S::u32s>; 4], length: usize, size: usize, bytes: &mut [u8]) {
    let (lanes, step) = (S::u32s::LEN, S::u8s::LEN);
    let vectors = 0..length.min(super::PLANE_LENGTH);
    let [first, second, third, fourth] = words;
    match size {
        1 => {
            for (index, bytes) in vectors.zip(bytes.chunks_exact_mut(lanes)) {
                let halves = first[index].narrow(first[index]);
                bytes.copy_from_slice(&halves.narrow(halves).as_slice()[..lanes]);
            }
        }
        2 => {
            for (index, bytes) in vectors.zip(bytes.chunks_exact_mut(2 * lanes)) {
                bytes.copy_from_slice(&first[index].narrow(first[index]).to_bytes().as_slice()[..2 * lanes]);
            }
        }
        4 => {
            for (index, bytes) in vectors.zip(bytes.chunks_exact_mut(step)) {
                store_vector::<S, _>(first[index], bytes);
            }
        }
        8 => {
            for (index, bytes) in vectors.zip(bytes.chunks_exact_mut(2 * step)) {
                store_interleaved::<S>(first[index], second[index], bytes);
            }
        }
        _ => {
            for (index, bytes) in vectors.zip(bytes.chunks_exact_mut(4 * step)) {
                let (even, odd) = (first[index].interleave(third[index]), second[index].interleave(fourth[index]));
                store_interleaved::<S>(even.0, odd.0, bytes);
                store_interleaved::<S>(even.1, odd.1, &mut bytes[2 * step..]);
            }
        }
    }
}

#[inline(always)]
fn store_interleaved<S: Simd>(even: S::u32s, odd: S::u32s, bytes: &mut [u8]) {
    let (low, high) = even.interleave(odd);
    store_vector::<S, _>(low, bytes);
    store_vector::<S, _>(high, &mut bytes[S::u8s::LEN..]);
}
