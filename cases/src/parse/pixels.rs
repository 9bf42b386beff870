//! `[[case.pixel]]` tables.

use std::slice;

use blendcheck_oracle::{CHANNEL_NAMES, Channel, Encoding, Format, NameError};
use itertools::Itertools;

use super::expect::Expectation;
use super::table_kind::{CaseTable, CaseTableKind};
use super::values::read_sample_mask;
use crate::axis::Key;
use crate::case_config::CaseConfig;
use crate::inputs::{Color, Colors, Pixel};
use crate::number::{get_integer_output_encoding, get_source_encodings, parse_integer_bits, parse_whole_number};
use crate::reader::{ErrorSink, Span, SpannedError};
use crate::reader::{Node, scalar};

pub(super) fn read_pixels(
    case: &CaseTable<'_>,
    config: &CaseConfig,
    errors: &ErrorSink,
) -> (Vec<Pixel>, Vec<Expectation>) {
    let formats = (0..config.target_count).map(|target| config.iter_target_formats(target).collect()).collect();
    let reader = PixelReader {
        formats,
        draw_count: config.count_max_primitives(),
        sample_count: config.find_max_count(Key::SAMPLE_COUNT, 0),
        config,
        errors,
    };
    let (mut pixels, mut expectations) = (Vec::new(), Vec::new());
    for table in case.iter_children(CaseTableKind::Pixel, errors) {
        expectations.extend(reader.read_expectation(&table, pixels.len()));
        pixels.extend(reader.read_pixel(&table));
    }
    (pixels, expectations)
}

struct PixelReader<'a> {
    /// For each target, the formats listed for it.
    formats: Vec<Vec<Format>>,
    /// The greatest number of primitives in a job.
    draw_count: usize,
    /// The greatest `sample_count`.
    sample_count: usize,
    config: &'a CaseConfig,
    errors: &'a ErrorSink,
}

/// The dimension that a list of colours is indexed by.
#[derive(Clone, Copy, PartialEq)]
enum ListDimension {
    /// By target, or by target and then sample.
    Target,
    Draw,
    DrawAndTarget,
}

