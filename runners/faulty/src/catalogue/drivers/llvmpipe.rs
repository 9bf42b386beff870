//! Faults of Mesa's llvmpipe, which is also the rasteriser of lavapipe.

use blendcheck_oracle::{
    ALPHA, Binding, BlendOp, Channel, Draw, Encoding, Equation, Factor, FactorFormula, Feature, Format, Operand,
    Rectangle, TargetBlend,
};

use crate::arithmetic::{Arithmetic, Term};
use crate::change::Change;
use crate::coverage::remove_samples;
use crate::format_class::{get_widest_bits, has_alpha, is_float, is_snorm};
use crate::hook::{Combine, Hook, IntegerOperands, Terms};
use crate::storage::convert_code;
use crate::{Category, ModelEntry, Precision};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    vec![
        ModelEntry::new(
            Category::ShaderOutput,
            "unwritten-target-undefined",
            "a target without a shader output is drawn to with an uninitialised source",
            Change::edit_each_draw(|draw| {
                for binding in draw.state.bindings.iter_mut().filter(|binding| is_unwritten(binding)) {
                    binding.output_components = 4;
                }
            }),
        )
        .require_features(Feature::UnwrittenTarget)
        .with_undefined_targets(|job, target| job.draws.iter().any(|draw| is_unwritten(&draw.state.bindings[target]))),
        ModelEntry::new(
            Category::LogicOp,
            "logic-op-saturated",
            "on R10G10B10A2_UINT, a logic op works on 16 bits, and its result is clamped to the channel's range",
            Change::Stage(Hook::Integer(apply_logic_op_in_16_bits)),
        )
        .require_features(Feature::LogicOp)
        .limit_to_formats(|format| format == Format::R10G10B10A2Uint),
        ModelEntry::new(
            Category::Surface,
            "scissor-half-pixel",
            "on multisampled targets, the scissor rectangle starts half a pixel too far left and up",
            Change::edit_each_draw(extend_scissor_by_half_pixel),
        )
        .require_features(Feature::Scissor)
        .require_multisampling(),
        build_float_entry(
            Category::Shortcut,
            "float-lerp",
            "on one-channel float targets, f and 1 - f blend as D + f·(S - D), even for ZERO and ONE",
            combine_float_lerp,
        )
        .limit_to_formats(|format| is_float(format) && has_one_channel(format)),
        build_float_entry(
            Category::Shortcut,
            "zero-factored",
            "on float targets, a factor that is on both sides of both equations is taken out, even ZERO",
            combine_equal_factors,
        ),
        build_float_entry(
            Category::SpecialValues,
            "zero-slots-skipped",
            "on float targets, a term is left out if its factor is ZERO for both colour and alpha",
            combine_without_zero_terms,
        ),
        build_fixed_lerp_entry(
            "fixed-lerp",
            "on one-channel UNORM targets, f and 1 - f blend as D + f·(S - D) with a shift in place of the division",
            |_, terms| combine_fixed_lerp(terms, get_widest_bits(terms.format) == 8),
        ),
        build_fixed_lerp_entry(
            "fixed-lerp-rounded",
            "on R16_UNORM, f and 1 - f blend as D + f·(S - D) with a rounding shift in place of the division",
            |_, terms| combine_fixed_lerp(terms, true),
        )
        .limit_to_formats(|format| format == Format::R16Unorm),
        ModelEntry::new(
            Category::Precision,
            "packed-truncation",
            "channels of 5, 6 or 10 bits blend in 8 or 16, and are narrowed by a shift",
            Change::Stage(Hook::Store(store_shifted)),
        )
        .add_change(Change::Stage(Hook::RoundLoad(load_replicated)))
        .add_change(Change::Stage(Hook::Clamp(quantize_operand)))
        .add_change(Change::Stage(Hook::Combine(|_, terms| combine_integers(terms))))
        .add_change(Change::Numerics(|numerics, format| numerics.precision = Precision::Fixed(get_lane_bits(format))))
        .limit_to_formats(|format| matches!(get_widest_bits(format), 5 | 6 | 10)),
        ModelEntry::new(
            Category::Srgb,
            "srgb-curve",
            "the sRGB encoder is a sum of two approximate powers, up to a third of a code off before rounding",
            Change::Stage(Hook::Store(|_, channel, value| encode_srgb(channel, value, 0.0))),
        )
        .add_change(Change::Stage(Hook::StoreRange(|_, channel, value| {
            Some([encode_srgb(channel, value, -RSQRT_ERROR)?, encode_srgb(channel, value, RSQRT_ERROR)?])
        })))
        .limit_to_formats(Format::is_srgb),
        ModelEntry::new(
            Category::SpecialValues,
            "srgb-nan-constant",
            "a NaN constant is clamped to 1 on sRGB targets, instead of 0",
            Change::Stage(Hook::Clamp(|_, operand, value| {
                (operand == Operand::Constant && value.is_nan()).then_some(1.0)
            })),
        )
        .limit_to_formats(Format::is_srgb),
        ModelEntry::new(
            Category::SpecialValues,
            "snorm-nan",
            "a NaN source is stored as -1 on SNORM targets, instead of 0",
            Change::Stage(Hook::Clamp(|_, operand, value| {
                (operand == Operand::Source && value.is_nan()).then_some(-1.0)
            })),
        )
        .limit_to_formats(is_snorm),
        ModelEntry::new(
            Category::AbsentChannel,
            "a8-colour-op",
            "A8 blends with the colour op and the alpha factors, which then apply to MIN and MAX too",
            Change::blend(use_color_op_on_a8),
        )
        .add_change(Change::Stage(Hook::Combine(combine_min_max_with_factors)))
        .limit_to_formats(|format| format == Format::A8Unorm),
    ]
}

