//! Judges every pixel of a frame, in parallel strips of consecutive pixels.

use std::cmp::Reverse;
use std::ops::Range;

use blendcheck_oracle::{Judgement, Rules, WrongChannel, hash_outputs, judge_outputs};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::frame::Frame;
use crate::error::Result;
use crate::results::{find_max_error_in_range, select_representative_pixels};

/// A strip's buffers fit in the second-level cache.
const PIXELS_PER_STRIP: usize = 1 << 14;

/// The verdicts on a strip, or on several.
#[derive(Default)]
pub(super) struct FrameJudgement {
    /// The counts of all channels. Only the wrong channels of a few representative pixels per strip are listed, by their
    /// index in the image.
    pub(super) judgement: Judgement,
    pub(super) wrong_pixel_count: u64,
    /// The least and the greatest `[x, y]` of the wrong pixels.
    pub(super) wrong_bounds: Option<[[usize; 2]; 2]>,
    /// Whether the actual bytes differ anywhere from the destination's.
    pub(super) is_target_changed: bool,
    pub(super) max_error_in_range: u32,
    pub(super) output_hash: u64,
}

impl FrameJudgement {
    pub(super) fn from_frame(frame: &Frame, rules: Rules) -> Result<Self> {
        let pixel_count = frame.count_pixels();
        let starts = (0..pixel_count).into_par_iter().step_by(PIXELS_PER_STRIP);
        let strips: Vec<_> = starts
            .map(|start| Self::from_strip(frame, rules, start..pixel_count.min(start + PIXELS_PER_STRIP)))
            .collect();
        // Strips are merged in order, so that the hash and the first error do not depend on scheduling.
        strips.into_iter().process_results(|strips| strips.reduce(Self::append).unwrap_or_default())
    }

    fn from_strip(frame: &Frame, rules: Rules, pixels: Range<usize>) -> Result<Self> {
        let (job, outputs) = frame.build_job(std::slice::from_ref(&pixels))?;
        let judgement = judge_outputs(&job, rules, &outputs);
        let all_wrong = &judgement.wrong_channels;
        let mut strip = Self {
            max_error_in_range: find_max_error_in_range(&job, all_wrong),
            is_target_changed: outputs[0] != job.targets[0].bytes,
            output_hash: hash_outputs(&job, &outputs),
            ..Self::default()
        };
        let width = frame.size[0] as usize;
        for pixel in all_wrong.iter().map(|channel| pixels.start + channel.pixel).dedup() {
            strip.wrong_pixel_count += 1;
            strip.include_in_bounds([pixel % width, pixel / width]);
        }
        let representatives = select_representative_pixels(all_wrong, 0..pixels.len());
        let kept = all_wrong.iter().filter(|channel| representatives.contains(&channel.pixel));
        let wrong_channels =
            kept.map(|channel| WrongChannel { pixel: pixels.start + channel.pixel, ..*channel }).collect();
        Ok(Self { judgement: Judgement { wrong_channels, ..judgement }, ..strip })
    }

    fn include_in_bounds(&mut self, [x, y]: [usize; 2]) {
        let [[left, top], [right, bottom]] = self.wrong_bounds.unwrap_or([[x, y]; 2]);
        self.wrong_bounds = Some([[left.min(x), top.min(y)], [right.max(x), bottom.max(y)]]);
    }

    fn append(mut self, next: Self) -> Self {
        self.judgement.add_counts(&next.judgement);
        self.judgement.wrong_channels.extend(next.judgement.wrong_channels);
        self.wrong_pixel_count += next.wrong_pixel_count;
        next.wrong_bounds.into_iter().flatten().for_each(|corner| self.include_in_bounds(corner));
        self.is_target_changed |= next.is_target_changed;
        self.max_error_in_range = self.max_error_in_range.max(next.max_error_in_range);
        self.output_hash = xxh3_64_with_seed(&next.output_hash.to_le_bytes(), self.output_hash);
        self
    }

    /// The first of the wrong channels that are furthest from their permitted sets.
    pub(super) fn find_worst_channel(&self) -> Option<&WrongChannel> {
        self.judgement.wrong_channels.iter().min_by_key(|channel| Reverse(channel.distance))
    }
}
