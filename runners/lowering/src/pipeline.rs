//! The key of a compiled pipeline.

use blendcheck_oracle::{Format, LogicOp, TargetBlend};

use crate::{Features, Shader};

/// The state that a backend compiles into one pipeline. The viewport, the scissor and the blend constant are dynamic.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// The vertex and fragment shaders.
    pub shader: Shader,
    /// The format of each slot's attachment, or `None` for an empty slot.
    pub formats: Vec<Option<Format>>,
    /// The sample count of every attachment.
    pub sample_count: u8,
    /// The fixed-function state, all within the backend's [`Features`].
    pub state: OutputState,
}

/// The fixed-function state after the fragment shader.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct OutputState {
    /// Each slot's equations and write mask. None has a logic op.
    pub blends: Vec<TargetBlend>,
    /// The logic op of all slots.
    pub logic_op: Option<LogicOp>,
    /// Bit N enables sample N.
    pub sample_mask: u32,
    /// Whether the alpha of output 0 limits the coverage.
    pub alpha_to_coverage: bool,
}

impl OutputState {
    /// A state with no logic op, that writes every sample.
    pub(crate) const fn from_blends(blends: Vec<TargetBlend>) -> Self {
        Self { blends, logic_op: None, sample_mask: u32::MAX, alpha_to_coverage: false }
    }
}

impl Pipeline {
    /// Returns a copy in which every state that the backend sets by a command has its default.
    pub(crate) fn reset_dynamic_state(&self, features: &Features) -> Self {
        let mut pipeline = self.clone();
        if features.dynamic_blend {
            pipeline.state.blends.fill(TargetBlend::DEFAULT);
        }
        if features.dynamic_logic_op {
            pipeline.state.logic_op = None;
        }
        if features.dynamic_coverage {
            (pipeline.state.sample_mask, pipeline.state.alpha_to_coverage) = (u32::MAX, false);
        }
        pipeline
    }
}
