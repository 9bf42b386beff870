//! The buffers that a blend reads and writes, and their validation.

use blendcheck_oracle::{Format, Invalid, Rgba};

use crate::rows::SourceRows;

/// The reason that a blend was rejected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum BlendError {
    #[error("{buffer} pitch: expected at least {row_length} bytes ({width} pixels of {format}), found {pitch}")]
    Pitch { buffer: &'static str, pitch: usize, width: usize, format: Format, row_length: u128 },
    #[error(
        "{buffer} length: expected at least {required_length} bytes ({height} rows at pitch {pitch}), found {length}"
    )]
    Length { buffer: &'static str, length: usize, height: usize, pitch: usize, required_length: u128 },
    #[error("source1: expected a second source for the state's SRC1 factor, found none")]
    NoSecondSource,
    #[error(
        "state.{field}: expected {expected}, as a `Surface` has one fully covered sample per pixel; `CpuRunner` supports other values"
    )]
    UnsupportedState { field: &'static str, expected: &'static str },
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

/// A render target in memory: rows of pixels, from the top.
#[derive(Debug)]
pub struct Surface<'a> {
    pub(crate) format: Format,
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) pitch: usize,
    pub(crate) bytes: &'a mut [u8],
}

impl<'a> Surface<'a> {
    /// `width` by `height` pixels whose rows start `pitch` bytes apart. `bytes` may end with the last pixel.
    ///
    /// # Errors
    /// If the rows would overlap, or run past the end of `bytes`.
    pub fn new(
        format: Format,
        width: usize,
        height: usize,
        pitch: usize,
        bytes: &'a mut [u8],
    ) -> Result<Self, BlendError> {
        let used_length = SourceRows { format, pitch, bytes }.validate_extent("surface", width, height)?;
        Ok(Self { format, width, height, pitch, bytes: &mut bytes[..used_length] })
    }
}

/// The shader output for each pixel of a surface.
#[derive(Debug, Clone, Copy)]
pub struct Source<'a> {
    /// `None` selects the surface's format.
    format: Option<Format>,
    pitch: usize,
    bytes: &'a [u8],
}

impl<'a> Source<'a> {
    /// f32 values, in rows that start `row_pixels` pixels apart. For an integer surface, each holds the bits of a `u32`
    /// or `i32`.
    pub fn rgba(pixels: &'a [Rgba], row_pixels: usize) -> Self {
        Self::rgba_bytes(bytemuck::cast_slice(pixels), row_pixels.saturating_mul(size_of::<Rgba>()))
    }

    /// f32 values as the bytes of R32G32B32A32_FLOAT, in rows that start `pitch` bytes apart.
    pub const fn rgba_bytes(bytes: &'a [u8], pitch: usize) -> Self {
        Self { format: Some(Format::R32G32B32A32Float), pitch, bytes }
    }

    /// Pixels in the surface's format, in rows that start `pitch` bytes apart.
    ///
    /// They are read as the surface is: through the sRGB curve if it has one, and with alpha 1 if it stores none.
    pub const fn stored(bytes: &'a [u8], pitch: usize) -> Self {
        Self { format: None, pitch, bytes }
    }

    /// Resolves the source's format, and checks that it covers `surface`. `buffer` names it in errors.
    pub(crate) fn to_validated_rows(
        self,
        surface: &Surface<'_>,
        buffer: &'static str,
    ) -> Result<SourceRows<'a>, BlendError> {
        let rows = SourceRows { format: self.format.unwrap_or(surface.format), pitch: self.pitch, bytes: self.bytes };
        rows.validate_extent(buffer, surface.width, surface.height).map(|_| rows)
    }
}

impl SourceRows<'_> {
    fn validate_extent(self, buffer: &'static str, width: usize, height: usize) -> Result<usize, BlendError> {
        measure_extent(buffer, self.format, [width, height], self.pitch, self.bytes.len())
    }
}

/// Returns the length in bytes of `width` by `height` pixels whose rows start `pitch` bytes apart.
///
/// # Errors
/// If the rows would overlap, or need more than `length` bytes. `buffer` names the pixels in the error.
pub fn measure_extent(
    buffer: &'static str,
    format: Format,
    [width, height]: [usize; 2],
    pitch: usize,
    length: usize,
) -> Result<usize, BlendError> {
    // The arithmetic is in u128, which cannot overflow.
    let row_length = width as u128 * format.bytes_per_pixel() as u128;
    if row_length > pitch as u128 {
        return Err(BlendError::Pitch { buffer, pitch, width, format, row_length });
    }
    let required_length = if width == 0 || height == 0 { 0 } else { (height as u128 - 1) * pitch as u128 + row_length };
    if required_length > length as u128 {
        return Err(BlendError::Length { buffer, length, height, pitch, required_length });
    }
    Ok(required_length as usize)
}
