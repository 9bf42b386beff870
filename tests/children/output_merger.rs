//! Verdicts and baselines on jobs that are not flat: multisampled, and tiled over a large surface.

use crate::launch_mode::create_cli_command;
use crate::support::{CommandOutput, Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn()>] = named_tests![
    undeclared_features_are_counted_as_unsupported,
    round_trip_fault_is_not_attributed_to_blending,
    known_fault_does_not_mask_wrong_sample,
    reports_lost_feature_only_if_baseline_tracks_it,
];

const CASES: &str = "api = 'd3d12'\n\
    [[case]]\nname = 'basic'\nformat = 'R16G16B16A16_FLOAT'\ncolor = 'SRC_ALPHA,INV_SRC_ALPHA,ADD'\n\
    [[case]]\nname = 'samples'\nformat = 'R16G16B16A16_FLOAT'\ncolor = 'SRC_ALPHA,INV_SRC_ALPHA,ADD'\nsample_count = 4\n\
    [[case]]\nname = 'large'\nformat = 'R16G16B16A16_FLOAT'\ncolor = 'SRC_ALPHA,INV_SRC_ALPHA,ADD'\nwidth = 2051\nheight = 40\n";

fn run_cases(sandbox: &Sandbox, status: i32, behavior: &str, arguments: &str) -> CommandOutput {
    sandbox.write_file("cases.toml", CASES);
    run_expecting_status(status, &mut create_cli_command(sandbox, behavior, &format!("run cases.toml {arguments}")))
}

fn undeclared_features_are_counted_as_unsupported() {
    let sandbox = Sandbox::new();
    run_cases(&sandbox, 0, "", "").assert_contains("1 of 3 states");
    let unsupported = &sandbox.read_results("blendcheck-out")["passes"][0]["unsupported"];
    assert_eq!(*unsupported, serde_json::json!({"4 samples": 1, "tiled surfaces": 1}));
    run_cases(&sandbox, 0, "all-features", "").assert_contains("3 of 3 states");
}

fn round_trip_fault_is_not_attributed_to_blending() {
    let sandbox = Sandbox::new();
    run_cases(&sandbox, 1, "all-features corrupt-last", "--filter samples").assert_contains("round trip");
    let output = run_cases(&sandbox, 1, "all-features model=dest_blend:INV_SRC_ALPHA=SRC_ALPHA", "--filter samples");
    assert!(!output.stdout.contains("round trip"), "{}", output.stdout);
}

fn known_fault_does_not_mask_wrong_sample() {
    let (sandbox, fault) = (Sandbox::new(), "all-features model=dest_blend:INV_SRC_ALPHA=SRC_ALPHA");
    run_cases(&sandbox, 0, fault, "--write-baseline known.toml");
    assert!(!sandbox.read_file("known.toml").contains("worst"));
    for seed in 0..3 {
        let arguments = format!("--baseline known.toml --seed {seed}");
        run_cases(&sandbox, 0, fault, &arguments).assert_contains("3 known failures");
        run_cases(&sandbox, 1, &format!("{fault} corrupt-last"), &arguments).assert_contains("3 new failures");
    }
}

fn reports_lost_feature_only_if_baseline_tracks_it() {
    let sandbox = Sandbox::new();
    sandbox.write_file("known.toml", "version = 1\nunsupported = []\n");
    run_cases(&sandbox, 0, "", "--baseline known.toml");
    run_cases(&sandbox, 0, "all-features", "--write-baseline known.toml");
    run_cases(&sandbox, 1, "", "--baseline known.toml").assert_contains("Lost capability: 4 samples");
}
