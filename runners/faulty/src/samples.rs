//! The samples that share a pixel in a [selection](Job::is_selection), and their resolve.

use std::collections::{HashMap, HashSet};

use blendcheck_oracle::{Format, Job};
use itertools::Itertools;

/// The code of one resolved channel, from its code in each sample.
pub(crate) type Resolve = fn(&[u32]) -> u32;

/// The reference resolve: the average, with halves rounded up.
pub(crate) fn average_samples(codes: &[u32]) -> u32 {
    (codes.iter().sum::<u32>() + codes.len() as u32 / 2) / codes.len() as u32
}

/// For each pixel of a multisampled selection, the index in the selection of every sample at the same coordinates, or
/// `None` for a sample that was not selected. Empty for any other job.
pub fn list_sibling_samples(job: &Job) -> Vec<Vec<Option<usize>>> {
    let Some(selection) = job.draws[0].options.selection.as_ref().filter(|_| job.sample_count() > 1) else {
        return Vec::new();
    };
    let pixels_by_index: HashMap<u32, usize> = selection.indices.iter().copied().zip(0..).collect();
    let list_siblings = |&index: &u32| {
        iter_sibling_indices(job, selection.surface_size, index)
            .map(|index| pixels_by_index.get(&index).copied())
            .collect()
    };
    selection.indices.iter().map(list_siblings).collect()
}

/// The surface indices of all samples of the pixel that has the sample at `index`.
fn iter_sibling_indices(job: &Job, [width, height]: [u32; 2], index: u32) -> impl Iterator<Item = u32> {
    (0..job.sample_count() as u32).map(move |sample| sample * width * height + index % (width * height))
}

/// `pixels`, followed by the other pixels of the flat `job` that are samples at the same coordinates.
///
/// A model that reads several samples of a pixel predicts a selected sample only if the selection has them too.
pub fn add_sibling_samples(job: &Job, pixels: &[usize]) -> Vec<usize> {
    let siblings = list_sibling_samples(job);
    let others = pixels.iter().filter_map(|&pixel| siblings.get(pixel)).flatten().flatten();
    pixels.iter().chain(others).copied().unique().collect()
}

/// The samples of `chunk`, a selection from `job`, followed by all other samples at the same coordinates.
pub(crate) fn select_whole_pixels(job: &Job, chunk: &Job) -> Job {
    let indices = chunk.draws[0].options.selection.as_ref().map_or(&[][..], |selection| &selection.indices);
    let selected: HashSet<u32> = indices.iter().copied().collect();
    let siblings = indices.iter().flat_map(|&index| iter_sibling_indices(job, job.surface_size(), index));
    let missing = siblings.filter(|index| !selected.contains(index)).unique();
    job.select_pixels(&indices.iter().copied().chain(missing).map(|index| index as usize).collect_vec())
}

/// `bytes`, a target of the selection `job`, with each sample replaced by sample 0 of its pixel where that is selected.
pub(crate) fn broadcast_first_samples(job: &Job, format: Format, bytes: &[u8]) -> Vec<u8> {
    let siblings = list_sibling_samples(job);
    let find_first = |pixel: usize| siblings.get(pixel).and_then(|samples| samples[0]).unwrap_or(pixel);
    format.copy_pixels(bytes, &(0..job.pixels()).map(find_first).collect_vec())
}

/// Whether `job` is a selection from a job whose runner returns only the resolve.
pub(crate) fn is_resolved_selection(job: &Job) -> bool {
    job.is_selection() && job.sample_count() > 1 && !job.api().rules().can_read_samples
}

/// `bytes`, a target of the selection `job`, with the resolve in every sample of each pixel that is wholly selected.
pub(crate) fn resolve_into_samples(job: &Job, format: Format, bytes: &[u8], resolve: Resolve) -> Vec<u8> {
    let mut resolved = bytes.to_vec();
    for (pixel, siblings) in list_sibling_samples(job).into_iter().enumerate() {
        let samples: Option<Vec<_>> =
            siblings.into_iter().map(|sibling| Some(format.read_codes(bytes, sibling?))).collect();
        if let Some(samples) = samples {
            let resolve_channel = |channel| resolve(&samples.iter().map(|codes| codes[channel]).collect_vec());
            format.write_codes(&mut resolved, pixel, std::array::from_fn(resolve_channel));
        }
    }
    resolved
}

/// A resolved target in the form that [`judge_samples`](blendcheck_oracle::judge_samples) gives it: the reference's
/// samples where the resolve is within a code of the reference's, and otherwise the resolve in every sample.
pub(crate) fn expand_resolve(job: &Job, format: Format, mut resolved: Vec<u8>, reference_samples: &[u8]) -> Vec<u8> {
    let reference_resolve = resolve_into_samples(job, format, reference_samples, average_samples);
    for pixel in 0..job.pixels() {
        let [actual, expected, sample] =
            [&resolved[..], &reference_resolve, reference_samples].map(|bytes| format.read_codes(bytes, pixel));
        let select_code = |channel: usize| {
            if actual[channel].abs_diff(expected[channel]) <= 1 { sample[channel] } else { actual[channel] }
        };
        format.write_codes(&mut resolved, pixel, std::array::from_fn(select_code));
    }
    resolved
}
