//! Jobs that are not basic: each feature keeps the reference result, and reaches the backend as its own state.

use std::sync::LazyLock;

use blendcheck_cases::Suite;
use blendcheck_lowering::{ClearMethod, Features, Pass, Pipeline, Plan};
use blendcheck_oracle::{Api, Draw, DrawKind, Feature, Format, Job, Level, Profile, Rectangle, WriteMask, reference};
use blendcheck_runners::{Answer, Runner};
use itertools::Itertools;

use crate::lossless::build_minimal_format_features;
use crate::mock_backend::MockBackend;
use crate::{build_job, unwrap_output};

/// The valid jobs of the `quick` level that are not basic, cropped.
pub(crate) static QUICK_LEVEL_JOBS: LazyLock<Vec<Job>> = LazyLock::new(|| {
    let states = Suite::embedded().groups(Level::Quick).into_iter().flat_map(|group| group.states());
    let jobs = states.filter(|state| state.invalid.is_none()).map(|state| state.job(0));
    jobs.filter(|job| !job.is_basic()).map(crop_job).collect()
});

/// Returns `job` with a tile of its first six pixels, and a surface of 7 by 5 if it is tiled.
fn crop_job(mut job: Job) -> Job {
    let (pixel_count, old_pixel_count) = (6, job.pixels());
    let samples = itertools::iproduct!(0..job.sample_count(), 0..pixel_count);
    let indices = samples.map(|(sample, pixel)| sample * old_pixel_count + pixel).collect_vec();
    job.targets.iter_mut().for_each(|target| target.bytes = target.format.copy_pixels(&target.bytes, &indices));
    (job.width, job.height) = (3, 2);
    for Draw { sources, source1, options, .. } in &mut job.draws {
        sources.iter_mut().chain([source1]).for_each(|source| source.truncate(pixel_count));
        options.shader_coverage.truncate(pixel_count);
        options.discards.truncate(pixel_count);
        options.surface_size = options.surface_size.map(|_| [7, 5]);
        options.scissor = options.scissor.map(|_| Rectangle { x: 1, y: 1, width: 2, height: 1 });
    }
    job
}

fn assert_matches_reference(features: Features) {
    let mut runner = MockBackend::new(features).create_runner();
    let capabilities = runner.capabilities();
    let is_declared = |job: &&Job| capabilities.find_missing_capability(job).is_none();
    let jobs = QUICK_LEVEL_JOBS.iter().filter(is_declared).cloned().collect_vec();
    assert!(jobs.len() * 4 > QUICK_LEVEL_JOBS.len() * 3);
    for (job, answer) in jobs.iter().zip_eq(runner.run_packed(&jobs)) {
        let (output, expected) = (unwrap_output(&answer), reference(job, Profile::Vulkan));
        assert!(output.packed_with.is_empty());
        job.check_outputs(output.targets.iter()).unwrap();
        for (target, format) in job.iter_formats().enumerate() {
            let is_defined = |&channel: &usize| {
                job.draws.iter().all(|draw| draw.state.find_undefined_reason(target, format, channel).is_none())
            };
            for (channel, sample) in (0..4).filter(is_defined).cartesian_product(0..job.count_output_samples()) {
                let [actual, expected] =
                    [&output.targets, &expected].map(|bytes| format.read_codes(&bytes[target], sample));
                assert_eq!(
                    actual[channel], expected[channel],
                    "target {target}, sample {sample}, channel {channel}: {job:?}"
                );
            }
        }
    }
}

#[test]
fn quick_level_uses_every_feature() {
    let features: blendcheck_oracle::Features = QUICK_LEVEL_JOBS.iter().flat_map(Job::list_features).collect();
    assert!(features.is_all(), "missing: {:?}", !features);
}

#[test]
fn preserves_reference_result_on_complete_backend() {
    assert_matches_reference(Features::default());
}

#[test]
fn preserves_reference_result_with_dynamic_state() {
    assert_matches_reference(Features {
        dynamic_blend: true,
        dynamic_logic_op: true,
        dynamic_coverage: true,
        ..Features::default()
    });
}

#[test]
fn preserves_reference_result_with_every_emulation() {
    assert_matches_reference(Features {
        max_targets: 2,
        independent_blend: false,
        alpha_factor: false,
        allows_unused_factors: false,
        has_uint_views: false,
        clear_methods: vec![ClearMethod::LoadOp],
        keeps_unwritten_targets: false,
        keeps_constant_across_passes: false,
        job_features: !Feature::SrgbCast,
        ..build_minimal_format_features()
    });
}

/// Runs `job` on a complete backend, and asserts that its one plan satisfies `is_expected`.
fn assert_plan(job: Job, is_expected: fn(&Plan) -> bool) {
    let backend = MockBackend { should_fail: is_expected, ..MockBackend::new(Features::default()) };
    assert_eq!(backend.create_runner().run(&[job]), [Answer::Crashed("device lost".into())]);
}

#[test]
fn loads_and_reads_samples_without_state_under_test() {
    let mut job = build_job(Format::R16Float, "ONE,ONE,ADD");
    (job.draws[0].state.sample_count, job.draws[0].state.sample_mask) = (4, 0b0101);
    job.targets[0].bytes = job.targets[0].bytes.repeat(4);
    assert_plan(job, |plan| {
        let describe = |pipeline: &Pipeline| (pipeline.formats[0].unwrap(), pipeline.state.sample_mask);
        let transfer = (Format::R16Uint, u32::MAX);
        plan.pipelines.iter().map(describe).eq([transfer, (Format::R16Float, 0b0101), transfer])
    });
}

#[test]
fn keeps_inherited_constant_and_image_across_clear() {
    let mut job = build_job(Format::R8Unorm, "BLEND_FACTOR,ONE,ADD");
    let mut inheriting_draw = job.draws[0].clone();
    inheriting_draw.options.inherits_constant = true;
    job.draws.extend([Draw::from_clear_colors(Api::D3d12, 1, &[Some([1.0; 4])], 1), inheriting_draw]);
    assert_plan(job, |plan| {
        let describe = |pass: &Pass| (pass.attachments[0].unwrap().clear.is_some(), pass.draws[0].constant.is_some());
        plan.images.len() == 1 && plan.passes.iter().map(describe).eq([(false, true), (true, false)])
    });
}

#[test]
fn draws_primitives_in_one_call() {
    let mut job = build_job(Format::R8Unorm, "ONE,ONE,ADD");
    let mut primitive = job.draws[0].clone();
    primitive.options.kind = DrawKind::Primitive;
    job.draws.extend([primitive.clone(), primitive]);
    assert_plan(job, |plan| plan.passes[0].draws.iter().map(|draw| draw.vertices.len()).eq([9]));
}

#[test]
fn keeps_write_mask_of_target_without_output() {
    let mut job = build_job(Format::R8Unorm, "ONE,ONE,ADD");
    job.draws[0].state.bindings[0].output_components = 0;
    assert_plan(job, |plan| plan.pipelines[0].state.blends[0].write_mask == WriteMask::RGBA);
}

#[test]
fn uses_every_clear_method_at_quick_level() {
    let backend = MockBackend::new(Features::default());
    backend.create_runner().run(&QUICK_LEVEL_JOBS);
    let counts = &backend.call_counts.lock().unwrap().clear_counts;
    assert!(counts.len() == 3 && counts.values().all(|&count| count >= 5), "{counts:?}");
}
