//! Tests of the `runners` crate. The child processes that they start are this binary, in a mock mode.

use std::process::ExitCode;

use libtest_mimic::Arguments;

/// Defines `list_trials`, which returns a trial for each named function. An unlisted function fails the dead-code lint.
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        pub(crate) fn list_trials() -> Vec<libtest_mimic::Trial> {
            let name = |test| format!("{}::{test}", module_path!().trim_start_matches("it::"));
            vec![$(libtest_mimic::Trial::test(name(stringify!($test)), || Ok($test()))),*]
        }
    };
}

mod c_header;
mod capabilities;
mod checked_runner;
mod child_failures;
mod codec;
mod device;
mod extended_jobs;
#[cfg(unix)]
mod foreign_runners;
mod lifetime;
mod mock_runner;

fn main() -> ExitCode {
    if let Some(status) = mock_runner::run_if_child() {
        return status;
    }
    let trials = [
        c_header::list_trials(),
        capabilities::list_trials(),
        checked_runner::list_trials(),
        child_failures::list_trials(),
        codec::list_trials(),
        device::list_trials(),
        #[cfg(unix)]
        foreign_runners::list_trials(),
        lifetime::list_trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit_code()
}
