//! Written faults in the arithmetic: clamps, precision, special values and sRGB.

use blendcheck_oracle::{ALPHA, Channel, Encoding, Format, Operand, Profile, ReferenceStages, Stages};

use crate::change::Change;
use crate::edit::strip_srgb;
use crate::format_class::{get_widest_bits, is_float, is_snorm};
use crate::hook::Hook;
use crate::{Category, Evaluation, MinMaxNan, ModelEntry, Precision, Rounding, ZeroProduct};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    [build_clamping_faults, build_precision_faults, build_special_value_faults, build_srgb_faults]
        .into_iter()
        .flat_map(|build| build())
        .collect()
}

fn override_load(hook: fn(Format, Channel, u32) -> Option<f32>) -> Change {
    Change::Stage(Hook::Load(hook))
}

fn override_clamp(hook: fn(Format, Operand, f32) -> Option<f32>) -> Change {
    Change::Stage(Hook::Clamp(hook))
}

fn override_store(hook: fn(Format, Channel, f32) -> Option<u32>) -> Change {
    Change::Stage(Hook::Store(hook))
}

fn is_linear_unorm(channel: Channel) -> bool {
    matches!(channel.encoding, Encoding::Unorm(_))
}

/// A code moved to the top of a wider word, where it should have been rescaled: the largest is less than 1.
fn decode_by_shift(channel: Channel, code: u32) -> f32 {
    code as f32 / (channel.encoding.max_code() + 1) as f32
}

fn build_clamping_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Clamping, name, description, change);
    vec![
        build_fault(
            "no-clamp",
            "neither the sources nor the constant are clamped to a fixed-point target's range",
            Change::Numerics(|numerics, _| (numerics.clamp_source, numerics.clamp_constant) = (false, false)),
        )
        .with_source_link("iXit/Mesa-3D@ff1948a1be4"),
        build_fault(
            "no-source-clamp",
            "the sources are not clamped to a fixed-point target's range",
            Change::Numerics(|numerics, _| numerics.clamp_source = false),
        ),
        build_fault(
            "no-source1-clamp",
            "the second source is not clamped to a fixed-point target's range",
            override_clamp(|_, operand, value| (operand == Operand::Source1).then_some(value)),
        ),
        build_fault(
            "no-constant-clamp",
            "the constant is not clamped to a fixed-point target's range",
            Change::Numerics(|numerics, _| numerics.clamp_constant = false),
        ),
        build_fault(
            "float-clamped",
            "the sources and the constant are clamped to [0, 1] on float targets too",
            override_clamp(|format, _, value| is_float(format).then_some(value.clamp(0.0, 1.0))),
        )
        .with_source_link("iXit/Mesa-3D@3de9fa8ff47"),
        build_fault(
            "float-constant-clamped",
            "the constant is clamped to [0, 1] on float targets too",
            override_clamp(|format, operand, value| {
                (is_float(format) && operand == Operand::Constant).then_some(value.clamp(0.0, 1.0))
            }),
        ),
        build_fault(
            "float-result-clamped",
            "the result is clamped to [0, 1] on float targets too",
            override_store(|format, channel, value| {
                is_float(format).then(|| channel.encoding.encode(value.clamp(0.0, 1.0)))
            }),
        ),
        build_fault(
            "snorm-factor-clamped",
            "1 - x stops at 1 on SNORM targets, as in Vulkan",
            Change::Numerics(|numerics, format| numerics.clamp_factors |= is_snorm(format)),
        )
        .with_source_link("iXit/Mesa-3D@b5957cee920"),
        build_fault(
            "snorm-as-unsigned",
            "the sources and the constant are clamped to [0, 1] on SNORM targets",
            override_clamp(|format, _, value| (is_snorm(format) && value < 0.0).then_some(0.0)),
        ),
        build_fault(
            "snorm-lowest-code",
            "-1 is stored as the lowest SNORM code, which no conversion may give",
            override_store(|format, channel, value| {
                (is_snorm(format) && value <= -1.0).then(|| channel.encoding.max_code() + 1)
            }),
        ),
        build_fault(
            "negative-as-one",
            "a negative UNORM result is stored as 1",
            override_store(|_, channel, value| {
                (is_linear_unorm(channel) && value < 0.0).then(|| channel.encoding.max_code())
            }),
        )
        .with_source_link("hrydgard/ppsspp@ce5ae95854"),
        build_fault(
            "overflow-wraps",
            "a UNORM result above 1 wraps around",
            override_store(|_, channel, value| {
                let largest = channel.encoding.max_code();
                (is_linear_unorm(channel) && value > 1.0).then(|| (value * largest as f32).round() as u32 & largest)
            }),
        ),
    ]
}

