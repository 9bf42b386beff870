//! The per-channel operations of a state, with all pixel-independent values precomputed.

use blendcheck_oracle::{ALPHA, BlendOp, Factor, FactorFormula, Format, LogicOp, Operand, ResolvedBlend, Rgba};

use crate::float::MIN_SAFE_MAGNITUDE;

/// A value that varies from pixel to pixel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Input {
    Source,
    Source1,
    Dest,
    /// `min(S.a, 1 - D.a)`, in the alpha channel.
    Saturate,
}

/// A factor's value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FactorSource {
    Fixed(f32),
    Read { input: Input, channel: usize, inverse: bool },
}

impl FactorSource {
    /// Returns `(slope, offset)` such that the factor is `x * slope + offset`, where `x` is the input value, or +0 for
    /// a constant. Adding -0 is the identity, even on zeros: a constant gets slope -1 and a plain input gets offset -0,
    /// so that the sign of a zero factor is preserved.
    pub(crate) const fn to_slope_and_offset(self) -> (f32, f32) {
        match self {
            Self::Fixed(value) => (-1.0, value),
            Self::Read { inverse: true, .. } => (-1.0, 1.0),
            Self::Read { inverse: false, .. } => (1.0, -0.0),
        }
    }
}

/// The operation on one channel.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ChannelOp {
    /// The channel is masked or not stored.
    Keep,
    /// Blending is off.
    Copy,
    Min,
    Max,
    /// `S * scales[0]` and `D * scales[1]`, each negated or not, added.
    Sum {
        scales: [FactorSource; 2],
        negate: [bool; 2],
    },
}

/// A rule for each channel of a format.
#[derive(Debug)]
pub(crate) struct BlendPlan {
    pub(crate) format: Format,
    pub(crate) rules: [ChannelOp; 4],
    /// Replaces [`ChannelOp::Copy`] on a UINT format.
    pub(crate) logic_op: Option<LogicOp>,
}

impl BlendPlan {
    pub(crate) fn new(resolved: &ResolvedBlend, constant: Rgba) -> Self {
        let ResolvedBlend { format, blend } = *resolved;
        let range = format.clamp_range();
        let constant = constant.map(|value| sanitize_constant(value, range));
        let rule = |channel: usize| {
            let equation = resolved.get_equation(channel);
            let scales = [equation.src, equation.dest].map(|factor| resolve_factor(factor, channel, constant));
            match equation.op {
                _ if format.channels()[channel].is_none() || !blend.write_mask.writes(channel) => ChannelOp::Keep,
                _ if !blend.enable => ChannelOp::Copy,
                BlendOp::Add => ChannelOp::Sum { scales, negate: [false, false] },
                BlendOp::Subtract => ChannelOp::Sum { scales, negate: [false, true] },
                BlendOp::RevSubtract => ChannelOp::Sum { scales, negate: [true, false] },
                BlendOp::Min => ChannelOp::Min,
                BlendOp::Max => ChannelOp::Max,
            }
        };
        Self { format, rules: std::array::from_fn(rule), logic_op: blend.logic_op }
    }

    pub(crate) fn is_no_op(&self) -> bool {
        self.rules.iter().all(|rule| matches!(rule, ChannelOp::Keep))
    }

    pub(crate) fn is_copy(&self) -> bool {
        self.rules.iter().any(|rule| matches!(rule, ChannelOp::Copy))
    }

    /// For each [`Input`], which of its channels the result depends on.
    pub(crate) fn compute_read_channels(&self) -> [[bool; 4]; 4] {
        let mut reads = [[false; 4]; 4];
        for (channel, rule) in self.rules.iter().enumerate() {
            reads[Input::Source as usize][channel] |= !matches!(rule, ChannelOp::Keep);
            reads[Input::Dest as usize][channel] |= !matches!(rule, ChannelOp::Keep | ChannelOp::Copy);
            let ChannelOp::Sum { scales, .. } = rule else { continue };
            for scale in scales {
                if let FactorSource::Read { input, channel, .. } = *scale {
                    reads[input as usize][channel] = true;
                }
            }
        }
        if reads[Input::Saturate as usize][ALPHA] {
            reads[Input::Source as usize][ALPHA] = true;
            reads[Input::Dest as usize][ALPHA] = true;
        }
        reads
    }
}

/// Converts a blend constant component to its effective value: clamped to `range` on a fixed-point target, and flushed
/// if denormal.
fn sanitize_constant(value: f32, range: Option<(f32, f32)>) -> f32 {
    match range {
        Some((min, max)) if value.abs() >= MIN_SAFE_MAGNITUDE => value.clamp(min, max),
        Some(_) => 0.0,
        None if value.is_subnormal() => 0.0_f32.copysign(value),
        None => value,
    }
}

fn resolve_factor(factor: Factor, channel: usize, constant: Rgba) -> FactorSource {
    match factor.formula() {
        FactorFormula::Zero => FactorSource::Fixed(0.0),
        FactorFormula::Saturate if channel != ALPHA => {
            FactorSource::Read { input: Input::Saturate, channel: ALPHA, inverse: false }
        }
        FactorFormula::One | FactorFormula::Saturate => FactorSource::Fixed(1.0),
        FactorFormula::Of { operand, alpha, inverse } => {
            let channel = if alpha { ALPHA } else { channel };
            let read = |input| FactorSource::Read { input, channel, inverse };
            match operand {
                Operand::Source => read(Input::Source),
                Operand::Source1 => read(Input::Source1),
                Operand::Destination => read(Input::Dest),
                Operand::Constant => {
                    FactorSource::Fixed(if inverse { 1.0 - constant[channel] } else { constant[channel] })
                }
            }
        }
    }
}
