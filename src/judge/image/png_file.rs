//! PNG files.

use std::io::{BufRead, Seek};

use blendcheck_oracle::{Channel, Encoding};
use png::{BitDepth, ColorType, Decoder, Transformations};

use super::{Image, PixelLayout, ReadError, check_size};

pub(super) fn read_png(reader: impl BufRead + Seek) -> Result<Image, ReadError> {
    let mut decoder = Decoder::new(reader);
    // Palettes, tRNS chunks and depths below 8 become whole 8-bit or 16-bit channels. Gamma and profiles are ignored.
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let size = decoder.read_header_info()?.size().into();
    check_size(size)?;
    let mut reader = decoder.read_info()?;
    if reader.info().is_animated() {
        return Err("expected one image, found an animated PNG".into());
    }
    let (color_type, bit_depth) = reader.output_color_type();
    let sample_indices = match color_type {
        ColorType::Grayscale => [Some(0), Some(0), Some(0), None],
        ColorType::GrayscaleAlpha => [Some(0), Some(0), Some(0), Some(1)],
        ColorType::Rgb | ColorType::Indexed => [Some(0), Some(1), Some(2), None],
        ColorType::Rgba => [Some(0), Some(1), Some(2), Some(3)],
    };
    let bit_count = bit_depth as u32;
    let create_channel = |index: u32| Channel { offset: index * bit_count, encoding: Encoding::Unorm(bit_count) };
    let layout = PixelLayout {
        bytes_per_pixel: color_type.samples() * bit_count as usize / 8,
        channels: sample_indices.map(|index| index.map(create_channel)),
        is_untyped: true,
    };
    let mut image = Image::allocate(size, layout)?;
    reader.next_frame(image.get_pixel_bytes_mut())?;
    if bit_depth == BitDepth::Sixteen {
        // PNG is big-endian.
        image.get_pixel_bytes_mut().as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.swap(0, 1));
    }
    Ok(image)
}
