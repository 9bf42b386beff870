//! Widens bytes to 16-bit lanes, and narrows them through a division by 255.

use fearless_simd::prelude::*;

use crate::swizzle::{ZERO_INDEX, repeat_block};
use crate::x86;

/// The first eight bytes of each block of 16, and the last eight, as 16-bit lanes.
pub(super) type Wide<S> = [<S as Simd>::u16s; 2];

/// A byte shuffle that also widens.
#[derive(Clone, Copy)]
pub(super) struct WideningShuffle<S: Simd>([S::u8s; 2]);

impl<S: Simd> WideningShuffle<S> {
    /// Lane `n` of each block gets the byte at `indices[n]`.
    #[inline(always)]
    pub(super) fn from_indices(simd: S, indices: [u8; 16]) -> Self {
        let mut halves = [[ZERO_INDEX; 16]; 2];
        for (lane, index) in indices.into_iter().enumerate() {
            halves[lane / 8][2 * (lane % 8)] = index;
        }
        Self([repeat_block(simd, halves[0]), repeat_block(simd, halves[1])])
    }

    #[inline(always)]
    pub(super) fn apply(self, bytes: S::u8s) -> Wide<S> {
        [bytes.swizzle_dyn_within_blocks(self.0[0]).bitcast(), bytes.swizzle_dyn_within_blocks(self.0[1]).bitcast()]
    }
}

#[inline(always)]
pub(super) fn widen_bytes<S: Simd>(simd: S, bytes: S::u8s) -> Wide<S> {
    WideningShuffle::from_indices(simd, [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]).apply(bytes)
}

#[inline(always)]
pub(super) fn multiply_widening<S: Simd>(simd: S, bytes: S::u8s, factors: Wide<S>) -> Wide<S> {
    let wide = widen_bytes(simd, bytes);
    [wide[0] * factors[0], wide[1] * factors[1]]
}

/// `min(round(x / 255), 255)` for any 16-bit `x`.
#[inline(always)]
pub(super) fn divide_by_255<S: Simd>(simd: S, wide: Wide<S>) -> S::u8s {
    let (low, high) = (compute_rounded_quotient(simd, wide[0]), compute_rounded_quotient(simd, wide[1]));
    match x86::pack_within_blocks(simd, low.to_bytes(), high.to_bytes()) {
        Some(bytes) => bytes,
        // On other architectures a vector is a single 16-byte block, so a plain narrowing keeps the lane order.
        None => low.saturating_narrow(high),
    }
}

/// `(x + 128) * 257 / 2^16`, which is `round(x / 255)` up to 255 × 255, and 255 or 256 past that.
#[inline(always)]
fn compute_rounded_quotient<S: Simd>(simd: S, x: S::u16s) -> S::u16s {
    // 1/255 = 257/65535, which 257/65536 approximates from below. Adding 128 in place of 127.5 both rounds to nearest
    // and compensates for that error, which is less than 1/255 up to 255 × 255. The unit test checks every `x`.
    let biased = x.saturating_add(128);
    match x86::multiply_high(simd, biased.to_bytes(), S::u16s::splat(simd, 257).to_bytes()) {
        Some(quotient) => quotient.bitcast(),
        // y * 257 / 2^16 = (y + y / 256) / 256, which stays within 16 bits.
        None => biased.saturating_add(biased >> 8) >> 8,
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::SimdLevel;

    #[test]
    fn divides_every_u16_exactly() {
        for (level, x) in SimdLevel::available().into_iter().flat_map(|level| (0..=u16::MAX).map(move |x| (level, x))) {
            let quotient = dispatch!(level.0, simd => divide_scalar(simd, x));
            assert_eq!(f64::from(quotient), (f64::from(x) / 255.0).round().min(255.0), "{x} at {level}");
        }
    }

    #[inline(always)]
    fn divide_scalar<S: Simd>(simd: S, x: u16) -> u8 {
        divide_by_255(simd, [S::u16s::splat(simd, x); 2])[usize::from(x) % S::u8s::LEN]
    }
}
