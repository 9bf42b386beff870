//! Coverage is part of the verdict: a runner cannot pass by running less.

use crate::launch_mode::{LaunchMode, create_cli_command};
use crate::support::{Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn(LaunchMode)>] = named_tests![
    declined_state_fails_until_recorded,
    run_with_all_jobs_refused_does_not_pass,
    lost_capability_fails_against_baseline,
    weaker_profile_does_not_bypass_baseline,
];

pub(crate) const CLI_TESTS: &[NamedTest<fn()>] = named_tests![runs_each_declared_equation_on_each_declared_format];

fn declined_state_fails_until_recorded(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let run = |status, behavior, writes| {
        run_expecting_status(status, &mut mode.create_baseline_command(&sandbox, behavior, writes))
    };
    run_expecting_status(mode.failure_status(), &mut mode.create_command(&sandbox, "decline-one"))
        .assert_contains("unsupported although declared (too hard)")
        .assert_contains("16 of 24 states judged");
    run(0, "decline-one", true);
    run(0, "decline-one", false).assert_contains("known failures");
    run(mode.failure_status(), "decline-one decline", false);
    assert_eq!(sandbox.read_results("out")["summary"]["new_failures"], 1);
}

fn run_with_all_jobs_refused_does_not_pass(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let run = |status, behavior, writes| {
        run_expecting_status(status, &mut mode.create_baseline_command(&sandbox, behavior, writes))
    };
    run(0, "model=round-up", true);
    let recorded = sandbox.read_file("known.toml");
    run(mode.failure_status(), "refuse-all", true).assert_contains("judged nothing");
    assert_eq!(sandbox.read_file("known.toml"), recorded);

    sandbox.write_file("known.toml", "[[known]]\nreason = 'Refuses'\noutcome = 'refused'\n");
    run(2, "refuse-all", false).assert_contains("Nothing was judged");
    assert!(sandbox.read_file("out/junit.xml").contains("<error"));
}

fn lost_capability_fails_against_baseline(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let run = |status, behavior, writes| {
        run_expecting_status(status, &mut mode.create_baseline_command(&sandbox, behavior, writes))
    };
    run_expecting_status(0, &mut mode.create_command(&sandbox, "no-dest-color"))
        .assert_contains("16 of 24 states judged");
    assert_eq!(sandbox.read_results("out")["summary"]["unsupported"], 8);
    run(0, "", true);
    run(mode.failure_status(), "no-dest-color", false).assert_contains("Lost capability: source factor DEST_COLOR");
    run(mode.failure_status(), "8-bit", false).assert_contains("Lost capability: sources finer than 8 bits");
}

fn weaker_profile_does_not_bypass_baseline(mode: LaunchMode) {
    let sandbox = Sandbox::new();
    let escaping = "model=zero-beats-nan profile=vulkan";
    run_expecting_status(0, &mut mode.create_command(&sandbox, escaping));
    run_expecting_status(0, &mut mode.create_baseline_command(&sandbox, "", true));
    run_expecting_status(mode.failure_status(), &mut mode.create_baseline_command(&sandbox, escaping, false))
        .assert_contains("the runner declares `vulkan`, and this run is judged by `d3d12`");
}

fn runs_each_declared_equation_on_each_declared_format() {
    let sandbox = Sandbox::new();
    let run = |status, behavior, arguments| {
        run_expecting_status(status, &mut create_cli_command(&sandbox, behavior, arguments))
    };
    let listed = run(0, "equations=2", "list --level quick").stdout;
    assert_eq!(listed.lines().filter(|name| name.contains("/declared-equations/")).count(), 2 * 3);
    assert!(listed.contains("d3d9ex/declared-equations/X1R5G5B5/"), "{listed}");

    run(0, "equations=2", "run --level quick --write-baseline known.toml");
    assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["states"], listed.lines().count());
    let output = run(1, "equations=2 break-last-equation", "run --level quick");
    sandbox.run(1, output.get_line_suffix("rerun: blendcheck"));
    run(1, "equations=1", "run --level quick --baseline known.toml")
        .assert_contains("Lost capability: equation INV_DEST_ALPHA");
}
