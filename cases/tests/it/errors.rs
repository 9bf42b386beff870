//! Invalid files produce errors with a location, a message and help text.

use blendcheck_cases::{Suite, limits};

use crate::format_case_file;

fn format_errors(text: &str) -> String {
    format!("{:?}", Suite::parse("bad.toml", text).expect_err(text))
}

#[track_caller]
fn assert_error_contains(text: &str, parts: &[&str]) {
    let report = format_errors(text);
    assert!(parts.iter().all(|part| report.contains(part)), "{parts:?} in:\n{report}");
}

#[test]
fn reports_location_and_cause() {
    const PIXEL: &str = "[[case.pixel]]\nsrc = [1, 1, 1, 1]\n";
    let invalid_inputs: &[(&str, &[&str])] = &[
        ("src_blend = \"SRC_ALPAH\"", &["bad.toml:5:13", "SRC_ALPAH", "`SRC_ALPHA`"]),
        ("src_blnd = \"ONE\"", &["bad.toml:5:1", "src_blnd", "`src_blend`"]),
        ("src_blend = []", &["bad.toml:5:13", "empty"]),
        ("src_blend = [\"ONE\", 12]", &["bad.toml:5:21", "BOTHSRCALPHA"]),
        ("src_blend = \"FORCE_DWORD\"", &["FORCE_DWORD is not a blend factor"]),
        ("src_blend_alpha = \"SRC_COLOR\"", &["alpha slot", "`SRC_ALPHA` means the same"]),
        ("src_blend = \"SRC1_COLOR\"\ntarget = [{}, {}]", &["single render target"]),
        ("srgb_write = true", &["has no `srgb_write`"]),
        ("write_mask = 16", &["bad.toml:5:14"]),
        ("constant = [1, 1, 1]", &["four numbers, found 3"]),
        ("level = \"ful\"", &["`full`"]),
        ("src_blend = \"ONE", &["bad.toml:5:"]),
        ("[[case]]\nname = \"one\"\nformat = 28", &["duplicate case name `one`", "bad.toml:3:8"]),
        (&format!("{PIXEL}dst_codes = [256, 0, 0, 0]"), &["256 does not fit"]),
        (&format!("{PIXEL}dst = [0, 0, 0, 0]\nwrite_mask = 1"), &["move it to [[case]]"]),
        (&format!("{PIXEL}dst = [0, 0, 0, 0]\nexpect = [1, 0.9, 1, 1]\ntolerance = 0.05"), &["differs in G"]),
    ];
    invalid_inputs.iter().for_each(|(keys, parts)| assert_error_contains(&format_case_file(keys), parts));
    assert_error_contains("", &["`api` is missing", "`case` is missing"]);
    assert_error_contains(&format!("version = 2\n{}", format_case_file("")), &["expected version 1", "found 2"]);
}

