//! The typed results of probing one format.

use blendcheck_faulty::{Evaluation, Precision, Rounding};
use blendcheck_oracle::Encoding;

/// The measured value of one property.
#[derive(Clone, Copy)]
pub(super) enum Measurement<T> {
    /// The format or device does not have the property.
    NotApplicable,
    Determined(T),
    /// The results are consistent with exactly these two values.
    Ambiguous(T, T),
    /// The results match no known value or more than two, or a job failed.
    Inconclusive,
}

impl<T> Measurement<T> {
    /// Converts `None` to [`Inconclusive`](Self::Inconclusive).
    pub(super) fn from_option(value: Option<T>) -> Self {
        value.map_or(Self::Inconclusive, Self::Determined)
    }
}

/// How a device blends on one format.
pub(super) struct FormatProperties {
    pub encoding: Encoding,
    pub arithmetic: BlendArithmetic,
    pub conversion: StoreConversion,
    pub errors: ErrorStatistics,
    pub denormals: Measurement<DenormalMode>,
    pub zero_times_infinity: Measurement<ZeroTimesInfinity>,
    pub min_max_nan: Measurement<MinMaxNan>,
    pub overflow: Measurement<OverflowMode>,
    pub constant_clamp: Measurement<ConstantClamp>,
    pub srgb_space: Measurement<SrgbSpace>,
}

/// The arithmetic with blending on.
pub(super) struct BlendArithmetic {
    pub working_precision: Measurement<Precision>,
    /// `F32` means that the source is not quantized.
    pub source_precision: Measurement<Precision>,
    pub evaluation: Measurement<Evaluation>,
    pub rounding: Measurement<Rounding>,
}

/// The conversion of the source to a code with blending off.
pub(super) struct StoreConversion {
    pub rounding: Measurement<Rounding>,
    pub srgb_curve: Measurement<SrgbCurve>,
}

/// The distance from the reference, in codes or ULPs.
pub(super) enum ErrorStatistics {
    Finite {
        max: u32,
        mean: f64,
    },
    /// At least one result is NaN, whose distance is undefined.
    Nan,
}

#[derive(Clone, Copy)]
pub(super) enum DenormalMode {
    Kept,
    Flushed,
    SourceFlushed,
    DestinationFlushed,
}

/// The result of multiplying infinity by a factor of 0.
#[derive(Clone, Copy)]
pub(super) enum ZeroTimesInfinity {
    Nan,
    /// The factor ZERO gives 0, and a factor that evaluates to 0 gives NaN.
    NanUnlessZeroFactor,
    Zero,
}

/// The operand that MIN and MAX return when exactly one is NaN.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MinMaxNan {
    Number,
    Source,
    Destination,
    Nan,
    DiffersByOp,
}

/// The result of a sum above the format's maximum.
#[derive(Clone, Copy)]
pub(super) enum OverflowMode {
    Infinity,
    MaxFinite,
    Saturate,
    Wrap,
}

/// The range to which the blend constant is clamped.
#[derive(Clone, Copy)]
pub(super) enum ConstantClamp {
    Unsigned,
    Signed,
    Unclamped,
}

/// The colour space in which an sRGB target is blended.
#[derive(Clone, Copy)]
pub(super) enum SrgbSpace {
    Linear,
    Gamma,
    NoConversion,
    DestinationNotDecoded,
}

/// The transfer function with which an sRGB target is encoded.
#[derive(Clone, Copy)]
pub(super) enum SrgbCurve {
    Exact,
    Approximate,
    Power22,
    Identity,
}
