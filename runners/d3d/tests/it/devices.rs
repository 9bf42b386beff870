//! Tests the runners rather than the driver: operands reach the blender unmodified, and answers return unmodified and
//! in order.

use blendcheck_oracle::{
    Api, ApiFamily, BlendState, Draw, DrawKind, Format, Job, LogicOp, Profile, Rectangle, Rgba, Target, WriteMask,
    reference,
};
use blendcheck_runners::{Answer, Runner};
use parking_lot::{Mutex, MutexGuard};

const F32: Format = Format::R32G32B32A32Float;

/// Target sizes: minimal, odd, maximum width, maximum height, and aligned.
const SIZES: [(u32, u32); 5] = [(1, 1), (37, 5), (2048, 3), (3, 2048), (64, 64)];

/// Keeps the tests from creating and destroying devices on several threads at once.
fn lock_devices() -> MutexGuard<'static, ()> {
    static DEVICE_LOCK: Mutex<()> = Mutex::new(());
    DEVICE_LOCK.lock()
}

fn open_runner(api: Api) -> Box<dyn Runner> {
    if api.family() == ApiFamily::D3d9 { blendcheck_d3d9::open(0) } else { blendcheck_d3d12::open(0) }.unwrap()
}

/// Generates sources with random bit patterns. Only Direct3D 12 guarantees to preserve denormals, and neither API
/// preserves a NaN's payload.
fn generate_source(random: &mut fastrand::Rng, api: Api, pixel_count: usize) -> Vec<Rgba> {
    let mut value = || {
        let value = f32::from_bits(random.u32(..));
        if value.is_normal() || value.is_subnormal() && api.family() == ApiFamily::Dxgi { value } else { -0.0 }
    };
    (0..pixel_count).map(|_| [value(), value(), value(), value()]).collect()
}

/// Generates a job with random contents and blending off.
fn generate_job(
    seed: u64,
    api: Api,
    format: Format,
    (width, height): (u32, u32),
    target_count: usize,
    draw_count: usize,
) -> Job {
    let random = &mut fastrand::Rng::with_seed(seed);
    let pixel_count = (width * height) as usize;
    let target =
        |_| Target { format, bytes: (0..pixel_count * format.bytes_per_pixel()).map(|_| random.u8(..)).collect() };
    let targets: Vec<_> = (0..target_count).map(target).collect();
    let draw = |_| Draw {
        sources: targets.iter().map(|_| generate_source(random, api, pixel_count)).collect(),
        ..Draw::new(BlendState::new(api), Vec::new())
    };
    Job { width, height, draws: (0..draw_count).map(draw).collect(), targets }
}

fn unwrap_targets(answer: Answer) -> Vec<Vec<u8>> {
    match answer {
        Answer::Done(output) => output.targets,
        other => panic!("{other:?}"),
    }
}

/// Returns the bits of each channel's value, or `None` for a NaN.
fn decode_value_bits(format: Format, bytes: &[u8]) -> Vec<Option<u32>> {
    let pixels = bytes.chunks(format.bytes_per_pixel()).map(|pixel| format.read_codes(pixel, 0));
    if format.is_integer() {
        return pixels.flatten().map(Some).collect();
    }
    pixels.flat_map(|codes| format.decode(codes)).map(|value| (!value.is_nan()).then_some(value.to_bits())).collect()
}

fn assert_last_sources_were_stored(job: &Job, answer: Answer) {
    let sources = job.draws.last().unwrap().sources.iter();
    let expected: Vec<Vec<u8>> = sources.map(|source| bytemuck::cast_slice(source).to_vec()).collect();
    assert!(unwrap_targets(answer) == expected, "{} job of {}x{}", job.api(), job.width, job.height);
}

#[test]
fn stores_sources_in_every_target_bit_for_bit() {
    let _guard = lock_devices();
    for api in Api::ALL {
        let mut runner = open_runner(api);
        let shapes = (1..=runner.capabilities().max_targets).flat_map(|targets| SIZES.map(|size| (size, targets)));
        let jobs: Vec<_> =
            (0..).zip(shapes).map(|(seed, (size, count))| generate_job(seed, api, F32, size, count, 2)).collect();
        for (job, answer) in jobs.iter().zip(runner.run(&jobs)) {
            assert_last_sources_were_stored(job, answer);
        }
    }
}

#[test]
fn runs_maximum_size_jobs() {
    let _guard = lock_devices();
    for api in [Api::D3d9, Api::D3d12] {
        let jobs = [generate_job(0, api, F32, (2, 2), 1, Job::MAX_DRAWS), generate_job(1, api, F32, (2048, 512), 1, 1)];
        for (job, answer) in jobs.iter().zip(open_runner(api).run(&jobs)) {
            assert_last_sources_were_stored(job, answer);
        }
    }
}

#[test]
fn preserves_destination_under_empty_write_mask() {
    let _guard = lock_devices();
    for api in Api::ALL {
        let mut runner = open_runner(api);
        let formats = runner
            .capabilities()
            .formats
            .into_iter()
            .filter(|format| !(api.rules().has_srgb_write && format.is_srgb()));
        let mut tested_format_count = 0;
        for format in formats {
            let mut job = generate_job(0, api, format, (37, 5), 1, 1);
            job.draws[0].state.targets[0].write_mask = WriteMask::NONE;
            let answer = runner.run(std::slice::from_ref(&job)).remove(0);
            if !matches!(answer, Answer::Unsupported(_)) {
                let (before, after) = (
                    decode_value_bits(format, &job.targets[0].bytes),
                    decode_value_bits(format, &unwrap_targets(answer)[0]),
                );
                assert!(before == after, "{api} {format}");
                tested_format_count += 1;
            }
        }
        assert!(tested_format_count > 0, "{api} supports write masks on no format");
    }
}

