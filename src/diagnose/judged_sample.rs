//! The judged channels of one sample, and how well a catalogue entry predicts the runner's output for them.

use std::borrow::Cow;
use std::collections::HashMap;

use blendcheck_faulty::{
    Category, Conformance, Model, ModelEntry, Numerics, add_sibling_samples, cover_ambiguous_samples, get_catalogue,
};
use blendcheck_oracle::{
    ChannelResult, Job, Profile, Rules, Target, Verdict, compute_expected_channels, judge_outputs,
};
use blendcheck_reports::Sample;
use itertools::Itertools;

use super::error_class::{ErrorClass, PixelTraces, ValueFlags};
use super::predicate::DrawTargetState;
use super::thresholds::{
    MAX_COARSE_SET_WIDTH, MAX_CONTRADICTED_CHANNELS, MAX_CONTRADICTED_CHANNELS_FOR_STATE_CHANGE,
    MAX_RELATIVE_SET_WIDTH, MAX_REMAINING_ERROR, MIN_ESTIMATED_MATCHES, MIN_MATCH_TOLERANCE,
};
use crate::results::{select_pixels, select_representative_pixels};

/// One judged channel of one pixel.
pub(crate) struct JudgedChannel {
    pub target: usize,
    pub pixel: usize,
    pub expected: ChannelResult,
    pub actual: u32,
    pub is_wrong: bool,
    pub flags: ValueFlags,
    /// The index of the cause that explains a wrong channel.
    pub cause_index: Option<usize>,
}

impl JudgedChannel {
    pub(crate) fn is_unexplained(&self) -> bool {
        self.is_wrong && self.cause_index.is_none()
    }

    pub(crate) fn classify_error(&self) -> ErrorClass {
        ErrorClass::from_channel(self.flags, &self.expected, self.actual)
    }

    /// Whether `predicted` is within the permitted set's width of the actual code, and clearly closer to it than the
    /// reference code is. Integers match only exactly.
    fn is_inexact_match(&self, predicted: u32) -> bool {
        let ChannelResult { encoding, code, permitted, .. } = &self.expected;
        if !encoding.is_fixed_point() && !encoding.is_float() {
            return false;
        }
        let mut tolerance = MIN_MATCH_TOLERANCE;
        for (first, last) in permitted.iter().flat_map(|set| set.iter_runs()) {
            tolerance = tolerance.max(encoding.measure_distance(first, last));
        }
        let remaining_error = encoding.measure_distance(predicted, self.actual);
        let reference_error = encoding.measure_distance(*code, self.actual);
        remaining_error <= tolerance
            && !MAX_REMAINING_ERROR.is_exceeded_by(remaining_error as usize, reference_error as usize)
    }

    /// Estimates whether one permitted set can contain both `predicted` and the actual code, ignoring cancellation.
    fn may_share_permitted_set(&self, predicted: u32) -> bool {
        let encoding = self.expected.encoding;
        let [predicted_value, actual_value] = [predicted, self.actual].map(|code| encoding.decode(code));
        let max_width = predicted_value.abs().max(actual_value.abs()).max(1.0) * MAX_RELATIVE_SET_WIDTH;
        // The comparison is false for NaN, so a NaN is left to the exact test.
        let exceeds_width = (predicted_value - actual_value).abs() > max_width;
        !exceeds_width || encoding.measure_distance(predicted, self.actual) <= MAX_COARSE_SET_WIDTH
    }
}

/// An accepted catalogue entry that is assumed to affect a sample.
#[derive(Clone, Copy)]
struct AppliedFault {
    cause_index: usize,
    entry: &'static ModelEntry,
    fit: ModelFit,
}

/// The judged channels of one sample, and the faults found in it so far.
pub(crate) struct JudgedSample<'a> {
    pub sample: &'a Sample,
    /// The sample's job, reduced to the pixels in `channels`.
    pub job: Cow<'a, Job>,
    pub channels: Vec<JudgedChannel>,
    applied_faults: Vec<AppliedFault>,
    rules: Rules,
}

/// The effect of adding one entry to a sample's applied faults.
#[derive(Default)]
pub(crate) struct FitResult {
    /// The indices of the unexplained channels that the entry matches.
    pub matched_channels: Vec<usize>,
    /// The number of `matched_channels` that it predicts bit for bit.
    pub exact_count: usize,
    /// The number of unexplained channels for which it predicts a different wrong code.
    pub mismatch_count: usize,
    /// The number of correct or explained channels that it would have changed.
    pub contradiction_count: usize,
    changes_blend_state: bool,
}

/// A model's outputs before and after `entry` is added to it.
struct Prediction {
    entry: &'static ModelEntry,
    before: Vec<Vec<u8>>,
    after: Vec<Vec<u8>>,
    /// Whether the model rewrites the job before blending it.
    is_rewritten: bool,
}

