//! Adapts generated destinations to multisampling and to a clear.

use blendcheck_oracle::{Channel, Draw, Encoding, Format, NumericClass};

use crate::rng::Rng;

/// Each sample's image is the previous one, rotated by this many pixels.
const SAMPLE_ROTATION: usize = 131;

/// The requirements on one target's generated destinations.
pub(super) struct DestinationRules {
    pub(super) format: Format,
    pub(super) sample_count: usize,
    /// Whether the samples of a pixel must all differ.
    pub(super) has_distinct_samples: bool,
    /// The codes that the job's first clear stores. No destination has them, so that a skipped clear is detected.
    pub(super) clear_codes: Option<[u32; 4]>,
}

impl DestinationRules {
    /// One image per sample, derived from the generated pixels in `bytes`.
    pub(super) fn derive_images(&self, bytes: Vec<u8>, rng: &mut Rng) -> Vec<Vec<u8>> {
        let Self { format, sample_count, has_distinct_samples, clear_codes } = *self;
        if sample_count == 1 && clear_codes.is_none() {
            return vec![bytes];
        }
        let pixel_count = bytes.len() / format.bytes_per_pixel();
        let mut images: Vec<Vec<u8>> = Vec::new();
        for sample in 0..sample_count {
            let mut image = bytes.clone();
            image.rotate_left(sample * SAMPLE_ROTATION % pixel_count.max(1) * format.bytes_per_pixel());
            for pixel in 0..pixel_count {
                let is_acceptable = |codes: [u32; 4]| {
                    let is_repeated = images.iter().any(|image| format.read_codes(image, pixel) == codes);
                    Some(codes) != clear_codes
                        && !(has_distinct_samples && is_repeated)
                        && (sample_count == 1 || is_float_round_trip_lossless(format, codes))
                };
                while !is_acceptable(format.read_codes(&image, pixel)) {
                    let mut generate_code = |channel: Channel| generate_ordinary_code(channel.encoding, rng);
                    let codes = format.channels().map(|channel| channel.map_or(0, &mut generate_code));
                    format.write_codes(&mut image, pixel, codes);
                }
            }
            images.push(image);
        }
        images
    }
}

/// The codes that `draw` stores in the target at index `target`, if it clears that target.
pub(super) fn find_clear_codes(draw: &Draw, target: usize, format: Format) -> Option<[u32; 4]> {
    let color = (draw.is_clear() && draw.state.bindings[target].is_bound).then(|| draw.sources[target][0])?;
    let mut codes = draw.state.resolve_target(target, format).format.encode(color);
    for (index, channel) in format.iter_stored_channels().filter(|_| format.is_integer()) {
        codes[index] = channel.encoding.clamp_integer(color[index].to_bits());
    }
    Some(codes)
}

/// Any code of an integer `encoding`, or else the code of a value from 0.1 to 0.9.
pub(super) fn generate_ordinary_code(encoding: Encoding, rng: &mut Rng) -> u32 {
    match encoding.numeric_class() {
        NumericClass::Integer => rng.next_u64() as u32 & encoding.code_mask(),
        _ => encoding.encode(rng.next_f32_in_range(0.1, 0.9)),
    }
}

/// Whether `codes` keep their bits when a shader writes and reads them as floats, as it must on a multisampled target.
fn is_float_round_trip_lossless(format: Format, codes: [u32; 4]) -> bool {
    const F16_MIN_NORMAL: f32 = 1.0 / 16384.0;
    format.iter_stored_channels().all(|(index, Channel { encoding, .. })| {
        let (code, value) = (codes[index], encoding.decode(codes[index]));
        match encoding {
            Encoding::Snorm(bits) => code != 1 << (bits - 1),
            Encoding::Float32 => code == 0 || value.is_normal(),
            _ if encoding.is_float() => code == 0 || (value.is_finite() && value.abs() >= F16_MIN_NORMAL),
            _ => true,
        }
    })
}
