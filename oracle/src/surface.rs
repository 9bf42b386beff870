//! Blends and judges jobs that are not [flat](Job::is_flat), as flat jobs over their samples.

use std::collections::HashSet;
use std::ops::Range;

use itertools::Itertools;

use crate::judge::judge_flat_job;
use crate::resolve::{expand_resolved_outputs, resolve_samples};
use crate::{ALPHA, Job, Judgement, Rules};

/// Samples × targets × draws in one flat job.
const MAX_BLENDS_PER_CHUNK: usize = 1 << 20;
const MAX_SAMPLES_PER_CHUNK: usize = 1 << 16;
/// How many samples of a larger surface are kept in addition to the wrong ones.
const CONTEXT_SAMPLE_COUNT: usize = 1024;

/// The verdicts on a job that is not flat, with the samples that they refer to.
#[derive(Debug, Clone)]
pub struct FlatJudgement {
    /// A [selection](Job::is_selection) with the device's alpha-to-coverage choices: every sample of a small surface,
    /// as the images of its samples from top to bottom, or else the first samples and each distinct wrong one.
    pub job: Job,
    /// Each target's bytes at those samples.
    pub outputs: Vec<Vec<u8>>,
    /// Counts over the whole surface, and the wrong channels of `job`.
    pub judgement: Judgement,
    /// False if there were too many distinct wrong samples to keep them all.
    pub has_every_wrong_value: bool,
}

impl Job {
    /// The job's output from `blend_flat_job`, a blender that takes only [flat](Self::is_flat) jobs.
    pub fn blend_as_flat_jobs(&self, mut blend_flat_job: impl FnMut(&Self) -> Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        if self.is_flat() {
            return blend_flat_job(self);
        }
        let mut outputs = vec![Vec::new(); self.targets.len()];
        for chunk in self.iter_sample_chunks() {
            let chunk_outputs = blend_flat_job(&self.select_pixels(&chunk.collect_vec()));
            outputs.iter_mut().zip(chunk_outputs).for_each(|(output, bytes)| output.extend(bytes));
        }
        if self.is_resolved() { resolve_samples(self, &outputs) } else { outputs }
    }

    fn get_chunk_len(&self) -> usize {
        (MAX_BLENDS_PER_CHUNK / (self.targets.len() * self.draws.len())).min(MAX_SAMPLES_PER_CHUNK)
    }

    fn iter_sample_chunks(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (total, chunk_len) = (self.count_surface_samples(), self.get_chunk_len());
        (0..total).step_by(chunk_len).map(move |start| start..total.min(start + chunk_len))
    }
}

