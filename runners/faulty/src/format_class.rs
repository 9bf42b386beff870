//! Properties of formats that catalogue entries depend on.

use blendcheck_oracle::Format;

/// The width of a format's widest channel.
pub(crate) fn get_widest_bits(format: Format) -> u32 {
    format.iter_stored_channels().map(|(_, channel)| channel.encoding.bit_count()).max().unwrap_or_default()
}

/// Whether `format` stores alpha.
pub(crate) fn has_alpha(format: Format) -> bool {
    format.channels()[blendcheck_oracle::ALPHA].is_some()
}

/// Whether `format` stores blue below red.
pub fn is_bgr(format: Format) -> bool {
    matches!(format.channels(), [Some(red), _, Some(blue), _] if blue.offset < red.offset)
}

pub(crate) fn is_float(format: Format) -> bool {
    format.is_float()
}

/// Whether `format` stores f16, f11 or f10.
pub(crate) fn is_narrow_float(format: Format) -> bool {
    is_float(format) && get_widest_bits(format) <= 16
}

/// Whether `format` is SNORM.
pub(crate) fn is_snorm(format: Format) -> bool {
    format.clamp_range().is_some_and(|(least, _)| least < 0.0)
}
