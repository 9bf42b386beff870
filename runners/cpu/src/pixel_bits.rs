//! One pixel of any format as an integer, for the scalar paths.

use blendcheck_oracle::Channel;

/// The bits of a pixel, with its first byte lowest.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PixelBits(u128);

impl PixelBits {
    pub(crate) fn load(pixel: &[u8]) -> Self {
        Self(pixel.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
    }

    pub(crate) fn store(self, pixel: &mut [u8]) {
        pixel.copy_from_slice(&self.0.to_le_bytes()[..pixel.len()]);
    }

    pub(crate) const fn get_code(self, channel: Channel) -> u32 {
        (self.0 >> channel.offset) as u32 & channel.encoding.code_mask()
    }

    /// Replaces the code of `channel` with the low bits of `code`.
    pub(crate) const fn set_code(&mut self, channel: Channel, code: u32) {
        let changed_bits = (self.get_code(channel) ^ code) & channel.encoding.code_mask();
        self.0 ^= (changed_bits as u128) << channel.offset;
    }
}
