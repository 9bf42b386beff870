//! The size of a job's targets, and of the tile of pixels that fills them.

use blendcheck_oracle::Job;

use super::{Inputs, SIDE_LENGTH};
use crate::axis::{Key, Value};
use crate::case_config::AxisSelection;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Layout {
    /// The job's width and height.
    pub(crate) tile_size: [usize; 2],
    /// The targets' width and height.
    pub(crate) surface_size: [usize; 2],
}

impl Layout {
    pub(crate) fn is_tiled(self) -> bool {
        self.tile_size != self.surface_size
    }

    pub(crate) const fn count_tile_pixels(self) -> usize {
        self.tile_size[0] * self.tile_size[1]
    }
}

impl Inputs {
    pub(crate) fn select_layout(&self, selection: &AxisSelection<'_, impl Fn(usize) -> Value>) -> Layout {
        self.compute_layout(selection.get_count(Key::Width, 0), selection.get_count(Key::Height, 0))
    }

    /// The layout for the keys `width` and `height`. An omitted dimension is the minimum that fits every pixel.
    pub(crate) fn compute_layout(&self, width: Option<usize>, height: Option<usize>) -> Layout {
        const MAX_SIDE: usize = Job::MAX_SIDE as usize;
        let pixel_count = (self.listed.len() + self.generated_pixel_count()).max(1);
        let surface_width = match (width, height) {
            (Some(width), _) => width,
            (None, Some(height)) => pixel_count.div_ceil(height),
            (None, None) if self.generators.is_empty() && pixel_count <= MAX_SIDE => pixel_count,
            (None, None) => (pixel_count.isqrt() / SIDE_LENGTH * SIDE_LENGTH).max(SIDE_LENGTH),
        };
        let surface_height = height.unwrap_or(pixel_count.div_ceil(surface_width));
        let tile_size = match self.tile_width {
            Some(tile_width) => [tile_width, pixel_count.div_ceil(tile_width)],
            None if height.is_none() && surface_width <= MAX_SIDE => [surface_width, surface_height],
            None if self.generators.is_empty() => {
                let tile_width = pixel_count.min(surface_width);
                [tile_width, pixel_count.div_ceil(tile_width).min(surface_height)]
            }
            None => {
                // Odd sides are coprime to a driver's block sizes, so an offset of whole blocks changes the pixels.
                let tile_width = (pixel_count.isqrt().max(pixel_count.div_ceil(surface_height)) | 1).min(surface_width);
                [tile_width, (pixel_count.div_ceil(tile_width) | 1).min(surface_height)]
            }
        };
        Layout { tile_size, surface_size: [surface_width, surface_height] }
    }
}
