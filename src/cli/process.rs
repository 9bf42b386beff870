//! Signal handling and the exit status.

use std::io;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use blendcheck::reports::{Results, RunOutcome};
use blendcheck::{OutputDirectory, terminal};

/// The exit status for invalid input or a failure of the environment.
pub(crate) const ERROR_STATUS: u8 = RunOutcome::Error.exit_status();

/// The first signal stops the run and lets it write its results. The second exits at once.
pub(super) fn install_signal_handler() -> io::Result<()> {
    let has_been_signalled = AtomicBool::new(false);
    ctrlc::set_handler(move || {
        if has_been_signalled.swap(true, Ordering::SeqCst) {
            std::process::exit(ERROR_STATUS.into());
        }
        blendcheck::interrupt();
    })
    .map_err(io::Error::other)
}

/// Prints `results`, and returns their exit status even if standard output is closed.
pub(super) fn print_results_and_get_status(results: &Results, directory: &OutputDirectory) -> ExitCode {
    terminal::print_results(&mut anstream::stdout(), results, directory).ok();
    results.outcome().exit_status().into()
}
