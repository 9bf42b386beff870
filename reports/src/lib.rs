//! blendcheck's result model, and its HTML, JUnit and JSON renderings.
//!
//! [`Results`] holds a [`Pass`] for each runner. A pass keeps its [`Record`]s on disk, in a [`StateLog`], and every
//! rendering streams them, so memory does not grow with the number of states.
//!
//! ```
//! use blendcheck_oracle::Level;
//! use blendcheck_reports::{Results, Scope, read_json, write_html, write_json};
//!
//! let scope = Scope {
//!     suite_version: "0.1.0+0".into(),
//!     case_files: Vec::new(),
//!     level: Level::Quick,
//!     seed: 0,
//!     filters: Vec::new(),
//!     shard: None,
//! };
//! let (mut json, mut page) = (Vec::new(), Vec::new());
//! write_json(&Results::new(scope, Vec::new()), &mut json)?;
//! write_html(&read_json(json.as_slice())?, &mut page)?;
//!
//! assert!(page.starts_with(b"<!doctype html>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compare;
mod delta;
mod describe;
mod draw_settings;
mod finding;
mod formatting;
mod html;
mod job_lookup;
mod json;
mod junit;
mod model;
mod outcome;
mod probe;
mod record;
mod sample;
mod shell;
mod state_log;
mod steps;

pub use compare::{Comparison, PassComparison, StateChange, StateOutcome, compare_results};
pub use delta::OutputDelta;
pub use describe::describe_pixel;
pub use finding::{Finding, Reproducer};
pub use formatting::pluralize_count;
pub use html::{write_comparison_html, write_html, write_html_with_jobs};
pub use job_lookup::{JobFactory, JobLookup, NoJobLookup};
pub use json::{ReadError, read_json, write_json};
pub use junit::{write_junit, write_junit_error};
pub use model::{
    Declaration, ErrorHistogram, FORMAT_VERSION, Note, Pass, ReferenceIdentity, Results, Scope, Shard, Summary,
};
pub use outcome::{PassVerdict, RunOutcome};
pub use probe::{ProbeRow, ProbeTable};
pub use record::{Record, Status};
pub use sample::{Sample, sample_evenly};
pub use shell::Shell;
pub use state_log::StateLog;
