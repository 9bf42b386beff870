//! The steps of a blend. Each default is the reference; a model of another blender overrides the ones that differ.

use crate::encoding::clamp;
use crate::{BlendOp, Channel, Format, LogicOp, Operand, Profile};

/// The arithmetic of one draw on one target, with one method per step. [`run_stages`](crate::run_stages) calls them in
/// order.
pub trait Stages {
    /// 1. Load a stored channel (FS 3.2).
    #[inline(always)]
    fn load_channel(&self, channel: Channel, code: u32) -> f32 {
        channel.encoding.decode(code)
    }

    /// 1. Load alpha from a format without it: 1, whatever the `padding` bits hold (FS 19.1.3.3, 19.3.4).
    #[inline(always)]
    fn load_absent_alpha(&self, _format: Format, _padding: Option<u32>) -> f32 {
        1.0
    }

    /// 2. Clamp S, S1 or C to a fixed-point target's `range`, with NaN as 0; float targets do not clamp (FS 17.5).
    #[inline(always)]
    fn clamp_operand(&self, _operand: Operand, range: Option<(f32, f32)>, value: f32) -> f32 {
        range.map_or(value, |range| clamp(value, range))
    }

    /// 3. `1 - x`, not clamped (FS 17.5).
    #[inline(always)]
    fn compute_complement(&self, value: f32) -> f32 {
        1.0 - flush_denormal(value)
    }

    /// 3. SRC_ALPHA_SAT for colour (FS 17.1).
    #[inline(always)]
    fn compute_saturate_factor(&self, source_alpha: f32, dest_alpha: f32) -> f32 {
        select_min(source_alpha, self.compute_complement(dest_alpha))
    }

    /// 3. Adjust a computed factor before the multiplication.
    #[inline(always)]
    fn clamp_factor(&self, _range: Option<(f32, f32)>, value: f32) -> f32 {
        value
    }

    /// 4. One operand times its factor. ZERO multiplies like any factor, so 0 × Inf is NaN (FS 17.5).
    #[inline(always)]
    fn multiply_by_factor(&self, value: f32, factor: f32) -> f32 {
        flush_denormal(flush_denormal(value) * flush_denormal(factor))
    }

    /// 4. The operation on `(value, factor)` pairs, unfused. MIN and MAX ignore the factors (FS 17.1).
    #[inline(always)]
    fn combine_terms(&self, op: BlendOp, source: (f32, f32), dest: (f32, f32)) -> f32 {
        let (source_term, dest_term) =
            (self.multiply_by_factor(source.0, source.1), self.multiply_by_factor(dest.0, dest.1));
        match op {
            BlendOp::Add => flush_denormal(source_term + dest_term),
            BlendOp::Subtract => flush_denormal(source_term - dest_term),
            BlendOp::RevSubtract => flush_denormal(dest_term - source_term),
            BlendOp::Min => select_min(source.0, dest.0),
            BlendOp::Max => -select_min(-source.0, -dest.0),
        }
    }

    /// 5. Store (FS 3.2).
    #[inline(always)]
    fn store_channel(&self, channel: Channel, value: f32) -> u32 {
        channel.encoding.encode(value)
    }

    /// In place of 1 to 5 on an integer target: the code for a shader output with the bits `source`, over the code `dest`.
    /// It is clamped (FS 3.2.3.13), but a logic op takes its low bits (FS 17.7.1).
    fn combine_integer(&self, channel: Channel, logic_op: Option<LogicOp>, source: u32, dest: u32) -> u32 {
        logic_op.map_or_else(|| channel.encoding.clamp_integer(source), |op| op.apply_to_bits(source, dest))
    }
}

/// A profile's reference: its specification followed literally.
#[derive(Debug, Clone, Copy)]
pub struct ReferenceStages(pub Profile);

impl Stages for ReferenceStages {
    /// Vulkan and OpenGL clamp factors as well as operands, which changes SNORM results (VK
    /// framebuffer-blendoperations).
    #[inline(always)]
    fn clamp_factor(&self, range: Option<(f32, f32)>, value: f32) -> f32 {
        match range {
            Some(range) if self.0.reference_clamps_factors() => clamp(value, range),
            _ => value,
        }
    }
}

/// f32 denormals flush to signed zero in the inputs and results of arithmetic (FS 3.1.3.2).
#[inline(always)]
fn flush_denormal(value: f32) -> f32 {
    let cleared = if value.to_bits() & f32::INFINITY.to_bits() == 0 { u32::MAX >> 1 } else { 0 };
    f32::from_bits(value.to_bits() & !cleared)
}

/// The operand that is not NaN (FS 3.1.3.1), with -0 below +0 (FS 3.1.3.2).
#[inline(always)]
fn select_min(a: f32, b: f32) -> f32 {
    let (a, b) = (flush_denormal(a), flush_denormal(b));
    if b.is_nan() || a < b || a == b && a.is_sign_negative() { a } else { b }
}
