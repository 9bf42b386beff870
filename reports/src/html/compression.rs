//! Encodes data for embedding in the page. In base64, no text from a case file or a driver can close its element.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// Higher levels take twice as long, and save only a few percent.
const COMPRESSION_LEVEL: u8 = 4;

/// Compresses `bytes` with zlib and encodes them in base64. The script's `decompressElement` is the inverse.
pub(super) fn compress_to_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, COMPRESSION_LEVEL))
}
