//! Blend state as an API spells it, and its resolved form for one target.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{ALPHA, Api, Binding, BlendOp, Factor, Format, LogicOp, NameError, Operand, StateField, WriteMask};

/// The maximum number of targets that any API binds.
pub const MAX_TARGETS: usize = 8;

/// Two factors and the operation that joins them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Equation {
    /// The source's factor.
    pub src: Factor,
    /// The destination's factor.
    pub dest: Factor,
    /// The blend operation.
    pub op: BlendOp,
}

impl Equation {
    /// ONE, ZERO, ADD: every API's default.
    pub const DEFAULT: Self = Self::new(Factor::One, Factor::Zero, BlendOp::Add);

    /// An equation from its parts.
    pub const fn new(src: Factor, dest: Factor, op: BlendOp) -> Self {
        Self { src, dest, op }
    }

    /// Whether either factor depends on `operand`, used or not.
    pub const fn reads_operand(self, operand: Operand) -> bool {
        self.src.reads_operand(operand) || self.dest.reads_operand(operand)
    }

    /// `SRC,DEST,OP` as `api` spells the factors.
    pub fn display_for_api(self, api: Api) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{},{},{}", self.src.get_name_in(api), self.dest.get_name_in(api), self.op))
    }

    /// BOTH* as the source factor sets both factors (D3DBLEND). As the destination factor it is undefined, and reads
    /// here as the source factor that it would set.
    fn expand_both_factors(self) -> Self {
        let dest = self.dest.expand_both_factor().map_or(self.dest, |(src, _)| src);
        let (src, dest) = self.src.expand_both_factor().unwrap_or((self.src, dest));
        Self { src, dest, op: self.op }
    }
}

impl FromStr for Equation {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        match text.split(',').collect::<Vec<_>>()[..] {
            [src, dest, op] => Ok(Self::new(src.parse()?, dest.parse()?, op.parse()?)),
            _ => Err(NameError {
                message: format!("`{text}` is not an equation"),
                help: "write SRC,DEST,OP, such as `SRC_ALPHA,INV_SRC_ALPHA,ADD`".into(),
            }),
        }
    }
}

/// One of the four factors of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slot {
    /// The source colour factor.
    Src,
    /// The destination colour factor.
    Dest,
    /// The source alpha factor.
    SrcAlpha,
    /// The destination alpha factor.
    DestAlpha,
}

impl Slot {
    /// Every slot.
    pub const ALL: [Self; 4] = [Self::Src, Self::Dest, Self::SrcAlpha, Self::DestAlpha];

    /// The slot's key in a case file.
    pub const fn key(self) -> &'static str {
        StateField::from_slot(self).key()
    }

    /// Whether the slot belongs to the alpha equation.
    pub const fn is_alpha(self) -> bool {
        matches!(self, Self::SrcAlpha | Self::DestAlpha)
    }
}

/// One target's entry in a blend state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TargetBlend {
    /// Whether blending is enabled. If not, the source is only converted and masked.
    pub enable: bool,
    /// The equation for R, G and B.
    pub color: Equation,
    /// The equation for alpha.
    pub alpha: Equation,
    /// The channels written.
    pub write_mask: WriteMask,
    /// LogicOp, if LogicOpEnable is set.
    #[serde(default)]
    pub logic_op: Option<LogicOp>,
}

impl TargetBlend {
    /// Every API's default: blending off, everything written.
    pub const DEFAULT: Self = Self {
        enable: false,
        color: Equation::DEFAULT,
        alpha: Equation::DEFAULT,
        write_mask: WriteMask::RGBA,
        logic_op: None,
    };

    /// The factor in `slot`.
    pub const fn get_factor(mut self, slot: Slot) -> Factor {
        *self.get_factor_mut(slot)
    }

    /// A mutable reference to the factor in `slot`.
    pub const fn get_factor_mut(&mut self, slot: Slot) -> &mut Factor {
        match slot {
            Slot::Src => &mut self.color.src,
            Slot::Dest => &mut self.color.dest,
            Slot::SrcAlpha => &mut self.alpha.src,
            Slot::DestAlpha => &mut self.alpha.dest,
        }
    }

    /// Whether blending is on and some factor depends on `operand`.
    pub const fn reads_operand(self, operand: Operand) -> bool {
        self.enable && (self.color.reads_operand(operand) || self.alpha.reads_operand(operand))
    }
}

