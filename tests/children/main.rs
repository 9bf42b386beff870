//! Misbehaving runners, as real child processes, under the command line and under the `cargo test` harness.
//!
//! This binary is also the mock runner and a vendor's test binary, so it needs a `main` of its own.

mod child_failures;
mod command_sequences;
mod coverage;
mod harness_options;
mod known_failures;
mod launch_mode;
mod mock_runner;
mod output_merger;
mod reference;
mod rerun;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "the tests in tests/cli use the rest")]
mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::launch_mode::LaunchMode;

/// A test's name and function.
type NamedTest<F> = (&'static str, F);

/// Lists test functions with their names. One that is not listed is dead code, which CI rejects.
macro_rules! named_tests {
    ($($(#[$attribute:meta])* $test:ident),* $(,)?) => { &[$($(#[$attribute])* (stringify!($test), $test)),*] };
}
pub(crate) use named_tests;

fn create_trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> ExitCode {
    mock_runner::serve_if_requested().or_else(launch_mode::run_harness_if_requested).unwrap_or_else(|| {
        let mut trials = Vec::new();
        for mode in LaunchMode::ALL {
            for &(name, test) in [child_failures::TESTS, coverage::TESTS, rerun::TESTS].into_iter().flatten() {
                trials.push(create_trial(format!("{mode:?}::{name}"), move || test(mode)));
            }
        }
        let single_mode_tests = [
            coverage::CLI_TESTS,
            known_failures::TESTS,
            output_merger::TESTS,
            harness_options::TESTS,
            command_sequences::TESTS,
            reference::TESTS,
        ];
        trials.extend(single_mode_tests.into_iter().flatten().map(|&(name, test)| create_trial(name.into(), test)));
        libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
    })
}
