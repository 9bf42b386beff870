//! Tests of `--shard` and `blendcheck merge`.

use crate::support::Sandbox;

const RUN: &str = "run small.toml --runner faulty:subtract-reversed --runner cpu";

fn create_sharded_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for shard in 1..=5 {
        sandbox.run(1, &format!("{RUN} --shard {shard}/5 --out parts/{shard}"));
    }
    sandbox
}

#[test]
fn merged_shards_equal_unsharded_run() {
    let sandbox = create_sharded_sandbox();
    let count_states =
        |shard| sandbox.read_results(&format!("parts/{shard}"))["passes"][0]["summary"]["states"].as_u64().unwrap();
    assert_eq!([1, 2, 3, 4, 5].map(count_states), [5, 5, 5, 5, 4]);

    sandbox.run(1, &format!("{RUN} --out whole"));
    sandbox.run(1, "merge parts --out merged");
    let (mut whole, mut merged) = (sandbox.read_results("whole"), sandbox.read_results("merged"));
    assert_eq!(merged["passes"][0]["findings"].take(), whole["passes"][0]["findings"].take());
    assert!(merged == whole);
}

#[test]
fn rejects_missing_duplicate_and_mismatched_shards() {
    let sandbox = create_sharded_sandbox();
    sandbox.run(2, "merge parts/1 parts/2 parts/4 parts/5").assert_contains("missing shard 3/5");
    sandbox.run(2, "merge parts parts/2/results.json").assert_contains("shard 2/5 is given twice");
    sandbox.run(1, &format!("{RUN} --shard 3/5 --seed 1 --out parts/3"));
    sandbox.run(2, "merge parts").assert_contains("differs in its seed");
}

#[test]
fn merge_is_partial_when_shard_omits_runner() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner cpu --runner faulty:reference --shard 1/2 --out parts/1");
    sandbox.run(0, "run small.toml --runner cpu --shard 2/2 --out parts/2");
    sandbox.run(2, "merge parts").assert_contains("12 of 24 states are in no part");
}

#[test]
fn does_not_merge_unsharded_run_in_parent_directory() {
    let sandbox = Sandbox::new();
    sandbox.run(0, "run small.toml --runner cpu --out parts");
    for shard in 1..=2 {
        sandbox.run(shard - 1, &format!("{RUN} --shard {shard}/2 --out parts/{shard}"));
    }
    sandbox.run(1, "merge parts --out merged");
    sandbox.run(0, "run small.toml --runner cpu --out parts");
    sandbox.run(2, "merge parts --out merged").assert_contains("older parts");
    assert!(sandbox.read_file("merged/junit.xml").contains("<error"));
}

#[test]
fn empty_shard_is_not_an_error() {
    let sandbox = Sandbox::new();
    let selection = "small.toml --filter '*UNORM/ONE,ONE,ADD*'";
    sandbox.run(0, &format!("run {selection} --runner cpu --shard 1/2 --out parts/1"));
    sandbox.run(0, &format!("run {selection} --runner cpu --shard 2/2 --out parts/2")).assert_contains("empty shard");
    sandbox.run(0, "merge parts").assert_contains("1 of 24 states judged");
    sandbox.run(0, &format!("export {selection} --shard 2/2 --out jobs --expected answers"));
    sandbox.run(0, "verify jobs answers").assert_contains("empty shard");
}

#[test]
fn merge_rejects_parts_after_a_usage_error() {
    let sandbox = Sandbox::new();
    for index in [1, 2] {
        sandbox.run(0, &format!("run small.toml --runner cpu --shard {index}/2 --out parts/{index}"));
    }
    sandbox.run(0, "run --help --out parts/1");
    sandbox.run(0, "merge parts --out whole");
    sandbox.run(2, "run small.toml --level quik --shard 1/2 --out=parts/1");
    sandbox.run(2, "merge parts --out whole");
}
