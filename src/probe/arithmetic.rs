//! Measures precision, fusing, rounding and sRGB handling by fitting models to the device's results.

use blendcheck_faulty::{Evaluation, Model, Numerics, Precision, Rounding};
use blendcheck_oracle::{BlendOp, Encoding, Equation, Factor};
use itertools::{Itertools, iproduct};

use super::context::{Observation, ProbeContext};
use super::fit::FittedModels;
use super::inputs;
use super::properties::{BlendArithmetic, ErrorStatistics, Measurement, SrgbCurve, SrgbSpace, StoreConversion};

pub(super) const OVER: Equation = Equation::new(Factor::SrcAlpha, Factor::InvSrcAlpha, BlendOp::Add);
pub(super) const SUM: Equation = Equation::new(Factor::One, Factor::One, BlendOp::Add);
pub(super) const PRODUCT: Equation = Equation::new(Factor::DestColor, Factor::Zero, BlendOp::Add);
/// An equation with independent factors, for which a driver has no fast path.
const DIFFERENCE: Equation = Equation::new(Factor::SrcColor, Factor::BlendFactor, BlendOp::Subtract);
/// A blend constant that is representable as a D3DCOLOR and uses every bit of an f32's significand.
const CONSTANT: f32 = 179.0 / 255.0;
/// The widest fixed-point working precision that is fitted, in bits. It equals an f32's significand.
const MAX_FIXED_POINT_BITS: u32 = 24;
/// The maximum distance, in codes, of any result from a matching sRGB curve.
const MAX_SRGB_CURVE_ERROR: u32 = 1;
/// The maximum mean distance, in codes, from a matching blend space. The spaces differ by tens of codes, so the curve
/// and the precision do not affect the choice.
const MAX_MEAN_SRGB_SPACE_ERROR: f64 = 2.0;

pub(super) fn measure_blend_arithmetic(context: &mut ProbeContext<'_>) -> BlendArithmetic {
    let encoding = context.encoding;
    // Fusing affects neither a single product nor a sum without products. So these two observations determine the other
    // properties, and fusing is then fitted only for the remaining models.
    let observations = [
        context.run_blend(PRODUCT, &inputs::generate_product_pairs(encoding)),
        context.run_blend(SUM, &inputs::generate_sum_pairs(encoding)),
    ];
    let is_equation_missing = observations.iter().any(Option::is_none) && context.has_only_missing_capabilities();
    let first_fit = FittedModels::new(list_candidates(encoding), &observations, encoding);
    let difference_pairs = inputs::generate_difference_pairs(encoding, CONSTANT);
    let mut second_observations = context.run_blend_or_substitutes(DIFFERENCE, CONSTANT, &difference_pairs);
    // Without both simple equations, every property is fitted at once, to all the equations that the runner has.
    let candidates = if is_equation_missing {
        second_observations.extend(observations.into_iter().filter(Option::is_some));
        list_candidates(encoding)
    } else {
        first_fit.0.clone()
    };
    let candidates = candidates.into_iter().flat_map(iter_evaluation_variants).collect();
    let second_fit = FittedModels::new(candidates, &second_observations, encoding);
    // The second fit is preferred, because only an equation with two products distinguishes a quantized source from a
    // low working precision.
    let best_fit = if second_fit.0.is_empty() { &first_fit } else { &second_fit };
    BlendArithmetic {
        working_precision: best_fit.measure_property(|numerics| Some(numerics.precision)),
        source_precision: best_fit.measure_property(|numerics| Some(get_effective_source_precision(numerics))),
        evaluation: second_fit.measure_property(|numerics| Some(numerics.evaluation)),
        rounding: match encoding {
            Encoding::Float32 => Measurement::NotApplicable,
            _ => best_fit.measure_property(|numerics| {
                needs_rounding(numerics.precision, encoding).then_some(numerics.fixed_store)
            }),
        },
    }
}

pub(super) fn measure_store_conversion(context: &mut ProbeContext<'_>) -> StoreConversion {
    let encoding = context.encoding;
    if encoding == Encoding::Float32 {
        return StoreConversion { rounding: Measurement::NotApplicable, srgb_curve: Measurement::NotApplicable };
    }
    let observations = [context.run_without_blending(&inputs::generate_conversion_pairs(encoding))];
    let fit = FittedModels::new(iter_rounding_variants(encoding).collect(), &observations, encoding);
    let srgb_curve = match &observations {
        _ if encoding != Encoding::Srgb8 => Measurement::NotApplicable,
        [None] => Measurement::Inconclusive,
        [Some(_)] if !fit.0.is_empty() => Measurement::Determined(SrgbCurve::Exact),
        [Some(observation)] => {
            let curves = [
                ("reference", SrgbCurve::Approximate),
                ("srgb-power", SrgbCurve::Power22),
                ("srgb-off", SrgbCurve::Identity),
            ];
            match_srgb_model(observation, &curves, |distances| {
                distances.iter().all(|&distance| distance <= MAX_SRGB_CURVE_ERROR)
            })
        }
    };
    StoreConversion { rounding: fit.measure_property(|numerics| Some(numerics.fixed_store)), srgb_curve }
}

/// Identifies the blend space from `over`, an observation of [`OVER`] or its substitute.
pub(super) fn identify_srgb_space(encoding: Encoding, over: &Observation) -> Measurement<SrgbSpace> {
    if encoding != Encoding::Srgb8 {
        return Measurement::NotApplicable;
    }
    let spaces = [
        ("reference", SrgbSpace::Linear),
        ("srgb-gamma", SrgbSpace::Gamma),
        ("srgb-off", SrgbSpace::NoConversion),
        ("srgb-dest-undecoded", SrgbSpace::DestinationNotDecoded),
    ];
    match_srgb_model(over, &spaces, |distances| compute_mean(distances) <= MAX_MEAN_SRGB_SPACE_ERROR)
}