fn build_float_entry(category: Category, name: &str, description: &str, combine: Combine) -> ModelEntry {
    ModelEntry::new(category, name, description, Change::Stage(Hook::Combine(combine))).limit_to_formats(is_float)
}

fn build_fixed_lerp_entry(name: &str, description: &str, combine: Combine) -> ModelEntry {
    ModelEntry::new(Category::Precision, name, description, Change::Stage(Hook::Combine(combine)))
        .add_change(Change::Stage(Hook::Clamp(quantize_operand)))
        .limit_to_formats(|format| has_one_channel(format) && !is_float(format) && !is_snorm(format))
}

fn has_one_channel(format: Format) -> bool {
    format.iter_stored_channels().count() == 1
}

/// The width of the integers in which a UNORM target is blended.
fn get_lane_bits(format: Format) -> u32 {
    get_widest_bits(format).next_multiple_of(8)
}

/// Converts to the lane's width through an f32 product, which is rounded to even.
fn quantize_operand(format: Format, _: Operand, value: f32) -> Option<f32> {
    let encoding = Encoding::Unorm(get_lane_bits(format));
    Some(encoding.decode((value.clamp(0.0, 1.0) * encoding.max_code() as f32).round_ties_even() as u32))
}

/// The code that llvmpipe generates for one channel's equation.
#[derive(PartialEq, Eq)]
enum CodePath {
    /// One multiplication, by the factor that is not an inverse.
    Lerp { source_is_inverse: bool },
    /// One multiplication, by the factor of both sides.
    EqualFactors,
    /// A multiplication for each side. All channels share it, so it is omitted only if `constants` holds a factor:
    /// ZERO or ONE in every channel.
    Separate { constants: [Option<Factor>; 2] },
}

fn select_code_path(terms: &Terms) -> CodePath {
    let simplify = |equation: Equation| {
        let simplify_factor = |factor| match factor {
            _ if !equation.op.uses_factors() => Factor::One,
            Factor::DestAlpha if !has_alpha(terms.format) => Factor::One,
            Factor::InvDestAlpha if !has_alpha(terms.format) => Factor::Zero,
            Factor::SrcAlphaSat if !has_alpha(terms.format) && !is_float(terms.format) => Factor::Zero,
            other => other,
        };
        [equation.src, equation.dest].map(simplify_factor)
    };
    let stored = terms.format.iter_stored_channels();
    let equations =
        stored.map(|(index, _)| simplify(if index == ALPHA { terms.blend.alpha } else { terms.blend.color }));
    let constants = [0, 1].map(|side| {
        let is_constant = |factor: &Factor| equations.clone().all(|factors| factors[side] == *factor);
        [Factor::Zero, Factor::One].into_iter().find(is_constant)
    });
    let [source, dest] = simplify(terms.equation).map(Factor::formula);
    if has_one_channel(terms.format) && source.complement() == Some(dest) {
        CodePath::Lerp {
            source_is_inverse: matches!(source, FactorFormula::Zero | FactorFormula::Of { inverse: true, .. }),
        }
    } else if constants[0].is_none() && equations.clone().all(|[source, dest]| source == dest) {
        CodePath::EqualFactors
    } else {
        CodePath::Separate { constants }
    }
}

