//! Selects the runners of a run, and determines which of them are optional.

use blendcheck_runners::OpenError;
use itertools::Itertools;

use super::builtin::{Backend, CPU_NAME};
use super::launcher::{Launch, Launcher};
use crate::error::{Error, Result};

/// The runners that the user asked for.
#[derive(Debug, Clone, Default)]
pub struct RunnerSelection {
    /// The runners' names, each of which must have a device. Empty for every built-in runner.
    pub names: Vec<String>,
    /// Other runners that must have a device.
    pub required_names: Vec<String>,
    /// The options for starting child processes.
    pub launch: Launch,
}

/// A runner that did not open.
#[derive(Debug, thiserror::Error)]
#[error("runner `{runner}`: {cause}")]
pub struct OpenFailure {
    /// The runner's name.
    pub runner: String,
    /// The error from opening the runner.
    pub cause: OpenError,
    /// Whether the only error is a missing device, and the runner is not required to have one.
    pub is_skippable: bool,
}

impl RunnerSelection {
    /// A launcher for each selected runner, each followed by those of its variants.
    pub fn create_launchers(&self) -> Result<Vec<Launcher>> {
        let backend_names = Backend::iter_available().map(|backend| backend.name);
        let names = match self.names[..] {
            [] => [CPU_NAME].into_iter().chain(backend_names).collect_vec(),
            _ => self.names.iter().map(String::as_str).collect(),
        };
        let mut launchers = Vec::new();
        for name in names {
            let launcher = Launcher::named(name, &self.launch)?;
            let variants = Backend::iter_available().filter(|backend| backend.base_runner == Some(launcher.name()));
            let variants: Vec<_> = variants.map(|backend| Launcher::named(backend.name, &self.launch)).try_collect()?;
            launchers.push(launcher);
            launchers.extend(variants);
        }
        Ok(launchers.into_iter().unique_by(|launcher| launcher.name().to_owned()).collect())
    }

    /// Whether it is an error for this runner to have no device.
    pub fn is_required(&self, launcher: &Launcher) -> bool {
        let is_named =
            self.names.iter().chain(&self.required_names).any(|name| name.eq_ignore_ascii_case(launcher.name()));
        is_named || !self.names.is_empty() && launcher.base_runner().is_none()
    }

    /// Calls `open` on each launcher. A runner that does not open is returned as a failure, and does not stop the others.
    pub fn open_each<T>(
        &self,
        launchers: Vec<Launcher>,
        mut open: impl FnMut(Launcher) -> Result<T>,
    ) -> Result<(Vec<T>, Vec<OpenFailure>)> {
        let (mut opened, mut failures) = (Vec::new(), Vec::new());
        for launcher in launchers {
            let is_required = self.is_required(&launcher);
            match open(launcher) {
                Ok(runner) => opened.push(runner),
                Err(Error::Open { runner, cause }) => {
                    let is_skippable = !is_required && matches!(cause, OpenError::NoDevice(_));
                    failures.push(OpenFailure { runner, cause, is_skippable });
                }
                Err(error) => return Err(error),
            }
        }
        Ok((opened, failures))
    }
}
