//! One pixel's permitted sets.

use blendcheck_oracle::{ChannelResult, Job, Rules, explain_pixel};

use crate::error::ArgumentError;

/// The capacity of a channel's list of ranges.
pub const MAX_CODE_RANGES: usize = 16;

/// The codes from `first` to `last` in order of value. For negative values, `first` can be the greater integer.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CodeRange {
    /// The code of the least value.
    pub first: u32,
    /// The code of the greatest value.
    pub last: u32,
}

/// The permitted results of one channel.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default)]
pub struct ChannelSet {
    /// 0 if the format lacks the channel. All other fields are then 0.
    pub is_stored: u32,
    /// 0 if the profile does not define the result, so that any code is allowed.
    pub is_judged: u32,
    /// The reference result's code.
    pub expected: u32,
    /// Whether any NaN is permitted.
    pub allows_nan: u32,
    /// The number of valid `ranges`.
    pub range_count: u32,
    /// The permitted codes other than NaN, from the least value.
    pub ranges: [CodeRange; MAX_CODE_RANGES],
}

/// The sets of R, G, B and A in the only pixel of `job`.
pub(crate) fn compute_channel_sets(job: &Job, rules: Rules) -> Result<[ChannelSet; 4], ArgumentError> {
    let mut sets = [ChannelSet::default(); 4];
    for ChannelResult { index, code, permitted, .. } in explain_pixel(job, rules, 0, 0).channels {
        let set = &mut sets[index];
        (set.is_stored, set.expected) = (1, code);
        let Ok(permitted) = permitted else { continue };
        (set.is_judged, set.allows_nan) = (1, permitted.allows_nan().into());
        for (first, last) in permitted.iter_runs() {
            let range = set.ranges.get_mut(set.range_count as usize);
            *range.ok_or("the permitted set has more than BC_MAX_CODE_RANGES ranges")? = CodeRange { first, last };
            set.range_count += 1;
        }
    }
    Ok(sets)
}
