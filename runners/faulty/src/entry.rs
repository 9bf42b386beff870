//! A catalogue entry: a named list of changes, and the jobs that it can affect.

use std::fmt;

use blendcheck_oracle::{BlendState, Features, Format, Job, StateId};

use crate::change::Change;
use crate::edit::edit_state;

/// A named change to the reference.
pub struct ModelEntry {
    /// The name that follows `faulty:` on the command line.
    pub name: String,
    /// What the blender does, as a clause.
    pub description: String,
    /// The public fix or report that it is modelled on: a URL, a GitHub `owner/repository@commit`, or a source file.
    pub source: Option<&'static str>,
    /// The part of a blender that the entry concerns.
    pub category: Category,
    /// Whether Direct3D 12's rules permit it.
    pub conformance: Conformance,
    pub(crate) changes: Vec<Change>,
    /// Whether the entry can affect a target of this format, after SRGBWRITEENABLE.
    pub(crate) applies_to: fn(Format) -> bool,
    /// The entry affects only jobs that use all of these.
    required_features: Features,
    /// The entry affects only jobs with several samples.
    pub(crate) requires_multisampling: bool,
    /// Whether the driver stores uninitialised values in the job's target at this index, so that any value is predicted.
    pub(crate) is_target_undefined: fn(&Job, usize) -> bool,
}

/// Whether Direct3D 12's rules permit an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conformance {
    /// Some result is wrong.
    Forbidden,
    /// Every result is permitted, and some are not the reference.
    Legal,
    /// Every result is the reference.
    Equivalent,
}

/// The part of a blender that an entry concerns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    /// A factor's or an op's table entry or formula.
    Formula,
    /// Colour and alpha slots.
    Slots,
    /// The blend constant.
    Constant,
    /// Formats that lack a channel.
    AbsentChannel,
    /// Unsound shortcuts.
    Shortcut,
    /// Clamping and range.
    Clamping,
    /// Precision and rounding.
    Precision,
    /// NaN, Inf, signed zero and denormals.
    SpecialValues,
    /// sRGB.
    Srgb,
    /// Dual-source blending.
    DualSource,
    /// Stale or wrongly cached state.
    StaleState,
    /// Several render targets.
    Targets,
    /// Write masks.
    Mask,
    /// Capabilities and validation.
    Validation,
    /// Samples, sample masks, the shader's coverage and alpha-to-coverage.
    Multisampling,
    /// Logic ops.
    LogicOp,
    /// Stores to integer targets.
    Integer,
    /// Clears.
    Clear,
    /// Large surfaces, scissor rectangles and the order of primitives.
    Surface,
    /// Missing or partial shader outputs, and discard.
    ShaderOutput,
    /// Slots, views and the inherited constant.
    Binding,
    /// One factor, op, channel or slot for another: the generated entries.
    Generated,
    /// A variation that the specification permits.
    Permitted,
    /// A design choice of one GPU family.
    Hardware,
}

impl ModelEntry {
    pub(crate) fn new(
        category: Category,
        name: impl Into<String>,
        description: impl Into<String>,
        change: Change,
    ) -> Self {
        let conformance = if category == Category::Permitted { Conformance::Legal } else { Conformance::Forbidden };
        let (name, description) = (name.into(), description.into());
        Self {
            name,
            description,
            source: None,
            category,
            conformance,
            changes: vec![change],
            applies_to: |_| true,
            required_features: Features::empty(),
            requires_multisampling: false,
            is_target_undefined: |_, _| false,
        }
    }

    pub(crate) fn add_change(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    /// Limits the changes of arithmetic to these formats. A change to the job has to test the format itself.
    pub(crate) fn limit_to_formats(self, applies_to: fn(Format) -> bool) -> Self {
        Self { applies_to, ..self }
    }

    /// Limits the entry to jobs that use all of `features`.
    pub(crate) fn require_features(self, features: impl Into<Features>) -> Self {
        Self { required_features: features.into(), ..self }
    }

    /// Limits the entry to jobs with several samples.
    pub(crate) fn require_multisampling(self) -> Self {
        Self { requires_multisampling: true, ..self }
    }

    pub(crate) fn with_undefined_targets(self, is_target_undefined: fn(&Job, usize) -> bool) -> Self {
        Self { is_target_undefined, ..self }
    }

    pub(crate) fn with_conformance(self, conformance: Conformance) -> Self {
        Self { conformance, ..self }
    }

    pub(crate) fn with_source_link(self, source: &'static str) -> Self {
        Self { source: Some(source), ..self }
    }

    /// Marks a change that Direct3D 12's rules permit, and that is not a [`Category::Permitted`].
    pub(crate) fn mark_legal(self) -> Self {
        self.with_conformance(Conformance::Legal)
    }

    /// Whether the entry changes arithmetic, as opposed to rewriting the job.
    pub fn changes_arithmetic(&self) -> bool {
        self.changes.iter().any(|change| matches!(change, Change::Numerics(_) | Change::Stage(_) | Change::Storage(_)))
    }

    /// Whether the entry changes factors, ops or masks, and nothing else.
    pub fn changes_state(&self) -> bool {
        matches!(self.changes[..], [Change::Blend(_)])
    }

    /// Whether `job` has the features and the samples that the entry requires.
    pub(crate) fn is_enabled_for(&self, job: &Job) -> bool {
        (!self.requires_multisampling || job.sample_count() > 1)
            && (self.required_features.is_empty() || job.list_features().contains(self.required_features))
    }

    /// Whether the state `name` has the features and the samples that the entry requires.
    pub fn is_enabled_for_name(&self, name: &StateId) -> bool {
        (!self.requires_multisampling || name.sample_count > 1) && name.features.contains(self.required_features)
    }

    /// False where the entry cannot affect a draw with this state on targets of these formats. It does not blend.
    pub fn may_affect_state(&self, state: &BlendState, formats: impl Iterator<Item = Format> + Clone) -> bool {
        let resolved_formats =
            formats.clone().enumerate().map(|(target, format)| state.resolve_target(target, format).format);
        let formats_in_scope = || resolved_formats.clone().filter(|&format| (self.applies_to)(format));
        self.changes.iter().any(|change| match change {
            Change::Blend(edit) => edit_state(state, formats.clone(), edit).is_some(),
            Change::Numerics(set) => formats_in_scope().filter(|format| !format.is_integer()).any(|format| {
                let mut numerics = crate::Numerics::REFERENCE;
                set(&mut numerics, format);
                numerics != crate::Numerics::REFERENCE
            }),
            Change::Refuse(_) => self.refuses(state, formats.clone()),
            Change::Stage(hook) => formats_in_scope().any(|format| format.is_integer() == hook.is_integer()),
            Change::Job(_) | Change::Storage(_) | Change::Destination(_) | Change::Resolve(_) => {
                formats_in_scope().next().is_some()
            }
        })
    }

    /// [`may_touch_state`](Self::may_touch_state), for any draw of `job`, if it has the features
    /// and the samples that the entry requires.
    pub fn may_affect_job(&self, job: &Job) -> bool {
        self.is_enabled_for(job) && job.draws.iter().any(|draw| self.may_affect_state(&draw.state, job.iter_formats()))
    }

    pub(crate) fn refuses(&self, state: &BlendState, formats: impl Iterator<Item = Format>) -> bool {
        let [Change::Refuse(refuses)] = self.changes[..] else { return false };
        formats
            .enumerate()
            .any(|(target, format)| state.bindings[target].is_bound && refuses(&state.entry(target), format))
    }
}

impl PartialEq for ModelEntry {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for ModelEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
