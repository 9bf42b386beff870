//! The axes of a case: the keys that take lists, and their values.

use blendcheck_oracle::{BlendState, Equation, FieldScope, FieldValue, Format, Rectangle, StateField};
use itertools::chain;

/// A case-file key that takes one value or a list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Key {
    Format,
    /// Shorthand for the three fields of the colour or alpha equation.
    Equation {
        alpha: bool,
    },
    Field(StateField),
    Constant,
    Seed,
    Clear,
    Scissor,
    Primitives,
    ShaderCoverage,
    Discard,
    SetConstant,
    Width,
    Height,
}

impl Key {
    pub(crate) const SRGB_WRITE: Self = Self::Field(StateField::SrgbWrite);
    pub(crate) const SAMPLE_COUNT: Self = Self::Field(StateField::SampleCount);
    pub(crate) const BOUND: Self = Self::Field(StateField::Bound);

    /// Every key, in the order in which a table's keys are read.
    pub(crate) fn iter_all() -> impl Iterator<Item = Self> {
        chain!(
            [Self::Format],
            StateField::iter_in_scope(FieldScope::Target).map(Self::Field),
            [Self::Equation { alpha: false }, Self::Equation { alpha: true }],
            StateField::iter_in_scope(FieldScope::Draw).map(Self::Field),
            StateField::iter_in_scope(FieldScope::Binding).map(Self::Field),
            [Self::Constant, Self::Seed, Self::Clear, Self::Scissor, Self::Primitives, Self::ShaderCoverage],
            [Self::Discard, Self::SetConstant, Self::Width, Self::Height],
        )
    }

    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Format => "format",
            Self::Equation { alpha: false } => "color",
            Self::Equation { alpha: true } => "alpha",
            Self::Field(field) => field.key(),
            Self::Constant => "constant",
            Self::Seed => "seed",
            Self::Clear => "clear",
            Self::Scissor => "scissor",
            Self::Primitives => "primitives",
            Self::ShaderCoverage => "shader_coverage",
            Self::Discard => "discard",
            Self::SetConstant => "set_constant",
            Self::Width => "width",
            Self::Height => "height",
        }
    }

    /// The key of the equation that this key sets, in whole or in part.
    pub(crate) const fn to_equation_key(self) -> Option<Self> {
        match self {
            Self::Equation { .. } => Some(self),
            Self::Field(field) if field.is_in_color_equation() => Some(Self::Equation { alpha: false }),
            Self::Field(field) if field.is_in_alpha_equation() => Some(Self::Equation { alpha: true }),
            _ => None,
        }
    }

    pub(crate) const fn is_alpha(self) -> bool {
        matches!(self.to_equation_key(), Some(Self::Equation { alpha: true }))
    }

    const fn is_resolution_flag(self) -> bool {
        matches!(self, Self::Field(field) if field.is_resolution_flag())
    }

    /// Whether the key sets a field of a target's entry.
    pub(crate) const fn is_in_entry(self) -> bool {
        match self {
            Self::Field(field) => matches!(field.scope(), FieldScope::Target),
            Self::Equation { .. } => true,
            _ => false,
        }
    }

    /// Whether the key sets a field of a target's binding.
    pub(crate) const fn is_in_binding(self) -> bool {
        matches!(self, Self::Field(field) if matches!(field.scope(), FieldScope::Binding))
    }

    /// Whether the key is `blend_enable`, or sets any part of an equation.
    pub(crate) const fn is_blend_key(self) -> bool {
        matches!(self, Self::Field(StateField::BlendEnable)) || self.to_equation_key().is_some()
    }

    /// Whether `self` and `other` set a common field.
    pub(crate) fn overlaps_key(self, other: Self) -> bool {
        self == other || self.to_equation_key() == Some(other) || other.to_equation_key() == Some(self)
    }

    /// The sort key within one table: an equation's fields override its shorthand. State names depend on this order.
    const fn sort_key(self) -> (u8, Option<StateField>) {
        match self {
            Self::Format => (0, None),
            Self::Field(StateField::BlendEnable) => (1, None),
            Self::Equation { .. } => (2, None),
            Self::Field(field) => (3, Some(field)),
            Self::Constant => (4, None),
            Self::Seed => (5, None),
            _ => (6, None),
        }
    }
}

/// One value of a [`Key`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Value {
    Format(Format),
    Equation(Equation),
    /// `alpha = "same"`: the colour equation, converted to alpha factors.
    SameAsColor,
    Field(FieldValue),
    /// The bit patterns of four f32 values.
    Color([u32; 4]),
    Seed(u64),
    /// The bit patterns of four f64 values, which hold an integer target's values exactly.
    ClearColor([u64; 4]),
    Scissor(Rectangle),
    /// A width, a height or a number of primitives.
    Count(usize),
}

impl Value {
    pub(crate) const TRUE: Self = Self::Field(FieldValue::Flag(true));
    /// Also the value of a `clear` or `scissor` that is off.
    pub(crate) const FALSE: Self = Self::Field(FieldValue::Flag(false));

    pub(crate) const fn as_format(self) -> Option<Format> {
        if let Self::Format(format) = self { Some(format) } else { None }
    }

    pub(crate) const fn as_count(self) -> Option<usize> {
        match self {
            Self::Count(count) => Some(count),
            Self::Field(FieldValue::SampleCount(count)) => Some(count as usize),
            _ => None,
        }
    }

    /// Sets `key` to this value in `state`, for the entry or binding at index `target`. Keys outside the blend state are ignored.
    pub(crate) fn apply_to_state(self, key: Key, state: &mut BlendState, target: usize) {
        let entry = &mut state.targets[target];
        match (key, self) {
            (Key::Equation { alpha: false }, Self::Equation(equation)) => entry.color = equation,
            (Key::Equation { alpha: true }, Self::Equation(equation)) => entry.alpha = equation,
            (_, Self::SameAsColor) => {
                let Equation { src, dest, op } = entry.color;
                let (src, dest) = src.expand_both_factor().unwrap_or((src, dest));
                entry.alpha = Equation::new(src.to_alpha_factor(), dest.to_alpha_factor(), op);
            }
            (Key::Field(field), Self::Field(value)) => field.set_value(state, target, value),
            _ => {}
        }
    }
}

/// The table that contains a key. The sort order is that of precedence: case, target, draw, a draw's target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableScope {
    pub(crate) draw: Option<usize>,
    pub(crate) target: Option<usize>,
}

impl TableScope {
    pub(crate) fn has_draw(self, draw: usize) -> bool {
        self.draw.is_none_or(|index| index == draw)
    }

    pub(crate) fn has_target(self, target: usize) -> bool {
        self.target.is_none_or(|index| index == target)
    }
}

/// One key of one table, with its values: a dimension of the case's product.
#[derive(Debug, Clone)]
pub(crate) struct Axis {
    pub(crate) scope: TableScope,
    pub(crate) key: Key,
    pub(crate) values: Vec<Value>,
    /// The index of the axis's `walk` entry, or `None` if the axis is part of the Cartesian product.
    pub(crate) walk: Option<usize>,
}

impl Axis {
    /// The sort key for applying axes. Alpha keys follow colour keys, as `"same"` copies the final colour equation.
    /// Resolution flags come last, so that an explicit value overrides an implied one.
    pub(crate) fn precedence(&self) -> impl Ord + use<> {
        (self.key.is_resolution_flag(), self.key.is_alpha(), self.scope, self.key.sort_key())
    }
}
