//! A second implementation of the reference, on software floats and big rationals. It takes only types and layouts
//! from the oracle.

use std::cmp::Ordering;
use std::sync::LazyLock;

use blendcheck_oracle::{ALPHA, Api, Draw, Encoding, Equation, Format, Profile};
use num_bigint::BigInt;
use num_rational::BigRational;
use rustc_apfloat::ieee::{Half, IeeeFloat, Semantics, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

/// Five exponent bits in `BITS`, of which one is a sign that f11 and f10 leave clear.
struct Narrow<const BITS: usize>;

impl<const BITS: usize> Semantics for Narrow<BITS> {
    const BITS: usize = BITS;
    const EXP_BITS: usize = 5;
}

fn from_integer(number: i64) -> Single {
    Single::from_i128(number.into()).value
}

fn build_ratio(numerator: i64, denominator: i64) -> BigRational {
    BigRational::new(numerator.into(), denominator.into())
}

fn to_rational(value: Single) -> BigRational {
    BigRational::from_float(f32::from_bits(value.to_bits() as u32)).expect("the value is finite")
}

pub(crate) fn to_soft_float(value: f32) -> Single {
    Single::from_bits(value.to_bits().into())
}

fn convert_float<From: FloatConvert<To>, To: Float>(value: From) -> To {
    value.convert_r(Round::TowardZero, &mut false).value
}

/// Orders `linear` against the power segment of the curve at `encoded`. The exponent 2.4 is 12/5.
fn compare_with_power_segment(linear: &BigRational, encoded: &BigRational) -> Ordering {
    let (linear, curve) = (linear.pow(5), ((encoded + build_ratio(55, 1000)) / build_ratio(1055, 1000)).pow(12));
    (linear.numer() * curve.denom()).cmp(&(curve.numer() * linear.denom()))
}

/// The least number below `end` for which `reached` holds, or else `end`.
fn find_first_code(end: u32, reached: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, end);
    while low < high {
        let middle = low.midpoint(high);
        if reached(middle) { high = middle } else { low = middle + 1 }
    }
    low
}

/// For each code, the first f32 whose midpoint with the next lies above the decoding curve (FS 3.2.3.7).
static SRGB_VALUES: LazyLock<[Single; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        let encoded = build_ratio(code as i64, 255);
        let is_above = |bits: u32| {
            let [value, next] = [bits, bits + 1].map(|bits| to_rational(Single::from_bits(bits.into())));
            let midpoint = (value + next) / build_ratio(2, 1);
            if encoded <= build_ratio(4045, 100_000) {
                midpoint > &encoded / build_ratio(1292, 100)
            } else {
                compare_with_power_segment(&midpoint, &encoded).is_gt()
            }
        };
        Single::from_bits(find_first_code(1.0_f32.to_bits(), is_above).into())
    })
});

/// The first code whose upper boundary lies above the encoding curve at `linear` (FS 3.2.3.8).
fn encode_srgb_code(linear: &BigRational) -> u32 {
    find_first_code(255, |code| {
        let boundary = build_ratio(2 * i64::from(code) + 1, 510);
        if *linear <= build_ratio(31308, 10_000_000) {
            linear * build_ratio(1292, 100) < boundary
        } else {
            compare_with_power_segment(linear, &boundary).is_lt()
        }
    })
}

pub(crate) fn load_code(encoding: Encoding, code: u32) -> Single {
    match encoding {
        Encoding::Unorm(bits) => (from_integer(code.into()) / from_integer((1 << bits) - 1)).value,
        Encoding::Snorm(bits) => {
            let (largest, code) = ((1 << (bits - 1)) - 1, i64::from(code));
            let signed = if code > largest { code - (1 << bits) } else { code };
            (from_integer(signed.max(-largest)) / from_integer(largest)).value
        }
        Encoding::Uint(_) | Encoding::Sint(_) => unreachable!("an integer is never converted"),
        Encoding::Srgb8 => SRGB_VALUES[code as usize],
        Encoding::Float10 => convert_float(IeeeFloat::<Narrow<11>>::from_bits(code.into())),
        Encoding::Float11 => convert_float(IeeeFloat::<Narrow<12>>::from_bits(code.into())),
        Encoding::Float16 => convert_float(Half::from_bits(code.into())),
        Encoding::Float32 => Single::from_bits(code.into()),
    }
}

pub(crate) fn store_value(encoding: Encoding, value: Single) -> u32 {
    let clamped = || to_rational(clamp_to_encoding(encoding, value));
    let nearest = |largest: i64| i64::try_from((clamped() * BigInt::from(largest)).round().to_integer()).unwrap();
    let unsigned = if value.is_negative() && !value.is_nan() { Single::ZERO } else { value.abs() };
    match encoding {
        Encoding::Unorm(bits) => nearest((1 << bits) - 1) as u32,
        Encoding::Snorm(bits) => nearest((1 << (bits - 1)) - 1).rem_euclid(1 << bits) as u32,
        Encoding::Uint(_) | Encoding::Sint(_) => unreachable!("an integer is never converted"),
        Encoding::Srgb8 => encode_srgb_code(&clamped()),
        Encoding::Float10 => convert_float::<_, IeeeFloat<Narrow<11>>>(unsigned).to_bits() as u32,
        Encoding::Float11 => convert_float::<_, IeeeFloat<Narrow<12>>>(unsigned).to_bits() as u32,
        Encoding::Float16 => convert_float::<_, Half>(value).to_bits() as u32,
        Encoding::Float32 => value.to_bits() as u32,
    }
}

