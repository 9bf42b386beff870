//! The table of a blend state's fields. Case files, the suite's digest and baselines read and write fields through it.

use itertools::Itertools;

use crate::names::{fold_name, parse_number};
use crate::{Api, ApiFamily, BlendOp, BlendState, Factor, Job, LogicOp, MAX_TARGETS, NameError, Slot, WriteMask};

/// The part of a [`BlendState`] that holds a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldScope {
    /// Each target's entry has its own value.
    Target,
    /// All targets of a draw share one value.
    Draw,
    /// Each target of the job has its own value, in [`BlendState::bindings`].
    Binding,
}

/// Expands to the struct that holds a field of the given scope.
macro_rules! select_owner {
    (Target, $state:ident, $target:ident) => {
        $state.targets[$target]
    };
    (Draw, $state:ident, $target:ident) => {
        $state
    };
    (Binding, $state:ident, $target:ident) => {
        $state.bindings[$target]
    };
}

/// Defines [`StateField`] from rows of `Variant: key, scope, value type, member path;`.
macro_rules! define_state_fields {
    ($($variant:ident: $key:literal, $scope:ident, $value_type:ident, $($member:ident).+;)+) => {
        /// A field of a [`BlendState`].
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum StateField {
            $(#[doc = concat!("`", $key, "`")] $variant,)+
        }

        impl StateField {
            /// Every field, in table order.
            pub const ALL: [Self; [$($key),+].len()] = [$(Self::$variant),+];

            /// The field's key in case files and baselines.
            pub const fn key(self) -> &'static str {
                match self { $(Self::$variant => $key,)+ }
            }

            /// Whether the field is set per target or per draw.
            pub const fn scope(self) -> FieldScope {
                match self { $(Self::$variant => FieldScope::$scope,)+ }
            }

            /// The type of the field's values.
            pub const fn value_type(self) -> FieldType {
                match self { $(Self::$variant => FieldType::$value_type,)+ }
            }

            /// The unresolved value in `state`. `target` indexes the entries or the bindings; a per-draw field ignores it.
            pub const fn get_value(self, state: &BlendState, target: usize) -> FieldValue {
                match self {
                    $(Self::$variant => FieldValue::$value_type(select_owner!($scope, state, target).$($member).+),)+
                }
            }

            /// Sets the value in `state`. `target` indexes the entries or the bindings; a per-draw field ignores it.
            ///
            /// # Panics
            /// If `value` is not of the field's [`value_type`](Self::value_type).
            pub fn set_value(self, state: &mut BlendState, target: usize, value: FieldValue) {
                match (self, value) {
                    $((Self::$variant, FieldValue::$value_type(value)) => {
                        select_owner!($scope, state, target).$($member).+ = value;
                    })+
                    _ => panic!("`{}`: expected a value of type {:?}, found {value:?}", self.key(), self.value_type()),
                }
            }
        }
    };
}

// The row order determines the order of a case's axes, and so its state names and digest: append new rows.
define_state_fields! {
    BlendEnable: "blend_enable", Target, Flag, enable;
    SrcBlend: "src_blend", Target, Factor, color.src;
    DestBlend: "dest_blend", Target, Factor, color.dest;
    BlendOp: "blend_op", Target, Op, color.op;
    SrcBlendAlpha: "src_blend_alpha", Target, Factor, alpha.src;
    DestBlendAlpha: "dest_blend_alpha", Target, Factor, alpha.dest;
    BlendOpAlpha: "blend_op_alpha", Target, Op, alpha.op;
    WriteMask: "write_mask", Target, Mask, write_mask;
    SeparateAlpha: "separate_alpha", Draw, Flag, separate_alpha;
    SrgbWrite: "srgb_write", Draw, Flag, srgb_write;
    IndependentBlend: "independent_blend", Draw, Flag, independent_blend;
    LogicOp: "logic_op", Target, LogicOp, logic_op;
    SampleCount: "sample_count", Draw, SampleCount, sample_count;
    SampleMask: "sample_mask", Draw, SampleMask, sample_mask;
    AlphaToCoverage: "alpha_to_coverage_enable", Draw, Flag, alpha_to_coverage;
    Bound: "bound", Binding, Flag, is_bound;
    Slot: "slot", Binding, SlotIndex, slot;
    OutputComponents: "output_components", Binding, ComponentCount, output_components;
    SrgbCast: "srgb_cast", Binding, Flag, is_srgb_cast;
}

