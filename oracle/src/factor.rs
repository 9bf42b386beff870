//! Blend factors: D3DBLEND and D3D12_BLEND, which share their numbers, in one table.

use std::str::FromStr;

use FactorFormula::{One, Saturate, Zero};
use Operand::{Constant, Destination, Source, Source1};

use crate::names::{NameError, fold_name, fold_without_prefix, impl_name_traits, parse_number};
use crate::{Api, ApiFamily};

/// A value that enters the blender.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The shader's output, S.
    Source,
    /// The shader's second output, S1.
    Source1,
    /// The render target, D.
    Destination,
    /// The blend constant, C.
    Constant,
}

/// What a factor evaluates to (FS 17.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FactorFormula {
    /// 0.
    Zero,
    /// 1.
    One,
    /// `min(S.a, 1 - D.a)` for colour, 1 for alpha.
    Saturate,
    /// One channel of an operand.
    Of {
        /// The operand that is read.
        operand: Operand,
        /// Whether the operand's alpha is read instead of the channel being blended.
        alpha: bool,
        /// Whether the factor is one minus the channel's value.
        inverse: bool,
    },
}

impl FactorFormula {
    /// One minus this formula, where that is a formula too.
    pub const fn complement(self) -> Option<Self> {
        match self {
            Self::Zero => Some(Self::One),
            Self::One => Some(Self::Zero),
            Self::Saturate => None,
            Self::Of { operand, alpha, inverse } => Some(Self::Of { operand, alpha, inverse: !inverse }),
        }
    }
}

const fn build_color_formula(operand: Operand) -> FactorFormula {
    FactorFormula::Of { operand, alpha: false, inverse: false }
}

const fn build_alpha_formula(operand: Operand) -> FactorFormula {
    FactorFormula::Of { operand, alpha: true, inverse: false }
}

const fn invert_formula(formula: FactorFormula) -> FactorFormula {
    match formula {
        FactorFormula::Of { operand, alpha, .. } => FactorFormula::Of { operand, alpha, inverse: true },
        other => other,
    }
}

struct Row {
    d3d12: Option<&'static str>,
    d3d9: Option<&'static str>,
    formula: FactorFormula,
}

macro_rules! factors {
    ($($variant:ident = $d3d12:expr, $d3d9:expr, $formula:expr;)*) => {
        /// A blend factor of either API. [`Factor::exists_in`] says which.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[expect(missing_docs, reason = "the variants are the headers' names")]
        pub enum Factor { $($variant),* }

        impl Factor {
            /// Every factor, in order of number.
            pub const ALL: [Self; 21] = [$(Self::$variant),*];
        }

        const TABLE: [Row; 21] = [$(Row { d3d12: $d3d12, d3d9: $d3d9, formula: $formula }),*];
    };
}

// In order of number, from 1: the D3D12_BLEND_ name, the D3DBLEND_ name, the meaning.
factors! {
    Zero = Some("ZERO"), Some("ZERO"), Zero;
    One = Some("ONE"), Some("ONE"), One;
    SrcColor = Some("SRC_COLOR"), Some("SRCCOLOR"), build_color_formula(Source);
    InvSrcColor = Some("INV_SRC_COLOR"), Some("INVSRCCOLOR"), invert_formula(build_color_formula(Source));
    SrcAlpha = Some("SRC_ALPHA"), Some("SRCALPHA"), build_alpha_formula(Source);
    InvSrcAlpha = Some("INV_SRC_ALPHA"), Some("INVSRCALPHA"), invert_formula(build_alpha_formula(Source));
    DestAlpha = Some("DEST_ALPHA"), Some("DESTALPHA"), build_alpha_formula(Destination);
    InvDestAlpha = Some("INV_DEST_ALPHA"), Some("INVDESTALPHA"), invert_formula(build_alpha_formula(Destination));
    DestColor = Some("DEST_COLOR"), Some("DESTCOLOR"), build_color_formula(Destination);
    InvDestColor = Some("INV_DEST_COLOR"), Some("INVDESTCOLOR"), invert_formula(build_color_formula(Destination));
    SrcAlphaSat = Some("SRC_ALPHA_SAT"), Some("SRCALPHASAT"), Saturate;
    BothSrcAlpha = None, Some("BOTHSRCALPHA"), build_alpha_formula(Source);
    BothInvSrcAlpha = None, Some("BOTHINVSRCALPHA"), invert_formula(build_alpha_formula(Source));
    BlendFactor = Some("BLEND_FACTOR"), Some("BLENDFACTOR"), build_color_formula(Constant);
    InvBlendFactor = Some("INV_BLEND_FACTOR"), Some("INVBLENDFACTOR"), invert_formula(build_color_formula(Constant));
    Src1Color = Some("SRC1_COLOR"), Some("SRCCOLOR2"), build_color_formula(Source1);
    InvSrc1Color = Some("INV_SRC1_COLOR"), Some("INVSRCCOLOR2"), invert_formula(build_color_formula(Source1));
    Src1Alpha = Some("SRC1_ALPHA"), None, build_alpha_formula(Source1);
    InvSrc1Alpha = Some("INV_SRC1_ALPHA"), None, invert_formula(build_alpha_formula(Source1));
    AlphaFactor = Some("ALPHA_FACTOR"), None, build_alpha_formula(Constant);
    InvAlphaFactor = Some("INV_ALPHA_FACTOR"), None, invert_formula(build_alpha_formula(Constant));
}

