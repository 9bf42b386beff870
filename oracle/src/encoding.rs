//! What one channel's bits mean, and the ideal conversions to and from f32 (FS 3.2).

use crate::srgb;

/// How a channel stores a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    /// `k / M` in this many bits.
    Unorm(u32),
    /// `max(k / M, -1)` in this many bits of two's complement.
    Snorm(u32),
    /// Eight bits through the sRGB curve.
    Srgb8,
    /// Unsigned, with 5 exponent and 5 fraction bits.
    Float10,
    /// Unsigned, with 5 exponent and 6 fraction bits.
    Float11,
    /// IEEE binary16.
    Float16,
    /// IEEE binary32.
    Float32,
    /// An unsigned integer of this many bits.
    Uint(u32),
    /// An integer in this many bits of two's complement.
    Sint(u32),
}

/// The kind of number that a channel holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NumericClass {
    /// UNORM, SNORM and sRGB.
    FixedPoint,
    /// f32, f16, f11 and f10.
    Float,
    /// UINT and SINT, which are stored or combined by a logic op, and never blended.
    Integer,
}

impl Encoding {
    /// The encoding's numeric class.
    #[inline(always)]
    pub const fn numeric_class(self) -> NumericClass {
        match self {
            Self::Unorm(_) | Self::Snorm(_) | Self::Srgb8 => NumericClass::FixedPoint,
            Self::Float10 | Self::Float11 | Self::Float16 | Self::Float32 => NumericClass::Float,
            Self::Uint(_) | Self::Sint(_) => NumericClass::Integer,
        }
    }

    /// Whether its class is [`NumericClass::FixedPoint`].
    #[inline(always)]
    pub const fn is_fixed_point(self) -> bool {
        matches!(self.numeric_class(), NumericClass::FixedPoint)
    }

