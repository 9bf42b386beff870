//! Validates the states that a case expands to.

use blendcheck_oracle::{Invalid, StateField};
use itertools::iproduct;

use super::checks::make_invalid_state_error;
use super::values::SpannedValue;
use crate::axis::Key;
use crate::case::Case;
use crate::expansion::Position;
use crate::reader::{Span, SpannedError};

/// The number of states per group that are searched for an invalid combination of explicit values. Later invalid states
/// are left out and counted, like those from `"all"`.
const MAX_SEARCHED_STEPS: u32 = 4096;

/// Checks that `case` has a valid state or, with `invalid = true`, an invalid one, and that its explicit values do not
/// combine into an invalid state. `spanned_values` is indexed by axis, and `case_span` is the case's header.
pub(super) fn check_states(
    case: &Case,
    spanned_values: &[Vec<SpannedValue>],
    expects_invalid: bool,
    case_span: Span,
) -> Result<(), SpannedError> {
    let iter_errors = |step_count: u32| {
        iproduct!(case.expansion.iter_group_indices(), 0..step_count)
            .map(|(group_indices, step)| case.build_outline(Position { group_indices, step }).invalid)
    };
    let locate_error = |invalid: Invalid| {
        let find_axis = |name: &&str| case.config.axes.iter().rposition(|axis| axis.key.name() == *name);
        let axis = list_related_keys(invalid).iter().find_map(find_axis);
        let span = axis.and_then(|axis| spanned_values[axis].first()).map(|spanned| spanned.span.clone());
        make_invalid_state_error(span.unwrap_or(case_span.clone()), invalid)
    };
    let step_count = case.expansion.step_count;
    if expects_invalid {
        let message = "the case says `invalid = true`, but all its states are valid";
        let has_invalid_state = iter_errors(step_count).any(|invalid| invalid.is_some());
        return if has_invalid_state { Ok(()) } else { Err(SpannedError::new(case_span, message, "remove `invalid`")) };
    }
    if has_combination_rules(case)
        && has_only_explicit_values(case, spanned_values)
        && let Some(invalid) = iter_errors(step_count.min(MAX_SEARCHED_STEPS)).flatten().next()
    {
        return Err(locate_error(invalid));
    }
    if iter_errors(step_count).any(|invalid| invalid.is_none()) {
        return Ok(());
    }
    let first_error = iter_errors(1).flatten().next().expect("every state is invalid");
    let message = format!("the case expands to nothing: all its states are invalid, the first because {first_error}");
    Err(SpannedError::new(
        case_span,
        message,
        "change the values that break this rule, or narrow `\"all\"` to `\"plain\"`",
    ))
}

/// Whether no value that can make a state invalid comes from `"all"`.
fn has_only_explicit_values(case: &Case, spanned_values: &[Vec<SpannedValue>]) -> bool {
    case.config.axes.iter().zip(spanned_values).all(|(axis, values)| {
        matches!(axis.key, Key::Field(StateField::WriteMask | StateField::SampleMask))
            || values.iter().all(|spanned| !spanned.from_all)
    })
}

/// Whether `case` has an integer format or a key with rules on other keys. Blend keys alone are checked value by value.
fn has_combination_rules(case: &Case) -> bool {
    let has_rules = |key: Key| {
        let is_coverage_key =
            matches!(key, Key::SAMPLE_COUNT | Key::ShaderCoverage | Key::Field(StateField::AlphaToCoverage));
        is_coverage_key || key.is_in_binding() || matches!(key, Key::Clear | Key::Field(StateField::LogicOp))
    };
    case.config.has_integer_format() || case.config.axes.iter().any(|axis| has_rules(axis.key))
}

/// The keys at which to report `invalid`, in order of preference.
fn list_related_keys(invalid: Invalid) -> Vec<&'static str> {
    match invalid {
        Invalid::Switch { switch, .. } => vec![switch],
        Invalid::BlendingOnIntegerFormat { .. } => vec!["blend_enable", "color", "src_blend", "format"],
        Invalid::LogicOpWithBlending | Invalid::LogicOpWithIndependentBlend | Invalid::LogicOpFormat { .. } => {
            vec!["logic_op"]
        }
        Invalid::SrgbCastFormat { .. } => vec!["srgb_cast"],
        Invalid::SharedSlot { .. } => vec!["slot"],
        Invalid::NoDefinedResult(rule) if rule.contains("clear") => vec!["clear"],
        _ => Vec::new(),
    }
}
