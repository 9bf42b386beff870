//! Reductions of a job's pixels and surface that keep it runnable.

use blendcheck_faulty::list_sibling_samples;
use blendcheck_oracle::{Job, Rectangle};
use itertools::{Itertools, iproduct};

/// Returns a runnable job with the inputs of the pixel at index `pixel` of the flat `job`.
///
/// If `job` is a selection from a tiled or scissored job, those inputs repeat over the whole surface, so the pixel keeps
/// its coordinates. A sample that the selection does not have gets the destination of the one at `pixel`.
pub(in crate::diagnose) fn extract_pixel_job(job: &Job, pixel: usize) -> Job {
    let mut extracted = job.select_pixels(&[pixel]);
    extracted.clear_expected_outputs();
    let Some(selection) = &job.draws[0].options.selection else { return extracted };
    if let Some(siblings) = list_sibling_samples(job).get(pixel) {
        let samples = siblings.iter().map(|sibling| sibling.unwrap_or(pixel)).collect_vec();
        extracted.targets = job.select_pixels(&samples).targets;
    }
    let uses_position =
        job.draws.iter().any(|draw| draw.options.surface_size.is_some() || draw.options.scissor.is_some());
    for draw in &mut extracted.draws {
        draw.options.selection = None;
        draw.options.surface_size = uses_position.then_some(selection.surface_size);
    }
    extracted
}

/// Returns `job` with each half of its pixels. A tiled surface keeps its size.
pub(super) fn list_pixel_reductions(job: &Job) -> Vec<Job> {
    let Job { width, height, .. } = *job;
    let whole = Rectangle { x: 0, y: 0, width, height };
    if job.pixels() == 1 {
        Vec::new()
    } else if job.is_flat() {
        let middle = job.pixels() / 2;
        [0..middle, middle..job.pixels()].map(|half| job.select_pixels(&half.collect_vec())).into()
    } else {
        let halves = if height > 1 {
            [
                Rectangle { height: height / 2, ..whole },
                Rectangle { y: height / 2, height: height - height / 2, ..whole },
            ]
        } else {
            [Rectangle { width: width / 2, ..whole }, Rectangle { x: width / 2, width: width - width / 2, ..whole }]
        };
        halves.into_iter().filter_map(|half| crop_pixels(job, half)).collect()
    }
}

/// Returns `job` with only its pixels in `region`, or `None` if that would empty a scissor rectangle.
fn crop_pixels(job: &Job, region: Rectangle) -> Option<Job> {
    let coordinates = iproduct!(region.y..region.y + region.height, region.x..region.x + region.width);
    let pixels = coordinates.map(|(y, x)| (y * job.width + x) as usize).collect_vec();
    let samples = iproduct!(0..job.sample_count(), &pixels).map(|(sample, pixel)| sample * job.pixels() + pixel);
    let samples = samples.collect_vec();
    let mut cropped = Job { width: region.width, height: region.height, ..job.clone() };
    for target in &mut cropped.targets {
        target.bytes = target.format.copy_pixels(&target.bytes, &samples);
    }
    for draw in &mut cropped.draws {
        for colors in draw.sources.iter_mut().chain([&mut draw.source1]) {
            retain_pixels(colors, &pixels);
        }
        retain_pixels(&mut draw.options.shader_coverage, &pixels);
        retain_pixels(&mut draw.options.discards, &pixels);
    }
    if job.draws[0].options.surface_size.is_some() { Some(cropped) } else { crop_scissors(cropped, region) }
}

/// Keeps the `values` at `pixels`. An empty list stays empty.
fn retain_pixels<T: Copy>(values: &mut Vec<T>, pixels: &[usize]) {
    *values = pixels.iter().filter_map(|&pixel| values.get(pixel).copied()).collect();
}

/// Clips each scissor rectangle to `region`, whose corner becomes the origin. Returns `None` if that empties one.
fn crop_scissors(mut job: Job, region: Rectangle) -> Option<Job> {
    for scissor in job.draws.iter_mut().filter_map(|draw| draw.options.scissor.as_mut()) {
        if scissor.width == 0 || scissor.height == 0 {
            *scissor = Rectangle { x: 0, y: 0, width: 0, height: 0 };
            continue;
        }
        let (left, top) = (scissor.x.max(region.x), scissor.y.max(region.y));
        let right = (scissor.x + scissor.width).min(region.x + region.width);
        let bottom = (scissor.y + scissor.height).min(region.y + region.height);
        if right <= left || bottom <= top {
            return None;
        }
        *scissor = Rectangle { x: left - region.x, y: top - region.y, width: right - left, height: bottom - top };
    }
    Some(job)
}

/// Returns the tiled `job` on a surface of `size`, or `None` unless that is smaller and holds a whole tile.
fn resize_surface(job: &Job, size @ [width, height]: [u32; 2]) -> Option<Job> {
    let old_size @ [old_width, old_height] = job.draws[0].options.surface_size?;
    if size == old_size || !(job.width..=old_width).contains(&width) || !(job.height..=old_height).contains(&height) {
        return None;
    }
    let mut resized = job.clone();
    for draw in &mut resized.draws {
        draw.options.surface_size = Some(size).filter(|&size| size != [job.width, job.height]);
    }
    crop_scissors(resized, Rectangle { x: 0, y: 0, width, height })
}

/// Yields the tiled `job` on the smallest surfaces of each shape, which are by far the cheapest to run.
pub(super) fn iter_minimal_surfaces(job: &Job) -> impl Iterator<Item = Job> {
    let [width, height] = job.surface_size();
    let sizes = [[job.width, job.height], [width, job.height], [job.width, height]];
    sizes.into_iter().unique().filter_map(|size| resize_surface(job, size)).chain(center_scissors(job))
}

/// Returns the tiled `job` on 3×3 pixels, with the central one as each scissor rectangle.
fn center_scissors(job: &Job) -> Option<Job> {
    let mut centered = job.clone();
    for scissor in centered.draws.iter_mut().filter_map(|draw| draw.options.scissor.as_mut()) {
        *scissor = Rectangle { x: 1, y: 1, width: 1, height: 1 };
    }
    resize_surface(&centered, [3, 3]).filter(|_| job.draws.iter().any(|draw| draw.options.scissor.is_some()))
}

/// Yields the tiled `job` with one side reduced to a power of two plus one, from the smallest. A fault that starts at a
/// coordinate usually starts at a power of two.
pub(super) fn iter_surface_reductions(job: &Job) -> impl Iterator<Item = Job> {
    let [width, height] = job.surface_size();
    let sides = (0..Job::MAX_SURFACE_SIDE.ilog2()).map(|exponent| (1 << exponent) + 1);
    sides.flat_map(move |side| [[side, height], [width, side]]).filter_map(|size| resize_surface(job, size))
}
