//! The translation of jobs to calls and planes.

use blendcheck_d3d::{Call, DrawCall, PlacedJob, ScalarType, SourceRange, Submission, get_transfer_format};
use blendcheck_oracle::{Api, BlendState, Draw, DrawKind, Format, Job, Rgba, Target};

/// Builds a job of two pixels, whose draw has the source `[index; 4]` for the target at each index.
fn build_job(formats: &[Format]) -> Job {
    let sources = (0..formats.len()).map(|index| vec![[index as f32; 4]; 2]).collect();
    let draw = Draw { sources, ..Draw::new(BlendState::new(Api::D3d12), Vec::new()) };
    let targets = formats.iter().map(|&format| Target { format, bytes: vec![0; 2 * format.bytes_per_pixel()] });
    Job { width: 2, height: 1, targets: targets.collect(), draws: vec![draw] }
}

fn get_draw_call<'a>(placed: &'a PlacedJob, index: usize) -> &'a DrawCall<'a> {
    match &placed.calls[index] {
        Call::Draw(call) => call,
        other => panic!("expected a draw call, found {other:?}"),
    }
}

fn to_bits(values: &[Rgba]) -> Vec<[u32; 4]> {
    values.iter().map(|value| value.map(f32::to_bits)).collect()
}

#[test]
fn orders_views_and_outputs_by_slot() {
    let mut job = build_job(&[Format::R8Sint, Format::R8G8B8A8Unorm, Format::R8Uint]);
    let bindings = &mut job.draws[0].state.bindings;
    (bindings[0].slot, bindings[0].output_components) = (3, 1);
    (bindings[1].output_components, bindings[1].is_srgb_cast) = (0, true);
    (bindings[2].slot, bindings[2].is_bound) = (0, false);

    let submission = Submission::new([&job]);

    let call = get_draw_call(&submission.jobs[0], 0);
    let views: Vec<_> = call.views.iter().map(|view| view.map(|view| (view.target, view.format))).collect();
    assert_eq!(views, [None, Some((1, Format::R8G8B8A8Srgb)), None, Some((0, Format::R8Sint))]);
    let outputs: Vec<_> =
        call.shader.outputs.iter().map(|it| (it.register, it.component_count, it.scalar_type)).collect();
    assert_eq!(outputs, [(0, 4, ScalarType::Uint), (3, 1, ScalarType::Int)]);
    assert_eq!(submission.sources, [[2.0; 4], [2.0; 4], [0.0; 4], [0.0; 4]]);
}

#[test]
fn joins_primitives_in_one_call_with_control_planes() {
    let mut job = build_job(&[Format::R8Unorm]);
    (job.draws[0].options.discards, job.draws[0].options.shader_coverage) = (vec![0, 9], vec![5, u32::MAX]);
    job.draws = vec![job.draws[0].clone(); 3];
    job.draws[1].options.kind = DrawKind::Primitive;

    let submission = Submission::new([&job]);

    let ranges = [0, 1].map(|index| get_draw_call(&submission.jobs[0], index).sources);
    let build_range = |start, layer_count| SourceRange { start, layer_stride: 4, layer_count };
    assert_eq!(ranges, [build_range(0, 2), build_range(8, 1)]);
    assert_eq!(to_bits(&submission.sources[6..8]), [[5, 0, 0, 0], [u32::MAX, (-1f32).to_bits(), 0, 0]]);
}

#[test]
fn clears_bound_targets_to_integer_values() {
    let mut job = build_job(&[Format::R16Sint, Format::R8Unorm, Format::R16Uint]);
    let colors = [Some([f32::from_bits(-3_i32 as u32); 4]), None, Some([f32::from_bits(65535); 4])];
    job.draws = vec![Draw::from_clear_colors(Api::D3d12, 1, &colors, 2)];

    let submission = Submission::new([&job]);

    let [Call::Clear(first), Call::Clear(second)] = submission.jobs[0].calls[..] else { panic!("{submission:?}") };
    assert_eq!([first, second].map(|clear| (clear.view.target, clear.color)), [(0, [-3.0; 4]), (2, [65535.0; 4])]);
    assert_eq!(submission.jobs[0].choose_optimized_clear(1), None);
}

#[test]
fn chooses_absent_equal_and_different_optimized_clear_values() {
    let mut matches = Vec::new();
    for color in [[0.0; 4], [1.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0]] {
        let mut job = build_job(&[Format::R8G8B8A8Unorm]);
        job.draws.insert(0, Draw::from_clear_colors(Api::D3d12, 1, &[Some(color)], 2));
        matches.push(Submission::new([&job]).jobs[0].choose_optimized_clear(0).map(|clear| clear.color == color));
    }
    assert!([None, Some(true), Some(false)].iter().all(|expected| matches.contains(expected)), "{matches:?}");
}

#[test]
fn passes_samples_as_integers_of_transfer_format() {
    let mut job = build_job(&[Format::R16Float, Format::R8Sint]);
    job.draws[0].state.sample_count = 2;
    job.targets[0].bytes = vec![0x01, 0xfe, 0, 0, 0, 0x80, 1, 0];
    job.targets[1].bytes = vec![0x80, 1, 2, 0xff];

    let submission = Submission::new([&job]);

    let build_range = |start| SourceRange { start, layer_stride: 2, layer_count: 2 };
    assert_eq!(submission.jobs[0].sample_sources, [build_range(0), build_range(4)]);
    let red_bits: Vec<_> = submission.sources[..8].iter().map(|value| value[0].to_bits().cast_signed()).collect();
    assert_eq!(red_bits, [0xfe01, 0, 0x8000, 1, -128, 1, 2, -1]);
}

#[test]
fn transfers_only_unorm_and_r11g11b10_through_floats() {
    for format in Format::ALL.into_iter().filter(|format| format.exists_in(Api::D3d12)) {
        let transfer_format = get_transfer_format(Api::D3d12, format);
        let is_unorm = transfer_format.name().ends_with("_UNORM");
        assert!(transfer_format.is_integer() || is_unorm || format == Format::R11G11B10Float, "{format}");
        assert_eq!(transfer_format.bytes_per_pixel(), format.bytes_per_pixel(), "{format}");
    }
    assert_eq!(get_transfer_format(Api::D3d9, Format::R8G8B8A8Unorm), Format::R8G8B8A8Unorm);
}
