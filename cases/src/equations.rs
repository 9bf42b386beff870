//! States built from whole equations, without a case file.

use std::sync::Arc;

use blendcheck_oracle::{Api, Equation, Format, Level};

use crate::Group;
use crate::axis::{Axis, Key, TableScope, Value};
use crate::case::Case;
use crate::case_config::CaseConfig;
use crate::expansion::Expansion;
use crate::inputs::{Generator, Inputs};

/// A `quick` group named `case_name`, with one state: the `color` and `alpha` equations on `format`, with the default
/// inputs. Returns `None` if `api` does not accept that state.
pub fn build_equation_group(
    case_name: &str,
    api: Api,
    format: Format,
    (color, alpha): (Equation, Equation),
) -> Option<Group> {
    let values = [
        (Key::Format, Value::Format(format)),
        (Key::Equation { alpha: false }, Value::Equation(color)),
        (Key::Equation { alpha: true }, Value::Equation(alpha)),
    ];
    let axes = values.map(|(key, value)| Axis { scope: TableScope::default(), key, values: vec![value], walk: None });
    let config = CaseConfig { api, axes: axes.into(), entry_count: 1, target_count: 1, draws: vec![0] };
    let inputs = Inputs { listed: Vec::new(), generators: Generator::DEFAULT.into(), tile_width: None };
    let expansion = Expansion::new(&config, inputs.part_count(), 0).ok()?;
    let case = Arc::new(Case { name: case_name.into(), level: Level::Quick, config, expansion, inputs });
    let is_valid = |group: &Group| group.format() == format && group.states().all(|state| state.invalid.is_none());
    case.build_groups().pop().filter(is_valid)
}
