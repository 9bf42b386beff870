//! Expected outputs that come from another blender, in place of the oracle's.
//!
//! They are stored in the job, so that every selection of its pixels, and every function that judges or explains it,
//! uses them.

use itertools::Itertools;

use crate::{ChannelResult, Job, Judgement, Permitted, WrongChannel};

impl Job {
    /// Makes `outputs`, which must pass [`check_outputs`](Self::check_outputs), the only permitted result of the job
    /// under every profile. Padding bits and NaN payloads are still not compared.
    ///
    /// They describe these exact draws and targets: [clear](Self::clear_expected_outputs) them before changing either.
    pub fn set_expected_outputs(&mut self, outputs: Vec<Vec<u8>>) {
        self.draws.last_mut().expect("a job has a draw").options.expected_outputs = outputs;
    }

    /// Removes the expected outputs, so that the oracle judges the job again.
    pub fn clear_expected_outputs(&mut self) {
        self.set_expected_outputs(Vec::new());
    }

    /// The outputs from [`set_expected_outputs`](Self::set_expected_outputs), if any.
    pub fn get_expected_outputs(&self) -> Option<&[Vec<u8>]> {
        Some(&self.draws.last()?.options.expected_outputs[..]).filter(|outputs| !outputs.is_empty())
    }

    /// Sets the expected outputs to those of `whole` at `sample_indices`. A resolved pixel stands for all its samples.
    pub(crate) fn with_expected_pixels_of(mut self, whole: &Self, sample_indices: &[usize]) -> Self {
        if let Some(expected) = whole.get_expected_outputs() {
            let output_count = whole.count_output_samples();
            let pixels = sample_indices.iter().map(|index| index % output_count).collect_vec();
            let outputs = whole.iter_formats().zip(expected).map(|(format, bytes)| format.copy_pixels(bytes, &pixels));
            self.set_expected_outputs(outputs.collect());
        }
        self
    }
}

/// Judges the `outputs` of a flat `job`: a channel is exact if it equals that of `expected`, and wrong otherwise.
pub(crate) fn compare_with_expected(job: &Job, expected: &[Vec<u8>], outputs: &[Vec<u8>]) -> Judgement {
    let mut judgement = Judgement::default();
    for (target, format) in job.iter_formats().enumerate() {
        let mut histogram = [0; Judgement::ERROR_BUCKETS.len()];
        let size = format.bytes_per_pixel();
        let pixel_pairs = expected[target].chunks(size).zip(outputs[target].chunks(size));
        for (pixel, (expected, actual)) in pixel_pairs.enumerate().filter(|(_, (expected, actual))| expected != actual)
        {
            for (index, channel) in format.iter_stored_channels() {
                let distance =
                    channel.encoding.measure_distance(channel.read_code(expected), channel.read_code(actual));
                if distance > 0 {
                    histogram[Judgement::find_error_bucket(distance)] += 1;
                    judgement.wrong_channels.push(WrongChannel { target, pixel, channel: index, distance });
                }
            }
        }
        let wrong_count: u64 = histogram.iter().sum();
        histogram[0] = (job.pixels() * format.iter_stored_channels().count()) as u64 - wrong_count;
        judgement.counts.exact += histogram[0];
        judgement.counts.wrong += wrong_count;
        judgement.error_histograms.push(histogram);
    }
    judgement
}

/// For each pixel of `expected`, the bytes of the target at index `target`, each channel with only its own code permitted.
pub(crate) fn list_expected_channels(job: &Job, target: usize, expected: &[u8]) -> Vec<Vec<ChannelResult>> {
    let format = job.draws[job.draws.len() - 1].state.resolve_target(target, job.targets[target].format).format;
    let list_channels = |pixel: &[u8]| {
        let mut results = Vec::new();
        for (index, channel) in format.iter_stored_channels() {
            let (encoding, code) = (channel.encoding, channel.read_code(pixel));
            results.push(ChannelResult { index, encoding, code, permitted: Ok(Permitted::from_code(encoding, code)) });
        }
        results
    };
    expected.chunks(format.bytes_per_pixel()).map(list_channels).collect()
}
