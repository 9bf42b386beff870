//! Converts an image's codes to those of a format, or to shader outputs. A conversion is exact, or else an error.

use std::ops::Range;

use blendcheck_oracle::{ALPHA, CHANNEL_NAMES, Channel, Encoding, Format, Rgba};

use super::image::{Image, PixelLayout, WORD_PADDING};

/// How the codes of one file channel become those of a format's channel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CodeMapping {
    Identity,
    /// The file has more UNORM bits, and must hold the format's codes scaled to its own range.
    NarrowUnorm,
    /// The file has a wider float, whose value the format must hold exactly.
    NarrowFloat,
    /// The file has a wider integer, whose value must be in the format's range.
    NarrowInteger,
}

impl CodeMapping {
    /// Returns `None` if the encoding `file` cannot hold every code of `target`.
    fn find(file: Encoding, is_untyped: bool, target: Encoding) -> Option<Self> {
        use Encoding::{Sint, Srgb8, Uint, Unorm};
        let narrowing = match (file, target) {
            _ if file == target => return Some(Self::Identity),
            (Unorm(_) | Srgb8, Unorm(_) | Srgb8) => Self::NarrowUnorm,
            (Unorm(_), Uint(_)) if is_untyped => Self::NarrowInteger,
            (Uint(_), Uint(_)) | (Sint(_), Sint(_)) => Self::NarrowInteger,
            _ if file.is_float() && target.is_float() => Self::NarrowFloat,
            _ => return None,
        };
        let extra_bit_count = file.bit_count().checked_sub(target.bit_count())?;
        Some(if extra_bit_count == 0 { Self::Identity } else { narrowing })
    }

    /// Returns the code of `target` that `code` of `file` stands for, if there is one.
    #[inline(always)]
    fn convert_code(self, file: Encoding, target: Encoding, code: u32) -> Option<u32> {
        match self {
            Self::Identity => Some(code),
            Self::NarrowUnorm => {
                // Writers round, truncate or replicate bits. Each method differs by less than one file code from the
                // exact value, target code × file maximum / target maximum.
                let [file_max, target_max] = [file, target].map(|encoding| u64::from(encoding.code_mask()));
                let scaled = u64::from(code) * target_max;
                let nearest = (scaled + file_max / 2) / file_max;
                (scaled.abs_diff(nearest * file_max) < target_max).then_some(nearest as u32)
            }
            Self::NarrowFloat => {
                let value = file.decode(code);
                let narrowed = target.encode(value);
                (value.is_nan() || target.decode(narrowed).to_bits() == value.to_bits()).then_some(narrowed)
            }
            Self::NarrowInteger => {
                let bits = file.widen_integer(code);
                target.holds_integer(bits).then(|| target.clamp_integer(bits))
            }
        }
    }
}

struct ChannelConversion {
    index: usize,
    file: Channel,
    target: Channel,
    mapping: CodeMapping,
}

/// Reads an image as pixels of one format.
pub(super) struct PixelConverter {
    image: Image,
    format: Format,
    conversions: Vec<ChannelConversion>,
}

impl PixelConverter {
    /// Fails if `image` is missing a channel of `format`, or stores it with too few bits or another numeric class.
    pub(super) fn new(image: Image, format: Format) -> Result<Self, String> {
        let PixelLayout { mut channels, is_untyped, .. } = image.layout;
        // An alpha-only target is often saved as a grey image.
        if format == Format::A8Unorm && channels[0] == channels[1] {
            channels[ALPHA] = channels[ALPHA].or(channels[0]);
        }
        // A two-channel target is often saved as grey with alpha: DDS writers use A8L8 for R8G8.
        let is_red_green = format.channels().map(|channel| channel.is_some()) == [true, true, false, false];
        if is_red_green && channels[0] == channels[1] {
            channels[1] = channels[ALPHA];
        }
        let mut conversions = Vec::new();
        for (index, target) in format.iter_stored_channels() {
            let problem = format!("the file cannot hold {format} exactly");
            let name = CHANNEL_NAMES[index];
            let file = channels[index].ok_or_else(|| format!("{problem}: it has no channel {name}"))?;
            let mapping = CodeMapping::find(file.encoding, is_untyped, target.encoding).ok_or_else(|| {
                let [expected, found] = [target.encoding, file.encoding].map(describe_encoding);
                format!("{problem}: expected {expected} in channel {name}, found {found}")
            })?;
            conversions.push(ChannelConversion { index, file, target, mapping });
        }
        Ok(Self { image, format, conversions })
    }

