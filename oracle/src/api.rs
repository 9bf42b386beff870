//! The APIs whose blending is described.

use std::str::FromStr;

use crate::names::{NameError, find_by_name, impl_name_traits};
use crate::{Encoding, Format, MAX_TARGETS, Profile, Rgba};

/// The API whose names and rules a blend state uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Api {
    /// Direct3D 9.
    D3d9,
    /// Direct3D 9Ex, which adds dual-source blending.
    D3d9Ex,
    /// Direct3D 12.
    D3d12,
}

/// A group of APIs that share their enum names and numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ApiFamily {
    /// D3DBLEND, D3DFORMAT and render states.
    D3d9,
    /// D3D12_BLEND, DXGI_FORMAT and a blend description.
    Dxgi,
}

/// How an API's blend state differs from the others'.
#[derive(Debug)]
pub struct ApiRules {
    name: &'static str,
    /// The API family, which determines the enum names and numbers.
    pub family: ApiFamily,
    /// How many render targets one draw can write.
    pub max_targets: usize,
    /// The profile that describes its numerics.
    pub profile: Profile,
    /// Whether it has D3DRS_SRGBWRITEENABLE in place of sRGB formats.
    pub has_srgb_write: bool,
    /// Whether it has D3DRS_SEPARATEALPHABLENDENABLE. Without that switch, alpha always has its own equation.
    pub has_separate_alpha: bool,
    /// Whether it has IndependentBlendEnable. Without that switch, targets share equations and have their own write masks.
    pub has_independent_blend: bool,
    /// Whether the blend constant is a D3DCOLOR, and not four floats.
    pub has_d3dcolor_constant: bool,
    /// Whether a `*_COLOR` factor is valid in an alpha slot.
    pub allows_color_in_alpha_slot: bool,
    /// Whether the second source's alpha is defined.
    pub defines_source1_alpha: bool,
    /// Whether it has logic ops, alpha-to-coverage, a shader coverage output and views that cast a target's format.
    pub has_dxgi_output_merger: bool,
    /// Whether a shader can read single samples. Without that, a multisampled target is judged through its resolve.
    pub can_read_samples: bool,
    /// Whether the sample mask applies to a single-sampled target (FS 17.17).
    pub masks_single_sample: bool,
}

const D3D9_RULES: ApiRules = ApiRules {
    name: "d3d9",
    family: ApiFamily::D3d9,
    max_targets: 4,
    profile: Profile::D3d9,
    has_srgb_write: true,
    has_separate_alpha: true,
    has_independent_blend: false,
    has_d3dcolor_constant: true,
    allows_color_in_alpha_slot: true,
    defines_source1_alpha: false,
    has_dxgi_output_merger: false,
    can_read_samples: false,
    masks_single_sample: false,
};

const D3D12_RULES: ApiRules = ApiRules {
    name: "d3d12",
    family: ApiFamily::Dxgi,
    max_targets: MAX_TARGETS,
    profile: Profile::D3d12,
    has_srgb_write: false,
    has_separate_alpha: false,
    has_independent_blend: true,
    has_d3dcolor_constant: false,
    allows_color_in_alpha_slot: false,
    defines_source1_alpha: true,
    has_dxgi_output_merger: true,
    can_read_samples: true,
    masks_single_sample: true,
};

impl Api {
    /// Every API.
    pub const ALL: [Self; 3] = [Self::D3d9, Self::D3d9Ex, Self::D3d12];

    /// The API's row of the table of differences.
    pub const fn rules(self) -> &'static ApiRules {
        match self {
            Self::D3d9 => &D3D9_RULES,
            Self::D3d9Ex => &ApiRules { name: "d3d9ex", ..D3D9_RULES },
            Self::D3d12 => &D3D12_RULES,
        }
    }

    /// The name in case files and state names.
    pub const fn name(self) -> &'static str {
        self.rules().name
    }

    /// The API family, which determines the enum names and numbers.
    pub const fn family(self) -> ApiFamily {
        self.rules().family
    }

    /// How many render targets one draw can write.
    pub const fn max_targets(self) -> usize {
        self.rules().max_targets
    }

    /// The blend constant that setting `constant` gives: the nearest D3DCOLOR in an API that has one.
    pub fn quantize_constant(self, constant: Rgba) -> Rgba {
        let quantize = |value| Encoding::Unorm(8).decode(Encoding::Unorm(8).encode(value));
        if self.rules().has_d3dcolor_constant { constant.map(quantize) } else { constant }
    }

    /// How the API addresses a target of `format`: the format that it binds, and whether SRGBWRITEENABLE is on.
    pub fn split_srgb(self, format: Format) -> (Format, bool) {
        if self.rules().has_srgb_write && format.is_srgb() { (format.to_linear(), true) } else { (format, false) }
    }
}

impl FromStr for Api {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        find_by_name("API", text, &Self::ALL, Self::name)
    }
}

impl_name_traits!(Api);
