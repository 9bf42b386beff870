//! The pixels that a case lists.

use std::array;

use blendcheck_oracle::{Format, Rgba};

use super::destination::DestinationRules;
use super::integer::convert_to_source;
use super::target_builder::{TargetBuilder, push_pixel};
use crate::number::{encode_without_srgb, get_source_encodings};

/// The second source of a pixel without `src1`, for the dual-source states that `"all"` generates.
const DEFAULT_SOURCE1: Rgba = [0.1, 0.3, 0.55, 0.85];
/// Arbitrary padding bits that decode to less than 1 at every padding width.
const DEFAULT_PADDING: u32 = 0x5a;
/// A pixel without `dst` holds the first of these that differs from the clear colour. Integer targets scale them by 100.
const DEFAULT_DESTINATIONS: [Rgba; 2] = [[0.3, 0.6, 0.45, 0.7], [0.8, 0.2, 0.9, 0.1]];

#[derive(Debug, Clone, Copy)]
pub(crate) enum Color {
    Values(Rgba),
    Codes([u32; 4]),
    /// Whole numbers, in a case with an integer format.
    Integers([f64; 4]),
}

impl Color {
    /// Converts to a shader output for a target of `format`.
    pub(crate) fn to_values(self, format: Format) -> Rgba {
        match self {
            Self::Values(values) => values,
            Self::Integers(values) if format.is_integer() => values.map(|value| f32::from_bits(value as i64 as u32)),
            Self::Integers(values) => values.map(|value| value as f32),
            Self::Codes(codes) => {
                let encodings = get_source_encodings(format);
                array::from_fn(|channel| match (encodings[channel], codes[channel]) {
                    (encoding, code) if format.is_integer() => f32::from_bits(convert_to_source(encoding, code)),
                    (encoding, code) => encoding.decode(code),
                })
            }
        }
    }

    /// Converts to the codes stored in a target of `format`.
    pub(crate) fn to_codes(self, format: Format) -> [u32; 4] {
        match self {
            Self::Codes(codes) => codes,
            Self::Integers(values) if format.is_integer() => {
                let encodings = get_source_encodings(format);
                array::from_fn(|channel| values[channel] as i64 as u32 & encodings[channel].code_mask())
            }
            Self::Values(_) | Self::Integers(_) => encode_without_srgb(format, self.to_values(format)),
        }
    }
}

/// One colour that all draws and targets share, or one for each.
#[derive(Debug, Clone)]
pub(crate) struct Colors(pub(crate) Vec<Color>);

impl Colors {
    pub(crate) fn get(&self, index: usize) -> Color {
        self.0[index % self.0.len()]
    }
}

/// Selects from `items`, which has one item for all, one per target, or one per sample of each target. Returns `None` if
/// `items` is empty.
pub(crate) fn select_sample_item<T: Copy>(items: &[T], target: usize, target_count: usize, sample: usize) -> Option<T> {
    let items_per_target = (items.len() / target_count).max(1);
    items.get(target * items_per_target + sample % items_per_target).or(items.first()).copied()
}

/// In the indices here, each primitive counts as a draw, and a clear does not.
#[derive(Debug, Clone)]
pub(crate) struct Pixel {
    /// Indexed by `draw * target_count + target`.
    pub(crate) source: Colors,
    /// Indexed by draw.
    pub(crate) source1: Option<Colors>,
    /// Indexed by [`select_sample_item`]. It may be empty in a case with a clear.
    pub(crate) dest: Colors,
    /// Indexed like `dest`. An empty list selects `DEFAULT_PADDING`.
    pub(crate) padding: Vec<u32>,
    /// Indexed by draw, or empty.
    pub(crate) shader_coverage: Vec<u32>,
    /// 1 or 0, indexed by draw, or empty.
    pub(crate) discards: Vec<u32>,
}

/// The bytes of `pixels` in one sample of the target at index `target`.
pub(super) fn build_destination(
    rules: &DestinationRules,
    pixels: &[Pixel],
    target: usize,
    target_count: usize,
    sample: usize,
) -> Vec<u8> {
    let format = rules.format;
    let compute_default_codes = || {
        let scale = if format.is_integer() { 100.0 } else { 1.0 };
        let [first, second] = DEFAULT_DESTINATIONS.map(|color| format.encode(color.map(|value| value * scale)));
        if rules.clear_codes == Some(first) { second } else { first }
    };
    let mut bytes = Vec::new();
    for pixel in pixels {
        let color = select_sample_item(&pixel.dest.0, target, target_count, sample);
        let codes = color.map_or_else(compute_default_codes, |color| color.to_codes(format));
        let padding = select_sample_item(&pixel.padding, target, target_count, sample).unwrap_or(DEFAULT_PADDING);
        push_pixel(&mut bytes, format, codes, padding);
    }
    bytes
}

pub(super) fn append_sources(builder: &mut TargetBuilder, pixels: &[Pixel], target: usize, target_count: usize) {
    let format = builder.format;
    for pixel in pixels {
        for (draw, outputs) in builder.draws.iter_mut().enumerate() {
            outputs.source.push(pixel.source.get(draw * target_count + target).to_values(format));
            if let Some(source1) = &mut outputs.source1 {
                source1
                    .push(pixel.source1.as_ref().map_or(DEFAULT_SOURCE1, |colors| colors.get(draw).to_values(format)));
            }
        }
    }
}