    /// Whether its class is [`NumericClass::Float`].
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        matches!(self.numeric_class(), NumericClass::Float)
    }

    /// The width of a code.
    #[inline(always)]
    pub const fn bit_count(self) -> u32 {
        match self {
            Self::Unorm(bits) | Self::Snorm(bits) | Self::Uint(bits) | Self::Sint(bits) => bits,
            Self::Srgb8 => 8,
            Self::Float10 => 10,
            Self::Float11 => 11,
            Self::Float16 => 16,
            Self::Float32 => 32,
        }
    }

    /// A code with every bit set.
    #[inline(always)]
    pub const fn code_mask(self) -> u32 {
        u32::MAX >> (32 - self.bit_count())
    }

    /// The code of the greatest value in a fixed-point or integer encoding. In fixed point it is M, the code of 1.0.
    #[inline(always)]
    pub const fn max_code(self) -> u32 {
        if matches!(self, Self::Snorm(_) | Self::Sint(_)) { self.code_mask() >> 1 } else { self.code_mask() }
    }

    /// The least and greatest value of a fixed-point encoding.
    #[inline(always)]
    pub const fn clamp_range(self) -> Option<(f32, f32)> {
        match self {
            Self::Unorm(_) | Self::Srgb8 => Some((0.0, 1.0)),
            Self::Snorm(_) => Some((-1.0, 1.0)),
            Self::Float10 | Self::Float11 | Self::Float16 | Self::Float32 | Self::Uint(_) | Self::Sint(_) => None,
        }
    }

    /// The value of `code`, correctly rounded to f32 (FS 3.2.3.3, 3.2.3.5, 3.2.3.7; floats widen exactly, 3.2.2).
    #[inline(always)]
    pub fn decode(self, code: u32) -> f32 {
        match self {
            Self::Unorm(_) => code as i32 as f32 / self.max_code() as f32,
            Self::Snorm(_) => (self.get_rank32(code) as f32 / self.max_code() as f32).max(-1.0),
            Self::Srgb8 => srgb::decode(code),
            Self::Float10 | Self::Float11 => widen_f16(code << (15 - self.bit_count())),
            Self::Float16 => widen_f16(code),
            Self::Float32 => f32::from_bits(code),
            Self::Uint(_) => code as f32,
            Self::Sint(_) => self.get_rank32(code) as f32,
        }
    }

    /// The code that storing `value` gives: for fixed point the nearest, halves away from zero, and 0 for NaN
    /// (FS 3.2.3.4, 3.2.3.6, 3.2.3.8); for narrow floats the next toward zero (FS 3.2.2), and 0 for a negative number
    /// where there is no sign (FS 3.1.6).
    #[inline(always)]
    pub fn encode(self, value: f32) -> u32 {
        match self {
            Self::Unorm(_) => self.find_nearest_code(clamp(value, (0.0, 1.0))),
            Self::Snorm(_) => self.find_nearest_code(clamp(value, (-1.0, 1.0))),
            Self::Srgb8 => srgb::encode(clamp(value, (0.0, 1.0))),
            Self::Float10 | Self::Float11 if value.is_nan() => self.code_mask(),
            Self::Float10 | Self::Float11 if value.is_sign_negative() => 0,
            Self::Float10 | Self::Float11 => truncate_to_f16(value) >> (15 - self.bit_count()),
            Self::Float16 => truncate_to_f16(value),
            Self::Float32 => value.to_bits(),
            Self::Uint(_) => self.clamp_integer(value as u32),
            Self::Sint(_) => self.clamp_integer(value as i32 as u32),
        }
    }

    /// The code that an integer channel stores for a shader output with these `bits`: the nearest in range (FS 3.2.3.13).
    #[inline(always)]
    pub fn clamp_integer(self, bits: u32) -> u32 {
        let greatest = self.max_code();
        match self {
            Self::Sint(_) => (bits as i32).clamp(!greatest as i32, greatest as i32) as u32 & self.code_mask(),
            _ => bits.min(greatest),
        }
    }

    /// The bits of the shader output that has the value of an integer channel's `code`.
    #[inline(always)]
    pub const fn widen_integer(self, code: u32) -> u32 {
        if matches!(self, Self::Sint(_)) { self.get_rank32(code) as u32 } else { code }
    }

    /// Whether a shader output with these `bits` is within an integer channel's range.
    #[inline(always)]
    pub fn holds_integer(self, bits: u32) -> bool {
        self.widen_integer(self.clamp_integer(bits)) == bits
    }

    /// Interprets the shader output `bits` as `i32` for `Sint`, otherwise as `u32`.
    pub const fn read_integer(self, bits: u32) -> i64 {
        if matches!(self, Self::Sint(_)) { bits as i32 as i64 } else { bits as i64 }
    }

    /// `value · M` is exact in f64, with bits to spare, so a scale larger by 2^-50 moves only ties: away from zero.
    #[inline(always)]
    fn find_nearest_code(self, value: f32) -> u32 {
        let scale = f64::from(self.max_code()) * (1.0 + 4.0 * f64::EPSILON);
        round_to_integer(f64::from(value) * scale) as u32 & self.code_mask()
    }

    /// Whether `code` is a NaN.
    #[inline(always)]
    pub fn is_nan(self, code: u32) -> bool {
        match self {
            Self::Unorm(_) | Self::Snorm(_) | Self::Srgb8 | Self::Uint(_) | Self::Sint(_) => false,
            Self::Float10 | Self::Float11 => code << (15 - self.bit_count()) > F16_INFINITY,
            Self::Float16 => code & !F16_SIGN > F16_INFINITY,
            Self::Float32 => f32::from_bits(code).is_nan(),
        }
    }

    /// The position of `code` in order of value, with -0 just below +0. Differences are distances in codes or ULPs.
    #[inline(always)]
    pub const fn get_rank(self, code: u32) -> i64 {
        self.get_rank32(code) as i64
    }

    /// [`get_rank`](Self::get_rank) in 32-bit arithmetic, which vectorises.
    #[inline(always)]
    pub(crate) const fn get_rank32(self, code: u32) -> i32 {
        let signed = (code << (32 - self.bit_count())) as i32 >> (32 - self.bit_count());
        match self {
            Self::Snorm(_) | Self::Sint(_) => signed,
            // The offset keeps the order of all 32 bits within an `i32`.
            Self::Uint(32) => signed ^ i32::MIN,
            Self::Float16 | Self::Float32 if signed < 0 => signed ^ (self.code_mask() >> 1) as i32,
            _ => code as i32,
        }
    }

    /// The inverse of [`get_rank`](Self::get_rank).
    #[inline(always)]
    pub const fn get_code_at_rank(self, rank: i64) -> u32 {
        match self {
            Self::Float16 | Self::Float32 if rank < 0 => (-1 - rank) as u32 | 1 << (self.bit_count() - 1),
            Self::Uint(32) => (rank as i32 ^ i32::MIN) as u32,
            _ => rank as u32 & self.code_mask(),
        }
    }

    /// How many codes or ULPs lie between two codes: 0 for two NaNs, and `u32::MAX` for one.
    #[inline(always)]
    pub fn measure_distance(self, a: u32, b: u32) -> u32 {
        match (self.is_nan(a), self.is_nan(b)) {
            (true, true) => 0,
            (false, false) => self.get_rank32(a).abs_diff(self.get_rank32(b)).min(u32::MAX - 1),
            _ => u32::MAX,
        }
    }
}

