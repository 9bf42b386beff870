//! Finds the numeric models that reproduce a device's results, and the properties that they have in common.

use std::hash::Hash;

use blendcheck_faulty::{Model, Numerics};
use blendcheck_oracle::Encoding;
use itertools::Itertools;
use rayon::prelude::*;

use super::context::Observation;
use super::properties::Measurement;

/// The best model may have one mismatch per this many results, because no model reproduces a real device exactly.
const RESULTS_PER_MISMATCH: usize = 32;
/// Another model is rejected once it has twice the best model's mismatches, plus this margin.
const MISMATCH_MARGIN: usize = 6;

/// The models that the observations do not reject.
pub(super) struct FittedModels(pub Vec<Numerics>);

impl FittedModels {
    /// Fits `candidates` to `observations`. No model fits if an observation is `None`, which means that its job failed.
    pub(super) fn new(candidates: Vec<Numerics>, observations: &[Option<Observation>], encoding: Encoding) -> Self {
        let Some(observations) = observations.iter().map(Option::as_ref).collect::<Option<Vec<_>>>() else {
            return Self(Vec::new());
        };
        let result_count: usize = observations.iter().map(|observation| observation.codes.len()).sum();
        let max_mismatch_count = result_count / RESULTS_PER_MISMATCH;
        let count_mismatches = |&numerics: &Numerics| {
            let model = Model::new(numerics);
            let distances = observations.iter().flat_map(|observation| observation.iter_distances(&model, encoding));
            // Counting stops where the model would be rejected against any acceptable best model.
            distances.filter(|&distance| distance > 0).take(compute_rejection_count(max_mismatch_count)).count()
        };
        let mismatch_counts: Vec<_> = candidates.par_iter().map(count_mismatches).collect();
        let Some(&best_count) = mismatch_counts.iter().min().filter(|&&count| count <= max_mismatch_count) else {
            return Self(Vec::new());
        };
        let scored = candidates.into_iter().zip(mismatch_counts);
        Self(
            scored
                .filter(|&(_, count)| count < compute_rejection_count(best_count))
                .map(|(numerics, _)| numerics)
                .collect(),
        )
    }

    /// Combines the values of one property over all fitted models. `get_property` returns `None` if it does not apply.
    pub(super) fn measure_property<T: Copy + Eq + Hash>(
        &self,
        get_property: impl Fn(&Numerics) -> Option<T>,
    ) -> Measurement<T> {
        match self.0.iter().map(get_property).unique().collect_vec()[..] {
            [None] => Measurement::NotApplicable,
            [Some(value)] => Measurement::Determined(value),
            [Some(first), Some(second)] => Measurement::Ambiguous(first, second),
            _ => Measurement::Inconclusive,
        }
    }
}

const fn compute_rejection_count(best_mismatch_count: usize) -> usize {
    2 * best_mismatch_count + MISMATCH_MARGIN
}
