//! Parses and formats the numbers and colours of case files.

use std::ops::RangeInclusive;

use blendcheck_oracle::{ALPHA, Encoding, Format, NameError, Rgba, parse_number};

const SIGN_BIT: u32 = 1 << 31;
const EXPONENT_MASK: u32 = 0xff << 23;
const PAYLOAD_MASK: u32 = (1 << 23) - 1;
const QUIET_BIT: u32 = 1 << 22;

/// A quiet NaN with a fixed bit pattern, which `f32::NAN` does not guarantee.
pub(crate) const NAN: f32 = f32::from_bits(EXPONENT_MASK | QUIET_BIT);

/// Reads a number as a case file does: a decimal rounded to f32, a hex integer, a fraction such as `128/255`, `inf`,
/// `nan`, or a NaN with its payload, such as `-nan:0x1`.
pub fn parse_value(text: &str) -> Result<f32, NameError> {
    let lower = text.trim().to_ascii_lowercase();
    let (sign, unsigned) = match lower.strip_prefix('-') {
        Some(rest) => (SIGN_BIT, rest),
        None => (0, lower.strip_prefix('+').unwrap_or(&lower)),
    };
    parse_magnitude(unsigned).map(|value| f32::from_bits(value.to_bits() | sign)).ok_or_else(|| NameError {
        message: format!("`{}` is not a number", text.trim()),
        help: "write a number such as `0.5`, `1`, `1e-3`, `inf` or `nan`".into(),
    })
}

fn parse_magnitude(text: &str) -> Option<f32> {
    if text == "nan" {
        Some(NAN)
    } else if let Some(payload) = text.strip_prefix("nan:") {
        parse_number(payload)
            .filter(|payload| (1..=PAYLOAD_MASK).contains(payload))
            .map(|bits| f32::from_bits(EXPONENT_MASK | bits))
    } else if let Some((numerator, denominator)) = text.split_once('/') {
        Some(parse_number(numerator)? as f32 / parse_number(denominator).filter(|&denominator| denominator > 0)? as f32)
    } else if text.starts_with(['+', '-']) {
        None
    } else {
        let c_literal = || text.strip_suffix('f')?.parse().ok();
        text.parse().ok().or_else(|| Some(parse_number(text)? as f32)).or_else(c_literal)
    }
}

/// Reads a whole number in decimal or hex. An f64 holds every `u32` and `i32` exactly.
pub(crate) fn parse_whole_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let parse_hex = || match text.strip_prefix('-') {
        Some(magnitude) => parse_number(magnitude).map(|magnitude| -f64::from(magnitude)),
        None => parse_number(text).map(f64::from),
    };
    text.parse().ok().or_else(parse_hex).filter(|value: &f64| value.fract() == 0.0)
}

/// The least and greatest value of an integer `encoding`.
pub(crate) fn get_integer_range(encoding: Encoding) -> RangeInclusive<i64> {
    let max = i64::from(encoding.max_code());
    (if matches!(encoding, Encoding::Sint(_)) { -max - 1 } else { 0 })..=max
}

/// The encoding of a shader output for a channel of an integer `encoding`.
pub const fn get_integer_output_encoding(encoding: Encoding) -> Encoding {
    if matches!(encoding, Encoding::Sint(_)) { Encoding::Sint(32) } else { Encoding::Uint(32) }
}

/// The bits of the shader output `value` for a channel of an integer `encoding`, or `None` if it is not a `u32` for
/// UINT or an `i32` for SINT.
pub(crate) fn convert_to_integer_bits(encoding: Encoding, value: f64) -> Option<u32> {
    let range = get_integer_range(get_integer_output_encoding(encoding));
    (value.fract() == 0.0 && range.contains(&(value as i64))).then_some(value as i64 as u32)
}

/// Reads a whole number in the range of an integer `encoding`, and returns its 32 bits as a shader output.
pub fn parse_integer_bits(encoding: Encoding, text: &str) -> Result<u32, NameError> {
    let range = get_integer_range(encoding);
    let value = parse_whole_number(text).map(|value| value as i64).filter(|value| range.contains(value));
    value.map(|value| value as u32).ok_or_else(|| NameError {
        message: format!("expected a whole number from {} to {}, found `{}`", range.start(), range.end(), text.trim()),
        help: "an integer target takes whole numbers, in decimal or as `0x` and hex digits".into(),
    })
}

/// Formats `value` as TOML that parses to the same bit pattern.
pub(crate) fn format_float(value: f32) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match value.to_bits() & PAYLOAD_MASK {
        _ if !value.is_nan() => format!("{value:?}"),
        QUIET_BIT => format!("{sign}nan"),
        payload => format!("\"{sign}nan:{payload:#x}\""),
    }
}

/// Encodes `values` in `format` without the sRGB transfer function, as a case file's `dst` does.
pub fn encode_without_srgb(format: Format, values: Rgba) -> [u32; 4] {
    format.to_linear().encode(values)
}

/// The encoding of each source channel. A channel that `format` does not store uses the first stored channel's.
pub(crate) fn get_source_encodings(format: Format) -> [Encoding; 4] {
    let first =
        format.to_linear().iter_stored_channels().next().map_or(Encoding::Unorm(8), |(_, channel)| channel.encoding);
    format.channels().map(|channel| channel.map_or(first, |channel| channel.encoding))
}

/// The little-endian byte indices of R, G, B and A in a D3DCOLOR.
const D3DCOLOR_BYTES: [usize; 4] = [2, 1, 0, ALPHA];

pub(crate) fn unpack_d3dcolor(packed: u32) -> Rgba {
    D3DCOLOR_BYTES.map(|byte| Encoding::Unorm(8).decode(packed.to_le_bytes()[byte].into()))
}

pub(crate) fn pack_d3dcolor(color: Rgba) -> u32 {
    u32::from_le_bytes(D3DCOLOR_BYTES.map(|channel| Encoding::Unorm(8).encode(color[channel]) as u8))
}
