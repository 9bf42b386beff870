//! Recognizes the keys and formats of features that blendcheck does not test.

use blendcheck_oracle::{Api, ApiFamily, Format, NameError, fold_name, parse_number};

const DEPTH_AND_STENCIL: &str = "depth and stencil";
const SHARED_EXPONENT: &str = "the shared-exponent format RGB9E5";
const SHARED_EXPONENT_NAMES: &[&str] = &["R9G9B9E5", "RGB9E5", "E5B9G9R9", "SHAREDEXP"];

/// Each feature, with the substrings of a folded key that identify it.
const KEY_SUBSTRINGS: [(&str, &[&str]); 4] = [
    (
        DEPTH_AND_STENCIL,
        &["DEPTH", "STENCIL", "DSVFORMAT", "ZENABLE", "ZFUNC", "ZWRITE", "ZTEST", "FRONTFACE", "BACKFACE"],
    ),
    ("dithering", &["DITHER"]),
    ("the alpha test", &["ALPHATEST", "ALPHAREF", "ALPHAFUNC"]),
    (SHARED_EXPONENT, SHARED_EXPONENT_NAMES),
];

/// The error for a `key` that belongs to an unsupported feature.
pub(crate) fn describe_unsupported_key(key: &str) -> Option<NameError> {
    let folded = fold_name(key);
    let (feature, _) = KEY_SUBSTRINGS.iter().find(|(_, substrings)| contains_any(&folded, substrings))?;
    Some(make_unsupported_error("key", key, feature, "remove the key"))
}

/// Like [`Format::parse_in`], but a depth, stencil or RGB9E5 format is reported as not supported instead of unknown.
pub fn parse_format(api: Api, text: &str) -> Result<Format, NameError> {
    Format::parse_in(api, text).map_err(|error| match find_unsupported_format_feature(api, text) {
        Some(feature) => make_unsupported_error("format", text, feature, "choose another colour format"),
        None => error,
    })
}

fn find_unsupported_format_feature(api: Api, text: &str) -> Option<&'static str> {
    let folded = fold_name(text);
    match (api.family(), parse_number(text)) {
        (ApiFamily::Dxgi, Some(67)) => Some(SHARED_EXPONENT),
        (ApiFamily::Dxgi, Some(20 | 40 | 45 | 55))
        | (ApiFamily::D3d9, Some(70 | 71 | 73 | 75 | 77 | 79 | 80 | 82..=85)) => Some(DEPTH_AND_STENCIL),
        _ if contains_any(&folded, SHARED_EXPONENT_NAMES) => Some(SHARED_EXPONENT),
        _ if contains_any(&folded, &["D15", "D16", "D24", "D32", "DEPTH", "STENCIL"]) => Some(DEPTH_AND_STENCIL),
        _ => None,
    }
}

fn contains_any(text: &str, substrings: &[&str]) -> bool {
    substrings.iter().any(|substring| text.contains(substring))
}

fn make_unsupported_error(kind: &str, text: &str, feature: &str, help: &str) -> NameError {
    let message = format!("{kind} `{}` is not supported: blendcheck does not test {feature}", text.trim());
    NameError { message, help: help.into() }
}