    /// The bytes of the format for the pixels at the indices `pixels`. Fails at a value that the format cannot hold.
    pub(super) fn convert_pixels(&self, pixels: Range<usize>) -> Result<Vec<u8>, String> {
        let size = self.format.bytes_per_pixel();
        let is_copy = |conversion: &ChannelConversion| {
            conversion.mapping == CodeMapping::Identity && conversion.file.offset == conversion.target.offset
        };
        if self.image.layout.bytes_per_pixel == size && self.conversions.iter().all(is_copy) {
            return Ok(self.image.get_pixel_bytes(pixels).to_vec());
        }
        let mut bytes = vec![0; pixels.len() * size + WORD_PADDING];
        for conversion @ &ChannelConversion { file, target, mapping, .. } in &self.conversions {
            for (position, pixel) in pixels.clone().enumerate() {
                let file_code = self.image.read_code(file, pixel);
                let Some(code) = mapping.convert_code(file.encoding, target.encoding, file_code) else {
                    return Err(self.describe_inexact_code(conversion, pixel, file_code));
                };
                let start = position * size + target.offset as usize / 8;
                let word = bytes[start..].first_chunk_mut().expect("the last pixel is followed by padding");
                *word = (u32::from_le_bytes(*word) | code << (target.offset % 8)).to_le_bytes();
            }
        }
        bytes.truncate(pixels.len() * size);
        Ok(bytes)
    }

    fn describe_inexact_code(&self, conversion: &ChannelConversion, pixel: usize, code: u32) -> String {
        let (width, encoding) = (self.image.size[0] as usize, conversion.file.encoding);
        let value = if encoding.is_float() { encoding.decode(code).to_string() } else { format!("code {code}") };
        format!(
            "the file does not hold {} exactly: channel {} of pixel ({}, {}) is {value} as {}, which is no {} value",
            self.format,
            CHANNEL_NAMES[conversion.index],
            pixel % width,
            pixel / width,
            describe_encoding(encoding),
            describe_encoding(conversion.target.encoding),
        )
    }
}

/// Reads an image as shader outputs, each channel by its own encoding.
pub(super) enum SourceConverter {
    /// The file's own channels. Absent colour is 0 and absent alpha 1.
    FromFile { image: Image, is_integer: bool },
    /// Pixels of a format that the user named.
    FromFormat(PixelConverter),
}

impl SourceConverter {
    /// Reads `image`, as `source_format` if there is one. Fails unless both or neither of it and `target_format` are integers.
    pub(super) fn new(image: Image, source_format: Option<Format>, target_format: Format) -> Result<Self, String> {
        let layout = source_format.map_or(image.layout, PixelLayout::from_format);
        let is_integer = target_format.is_integer();
        for Channel { encoding, .. } in layout.channels.into_iter().flatten() {
            if !layout.is_untyped && matches!(encoding, Encoding::Uint(_) | Encoding::Sint(_)) != is_integer {
                let expected = if is_integer { "integer" } else { "normalised or float" };
                let found = describe_encoding(encoding);
                return Err(format!("expected {expected} shader outputs for {target_format}, found {found}"));
            }
        }
        match source_format {
            Some(format) => PixelConverter::new(image, format).map(Self::FromFormat),
            None => Ok(Self::FromFile { image, is_integer }),
        }
    }

    /// Whether the file gives 8-bit or 16-bit colour codes that are read without the sRGB curve.
    pub(super) fn has_linear_unorm_color(&self) -> bool {
        let Self::FromFile { image, .. } = self else { return false };
        matches!(image.layout.channels[0], Some(Channel { encoding: Encoding::Unorm(_), .. }))
    }

    /// The shader outputs of the pixels at the indices `pixels`.
    pub(super) fn convert_pixels(&self, pixels: Range<usize>) -> Result<Vec<Rgba>, String> {
        match self {
            Self::FromFile { image, is_integer } => Ok(decode_pixels(image, *is_integer, pixels)),
            Self::FromFormat(converter) => {
                let image = Image::from_row(converter.format, converter.convert_pixels(pixels.clone())?);
                Ok(decode_pixels(&image, converter.format.is_integer(), 0..pixels.len()))
            }
        }
    }
}

fn decode_pixels(image: &Image, is_integer: bool, pixels: Range<usize>) -> Vec<Rgba> {
    let absent_alpha = if is_integer { f32::from_bits(1) } else { 1.0 };
    let mut values = vec![[0.0, 0.0, 0.0, absent_alpha]; pixels.len()];
    for (index, channel) in image.layout.channels.into_iter().enumerate() {
        let Some(channel @ Channel { encoding, .. }) = channel else { continue };
        for (value, pixel) in values.iter_mut().zip(pixels.clone()) {
            let code = image.read_code(channel, pixel);
            value[index] =
                if is_integer { f32::from_bits(encoding.widen_integer(code)) } else { encoding.decode(code) };
        }
    }
    values
}

fn describe_encoding(encoding: Encoding) -> String {
    let kind = match encoding {
        Encoding::Unorm(_) => "UNORM",
        Encoding::Snorm(_) => "SNORM",
        Encoding::Srgb8 => "sRGB",
        Encoding::Float10 | Encoding::Float11 | Encoding::Float16 | Encoding::Float32 => "float",
        Encoding::Uint(_) => "UINT",
        Encoding::Sint(_) => "SINT",
    };
    format!("{}-bit {kind}", encoding.bit_count())
}
