//! Finds the catalogue entries that explain the wrong channels, by greedy search: each round accepts the entry that
//! explains the most channels that are still unexplained.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use blendcheck_faulty::{Conformance, ModelEntry, get_catalogue};
use blendcheck_oracle::{Format, Job, Rules, StateId, judge_outputs};
use blendcheck_reports::sample_evenly;
use itertools::Itertools;
use rayon::prelude::*;

use super::error_class::ErrorClass;
use super::judged_sample::{FitResult, JudgedSample, ModelFit, build_model, compute_job_complexity};
use super::thresholds::{
    MAX_COUNTEREXAMPLES, MAX_EVALUATIONS_PER_ROUND, MAX_MODEL_CAUSES, MAX_PASSING_STATES_CHECKED,
    MAX_ROUNDS_WITHOUT_PROGRESS, MAX_SIMPLE_JOB_COMPLEXITY, MIN_CHANNEL_COUNT, MIN_CLASS_COVERAGE,
    MIN_CLASS_COVERAGE_ON_MATCHED_FORMATS, MIN_PRUNING_SCORE, MIN_STATE_COUNT, PRUNING_SAMPLE_COUNTS, SEEDS_PER_ROUND,
};
use crate::results::{build_state, build_synthetic_job};

/// Catalogue entries that explain the same wrong channels equally well, the most likely first.
pub(crate) type EquivalentModels = Vec<&'static ModelEntry>;

/// The entries that the search accepted for one group of wrong channels.
pub(crate) struct ModelCause {
    pub models: EquivalentModels,
    /// Whether many states pass that the first model fails, even on the formats that it matches.
    pub is_partly_contradicted: bool,
}

/// Returns the causes, and sets the cause index of the channels that they explain. The `passing` states are possible
/// counterexamples.
pub(crate) fn find_causes(samples: &mut [JudgedSample<'_>], passing: &[StateId], rules: Rules) -> Vec<ModelCause> {
    let mut causes: Vec<ModelCause> = Vec::new();
    // The indices of seeds that no entry matches, and of seeds whose matching entries were all rejected.
    let (mut unmatched_seeds, mut rejected_seeds) = (HashSet::new(), HashSet::new());
    let mut evaluated_names = HashSet::new();
    let mut rounds_without_progress = 0;
    while causes.len() < MAX_MODEL_CAUSES && rounds_without_progress < MAX_ROUNDS_WITHOUT_PROGRESS {
        // Testing every entry on every sample is too slow. So a round tests every entry on a few seed samples, prunes
        // the matching ones on larger subsets, and evaluates only the remainder on all samples.
        let seeds = select_seeds(samples, &(&unmatched_seeds | &rejected_seeds));
        if seeds.is_empty() {
            break;
        }
        let candidates = find_candidates(samples, &seeds, &causes, rules);
        let mut accepted = Vec::new();
        for _ in 0..MAX_EVALUATIONS_PER_ROUND {
            let remaining = candidates.iter().copied().filter(|entry| !evaluated_names.contains(&entry.name)).collect();
            for entry in prune_candidates(remaining, samples, &seeds) {
                evaluated_names.insert(&entry.name);
                accepted.extend(evaluate_candidate(entry, samples, passing, rules));
            }
            if !accepted.is_empty() {
                break;
            }
        }
        // Among equal scores, the entry that can affect the fewest passing states is the most specific.
        accepted.sort_by_key(|candidate| (Reverse(candidate.score), candidate.affected_passing_count));
        let Some(best) = accepted.first() else {
            let used_seeds = if candidates.is_empty() { &mut unmatched_seeds } else { &mut rejected_seeds };
            used_seeds.extend(seeds);
            rounds_without_progress += 1;
            continue;
        };
        let cause_index = causes.len();
        best.apply_to_samples(cause_index, samples);
        let models = accepted.iter().filter(|other| other.is_equivalent_to(best)).map(|other| other.entry).collect();
        causes.push(ModelCause { models, is_partly_contradicted: !best.is_consistent_on_matched_formats });
        // The unexplained channels have changed, so rejected seeds and entries are eligible again.
        unmatched_seeds.retain(|&seed| !samples[seed].has_cause(cause_index));
        rejected_seeds.clear();
        evaluated_names.clear();
        rounds_without_progress = 0;
    }
    causes
}

/// Returns the indices of unexplained samples, excluding `used_seeds`, that cover as many error classes as possible.
fn select_seeds(samples: &[JudgedSample<'_>], used_seeds: &HashSet<usize>) -> Vec<usize> {
    let mut strata: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, sample) in samples.iter().enumerate().filter(|(index, _)| !used_seeds.contains(index)) {
        if let Some(error_class) = sample.classify_unexplained_error() {
            let is_complex = compute_job_complexity(&sample.job) > MAX_SIMPLE_JOB_COMPLEXITY;
            strata.entry((is_complex, error_class)).or_default().push(index);
        }
    }
    // Round-robin over the strata, simple jobs first. Each used seed of an error class lowers that class's priority.
    let used_counts = used_seeds.iter().filter_map(|&index| samples[index].classify_unexplained_error()).counts();
    let mut ranked = Vec::new();
    for ((_, error_class), indices) in &strata {
        let first_rank = used_counts.get(error_class).copied().unwrap_or_default();
        ranked.extend((first_rank..).zip(sample_evenly(indices, SEEDS_PER_ROUND).copied()));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, index)| index).take(SEEDS_PER_ROUND).collect()
}

