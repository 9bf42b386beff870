//! The text of capabilities, and the jobs that a declaration covers.

use blendcheck_oracle::{Api, BlendOp, BlendState, Draw, Equation, Factor, Feature, Format, Job, Target, WriteMask};
use blendcheck_runners::{ApiRestriction, Capabilities, Capability, D3d9MiscCap, D3d9Switch};

use crate::codec::{check_property, generate_capabilities, generate_jobs};

trials![
    preserves_stored_capability_text,
    parses_every_capability_ignoring_case,
    suggests_similar_capability,
    derives_implied_capabilities,
    lists_every_capability_that_can_be_reported,
    matches_whole_equation_pairs_literally,
    restricts_write_masks_and_blending,
    reports_missing_d3d9_caps_for_one_api,
    reports_d3d12_limits,
    declares_no_extended_job_by_default,
    reports_missing_sample_counts_and_features,
];

const RGBA8: Format = Format::R8G8B8A8Unorm;
const RGBA32F: Format = Format::R32G32B32A32Float;

/// Builds a job without pixels, which capability checks do not read.
fn build_job(state: BlendState, formats: &[Format]) -> Job {
    let targets = formats.iter().map(|&format| Target { format, bytes: Vec::new() }).collect();
    Job { width: 1, height: 1, targets, draws: vec![Draw::new(state, Vec::new())] }
}

fn build_state(api: Api, color: &str, alpha: &str) -> BlendState {
    BlendState::blending(api, color.parse().unwrap(), alpha.parse().unwrap())
}

fn restrict_api(api: Api, missing: &[Capability]) -> Capabilities {
    let api_restrictions = missing.iter().map(|&missing| ApiRestriction { api, missing }).collect();
    Capabilities { api_restrictions, ..Capabilities::default() }
}

fn preserves_stored_capability_text() {
    use Capability as C;
    use D3d9MiscCap as Misc;
    for (capability, text) in [
        (C::Api(Api::D3d9Ex), "API d3d9ex"),
        (C::MoreTargetsThan(1), "more targets than 1"),
        (C::MoreDrawsThan(16), "more draws than 16"),
        (C::Format(Format::A8Unorm), "format A8_UNORM"),
        (C::Blending(Format::R8Snorm), "blending on R8_SNORM"),
        (C::SourceFactor(Factor::BothSrcAlpha), "source factor BOTHSRCALPHA"),
        (C::DestinationFactor(Factor::InvSrc1Color), "destination factor INV_SRC1_COLOR"),
        (C::Op(BlendOp::RevSubtract), "op REV_SUBTRACT"),
        (C::UnlistedEquations, "unlisted equations"),
        (C::WriteMasks, "write masks"),
        (C::DualSource, "dual-source blending"),
        (C::D3d9Misc(Misc::SeparateAlphaBlend), "D3DPMISCCAPS_SEPARATEALPHABLEND"),
        (C::D3d9Misc(Misc::ColorWriteEnable), "D3DPMISCCAPS_COLORWRITEENABLE"),
        (C::D3d9Misc(Misc::IndependentWriteMasks), "D3DPMISCCAPS_INDEPENDENTWRITEMASKS"),
        (C::D3d9Misc(Misc::MrtIndependentBitDepths), "D3DPMISCCAPS_MRTINDEPENDENTBITDEPTHS"),
        (C::D3d9Misc(Misc::MrtPostPixelShaderBlending), "D3DPMISCCAPS_MRTPOSTPIXELSHADERBLENDING"),
        (C::D3d9PostPixelShaderBlending(Format::R32Float), "D3DUSAGE_QUERY_POSTPIXELSHADER_BLENDING on R32_FLOAT"),
        (C::D3d12Blendable(Format::R8Snorm), "D3D12_FORMAT_SUPPORT1_BLENDABLE on R8_SNORM"),
        (C::D3d12BlendDescField(D3d9Switch::SrgbWrite), "`srgb_write`, which D3D12_BLEND_DESC has no field for"),
        (
            C::D3d12BlendDescField(D3d9Switch::SeparateAlpha),
            "`separate_alpha`, which D3D12_BLEND_DESC has no field for",
        ),
        (C::D3d12DisabledEntryValidation, "validation of factors with BlendEnable off"),
        (C::Feature(Feature::LogicOp), "logic ops"),
        (C::SampleCount(8), "8 samples"),
        (C::SampleCountOnFormat(4, Format::R8Uint), "4 samples on R8_UINT"),
    ] {
        assert_eq!((capability.to_string().as_str(), text.parse()), (text, Ok(capability)));
    }
}

