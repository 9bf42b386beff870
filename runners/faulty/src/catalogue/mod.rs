//! Every named model: the written faults, the generated ones and the legal blenders.

mod bindings;
mod clears;
mod drivers;
mod equations;
mod generated;
mod hardware;
mod integers;
mod legal;
mod multisampling;
mod numeric;
mod state_handling;
mod surfaces;

use std::sync::LazyLock;

use blendcheck_oracle::{BlendOp, Factor, LogicOp, NameError};

pub use self::generated::describe_slot;
pub(crate) use self::hardware::find_hardware_entries;
pub use self::hardware::{HARDWARE_MODELS, HardwareModel};
use crate::ModelEntry;

/// Every entry: the legal blenders, the written faults, then the generated ones.
pub fn get_catalogue() -> &'static [ModelEntry] {
    static CATALOGUE: LazyLock<Vec<ModelEntry>> = LazyLock::new(|| {
        let builders = [
            legal::build_entries,
            hardware::build_entries,
            equations::build_entries,
            state_handling::build_entries,
            numeric::build_entries,
            multisampling::build_entries,
            integers::build_entries,
            clears::build_entries,
            surfaces::build_entries,
            bindings::build_entries,
            drivers::build_entries,
            generated::build_entries,
            integers::build_logic_op_swaps,
        ];
        builders.into_iter().flat_map(|build| build()).collect()
    });
    &CATALOGUE
}

/// The entry with this name, in any case, with factors and ops spelled in any of their ways.
pub(crate) fn find_entry(name: &str) -> Result<&'static ModelEntry, NameError> {
    let normalize = |name: &str| name.trim().replace(['-', '_'], "").to_lowercase();
    let query = match name.split_once(':').and_then(|(field, rest)| Some((field, rest.split_once('=')?))) {
        Some((field, (from, to))) if normalize(field) == "logicop" => {
            format!("{field}:{}={}", from.parse::<LogicOp>()?, to.parse::<LogicOp>()?)
        }
        Some((field, (from, to))) if normalize(field).contains("op") => {
            format!("{field}:{}={}", from.parse::<BlendOp>()?, to.parse::<BlendOp>()?)
        }
        Some((field, (from, to))) => format!("{field}:{}={}", from.parse::<Factor>()?, to.parse::<Factor>()?),
        None => name.into(),
    };
    let query = normalize(&query);
    get_catalogue().iter().find(|entry| normalize(&entry.name) == query).ok_or_else(|| {
        let hardware_names = HARDWARE_MODELS.iter().map(|model| model.name);
        let iter_names = || get_catalogue().iter().map(|entry| entry.name.as_str()).chain(hardware_names.clone());
        let mut error = NameError::unknown("model", name, iter_names());
        if !error.help.starts_with("did you mean") {
            let related: Vec<_> =
                iter_names().filter(|name| !query.is_empty() && normalize(name).contains(&query)).collect();
            error.help = match &related[..] {
                [] => "name a model such as `div256` or `src_blend:SRC_ALPHA=ONE`; docs/diagnosis.md lists them".into(),
                related => format!("did you mean `{}`?", related[..related.len().min(5)].join("`, `")),
            };
        }
        error
    })
}
