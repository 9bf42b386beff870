//! Seeded images, and workloads that run the kernel on them.

use blendcheck_cpu::{Blender, SimdLevel, Source, Surface};
use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Rgba, Target};
use fastrand::Rng;

use crate::timing::Workload;

pub(crate) const F32: Format = Format::R32G32B32A32Float;

/// The two widest SIMD levels: AVX2 is compared with AVX-512.
pub(crate) fn iter_simd_levels() -> impl Iterator<Item = SimdLevel> {
    SimdLevel::available().into_iter().take(2)
}

/// Premultiplied and translucent, so that no peer can skip a pixel.
pub(crate) fn generate_translucent_color(rng: &mut Rng) -> Rgba {
    let alpha = 0.02 + 0.96 * rng.f32();
    [alpha * rng.f32(), alpha * rng.f32(), alpha * rng.f32(), alpha]
}

/// Half the values are NaN, infinite, denormal, or small enough to give a denormal product.
pub(crate) fn generate_special_color(rng: &mut Rng) -> Rgba {
    generate_translucent_color(rng).map(|value| {
        [f32::NAN, f32::INFINITY, 1e-40, 1e-20, 1e-6].get(rng.usize(..10)).map_or(value, |&special| special)
    })
}

/// Blending on, in the newest API that has `format`, from two `SRC,DEST,OP`.
pub(crate) fn build_state(format: Format, color: &str, alpha: &str) -> BlendState {
    let api = if format.exists_in(Api::D3d12) { Api::D3d12 } else { Api::D3d9Ex };
    BlendState::blending(api, color.parse().expect("an equation"), alpha.parse().expect("an equation"))
}

/// OVER from a source that is not premultiplied.
pub(crate) fn build_over_state(format: Format) -> BlendState {
    build_state(format, "SRC_ALPHA,INV_SRC_ALPHA,ADD", "ONE,INV_SRC_ALPHA,ADD")
}

/// A square job that draws `state` `draw_count` times, each with a different translucent source.
pub(crate) fn build_job(format: Format, state: BlendState, side: u32, draw_count: usize) -> Job {
    let (mut rng, size) = (Rng::with_seed(2), Size::without_padding(side as usize, side as usize));
    let target = Target { format, bytes: Image::new(format, size, 1, generate_translucent_color).bytes().to_vec() };
    let draw = |_| Draw::new(state, (0..size.pixel_count()).map(|_| generate_translucent_color(&mut rng)).collect());
    Job { width: side, height: side, targets: vec![target], draws: (0..draw_count).map(draw).collect() }
}

/// A surface's size, and the pixels of padding after each row.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) padding: usize,
}

impl Size {
    pub(crate) const fn without_padding(width: usize, height: usize) -> Self {
        Self { width, height, padding: 0 }
    }

    pub(crate) const fn pixel_count(self) -> usize {
        self.width * self.height
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}{}", self.width, self.height, if self.padding > 0 { " padded" } else { "" })
    }
}

/// An image aligned to a cache line, so that timings do not depend on the allocator's addresses.
pub(crate) struct Image {
    pub(crate) format: Format,
    pub(crate) size: Size,
    storage: Vec<u8>,
}

impl Image {
    const CACHE_LINE_SIZE: usize = 64;

    pub(crate) fn new(format: Format, size: Size, seed: u64, color: fn(&mut Rng) -> Rgba) -> Self {
        // A large image repeats this pattern.
        let (mut rng, count) = (Rng::with_seed(seed), size.pixel_count().min(1 << 14));
        let mut pattern = vec![0; count * format.bytes_per_pixel()];
        (0..count).for_each(|pixel| format.write_codes(&mut pattern, pixel, format.encode(color(&mut rng))));
        let length = (size.width + size.padding) * size.height * format.bytes_per_pixel();
        let mut image = Self { format, size, storage: vec![0; length + Self::CACHE_LINE_SIZE] };
        image.bytes_mut().chunks_mut(pattern.len()).for_each(|part| part.copy_from_slice(&pattern[..part.len()]));
        image
    }

    pub(crate) const fn pitch(&self) -> usize {
        (self.size.width + self.size.padding) * self.format.bytes_per_pixel()
    }

    fn aligned_range(&self) -> std::ops::Range<usize> {
        let start = self.storage.as_ptr().align_offset(Self::CACHE_LINE_SIZE);
        start..start + self.storage.len() - Self::CACHE_LINE_SIZE
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.storage[self.aligned_range()]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        let span = self.aligned_range();
        &mut self.storage[span]
    }

    /// Every pixel's values, without the padding.
    pub(crate) fn iter_values(&self) -> impl Iterator<Item = Rgba> {
        let rows = self.bytes().chunks(self.pitch());
        rows.flat_map(|row| (0..self.size.width).map(|x| self.format.decode(self.format.read_codes(row, x))))
    }

    fn as_source(&self) -> Source<'_> {
        let new = if self.format == F32 { Source::rgba_bytes } else { Source::stored };
        new(self.bytes(), self.pitch())
    }

    /// Blends `sources` into this image.
    pub(crate) fn blend(&mut self, blender: &Blender, sources: [&Self; 2]) {
        let (Size { width, height, .. }, pitch) = (self.size, self.pitch());
        let mut surface = Surface::new(self.format, width, height, pitch, self.bytes_mut()).expect("it fits");
        blender.blend(&mut surface, sources[0].as_source(), Some(sources[1].as_source())).expect("the state is valid");
    }
}

impl Clone for Image {
    fn clone(&self) -> Self {
        let mut copy = Self { storage: vec![0; self.storage.len()], ..*self };
        copy.bytes_mut().copy_from_slice(self.bytes());
        copy
    }
}

/// A workload that blends into a copy of an image.
pub(crate) struct BlendWorkload<'a> {
    original: &'a Image,
    pub(crate) dest: Image,
    step: Box<dyn FnMut(&mut Image) + 'a>,
}

impl<'a> BlendWorkload<'a> {
    pub(crate) fn new(original: &'a Image, step: impl FnMut(&mut Image) + 'a) -> Self {
        Self { original, dest: original.clone(), step: Box::new(step) }
    }

    /// The kernel on one thread.
    pub(crate) fn from_blender(original: &'a Image, blender: Blender, sources: [&'a Image; 2]) -> Self {
        let blender = blender.single_threaded();
        Self::new(original, move |dest| dest.blend(&blender, sources))
    }

    /// The kernel at each of [`iter_simd_levels`].
    pub(crate) fn build_for_each_level(original: &'a Image, blender: Blender, sources: [&'a Image; 2]) -> Vec<Self> {
        iter_simd_levels().map(|level| Self::from_blender(original, blender.level(level), sources)).collect()
    }
}

impl Workload for BlendWorkload<'_> {
    fn reset(&mut self) {
        self.dest.bytes_mut().copy_from_slice(self.original.bytes());
    }

    fn run(&mut self) {
        (self.step)(&mut self.dest);
    }
}
