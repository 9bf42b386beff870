//! Splits a blend into runs of whole vectors, so that the inner loops need not handle pitches or partial vectors.

use blendcheck_oracle::Format;
use rayon::prelude::*;

use crate::Surface;

/// The maximum size in bytes of a chunk: four AVX-512 vectors.
const MAX_GROUP_BYTES: usize = 256;

/// A source's pixels.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SourceRows<'a> {
    pub(crate) format: Format,
    pub(crate) pitch: usize,
    pub(crate) bytes: &'a [u8],
}

/// A non-empty surface, and two sources that cover it. Without a second source, both are the first.
pub(crate) struct Region<'a> {
    pub(crate) surface: Surface<'a>,
    pub(crate) sources: [SourceRows<'a>; 2],
}

/// The number of pixels that an inner loop processes per iteration, and the bytes per pixel of each buffer.
#[derive(Clone, Copy)]
pub(crate) struct ChunkLayout {
    pub(crate) pixel_count: usize,
    pub(crate) dest_size: usize,
    pub(crate) source_sizes: [usize; 2],
}

impl<'a> Region<'a> {
    /// Splits the region into bands of whole rows, each of about `pixel_count` pixels.
    pub(crate) fn into_parallel_bands(self, pixel_count: usize) -> impl ParallelIterator<Item = Region<'a>> {
        let Self { surface: Surface { format, width, height, pitch, bytes }, sources } = self;
        let row_count = pixel_count.div_ceil(width).min(height);
        bytes.par_chunks_mut(row_count.saturating_mul(pitch)).enumerate().map(move |(band, bytes)| {
            let top = band * row_count;
            Region {
                surface: Surface { format, width, height: row_count.min(height - top), pitch, bytes },
                sources: sources.map(|source| SourceRows { bytes: &source.bytes[top * source.pitch..], ..source }),
            }
        })
    }

    /// Calls `blend` on runs of destination and source bytes that cover the region. Each run is a whole number of
    /// chunks.
    ///
    /// A row's trailing partial chunk is blended in a scratch buffer, as the row's last full chunk of pixels. That
    /// overlaps the preceding chunk, so it is copied before the row is blended, and both give the overlap the same
    /// result. A row shorter than one chunk is padded instead.
    #[inline(always)]
    pub(crate) fn for_each_run(&mut self, layout: ChunkLayout, mut blend: impl FnMut(&mut [u8], [&[u8]; 2])) {
        let (ChunkLayout { pixel_count, dest_size, source_sizes }, sources) = (layout, self.sources);
        let (width, height) = self.compute_merged_size(layout);
        let aligned_width = width - width % pixel_count;
        let mut scratch = [[0; MAX_GROUP_BYTES]; 3];
        let [tail, padded @ ..] = &mut scratch;
        let tail = &mut tail[..pixel_count * dest_size];
        for y in 0..height {
            let row = &mut self.surface.bytes[y * self.surface.pitch..][..width * dest_size];
            let source_row = |index: usize| &sources[index].bytes[y * sources[index].pitch..];
            let mut tail_sources = [source_row(0), source_row(1)];
            if aligned_width == 0 {
                tail[..row.len()].copy_from_slice(row);
                for ((source, padded), size) in tail_sources.iter_mut().zip(&mut *padded).zip(source_sizes) {
                    padded[..width * size].copy_from_slice(&source[..width * size]);
                    *source = padded;
                }
            } else if aligned_width < width {
                tail.copy_from_slice(&row[row.len() - tail.len()..]);
                for (source, size) in tail_sources.iter_mut().zip(source_sizes) {
                    *source = &source[(width - pixel_count) * size..];
                }
            }
            // Part 0 is the whole chunks and part 1 the tail. A single call site keeps `blend` from being inlined
            // twice.
            for part in usize::from(aligned_width == 0)..1 + usize::from(aligned_width < width) {
                let (dest, sources) = match part {
                    0 => (&mut row[..aligned_width * dest_size], [source_row(0), source_row(1)]),
                    _ => (&mut *tail, tail_sources),
                };
                blend(dest, sources);
            }
            if aligned_width == 0 {
                row.copy_from_slice(&tail[..row.len()]);
            } else if aligned_width < width {
                row[(width - pixel_count) * dest_size..].copy_from_slice(tail);
            }
        }
    }

    /// The width in units of `layout.dest_size`, and the height. If no buffer has row padding, all rows merge into one.
    #[inline(always)]
    fn compute_merged_size(&self, layout: ChunkLayout) -> (usize, usize) {
        let Surface { format, width, height, pitch, .. } = self.surface;
        let is_contiguous = |format: Format, pitch| pitch == width * format.bytes_per_pixel();
        let can_merge = is_contiguous(format, pitch)
            && self.sources.iter().all(|source| is_contiguous(source.format, source.pitch));
        let width = width * format.bytes_per_pixel() / layout.dest_size;
        if can_merge { (width * height, 1) } else { (width, height) }
    }
}
