//! Working precisions: the values that a step may have after rounding to each precision.
//!
//! Any step may also keep its exact value, so the bounds include fused and mixed-precision blenders.

use super::interval::{Interval, IntervalBatch, lanewise, signed_max, signed_min};
use crate::encoding::{clamp, round_to_integer};
use crate::{Encoding, srgb};

/// How far a rounding may move a value, in tenths of a step. Ten means either neighbour, and no move at all from a
/// value that is representable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Tolerance(pub i32);

impl Tolerance {
    const fn is_either_neighbour(self) -> bool {
        self.0 >= 10
    }

    /// The tolerance in steps. Either neighbour is just under a whole step.
    fn to_steps(self) -> f64 {
        if self.is_either_neighbour() { 1.0 - f64::EPSILON } else { f64::from(self.0) / 10.0 }
    }
}

/// The multiples of `1 / steps`.
#[derive(Debug, Clone, Copy)]
pub(super) struct FixedGrid {
    steps: f64,
    step_size: f64,
    tolerance: f64,
    is_either_neighbour: bool,
}

impl FixedGrid {
    pub(super) fn new(steps: u32, tolerance: Tolerance) -> Self {
        let steps = f64::from(steps);
        let is_either_neighbour = tolerance.is_either_neighbour();
        Self { steps, step_size: steps.recip(), tolerance: tolerance.to_steps(), is_either_neighbour }
    }

    /// The least and greatest multiple that a value in `interval` may round to.
    #[inline(always)]
    fn find_multiple_range(self, interval: Interval) -> (f64, f64) {
        let (lo, hi) = (interval.lo * self.steps, interval.hi * self.steps);
        if !self.is_either_neighbour {
            return ((lo - self.tolerance).ceil(), (hi + self.tolerance).floor());
        }
        // Compared as f32, so that `k / 255` in a shader's output is the code `k` and has no other neighbour.
        let first = if (lo.ceil() * self.step_size) as f32 == interval.lo as f32 { lo.ceil() } else { lo.floor() };
        let last = if (hi.floor() * self.step_size) as f32 == interval.hi as f32 { hi.floor() } else { hi.ceil() };
        (first, last)
    }

    /// The least and greatest code that a value in `interval` may be stored as.
    #[inline(always)]
    pub(super) fn find_code_range(self, interval: Interval) -> (i32, i32) {
        let (first, last) = self.find_multiple_range(interval);
        (round_to_integer(first), round_to_integer(last))
    }

    #[inline(always)]
    fn round(self, interval: Interval) -> Interval {
        if self.is_either_neighbour {
            // f64's own error must not move a multiple to its neighbour. The neighbours enclose the exact value.
            const NOISE: f64 = 8.0 * f64::EPSILON;
            let (first, last) =
                self.find_multiple_range(Interval { lo: interval.lo + NOISE, hi: interval.hi - NOISE, ..interval });
            return Interval { lo: first / self.steps, hi: last / self.steps, ..interval };
        }
        let (first, last) = self.find_multiple_range(interval);
        interval.hull_with(Interval { lo: first / self.steps, hi: last / self.steps, nan: false })
    }
}

/// The least and greatest sRGB code that a linear value in `interval` may be stored as, measured on the sRGB side.
#[inline(always)]
pub(super) fn find_srgb_code_range(interval: Interval, Tolerance(tenths): Tolerance) -> (i32, i32) {
    let nearest = |value: f64| srgb::encode(clamp(value as f32, (0.0, 1.0))) as i32;
    let (first, last) = (nearest(interval.lo), nearest(interval.hi));
    // Compared as f32, so that a code's decoded value has no other neighbour.
    let below = (interval.lo as f32) < srgb::decode_code_with_offset(first - 1, tenths) as f32;
    let above = interval.hi as f32 > srgb::decode_code_with_offset(last + 1, -tenths) as f32;
    ((first - i32::from(below)).max(0), (last + i32::from(above)).min(255))
}

/// The values of a float format, and of every format between it and f32.
#[derive(Debug, Clone, Copy)]
pub(super) struct FloatGrid {
    /// The ULP of 1.0.
    epsilon: f64,
    least_normal: f64,
    /// The power of two at which the format overflows.
    limit: f64,
    tolerance: f64,
    is_either_neighbour: bool,
}

impl FloatGrid {
    pub(super) fn new(encoding: Encoding, tolerance: Tolerance) -> Self {
        let (fraction_bits, bias) = match encoding {
            Encoding::Float32 => (23, 127),
            Encoding::Float16 => (10, 15),
            unsigned => (unsigned.bit_count() as i32 - 5, 15),
        };
        let [epsilon, least_normal, limit] =
            [-fraction_bits, 1 - bias, 1 + bias].map(|exponent| f64::from_bits(((1023 + exponent) as u64) << 52));
        let is_either_neighbour = tolerance.is_either_neighbour();
        Self { epsilon, least_normal, limit, tolerance: tolerance.to_steps(), is_either_neighbour }
    }

    /// The largest finite value.
    #[inline(always)]
    pub(super) fn get_max_finite(self) -> f64 {
        self.limit * (1.0 - self.epsilon / 2.0)
    }

