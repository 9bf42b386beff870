//! One blender that the rules allow, run on intervals: steps 3 and 4 of the reference with any permitted rounding.

use super::allowances::{Allowances, Denormals, SpecInterpretation};
use super::interval::{Interval, IntervalBatch, lanewise};
use super::precision::Precision;
use crate::{ALPHA, BlendOp, FactorFormula, Operand};

/// One channel of one operand.
pub(super) type Input = (Operand, usize);

/// The inputs that one channel's blend reads, and their values.
#[derive(Clone, PartialEq)]
pub(super) struct Operands(pub Vec<(Input, IntervalBatch)>);

impl Operands {
    pub(super) fn get(&self, input: Input) -> &IntervalBatch {
        &self.0.iter().find(|(held, _)| *held == input).expect("`inputs` lists all that a blend reads").1
    }

    pub(super) fn map(&self, change: impl Fn(Input, &IntervalBatch) -> IntervalBatch) -> Self {
        Self(self.0.iter().map(|(input, values)| (*input, change(*input, values))).collect())
    }
}

/// The input that `formula` reads for the channel at `index`.
pub(super) fn iter_factor_inputs(formula: FactorFormula, index: usize) -> impl Iterator<Item = Input> {
    let inputs = match formula {
        FactorFormula::Zero | FactorFormula::One => [None, None],
        FactorFormula::Saturate => [Some((Operand::Source, ALPHA)), Some((Operand::Destination, ALPHA))],
        FactorFormula::Of { operand, alpha, .. } => [Some((operand, if alpha { ALPHA } else { index })), None],
    };
    inputs.into_iter().flatten()
}

/// A value with its sign in the sum, times its factor.
struct Term {
    value: IntervalBatch,
    formula: FactorFormula,
    /// The factor, or for an inverse factor the `x` of `1 - x`.
    get_factor_base: IntervalBatch,
    factor: IntervalBatch,
}

impl Term {
    const fn is_inverse(&self) -> bool {
        matches!(self.formula, FactorFormula::Of { inverse: true, .. })
    }

