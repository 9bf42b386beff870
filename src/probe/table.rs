//! Formats measured properties as the rows of the probe table.

use blendcheck_faulty::{Evaluation, Precision, Rounding};
use blendcheck_oracle::Encoding;

use super::properties::{
    ConstantClamp, DenormalMode, ErrorStatistics, FormatProperties, Measurement, MinMaxNan, OverflowMode, SrgbCurve,
    SrgbSpace, ZeroTimesInfinity,
};

/// The column headers, in the order of [`format_row`].
pub(super) const PROPERTY_NAMES: [&str; 14] = [
    "working precision",
    "source quantised",
    "fusing",
    "rounding after blending",
    "rounding, blending off",
    "worst error",
    "mean error",
    "denormals",
    "0 x Inf",
    "NaN in MIN and MAX",
    "overflow",
    "constant clamped",
    "sRGB blending",
    "sRGB curve",
];

const INCONCLUSIVE: &str = "inconclusive";

/// Returns one cell per property, which is `None` if the property does not apply.
pub(super) fn format_row(properties: &FormatProperties) -> [Option<String>; PROPERTY_NAMES.len()] {
    let FormatProperties { encoding, arithmetic, conversion, .. } = properties;
    let (max_error, mean_error) = match properties.errors {
        ErrorStatistics::Finite { max, mean } => (max.to_string(), format!("{mean:.3}")),
        ErrorStatistics::Nan => ("NaN".into(), INCONCLUSIVE.into()),
    };
    [
        format_cell(arithmetic.working_precision, describe_precision),
        format_cell(arithmetic.source_precision, describe_source_precision),
        format_cell(arithmetic.evaluation, describe_fusing),
        format_cell(arithmetic.rounding, |rounding| describe_rounding(rounding, *encoding)),
        format_cell(conversion.rounding, |rounding| describe_rounding(rounding, *encoding)),
        Some(max_error),
        Some(mean_error),
        format_cell(properties.denormals, describe_denormals),
        format_cell(properties.zero_times_infinity, describe_zero_times_infinity),
        format_cell(properties.min_max_nan, describe_min_max_nan),
        format_cell(properties.overflow, describe_overflow),
        format_cell(properties.constant_clamp, describe_constant_clamp),
        format_cell(properties.srgb_space, describe_srgb_space),
        format_cell(conversion.srgb_curve, describe_srgb_curve),
    ]
}

fn format_cell<T, Text: std::fmt::Display>(
    measurement: Measurement<T>,
    describe_value: impl Fn(T) -> Text,
) -> Option<String> {
    match measurement {
        Measurement::NotApplicable => None,
        Measurement::Determined(value) => Some(describe_value(value).to_string()),
        Measurement::Ambiguous(first, second) => {
            Some(format!("{INCONCLUSIVE}: {} or {}", describe_value(first), describe_value(second)))
        }
        Measurement::Inconclusive => Some(INCONCLUSIVE.into()),
    }
}

fn describe_precision(precision: Precision) -> String {
    match precision {
        Precision::Fixed(bit_count) => format!("{bit_count}-bit fixed"),
        Precision::F16 => "f16".into(),
        // The probe fits no other floating-point precision.
        _ => "f32".into(),
    }
}

fn describe_source_precision(precision: Precision) -> String {
    if precision == Precision::F32 { "no".into() } else { format!("to {}", describe_precision(precision)) }
}

const fn describe_fusing(evaluation: Evaluation) -> &'static str {
    match evaluation {
        Evaluation::FusedSource => "source product",
        Evaluation::FusedDest => "destination product",
        Evaluation::FusedBoth => "both products",
        Evaluation::Unfused | Evaluation::Factored => "none",
    }
}

fn describe_rounding(rounding: Rounding, encoding: Encoding) -> &'static str {
    match rounding {
        Rounding::NearestAway if encoding.is_fixed_point() => "nearest",
        Rounding::NearestAway => "nearest, ties away",
        Rounding::NearestEven => "nearest, ties even",
        Rounding::TowardZero => "toward zero",
        Rounding::Up => "up",
    }
}

const fn describe_denormals(value: DenormalMode) -> &'static str {
    match value {
        DenormalMode::Kept => "kept",
        DenormalMode::Flushed => "flushed",
        DenormalMode::SourceFlushed => "source flushed",
        DenormalMode::DestinationFlushed => "destination flushed",
    }
}

const fn describe_zero_times_infinity(value: ZeroTimesInfinity) -> &'static str {
    match value {
        ZeroTimesInfinity::Nan => "NaN",
        ZeroTimesInfinity::NanUnlessZeroFactor => "NaN, but 0 for ZERO",
        ZeroTimesInfinity::Zero => "0",
    }
}

const fn describe_min_max_nan(value: MinMaxNan) -> &'static str {
    match value {
        MinMaxNan::Number => "the number",
        MinMaxNan::Source => "the source",
        MinMaxNan::Destination => "the destination",
        MinMaxNan::Nan => "NaN",
        MinMaxNan::DiffersByOp => "MIN and MAX differ",
    }
}

const fn describe_overflow(value: OverflowMode) -> &'static str {
    match value {
        OverflowMode::Infinity => "Inf",
        OverflowMode::MaxFinite => "largest finite",
        OverflowMode::Saturate => "saturates",
        OverflowMode::Wrap => "wraps",
    }
}

const fn describe_constant_clamp(value: ConstantClamp) -> &'static str {
    match value {
        ConstantClamp::Unsigned => "to [0, 1]",
        ConstantClamp::Signed => "to [-1, 1]",
        ConstantClamp::Unclamped => "no",
    }
}

const fn describe_srgb_space(value: SrgbSpace) -> &'static str {
    match value {
        SrgbSpace::Linear => "linear",
        SrgbSpace::Gamma => "gamma",
        SrgbSpace::NoConversion => "no conversion",
        SrgbSpace::DestinationNotDecoded => "destination not decoded",
    }
}

const fn describe_srgb_curve(value: SrgbCurve) -> &'static str {
    match value {
        SrgbCurve::Exact => "exact",
        SrgbCurve::Approximate => "approximate",
        SrgbCurve::Power22 => "power 2.2",
        SrgbCurve::Identity => "none",
    }
}
