//! Moving samples through a shader without changing their bits. No API copies between memory and a multisampled target.

use blendcheck_oracle::{Api, ApiFamily, Encoding, Format, Rgba};

/// Returns the format of the view through which the samples of a target of `format` are written and read.
///
/// In Direct3D 12 it is the UINT format with the same channel layout, which involves no conversion. Without one it is the
/// linear form of `format`, whose conversion to f32 and back changes only the payload of a NaN in R11G11B10_FLOAT.
/// Direct3D 9 has no views.
pub fn get_transfer_format(api: Api, format: Format) -> Format {
    if api.family() == ApiFamily::D3d9 || format.is_integer() {
        return format;
    }
    let get_layout =
        |format: Format| format.channels().map(|channel| channel.map(|it| (it.offset, it.encoding.bit_count())));
    let is_match = |candidate: &Format| {
        matches!(candidate.first_encoding(), Encoding::Uint(_)) && get_layout(*candidate) == get_layout(format)
    };
    Format::INTEGER.into_iter().find(is_match).unwrap_or(format.to_linear())
}

/// Iterates over the shader outputs that store the pixels `bytes` in a view of `format`.
pub(crate) fn decode_samples(format: Format, bytes: &[u8]) -> impl Iterator<Item = Rgba> {
    bytes.chunks(format.bytes_per_pixel()).map(move |pixel| {
        let codes = format.read_codes(pixel, 0);
        if format.is_integer() {
            codes.map(|code| f32::from_bits(format.first_encoding().widen_integer(code)))
        } else {
            format.decode(codes)
        }
    })
}
