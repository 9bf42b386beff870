//! Additions and multiplications in a model's working precision.

use blendcheck_oracle::{BlendOp, Encoding, Equation, Factor, FactorFormula, Format, Profile, ReferenceStages, Stages};
use half::f16;

use crate::format_class::get_widest_bits;
use crate::{Evaluation, MinMaxNan, Numerics, Precision, ZeroProduct};

/// A value and the factor that it is multiplied by.
pub(crate) type Term = (f32, f32);

pub(crate) const REFERENCE: ReferenceStages = ReferenceStages(Profile::D3d12);

/// A [`Precision`] on a known target.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grid {
    F32,
    F16,
    /// Fixed point: multiples of the reciprocal of this number.
    Steps(f64),
}

/// The encoding whose values `precision` holds on a target of this format, or `None` for f32.
pub(crate) fn resolve_precision(precision: Precision, format: Format) -> Option<Encoding> {
    let widest = get_widest_bits(format);
    match (precision, format.clamp_range()) {
        (Precision::F16, _) => Some(Encoding::Float16),
        (Precision::Target, None) if widest <= 16 => Some(Encoding::Float16),
        (Precision::Target, Some(_)) => resolve_precision(Precision::Fixed(widest), format),
        (Precision::Fixed(bits), Some((minimum, _))) => {
            let encoding = if minimum < 0.0 { Encoding::Snorm } else { Encoding::Unorm };
            Some(encoding(bits.clamp(2, 24)))
        }
        _ => None,
    }
}

impl Grid {
    pub(crate) fn new(precision: Precision, format: Format) -> Self {
        match resolve_precision(precision, format) {
            None => Self::F32,
            Some(Encoding::Float16) => Self::F16,
            Some(encoding) => Self::Steps(encoding.max_code().into()),
        }
    }

    fn round_value(self, value: f64) -> f32 {
        match self {
            Self::F32 => value as f32,
            Self::F16 => f16::from_f64(value).to_f32(),
            Self::Steps(steps) => ((value * steps).round() / steps) as f32,
        }
    }

    /// Converts an input, which unlike arithmetic never overflows to Inf (FS 3.2.2).
    pub(crate) fn convert(self, value: f32) -> f32 {
        let rounded = self.round_value(value.into());
        if rounded.is_infinite() && value.is_finite() { f16::MAX.to_f32().copysign(value) } else { rounded }
    }
}

/// The operations of one draw on one target.
pub(crate) struct Arithmetic {
    pub numerics: Numerics,
    pub working: Grid,
}

impl Arithmetic {
    /// A value as an arithmetic operand: the reference's `x·1` is its flush of denormals.
    fn flush_operand(&self, value: f32) -> f32 {
        if self.numerics.keep_f32_denormals { value } else { REFERENCE.multiply_by_factor(value, 1.0) }
    }

    fn round_value(&self, value: f64) -> f32 {
        self.flush_operand(self.working.round_value(value))
    }

    /// The product before any rounding: f64 holds it exactly.
    fn compute_exact_product(&self, (value, factor): Term) -> f64 {
        let (value, factor) = (self.flush_operand(value), self.flush_operand(factor));
        let product = f64::from(value) * f64::from(factor);
        let zero_wins = self.numerics.zero_product == ZeroProduct::Zero && (value == 0.0 || factor == 0.0);
        if zero_wins && product.is_nan() { 0.0 } else { product }
    }

    /// `a + b`, rounded to the working precision.
    pub(crate) fn add(&self, a: f32, b: f32) -> f32 {
        self.round_value(f64::from(self.flush_operand(a)) + f64::from(self.flush_operand(b)))
    }

    /// `value · factor`, rounded to the working precision.
    pub(crate) fn round_product(&self, value: f32, factor: f32) -> f32 {
        self.round_value(self.compute_exact_product((value, factor)))
    }

    /// `value · factor + addend`, with one rounding if this blender fuses a product.
    pub(crate) fn multiply_add(&self, value: f32, factor: f32, addend: f32) -> f32 {
        match (self.numerics.evaluation, self.working) {
            (Evaluation::Unfused | Evaluation::Factored, _) => self.add(self.round_product(value, factor), addend),
            (_, Grid::F32) => self.flush_operand(
                self.flush_operand(value).mul_add(self.flush_operand(factor), self.flush_operand(addend)),
            ),
            _ => self.round_value(self.compute_exact_product((value, factor)) + f64::from(addend)),
        }
    }

    pub(crate) fn select_min_or_max(&self, op: BlendOp, source: f32, dest: f32) -> f32 {
        let unordered = source.is_nan() || dest.is_nan();
        // A strict comparison also fails between -0 and +0.
        let comparison_fails = unordered || self.flush_operand(source) == self.flush_operand(dest);
        match self.numerics.min_max_nan {
            MinMaxNan::Nan if unordered => f32::NAN,
            MinMaxNan::Source if comparison_fails => self.flush_operand(source),
            MinMaxNan::Dest if comparison_fails => self.flush_operand(dest),
            _ if self.numerics.keep_f32_denormals && source != dest => {
                if op == BlendOp::Min {
                    source.min(dest)
                } else {
                    source.max(dest)
                }
            }
            _ => REFERENCE.combine_terms(op, (source, 1.0), (dest, 1.0)),
        }
    }

    /// The sum of two terms that already carry the operation's signs.
    pub(crate) fn sum_terms(&self, equation: Equation, source: Term, dest: Term) -> f32 {
        let evaluation = self.numerics.evaluation;
        if evaluation == Evaluation::Factored
            && let Some(sum) = self.evaluate_factored(equation, source, dest)
        {
            return sum;
        }
        let compute_term = |term: Term, factor: Factor, fused: Evaluation| {
            let skipped = self.numerics.zero_product == ZeroProduct::ZeroFactorSkipped && factor == Factor::Zero;
            let product = self.compute_exact_product(term);
            let unrounded = evaluation == fused || evaluation == Evaluation::FusedBoth;
            (!skipped).then(|| if unrounded { product } else { self.round_value(product).into() })
        };
        match (
            compute_term(source, equation.src, Evaluation::FusedSource),
            compute_term(dest, equation.dest, Evaluation::FusedDest),
        ) {
            (Some(source), Some(dest)) => self.round_value(source + dest),
            (source, dest) => self.round_value(source.or(dest).unwrap_or(0.0)),
        }
    }

    fn evaluate_factored(&self, equation: Equation, source: Term, dest: Term) -> Option<f32> {
        let formula = equation.src.formula();
        if equation.src == equation.dest {
            return Some(self.round_product(self.add(source.0, dest.0), source.1));
        }
        let is_inverse = matches!(formula, FactorFormula::Zero | FactorFormula::Of { inverse: true, .. });
        let (direct, base) = if is_inverse { (dest, source.0) } else { (source, dest.0) };
        (formula.complement() == Some(equation.dest.formula()))
            .then(|| self.add(self.round_product(self.add(direct.0, -base), direct.1), base))
    }
}
