//! Every factor, op and mask on every format, and jobs of several targets and draws.

use blendcheck_cpu::{Blender, CpuRunner, SimdLevel, Source, Surface};
use blendcheck_oracle::{Api, BlendOp, BlendState, Equation, Factor, Format, WriteMask};
use blendcheck_runners::{Answer, Runner};
use fastrand::Rng;

use crate::inputs::{self, ValueClass, select_api};
use crate::{check_runner, check_stored_sources};

fn check_state(rng: &mut Rng, format: Format, state: BlendState) {
    let (width, values) = (rng.usize(17..48), if rng.bool() { ValueClass::Any } else { ValueClass::NoTiny });
    let job = inputs::generate_job(rng, &[format], &[state], width, values);
    check_runner(&job);
    let stored = [(); 2].map(|()| inputs::generate_pixels(rng, format, width, values));
    check_stored_sources(job, [&stored[0], &stored[1]]);
}

#[test]
fn matches_reference_for_every_equation_in_each_loop() {
    let mut rng = Rng::with_seed(1);
    for format in [Format::B8G8R8A8Unorm, Format::R16G16B16A16Float, Format::R32G32B32A32Float] {
        for (src, dest) in Factor::ALL.into_iter().flat_map(|src| Factor::ALL.map(|dest| (src, dest))) {
            for op in BlendOp::ALL {
                let api = if src.expand_both_factor().or(dest.expand_both_factor()).is_some() {
                    Api::D3d9Ex
                } else {
                    Api::D3d12
                };
                let alpha = Equation::new(src.to_alpha_factor(), dest.to_alpha_factor(), op);
                let state = BlendState::blending(api, Equation::new(src, dest, op), alpha);
                if state.validate([format].into_iter()).is_ok() {
                    check_state(&mut rng, format, state);
                }
            }
        }
    }
}

#[test]
fn matches_reference_for_every_mask_and_format() {
    let mut rng = Rng::with_seed(2);
    for format in Format::BLENDABLE {
        for (write_mask, enable) in WriteMask::iter_all().flat_map(|mask| [(mask, false), (mask, true)]) {
            // Enabling blending can make a generated state invalid, by activating a dual-source factor.
            let state = loop {
                let mut state = inputs::generate_state(&mut rng, select_api(format), &[format]);
                (state.targets[0].write_mask, state.targets[0].enable) = (write_mask, enable);
                if state.validate([format].into_iter()).is_ok() {
                    break state;
                }
            };
            check_state(&mut rng, format, state);
        }
    }
}

#[test]
fn matches_reference_for_random_states() {
    let mut rng = Rng::with_seed(3);
    for api in Api::ALL {
        for format in list_formats(api) {
            for _ in 0..100 {
                let state = inputs::generate_state(&mut rng, api, &[format]);
                check_state(&mut rng, format, state);
            }
        }
    }
}

/// Compares every source, destination and source alpha with exact integer arithmetic.
#[test]
fn rounds_every_unorm8_operand_to_nearest() {
    let pairs = || (0..=255_u8).flat_map(|source| (0..=255_u8).map(move |dest| (source, dest)));
    let dest: Vec<_> = pairs().flat_map(|(source, dest)| [dest, source, !dest, dest]).collect();
    type Exact = fn(u32, u32, u32) -> u32;
    let equations: [(&str, Exact); 3] = [
        ("ONE,INV_SRC_ALPHA,ADD", |source, dest, alpha| source * 255 + dest * (255 - alpha)),
        ("SRC_ALPHA,SRC_ALPHA,ADD", |source, dest, alpha| (source + dest) * alpha),
        ("SRC_ALPHA,INV_SRC_ALPHA,SUBTRACT", |source, dest, alpha| {
            (source * alpha).saturating_sub(dest * (255 - alpha))
        }),
    ];
    for alpha in 0..=255 {
        let source: Vec<_> = pairs().flat_map(|(source, dest)| [source, dest, source, alpha]).collect();
        for (equation, exact) in equations {
            let nearest = |(&s, &d): (&u8, &u8)| ((exact(s.into(), d.into(), alpha.into()) + 127) / 255).min(255) as u8;
            let expected: Vec<_> = source.iter().zip(&dest).map(nearest).collect();
            let state = BlendState::blending(Api::D3d12, equation.parse().unwrap(), equation.parse().unwrap());
            for level in SimdLevel::available() {
                let mut actual = dest.clone();
                let mut surface = Surface::new(Format::R8G8B8A8Unorm, 256, 256, 1024, &mut actual).unwrap();
                Blender::new(state).level(level).blend(&mut surface, Source::stored(&source, 1024), None).unwrap();
                assert!(actual == expected, "{equation} with alpha {alpha} at {level}");
            }
        }
    }
}

#[test]
fn matches_reference_for_multiple_targets_and_draws() {
    let mut rng = Rng::with_seed(4);
    for api in Api::ALL.repeat(30) {
        let formats: Vec<_> =
            (0..rng.usize(1..=api.max_targets())).flat_map(|_| rng.choice(list_formats(api))).collect();
        let states: Vec<_> = (0..rng.usize(1..4)).map(|_| inputs::generate_state(&mut rng, api, &formats)).collect();
        check_runner(&inputs::generate_job(&mut rng, &formats, &states, 21, ValueClass::Any));
    }
}

#[test]
fn rejects_invalid_and_malformed_jobs() {
    let color = Equation::new(Factor::SrcColor, Factor::Zero, BlendOp::Add);
    let states = [BlendState::blending(Api::D3d12, color, color)];
    let invalid = inputs::generate_job(&mut Rng::with_seed(5), &[Format::R8Unorm], &states, 3, ValueClass::Any);
    let mut malformed = invalid.clone();
    malformed.draws[0].sources.clear();
    let answers = CpuRunner::default().run(&[invalid, malformed]);
    let [Answer::Refused(invalid), Answer::Refused(malformed)] = &answers[..] else { panic!("{answers:?}") };
    assert!(invalid.contains("alpha slot"), "{invalid}");
    assert!(malformed.contains("a source is missing"), "{malformed}");
}

fn list_formats(api: Api) -> Vec<Format> {
    Format::BLENDABLE
        .into_iter()
        .filter(|&format| BlendState::new(api).validate([format].into_iter()).is_ok())
        .collect()
}
