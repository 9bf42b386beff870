//! Render-target formats, in one table: names, numbers and bit layouts.

use std::str::FromStr;

use crate::names::{NameError, fold_name, fold_without_prefix, impl_name_traits, parse_number};
use crate::{Api, ApiFamily, Encoding, Rgba};

/// Channel names, by channel index.
pub const CHANNEL_NAMES: [&str; 4] = ["R", "G", "B", "A"];

/// The alpha channel's index.
pub const ALPHA: usize = 3;

/// Where and how a format stores one channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Channel {
    /// The lowest bit, counted from the start of the little-endian pixel.
    pub offset: u32,
    /// The encoding of the channel's bits.
    pub encoding: Encoding,
}

#[derive(Clone, Copy)]
enum Field {
    R(u32),
    G(u32),
    B(u32),
    A(u32),
    X(u32),
}

#[derive(Clone, Copy)]
enum Kind {
    Unorm,
    Snorm,
    Srgb,
    Float,
    Uint,
    Sint,
}

type HeaderName = Option<(&'static str, u32)>;

struct Row {
    dxgi: HeaderName,
    d3d9: HeaderName,
    bytes: usize,
    channels: [Option<Channel>; 4],
    padding: Option<Channel>,
}

impl Row {
    const fn new(dxgi: HeaderName, d3d9: HeaderName, kind: Kind, mut fields: &[Field]) -> Self {
        let mut slots = [None; 5];
        let mut offset = 0;
        while let [field, rest @ ..] = fields {
            let (index, bits) = match *field {
                Field::R(bits) => (0, bits),
                Field::G(bits) => (1, bits),
                Field::B(bits) => (2, bits),
                Field::A(bits) => (ALPHA, bits),
                Field::X(bits) => (4, bits),
            };
            let encoding = match (kind, bits) {
                (Kind::Srgb, _) if index < ALPHA => Encoding::Srgb8,
                (Kind::Unorm | Kind::Srgb, _) => Encoding::Unorm(bits),
                (Kind::Snorm, _) => Encoding::Snorm(bits),
                (Kind::Uint, _) => Encoding::Uint(bits),
                (Kind::Sint, _) => Encoding::Sint(bits),
                (Kind::Float, 10) => Encoding::Float10,
                (Kind::Float, 11) => Encoding::Float11,
                (Kind::Float, 16) => Encoding::Float16,
                (Kind::Float, _) => Encoding::Float32,
            };
            slots[index] = Some(Channel { offset, encoding });
            offset += bits;
            fields = rest;
        }
        let [r, g, b, a, padding] = slots;
        Self { dxgi, d3d9, bytes: offset as usize / 8, channels: [r, g, b, a], padding }
    }
}

macro_rules! formats {
    ($($variant:ident = $dxgi:expr, $d3d9:expr, $kind:ident, [$($field:ident($bits:expr)),*];)*) => {
        /// A render-target format of either API. [`Format::exists_in`] says which.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[expect(missing_docs, reason = "the variants are the headers' names")]
        pub enum Format { $($variant),* }

        const COUNT: usize = [$(Format::$variant),*].len();

        impl Format {
            /// Every format.
            pub const ALL: [Self; COUNT] = [$(Self::$variant),*];
        }

        const TABLE: [Row; COUNT] = [$(Row::new($dxgi, $d3d9, Kind::$kind, &[$(Field::$field($bits)),*])),*];
    };
}

// The DXGI_FORMAT_, the D3DFMT_, the number kind, and the fields from bit 0 upward.
// An sRGB row's D3DFMT is the linear format that SRGBWRITEENABLE turns into it.
formats! {
    R8G8B8A8Unorm = Some(("R8G8B8A8_UNORM", 28)), Some(("A8B8G8R8", 32)), Unorm, [R(8), G(8), B(8), A(8)];
    R8G8B8A8Srgb = Some(("R8G8B8A8_UNORM_SRGB", 29)), Some(("A8B8G8R8", 32)), Srgb, [R(8), G(8), B(8), A(8)];
    R8G8B8A8Snorm = Some(("R8G8B8A8_SNORM", 31)), None, Snorm, [R(8), G(8), B(8), A(8)];
    B8G8R8A8Unorm = Some(("B8G8R8A8_UNORM", 87)), Some(("A8R8G8B8", 21)), Unorm, [B(8), G(8), R(8), A(8)];
    B8G8R8A8Srgb = Some(("B8G8R8A8_UNORM_SRGB", 91)), Some(("A8R8G8B8", 21)), Srgb, [B(8), G(8), R(8), A(8)];
    B8G8R8X8Unorm = Some(("B8G8R8X8_UNORM", 88)), Some(("X8R8G8B8", 22)), Unorm, [B(8), G(8), R(8), X(8)];
    B8G8R8X8Srgb = Some(("B8G8R8X8_UNORM_SRGB", 93)), Some(("X8R8G8B8", 22)), Srgb, [B(8), G(8), R(8), X(8)];
    R8Unorm = Some(("R8_UNORM", 61)), None, Unorm, [R(8)];
    R8Snorm = Some(("R8_SNORM", 63)), None, Snorm, [R(8)];
    R8G8Unorm = Some(("R8G8_UNORM", 49)), None, Unorm, [R(8), G(8)];
    R8G8Snorm = Some(("R8G8_SNORM", 51)), None, Snorm, [R(8), G(8)];
    A8Unorm = Some(("A8_UNORM", 65)), Some(("A8", 28)), Unorm, [A(8)];
    B5G6R5Unorm = Some(("B5G6R5_UNORM", 85)), Some(("R5G6B5", 23)), Unorm, [B(5), G(6), R(5)];
    B5G5R5A1Unorm = Some(("B5G5R5A1_UNORM", 86)), Some(("A1R5G5B5", 25)), Unorm, [B(5), G(5), R(5), A(1)];
    B4G4R4A4Unorm = Some(("B4G4R4A4_UNORM", 115)), Some(("A4R4G4B4", 26)), Unorm, [B(4), G(4), R(4), A(4)];
    R10G10B10A2Unorm = Some(("R10G10B10A2_UNORM", 24)), Some(("A2B10G10R10", 31)), Unorm, [R(10), G(10), B(10), A(2)];
    R16Unorm = Some(("R16_UNORM", 56)), None, Unorm, [R(16)];
    R16Snorm = Some(("R16_SNORM", 58)), None, Snorm, [R(16)];
    R16Float = Some(("R16_FLOAT", 54)), Some(("R16F", 111)), Float, [R(16)];
    R16G16Unorm = Some(("R16G16_UNORM", 35)), Some(("G16R16", 34)), Unorm, [R(16), G(16)];
    R16G16Snorm = Some(("R16G16_SNORM", 37)), None, Snorm, [R(16), G(16)];
    R16G16Float = Some(("R16G16_FLOAT", 34)), Some(("G16R16F", 112)), Float, [R(16), G(16)];
    R16G16B16A16Unorm = Some(("R16G16B16A16_UNORM", 11)), Some(("A16B16G16R16", 36)), Unorm, [R(16), G(16), B(16), A(16)];
    R16G16B16A16Snorm = Some(("R16G16B16A16_SNORM", 13)), None, Snorm, [R(16), G(16), B(16), A(16)];
    R16G16B16A16Float = Some(("R16G16B16A16_FLOAT", 10)), Some(("A16B16G16R16F", 113)), Float, [R(16), G(16), B(16), A(16)];
    R32Float = Some(("R32_FLOAT", 41)), Some(("R32F", 114)), Float, [R(32)];
    R32G32Float = Some(("R32G32_FLOAT", 16)), Some(("G32R32F", 115)), Float, [R(32), G(32)];
    R32G32B32A32Float = Some(("R32G32B32A32_FLOAT", 2)), Some(("A32B32G32R32F", 116)), Float, [R(32), G(32), B(32), A(32)];
    R11G11B10Float = Some(("R11G11B10_FLOAT", 26)), None, Float, [R(11), G(11), B(10)];
    X8B8G8R8 = None, Some(("X8B8G8R8", 33)), Unorm, [R(8), G(8), B(8), X(8)];
    X1R5G5B5 = None, Some(("X1R5G5B5", 24)), Unorm, [B(5), G(5), R(5), X(1)];
    X4R4G4B4 = None, Some(("X4R4G4B4", 30)), Unorm, [B(4), G(4), R(4), X(4)];
    A2R10G10B10 = None, Some(("A2R10G10B10", 35)), Unorm, [B(10), G(10), R(10), A(2)];
    R8Uint = Some(("R8_UINT", 62)), None, Uint, [R(8)];
    R8G8Uint = Some(("R8G8_UINT", 50)), None, Uint, [R(8), G(8)];
    R8G8B8A8Uint = Some(("R8G8B8A8_UINT", 30)), None, Uint, [R(8), G(8), B(8), A(8)];
    R16Uint = Some(("R16_UINT", 57)), None, Uint, [R(16)];
    R16G16Uint = Some(("R16G16_UINT", 36)), None, Uint, [R(16), G(16)];
    R16G16B16A16Uint = Some(("R16G16B16A16_UINT", 12)), None, Uint, [R(16), G(16), B(16), A(16)];
    R32Uint = Some(("R32_UINT", 42)), None, Uint, [R(32)];
    R32G32Uint = Some(("R32G32_UINT", 17)), None, Uint, [R(32), G(32)];
    R32G32B32A32Uint = Some(("R32G32B32A32_UINT", 3)), None, Uint, [R(32), G(32), B(32), A(32)];
    R10G10B10A2Uint = Some(("R10G10B10A2_UINT", 25)), None, Uint, [R(10), G(10), B(10), A(2)];
    R8Sint = Some(("R8_SINT", 64)), None, Sint, [R(8)];
    R8G8Sint = Some(("R8G8_SINT", 52)), None, Sint, [R(8), G(8)];
    R8G8B8A8Sint = Some(("R8G8B8A8_SINT", 32)), None, Sint, [R(8), G(8), B(8), A(8)];
    R16Sint = Some(("R16_SINT", 59)), None, Sint, [R(16)];
    R16G16Sint = Some(("R16G16_SINT", 38)), None, Sint, [R(16), G(16)];
    R16G16B16A16Sint = Some(("R16G16B16A16_SINT", 14)), None, Sint, [R(16), G(16), B(16), A(16)];
    R32Sint = Some(("R32_SINT", 43)), None, Sint, [R(32)];
    R32G32Sint = Some(("R32G32_SINT", 18)), None, Sint, [R(32), G(32)];
    R32G32B32A32Sint = Some(("R32G32B32A32_SINT", 4)), None, Sint, [R(32), G(32), B(32), A(32)];
}

impl Format {
    /// The fixed-point and float formats, which are those that can be blended.
    pub const BLENDABLE: [Self; Self::R8Uint as usize] = *Self::ALL.first_chunk().expect("they are the first rows");
    /// The UINT and SINT formats.
    pub const INTEGER: [Self; COUNT - Self::BLENDABLE.len()] = *Self::ALL.last_chunk().expect("they are the last rows");

    const fn get_row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// The DXGI name without its prefix, or the D3DFMT name where there is none.
    pub fn name(self) -> &'static str {
        self.dxgi().or(self.d3dfmt()).unwrap_or_default().0
    }

    /// The DXGI_FORMAT name, without its prefix, and number.
    pub const fn dxgi(self) -> Option<(&'static str, u32)> {
        self.get_row().dxgi
    }

    /// The D3DFMT name, without its prefix, and number. An sRGB format has those of its linear counterpart.
    pub const fn d3dfmt(self) -> Option<(&'static str, u32)> {
        self.get_row().d3d9
    }

    /// The format's number in `api`.
    pub fn get_number_in(self, api: Api) -> Option<u32> {
        let header_name = match api.family() {
            ApiFamily::D3d9 => self.d3dfmt(),
            ApiFamily::Dxgi => self.dxgi(),
        };
        header_name.map(|(_, number)| number)
    }

    /// The format with this number in `api`; in Direct3D 9, always a linear one.
    pub fn from_number(api: Api, number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.get_number_in(api) == Some(number))
    }

    /// Reads a name of either API, or a number of `api`.
    pub fn parse_in(api: Api, text: &str) -> Result<Self, NameError> {
        parse_number(text).and_then(|number| Self::from_number(api, number)).map_or_else(|| text.parse(), Ok)
    }

    /// Whether `api` can render to this format. Direct3D 9 reaches the sRGB ones through SRGBWRITEENABLE.
    pub fn exists_in(self, api: Api) -> bool {
        self.get_number_in(api).is_some()
    }

    /// The size of a pixel.
    pub const fn bytes_per_pixel(self) -> usize {
        self.get_row().bytes
    }

    /// R, G, B and A, where the format stores them.
    pub const fn channels(self) -> [Option<Channel>; 4] {
        self.get_row().channels
    }

    /// The stored channels, each with its index.
    pub fn iter_stored_channels(self) -> impl Iterator<Item = (usize, Channel)> + Clone {
        self.channels().into_iter().enumerate().filter_map(|(index, channel)| Some((index, channel?)))
    }

    /// The X bits, which hold nothing and are never judged.
    pub const fn padding(self) -> Option<Channel> {
        self.get_row().padding
    }

    /// The encoding of the first stored channel. All of a format's channels have the same numeric class and clamp range.
    pub fn first_encoding(self) -> Encoding {
        self.iter_stored_channels().next().expect("every format stores a channel").1.encoding
    }

    /// Whether its channels are fixed point.
    pub fn is_fixed_point(self) -> bool {
        self.first_encoding().is_fixed_point()
    }

    /// Whether its channels are floats.
    pub fn is_float(self) -> bool {
        self.first_encoding().is_float()
    }

    /// Whether its channels are UINT or SINT.
    pub const fn is_integer(self) -> bool {
        self as usize >= Self::BLENDABLE.len()
    }

    /// The range that operands clamp to, absent channels included (FS 17.5). Only a fixed-point target clamps.
    pub fn clamp_range(self) -> Option<(f32, f32)> {
        self.first_encoding().clamp_range()
    }

    /// Whether colour is stored through the sRGB curve.
    pub const fn is_srgb(self) -> bool {
        matches!(self.channels()[0], Some(Channel { encoding: Encoding::Srgb8, .. }))
    }

    /// The sRGB format with the same layout.
    pub fn to_srgb(self) -> Option<Self> {
        Self::ALL.into_iter().find(|twin| twin.is_srgb() && twin.d3dfmt() == self.d3dfmt())
    }

    /// The same layout without the sRGB curve.
    pub fn to_linear(self) -> Self {
        self.get_number_in(Api::D3d9).and_then(|number| Self::from_number(Api::D3d9, number)).unwrap_or(self)
    }

    /// The other format of an sRGB and linear pair.
    pub fn cast_srgb(self) -> Option<Self> {
        if self.is_srgb() { Some(self.to_linear()) } else { self.to_srgb() }
    }

    /// The codes of the pixel at `index` in tightly packed `bytes`; 0 for absent channels.
    pub fn read_codes(self, bytes: &[u8], index: usize) -> [u32; 4] {
        let size = self.bytes_per_pixel();
        let pixel = &bytes[index * size..][..size];
        self.channels().map(|channel| channel.map_or(0, |channel| channel.read_code(pixel)))
    }

    /// Writes the stored channels' `codes` into the pixel at `index`, leaving its padding.
    pub fn write_codes(self, bytes: &mut [u8], index: usize, codes: [u32; 4]) {
        let size = self.bytes_per_pixel();
        for (position, channel) in self.iter_stored_channels() {
            channel.write_code(&mut bytes[index * size..][..size], codes[position]);
        }
    }

    /// The values that the blender loads from `codes`: absent colour is 0 and absent alpha 1 (FS 19.1.3.3).
    pub fn decode(self, codes: [u32; 4]) -> Rgba {
        let mut values = [0.0, 0.0, 0.0, 1.0];
        for (index, channel) in self.iter_stored_channels() {
            values[index] = channel.encoding.decode(codes[index]);
        }
        values
    }

    /// The codes that storing `values` gives; 0 for absent channels.
    pub fn encode(self, values: Rgba) -> [u32; 4] {
        std::array::from_fn(|index| self.channels()[index].map_or(0, |channel| channel.encoding.encode(values[index])))
    }
}

