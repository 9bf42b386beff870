//! The numeric choices that distinguish one blender from another.

use blendcheck_oracle::Encoding;

/// How a blender does its arithmetic. The fields are independent, and each applies to every target that it can,
/// whether or not a specification allows it there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Numerics {
    /// The precision that operands, products and sums are rounded to while blending is on.
    pub precision: Precision,
    /// The precision that the shader's outputs are rounded to first, while blending is on.
    pub source_precision: Precision,
    /// How the two products and their sum are formed.
    pub evaluation: Evaluation,
    /// Rounding on store to a fixed-point channel.
    pub fixed_store: Rounding,
    /// Rounding on store to an f16, f11 or f10 channel.
    pub float_store: Rounding,
    /// A finite result too large for f16, f11 or f10 is stored as Inf, not as the largest finite value.
    pub overflow_to_infinity: bool,
    /// f32 denormals survive arithmetic.
    pub keep_f32_denormals: bool,
    /// f16, f11 and f10 denormals become zero on load and store.
    pub flush_narrow_denormals: bool,
    /// The result of zero times Inf or NaN.
    pub zero_product: ZeroProduct,
    /// The result of MIN and MAX when an operand is NaN.
    pub min_max_nan: MinMaxNan,
    /// The shader's outputs are clamped to a fixed-point target's range.
    pub clamp_source: bool,
    /// The constant is clamped to a fixed-point target's range.
    pub clamp_constant: bool,
    /// Factors are clamped to a fixed-point target's range, as in Vulkan. This changes results on SNORM.
    pub clamp_factors: bool,
    /// sRGB targets encode the source first, and blend in gamma space.
    pub srgb_in_gamma_space: bool,
}

impl Numerics {
    /// The Direct3D reference.
    pub const REFERENCE: Self = Self {
        precision: Precision::F32,
        source_precision: Precision::F32,
        evaluation: Evaluation::Unfused,
        fixed_store: Rounding::NearestAway,
        float_store: Rounding::TowardZero,
        overflow_to_infinity: false,
        keep_f32_denormals: false,
        flush_narrow_denormals: false,
        zero_product: ZeroProduct::Nan,
        min_max_nan: MinMaxNan::Number,
        clamp_source: true,
        clamp_constant: true,
        clamp_factors: false,
        srgb_in_gamma_space: false,
    };
}

impl Default for Numerics {
    fn default() -> Self {
        Self::REFERENCE
    }
}

/// A set of numbers that values are rounded to, each to the nearest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Precision {
    /// IEEE binary32.
    F32,
    /// IEEE binary16.
    F16,
    /// UNORM, or SNORM on an SNORM target, of 2 to 24 bits. It has no effect on a float target.
    Fixed(u32),
    /// The precision of the target's widest channel: fixed point of its width (linear, even on sRGB), f16 or f32.
    Target,
}

/// How `S·Fs ± D·Fd` is evaluated.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Evaluation {
    /// Each product is rounded, then the sum.
    Unfused,
    /// The source's product is not rounded.
    FusedSource,
    /// The destination's product is not rounded.
    FusedDest,
    /// Only the sum is rounded.
    FusedBoth,
    /// One multiplication where the factors allow it: `D + f·(S - D)` for `f` and `1 - f`, `f·(S ± D)` for `f` twice.
    Factored,
}

/// Which neighbour a value between two codes is stored as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rounding {
    /// Round to nearest, ties away from zero.
    NearestAway,
    /// Round to nearest, ties to even.
    NearestEven,
    /// Round toward zero (truncation).
    TowardZero,
    /// Round toward positive infinity.
    Up,
}

/// The result of zero times Inf or NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ZeroProduct {
    /// NaN, as in IEEE 754.
    Nan,
    /// A term whose factor is ZERO is omitted. Other zeros give NaN.
    ZeroFactorSkipped,
    /// Zero, whether the zero is an operand or a factor.
    Zero,
}

/// The result of MIN and MAX when an operand is NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum MinMaxNan {
    /// The other operand.
    Number,
    /// NaN.
    Nan,
    /// The source, as from a failed comparison.
    Source,
    /// The destination, as from a failed comparison.
    Dest,
}

impl Rounding {
    /// The code for `value`: the oracle's, or the one on the other side of `value`. With `to_infinity`, Inf is the
    /// neighbour of a narrow float's largest finite value.
    pub(crate) fn encode(self, encoding: Encoding, value: f32, to_infinity: bool) -> u32 {
        /// The value that Inf would have if it were the next finite f16, f11 or f10.
        const PAST_LARGEST: f32 = 65536.0;
        let value = encoding.clamp_range().map_or(value, |(least, greatest)| value.clamp(least, greatest));
        let code = encoding.encode(value);
        let stored = encoding.decode(code);
        let unsigned_float = matches!(encoding, Encoding::Float10 | Encoding::Float11);
        if !value.is_finite() || stored == value || unsigned_float && value < 0.0 {
            return code;
        }
        let other_code = encoding.get_code_at_rank(encoding.get_rank(code) + if value > stored { 1 } else { -1 });
        let other = encoding.decode(other_code);
        if other.is_infinite() && !to_infinity {
            return code;
        }
        let other = other.clamp(-PAST_LARGEST, PAST_LARGEST);
        let takes_other = match self {
            _ if value.abs() >= PAST_LARGEST => true,
            Self::TowardZero => other.abs() < stored.abs(),
            Self::Up => other > stored,
            Self::NearestAway if encoding.is_fixed_point() => false,
            Self::NearestEven if encoding.is_fixed_point() => {
                let halfway = (f64::from(value) * f64::from(encoding.max_code())).fract().abs() == 0.5;
                halfway && encoding != Encoding::Srgb8 && code % 2 == 1
            }
            Self::NearestAway | Self::NearestEven => {
                let (to_other, to_stored) = ((other - value).abs(), (stored - value).abs());
                to_other < to_stored || to_other == to_stored && (self == Self::NearestAway || code % 2 == 1)
            }
        };
        if takes_other { other_code } else { code }
    }
}
