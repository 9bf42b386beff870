//! The set of codes that a profile allows in one channel.

use itertools::Itertools;

use crate::Encoding;

/// Runs of consecutive codes, in order of value, and optionally NaN.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Permitted {
    encoding: Encoding,
    runs: Vec<(u32, u32)>,
    nan: bool,
}

impl Permitted {
    pub(crate) fn from_code(encoding: Encoding, code: u32) -> Self {
        let (nan, rank) = (encoding.is_nan(code), encoding.get_rank32(code));
        Self::from_ranks(encoding, (!nan).then_some((rank, rank)), nan)
    }

    /// The union of ranges of ranks, which may overlap or be empty.
    pub(crate) fn from_ranks(encoding: Encoding, ranges: impl IntoIterator<Item = (i32, i32)>, nan: bool) -> Self {
        let ranges = ranges.into_iter().filter(|(first, last)| first <= last).sorted_unstable();
        let merged =
            ranges.coalesce(|a, b| if b.0 <= a.1.saturating_add(1) { Ok((a.0, a.1.max(b.1))) } else { Err((a, b)) });
        let codes = |(first, last): (i32, i32)| {
            (encoding.get_code_at_rank(first.into()), encoding.get_code_at_rank(last.into()))
        };
        Self { encoding, runs: merged.map(codes).collect(), nan }
    }

    /// How many codes are allowed, with every NaN as one.
    pub fn count_codes(&self) -> u64 {
        let lengths = self.iter_runs().map(|(first, last)| u64::from(self.encoding.measure_distance(first, last)) + 1);
        lengths.sum::<u64>() + u64::from(self.nan)
    }

    /// The first and last code of each run, from the least value. Empty where only NaN is allowed.
    pub fn iter_runs(&self) -> impl Iterator<Item = (u32, u32)> {
        self.runs.iter().copied()
    }

    /// Whether NaN is allowed.
    pub fn allows_nan(&self) -> bool {
        self.nan
    }

    /// Whether `code` is allowed.
    pub fn contains(&self, code: u32) -> bool {
        self.measure_distance(code) == 0
    }

    /// Codes or ULPs from `code` to the nearest allowed one; `u32::MAX` between NaN and a number.
    pub fn measure_distance(&self, code: u32) -> u32 {
        let encoding = self.encoding;
        if encoding.is_nan(code) {
            return if self.nan { 0 } else { u32::MAX };
        }
        let rank = encoding.get_rank(code);
        let outside = |(first, last)| {
            rank.abs_diff(rank.clamp(encoding.get_rank(first), encoding.get_rank(last))).min(u64::from(u32::MAX - 1))
                as u32
        };
        self.iter_runs().map(outside).min().unwrap_or(u32::MAX)
    }
}
