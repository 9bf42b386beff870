//! Every way in which a profile lets a result differ from the reference, each with its source.
//!
//! "VK" cites the Vulkan specification by anchor. "Policy" marks this project's choice where the texts are silent or
//! conflict. [`ProfileRules`] says which profile has which rule, and `docs/numeric-model.md` explains the rules under
//! the same names.

use super::precision::{FixedGrid, FloatGrid, Precision, Tolerance};
use super::profile_rules::{NarrowConversion, NonFinite, ProfileRules};
use crate::{ALPHA, BlendOp, Encoding, FactorFormula, ResolvedBlend};

/// Round to nearest: f32 addition and multiplication (FS 3.1.3.1).
pub(super) const HALF_STEP: Tolerance = Tolerance(5);
/// Conversion to fixed point (FS 3.2.3.4, 3.2.3.6, 3.2.3.8) and fused f16 arithmetic (FS 3.1.5). Policy: also each
/// rounding inside a fixed-point blender, of which FS 17.5 gives only the precision.
pub(super) const SIX_TENTHS: Tolerance = Tolerance(6);
/// Vulkan leaves the rounding mode open (VK fundamentals-fpfixedconv, fundamentals-fp-conversion). Policy: the f32
/// nearest to a code's value counts as that code, which has to be stored exactly.
pub(super) const EITHER_NEIGHBOUR: Tolerance = Tolerance(10);

/// **sRGB load.** Half a code on the sRGB side, with 0 and 1 exact (FS 3.2.3.7). Policy: the same for the other APIs,
/// which give no bound.
pub(super) const SRGB_LOAD: Tolerance = HALF_STEP;

/// **sRGB precision.** Policy: as fixed point, linear values need 12 bits to be as precise as sRGB's darkest codes.
const SRGB_LINEAR_STEPS: u32 = (1 << 12) - 1;

/// How many fixed-point widths, from the target's own, are followed exactly. One error bound covers all wider ones.
const EXACT_WIDTH_COUNT: u32 = 5;

/// The handling of f32 denormals.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Denormals {
    /// Denormal inputs and results of arithmetic flush; a constant or a fused product may keep one (FS 3.1.3.2).
    Flushed,
    /// Denormals are preserved.
    Kept,
    /// Each step may flush denormals.
    Either,
}

/// The clamp or conversion applied to operands before blending.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum InputConversion {
    /// As in the reference: on a fixed-point target they clamp (FS 17.5). **NaN clamp.** Policy: NaN clamps to 0, as
    /// in the conversion to that target (FS 3.2.3.6).
    Plain,
    /// **Late NaN.** NaN survives that clamp, and becomes 0 at the store. FS 17.5 and 3.2.3.6 do not choose.
    LateNan,
    /// **Range clamp.** They clamp to the finite range of an f16, f11 or f10 target, which is optional (FS 17.5).
    FloatRange,
    /// The same clamp, if that range includes Inf. It then changes only negative operands on f11 and f10.
    NonNegative,
    /// **sRGB operands.** S, S1 and C are held as the target's codes: colour as sRGB, alpha in 8 bits. Policy: this is
    /// what the target's own precision (FS 17.5) means for sRGB.
    SrgbCodes,
}

/// One way to read the specification where it offers a choice that is not a matter of precision.
#[derive(Debug, Clone, Copy)]
pub(super) struct SpecInterpretation {
    pub input_conversion: InputConversion,
    pub denormals: Denormals,
    /// **Capped saturate.** SRC_ALPHA_SAT is at most 1.
    pub caps_saturate: bool,
    /// **Factor clamp.** `1 - x` is at most 1.
    pub clamps_factors: bool,
}

/// The rules for one channel of one draw.
#[derive(Debug, Clone, Copy)]
pub(super) struct Allowances {
    pub profile: &'static ProfileRules,
    pub resolved: ResolvedBlend,
    pub index: usize,
    pub encoding: Encoding,
}

impl Allowances {
    fn is_float(&self) -> bool {
        self.encoding.is_float()
    }