/// The whole output-merger state of a draw, with nothing resolved: unused fields and entries keep their values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default = "BlendState::new_d3d12")]
pub struct BlendState {
    /// The API whose rules apply.
    pub api: Api,
    /// D3DRS_SEPARATEALPHABLENDENABLE. Always true in Direct3D 12.
    pub separate_alpha: bool,
    /// D3DRS_SRGBWRITEENABLE. Always false in Direct3D 12.
    pub srgb_write: bool,
    /// IndependentBlendEnable. Always false in Direct3D 9.
    pub independent_blend: bool,
    /// An entry for each render-target slot. Direct3D 9 reads only the mask from entries after the first.
    pub targets: [TargetBlend; MAX_TARGETS],
    /// Samples in each pixel of every target: 1, 2, 4 or 8, and the same in all draws of a job.
    pub sample_count: u8,
    /// SampleMask, or D3DRS_MULTISAMPLEMASK. Bit N is sample N.
    pub sample_mask: u32,
    /// AlphaToCoverageEnable.
    pub alpha_to_coverage: bool,
    /// For each target of the job, how it is bound.
    pub bindings: [Binding; MAX_TARGETS],
}

/// A blend state, resolved for one target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ResolvedBlend {
    /// The format of the target's view, after SRGBWRITEENABLE.
    pub format: Format,
    /// The effective equations, with BOTH* expanded. MIN's unused factors and those of a disabled entry are kept.
    pub blend: TargetBlend,
}

impl ResolvedBlend {
    /// The equation for the channel with this index.
    pub const fn get_equation(&self, channel: usize) -> Equation {
        if channel == ALPHA { self.blend.alpha } else { self.blend.color }
    }
}

impl BlendState {
    /// The API's defaults (D3DRENDERSTATETYPE; D3D12_BLEND_DESC).
    pub const fn new(api: Api) -> Self {
        Self {
            api,
            separate_alpha: !api.rules().has_separate_alpha,
            srgb_write: false,
            independent_blend: false,
            targets: [TargetBlend::DEFAULT; MAX_TARGETS],
            sample_count: 1,
            sample_mask: u32::MAX,
            alpha_to_coverage: false,
            bindings: Binding::DEFAULTS,
        }
    }

    /// The values of the fields that a stored state omits.
    const fn new_d3d12() -> Self {
        Self::new(Api::D3d12)
    }

    /// Blending on, with an equation each for colour and alpha.
    pub const fn blending(api: Api, color: Equation, alpha: Equation) -> Self {
        let mut state = Self::new(api);
        state.separate_alpha = true;
        state.targets[0] = TargetBlend { enable: true, color, alpha, ..TargetBlend::DEFAULT };
        state
    }

    /// The settings that apply to the job's target at index `target`: those of its slot, with an empty write mask if
    /// the
    /// target is not bound or the shader has no output for it.
    pub const fn entry(&self, target: usize) -> TargetBlend {
        let binding = self.bindings[target];
        let entry = self.get_slot_entry(binding.slot as usize);
        if binding.is_written() { entry } else { TargetBlend { write_mask: WriteMask::NONE, ..entry } }
    }

    /// The settings for `slot`, with factors unresolved. Applies shared entries (FS 17.1) and Direct3D 9's shared
    /// alpha.
    pub const fn get_slot_entry(&self, slot: usize) -> TargetBlend {
        let mut entry = self.targets[if self.independent_blend { slot } else { 0 }];
        if !self.api.rules().has_independent_blend {
            entry.write_mask = self.targets[slot].write_mask;
        }
        if !self.separate_alpha {
            entry.alpha = entry.color;
        }
        entry
    }

    /// Resolves the state for the target at index `target`, whose format is `format`.
    pub fn resolve_target(&self, target: usize, format: Format) -> ResolvedBlend {
        let entry = self.entry(target);
        let format = if self.bindings[target].is_srgb_cast { format.cast_srgb().unwrap_or(format) } else { format };
        ResolvedBlend {
            format: if self.srgb_write { format.to_srgb().unwrap_or(format) } else { format },
            blend: TargetBlend {
                color: entry.color.expand_both_factors(),
                alpha: entry.alpha.expand_both_factors(),
                ..entry
            },
        }
    }

    /// Whether the first slot's blend reads the second source (FS 17.6).
    pub fn is_dual_source(&self) -> bool {
        let entry = self.get_slot_entry(0);
        TargetBlend { color: entry.color.expand_both_factors(), alpha: entry.alpha.expand_both_factors(), ..entry }
            .reads_operand(Operand::Source1)
    }

    /// The sample mask, or all ones where the API ignores it.
    pub const fn get_effective_sample_mask(&self) -> u32 {
        if self.sample_count > 1 || self.api.rules().masks_single_sample { self.sample_mask } else { u32::MAX }
    }

    /// The reference's alpha-to-coverage: it keeps the lowest `ceil(alpha × sample_count)` samples, and none for NaN.
    pub(crate) fn reference_keeps_sample(&self, alpha: f32, sample: u32) -> bool {
        (sample as f32) < alpha * f32::from(self.sample_count)
    }
}
