//! Decides whether a model's faults account for a blender's wrong channels.
//!
//! The predicted set of a channel is the union of two parts:
//!
//! - the oracle's intervals for the rewritten job, with the model's loads, clamps, precision and stores, which cover
//!   every legal blender at once;
//! - the exact results of the faults on each legal blender of the catalogue, which cover the faults inside the
//!   blend itself, and the channels that the intervals leave unjudged.
//!
//! A fault applies to every draw of a job or to none. Letting each draw choose would make the next draw's destination
//! an interval from the correct value to the faulty one, and any value in between would be predicted.

use std::borrow::Cow;
use std::collections::HashSet;

use blendcheck_oracle::{
    Format, Job, Profile, Rules, WrongChannel, derive_overridden_sets, judge_outputs, judge_samples,
};
use itertools::{Itertools, iproduct};

use crate::change::Change;
use crate::coverage::iter_coverage_variants;
use crate::format_class::get_widest_bits;
use crate::overrides::ModelOverrides;
use crate::samples::add_sibling_samples;
use crate::storage::convert_code;
use crate::{Conformance, Model, ModelEntry, Numerics, Rounding, get_catalogue};

impl Model {
    /// Those of the `wrong` channels of `outputs` that no legal blender with this model's entries can produce.
    ///
    /// `wrong` comes from [`judge_outputs`]. Each returned `distance` is measured from the predicted set, and is `u32::MAX`
    /// between NaN and a number. The set includes the permitted results, and the results with any one entry removed
    /// or any one entry alone, so a driver that has fixed a fault is still predicted.
    pub fn find_unpredicted_channels(
        &self,
        job: &Job,
        rules: Rules,
        outputs: &[Vec<u8>],
        wrong: &[WrongChannel],
    ) -> Vec<WrongChannel> {
        let entries = self.entries.iter().copied().filter(|entry| entry.may_affect_job(job)).collect_vec();
        if entries.is_empty() {
            return wrong.to_vec();
        }
        if let Some(flat) = judge_samples(job, rules, outputs) {
            let indices = &flat.job.draws[0].options.selection.as_ref().expect("the job is a selection").indices;
            // `judge_outputs` reports the samples that `judge_samples` keeps, whose indices are in ascending order.
            let to_selection = |channel: &WrongChannel| WrongChannel {
                pixel: indices.partition_point(|&index| (index as usize) < channel.pixel),
                ..*channel
            };
            let unpredicted = self.find_unpredicted_channels(
                &flat.job,
                rules,
                &flat.outputs,
                &wrong.iter().map(to_selection).collect_vec(),
            );
            return unpredicted
                .into_iter()
                .map(|channel| WrongChannel { pixel: indices[channel.pixel] as usize, ..channel })
                .collect();
        }
        let model = Self { entries, ..self.with_profile_reference(rules.profile) };
        let mut unpredicted = model.search_each_target(job, rules, outputs, wrong);
        // The oracle inferred alpha-to-coverage without the faults, so it may have chosen wrongly. A sample is predicted
        // if one other choice accounts for all of its wrong channels.
        for variant in iter_coverage_variants(job) {
            if unpredicted.is_empty() {
                break;
            }
            let remaining = model.search_each_target(&variant, rules, outputs, wrong);
            let remaining_pixels: HashSet<usize> = remaining.iter().map(|channel| channel.pixel).collect();
            unpredicted.retain(|channel| remaining_pixels.contains(&channel.pixel));
        }
        unpredicted
    }

    /// Those of the `wrong` channels of the flat `job` that are outside their predicted sets.
    fn search_each_target(
        &self,
        job: &Job,
        rules: Rules,
        outputs: &[Vec<u8>],
        wrong: &[WrongChannel],
    ) -> Vec<WrongChannel> {
        let mut unpredicted = Vec::new();
        for (target, channels) in &wrong.iter().copied().chunk_by(|channel| channel.target) {
            if self.entries.iter().any(|entry| (entry.is_target_undefined)(job, target)) {
                continue;
            }
            let mut search =
                PredictionSearch { job, rules, target, output: &outputs[target], unpredicted: channels.collect() };
            search.apply_model(self);
            unpredicted.extend(search.unpredicted);
        }
        unpredicted
    }

    /// Whether every `wrong` channel is within `max_distance` of its predicted set. Where many are not, this is much
    /// faster than [`find_unpredicted_channels`](Self::find_unpredicted_channels), as it tries a sample first.
    pub fn predicts_all_channels(
        &self,
        job: &Job,
        rules: Rules,
        outputs: &[Vec<u8>],
        wrong: &[WrongChannel],
        max_distance: u32,
    ) -> bool {
        const SAMPLE_SIZE: usize = 16;
        let are_predicted = |channels: &[WrongChannel]| {
            self.find_unpredicted_channels(job, rules, outputs, channels)
                .iter()
                .all(|wrong_channel| wrong_channel.distance <= max_distance)
        };
        let stride = wrong.len() / SAMPLE_SIZE;
        (stride < 2 || are_predicted(&wrong.iter().copied().step_by(stride).collect_vec())) && are_predicted(wrong)
    }

