//! Tests of `describe_pixel`.

use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, LogicOp, Profile, Target};
use blendcheck_reports::describe_pixel;
use itertools::Itertools;

/// Asserts that `text` has each of `expected_lines`, with runs of spaces collapsed.
#[track_caller]
fn assert_has_lines(text: &str, expected_lines: &[&str]) {
    let lines = text.lines().map(|line| line.split_whitespace().join(" ")).collect_vec();
    for expected in expected_lines {
        assert!(lines.iter().any(|line| line == expected), "no `{expected}` in:\n{text}");
    }
}

#[test]
fn prints_steps_and_marks_wrong_channel() {
    let over = "SRC_ALPHA,INV_SRC_ALPHA,ADD".parse().unwrap();
    let draw = Draw::new(BlendState::blending(Api::D3d12, over, over), vec![[2.0, 0.5, 0.0, 0.25]]);
    let target = Target { format: Format::R8G8B8A8Unorm, bytes: vec![0, 255, 255, 0] };
    let job = Job { width: 1, height: 1, targets: vec![target], draws: vec![draw] };
    let text = describe_pixel(&job, Profile::Exact.into(), 0, 0, Some([64, 223, 181, 16]));

    assert_has_lines(
        &text,
        &[
            "S clamped to [0, 1] 1 0.5 0 0.25",
            "Fd 1 - S.a 0.75 0.75 0.75 0.75",
            "result S*Fs + D*Fd 0.25 0.875 0.75 0.0625",
            "stored result as codes 0x40 0xdf 0xbf 0x10",
            "B 0xbf = 0.7490196 0xbf 0xb5 = 0.70980394 WRONG, 10 codes off",
        ],
    );
    assert_eq!(text.matches("WRONG").count(), 1);
}

#[test]
fn prints_logic_op_on_exact_integers() {
    let mut state = BlendState::new(Api::D3d12);
    state.targets[0].logic_op = Some(LogicOp::Xor);
    let draw = Draw::new(state, vec![[0xffff_0001, 0, 0, 0].map(f32::from_bits)]);
    let target = Target { format: Format::R32Uint, bytes: 0x00ff_0000_u32.to_le_bytes().into() };
    let job = Job { width: 1, height: 1, targets: vec![target], draws: vec![draw] };

    assert_has_lines(
        &describe_pixel(&job, Profile::D3d12.into(), 0, 0, Some([0xff00_0000, 0, 0, 0])),
        &[
            "logic op XOR; mask RGBA",
            "S source 4294901761",
            "stored S ^ D 0xff000001",
            "R 0xff000001 = 4278190081 0xff000001 0xff000000 = 4278190080 WRONG, 1 code off",
        ],
    );
}

#[test]
fn prints_sample_location_and_coverage() {
    let state = BlendState { sample_count: 2, sample_mask: 1, ..BlendState::new(Api::D3d12) };
    let target = Target { format: Format::R8Unorm, bytes: vec![1, 2, 3, 4] };
    let job = Job { width: 2, height: 1, targets: vec![target], draws: vec![Draw::new(state, vec![[1.0; 4]; 2])] };

    assert_has_lines(
        &describe_pixel(&job, Profile::D3d12.into(), 0, 3, None),
        &[
            "d3d12 R8_UNORM, pixel (1, 0), sample 1, profile d3d12",
            "blending off; mask RGBA; 2 samples; sample mask 0x1",
            "The destination is unchanged: not in the sample mask.",
        ],
    );
}
