//! The parts of the output merger beyond blending on one fully covered sample, which a runner declares one by one.

use std::str::FromStr;

use enumflags2::{BitFlags, bitflags};

use crate::names::{NameError, find_by_name};
use crate::{Draw, DrawKind, Job};

/// Something that a job uses, other than its formats and sample count. The protocol stores each bit's position.
#[bitflags]
#[repr(u32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// An entry has a logic op.
    LogicOp,
    /// The sample mask is not all ones.
    SampleMask,
    /// The shader writes SV_Coverage.
    ShaderCoverage,
    /// AlphaToCoverageEnable.
    AlphaToCoverage,
    /// A draw of kind [`DrawKind::Clear`].
    Clear,
    /// The job's pixels repeat over a surface of another size.
    Tiled,
    /// A scissor rectangle.
    Scissor,
    /// A draw of kind [`DrawKind::Primitive`].
    Primitives,
    /// The shader discards pixels.
    Discard,
    /// The shader has no output for a bound target.
    UnwrittenTarget,
    /// The shader has an output for an empty slot.
    UnboundOutput,
    /// A shader output has one to three components.
    PartialOutput,
    /// A target is not bound, or a slot below a used one is empty.
    EmptySlot,
    /// A target is in another slot than its index, or the bound targets change between draws.
    Rebinding,
    /// A view has the other format of an sRGB and linear pair.
    SrgbCast,
    /// A draw does not set the constant.
    InheritedConstant,
    /// A draw precedes every draw that sets the constant, so it uses the API's default.
    DefaultConstant,
    /// A sample mask, the shader's coverage or alpha-to-coverage applies to a single-sampled target.
    SingleSampleCoverage,
}

/// A set of features.
pub type Features = BitFlags<Feature>;

impl Feature {
    /// The feature's tag in a state's name, and its text as a capability. Baselines store both.
    const fn get_texts(self) -> (&'static str, &'static str) {
        match self {
            Self::LogicOp => ("logic-op", "logic ops"),
            Self::SampleMask => ("sample-mask", "sample masks"),
            Self::ShaderCoverage => ("shader-coverage", "shader coverage output"),
            Self::AlphaToCoverage => ("alpha-to-coverage", "alpha-to-coverage"),
            Self::Clear => ("clear", "clears"),
            Self::Tiled => ("tiled", "tiled surfaces"),
            Self::Scissor => ("scissor", "scissor rectangles"),
            Self::Primitives => ("primitives", "several primitives in a draw"),
            Self::Discard => ("discard", "discard"),
            Self::UnwrittenTarget => ("unwritten-target", "targets without a shader output"),
            Self::UnboundOutput => ("unbound-output", "shader outputs without a target"),
            Self::PartialOutput => ("partial-output", "shader outputs with fewer than four components"),
            Self::EmptySlot => ("empty-slot", "empty slots"),
            Self::Rebinding => ("rebinding", "rebinding targets"),
            Self::SrgbCast => ("srgb-cast", "sRGB and linear views of one target"),
            Self::InheritedConstant => ("inherited-constant", "draws that do not set the constant"),
            Self::DefaultConstant => ("default-constant", "the default constant"),
            Self::SingleSampleCoverage => ("single-sample-coverage", "coverage on a single-sampled target"),
        }
    }

    /// The feature's tag in a state's name.
    pub const fn name(self) -> &'static str {
        self.get_texts().0
    }

    /// A noun phrase for the feature, which is also its text as a capability.
    pub const fn description(self) -> &'static str {
        self.get_texts().1
    }

    /// The features that `draws` use in a job of `target_count` targets.
    pub fn collect_from_draws(draws: &[Draw], target_count: usize) -> Features {
        let mut features = Features::empty();
        let mut previous: Option<&Draw> = None;
        for draw in draws {
            if draw.options.surface_size.is_some() {
                features |= Self::Tiled;
            }
            if draw.options.inherits_constant && previous.is_none() {
                features |= Self::DefaultConstant;
            }
            if draw.is_clear() {
                features |= Self::Clear;
            } else {
                features |= list_draw_features(draw) | list_binding_features(draw, previous, target_count);
                previous = Some(draw);
            }
            if draw.state.bindings[..target_count].iter().any(|binding| binding.is_bound && binding.is_srgb_cast) {
                features |= Self::SrgbCast;
            }
        }
        features
    }
}

fn list_draw_features(Draw { state, options, .. }: &Draw) -> Features {
    let has_coverage = state.sample_mask != u32::MAX || state.alpha_to_coverage || !options.shader_coverage.is_empty();
    collect_used([
        (Feature::SingleSampleCoverage, has_coverage && state.sample_count == 1),
        (Feature::LogicOp, state.targets.iter().any(|entry| entry.logic_op.is_some())),
        (Feature::SampleMask, state.sample_mask != u32::MAX),
        (Feature::ShaderCoverage, !options.shader_coverage.is_empty()),
        (Feature::AlphaToCoverage, state.alpha_to_coverage),
        (Feature::Scissor, options.scissor.is_some()),
        (Feature::Primitives, options.kind == DrawKind::Primitive),
        (Feature::Discard, !options.discards.is_empty()),
        (Feature::InheritedConstant, options.inherits_constant),
    ])
}

fn list_binding_features(draw: &Draw, previous: Option<&Draw>, target_count: usize) -> Features {
    let bindings = &draw.state.bindings[..target_count];
    if previous.is_none_or(|previous| previous.state.bindings == draw.state.bindings)
        && *bindings == crate::Binding::DEFAULTS[..target_count]
    {
        return Features::empty();
    }
    let slots = draw.state.list_slots(target_count);
    let list_bound = |draw: &Draw| draw.state.bindings.map(|binding| binding.is_bound.then_some(binding.slot));
    let is_moved = bindings.iter().enumerate().any(|(index, binding)| usize::from(binding.slot) != index);
    let has_changed = previous.is_some_and(|previous| list_bound(previous) != list_bound(draw));
    let has_gap = slots.iter().any(|slot| slot.target.is_none());
    collect_used([
        (Feature::UnwrittenTarget, slots.iter().any(|slot| slot.target.is_some() && slot.output.is_none())),
        (Feature::UnboundOutput, slots.iter().any(|slot| slot.target.is_none() && slot.output.is_some())),
        (Feature::PartialOutput, bindings.iter().any(|binding| (1..4).contains(&binding.output_components))),
        (Feature::EmptySlot, has_gap || bindings.iter().any(|binding| !binding.is_bound)),
        (Feature::Rebinding, is_moved || has_changed),
    ])
}

fn collect_used(features: impl IntoIterator<Item = (Feature, bool)>) -> Features {
    features.into_iter().filter(|(_, is_used)| *is_used).map(|(feature, _)| feature).collect()
}

impl FromStr for Feature {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        find_by_name("feature", text, &Vec::from_iter(Features::all()), Self::name)
    }
}

impl Job {
    /// The features that the job uses.
    pub fn list_features(&self) -> Features {
        Feature::collect_from_draws(&self.draws, self.targets.len())
    }

    /// Whether the job is single-sampled, has only blendable formats, and uses no feature.
    pub fn is_basic(&self) -> bool {
        self.sample_count() == 1
            && !self.iter_formats().any(|format| format.is_integer())
            && self.list_features().is_empty()
    }
}