    /// Whether the reference of `rules` with this model's entries refuses `job`, or gives a wrong channel in it.
    pub fn predicts_failure(&self, job: &Job, rules: Rules) -> bool {
        let model = self.with_profile_reference(rules.profile);
        model.refuses(job) || !judge_outputs(job, rules, &model.blend(job)).wrong_channels.is_empty()
    }

    fn with_profile_reference(&self, profile: Profile) -> Self {
        let clamp_factors = self.numerics.clamp_factors || profile.reference_clamps_factors();
        Self { numerics: Numerics { clamp_factors, ..self.numerics }, entries: self.entries.clone() }
    }

    /// The models with one entry removed, then those with one entry alone.
    fn list_partial_models(&self) -> Vec<Self> {
        let count = self.entries.len();
        let sizes = [count - 1, 1].into_iter().filter(|size| (1..count).contains(size)).dedup();
        let subsets = sizes.flat_map(|size| self.entries.iter().copied().combinations(size));
        subsets.map(|entries| Self { entries, numerics: self.numerics }).collect()
    }
}

/// The wrong channels of one target that are not predicted yet, each with its least distance so far.
struct PredictionSearch<'a> {
    job: &'a Job,
    rules: Rules,
    target: usize,
    output: &'a [u8],
    unpredicted: Vec<WrongChannel>,
}

