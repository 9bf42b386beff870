//! Replacements for single stages of the oracle.

use blendcheck_oracle::{Channel, Equation, Format, LogicOp, Operand, TargetBlend};

use crate::arithmetic::{Arithmetic, Term};

/// The result of one channel's blend, from the operations of this arithmetic.
pub(crate) type Combine = fn(&Arithmetic, &Terms) -> Option<f32>;

/// A replacement for one of the oracle's stages. `Saturate`, `Terms` and `Combine` are called only while blending is
/// on, and none is called for a clear.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Load(fn(Format, Channel, u32) -> Option<f32>),
    /// A `Load` that only rounds to the entry's own working precision. Prediction permits any such rounding.
    RoundLoad(fn(Format, Channel, u32) -> Option<f32>),
    AbsentAlpha(fn(Format) -> Option<f32>),
    /// Takes S, S1 or C before the clamp, and returns the clamp's result.
    Clamp(fn(Format, Operand, f32) -> Option<f32>),
    Store(fn(Format, Channel, f32) -> Option<u32>),
    /// The least and greatest code of a `Store` whose result depends on the host. Only prediction reads it.
    StoreRange(fn(Format, Channel, f32) -> Option<[u32; 2]>),
    Saturate(fn(f32, f32) -> f32),
    /// Edits the operands and factors before they are combined.
    Terms(fn(&mut Terms)),
    /// Replaces the multiplications and the operation.
    Combine(Combine),
    /// The code that an integer channel stores for a shader output with these bits, without a logic op.
    IntegerStore(fn(Channel, u32) -> u32),
    /// Replaces the logic op or the store on an integer channel.
    Integer(fn(IntegerOperands) -> Option<u32>),
}

/// One channel's operands, between the factors and the operation.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub format: Format,
    /// The settings of the whole target, of which `equation` is this channel's.
    pub blend: TargetBlend,
    pub is_alpha: bool,
    pub equation: Equation,
    pub source: Term,
    pub dest: Term,
}

impl Hook {
    /// Whether the oracle calls the hook's stage on integer targets, as opposed to all others.
    pub(crate) const fn is_integer(self) -> bool {
        matches!(self, Self::IntegerStore(_) | Self::Integer(_))
    }
}

/// The operands of one integer channel.
#[derive(Clone, Copy)]
pub(crate) struct IntegerOperands {
    pub channel: Channel,
    pub logic_op: Option<LogicOp>,
    /// The bits of the shader's output.
    pub source: u32,
    /// The stored code.
    pub dest: u32,
}
