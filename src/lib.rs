//! A conformance suite for Direct3D 9 and Direct3D 12 blending.
//!
//! This crate drives a pass: a [`Plan`] picks states from the case files, a [`Launcher`] opens a runner, the oracle
//! judges its bytes, and a [`Session`] keeps the results. [`Harness`] does all of that as a `cargo test`.
//!
//! ```
//! use blendcheck::oracle::Level;
//! use blendcheck::reports::PassVerdict;
//! use blendcheck::{Launch, Launcher, Plan, Selection, Session, Settings, Subject};
//!
//! let filters = vec!["*/B5G6R5_UNORM/*".into()];
//! let plan = Plan::new(Selection { level: Level::Quick, filters, ..Selection::default() })?;
//! let subject = Subject::open(Launcher::named("cpu", &Launch::default())?, &plan, &Settings::default())?;
//!
//! let out = tempfile::tempdir()?;
//! let session = Session::start(plan.scope().clone(), out.path())?;
//! subject.run(&plan, &session, &|_| ())?;
//! let results = session.finish(&[subject])?;
//! assert_eq!(results.passes[0].verdict(), PassVerdict::Passed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each module imports only those listed before it, which `tests/layers.rs` checks. The blank lines keep that order.
mod error;

mod atomic_write;

mod interrupt;

mod plan;

mod registry;

mod results;

mod baseline;

mod diagnose;

mod finalize;

mod output;

mod session;

mod execute;

mod harness;
#[cfg(feature = "cli")]
mod judge;
mod merge;
mod offline;
mod probe;

pub use atomic_write::write_atomically;
pub use baseline::{Baseline, BaselineChoice};
pub use blendcheck_cases as cases;
pub use blendcheck_oracle as oracle;
pub use blendcheck_reports as reports;
pub use blendcheck_runners as runners;
pub use error::{Error, Result};
pub use execute::{RunnerPlan, Settings, Subject};
pub use finalize::recover_results;
pub use harness::Harness;
pub use interrupt::interrupt;
#[cfg(feature = "cli")]
pub use judge::{ImageRequest, judge_images};
pub use merge::merge;
pub use offline::{ExportCounts, ExportOptions, export_jobs, verify_answers};
pub use output::{Expectation, LastRun, OutputDirectory, RerunContext, choose_rerun_directory, read_results, terminal};
pub use plan::{Plan, PlannedState, Selection};
pub use probe::probe_runner;
pub use registry::{Backend, Launch, Launcher, OpenFailure, RunnerSelection, list_runner_names, serve_if_child};
pub use results::SuiteJobLookup;
pub use results::build_single_draw_job;
pub use session::Session;
