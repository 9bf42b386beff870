//! Written faults in how one target's state is read: factors, ops, slots, absent channels, shortcuts and validation.

use blendcheck_oracle::{BlendOp, Equation, Factor, FactorFormula, Format, Job, Operand, Slot, TargetBlend, WriteMask};

use crate::change::Change;
use crate::edit::replace_factor;
use crate::format_class::has_alpha;
use crate::hook::{Hook, Terms};
use crate::{Category, ModelEntry};

const COLOR_SLOTS: [Slot; 2] = [Slot::Src, Slot::Dest];

pub(super) fn build_entries() -> Vec<ModelEntry> {
    [
        build_formula_faults,
        build_slot_faults,
        build_absent_channel_faults,
        build_shortcut_faults,
        build_validation_faults,
    ]
    .into_iter()
    .flat_map(|build| build())
    .collect()
}

/// Replaces the first factor of each pair by the second.
fn replace_factors(slots: &'static [Slot], pairs: &'static [(Factor, Factor)]) -> Change {
    Change::blend(move |blend, _| pairs.iter().for_each(|&(from, to)| replace_factor(blend, slots, from, to)))
}

fn edit_each_equation(edit: fn(&mut Equation)) -> Change {
    Change::blend(move |blend, _| [&mut blend.color, &mut blend.alpha].into_iter().for_each(edit))
}

fn edit_terms(edit: fn(&mut Terms)) -> Change {
    Change::Stage(Hook::Terms(edit))
}

fn edit_a8_blend(edit: fn(&mut TargetBlend)) -> Change {
    Change::blend(move |blend, format| {
        if format == Format::A8Unorm {
            edit(blend);
        }
    })
}

/// Whether the source factor is `1 - f` (if `inverse`) or `f`, and the destination factor is the other.
fn is_complementary(equation: Equation, inverse: bool) -> bool {
    matches!(equation.src.formula(), FactorFormula::Of { operand, alpha, inverse: found }
        if found == inverse && equation.dest.formula() == FactorFormula::Of { operand, alpha, inverse: !inverse })
}

/// SRC_ALPHA_SAT's value for colour, in the alpha channel's terms.
fn compute_color_saturate_factor(terms: &Terms) -> f32 {
    terms.source.0.min(1.0 - terms.dest.0)
}

