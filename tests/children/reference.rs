//! The mock as the reference runner, under the command line and the harness.

use std::process::Command;

use crate::launch_mode::{LaunchMode, get_runner_name};
use crate::mock_runner::{BEHAVIOR_FILE, TRIGGER_STATE};
use crate::support::{Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn()>] = named_tests![
    failure_of_reference_is_never_a_pass,
    compares_only_states_that_reference_supports,
    harness_reads_reference_from_environment,
];

/// `blendcheck run` on the CPU kernel, against a mock with this `behavior`.
fn create_command(sandbox: &Sandbox, behavior: &str) -> Command {
    sandbox.write_file(BEHAVIOR_FILE, behavior);
    let mut command = sandbox.create_command("run small.toml --runner cpu --jobs 1 --out out");
    command.args(["--reference", &get_runner_name()]);
    command
}

fn failure_of_reference_is_never_a_pass() {
    for (behavior, expected_message) in [
        ("crash", TRIGGER_STATE),
        ("decline", "declined it: too hard"),
        ("refuse-all", "refused it: no"),
        ("always-dies", "crashed on it"),
    ] {
        let sandbox = Sandbox::new();
        run_expecting_status(2, create_command(&sandbox, behavior).args(["--write-baseline", "known.toml"]))
            .assert_contains(expected_message);
        assert!(!sandbox.path("known.toml").exists(), "{behavior}");
        sandbox.run(2, "merge out --out merged");
    }
}

fn compares_only_states_that_reference_supports() {
    let sandbox = Sandbox::new();
    run_expecting_status(0, create_command(&sandbox, "").args(["--write-baseline", "known.toml"]));
    run_expecting_status(0, &mut create_command(&sandbox, "no-dest-color")).assert_contains("16 of 24 states judged");
    run_expecting_status(1, create_command(&sandbox, "no-dest-color").args(["--baseline", "known.toml"]));
}

fn harness_reads_reference_from_environment() {
    let sandbox = Sandbox::new();
    let run = |status, behavior, variables: &[(&str, &str)]| {
        run_expecting_status(
            status,
            LaunchMode::Harness.create_command(&sandbox, behavior).envs(variables.iter().copied()),
        )
    };
    let truncating = [("BLENDCHECK_REFERENCE", "faulty:truncate")];
    run(0, "model=truncate", &truncating).assert_contains("against the reference faulty:truncate");
    run(101, "", &truncating).assert_contains("WRONG").assert_contains("BLENDCHECK_REFERENCE=faulty:truncate");
    run(101, "decline", &[("BLENDCHECK_RUNNER", "cpu"), ("BLENDCHECK_REFERENCE", &get_runner_name())])
        .assert_contains("declined it: too hard");
}
