//! Parses the values of list keys: names, numbers, and keywords that expand to several values.

use std::slice;

use blendcheck_oracle::{
    Api, Encoding, Factor, FieldType, FieldValue, Format, Job, Operand, Rectangle, Slot, StateField, is_off_keyword,
};
use itertools::Itertools;
use toml::de::DeValue;

use crate::axis::{Key, Value};
use crate::number::{pack_d3dcolor, parse_whole_number, unpack_d3dcolor};
use crate::parse_format;
use crate::reader::{ErrorSink, Span, SpannedError};
use crate::reader::{Node, scalar};

/// A value with its source span.
pub(super) struct SpannedValue {
    pub(super) value: Value,
    pub(super) span: Span,
    /// Whether the value comes from `"all"` or a set of formats, in which case an invalid value is not an error.
    pub(super) from_all: bool,
}

/// The values of `key`, each once, in the order written.
pub(super) fn read_values(api: Api, key: Key, node: &Node<'_>, errors: &ErrorSink) -> Vec<SpannedValue> {
    if key == Key::Clear && !api.rules().has_d3dcolor_constant && is_ambiguous_color_list(node) {
        let message = "`clear`: four numbers with 8 hex digits can be one colour or four D3DCOLORs";
        let help = "write `[[R, G, B, A]]` for one colour, and each of several colours as `[R, G, B, A]`";
        errors.report(SpannedError::new(node.span(), message, help));
    }
    let has_four_numbers = matches!(key, Key::Constant | Key::Clear | Key::Scissor);
    let items =
        if has_four_numbers && is_flat_color(node) { Ok(slice::from_ref(node)) } else { scalar::read_items(node) };
    let items = errors.report_if_error(items).unwrap_or_default().iter().take_while(|_| !errors.is_full());
    let spanned_values = items.flat_map(|item| {
        let set = expand_set_keyword(api, key, item);
        let from_all = set.is_some();
        let values = set.unwrap_or_else(|| read_item(api, key, item));
        let values = errors.report_if_error(values).unwrap_or_default();
        values.into_iter().map(move |value| SpannedValue { value, span: item.span(), from_all })
    });
    spanned_values.unique_by(|spanned| (spanned.value, spanned.from_all)).collect()
}

/// The values of `"all"`, `"uint"`, `"sint"` or `"integer"`, or `None` if `node` is not such a keyword.
fn expand_set_keyword(api: Api, key: Key, node: &Node<'_>) -> Option<Result<Vec<Value>, SpannedError>> {
    if scalar::is_keyword(node, "all") {
        return Some(expand_all_keyword(api, key, node.span()));
    }
    let keyword =
        ["uint", "sint", "integer"].into_iter().find(|name| key == Key::Format && scalar::is_keyword(node, name))?;
    if !Format::INTEGER[0].exists_in(api) {
        return Some(Err(SpannedError::new(
            node.span(),
            format!("{api} has no integer formats"),
            "use `api = \"d3d12\"`",
        )));
    }
    let is_in_set = |format: &Format| match format.first_encoding() {
        Encoding::Sint(_) => keyword != "uint",
        _ => keyword != "sint",
    };
    Some(Ok(Format::INTEGER.into_iter().filter(is_in_set).map(Value::Format).collect()))
}

fn expand_all_keyword(api: Api, key: Key, span: Span) -> Result<Vec<Value>, SpannedError> {
    Ok(match key {
        Key::Format => {
            Format::BLENDABLE.into_iter().filter(|format| format.exists_in(api)).map(Value::Format).collect()
        }
        Key::Field(field) => field.value_type().list_values(api).into_iter().map(Value::Field).collect(),
        Key::ShaderCoverage | Key::Discard | Key::SetConstant => vec![Value::FALSE, Value::TRUE],
        _ => {
            return Err(SpannedError::new(span, format!("`{}` does not take \"all\"", key.name()), "list the values"));
        }
    })
}

fn filter_factors(predicate: impl Fn(Factor) -> bool) -> Vec<Value> {
    Factor::ALL
        .into_iter()
        .filter(|&factor| predicate(factor))
        .map(|factor| Value::Field(FieldValue::Factor(factor)))
        .collect()
}

fn read_item(api: Api, key: Key, node: &Node<'_>) -> Result<Vec<Value>, SpannedError> {
    let value = match key {
        Key::Field(field) => return read_field_item(api, field, node),
        Key::Format => Value::Format(scalar::read_with(node, |text| parse_format(api, text))?),
        Key::Equation { alpha: true } if scalar::is_keyword(node, "same") => Value::SameAsColor,
        Key::Equation { .. } => Value::Equation(scalar::read_name(node)?),
        Key::Constant => Value::Color(read_api_color(api, key, node)?.map(f32::to_bits)),
        Key::Seed => Value::Seed(scalar::read_integer(node, 0..=u64::MAX)?),
        Key::Clear | Key::Scissor | Key::ShaderCoverage if is_off(node) => Value::FALSE,
        Key::Clear => Value::ClearColor(read_clear_color(api, node)?.map(f64::to_bits)),
        Key::Scissor => Value::Scissor(read_rectangle(node)?),
        Key::ShaderCoverage if node.get_ref().is_bool() || scalar::is_keyword(node, "true") => Value::TRUE,
        Key::ShaderCoverage => Value::Field(FieldValue::SampleMask(read_sample_mask(node)?)),
        Key::Discard | Key::SetConstant => Value::Field(FieldValue::Flag(scalar::read_bool(node)?)),
        Key::Primitives => Value::Count(scalar::read_integer(node, 0..=Job::MAX_DRAWS as u64)? as usize),
        Key::Width | Key::Height => {
            Value::Count(scalar::read_integer(node, 1..=Job::MAX_SURFACE_SIDE.into())? as usize)
        }
    };
    Ok(vec![value])
}