/// How an entry's prediction relates to one sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ModelFit {
    /// The sample has the wrong codes that the entry predicts.
    Match,
    /// The predicted channels are wrong, but with other codes. A second fault may be present.
    Mismatch,
    /// Channels are correct that the entry predicts to be wrong.
    Contradiction,
    /// The entry predicts no wrong channel.
    NoEffect,
}

impl FitResult {
    pub(crate) fn classify_fit(&self) -> ModelFit {
        let match_count = self.matched_channels.len();
        let limit = if self.changes_blend_state {
            MAX_CONTRADICTED_CHANNELS_FOR_STATE_CHANGE
        } else {
            MAX_CONTRADICTED_CHANNELS
        };
        if limit.is_exceeded_by(self.contradiction_count, match_count + self.mismatch_count) {
            ModelFit::Contradiction
        } else if self.mismatch_count > match_count {
            ModelFit::Mismatch
        } else if match_count > 0 {
            ModelFit::Match
        } else {
            ModelFit::NoEffect
        }
    }

    pub(crate) fn is_match(&self) -> bool {
        self.classify_fit() == ModelFit::Match
    }

    fn compute_score(&self) -> (isize, usize) {
        (self.matched_channels.len().cast_signed() - self.contradiction_count.cast_signed(), self.exact_count)
    }

    /// Returns the result with the higher score, or `self` on a tie.
    fn select_better(self, other: Self) -> Self {
        if other.compute_score() > self.compute_score() { other } else { self }
    }
}

/// Builds the reference model of `rules` with `entries` applied.
pub(crate) fn build_model(rules: Rules, entries: impl IntoIterator<Item = &'static ModelEntry>) -> Model {
    let numerics = Numerics { clamp_factors: rules.profile.reference_clamps_factors(), ..Numerics::REFERENCE };
    Model { numerics, entries: entries.into_iter().collect() }
}

/// The number of blend operations per pixel of `job`.
pub(crate) fn compute_job_complexity(job: &Job) -> usize {
    job.draws.len() * job.targets.len()
}

