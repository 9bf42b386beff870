//! Loads and stores batches of four-channel float pixels.

use fearless_simd::prelude::*;

use crate::float::{load_vector, store_vector};
use crate::x86;

/// The number of vectors processed together, which amortizes the branches on the state.
pub(super) const BATCH_LENGTH: usize = 4;

pub(super) type Batch<S> = [<S as Simd>::f32s; BATCH_LENGTH];

/// The size of a pixel, as a const parameter. `HALF` is only for levels that pass [`supports_f16_conversion`].
pub(super) const F16_PIXEL_SIZE: usize = 8;
pub(super) const F32_PIXEL_SIZE: usize = 16;

#[inline(always)]
pub(super) fn supports_f16_conversion<S: Simd>(simd: S) -> bool {
    x86::widen_halves(simd, &[0; 32]).is_some()
}

#[inline(always)]
pub(super) fn load_batch<S: Simd, const SIZE: usize>(simd: S, bytes: &[u8]) -> Batch<S> {
    let mut batch = [S::f32s::splat(simd, 0.0); BATCH_LENGTH];
    for (index, vector) in batch.iter_mut().enumerate() {
        let bytes = &bytes[index * S::f32s::LEN / 4 * SIZE..];
        *vector = if SIZE == F16_PIXEL_SIZE {
            x86::widen_halves(simd, bytes).expect("the caller checked supports_f16_conversion")
        } else {
            load_vector(simd, bytes)
        };
    }
    batch
}

/// Stores `batch`, except for the bytes where `preserved_mask` is set.
#[inline(always)]
pub(super) fn store_batch<S: Simd, const SIZE: usize>(
    simd: S,
    batch: Batch<S>,
    preserved_mask: Option<S::mask8s>,
    bytes: &mut [u8],
) {
    for index in 0..BATCH_LENGTH * SIZE / F32_PIXEL_SIZE {
        let bytes = &mut bytes[index * S::u8s::LEN..];
        let new = match SIZE {
            F16_PIXEL_SIZE => x86::narrow_halves(simd, batch[2 * index].to_bytes(), batch[2 * index + 1].to_bytes())
                .expect("the caller checked supports_f16_conversion"),
            _ => batch[index].to_bytes(),
        };
        match preserved_mask {
            Some(preserved_mask) => {
                store_vector::<S, S::u8s>(preserved_mask.select(load_vector::<S, S::u8s>(simd, bytes), new), bytes)
            }
            None => store_vector::<S, _>(new, bytes),
        }
    }
}
