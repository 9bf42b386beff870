//! Crashes, hangs and signals, in every launch mode.

use serde_json::Value;

use crate::launch_mode::{LONG_TIMEOUT, LaunchMode};
use crate::mock_runner::{STDERR_MESSAGE, TRIGGER_STATE};
use crate::support::{CASES, Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn(LaunchMode)>] = named_tests![
    attributes_crash_to_job,
    attributes_hang_to_job,
    attributes_lost_device_to_job,
    attributes_short_reply_to_job,
    attributes_or_redirects_stray_output,
    aborts_pass_when_runner_always_crashes,
    marks_flaky_failure_and_still_fails,
    known_crash_passes_until_fixed,
    quantizes_sources_when_declared,
    open_failure_is_never_reported_as_success,
    #[cfg(unix)]
    signal_keeps_earlier_and_finished_results,
];

fn list_failures(results: &Value) -> Vec<&Value> {
    results["passes"][0]["states"].as_array().unwrap().iter().filter(|state| state["status"] != "exact").collect()
}

fn assert_failure_attributed(mode: LaunchMode, behavior: &str, timeout: &str, expected_text: &str) {
    let sandbox = Sandbox::new();
    run_expecting_status(mode.failure_status(), &mut mode.create_command_with_timeout(&sandbox, behavior, timeout))
        .assert_contains(TRIGGER_STATE)
        .assert_contains(expected_text)
        .assert_contains(STDERR_MESSAGE);
    let results = sandbox.read_results("out");
    assert_eq!((&results["summary"]["states"], &results["partial"]), (&23.into(), &false.into()));
    let [failure] = list_failures(&results)[..] else { panic!("{:?}", list_failures(&results)) };
    assert_eq!((&failure["name"], &failure["status"]), (&TRIGGER_STATE.into(), &"crashed".into()));
    assert_eq!(results["summary"]["flaky"], 0);
    for report in [failure["detail"].to_string(), sandbox.read_file("out/junit.xml")] {
        assert!(report.contains(expected_text) && report.contains(STDERR_MESSAGE), "{report}");
    }
}

fn attributes_crash_to_job(mode: LaunchMode) {
    assert_failure_attributed(mode, "crash", LONG_TIMEOUT, "died");
}

fn attributes_hang_to_job(mode: LaunchMode) {
    assert_failure_attributed(mode, "hang", "1", "hung");
}

fn attributes_lost_device_to_job(mode: LaunchMode) {
    assert_failure_attributed(mode, "lost-device", LONG_TIMEOUT, "device lost");
}

fn attributes_short_reply_to_job(mode: LaunchMode) {
    assert_failure_attributed(mode, "short-reply", LONG_TIMEOUT, "100");
}

fn attributes_or_redirects_stray_output(mode: LaunchMode) {
    match mode {
        LaunchMode::Isolated => drop(run_expecting_status(0, &mut mode.create_command(&Sandbox::new(), "print"))),
        _ => assert_failure_attributed(mode, "garbage", LONG_TIMEOUT, "DEBUG: blending"),
    }
}