/// Judges `outputs`, which must pass [`Job::check_outputs`], sample by sample. Returns `None` for a flat job.
pub fn judge_samples(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> Option<FlatJudgement> {
    if job.is_flat() {
        return None;
    }
    if !job.is_resolved() {
        return Some(judge_surface(job, rules, outputs));
    }
    if job.get_expected_outputs().is_some() {
        // Each sample stands for its pixel's resolve, as in the selected expected outputs.
        let samples = outputs.iter().map(|resolved| resolved.repeat(job.sample_count())).collect_vec();
        return Some(judge_surface(job, rules, &samples));
    }
    let (samples, inexact_channel_count) = expand_resolved_outputs(job, rules, outputs);
    let mut judged = judge_surface(job, rules, &samples);
    judged.judgement.counts.exact -= inexact_channel_count;
    judged.judgement.counts.permitted += inexact_channel_count;
    Some(judged)
}

/// `outputs` hold every sample.
fn judge_surface(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> FlatJudgement {
    let (total, chunk_len) = (job.count_surface_samples(), job.get_chunk_len());
    if total <= chunk_len {
        let mut judged = judge_selection(job, rules, outputs, &(0..total).collect_vec());
        let [width, height] = job.surface_size();
        (judged.job.width, judged.job.height) = (width, height * job.sample_count() as u32);
        return judged;
    }
    let mut totals =
        Judgement { error_histograms: vec![Default::default(); job.targets.len()], ..Judgement::default() };
    let mut kept_indices = (0..CONTEXT_SAMPLE_COUNT.min(chunk_len / 2)).collect_vec();
    let (mut seen_keys, mut has_every_wrong_value) = (HashSet::new(), true);
    for chunk in job.iter_sample_chunks() {
        let judged = judge_selection(job, rules, outputs, &chunk.clone().collect_vec());
        totals.add_counts(&judged.judgement);
        if judged.judgement.wrong_channels.is_empty() || !has_every_wrong_value {
            continue;
        }
        let coverage = judged.job.draws.iter().map(|draw| draw.compute_coverage()).collect_vec();
        for pixel in judged.judgement.wrong_channels.iter().map(|channel| channel.pixel).dedup() {
            // Two samples with the same inputs, coverage and output have the same verdict under any blender.
            let location = judged.job.draws[0].find_location(pixel).unwrap_or_default();
            let causes = coverage.iter().filter_map(|causes| causes.get(pixel).copied()).collect_vec();
            let bytes = job.iter_formats().zip(&judged.outputs).map(|(format, bytes)| format.read_codes(bytes, pixel));
            let key = (location.x % job.width, location.y % job.height, location.sample, causes, bytes.collect_vec());
            if kept_indices.len() == chunk_len {
                has_every_wrong_value = false;
                break;
            }
            if seen_keys.insert(key) {
                kept_indices.push(chunk.start + pixel);
            }
        }
    }
    let kept = judge_selection(job, rules, outputs, &kept_indices.into_iter().sorted_unstable().dedup().collect_vec());
    let judgement = Judgement { wrong_channels: kept.judgement.wrong_channels, ..totals };
    FlatJudgement { judgement, has_every_wrong_value, ..kept }
}

fn judge_selection(job: &Job, rules: Rules, outputs: &[Vec<u8>], indices: &[usize]) -> FlatJudgement {
    let outputs =
        job.iter_formats().zip(outputs).map(|(format, bytes)| format.copy_pixels(bytes, indices)).collect_vec();
    let mut job = job.select_pixels(indices);
    let mut judgement = judge_flat_job(&job, rules, &outputs);
    if !judgement.wrong_channels.is_empty() && infer_alpha_coverage(&mut job, rules, &outputs, &judgement) {
        judgement = judge_flat_job(&job, rules, &outputs);
    }
    FlatJudgement { job, outputs, judgement, has_every_wrong_value: true }
}

/// Stores in `job` the alpha-to-coverage choices that best account for `outputs`. Returns whether there were any to make.
///
/// No API fixes which samples an alpha between 0 and 1 keeps. So each sample takes, of all combinations over the draws,
/// the one with the least error summed over every target: all targets share one coverage (FS 17.17).
fn infer_alpha_coverage(job: &mut Job, rules: Rules, outputs: &[Vec<u8>], reference_choice: &Judgement) -> bool {
    let draw_indices = job.draws.iter().positions(|draw| draw.find_coverage_alphas().is_some()).collect_vec();
    if draw_indices.is_empty() || rules.profile == crate::Profile::Exact {
        return false;
    }
    let is_nan_open = !crate::bounds::ProfileRules::from_profile(rules.profile).nan_alpha_removes_coverage;
    let set_choices = |job: &mut Job, get_combination: &dyn Fn(usize) -> Option<usize>| {
        for (bit, &draw_index) in draw_indices.iter().enumerate() {
            let draw = &mut job.draws[draw_index];
            let choose = |(pixel, source): (usize, &crate::Rgba)| {
                let (alpha, sample) = (source[ALPHA], draw.find_location(pixel).unwrap_or_default().sample);
                let is_open = (alpha > 0.0 && alpha < 1.0) || (alpha.is_nan() && is_nan_open);
                u8::from(match get_combination(pixel).filter(|_| is_open) {
                    Some(combination) => combination >> bit & 1 == 1,
                    None => draw.state.reference_keeps_sample(alpha, sample),
                })
            };
            let choices = draw.find_coverage_alphas().unwrap_or_default().iter().enumerate().map(choose).collect();
            draw.options.selection.as_mut().expect("the job is a selection").alpha_coverage = choices;
        }
    };
    let mut least_errors = sum_errors_by_pixel(reference_choice, job.pixels());
    let mut best_combinations = vec![None; job.pixels()];
    for combination in 0..1 << draw_indices.len() {
        set_choices(job, &|_| Some(combination));
        let errors = sum_errors_by_pixel(&judge_flat_job(job, rules, outputs), job.pixels());
        for (pixel, error) in errors.into_iter().enumerate() {
            if error < least_errors[pixel] {
                (least_errors[pixel], best_combinations[pixel]) = (error, Some(combination));
            }
        }
    }
    set_choices(job, &|pixel| best_combinations[pixel]);
    true
}

fn sum_errors_by_pixel(judgement: &Judgement, pixel_count: usize) -> Vec<u64> {
    let mut errors = vec![0; pixel_count];
    for channel in &judgement.wrong_channels {
        errors[channel.pixel] += u64::from(channel.distance);
    }
    errors
}
