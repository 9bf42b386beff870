//! Multisampling, logic ops, integer targets, clears, surfaces, shader outputs and bindings.

use blendcheck_oracle::{
    Api, BlendState, Draw, DrawKind, Encoding, Feature, Features, Format, Invalid, Job, LogicOp, Profile, Rectangle,
    Rgba, StateId, Target, WriteMask, judge_outputs, judge_samples, reference,
};
use fastrand::Rng;

use crate::{slow, slow_surface};

const RGBA8: Format = Format::R8G8B8A8Unorm;

fn build_additive_state(api: Api) -> BlendState {
    let add = "ONE,ONE,ADD".parse().unwrap();
    BlendState::blending(api, add, add)
}

/// One pixel of `target_count` targets, whose samples all hold `dest` in every byte.
fn build_pixel_job(state: BlendState, format: Format, target_count: usize, source: Rgba, dest: u8) -> Job {
    let target = Target { format, bytes: vec![dest; format.bytes_per_pixel() * usize::from(state.sample_count)] };
    let draw = Draw { sources: vec![vec![source]; target_count], ..Draw::new(state, Vec::new()) };
    Job { width: 1, height: 1, targets: vec![target; target_count], draws: vec![draw] }
}

fn count_wrong(job: &Job, profile: Profile, outputs: &[Vec<u8>]) -> u64 {
    assert_eq!(job.check_shape().and(job.check_outputs(outputs.iter())), Ok(()));
    judge_outputs(job, profile.into(), outputs).counts.wrong
}

fn generate_color(rng: &mut Rng, format: Format) -> Rgba {
    std::array::from_fn(|_| match format.is_integer() {
        true => f32::from_bits((rng.i32(..) >> rng.u32(..32)) as u32),
        false => rng.choice([0.0, 1.0, rng.clone().f32(), rng.clone().f32() * 3.0 - 1.0]).unwrap(),
    })
}

fn generate_draw(rng: &mut Rng, job: &Job, first_state: BlendState, [width, height]: [u32; 2]) -> Draw {
    let equation = rng.choice(["SRC_ALPHA,INV_SRC_ALPHA,ADD", "INV_DEST_ALPHA,BLEND_FACTOR,SUBTRACT"]).unwrap();
    let mut state = BlendState::blending(first_state.api, equation.parse().unwrap(), equation.parse().unwrap());
    let is_d3d12 = state.api == Api::D3d12;
    state.sample_count = first_state.sample_count;
    state.sample_mask = if rng.bool() { u32::MAX } else { rng.u32(..) };
    state.alpha_to_coverage = is_d3d12 && rng.u8(..4) == 0;
    state.independent_blend = is_d3d12 && rng.bool();
    state.targets[0].enable = rng.bool();
    state.targets[0].logic_op = rng.choice(LogicOp::ALL).filter(|_| is_d3d12 && rng.u8(..3) == 0);
    for (entry, binding) in state.targets.iter_mut().zip(&mut state.bindings).take(job.targets.len()) {
        entry.write_mask = WriteMask::from_bits(rng.u32(..16) | rng.u32(..16)).unwrap();
        binding.is_bound = rng.u8(..6) > 0;
        binding.slot = if rng.u8(..4) == 0 { rng.u8(..4) } else { binding.slot };
        binding.output_components = if rng.u8(..5) == 0 { rng.u8(..4) } else { 4 };
        binding.is_srgb_cast = is_d3d12 && rng.u8(..8) == 0;
    }
    let mut draw = Draw::new(state, Vec::new());
    draw.sources =
        job.iter_formats().map(|format| (0..job.pixels()).map(|_| generate_color(rng, format)).collect()).collect();
    draw.options.inherits_constant = rng.u8(..4) == 0;
    let (x, y) = (rng.u32(..width), rng.u32(..height));
    draw.options.scissor =
        rng.bool().then(|| Rectangle { x, y, width: rng.u32(..=width - x), height: rng.u32(..=height - y) });
    if is_d3d12 && rng.u8(..4) == 0 {
        draw.options.shader_coverage = (0..job.pixels()).map(|_| rng.u32(..)).collect();
    }
    if rng.u8(..4) == 0 {
        draw.options.discards = (0..job.pixels()).map(|_| rng.u8(..2)).collect();
    }
    draw
}