#[test]
fn reports_invalid_output_merger_keys() {
    const UINT: &str = "target = [{ format = 'R8_UINT' }]\n";
    const PIXEL: &str = "{ src = [1, 1, 1, 1], dst = [0, 0, 0, 0] }";
    let invalid_inputs: &[(&str, &[&str])] = &[
        ("sample_count = 3", &["bad.toml:5:16", "1, 2, 4, 8", "found `3`"]),
        ("draw = [{ sample_count = 4 }]", &["move it to [[case]]"]),
        ("sample_mask = 0x100000000", &["bad.toml:5:15", "32 bits"]),
        ("logic_op = 'XOR'", &["bad.toml:5:12", "only on UINT targets"]),
        ("logic_op = 'all'", &["expands to nothing", "only on UINT targets"]),
        ("LogicOpEnable = true", &["implied by `logic_op`"]),
        (&format!("{UINT}color = 'ONE,ONE,ADD'"), &["bad.toml:6:9", "cannot be blended"]),
        (&format!("{UINT}logic_op = 'OR'\nindependent_blend = true"), &["bad.toml:6:12", "independent_blend = false"]),
        (&format!("{UINT}clear = [0.5, 0, 0, 0]"), &["bad.toml:6:9", "whole number"]),
        (&format!("{UINT}clear = [256, 0, 0, 0]"), &["bad.toml:6:9", "channel's range"]),
        ("target = [{ format = 'R32_UINT' }]\nclear = [16777217, 0, 0, 0]", &["at most 2^24"]),
        (
            &format!("{UINT}pixel = [{{ src = [-1, 0, 0, 0], dst = [0, 0, 0, 0] }}]"),
            &["bad.toml:6:19", "0 to 4294967295"],
        ),
        (&format!("{UINT}pixel = [{{ src = [0, 0, 0, 0], dst = [256, 0, 0, 0] }}]"), &["0 to 255, found `256`"]),
        ("clear = [0x00FF0000, 0, 0, 0]", &["bad.toml:5:9", "one colour or four D3DCOLORs"]),
        ("scissor = [30, 0, 3, 1]", &["bad.toml:5:11", "32 x 32"]),
        ("scissor = [1, 2, 3]", &["four whole numbers"]),
        ("height = 4097", &["bad.toml:5:10", "1 to 4096"]),
        ("width = 4096\nheight = 4096\nsample_count = 8", &["exceeds a limit"]),
        (&format!("width = 1\nheight = 1\npixel = [{PIXEL}, {PIXEL}]"), &["2 pixels", "1 x 1"]),
        ("alpha_to_coverage_enable = true\nprimitives = 5", &["at most 4", "found 5"]),
        ("primitives = 256\nclear = [0, 0, 0, 0]", &["257 draws"]),
        ("primitives = 0", &["no `clear`"]),
        ("target = [{ slot = 1 }, {}]", &["bad.toml:5:20", "two bound targets have slot 1"]),
        ("target = [{ format = 'R8_UNORM', srgb_cast = true }]", &["no sRGB or linear"]),
    ];
    invalid_inputs.iter().for_each(|(keys, parts)| assert_error_contains(&format_case_file(keys), parts));
    for key in ["logic_op = 'XOR'", "alpha_to_coverage_enable = true", "shader_coverage = true"] {
        assert_error_contains(&format_case_file(key).replace("d3d12", "d3d9"), &["bad.toml:5:", "d3d9 has no"]);
    }
}

#[test]
fn reports_unsupported_keys_and_formats() {
    let keys = ["depth_enable", "DepthFunc", "stencil_ref", "D3DRS_DITHERENABLE", "dither", "alpha_test", "rgb9e5"];
    let formats = ["'R9G9B9E5_SHAREDEXP'", "'rgb9e5'", "67", "'DXGI_FORMAT_D32_FLOAT'", "'D24S8'"];
    let lines = keys
        .map(|key| format!("{key} = true"))
        .into_iter()
        .chain(formats.map(|name| format!("target = [{{ format = {name} }}]")));
    for line in lines {
        let report = format_errors(&format_case_file(&line));
        assert!(
            report.contains("bad.toml:5:") && report.contains("not supported") && !report.contains("unknown"),
            "{report}"
        );
    }
}

#[test]
fn reports_all_errors_at_once() {
    let text = format_case_file("src_blend = \"X\"\nblend_op = \"Y\"\n[[case]]\nname = \"two\"\nformta = 1\nlevel = [");
    let error = Suite::parse("bad.toml", &text).unwrap_err();
    let lines: Vec<_> = error.errors().iter().map(|error| error.location.split(':').nth(1).unwrap()).collect();
    assert_eq!(lines[..3], ["5", "6", "9"], "{error:?}");
    assert_eq!(lines.len(), 4, "{error:?}");
}

#[test]
fn rejects_input_over_limits() {
    let everything = ["src_blend", "dest_blend", "src_blend_alpha", "dest_blend_alpha", "blend_op", "write_mask"];
    assert_error_contains(
        &format_case_file(&everything.map(|key| format!("{key} = \"all\"\n")).concat()),
        &["more states than the limit"],
    );
    assert_error_contains(
        &format_case_file("draw = [{ repeat = 200 }, { repeat = 200 }]"),
        &["more draws than the limit"],
    );
    assert_error_contains(
        &format_case_file("inputs = \"every-destination\"\ndraw = [{ repeat = 17 }]"),
        &["exceeds a limit"],
    );
    assert_error_contains(
        &format_case_file(&format!("target = [{}]", "{},".repeat(9))),
        &["more targets than the limit"],
    );
    assert_error_contains(&format_case_file(&format!("seed = {}", "[".repeat(100_000))), &["nest 80 deep"]);
    assert_error_contains(&" ".repeat(limits::MAX_FILE_BYTES + 1), &["larger than the limit"]);
}

#[test]
fn rejects_missing_file_and_empty_directory() {
    let directory = tempfile::tempdir().unwrap();
    let report = |path| format!("{:?}", Suite::load(&[path]).unwrap_err());
    assert!(report(directory.path().join("gone.toml")).contains("gone.toml"));
    assert!(report(directory.path().into()).contains("no case files"));
}
