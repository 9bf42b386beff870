//! The harness under libtest's and cargo-nextest's arguments.

use crate::launch_mode::LaunchMode;
use crate::support::{CASES, Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn()>] = named_tests![
    accepts_libtest_arguments,
    nextest_fragments_merge_into_the_whole_run,
    failure_in_shared_draw_is_reproduced_by_the_packed_job,
];

const MODE: LaunchMode = LaunchMode::Isolated;

fn accepts_libtest_arguments() {
    let sandbox = Sandbox::new();
    let run = |status, arguments: &[&str]| {
        run_expecting_status(status, MODE.create_command(&sandbox, "corrupt").args(arguments))
    };
    run(0, &["UNORM", "absent", "--no-capture"]).assert_contains("12 of 24 states judged");
    run(101, &["UNORM", "FLOAT"]);
    run(0, &["--skip", "FLOAT"]);
    assert!(run(101, &["--format=json"]).stdout.lines().all(|line| line.starts_with('{')));
    let earlier = sandbox.read_file("out/junit.xml");
    run(0, &["some_unit_test"]);
    assert_eq!(sandbox.read_file("out/junit.xml"), earlier);
}

fn nextest_fragments_merge_into_the_whole_run() {
    let sandbox = Sandbox::new();
    sandbox
        .write_file("small.toml", &format!("{CASES}[[case]]\nname = 'other'\nformat = 28\nsrc_blend = 'DEST_COLOR'\n"));
    let run = |status, arguments: &[&str]| {
        run_expecting_status(
            status,
            MODE.create_command(&sandbox, "no-dest-color").env("NEXTEST_RUN_ID", "id").args(arguments),
        )
    };
    let list_trials =
        |arguments| run(0, arguments).stdout.lines().map(|line| line.replace(": test", "")).collect::<Vec<_>>();
    let ignored = list_trials(&["--list", "--format", "terse", "--ignored"]);
    assert_eq!(ignored, ["mock::d3d12::other::R8G8B8A8_UNORM"]);
    for name in list_trials(&["--list", "--format", "terse"]).iter().filter(|name| !ignored.contains(name)) {
        sandbox.run(2, "merge out/id --out merged");
        run(0, &["--exact", name, "--nocapture"]);
    }
    sandbox.run(0, "merge out/id --out merged").assert_contains("16 of 25 states judged");
}

fn failure_in_shared_draw_is_reproduced_by_the_packed_job() {
    let sandbox = Sandbox::new();
    sandbox.write_file("small.toml", &format!("{CASES}level = 'full'\n"));
    let output = run_expecting_status(101, &mut MODE.create_command(&sandbox, "packed-only"));
    // The state passes alone, so a rerun command would not reproduce the verdict.
    assert!(!output.assert_contains("only when it shares a draw").stdout.contains("rerun:"));
    let results = sandbox.read_results("out");
    assert_eq!((&results["summary"]["new_failures"], &results["summary"]["flaky"]), (&1.into(), &0.into()));
    let samples = results["passes"][0]["samples"].as_array().unwrap();
    assert_eq!(
        samples.iter().find(|sample| sample["wrong"] == true).unwrap()["job"]["targets"].as_array().unwrap().len(),
        2
    );
}
