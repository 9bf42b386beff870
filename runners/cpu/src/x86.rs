//! The x86 instructions that portable SIMD does not expose. Each function returns `None` at a level without them.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::prelude::*;

/// Defines `fn $name(simd, a, b)` on native vectors as bytes, from one intrinsic expression per level.
macro_rules! define_instruction {
    ($(#[$doc:meta])* fn $name:ident($a:ident, $b:ident) { $($level:ident, $as:ident, $vector:ident => $body:expr;)* }) => {
        $(#[$doc])*
        #[inline(always)]
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86 has a level to try"))]
        pub(crate) fn $name<S: Simd>(simd: S, $a: S::u8s, $b: S::u8s) -> Option<S::u8s> {
            $(
                #[cfg(target_arch = "x86_64")]
                if let Some(token) = simd.level().$as() {
                    type Vector = fearless_simd::$vector<fearless_simd::$level>;
                    fearless_simd::kernel!(
                        #[inline(always)]
                        fn run(token: $level, $a: Vector, $b: Vector) -> Vector {
                            let ($a, $b) = ($a.into(), $b.into());
                            $body.simd_into(token)
                        }
                    );
                    let [$a, $b] = [Vector::from_slice(token, $a.as_slice()), Vector::from_slice(token, $b.as_slice())];
                    return Some(S::u8s::from_slice(simd, run(token, $a, $b).as_slice()));
                }
            )*
            None
        }
    };
}

define_instruction! {
    /// The upper halves of the products of unsigned 16-bit lanes.
    fn multiply_high(a, b) {
        Avx512, as_avx512, u8x64 => _mm512_mulhi_epu16(a, b);
        Avx2, as_avx2, u8x32 => _mm256_mulhi_epu16(a, b);
        Sse2, as_sse2, u8x16 => _mm_mulhi_epu16(a, b);
    }
}

define_instruction! {
    /// Signed 16-bit lanes, clamped to bytes. Each block of 16 takes 8 from `a` and then 8 from `b`.
    fn pack_within_blocks(a, b) {
        Avx512, as_avx512, u8x64 => _mm512_packus_epi16(a, b);
        Avx2, as_avx2, u8x32 => _mm256_packus_epi16(a, b);
        Sse2, as_sse2, u8x16 => _mm_packus_epi16(a, b);
    }
}

define_instruction! {
    /// The f32 lanes of `a` and then `b`, as binary16 rounded toward zero.
    fn narrow_halves(a, b) {
        Avx512, as_avx512, u8x64 => _mm512_inserti64x4::<1>(
            _mm512_castsi256_si512(_mm512_cvtps_ph::<_MM_FROUND_TO_ZERO>(_mm512_castsi512_ps(a))),
            _mm512_cvtps_ph::<_MM_FROUND_TO_ZERO>(_mm512_castsi512_ps(b)),
        );
        Avx2, as_avx2, u8x32 => _mm256_set_m128i(
            _mm256_cvtps_ph::<_MM_FROUND_TO_ZERO>(_mm256_castsi256_ps(b)),
            _mm256_cvtps_ph::<_MM_FROUND_TO_ZERO>(_mm256_castsi256_ps(a)),
        );
    }
}

/// Decodes one vector of f32 from the binary16 values at the start of `bytes`.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, reason = "only x86 has a level to try"))]
pub(crate) fn widen_halves<S: Simd>(simd: S, bytes: &[u8]) -> Option<S::f32s> {
    #[cfg(target_arch = "x86_64")]
    {
        use fearless_simd::{Avx2, Avx512, f32x8, f32x16, kernel, u8x16, u8x32};
        kernel!(
            #[inline(always)]
            fn widen16(token: Avx512, bytes: &[u8]) -> f32x16<Avx512> {
                _mm512_cvtph_ps(u8x32::from_slice(token, &bytes[..32]).into()).simd_into(token)
            }
        );
        kernel!(
            #[inline(always)]
            fn widen8(token: Avx2, bytes: &[u8]) -> f32x8<Avx2> {
                _mm256_cvtph_ps(u8x16::from_slice(token, &bytes[..16]).into()).simd_into(token)
            }
        );
        if let Some(token) = simd.level().as_avx512() {
            return Some(S::f32s::from_slice(simd, widen16(token, bytes).as_slice()));
        }
        if let Some(token) = simd.level().as_avx2() {
            return Some(S::f32s::from_slice(simd, widen8(token, bytes).as_slice()));
        }
    }
    None
}