/// Returns the catalogue entries that match at least one of `seeds` and are not already in `causes`.
fn find_candidates(
    samples: &[JudgedSample<'_>],
    seeds: &[usize],
    causes: &[ModelCause],
    rules: Rules,
) -> Vec<&'static ModelEntry> {
    get_catalogue()
        .par_iter()
        .filter(|&entry| {
            entry.conformance != Conformance::Equivalent && !causes.iter().any(|cause| cause.models[0] == entry)
        })
        .filter(|&entry| seeds.iter().any(|&seed| can_cause_failure(entry, &samples[seed], rules)))
        .collect()
}

fn can_cause_failure(entry: &'static ModelEntry, sample: &JudgedSample<'_>, rules: Rules) -> bool {
    // An entry that `rules` permit can improve the fit of another entry, but is not a cause by itself.
    sample.fit_entry(entry).is_match()
        && (entry.conformance == Conformance::Forbidden || predicts_failure(entry, &sample.job, rules))
}

/// Keeps the `candidates` that score close to the best one on increasingly large subsets of the unexplained samples.
fn prune_candidates(
    mut candidates: Vec<&'static ModelEntry>,
    samples: &[JudgedSample<'_>],
    seeds: &[usize],
) -> Vec<&'static ModelEntry> {
    let unexplained = samples.iter().positions(JudgedSample::has_unexplained_channels).collect_vec();
    for sample_count in PRUNING_SAMPLE_COUNTS {
        let subset =
            sample_evenly(&unexplained, sample_count).chain(seeds).unique().map(|&index| &samples[index]).collect_vec();
        let scores: Vec<_> = candidates.par_iter().map(|entry| count_matched_channels(entry, &subset)).collect();
        let best_score = scores.iter().copied().max().unwrap_or_default();
        let scored = candidates.into_iter().zip(scores);
        candidates = scored
            .filter(|&(_, score)| MIN_PRUNING_SCORE.is_reached_by(score, best_score))
            .map(|(entry, _)| entry)
            .collect();
    }
    candidates
}

fn count_matched_channels(entry: &'static ModelEntry, samples: &[&JudgedSample<'_>]) -> usize {
    let results = samples.iter().map(|sample| sample.fit_entry(entry));
    results.filter(FitResult::is_match).map(|result| result.matched_channels.len()).sum()
}

/// The result of fitting one entry to every sample.
struct CandidateEvaluation {
    entry: &'static ModelEntry,
    /// One result per sample.
    results: Vec<FitResult>,
    /// The formats of the samples that the entry matches. A driver can have separate code for some formats.
    matched_formats: HashSet<Format>,
    /// Whether the fault is absent from other formats.
    is_format_specific: bool,
    /// Whether `matched_formats` have few counterexamples.
    is_consistent_on_matched_formats: bool,
    score: CandidateScore,
    /// The number of passing states that the entry can affect.
    affected_passing_count: usize,
}

/// Compared field by field, and greater is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct CandidateScore {
    matched_channel_count: usize,
    /// Contradicted and mismatched channels, plus counterexample states.
    conflict_count: Reverse<usize>,
    exact_channel_count: usize,
}

