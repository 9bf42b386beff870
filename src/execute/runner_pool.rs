//! The open instances of one runner.

use blendcheck_runners::Runner;
use parking_lot::Mutex;

use crate::error::Result;
use crate::registry::Launcher;

pub(crate) struct RunnerPool {
    pub(super) launcher: Launcher,
    idle_runners: Mutex<Vec<Box<dyn Runner>>>,
}

impl RunnerPool {
    /// A pool that starts with `first_runner`, an instance that `launcher` opened.
    pub(super) fn new(launcher: Launcher, first_runner: Box<dyn Runner>) -> Self {
        Self { launcher, idle_runners: Mutex::new(vec![first_runner]) }
    }

    /// Takes an idle instance, or opens a new one.
    pub(crate) fn acquire_runner(&self) -> Result<Box<dyn Runner>> {
        let idle_runner = self.idle_runners.lock().pop();
        idle_runner.map_or_else(|| self.launcher.open(), Ok)
    }

    pub(crate) fn release_runner(&self, runner: Box<dyn Runner>) {
        self.idle_runners.lock().push(runner);
    }

    /// Closes all idle instances but one, which frees the memory that their drivers hold.
    pub(super) fn close_spare_runners(&self) {
        self.idle_runners.lock().truncate(1);
    }
}