fn build_precision_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Precision, name, description, change);
    vec![
        build_fault(
            "div256",
            "8-bit products are shifted right by 8 instead of divided by 255",
            Change::Stage(Hook::Terms(|terms| {
                let format = terms.format;
                let is_unorm8 = get_widest_bits(format) == 8 && !format.is_srgb() && !is_snorm(format);
                if is_unorm8 && terms.equation.op.uses_factors() {
                    let byte = |value| Encoding::Unorm(8).encode(value);
                    for term in [&mut terms.source, &mut terms.dest] {
                        *term = (Encoding::Unorm(8).decode((byte(term.0) * byte(term.1)) >> 8), 1.0);
                    }
                }
            })),
        )
        .with_source_link("https://github.com/processing/processing/issues/172"),
        build_fault(
            "truncate",
            "fixed-point results are truncated instead of rounded",
            Change::Numerics(|numerics, _| numerics.fixed_store = Rounding::TowardZero),
        ),
        build_fault(
            "round-up",
            "fixed-point results are rounded up",
            Change::Numerics(|numerics, _| numerics.fixed_store = Rounding::Up),
        ),
        build_fault(
            "scale256",
            "a UNORM result is scaled by 2^n and truncated, instead of scaled by 2^n - 1 and rounded",
            override_store(|_, channel, value| {
                let largest = channel.encoding.max_code();
                is_linear_unorm(channel).then(|| ((value * (f64::from(largest) + 1.0) as f32) as u32).min(largest))
            }),
        ),
        build_fault(
            "shifted-1010102",
            "10:10:10:2 is widened by a shift, so that full alpha reads as 0.75",
            override_load(|format, channel, code| {
                (get_widest_bits(format) == 10).then(|| decode_by_shift(channel, code))
            }),
        )
        .with_source_link("google/swiftshader@3716c2068"),
        build_fault(
            "shifted-565",
            "channels under 8 bits are widened by a shift, so that white reads as less than 1",
            override_load(|format, channel, code| {
                (get_widest_bits(format) < 8).then(|| decode_by_shift(channel, code))
            }),
        )
        .with_source_link("google/swiftshader@371316798"),
        build_fault(
            "fixed12-on-16bit",
            "16-bit fixed-point targets blend with only 12 bits",
            Change::Numerics(|numerics, format| {
                if !is_float(format) && get_widest_bits(format) == 16 {
                    numerics.precision = Precision::Fixed(12);
                }
            }),
        )
        .with_source_link("google/swiftshader@7a5713285"),
        build_fault(
            "fixed8-on-wide",
            "fixed-point targets wider than 8 bits blend in 8",
            Change::Numerics(|numerics, format| {
                if !is_float(format) && get_widest_bits(format) > 8 {
                    numerics.precision = Precision::Fixed(8);
                }
            }),
        ),
        build_fault(
            "f16-on-f32",
            "f32 targets blend in f16",
            Change::Numerics(|numerics, format| {
                if get_widest_bits(format) == 32 {
                    numerics.precision = Precision::F16;
                }
            }),
        ),
        build_fault(
            "f16-on-16bit",
            "16-bit fixed-point targets blend in f16",
            Change::Numerics(|numerics, format| {
                if !is_float(format) && get_widest_bits(format) == 16 {
                    numerics.precision = Precision::F16;
                }
            }),
        ),
        build_fault(
            "float-store-nearest",
            "f16, f11 and f10 results are rounded to nearest, and overflow to Inf, instead of toward zero",
            Change::Numerics(|numerics, _| {
                (numerics.float_store, numerics.overflow_to_infinity) = (Rounding::NearestEven, true);
            }),
        ),
        build_fault(
            "factored",
            "f and 1 - f blend as D + f·(S - D), and equal factors as f·(S + D), which cancels and overflows otherwise",
            Change::Numerics(|numerics, _| numerics.evaluation = Evaluation::Factored),
        ),
    ]
}

