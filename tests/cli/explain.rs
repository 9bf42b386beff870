//! Tests of `blendcheck explain`.

use serde_json::{Value, json};

use crate::support::Sandbox;

const OVER: &str = "--color SRC_ALPHA,INV_SRC_ALPHA,ADD --src=0.8,0.6,0.2,0.4";

fn explain_channels(arguments: &str) -> Vec<Value> {
    let output = Sandbox::new().run(0, &format!("explain --json {arguments}"));
    serde_json::from_value(serde_json::from_str::<Value>(&output.stdout).unwrap()["channels"].take()).unwrap()
}

fn explain_codes(arguments: &str) -> Vec<u64> {
    explain_channels(arguments).iter().map(|channel| channel["code"].as_u64().unwrap()).collect()
}

#[test]
fn exact_profile_permits_only_reference_code() {
    let red = &explain_channels(&format!("--format R8G8B8A8_UNORM {OVER} --dst=0.2,0.4,1,0.8 --profile exact"))[0];
    assert_eq!(*red, json!({ "name": "R", "code": 112, "permitted": { "min": 112, "max": 112, "nan": false } }));
}

#[test]
fn uses_default_alpha_equation_of_each_api() {
    assert_eq!(
        explain_codes(&format!("--api d3d12 --format R8G8B8A8_UNORM {OVER} --dst-codes=51,102,0xff,204")),
        [112, 122, 173, 102]
    );
    assert_eq!(
        explain_codes(&format!("--api d3d9 --format D3DFMT_A8R8G8B8 {OVER} --dst-codes=51,102,0xff,204")),
        [112, 122, 173, 163]
    );
}

#[test]
fn lists_stored_channels_unchanged_with_empty_mask() {
    assert_eq!(explain_codes(&format!("--format B5G6R5_UNORM {OVER} --dst-codes=1,2,3,0 --mask 0")), [1, 2, 3]);
}

#[test]
fn applies_logic_op_and_integer_store_exactly() {
    let arguments = "--format R32G32_UINT --src=4294967295,0xCC,0,0 --dst=16777217,0x33,0,0";
    assert_eq!(explain_codes(&format!("{arguments} --logic-op D3D12_LOGIC_OP_XOR")), [0xfeff_fffe, 0xff]);
    assert_eq!(explain_codes(&format!("{arguments} --mask G")), [16_777_217, 0xcc]);
    assert_eq!(
        explain_codes("--format R8G8B8A8_SINT --src=-1,300,-300,5 --dst=0,0,0,-2 --mask RGB"),
        [255, 127, 128, 254]
    );
    Sandbox::new().run(0, &format!("explain {arguments}")).assert_contains("4294967295");
}

#[test]
fn sample_mask_selects_blended_samples() {
    let arguments = format!("--format R8_UNORM {OVER} --dst=0.2,0,0,0 --sample-count 4 --sample-mask 0x4");
    assert_eq!(
        [0, 1, 2, 3].map(|sample| explain_codes(&format!("{arguments} --sample {sample}"))[0]),
        [51, 51, 112, 51]
    );
    Sandbox::new().run(0, &format!("explain {arguments}")).assert_contains("not in the sample mask");
}

#[test]
fn alpha_to_coverage_permits_either_outcome_only_between_0_and_1() {
    let arguments =
        "--format R8_UNORM --off --dst=0.2,0,0,0 --sample-count 4 --sample 3 --alpha-to-coverage --src=1,0,0";
    let explain_permitted = |rest: &str| explain_channels(&format!("{arguments},{rest}"))[0]["permitted"].clone();
    let [removed, kept] = [51, 255].map(|code| json!({ "min": code, "max": code, "nan": false }));
    assert_eq!(explain_permitted("0.5")["runs"], json!([[51, 51], [255, 255]]));
    assert_eq!(
        ["0", "nan", "0.5 --profile exact", "1"].map(explain_permitted),
        [&removed, &removed, &removed, &kept].map(Value::clone)
    );
    Sandbox::new().run(0, &format!("explain {arguments},0.5")).assert_contains("Either outcome is permitted");
}

#[test]
fn clear_replaces_destination() {
    assert_eq!(explain_codes(&format!("--format R8G8B8A8_UNORM {OVER} --clear=0.2,0.4,1,0.8")), [112, 122, 173, 102]);
    assert_eq!(explain_codes("--format R16_UINT --logic-op OR --src=1,0,0,0 --dst=2,0,0,0 --clear=256,0,0,0"), [257]);
}

#[test]
fn rejects_invalid_formats_and_integers() {
    let sandbox = Sandbox::new();
    for (arguments, expected_message) in [
        ("R8_UINT --src=0.5,0,0,0 --dst=0,0,0,0", "expected a whole number"),
        ("R8_UINT --src=0,0,0,0 --dst=256,0,0,0", "from 0 to 255"),
        ("R8_UINT --src=0,0,0,0 --dst=0,0,0,0 --color ONE,ONE,ADD", "cannot be blended"),
        ("R8_SINT --src=0,0,0,0 --dst=0,0,0,0 --logic-op XOR", "only on UINT targets"),
        ("R8_UNORM --src=0,0,0,0 --dst=0,0,0,0", "--color is missing"),
        ("R9G9B9E5_SHAREDEXP --off --src=0,0,0,0 --dst=0,0,0,0", "not supported"),
    ] {
        sandbox.run(2, &format!("explain --format {arguments}")).assert_contains(expected_message);
    }
}

#[test]
fn rejects_invalid_arguments() {
    let sandbox = Sandbox::new();
    for (arguments, expected_message) in [
        (format!("{OVER} --dst=1,1,1"), "four numbers"),
        (format!("{OVER} --dst-codes=256,0,0,0"), "expected at most 255 for channel R"),
        (format!("{OVER} --dst=0,0,0,0 --alpha SRC_COLOR,ZERO,ADD"), "SRC_COLOR"),
        (format!("{OVER} --dst=0,0,0,0 --sample-count 3"), "1, 2, 4, 8"),
        (format!("{OVER} --dst=0,0,0,0 --sample 1"), "expected an index below 1"),
        ("--color SRC1_COLOR,ZERO,ADD --src=0,0,0,0 --dst=0,0,0,0".into(), "--src1"),
    ] {
        sandbox.run(2, &format!("explain --format R8G8B8A8_UNORM {arguments}")).assert_contains(expected_message);
    }
}
