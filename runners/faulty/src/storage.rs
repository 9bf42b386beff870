//! A target that a blender holds in a wider UNORM format from the upload to the readback.

use blendcheck_oracle::{Encoding, Format, Target};

/// `target` in another UNORM `format` with the same channels. An alpha that only `format` has is 1.
pub(crate) fn convert_target(target: &Target, format: Format) -> Target {
    let pixel_count = target.bytes.len() / target.format.bytes_per_pixel();
    let mut bytes = vec![0; pixel_count * format.bytes_per_pixel()];
    for pixel in 0..pixel_count {
        let (original, mut codes) = (target.format.read_codes(&target.bytes, pixel), format.encode([1.0; 4]));
        for ((index, from), (_, to)) in target.format.iter_stored_channels().zip(format.iter_stored_channels()) {
            codes[index] = convert_code(original[index], from.encoding, to.encoding);
        }
        format.write_codes(&mut bytes, pixel, codes);
    }
    Target { format, bytes }
}

/// Up to twice the width, widens by repeating the high bits, as Mesa's texture transfers do. Otherwise takes the
/// nearest code.
pub(crate) fn convert_code(code: u32, from: Encoding, to: Encoding) -> u32 {
    match to.bit_count().checked_sub(from.bit_count()).filter(|&added_bits| added_bits <= from.bit_count()) {
        Some(added_bits) => code << added_bits | code >> (from.bit_count() - added_bits),
        None => to.encode(from.decode(code)),
    }
}