const FORCE_DWORD: u32 = 0x7fff_ffff;

impl Factor {
    const fn get_row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// The value in both APIs' headers.
    pub const fn number(self) -> u32 {
        self as u32 + 1
    }

    /// The factor with this value.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number.checked_sub(1)? as usize).copied()
    }

    /// The Direct3D 12 name without its prefix, or the Direct3D 9 name where there is none.
    pub fn name(self) -> &'static str {
        self.get_name_in(Api::D3d12)
    }

    /// The name as `api` spells it, or as the other API does where `api` has none.
    pub fn get_name_in(self, api: Api) -> &'static str {
        let Row { d3d12, d3d9, .. } = *self.get_row();
        let name = match api.family() {
            ApiFamily::D3d9 => d3d9.or(d3d12),
            ApiFamily::Dxgi => d3d12.or(d3d9),
        };
        name.unwrap_or_default()
    }

    /// Whether `api`'s header defines this value.
    pub const fn exists_in(self, api: Api) -> bool {
        match api {
            Api::D3d9 => self.get_row().d3d9.is_some() && !self.reads_operand(Source1),
            Api::D3d9Ex => self.get_row().d3d9.is_some(),
            Api::D3d12 => self.get_row().d3d12.is_some(),
        }
    }

    /// What the factor evaluates to. For BOTH* this is the source factor that it sets.
    pub const fn formula(self) -> FactorFormula {
        self.get_row().formula
    }

    /// Whether the factor's value depends on `operand`.
    pub const fn reads_operand(self, operand: Operand) -> bool {
        match self.formula() {
            Zero | One => false,
            Saturate => matches!(operand, Source | Destination),
            FactorFormula::Of { operand: read, .. } => read as u8 == operand as u8,
        }
    }

    /// For BOTHSRCALPHA and BOTHINVSRCALPHA, the source and destination factors that they stand for.
    pub const fn expand_both_factor(self) -> Option<(Self, Self)> {
        match self {
            Self::BothSrcAlpha => Some((Self::SrcAlpha, Self::InvSrcAlpha)),
            Self::BothInvSrcAlpha => Some((Self::InvSrcAlpha, Self::SrcAlpha)),
            _ => None,
        }
    }

    /// Whether the name ends in _COLOR, which bars it from Direct3D 12's alpha slots (FS 17.2).
    pub const fn is_color(self) -> bool {
        matches!(self.formula(), FactorFormula::Of { operand: Source | Source1 | Destination, alpha: false, .. })
    }

    /// The factor that means the same on the alpha channel and is legal in every API's alpha slots.
    pub const fn to_alpha_factor(self) -> Self {
        match self {
            Self::SrcColor => Self::SrcAlpha,
            Self::InvSrcColor => Self::InvSrcAlpha,
            Self::DestColor => Self::DestAlpha,
            Self::InvDestColor => Self::InvDestAlpha,
            Self::Src1Color => Self::Src1Alpha,
            Self::InvSrc1Color => Self::InvSrc1Alpha,
            other => other,
        }
    }
}

impl FromStr for Factor {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let bare = fold_without_prefix(text, &["D3D12BLEND", "D3D11BLEND", "D3DBLEND"]);
        if bare == "FORCEDWORD" || parse_number(text) == Some(FORCE_DWORD) {
            return Err(NameError {
                message: "FORCE_DWORD is not a blend factor: it only fixes the enum's size".into(),
                help: "use a factor such as `ONE` or `SRC_ALPHA`".into(),
            });
        }
        let spelled =
            |factor: &Self| [Api::D3d12, Api::D3d9].iter().any(|&api| fold_name(factor.get_name_in(api)) == bare);
        parse_number(text).and_then(Self::from_number).or_else(|| Self::ALL.into_iter().find(spelled)).ok_or_else(
            || {
                NameError::unknown("blend factor", &bare, Self::ALL.map(Self::name))
                    .with_original_text("blend factor", text)
            },
        )
    }
}

impl_name_traits!(Factor);