/// `value · factor`. x86 flushes a product just under the least normal f32, where the reference first rounds it up.
fn multiply_as_x86(arithmetic: &Arithmetic, value: f32, factor: f32) -> f32 {
    let product = arithmetic.round_product(value, factor);
    // Doubled, the product is rounded with all of f32's bits.
    let is_tiny = product.abs() == f32::MIN_POSITIVE && (2.0 * value * factor).abs() < 2.0 * f32::MIN_POSITIVE;
    if is_tiny { 0.0_f32.copysign(product) } else { product }
}

/// `source` and `dest` joined by ADD, SUBTRACT or REV_SUBTRACT.
fn apply_op(arithmetic: &Arithmetic, op: BlendOp, source: f32, dest: f32) -> f32 {
    match op {
        BlendOp::Subtract => arithmetic.add(source, -dest),
        BlendOp::RevSubtract => arithmetic.add(dest, -source),
        _ => arithmetic.add(source, dest),
    }
}

fn combine_float_lerp(arithmetic: &Arithmetic, terms: &Terms) -> Option<f32> {
    let CodePath::Lerp { source_is_inverse } = select_code_path(terms) else { return None };
    let (source, dest, op) = (terms.source.0, terms.dest.0, terms.equation.op);
    let ((end, factor), start) = if source_is_inverse { (terms.dest, source) } else { (terms.source, dest) };
    if op == BlendOp::Add {
        return Some(arithmetic.multiply_add(factor, arithmetic.add(end, -start), start));
    }
    let scaled_sum = multiply_as_x86(arithmetic, arithmetic.add(source, dest), factor);
    Some(match source_is_inverse {
        true => apply_op(arithmetic, op, source, scaled_sum),
        false => apply_op(arithmetic, op, scaled_sum, dest),
    })
}

fn combine_equal_factors(arithmetic: &Arithmetic, terms: &Terms) -> Option<f32> {
    let Terms { equation, source, dest, .. } = *terms;
    (equation.op.uses_factors() && select_code_path(terms) == CodePath::EqualFactors)
        .then(|| multiply_as_x86(arithmetic, apply_op(arithmetic, equation.op, source.0, dest.0), source.1))
}

fn combine_without_zero_terms(arithmetic: &Arithmetic, terms: &Terms) -> Option<f32> {
    let CodePath::Separate { constants } = select_code_path(terms) else { return None };
    let compute_term = |(value, factor), constant| match constant {
        Some(Factor::Zero) => None,
        Some(_) => Some(value),
        None => Some(multiply_as_x86(arithmetic, value, factor)),
    };
    let op = terms.equation.op;
    match (compute_term(terms.source, constants[0]), compute_term(terms.dest, constants[1])) {
        (Some(_), Some(_)) => None,
        (None, None) => Some(0.0),
        (Some(term), None) if op != BlendOp::RevSubtract => Some(term),
        (None, Some(term)) if op != BlendOp::Subtract => Some(term),
        (Some(term), None) | (None, Some(term)) => Some(arithmetic.add(0.0, -term)),
    }
}

/// A value and its factor, as UNORM codes of `bits` bits.
fn encode_term(bits: u32, (value, factor): Term) -> (i64, i64) {
    (Encoding::Unorm(bits).encode(value).into(), Encoding::Unorm(bits).encode(factor).into())
}

/// The product of two UNORM codes of `bits` bits, with two shifts in place of the division.
fn multiply_codes(bits: u32, (value, factor): (i64, i64)) -> i64 {
    let product = value * factor;
    (product + (product >> bits) + (1 << (bits - 1))) >> bits
}

fn decode_saturated(bits: u32, code: i64) -> f32 {
    let encoding = Encoding::Unorm(bits);
    encoding.decode(code.clamp(0, encoding.max_code().into()) as u32)
}

/// The integer blend of a UNORM target. It is within the rules, and gives the exact operands of the faults.
fn combine_integers(terms: &Terms) -> Option<f32> {
    let bits = get_lane_bits(terms.format);
    let [source, dest] = [terms.source, terms.dest].map(|term| multiply_codes(bits, encode_term(bits, term)));
    let code = match terms.equation.op {
        BlendOp::Add => source + dest,
        BlendOp::Subtract => source - dest,
        BlendOp::RevSubtract => dest - source,
        BlendOp::Min | BlendOp::Max => return None,
    };
    Some(decode_saturated(bits, code))
}

fn combine_fixed_lerp(terms: &Terms, shift_rounds: bool) -> Option<f32> {
    let (BlendOp::Add, CodePath::Lerp { source_is_inverse }) = (terms.equation.op, select_code_path(terms)) else {
        return combine_integers(terms);
    };
    let bits = get_lane_bits(terms.format);
    let (source, dest) = (encode_term(bits, terms.source), encode_term(bits, terms.dest));
    let ((end, factor), start) = if source_is_inverse { (dest, source.0) } else { (source, dest.0) };
    // The factor is rescaled so that 2^bits stands for 1.
    let scaled_difference = (factor + (factor >> (bits - 1))) * (end - start);
    let rounding_offset = if shift_rounds { 1 << (bits - 1) } else { 0 };
    Some(decode_saturated(bits, start + ((scaled_difference + rounding_offset) >> bits)))
}

