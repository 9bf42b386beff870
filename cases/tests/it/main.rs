//! The case files' parser and writer, and what the embedded suite covers.

mod coverage;
mod digest;
mod errors;
mod inputs;
mod output_merger;
mod properties;
mod spellings;

use blendcheck_cases::{Group, State, Suite};
use blendcheck_oracle::Level;

/// The states that the API accepts.
fn list_valid_states(suite: &Suite, level: Level) -> Vec<State> {
    suite.groups(level).iter().flat_map(Group::states).filter(|state| state.invalid.is_none()).collect()
}

/// Formats a file with one case on R8G8B8A8_UNORM. `keys` start on line 5.
fn format_case_file(keys: &str) -> String {
    format!("api = \"d3d12\"\n[[case]]\nname = \"one\"\nformat = \"R8G8B8A8_UNORM\"\n{keys}\n")
}
