//! The predicates that do not list a field's values.

use std::sync::LazyLock;

use blendcheck_oracle::{
    ALPHA, ApiFamily, BlendOp, Encoding, Equation, Factor, FactorFormula, Feature, Features, Format, Operand, Slot,
    TargetBlend, WriteMask,
};
use itertools::iproduct;

use super::{DrawTargetState, Predicate};

/// The order matters: if two predicates fit equally well, the earlier one is reported.
pub(super) static FIXED_PREDICATES: LazyLock<Vec<Predicate>> = LazyLock::new(|| {
    [
        build_feature_predicates(),
        build_job_predicates(),
        TARGET_PREDICATES.clone(),
        build_factor_predicates(),
        build_equation_predicates(),
    ]
    .concat()
});

/// The predicates on a target's format and sample count.
pub(super) static TARGET_PREDICATES: LazyLock<Vec<Predicate>> = LazyLock::new(|| {
    let mut predicates = vec![Predicate::new("several samples", |state| state.sample_count > 1)];
    predicates.extend(build_format_predicates());
    predicates
});

fn build_feature_predicates() -> Vec<Predicate> {
    let build_predicate =
        |feature| Predicate::new(describe_feature(feature), move |state| state.features.contains(feature));
    Features::all().into_iter().map(build_predicate).collect()
}

/// A phrase that follows "states with".
const fn describe_feature(feature: Feature) -> &'static str {
    match feature {
        Feature::LogicOp => "a logic op",
        Feature::SampleMask => "a sample mask",
        Feature::ShaderCoverage => "coverage from the shader",
        Feature::Clear => "a clear",
        Feature::Tiled => "a tiled surface",
        Feature::Scissor => "a scissor rectangle",
        Feature::UnwrittenTarget => "a target without a shader output",
        Feature::UnboundOutput => "a shader output without a target",
        Feature::PartialOutput => "a shader output of fewer than four components",
        Feature::EmptySlot => "an empty slot",
        Feature::Rebinding => "targets that change slots",
        Feature::SrgbCast => "a view that adds or removes sRGB",
        Feature::InheritedConstant => "a draw that does not set the constant",
        Feature::AlphaToCoverage
        | Feature::Primitives
        | Feature::Discard
        | Feature::DefaultConstant
        | Feature::SingleSampleCoverage => feature.description(),
    }
}

fn build_job_predicates() -> Vec<Predicate> {
    let has_partial_mask = |state: &DrawTargetState| {
        state.format.iter_stored_channels().any(|(index, _)| !state.blend.write_mask.writes(index))
    };
    let mut predicates = vec![
        Predicate::new("several draws", |state| state.draw_count > 1),
        Predicate::new("several targets", |state| state.target_count > 1),
        Predicate::new("more than four targets", |state| state.target_count > 4),
        Predicate::new("blending off", |state| !state.blend.enable),
        Predicate::new("blending on", |state| state.blend.enable),
        Predicate::new("a partial write mask", has_partial_mask),
        Predicate::new("a write mask other than RGBA", |state| state.blend.write_mask != WriteMask::RGBA),
        Predicate::new("Direct3D 9", |state| state.api.family() == ApiFamily::D3d9),
        Predicate::new("Direct3D 12", |state| state.api.family() == ApiFamily::Dxgi),
        Predicate::new("separate alpha off", |state| !state.separate_alpha),
        Predicate::new("IndependentBlendEnable on", |state| state.independent_blend == Some(true)),
        Predicate::new("a target after the first", |state| state.target > 0),
    ];
    predicates.extend(blendcheck_oracle::CHANNEL_NAMES.iter().enumerate().map(|(index, name)| {
        Predicate::new(format!("a write mask without {name}"), move |state| !state.blend.write_mask.writes(index))
    }));
    predicates
}

