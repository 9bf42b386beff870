//! A hash of a blender's outputs, for comparing two runs.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::simd::run_vectorized;
use crate::{Channel, Encoding, Format, Job};

/// A hash of `outputs`, each target's bytes after `job`, that ignores what is never judged: padding bits, and the
/// payload and sign of a NaN. It is the same on every platform.
pub fn hash_outputs(job: &Job, outputs: &[Vec<u8>]) -> u64 {
    job.iter_formats().zip(outputs).fold(0, |hash, (format, bytes)| {
        if format.padding().is_none() && !format.is_float() {
            return xxh3_64_with_seed(bytes, hash);
        }
        bytes.chunks(CHUNK).fold(hash, |hash, chunk| {
            let canonical = &mut [0; CHUNK][..chunk.len()];
            canonical.copy_from_slice(chunk);
            run_vectorized(
                #[inline(always)]
                || canonicalize(format, canonical),
            );
            xxh3_64_with_seed(canonical, hash)
        })
    })
}

/// The chunk size in bytes for canonicalization: a whole number of pixels in every format.
const CHUNK: usize = 4096;

/// Sets every bit of the padding and of each NaN.
#[inline(always)]
fn canonicalize(format: Format, bytes: &mut [u8]) {
    let nan_bits = |encoding: Encoding, code| if encoding.is_nan(code) { encoding.code_mask() } else { 0 };
    match (format.padding(), format.channels()) {
        (Some(Channel { offset, encoding }), _) if format.bytes_per_pixel() == 2 => {
            set_bits::<2>(bytes, |_| encoding.code_mask() << offset)
        }
        (Some(Channel { offset, encoding }), _) => set_bits::<4>(bytes, |_| encoding.code_mask() << offset),
        (_, [Some(Channel { encoding: Encoding::Float16, .. }), ..]) => {
            set_bits::<2>(bytes, |code| nan_bits(Encoding::Float16, code))
        }
        (_, [Some(Channel { encoding: Encoding::Float32, .. }), ..]) => {
            set_bits::<4>(bytes, |code| nan_bits(Encoding::Float32, code))
        }
        _ => {
            for (_, Channel { offset, encoding }) in format.iter_stored_channels() {
                set_bits::<4>(bytes, |word| nan_bits(encoding, word >> offset & encoding.code_mask()) << offset);
            }
        }
    }
}

/// Sets `bits(word)` in each little-endian word of `BYTES` bytes.
#[inline(always)]
fn set_bits<const BYTES: usize>(bytes: &mut [u8], bits: impl Fn(u32) -> u32) {
    for bytes in bytes.as_chunks_mut::<BYTES>().0 {
        let word = crate::planes::read_word(bytes);
        bytes.copy_from_slice(&(word | bits(word)).to_le_bytes()[..BYTES]);
    }
}
