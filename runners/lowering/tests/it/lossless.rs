//! For any set of backend features, a job that runs produces the reference result.

use blendcheck_lowering::{Features, packed_job};
use blendcheck_oracle::{
    Api, BlendOp, BlendState, Draw, Equation, Factor, Format, Job, Operand, Profile, Rgba, Slot, Target, TargetBlend,
    WriteMask, reference,
};
use blendcheck_runners::{Answer, Runner};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::mock_backend::MockBackend;
use crate::{build_job, unwrap_output};

const PIXEL_COUNT: usize = 4;

fn generate_colors() -> impl Strategy<Value = Rgba> {
    let corners = select(&[0.0, -0.0, 1.0, 1e-40, f32::INFINITY, f32::NAN]);
    prop::array::uniform4(prop_oneof![9 => -0.25_f32..1.25, 1 => corners])
}

fn generate_blends(api: Api, dual_source: bool) -> impl Strategy<Value = TargetBlend> {
    let equations = |slot| {
        let valid = |factor: &Factor| {
            factor.validate(api, slot).is_ok() && (dual_source || !factor.reads_operand(Operand::Source1))
        };
        let valid = select(Factor::ALL.into_iter().filter(valid).collect::<Vec<_>>());
        let constants = select(if api.rules().has_d3dcolor_constant {
            &[Factor::BlendFactor][..]
        } else {
            &[Factor::InvBlendFactor, Factor::AlphaFactor]
        });
        let factors = || prop_oneof![3 => valid.clone(), 1 => constants.clone()];
        (factors(), factors(), select(&BlendOp::ALL)).prop_map(|(src, dest, op)| Equation::new(src, dest, op))
    };
    let masks = prop_oneof![Just(WriteMask::RGBA), select(WriteMask::iter_all().collect::<Vec<_>>())];
    (prop::bool::weighted(0.9), equations(Slot::Src), equations(Slot::SrcAlpha), masks)
        .prop_map(|(enable, color, alpha, write_mask)| TargetBlend { enable, color, alpha, write_mask, logic_op: None })
}

fn generate_draws(api: Api, target_count: usize) -> impl Strategy<Value = Draw> {
    let state = (prop::array::uniform8(generate_blends(api, target_count == 1)), any::<[bool; 2]>()).prop_map(
        move |(targets, [a, b])| {
            let d3d9 = api.family() == blendcheck_oracle::ApiFamily::D3d9;
            let mut state = BlendState {
                api,
                separate_alpha: a || !d3d9,
                srgb_write: b && d3d9,
                independent_blend: b && !d3d9,
                targets,
                ..BlendState::new(api)
            };
            // Dual-source blending requires blending off in the entries after the first.
            if state.is_dual_source() {
                for entry in &mut state.targets[1..] {
                    entry.enable = false;
                }
            }
            state
        },
    );
    (
        state,
        generate_colors(),
        vec(vec(generate_colors(), PIXEL_COUNT), target_count),
        vec(generate_colors(), PIXEL_COUNT),
    )
        .prop_map(|(state, constant, sources, source1)| Draw {
            state,
            constant,
            sources,
            source1,
            options: Default::default(),
        })
}

pub(crate) fn generate_jobs() -> impl Strategy<Value = Job> {
    (select(&Api::ALL), select(&[1, 1, 1, 2, 4]), select(&[1, 1, 1, 3]), 1..=2_u32).prop_flat_map(
        |(api, targets, count, height)| {
            let named = |format: &Format| format.exists_in(api) && !(api.rules().has_srgb_write && format.is_srgb());
            let target =
                select(Format::BLENDABLE.into_iter().filter(named).collect::<Vec<_>>()).prop_flat_map(|format| {
                    vec(any::<u8>(), PIXEL_COUNT * format.bytes_per_pixel())
                        .prop_map(move |bytes| Target { format, bytes })
                });
            (vec(target, targets), vec(generate_draws(api, targets), count)).prop_map(move |(targets, draws)| Job {
                width: PIXEL_COUNT as u32 / height,
                height,
                targets,
                draws,
            })
        },
    )
}

/// Returns features without any of the formats that have a fallback.
pub(crate) fn build_minimal_format_features() -> Features {
    let needed =
        |format: &Format| format.padding().is_none() && ![Format::A8Unorm, Format::A2R10G10B10].contains(format);
    let formats: Vec<_> = Format::ALL.into_iter().filter(needed).collect();
    Features { renderable: formats.clone(), blendable: formats, ..Features::default() }
}

