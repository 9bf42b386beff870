//! The codes that one channel may hold, for a batch of pixels, and their conversion from and to intervals of values.

use super::interval::{Interval, IntervalBatch, LANES, Lanes, has_lane};
use super::precision::{FixedGrid, Tolerance, find_srgb_code_range};
use crate::simd::{for_encoding, run_vectorized};
use crate::{Encoding, Permitted, srgb};

/// For each lane, the codes from one [rank](Encoding::rank) to another.
#[derive(Clone)]
pub(super) struct Runs {
    first: [i32; LANES],
    last: [i32; LANES],
}

const EMPTY: (i32, i32) = (i32::MAX, i32::MIN);

impl Runs {
    #[inline(always)]
    pub(super) fn from_fn(run: impl Fn(usize) -> (i32, i32)) -> Self {
        run_vectorized(
            #[inline(always)]
            || {
                let mut runs = Self { first: [0; LANES], last: [0; LANES] };
                for lane in 0..LANES {
                    (runs.first[lane], runs.last[lane]) = run(lane);
                }
                runs
            },
        )
    }

    #[inline(always)]
    pub(super) fn get_lane(&self, lane: usize) -> (i32, i32) {
        (self.first[lane], self.last[lane])
    }

    /// The possible codes from storing `values` in a fixed-point channel: clamped, and NaN as 0 (FS 3.2.3).
    pub(super) fn from_fixed_point_values(encoding: Encoding, values: &IntervalBatch, tolerance: Tolerance) -> Self {
        let least = encoding.clamp_range().map_or(0.0, |(least, _)| least.into());
        let clamped = super::interval::lanewise!(|values| {
            values.clamp(least, 1.0).hull_with(Interval::from_value(0.0).select_if(values.nan, Interval::EMPTY))
        });
        if encoding == Encoding::Srgb8 {
            return Self::from_fn(
                #[inline(always)]
                |lane| find_srgb_code_range(clamped.get_lane(lane), tolerance),
            );
        }
        let grid = FixedGrid::new(encoding.max_code(), tolerance);
        Self::from_fn(
            #[inline(always)]
            |lane| grid.find_code_range(clamped.get_lane(lane)),
        )
    }

    /// What storing the numbers in `values` in a float channel may give: the f32s among them, which a narrower format
    /// then rounds toward zero (FS 3.2.2).
    pub(super) fn from_float_values(encoding: Encoding, values: &IntervalBatch) -> Self {
        for_encoding!(encoding => Self::from_fn(#[inline(always)] |lane| {
            let interval = values.get_lane(lane);
            let (lo, hi) = (interval.lo as f32, interval.hi as f32);
            let (first, last) = (encoding.get_rank32(encoding.encode(lo)), encoding.get_rank32(encoding.encode(hi)));
            let inward = encoding == Encoding::Float32;
            let run = (first + i32::from(inward & (f64::from(lo) < interval.lo)), last - i32::from(inward & (f64::from(hi) > interval.hi)));
            if interval.has_numbers() { run } else { EMPTY }
        }))
    }

    /// The intersection of the two runs of codes.
    pub(super) fn intersect_with(&self, limits: &Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| (self.first[lane].max(limits.first[lane]), self.last[lane].min(limits.last[lane])),
        )
    }

    /// Extends each run that contains a zero to both -0 and +0. Their ranks are -1 and 0.
    pub(super) fn with_both_zeros(&self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| {
                let (first, last) = self.get_lane(lane);
                (first - i32::from(first == 0), last + i32::from(last == -1))
            },
        )
    }

    /// The exact values of the codes, and NaN in the lanes of `nan`.
    pub(super) fn decode_values(&self, encoding: Encoding, nan: Lanes) -> IntervalBatch {
        let steps = f64::from(encoding.max_code());
        for_encoding!(encoding => IntervalBatch::from_fn(#[inline(always)] |lane| {
            let (first, last) = self.get_lane(lane);
            let interval = Interval { lo: decode_rank(encoding, steps, first), hi: decode_rank(encoding, steps, last), nan: false };
            Interval { nan: has_lane(nan, lane), ..interval.select_if(first <= last, Interval::EMPTY) }
        }))
    }

    /// The possible values from loading these sRGB codes. The values 0 and 1 load exactly.
    pub(super) fn decode_srgb_values(&self, Tolerance(tenths): Tolerance) -> IntervalBatch {
        let near =
            |code, tenths| srgb::decode_code_with_offset(code, if code == 0 || code == 255 { 0 } else { tenths });
        IntervalBatch::from_fn(|lane| Interval {
            lo: near(self.first[lane], -tenths),
            hi: near(self.last[lane], tenths),
            nan: false,
        })
    }
}

