//! Direct3D's f32 arithmetic, on vectors.

use fearless_simd::prelude::*;

/// 2^-50. Operands that are zero or at least this large produce no denormal product or sum. On a fixed-point target,
/// smaller ones cannot change a code, so they are read as zero, which avoids the processor's slow denormal path.
pub(crate) const MIN_SAFE_MAGNITUDE: f32 = f32::from_bits((127 - 50) << 23);

pub(crate) const SIGN_BIT: u32 = 1 << 31;

/// Loads a vector from the little-endian `bytes`, at any alignment.
#[inline(always)]
pub(crate) fn load_vector<S: Simd, V: SimdBase<S, ByteVector = S::u8s>>(simd: S, bytes: &[u8]) -> V {
    S::u8s::from_slice(simd, &bytes[..S::u8s::LEN]).bitcast()
}

/// The inverse of [`load_vector`].
#[inline(always)]
pub(crate) fn store_vector<S: Simd, V: SimdBase<S, ByteVector = S::u8s>>(vector: V, bytes: &mut [u8]) {
    vector.to_bytes().store_slice(&mut bytes[..S::u8s::LEN]);
}

/// Replaces denormals with signed zeros. The processor's flush-to-zero mode is not used, as it rounds differently just
/// below 2^-126.
#[inline(always)]
pub(crate) fn flush_denormals<S: Simd>(value: S::f32s) -> S::f32s {
    // With the fraction cleared, a value compares equal to zero exactly if its exponent field is zero.
    let without_fraction = S::f32s::from_bits(value.to_bits() & 0xff80_0000);
    without_fraction.simd_eq(0.0).select(without_fraction, value)
}

/// Clamps `value` to `min_value..=1`. NaN and magnitudes below [`MIN_SAFE_MAGNITUDE`] become 0.
#[inline(always)]
pub(crate) fn clamp<S: Simd>(simd: S, value: S::f32s, min_value: f32) -> S::f32s {
    value.abs().simd_ge(MIN_SAFE_MAGNITUDE).select(value, S::f32s::splat(simd, 0.0)).max(min_value).min(1.0)
}

/// Flips the sign of the lanes where `signs` holds [`SIGN_BIT`].
#[inline(always)]
pub(crate) fn flip_sign<S: Simd>(value: S::f32s, signs: S::u32s) -> S::f32s {
    S::f32s::from_bits(value.to_bits() ^ signs)
}

/// IEEE 754 `minimumNumber`: a NaN operand is ignored, and -0 is less than +0.
#[inline(always)]
pub(crate) fn min<S: Simd>(a: S::f32s, b: S::f32s) -> S::f32s {
    // Operands that compare equal have the same bits or are zeros, so their bitwise OR is -0 if either is.
    let bitwise_or = S::f32s::from_bits(a.to_bits() | b.to_bits());
    a.simd_eq(b).select(bitwise_or, (a.simd_lt(b) | b.is_nan()).select(a, b))
}

/// [`min`], or the maximum in the lanes where `signs` holds [`SIGN_BIT`].
#[inline(always)]
pub(crate) fn select_min_or_max<S: Simd>(a: S::f32s, b: S::f32s, signs: S::u32s) -> S::f32s {
    // max(a, b) = -min(-a, -b).
    flip_sign::<S>(min::<S>(flip_sign::<S>(a, signs), flip_sign::<S>(b, signs)), signs)
}
