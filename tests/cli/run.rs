//! `run`, `list` and `report`: verdicts, files and bad input.

use std::process::Stdio;

use crate::support::{CASES, Sandbox, run_expecting_status};

#[test]
fn cpu_run_is_exact_and_writes_all_files() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner cpu --out out").assert_contains("passed").assert_contains("index.html");

    let summary = &sandbox.read_results("out")["summary"];
    assert_eq!(summary["states"], 24);
    assert_eq!(summary["pixels"], 24 * 1024);
    assert_eq!(summary["exact"], 24 * 1024 * 4);
    for count in ["permitted", "wrong", "unjudged", "unsupported", "refused", "crashed"] {
        assert_eq!(summary[count], 0, "{count}");
    }
    assert!(sandbox.read_file("out/index.html").starts_with("<!doctype html>"));
    assert!(sandbox.read_file("out/junit.xml").contains("<testcase"));
    assert!(!sandbox.path("out/results.journal").exists());
}

#[test]
fn rerun_command_and_reproducer_repeat_failure() {
    let sandbox = Sandbox::new();
    let runner = "--runner faulty:src_blend:SRC_ALPHA=ONE";
    let output = sandbox.run(1, &format!("run small.toml {runner} --out out"));
    assert_eq!(sandbox.read_results("out")["summary"]["new_failures"], 8);

    sandbox.run(1, output.get_line_suffix("rerun: blendcheck"));
    assert_eq!(sandbox.read_results("blendcheck-rerun")["summary"]["states"], 1);

    let reproducer = output.get_line_suffix("reproducer:");
    sandbox.run(1, &format!("run '{reproducer}' {runner}"));
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["pixels"], 1);
    sandbox.run(0, &format!("run '{reproducer}' --runner cpu"));
}

#[test]
fn conformant_blender_passes_d3d12_and_fails_exact_profile() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner faulty:fixed8 --profile d3d12");
    assert_ne!(sandbox.read_results("blendcheck-out")["summary"]["permitted"], 0);
    sandbox.run(1, "run small.toml --runner faulty:fixed8 --profile exact");
}

#[test]
fn exits_with_error_when_no_channel_is_judged() {
    let sandbox = Sandbox::new();
    let undefined =
        "api = 'd3d12'\n[[case]]\nname = 'u'\nformat = 'R8_UNORM'\nsrc_blend = 'SRC1_COLOR'\nblend_op = 'MIN'\n";
    sandbox.write_file("undefined.toml", undefined);
    sandbox.run(2, "run undefined.toml --runner faulty:reference --profile d3d12").assert_contains("nothing judged");
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["unjudged"], 1024);
}

#[test]
fn each_listed_name_filters_to_one_state() {
    let sandbox = Sandbox::new();
    let names = sandbox.run(0, "list small.toml").stdout;
    assert_eq!(names.lines().count(), 24);
    for name in names.lines() {
        assert_eq!(sandbox.run(0, &format!("list small.toml --filter '{name}'")).stdout.trim(), name);
    }
}

#[test]
fn reports_invalid_input_and_preserves_results() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner cpu");
    let earlier = sandbox.read_file("blendcheck-out/results.json");
    sandbox.write_file("typo.toml", &CASES.replace("DEST_COLOR", "DEST_COLR"));
    for (arguments, expected_message) in [
        ("typo.toml --runner cpu", "typo.toml:7:"),
        ("typo.toml --runner cpu", "DEST_COLOR"),
        ("absent.toml --runner cpu", "absent.toml"),
        ("small.toml --runner vulcan", "vulkan"),
        ("small.toml --runner faulty:no-clamb", "no-clamp"),
        ("small.toml --runner exec:./absent", "./absent"),
        ("small.toml --runner cpu --filter small --filter absent", "`absent` matches no state"),
        ("small.toml --runner cpu --device 3", "device `3`"),
        ("small.toml --runner cpu --shard 3/2", "I from 1 to N"),
        ("small.toml --runner cpu --baseline absent.toml", "absent.toml"),
        ("small.toml --runner cpu --expect-driver '*dxvk*'", "does not match"),
        ("small.toml --runner cpu --out small.toml/out", "small.toml/out"),
        ("small.toml --runner cpu --write-baseline small.toml/known.toml", "cannot write small.toml/known.toml"),
        ("small.toml --runner cpu --env NAME", "NAME=VALUE"),
    ] {
        sandbox.run(2, &format!("run {arguments}")).assert_contains(expected_message);
        assert_eq!(sandbox.read_file("blendcheck-out/results.json"), earlier, "{arguments}");
        assert!(sandbox.read_file("blendcheck-out/junit.xml").contains("<error"), "{arguments}");
    }
}

#[cfg(all(target_os = "linux", feature = "vulkan"))]
#[test]
fn skips_runner_without_device_unless_requested() {
    let sandbox = Sandbox::new();
    let run_without_drivers = |status, arguments| {
        let variables = ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "__EGL_VENDOR_LIBRARY_FILENAMES"];
        run_expecting_status(
            status,
            sandbox.create_command(arguments).envs(variables.map(|variable| (variable, sandbox.path("absent.json")))),
        )
    };
    run_without_drivers(0, "run small.toml").assert_contains("Skipped runner `vulkan`");
    run_without_drivers(2, "run small.toml --runner vulkan").assert_contains("mesa-vulkan-drivers");
}

#[test]
fn preserves_unrelated_files_in_output_directory() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner cpu --out .");
    assert_eq!(sandbox.read_file("small.toml"), CASES);
}

#[test]
fn report_rebuilds_the_same_page() {
    let sandbox = Sandbox::new();
    sandbox.run(1, "run small.toml --runner faulty:subtract-reversed --out out");
    sandbox.run(0, "report out/results.json --out again");
    assert!(sandbox.read_file("again/index.html") == sandbox.read_file("out/index.html"));
    assert_eq!(sandbox.read_file("again/junit.xml"), sandbox.read_file("out/junit.xml"));
}

#[test]
fn closed_stdout_does_not_change_exit_status() {
    let sandbox = Sandbox::new();
    for (status, arguments) in
        [(0, "list"), (0, "completions bash"), (0, "runners --faults"), (1, "run small.toml --runner faulty:no-clamp")]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(
            run_expecting_status(status, sandbox.create_command(arguments).stdout(Stdio::from(writer))).stderr,
            ""
        );
    }
}

#[test]
fn no_color_overrides_clicolor_force() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.create_command("run small.toml --runner cpu");
    assert!(run_expecting_status(0, command.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR")).stdout.contains('\x1b'));
    assert!(!run_expecting_status(0, command.env("NO_COLOR", "1")).stdout.contains('\x1b'));
}

#[test]
fn stale_journal_does_not_replace_newer_results() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner cpu --out out");
    let (newer, journal) = (sandbox.read_file("out/results.json"), sandbox.path("out/results.journal"));
    fs_err::write(&journal, include_bytes!("../fixtures/version-1/killed/results.journal")).unwrap();
    let journal_file = std::fs::File::options().write(true).open(&journal).unwrap();
    journal_file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    sandbox.run(0, "report out").assert_contains("passed");
    sandbox.run(0, "merge out --out merged");

    journal_file.set_modified(std::time::SystemTime::now()).unwrap();
    sandbox.run(0, "report out").assert_contains("partial");
    assert_eq!(sandbox.read_file("out/results.json"), newer);
}
