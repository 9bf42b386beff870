//! The APIs' tables and rules, against values worked out from their documents.

use blendcheck_oracle::{
    Api, BlendState, Draw, Equation, Factor, Format, Invalid, Job, Profile, Slot, Target, judge_outputs, reference,
};

/// S = (0.8, 0.6, 0.2, 0.4), S1 = C = (0.6, 0.2, 0.4, 0.8) and D = (0.2, 0.4, 1, 0.8), on R8G8B8A8_UNORM.
fn build_job(state: BlendState) -> Job {
    let other = [0.6, 0.2, 0.4, 0.8];
    let draw = Draw { constant: other, source1: vec![other], ..Draw::new(state, vec![[0.8, 0.6, 0.2, 0.4]]) };
    let target = Target { format: Format::R8G8B8A8Unorm, bytes: vec![51, 102, 255, 204] };
    Job { width: 1, height: 1, targets: vec![target], draws: vec![draw] }
}

fn build_state(api: Api, color: &str, alpha: Option<&str>) -> BlendState {
    let equations = [color, alpha.unwrap_or("ONE,ZERO,ADD")].map(|text| text.parse::<Equation>().unwrap());
    BlendState { separate_alpha: alpha.is_some(), ..BlendState::blending(api, equations[0], equations[1]) }
}

#[test]
fn factors_match_api_headers() {
    let numbers = |api| Factor::ALL.into_iter().filter(move |factor| factor.exists_in(api)).map(Factor::number);
    assert!(numbers(Api::D3d9).eq(1..=15) && numbers(Api::D3d9Ex).eq(1..=17));
    assert!(numbers(Api::D3d12).eq((1..=11).chain(14..=21)));
    for (name, number) in
        [("D3DBLEND_SRCALPHASAT", 11), ("D3DBLEND_INVSRCCOLOR2", 17), ("D3D12_BLEND_ALPHA_FACTOR", 20)]
    {
        assert_eq!(name.parse::<Factor>().unwrap().number(), number);
    }
    for refused in ["D3DBLEND_FORCE_DWORD", "0x7fffffff", "0", "22"] {
        assert!(refused.parse::<Factor>().is_err(), "{refused}");
    }
}

#[test]
fn format_numbers_and_layouts_match_api_headers() {
    // Each pixel is red at 1, green and blue at 0, and alpha at 1.
    let known: [(Api, &str, u32, &[u8]); 8] = [
        (Api::D3d12, "DXGI_FORMAT_R8G8B8A8_UNORM", 28, &[0xff, 0, 0, 0xff]),
        (Api::D3d12, "DXGI_FORMAT_B5G6R5_UNORM", 85, &[0, 0xf8]),
        (Api::D3d12, "DXGI_FORMAT_R11G11B10_FLOAT", 26, &[0xc0, 0x03, 0, 0]),
        (Api::D3d12, "DXGI_FORMAT_R16G16_SNORM", 37, &[0xff, 0x7f, 0, 0]),
        (Api::D3d9, "D3DFMT_A8R8G8B8", 21, &[0, 0, 0xff, 0xff]),
        (Api::D3d9, "D3DFMT_A2R10G10B10", 35, &[0, 0, 0xf0, 0xff]),
        (Api::D3d9, "D3DFMT_X4R4G4B4", 30, &[0, 0x0f]),
        (Api::D3d9, "D3DFMT_A16B16G16R16F", 113, &[0, 0x3c, 0, 0, 0, 0, 0, 0x3c]),
    ];
    for (api, name, number, expected) in known {
        let format = Format::parse_in(api, name).unwrap();
        let mut bytes = vec![0; format.bytes_per_pixel()];
        format.write_codes(&mut bytes, 0, format.encode([1.0, 0.0, 0.0, 1.0]));
        assert_eq!((format.get_number_in(api), &bytes[..]), (Some(number), expected), "{name}");
    }
}