    fn is_narrow_float(&self) -> bool {
        matches!(self.encoding, Encoding::Float10 | Encoding::Float11 | Encoding::Float16)
    }

    /// The operation, or `None` with blending off.
    pub(super) fn get_op(&self) -> Option<BlendOp> {
        self.resolved.blend.enable.then_some(self.resolved.get_equation(self.index).op)
    }

    /// The source's and the destination's factor, where they apply.
    pub(super) fn get_factor_formulas(&self) -> Option<[FactorFormula; 2]> {
        let equation = self.resolved.get_equation(self.index);
        let for_channel = |formula| {
            if formula == FactorFormula::Saturate && self.index == ALPHA { FactorFormula::One } else { formula }
        };
        self.get_op()?.uses_factors().then(|| [equation.src.formula(), equation.dest.formula()].map(for_channel))
    }

    /// **Float steps**, on a float target.
    pub(super) fn build_float_grid(&self) -> FloatGrid {
        let tolerance = if self.is_narrow_float() { self.profile.narrow_float_step } else { self.profile.f32_step };
        FloatGrid::new(self.encoding, tolerance)
    }

    /// The precisions that the channel may be computed in.
    pub(super) fn list_precisions(&self) -> Vec<Precision> {
        match (self.get_op(), self.is_float()) {
            (Some(_), true) => vec![Precision::Float(self.build_float_grid())],
            (Some(_), false) => self.list_fixed_point_precisions(),
            (None, true) if self.conversion_may_round_up() => vec![Precision::Float(self.build_float_grid())],
            (None, true) => vec![Precision::Exact],
            // **Blending off.** Channels under 8 bits may pass through a wider format (FS 17.5).
            (None, false) if self.encoding.bit_count() < 8 => self.list_fixed_point_precisions(),
            // **f16 export.** Policy: AMD's shaders hand every channel of up to 11 bits to the output merger as f16,
            // rounded toward zero, with blending on or off (Mesa, `ac_choose_spi_color_formats`).
            (None, false) if self.fits_in_f16() => vec![Precision::TruncatedF16],
            (None, false) => vec![Precision::Exact],
        }
    }

    /// Below 1, f16's steps are at most 2^-11.
    fn fits_in_f16(&self) -> bool {
        self.encoding.max_code() <= 1 << 11
    }

    /// **Working precision.** Anything from the target's own up to f32 (FS 17.5; VK framebuffer-blending).
    ///
    /// Policy: the target's own is that of the channel being written, for its factors too. So a blender may not round
    /// S.a to the one bit of a 5551 alpha before it multiplies 5-bit colour.
    fn list_fixed_point_precisions(&self) -> Vec<Precision> {
        let own = if self.encoding == Encoding::Srgb8 { SRGB_LINEAR_STEPS } else { self.encoding.max_code() };
        let steps = |extra_bits: u32| ((own + 1) << extra_bits) - 1;
        let mut precisions = vec![
            Precision::Fixed(FixedGrid::new(own, self.profile.fixed_store)),
            Precision::Within(f64::from(SIX_TENTHS.0) / 10.0 / f64::from(steps(EXACT_WIDTH_COUNT))),
        ];
        let wider = (1..EXACT_WIDTH_COUNT).map(|extra_bits| FixedGrid::new(steps(extra_bits), SIX_TENTHS));
        precisions.extend(wider.map(Precision::Fixed));
        if self.fits_in_f16() {
            precisions.push(Precision::Float(FloatGrid::new(Encoding::Float16, SIX_TENTHS)));
        }
        precisions
    }