fn parses_every_capability_ignoring_case() {
    for capability in Capability::list_all() {
        let text = capability.to_string();
        for variant in [text.to_lowercase(), format!(" {} ", text.to_uppercase()), text] {
            assert_eq!(variant.parse(), Ok(capability));
        }
    }
}

fn suggests_similar_capability() {
    let parse_error = |text: &str| text.parse::<Capability>().unwrap_err();
    assert_eq!(parse_error("blending on R8_SNROM").help, "did you mean `blending on R8_SNORM`?");
    assert_eq!(parse_error("xyz").message, "unknown capability `xyz`");
    assert!(parse_error("xyz").help.starts_with("expected a capability"));
}

fn derives_implied_capabilities() {
    let is_implied =
        |text: &str, other: &str| text.parse::<Capability>().unwrap().is_implied_by(&other.parse().unwrap());
    for (weaker, stronger) in [
        ("more targets than 4", "more targets than 1"),
        ("more draws than 2", "more draws than 1"),
        ("blending on R8_SNORM", "format R8_SNORM"),
        ("4 samples on R8_SNORM", "format R8_SNORM"),
        ("4 samples on R8_SNORM", "4 samples"),
    ] {
        assert!(is_implied(weaker, stronger) && is_implied(weaker, weaker) && !is_implied(stronger, weaker));
    }
    assert!(!is_implied("more targets than 4", "more draws than 1"));
    assert!(!is_implied("blending on R8_SNORM", "format R8_UNORM"));
}

fn lists_every_capability_that_can_be_reported() {
    assert_eq!(Capabilities::all().list_missing(), []);
    check_property((generate_capabilities(), generate_jobs()), |(mut capabilities, job)| {
        // Each step removes the limits that would mask the later checks.
        let defaults = Capabilities::all;
        let steps: [&dyn Fn(&mut Capabilities); 5] = [
            &|_| {},
            &|next| (next.apis, next.max_targets, next.max_draws) = (defaults().apis, 8, 256),
            &|next| next.features = defaults().features,
            &|next| next.formats = defaults().formats,
            &|next| {
                *next = Capabilities {
                    missing_dual_source: next.missing_dual_source,
                    api_restrictions: next.api_restrictions.clone(),
                    write_masks: next.write_masks,
                    ..defaults()
                }
            },
        ];
        for lift_limits in steps {
            lift_limits(&mut capabilities);
            let missing = capabilities.find_missing_capability(&job);
            assert!(missing.is_none_or(|missing| capabilities.list_missing().contains(&missing)), "{missing:?}");
        }
    });
}

fn matches_whole_equation_pairs_literally() {
    let (over, add) = ("SRC_ALPHA,INV_SRC_ALPHA,ADD", "ONE,ONE,ADD");
    let equations = [over, add].map(|text| (text.parse().unwrap(), text.parse().unwrap())).to_vec();
    let capabilities = Capabilities { equations: Some(equations), ops: Vec::new(), ..Capabilities::all() };
    let find_missing = |state| capabilities.find_missing_capability(&build_job(state, &[RGBA8]));
    let mixed = build_state(Api::D3d9, over, add);
    let mut disabled = mixed;
    disabled.targets[0].enable = false;

    assert_eq!(find_missing(build_state(Api::D3d12, over, over)), None);
    assert_eq!(find_missing(mixed), Some(Capability::UnlistedEquations));
    assert_eq!(find_missing(BlendState { separate_alpha: false, ..mixed }), None);
    assert_eq!(find_missing(disabled), None);
    assert_eq!(
        find_missing(build_state(Api::D3d9, "BOTHSRCALPHA,ZERO,ADD", over)),
        Some(Capability::UnlistedEquations)
    );
    assert_eq!(capabilities.list_missing(), [Capability::UnlistedEquations]);
}

fn restricts_write_masks_and_blending() {
    let capabilities =
        Capabilities { write_masks: false, unblendable_formats: vec![RGBA32F], ..Capabilities::default() };
    let find_missing = |state, formats: &[Format]| capabilities.find_missing_capability(&build_job(state, formats));
    let blended = BlendState::blending(Api::D3d9, Equation::DEFAULT, Equation::DEFAULT);
    let mut second_masked = BlendState::new(Api::D3d9);
    second_masked.targets[1].write_mask = WriteMask::NONE;

    assert_eq!(find_missing(blended, &[RGBA8, RGBA32F]), Some(Capability::Blending(RGBA32F)));
    assert_eq!(find_missing(second_masked, &[RGBA32F]), None);
    assert_eq!(find_missing(second_masked, &[RGBA8, RGBA8]), Some(Capability::WriteMasks));
}