#[inline(always)]
fn decode_rank(encoding: Encoding, steps: f64, rank: i32) -> f64 {
    match encoding {
        Encoding::Unorm(_) | Encoding::Snorm(_) => super::interval::signed_max(f64::from(rank) / steps, -1.0),
        Encoding::Srgb8 => srgb::decode_code_with_offset(rank, 0),
        _ => encoding.decode(encoding.get_code_at_rank(rank.into())).into(),
    }
}

/// For each lane, the codes that the rules allow, or that the result is unspecified.
#[derive(Clone, Default)]
pub(crate) struct Sets {
    /// The runs whose union is the permitted non-NaN codes.
    pub(super) runs: Vec<Runs>,
    pub(super) nan: Lanes,
    pub(super) unjudged: Lanes,
    /// The unjudged lanes, by the reason that came first.
    reasons: Vec<(Lanes, &'static str)>,
}

impl Sets {
    /// The sets that contain only each lane's code in `codes`.
    pub(super) fn from_codes(encoding: Encoding, codes: &[u32; LANES]) -> Self {
        for_encoding!(encoding => {
            let runs = Runs::from_fn(#[inline(always)] |lane| {
                let rank = encoding.get_rank32(codes[lane]);
                if encoding.is_nan(codes[lane]) { EMPTY } else { (rank, rank) }
            });
            let nan = super::interval::find_lanes_where(#[inline(always)] |lane| encoding.is_nan(codes[lane]));
            Self { runs: vec![runs], nan, ..Self::default() }
        })
    }

    pub(super) fn mark_unjudged(&mut self, lanes: Lanes, reason: &'static str) {
        if lanes & !self.unjudged != 0 {
            self.reasons.push((lanes, reason));
        }
        self.unjudged |= lanes;
    }

    /// Adds the codes that `other` permits.
    pub(super) fn merge(&mut self, other: Self) {
        other.reasons.into_iter().for_each(|(lanes, reason)| self.mark_unjudged(lanes, reason));
        self.nan |= other.nan;
        self.runs.extend(other.runs);
    }

    /// The same sets in `lanes`, and nothing in the others.
    pub(super) fn keep_lanes(&self, lanes: Lanes) -> Self {
        let filter_runs =
            |runs: &Runs| Runs::from_fn(|lane| if has_lane(lanes, lane) { runs.get_lane(lane) } else { EMPTY });
        Self {
            runs: self.runs.iter().map(filter_runs).collect(),
            nan: self.nan & lanes,
            unjudged: self.unjudged & lanes,
            reasons: self.reasons.iter().map(|&(unjudged, reason)| (unjudged & lanes, reason)).collect(),
        }
    }

    /// The range from the least code to the greatest, which the next draw reads as its destination.
    pub(super) fn compute_hull(&self) -> Runs {
        let join = |a: (i32, i32), b: (i32, i32)| (a.0.min(b.0), a.1.max(b.1));
        let (first, rest) =
            self.runs.split_first().map_or((Runs::from_fn(|_| (0, 0)), &[][..]), |(first, rest)| (first.clone(), rest));
        rest.iter().fold(first, |hull, runs| {
            Runs::from_fn(
                #[inline(always)]
                |lane| join(hull.get_lane(lane), runs.get_lane(lane)),
            )
        })
    }

    #[inline(always)]
    pub(crate) const fn is_unjudged(&self, lane: usize) -> bool {
        has_lane(self.unjudged, lane)
    }

    pub(crate) fn get_unjudged_reason(&self, lane: usize) -> Option<&'static str> {
        self.reasons.iter().find(|(lanes, _)| has_lane(*lanes, lane)).map(|(_, reason)| *reason)
    }

    pub(crate) fn get_permitted(&self, encoding: Encoding, lane: usize) -> Permitted {
        Permitted::from_ranks(encoding, self.runs.iter().map(|runs| runs.get_lane(lane)), has_lane(self.nan, lane))
    }

    /// [`Permitted::distance`] in every lane.
    pub(crate) fn measure_distances(&self, encoding: Encoding, codes: &[u32; LANES]) -> [u32; LANES] {
        let actual = Self::from_codes(encoding, codes);
        let ranks = &actual.runs[0].first;
        run_vectorized(
            #[inline(always)]
            || {
                let mut distances = [u32::MAX; LANES];
                for runs in &self.runs {
                    for (lane, distance) in distances.iter_mut().enumerate() {
                        let ((first, last), rank) = (runs.get_lane(lane), ranks[lane]);
                        let outside = if first <= last {
                            rank.abs_diff(rank.max(first).min(last)).min(u32::MAX - 1)
                        } else {
                            u32::MAX
                        };
                        *distance = outside.min(*distance);
                    }
                }
                for (lane, distance) in distances.iter_mut().enumerate() {
                    let from_nan = if has_lane(self.nan, lane) { 0 } else { u32::MAX };
                    *distance = if has_lane(actual.nan, lane) { from_nan } else { *distance };
                }
                distances
            },
        )
    }
}
