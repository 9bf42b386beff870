//! Which jobs require dual-source blending.

use blendcheck_oracle::{ALPHA, Equation, Factor, Format, Job, Operand, ResolvedBlend, Rgba};

/// How a runner that translates blend states uses the second source.
///
/// With the default, a job requires dual-source blending exactly if a blended target has a SRC1 factor.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct DualSourceUsage {
    /// The unused factors of MIN and MAX are removed, so SRC1 factors there require nothing.
    pub removes_min_max_factors: bool,
    /// The colour equation is removed on A8_UNORM, so SRC1 factors there require nothing.
    pub removes_a8_color_equation: bool,
    /// ALPHA_FACTOR is emulated. In a colour equation that also has BLEND_FACTOR, the emulation passes the constant's
    /// alpha in the second source, unless all four channels of the constant are equal.
    pub emulates_alpha_factor: bool,
}

impl DualSourceUsage {
    pub(super) fn is_required_by(self, job: &Job) -> bool {
        job.draws.iter().any(|draw| {
            let mut targets = job.iter_formats().enumerate();
            targets.any(|(index, format)| {
                self.is_required_by_target(draw.state.resolve_target(index, format), draw.constant)
            })
        })
    }

    fn is_required_by_target(self, ResolvedBlend { format, blend }: ResolvedBlend, constant: Rgba) -> bool {
        if !blend.enable {
            return false;
        }
        if self.keeps_factors(blend.alpha) && blend.alpha.reads_operand(Operand::Source1) {
            return true;
        }
        if !self.keeps_factors(blend.color) || self.removes_a8_color_equation && format == Format::A8Unorm {
            return false;
        }
        blend.color.reads_operand(Operand::Source1)
            || self.emulates_alpha_factor && mixes_constant_factors(blend.color) && !has_equal_channels(constant)
    }

    fn keeps_factors(self, equation: Equation) -> bool {
        equation.op.uses_factors() || !self.removes_min_max_factors
    }
}

/// Returns true if one factor of `equation` reads the constant's alpha and the other its colour.
fn mixes_constant_factors(equation: Equation) -> bool {
    let factors = [equation.src, equation.dest];
    factors.iter().any(|factor| matches!(factor, Factor::AlphaFactor | Factor::InvAlphaFactor))
        && factors.iter().any(|factor| matches!(factor, Factor::BlendFactor | Factor::InvBlendFactor))
}

fn has_equal_channels(constant: Rgba) -> bool {
    constant.iter().all(|value| value.to_bits() == constant[ALPHA].to_bits())
}
