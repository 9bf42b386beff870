//! Edits of the samples that a draw of a [flat](Job::is_flat) job covers.

use blendcheck_oracle::{ALPHA, Draw, Job, SampleLocation};

/// The inputs of alpha-to-coverage for one sample.
#[derive(Clone, Copy)]
pub(crate) struct AlphaSample {
    /// The index in the flat job.
    pub pixel: usize,
    pub location: SampleLocation,
    pub sample_count: u32,
    /// The alpha of shader output 0.
    pub alpha: f32,
    /// The choice so far: the device's if the selection has one, or else the reference's.
    pub is_kept: bool,
}

impl AlphaSample {
    /// Whether the reference's pattern keeps the sample at `alpha`.
    pub(crate) fn is_covered_at_alpha(self, alpha: f32) -> bool {
        (self.location.sample as f32) < alpha * self.sample_count as f32
    }

    /// Whether the APIs leave the choice to the device.
    pub(crate) fn is_open(self) -> bool {
        self.alpha > 0.0 && self.alpha < 1.0
    }
}

/// The inputs of alpha-to-coverage for each pixel. Empty unless the state enables it.
pub(crate) fn list_alpha_samples(draw: &Draw) -> Vec<AlphaSample> {
    let first_output = draw.state.alpha_to_coverage.then(|| draw.state.find_first_output(draw.sources.len())).flatten();
    let (Some(target), Some(selection)) = (first_output, &draw.options.selection) else { return Vec::new() };
    let mut samples = Vec::new();
    for (pixel, source) in draw.sources[target].iter().enumerate() {
        let (location, sample_count) = (draw.find_location(pixel).unwrap_or_default(), draw.state.sample_count.into());
        let sample = AlphaSample { pixel, location, sample_count, alpha: source[ALPHA], is_kept: false };
        let is_kept =
            selection.alpha_coverage.get(pixel).map_or(sample.is_covered_at_alpha(sample.alpha), |&kept| kept != 0);
        samples.push(AlphaSample { is_kept, ..sample });
    }
    samples
}

/// Makes alpha-to-coverage keep the samples for which `is_kept` is true.
pub(crate) fn set_alpha_coverage(draw: &mut Draw, is_kept: impl Fn(AlphaSample) -> bool) {
    let choices = list_alpha_samples(draw).into_iter().map(|sample| u8::from(is_kept(sample))).collect();
    if let Some(selection) = &mut draw.options.selection {
        selection.alpha_coverage = choices;
    }
}

/// Makes alpha-to-coverage keep each of `pixels` wherever the choice is the device's.
///
/// Where a sample is wrong under every choice, the oracle records the choice with the least error. That can be "not
/// covered", although a fault of the blend shows only in a covered sample.
pub fn cover_ambiguous_samples(job: &mut Job, pixels: &[usize]) {
    let mut is_listed = vec![false; job.pixels()];
    pixels.iter().for_each(|&pixel| is_listed[pixel] = true);
    for draw in job.draws.iter_mut().filter(|draw| has_inferred_coverage(draw)) {
        set_alpha_coverage(draw, |sample| sample.is_kept || sample.is_open() && is_listed[sample.pixel]);
    }
}

/// Yields `job` with each combination of the draws whose inferred alpha-to-coverage keeps every open sample, the others
/// keeping none. Yields nothing if no coverage was inferred.
///
/// A draw whose shader turns alpha-to-coverage off is included, since a fault can leave it on with the device's pattern.
pub(crate) fn iter_coverage_variants(job: &Job) -> impl Iterator<Item = Job> {
    let has_open_choice = |draw: &Draw| {
        let is_turned_off = draw.state.alpha_to_coverage && !draw.uses_alpha_to_coverage();
        has_inferred_coverage(draw) || (is_turned_off && draw.options.selection.is_some())
    };
    let draw_count =
        job.draws.iter().filter(|draw| has_open_choice(draw)).count().min(Job::MAX_ALPHA_TO_COVERAGE_DRAWS);
    let combination_count = if draw_count == 0 { 0 } else { 1_usize << draw_count };
    (0..combination_count).map(move |combination| {
        let mut variant = job.clone();
        for (bit, draw) in variant.draws.iter_mut().filter(|draw| has_open_choice(draw)).take(draw_count).enumerate() {
            set_alpha_coverage(
                draw,
                |sample| if sample.is_open() { combination >> bit & 1 == 1 } else { sample.is_kept },
            );
        }
        variant
    })
}

/// Whether the draw holds alpha-to-coverage choices that were inferred from a device's output.
pub(crate) fn has_inferred_coverage(draw: &Draw) -> bool {
    draw.options.selection.as_ref().is_some_and(|selection| !selection.alpha_coverage.is_empty())
}

/// A test on a sample's location in a surface of the given width and height.
pub(crate) type Region = fn(SampleLocation, [u32; 2]) -> bool;

/// Removes the samples for which `is_removed` is true from the draw's coverage. It has no effect on a job that is not a
/// selection.
pub(crate) fn remove_samples(draw: &mut Draw, is_removed: impl Fn(SampleLocation, [u32; 2]) -> bool) {
    let Some(selection) = &draw.options.selection else { return };
    draw.options.discards.resize(selection.indices.len(), 0);
    for (discard, &index) in draw.options.discards.iter_mut().zip(selection.indices.iter()) {
        let location = SampleLocation::from_index(index, selection.surface_size);
        *discard |= u8::from(is_removed(location, selection.surface_size));
    }
}

/// Replaces each draw with two: one outside `region`, and one inside it with blending off.
pub(crate) fn disable_blending_in(job: &mut Job, region: Region) {
    for mut draw in std::mem::take(&mut job.draws) {
        if draw.options.selection.is_some() && !draw.is_clear() {
            let mut outside = draw.clone();
            remove_samples(&mut outside, region);
            job.draws.push(outside);
            remove_samples(&mut draw, |location, size| !region(location, size));
            draw.state.targets.iter_mut().for_each(|entry| entry.enable = false);
        }
        job.draws.push(draw);
    }
}

/// Replaces each draw with one for each target, changed by `edit`, so that the targets can differ in coverage.
pub(crate) fn split_draws_by_target(job: &mut Job, edit: fn(&mut Draw, usize)) {
    for draw in std::mem::take(&mut job.draws) {
        for target in 0..job.targets.len() {
            let mut single = draw.clone();
            for (index, binding) in single.state.bindings.iter_mut().enumerate() {
                binding.is_bound &= index == target;
            }
            edit(&mut single, target);
            job.draws.push(single);
        }
    }
}
