//! OpenEXR files.

use std::io::{Read, Seek};

use blendcheck_oracle::{ALPHA, CHANNEL_NAMES, Channel, Encoding};
use exr::block::reader::ChunksReader;
use exr::math::Vec2;
use exr::meta::MetaData;
use exr::meta::attribute::SampleType;
use exr::meta::header::Header;

use super::{Image, PixelLayout, ReadError, check_size};

/// The name of a grey image's only colour channel.
const LUMINANCE_NAME: &str = "Y";

/// Reads the data window of the largest level, block by block, so that the image is in memory only once.
pub(super) fn read_exr(mut reader: impl Read + Seek) -> Result<Image, ReadError> {
    // The block reader allocates from the header, so the header is checked first.
    let metadata = MetaData::read_from_buffered(&mut reader, false)?;
    let [header] = &metadata.headers[..] else {
        return Err(format!("expected one image, found {} parts", metadata.headers.len()).into());
    };
    let size = [header.layer_size.0, header.layer_size.1].map(|side| u32::try_from(side).unwrap_or(u32::MAX));
    check_size(size)?;
    let (layout, byte_offsets) = build_layout(header)?;
    let mut image = Image::allocate(size, layout)?;

    reader.rewind()?;
    let chunks = exr::block::read(reader, false)?.filter_chunks(true, |_, _, block| block.level == Vec2(0, 0))?;
    let mut missing_pixel_count = header.layer_size.area();
    chunks.decompress_sequential(true, |_, block| {
        missing_pixel_count = missing_pixel_count.saturating_sub(block.index.pixel_size.area());
        for line in block.lines(&header.channels) {
            let Some(byte_offset) = byte_offsets[line.location.channel] else { continue };
            let Vec2(x, y) = line.location.position;
            let row = &mut image.bytes[(y * size[0] as usize + x) * layout.bytes_per_pixel + byte_offset..];
            match header.channels.list[line.location.channel].sample_type {
                SampleType::F16 => scatter_samples::<2>(line.value, row, layout.bytes_per_pixel),
                SampleType::F32 | SampleType::U32 => scatter_samples::<4>(line.value, row, layout.bytes_per_pixel),
            }
        }
        Ok(())
    })?;
    if missing_pixel_count > 0 {
        return Err(format!("the file is incomplete: {missing_pixel_count} pixels are in no block").into());
    }
    Ok(image)
}

/// Copies consecutive `samples` of `SIZE` bytes to `output`, `stride` bytes apart.
fn scatter_samples<const SIZE: usize>(samples: &[u8], output: &mut [u8], stride: usize) {
    for (index, sample) in samples.as_chunks::<SIZE>().0.iter().enumerate() {
        output[index * stride..][..SIZE].copy_from_slice(sample);
    }
}

/// Returns the interleaved layout of the colour channels, and each file channel's byte offset in it.
fn build_layout(header: &Header) -> Result<(PixelLayout, Vec<Option<usize>>), ReadError> {
    let descriptions = &header.channels.list;
    let find_channel = |name: &str| descriptions.iter().position(|description| description.name.eq(name));
    let mut layout = PixelLayout { bytes_per_pixel: 0, channels: [None; 4], is_untyped: false };
    let mut byte_offsets = vec![None; descriptions.len()];
    for (index, name) in CHANNEL_NAMES.into_iter().enumerate() {
        let luminance = find_channel(LUMINANCE_NAME).filter(|_| index != ALPHA);
        let Some(file_index) = find_channel(name).or(luminance) else { continue };
        let sample_type = descriptions[file_index].sample_type;
        if !header.compression.is_lossless_for(sample_type) {
            return Err(format!("expected lossless compression, found {}", header.compression).into());
        }
        let byte_offset = *byte_offsets[file_index].get_or_insert_with(|| {
            layout.bytes_per_pixel += sample_type.bytes_per_sample();
            layout.bytes_per_pixel - sample_type.bytes_per_sample()
        });
        let encoding = match sample_type {
            SampleType::F16 => Encoding::Float16,
            SampleType::F32 => Encoding::Float32,
            SampleType::U32 => Encoding::Uint(32),
        };
        layout.channels[index] = Some(Channel { offset: 8 * byte_offset as u32, encoding });
    }
    if layout.bytes_per_pixel == 0 {
        let names = descriptions.iter().map(|description| description.name.to_string()).collect::<Vec<_>>();
        return Err(format!("expected channels named R, G, B, A or Y, found {}", names.join(", ")).into());
    }
    Ok((layout, byte_offsets))
}