fn aborts_pass_when_runner_always_crashes(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    sandbox.write_file("small.toml", &CASES.replace(r#"["R8G8B8A8_UNORM", "R16G16B16A16_FLOAT"]"#, r#""all""#));
    run_expecting_status(mode.failure_status(), &mut mode.create_command(&sandbox, "always-dies"))
        .assert_contains("keeps dying")
        .assert_contains(STDERR_MESSAGE);
    let (results, child_count) = (sandbox.read_results("out"), sandbox.read_file("starts").len());
    assert!(child_count < 50 && results["passes"][0]["planned"].as_u64() > Some(300), "{child_count} children");
    assert_eq!((&results["summary"]["states"], &results["partial"]), (&0.into(), &true.into()));
}

fn marks_flaky_failure_and_still_fails(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    run_expecting_status(mode.failure_status(), &mut mode.create_command(&sandbox, "flaky")).assert_contains("flaky");
    let results = sandbox.read_results("out");
    let [failure] = list_failures(&results)[..] else { panic!("{:?}", list_failures(&results)) };
    assert_eq!((&failure["name"], &failure["flaky"]), (&TRIGGER_STATE.into(), &true.into()));
}

fn known_crash_passes_until_fixed(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let run = |status, behavior, writes| {
        run_expecting_status(status, &mut mode.create_baseline_command(&sandbox, behavior, writes))
    };
    run(0, "crash", true);
    run(0, "crash", false).assert_contains("known failures");
    run(mode.failure_status(), "", false).assert_contains("now passes");
}

fn quantizes_sources_when_declared(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    run_expecting_status(0, &mut mode.create_command(&sandbox, "8-bit profile=exact")).assert_contains("8-bit grid");
    let results = sandbox.read_results("out");
    assert_eq!((&results["summary"]["states"], &results["passes"][0]["sources_8bit"]), (&24.into(), &true.into()));
}

fn open_failure_is_never_reported_as_success(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    run_expecting_status(0, &mut mode.create_command(&sandbox, ""));
    let status = if mode == LaunchMode::Cli { 2 } else { 101 };
    run_expecting_status(status, &mut mode.create_command(&sandbox, "fail-to-open"))
        .assert_contains("the driver is broken");
    assert!(sandbox.read_file("out/junit.xml").contains("<error"));
    assert_eq!(sandbox.read_results("out")["summary"]["states"], 24);
    sandbox.run(2, "merge out --out merged").assert_contains("out of date");
}

/// Starts `command`, whose mock hangs, and sends it `signal` once it does. Returns when the mock has ended too.
#[cfg(unix)]
pub(crate) fn interrupt_hung_run(
    sandbox: &Sandbox,
    command: &mut std::process::Command,
    signal: &str,
) -> std::process::Output {
    use std::process::{Command, Stdio};

    fn wait_until(description: &str, mut has_happened: impl FnMut() -> bool) {
        let mut attempts = (0..6000).map(|_| std::thread::sleep(std::time::Duration::from_millis(10)));
        assert!(attempts.any(|()| has_happened()), "timed out waiting until {description}");
    }

    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the mock hangs", || sandbox.path("hung").exists());
    let lock = std::fs::File::open(sandbox.path("hung")).unwrap();
    assert!(lock.try_lock().is_err());
    run_expecting_status(0, Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]));
    let output = child.wait_with_output().unwrap();
    wait_until("the mock ends", || lock.try_lock().is_ok());
    fs_err::remove_file(sandbox.path("hung")).unwrap();
    output
}

#[cfg(unix)]
fn signal_keeps_earlier_and_finished_results(mode: LaunchMode) {
    for signal in ["INT", "KILL"] {
        let sandbox = Sandbox::new();
        sandbox.run(0, "run small.toml --runner cpu --out out");
        let earlier = sandbox.read_file("out/results.json");
        let output = interrupt_hung_run(&sandbox, &mut mode.create_command(&sandbox, "hang"), signal);

        assert!(sandbox.read_file("out/junit.xml").contains("<error"), "the earlier run's pass is still shown");
        sandbox.run(2, "merge out --out merged");
        if mode == LaunchMode::Cli && signal == "INT" {
            assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stdout).contains("partial"));
        } else {
            sandbox.run(0, "report out").assert_contains("partial");
        }
        assert_eq!(sandbox.read_file("out/results.json"), earlier);
        let results = sandbox.read_results("out/partial");
        assert!((12..20).contains(&results["summary"]["states"].as_u64().unwrap()), "{}", results["summary"]);
        assert!(results["partial"] == true && list_failures(&results).is_empty());

        sandbox.run(0, "run small.toml --runner cpu --out out");
        sandbox.run(0, "merge out --out merged");
        assert!(!sandbox.path("out/partial").exists());
    }
}
