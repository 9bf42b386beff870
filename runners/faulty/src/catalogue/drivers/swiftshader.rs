//! Faults of SwiftShader.

use blendcheck_oracle::{
    BlendOp, Channel, Encoding, Equation, Factor, Feature, Format, Operand, Rgba, TargetBlend, WriteMask,
};
use half::f16;

use crate::arithmetic::Arithmetic;
use crate::catalogue::clears::edit_clear_colors;
use crate::change::Change;
use crate::format_class::{get_widest_bits, is_float, is_narrow_float};
use crate::hook::{Hook, Terms};
use crate::{Category, ModelEntry};

const F16_SIGN: u32 = 0x8000;
const F16_INFINITY: u32 = 0x7c00;
/// The fraction bits that f32 has and f16 lacks.
const EXTRA_FRACTION_BITS: u32 = 13;
/// The difference between the exponent biases of f32 and f16, in f32's exponent field.
const EXPONENT_REBIAS: u32 = (127 - 15) << 23;

pub(super) fn build_entries() -> Vec<ModelEntry> {
    let override_store = |hook| Change::Stage(Hook::Store(hook));
    vec![
        ModelEntry::new(
            Category::Integer,
            "integer-truncated",
            "an integer output keeps its low bits, but on 8-bit targets its low 16 are clamped as a signed number",
            Change::Stage(Hook::IntegerStore(store_truncated_integer)),
        )
        .limit_to_formats(|format| format.is_integer() && get_widest_bits(format) < 32),
        ModelEntry::new(
            Category::Clear,
            "clear-rounds-up",
            "a clear of R11G11B10 is rounded to nearest instead of toward zero",
            edit_clear_colors(round_packed_floats_to_nearest),
        )
        .require_features(Feature::Clear)
        .limit_to_formats(|format| format == Format::R11G11B10Float),
        ModelEntry::new(
            Category::SpecialValues,
            "overflow-to-nan",
            "Inf, or a result too large for f16, f11 or f10, becomes NaN",
            override_store(store_overflow),
        )
        .limit_to_formats(is_narrow_float),
        ModelEntry::new(
            Category::SpecialValues,
            "f11-nan-lost",
            "NaN is stored as 0 in R11G11B10",
            override_store(|_, _, value| value.is_nan().then_some(0)),
        )
        .limit_to_formats(|format| format == Format::R11G11B10Float),
        ModelEntry::new(
            Category::Precision,
            "store-rounds-up",
            "results are rounded to the nearest f16 instead of toward zero, and then truncated to f11 or f10",
            override_store(store_rounded),
        )
        .limit_to_formats(is_narrow_float),
        ModelEntry::new(
            Category::SpecialValues,
            "special-loaded-finite",
            "Inf and NaN in an f16 destination load as numbers from 65536 up",
            Change::Stage(Hook::Load(load_special_as_finite)),
        )
        .limit_to_formats(|format| is_float(format) && get_widest_bits(format) == 16),
        ModelEntry::new(
            Category::SpecialValues,
            "zero-one-shortcuts",
            "on float targets, an equation of only ZERO and ONE copies one operand or stores 0, with no arithmetic",
            Change::Stage(Hook::Combine(combine_as_copy)),
        )
        .add_change(Change::blend(skip_copy_of_dest))
        .limit_to_formats(is_float),
        ModelEntry::new(
            Category::SpecialValues,
            "srgb-nan-white",
            "a NaN constant passes the clamp on sRGB targets, and the NaN colour that results is stored as 1",
            override_store(|_, channel, value| (channel.encoding == Encoding::Srgb8 && value.is_nan()).then_some(255)),
        )
        .add_change(Change::Stage(Hook::Clamp(|_, operand, value| {
            value.is_nan().then_some(if operand == Operand::Constant { value } else { 0.0 })
        })))
        .limit_to_formats(Format::is_srgb),
    ]
}

