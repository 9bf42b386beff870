//! Each rule on which the profiles differ or the texts conflict, on one pixel, with both a permitted and a wrong value.

use blendcheck_oracle::Profile::{D3d9, D3d12, Metal, OpenGl, Vulkan};
use blendcheck_oracle::{
    Api, BlendState, Draw, Format, Job, Profile, Rgba, Target, Verdict, explain_pixel, judge_outputs,
};

const ALL_APIS: &[Profile] = &[D3d12, D3d9, Vulkan, OpenGl, Metal];
const EITHER_NEIGHBOUR: &[Profile] = &[Vulkan, OpenGl, Metal];
const ALL_BUT_D3D12: &[Profile] = &[D3d9, Vulkan, OpenGl, Metal];

/// One pixel, with blending off where `equation` is `None`.
fn build_job(format: Format, equation: Option<&str>, source: Rgba, dest: Rgba) -> Job {
    let state = match equation {
        Some(text) => BlendState::blending(Api::D3d12, text.parse().unwrap(), "ONE,ONE,ADD".parse().unwrap()),
        None => BlendState::new(Api::D3d12),
    };
    let mut bytes = vec![0; format.bytes_per_pixel()];
    format.write_codes(&mut bytes, 0, format.encode(dest));
    Job { width: 1, height: 1, targets: vec![Target { format, bytes }], draws: vec![Draw::new(state, vec![source])] }
}

/// Asserts that the red code `code` is wrong under every API's profile but `expected`, in `explain` and in `judge`.
#[track_caller]
fn assert_accepted_by(job: &Job, code: u32, expected: &[Profile]) {
    let Target { format, bytes } = &job.targets[0];
    let mut output = bytes.clone();
    format.write_codes(&mut output, 0, [code, 0, 0, 0]);
    for &profile in ALL_APIS {
        let red = explain_pixel(job, profile.into(), 0, 0).channels.remove(0);
        let is_wrong = red.classify_code(code) == Verdict::Wrong;
        assert_eq!(is_wrong, !expected.contains(&profile), "{code:#x} under {profile}: {red:x?}");
        let misses = judge_outputs(job, profile.into(), std::slice::from_ref(&output)).wrong_channels;
        assert_eq!(misses.iter().any(|miss| miss.channel == 0), is_wrong, "{code:#x} under {profile}");
    }
}

#[test]
fn profiles_keep_their_names_and_indices() {
    assert_eq!(Profile::ALL.map(Profile::name)[..6], ["exact", "d3d12", "d3d9", "vulkan", "opengl", "metal"]);
    for (index, profile) in Profile::ALL.into_iter().enumerate() {
        assert_eq!((profile as usize, profile.name().parse()), (index, Ok(profile)));
    }
}

#[test]
fn only_direct3d_forbids_the_snorm_factor_clamp() {
    let job = build_job(Format::R8Snorm, Some("ZERO,INV_SRC_ALPHA,ADD"), [0.0, 0.0, 0.0, -0.5], [0.504; 4]);
    assert_accepted_by(&job, 96, ALL_APIS);
    assert_accepted_by(&job, 64, EITHER_NEIGHBOUR);
    assert_accepted_by(&job, 80, &[]);
    let references = ALL_APIS.iter().map(|&profile| explain_pixel(&job, profile.into(), 0, 0).channels[0].code);
    assert!(references.eq([96, 96, 64, 64, 96]));
}

#[test]
fn blending_off_may_truncate_to_f16_up_to_11_bits() {
    // 1000.9 codes truncate to the f16 2003/2048, which is 1000.52 codes.
    let copy = |format, scaled: f32| build_job(format, None, [scaled; 4], [0.0; 4]);
    assert_accepted_by(&copy(Format::R10G10B10A2Unorm, 1000.9 / 1023.0), 1000, ALL_APIS);
    // Truncation never raises a value, and a code keeps its bits.
    assert_accepted_by(&copy(Format::R10G10B10A2Unorm, 1000.3 / 1023.0), 1001, EITHER_NEIGHBOUR);
    assert_accepted_by(&copy(Format::R10G10B10A2Unorm, 1001.0 / 1023.0), 1000, &[]);
    assert_accepted_by(&copy(Format::R8Unorm, 200.75 / 255.0), 200, EITHER_NEIGHBOUR);
    assert_accepted_by(&copy(Format::R16Unorm, 60000.7 / 65535.0), 60000, EITHER_NEIGHBOUR);
}

