//! Runs any job, one row of one sample at a time: tiling, scissor rectangles, coverage and clears around the blender.

use std::ops::Range;

use blendcheck_oracle::{Draw, Format, Job, Rectangle, Rgba, Target};

use crate::bindings::resolve_binding;
use crate::blender::blend_region;
use crate::coverage::compute_sample_masks;
use crate::plan::BlendPlan;
use crate::resolve::resolve_images;
use crate::rows::{Region, SourceRows};
use crate::{SimdLevel, Surface};

/// Returns each target's bytes after `job`, whose shape and states must be valid.
pub(crate) fn run_extended_job(job: &Job, level: SimdLevel) -> Vec<Vec<u8>> {
    let merger = OutputMerger::new(job, level);
    let mut surfaces: Vec<_> = job.targets.iter().map(|target| merger.create_surface(target)).collect();
    let mut constant = [1.0; 4];
    for draw in &job.draws {
        // A clear's state has blending off and full coverage, so it differs from a draw only in keeping the constant.
        if !draw.is_clear() && !draw.options.inherits_constant {
            constant = draw.constant;
        }
        let sample_masks = compute_sample_masks(draw);
        for (target, (format, surface)) in job.iter_formats().zip(&mut surfaces).enumerate() {
            let plan = BlendPlan::new(&resolve_binding(&draw.state, target, format), constant);
            if !plan.is_no_op() {
                merger.draw_to_surface(&plan, draw, target, &sample_masks, surface);
            }
        }
    }
    if job.is_resolved() {
        for (format, surface) in job.iter_formats().zip(&mut surfaces) {
            *surface = resolve_images(format, surface, job.sample_count());
        }
    }
    surfaces
}

/// The dimensions of a job, whose pixels are a tile that repeats over the surface.
struct OutputMerger {
    level: SimdLevel,
    tile_width: usize,
    tile_height: usize,
    surface_width: usize,
    surface_height: usize,
}

impl OutputMerger {
    fn new(job: &Job, level: SimdLevel) -> Self {
        let [surface_width, surface_height] = job.surface_size().map(|side| side as usize);
        Self { level, tile_width: job.width as usize, tile_height: job.height as usize, surface_width, surface_height }
    }

    /// Returns the initial contents of `target`'s surface: one image per sample.
    fn create_surface(&self, Target { format, bytes }: &Target) -> Vec<u8> {
        let [tile_row_len, row_len] =
            [self.tile_width, self.surface_width].map(|width| width * format.bytes_per_pixel());
        let mut surface = Vec::new();
        for tile in bytes.chunks(tile_row_len * self.tile_height) {
            let image_start = surface.len();
            for y in 0..self.surface_height {
                if y < self.tile_height {
                    surface.extend(tile[y * tile_row_len..][..tile_row_len].iter().cycle().take(row_len));
                } else {
                    let repeated_row_start = image_start + (y - self.tile_height) * row_len;
                    surface.extend_from_within(repeated_row_start..repeated_row_start + row_len);
                }
            }
        }
        surface
    }

    /// Returns the columns and the rows that `draw` may write.
    fn compute_scissor_ranges(&self, draw: &Draw) -> [Range<usize>; 2] {
        match draw.options.scissor {
            Some(Rectangle { x, y, width, height }) => {
                [x as usize..(x + width) as usize, y as usize..(y + height) as usize]
            }
            None => [0..self.surface_width, 0..self.surface_height],
        }
    }

    /// Returns the items of the per-pixel buffer `tile` that fall on `columns` of the surface's row `y`.
    fn expand_row<T: Copy>(&self, tile: &[T], y: usize, columns: &Range<usize>) -> Vec<T> {
        let tile_row = &tile[y % self.tile_height * self.tile_width..][..self.tile_width];
        columns.clone().map(|x| tile_row[x % self.tile_width]).collect()
    }

    fn draw_to_surface(&self, plan: &BlendPlan, draw: &Draw, target: usize, sample_masks: &[u32], surface: &mut [u8]) {
        let [columns, rows] = self.compute_scissor_ranges(draw);
        let pixel_size = plan.format.bytes_per_pixel();
        let row_len = self.surface_width * pixel_size;
        let source1 = if draw.source1.is_empty() { &draw.sources[target] } else { &draw.source1 };
        // Rows that are a multiple of the tile's height apart have the same shader outputs, which are expanded once.
        for first_y in rows.clone().take(self.tile_height) {
            let sources = [&draw.sources[target], source1].map(|source| self.expand_row(source, first_y, &columns));
            let masks = self.expand_row(sample_masks, first_y, &columns);
            for (sample, image) in surface.chunks_mut(row_len * self.surface_height).enumerate() {
                let is_covered: Vec<_> = masks.iter().map(|mask| mask & (1 << sample) != 0).collect();
                for y in (first_y..rows.end).step_by(self.tile_height) {
                    let span = &mut image[y * row_len..][columns.start * pixel_size..columns.end * pixel_size];
                    self.blend_covered_pixels(plan, &sources, &is_covered, span);
                }
            }
        }
    }

    fn blend_covered_pixels(&self, plan: &BlendPlan, sources: &[Vec<Rgba>; 2], is_covered: &[bool], span: &mut [u8]) {
        if !is_covered.contains(&true) {
            return;
        }
        if !is_covered.contains(&false) {
            return self.blend_span(plan, sources, span);
        }
        let (mut blended, pixel_size) = (span.to_vec(), plan.format.bytes_per_pixel());
        self.blend_span(plan, sources, &mut blended);
        for ((pixel, blended), &is_covered) in
            span.chunks_mut(pixel_size).zip(blended.chunks(pixel_size)).zip(is_covered)
        {
            if is_covered {
                pixel.copy_from_slice(blended);
            }
        }
    }

    fn blend_span(&self, plan: &BlendPlan, sources: &[Vec<Rgba>; 2], span: &mut [u8]) {
        let surface =
            Surface { format: plan.format, width: sources[0].len(), height: 1, pitch: span.len(), bytes: span };
        let sources = sources.each_ref().map(|source| {
            let bytes: &[u8] = bytemuck::cast_slice(source);
            SourceRows { format: Format::R32G32B32A32Float, pitch: bytes.len(), bytes }
        });
        blend_region(self.level, plan, Region { surface, sources });
    }
}
