//! SplitMix64, implemented here because baselines need the same sequence on every platform and in every release.

pub(crate) struct Rng(u64);

impl Rng {
    pub(crate) const fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub(crate) const fn next_u64(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// An index in `0..limit`: the high 32 random bits, read as a fraction, times `limit`.
    pub(crate) const fn next_index(&mut self, limit: usize) -> usize {
        (((self.next_u64() >> 32) * limit as u64) >> 32) as usize
    }

    pub(crate) const fn next_bool(&mut self) -> bool {
        self.next_index(2) == 1
    }

    pub(crate) fn next_f32_in_range(&mut self, min: f32, max: f32) -> f32 {
        min + (max - min) * map_to_unit_interval(self.next_u64() as u32)
    }

    pub(crate) fn choose<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.next_index(items.len())]
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.next_index(last + 1));
        }
    }
}

/// Maps random `bits` to `0.0..=1.0`.
pub(crate) fn map_to_unit_interval(bits: u32) -> f32 {
    (bits >> 1) as i32 as f32 / (1_u32 << 31) as f32
}
