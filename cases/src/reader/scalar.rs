//! Single TOML values, accepted in each of their common spellings.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::slice;
use std::str::FromStr;

use blendcheck_oracle::{FieldValue, NameError, StateField, fold_name, parse_flag, parse_number};
use toml::de::DeValue;

use super::{Node, SpannedError};
use crate::parse_value;

/// Reads a string, number or boolean as text.
pub fn read_text<'a>(node: &'a Node<'_>) -> Result<Cow<'a, str>, SpannedError> {
    match node.get_ref() {
        DeValue::String(text) => Ok(Cow::Borrowed(text)),
        DeValue::Float(float) => Ok(float.as_str().into()),
        DeValue::Integer(integer) => {
            let value = i128::from_str_radix(integer.as_str(), integer.radix()).ok().filter(|_| integer.radix() != 10);
            Ok(value.map_or_else(|| integer.to_string(), |value| value.to_string()).into())
        }
        DeValue::Boolean(flag) => Ok(flag.to_string().into()),
        other => {
            let message = format!("expected a single value, found {}", describe_type(other));
            Err(SpannedError::new(node.span(), message, "write a name in quotes, or a number"))
        }
    }
}

pub(super) fn describe_type(value: &DeValue<'_>) -> &'static str {
    match value {
        DeValue::Array(_) => "a list",
        DeValue::Table(_) => "a table",
        DeValue::Datetime(_) => "a date",
        _ => "a single value",
    }
}

/// Reads the value's text with `parse`.
pub fn read_with<T>(node: &Node<'_>, parse: impl FnOnce(&str) -> Result<T, NameError>) -> Result<T, SpannedError> {
    parse(&read_text(node)?).map_err(|error| SpannedError::from_name_error(node.span(), error))
}

/// Reads the value's text with [`FromStr`].
pub fn read_name<T: FromStr<Err = NameError>>(node: &Node<'_>) -> Result<T, SpannedError> {
    read_with(node, str::parse)
}

/// Whether `node` is the string `keyword`, in any letter case.
pub fn is_keyword(node: &Node<'_>, keyword: &str) -> bool {
    node.get_ref().as_str().is_some_and(|text| fold_name(text) == fold_name(keyword))
}

/// Reads `true`, `false`, 1 or 0.
pub fn read_bool(node: &Node<'_>) -> Result<bool, SpannedError> {
    read_with(node, parse_flag)
}

/// Reads one value of `field`.
pub fn read_field_value(node: &Node<'_>, field: StateField) -> Result<FieldValue, SpannedError> {
    read_with(node, |text| field.value_type().parse_value(text))
}

/// Reads a decimal or hex integer within `range`.
pub fn read_integer(node: &Node<'_>, range: RangeInclusive<u64>) -> Result<u64, SpannedError> {
    let text = read_text(node)?;
    let digits = text.trim().trim_end_matches(".0");
    let value = digits.parse().ok().or_else(|| parse_number(digits).map(u64::from));
    value.filter(|value| range.contains(value)).ok_or_else(|| {
        let message = format!("`{text}` is not a whole number from {} to {}", range.start(), range.end());
        SpannedError::new(node.span(), message, "write one in that range, in decimal or as `0x` and hex digits")
    })
}

pub(crate) fn read_float(node: &Node<'_>) -> Result<f32, SpannedError> {
    read_with(node, parse_value)
}

/// The items of a non-empty list, or a single value as a list of one.
pub fn read_items<'a, 'text>(node: &'a Node<'text>) -> Result<&'a [Node<'text>], SpannedError> {
    match node.get_ref().as_array() {
        Some(list) if list.is_empty() => {
            Err(SpannedError::new(node.span(), "the list is empty", "list at least one value, or leave the key out"))
        }
        Some(list) => Ok(list),
        None => Ok(slice::from_ref(node)),
    }
}

/// Reads the four components of a colour, each with `read`.
pub(crate) fn read_color<T>(
    node: &Node<'_>,
    read: impl Fn(&Node<'_>) -> Result<T, SpannedError>,
) -> Result<[T; 4], SpannedError> {
    match node.get_ref().as_array().map(|list| &list[..]) {
        Some([r, g, b, a]) => Ok([read(r)?, read(g)?, read(b)?, read(a)?]),
        other => {
            let found = other.map_or(describe_type(node.get_ref()).into(), |list| list.len().to_string());
            let help = "write `[R, G, B, A]`, even where the format lacks a channel";
            Err(SpannedError::new(node.span(), format!("a colour has four numbers, found {found}"), help))
        }
    }
}
