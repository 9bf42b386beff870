//! Multisampling in an API that can read only the resolve of a target's samples. Its formats are all UNORM.

use itertools::Itertools;

use crate::{ChannelResult, Job, Profile, Rules, compute_expected_channels};

/// **Resolve.** Policy, as Direct3D 9 says only that k of n samples give k/n: the average of permitted samples, rounded
/// either way, and off by this many more codes. Averaging in pairs rounds once for each halving.
const RESOLVE_TOLERANCE: u32 = 1;

/// The reference resolve of `outputs`, which hold an image for each sample: the average code, with halves rounded up.
pub fn resolve_samples(job: &Job, outputs: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let (pixel_count, sample_count) = (job.count_output_samples(), job.sample_count());
    let mut resolved_targets = Vec::new();
    for (format, samples) in job.iter_formats().zip(outputs) {
        let mut resolved = samples[..pixel_count * format.bytes_per_pixel()].to_vec();
        for pixel in 0..pixel_count {
            let codes = (0..sample_count).map(|sample| format.read_codes(samples, sample * pixel_count + pixel));
            let average = std::array::from_fn(|channel| average_codes(codes.clone().map(|codes| codes[channel])));
            format.write_codes(&mut resolved, pixel, average);
        }
        resolved_targets.push(resolved);
    }
    resolved_targets
}

fn average_codes(codes: impl ExactSizeIterator<Item = u32>) -> u32 {
    let count = codes.len() as u64;
    ((codes.map(u64::from).sum::<u64>() + count / 2) / count) as u32
}

/// Turns resolved `outputs` into an image for each sample that has the same verdicts, and counts the channels in it that
/// stand for a permitted resolve other than the reference's.
///
/// A permitted resolve becomes the reference's samples. A wrong one is copied to every sample, where it is wrong in at
/// least one: a code that every sample permits is a permitted average.
pub(crate) fn expand_resolved_outputs(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> (Vec<Vec<u8>>, u64) {
    let (pixel_count, sample_count) = (job.count_output_samples(), job.sample_count());
    let (mut expanded_targets, mut inexact_channel_count) = (Vec::new(), 0);
    for (target, (format, resolved)) in job.iter_formats().zip(outputs).enumerate() {
        let mut expanded = resolved.repeat(sample_count);
        for pixels in &(0..pixel_count).chunks(PIXELS_PER_BATCH) {
            let pixels = pixels.collect_vec();
            let indices =
                itertools::iproduct!(&pixels, 0..sample_count).map(|(pixel, sample)| sample * pixel_count + pixel);
            let expected = compute_expected_channels(&job.select_pixels(&indices.collect_vec()), rules, target);
            for (&pixel, samples) in pixels.iter().zip(expected.chunks(sample_count)) {
                let actual_codes = format.read_codes(resolved, pixel);
                for (position, (index, channel)) in format.iter_stored_channels().enumerate() {
                    let results = samples.iter().map(|channels| &channels[position]).collect_vec();
                    if !is_resolve_permitted(&results, actual_codes[index], rules.profile) {
                        continue;
                    }
                    if actual_codes[index] != average_codes(results.iter().map(|result| result.code)) {
                        inexact_channel_count +=
                            results.iter().filter(|result| result.permitted.is_ok()).count() as u64;
                    }
                    for (sample, result) in results.iter().enumerate() {
                        let start = (sample * pixel_count + pixel) * format.bytes_per_pixel();
                        channel.write_code(&mut expanded[start..][..format.bytes_per_pixel()], result.code);
                    }
                }
            }
        }
        expanded_targets.push(expanded);
    }
    (expanded_targets, inexact_channel_count)
}

const PIXELS_PER_BATCH: usize = 512;

/// An unjudged sample may hold any code.
fn is_resolve_permitted(samples: &[&ChannelResult], actual: u32, profile: Profile) -> bool {
    let (mut least_sum, mut greatest_sum) = (0, 0);
    for ChannelResult { permitted, encoding, .. } in samples {
        let codes = permitted.iter().flat_map(|permitted| permitted.iter_runs()).flat_map(<[u32; 2]>::from);
        let (least, greatest) = codes.minmax().into_option().unwrap_or((0, encoding.code_mask()));
        least_sum += u64::from(least);
        greatest_sum += u64::from(greatest);
    }
    let count = samples.len() as u64;
    let range = if profile == Profile::Exact {
        (least_sum + count / 2) / count..=(greatest_sum + count / 2) / count
    } else {
        // The average of equal codes is that code.
        let is_uniform = least_sum == greatest_sum && samples.iter().map(|sample| sample.code).all_equal();
        let tolerance = if is_uniform { 0 } else { u64::from(RESOLVE_TOLERANCE) };
        (least_sum / count).saturating_sub(tolerance)..=greatest_sum.div_ceil(count) + tolerance
    };
    range.contains(&actual.into())
}
