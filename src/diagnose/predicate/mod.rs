//! Predicates on a blend state, from which a finding's condition is built.

mod condition;
mod table;

use std::sync::Arc;

use blendcheck_oracle::{
    ALPHA, Api, BlendOp, DrawKind, Equation, Factor, Features, Format, Job, LogicOp, Slot, StateId, TargetBlend,
    WriteMask,
};
use itertools::Itertools;

pub(crate) use self::condition::{CommonPredicates, Condition, find_best_predicate, select_minimal_predicates};
use super::thresholds::{MAX_LISTED_FORMATS, MAX_LISTED_VALUES};

/// The blend settings of one draw on one target.
#[derive(Clone, Copy)]
pub(crate) struct DrawTargetState {
    api: Api,
    format: Format,
    /// The factors as the API received them, with the effective alpha equation.
    blend: TargetBlend,
    separate_alpha: bool,
    /// `None` if the value was built from a state's name, which does not include this flag.
    independent_blend: Option<bool>,
    target: usize,
    target_count: usize,
    draw_count: usize,
    sample_count: u8,
    /// The features of the whole job.
    features: Features,
}

impl DrawTargetState {
    /// Describes the last draw on the first target of the state `name`.
    pub(crate) fn from_name(name: &StateId) -> Self {
        let StateId { api, format, separate_alpha, sample_count, features, .. } = *name;
        let (target_count, draw_count) = (name.targets.into(), name.draws.into());
        Self {
            api,
            format,
            blend: name.effective_blend(),
            separate_alpha,
            independent_blend: None,
            target: 0,
            target_count,
            draw_count,
            sample_count,
            features,
        }
    }

    /// Yields the settings of the draws of `job` on `target`, without consecutive duplicates. Clears count only if there
    /// is no other draw.
    pub(crate) fn iter_draws(job: &Job, target: usize) -> impl Iterator<Item = Self> {
        let draw_count = job.draws.iter().filter(|draw| draw.options.kind == DrawKind::Draw).count();
        let features = job.list_features();
        job.draws.iter().filter(move |draw| draw_count == 0 || !draw.is_clear()).map(|draw| draw.state).dedup().map(
            move |state| Self {
                api: state.api,
                format: state.resolve_target(target, job.targets[target].format).format,
                blend: state.entry(target),
                separate_alpha: state.separate_alpha,
                independent_blend: Some(state.independent_blend),
                target,
                target_count: job.targets.len(),
                draw_count,
                sample_count: state.sample_count,
                features,
            },
        )
    }

    /// Returns the colour or alpha equation, if blending is on and the equation affects a written channel.
    fn get_active_equation(&self, is_alpha: bool) -> Option<Equation> {
        let mut channels = self.format.iter_stored_channels().map(|(index, _)| index);
        let is_written = channels.any(|index| (index == ALPHA) == is_alpha && self.blend.write_mask.writes(index));
        (self.blend.enable && is_written).then_some(if is_alpha { self.blend.alpha } else { self.blend.color })
    }

    fn iter_active_equations(&self) -> impl Iterator<Item = Equation> {
        self.get_active_equation(false).into_iter().chain(self.get_active_equation(true))
    }

    /// Returns the factor in `slot`, if its equation is active and uses factors.
    fn get_active_factor(&self, slot: Slot) -> Option<Factor> {
        self.get_active_equation(slot.is_alpha())
            .filter(|equation| equation.op.uses_factors())
            .map(|_| self.blend.get_factor(slot))
    }

    fn iter_active_factors(&self) -> impl Iterator<Item = Factor> {
        Slot::ALL.into_iter().filter_map(|slot| self.get_active_factor(slot))
    }
}

/// A test on a [`DrawTargetState`], with its description.
#[derive(Clone)]
struct Predicate {
    description: String,
    /// The number of alternative values that `description` lists.
    value_count: usize,
    test: Arc<dyn Fn(&DrawTargetState) -> bool + Send + Sync>,
}

