//! Maps of the pixels of a whole target that differ between two outputs.

use blendcheck_oracle::{Format, Job};
use itertools::izip;
use serde::Serialize;

use super::planes::{PlaneBuffer, PlaneOffset};
use super::restored_state::SurfaceSize;

/// A larger target is downsampled to about this many cells.
const MAX_CELL_COUNT: usize = 1 << 16;

/// One byte per cell: 0 if its pixels are equal, 1 if any differs, and 2 if any is wrong.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PixelMap {
    /// The side of a cell, in pixels.
    cell_size: usize,
    cells: PlaneOffset,
    differing_count: usize,
    wrong_count: usize,
}

impl PixelMap {
    pub(super) fn new(
        size: SurfaceSize,
        differing_pixels: &[usize],
        wrong_pixels: &[usize],
        planes: &mut PlaneBuffer,
    ) -> Self {
        let SurfaceSize { width, height, sample_count } = size;
        let cell_size = (size.count_samples() as f64 / MAX_CELL_COUNT as f64).sqrt().ceil() as usize;
        let (column_count, row_count) = (width.div_ceil(cell_size), height.div_ceil(cell_size));
        let mut cells = vec![0; column_count * row_count * sample_count];
        for (value, pixels) in [(1, differing_pixels), (2, wrong_pixels)] {
            for pixel in pixels {
                let (x, y, sample) = (pixel % width, pixel / width % height, pixel / width / height);
                cells[(sample * row_count + y / cell_size) * column_count + x / cell_size] = value;
            }
        }
        let (differing_count, wrong_count) = (differing_pixels.len(), wrong_pixels.len());
        Self { cell_size, cells: planes.add_bytes(cells), differing_count, wrong_count }
    }
}

/// For each target of `job`, the pixels that differ between two outputs. Padding bits and NaN payloads are ignored.
pub(super) fn find_differing_pixels(job: &Job, first: &[Vec<u8>], second: &[Vec<u8>]) -> Vec<Vec<usize>> {
    let mut differing = Vec::new();
    for (format, first, second) in izip!(job.iter_formats(), first, second) {
        let pixel_count = if first == second { 0 } else { job.count_output_samples() };
        differing.push((0..pixel_count).filter(|&pixel| does_pixel_differ(format, first, second, pixel)).collect());
    }
    differing
}

fn does_pixel_differ(format: Format, first: &[u8], second: &[u8], pixel: usize) -> bool {
    let range = pixel * format.bytes_per_pixel()..(pixel + 1) * format.bytes_per_pixel();
    if first[range.clone()] == second[range] {
        return false;
    }
    let (first_codes, second_codes) = (format.read_codes(first, pixel), format.read_codes(second, pixel));
    let mut channels = format.iter_stored_channels();
    channels.any(|(index, channel)| channel.encoding.measure_distance(first_codes[index], second_codes[index]) > 0)
}
