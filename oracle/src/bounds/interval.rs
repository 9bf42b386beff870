//! Exact interval arithmetic with IEEE 754's infinities, signed zeros and NaN. No operation adds a tolerance.

use std::ops::Neg;

use crate::simd::run_vectorized;

/// The values that a step may give: every number from `lo` to `hi`, with -0 below +0, and optionally NaN.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Interval {
    pub lo: f64,
    pub hi: f64,
    pub nan: bool,
}

const INF: f64 = f64::INFINITY;

/// The largest f32 denormal.
const DENORMAL: f64 = f32::MIN_POSITIVE.next_down() as f64;

impl Interval {
    pub(super) const EMPTY: Self = Self { lo: INF, hi: -INF, nan: false };
    pub(super) const NUMBERS: Self = Self { lo: -INF, hi: INF, nan: false };

    #[inline(always)]
    pub(super) const fn from_value(value: f64) -> Self {
        if value.is_nan() { Self { nan: true, ..Self::EMPTY } } else { Self { lo: value, hi: value, nan: false } }
    }

    #[inline(always)]
    pub(super) fn has_numbers(self) -> bool {
        self.lo <= self.hi
    }

    /// Whether `value` is the only number, whatever the sign of a zero.
    #[inline(always)]
    pub(super) fn equals_value(self, value: f64) -> bool {
        (self.lo == value) & (self.hi == value)
    }

    /// Whether every value is finite.
    #[inline(always)]
    pub(super) fn is_finite(self) -> bool {
        !self.nan & !self.has_infinity()
    }

    #[inline(always)]
    fn has_infinity(self) -> bool {
        (self.lo == -INF) | (self.hi == INF)
    }

    #[inline(always)]
    fn has_finite(self) -> bool {
        (self.lo < INF) & (self.hi > -INF)
    }

    #[inline(always)]
    fn intersects_magnitude(self, magnitude: f64) -> bool {
        (self.lo <= magnitude) & (self.hi >= -magnitude)
    }

    /// The smallest interval that contains both intervals.
    #[inline(always)]
    pub(super) fn hull_with(self, other: Self) -> Self {
        Self { lo: signed_min(self.lo, other.lo), hi: signed_max(self.hi, other.hi), nan: self.nan | other.nan }
    }

    /// `self` if `condition` holds, or else `other`.
    #[inline(always)]
    pub(super) fn select_if(self, condition: bool, other: Self) -> Self {
        Self {
            lo: if condition { self.lo } else { other.lo },
            hi: if condition { self.hi } else { other.hi },
            nan: condition & self.nan | !condition & other.nan,
        }
    }

    /// The image under a function that never decreases.
    #[inline(always)]
    pub(super) fn map_monotonic(self, function: impl Fn(f64) -> f64) -> Self {
        Self { lo: function(self.lo), hi: function(self.hi), ..self }.select_if(self.has_numbers(), self)
    }

    #[inline(always)]
    pub(super) fn clamp(self, least: f64, greatest: f64) -> Self {
        self.map_monotonic(
            #[inline(always)]
            |value| signed_min(signed_max(value, least), greatest),
        )
    }

    /// Flushes f32 denormals to zeros of the same sign.
    #[inline(always)]
    pub(super) fn flush_denormals(self) -> Self {
        let flush = |value: f64| if value.abs() < f32::MIN_POSITIVE.into() { 0.0_f64.copysign(value) } else { value };
        Self { lo: flush(self.lo), hi: flush(self.hi), ..self }
    }

    /// Inf - Inf is NaN (FS 3.1.3.1). An addend too small for an f64 sum still moves the bound, as it moves a
    /// blender that rounds toward it.
    #[inline(always)]
    pub(super) fn add_interval(self, other: Self) -> Self {
        #[inline(always)]
        fn compute_lower_sum(a: f64, b: f64) -> f64 {
            let sum = a + b;
            let rounded_up = (sum - a > b) | (sum - b > a);
            let bound = if rounded_up & sum.is_finite() { sum - sum.abs() * f64::EPSILON } else { sum };
            if sum.is_nan() { INF } else { bound }
        }
        let opposed = (self.hi == INF) & (other.lo == -INF) | (self.lo == -INF) & (other.hi == INF);
        let hi = self.hi + other.hi;
        let hi = if hi == 0.0 { hi } else { -compute_lower_sum(-self.hi, -other.hi) };
        Self { lo: compute_lower_sum(self.lo, other.lo), hi, nan: self.nan | other.nan | opposed }
    }

