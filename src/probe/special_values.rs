//! Measures the handling of special and out-of-range values, with a few inputs whose results do not depend on precision.

use blendcheck_oracle::{BlendOp, Equation, Factor};

use super::arithmetic::{PRODUCT, SUM};
use super::context::{InputPair, ProbeContext};
use super::properties::{ConstantClamp, DenormalMode, Measurement, MinMaxNan, OverflowMode, ZeroTimesInfinity};

/// A code that is denormal in every float encoding.
const DENORMAL_CODE: u32 = 16;
/// The allowed deviation of a wrapped sum from ±0.5, which covers the quantization of the narrowest formats.
const WRAP_TOLERANCE: f32 = 0.15;

/// Blends one `pair` with `equation`, and returns the decoded result.
fn blend_pair(context: &mut ProbeContext<'_>, equation: Equation, pair: InputPair) -> Option<f32> {
    Some(context.encoding.decode(context.run_blend(equation, &[pair])?.codes[0]))
}

/// Calls `measure` if the target is a float and the runner accepts sources that are not 8-bit values.
fn measure_float_property<T>(
    context: &mut ProbeContext<'_>,
    measure: impl Fn(&mut ProbeContext<'_>) -> Option<T>,
) -> Measurement<T> {
    if !context.encoding.is_float() {
        Measurement::NotApplicable
    } else if context.capabilities.sources_8bit {
        Measurement::Inconclusive
    } else {
        Measurement::from_option(measure(context))
    }
}

pub(super) fn measure_denormals(context: &mut ProbeContext<'_>) -> Measurement<DenormalMode> {
    measure_float_property(context, |context| {
        let denormal = context.encoding.decode(DENORMAL_CODE);
        let from_source = blend_pair(context, SUM, (denormal, 0.0))?;
        let from_destination = blend_pair(context, SUM, (0.0, denormal))?;
        match [from_source / denormal, from_destination / denormal] {
            [1.0, 1.0] => Some(DenormalMode::Kept),
            [0.0, 0.0] => Some(DenormalMode::Flushed),
            [0.0, 1.0] => Some(DenormalMode::SourceFlushed),
            [1.0, 0.0] => Some(DenormalMode::DestinationFlushed),
            _ => None,
        }
    })
}

pub(super) fn measure_zero_times_infinity(context: &mut ProbeContext<'_>) -> Measurement<ZeroTimesInfinity> {
    measure_float_property(context, |context| {
        let pair = (f32::INFINITY, 0.0);
        let with_zero_factor = blend_pair(context, Equation::new(Factor::Zero, Factor::One, BlendOp::Add), pair)?;
        let with_zero_value = blend_pair(context, PRODUCT, pair)?;
        match [with_zero_factor, with_zero_value] {
            _ if with_zero_factor.is_nan() && with_zero_value.is_nan() => Some(ZeroTimesInfinity::Nan),
            [0.0, _] if with_zero_value.is_nan() => Some(ZeroTimesInfinity::NanUnlessZeroFactor),
            [0.0, 0.0] => Some(ZeroTimesInfinity::Zero),
            _ => None,
        }
    })
}

pub(super) fn measure_min_max_nan(context: &mut ProbeContext<'_>) -> Measurement<MinMaxNan> {
    measure_float_property(context, |context| {
        let min = classify_nan_result(context, BlendOp::Min)?;
        let max = classify_nan_result(context, BlendOp::Max)?;
        Some(if min == max { min } else { MinMaxNan::DiffersByOp })
    })
}

fn classify_nan_result(context: &mut ProbeContext<'_>, op: BlendOp) -> Option<MinMaxNan> {
    let equation = Equation { op, ..SUM };
    let with_nan_source = blend_pair(context, equation, (f32::NAN, 0.5))?;
    let with_nan_destination = blend_pair(context, equation, (0.5, f32::NAN))?;
    match [with_nan_source, with_nan_destination] {
        [0.5, 0.5] => Some(MinMaxNan::Number),
        [_, 0.5] if with_nan_source.is_nan() => Some(MinMaxNan::Source),
        [0.5, _] if with_nan_destination.is_nan() => Some(MinMaxNan::Destination),
        _ => (with_nan_source.is_nan() && with_nan_destination.is_nan()).then_some(MinMaxNan::Nan),
    }
}

pub(super) fn measure_overflow(context: &mut ProbeContext<'_>) -> Measurement<OverflowMode> {
    let max_value = context.encoding.decode(context.encoding.encode(f32::MAX));
    let pair = (0.75 * max_value, 0.75 * max_value);
    if context.encoding.is_float() {
        return measure_float_property(context, |context| match blend_pair(context, SUM, pair)? {
            f32::INFINITY => Some(OverflowMode::Infinity),
            sum => (sum == max_value).then_some(OverflowMode::MaxFinite),
        });
    }
    match blend_pair(context, SUM, pair) {
        Some(1.0) => Measurement::Determined(OverflowMode::Saturate),
        // 1.5 wraps to 0.5 in UNORM, and to -0.5 in SNORM.
        Some(sum) if (sum.abs() - 0.5).abs() < WRAP_TOLERANCE => Measurement::Determined(OverflowMode::Wrap),
        _ => Measurement::Inconclusive,
    }
}

pub(super) fn measure_constant_clamp(context: &mut ProbeContext<'_>) -> Measurement<ConstantClamp> {
    // A D3DCOLOR or another 8-bit constant cannot be out of range.
    if context.api.rules().has_d3dcolor_constant || context.capabilities.sources_8bit {
        return Measurement::NotApplicable;
    }
    Measurement::from_option(classify_constant_clamp(context))
}

fn classify_constant_clamp(context: &mut ProbeContext<'_>) -> Option<ConstantClamp> {
    // The device's results are compared with each other: a clamped constant gives the same code as the range's limit.
    let equation = Equation { src: Factor::BlendFactor, ..SUM };
    let mut codes = [0; 5];
    for (code, constant) in codes.iter_mut().zip([-2.0, -1.0, 0.0, 1.0, 2.0]) {
        *code = context.run_blend_with_constant(equation, constant, &[(0.125, 0.2)])?.codes[0];
    }
    let [minus_two, minus_one, zero, one, two] = codes;
    match (two == one, minus_two == zero, minus_two == minus_one) {
        // The format is too coarse to show the constant's effect.
        _ if zero == one => None,
        (true, true, _) => Some(ConstantClamp::Unsigned),
        (true, false, true) => Some(ConstantClamp::Signed),
        (false, false, _) => Some(ConstantClamp::Unclamped),
        _ => None,
    }
}
