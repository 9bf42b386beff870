//! Judges a whole surface, a few rows at a time.

use blendcheck_oracle::{Counts, Rules, WrongChannel, judge_outputs, reference};

use crate::buffers::{Rows, SourceRows};
use crate::state::DecodedState;

/// The approximate size of one job, whose buffers then fit in the second-level cache.
const PIXELS_PER_JOB: usize = 1 << 14;

/// The number of channels with each verdict. A surface passes if `wrong` is 0 and `exact + permitted` is not.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct VerdictCounts {
    /// The reference result.
    pub exact: u64,
    /// Another result that the profile allows.
    pub permitted: u64,
    /// A result that the profile forbids.
    pub wrong: u64,
    /// The profile does not define the result.
    pub unjudged: u64,
}

/// One wrong channel.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct WrongChannelReport {
    /// The pixel's column.
    pub x: u32,
    /// The pixel's row.
    pub y: u32,
    /// 0 to 3 for R, G, B and A.
    pub channel: u32,
    /// The reference result's code.
    pub expected: u32,
    /// The blender's code.
    pub actual: u32,
    /// Codes or ULPs outside the permitted set; UINT32_MAX between NaN and a number.
    pub distance: u32,
}

/// Returns the counts over all of `actual`, and its first `max_report_count` wrong channels.
pub(crate) fn judge_rows(
    decoded: &DecodedState,
    rules: Rules,
    sources: &SourceRows<'_>,
    [destination, actual]: [Rows<'_>; 2],
    max_report_count: usize,
) -> (VerdictCounts, Vec<WrongChannelReport>) {
    let [width, height] = sources.size;
    let rows_per_job = PIXELS_PER_JOB.div_ceil(width);
    let (mut counts, mut reports) = (Counts::default(), Vec::new());
    for top in (0..height).step_by(rows_per_job) {
        let rows = top..height.min(top + rows_per_job);
        let (job, outputs) = (decoded.build_job(sources, destination, rows.clone()), [actual.copy_rows(rows)]);
        let mut judgement = judge_outputs(&job, rules, &outputs);
        counts += judgement.counts;
        judgement.wrong_channels.truncate(max_report_count - reports.len());
        if judgement.wrong_channels.is_empty() {
            continue;
        }
        let expected = reference(&job, rules.profile);
        for WrongChannel { pixel, channel, distance, .. } in judgement.wrong_channels {
            reports.push(WrongChannelReport {
                x: (pixel % width) as u32,
                y: (top + pixel / width) as u32,
                channel: channel as u32,
                expected: decoded.format.read_codes(&expected[0], pixel)[channel],
                actual: decoded.format.read_codes(&outputs[0], pixel)[channel],
                distance,
            });
        }
    }
    let Counts { exact, permitted, wrong, unjudged } = counts;
    (VerdictCounts { exact, permitted, wrong, unjudged }, reports)
}
