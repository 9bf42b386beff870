//! Moves a block of pixels between their packed bytes and planes, on which loops vectorise.

use crate::Channel;

/// Pixels in a block: few enough that every plane of a blend stays in the first-level cache.
pub(crate) const BLOCK: usize = 128;

/// One value for each pixel of a block.
pub(crate) type Plane<T = f32> = [T; BLOCK];

/// A block's pixels, a plane for each 32-bit word of a pixel. No channel straddles two words.
#[repr(align(32))]
pub(crate) struct Words {
    planes: [Plane<u32>; 4],
    bytes_per_pixel: usize,
    len: usize,
}

impl Words {
    pub(crate) const fn new(bytes_per_pixel: usize) -> Self {
        Self { planes: [[0; BLOCK]; 4], bytes_per_pixel, len: 0 }
    }

    /// Unpacks up to [`BLOCK`] pixels from `bytes`.
    #[inline(always)]
    pub(crate) fn unpack_pixels(&mut self, bytes: &[u8]) {
        self.len = bytes.len() / self.bytes_per_pixel;
        match self.bytes_per_pixel {
            1 => self.split_words::<1, 1>(bytes),
            2 => self.split_words::<2, 1>(bytes),
            4 => self.split_words::<4, 1>(bytes),
            8 => self.split_words::<4, 2>(bytes),
            _ => self.split_words::<4, 4>(bytes),
        }
    }

    /// The inverse of [`unpack`](Self::unpack).
    #[inline(always)]
    pub(crate) fn pack_pixels(&self, bytes: &mut [u8]) {
        match self.bytes_per_pixel {
            1 => self.join_words::<1, 1>(bytes),
            2 => self.join_words::<2, 1>(bytes),
            4 => self.join_words::<4, 1>(bytes),
            8 => self.join_words::<4, 2>(bytes),
            _ => self.join_words::<4, 4>(bytes),
        }
    }

    #[inline(always)]
    fn split_words<const BYTES: usize, const WORDS: usize>(&mut self, bytes: &[u8]) {
        let pixels = bytes.as_chunks::<BYTES>().0.as_chunks::<WORDS>().0;
        for (position, pixel) in (0..BLOCK).zip(pixels) {
            for (plane, word) in self.planes.iter_mut().zip(pixel) {
                plane[position] = read_word(word);
            }
        }
    }

    #[inline(always)]
    fn join_words<const BYTES: usize, const WORDS: usize>(&self, bytes: &mut [u8]) {
        let pixels = bytes.as_chunks_mut::<BYTES>().0.as_chunks_mut::<WORDS>().0;
        for (position, pixel) in (0..BLOCK).zip(pixels) {
            for (plane, word) in self.planes.iter().zip(pixel) {
                word.copy_from_slice(&plane[position].to_le_bytes()[..BYTES]);
            }
        }
    }

    /// Each pixel's code for `channel`.
    #[inline(always)]
    pub(crate) fn iter_codes(&self, channel: Channel) -> impl Iterator<Item = u32> {
        let (shift, mask) = (channel.offset % 32, channel.encoding.code_mask());
        self.planes[channel.offset as usize / 32][..self.len].iter().map(move |word| word >> shift & mask)
    }

    /// Sets each pixel's code for `channel` from its value, leaving the other bits.
    #[inline(always)]
    pub(crate) fn set_codes<T: Copy>(&mut self, channel: Channel, values: &Plane<T>, code: impl Fn(T) -> u32) {
        let shift = channel.offset % 32;
        let mask = channel.encoding.code_mask() << shift;
        for (word, &value) in self.planes[channel.offset as usize / 32][..self.len].iter_mut().zip(values) {
            *word = *word & !mask | code(value) << shift & mask;
        }
    }
}

/// Up to four bytes as a little-endian number.
#[inline(always)]
pub(crate) fn read_word<const BYTES: usize>(bytes: &[u8; BYTES]) -> u32 {
    let mut padded = [0; 4];
    padded[..BYTES].copy_from_slice(bytes);
    u32::from_le_bytes(padded)
}