/// Reads one value of `field`, or a keyword for a set of factors.
fn read_field_item(api: Api, field: StateField, node: &Node<'_>) -> Result<Vec<Value>, SpannedError> {
    match field.to_slot() {
        Some(slot) if scalar::is_keyword(node, "plain") => list_factor_set(api, slot, false, node.span()),
        Some(slot) if scalar::is_keyword(node, "dual-source") => list_factor_set(api, slot, true, node.span()),
        _ => Ok(vec![Value::Field(scalar::read_field_value(node, field)?)]),
    }
}

/// The factors that `api` accepts in `slot`, without BOTH*: those that read the second source, or the others.
fn list_factor_set(api: Api, slot: Slot, dual_source: bool, span: Span) -> Result<Vec<Value>, SpannedError> {
    let set = filter_factors(|factor| {
        factor.validate(api, slot).is_ok()
            && factor.expand_both_factor().is_none()
            && factor.reads_operand(Operand::Source1) == dual_source
    });
    if set.is_empty() {
        return Err(SpannedError::new(span, format!("{api} has no dual-source factors"), "use `api = \"d3d9ex\"`"));
    }
    Ok(set)
}

/// Whether `node` is a list of numbers, rather than a list of colours.
fn is_flat_color(node: &Node<'_>) -> bool {
    let is_color = |item: &Node<'_>| item.get_ref().is_array() || count_hex_digits(item) == Some(8) || is_off(item);
    node.get_ref().as_array().is_some_and(|list| !list.is_empty() && !list.iter().any(is_color))
}

/// Whether `node` is a list of four scalars, of which some could be a D3DCOLOR or an integer target's value.
fn is_ambiguous_color_list(node: &Node<'_>) -> bool {
    let is_four_scalars = |list: &[Node<'_>]| list.len() == 4 && list.iter().all(|item| !item.get_ref().is_array());
    node.get_ref()
        .as_array()
        .is_some_and(|list| is_four_scalars(list) && list.iter().any(|item| count_hex_digits(item) == Some(8)))
}

fn is_off(node: &Node<'_>) -> bool {
    scalar::read_text(node).is_ok_and(|text| is_off_keyword(&text))
}

pub(super) fn read_sample_mask(node: &Node<'_>) -> Result<u32, SpannedError> {
    scalar::read_with(node, |text| FieldType::SampleMask.parse_value(text)).map(FieldValue::to_number)
}

fn read_rectangle(node: &Node<'_>) -> Result<Rectangle, SpannedError> {
    let Some([x, y, width, height]) = node.get_ref().as_array().map(|list| &list[..]) else {
        let help = "write `[x, y, width, height]` in pixels from the top left, or `\"off\"`";
        return Err(SpannedError::new(node.span(), "`scissor`: expected four whole numbers", help));
    };
    let read = |node| scalar::read_integer(node, 0..=Job::MAX_SURFACE_SIDE.into()).map(|value| value as u32);
    Ok(Rectangle { x: read(x)?, y: read(y)?, width: read(width)?, height: read(height)? })
}

/// Reads a colour like a constant, but keeps whole numbers exact.
fn read_clear_color(api: Api, node: &Node<'_>) -> Result<[f64; 4], SpannedError> {
    let mut color = read_api_color(api, Key::Clear, node)?.map(f64::from);
    for (value, item) in color.iter_mut().zip(node.get_ref().as_array().into_iter().flatten()) {
        *value = parse_whole_number(&scalar::read_text(item)?).unwrap_or(*value);
    }
    Ok(color)
}

fn count_hex_digits(node: &Node<'_>) -> Option<usize> {
    match node.get_ref() {
        DeValue::Integer(integer) => (integer.radix() == 16).then(|| integer.as_str().len()),
        DeValue::String(text) => text.trim().to_ascii_lowercase().strip_prefix("0x").map(str::len),
        _ => None,
    }
}

/// Reads the colour of `constant` or `clear`, as `api` can pass it.
fn read_api_color(api: Api, key: Key, node: &Node<'_>) -> Result<[f32; 4], SpannedError> {
    let name = key.name();
    if !node.get_ref().is_array() {
        // A decimal from 1 to 255 is rejected: it is more likely meant as a grey level than as a D3DCOLOR with only
        // blue.
        let packed = scalar::read_integer(node, 0..=u32::MAX.into()).ok();
        let packed = packed.filter(|&packed| count_hex_digits(node).is_some() || !(1..=255).contains(&packed));
        let help = "write `[R, G, B, A]`, or a D3DCOLOR as `0xAARRGGBB`";
        let packed = packed.ok_or_else(|| {
            SpannedError::new(node.span(), format!("`{name}`: expected four numbers or a D3DCOLOR"), help)
        })?;
        return Ok(unpack_d3dcolor(packed as u32));
    }
    let color = scalar::read_color(node, scalar::read_float)?;
    if !api.rules().has_d3dcolor_constant {
        Ok(color)
    } else if color.iter().all(|value| (0.0..=1.0).contains(value)) {
        Ok(unpack_d3dcolor(pack_d3dcolor(color)))
    } else {
        let message = format!("Direct3D 9's {name} is a D3DCOLOR, which holds only values from 0 to 1");
        Err(SpannedError::new(node.span(), message, "write four numbers in that range, or `0xAARRGGBB`"))
    }
}
