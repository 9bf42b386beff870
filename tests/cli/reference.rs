//! Tests of `blendcheck run --reference`.

use crate::support::Sandbox;

/// A fault that makes both runners differ from the oracle in nearly every state.
const REFERENCE: &str = "--reference faulty:truncate";
/// The reference's fault, and one more in the 8 states with DEST_COLOR.
const RUNNER: &str = "--runner faulty:truncate+factor:DEST_COLOR=SRC_COLOR";

#[test]
fn passes_equal_runner_that_the_oracle_fails() {
    let sandbox = Sandbox::new();
    sandbox.run(1, "run small.toml --runner faulty:truncate");
    sandbox.run(0, &format!("run small.toml --runner faulty:truncate {REFERENCE}"));
    let summary = &sandbox.read_results("blendcheck-out")["summary"];
    assert_eq!([&summary["judged_states"], &summary["permitted"], &summary["unjudged"]], [24, 0, 0]);
    sandbox.run(1, &format!("run small.toml --runner cpu {REFERENCE}"));
}

#[test]
fn reports_only_differences_and_names_the_reference() {
    let sandbox = Sandbox::new();
    let output = sandbox.run(1, &format!("run small.toml {RUNNER} {REFERENCE}"));
    output.assert_contains("against the reference faulty:truncate").assert_contains("DEST_COLOR");
    let pass = &sandbox.read_results("blendcheck-out")["passes"][0];
    assert_eq!(pass["reference"]["runner"], "faulty:truncate");
    assert_eq!(pass["summary"]["new_failures"], 8);
    assert_eq!(pass["findings"][0]["reproducer"]["confirmed"], true);
    for name in ["index.html", "junit.xml"] {
        assert!(sandbox.read_file(&format!("blendcheck-out/{name}")).contains("faulty:truncate: "), "{name}");
    }

    let (rerun, reproducer) = (output.get_line_suffix("rerun: blendcheck"), output.get_line_suffix("reproducer:"));
    assert!(rerun.contains(REFERENCE) && sandbox.read_file(reproducer).contains(REFERENCE));
    sandbox.run(1, rerun);
    sandbox.run(1, &format!("run '{reproducer}' {RUNNER} {REFERENCE} --out again"));
}

#[test]
fn baseline_records_the_outputs_of_both_runners() {
    let sandbox = Sandbox::new();
    sandbox.run(0, &format!("run small.toml {RUNNER} {REFERENCE} --write-baseline known.toml"));
    assert!(!sandbox.read_file("known.toml").contains("model ="));
    sandbox.run(0, &format!("run small.toml {RUNNER} {REFERENCE} --baseline known.toml"));

    let filtered = "run small.toml --filter '*/R8G8B8A8_UNORM/DEST_COLOR*' --baseline known.toml";
    sandbox.run(1, &format!("{filtered} --runner faulty:factor:DEST_COLOR=SRC_COLOR {REFERENCE}"));
    sandbox.run(1, &format!("{filtered} {RUNNER} --reference faulty:reference"));

    sandbox.run(2, &format!("run small.toml {RUNNER} --write-baseline known.toml")).assert_contains("recorded against");
    sandbox.run(0, &format!("run small.toml {RUNNER} --write-baseline oracle.toml"));
    sandbox.run(2, &format!("run small.toml {RUNNER} {REFERENCE} --baseline oracle.toml"));
}

#[test]
fn merges_only_shards_with_the_same_reference() {
    let sandbox = Sandbox::new();
    for (index, reference, directory) in
        [(1, REFERENCE, "first"), (2, REFERENCE, "second"), (2, "--reference cpu", "other")]
    {
        sandbox.run(1, &format!("run small.toml {RUNNER} {reference} --shard {index}/2 --out {directory}"));
    }
    sandbox.run(1, "merge first second --out merged").assert_contains("against the reference faulty:truncate");
    assert_eq!(sandbox.read_results("merged")["summary"]["new_failures"], 8);
    sandbox.run(2, "merge first other --out mixed").assert_contains("differs in its reference");
}

#[test]
fn compares_multisampled_tiled_and_integer_jobs() {
    let filters = "--level quick --filter '*/multisample*' --filter '*/logic*' --filter '*/clear*'";
    let sandbox = Sandbox::new();
    sandbox.run(0, &format!("run {filters} --runner faulty:truncate {REFERENCE}"));
    sandbox.run(1, &format!("run {filters} --runner cpu {REFERENCE}"));
}

#[test]
fn rejects_reference_that_does_not_open() {
    let sandbox = Sandbox::new();
    sandbox
        .run(2, "run small.toml --runner cpu --reference exec:./missing")
        .assert_contains("cannot open the reference");
    sandbox.run(2, "run small.toml --runner cpu --reference cpu --profile d3d12").assert_contains("--profile");
}