/// The factors of MIN and MAX are reset to ONE first, for colour and alpha separately. The alpha op is left as it is
/// under a colour op of MIN or MAX, so that `combine_min_max_with_factors` multiplies by the factors.
fn use_color_op_on_a8(blend: &mut TargetBlend, format: Format) {
    if format != Format::A8Unorm || blend.alpha.op == blend.color.op {
        return;
    }
    if !blend.alpha.op.uses_factors() {
        blend.alpha = Equation::new(Factor::One, Factor::One, blend.color.op);
    } else if blend.color.op.uses_factors() {
        blend.alpha.op = blend.color.op;
    }
}

fn combine_min_max_with_factors(_: &Arithmetic, terms: &Terms) -> Option<f32> {
    let [source, dest] = [terms.source, terms.dest].map(|term| multiply_codes(8, encode_term(8, term)));
    match terms.blend.color.op {
        _ if !terms.equation.op.uses_factors() => None,
        BlendOp::Min => Some(decode_saturated(8, source.min(dest))),
        BlendOp::Max => Some(decode_saturated(8, source.max(dest))),
        _ => None,
    }
}

fn load_replicated(format: Format, channel: Channel, code: u32) -> Option<f32> {
    let lane = Encoding::Unorm(get_lane_bits(format));
    (2 * channel.encoding.bit_count() > lane.bit_count())
        .then(|| lane.decode(convert_code(code, channel.encoding, lane)))
}

fn store_shifted(format: Format, channel: Channel, value: f32) -> Option<u32> {
    let (bits, lane_bits) = (channel.encoding.bit_count(), get_lane_bits(format));
    (2 * bits > lane_bits).then(|| Encoding::Unorm(lane_bits).encode(value) >> (lane_bits - bits))
}

/// The greatest relative error of x86's approximate reciprocal square root. Its actual values differ between CPUs.
const RSQRT_ERROR: f64 = 1.5 / 4096.0;

/// The code from `a·x^0.375 + b·x^0.5 + c`, if each reciprocal square root moves it by a relative `rsqrt_error`.
fn encode_srgb(channel: Channel, value: f32, rsqrt_error: f64) -> Option<u32> {
    const LINEAR_SEGMENT_END: f32 = 0.003_130_8;
    (channel.encoding == Encoding::Srgb8 && value > LINEAR_SEGMENT_END).then(|| {
        let linear = f64::from(value.min(1.0));
        // x^0.375 takes three nested roots, whose errors count a quarter, a half and once.
        let powers =
            0.675 * linear.powf(0.375) * (1.0 + 1.75 * rsqrt_error) + 0.325 * linear.sqrt() * (1.0 + rsqrt_error);
        Encoding::Unorm(8).encode((1.0622 * powers - 0.062) as f32)
    })
}

const fn is_unwritten(binding: &Binding) -> bool {
    binding.is_bound && !binding.is_written()
}

fn apply_logic_op_in_16_bits(IntegerOperands { channel, logic_op, source, dest }: IntegerOperands) -> Option<u32> {
    const LANE: Encoding = Encoding::Uint(16);
    let result = logic_op?.apply_to_bits(LANE.clamp_integer(source), dest) & LANE.code_mask();
    Some(channel.encoding.clamp_integer(result))
}

/// Adds the samples in the right half of the column before the scissor rectangle, and in the lower half of the row above.
fn extend_scissor_by_half_pixel(draw: &mut Draw) {
    let Some(scissor @ Rectangle { x, y, width, height }) = draw.options.scissor else { return };
    // A bit for each sample whose standard location is in that half (VK primsrast-multisampling).
    let (right_samples, lower_samples) = match draw.state.sample_count {
        2 => (0b01, 0b01),
        4 => (0b1010, 0b1100),
        _ => (0b1100_0101, 0b0101_0110),
    };
    let [left, top] = [x, y].map(|edge| edge.saturating_sub(1));
    draw.options.scissor = Some(Rectangle { x: left, y: top, width: width + x - left, height: height + y - top });
    remove_samples(draw, |location, _| {
        location.x < scissor.x && right_samples >> location.sample & 1 == 0
            || location.y < scissor.y && lower_samples >> location.sample & 1 == 0
    });
}
