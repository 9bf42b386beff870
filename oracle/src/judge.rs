//! Classifies a blender's output into exact, permitted, wrong and unjudged channels.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::bounds::{Bounds, LANES, Sets, find_possibly_unjudged_pixels};
use crate::expected::compare_with_expected;
use crate::planes::{BLOCK, Words};
use crate::reference::compute_reference_target;
use crate::simd::{for_encoding, run_vectorized};
use crate::{Channel, ChannelResult, Job, Profile, Rules, judge_samples};

/// The verdict on one channel of one pixel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// The reference result.
    Exact,
    /// Another result that the rules allow.
    Permitted,
    /// A result that the rules forbid.
    Wrong,
    /// The rules leave the result unspecified.
    Unjudged,
}

impl ChannelResult {
    /// The verdict on `actual`.
    pub fn classify_code(&self, actual: u32) -> Verdict {
        match &self.permitted {
            Err(_) => Verdict::Unjudged,
            Ok(_) if self.encoding.measure_distance(self.code, actual) == 0 => Verdict::Exact,
            Ok(permitted) if permitted.contains(actual) => Verdict::Permitted,
            Ok(_) => Verdict::Wrong,
        }
    }
}

/// The number of channels with each verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "a field for each `Verdict`")]
pub struct Counts {
    pub exact: u64,
    pub permitted: u64,
    pub wrong: u64,
    pub unjudged: u64,
}

impl Counts {
    /// The number of judged channels.
    pub const fn count_judged(&self) -> u64 {
        self.exact + self.permitted + self.wrong
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.exact += other.exact;
        self.permitted += other.permitted;
        self.wrong += other.wrong;
        self.unjudged += other.unjudged;
    }
}

/// One wrong channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WrongChannel {
    /// The target's index.
    pub target: usize,
    /// The pixel's index.
    pub pixel: usize,
    /// The channel's index.
    pub channel: usize,
    /// Codes or ULPs outside the permitted set; `u32::MAX` between NaN and a number.
    pub distance: u32,
}

/// The verdicts on a whole job.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Judgement {
    /// The number of channels with each verdict.
    pub counts: Counts,
    /// Every wrong channel, by target and then pixel.
    pub wrong_channels: Vec<WrongChannel>,
    /// For each target, its judged channels by distance from the reference, in [`Judgement::ERROR_BUCKETS`].
    pub error_histograms: Vec<[u64; Judgement::ERROR_BUCKETS.len()]>,
}

type Histogram = [u64; Judgement::ERROR_BUCKETS.len()];

impl Judgement {
    /// The greatest distance, in codes or ULPs, that each bucket of `errors` holds.
    pub const ERROR_BUCKETS: [u32; 8] = [0, 1, 2, 3, 4, 16, 256, u32::MAX];

    #[inline(always)]
    pub(crate) fn find_error_bucket(error: u32) -> usize {
        Self::ERROR_BUCKETS.iter().filter(|&&limit| limit < error).count()
    }

    /// Adds the counts and histograms of `other`, which has the same targets.
    pub fn add_counts(&mut self, other: &Self) {
        self.counts += other.counts;
        for (count, added) in self.error_histograms.iter_mut().flatten().zip(other.error_histograms.as_flattened()) {
            *count += added;
        }
    }
}

