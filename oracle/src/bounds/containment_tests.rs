//! The defining property of interval arithmetic: the result for any members lies in the result for their intervals.

use fastrand::Rng;

use super::allowances::{EITHER_NEIGHBOUR, HALF_STEP, SIX_TENTHS};
use super::interval::{Interval, IntervalBatch};
use super::precision::{FixedGrid, FloatGrid, Precision};
use crate::Encoding;

const SAMPLE_COUNT: usize = 50_000;
const EDGES: [f32; 8] = [0.0, 1e-40, f32::MIN_POSITIVE, 0.5, 1.0, 65504.0, f32::MAX, f32::INFINITY];

fn generate_number(rng: &mut Rng) -> f64 {
    let magnitude = match rng.u8(..3) {
        0 => rng.choice(EDGES).unwrap(),
        1 => rng.f32(),
        _ => f32::from_bits(rng.u32(..f32::INFINITY.to_bits())),
    };
    f64::from(if rng.bool() { magnitude } else { -magnitude })
}

/// An interval, and a member of it: an end, an inner value or NaN.
fn generate_interval(rng: &mut Rng) -> (Interval, f64) {
    let member = if rng.u8(..16) == 0 { f64::NAN } else { generate_number(rng) };
    let others = (0..rng.u8(..3)).map(|_| Interval::from_value(generate_number(rng)));
    (others.fold(Interval::from_value(member), Interval::hull_with), member)
}

/// Whether `interval` contains `value`, ordering -0 below +0.
fn contains(interval: Interval, value: f64) -> bool {
    if value.is_nan() {
        interval.nan
    } else {
        interval.lo.total_cmp(&value).is_le() && value.total_cmp(&interval.hi).is_le()
    }
}

#[test]
fn exact_operations_contain_the_results_of_their_members() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..SAMPLE_COUNT {
        let ((a, x), (b, y)) = (generate_interval(&mut rng), generate_interval(&mut rng));
        let flushed = if (x as f32).is_subnormal() { 0.0_f64.copysign(x) } else { x };
        let results = [
            ("sum", a.add_interval(b), x + y),
            ("product", a.multiply_interval(b), x * y),
            ("min", a.min(b), x.min(y)),
            ("negation", -a, -x),
            ("flush", a.flush_denormals(), flushed),
            ("clamp", a.clamp(-1.0, 1.0), x.clamp(-1.0, 1.0)),
        ];
        for (operation, interval, value) in results {
            assert!(
                contains(interval, value),
                "{operation} of {x:e} in {a:?} and {y:e} in {b:?}: {value:e} is not in {interval:?}"
            );
        }
    }
}

#[test]
fn f32_steps_contain_the_results_of_f32_arithmetic() {
    let mut rng = Rng::with_seed(2);
    for tolerance in [HALF_STEP, EITHER_NEIGHBOUR].into_iter().cycle().take(SAMPLE_COUNT) {
        let precision = Precision::Float(FloatGrid::new(Encoding::Float32, tolerance));
        let ((a, x), (b, y)) = (generate_interval(&mut rng), generate_interval(&mut rng));
        let [batch_a, batch_b] = [a, b].map(|interval| IntervalBatch::from_fn(|_| interval));
        let results = [
            (precision.add_rounded(&batch_a, &batch_b), x as f32 + y as f32),
            (precision.multiply_rounded(&batch_a, &batch_b), x as f32 * y as f32),
        ];
        for (batch, value) in results {
            assert!(
                contains(batch.get_lane(0), value.into()),
                "{x:e} in {a:?} and {y:e} in {b:?}: {value:e} is not in {:?}",
                batch.get_lane(0)
            );
        }
    }
}

#[test]
fn conversions_contain_the_rounded_members() {
    let mut rng = Rng::with_seed(3);
    for tolerance in [SIX_TENTHS, EITHER_NEIGHBOUR].into_iter().cycle().take(SAMPLE_COUNT) {
        let (interval, member) = generate_interval(&mut rng);
        let convert = |precision: Precision, interval| {
            precision.convert_operand(&IntervalBatch::from_fn(|_| interval)).get_lane(0)
        };
        let f16_grid = Precision::Float(FloatGrid::new(Encoding::Float16, tolerance));
        let truncated = f64::from(Encoding::Float16.decode(Encoding::Float16.encode(member as f32)));
        assert!(contains(convert(f16_grid, interval), truncated), "{member:e} in {interval:?}");

        // Fixed-point targets clamp first, and have one zero.
        let (interval, member) = (interval.clamp(-1.0, 1.0), member.clamp(-1.0, 1.0));
        let steps = rng.choice([1, 31, 127, 255, 1023, 65535]).unwrap();
        let nearest = (member * f64::from(steps)).round() / f64::from(steps);
        let fixed = convert(Precision::Fixed(FixedGrid::new(steps, tolerance)), interval);
        assert!(
            member.is_nan() || (fixed.lo..=fixed.hi).contains(&nearest),
            "{member:e} in {interval:?} on {steps} steps"
        );
        assert!(
            contains(convert(Precision::TruncatedF16, interval), truncated.clamp(-1.0, 1.0)),
            "{member:e} in {interval:?}"
        );
    }
}
