//! The printed rerun command, run from another directory with a clean environment.

use std::process::Command;

use crate::launch_mode::{LaunchMode, clear_inherited_variables};
use crate::mock_runner::BEHAVIOR_FILE;
use crate::support::{CommandOutput, Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn(LaunchMode)>] =
    named_tests![rerun_reproduces_the_verdict, rerun_keeps_the_timeout, rerun_keeps_the_driver_or_refuses];

fn run_rerun_command(expected_status: i32, command_line: &str) -> CommandOutput {
    let arguments = shlex::split(command_line).unwrap();
    let program = if arguments[0] == "blendcheck" { env!("CARGO_BIN_EXE_blendcheck") } else { &arguments[0] };
    let (mut command, other_directory) = (Command::new(program), tempfile::tempdir().unwrap());
    clear_inherited_variables(&mut command);
    command.args(&arguments[1..]).current_dir(other_directory.path()).env_remove("VK_ICD_FILENAMES");
    run_expecting_status(expected_status, &mut command)
}

fn rerun_reproduces_the_verdict(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    // The fault is wrong only under the baseline's profile, so the rerun needs the baseline.
    run_expecting_status(0, &mut mode.create_baseline_command(&sandbox, "profile=exact", true));
    let output =
        run_expecting_status(mode.failure_status(), &mut mode.create_baseline_command(&sandbox, "model=fixed8", false));
    let report = sandbox.read_file("out/results.json");

    let rerun_output = run_rerun_command(mode.failure_status(), output.get_line_suffix("rerun:"));
    assert_eq!(sandbox.read_results("blendcheck-rerun")["summary"]["new_failures"], 1);
    run_rerun_command(mode.failure_status(), rerun_output.get_line_suffix("rerun:"));
    assert!(sandbox.path("blendcheck-rerun-2/index.html").exists());
    assert_eq!(sandbox.read_file("out/results.json"), report);
}

fn rerun_keeps_the_timeout(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let output =
        run_expecting_status(mode.failure_status(), &mut mode.create_command_with_timeout(&sandbox, "corrupt", "77"));
    let command_line = output.get_line_suffix("rerun:");
    assert!(command_line.contains("--timeout 77") || command_line.contains("BLENDCHECK_TIMEOUT=77"), "{command_line}");
}

fn rerun_keeps_the_driver_or_refuses(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let mut command = mode.create_command(&sandbox, "corrupt driver-from-environment");
    let output =
        run_expecting_status(mode.failure_status(), command.env("VK_ICD_FILENAMES", "it's $other driver.json"));
    run_rerun_command(mode.failure_status(), output.get_line_suffix("rerun:"))
        .assert_contains("[it's $other driver.json]");

    sandbox.write_file(BEHAVIOR_FILE, "driver=correct");
    run_rerun_command(2, output.get_line_suffix("rerun:")).assert_contains("has driver `correct`");
}