/// A random job, which is often invalid.
fn generate_job(rng: &mut Rng) -> Job {
    let api = if rng.u8(..5) == 0 { Api::D3d9 } else { Api::D3d12 };
    let state = BlendState { sample_count: rng.choice(Job::SAMPLE_COUNTS).unwrap(), ..BlendState::new(api) };
    let mut job = Job { width: rng.u32(1..4), height: rng.u32(1..3), targets: Vec::new(), draws: Vec::new() };
    for _ in 0..rng.usize(1..4) {
        let blendable = rng.choice([RGBA8, Format::R8G8B8A8Srgb, Format::R16G16Unorm, Format::R16Float]).unwrap();
        let format = if rng.u8(..3) == 0 { rng.choice(Format::INTEGER).unwrap() } else { blendable };
        let mut bytes = vec![0; job.pixels() * usize::from(state.sample_count) * format.bytes_per_pixel()];
        rng.fill(&mut bytes);
        job.targets.push(Target { format, bytes });
    }
    let surface_size = rng.bool().then(|| [rng.u32(1..6), rng.u32(1..4)]);
    if rng.u8(..4) == 0 {
        let colors: Vec<_> = job.iter_formats().map(|format| rng.bool().then(|| generate_color(rng, format))).collect();
        job.draws.push(Draw::from_clear_colors(api, state.sample_count, &colors, job.pixels()));
    }
    for _ in 0..rng.usize(1..3) {
        let mut draw = generate_draw(rng, &job, state, surface_size.unwrap_or([job.width, job.height]));
        job.draws.push(draw.clone());
        if rng.u8(..4) == 0 {
            draw.options.kind = DrawKind::Primitive;
            job.draws.push(draw);
        }
    }
    job.draws.iter_mut().for_each(|draw| draw.options.surface_size = surface_size);
    job
}

fn generate_valid_jobs(count: usize) -> impl Iterator<Item = Job> {
    let mut rng = Rng::with_seed(15);
    std::iter::repeat_with(move || generate_job(&mut rng)).filter(|job| job.check_states().is_ok()).take(count)
}

#[test]
fn reference_agrees_with_the_second_implementation() {
    let mut used_features = Features::empty();
    for job in generate_valid_jobs(3000) {
        assert_eq!(job.check_shape(), Ok(()));
        used_features |= job.list_features();
        let outputs = reference(&job, Profile::D3d12);
        assert_eq!(job.check_outputs(outputs.iter()), Ok(()));
        for (target, format) in job.iter_formats().enumerate() {
            for (pixel, expected) in slow_surface::compute_output_codes(&job, target).into_iter().enumerate() {
                let actual = format.read_codes(&outputs[target], pixel);
                let is_equal = |(index, channel): (usize, blendcheck_oracle::Channel)| {
                    actual[index] == expected[index]
                        || format.is_float() && slow::are_codes_equal(channel.encoding, actual[index], expected[index])
                };
                assert!(
                    format.iter_stored_channels().all(is_equal),
                    "target {target}, pixel {pixel}: {actual:x?} against {expected:x?} for {job:?}"
                );
            }
        }
    }
    assert_eq!(used_features, Features::all());
}

#[test]
fn reference_is_exact_under_every_profile() {
    for (job, profile) in generate_valid_jobs(1500).zip(Profile::ALL.into_iter().cycle()) {
        let counts = judge_outputs(&job, profile.into(), &reference(&job, profile)).counts;
        let channel_count: usize = job.iter_formats().map(|format| format.iter_stored_channels().count()).sum();
        assert_eq!((counts.wrong, counts.permitted), (0, 0), "{profile}: {job:?}");
        assert_eq!(counts.exact + counts.unjudged, (channel_count * job.count_surface_samples()) as u64);
    }
}

