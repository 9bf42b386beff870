//! The pixel data of one state in one pass, judged by the oracle.
//!
//! In a multisampled job, "pixel" here means a sample. Samples are indexed by sample number, then row, then column.

use std::cmp::Reverse;

use blendcheck_oracle::{Job, Rules, WrongChannel, judge_outputs, judge_samples, reference};
use itertools::Itertools;
use serde::Serialize;

use super::pixel_map::find_differing_pixels;

/// The maximum sample count for flattening a job. Above it, only the inexact samples are judged.
const MAX_FLATTENED_SAMPLE_COUNT: usize = 1 << 16;
/// The limit on the inexact samples of such a job, which bounds the memory for their wrong channels.
const MAX_INEXACT_SAMPLE_COUNT: usize = 1 << 20;

/// The dimensions of a job's targets.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SurfaceSize {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) sample_count: usize,
}

impl SurfaceSize {
    /// For a selection, this is the size of the surface that it was selected from.
    pub(super) fn from_job(job: &Job) -> Self {
        let selection = job.draws[0].options.selection.as_ref();
        let [width, height] = selection.map_or(job.surface_size(), |selection| selection.surface_size);
        Self { width: width as usize, height: height as usize, sample_count: job.sample_count() }
    }

    pub(super) const fn count_samples(self) -> usize {
        self.width * self.height * self.sample_count
    }
}

/// A runner's output for one job, with the oracle's judgement.
pub(super) struct RestoredOutput {
    pub(super) targets: Vec<Vec<u8>>,
    /// Sorted by target, and then by pixel.
    pub(super) wrong_channels: Vec<WrongChannel>,
    /// For each target, the pixels that differ from the reference.
    pub(super) inexact_pixels: Vec<Vec<usize>>,
}

impl RestoredOutput {
    /// Judges `targets`, the output of `job`, whose reference is `expected`. Returns the job that the result refers to:
    /// a small job that is not flat is replaced by its flat form, which has the device's alpha-to-coverage choices.
    ///
    /// Returns `None` for a large job whose samples cannot be judged independently, or are mostly inexact.
    pub(super) fn new(job: Job, rules: Rules, expected: &[Vec<u8>], targets: Vec<Vec<u8>>) -> Option<(Job, Self)> {
        if job.is_flat() {
            let inexact_pixels = find_differing_pixels(&job, expected, &targets);
            let is_exact = inexact_pixels.iter().all(Vec::is_empty);
            let wrong_channels =
                if is_exact { Vec::new() } else { judge_outputs(&job, rules, &targets).wrong_channels };
            return Some((job, Self { targets, wrong_channels, inexact_pixels }));
        }
        if job.count_surface_samples() <= MAX_FLATTENED_SAMPLE_COUNT {
            let flat = judge_samples(&job, rules, &targets)?;
            if flat.job.pixels() == job.count_surface_samples() {
                let expected = reference(&flat.job, rules.profile);
                return Self::new(flat.job, rules, &expected, flat.outputs);
            }
        }
        if job.is_resolved() || job.draws.iter().any(|draw| draw.uses_alpha_to_coverage()) {
            return None;
        }
        let inexact_pixels = find_differing_pixels(&job, expected, &targets);
        if inexact_pixels.iter().map(Vec::len).sum::<usize>() > MAX_INEXACT_SAMPLE_COUNT {
            return None;
        }
        let pixels = inexact_pixels.iter().kmerge().copied().dedup().collect_vec();
        let wrong_channels = judge_selected_pixels(&job, rules, &targets, &pixels);
        Some((job, Self { targets, wrong_channels, inexact_pixels }))
    }
}

fn judge_selected_pixels(job: &Job, rules: Rules, targets: &[Vec<u8>], pixels: &[usize]) -> Vec<WrongChannel> {
    let mut wrong_channels = Vec::new();
    for chunk in pixels.chunks(MAX_FLATTENED_SAMPLE_COUNT.div_ceil(job.draws.len())) {
        let outputs =
            job.iter_formats().zip(targets).map(|(format, bytes)| format.copy_pixels(bytes, chunk)).collect_vec();
        let judged = judge_outputs(&job.select_pixels(chunk), rules, &outputs).wrong_channels;
        wrong_channels
            .extend(judged.into_iter().map(|channel| WrongChannel { pixel: chunk[channel.pixel], ..channel }));
    }
    wrong_channels.sort_by_key(|channel| (channel.target, channel.pixel));
    wrong_channels
}

