//! Replaces factors that a backend does not support with factors of equal value.

use blendcheck_oracle::{ALPHA, Equation, Factor, Operand, Rgba, Slot, TargetBlend};
use blendcheck_runners::Capability;

use crate::Features;

/// One target's blend state, using only factors that the backend supports.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LoweredBlend {
    pub(crate) blend: TargetBlend,
    /// The blend constant that the colour equation requires, if any. No rewrite changes the constant's alpha.
    pub(crate) constant: Option<Rgba>,
    /// The value that the second source must hold in R, G and B, if it is used to emulate ALPHA_FACTOR.
    pub(crate) source1_color: Option<f32>,
}

/// Rewrites the factors of `blend` that `features` does not support. The error is the missing capability.
pub(crate) fn lower_blend(blend: TargetBlend, constant: Rgba, features: &Features) -> Result<LoweredBlend, Capability> {
    let blend = remove_unsupported_unused_factors(blend, features);
    let mut lowered = LoweredBlend {
        blend,
        constant: (blend.enable && blend.color.reads_operand(Operand::Constant)).then_some(constant),
        source1_color: None,
    };
    if !features.alpha_factor {
        lowered.replace_alpha_factor(constant);
    }
    if lowered.blend.reads_operand(Operand::Source1) && !features.dual_source {
        return Err(Capability::DualSource);
    }
    Ok(lowered)
}

fn remove_unsupported_unused_factors(mut blend: TargetBlend, features: &Features) -> TargetBlend {
    let is_unsupported = |factor: Factor| {
        factor.reads_operand(Operand::Source1) && !features.dual_source
            || is_alpha_factor(factor) && !features.alpha_factor
    };
    if !blend.enable
        && (!features.allows_unused_factors || Slot::ALL.iter().any(|&slot| is_unsupported(blend.get_factor(slot))))
    {
        return TargetBlend { write_mask: blend.write_mask, ..TargetBlend::DEFAULT };
    }
    for equation in [&mut blend.color, &mut blend.alpha] {
        if !features.allows_unused_factors && !equation.op.uses_factors() {
            *equation = Equation::new(Factor::One, Factor::One, equation.op);
        }
    }
    blend
}

impl LoweredBlend {
    /// Replaces ALPHA_FACTOR with BLEND_FACTOR, and broadcasts the constant's alpha to all its channels. If the other
    /// colour slot needs the constant's colour, the alpha is passed in the second source's colour instead, which is
    /// free because both colour slots read the constant.
    fn replace_alpha_factor(&mut self, constant: Rgba) {
        const BLEND_FACTOR: [Factor; 2] = [Factor::BlendFactor, Factor::InvBlendFactor];
        let TargetBlend { color, alpha, .. } = &mut self.blend;
        *alpha = replace_alpha_factors_with(*alpha, BLEND_FACTOR);
        let slots = [color.src, color.dest];
        if !slots.into_iter().any(is_alpha_factor) {
            return;
        }
        let broadcast_alpha = [constant[ALPHA]; 4];
        if slots.iter().any(|factor| BLEND_FACTOR.contains(factor)) && !are_bitwise_equal(constant, broadcast_alpha) {
            *color = replace_alpha_factors_with(*color, [Factor::Src1Color, Factor::InvSrc1Color]);
            self.source1_color = Some(constant[ALPHA]);
        } else {
            *color = replace_alpha_factors_with(*color, BLEND_FACTOR);
            self.constant = Some(broadcast_alpha);
        }
    }
}

fn is_alpha_factor(factor: Factor) -> bool {
    matches!(factor, Factor::AlphaFactor | Factor::InvAlphaFactor)
}

fn replace_alpha_factors_with(equation: Equation, [plain, inverse]: [Factor; 2]) -> Equation {
    let replace = |factor| match factor {
        Factor::AlphaFactor => plain,
        Factor::InvAlphaFactor => inverse,
        other => other,
    };
    Equation::new(replace(equation.src), replace(equation.dest), equation.op)
}

pub(crate) fn are_bitwise_equal(a: Rgba, b: Rgba) -> bool {
    a.map(f32::to_bits) == b.map(f32::to_bits)
}