/// `value` within a fixed-point range, with NaN as 0 (FS 3.2.3.4, 3.2.3.6).
#[inline(always)]
pub(crate) fn clamp(value: f32, (least, greatest): (f32, f32)) -> f32 {
    let number = if value.is_nan() { 0.0 } else { value };
    let raised = if number < least { least } else { number };
    if raised > greatest { greatest } else { raised }
}

/// The integer nearest to `value`, which fits an `i32`. Unlike a cast, this vectorises: the ULP of the sum is 1.
#[inline(always)]
pub(crate) fn round_to_integer(value: f64) -> i32 {
    (value + 1.5 / f64::EPSILON).to_bits() as i32
}

const F16_SIGN: u32 = 0x8000;
const F16_INFINITY: u32 = 0x7c00;
const F16_QUIET_NAN: u32 = 0x7e00;
const F16_LEAST_NORMAL: u32 = 0x0400;
const F16_DENORMAL_STEP: f32 = 1.0 / (1 << 24) as f32;
/// The fraction bits that f32 has and f16 lacks.
const EXTRA_BITS: u32 = 13;
/// The difference of the two exponent biases, in f16's exponent field.
const REBIAS: u32 = (127 - 15) << 10;

/// The value of an f16 (FS 3.1.5).
#[inline(always)]
fn widen_f16(code: u32) -> f32 {
    let magnitude = code & (F16_SIGN - 1);
    let bits = if magnitude < F16_LEAST_NORMAL {
        (magnitude as i32 as f32 * F16_DENORMAL_STEP).to_bits()
    } else if magnitude < F16_INFINITY {
        (magnitude + REBIAS) << EXTRA_BITS
    } else {
        magnitude << EXTRA_BITS | f32::INFINITY.to_bits()
    };
    f32::from_bits(bits | (code & F16_SIGN) << 16)
}

/// Rounds toward zero, so finite overflow gives the largest finite value; keeps denormals, Inf and NaN (FS 3.2.2).
#[inline(always)]
fn truncate_to_f16(value: f32) -> u32 {
    let truncated = value.abs().to_bits() >> EXTRA_BITS;
    let magnitude = if value.is_nan() {
        F16_QUIET_NAN | truncated & (F16_LEAST_NORMAL - 1)
    } else if value.is_infinite() {
        F16_INFINITY
    } else if truncated < REBIAS + F16_LEAST_NORMAL {
        // The ULP of the sum is 1, so its low bits are the count of steps.
        ((value.abs() / F16_DENORMAL_STEP).floor() + 1.0 / f32::EPSILON).to_bits() & (F16_LEAST_NORMAL - 1)
    } else {
        (truncated - REBIAS).min(F16_INFINITY - 1)
    };
    magnitude | value.to_bits() >> 16 & F16_SIGN
}