impl PixelReader<'_> {
    fn read_pixel(&self, table: &CaseTable<'_>) -> Option<Pixel> {
        let read_required = |key: &str, codes_key: &str, dimension| {
            if table.get(key).or(table.get(codes_key)).is_none() {
                table.report_missing_key(key, &format!("add `{key} = [R, G, B, A]`, or `{codes_key}`"), self.errors);
            }
            self.read_values_or_codes(table, key, codes_key, dimension).map(|(colors, _)| colors)
        };
        let is_omitted = |key, codes_key| table.get(key).or(table.get(codes_key)).is_none();
        let source = if self.draw_count == 0 && is_omitted("src", "src_codes") {
            Some(Colors(Vec::new()))
        } else {
            read_required("src", "src_codes", ListDimension::DrawAndTarget)
        };
        let dest = if self.config.has_key(Key::Clear) && is_omitted("dst", "dst_codes") {
            Some(Colors(Vec::new()))
        } else {
            read_required("dst", "dst_codes", ListDimension::Target)
        };
        let source1 =
            table.read("src1", self.errors, |node| self.read_colors(node, ListDimension::Draw, read_float_color));
        let padding = table.read("padding", self.errors, |node| self.read_padding(node)).unwrap_or_default();
        let shader_coverage = self.read_per_draw(table, Key::ShaderCoverage, read_sample_mask);
        let discards = self.read_per_draw(table, Key::Discard, |node| scalar::read_bool(node).map(u32::from));
        Some(Pixel { source: source?, source1, dest: dest?, padding, shader_coverage, discards })
    }

    /// Reads one value of `key` for all draws, or one for each. The result is empty without the key.
    fn read_per_draw(
        &self,
        table: &CaseTable<'_>,
        key: Key,
        read: fn(&Node<'_>) -> Result<u32, SpannedError>,
    ) -> Vec<u32> {
        let values = table.read(key.name(), self.errors, |node| {
            let items = scalar::read_items(node)?;
            self.check_count(node, items.len(), ListDimension::Draw)?;
            items.iter().map(read).try_collect()
        });
        values.unwrap_or_default()
    }

    fn read_expectation(&self, table: &CaseTable<'_>, pixel: usize) -> Option<Expectation> {
        let tolerance = table.read("tolerance", self.errors, |node| {
            let make_error = |message: &str, help: &str| Err(SpannedError::new(node.span(), message, help));
            match scalar::read_float(node)? {
                _ if table.get("expect").is_none() && !table.has_unknown_keys() => make_error(
                    "`tolerance` has no `expect` to apply to",
                    "it never loosens a runner's verdict: remove it",
                ),
                tolerance if tolerance.is_finite() && tolerance >= 0.0 => Ok(tolerance),
                _ => make_error(
                    "`tolerance`: expected a finite, non-negative number",
                    "write a distance such as `0.002`",
                ),
            }
        });
        let (colors, span) = self.read_values_or_codes(table, "expect", "expect_codes", ListDimension::Target)?;
        if !self.config.api.rules().can_read_samples && colors.0.len() > self.formats.len() {
            let message =
                format!("{} is judged through its resolve, so a sample has no expected value", self.config.api);
            self.errors.report(SpannedError::new(span.clone(), message, "write the resolved colour"));
        }
        Some(Expectation { pixel, colors, tolerance, span })
    }

    fn read_values_or_codes(
        &self,
        table: &CaseTable<'_>,
        key: &str,
        codes_key: &str,
        dimension: ListDimension,
    ) -> Option<(Colors, Span)> {
        let (node, colors) = match (table.get(key), table.get(codes_key)) {
            (None, None) => return None,
            (Some(node), None) => (node, self.read_values(node, dimension)),
            (None, Some(node)) => (node, self.read_codes(node, dimension)),
            (Some(_), Some(node)) => (
                node,
                Err(SpannedError::new(node.span(), format!("both `{key}` and `{codes_key}` are given"), "keep one")),
            ),
        };
        Some((self.errors.report_if_error(colors)?, node.span()))
    }

    fn read_colors(
        &self,
        node: &Node<'_>,
        dimension: ListDimension,
        read: fn(&Node<'_>) -> Result<Color, SpannedError>,
    ) -> Result<Colors, SpannedError> {
        let nodes = list_color_nodes(node);
        self.check_count(node, nodes.len(), dimension)?;
        nodes.iter().map(read).try_collect().map(Colors)
    }

    fn check_count(&self, node: &Node<'_>, found: usize, dimension: ListDimension) -> Result<(), SpannedError> {
        let (count, item_name) = match dimension {
            ListDimension::Target => (self.formats.len(), "target"),
            ListDimension::Draw => (self.draw_count, "draw"),
            ListDimension::DrawAndTarget => (self.draw_count * self.formats.len(), "draw and target"),
        };
        let sample_entry_count =
            (dimension == ListDimension::Target && self.sample_count > 1).then(|| count * self.sample_count);
        if found == 1 || found == count || Some(found) == sample_entry_count {
            return Ok(());
        }
        let per_sample =
            sample_entry_count.map(|count| format!(" or {count} (one per sample of each target)")).unwrap_or_default();
        let message = format!("expected 1 entry or {count} (one per {item_name}){per_sample}, found {found}");
        Err(SpannedError::new(node.span(), message, format!("write one for all, or one for each {item_name}")))
    }

    /// For a list of `item_count` items, iterates over each item's index with each format that the item applies to.
    fn iter_item_formats(&self, item_count: usize, dimension: ListDimension) -> impl Iterator<Item = (usize, Format)> {
        let target_count = self.formats.len();
        let items_per_target = if dimension == ListDimension::Target { (item_count / target_count).max(1) } else { 1 };
        (0..item_count.max(target_count)).flat_map(move |index| {
            self.formats[index / items_per_target % target_count]
                .iter()
                .map(move |&format| (index % item_count, format))
        })
    }

    /// Reads colours as values. Those for an integer target must be whole numbers in its range.
    fn read_values(&self, node: &Node<'_>, dimension: ListDimension) -> Result<Colors, SpannedError> {
        if !self.config.has_integer_format() {
            return self.read_colors(node, dimension, read_float_color);
        }
        let colors = self.read_colors(node, dimension, read_exact_color)?;
        let nodes = list_color_nodes(node);
        for (index, format) in self.iter_item_formats(nodes.len(), dimension).filter(|(_, format)| format.is_integer())
        {
            let output_encoding = get_integer_output_encoding(format.first_encoding());
            for (component, channel) in scalar::read_items(&nodes[index])?.iter().zip(format.channels()) {
                let stored_channel = channel.filter(|_| dimension == ListDimension::Target);
                let encoding = stored_channel.map_or(output_encoding, |channel| channel.encoding);
                scalar::read_with(component, |text| {
                    parse_integer_bits(encoding, text)
                        .map_err(|error| NameError { message: format!("{format}: {error}"), ..error })
                })?;
            }
        }
        Ok(colors)
    }

    fn read_codes(&self, node: &Node<'_>, dimension: ListDimension) -> Result<Colors, SpannedError> {
        let colors = self.read_colors(node, dimension, |node| scalar::read_color(node, read_code).map(Color::Codes))?;
        for (index, format) in self.iter_item_formats(colors.0.len(), dimension) {
            // A source has all four channels, whatever the target stores.
            let encodings = match dimension {
                ListDimension::Target => format.channels().map(|channel| channel.map(|channel| channel.encoding)),
                _ => get_source_encodings(format).map(Some),
            };
            for (channel, code) in colors.get(index).to_codes(format).into_iter().enumerate() {
                check_code_range(node, code, encodings[channel], CHANNEL_NAMES[channel], format)?;
            }
        }
        Ok(colors)
    }

    fn read_padding(&self, node: &Node<'_>) -> Result<Vec<u32>, SpannedError> {
        let padding: Vec<u32> = scalar::read_items(node)?.iter().map(read_code).try_collect()?;
        self.check_count(node, padding.len(), ListDimension::Target)?;
        for (index, format) in self.iter_item_formats(padding.len(), ListDimension::Target) {
            let encoding = format.padding().map(|Channel { encoding, .. }| encoding);
            check_code_range(node, padding[index], encoding, "X", format)?;
        }
        Ok(padding)
    }
}

/// The items of a list of colours, or a single colour as a list of one.
fn list_color_nodes<'a, 'text>(node: &'a Node<'text>) -> &'a [Node<'text>] {
    let nested = node.get_ref().as_array().filter(|list| list.iter().any(|item| item.get_ref().is_array()));
    nested.map_or(slice::from_ref(node), |list| list)
}