fn generate_features() -> impl Strategy<Value = Features> {
    (select(vec![Features::default(), build_minimal_format_features()]), select(&[1, 2, 8, 8]), any::<[bool; 4]>())
        .prop_map(|(formats, max_targets, [independent_blend, alpha_factor, allows_unused_factors, dynamic_blend])| {
            Features { max_targets, independent_blend, alpha_factor, allows_unused_factors, dynamic_blend, ..formats }
        })
}

/// Reads the channel codes of every pixel. This excludes padding, which a fallback format overwrites.
fn read_codes(format: Format, bytes: &[u8]) -> Vec<[u32; 4]> {
    (0..bytes.len() / format.bytes_per_pixel()).map(|pixel| format.read_codes(bytes, pixel)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn preserves_reference_result_under_every_rewrite(jobs in vec(generate_jobs(), 1..24), features in generate_features(), packed: bool) {
        let mut runner = MockBackend::new(features).create_runner();
        let answers = if packed { runner.run_packed(&jobs) } else { runner.run(&jobs) };
        prop_assert_eq!(answers.len(), jobs.len());
        for (job, answer) in jobs.iter().zip(&answers) {
            for ((format, actual), expected) in job.iter_formats().zip(&unwrap_output(answer).targets).zip(reference(job, Profile::Vulkan)) {
                prop_assert_eq!(read_codes(format, actual), read_codes(format, &expected));
            }
        }
    }

    #[test]
    fn converts_packed_draw_to_equivalent_job(jobs in vec(generate_jobs(), 8..24)) {
        let answers = MockBackend::new(build_minimal_format_features()).create_runner().run_packed(&jobs);
        for (index, answer) in answers.iter().map(unwrap_output).enumerate() {
            let Some(subject) = answer.packed_with.iter().position(|&member| member == index) else { continue };
            let packed = packed_job(&answer.packed_with.iter().map(|&member| &jobs[member]).collect::<Vec<_>>(), subject);
            prop_assert_eq!((packed.check_shape(), packed.check_states()), (Ok(()), Ok(())));
            let (format, expected) = (jobs[index].targets[0].format, reference(&packed, Profile::Vulkan));
            prop_assert_eq!(read_codes(format, &answer.targets[0]), read_codes(format, &expected[subject]));
        }
    }
}

#[test]
fn marks_only_rewritten_jobs_as_emulated() {
    let jobs = [
        build_job(Format::R8G8B8A8Unorm, "SRC_ALPHA,INV_SRC_ALPHA,ADD"),
        build_job(Format::B8G8R8X8Unorm, "SRC_ALPHA,INV_SRC_ALPHA,ADD"),
        build_job(Format::R8G8B8A8Unorm, "ALPHA_FACTOR,ZERO,ADD"),
        build_job(Format::R8G8B8A8Unorm, "ZERO,ZERO,MIN"),
    ];
    let emulated = |features| -> Vec<_> {
        MockBackend::new(features)
            .create_runner()
            .run(&jobs)
            .iter()
            .map(|answer| unwrap_output(answer).emulated)
            .collect()
    };
    assert_eq!(emulated(Features::default()), [false; 4]);
    assert_eq!(
        emulated(Features { alpha_factor: false, allows_unused_factors: false, ..build_minimal_format_features() }),
        [false, true, true, true]
    );
}

#[test]
fn reports_missing_capability_without_rewrite() {
    let features = Features {
        renderable: vec![Format::R8Unorm, Format::R32Float],
        blendable: vec![Format::R8Unorm],
        dual_source: false,
        alpha_factor: false,
        ..Features::default()
    };
    let answers = MockBackend::new(features).create_runner().run(&[
        build_job(Format::B5G6R5Unorm, "ONE,ONE,ADD"),
        build_job(Format::R32Float, "ONE,ONE,ADD"),
        build_job(Format::R8Unorm, "SRC1_COLOR,ONE,ADD"),
        build_job(Format::R8Unorm, "BLEND_FACTOR,ALPHA_FACTOR,ADD"),
    ]);
    let missing = ["format B5G6R5_UNORM", "blending on R32_FLOAT", "dual-source blending", "dual-source blending"];
    assert_eq!(answers, missing.map(|name| Answer::Unsupported(name.into())));
}