fn reports_missing_d3d9_caps_for_one_api() {
    let unblended = BlendState::new(Api::D3d9);
    let blended = BlendState::blending(Api::D3d9, Equation::DEFAULT, Equation::DEFAULT);
    let mut masked = unblended;
    masked.targets[1].write_mask = WriteMask::NONE;
    let examples = [
        (Capability::D3d9Misc(D3d9MiscCap::SeparateAlphaBlend), blended, [RGBA8; 2]),
        (Capability::D3d9Misc(D3d9MiscCap::ColorWriteEnable), masked, [RGBA8; 2]),
        (Capability::D3d9Misc(D3d9MiscCap::IndependentWriteMasks), masked, [RGBA8; 2]),
        (Capability::D3d9Misc(D3d9MiscCap::MrtIndependentBitDepths), unblended, [RGBA8, RGBA32F]),
        (Capability::D3d9Misc(D3d9MiscCap::MrtPostPixelShaderBlending), blended, [RGBA8; 2]),
        (Capability::D3d9PostPixelShaderBlending(RGBA32F), masked, [RGBA32F; 2]),
        (Capability::MoreTargetsThan(1), unblended, [RGBA8; 2]),
        (Capability::DestinationFactor(Factor::Zero), blended, [RGBA8; 2]),
        (Capability::Format(Format::R8G8B8A8Srgb), BlendState { srgb_write: true, ..unblended }, [RGBA8; 2]),
    ];
    for (missing, state, formats) in examples {
        let (capabilities, job) = (restrict_api(Api::D3d9, &[missing]), build_job(state, &formats));
        assert_eq!(capabilities.find_missing_capability(&job), Some(missing));
        assert_eq!(capabilities.find_missing_capability(&build_job(unblended, &formats[..1])), None);
        assert_eq!(restrict_api(Api::D3d9Ex, &[missing]).find_missing_capability(&job), None);
    }
}

fn reports_d3d12_limits() {
    let [blendable, field, validation] = [
        Capability::D3d12Blendable(RGBA32F),
        Capability::D3d12BlendDescField(D3d9Switch::SrgbWrite),
        Capability::D3d12DisabledEntryValidation,
    ];
    let capabilities = restrict_api(Api::D3d12, &[blendable, field, validation]);
    let find_missing = |state, format| capabilities.find_missing_capability(&build_job(state, &[format]));
    let invalid = build_state(Api::D3d12, "ONE,ONE,ADD", "SRC_COLOR,ONE,ADD");
    let mut disabled_invalid = invalid;
    disabled_invalid.targets[0].enable = false;

    assert_eq!(find_missing(invalid, RGBA8), None);
    assert_eq!(find_missing(invalid, RGBA32F), Some(blendable));
    assert_eq!(find_missing(disabled_invalid, RGBA32F), Some(validation));
    assert_eq!(find_missing(BlendState { srgb_write: true, ..BlendState::new(Api::D3d12) }, RGBA8), Some(field));
}

fn declares_no_extended_job_by_default() {
    assert!(!Capabilities::default().list_missing().iter().any(|missing| missing.is_in_version_1()));
    check_property(generate_jobs(), |job| {
        assert_eq!(Capabilities::default().find_missing_capability(&job).is_none(), job.is_basic());
        assert_eq!(Capabilities::all().find_missing_capability(&job), None);
    });
}

fn reports_missing_sample_counts_and_features() {
    let capabilities = Capabilities { multisample_formats: vec![(RGBA8, 4)], ..Capabilities::default() };
    let find_missing = |state, format| capabilities.find_missing_capability(&build_job(state, &[format]));
    let with_samples = |sample_count| BlendState { sample_count, ..BlendState::new(Api::D3d12) };

    assert_eq!(find_missing(with_samples(4), RGBA8), None);
    assert_eq!(find_missing(with_samples(8), RGBA8), Some(Capability::SampleCount(8)));
    assert_eq!(find_missing(with_samples(4), RGBA32F), Some(Capability::SampleCountOnFormat(4, RGBA32F)));
    assert_eq!(find_missing(with_samples(1), Format::R8Uint), Some(Capability::Format(Format::R8Uint)));
    let masked = BlendState { sample_mask: 5, ..with_samples(4) };
    assert_eq!(find_missing(masked, RGBA8), Some(Capability::Feature(Feature::SampleMask)));
}
