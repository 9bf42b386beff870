//! Number formatting. Templates pass numbers by reference, so the parameters are `Borrow<u64>`.

use std::borrow::Borrow;

use blendcheck_oracle::{Encoding, NumericClass};
use itertools::Itertools;

/// Formats `count` with thousands separators: `12,345`.
pub(crate) fn format_thousands(count: impl Borrow<u64>) -> String {
    let digits = count.borrow().to_string().chars().collect_vec();
    digits.rchunks(3).rev().map(String::from_iter).join(",")
}

/// Formats `count` followed by the singular or plural of `noun`: `1 state`, `1,200 states`.
pub fn pluralize_count(count: impl Borrow<u64>, noun: &str) -> String {
    format!("{} {noun}{}", format_thousands(count.borrow()), if *count.borrow() == 1 { "" } else { "s" })
}

/// Formats `count` in at most four characters, rounded down: `12k`.
pub(crate) fn abbreviate_count(count: impl Borrow<u64>) -> String {
    let count = *count.borrow();
    let scale = [(1_000_000_000, "G"), (1_000_000, "M"), (1000, "k")].into_iter().find(|(size, _)| count >= *size);
    scale.map_or_else(|| count.to_string(), |(size, suffix)| format!("{}{suffix}", count / size))
}

/// Formats `count / total` as a percentage. It is rounded down, so that 100% implies `count == total`.
pub(crate) fn format_percentage(count: u64, total: u64) -> String {
    let tenths = u128::from(count) * 1000 / u128::from(total.max(1));
    format!("{}%", tenths as f64 / 10.0)
}

/// Formats `value` as the shortest decimal that parses to the same `f32`.
pub(crate) fn format_float(value: f32) -> String {
    format!("{value:?}").trim_end_matches(".0").into()
}

/// Decodes `code` to the bits of a shader value: an integer for an integer `encoding`, and otherwise an `f32`.
pub(crate) fn decode_to_bits(encoding: Encoding, code: u32) -> u32 {
    match encoding.numeric_class() {
        NumericClass::Integer => encoding.widen_integer(code),
        NumericClass::FixedPoint | NumericClass::Float => encoding.decode(code).to_bits(),
    }
}

/// Formats the `bits` of a shader value for a channel of `encoding`.
pub(crate) fn format_shader_value(encoding: Encoding, bits: u32) -> String {
    match encoding.numeric_class() {
        NumericClass::Integer => encoding.read_integer(bits).to_string(),
        NumericClass::FixedPoint | NumericClass::Float => format_float(f32::from_bits(bits)),
    }
}

/// Formats `code` in hexadecimal, zero-padded to the width of `encoding`.
pub(crate) fn format_hex_code(encoding: Encoding, code: u32) -> String {
    format!("0x{code:0digit_count$x}", digit_count = count_hex_digits(encoding))
}

/// The number of hexadecimal digits in a code of `encoding`.
pub(crate) const fn count_hex_digits(encoding: Encoding) -> usize {
    encoding.bit_count().div_ceil(4) as usize
}

/// The unit of a distance between two codes of `encoding`.
pub(crate) const fn get_distance_unit(encoding: Encoding) -> &'static str {
    if encoding.is_float() { "ULP" } else { "code" }
}
