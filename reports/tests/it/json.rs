//! Tests of results.json: its public fields, its round trip, and the reader's error messages.

use blendcheck_reports::{ReadError, Status, read_json, write_json};
use serde_json::{Value, json};

use crate::fixtures::{
    SPECIAL_CHARACTERS, build_pass_from_statuses, build_results, build_results_with_text, convert_to_json,
    write_to_string,
};

#[test]
fn sums_passes_into_public_summary_fields() {
    use Status::{Crashed, Exact, Permitted, Refused, RefusedInvalid, Unjudged, Unsupported, Wrong};
    let first = build_pass_from_statuses("first", &[Exact, Permitted, Wrong, Unsupported, Refused]);
    let second = build_pass_from_statuses("second", &[Exact, Unjudged, Crashed, RefusedInvalid]);
    let json = convert_to_json(&build_results([first, second]));

    assert_eq!(json["version"], 1);
    let channels = [("exact", 14), ("permitted", 1), ("wrong", 1), ("unjudged", 4)];
    let others =
        [("states", 5), ("pixels", 5), ("unsupported", 1), ("refused", 2), ("crashed", 1), ("new_failures", 3)];
    for (field, count) in channels.into_iter().chain(others) {
        assert_eq!(json["summary"][field], count, "{field}");
    }
}

#[test]
fn stores_scope_identity_and_records() {
    let json = convert_to_json(&build_results([build_pass_from_statuses("cpu", &[Status::Exact])]));
    let pass = &json["passes"][0];

    assert_eq!([&json["seed"], &json["suite_version"]], [&json!(7), &json!("0.1.0+test")]);
    assert_eq!([&pass["device"], &pass["driver"], &pass["profile"]], ["test device", "test driver", "d3d12"]);
    assert_eq!(pass["states"][0]["name"], "d3d12/over/R8G8B8A8_UNORM/SRC_ALPHA,INV_SRC_ALPHA,ADD:ONE,ZERO,ADD:RGBA");
    assert_eq!(pass["states"][0]["hash"], "ffffffffffffffff");
}

#[test]
fn preserves_all_fields_in_round_trip() {
    let original = build_results_with_text(SPECIAL_CHARACTERS);
    let text = write_to_string(|out| write_json(&original, out));
    let read = read_json(text.as_bytes()).unwrap();

    assert_eq!(write_to_string(|out| write_json(&read, out)), text);
    let [before, after] = [&original, &read].map(|results| &results.passes[0]);
    assert!(before.states.iter().map(Result::unwrap).eq(after.states.iter().map(Result::unwrap)));
    assert_eq!((&after.device, &after.findings), (&before.device, &before.findings));
    let special = after.samples[0].job.draws[0].sources[0][3].map(f32::to_bits);
    assert_eq!(special, [f32::NAN, -0.0, f32::INFINITY, 1e-40].map(f32::to_bits));
}

#[test]
fn accepts_unknown_fields_and_crlf() {
    let original = convert_to_json(&build_results_with_text("text"));
    let mut extended = original.clone();
    for pointer in ["", "/passes/0", "/passes/0/states/0"] {
        extended.pointer_mut(pointer).unwrap()["added"] = json!([1, { "two": 3 }]);
    }
    let text = serde_json::to_string_pretty(&extended).unwrap().replace('\n', "\r\n");

    assert_eq!(convert_to_json(&read_json(text.as_bytes()).unwrap()), original);
}

#[test]
fn reports_truncation_at_every_length() {
    let text = write_to_string(|out| {
        write_json(&build_results([build_pass_from_statuses("cpu", &[Status::Exact, Status::Wrong])]), out)
    });
    for length in 0..text.trim_end().len() {
        assert!(matches!(read_json(&text.as_bytes()[..length]), Err(ReadError::Truncated)), "at {length}");
    }
}

#[test]
fn rejects_inconsistent_fields() {
    let mutations: [(&str, Value, &str); 9] = [
        ("/version", json!(2), "upgrade blendcheck"),
        ("/shard", json!({ "index": 3, "count": 2 }), "`shard.index`: expected 1 to 2, found 3"),
        ("/summary/exact", json!(u64::MAX), "expected a count of at most"),
        ("/passes/0/summary/new_failures", json!(0), "expected (1, 1) from its states, found (0, 1)"),
        ("/passes/0/states/0/finding", json!(9), "expected an index below 2, found 9"),
        ("/passes/0/states/1/known", json!(1), "expected an index below 1, found 1"),
        ("/passes/0/states/0/name", json!("over"), "not a state's name"),
        ("/passes/0/samples/0/job/width", json!(3), "malformed job"),
        ("/passes/0/probe/questions", json!([]), "probe table"),
    ];
    for (pointer, value, expected_message) in mutations {
        let mut json = convert_to_json(&build_results_with_text("text"));
        *json.pointer_mut(pointer).unwrap() = value;
        let error = read_json(json.to_string().as_bytes()).unwrap_err().to_string();
        assert!(error.contains(expected_message), "{pointer}: {error}");
    }
}

#[test]
fn rejects_deep_nesting() {
    let text = format!(r#"{{"version": 1, "extra": {}"#, "[".repeat(1_000_000));
    assert!(matches!(read_json(text.as_bytes()), Err(ReadError::InvalidFormat(_))));
}
