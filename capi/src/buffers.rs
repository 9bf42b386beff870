//! The caller's buffers, and their validation before any is read.

use std::ffi::c_void;
use std::ops::Range;
use std::slice;

use blendcheck_cpu::{BlendError, Source, measure_extent};
use blendcheck_oracle::{BlendState, Format, Rgba};

use crate::error::ArgumentError;

/// The format whose pixels are four floats.
const FLOAT_SOURCE_FORMAT: Format = Format::R32G32B32A32Float;

/// Rows of pixels from the top, at any alignment.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PixelBuffer {
    /// The first pixel.
    pub bytes: *const c_void,
    /// The number of bytes in the buffer, which may end with the last pixel.
    pub size: usize,
    /// The number of bytes from the start of one row to the start of the next.
    pub pitch: usize,
}

/// The shader's outputs for every pixel of a surface.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ShaderOutputs {
    /// The surface's width in pixels, at least 1.
    pub width: u32,
    /// The surface's height in pixels, at least 1.
    pub height: u32,
    /// The first output.
    pub source: PixelBuffer,
    /// The second output. It is read only if the state has a SRC1 factor.
    pub source1: PixelBuffer,
    /// 0: each pixel is four floats, or four 32-bit integers for an integer target. Otherwise the pixels have the
    /// target's format, and are read as it is: through its sRGB curve, and with alpha 1 if it stores none.
    pub has_target_format: u32,
}

/// Copies the argument called `name` from `pointer`.
///
/// # Safety
/// `pointer` is null or valid for reads.
pub(crate) unsafe fn read_argument<T: Copy>(pointer: *const T, name: &str) -> Result<T, ArgumentError> {
    if pointer.is_null() {
        return Err(format!("{name}: expected a pointer, found NULL").into());
    }
    // SAFETY: `pointer` is not null, so the caller guarantees that it is valid.
    Ok(unsafe { pointer.read_unaligned() })
}

impl PixelBuffer {
    pub(crate) const fn from_pixel(bytes: *const c_void, size: usize) -> Self {
        Self { bytes, size, pitch: size }
    }

    /// Returns the number of bytes up to the end of the last pixel, after checking that the buffer has them.
    pub(crate) fn measure_extent(
        self,
        name: &'static str,
        [width, height]: [usize; 2],
        format: Format,
    ) -> Result<usize, ArgumentError> {
        if self.bytes.is_null() {
            return Err(format!("{name}: expected a pointer to pixels, found NULL").into());
        }
        // No object is larger than `isize::MAX`, and a slice must not be.
        let length = self.size.min(isize::MAX as usize);
        Ok(measure_extent(name, format, [width, height], self.pitch, length)?)
    }
}

/// A validated [`PixelBuffer`].
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    bytes: &'a [u8],
    pitch: usize,
    row_length: usize,
}

impl Rows<'_> {
    /// # Safety
    /// `buffer.bytes` is null, or valid for reads of `buffer.size` bytes while the result is used.
    pub(crate) unsafe fn new(
        buffer: PixelBuffer,
        name: &'static str,
        size: [usize; 2],
        format: Format,
    ) -> Result<Self, ArgumentError> {
        let length = buffer.measure_extent(name, size, format)?;
        // SAFETY: the pointer is not null, and `length` is at most `buffer.size`.
        let bytes = unsafe { slice::from_raw_parts(buffer.bytes.cast(), length) };
        Ok(Self { bytes, pitch: buffer.pitch, row_length: size[0] * format.bytes_per_pixel() })
    }

    /// The rows at the indices `rows`, tightly packed.
    pub(crate) fn copy_rows(self, rows: Range<usize>) -> Vec<u8> {
        rows.map(|row| &self.bytes[row * self.pitch..][..self.row_length]).collect::<Vec<_>>().concat()
    }
}

/// Validated [`ShaderOutputs`].
#[derive(Clone, Copy)]
pub(crate) struct SourceRows<'a> {
    pub(crate) size: [usize; 2],
    source: Rows<'a>,
    source1: Option<Rows<'a>>,
    has_target_format: bool,
}

impl ShaderOutputs {
    pub(crate) fn from_pixel(source: *const f32, source1: *const f32) -> Self {
        let [source, source1] =
            [source, source1].map(|floats| PixelBuffer::from_pixel(floats.cast(), size_of::<Rgba>()));
        Self { width: 1, height: 1, source, source1, has_target_format: 0 }
    }

    /// # Safety
    /// Each buffer is null, or valid for reads of its size while the result is used.
    pub(crate) unsafe fn validate<'a>(
        self,
        state: &BlendState,
        target_format: Format,
    ) -> Result<SourceRows<'a>, ArgumentError> {
        let Self { width, height, .. } = self;
        if width == 0 || height == 0 {
            return Err(format!("sources: expected a width and a height of at least 1, found {width}x{height}").into());
        }
        if state.is_dual_source() && self.source1.bytes.is_null() {
            return Err(BlendError::NoSecondSource.into());
        }
        let (size, has_target_format) = ([width as usize, height as usize], self.has_target_format != 0);
        let format = if has_target_format { target_format } else { FLOAT_SOURCE_FORMAT };
        // SAFETY: the caller guarantees that each buffer is null or valid.
        let validate_rows = |buffer, name| unsafe { Rows::new(buffer, name, size, format) };
        let source = validate_rows(self.source, "source")?;
        let source1 = state.is_dual_source().then(|| validate_rows(self.source1, "source1")).transpose()?;
        Ok(SourceRows { size, source, source1, has_target_format })
    }
}

impl<'a> SourceRows<'a> {
    /// Fails if a source has a byte at one of the `target_addresses`.
    pub(crate) fn check_disjoint(&self, target_addresses: Range<usize>) -> Result<(), ArgumentError> {
        for rows in [self.source].iter().chain(&self.source1) {
            let Range { start, end } = rows.bytes.as_ptr_range();
            if start.addr() < target_addresses.end && target_addresses.start < end.addr() {
                return Err("target: expected a buffer of its own, found one that overlaps a source".into());
            }
        }
        Ok(())
    }

    pub(crate) fn to_kernel_sources(self) -> (Source<'a>, Option<Source<'a>>) {
        let create_source = if self.has_target_format { Source::stored } else { Source::rgba_bytes };
        let convert = |rows: Rows<'a>| create_source(rows.bytes, rows.pitch);
        (convert(self.source), self.source1.map(convert))
    }

    /// The first and second outputs in the rows at the indices `rows`, for a target whose view has `view_format`.
    pub(crate) fn decode_rows(&self, view_format: Format, rows: Range<usize>) -> (Vec<Rgba>, Vec<Rgba>) {
        let decode = |source: Rows<'_>| {
            let bytes = source.copy_rows(rows.clone());
            if !self.has_target_format {
                return bytes.chunks_exact(size_of::<Rgba>()).map(bytemuck::pod_read_unaligned).collect();
            }
            bytes.chunks_exact(view_format.bytes_per_pixel()).map(|pixel| decode_pixel(view_format, pixel)).collect()
        };
        (decode(self.source), self.source1.map_or_else(Vec::new, decode))
    }
}

fn decode_pixel(format: Format, pixel: &[u8]) -> Rgba {
    let codes = format.read_codes(pixel, 0);
    if format.is_integer() {
        return codes.map(|code| f32::from_bits(format.first_encoding().widen_integer(code)));
    }
    format.decode(codes)
}