#[test]
fn passes_second_source_bit_for_bit() {
    let _guard = lock_devices();
    let (api, ones) = (Api::D3d12, vec![[1.0; 4]; 37 * 5]);
    let equations = ["SRC1_COLOR,ZERO,ADD", "SRC1_ALPHA,ZERO,ADD"].map(|text| text.parse().unwrap());
    let state = BlendState::blending(api, equations[0], equations[1]);
    // Multiplying by 1 and adding 0 keeps only normal numbers.
    let normal = |pixel: Rgba| pixel.map(|value| if value.is_normal() { value } else { 0.5 });
    let source1: Vec<_> =
        generate_source(&mut fastrand::Rng::with_seed(0), api, ones.len()).into_iter().map(normal).collect();
    let target = Target { format: F32, bytes: vec![0; size_of_val(&ones[..])] };
    let draw = Draw { source1: source1.clone(), ..Draw::new(state, ones) };

    let answer =
        open_runner(api).run(&[Job { width: 37, height: 5, targets: vec![target], draws: vec![draw] }]).remove(0);

    assert!(unwrap_targets(answer) == [bytemuck::cast_slice::<_, u8>(&source1)]);
}

#[test]
fn preserves_answer_order_around_skipped_jobs() {
    let _guard = lock_devices();
    let api = Api::D3d12;
    let build_modified_job = |change: &dyn Fn(&mut BlendState)| {
        let mut job = generate_job(0, api, F32, (2, 2), 2, 1);
        change(&mut job.draws[0].state);
        job
    };
    let dual_source = "SRC1_ALPHA,ZERO,ADD".parse().unwrap();
    let jobs = [
        build_modified_job(&|state| *state = BlendState::blending(api, dual_source, dual_source)),
        generate_job(1, api, F32, (3, 2), 1, 1),
        build_modified_job(&|state| state.srgb_write = true),
        build_modified_job(&|state| state.targets[0].alpha.src = "SRC_COLOR".parse().unwrap()),
        generate_job(2, api, F32, (2, 3), 1, 1),
    ];

    let capabilities = open_runner(api).capabilities();
    let is_declared = jobs.each_ref().map(|job| capabilities.find_missing_capability(job).is_none());
    assert_eq!(is_declared, [true, true, false, false, true]);
    let [refused, first, no_field, not_checked, last] = open_runner(api).run(&jobs).try_into().unwrap();

    assert!(matches!(refused, Answer::Refused(reason) if reason.contains("E_INVALIDARG")));
    assert!(matches!(no_field, Answer::Unsupported(capability) if capability.contains("srgb_write")));
    assert!(matches!(not_checked, Answer::Unsupported(capability) if capability.contains("BlendEnable")));
    assert_last_sources_were_stored(&jobs[1], first);
    assert_last_sources_were_stored(&jobs[4], last);
}

/// With blending off and normal f32 sources, the reference's output is the only correct one.
#[test]
fn addresses_sources_by_tile_primitive_and_slot() {
    let _guard = lock_devices();
    for api in [Api::D3d9, Api::D3d12] {
        let mut job = generate_job(0, Api::D3d9, F32, (37, 5), 3, 4);
        for (index, draw) in job.draws.iter_mut().enumerate() {
            draw.state = BlendState::new(api);
            draw.state.bindings[1].slot = 3;
            draw.options.surface_size = Some([4096, 7]);
            draw.options.scissor = Some(Rectangle { x: 3, y: 1, width: 4090, height: 5 });
            draw.options.discards = (0..37 * 5).map(|pixel| u8::from(pixel % 5 <= index)).collect();
            draw.options.kind = if index == 0 { DrawKind::Draw } else { DrawKind::Primitive };
        }
        job.targets.iter_mut().for_each(|target| target.bytes.fill(0x3e));

        let outputs = unwrap_targets(open_runner(api).run(std::slice::from_ref(&job)).remove(0));

        assert!(outputs == reference(&job, Profile::Exact), "{api}");
    }
}

#[test]
fn does_not_leak_constant_to_later_job() {
    let _guard = lock_devices();
    for api in Api::ALL {
        let equation = "BLEND_FACTOR,ZERO,ADD".parse().unwrap();
        let draw = Draw::new(BlendState::blending(api, equation, equation), vec![[1.0; 4]]);
        let targets = vec![Target { format: Format::B8G8R8A8Unorm, bytes: vec![7; 4] }];
        let mut jobs = vec![Job { width: 1, height: 1, targets, draws: vec![draw] }; 3];
        jobs[0].draws[0].options.inherits_constant = true;
        jobs[1].draws[0].constant = [0.2; 4];
        jobs[2].draws[0].options.inherits_constant = true;

        let outputs: Vec<_> = open_runner(api).run(&jobs).into_iter().map(unwrap_targets).collect();

        assert_eq!(outputs[1], [[51; 4]], "{api}");
        assert_eq!(outputs[2], outputs[0], "{api}");
    }
}

#[test]
fn sends_invalid_logic_ops_to_runtime() {
    let _guard = lock_devices();
    let mut jobs = vec![generate_job(0, Api::D3d12, Format::R8Uint, (2, 2), 1, 1); 2];
    jobs.iter_mut().for_each(|job| job.draws[0].state.targets[0].logic_op = Some(LogicOp::Xor));
    jobs[0].draws[0].state.targets[0].enable = true;
    jobs[1].draws[0].state.independent_blend = true;
    for answer in open_runner(Api::D3d12).run(&jobs) {
        assert!(matches!(&answer, Answer::Refused(reason) if reason.contains("E_INVALIDARG")), "{answer:?}");
    }
}