#[test]
fn either_neighbour_rounding_applies_to_f32_adjacent_to_code() {
    let copy = |format, value: f32| build_job(format, None, [value; 4], [0.0; 4]);
    assert_accepted_by(&copy(Format::R16Unorm, 6.103_515_3e-5), 3, EITHER_NEIGHBOUR);
    for format in [Format::R8Unorm, Format::R16Unorm, Format::R8G8B8A8Srgb] {
        for code in [1, 77, 254] {
            let value = format.decode([code; 4])[0];
            for (neighbour, nearby) in [(code - 1, value.next_down()), (code + 1, value.next_up())] {
                assert_accepted_by(&copy(format, value), neighbour, &[]);
                assert_accepted_by(&copy(format, nearby), neighbour, EITHER_NEIGHBOUR);
            }
        }
    }
}

#[test]
fn one_zero_may_copy_the_source() {
    let blend = |equation, source, dest| build_job(Format::R32Float, Some(equation), [source; 4], [dest; 4]);
    for (source, dest, computed) in [(1e-40, 0.0, 0.0), (-0.0, 0.0, 0.0), (0.5, f32::INFINITY, f32::NAN)] {
        assert_accepted_by(&blend("ONE,ZERO,ADD", source, dest), f32::to_bits(source), ALL_APIS);
        assert_accepted_by(&blend("ONE,ZERO,ADD", source, dest), f32::to_bits(computed), ALL_APIS);
        assert_accepted_by(&blend("ONE,ONE,ADD", source, dest), f32::to_bits(source), ALL_BUT_D3D12);
    }
    assert_accepted_by(&blend("ONE,ZERO,SUBTRACT", 1e-40, 0.0), f32::to_bits(1e-40), ALL_APIS);
    assert_accepted_by(&blend("ONE,ZERO,REV_SUBTRACT", 0.5, 0.0), f32::to_bits(0.5), &[]);
    assert_accepted_by(&blend("ONE,ZERO,ADD", 1e-40, 0.0), f32::to_bits(5e-41), ALL_BUT_D3D12);
    assert_accepted_by(&blend("ZERO,ONE,ADD", f32::NAN, 0.5), f32::to_bits(0.5), ALL_BUT_D3D12);
}

#[test]
fn saturate_may_drop_or_propagate_nan() {
    for (source_alpha, dest_alpha) in [(f32::NAN, 0.5), (0.5, f32::NAN)] {
        let (source, dest) = ([1.0, 1.0, 1.0, source_alpha], [0.0, 0.0, 0.0, dest_alpha]);
        let job = build_job(Format::R32G32B32A32Float, Some("SRC_ALPHA_SAT,ZERO,ADD"), source, dest);
        assert_accepted_by(&job, f32::to_bits(0.5), ALL_APIS);
        assert_accepted_by(&job, f32::NAN.to_bits(), ALL_APIS);
        assert_accepted_by(&job, f32::to_bits(1.0), ALL_BUT_D3D12);
    }
}

#[test]
fn only_direct3d_12_specifies_f16_rounding() {
    let copy = |value| build_job(Format::R16Float, None, [value; 4], [0.0; 4]);
    assert_accepted_by(&copy(1.0009), 0x3c01, ALL_BUT_D3D12);
    assert_accepted_by(&copy(1.0001), 0x3c01, EITHER_NEIGHBOUR);
    assert_accepted_by(&copy(1e6), 0x7c00, ALL_BUT_D3D12);
    assert_accepted_by(&copy(1e6), 0x7bff, ALL_APIS);
    assert_accepted_by(&copy(1e6), 0x7e00, &[]);
}

#[test]
fn a_copied_nan_is_judged_by_direct3d_12_and_vulkan() {
    assert_accepted_by(&build_job(Format::R16Float, None, [f32::NAN; 4], [0.0; 4]), 0, &[D3d9, OpenGl, Metal]);
}

#[test]
fn vulkan_and_opengl_forbid_the_optional_clamps_of_direct3d() {
    let (source, dest) = ([1.0, 1.0, 1.0, 2.0], [0.0, 0.0, 0.0, -1.0]);
    let capped = build_job(Format::R32G32B32A32Float, Some("SRC_ALPHA_SAT,ZERO,ADD"), source, dest);
    assert_accepted_by(&capped, f32::to_bits(1.0), &[D3d12, D3d9, Metal]);
    // -1 clamps to 0 before blending, so the destination's 2.0 is kept.
    let clamped = build_job(Format::R11G11B10Float, Some("ONE,ONE,ADD"), [-1.0; 4], [2.0; 4]);
    assert_accepted_by(&clamped, 0x400, &[D3d12, D3d9, Metal]);
}
