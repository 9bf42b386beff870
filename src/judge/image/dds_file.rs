//! Uncompressed DDS files, with the Direct3D 9 header or the DX10 extension.

use std::io::{BufReader, Read, Seek};
use std::ops::RangeInclusive;

use blendcheck_oracle::{Api, Channel, Encoding, Format};
use dds::header::{Caps2, DdsFlags, MiscFlags, PixelFormatFlags, RawDx10Header, RawHeader, RawPixelFormat};
use fs_err::File;

use super::{Image, PixelLayout, ReadError};

const MAGIC_LENGTH: i64 = 4;
/// D3DFMT_Q16W16V16U16, which Direct3D 9 cannot render to, and DDS writers use for R16G16B16A16_SNORM.
const Q16W16V16U16: u32 = 110;

/// Each typeless DXGI_FORMAT, and the numbers of the typed formats with its layout. A debugger saves a resource's own
/// format, which is typeless if the application casts it in a view.
const TYPELESS_FORMATS: [(u32, RangeInclusive<u32>); 10] = [
    (1, 2..=4),
    (9, 10..=14),
    (15, 16..=18),
    (23, 24..=25),
    (27, 28..=32),
    (33, 34..=38),
    (39, 41..=43),
    (48, 49..=52),
    (53, 54..=59),
    (60, 61..=64),
];
/// B8G8R8A8_TYPELESS and B8G8R8X8_TYPELESS, whose only typed formats are a UNORM one and its sRGB variant.
const TYPELESS_BGRA_FORMATS: [(u32, Format); 2] = [(90, Format::B8G8R8A8Unorm), (92, Format::B8G8R8X8Unorm)];

/// Reads the first mip level. A typeless file is read as `view_format`.
pub(super) fn read_dds(mut reader: BufReader<File>, view_format: Format) -> Result<Image, ReadError> {
    reader.seek_relative(MAGIC_LENGTH)?;
    let header = RawHeader::read(&mut reader).map_err(|error| format!("cannot read the DDS header: {error}"))?;
    let is_array = |dx10: &RawDx10Header| dx10.array_size > 1 || dx10.misc_flag.contains(MiscFlags::TEXTURE_CUBE);
    let is_volume = header.flags.contains(DdsFlags::DEPTH) && header.depth > 1;
    if is_volume || header.caps2.contains(Caps2::CUBE_MAP) || header.dx10.as_ref().is_some_and(is_array) {
        return Err("expected one 2D image, found an array, a cube map or a volume".into());
    }
    let layout = match &header.dx10 {
        Some(dx10) => PixelLayout::from_format(find_dxgi_format(dx10.dxgi_format, view_format)?),
        None => find_legacy_layout(&header.pixel_format)?,
    };
    let mut image = Image::allocate([header.width, header.height], layout)?;

    let data_length = reader.get_ref().metadata()?.len().saturating_sub(reader.stream_position()?);
    let (row_length, row_count) = (u64::from(header.width) * layout.bytes_per_pixel as u64, u64::from(header.height));
    if data_length < row_length * row_count {
        return Err(format!("expected {} bytes of pixels, found {data_length}", row_length * row_count).into());
    }
    // Many writers store a wrong pitch, so it is used only if the file's length confirms it.
    let declared_pitch = u64::from(header.pitch_or_linear_size);
    let is_padded = header.mipmap_count <= 1 && declared_pitch * row_count == data_length;
    let padding_length = if is_padded { declared_pitch - row_length } else { 0 };
    for row in image.get_pixel_bytes_mut().chunks_mut(row_length as usize) {
        reader.read_exact(row)?;
        reader.seek_relative(padding_length.cast_signed())?;
    }
    Ok(image)
}

fn find_dxgi_format(number: u32, view_format: Format) -> Result<Format, ReadError> {
    if let Some((_, typed_numbers)) = TYPELESS_FORMATS.iter().find(|(typeless, _)| *typeless == number) {
        let is_compatible = view_format.get_number_in(Api::D3d12).is_some_and(|view| typed_numbers.contains(&view));
        let message = format!("typeless DXGI_FORMAT {number} cannot be viewed as {view_format}");
        return if is_compatible { Ok(view_format) } else { Err(message.into()) };
    }
    if let Some(&(_, linear)) = TYPELESS_BGRA_FORMATS.iter().find(|(typeless, _)| *typeless == number) {
        return Ok(linear.to_srgb().filter(|_| view_format.is_srgb()).unwrap_or(linear));
    }
    Format::from_number(Api::D3d12, number)
        .ok_or_else(|| format!("expected an uncompressed render-target format, found DXGI_FORMAT {number}").into())
}

fn find_legacy_layout(pixel_format: &RawPixelFormat) -> Result<PixelLayout, ReadError> {
    let RawPixelFormat { flags, four_cc, rgb_bit_count, .. } = *pixel_format;
    if flags.contains(PixelFormatFlags::FOURCC) {
        let signed = (four_cc.0 == Q16W16V16U16).then_some(Format::R16G16B16A16Snorm);
        let name = four_cc.0.to_le_bytes().escape_ascii().to_string();
        let format = Format::from_number(Api::D3d9, four_cc.0).or(signed);
        let format = format.ok_or(format!("expected an uncompressed render-target format, found FourCC `{name}`"))?;
        return Ok(PixelLayout::from_format(format));
    }
    let is_signed = flags.contains(PixelFormatFlags::BUMP_DUDV);
    let mut masks =
        [pixel_format.r_bit_mask, pixel_format.g_bit_mask, pixel_format.b_bit_mask, pixel_format.a_bit_mask];
    if flags.contains(PixelFormatFlags::LUMINANCE) {
        (masks[1], masks[2]) = (masks[0], masks[0]);
    }
    if !is_signed && !flags.intersects(PixelFormatFlags::ALPHAPIXELS | PixelFormatFlags::ALPHA) {
        masks[3] = 0;
    }
    let is_valid_mask = |mask: u32| {
        let end_bit = u32::BITS - mask.leading_zeros();
        mask == 0 || end_bit <= rgb_bit_count && mask.count_ones() == end_bit - mask.trailing_zeros()
    };
    let has_valid_masks = masks.into_iter().all(|mask| is_valid_mask(mask) && mask.count_ones() <= 16);
    let is_yuv = flags.contains(PixelFormatFlags::YUV);
    if is_yuv || ![8, 16, 24, 32].contains(&rgb_bit_count) || masks == [0; 4] || !has_valid_masks {
        let found = format!("flags {:#x} and masks {masks:x?} in {rgb_bit_count} bits", flags.bits());
        return Err(format!("expected RGB, luminance or alpha channels, found {found}").into());
    }
    let create_channel = |mask: u32| {
        let encoding = if is_signed { Encoding::Snorm(mask.count_ones()) } else { Encoding::Unorm(mask.count_ones()) };
        (mask != 0).then_some(Channel { offset: mask.trailing_zeros(), encoding })
    };
    Ok(PixelLayout {
        bytes_per_pixel: rgb_bit_count as usize / 8,
        channels: masks.map(create_channel),
        is_untyped: false,
    })
}
