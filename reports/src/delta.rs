//! A runner's output, stored as its compressed difference from the reference.

use blendcheck_oracle::{Job, hash_outputs, raw_bytes};
use itertools::Itertools;
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::{Deserialize, Serialize};

use crate::record::HashSerde;

/// Every inexact state is compressed during the run, so speed matters more than size.
const COMPRESSION_LEVEL: u8 = 1;
const MAX_PIXELS_IN_LARGE_RUN: u32 = 1 << 20;
const MAX_STATES_IN_SMALL_RUN: u64 = 8;

/// The output of one state, for all or some of its pixels. Restoring it needs the state's job.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputDelta {
    /// The [`Record::index`](crate::Record::index) of the state.
    pub index: u64,
    /// `None` for the state's final output. Otherwise the 0-based index of the first draw after which the output is
    /// wrong, and the delta is that of the job truncated after this draw.
    pub first_wrong_draw: Option<u32>,
    /// The indices in the output of the pixels or samples that `data` covers; `None` for all pixels.
    pub pixels: Option<Vec<u32>>,
    /// The output hash of the reference, which detects a job or an oracle that differs from the original.
    #[serde(with = "HashSerde")]
    pub reference_hash: u64,
    /// A raw DEFLATE stream of each output byte minus the reference byte, modulo 256, target by target.
    #[serde(with = "raw_bytes")]
    pub data: Vec<u8>,
}

impl OutputDelta {
    /// Whether a run of `state_count` states stores and restores the delta of an output with `pixel_count` pixels.
    /// Recomputing the reference of a large target is slow, so only a small run, such as a rerun, does that.
    pub const fn is_within_time_budget(pixel_count: u32, state_count: u64) -> bool {
        pixel_count <= MAX_PIXELS_IN_LARGE_RUN || state_count <= MAX_STATES_IN_SMALL_RUN
    }

    /// Encodes `pixels` of `outputs`, the runner's answer to `job`, relative to `reference`.
    pub fn new(index: u64, job: &Job, reference: &[Vec<u8>], outputs: &[Vec<u8>], pixels: Option<Vec<u32>>) -> Self {
        let mut differences = Vec::new();
        for (expected, actual) in reference.iter().zip(outputs) {
            for range in list_byte_ranges(job, expected.len(), pixels.as_deref()) {
                let byte_pairs = actual[range.clone()].iter().zip(&expected[range]);
                differences.extend(byte_pairs.map(|(actual, expected)| actual.wrapping_sub(*expected)));
            }
        }
        let data = compress_to_vec(&differences, COMPRESSION_LEVEL);
        Self { index, first_wrong_draw: None, pixels, reference_hash: hash_outputs(job, reference), data }
    }

    /// Adds the delta to `reference`, the reference output of `job`. Pixels that it does not cover keep their reference
    /// value. Returns `None` if the delta is corrupt, or was encoded for another job.
    pub fn restore_outputs(&self, job: &Job, reference: &[Vec<u8>]) -> Option<Vec<Vec<u8>>> {
        let are_pixels_valid = self.pixels.iter().flatten().all(|&pixel| (pixel as usize) < job.count_output_samples());
        if !are_pixels_valid || hash_outputs(job, reference) != self.reference_hash {
            return None;
        }
        let max_length = reference.iter().map(Vec::len).sum();
        let differences = decompress_to_vec_with_limit(&self.data, max_length).ok()?;
        let mut remaining = differences.as_slice();
        let mut outputs = reference.to_vec();
        for bytes in &mut outputs {
            for range in list_byte_ranges(job, bytes.len(), self.pixels.as_deref()) {
                let range_differences = remaining.split_off(..range.len())?;
                for (byte, difference) in bytes[range].iter_mut().zip(range_differences) {
                    *byte = byte.wrapping_add(*difference);
                }
            }
        }
        remaining.is_empty().then_some(outputs)
    }
}

/// The byte ranges of `pixels` in a target of `job` that is `target_length` bytes long.
fn list_byte_ranges(job: &Job, target_length: usize, pixels: Option<&[u32]>) -> Vec<std::ops::Range<usize>> {
    let stride = target_length / job.count_output_samples();
    match pixels {
        Some(pixels) => {
            pixels.iter().map(|&pixel| pixel as usize * stride..(pixel as usize + 1) * stride).collect_vec()
        }
        None => std::iter::once(0..target_length).collect(),
    }
}
