//! Files stored by the first release are still read without loss.

use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;

/// Creates a sandbox with a copy of `tests/fixtures/version-1`.
fn copy_fixtures() -> Sandbox {
    let (sandbox, root) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1"));
    for entry in walkdir::WalkDir::new(&root).min_depth(1) {
        let entry = entry.unwrap();
        let copy = sandbox.path("").join(entry.path().strip_prefix(&root).unwrap());
        if entry.file_type().is_dir() {
            fs_err::create_dir(copy).unwrap();
        } else {
            fs_err::copy(entry.path(), copy).unwrap();
        }
    }
    sandbox
}

/// Asserts that `actual` contains every field of `stored` with the same value. It may have more fields.
#[track_caller]
fn assert_contains_fields(actual: &Value, stored: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_contains_fields(&actual[key], value, &format!("{path}/{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(actual.as_array().map(Vec::len), Some(items.len()), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_contains_fields(&actual[index], item, &format!("{path}/{index}"));
            }
        }
        _ => assert_eq!(actual, stored, "{path}"),
    }
}

#[track_caller]
fn assert_same_states(sandbox: &Sandbox, actual_directory: &str, stored_directory: &str) {
    let [actual, stored] = [actual_directory, stored_directory].map(|directory| sandbox.read_results(directory));
    for pointer in ["/passes/0/summary", "/passes/0/states", "/passes/0/unsupported", "/passes/0/known"] {
        assert_contains_fields(actual.pointer(pointer).unwrap(), stored.pointer(pointer).unwrap(), pointer);
    }
}

#[test]
fn results_keep_every_field_when_read() {
    let sandbox = copy_fixtures();
    for (directory, verdict) in [("known", "known failures"), ("failing", "FAILED")] {
        let results = blendcheck::read_results(&sandbox.path(directory)).unwrap();
        assert_contains_fields(&serde_json::to_value(&results).unwrap(), &sandbox.read_results(directory), directory);
        sandbox.run(0, &format!("report {directory}")).assert_contains(verdict);
    }
}

#[test]
fn shards_merge_into_the_stored_whole_run() {
    let sandbox = copy_fixtures();
    sandbox.run(0, "merge shards --out merged").assert_contains("known failures");
    assert_same_states(&sandbox, "merged", "known");
}

#[test]
fn journal_is_recovered() {
    let sandbox = copy_fixtures();
    sandbox.run(0, "report killed").assert_contains("partial");
    assert_same_states(&sandbox, "killed", "failing");
    let [recovered, stored] = ["killed", "failing"].map(|directory| sandbox.read_results(directory));
    assert_contains_fields(&recovered["passes"][0]["samples"], &stored["passes"][0]["samples"], "samples");
}

#[test]
fn exported_jobs_and_answers_verify() {
    let sandbox = copy_fixtures();
    sandbox.run(0, "verify exact.jobs exact.answers --out exact");
    let summary = &sandbox.read_results("exact")["summary"];
    assert_eq!((&summary["states"], &summary["exact"]), (&2.into(), &7.into()));

    sandbox.run(1, "verify truncating.jobs truncating.answers");
    sandbox.run(0, "verify truncating.jobs truncating.answers --baseline known.toml --out verified");
    assert_same_states(&sandbox, "verified", "known");
}

#[cfg(unix)]
#[test]
fn runner_built_on_the_released_header_passes_with_its_baseline() {
    let sandbox = copy_fixtures();
    for (program, define) in [("rounding", "-DROUND_565"), ("truncating", "-DTRUNCATE_565")] {
        let mut compiler = std::process::Command::new("cc");
        compiler.current_dir(sandbox.path("")).args(["-O1", "-I.", define, "main.c", "blender.c", "-o", program]);
        crate::support::run_expecting_status(0, &mut compiler);
    }
    sandbox.run(0, "run --level quick --runner exec:./rounding").assert_contains("passed");
    sandbox.run(0, "run cases.toml --runner exec:./truncating --baseline known.toml --out again");
    assert_same_states(&sandbox, "again", "known");
    sandbox.run(1, "run cases.toml --runner exec:./rounding --baseline known.toml").assert_contains("now passes");
}
