//! Runs plain loops with the machine's vector instructions. The compiler does the vectorising.

/// Calls `work` compiled for AVX2 where the machine has it. Only code inlined into `work` uses AVX2, so mark the
/// closure
/// and what it calls `#[inline(always)]`.
#[inline(always)]
pub(crate) fn run_vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let Some(avx2) = fearless_simd::Level::new().as_avx2() {
        return fearless_simd::Simd::vectorize(avx2, work);
    }
    work()
}

/// Expands `$body` once for each variant of the encoding in `$encoding`, so that a loop inside it holds no `match`.
macro_rules! for_encoding {
    ($encoding:ident => $body:expr) => {
        $crate::simd::for_encoding!($encoding => $body; Unorm(bits), Snorm(bits), Srgb8, Float10, Float11, Float16, Float32, Uint(bits), Sint(bits))
    };
    ($encoding:ident => $body:expr; $($variant:ident $(($bits:ident))?),*) => {
        match $encoding {
            $($crate::Encoding::$variant $(($bits))? => {
                let $encoding = $crate::Encoding::$variant $(($bits))?;
                $body
            })*
        }
    };
}
pub(crate) use for_encoding;
