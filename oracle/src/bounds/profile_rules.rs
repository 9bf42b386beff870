//! The table of profiles: a row for each, and a column for each rule on which two of them differ.
//!
//! [`allowances`](super::allowances) applies the columns, and holds the rules that all profiles share. "VK" cites the
//! Vulkan specification by anchor, and "GL" the OpenGL 4.6 core specification. "Policy" marks this project's choice.

use super::allowances::{EITHER_NEIGHBOUR, HALF_STEP, SIX_TENTHS};
use super::precision::Tolerance;
use crate::Profile;

/// How f32 is converted to an f16, f11 or f10 target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NarrowConversion {
    /// Toward zero, so finite overflow gives the largest finite value (FS 3.2.2).
    TowardZero,
    /// Toward zero or within `narrow_float_step`, and overflow may give Inf (VK fundamentals-fp-conversion).
    AnyRounding,
}

/// Where Inf and NaN operands have a defined result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum NonFinite {
    /// Everywhere (FS 17.5).
    Judged,
    /// With blending off on a float target (VK fundamentals-fp-conversion), but not in arithmetic
    /// (VK fundamentals-floating-point). Policy: also from a shader without SignedZeroInfNanPreserve, as the runners'
    /// shaders contain no float arithmetic.
    JudgedInConversion,
    /// Nowhere (GL 2.3.4.1).
    Unjudged,
}

/// One profile's row.
#[derive(Debug)]
pub(crate) struct ProfileRules {
    pub name: &'static str,
    /// **Factor clamp.** Whether factors clamp to a fixed-point target's range: each permitted choice, the reference's
    /// first.
    pub factor_clamps: &'static [bool],
    /// Only the reference result is permitted. Of the columns below, only `non_finite` then applies.
    pub(super) is_reference_only: bool,
    /// **Fixed-point store.** The rounding tolerance of a store to a fixed-point channel.
    pub(super) fixed_store: Tolerance,
    /// **Float steps** on an f32 target.
    pub(super) f32_step: Tolerance,
    /// **Float steps** on an f16, f11 or f10 target.
    pub(super) narrow_float_step: Tolerance,
    /// **Narrow conversion.** How f32 is converted to an f16, f11 or f10 target.
    pub(super) narrow_conversion: NarrowConversion,
    /// **f32 denormals** flush in arithmetic and survive a move (FS 3.1.3.2). Otherwise any step may flush them.
    pub(super) defines_f32_denormals: bool,
    /// **Signed zero** propagates (FS 17.5). Otherwise either zero is permitted.
    pub(super) defines_sign_of_zero: bool,
    /// **Reordering** changes neither a zero's sign (FS 17.5) nor a value that has a multiplier of 1 and nothing added
    /// to it (FS 19.1.2).
    pub(super) reordering_keeps_identities: bool,
    /// **Range clamp** and **result clamp** on an f16, f11 or f10 target (FS 17.5).
    pub(super) may_clamp_to_float_range: bool,
    /// **Capped saturate.** SRC_ALPHA_SAT may be at most 1, as the D3D12_BLEND page says and FS 17.1 does not.
    pub(super) may_cap_saturate: bool,
    /// **Gamma-space blending**, on a device without D3DPMISCCAPS_POSTBLENDSRGBCONVERT (Direct3D 9's "Gamma" page).
    pub(super) may_blend_in_gamma_space: bool,
    /// **Non-finite values.** Where Inf and NaN operands have a defined result.
    pub(super) non_finite: NonFinite,
    /// **Integer range.** An output outside an integer channel's range is clamped (FS 3.2.3.13). Otherwise it is
    /// undefined (VK interfaces-fragmentoutput).
    pub(super) clamps_integer_outputs: bool,
    /// **Alpha-to-coverage** keeps no sample for NaN (FS 17.18). Otherwise it may keep any. Policy: every profile keeps
    /// none for 0 and all for 1, which Vulkan's text calls intended and its conformance suite requires.
    pub nan_alpha_removes_coverage: bool,
}

impl ProfileRules {
    #[inline(always)]
    pub(crate) const fn from_profile(profile: Profile) -> &'static Self {
        match profile {
            Profile::Exact => &EXACT,
            Profile::D3d12 => &D3D12,
            Profile::D3d9 => &D3D9,
            Profile::Vulkan => &VULKAN,
            Profile::OpenGl => &OPENGL,
            Profile::Metal => &METAL,
        }
    }
}

const EXACT: ProfileRules = ProfileRules { name: "exact", is_reference_only: true, ..D3D12 };

const D3D12: ProfileRules = ProfileRules {
    name: "d3d12",
    // On SNORM, 1 - x reaches 2 (FS 17.5).
    factor_clamps: &[false],
    is_reference_only: false,
    fixed_store: SIX_TENTHS,
    f32_step: HALF_STEP,
    narrow_float_step: SIX_TENTHS,
    narrow_conversion: NarrowConversion::TowardZero,
    defines_f32_denormals: true,
    defines_sign_of_zero: true,
    reordering_keeps_identities: true,
    may_clamp_to_float_range: true,
    may_cap_saturate: true,
    may_blend_in_gamma_space: false,
    non_finite: NonFinite::Judged,
    clamps_integer_outputs: true,
    nan_alpha_removes_coverage: true,
};

/// Policy throughout: Direct3D 12's precision, without the rules for special values that Direct3D 10 introduced.
const D3D9: ProfileRules = ProfileRules {
    name: "d3d9",
    narrow_conversion: NarrowConversion::AnyRounding,
    defines_f32_denormals: false,
    defines_sign_of_zero: false,
    reordering_keeps_identities: false,
    may_blend_in_gamma_space: true,
    non_finite: NonFinite::Unjudged,
    ..D3D12
};

const VULKAN: ProfileRules = ProfileRules {
    name: "vulkan",
    // VK framebuffer-blendoperations clamps. Policy: not clamping is permitted too, as the reference renderer of the
    // suite that certifies Vulkan and OpenGL drivers does not clamp (KhronosGroup/VK-GL-CTS issue 454).
    factor_clamps: &[true, false],
    is_reference_only: false,
    fixed_store: EITHER_NEIGHBOUR,
    f32_step: EITHER_NEIGHBOUR,
    narrow_float_step: EITHER_NEIGHBOUR,
    narrow_conversion: NarrowConversion::AnyRounding,
    // Policy for the next three fields, which the specification does not define.
    defines_f32_denormals: false,
    defines_sign_of_zero: false,
    reordering_keeps_identities: false,
    may_clamp_to_float_range: false,
    may_cap_saturate: false,
    may_blend_in_gamma_space: false,
    non_finite: NonFinite::JudgedInConversion,
    clamps_integer_outputs: false,
    nan_alpha_removes_coverage: false,
};

/// GL 2.3.4, 2.3.5 and 17.3.6 state the same clamps, precision and rounding as Vulkan.
const OPENGL: ProfileRules = ProfileRules { name: "opengl", non_finite: NonFinite::Unjudged, ..VULKAN };

/// Policy throughout: where Direct3D and Vulkan differ, both are permitted. The reference is Direct3D's.
const METAL: ProfileRules = ProfileRules {
    name: "metal",
    factor_clamps: &[false, true],
    may_clamp_to_float_range: true,
    may_cap_saturate: true,
    non_finite: NonFinite::Unjudged,
    ..VULKAN
};
