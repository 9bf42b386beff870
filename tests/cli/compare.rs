//! Tests of `blendcheck compare`.

use crate::support::Sandbox;

#[test]
fn lists_changes_within_permitted_set() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner faulty:reference --out before");
    sandbox.run(0, "run small.toml --runner faulty:fixed8 --out after");

    sandbox.run(0, "compare before before --fail-on-change").assert_contains("0 states changed");
    let output = sandbox.run(0, "compare before after --out both");
    assert!(output.stdout.contains("R8G8B8A8_UNORM/SRC_ALPHA,INV_SRC_ALPHA,ADD") && !output.stdout.contains("FLOAT"));
    assert!(sandbox.path("both/index.html").exists());
    sandbox.run(1, "compare before after --fail-on-change");
}

#[test]
fn prints_wrong_channel_counts() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner faulty:reference --out before");
    sandbox.run(1, "run small.toml --runner faulty:swap-source-ra --out after");
    let results = sandbox.read_results("after");
    let states = results["passes"][0]["states"].as_array().unwrap();
    let state = states.iter().find(|state| state["status"] == "wrong").unwrap();

    let (name, wrong_count) = (state["name"].as_str().unwrap(), &state["channels"]["wrong"]);
    let expected = format!("{name}  exact -> wrong; wrong channels 0 -> {wrong_count}");
    sandbox.run(0, "compare before after").assert_contains(&expected);
}

#[test]
fn rejects_file_that_is_not_results() {
    let sandbox = Sandbox::new();
    sandbox.run(2, "compare small.toml small.toml").assert_contains("small.toml: not results");
}
