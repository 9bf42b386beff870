//! Colour write masks.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::CHANNEL_NAMES;
use crate::names::{NameError, deserialize_parsed, fold_without_prefix, parse_number};

/// The channels that a draw writes: R = 1, G = 2, B = 4, A = 8. Masked channels still feed the factors (FS 17.15).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WriteMask(u8);

impl WriteMask {
    /// Writes no channel.
    pub const NONE: Self = Self(0);
    /// Writes all four channels.
    pub const RGBA: Self = Self(0xf);

    /// The mask with these bits, if they are at most 15.
    pub const fn from_bits(bits: u32) -> Option<Self> {
        if bits <= 0xf { Some(Self(bits as u8)) } else { None }
    }

    /// The bits, as every API numbers them.
    pub const fn bits(self) -> u8 {
        self.0
    }

    /// All 16 masks.
    pub fn iter_all() -> impl Iterator<Item = Self> + Clone {
        (0..16).map(Self)
    }

    /// Whether the mask enables writes to the channel at index `channel`.
    pub const fn writes(self, channel: usize) -> bool {
        self.0 >> channel & 1 == 1
    }
}

impl fmt::Display for WriteMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NONE {
            return f.write_str("0");
        }
        (0..4).filter(|&channel| self.writes(channel)).try_for_each(|channel| f.write_str(CHANNEL_NAMES[channel]))
    }
}

impl FromStr for WriteMask {
    type Err = NameError;

    /// Reads letters, a number, or the headers' constants joined by `|`.
    fn from_str(text: &str) -> Result<Self, NameError> {
        let part = |part: &str| {
            let bare =
                fold_without_prefix(part, &["D3D12COLORWRITEENABLE", "D3D11COLORWRITEENABLE", "D3DCOLORWRITEENABLE"]);
            let letters = match bare.as_str() {
                "" => return None,
                "NONE" => "",
                "ALL" => "RGBA",
                "RED" | "GREEN" | "BLUE" | "ALPHA" => &bare[..1],
                letters => letters,
            };
            parse_number(part)
                .or_else(|| letters.chars().try_fold(0, |bits, letter| Some(bits | 1 << "RGBA".find(letter)?)))
        };
        let bits = text.split('|').try_fold(0, |bits, text| Some(bits | part(text)?));
        bits.and_then(Self::from_bits).ok_or_else(|| NameError {
            message: format!("unknown write mask `{}`", text.trim()),
            help: "write letters from `RGBA`, or a number from 0 to 15".into(),
        })
    }
}

impl Serialize for WriteMask {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { serializer.serialize_u8(self.0) }
    }
}

impl<'de> Deserialize<'de> for WriteMask {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return deserialize_parsed(deserializer);
        }
        Self::from_bits(u8::deserialize(deserializer)?.into()).ok_or_else(|| serde::de::Error::custom("mask over 15"))
    }
}