/// The stored pixel data of one state in one pass.
pub(super) struct RestoredState {
    pub(super) job: Job,
    pub(super) rules: Rules,
    pub(super) surface_size: SurfaceSize,
    /// `None` if the runner returned no output.
    pub(super) output: Option<RestoredOutput>,
    /// The pixels of `job` for which `output` is the runner's. `None` if that is so for the whole surface.
    pub(super) known_pixels: Option<Vec<usize>>,
    /// False if `job` is a sample's subset of the state's pixels, whose coordinates were not stored.
    pub(super) has_coordinates: bool,
    /// Whether `job` is a packed draw, in which the state is one of several targets.
    pub(super) is_packed: bool,
    pub(super) first_wrong_draw: Option<usize>,
    /// The job truncated after `first_wrong_draw`, and its output. `None` if that is the last draw, or was not stored.
    pub(super) truncated: Option<(Job, RestoredOutput)>,
}

impl RestoredState {
    pub(super) fn new(job: Job, rules: Rules, output: Option<RestoredOutput>) -> Self {
        let surface_size = SurfaceSize::from_job(&job);
        let selection = job.draws[0].options.selection.as_ref();
        let is_partial_selection = selection
            .is_some_and(|selection| !selection.indices.iter().copied().eq(0..surface_size.count_samples() as u32));
        Self {
            known_pixels: is_partial_selection.then(|| (0..job.pixels()).collect()),
            surface_size,
            job,
            rules,
            output,
            has_coordinates: true,
            is_packed: false,
            first_wrong_draw: None,
            truncated: None,
        }
    }

    /// Whether the output is known, with coordinates, for the whole surface.
    pub(super) const fn is_complete(&self) -> bool {
        self.has_coordinates && self.known_pixels.is_none()
    }

    pub(super) fn count_pixels(&self) -> usize {
        self.job.count_surface_samples()
    }

    /// Converts an index among the pixels of `job` to one in the surface. They differ if `job` is a selection.
    pub(super) fn get_surface_index(&self, pixel: usize) -> usize {
        self.job.draws[0].options.selection.as_ref().map_or(pixel, |selection| selection.indices[pixel] as usize)
    }

    pub(super) fn is_pixel_known(&self, pixel: usize) -> bool {
        self.known_pixels.as_ref().is_none_or(|pixels| pixels.contains(&pixel))
    }

    /// The index of the first wrong draw if it was measured, or else that of the last draw.
    pub(super) fn get_failing_draw(&self) -> usize {
        self.first_wrong_draw.unwrap_or(self.job.draws.len() - 1)
    }

    /// The wrong channels of the earliest stored output.
    pub(super) fn get_earliest_wrong_channels(&self) -> &[WrongChannel] {
        let output = self.truncated.as_ref().map(|(_, output)| output).or(self.output.as_ref());
        output.map_or(&[], |output| &output.wrong_channels)
    }

    /// The index of the target with the most wrong channels in the earliest stored output.
    pub(super) fn find_worst_target(&self) -> Option<usize> {
        let counts = self.get_earliest_wrong_channels().iter().counts_by(|channel| channel.target);
        counts.into_iter().max_by_key(|&(target, count)| (count, Reverse(target))).map(|(target, _)| target)
    }

    /// Whether a pixel index refers to the same pixel of the same targets in `self` and `other`.
    pub(super) fn is_aligned_with(&self, other: &Self) -> bool {
        let (job, other_job) = (&self.job, &other.job);
        let has_same_locations = !job.is_selection() && !other_job.is_selection()
            || (0..self.count_pixels().min(other.count_pixels()))
                .all(|pixel| self.get_surface_index(pixel) == other.get_surface_index(pixel));
        (self.surface_size, self.count_pixels()) == (other.surface_size, other.count_pixels())
            && has_same_locations
            && job.iter_formats().eq(other_job.iter_formats())
            && (self.has_coordinates && other.has_coordinates || job.targets == other_job.targets)
    }

    /// For each target, the pixels that are known in both states and differ. `None` if they cannot be compared.
    pub(super) fn find_changed_pixels(&self, other: &Self) -> Option<Vec<Vec<usize>>> {
        let (output, other_output) = (self.output.as_ref()?, other.output.as_ref()?);
        if !self.is_aligned_with(other) {
            return None;
        }
        let mut changed = find_differing_pixels(&self.job, &output.targets, &other_output.targets);
        for pixels in &mut changed {
            pixels.retain(|&pixel| self.is_pixel_known(pixel) && other.is_pixel_known(pixel));
        }
        Some(changed)
    }
}