impl Predicate {
    fn new(description: impl Into<String>, test: impl Fn(&DrawTargetState) -> bool + Send + Sync + 'static) -> Self {
        Self { description: description.into(), value_count: 1, test: Arc::new(test) }
    }

    fn matches_state(&self, state: &DrawTargetState) -> bool {
        (self.test)(state)
    }

    fn matches_any_state(&self, states: &[DrawTargetState]) -> bool {
        states.iter().any(|state| self.matches_state(state))
    }
}

/// A field for which a predicate can list values.
#[derive(Clone, Copy)]
enum ListField {
    Factor(Slot),
    Op {
        alpha: bool,
    },
    Format,
    WriteMask,
    /// The factor as it was set, even if its equation is inactive or ignores factors.
    RawFactor(Slot),
    LogicOp,
    SampleCount,
}

impl ListField {
    fn iter_all() -> impl Iterator<Item = Self> {
        let others = [
            Self::Op { alpha: false },
            Self::Op { alpha: true },
            Self::LogicOp,
            Self::SampleCount,
            Self::Format,
            Self::WriteMask,
        ];
        Slot::ALL.map(Self::Factor).into_iter().chain(others).chain(Slot::ALL.map(Self::RawFactor))
    }

    /// Returns the field's value in `state` as a one-hot bit, or `u64::MAX` if the field is inactive.
    fn get_value_bit(self, state: &DrawTargetState) -> u64 {
        let index = match self {
            Self::Factor(slot) => state.get_active_factor(slot).map(|factor| factor as u8),
            Self::RawFactor(slot) => Some(state.blend.get_factor(slot) as u8),
            Self::Op { alpha } => state.get_active_equation(alpha).map(|equation| equation.op as u8),
            Self::LogicOp => state.blend.logic_op.map(|op| op as u8),
            Self::SampleCount => Some(state.sample_count),
            Self::Format => Some(state.format as u8),
            Self::WriteMask => Some(state.blend.write_mask.bits()),
        };
        index.map_or(u64::MAX, |index| 1 << index)
    }

    /// Builds the predicate that the field has one of the values in `value_bits`, unless there are too many to list.
    fn build_predicate(self, value_bits: u64) -> Option<Predicate> {
        let value_count = value_bits.count_ones() as usize;
        let max_count = if matches!(self, Self::Format) { MAX_LISTED_FORMATS } else { MAX_LISTED_VALUES };
        if !(1..=max_count).contains(&value_count) {
            return None;
        }
        let description = match self {
            Self::Factor(slot) | Self::RawFactor(slot) => format!(
                "{} as the {} factor",
                format_values(Factor::ALL, value_bits),
                blendcheck_faulty::describe_slot(slot)
            ),
            Self::Op { alpha } => format!(
                "{} as the {} op",
                format_values(BlendOp::ALL, value_bits),
                if alpha { "alpha" } else { "colour" }
            ),
            Self::LogicOp => format!("the logic op {}", format_values(LogicOp::ALL, value_bits)),
            Self::SampleCount if value_bits == 1 << 1 => "1 sample".into(),
            Self::SampleCount => format!("{} samples", format_values(0..u64::BITS, value_bits)),
            Self::Format => format!("the format {}", format_values(Format::ALL, value_bits)),
            Self::WriteMask => format!("the write mask {}", format_values(WriteMask::iter_all(), value_bits)),
        };
        Some(Predicate {
            value_count,
            ..Predicate::new(description, move |state| self.get_value_bit(state) & !value_bits == 0)
        })
    }
}

/// Lists the elements of `values` whose index is set in `value_bits`.
fn format_values(values: impl IntoIterator<Item = impl std::fmt::Display>, value_bits: u64) -> String {
    let selected = values.into_iter().enumerate().filter(|(index, _)| value_bits >> index & 1 == 1);
    selected.map(|(_, value)| value).join(" or ")
}