/// Whether two codes are the same bits, or both NaN.
pub(crate) fn are_codes_equal(encoding: Encoding, a: u32, b: u32) -> bool {
    a == b || load_code(encoding, a).is_nan() && load_code(encoding, b).is_nan()
}

fn clamp_to_encoding(encoding: Encoding, value: Single) -> Single {
    let least = match encoding {
        Encoding::Unorm(_) | Encoding::Srgb8 => from_integer(0),
        Encoding::Snorm(_) => from_integer(-1),
        _ => return value,
    };
    if value.is_nan() { Single::ZERO } else { value.maximum(least).minimum(from_integer(1)) }
}

fn flush_denormal(value: Single) -> Single {
    if value.is_denormal() { Single::ZERO.copy_sign(value) } else { value }
}

/// `pick` orders -0 below +0, and never receives NaN.
fn select_number(a: Single, b: Single, pick: fn(Single, Single) -> Single) -> Single {
    let numbers = [a, b].into_iter().filter(|value| !value.is_nan());
    numbers.map(flush_denormal).reduce(pick).unwrap_or(Single::NAN)
}

/// The codes of one pixel after a draw, in the target at index `target`, which held `codes`.
pub(crate) fn blend_pixel(
    draw: &Draw,
    profile: Profile,
    (target, format): (usize, Format),
    pixel: usize,
    codes: [u32; 4],
) -> [u32; 4] {
    let state = &draw.state;
    let entry = state.targets[if state.independent_blend { target } else { 0 }];
    // Direct3D 9 has one equation and four masks.
    let mask = if state.api == Api::D3d12 { entry.write_mask } else { state.targets[target].write_mask };
    let alpha_equation = if state.separate_alpha { entry.alpha } else { entry.color };
    let mut channels = format.channels();
    if state.srgb_write {
        channels[..ALPHA].iter_mut().flatten().for_each(|channel| channel.encoding = Encoding::Srgb8);
    }
    let kind = channels.iter().flatten().next().expect("a format has a channel").encoding;
    let source1 = draw.source1.get(pixel).copied().unwrap_or_default();
    let [s, s1, c] = [draw.sources[target][pixel], source1, draw.constant]
        .map(|rgba| rgba.map(|x| clamp_to_encoding(kind, to_soft_float(x))));
    let d: [Single; 4] =
        std::array::from_fn(|i| channels[i].map_or(from_integer(1), |held| load_code(held.encoding, codes[i])));
    let inverse = |value| flush_denormal((from_integer(1) - flush_denormal(value)).value);
    // By D3D12_BLEND number (FS 17.1).
    let factor = |number: u32, i: usize| match number {
        1 => from_integer(0),
        2 => from_integer(1),
        3 => s[i],
        4 => inverse(s[i]),
        5 => s[ALPHA],
        6 => inverse(s[ALPHA]),
        7 => d[ALPHA],
        8 => inverse(d[ALPHA]),
        9 => d[i],
        10 => inverse(d[i]),
        11 if i == ALPHA => from_integer(1),
        11 => select_number(s[ALPHA], inverse(d[ALPHA]), Single::minimum),
        14 => c[i],
        15 => inverse(c[i]),
        16 => s1[i],
        17 => inverse(s1[i]),
        18 => s1[ALPHA],
        19 => inverse(s1[ALPHA]),
        20 => c[ALPHA],
        21 => inverse(c[ALPHA]),
        _ => panic!("the jobs hold no factor {number}"),
    };
    let combine = |Equation { src, dest, op }, i: usize| {
        let term = |value, number| {
            let clamps = matches!(profile, Profile::Vulkan | Profile::OpenGl);
            let factor = if clamps { clamp_to_encoding(kind, factor(number, i)) } else { factor(number, i) };
            flush_denormal((flush_denormal(value) * flush_denormal(factor)).value)
        };
        // BOTHSRCALPHA and BOTHINVSRCALPHA set both factors (D3DBLEND).
        let (source_factor, dest_factor) = match src.number() {
            12 => (5, 6),
            13 => (6, 5),
            number => (number, dest.number()),
        };
        let (source, dest) = (term(s[i], source_factor), term(d[i], dest_factor));
        match op.number() {
            1 => flush_denormal((source + dest).value),
            2 => flush_denormal((source - dest).value),
            3 => flush_denormal((dest - source).value),
            4 => select_number(s[i], d[i], Single::minimum),
            _ => select_number(s[i], d[i], Single::maximum),
        }
    };
    std::array::from_fn(|i| match channels[i].filter(|_| mask.bits() >> i & 1 == 1) {
        None => codes[i],
        Some(held) if !entry.enable => store_value(held.encoding, s[i]),
        Some(held) => store_value(held.encoding, combine(if i == ALPHA { alpha_equation } else { entry.color }, i)),
    })
}
