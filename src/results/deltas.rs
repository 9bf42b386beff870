//! Stores the outputs that differ from the reference, within a size budget, so that reports can show their pixels.
//!
//! The smallest deltas are kept. That choice does not depend on order, so merged shards keep what one whole run would.

use std::collections::BTreeMap;

use blendcheck_oracle::{Job, Profile, hash_outputs, reference};
use blendcheck_reports::{OutputDelta, Pass, Record, Status};
use itertools::Itertools;

use super::record::JudgedState;
use super::sampling::select_representative_pixels;

/// The maximum total size of one pass's deltas.
const BYTE_BUDGET: usize = 16 << 20;
/// The approximate size of a delta's fixed fields in results.json.
const OVERHEAD_BYTES: usize = 80;
/// A state whose delta is larger also gets one of a few pixels, which is evicted much later.
const MAX_BYTES_WITHOUT_EXCERPT: usize = 1024;
/// The number of leading inexact pixels in an excerpt. Two runs' excerpts are most likely to overlap there.
const LEADING_PIXEL_COUNT: usize = 4;
const WRONG_PIXEL_COUNT: usize = 4;
/// In a larger pass, few of the passing states' deltas would fit the budget, so they are not computed.
const MAX_STATES_WITH_PASSING_DELTAS: u64 = 100_000;

/// Whether the output of the state with `record` may differ from the reference, and should be stored in `pass`.
pub(super) const fn needs_delta(pass: &Pass, record: &Record) -> bool {
    let channels = record.channels;
    let may_differ = channels.permitted + channels.unjudged > 0;
    let is_relevant =
        matches!(record.status, Status::Wrong) || may_differ && pass.planned <= MAX_STATES_WITH_PASSING_DELTAS;
    // A reference runner's output cannot be recomputed, so a delta from it could not be restored.
    is_relevant && pass.reference.is_none() && OutputDelta::is_within_time_budget(record.pixels, pass.planned)
}

/// Encodes the final output of `state`, and its output after the first wrong draw.
pub(super) fn encode_deltas(state: &JudgedState, profile: Profile) -> Vec<OutputDelta> {
    let JudgedState { record, job, output, .. } = state;
    let expected = reference(job, profile);
    if hash_outputs(job, &expected) == record.hash {
        return Vec::new();
    }
    let mut deltas = vec![OutputDelta::new(record.index, job, &expected, &output.targets, None)];
    if deltas[0].data.len() > MAX_BYTES_WITHOUT_EXCERPT {
        let pixels = select_excerpt_pixels(state, &expected);
        deltas.push(OutputDelta::new(record.index, job, &expected, &output.targets, Some(pixels)));
    }
    if let Some((draw, targets)) = &state.first_wrong_draw {
        let mut truncated = job.clone();
        truncated.draws.truncate(draw + 1);
        let expected = reference(&truncated, profile);
        // The delta without pixels preserves the draw's index if the other one is evicted, or would be redundant.
        let is_last_draw = truncated.draws.len() == job.draws.len();
        for pixels in [Some(Vec::new()), None].into_iter().take(if is_last_draw { 1 } else { 2 }) {
            let delta = OutputDelta::new(record.index, &truncated, &expected, targets, pixels);
            deltas.push(OutputDelta { first_wrong_draw: Some(*draw as u32), ..delta });
        }
    }
    deltas
}

fn select_excerpt_pixels(state: &JudgedState, expected: &[Vec<u8>]) -> Vec<u32> {
    let pixel_count = state.job.count_output_samples();
    let inexact_pixels =
        (0..pixel_count).filter(|&pixel| is_pixel_inexact(&state.job, expected, &state.output.targets, pixel));
    // If the job is not flat, `wrong_channels` index the kept samples. The modulo maps a sample to its resolved pixel.
    let judged_job = state.selection.as_ref().map_or(&state.job, |kept| &kept.job);
    let selection = judged_job.draws[0].options.selection.as_ref();
    let wrong_pixels = select_representative_pixels(&state.wrong_channels, 0..judged_job.pixels())
        .into_iter()
        .map(|pixel| selection.map_or(pixel, |selection| selection.indices[pixel] as usize % pixel_count));
    let pixels = inexact_pixels.take(LEADING_PIXEL_COUNT).chain(wrong_pixels.take(WRONG_PIXEL_COUNT));
    pixels.map(|pixel| pixel as u32).sorted().dedup().collect()
}

fn is_pixel_inexact(job: &Job, expected: &[Vec<u8>], actual: &[Vec<u8>], pixel: usize) -> bool {
    let mut targets = job.iter_formats().zip(expected.iter().zip(actual));
    targets.any(|(format, (expected, actual))| format.read_codes(expected, pixel) != format.read_codes(actual, pixel))
}

/// The size, state index, first wrong draw and completeness of a delta. The greatest key is evicted first.
type DeltaKey = (usize, u64, Option<u32>, bool);

fn get_delta_key(delta: &OutputDelta) -> DeltaKey {
    let size = OVERHEAD_BYTES + delta.data.len() + delta.pixels.as_deref().map_or(0, size_of_val);
    (size, delta.index, delta.first_wrong_draw, delta.pixels.is_none())
}

/// The smallest deltas whose total size is within a budget.
pub(super) struct DeltaStore {
    deltas: BTreeMap<DeltaKey, OutputDelta>,
    byte_count: usize,
    byte_budget: usize,
}

impl Default for DeltaStore {
    fn default() -> Self {
        Self { deltas: BTreeMap::new(), byte_count: 0, byte_budget: BYTE_BUDGET }
    }
}

impl DeltaStore {
    /// Returns false if `delta` would be evicted as soon as it is inserted.
    pub(super) fn would_keep(&self, delta: &OutputDelta) -> bool {
        let key = get_delta_key(delta);
        self.byte_count + key.0 <= self.byte_budget || self.deltas.last_key_value().is_some_and(|(last, _)| key < *last)
    }

    pub(super) fn insert_delta(&mut self, delta: OutputDelta) {
        let key = get_delta_key(&delta);
        if self.deltas.insert(key, delta).is_none() {
            self.byte_count += key.0;
        }
        while self.byte_count > self.byte_budget
            && let Some(((size, ..), _)) = self.deltas.pop_last()
        {
            self.byte_count -= size;
        }
    }

    /// The deltas in plan order.
    pub(super) fn into_deltas(self) -> Vec<OutputDelta> {
        self.deltas.into_values().sorted_by_key(|delta| (delta.index, delta.first_wrong_draw)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select_deltas(deltas: impl IntoIterator<Item = OutputDelta>) -> Vec<OutputDelta> {
        let mut store = DeltaStore { byte_budget: 5000, ..DeltaStore::default() };
        for delta in deltas {
            if store.would_keep(&delta) {
                store.insert_delta(delta);
            }
        }
        assert!(store.byte_count <= store.byte_budget);
        store.into_deltas()
    }

    #[test]
    fn keeps_same_deltas_for_any_order_and_sharding() {
        let build_delta = |index: u64| {
            let data = vec![0; index as usize * 7919 % 500];
            OutputDelta { index, first_wrong_draw: None, pixels: None, reference_hash: 0, data }
        };
        let expected = select_deltas((0..200).map(build_delta));
        let shards = (0..3).flat_map(|shard| select_deltas((shard..200).step_by(3).map(build_delta)));

        assert!((20..100).contains(&expected.len()), "{} deltas", expected.len());
        assert_eq!(select_deltas((0..200).rev().map(build_delta)), expected);
        assert_eq!(select_deltas(shards), expected);
    }
}