/// The pixels of the flat `job` that have a wrong channel, and differ from their initial value in some target.
fn list_overwritten_wrong_pixels(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> Vec<usize> {
    let is_overwritten = |&pixel: &usize| {
        let mut targets = job.targets.iter().zip(outputs);
        targets.any(|(Target { format, bytes }, output)| {
            format.read_codes(bytes, pixel) != format.read_codes(output, pixel)
        })
    };
    let wrong_channels = judge_outputs(job, rules, outputs).wrong_channels;
    wrong_channels.into_iter().map(|channel| channel.pixel).filter(is_overwritten).collect()
}

impl<'a> JudgedSample<'a> {
    /// Judges `sample`, which must have outputs. Unless it is an excerpt, only representative pixels are judged.
    pub(crate) fn new(sample: &'a Sample, rules: Rules) -> Self {
        let (mut job, outputs) = if sample.excerpt {
            (Cow::Borrowed(&sample.job), Cow::Borrowed(&sample.outputs))
        } else {
            let wrong_channels = judge_outputs(&sample.job, rules, &sample.outputs).wrong_channels;
            let pixels = select_representative_pixels(&wrong_channels, 0..sample.job.pixels());
            let excerpt = select_pixels(sample, &add_sibling_samples(&sample.job, &pixels));
            (Cow::Owned(excerpt.job), Cow::Owned(excerpt.outputs))
        };
        if job.draws.iter().any(|draw| draw.uses_alpha_to_coverage()) {
            let pixels = list_overwritten_wrong_pixels(&job, rules, &outputs);
            cover_ambiguous_samples(job.to_mut(), &pixels);
        }
        let mut channels = Vec::new();
        for (target, format) in job.iter_formats().enumerate() {
            for (pixel, results) in compute_expected_channels(&job, rules, target).into_iter().enumerate() {
                let traces = PixelTraces::new(&job, rules.profile, target, pixel);
                let codes = format.read_codes(&outputs[target], pixel);
                for expected in results.into_iter().filter(|result| result.permitted.is_ok()) {
                    let actual = codes[expected.index];
                    let flags = ValueFlags::from_traces(&traces, expected.index);
                    let is_wrong = expected.classify_code(actual) == Verdict::Wrong;
                    channels.push(JudgedChannel {
                        target,
                        pixel,
                        expected,
                        actual,
                        is_wrong,
                        flags,
                        cause_index: None,
                    });
                }
            }
        }
        Self { sample, job, channels, applied_faults: Vec::new(), rules }
    }

    pub(crate) fn iter_unexplained_channels(&self) -> impl Iterator<Item = &JudgedChannel> {
        self.channels.iter().filter(|channel| channel.is_unexplained())
    }

    pub(crate) fn has_unexplained_channels(&self) -> bool {
        self.channels.iter().any(JudgedChannel::is_unexplained)
    }

    /// Returns the most general error class among the unexplained channels.
    pub(crate) fn classify_unexplained_error(&self) -> Option<ErrorClass> {
        self.iter_unexplained_channels().map(JudgedChannel::classify_error).min()
    }

    /// Returns the state of every draw on every target that has a wrong channel.
    pub(crate) fn list_failing_states(&self) -> Vec<DrawTargetState> {
        let targets = self.channels.iter().filter(|channel| channel.is_wrong).map(|channel| channel.target).dedup();
        targets.flat_map(|target| DrawTargetState::iter_draws(&self.job, target)).collect()
    }

    /// Returns the cause index of the first applied fault that has an effect on this sample.
    pub(crate) fn find_primary_cause(&self) -> Option<usize> {
        self.applied_faults.iter().find(|fault| fault.fit != ModelFit::NoEffect).map(|fault| fault.cause_index)
    }

    /// Returns the indices of the causes that explain a channel, or else the primary cause.
    pub(crate) fn list_causes(&self) -> Vec<usize> {
        let causes = self.channels.iter().filter_map(|channel| channel.cause_index).unique().collect_vec();
        if causes.is_empty() { self.find_primary_cause().into_iter().collect() } else { causes }
    }

    /// Whether the cause at `cause_index` explains a channel.
    pub(crate) fn has_cause(&self, cause_index: usize) -> bool {
        self.channels.iter().any(|channel| channel.cause_index == Some(cause_index))
    }

    /// Adds `entry` to the applied faults and assigns it its matched channels, unless `result` is a contradiction.
    pub(crate) fn apply_cause(&mut self, cause_index: usize, entry: &'static ModelEntry, result: &FitResult) {
        // With several draws, a wrong sample does not show which of them covered it under alpha-to-coverage. Its value
        // cannot be predicted, and it is attributed to a fault that was accepted on other samples and fails this job.
        let has_unknown_coverage =
            self.job.draws.len() > 1 && self.job.draws.iter().any(|draw| draw.uses_alpha_to_coverage());
        if has_unknown_coverage && build_model(self.rules, [entry]).predicts_failure(&self.job, self.rules) {
            self.applied_faults.push(AppliedFault { cause_index, entry, fit: ModelFit::Match });
            for channel in self.channels.iter_mut().filter(|channel| channel.is_unexplained()) {
                channel.cause_index = Some(cause_index);
            }
            return;
        }
        // An entry without effect on the reference can still have one on a less precise legal blender.
        let should_refit = result.classify_fit() == ModelFit::NoEffect && self.has_unexplained_channels();
        let refit = should_refit.then(|| self.fit_on_applied_faults(entry, true)).filter(FitResult::is_match);
        let result = refit.as_ref().unwrap_or(result);
        let fit = result.classify_fit();
        if fit != ModelFit::Contradiction && entry.may_affect_job(&self.job) {
            self.applied_faults.push(AppliedFault { cause_index, entry, fit });
            for &index in &result.matched_channels {
                self.channels[index].cause_index = Some(cause_index);
            }
        }
    }

    /// Reverts [`apply_cause`](Self::apply_cause).
    pub(crate) fn remove_cause(&mut self, cause_index: usize) {
        self.applied_faults.retain(|fault| fault.cause_index != cause_index);
        for channel in &mut self.channels {
            channel.cause_index.take_if(|index| *index == cause_index);
        }
    }

    /// Measures how well `entry`, added to the applied faults, predicts the unexplained channels.
    pub(crate) fn fit_entry(&self, entry: &'static ModelEntry) -> FitResult {
        self.fit_on_applied_faults(entry, false)
    }

    /// With `is_exhaustive`, the legal blenders are tried even if `entry` has no effect on the reference.
    fn fit_on_applied_faults(&self, entry: &'static ModelEntry, is_exhaustive: bool) -> FitResult {
        if !entry.may_affect_job(&self.job) {
            return FitResult::default();
        }
        let all_entries = self.applied_faults.iter().map(|fault| fault.entry).collect_vec();
        let result = self.fit_on_legal_blenders(&all_entries, entry, is_exhaustive);
        // An applied fault that did not match may be absent from this sample, so also fit without those.
        let matched_faults = self.applied_faults.iter().filter(|fault| fault.fit == ModelFit::Match);
        let matched_entries = matched_faults.map(|fault| fault.entry).collect_vec();
        if matched_entries.len() == all_entries.len() {
            return result;
        }
        result.select_better(self.fit_on_legal_blenders(&matched_entries, entry, is_exhaustive))
    }

    /// Returns the best fit of `entry` after `applied`, on the reference or on one legal blender.
    fn fit_on_legal_blenders(
        &self,
        applied: &[&'static ModelEntry],
        entry: &'static ModelEntry,
        is_exhaustive: bool,
    ) -> FitResult {
        let mut best = self.fit_on_model(build_model(self.rules, applied.iter().copied()), entry);
        // A rewritten job has permitted sets, which cover every legal blender at once. Changed arithmetic has none, so
        // each legal blender is tried until the fit is perfect.
        let changes_arithmetic = entry.changes_arithmetic() || applied.iter().any(|entry| entry.changes_arithmetic());
        let has_effect = is_exhaustive || !best.matched_channels.is_empty() || best.mismatch_count > 0;
        if !changes_arithmetic || !has_effect || self.rules.profile == Profile::Exact {
            return best;
        }
        let variations = get_catalogue().iter().take_while(|base| base.category == Category::Permitted);
        for base in variations.filter(|base| base.conformance == Conformance::Legal && base.may_affect_job(&self.job)) {
            if best.contradiction_count == 0 && best.exact_count == self.iter_unexplained_channels().count() {
                break;
            }
            let model = build_model(self.rules, [base].into_iter().chain(applied.iter().copied()));
            best = best.select_better(self.fit_on_model(model, entry));
        }
        best
    }

    fn fit_on_model(&self, base_model: Model, entry: &'static ModelEntry) -> FitResult {
        let before = base_model.blend(&self.job);
        let model = base_model.with(entry);
        let rewritten_job = model.rewrite_job(&self.job);
        let after = model.blend_rewritten(&self.job, &rewritten_job);
        if after == before && !entry.changes_state() {
            return FitResult::default();
        }
        let prediction = Prediction { entry, before, after, is_rewritten: matches!(rewritten_job, Cow::Owned(_)) };
        // Permitted sets are expensive to compute, so an estimate rejects most entries first.
        let estimate = self.score_prediction(&prediction, JudgedChannel::may_share_permitted_set);
        if !prediction.is_rewritten {
            return estimate;
        }
        if estimate.classify_fit() == ModelFit::Contradiction
            || !MIN_ESTIMATED_MATCHES.is_reached_by(estimate.matched_channels.len(), estimate.mismatch_count)
        {
            return FitResult { matched_channels: Vec::new(), exact_count: 0, ..estimate };
        }
        let mut expected_by_target = HashMap::new();
        self.score_prediction(&prediction, |channel, predicted| {
            let expected = expected_by_target
                .entry(channel.target)
                .or_insert_with(|| compute_expected_channels(&rewritten_job, self.rules, channel.target));
            expected[channel.pixel]
                .iter()
                .filter(|result| result.index == channel.expected.index)
                .flat_map(|result| &result.permitted)
                .any(|set| set.contains(channel.actual) && set.contains(predicted))
        })
    }

    /// `shares_permitted_set` tests whether the rewritten job permits both a channel's actual code and the predicted one.
    fn score_prediction(
        &self,
        prediction: &Prediction,
        mut shares_permitted_set: impl FnMut(&JudgedChannel, u32) -> bool,
    ) -> FitResult {
        let Prediction { entry, ref before, ref after, is_rewritten } = *prediction;
        // A rewritten job can have the same reference code and a wider permitted set, so it can explain a channel
        // whose prediction is unchanged.
        let may_widen_sets = is_rewritten && !entry.changes_arithmetic();
        let mut result = FitResult { changes_blend_state: entry.changes_state(), ..FitResult::default() };
        for (index, channel) in self.channels.iter().enumerate() {
            let JudgedChannel { target, pixel, ref expected, actual, .. } = *channel;
            let format = self.job.targets[target].format;
            let [predicted, previous] =
                [after, before].map(|outputs| format.read_codes(&outputs[target], pixel)[expected.index]);
            let predicts_wrong = expected.classify_code(predicted) == Verdict::Wrong;
            let is_changed = expected.encoding.measure_distance(predicted, previous) != 0;
            let is_affected = is_changed || may_widen_sets && channel.is_unexplained();
            if !is_affected || !predicts_wrong && !channel.is_wrong {
                continue;
            }
            let is_exact = expected.encoding.measure_distance(predicted, actual) == 0;
            let is_match = is_changed && (is_exact || predicts_wrong && channel.is_inexact_match(predicted))
                || is_rewritten && shares_permitted_set(channel, predicted);
            match (channel.is_unexplained(), is_match) {
                (true, true) => {
                    result.matched_channels.push(index);
                    result.exact_count += usize::from(is_exact);
                }
                (true, false) => result.mismatch_count += usize::from(predicts_wrong && is_changed),
                (false, false) => result.contradiction_count += 1,
                (false, true) => {}
            }
        }
        result
    }
}
