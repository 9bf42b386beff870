//! Blenders that differ from the reference only as far as Direct3D 12 allows.

use blendcheck_oracle::{Encoding, Format, Operand, Profile, ReferenceStages, Stages};

use super::hardware::AMD_EXPORT;
use crate::change::Change;
use crate::format_class::{get_widest_bits, is_narrow_float};
use crate::hook::Hook;
use crate::{Category, Conformance, Evaluation, ModelEntry, Numerics, Precision, Rounding};

/// Fixed point of `BITS` bits, on the linear targets for which that is precise enough.
fn set_fixed_precision<const BITS: u32>(numerics: &mut Numerics, format: Format) {
    if format.is_fixed_point() && !format.is_srgb() && get_widest_bits(format) <= BITS {
        numerics.precision = Precision::Fixed(BITS);
    }
}

pub(super) fn build_entries() -> Vec<ModelEntry> {
    let build_legal_entry =
        |name, description, set| ModelEntry::new(Category::Permitted, name, description, Change::Numerics(set));
    vec![
        build_legal_entry("reference", "nothing differs from the reference", |_, _| {})
            .with_conformance(Conformance::Equivalent),
        build_legal_entry("fixed8", "targets of up to 8 bits blend in 8-bit fixed point", set_fixed_precision::<8>),
        build_legal_entry("fixed12", "targets of up to 12 bits blend in 12-bit fixed point", set_fixed_precision::<12>),
        build_legal_entry("fixed16", "fixed-point targets blend in 16-bit fixed point", set_fixed_precision::<16>),
        build_legal_entry("f16", "narrow floats and targets of up to 8 bits blend in f16", |numerics, format| {
            if get_widest_bits(format) <= if format.is_fixed_point() { 8 } else { 16 } {
                numerics.precision = Precision::F16;
            }
        }),
        build_legal_entry("target-precision", "linear targets blend in their own precision", |numerics, format| {
            if !format.is_srgb() {
                numerics.precision = Precision::Target;
            }
        }),
        build_legal_entry(
            "quantized-source",
            "the source is rounded to a linear target's precision first",
            |numerics, format| {
                if !format.is_srgb() {
                    numerics.source_precision = Precision::Target;
                }
            },
        )
        .with_source_link("https://github.com/PCSX2/pcsx2/pull/6809"),
        ModelEntry::new(
            Category::Permitted,
            "f16-export",
            "the sources are truncated to f16 for narrow floats and targets of up to 10 bits, even with blending off",
            Change::Stage(Hook::Clamp(|format, operand, value| {
                let truncated = Encoding::Float16.decode(Encoding::Float16.encode(value));
                (operand != Operand::Constant)
                    .then(|| ReferenceStages(Profile::D3d12).clamp_operand(operand, format.clamp_range(), truncated))
            })),
        )
        .limit_to_formats(|format| is_narrow_float(format) || get_widest_bits(format) <= 10)
        .with_source_link(AMD_EXPORT),
        build_legal_entry("fused", "the source's product is fused into the sum", |numerics, _| {
            numerics.evaluation = Evaluation::FusedSource;
        }),
        build_legal_entry("fused-dest", "the destination's product is fused into the sum", |numerics, _| {
            numerics.evaluation = Evaluation::FusedDest;
        }),
        build_legal_entry("fused-both", "both products are fused into the sum", |numerics, _| {
            numerics.evaluation = Evaluation::FusedBoth;
        }),
        build_legal_entry(
            "ties-to-even",
            "a fixed-point result halfway between two codes takes the even one",
            |numerics, _| {
                numerics.fixed_store = Rounding::NearestEven;
            },
        ),
        ModelEntry::new(
            Category::Permitted,
            "saturate-capped",
            "SRC_ALPHA_SAT is at most 1, as the D3D12_BLEND page has it",
            Change::Stage(Hook::Saturate(|source, dest| {
                let factor = ReferenceStages(Profile::D3d12).compute_saturate_factor(source, dest);
                if factor > 1.0 { 1.0 } else { factor }
            })),
        ),
    ]
}
