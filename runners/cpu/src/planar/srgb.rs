//! The sRGB transfer function as two lookup tables, both derived from the decoding formula.

use std::sync::LazyLock;

use fearless_simd::prelude::*;

/// The bits of 2^-13, below which everything encodes as 0.
const MIN_VALUE_BITS: u32 = (127 - 13) << 23;

pub(super) static TABLES: LazyLock<SrgbTables> = LazyLock::new(SrgbTables::new);

pub(super) struct SrgbTables {
    /// Each code's value.
    linear: [f32; 256],
    /// One entry per bucket of 2^16 consecutive f32 bit patterns from [`MIN_VALUE_BITS`]. A bucket contains at most one code
    /// boundary. The high half of an entry is the bucket's first code, and the low half is 2^16 minus the boundary's
    /// offset, so adding a value's low 16 bits carries into the high half exactly from the boundary on.
    codes: [u32; 2048],
}

impl SrgbTables {
    fn new() -> Self {
        // `starts[n]` is the smallest f32 at or above the midpoint of codes `n` and `n + 1`, as bits.
        let starts: [u32; 255] = std::array::from_fn(|code| {
            let midpoint = decode_to_linear(code as f64 + 0.5);
            (midpoint as f32).to_bits() + u32::from(f64::from(midpoint as f32) < midpoint)
        });
        let build_entry = |bucket: usize| {
            let first = MIN_VALUE_BITS + ((bucket as u32) << 16);
            let code = starts.partition_point(|&start| start <= first);
            let carry = starts.get(code).map_or(0, |next| (first + (1 << 16)).saturating_sub(*next));
            (code as u32) << 16 | carry
        };
        Self {
            linear: std::array::from_fn(|code| decode_to_linear(code as f64) as f32),
            codes: std::array::from_fn(build_entry),
        }
    }

    /// The value of the code in the low byte.
    #[inline(always)]
    pub(super) fn decode<S: Simd>(&self, simd: S, codes: S::u32s) -> S::f32s {
        S::f32s::from_fn(simd, |lane| self.linear[codes[lane] as usize % 256])
    }

    /// The code of a value that is not NaN.
    #[inline(always)]
    pub(super) fn encode<S: Simd>(&self, simd: S, values: S::f32s) -> S::u32s {
        let offset_bits = values.max(f32::from_bits(MIN_VALUE_BITS)).min(1.0).to_bits() - MIN_VALUE_BITS;
        let buckets = offset_bits >> 16;
        (S::u32s::from_fn(simd, |lane| self.codes[buckets[lane] as usize % 2048]) + (offset_bits & 0xffff)) >> 16
    }
}

/// The linear value at `code`, which may lie between two codes (FS 3.2.3.7).
fn decode_to_linear(code: f64) -> f64 {
    const KNEE: f64 = 0.04045 * 255.0;
    if code <= KNEE { code / (255.0 * 12.92) } else { (2.4 * ((code + 14.025) / 269.025).ln()).exp() }
}