fn build_special_value_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::SpecialValues, name, description, change);
    let build_numeric_fault = |name, description, set| build_fault(name, description, Change::Numerics(set));
    vec![
        build_numeric_fault(
            "flush-f16-denormals",
            "f16, f11 and f10 denormals are flushed to zero",
            |numerics, format| {
                numerics.flush_narrow_denormals |= is_float(format);
            },
        )
        .with_source_link("iXit/Mesa-3D@155139059ba"),
        build_numeric_fault("flush-f11-denormals", "R11G11B10 denormals are flushed to zero", |numerics, format| {
            numerics.flush_narrow_denormals |= format == Format::R11G11B10Float;
        })
        .with_source_link("iXit/Mesa-3D@1d53603f1fb"),
        build_numeric_fault("keep-f32-denormals", "f32 denormals are not flushed to zero", |numerics, _| {
            numerics.keep_f32_denormals = true;
        }),
        build_numeric_fault("zero-beats-nan", "zero times NaN or Inf is zero", |numerics, _| {
            numerics.zero_product = ZeroProduct::Zero;
        })
        .with_source_link("iXit/Mesa-3D@35433494f35"),
        build_numeric_fault(
            "zero-skipped",
            "a term with the factor ZERO is left out, and its NaN or sign lost",
            |numerics, _| {
                numerics.zero_product = ZeroProduct::ZeroFactorSkipped;
            },
        ),
        build_numeric_fault("min-max-nan", "MIN and MAX give NaN if either operand is NaN", |numerics, _| {
            numerics.min_max_nan = MinMaxNan::Nan;
        }),
        build_numeric_fault(
            "min-max-nan-source",
            "MIN and MAX give the source if either operand is NaN",
            |numerics, _| {
                numerics.min_max_nan = MinMaxNan::Source;
            },
        ),
        build_numeric_fault(
            "min-max-nan-dest",
            "MIN and MAX give the destination if either operand is NaN",
            |numerics, _| {
                numerics.min_max_nan = MinMaxNan::Dest;
            },
        ),
        build_numeric_fault(
            "overflow-to-inf",
            "a finite result too large for f16, f11 or f10 becomes Inf",
            |numerics, _| {
                numerics.overflow_to_infinity = true;
            },
        ),
        build_fault(
            "saturate-nan-source",
            "SRC_ALPHA_SAT is NaN if source alpha is",
            Change::Stage(Hook::Saturate(|source, dest| {
                if source.is_nan() {
                    source
                } else {
                    ReferenceStages(Profile::D3d12).compute_saturate_factor(source, dest)
                }
            })),
        )
        .mark_legal(),
        build_fault(
            "saturate-nan-dest",
            "SRC_ALPHA_SAT is NaN if destination alpha is",
            Change::Stage(Hook::Saturate(|source, dest| {
                // As from a failed comparison, which also gives 1 - D.a between two zeros.
                let factor = ReferenceStages(Profile::D3d12).compute_saturate_factor(source, dest);
                if dest.is_nan() || factor == 1.0 - dest { 1.0 - dest } else { factor }
            })),
        )
        .mark_legal(),
        build_fault(
            "inf-as-nan",
            "an infinite operand makes the factors NaN, as unused inputs are multiplied by 0",
            Change::Stage(Hook::Terms(|terms| {
                if terms.source.0.is_infinite() || terms.dest.0.is_infinite() {
                    (terms.source.1, terms.dest.1) = (f32::NAN, f32::NAN);
                }
            })),
        )
        .with_source_link("xenia-project/xenia@24ebe6b1a"),
        build_fault(
            "inf-as-largest",
            "Inf is stored as the largest finite value",
            override_store(|_, channel, value| {
                value.is_infinite().then(|| channel.encoding.encode(f32::MAX.copysign(value)))
            }),
        ),
        build_fault(
            "nan-scrubbed",
            "a NaN source is 0 on float targets too",
            override_clamp(|_, operand, value| (operand == Operand::Source && value.is_nan()).then_some(0.0)),
        )
        .with_source_link("doitsujin/dxvk@147801182"),
        build_fault(
            "nan-as-one",
            "NaN is clamped to 1 on fixed-point targets, instead of 0",
            override_clamp(|format, _, value| (!is_float(format) && value.is_nan()).then_some(1.0)),
        ),
        build_fault(
            "negative-zero-lost",
            "-0 is stored as +0",
            override_store(|_, _, value| (value == 0.0).then_some(0)),
        ),
    ]
}

fn build_srgb_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Srgb, name, description, change);
    const LINEAR: Encoding = Encoding::Unorm(8);
    fn is_srgb_channel(channel: Channel) -> bool {
        channel.encoding == Encoding::Srgb8
    }
    vec![
        build_fault("srgb-off", "sRGB targets are treated as linear", Change::job(strip_srgb))
            .with_source_link("google/angle@afd7f0a87d"),
        build_fault(
            "srgb-gamma",
            "sRGB targets encode the source first, and blend in gamma space",
            Change::Numerics(|numerics, format| numerics.srgb_in_gamma_space |= format.to_srgb().is_some()),
        ),
        build_fault(
            "srgb-dest-undecoded",
            "an sRGB destination is read as linear",
            override_load(|_, channel, code| is_srgb_channel(channel).then(|| LINEAR.decode(code))),
        ),
        build_fault(
            "srgb-alpha",
            "alpha is stored through the sRGB curve too",
            override_store(|format, channel, value| {
                (format.is_srgb() && format.channels()[ALPHA] == Some(channel)).then(|| Encoding::Srgb8.encode(value))
            }),
        ),
        build_fault(
            "srgb-wrong-branch",
            "the sRGB encoder leaves its linear segment at 0.04045, the decoder's threshold",
            override_store(|_, channel, value| {
                (is_srgb_channel(channel) && value < 0.04045).then(|| LINEAR.encode(12.92 * value))
            }),
        )
        .with_source_link("google/swiftshader@55560f9df"),
        build_fault(
            "srgb-power",
            "the sRGB encoder is a plain power of 1/2.2",
            override_store(|_, channel, value| is_srgb_channel(channel).then(|| LINEAR.encode(value.powf(1.0 / 2.2)))),
        ),
        build_fault(
            "srgb-fixed8",
            "sRGB targets blend with 8 linear bits, which loses dark colours",
            Change::Numerics(|numerics, format| {
                if format.is_srgb() {
                    numerics.precision = Precision::Fixed(8);
                }
            }),
        ),
    ]
}