/// The code after a conversion to f16 that rounds to nearest and has no case for Inf: from 65536 up, it keeps the
/// fraction bits under the highest exponent, and past that exponent it sets every bit.
fn convert_through_f16(encoding: Encoding, value: f32) -> u32 {
    let (bits, magnitude) = (value.abs().to_bits(), value.abs());
    let round_to_even = |bits: u32| {
        let is_odd = (bits >> EXTRA_FRACTION_BITS) & 1;
        (bits + (1 << (EXTRA_FRACTION_BITS - 1)) - 1 + is_odd) >> EXTRA_FRACTION_BITS
    };
    let code = if magnitude < f16::MIN_POSITIVE.to_f32() {
        // The shift to a denormal truncates first.
        round_to_even((magnitude / f16::MIN_POSITIVE_SUBNORMAL.to_f32() * (1 << EXTRA_FRACTION_BITS) as f32) as u32)
    } else {
        round_to_even(bits - EXPONENT_REBIAS).min(F16_SIGN - 1)
    };
    match (encoding, value.is_sign_negative()) {
        (Encoding::Float16, true) => code | F16_SIGN,
        (Encoding::Float16, false) => code,
        (_, true) if !value.is_nan() => 0,
        _ => code >> (15 - encoding.bit_count()),
    }
}

/// An f16 NaN is included for its fraction bits, which `special-loaded-finite` reads in the next draw.
fn store_overflow(_: Format, Channel { encoding, .. }: Channel, value: f32) -> Option<u32> {
    let code = convert_through_f16(encoding, value);
    (encoding.is_nan(code) && (encoding == Encoding::Float16 || !value.is_nan())).then_some(code)
}

fn store_rounded(_: Format, Channel { encoding, .. }: Channel, value: f32) -> Option<u32> {
    let code = convert_through_f16(encoding, value);
    (!encoding.is_nan(code)).then_some(code)
}

fn load_special_as_finite(_: Format, _: Channel, code: u32) -> Option<f32> {
    (code & F16_INFINITY == F16_INFINITY).then(|| {
        let magnitude = f32::from_bits(((code & !F16_SIGN) << EXTRA_FRACTION_BITS) + EXPONENT_REBIAS);
        if code & F16_SIGN == 0 { magnitude } else { -magnitude }
    })
}

fn combine_as_copy(_: &Arithmetic, terms: &Terms) -> Option<f32> {
    match (terms.equation.src, terms.equation.dest, terms.equation.op) {
        (Factor::Zero, Factor::Zero, op) if op.uses_factors() => Some(0.0),
        (Factor::One, Factor::Zero, BlendOp::Add | BlendOp::Subtract) => Some(terms.source.0),
        _ => copies_dest(terms.equation).then_some(terms.dest.0),
    }
}

fn copies_dest(Equation { src, dest, op }: Equation) -> bool {
    matches!((src, dest, op), (Factor::Zero, Factor::One, BlendOp::Add | BlendOp::RevSubtract))
}

/// A draw whose two equations copy the destination writes nothing, so the faults of the load and store do not apply.
fn skip_copy_of_dest(blend: &mut TargetBlend, format: Format) {
    if is_float(format) && blend.enable && copies_dest(blend.color) && copies_dest(blend.alpha) {
        blend.write_mask = WriteMask::NONE;
    }
}

fn store_truncated_integer(channel: Channel, bits: u32) -> u32 {
    match channel.encoding {
        Encoding::Uint(8) => (bits as i16).clamp(0, u8::MAX.into()) as u32,
        Encoding::Sint(8) => channel.encoding.clamp_integer(i32::from(bits as i16).cast_unsigned()),
        encoding => bits & encoding.code_mask(),
    }
}

/// On R11G11B10, replaces each value with the nearest that its channel holds.
fn round_packed_floats_to_nearest(color: &mut Rgba, format: Format) {
    for (index, Channel { encoding, .. }) in format.iter_stored_channels().filter(|_| format == Format::R11G11B10Float)
    {
        let code = encoding.encode(color[index]);
        let [below, above] = [code, code + 1].map(|code| encoding.decode(code));
        if above - color[index] <= color[index] - below {
            color[index] = above;
        }
    }
}
