//! A baseline accepts the recorded faults and nothing else, on any inputs.

use crate::launch_mode::create_cli_command;
use crate::support::{CommandOutput, Sandbox, run_expecting_status};
use crate::{NamedTest, named_tests};

pub(crate) const TESTS: &[NamedTest<fn()>] = named_tests![
    model_entry_matches_any_inputs_and_does_not_mask_second_fault,
    entry_without_model_fails_on_any_change,
    output_names_each_change_since_the_baseline,
    another_device_cannot_rewrite_the_baseline,
];

const OWN_CASES: &str = "api = 'd3d12'\n[[case]]\nname = 'own'\nformat = 'R16G16B16A16_FLOAT'\n\
    color = 'SRC_ALPHA,INV_SRC_ALPHA,SUBTRACT'\nwrite_mask = 'RB'\ntarget = [{}, { color = 'DEST_COLOR,ZERO,ADD' }]\n";

fn run_with_baseline(sandbox: &Sandbox, status: i32, behavior: &str, arguments: &str) -> CommandOutput {
    run_expecting_status(
        status,
        &mut create_cli_command(sandbox, behavior, &format!("run {arguments} --baseline known.toml")),
    )
}

fn model_entry_matches_any_inputs_and_does_not_mask_second_fault() {
    let (sandbox, fault) = (Sandbox::new(), "model=float-store-nearest+zero-beats-nan");
    sandbox.write_file("own.toml", OWN_CASES);
    run_with_baseline(&sandbox, 0, fault, "small.toml --write-baseline");
    let baseline = sandbox.read_file("known.toml");
    assert!(baseline.contains("model = ") && !baseline.contains("worst"), "{baseline}");

    let selections = ["own.toml", "small.toml --filter '*FLOAT*SUBTRACT*'", "small.toml --shard 2/3"].map(String::from);
    for selection in (0..20).map(|seed| format!("small.toml --seed {seed}")).chain(selections) {
        run_with_baseline(&sandbox, 0, fault, &selection).assert_contains("known failures");
        run_with_baseline(&sandbox, 1, &format!("{fault} corrupt"), &selection);
        assert_eq!(sandbox.read_results("blendcheck-out")["summary"]["new_failures"], 1, "{selection}");
    }
}

fn entry_without_model_fails_on_any_change() {
    let sandbox = Sandbox::new();
    let selection = "small.toml --filter '*UNORM/DEST_COLOR*'";
    run_with_baseline(&sandbox, 0, "unknown-fault", "small.toml --write-baseline");
    let baseline = sandbox.read_file("known.toml");
    assert!(baseline.contains("outputs = ") && !baseline.contains("model = "), "{baseline}");

    run_with_baseline(&sandbox, 0, "unknown-fault", selection);
    run_with_baseline(&sandbox, 0, "unknown-fault", &format!("{selection} --seed 3"));
    // This change is within the entry's `worst`, and so is a legal change of precision.
    run_with_baseline(&sandbox, 1, "unknown-fault corrupt-all", selection).assert_contains("got worse");
    run_with_baseline(&sandbox, 1, "unknown-fault model=fixed8", selection);
    run_with_baseline(&sandbox, 1, "", selection).assert_contains("now passes in 4 states");
}

fn output_names_each_change_since_the_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write_file("own.toml", OWN_CASES);
    run_with_baseline(&sandbox, 0, "", "small.toml --write-baseline");
    assert!(!run_with_baseline(&sandbox, 0, "", "small.toml").stdout.contains("changed"));
    let changes = [
        ("device=Other", "small.toml", "The device changed: the baseline has `Mock`, and this run has `Other`"),
        ("driver=2.0", "small.toml", "The driver changed"),
        ("", "small.toml --seed 7", "The seed changed: the baseline has `0`, and this run has `7`"),
        ("", "small.toml --profile vulkan", "The profile changed"),
        ("", "own.toml", "The suite changed"),
    ];
    for (behavior, arguments, expected) in changes {
        let output = run_with_baseline(&sandbox, 0, behavior, arguments);
        assert_eq!(output.assert_contains(expected).stdout.matches("changed").count(), 1, "{}", output.stdout);
    }
}

fn another_device_cannot_rewrite_the_baseline() {
    let sandbox = Sandbox::new();
    run_with_baseline(&sandbox, 0, "model=round-up", "small.toml --write-baseline");
    let recorded = sandbox.read_file("known.toml");
    run_with_baseline(&sandbox, 2, "device=Other", "small.toml --write-baseline")
        .assert_contains("recorded on device `Mock`");
    assert_eq!(sandbox.read_file("known.toml"), recorded);
}
