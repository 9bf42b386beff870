//! Direct3D 9's multisample resolve.

use blendcheck_oracle::Format;

use crate::pixel_bits::PixelBits;

/// Returns the mean code of each channel over the `sample_count` images in `samples`, with halves rounded up.
///
/// `format` must be UNORM. Padding bits are those of sample 0.
pub(crate) fn resolve_images(format: Format, samples: &[u8], sample_count: usize) -> Vec<u8> {
    let (image_len, pixel_size) = (samples.len() / sample_count, format.bytes_per_pixel());
    let mut resolved = samples[..image_len].to_vec();
    for (index, pixel) in resolved.chunks_mut(pixel_size).enumerate() {
        let mut bits = PixelBits::load(pixel);
        let sample_bits =
            samples.chunks(image_len).map(|image| PixelBits::load(&image[index * pixel_size..][..pixel_size]));
        for (_, channel) in format.iter_stored_channels() {
            let sum: usize = sample_bits.clone().map(|sample| sample.get_code(channel) as usize).sum();
            let rounds_up = 2 * (sum % sample_count) >= sample_count;
            bits.set_code(channel, (sum / sample_count + usize::from(rounds_up)) as u32);
        }
        bits.store(pixel);
    }
    resolved
}
