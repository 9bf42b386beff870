//! Reads an image file as its stored codes, with no colour management or premultiplication.

mod dds_file;
mod exr_file;
mod png_file;

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use blendcheck_oracle::{Channel, Format};
use fs_err::File;

/// The greatest width and height of an image, which is also Direct3D's limit.
const MAX_SIDE: u32 = 16384;
/// The maximum pixel count of an image: about twice that of an 8K frame.
const MAX_PIXEL_COUNT: u64 = 1 << 26;
/// Padding bytes after the last pixel, so that every channel can be read as one 32-bit word.
pub(super) const WORD_PADDING: usize = 4;

/// The cause of a file's rejection. The caller adds the option's name and the path.
pub(super) type ReadError = Box<dyn std::error::Error + Send + Sync>;

/// The layout of the channels in a little-endian pixel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PixelLayout {
    pub(super) bytes_per_pixel: usize,
    /// R, G, B and A. A grey image has the same channel for R, G and B.
    pub(super) channels: [Option<Channel>; 4],
    /// Whether the file specifies only each channel's bit count, and not its encoding.
    pub(super) is_untyped: bool,
}

impl PixelLayout {
    pub(super) const fn from_format(format: Format) -> Self {
        Self { bytes_per_pixel: format.bytes_per_pixel(), channels: format.channels(), is_untyped: false }
    }
}

/// Tightly packed rows of pixels, from the top.
pub(super) struct Image {
    pub(super) size: [u32; 2],
    pub(super) layout: PixelLayout,
    /// The pixels, followed by [`WORD_PADDING`] bytes.
    bytes: Vec<u8>,
}

impl Image {
    /// Reads the file at `path`, whose type is detected from its first bytes. A `.raw` file has `raw_size` pixels of
    /// `format`, which is also the format of a typeless DDS file.
    pub(super) fn read(path: &Path, format: Format, raw_size: Option<[u32; 2]>) -> Result<Self, ReadError> {
        let mut reader = BufReader::new(File::open(path)?);
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("raw")) {
            return Self::read_raw(reader, format, raw_size.ok_or("a .raw file needs --size WxH")?);
        }
        match reader.fill_buf()? {
            [0x89, b'P', b'N', b'G', ..] => png_file::read_png(reader),
            [0x76, 0x2f, 0x31, 0x01, ..] => exr_file::read_exr(reader),
            [b'D', b'D', b'S', b' ', ..] => dds_file::read_dds(reader, format),
            _ => Err("expected a PNG, OpenEXR or DDS file, or a name that ends with .raw".into()),
        }
    }

    fn read_raw(mut reader: BufReader<File>, format: Format, size: [u32; 2]) -> Result<Self, ReadError> {
        let mut image = Self::allocate(size, PixelLayout::from_format(format))?;
        let (expected_length, file_length) = (image.get_pixel_bytes_mut().len(), reader.get_ref().metadata()?.len());
        if file_length != expected_length as u64 {
            let [width, height] = size;
            let expected = format!("{expected_length} bytes for {width}x{height} pixels of {format}");
            return Err(format!("expected {expected}, found {file_length}").into());
        }
        reader.read_exact(image.get_pixel_bytes_mut())?;
        Ok(image)
    }

    /// Creates an image of one row from `bytes`, which are pixels of `format`.
    pub(super) fn from_row(format: Format, mut bytes: Vec<u8>) -> Self {
        let size = [(bytes.len() / format.bytes_per_pixel()) as u32, 1];
        bytes.extend([0; WORD_PADDING]);
        Self { size, layout: PixelLayout::from_format(format), bytes }
    }

    /// Creates a zeroed image, after checking `size` against the limits.
    fn allocate(size: [u32; 2], layout: PixelLayout) -> Result<Self, ReadError> {
        let pixel_count = check_size(size)?;
        Ok(Self { size, layout, bytes: vec![0; pixel_count * layout.bytes_per_pixel + WORD_PADDING] })
    }

    fn get_pixel_bytes_mut(&mut self) -> &mut [u8] {
        let length = self.bytes.len() - WORD_PADDING;
        &mut self.bytes[..length]
    }

    /// The bytes of the pixels at the indices `pixels`.
    pub(super) fn get_pixel_bytes(&self, pixels: Range<usize>) -> &[u8] {
        &self.bytes[pixels.start * self.layout.bytes_per_pixel..pixels.end * self.layout.bytes_per_pixel]
    }

    /// The code of `channel`, one of the layout's, in the pixel at index `pixel`.
    #[inline(always)]
    pub(super) fn read_code(&self, channel: Channel, pixel: usize) -> u32 {
        let start = pixel * self.layout.bytes_per_pixel + channel.offset as usize / 8;
        let word = self.bytes[start..].first_chunk().expect("the last pixel is followed by padding");
        u32::from_le_bytes(*word) >> (channel.offset % 8) & channel.encoding.code_mask()
    }
}

/// Returns the pixel count of an image of `width` by `height`, if that is within the limits.
fn check_size([width, height]: [u32; 2]) -> Result<usize, ReadError> {
    let pixel_count = u64::from(width) * u64::from(height);
    if pixel_count == 0 || width.max(height) > MAX_SIDE || pixel_count > MAX_PIXEL_COUNT {
        let limit = format!("1 to {MAX_SIDE} pixels a side and at most {MAX_PIXEL_COUNT} in all");
        return Err(format!("the size limit is {limit}, found {width}x{height}").into());
    }
    Ok(pixel_count as usize)
}
