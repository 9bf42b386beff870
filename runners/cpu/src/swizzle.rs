//! Byte shuffles that select a factor's channel from interleaved pixels.

use fearless_simd::{Level, prelude::*, u8x16};

/// The index that gives a zero byte, at every level that passes [`has_byte_shuffle`].
pub(crate) const ZERO_INDEX: u8 = 0x80;

/// Whether a shuffle within 16 bytes is one instruction at `level`. In dispatched code this is a compile-time constant.
#[inline(always)]
pub(crate) fn has_byte_shuffle(level: Level) -> bool {
    cfg_select! {
        any(target_arch = "x86", target_arch = "x86_64") => level.as_sse4_2().is_some(),
        _ => !level.is_fallback(),
    }
}

/// A vector in which `block` repeats.
#[inline(always)]
pub(crate) fn repeat_block<S: Simd>(simd: S, block: [u8; 16]) -> S::u8s {
    S::u8s::block_splat(u8x16::load_array(simd, block))
}

/// A vector in which these four lanes repeat.
#[inline(always)]
pub(crate) fn repeat_words<S: Simd>(simd: S, words: [u32; 4]) -> S::u8s {
    repeat_block(simd, bytemuck::cast(words))
}