#[test]
fn uncovered_samples_must_keep_their_bits() {
    let state = BlendState { sample_count: 4, sample_mask: 0b0101, ..build_additive_state(Api::D3d12) };
    let job = build_pixel_job(state, Format::R8Unorm, 1, [0.401; 4], 10);
    assert_eq!(reference(&job, Profile::D3d12), [[112, 10, 112, 10]]);
    assert_eq!(count_wrong(&job, Profile::Vulkan, &[vec![113, 10, 112, 10]]), 0);
    assert_eq!(count_wrong(&job, Profile::Vulkan, &[vec![112, 11, 112, 10]]), 1);
    assert_eq!(count_wrong(&job, Profile::Vulkan, &[vec![10, 112, 10, 112]]), 4);
}

#[test]
fn alpha_to_coverage_may_keep_any_samples_but_the_same_in_every_target() {
    let state = BlendState { sample_count: 4, alpha_to_coverage: true, ..build_additive_state(Api::D3d12) };
    let build_job = |alpha: f32| build_pixel_job(state, Format::R8Unorm, 2, [0.4, 0.0, 0.0, alpha], 10);
    let (none, some, all) = (vec![10; 4], vec![10, 112, 10, 112], vec![112; 4]);
    let is_accepted =
        |alpha, profile, bytes: &Vec<u8>| count_wrong(&build_job(alpha), profile, &[bytes.clone(), bytes.clone()]) == 0;
    for (alpha, profile, expected) in [
        (0.0, Profile::Vulkan, [true, false, false]),
        (0.3, Profile::D3d12, [true, true, true]),
        (0.3, Profile::Exact, [false, false, false]),
        (1.0, Profile::Vulkan, [false, false, true]),
        (f32::NAN, Profile::D3d12, [true, false, false]),
        (f32::NAN, Profile::Vulkan, [true, true, true]),
    ] {
        assert_eq!(
            [&none, &some, &all].map(|bytes| is_accepted(alpha, profile, bytes)),
            expected,
            "{alpha}, {profile}"
        );
    }
    assert_eq!(count_wrong(&build_job(0.3), Profile::D3d12, &[some.clone(), all]), 2);
    assert_eq!(count_wrong(&build_job(0.3), Profile::D3d12, &[some, vec![10, 60, 10, 112]]), 1);
}

#[test]
fn direct3d_9_is_judged_through_its_resolve() {
    let state = BlendState { sample_count: 4, sample_mask: 0b0100, ..build_additive_state(Api::D3d9) };
    let job = build_pixel_job(state, Format::A8Unorm, 1, [0.4; 4], 10);
    assert_eq!(reference(&job, Profile::D3d9), [[36]]);
    let accepted: Vec<u8> = (0..=255).filter(|&code| count_wrong(&job, Profile::D3d9, &[vec![code]]) == 0).collect();
    assert_eq!(accepted, [34, 35, 36, 37]);
}

#[test]
fn wide_integer_sources_follow_each_profile() {
    let mut state = BlendState::new(Api::D3d12);
    let judge = |state, profile: Profile, source: u32, code: u8| {
        let job = build_pixel_job(state, Format::R8Uint, 1, [f32::from_bits(source); 4], 0x33);
        let counts = judge_outputs(&job, profile.into(), &[vec![code]]).counts;
        [counts.exact, counts.permitted, counts.wrong, counts.unjudged]
    };
    assert_eq!(judge(state, Profile::D3d12, 0x100, 0xff), [1, 0, 0, 0]);
    assert_eq!(judge(state, Profile::D3d12, 0x100, 0), [0, 0, 1, 0]);
    assert_eq!(judge(state, Profile::Vulkan, 0x100, 0xff), [0, 0, 0, 1]);
    assert_eq!(judge(state, Profile::Vulkan, 0x80, 0x81), [0, 0, 1, 0]);
    state.targets[0].logic_op = Some(LogicOp::Xor);
    assert_eq!(judge(state, Profile::D3d12, 0xcc, 0xff), [1, 0, 0, 0]);
    assert_eq!(judge(state, Profile::D3d12, 0x100, 0x33), [1, 0, 0, 0]);
    assert_eq!(judge(state, Profile::D3d12, 0x100, 0xcc), [0, 1, 0, 0]);
    assert_eq!(judge(state, Profile::D3d12, 0x100, 0x34), [0, 0, 1, 0]);
}