#[test]
fn matches_worked_examples() {
    let examples = [
        (Api::D3d12, "BLEND_FACTOR,ZERO,ADD", Some("BLEND_FACTOR,ZERO,ADD"), [122, 31, 20, 82]),
        (Api::D3d12, "ALPHA_FACTOR,ZERO,ADD", Some("ONE,ONE,MIN"), [163, 122, 41, 102]),
        (Api::D3d12, "SRC1_COLOR,ZERO,ADD", Some("INV_SRC1_ALPHA,ZERO,ADD"), [122, 31, 20, 20]),
        (Api::D3d12, "SRC_ALPHA_SAT,ZERO,ADD", Some("SRC_ALPHA_SAT,ZERO,ADD"), [41, 31, 10, 102]),
        (Api::D3d12, "ONE,ONE,SUBTRACT", Some("ONE,ONE,REV_SUBTRACT"), [153, 51, 0, 102]),
        (Api::D3d12, "SRC_ALPHA,INV_SRC_ALPHA,MIN", Some("ZERO,ZERO,MAX"), [51, 102, 51, 204]),
        (Api::D3d9, "DESTCOLOR,ZERO,ADD", None, [41, 61, 51, 82]),
        (Api::D3d9, "BOTHSRCALPHA,ONE,ADD", None, [112, 122, 173, 163]),
        (Api::D3d9, "BOTHINVSRCALPHA,ONE,ADD", Some("ZERO,ONE,ADD"), [143, 133, 133, 204]),
    ];
    for (api, color, alpha, codes) in examples {
        assert_eq!(reference(&build_job(build_state(api, color, alpha)), Profile::D3d12), [codes], "{color}");
    }
    assert_eq!(reference(&build_job(BlendState::new(Api::D3d9)), Profile::D3d9), [[204, 153, 51, 102]]);
}

#[test]
fn invalid_states_report_violated_rule() {
    let check = |state: BlendState, targets| state.validate(vec![Format::R8G8B8A8Unorm; targets].into_iter());
    let d3d12 = |color, alpha| build_state(Api::D3d12, color, Some(alpha));
    assert!(matches!(check(d3d12("12,ZERO,ADD", "ONE,ONE,ADD"), 1), Err(Invalid::Factor { slot: Slot::Src, .. })));
    assert!(matches!(check(d3d12("ONE,ONE,ADD", "ONE,DEST_COLOR,ADD"), 1), Err(Invalid::ColorInAlphaSlot { .. })));
    assert_eq!(check(d3d12("SRC1_ALPHA,ONE,ADD", "ONE,ONE,ADD"), 2), Err(Invalid::DualSourceWithSeveralTargets));
    assert!(matches!(check(build_state(Api::D3d9, "SRCCOLOR2,ONE,ADD", None), 1), Err(Invalid::Factor { .. })));
    assert_eq!(check(build_state(Api::D3d9Ex, "SRCCOLOR2,ONE,ADD", None), 1), Ok(()));
    assert!(matches!(check(BlendState::new(Api::D3d9), 5), Err(Invalid::TooManyTargets { .. })));
}

#[test]
fn undefined_channels_never_count_as_passed() {
    let undefined = [
        (build_state(Api::D3d9, "ONE,BOTHSRCALPHA,ADD", None), 4),
        (build_state(Api::D3d9Ex, "SRCCOLOR2,ONE,ADD", None), 1),
        (build_state(Api::D3d12, "SRC1_COLOR,ONE,ADD", Some("ONE,ONE,MAX")), 4),
    ];
    for ((state, unjudged), profile) in itertools::iproduct!(undefined, Profile::ALL) {
        let job = build_job(state);
        let counts = judge_outputs(&job, profile.into(), &reference(&job, profile)).counts;
        assert_eq!((counts.unjudged, counts.exact), (unjudged, 4 - unjudged), "{profile}: {state:?}");
    }
}

#[test]
fn dual_source_forbids_blending_in_an_unbound_independent_entry() {
    let check = |state: BlendState| state.validate([Format::R8G8B8A8Unorm].into_iter());
    let mut state = build_state(Api::D3d12, "SRC1_COLOR,ONE,ADD", Some("ONE,ONE,ADD"));
    assert_eq!(check(BlendState { independent_blend: true, ..state }), Ok(()));
    state.targets[7].enable = true;
    assert_eq!(check(state), Ok(()));
    let expected = Invalid::DualSourceWithBlendingEntry { entry: 7 };
    assert_eq!(check(BlendState { independent_blend: true, ..state }), Err(expected));
}

#[test]
fn srgb_write_leaves_colour_undefined_after_the_first_target() {
    let state = BlendState { srgb_write: true, ..BlendState::new(Api::D3d9) };
    let is_undefined =
        |(target, channel)| state.find_undefined_reason(target, Format::B8G8R8A8Unorm, channel).is_some();
    assert_eq!([(0, 0), (1, 0), (1, 3)].map(is_undefined), [false, true, false]);
}