    /// Every combination of the choices that this channel has, the reference's first.
    pub(super) fn list_interpretations(&self) -> Vec<SpecInterpretation> {
        let blends = self.get_op().is_some();
        let conversions = [
            (InputConversion::Plain, true),
            (InputConversion::LateNan, blends && !self.is_float()),
            (InputConversion::FloatRange, self.may_clamp_to_float_range()),
            (InputConversion::NonNegative, self.may_clamp_to_float_range() && self.encoding != Encoding::Float16),
            (InputConversion::SrgbCodes, blends && self.encoding == Encoding::Srgb8),
        ];
        let conversions = conversions.into_iter().filter_map(|(conversion, applies)| applies.then_some(conversion));
        let has_weight = |test: fn(&FactorFormula) -> bool| {
            self.get_factor_formulas().is_some_and(|weights| weights.iter().any(test))
        };
        let saturate_exceeds_one = self.is_float() && has_weight(|formula| *formula == FactorFormula::Saturate);
        let caps: &[bool] =
            if saturate_exceeds_one && self.profile.may_cap_saturate { &[false, true] } else { &[false] };
        let factor_exceeds_one = matches!(self.encoding, Encoding::Snorm(_))
            && has_weight(|formula| matches!(formula, FactorFormula::Of { inverse: true, .. }));
        let clamps = if factor_exceeds_one { self.profile.factor_clamps } else { &[false] };
        itertools::iproduct!(conversions, self.list_denormal_modes(), caps, clamps)
            .map(|(input_conversion, &denormals, &caps_saturate, &clamps_factors)| SpecInterpretation {
                input_conversion,
                denormals,
                caps_saturate,
                clamps_factors,
            })
            .collect()
    }

    /// **f32 denormals.** Where they are defined, they flush in arithmetic, survive a move, and may do either in MIN
    /// and MAX (FS 3.1.3.2). Narrower floats keep theirs (FS 3.1.5, 3.1.6; VK framebuffer-blending's "dynamic range";
    /// policy for the other APIs), and no f32 denormal survives conversion to them.
    fn list_denormal_modes(&self) -> &'static [Denormals] {
        match (self.profile.defines_f32_denormals, self.get_op()) {
            _ if self.encoding != Encoding::Float32 => &[Denormals::Kept],
            (true, None) => &[Denormals::Kept],
            (_, None | Some(BlendOp::Min | BlendOp::Max)) => &[Denormals::Flushed, Denormals::Kept],
            (true, Some(_)) => &[Denormals::Flushed],
            (false, Some(_)) => &[Denormals::Either],
        }
    }

    /// **Source copy.** ONE,ZERO with ADD or SUBTRACT may store the source on a float target as blending off does.
    /// FS 19.1.2 asks for that; FS 3.1.3.2 flushes a denormal, and FS 17.5 lets the destination's NaN and sign
    /// through the ZERO.
    pub(super) fn may_copy_source(&self) -> bool {
        self.is_float()
            && matches!(self.get_op(), Some(BlendOp::Add | BlendOp::Subtract))
            && self.get_factor_formulas() == Some([FactorFormula::One, FactorFormula::Zero])
    }

    /// **Signed zero.** Whether the sign of a zero result is ignored.
    pub(super) fn ignores_sign_of_zero(&self) -> bool {
        !self.profile.defines_sign_of_zero && matches!(self.encoding, Encoding::Float16 | Encoding::Float32)
    }

    /// **Range clamp** and **result clamp.** FS 17.5 does not say whether the clamp of the result to an f16, f11 or f10
    /// target's range touches Inf.
    pub(super) fn may_clamp_to_float_range(&self) -> bool {
        self.profile.may_clamp_to_float_range && self.is_narrow_float() && self.get_op().is_some()
    }

    /// **Narrow conversion.** Whether the conversion may round away from zero, and so overflow to Inf.
    pub(super) fn conversion_may_round_up(&self) -> bool {
        self.profile.narrow_conversion == NarrowConversion::AnyRounding && self.is_narrow_float()
    }

    /// **Non-finite values.** Whether Inf and NaN among the operands leave the channel unjudged.
    pub(super) fn leaves_non_finite_unjudged(&self) -> bool {
        match self.profile.non_finite {
            NonFinite::Judged => false,
            NonFinite::JudgedInConversion => self.get_op().is_some() || !self.is_float(),
            NonFinite::Unjudged => true,
        }
    }
}