/// Reads a colour without rounding if it has four whole numbers, and otherwise as floats.
fn read_exact_color(node: &Node<'_>) -> Result<Color, SpannedError> {
    match scalar::read_color(node, |component| Ok(parse_whole_number(&scalar::read_text(component)?)))? {
        [Some(r), Some(g), Some(b), Some(a)] => Ok(Color::Integers([r, g, b, a])),
        _ => read_float_color(node),
    }
}

fn read_float_color(node: &Node<'_>) -> Result<Color, SpannedError> {
    scalar::read_color(node, scalar::read_float).map(Color::Values)
}

fn read_code(node: &Node<'_>) -> Result<u32, SpannedError> {
    scalar::read_integer(node, 0..=u32::MAX.into()).map(|code| code as u32)
}

fn check_code_range(
    node: &Node<'_>,
    code: u32,
    encoding: Option<Encoding>,
    channel: &str,
    format: Format,
) -> Result<(), SpannedError> {
    match encoding.filter(|encoding| code > encoding.code_mask()) {
        None => Ok(()),
        Some(encoding) => {
            let message =
                format!("code {code} does not fit the {} bits of {channel} in {format}", encoding.bit_count());
            Err(SpannedError::new(
                node.span(),
                message,
                format!("codes are raw bit patterns, from 0 to {}", encoding.code_mask()),
            ))
        }
    }
}