impl Channel {
    /// This channel's code in one pixel's bytes.
    pub fn read_code(self, pixel: &[u8]) -> u32 {
        self.read_code_at(pixel, 0)
    }

    /// This channel's code in the pixel that starts at `bytes[start]`.
    #[inline(always)]
    pub(crate) fn read_code_at(self, bytes: &[u8], start: usize) -> u32 {
        let rest = &bytes[start + self.offset as usize / 32 * 4..];
        let word = rest.first_chunk().map_or_else(|| read_pixel_bits(rest) as u32, |word| u32::from_le_bytes(*word));
        word >> (self.offset % 32) & self.encoding.code_mask()
    }

    /// Replaces this channel's code in one pixel's bytes.
    pub fn write_code(self, pixel: &mut [u8], code: u32) {
        let mask = u128::from(self.encoding.code_mask()) << self.offset;
        let bits = read_pixel_bits(pixel) & !mask | (u128::from(code) << self.offset) & mask;
        pixel.copy_from_slice(&bits.to_le_bytes()[..pixel.len()]);
    }
}

fn read_pixel_bits(pixel: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    bytes[..pixel.len()].copy_from_slice(pixel);
    u128::from_le_bytes(bytes)
}

impl FromStr for Format {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let exact = Self::ALL.into_iter().find(|format| format.name() == text);
        exact.map_or_else(
            || {
                let bare = fold_without_prefix(text, &["DXGIFORMAT", "D3DFMT"]);
                let names = |format: Self| [format.dxgi(), format.d3dfmt()].into_iter().flatten().map(|(name, _)| name);
                Self::ALL.into_iter().find(|&format| names(format).any(|name| fold_name(name) == bare)).ok_or_else(
                    || {
                        let all = Self::ALL.into_iter().flat_map(names);
                        NameError::unknown("format", &bare, itertools::Itertools::unique(all))
                            .with_original_text("format", text)
                    },
                )
            },
            Ok,
        )
    }
}

impl_name_traits!(Format);
