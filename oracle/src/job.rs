//! Jobs: the targets and ordered draws that a runner executes and the oracle judges.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Api, Draw, DrawOptions, Format, Invalid, SampleLocation, SampleSelection, WriteMask, raw_bytes};

/// A render target and its contents before the first draw.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The format as the API spells it: never sRGB in Direct3D 9, where
    /// [`BlendState::srgb_write`](crate::BlendState::srgb_write) says so.
    pub format: Format,
    /// Rows of pixels from the top, tightly packed. A multisampled target has one such image for each sample.
    #[serde(with = "raw_bytes")]
    pub bytes: Vec<u8>,
}

/// Targets of one size, and draws that run on them in order, on one context.
///
/// A runner's output for a target is one image of the [surface's size](Self::surface_size) for each sample, or their
/// resolve in an API that [cannot read samples](Self::is_resolved).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// The number of pixels in a row.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// The targets. By default all are bound for every draw.
    pub targets: Vec<Target>,
    /// The draws, all of one API.
    pub draws: Vec<Draw>,
}

impl Job {
    /// Pixels in each source.
    pub const fn pixels(&self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The API of the draws.
    pub fn api(&self) -> Api {
        self.draws[0].state.api
    }

    /// The targets' formats.
    pub fn iter_formats(&self) -> impl ExactSizeIterator<Item = Format> + Clone {
        self.targets.iter().map(|target| target.format)
    }

    /// Samples in each pixel of the targets.
    pub fn sample_count(&self) -> usize {
        self.draws[0].state.sample_count.into()
    }

    /// The width and height of the targets that a runner creates.
    pub fn surface_size(&self) -> [u32; 2] {
        self.draws[0].options.surface_size.unwrap_or([self.width, self.height])
    }

    /// Whether the job came from [`select_pixels`](Self::select_pixels) on one that is not flat. It cannot be run.
    pub fn is_selection(&self) -> bool {
        self.draws[0].options.selection.is_some()
    }

    /// Whether sources, destinations and outputs line up pixel for pixel, and a pixel's position does not matter.
    pub fn is_flat(&self) -> bool {
        let is_plain = |Draw { state, options, .. }: &Draw| {
            state.sample_count == 1
                && !state.alpha_to_coverage
                && options.surface_size.is_none()
                && options.scissor.is_none()
        };
        self.is_selection() || self.draws.iter().all(is_plain)
    }

    /// Whether a runner returns the average of each pixel's samples.
    pub fn is_resolved(&self) -> bool {
        !self.is_selection() && self.sample_count() > 1 && !self.api().rules().can_read_samples
    }

    /// How many pixels each target's `bytes` hold.
    pub fn count_input_samples(&self) -> usize {
        if self.is_selection() { self.pixels() } else { self.pixels() * self.sample_count() }
    }

    /// How many samples each target has.
    pub fn count_surface_samples(&self) -> usize {
        let [width, height] = self.surface_size().map(|side| side as usize);
        if self.is_selection() { self.pixels() } else { width * height * self.sample_count() }
    }

    /// How many pixels each target's output holds.
    pub fn count_output_samples(&self) -> usize {
        self.count_surface_samples() / if self.is_resolved() { self.sample_count() } else { 1 }
    }

    /// Whether the API accepts every draw's state.
    pub fn check_states(&self) -> Result<(), Invalid> {
        self.draws.iter().try_for_each(|draw| draw.validate(self.iter_formats()))
    }

    /// The bytes of the target at index `target` before the first draw, repeated over the whole surface.
    pub fn expand_target(&self, target: usize) -> Vec<u8> {
        let Target { format, bytes } = &self.targets[target];
        let [row_len, row_count] =
            [self.surface_size()[0] as usize * format.bytes_per_pixel(), self.surface_size()[1] as usize];
        let tile_row_len = self.width as usize * format.bytes_per_pixel();
        let mut surface = Vec::with_capacity(row_len * row_count * self.sample_count());
        for tile in bytes.chunks(tile_row_len * self.height as usize) {
            for tile_row in tile.chunks(tile_row_len).cycle().take(row_count) {
                for start in (0..row_len).step_by(tile_row_len) {
                    surface.extend_from_slice(&tile_row[..tile_row_len.min(row_len - start)]);
                }
            }
        }
        surface
    }

    /// The job with one draw that writes nothing, so that its output shows only the runner's load and read-back.
    pub fn to_round_trip(&self) -> Self {
        let first = &self.draws[0];
        let mut state =
            crate::BlendState { sample_count: first.state.sample_count, ..crate::BlendState::new(self.api()) };
        state.targets.iter_mut().for_each(|entry| entry.write_mask = WriteMask::NONE);
        let options = DrawOptions { surface_size: first.options.surface_size, ..DrawOptions::default() };
        let draw = Draw { sources: first.sources.clone(), options, ..Draw::new(state, Vec::new()) };
        Self { draws: vec![draw], targets: self.targets.clone(), ..*self }
    }

    /// The same draws on only these pixels, as one row. The result is [flat](Self::is_flat).
    ///
    /// If the job is not flat, `pixels` index the samples of its surface, and the result keeps their locations.
    pub fn select_pixels(&self, pixels: &[usize]) -> Self {
        if self.is_flat() {
            return self.gather_pixels(pixels, pixels).with_expected_pixels_of(self, pixels);
        }
        let surface_size = self.surface_size();
        let (mut source_indices, mut destination_indices) = (Vec::new(), Vec::new());
        for &index in pixels {
            let SampleLocation { x, y, sample } = SampleLocation::from_index(index as u32, surface_size);
            let tile_index = (y % self.height * self.width + x % self.width) as usize;
            source_indices.push(tile_index);
            destination_indices.push(sample as usize * self.pixels() + tile_index);
        }
        let mut job = self.gather_pixels(&source_indices, &destination_indices).with_expected_pixels_of(self, pixels);
        let indices: Arc<[u32]> = pixels.iter().map(|&index| index as u32).collect();
        for draw in &mut job.draws {
            let selection = SampleSelection { surface_size, indices: indices.clone(), alpha_coverage: Vec::new() };
            draw.options.selection = Some(selection);
        }
        job
    }

    fn gather_pixels(&self, source_indices: &[usize], destination_indices: &[usize]) -> Self {
        let gather_target = |Target { format, bytes }: &Target| Target {
            format: *format,
            bytes: format.copy_pixels(bytes, destination_indices),
        };
        let gather_selection = |selection: &SampleSelection| SampleSelection {
            surface_size: selection.surface_size,
            indices: gather_items(&selection.indices, source_indices).into(),
            alpha_coverage: gather_items(&selection.alpha_coverage, source_indices),
        };
        let gather_draw = |draw: &Draw| Draw {
            sources: draw.sources.iter().map(|source| gather_items(source, source_indices)).collect(),
            source1: gather_items(&draw.source1, source_indices),
            options: DrawOptions {
                shader_coverage: gather_items(&draw.options.shader_coverage, source_indices),
                discards: gather_items(&draw.options.discards, source_indices),
                selection: draw.options.selection.as_ref().map(gather_selection),
                expected_outputs: Vec::new(),
                ..draw.options
            },
            ..*draw
        };
        Self {
            width: source_indices.len() as u32,
            height: 1,
            targets: self.targets.iter().map(gather_target).collect(),
            draws: self.draws.iter().map(gather_draw).collect(),
        }
    }
}

/// The `items` at `indices`. An empty list stays empty.
fn gather_items<T: Copy>(items: &[T], indices: &[usize]) -> Vec<T> {
    if items.is_empty() { Vec::new() } else { indices.iter().map(|&index| items[index]).collect() }
}

impl Format {
    /// The bytes of the selected pixels.
    pub fn copy_pixels(self, bytes: &[u8], pixels: &[usize]) -> Vec<u8> {
        let size = self.bytes_per_pixel();
        let mut copy = Vec::with_capacity(pixels.len() * size);
        pixels.iter().for_each(|pixel| copy.extend_from_slice(&bytes[pixel * size..][..size]));
        copy
    }
}
