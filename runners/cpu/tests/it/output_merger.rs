//! Multisampling, logic ops, integer targets, clears, tiling and bindings.

use std::collections::HashSet;

use blendcheck_cpu::{BlendError, Blender, CpuRunner, Source, Surface};
use blendcheck_oracle::{Api, BlendState, Features, Format, Job, LogicOp, Profile, judge_outputs};
use blendcheck_runners::{Answer, Capabilities, Runner};
use fastrand::Rng;

use crate::check_runner;
use crate::extended_jobs::add_random_features;
use crate::inputs::{self, ValueClass};

/// Returns a job with valid states on random formats of `api`.
fn generate_valid_job(rng: &mut Rng, api: Api) -> Job {
    loop {
        let candidates: &[Format] = if rng.u32(..3) == 0 { &Format::INTEGER } else { &Format::ALL };
        let formats: Vec<_> = (0..rng.usize(1..4)).map(|_| *rng.choice(candidates).unwrap()).collect();
        if BlendState::new(api).validate(formats.iter().copied()).is_err() {
            continue;
        }
        let substitute_formats = vec![Format::R8G8B8A8Unorm; formats.len()];
        let states: Vec<_> =
            (0..rng.usize(1..4)).map(|_| inputs::generate_state(rng, api, &substitute_formats)).collect();
        let (width, height) = (rng.u32(1..20), rng.u32(1..4));
        let row = inputs::generate_job(rng, &formats, &states, (width * height) as usize, ValueClass::Any);
        let job = add_random_features(rng, Job { width, height, ..row });
        if job.check_states().is_ok() {
            return job;
        }
    }
}

#[test]
fn matches_reference_on_random_extended_jobs() {
    assert_eq!(CpuRunner::default().capabilities(), Capabilities::all());
    let mut rng = Rng::with_seed(15);
    let (mut features, mut formats, mut logic_ops) = (Features::empty(), HashSet::new(), HashSet::new());
    let mut resolved_job_count = 0;
    for api in [Api::D3d12, Api::D3d12, Api::D3d12, Api::D3d9, Api::D3d9Ex].into_iter().cycle().take(2500) {
        let job = generate_valid_job(&mut rng, api);
        check_runner(&job);
        let answers = CpuRunner::default().run(std::slice::from_ref(&job));
        let [Answer::Done(output)] = &answers[..] else { panic!("{answers:?}") };
        let counts = judge_outputs(&job, Profile::Exact.into(), &output.targets).counts;
        assert_eq!((counts.wrong, counts.permitted), (0, 0), "{job:?}");
        features |= job.list_features();
        formats.extend(job.iter_formats());
        logic_ops.extend(job.draws.iter().filter_map(|draw| draw.state.targets[0].logic_op));
        resolved_job_count += usize::from(job.is_resolved());
    }
    assert_eq!((features, formats.len(), logic_ops.len()), (Features::all(), Format::ALL.len(), LogicOp::ALL.len()));
    assert!(resolved_job_count > 20, "{resolved_job_count}");
}

fn blend_pixel(blender: Blender, format: Format, source: Source<'_>) -> Result<[u8; 2], BlendError> {
    let mut bytes = [0x0f, 0x33];
    blender.blend(&mut Surface::new(format, 1, 1, 2, &mut bytes)?, source, None)?;
    Ok(bytes)
}

#[test]
fn blender_stores_integers_and_applies_logic_ops() {
    let mut state = BlendState::new(Api::D3d12);
    let integers = [[0x155, -200_i32, 0, 0].map(|value| f32::from_bits(value.cast_unsigned()))];
    let (source, stored) = (Source::rgba(&integers, 1), Source::stored(&[0x80, 0xfe], 2));
    assert_eq!(blend_pixel(Blender::new(state), Format::R8G8Uint, source), Ok([0xff, 0xff]));
    assert_eq!(blend_pixel(Blender::new(state), Format::R8G8Sint, source), Ok([0x7f, 0x80]));
    assert_eq!(blend_pixel(Blender::new(state), Format::R8G8Sint, stored), Ok([0x80, 0xfe]));

    // Blending on another target does not make this one invalid.
    let mut independent = BlendState { independent_blend: true, ..state };
    independent.targets[0].enable = true;
    assert_eq!(blend_pixel(Blender::new(independent).target(1), Format::R8G8Uint, stored), Ok([0x80, 0xfe]));
    let error = blend_pixel(Blender::new(independent), Format::R8G8Uint, stored).unwrap_err();
    assert!(error.to_string().contains("R8G8_UINT cannot be blended"), "{error}");

    state.targets[0].logic_op = Some(LogicOp::Xor);
    assert_eq!(blend_pixel(Blender::new(state), Format::R8G8Uint, source), Ok([0x5a, 0x0b]));
    assert!(matches!(blend_pixel(Blender::new(state), Format::R8G8Unorm, source), Err(BlendError::Invalid(_))));
}

#[test]
fn blender_rejects_coverage_state() {
    let basic = BlendState::new(Api::D3d12);
    for (state, field) in [
        (BlendState { sample_count: 4, ..basic }, "sample_count"),
        (BlendState { sample_mask: 0, ..basic }, "sample_mask"),
        (BlendState { alpha_to_coverage: true, ..basic }, "alpha_to_coverage"),
    ] {
        let error = blend_pixel(Blender::new(state), Format::R8G8Unorm, Source::stored(&[0; 2], 2)).unwrap_err();
        assert!(error.to_string().starts_with(&format!("state.{field}: expected")), "{error}");
    }
}
