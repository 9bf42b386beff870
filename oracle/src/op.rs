//! Blend operations: D3DBLENDOP and D3D12_BLEND_OP, which share their numbers.

use std::str::FromStr;

use crate::names::{NameError, find_by_name, fold_without_prefix, impl_name_traits, parse_number};

/// How the weighted source and destination combine (FS 17.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BlendOp {
    /// `S·Fs + D·Fd`
    Add,
    /// `S·Fs - D·Fd`
    Subtract,
    /// `D·Fd - S·Fs`
    RevSubtract,
    /// `min(S, D)`, without the factors.
    Min,
    /// `max(S, D)`, without the factors.
    Max,
}

impl BlendOp {
    /// Every operation, in order of number.
    pub const ALL: [Self; 5] = [Self::Add, Self::Subtract, Self::RevSubtract, Self::Min, Self::Max];

    /// The value in both APIs' headers.
    pub const fn number(self) -> u32 {
        self as u32 + 1
    }

    /// The operation with this value.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|op| op.number() == number)
    }

    /// The Direct3D 12 name, without its prefix.
    pub const fn name(self) -> &'static str {
        ["ADD", "SUBTRACT", "REV_SUBTRACT", "MIN", "MAX"][self as usize]
    }

    /// False for MIN and MAX, which ignore the factors.
    pub const fn uses_factors(self) -> bool {
        !matches!(self, Self::Min | Self::Max)
    }
}

impl FromStr for BlendOp {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        if let Some(op) = parse_number(text).and_then(Self::from_number) {
            return Ok(op);
        }
        let bare = fold_without_prefix(text, &["D3D12BLENDOP", "D3D11BLENDOP", "D3DBLENDOP"]);
        find_by_name("blend op", &bare, &Self::ALL, Self::name)
            .map_err(|error| error.with_original_text("blend op", text))
    }
}

impl_name_traits!(BlendOp);