impl StateField {
    /// The fields of `scope`, in table order.
    pub fn iter_in_scope(scope: FieldScope) -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(move |field| field.scope() == scope)
    }

    /// The field that holds the factor of `slot`.
    pub const fn from_slot(slot: Slot) -> Self {
        match slot {
            Slot::Src => Self::SrcBlend,
            Slot::Dest => Self::DestBlend,
            Slot::SrcAlpha => Self::SrcBlendAlpha,
            Slot::DestAlpha => Self::DestBlendAlpha,
        }
    }

    /// The slot of a factor field, or `None` for any other field.
    pub fn to_slot(self) -> Option<Slot> {
        Slot::ALL.into_iter().find(|&slot| Self::from_slot(slot) == self)
    }

    /// Whether the field is a factor or the op of the colour equation.
    pub const fn is_in_color_equation(self) -> bool {
        matches!(self, Self::SrcBlend | Self::DestBlend | Self::BlendOp)
    }

    /// Whether the field is a factor or the op of the alpha equation.
    pub const fn is_in_alpha_equation(self) -> bool {
        matches!(self, Self::SrcBlendAlpha | Self::DestBlendAlpha | Self::BlendOpAlpha)
    }

    /// Whether a [`StateId`](crate::StateId) holds the field's value for the first target.
    pub const fn is_in_state_name(self) -> bool {
        matches!(self.scope(), FieldScope::Target) || matches!(self, Self::SeparateAlpha | Self::SampleCount)
    }

    /// Whether the field only selects how the others resolve, in [`BlendState::resolve_target`].
    pub const fn is_resolution_flag(self) -> bool {
        matches!(self, Self::SeparateAlpha | Self::SrgbWrite | Self::IndependentBlend)
    }
}

/// The type of a [`StateField`]'s values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FieldType {
    /// A boolean.
    Flag,
    /// A [`Factor`].
    Factor,
    /// A [`BlendOp`].
    Op,
    /// A [`WriteMask`].
    Mask,
    /// A [`LogicOp`], or none.
    LogicOp,
    /// One of [`Job::SAMPLE_COUNTS`].
    SampleCount,
    /// 32 bits, one per sample.
    SampleMask,
    /// The index of a render-target slot.
    SlotIndex,
    /// The number of components in a shader output.
    ComponentCount,
}

impl FieldType {
    /// Parses `text` as a value of this type, in any spelling that case files accept.
    pub fn parse_value(self, text: &str) -> Result<FieldValue, NameError> {
        match self {
            Self::Flag => parse_flag(text).map(FieldValue::Flag),
            Self::Factor => text.parse().map(FieldValue::Factor),
            Self::Op => text.parse().map(FieldValue::Op),
            Self::Mask => text.parse().map(FieldValue::Mask),
            Self::LogicOp if is_off_keyword(text) => Ok(FieldValue::LogicOp(None)),
            Self::LogicOp => text.parse().map(|op| FieldValue::LogicOp(Some(op))),
            Self::SampleMask => parse_sample_mask(text).map(FieldValue::SampleMask),
            Self::SampleCount => self.parse_listed_number("a sample count", text),
            Self::SlotIndex => self.parse_listed_number("a slot", text),
            Self::ComponentCount => self.parse_listed_number("a component count", text),
        }
    }

    fn parse_listed_number(self, noun: &str, text: &str) -> Result<FieldValue, NameError> {
        let (values, number) = (self.list_values(Api::D3d12), parse_number(text.trim().trim_end_matches(".0")));
        values.iter().copied().find(|value| Some(value.to_number()) == number).ok_or_else(|| {
            let numbers = values.iter().map(|value| value.to_number()).join(", ");
            NameError {
                message: format!("expected {noun} ({numbers}), found `{}`", text.trim()),
                help: format!("choose from {numbers}"),
            }
        })
    }

    /// Every value in the numeric range of `api`'s header, including those that `api` rejects. Sample masks
    /// are those of 8 samples.
    pub fn list_values(self, api: Api) -> Vec<FieldValue> {
        match self {
            Self::Flag => [false, true].map(FieldValue::Flag).into(),
            Self::Factor => Factor::ALL
                .into_iter()
                .filter(|factor| api.family() == ApiFamily::Dxgi || factor.exists_in(Api::D3d9Ex))
                .map(FieldValue::Factor)
                .collect(),
            Self::Op => BlendOp::ALL.map(FieldValue::Op).into(),
            Self::Mask => WriteMask::iter_all().map(FieldValue::Mask).collect(),
            Self::LogicOp => LogicOp::ALL.map(|op| FieldValue::LogicOp(Some(op))).into(),
            Self::SampleCount => Job::SAMPLE_COUNTS.map(FieldValue::SampleCount).into(),
            Self::SampleMask => (0..=0xff).map(FieldValue::SampleMask).collect(),
            Self::SlotIndex => (0..MAX_TARGETS as u8).map(FieldValue::SlotIndex).collect(),
            Self::ComponentCount => (0..=4).map(FieldValue::ComponentCount).collect(),
        }
    }
}