#[test]
fn every_bit_of_a_32_bit_integer_is_judged() {
    for (format, source) in
        itertools::iproduct!([Format::R32Uint, Format::R32Sint], [0, 0x7fff_ffff, 0x8000_0000, u32::MAX])
    {
        let job = build_pixel_job(BlendState::new(Api::D3d12), format, 1, [f32::from_bits(source); 4], 7);
        for flipped in (0..32).map(|bit| 1 << bit).chain([0, u32::MAX]) {
            let output = (source ^ flipped).to_le_bytes().to_vec();
            assert_eq!(count_wrong(&job, Profile::Vulkan, &[output]), u64::from(flipped != 0));
        }
    }
    assert_eq!(Encoding::Uint(32).measure_distance(0x7fff_ffff, 0x8000_0000), 1);
}

#[test]
fn one_wrong_pixel_of_a_large_surface_is_found_with_its_location() {
    let mut job = build_pixel_job(build_additive_state(Api::D3d12), Format::R8Unorm, 1, [0.4; 4], 10);
    job.draws[0].options.surface_size = Some([4096, 75]);
    job.draws[0].options.scissor = Some(Rectangle { x: 0, y: 0, width: 4095, height: 75 });
    let mut outputs = reference(&job, Profile::D3d12);
    outputs[0][70 * 4096 + 4095] = 112;
    let judged = judge_samples(&job, Profile::D3d12.into(), &outputs).unwrap();
    assert_eq!((judged.judgement.counts.wrong, judged.judgement.counts.exact), (1, 4096 * 75 - 1));
    let location = judged.job.draws[0].find_location(judged.judgement.wrong_channels[0].pixel).unwrap();
    assert_eq!((location.x, location.y, judged.has_every_wrong_value), (4095, 70, true));
    assert_eq!(judged.job.check_shape(), Ok(()));
}

#[test]
fn channels_that_depend_on_a_missing_component_are_unjudged() {
    let count_unjudged = |equation: &str| {
        let mut state = BlendState::blending(Api::D3d12, equation.parse().unwrap(), "ONE,ONE,ADD".parse().unwrap());
        state.bindings[0].output_components = 2;
        let job = build_pixel_job(state, RGBA8, 1, [0.4; 4], 10);
        judge_outputs(&job, Profile::D3d12.into(), &reference(&job, Profile::D3d12)).counts.unjudged
    };
    assert_eq!([count_unjudged("ONE,ONE,ADD"), count_unjudged("SRC_ALPHA,ONE,ADD")], [2, 4]);
}

#[test]
fn invalid_logic_ops_and_integer_blends_report_violated_rule() {
    let validate = |state: BlendState, format| state.validate([format].into_iter());
    let (blending, mut logic) = (build_additive_state(Api::D3d12), BlendState::new(Api::D3d12));
    logic.targets[0].logic_op = Some(LogicOp::Or);
    let mut both = blending;
    both.targets[0].logic_op = Some(LogicOp::Or);
    assert_eq!(validate(logic, Format::R8Uint), Ok(()));
    assert_eq!(validate(logic, Format::R8Sint), Err(Invalid::LogicOpFormat { format: Format::R8Sint }));
    assert_eq!(validate(both, Format::R8Uint), Err(Invalid::LogicOpWithBlending));
    assert_eq!(
        validate(BlendState { independent_blend: true, ..logic }, Format::R8Uint),
        Err(Invalid::LogicOpWithIndependentBlend)
    );
    assert_eq!(validate(blending, Format::R8Uint), Err(Invalid::BlendingOnIntegerFormat { format: Format::R8Uint }));
}

#[test]
fn state_names_with_features_round_trip() {
    let name = "d3d12/x/R8_UINT/ONE,ZERO,ADD:ONE,ZERO,ADD:RGBA:off:logic=XOR:sample-mask:clear:samples=4:targets=2";
    let id: StateId = name.parse().unwrap();
    assert_eq!((id.features, id.sample_count), (Feature::LogicOp | Feature::SampleMask | Feature::Clear, 4));
    assert_eq!(id.to_string(), name);
}