    /// The representable value at or below a magnitude, and the step to the next.
    #[inline(always)]
    fn find_floor_and_step(self, magnitude: f64) -> (f64, f64) {
        let binade = f64::from_bits(magnitude.to_bits() & f64::INFINITY.to_bits());
        let step = if binade > self.least_normal { binade } else { self.least_normal } * self.epsilon;
        ((magnitude / step).floor() * step, step)
    }

    /// The least result of rounding `value`: a neighbour within the tolerance, or in a wider format anything no
    /// farther off than the nearest neighbour. With `truncates`, also the neighbour toward zero. Overflow may saturate.
    #[inline(always)]
    fn find_lower_bound(self, value: f64, truncates: bool) -> f64 {
        let magnitude = value.abs();
        let (floor, step) = self.find_floor_and_step(magnitude);
        let (under, over, reach) = (magnitude - floor, floor + step - magnitude, self.tolerance * step);
        let smaller = if truncates | (under <= reach) { floor } else { magnitude - over };
        let rounds_up = (over <= reach) | self.is_either_neighbour & (under > 0.0);
        let larger = if rounds_up { floor + step } else { magnitude + under };
        let moved = if value < 0.0 { larger } else { signed_min(smaller, self.get_max_finite()) };
        if magnitude == f64::INFINITY { value } else { moved.copysign(value) }
    }

    #[inline(always)]
    fn round(self, interval: Interval, truncates: bool) -> Interval {
        Interval {
            lo: self.find_lower_bound(interval.lo, truncates),
            hi: -self.find_lower_bound(-interval.hi, truncates),
            ..interval
        }
    }

    /// Values past the format's range may become infinite.
    #[inline(always)]
    pub(super) fn allow_overflow(self, interval: Interval) -> Interval {
        let lo = if interval.lo <= -self.limit { f64::NEG_INFINITY } else { interval.lo };
        Interval { lo, hi: if interval.hi >= self.limit { f64::INFINITY } else { interval.hi }, ..interval }
    }

    /// An infinity may also become the largest finite value.
    #[inline(always)]
    pub(super) fn allow_saturation(self, interval: Interval) -> Interval {
        Interval {
            lo: signed_min(interval.lo, self.get_max_finite()),
            hi: signed_max(interval.hi, -self.get_max_finite()),
            ..interval
        }
        .select_if(interval.has_numbers(), interval)
    }
}

/// The number format that a blender computes in.
#[derive(Debug, Clone, Copy)]
pub(super) enum Precision {
    /// No rounding.
    Exact,
    /// Fixed point of one width.
    Fixed(FixedGrid),
    /// Every format, fixed or float, whose roundings are off by at most this much.
    Within(f64),
    /// Floating point.
    Float(FloatGrid),
    /// Operands may be rounded toward zero to f16, and nothing else is rounded.
    TruncatedF16,
}

impl Precision {
    /// An operand, converted to this precision. A float conversion may round toward zero (FS 3.2.2).
    pub(super) fn convert_operand(self, value: &IntervalBatch) -> IntervalBatch {
        match self {
            Self::Exact => value.clone(),
            Self::Fixed(grid) => lanewise!(|value| grid.round(value)),
            Self::Within(error) => lanewise!(|value| widen_by_error(value, error)),
            Self::Float(grid) => lanewise!(|value| grid.round(value, true)),
            Self::TruncatedF16 => {
                let grid = FloatGrid::new(Encoding::Float16, Tolerance(0));
                lanewise!(|value| value
                    .hull_with(value.map_monotonic(|bound| grid.find_floor_and_step(bound.abs()).0.copysign(bound))))
            }
        }
    }

    /// `a + b`, rounded. Adding zero is exact (FS 3.1.3.2).
    pub(super) fn add_rounded(self, a: &IntervalBatch, b: &IntervalBatch) -> IntervalBatch {
        self.round_result(&lanewise!(|a, b| a.add_interval(b)), a, b, 0.0)
    }

    /// `a × b`, rounded. Multiplying by one is exact (FS 3.1.3.2).
    pub(super) fn multiply_rounded(self, a: &IntervalBatch, b: &IntervalBatch) -> IntervalBatch {
        self.round_result(&lanewise!(|a, b| a.multiply_interval(b)), a, b, 1.0)
    }

    /// Rounds `exact`, the result of an operation on `a` and `b`, unless either is that operation's `identity`.
    fn round_result(self, exact: &IntervalBatch, a: &IntervalBatch, b: &IntervalBatch, identity: f64) -> IntervalBatch {
        macro_rules! rounded {
            ($exact:ident => $rounded:expr) => {
                lanewise!(|$exact, a, b| $exact.select_if(a.equals_value(identity) | b.equals_value(identity), $rounded))
            };
        }
        match self {
            Self::Exact | Self::TruncatedF16 => exact.clone(),
            Self::Fixed(grid) => rounded!(exact => grid.round(exact)),
            Self::Within(error) => rounded!(exact => widen_by_error(exact, error)),
            Self::Float(grid) => {
                let rounded = rounded!(exact => grid.round(exact, false));
                lanewise!(|rounded| grid.allow_overflow(rounded))
            }
        }
    }
}

/// Every format holds 0 and 1 exactly.
#[inline(always)]
fn widen_by_error(interval: Interval, error: f64) -> Interval {
    interval.select_if(
        interval.equals_value(0.0) | interval.equals_value(1.0),
        Interval { lo: interval.lo - error, hi: interval.hi + error, ..interval },
    )
}
