//! Caches expensive generated pixels per format. Each state copies a seeded range of the cache.

use std::sync::OnceLock;

use blendcheck_oracle::{Format, Rgba};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::target_builder::{TargetBuilder, push_pixel};
use crate::rng::Rng;

/// The operands of one pixel.
#[derive(Clone, Copy)]
pub(super) struct PixelInputs {
    pub(super) source: Rgba,
    pub(super) source1: Rgba,
    pub(super) dest: [u32; 4],
}

#[derive(Default)]
pub(super) struct Pool {
    source: Vec<Rgba>,
    source1: Vec<Rgba>,
    dest: Vec<u8>,
}

/// One lazily initialized pool per format.
pub(super) struct PoolCache([OnceLock<Pool>; Format::ALL.len()]);

impl PoolCache {
    pub(super) const fn new() -> Self {
        Self([const { OnceLock::new() }; Format::ALL.len()])
    }

    pub(super) fn get(&self, format: Format, seed: usize, generate: fn(Format, &mut Rng) -> Vec<PixelInputs>) -> &Pool {
        self.0[format as usize].get_or_init(|| {
            let mut rng = Rng::new(xxh3_64_with_seed(format.name().as_bytes(), seed as u64));
            let mut pool = Pool::default();
            for pixel in generate(format, &mut rng) {
                pool.source.push(pixel.source);
                pool.source1.push(pixel.source1);
                push_pixel(&mut pool.dest, format, pixel.dest, rng.next_u64() as u32);
            }
            pool
        })
    }
}

impl Pool {
    /// Returns this pool and a random start index for `count` pixels.
    pub(super) fn choose_window(&self, count: usize, rng: &mut Rng) -> (&Self, usize) {
        (self, rng.next_index(self.source.len() - count + 1))
    }
}

impl TargetBuilder {
    /// Appends `count` pixels. `next` returns a pool and a start index for each draw; the first also supplies the
    /// destination.
    pub(super) fn append_from_pools<'a>(&mut self, count: usize, mut next: impl FnMut() -> (&'a Pool, usize)) {
        let first_window = next();
        self.append_dest_from_pool(count, first_window);
        for (draw, outputs) in self.draws.iter_mut().enumerate() {
            let (pool, start) = if draw == 0 { first_window } else { next() };
            outputs.source.extend_from_slice(&pool.source[start..][..count]);
            if let Some(source1) = &mut outputs.source1 {
                source1.extend_from_slice(&pool.source1[start..][..count]);
            }
        }
    }

    pub(super) fn append_dest_from_pool(&mut self, count: usize, (pool, start): (&Pool, usize)) {
        let size = self.format.bytes_per_pixel();
        self.dest.extend_from_slice(&pool.dest[start * size..][..count * size]);
    }
}
