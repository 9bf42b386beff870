//! Profiles: the sets of numeric rules that a result is judged by.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::bounds::ProfileRules;
use crate::names::{NameError, find_by_name, impl_name_traits};

/// One API's numeric rules.
///
/// Binary formats store a profile as its index in [`Profile::ALL`], so a new one goes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Profile {
    /// Only the reference result.
    Exact,
    /// The Direct3D 11.3 functional specification, which Direct3D 12 inherits.
    D3d12,
    /// Project policy, as Direct3D 9 states no numerics: `D3d12`'s precision, with NaN and Inf not judged.
    D3d9,
    /// The Vulkan specification.
    Vulkan,
    /// The OpenGL 4.6 and OpenGL ES 3.2 specifications.
    OpenGl,
    /// Project policy, as Metal states no bounds for blending: the tolerances of both Direct3D and Vulkan.
    Metal,
}

impl Profile {
    /// Every profile.
    pub const ALL: [Self; 6] = [Self::Exact, Self::D3d12, Self::D3d9, Self::Vulkan, Self::OpenGl, Self::Metal];

    /// The name on the command line.
    pub const fn name(self) -> &'static str {
        ProfileRules::from_profile(self).name
    }

    /// Whether the profile's reference clamps factors to a fixed-point target's range, which changes results on SNORM.
    #[inline(always)]
    pub const fn reference_clamps_factors(self) -> bool {
        ProfileRules::from_profile(self).factor_clamps[0]
    }
}

impl FromStr for Profile {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        find_by_name("profile", text, &Self::ALL, Self::name)
    }
}

impl_name_traits!(Profile);

/// A profile, and the one device capability that affects its permitted results.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rules {
    /// The profile whose numeric rules apply.
    pub profile: Profile,
    /// D3DPMISCCAPS_POSTBLENDSRGBCONVERT. Without it, the `d3d9` profile also permits blending sRGB in gamma space.
    pub post_blend_srgb: bool,
}

impl From<Profile> for Rules {
    fn from(profile: Profile) -> Self {
        Self { profile, post_blend_srgb: true }
    }
}