fn build_formula_faults() -> Vec<ModelEntry> {
    use Factor::{AlphaFactor, BlendFactor, InvAlphaFactor, InvBlendFactor, One, Zero};
    let build_fault = |name, description, change| ModelEntry::new(Category::Formula, name, description, change);
    vec![
        build_fault(
            "constant-reads-alpha",
            "BLEND_FACTOR and its inverse read the constant's alpha for colour",
            replace_factors(&COLOR_SLOTS, &[(BlendFactor, AlphaFactor), (InvBlendFactor, InvAlphaFactor)]),
        )
        .with_source_link("3Shain/dxmt@9ee05e5"),
        build_fault(
            "alpha-factor-reads-color",
            "ALPHA_FACTOR behaves as BLEND_FACTOR, and its inverse likewise",
            replace_factors(&COLOR_SLOTS, &[(AlphaFactor, BlendFactor), (InvAlphaFactor, InvBlendFactor)]),
        )
        .with_source_link("https://github.com/xenia-canary/xenia-canary/pull/1154"),
        build_fault(
            "alpha-factor-unknown",
            "ALPHA_FACTOR and its inverse behave as ZERO",
            replace_factors(&Slot::ALL, &[(AlphaFactor, Zero), (InvAlphaFactor, Zero)]),
        )
        .with_source_link("HansKristian-Work/vkd3d-proton@7834a5b3"),
        build_fault(
            "both-unknown",
            "BOTHSRCALPHA and BOTHINVSRCALPHA behave as ZERO, and leave the destination factor",
            replace_factors(&Slot::ALL, &[(Factor::BothSrcAlpha, Zero), (Factor::BothInvSrcAlpha, Zero)]),
        )
        .with_source_link("https://github.com/mattias800/prosper/pull/995"),
        build_fault(
            "both-keeps-dest",
            "BOTHSRCALPHA and BOTHINVSRCALPHA do not override the destination factor",
            edit_each_equation(|equation| {
                equation.src = equation.src.expand_both_factor().map_or(equation.src, |(src, _)| src)
            }),
        ),
        build_fault("zero-as-one", "ZERO behaves as ONE", replace_factors(&Slot::ALL, &[(Zero, One)]))
            .with_source_link("iXit/Mesa-3D@5208d2889e3"),
        build_fault(
            "saturate-as-alpha",
            "SRC_ALPHA_SAT behaves as SRC_ALPHA",
            replace_factors(&Slot::ALL, &[(Factor::SrcAlphaSat, Factor::SrcAlpha)]),
        )
        .with_source_link("https://github.com/bkaradzic/bgfx/pull/3891"),
        build_fault(
            "saturate-unmultiplied",
            "SRC_ALPHA_SAT is the whole source term, alpha's too, instead of multiplying the source",
            edit_terms(|terms| {
                if terms.equation.src == Factor::SrcAlphaSat && terms.equation.op.uses_factors() {
                    terms.source =
                        (1.0, if terms.is_alpha { compute_color_saturate_factor(terms) } else { terms.source.1 });
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@ef280c95f26"),
        build_fault(
            "subtract-reversed",
            "SUBTRACT and REV_SUBTRACT are exchanged",
            edit_each_equation(|equation| match equation.op {
                BlendOp::Subtract => equation.op = BlendOp::RevSubtract,
                BlendOp::RevSubtract => equation.op = BlendOp::Subtract,
                _ => {}
            }),
        )
        .with_source_link("https://github.com/HatchGameEngine/HatchGameEngine/pull/47"),
        build_fault(
            "min-max-factors",
            "MIN and MAX multiply by the factors first",
            edit_terms(|terms| {
                if !terms.equation.op.uses_factors() {
                    terms.source.0 *= terms.source.1;
                    terms.dest.0 *= terms.dest.1;
                }
            }),
        )
        .with_source_link("google/swiftshader@3f063e17e"),
    ]
}

fn build_slot_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Slots, name, description, change);
    vec![
        build_fault(
            "color-in-alpha-refused",
            "a state is refused if a *_COLOR factor reaches an alpha slot",
            Change::Refuse(|blend, _| blend.enable && (blend.alpha.src.is_color() || blend.alpha.dest.is_color())),
        )
        .with_source_link("https://github.com/gfx-rs/wgpu/issues/953"),
        build_fault(
            "color-in-alpha-dropped",
            "the default state stays bound if a *_COLOR factor reaches an alpha slot",
            Change::blend(|blend, _| {
                if blend.enable && (blend.alpha.src.is_color() || blend.alpha.dest.is_color()) {
                    *blend = TargetBlend::DEFAULT;
                }
            }),
        )
        .with_source_link("https://github.com/sp00nznet/xboxrecomp/pull/36"),
        build_fault(
            "dest-from-alpha-slot",
            "the destination colour factor is taken from the destination alpha slot",
            Change::blend(|blend, _| blend.color.dest = blend.alpha.dest),
        )
        .with_source_link("https://github.com/google/bigwheels/pull/54"),
        build_fault(
            "alpha-op-as-factor",
            "the source alpha factor is the one with the alpha op's number",
            Change::blend(|blend, _| blend.alpha.src = Factor::ALL[blend.alpha.op as usize]),
        )
        .with_source_link("iXit/Mesa-3D@b2c04aa3a05"),
        build_fault(
            "alpha-op-stuck",
            "the alpha op is always ADD",
            Change::blend(|blend, _| blend.alpha.op = BlendOp::Add),
        )
        .with_source_link("google/angle@19fafa4b08"),
        build_fault(
            "alpha-op-from-color",
            "alpha uses the colour op",
            Change::blend(|blend, _| blend.alpha.op = blend.color.op),
        ),
        build_fault(
            "saturate-on-alpha",
            "SRC_ALPHA_SAT has its colour value on alpha, instead of 1",
            edit_terms(|terms| {
                let factor = compute_color_saturate_factor(terms);
                for (term, name) in [(&mut terms.source, terms.equation.src), (&mut terms.dest, terms.equation.dest)] {
                    if terms.is_alpha && name == Factor::SrcAlphaSat {
                        term.1 = factor;
                    }
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@2ebfc6db161"),
        build_fault(
            "separate-alpha-ignored",
            "alpha uses the colour equation",
            Change::blend(|blend, _| blend.alpha = blend.color),
        ),
        build_fault(
            "separate-alpha-always",
            "the alpha equation applies although SEPARATEALPHABLENDENABLE is off",
            Change::job(|job| job.draws.iter_mut().for_each(|draw| draw.state.separate_alpha = true)),
        ),
    ]
}

/// Gives each target with X bits the format that has alpha in those bits.
fn replace_padding_with_alpha(job: &mut Job) {
    for target in job.targets.iter_mut().filter(|target| target.format.padding().is_some()) {
        let [red, green, blue, _] = target.format.channels();
        let channels = [red, green, blue, target.format.padding()];
        target.format =
            Format::BLENDABLE.into_iter().find(|format| format.channels() == channels).unwrap_or(target.format);
    }
}

fn build_absent_channel_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::AbsentChannel, name, description, change);
    let override_absent_alpha = |load| Change::Stage(Hook::AbsentAlpha(load));
    let replace_saturate_with = |to: Factor| {
        Change::blend(move |blend, format| {
            if !has_alpha(format) {
                replace_factor(blend, &COLOR_SLOTS, Factor::SrcAlphaSat, to);
            }
        })
    };
    vec![
        build_fault(
            "padding-as-alpha",
            "a format's X bits are read as destination alpha",
            Change::job(replace_padding_with_alpha),
        )
        .limit_to_formats(|format| format.padding().is_some())
        .with_source_link("https://github.com/Ryujinx/Ryujinx/pull/3553"),
        build_fault(
            "absent-alpha-zero",
            "destination alpha is 0 where the format has none",
            override_absent_alpha(|_| Some(0.0)),
        )
        .with_source_link("iXit/Mesa-3D@95bced59293"),
        build_fault(
            "rg-alpha-zero",
            "destination alpha is 0 on formats of one or two channels",
            override_absent_alpha(|format| (format.iter_stored_channels().count() < 3).then_some(0.0)),
        )
        .with_source_link("iXit/Mesa-3D@658b73a246b"),
        build_fault(
            "saturate-without-alpha",
            "SRC_ALPHA_SAT behaves as SRC_ALPHA where the format has no alpha",
            replace_saturate_with(Factor::SrcAlpha),
        )
        .with_source_link("iXit/Mesa-3D@f73f748323e"),
        build_fault(
            "saturate-as-zero",
            "SRC_ALPHA_SAT behaves as ZERO where the format has no alpha, even if source alpha is negative",
            replace_saturate_with(Factor::Zero),
        )
        .with_source_link("iXit/Mesa-3D@e57b98bad33"),
        build_fault(
            "a8-color-equation",
            "A8 blends with the colour equation",
            edit_a8_blend(|blend| blend.alpha = blend.color),
        )
        .with_source_link("doitsujin/dxvk@8d1b9eca5"),
        build_fault(
            "a8-red-mask",
            "A8 is written under the mask's R bit",
            edit_a8_blend(|blend| {
                blend.write_mask = if blend.write_mask.writes(0) { WriteMask::RGBA } else { WriteMask::NONE }
            }),
        )
        .with_source_link("HansKristian-Work/vkd3d-proton@42e3adc2"),
    ]
}

fn build_shortcut_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Shortcut, name, description, change);
    let has_factors =
        |blend: &TargetBlend, factors| [blend.color, blend.alpha].iter().all(|e| (e.src, e.dest) == factors);
    vec![
        build_fault(
            "lerp-wrong-side",
            "a subtraction with factors 1 - f and f exchanges them",
            edit_each_equation(|equation| {
                if equation.op != BlendOp::Add && is_complementary(*equation, true) {
                    std::mem::swap(&mut equation.src, &mut equation.dest);
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@e253175c9c8"),
        build_fault(
            "a8-lerp-from-color",
            "A8 blends with the colour factors when they are f and 1 - f",
            edit_a8_blend(|blend| {
                if is_complementary(blend.color, false) {
                    blend.alpha = Equation { op: blend.alpha.op, ..blend.color };
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@b5957cee920"),
        build_fault(
            "opaque-skips-read",
            "the destination is not read when INV_SRC_ALPHA is 0, although the source factor needs it",
            edit_terms(|Terms { equation, source, dest, .. }| {
                if equation.dest == Factor::InvSrcAlpha
                    && dest.1 == 0.0
                    && equation.src.reads_operand(Operand::Destination)
                {
                    source.1 = f32::from(u8::from(!matches!(
                        equation.src.formula(),
                        FactorFormula::Of { inverse: false, .. }
                    )));
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@ff5a9868c8d"),
        build_fault(
            "one-zero-as-off",
            "ONE and ZERO turn blending off, whatever the op",
            Change::blend(move |blend, _| blend.enable &= !has_factors(blend, (Factor::One, Factor::Zero))),
        ),
        build_fault(
            "zero-one-as-no-op",
            "ZERO and ONE skip the draw, whatever the op",
            Change::blend(move |blend, _| {
                if blend.enable && has_factors(blend, (Factor::Zero, Factor::One)) {
                    blend.write_mask = WriteMask::NONE;
                }
            }),
        ),
        build_fault(
            "default-color-as-off",
            "the default colour equation turns blending off, whatever alpha's is",
            Change::blend(|blend, _| blend.enable &= blend.color != Equation::DEFAULT),
        ),
        build_fault(
            "same-factors-share-op",
            "alpha uses the colour op when the two equations have the same factors",
            Change::blend(move |blend, _| {
                if has_factors(blend, (blend.color.src, blend.color.dest)) {
                    blend.alpha.op = blend.color.op;
                }
            }),
        ),
        build_fault(
            "enable-ignored",
            "blending is on although it is disabled",
            Change::blend(|blend, _| blend.enable = true),
        ),
    ]
}

fn build_validation_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Validation, name, description, change);
    vec![
        build_fault(
            "float-refused",
            "blending is refused on R32F, G32R32F, G16R16F and A32B32G32R32F",
            Change::Refuse(|blend, format| {
                use Format::{R16G16Float, R32Float, R32G32B32A32Float, R32G32Float};
                blend.enable && matches!(format, R32Float | R32G32Float | R16G16Float | R32G32B32A32Float)
            }),
        )
        .with_source_link("microsoft/D3D9On12@6426a5f"),
        build_fault(
            "rgba32f-unblended",
            "blending is off on R32G32B32A32_FLOAT",
            Change::blend(|blend, format| blend.enable &= format != Format::R32G32B32A32Float),
        )
        .with_source_link("3Shain/dxmt@9fd1d33"),
        build_fault(
            "min-max-factors-refused",
            "MIN and MAX are refused with any factor but ONE",
            Change::Refuse(|blend, _| {
                let has_unused_factors =
                    |e: &Equation| !e.op.uses_factors() && (e.src, e.dest) != (Factor::One, Factor::One);
                blend.enable && [blend.color, blend.alpha].iter().any(has_unused_factors)
            }),
        ),
    ]
}