/// The value of a [`StateField`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FieldValue {
    /// A boolean.
    Flag(bool),
    /// A blend factor.
    Factor(Factor),
    /// A blend op.
    Op(BlendOp),
    /// A write mask.
    Mask(WriteMask),
    /// A logic op, or `None` with LogicOpEnable off.
    LogicOp(Option<LogicOp>),
    /// A sample count.
    SampleCount(u8),
    /// A sample mask.
    SampleMask(u32),
    /// The index of a render-target slot.
    SlotIndex(u8),
    /// The number of components in a shader output.
    ComponentCount(u8),
}

impl FieldValue {
    /// The numeric value in the APIs' headers. Stored digests depend on it.
    pub fn to_number(self) -> u32 {
        match self {
            Self::Flag(flag) => flag.into(),
            Self::Factor(factor) => factor.number(),
            Self::Op(op) => op.number(),
            Self::Mask(mask) => mask.bits().into(),
            Self::LogicOp(op) => op.map_or(u32::MAX, LogicOp::number),
            Self::SampleMask(mask) => mask,
            Self::SampleCount(number) | Self::SlotIndex(number) | Self::ComponentCount(number) => number.into(),
        }
    }

    /// The value's text with `api`'s names, which [`FieldType::parse_value`] accepts.
    pub fn format_for_api(self, api: Api) -> String {
        match self {
            Self::Flag(flag) => flag.to_string(),
            Self::Factor(factor) => factor.get_name_in(api).into(),
            Self::Op(op) => op.to_string(),
            Self::Mask(mask) => mask.to_string(),
            Self::LogicOp(op) => op.map_or("off", LogicOp::name).into(),
            Self::SampleMask(mask) => format!("{mask:#x}"),
            Self::SampleCount(_) | Self::SlotIndex(_) | Self::ComponentCount(_) => self.to_number().to_string(),
        }
    }
}

/// Whether `text` is `off`, `none` or `false`, in any letter case.
pub fn is_off_keyword(text: &str) -> bool {
    matches!(fold_name(text).as_str(), "OFF" | "NONE" | "FALSE")
}

/// Parses 32 bits in decimal, hex or binary, or a C spelling of all ones.
fn parse_sample_mask(text: &str) -> Result<u32, NameError> {
    let literal = text.trim().to_ascii_uppercase().replace('_', "");
    let mask = match literal.trim_end_matches('U') {
        "-1" | "~0" | "UINTMAX" | "D3D12DEFAULTSAMPLEMASK" => Some(u32::MAX),
        digits => digits.strip_prefix("0B").map_or(parse_number(digits), |bits| u32::from_str_radix(bits, 2).ok()),
    };
    mask.ok_or_else(|| NameError {
        message: format!("expected a sample mask of at most 32 bits, found `{}`", text.trim()),
        help: "write a number whose bit N is sample N, such as `0x5` or `0b0101`".into(),
    })
}

/// Parses `true`, `false`, 1 or 0, in any letter case.
pub fn parse_flag(text: &str) -> Result<bool, NameError> {
    match fold_name(text).as_str() {
        "TRUE" | "1" => Ok(true),
        "FALSE" | "0" => Ok(false),
        _ => Err(NameError {
            message: format!("`{text}` is neither true nor false"),
            help: "write `true` or `false`".into(),
        }),
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::{Api, BlendState, StateField};

    #[test]
    fn values_round_trip_through_text_and_number() {
        for (api, field) in iproduct!(Api::ALL, StateField::ALL) {
            for value in field.value_type().list_values(api) {
                for text in [value.format_for_api(api), value.to_number().to_string()] {
                    assert_eq!(field.value_type().parse_value(&text), Ok(value));
                }
            }
        }
    }

    #[test]
    fn set_value_changes_only_its_own_field() {
        let default = BlendState::new(Api::D3d12);
        for (field, other) in iproduct!(StateField::ALL, StateField::ALL) {
            for value in field.value_type().list_values(Api::D3d12) {
                let mut state = default;
                field.set_value(&mut state, 3, value);
                let expected = if other == field { value } else { other.get_value(&default, 3) };
                assert_eq!(other.get_value(&state, 3), expected);
                assert_eq!(state.targets[0], default.targets[0]);
            }
        }
    }
}
