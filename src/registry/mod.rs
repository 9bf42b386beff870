//! The built-in runners, and the ways to open a runner by name.

mod builtin;
mod child_process;
mod launcher;
mod selection;

pub use self::builtin::{Backend, list_runner_names};
pub(crate) use self::builtin::{find_base_runner_name, is_model_runner, iter_variant_runner_names};
pub use self::child_process::serve_if_child;
pub(crate) use self::child_process::{CHILD_VARIABLE_PREFIX, serve_if_named};
pub(crate) use self::launcher::LauncherKind;
pub use self::launcher::{Launch, Launcher};
pub use self::selection::{OpenFailure, RunnerSelection};
