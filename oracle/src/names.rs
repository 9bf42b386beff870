//! Parses user-supplied names: any case, any separators, with or without the header's prefix, or as a number.

use itertools::Itertools;

/// The error for text that is not a valid name of the expected kind.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct NameError {
    /// The error message.
    pub message: String,
    /// The suggested correction.
    pub help: String,
}

impl NameError {
    /// `text` is none of `names`; suggests the nearest, or lists them all.
    pub fn unknown<'a>(kind: &str, text: &str, names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = names.into_iter().collect_vec();
        let folded_text = fold_name(text);
        let nearest = names
            .iter()
            .map(|name| (strsim::normalized_damerau_levenshtein(&folded_text, &fold_name(name)), name))
            .filter(|(similarity, _)| *similarity >= 0.6)
            .min_by(|a, b| b.0.total_cmp(&a.0));
        let help = match nearest {
            Some((_, name)) => format!("did you mean `{name}`?"),
            None => format!("choose from {}", names.iter().join(", ")),
        };
        Self { message: format!("unknown {kind} `{}`", text.trim()), help }
    }

    /// The same error, with a message that quotes the original `text`.
    pub(crate) fn with_original_text(self, kind: &str, text: &str) -> Self {
        Self { message: format!("unknown {kind} `{}`", text.trim()), ..self }
    }
}

/// Upper case without separators, so that `src_alpha`, `SrcAlpha` and `SRCALPHA` compare equal.
pub fn fold_name(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-')).map(|c| c.to_ascii_uppercase()).collect()
}

/// [`fold_name`], less the first of the folded `prefixes` that the text starts with.
pub(crate) fn fold_without_prefix(text: &str, prefixes: &[&str]) -> String {
    let folded = fold_name(text);
    prefixes.iter().find_map(|prefix| folded.strip_prefix(prefix)).map_or_else(|| folded.clone(), str::to_owned)
}

/// A decimal or `0x` number.
pub fn parse_number(text: &str) -> Option<u32> {
    let text = text.trim().to_ascii_lowercase();
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
}

/// The element of `all` that `text` names.
pub(crate) fn find_by_name<T: Copy>(
    kind: &str,
    text: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, NameError> {
    let folded_text = fold_name(text);
    let mut all = all.iter().copied();
    let names = all.clone().map(name);
    all.find(|&item| fold_name(name(item)) == folded_text).ok_or_else(|| NameError::unknown(kind, text, names))
}

/// `Display` and serde for an enum with `ALL`, `name` and `FromStr`: a name in text formats, an index in binary ones.
macro_rules! impl_name_traits {
    ($type:ty) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if serializer.is_human_readable() {
                    serializer.serialize_str(self.name())
                } else {
                    serializer.serialize_u8(*self as u8)
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return $crate::names::deserialize_parsed(deserializer);
                }
                let index = usize::from(u8::deserialize(deserializer)?);
                Self::ALL.get(index).copied().ok_or_else(|| serde::de::Error::custom("index out of range"))
            }
        }
    };
}
pub(crate) use impl_name_traits;

pub(crate) fn deserialize_parsed<'de, D: serde::Deserializer<'de>, T: std::str::FromStr<Err = NameError>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let text: String = serde::Deserialize::deserialize(deserializer)?;
    text.parse().map_err(|error: NameError| serde::de::Error::custom(format!("{error}: {}", error.help)))
}
