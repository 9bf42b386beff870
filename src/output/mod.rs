//! A run's output: its files, its terminal text and its rerun command.

mod directory;
mod rerun_command;
pub mod terminal;

pub use self::directory::{LastRun, OutputDirectory, read_results};
pub(crate) use self::directory::{PARTIAL_DIRECTORY, RESULTS_FILE};
pub use self::rerun_command::{Expectation, RerunContext, choose_rerun_directory};
pub(crate) use self::rerun_command::{RerunOptions, format_export_command};
