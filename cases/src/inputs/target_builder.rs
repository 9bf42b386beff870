//! Accumulates one target's source and destination pixels.

use blendcheck_oracle::{BlendState, Draw, Format, Rgba};

/// One draw's shader outputs for the target.
pub(super) struct ShaderOutputs {
    pub(super) source: Vec<Rgba>,
    /// Only for the target of shader output 0 in a dual-source draw.
    pub(super) source1: Option<Vec<Rgba>>,
}

/// Buffers that each generator appends the same number of pixels to.
pub(super) struct TargetBuilder {
    /// The format after SRGBWRITEENABLE.
    pub(super) format: Format,
    /// Only the generated pixels.
    pub(super) dest: Vec<u8>,
    /// One for each draw of the job that is not a clear.
    pub(super) draws: Vec<ShaderOutputs>,
}

impl TargetBuilder {
    pub(super) fn new(draws: &[Draw], target: usize, target_count: usize, format: Format, pixel_count: usize) -> Self {
        let has_source1 =
            |state: &BlendState| state.is_dual_source() && state.find_first_output(target_count).unwrap_or(0) == target;
        let outputs = |draw: &Draw| ShaderOutputs {
            source: Vec::with_capacity(pixel_count),
            source1: has_source1(&draw.state).then(|| Vec::with_capacity(pixel_count)),
        };
        Self {
            format: draws.last().map_or(format, |draw| draw.state.resolve_target(target, format).format),
            dest: Vec::with_capacity(pixel_count * format.bytes_per_pixel()),
            draws: draws.iter().filter(|draw| !draw.is_clear()).map(outputs).collect(),
        }
    }

    /// Iterates over every draw's source and second source.
    pub(super) fn iter_source_buffers(&mut self) -> impl Iterator<Item = &mut Vec<Rgba>> {
        self.draws.iter_mut().flat_map(|outputs| std::iter::once(&mut outputs.source).chain(&mut outputs.source1))
    }

    /// Pads every source to `pixel_count` by repeating it, moves it into `draws`, and returns the generated
    /// destinations.
    pub(super) fn finish(self, draws: &mut [Draw], pixel_count: usize) -> Vec<u8> {
        for (draw, outputs) in draws.iter_mut().filter(|draw| !draw.is_clear()).zip(self.draws) {
            draw.sources.push(pad_by_repeating(outputs.source, pixel_count));
            if let Some(source1) = outputs.source1 {
                draw.source1 = pad_by_repeating(source1, pixel_count);
            }
        }
        self.dest
    }
}

pub(super) fn pad_by_repeating<T: Copy>(mut items: Vec<T>, length: usize) -> Vec<T> {
    for index in 0..length - items.len() {
        items.push(items[index]);
    }
    items
}

/// Appends one stored pixel.
pub(super) fn push_pixel(bytes: &mut Vec<u8>, format: Format, codes: [u32; 4], padding: u32) {
    let start = bytes.len();
    bytes.resize(start + format.bytes_per_pixel(), 0);
    format.write_codes(&mut bytes[start..], 0, codes);
    if let Some(channel) = format.padding() {
        channel.write_code(&mut bytes[start..], padding);
    }
}