    /// With `1 - x` multiplied out, the term is `whole + scaled × base`.
    fn expand_inverse_factor(&self) -> (Option<IntervalBatch>, IntervalBatch) {
        let value = &self.value;
        if self.is_inverse() { (Some(value.clone()), lanewise!(|value| -value)) } else { (None, value.clone()) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Blender<'a> {
    pub rules: &'a Allowances,
    pub interpretation: SpecInterpretation,
    pub precision: Precision,
}

impl Blender<'_> {
    /// The values that this blender may pass to the store.
    pub(super) fn blend_operands(&self, operands: &Operands) -> IntervalBatch {
        let converted = operands.map(|_, values| self.convert_operand(values));
        let result = match self.build_terms(&converted) {
            None => self.select_operand(&converted),
            Some([source, dest]) => {
                let plain = self.add_intervals(
                    &self.multiply_intervals(&source.value, &source.factor),
                    &self.multiply_intervals(&dest.value, &dest.factor),
                );
                match self.precision {
                    Precision::Float(_) => self.with_reorderings(plain, &converted, &source, &dest),
                    _ => plain,
                }
            }
        };
        if self.interpretation.denormals == Denormals::Flushed {
            lanewise!(|result| result.flush_denormals())
        } else {
            result
        }
    }

    /// The operand that reaches the store unchanged, in lanes where one does: it has a multiplier of 1 and nothing is
    /// added to it, or no arithmetic applies. Elsewhere, every number.
    pub(super) fn find_unchanged_operand(&self, operands: &Operands) -> IntervalBatch {
        self.build_terms(operands)
            .map_or_else(|| self.select_operand(operands), |[source, dest]| select_unchanged_term(&source, &dest))
    }

    fn convert_operand(&self, values: &IntervalBatch) -> IntervalBatch {
        let converted = self.precision.convert_operand(values);
        if !self.rules.conversion_may_round_up() {
            return converted;
        }
        let grid = self.rules.build_float_grid();
        lanewise!(|converted| grid.allow_overflow(converted))
    }

    /// Blending off, MIN and MAX, none of which uses the factors (FS 17.1).
    fn select_operand(&self, operands: &Operands) -> IntervalBatch {
        let source = operands.get((Operand::Source, self.rules.index));
        let Some(op) = self.rules.get_op() else { return source.clone() };
        let dest = operands.get((Operand::Destination, self.rules.index));
        if op == BlendOp::Min {
            lanewise!(|source, dest| source.min(dest))
        } else {
            lanewise!(|source, dest| -(-source).min(-dest))
        }
    }

    fn build_terms(&self, operands: &Operands) -> Option<[Term; 2]> {
        let [source, dest] = self.rules.get_factor_formulas()?;
        let term = |operand, formula, negated_by| {
            let value = operands.get((operand, self.rules.index));
            let value = if self.rules.get_op() == Some(negated_by) { lanewise!(|value| -value) } else { value.clone() };
            let base = self.get_factor_base(formula, operands);
            let factor = if matches!(formula, FactorFormula::Of { inverse: true, .. }) {
                self.compute_complement(&base)
            } else {
                base.clone()
            };
            Term { value, formula, get_factor_base: base, factor }
        };
        Some([term(Operand::Source, source, BlendOp::RevSubtract), term(Operand::Destination, dest, BlendOp::Subtract)])
    }

    fn get_factor_base(&self, formula: FactorFormula, operands: &Operands) -> IntervalBatch {
        match formula {
            FactorFormula::Zero => splat_constant(0.0),
            FactorFormula::One => splat_constant(1.0),
            FactorFormula::Saturate => {
                let source = operands.get((Operand::Source, ALPHA));
                let room = self.compute_complement(operands.get((Operand::Destination, ALPHA)));
                let cap = if self.interpretation.caps_saturate { 1.0 } else { f64::INFINITY };
                // **Saturate NaN.** FS 3.1.3.1 has min drop a NaN operand, and FS 17.5 has every NaN propagate.
                lanewise!(|source, room| Interval {
                    nan: source.nan | room.nan,
                    ..source.min(room).clamp(f64::NEG_INFINITY, cap)
                })
            }
            FactorFormula::Of { operand, alpha, inverse } => {
                let x = operands.get((operand, if alpha { ALPHA } else { self.rules.index }));
                // `min(1 - x, 1)` equals `1 - max(x, 0)`.
                if inverse && self.interpretation.clamps_factors { lanewise!(|x| x.clamp(0.0, 1.0)) } else { x.clone() }
            }
        }
    }

    fn compute_complement(&self, x: &IntervalBatch) -> IntervalBatch {
        self.precision.add_rounded(&splat_constant(1.0), &lanewise!(|x| -x))
    }

    fn multiply_intervals(&self, a: &IntervalBatch, b: &IntervalBatch) -> IntervalBatch {
        self.allow_denormal_flush(self.precision.multiply_rounded(a, b))
    }

    fn add_intervals(&self, a: &IntervalBatch, b: &IntervalBatch) -> IntervalBatch {
        self.allow_denormal_flush(self.precision.add_rounded(a, b))
    }

    fn allow_denormal_flush(&self, values: IntervalBatch) -> IntervalBatch {
        if self.interpretation.denormals == Denormals::Kept {
            values
        } else {
            lanewise!(|values| values.hull_with(values.flush_denormals()))
        }
    }

    /// **Reordering** (FS 17.5; policy for the other APIs): `plain`, and what the same sum may give in another order.
    /// Policy: only where the operands are finite.
    fn with_reorderings(&self, plain: IntervalBatch, operands: &Operands, source: &Term, dest: &Term) -> IntervalBatch {
        let Some(reordered) = self.compute_reorderings(source, dest) else { return plain };
        let mut reordered = operands.0.iter().fold(reordered, |reordered, (_, operand)| {
            lanewise!(|reordered, operand| reordered.select_if(operand.is_finite(), Interval::EMPTY))
        });
        if self.rules.profile.reordering_keeps_identities {
            let kept = select_unchanged_term(source, dest);
            reordered = lanewise!(|reordered, plain, kept| Interval::EMPTY
                .select_if(kept.is_finite() | plain.equals_value(0.0), reordered));
        }
        lanewise!(|plain, reordered| plain.hull_with(reordered))
    }

    /// Multiplied out, the blend is a sum of up to four parts. They may be added in any pairing, and a base that both
    /// factors share may be factored out.
    fn compute_reorderings(&self, source: &Term, dest: &Term) -> Option<IntervalBatch> {
        let index = self.rules.index;
        let inputs = |term: &Term| iter_factor_inputs(term.formula, index);
        let shared = inputs(source).next().is_some() && inputs(source).eq(inputs(dest));
        let any_inverse = source.is_inverse() || dest.is_inverse();
        if !shared && !any_inverse {
            return None;
        }
        let add = |a: &Option<IntervalBatch>, b: &Option<IntervalBatch>| match (a, b) {
            (Some(a), Some(b)) => Some(self.add_intervals(a, b)),
            _ => a.as_ref().or(b.as_ref()).cloned(),
        };
        let ((source_whole, source_scaled), (dest_whole, dest_scaled)) =
            (source.expand_inverse_factor(), dest.expand_inverse_factor());
        let wholes = add(&source_whole, &dest_whole);
        let mut orders = Vec::new();
        if any_inverse {
            let source_part = Some(self.multiply_intervals(&source_scaled, &source.get_factor_base));
            let dest_part = Some(self.multiply_intervals(&dest_scaled, &dest.get_factor_base));
            orders.push(add(&add(&source_whole, &source_part), &add(&dest_whole, &dest_part)));
            orders.push(add(&add(&source_whole, &dest_part), &add(&dest_whole, &source_part)));
            orders.push(add(&wholes, &add(&source_part, &dest_part)));
        }
        // Where factors clamp, x and 1 - x no longer have the same base.
        if shared && source.get_factor_base == dest.get_factor_base {
            orders.push(add(
                &wholes,
                &Some(
                    self.multiply_intervals(&self.add_intervals(&source_scaled, &dest_scaled), &source.get_factor_base),
                ),
            ));
        }
        if shared && source.is_inverse() && dest.is_inverse() {
            orders.push(Some(self.multiply_intervals(&self.add_intervals(&source.value, &dest.value), &source.factor)));
        }
        orders.into_iter().flatten().reduce(|a, b| lanewise!(|a, b| a.hull_with(b)))
    }
}

fn splat_constant(value: f64) -> IntervalBatch {
    IntervalBatch::from_fn(|_| Interval::from_value(value))
}

fn select_unchanged_term(source: &Term, dest: &Term) -> IntervalBatch {
    let (s, fs, d, fd) = (&source.value, &source.factor, &dest.value, &dest.factor);
    lanewise!(|s, fs, d, fd| {
        let numbers = !(s.nan | fs.nan | d.nan | fd.nan);
        let only_source = numbers & fs.equals_value(1.0) & (fd.equals_value(0.0) | d.equals_value(0.0));
        let only_dest = numbers & fd.equals_value(1.0) & (fs.equals_value(0.0) | s.equals_value(0.0));
        s.select_if(only_source, d.select_if(only_dest, Interval::NUMBERS))
    })
}
