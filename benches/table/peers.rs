//! Porter-Duff operators on premultiplied pixels, in pixman, tiny-skia and vello_cpu.

use fearless_simd::{Level, dispatch, prelude::*, u8x32};
use tiny_skia::{BlendMode, PixmapMut, PixmapPaint, PixmapRef, Transform};
use vello_cpu::fine::{FineKernel, U8Kernel};
use vello_cpu::peniko::{self, Compose, Mix};

use crate::images::{BlendWorkload, F32, Image};
use crate::pixman::{Operation, Pixman};

/// One operator, as each library names it.
#[derive(Clone, Copy)]
pub(crate) struct Operator {
    pub(crate) name: &'static str,
    pub(crate) equation: &'static str,
    names: (Operation, BlendMode, Compose),
}

pub(crate) const OVER: Operator = Operator {
    name: "OVER",
    equation: "ONE,INV_SRC_ALPHA,ADD",
    names: (Operation::Over, BlendMode::SourceOver, Compose::SrcOver),
};
pub(crate) const ATOP: Operator = Operator {
    name: "ATOP",
    equation: "DEST_ALPHA,INV_SRC_ALPHA,ADD",
    names: (Operation::Atop, BlendMode::SourceAtop, Compose::SrcAtop),
};
pub(crate) const XOR: Operator = Operator {
    name: "XOR",
    equation: "INV_DEST_ALPHA,INV_SRC_ALPHA,ADD",
    names: (Operation::Xor, BlendMode::Xor, Compose::Xor),
};
pub(crate) const ADD: Operator =
    Operator { name: "ADD", equation: "ONE,ONE,ADD", names: (Operation::Add, BlendMode::Plus, Compose::Plus) };

/// The libraries that can blend these images, by name.
pub(crate) fn build_workloads<'a>(
    pixman: &'a Pixman,
    operator: Operator,
    dest: &'a Image,
    source: &'a Image,
) -> Vec<(&'static str, BlendWorkload<'a>)> {
    let mut peers = vec![("pixman", pixman.composite(operator.names.0, dest, source))];
    if dest.format != F32 {
        peers.push(("tiny-skia", build_tiny_skia_workload(operator.names.1, dest, source)));
        peers.push(("vello_cpu", build_vello_workload(operator.names.2, dest, source)));
    }
    peers
}

/// tiny-skia has no pitch parameter, so it blends the same number of pixels in contiguous rows.
fn build_tiny_skia_workload<'a>(blend_mode: BlendMode, dest: &'a Image, source: &'a Image) -> BlendWorkload<'a> {
    let (width, height) = (dest.size.width as u32, dest.size.height as u32);
    let source = PixmapRef::from_bytes(source.bytes(), width, height).expect("it fits");
    let paint = PixmapPaint { blend_mode, ..PixmapPaint::default() };
    BlendWorkload::new(dest, move |dest| {
        let mut dest = PixmapMut::from_bytes(dest.bytes_mut(), width, height).expect("it fits");
        dest.draw_pixmap(0, 0, source, &paint, Transform::identity(), None);
    })
}

/// Runs only vello_cpu's inner loops, on the same number of contiguous pixels: no scene, image sampling or tile
/// packing.
fn build_vello_workload<'a>(compose: Compose, dest: &'a Image, source: &'a Image) -> BlendWorkload<'a> {
    #[inline(always)]
    fn blend<S: Simd>(simd: S, compose: Compose, dest: &mut [u8], source: &[u8]) {
        if compose == Compose::SrcOver {
            return <U8Kernel as FineKernel<S>>::alpha_composite_buffer(simd, dest, source, None);
        }
        let source = source.chunks_exact(32).map(|pixels| u8x32::from_slice(simd, pixels));
        U8Kernel::blend(simd, dest, 0, 0, source, peniko::BlendMode::new(Mix::Normal, compose), None, None);
    }
    let length = dest.size.pixel_count() * 4;
    BlendWorkload::new(dest, move |dest| {
        dispatch!(Level::new(), simd => blend(simd, compose, &mut dest.bytes_mut()[..length], &source.bytes()[..length]));
    })
}