/// Measures the distance from the reference on in-range values, for `observations` and three more equations without
/// cancellation.
pub(super) fn measure_errors(context: &mut ProbeContext<'_>, observations: &[Observation]) -> ErrorStatistics {
    let (encoding, reference) = (context.encoding, Model::default());
    let pairs = inputs::generate_in_range_pairs(encoding);
    let mut distances =
        observations.iter().flat_map(|observation| observation.iter_distances(&reference, encoding)).collect_vec();
    for equation in [SUM, PRODUCT, Equation::new(Factor::SrcColor, Factor::InvDestColor, BlendOp::Add)] {
        if let Some(observation) = context.run_blend(equation, &pairs) {
            distances.extend(observation.iter_distances(&reference, encoding));
        }
    }
    match distances.iter().copied().max() {
        Some(u32::MAX) | None => ErrorStatistics::Nan,
        Some(max) => ErrorStatistics::Finite { max, mean: compute_mean(&distances) },
    }
}

fn compute_mean(distances: &[u32]) -> f64 {
    distances.iter().copied().map(f64::from).sum::<f64>() / distances.len() as f64
}

/// Returns the value of the only one of `candidates`, pairs of catalogue name and value, whose distances from
/// `observation` satisfy `is_match`.
fn match_srgb_model<T: Copy>(
    observation: &Observation,
    candidates: &[(&str, T)],
    is_match: impl Fn(&[u32]) -> bool,
) -> Measurement<T> {
    let matches = candidates.iter().filter(|(name, _)| {
        let model = name.parse().expect("each candidate name is in the catalogue");
        is_match(&observation.iter_distances(&model, Encoding::Srgb8).collect_vec())
    });
    Measurement::from_option(matches.exactly_one().ok().map(|&(_, value)| value))
}

/// Yields the reference with each rounding mode. Ties-to-even is omitted for fixed point, where it gives the same codes
/// as ties-away.
fn iter_rounding_variants(encoding: Encoding) -> impl Iterator<Item = Numerics> + Clone {
    let ties_to_even = encoding.is_float().then_some(Rounding::NearestEven);
    let roundings = [Rounding::NearestAway, Rounding::TowardZero, Rounding::Up].into_iter().chain(ties_to_even);
    roundings.map(|rounding| Numerics { fixed_store: rounding, float_store: rounding, ..Numerics::REFERENCE })
}

/// Lists each combination of working precision, lower source precision, rounding mode and sRGB blend space.
fn list_candidates(encoding: Encoding) -> Vec<Numerics> {
    let mut working_precisions = vec![Precision::F32, Precision::F16];
    let mut source_precisions = working_precisions.clone();
    if encoding.is_fixed_point() {
        working_precisions.extend((encoding.bit_count().min(8)..=MAX_FIXED_POINT_BITS).map(Precision::Fixed));
        source_precisions.extend([encoding.bit_count(), 8, 16].into_iter().unique().map(Precision::Fixed));
    }
    let gamma_options: &[bool] = if encoding == Encoding::Srgb8 { &[false, true] } else { &[false] };
    let mut candidates = Vec::new();
    for (precision, source_precision) in iproduct!(working_precisions, source_precisions) {
        if source_precision == Precision::F32 || rank_precision(source_precision) < rank_precision(precision) {
            for (numerics, &srgb_in_gamma_space) in iproduct!(iter_rounding_variants(encoding), gamma_options) {
                candidates.push(Numerics { precision, source_precision, srgb_in_gamma_space, ..numerics });
            }
        }
    }
    candidates
}

/// Orders precisions by their significant bits, with f32 above every fixed-point width.
const fn rank_precision(precision: Precision) -> u32 {
    const F16_SIGNIFICAND_BITS: u32 = 11;
    match precision {
        Precision::Fixed(bit_count) => bit_count,
        Precision::F16 => F16_SIGNIFICAND_BITS,
        _ => MAX_FIXED_POINT_BITS + 1,
    }
}

/// Yields `numerics` with each distinguishable way to fuse the products.
fn iter_evaluation_variants(numerics: Numerics) -> impl Iterator<Item = Numerics> {
    let mut evaluations = vec![Evaluation::Unfused, Evaluation::FusedBoth];
    // In fixed point, fusing one product has no effect, because the other one is already a multiple of the step.
    if !matches!(numerics.precision, Precision::Fixed(_)) {
        evaluations.extend([Evaluation::FusedSource, Evaluation::FusedDest]);
    }
    evaluations.into_iter().map(move |evaluation| Numerics { evaluation, ..numerics })
}

/// Returns the precision to which the source is quantized, either on input or by a low working precision.
fn get_effective_source_precision(numerics: &Numerics) -> Precision {
    if numerics.source_precision == Precision::F32 { numerics.precision } else { numerics.source_precision }
}

/// Whether a result in `precision` must be rounded to be stored in `encoding`.
fn needs_rounding(precision: Precision, encoding: Encoding) -> bool {
    match precision {
        Precision::Fixed(bit_count) => bit_count != encoding.bit_count() || encoding == Encoding::Srgb8,
        Precision::F16 => encoding != Encoding::Float16,
        _ => true,
    }
}
