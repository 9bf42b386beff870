//! Seeded property tests: `read_json` either rejects its input or returns results on which no renderer panics.

use std::io::sink;
use std::sync::LazyLock;

use blendcheck_reports::{
    NoJobLookup, ReadError, compare_results, read_json, write_comparison_html, write_html, write_junit,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::fixtures::{build_results_with_text, convert_to_json};

static VALID_JSON: LazyLock<Value> = LazyLock::new(|| convert_to_json(&build_results_with_text("text")));

/// The JSON pointer of every value within `value`.
fn list_json_pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (format!("/{key}"), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (format!("/{index}"), child)).collect(),
        _ => Vec::new(),
    };
    let mut pointers = Vec::new();
    for (prefix, child) in children {
        pointers.extend(list_json_pointers(child).into_iter().map(|suffix| format!("{prefix}{suffix}")));
        pointers.push(prefix);
    }
    pointers
}

/// Returns another value of the same JSON type, so that most mutations pass parsing and reach validation.
fn mutate_value(value: &Value, selector: Index) -> Value {
    const NUMBERS: [u64; 9] = [0, 1, 2, 4, 255, 2048, u32::MAX as u64, 1 << 48, u64::MAX];
    const STRINGS: [&str; 12] =
        ["", "AAAA", "d3d9", "vulkan", "exact", "crashed", "MIN", "SRC1_ALPHA", "BOTHSRCALPHA", "R32_FLOAT", "A", "0"];
    match value {
        Value::Bool(flag) => json!(!flag),
        Value::Null | Value::Number(_) => json!(selector.get(&NUMBERS)),
        Value::String(_) => json!(selector.get(&STRINGS)),
        Value::Array(items) => items.iter().cycle().take(selector.index(2 * items.len() + 1)).cloned().collect(),
        Value::Object(_) => Value::Null,
    }
}

fn read_and_render(bytes: &[u8]) {
    let Ok(results) = read_json(bytes) else { return };
    write_junit(&results, sink()).unwrap();
    write_html(&results, sink()).unwrap();
    let valid = build_results_with_text("text");
    if let Ok(comparison) = compare_results(&valid, &results) {
        write_comparison_html(&comparison, &valid, &results, &NoJobLookup, sink()).unwrap();
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(400) })]

    #[test]
    fn does_not_panic_on_mutated_values(mutations in prop::collection::vec((select(list_json_pointers(&VALID_JSON)), any::<Index>()), 1..3)) {
        let mut json = VALID_JSON.clone();
        for (pointer, selector) in mutations {
            if let Some(value) = json.pointer_mut(&pointer) {
                *value = mutate_value(value, selector);
            }
        }
        read_and_render(json.to_string().as_bytes());
    }

    #[test]
    fn does_not_panic_on_mutated_bytes(offset: Index, removed_count in 0..4_usize, added in prop::collection::vec(any::<u8>(), 0..3)) {
        let mut bytes = VALID_JSON.to_string().into_bytes();
        let offset = offset.index(bytes.len() - removed_count);
        bytes.splice(offset..offset + removed_count, added);
        read_and_render(&bytes);
    }

    #[test]
    fn rejects_failure_count_that_differs_from_states(new_failures in 0..4_u64, known_failures in 0..4_u64) {
        let mut json = VALID_JSON.clone();
        json["passes"][0]["summary"]["new_failures"] = json!(new_failures);
        json["passes"][0]["summary"]["known_failures"] = json!(known_failures);
        let is_rejected = matches!(read_json(json.to_string().as_bytes()), Err(ReadError::Inconsistent(_)));
        prop_assert_eq!(is_rejected, (new_failures, known_failures) != (1, 1));
    }
}