/// Judges `outputs`, each target's bytes after `job`. They must pass [`Job::check_outputs`].
///
/// If the job is not flat, each wrong channel's `pixel` is the index of a sample that [`judge_samples`] keeps.
pub fn judge_outputs(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> Judgement {
    let Some(mut flat) = judge_samples(job, rules, outputs) else { return judge_flat_job(job, rules, outputs) };
    let indices = &flat.job.draws[0].options.selection.as_ref().expect("the job is a selection").indices;
    flat.judgement.wrong_channels.iter_mut().for_each(|channel| channel.pixel = indices[channel.pixel] as usize);
    flat.judgement
}

/// Every permitted set holds the reference, so sets are derived only for channels that differ from it or may be unjudged.
pub(crate) fn judge_flat_job(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> Judgement {
    if let Some(expected) = job.get_expected_outputs() {
        return compare_with_expected(job, expected, outputs);
    }
    let mut judgement = Judgement::default();
    for (target, format) in job.iter_formats().enumerate() {
        let (actual, expected) = (&outputs[target], &compute_reference_target(job, rules.profile, target));
        let identical = actual == expected;
        let may_be_unjudged = find_possibly_unjudged_pixels(job, rules.profile, target);
        let mut counter = VerdictCounter { target, judgement: &mut judgement, error_histograms: Histogram::default() };
        for (index, channel) in format.iter_stored_channels() {
            let bounds = Bounds::new(job, rules, target, index);
            if bounds.is_undefined_everywhere() {
                counter.judgement.counts.unjudged += job.pixels() as u64;
                continue;
            }
            let comparison = Comparison { channel, size: format.bytes_per_pixel(), actual, expected };
            let mismatches = if identical && may_be_unjudged.is_empty() {
                Vec::new()
            } else {
                comparison.find_mismatches(&may_be_unjudged)
            };
            counter.record_exact(job.pixels() - mismatches.len());
            for batch in mismatches.chunks(LANES) {
                counter.classify_batch(&bounds, rules.profile, (index, channel), batch);
            }
        }
        let errors = counter.error_histograms;
        judgement.error_histograms.push(errors);
    }
    judgement.wrong_channels.sort_by_key(|miss| (miss.target, miss.pixel));
    judgement
}

/// One channel of one pixel that is not known to be exact.
#[derive(Clone, Copy, Default)]
struct Mismatch {
    pixel: u32,
    actual: u32,
    /// The distance from the reference.
    error: u32,
}

/// One channel of a target, in the actual output and in the reference.
struct Comparison<'a> {
    channel: Channel,
    size: usize,
    actual: &'a [u8],
    expected: &'a [u8],
}

impl Comparison<'_> {
    /// The pixels that differ or are marked in `may_be_unjudged`, which is empty if none is.
    fn find_mismatches(&self, may_be_unjudged: &[bool]) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        let (mut actual, mut expected) = (Words::new(self.size), Words::new(self.size));
        let mut found = [Mismatch::default(); BLOCK];
        let blocks = self.actual.chunks(BLOCK * self.size).zip(self.expected.chunks(BLOCK * self.size));
        for (first, (actual_bytes, expected_bytes)) in (0..).step_by(BLOCK).zip(blocks) {
            let len = actual_bytes.len() / self.size;
            let may_be_unjudged = may_be_unjudged.get(first..first + len).unwrap_or(&[false; BLOCK]);
            if actual_bytes == expected_bytes && !may_be_unjudged.contains(&true) {
                continue;
            }
            let (mut codes, mut errors) = ([0; BLOCK], [0; BLOCK]);
            run_vectorized(
                #[inline(always)]
                || {
                    actual.unpack_pixels(actual_bytes);
                    expected.unpack_pixels(expected_bytes);
                    let (pairs, encoding) =
                        (actual.iter_codes(self.channel).zip(expected.iter_codes(self.channel)), self.channel.encoding);
                    for_encoding!(encoding => for ((code, error), (actual, expected)) in codes.iter_mut().zip(&mut errors).zip(pairs) {
                        (*code, *error) = (actual, encoding.measure_distance(actual, expected));
                    });
                },
            );
            // Without a branch, which would be mispredicted on a blender that is often one code off.
            let mut count = 0;
            for (position, ((actual, error), may_be_unjudged)) in
                codes.into_iter().zip(errors).zip(&may_be_unjudged[..len]).enumerate()
            {
                found[count % BLOCK] = Mismatch { pixel: (first + position) as u32, actual, error };
                count += usize::from((error != 0) | may_be_unjudged);
            }
            mismatches.extend_from_slice(&found[..count]);
        }
        mismatches
    }
}

/// Collects one target's verdicts.
struct VerdictCounter<'a> {
    target: usize,
    judgement: &'a mut Judgement,
    error_histograms: Histogram,
}

impl VerdictCounter<'_> {
    fn record_exact(&mut self, channels: usize) {
        self.judgement.counts.exact += channels as u64;
        self.error_histograms[0] += channels as u64;
    }

    /// Classifies each mismatch, deriving the permitted sets only as far as required.
    fn classify_batch(
        &mut self,
        bounds: &Bounds,
        profile: Profile,
        (index, channel): (usize, Channel),
        batch: &[Mismatch],
    ) {
        let mismatch = |lane: usize| batch.get(lane).copied().unwrap_or_default();
        let pixels: [u32; LANES] = std::array::from_fn(|lane| mismatch(lane).pixel);
        let actual = std::array::from_fn(|lane| mismatch(lane).actual);
        let errors: [u32; LANES] = std::array::from_fn(|lane| mismatch(lane).error);
        let outside = |sets: &Sets| {
            if profile == Profile::Exact { errors } else { sets.measure_distances(channel.encoding, &actual) }
        };
        let none_wrong = |sets: &Sets| {
            let outside = outside(sets);
            (0..LANES)
                .fold(true, |all, lane| all & ((errors[lane] == 0) | (outside[lane] == 0) | sets.is_unjudged(lane)))
        };
        let sets = bounds.derive_sets(&pixels[..batch.len()], none_wrong);
        for (lane, (&Mismatch { pixel, error, .. }, distance)) in batch.iter().zip(outside(&sets)).enumerate() {
            let Judgement { counts, wrong_channels: misses, .. } = self.judgement;
            if sets.is_unjudged(lane) {
                counts.unjudged += 1;
                continue;
            }
            self.error_histograms[Judgement::find_error_bucket(error)] += 1;
            match (error, distance) {
                (0, _) => counts.exact += 1,
                (_, 0) => counts.permitted += 1,
                _ => {
                    counts.wrong += 1;
                    misses.push(WrongChannel { target: self.target, pixel: pixel as usize, channel: index, distance });
                }
            }
        }
    }
}