impl PredictionSearch<'_> {
    /// Tries the parts of the predicted set in order of cost, each on the remaining channels.
    fn apply_model(&mut self, model: &Model) {
        let reference = Model::new(model.numerics);
        self.apply_blender(&reference, &model.entries);
        self.apply_intervals(model);
        if self.rules.profile != Profile::Exact && !self.unpredicted.is_empty() {
            for blender in self.list_legal_blenders(model.numerics) {
                self.apply_blender(&blender, &model.entries);
            }
        }
        for partial_model in model.list_partial_models() {
            self.apply_blender(&reference, &partial_model.entries);
            self.apply_intervals(&partial_model);
        }
    }

    /// The job on only the remaining pixels, and for each unpredicted channel its pixel's index in that job.
    fn select_pixels(&self) -> (Job, Vec<usize>) {
        let (mut pixels, mut indices) = (Vec::new(), Vec::new());
        for wrong_channel in &self.unpredicted {
            if pixels.last() != Some(&wrong_channel.pixel) {
                pixels.push(wrong_channel.pixel);
            }
            indices.push(pixels.len() - 1);
        }
        (self.job.select_pixels(&add_sibling_samples(self.job, &pixels)), indices)
    }

    /// Lowers each distance to `measure(index in unpredicted, channel, actual code)`, and removes those that reach 0.
    fn lower_distances(&mut self, mut measure: impl FnMut(usize, &WrongChannel, u32) -> Option<u32>) {
        let format = self.job.targets[self.target].format;
        for (index, wrong_channel) in self.unpredicted.iter_mut().enumerate() {
            let actual = format.read_codes(self.output, wrong_channel.pixel)[wrong_channel.channel];
            wrong_channel.distance = measure(index, wrong_channel, actual)
                .map_or(wrong_channel.distance, |distance| distance.min(wrong_channel.distance));
        }
        self.unpredicted.retain(|wrong_channel| wrong_channel.distance != 0);
    }

    /// Adds the results of `blender` with `faults`, in the channels that the faults change. Elsewhere the result is
    /// the blender's own, which the permitted set has already judged.
    fn apply_blender(&mut self, blender: &Model, faults: &[&'static ModelEntry]) {
        if self.unpredicted.is_empty() {
            return;
        }
        let (job, pixels) = self.select_pixels();
        let (target, format) = (self.target, job.targets[self.target].format);
        let blend = |model: &Model| model.blend_one_target(&job, target);
        let faulty_output = blend(&faults.iter().copied().fold(blender.clone(), Model::with));
        let mut legal_output = None;
        self.lower_distances(|index, wrong_channel, actual| {
            let encoding = format.channels()[wrong_channel.channel]?.encoding;
            let predicted = format.read_codes(&faulty_output, pixels[index])[wrong_channel.channel];
            let distance = Some(encoding.measure_distance(predicted, actual))
                .filter(|&distance| distance < wrong_channel.distance)?;
            let legal = format.read_codes(legal_output.get_or_insert_with(|| blend(blender)), pixels[index])
                [wrong_channel.channel];
            (encoding.measure_distance(predicted, legal) != 0).then_some(distance)
        });
    }

    /// Adds the oracle's sets for the job and the stages as `model` has them. An unjudged channel adds nothing.
    fn apply_intervals(&mut self, model: &Model) {
        if self.unpredicted.is_empty() || self.rules.profile == Profile::Exact {
            return;
        }
        // The sets hold every legal entry already, and an overridden precision would permit any rounding in it.
        let faults = model.entries.iter().copied().filter(|entry| entry.conformance == Conformance::Forbidden);
        let model = Model { numerics: model.numerics, entries: faults.collect() };
        let (job, pixels) = self.select_pixels();
        let mut rewritten = model.rewrite_job(&job);
        // The rewritten format may have another channel in the same bits, as R8 has in place of A8.
        let (channels, rewritten_format) =
            (job.targets[self.target].format.channels(), rewritten.targets[self.target].format);
        let widened = model.widen_target(&rewritten.targets[self.target]);
        let storage_format = widened.as_ref().map(|target| target.format);
        if let Some(target) = widened {
            rewritten.to_mut().targets[self.target] = target;
        }
        let overrides = ModelOverrides::new(&model, &rewritten, self.target);
        if overrides.is_empty() && matches!(rewritten, Cow::Borrowed(_)) {
            return;
        }
        let mut sets = vec![None; self.unpredicted.len()];
        for (rewritten_index, channel) in rewritten_format.iter_stored_channels() {
            let is_in_channel = |wrong_channel: &WrongChannel| {
                channels[wrong_channel.channel].is_some_and(|own| own.offset == channel.offset)
            };
            let indices = self.unpredicted.iter().positions(is_in_channel).collect_vec();
            let pixels = indices.iter().map(|&index| pixels[index] as u32).collect_vec();
            let derived =
                derive_overridden_sets(&rewritten, self.rules, &overrides, self.target, rewritten_index, &pixels);
            indices.into_iter().zip(derived).for_each(|(index, set)| sets[index] = set);
        }
        self.lower_distances(|index, wrong_channel, actual| match (sets[index].as_ref()?, storage_format) {
            (set, None) => Some(set.measure_distance(actual)),
            (set, Some(format)) => {
                let (wide, narrow) =
                    (format.channels()[wrong_channel.channel]?.encoding, channels[wrong_channel.channel]?.encoding);
                let narrow_code = |code| convert_code(code, wide, narrow);
                set.iter_runs()
                    .map(|(first, last)| actual.abs_diff(actual.clamp(narrow_code(first), narrow_code(last))))
                    .min()
            }
        });
    }

    /// The legal entries alone, and each pair of those that set [`Numerics`], on each of [`list_legal_numerics`].
    /// Blenders that are the same on this target appear once.
    fn list_legal_blenders(&self, numerics: Numerics) -> Vec<Model> {
        let legal = get_catalogue().iter().filter(|entry| {
            entry.conformance == Conformance::Legal && entry.changes_arithmetic() && entry.may_affect_job(self.job)
        });
        let (numeric, hooked): (Vec<_>, Vec<_>) =
            legal.partition(|entry| matches!(entry.changes[..], [Change::Numerics(_)]));
        let format = self.job.targets[self.target].format;
        let formats = self.job.draws.iter().map(|draw| draw.state.resolve_target(self.target, format).format);
        let formats = formats.unique().collect_vec();

        let variants = list_legal_numerics(numerics, self.rules.profile, format);
        let stacks = (0..=2).flat_map(|size| numeric.iter().copied().combinations(size));
        let blenders = stacks.cartesian_product(&variants).map(|(entries, &numerics)| Model { numerics, entries });
        let blenders =
            blenders.unique_by(|blender| formats.iter().map(|&format| blender.resolve_numerics(format)).collect_vec());
        let hooked_blenders = iproduct!(hooked, &variants).map(|(entry, &numerics)| Model::new(numerics).with(entry));
        // The first is the reference, which the caller has tried.
        blenders.skip(1).chain(hooked_blenders).collect()
    }
}

/// `numerics`, and its variants that no legal entry covers: those that only some profiles or formats permit.
fn list_legal_numerics(numerics: Numerics, profile: Profile, format: Format) -> Vec<Numerics> {
    let mut variants = vec![numerics];
    if format.is_fixed_point() {
        if !matches!(profile, Profile::D3d12 | Profile::D3d9) {
            variants
                .extend([Rounding::TowardZero, Rounding::Up].map(|fixed_store| Numerics { fixed_store, ..numerics }));
            // These profiles also leave open whether `1 - x` is clamped, which changes results only on SNORM.
            if format.clamp_range().is_some_and(|(least, _)| least < 0.0) {
                let clamp_factors = !numerics.clamp_factors;
                variants.extend(variants.clone().into_iter().map(|variant| Numerics { clamp_factors, ..variant }));
            }
        }
        return variants;
    }
    if profile != Profile::D3d12 {
        variants.push(Numerics { float_store: Rounding::NearestEven, overflow_to_infinity: true, ..numerics });
    }
    if profile != Profile::D3d12 || get_widest_bits(format) < 32 {
        variants.extend(variants.clone().into_iter().map(|variant| Numerics { keep_f32_denormals: true, ..variant }));
    }
    variants
}