fn build_format_predicates() -> Vec<Predicate> {
    let match_format =
        |description: &str, test: fn(Format) -> bool| Predicate::new(description, move |state| test(state.format));
    let match_encoding = |description: &str, test: fn(Encoding) -> bool| {
        Predicate::new(description, move |state| {
            state.format.iter_stored_channels().any(|(_, channel)| test(channel.encoding))
        })
    };
    vec![
        match_format("a float target", |format| format.is_float()),
        match_format("a fixed-point target", |format| format.is_fixed_point()),
        match_format("an integer target", Format::is_integer),
        match_format("an sRGB target", Format::is_srgb),
        match_format("a target without alpha", |format| format.channels()[ALPHA].is_none()),
        match_format("a target with X bits", |format| format.padding().is_some()),
        match_format("a target that stores blue first", blendcheck_faulty::is_bgr),
        match_format("a target of one or two channels", |format| format.iter_stored_channels().count() < 3),
        match_format("a linear 8-bit UNORM target", |format| {
            format.iter_stored_channels().all(|(_, channel)| channel.encoding == Encoding::Unorm(8))
        }),
        match_encoding("a UNORM target", |encoding| matches!(encoding, Encoding::Unorm(_) | Encoding::Srgb8)),
        match_encoding("an SNORM target", |encoding| matches!(encoding, Encoding::Snorm(_))),
        match_encoding("a UINT target", |encoding| matches!(encoding, Encoding::Uint(_))),
        match_encoding("a SINT target", |encoding| matches!(encoding, Encoding::Sint(_))),
        match_encoding("a 16-bit integer target", |encoding| {
            matches!(encoding, Encoding::Uint(16) | Encoding::Sint(16))
        }),
        match_encoding("a 32-bit integer target", |encoding| {
            matches!(encoding, Encoding::Uint(32) | Encoding::Sint(32))
        }),
        match_encoding("an integer target under 32 bits", |encoding| {
            matches!(encoding, Encoding::Uint(..32) | Encoding::Sint(..32))
        }),
        match_encoding("a target under 8 bits a channel", |encoding| (3..8).contains(&encoding.bit_count())),
        match_encoding("an 8-bit target", |encoding| encoding.bit_count() == 8),
        match_encoding("a 10:10:10:2 target", |encoding| encoding == Encoding::Unorm(10)),
        match_encoding("a 16-bit fixed-point target", |encoding| {
            encoding.bit_count() == 16 && encoding.is_fixed_point()
        }),
        match_encoding("a fixed-point target over 8 bits", |encoding| {
            encoding.bit_count() > 8 && encoding.is_fixed_point()
        }),
        match_encoding("an f16 target", |encoding| encoding == Encoding::Float16),
        match_encoding("an f16 or R11G11B10 target", |encoding| encoding.is_float() && encoding.bit_count() < 32),
        match_encoding("an f32 target", |encoding| encoding == Encoding::Float32),
    ]
}

fn build_factor_predicates() -> Vec<Predicate> {
    let mut predicates = Vec::new();
    let slot_sets: [(&str, &[Slot]); 3] =
        [("a factor", &Slot::ALL), ("a colour factor", &Slot::ALL[..2]), ("an alpha factor", &Slot::ALL[2..])];
    for ((label, slots), factor) in iproduct!(slot_sets, Factor::ALL) {
        predicates.push(Predicate::new(format!("{factor} as {label}"), move |state| {
            slots.iter().any(|&slot| state.get_active_factor(slot) == Some(factor))
        }));
    }
    for (first, second) in iproduct!(Factor::ALL, Factor::ALL) {
        // A BOTH* factor is paired only with the other BOTH* factor.
        let is_same_kind = first.expand_both_factor().is_some() == second.expand_both_factor().is_some();
        if first < second && are_complements(first, second) && is_same_kind {
            predicates.push(match_factor(format!("{first} or {second} as a factor"), move |factor| {
                factor == first || factor == second
            }));
        }
    }
    for (label, operand) in [
        ("the constant", Operand::Constant),
        ("the second source", Operand::Source1),
        ("the destination", Operand::Destination),
    ] {
        predicates
            .push(match_factor(format!("a factor that reads {label}"), move |factor| factor.reads_operand(operand)));
    }
    predicates.push(match_factor("a factor that reads destination alpha", |factor| {
        factor.reads_operand(Operand::Destination) && !factor.is_color()
    }));
    predicates.push(match_factor("an inverse factor", |factor| {
        matches!(factor.formula(), FactorFormula::Of { inverse: true, .. })
    }));
    predicates
}

/// Builds the predicate that `test` is true of at least one active factor.
fn match_factor(description: impl Into<String>, test: impl Fn(Factor) -> bool + Send + Sync + 'static) -> Predicate {
    Predicate::new(description, move |state| state.iter_active_factors().any(&test))
}

fn are_complements(first: Factor, second: Factor) -> bool {
    first.formula().complement() == Some(second.formula())
}

fn build_equation_predicates() -> Vec<Predicate> {
    let match_equation = |description: &str, test: fn(Equation) -> bool| {
        Predicate::new(description, move |state| state.iter_active_equations().any(test))
    };
    let ops = BlendOp::ALL.map(|op| {
        Predicate::new(format!("the op {op}"), move |state| {
            state.iter_active_equations().any(|equation| equation.op == op)
        })
    });
    let others = [
        match_equation("MIN or MAX", |equation| !equation.op.uses_factors()),
        match_equation("SUBTRACT or REV_SUBTRACT", |equation| {
            matches!(equation.op, BlendOp::Subtract | BlendOp::RevSubtract)
        }),
        match_equation("an op other than MIN and MAX", |equation| equation.op.uses_factors()),
        match_equation("a factor beside its inverse", |equation| {
            equation.op.uses_factors() && are_complements(equation.src, equation.dest)
        }),
        match_equation("one factor on both sides", |equation| {
            equation.op.uses_factors() && equation.src == equation.dest
        }),
        Predicate::new("different ops for colour and alpha", |state| {
            state.blend.enable && state.blend.color.op != state.blend.alpha.op
        }),
        Predicate::new("different equations for colour and alpha", |state| {
            state.blend.enable && state.blend.color != state.blend.alpha
        }),
        Predicate::new("a *_COLOR factor on alpha", |state| {
            state.blend.alpha.src.is_color() || state.blend.alpha.dest.is_color()
        }),
        Predicate::new("SRC1 factors set", |state| {
            TargetBlend { enable: true, ..state.blend }.reads_operand(Operand::Source1)
        }),
    ];
    ops.into_iter().chain(others).collect()
}