/// Evaluates `entry` against all `samples` and the `passing` states. Returns `None` if it is rejected.
fn evaluate_candidate(
    entry: &'static ModelEntry,
    samples: &[JudgedSample<'_>],
    passing: &[StateId],
    rules: Rules,
) -> Option<CandidateEvaluation> {
    let results: Vec<FitResult> = samples.par_iter().map(|sample| sample.fit_entry(entry)).collect();
    let mut score = CandidateScore::default();
    let mut match_count = 0;
    let mut matched_formats = HashSet::new();
    let mut mismatch_formats = Vec::new();
    // The format of each state that should have failed under `entry`, and the number of states that it represents.
    let mut counterexamples = Vec::new();
    for (judged, result) in samples.iter().zip(&results) {
        let format = judged.sample.name.format;
        score.conflict_count.0 += result.contradiction_count + result.mismatch_count;
        match result.classify_fit() {
            ModelFit::Match => {
                match_count += 1;
                matched_formats.insert(format);
                score.matched_channel_count += result.matched_channels.len();
                score.exact_channel_count += result.exact_count;
            }
            ModelFit::Mismatch => mismatch_formats.push(format),
            ModelFit::Contradiction => counterexamples.push((format, 1)),
            ModelFit::NoEffect => {}
        }
    }

    let affected_passing = passing.iter().filter(|name| may_affect_state(entry, name)).collect_vec();
    let weight = affected_passing.len().div_ceil(MAX_PASSING_STATES_CHECKED);
    for name in sample_evenly(&affected_passing, MAX_PASSING_STATES_CHECKED) {
        if predicts_failure(entry, &build_synthetic_job(name), rules) {
            counterexamples.push((name.format, weight));
        }
    }
    let (mut on_matched_formats, mut on_other_formats) = (0, 0);
    for (format, state_count) in counterexamples {
        if matched_formats.contains(&format) {
            on_matched_formats += state_count;
        } else {
            on_other_formats += state_count;
        }
    }
    let counterexample_count = on_matched_formats + on_other_formats;
    score.conflict_count.0 += counterexample_count;

    let is_format_specific = MAX_COUNTEREXAMPLES.is_exceeded_by(on_other_formats, match_count);
    let is_consistent_on_matched_formats = !MAX_COUNTEREXAMPLES.is_exceeded_by(on_matched_formats, match_count);
    let affected_passing_count = affected_passing.len();
    let evaluation = CandidateEvaluation {
        entry,
        results,
        matched_formats,
        is_format_specific,
        is_consistent_on_matched_formats,
        score,
        affected_passing_count,
    };
    let mismatch_count = mismatch_formats.into_iter().filter(|&format| evaluation.applies_to_format(format)).count();
    if match_count == 0 || mismatch_count > match_count {
        return None;
    }
    let is_consistent = !MAX_COUNTEREXAMPLES.is_exceeded_by(counterexample_count, match_count);

    (is_consistent || evaluation.is_accepted_despite_counterexamples(samples)).then_some(evaluation)
}

impl CandidateEvaluation {
    /// Whether an entry with many counterexamples is still accepted.
    fn is_accepted_despite_counterexamples(&self, samples: &[JudgedSample<'_>]) -> bool {
        if self.score.matched_channel_count < MIN_CHANNEL_COUNT {
            return false;
        }
        // Almost any wrong state matches some entry by coincidence. So the entry must match most of the unexplained
        // samples of its error class.
        let Some((error_class, match_count)) = self.find_dominant_error_class(samples) else { return false };
        let class_samples = samples.iter().filter(|sample| sample.classify_unexplained_error() == Some(error_class));
        let class_formats = class_samples.map(|judged| judged.sample.name.format).collect_vec();
        let on_matched_formats = class_formats.iter().filter(|format| self.matched_formats.contains(format)).count();
        let covers_class = match_count >= MIN_STATE_COUNT
            && MIN_CLASS_COVERAGE_ON_MATCHED_FORMATS.is_reached_by(match_count, on_matched_formats)
            && MIN_CLASS_COVERAGE.is_reached_by(match_count, class_formats.len());
        if error_class == ErrorClass::Large {
            covers_class
        } else if self.entry.changes_arithmetic() {
            // Precision and special values are often handled per format.
            covers_class || self.is_consistent_on_matched_formats
        } else {
            // A wrong factor or op would also give large errors on in-range values.
            covers_class && !self.entry.changes_state()
        }
    }

    /// Returns the most frequent error class among the matching samples, and its number of samples.
    fn find_dominant_error_class(&self, samples: &[JudgedSample<'_>]) -> Option<(ErrorClass, usize)> {
        let mut classes = Vec::new();
        for (sample, result) in samples.iter().zip(&self.results).filter(|(_, result)| result.is_match()) {
            classes.extend(result.matched_channels.iter().map(|&index| sample.channels[index].classify_error()).min());
        }
        classes.into_iter().counts().into_iter().max_by_key(|&(error_class, count)| (count, Reverse(error_class)))
    }

    fn applies_to_format(&self, format: Format) -> bool {
        !self.is_format_specific || self.matched_formats.contains(&format)
    }

    fn is_equivalent_to(&self, other: &Self) -> bool {
        let mut pairs = self.results.iter().zip(&other.results);
        self.score == other.score && pairs.all(|(left, right)| left.matched_channels == right.matched_channels)
    }

    fn apply_to_samples(&self, cause_index: usize, samples: &mut [JudgedSample<'_>]) {
        samples.par_iter_mut().zip(&self.results).for_each(|(judged, result)| {
            if self.applies_to_format(judged.sample.name.format) {
                judged.apply_cause(cause_index, self.entry, result);
            }
        });
    }
}

/// Whether `entry` can change the output of the last draw of the state `name`.
pub(crate) fn may_affect_state(entry: &ModelEntry, name: &StateId) -> bool {
    let (state, format) = build_state(name);
    entry.is_enabled_for_name(name) && entry.may_affect_state(&state, [format].into_iter())
}

/// Whether a blender whose only fault is `entry` fails `job`.
pub(crate) fn predicts_failure(entry: &'static ModelEntry, job: &Job, rules: Rules) -> bool {
    let model = build_model(rules, [entry]);
    model.refuses(job) || !judge_outputs(job, rules, &model.blend(job)).wrong_channels.is_empty()
}