    /// 0 × Inf is NaN (FS 3.1.3.1).
    #[inline(always)]
    pub(super) fn multiply_interval(self, other: Self) -> Self {
        // Products adjacent to a 0 × Inf corner are zero, if both intervals have finite values.
        let finite = self.has_finite() & other.has_finite();
        #[inline(always)]
        fn multiply_corner(a: f64, b: f64, finite: bool) -> Interval {
            let zero =
                Interval::from_value(0.0_f64.copysign(a) * 0.0_f64.copysign(b)).select_if(finite, Interval::EMPTY);
            zero.select_if((a * b).is_nan(), Interval { lo: a * b, hi: a * b, nan: false })
        }
        let corners = multiply_corner(self.lo, other.lo, finite).hull_with(multiply_corner(self.lo, other.hi, finite));
        let corners = corners
            .hull_with(multiply_corner(self.hi, other.lo, finite))
            .hull_with(multiply_corner(self.hi, other.hi, finite));
        let invalid = self.intersects_magnitude(0.0) & other.has_infinity()
            | other.intersects_magnitude(0.0) & self.has_infinity();
        let numbers = corners.select_if(self.has_numbers() & other.has_numbers(), Self::EMPTY);
        Self { nan: self.nan | other.nan | invalid, ..numbers }
    }

    /// The operand that is not NaN (FS 3.1.3.1). Zeros and f32 denormals all compare equal, so either may be the
    /// result (FS 3.1.3.2).
    #[inline(always)]
    pub(super) fn min(self, other: Self) -> Self {
        let tied = self.intersects_magnitude(DENORMAL) & other.intersects_magnitude(DENORMAL);
        let hi = signed_min(self.hi, other.hi);
        let hi = if tied { signed_max(hi, signed_min(signed_max(self.hi, other.hi), DENORMAL)) } else { hi };
        let both = Self { lo: signed_min(self.lo, other.lo), hi, nan: false };
        let numbers = both.select_if(self.has_numbers() & other.has_numbers(), Self::EMPTY);
        let numbers =
            numbers.hull_with(self.select_if(other.nan, Self::EMPTY)).hull_with(other.select_if(self.nan, Self::EMPTY));
        Self { nan: self.nan & other.nan, ..numbers }
    }
}

impl Neg for Interval {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo, ..self }
    }
}

/// The lesser of two numbers, with -0 below +0.
#[inline(always)]
pub(super) fn signed_min(a: f64, b: f64) -> f64 {
    f64::from_bits(if a < b { a } else { b }.to_bits() | if b < a { b } else { a }.to_bits())
}

/// The greater of two numbers, with -0 below +0.
#[inline(always)]
pub(super) fn signed_max(a: f64, b: f64) -> f64 {
    f64::from_bits(if a > b { a } else { b }.to_bits() & if b > a { b } else { a }.to_bits())
}

/// Pixels whose sets are derived together.
pub(crate) const LANES: usize = 32;

/// A bit for each lane.
pub(super) type Lanes = u32;

/// The lanes in which `test` holds.
#[inline(always)]
pub(super) fn find_lanes_where(test: impl Fn(usize) -> bool) -> Lanes {
    run_vectorized(
        #[inline(always)]
        || {
            let mut lanes = 0;
            for lane in 0..LANES {
                lanes |= Lanes::from(test(lane)) << lane;
            }
            lanes
        },
    )
}

#[inline(always)]
pub(super) const fn has_lane(lanes: Lanes, lane: usize) -> bool {
    lanes >> lane & 1 == 1
}

/// An interval for each lane, laid out so that loops over them vectorise.
#[derive(Clone, PartialEq)]
pub(super) struct IntervalBatch {
    lo: [f64; LANES],
    hi: [f64; LANES],
    nan: [u64; LANES],
}

impl IntervalBatch {
    #[inline(always)]
    pub(super) fn from_fn(interval: impl Fn(usize) -> Interval) -> Self {
        run_vectorized(
            #[inline(always)]
            || {
                let mut intervals = Self { lo: [0.0; LANES], hi: [0.0; LANES], nan: [0; LANES] };
                for lane in 0..LANES {
                    let Interval { lo, hi, nan } = interval(lane);
                    (intervals.lo[lane], intervals.hi[lane], intervals.nan[lane]) = (lo, hi, nan.into());
                }
                intervals
            },
        )
    }

    #[inline(always)]
    pub(super) fn get_lane(&self, lane: usize) -> Interval {
        Interval { lo: self.lo[lane], hi: self.hi[lane], nan: self.nan[lane] != 0 }
    }
}

/// `lanewise!(|a, b| expression)` evaluates the expression on each lane of the [`IntervalBatch`] named `a` and `b`.
macro_rules! lanewise {
    (|$($intervals:ident),*| $body:expr) => {
        $crate::bounds::interval::IntervalBatch::from_fn(#[inline(always)] |_lane| {
            $(let $intervals = $intervals.get_lane(_lane);)*
            $body
        })
    };
}
pub(super) use lanewise;
