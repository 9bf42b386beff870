//! Converts a runner's answer to a state's record.

use blendcheck_oracle::{
    Counts, Encoding, FlatJudgement, Format, Job, Judgement, Level, Rules, StateId, Target, WrongChannel, hash_outputs,
    judge_outputs, judge_samples,
};
use blendcheck_reports::{ErrorHistogram, Record, Status};
use blendcheck_runners::{Answer, Capability, Output};

/// [`Record::detail`] of a multisampled state whose samples are wrong even when nothing is drawn.
pub(crate) const ROUND_TRIP_DETAIL: &str = "the load and read-back round trip changes the samples, with nothing drawn";

/// A state that is about to be judged.
pub(crate) struct PendingState {
    pub(crate) index: u64,
    pub(crate) id: StateId,
    pub(crate) level: Level,
    /// The API forbids the state, so the correct answer is a refusal.
    pub(crate) is_invalid: bool,
}

/// A state's record, with the data that it was computed from.
pub(crate) struct JudgedState {
    pub(crate) record: Record,
    pub(crate) job: Job,
    pub(crate) output: Output,
    /// If `job` is not flat: the samples that were kept of it. `wrong_channels` then refer to those.
    pub(crate) selection: Option<KeptSamples>,
    pub(crate) wrong_channels: Vec<WrongChannel>,
    /// For each target, the channels by distance from the reference.
    pub(crate) error_histograms: Vec<ErrorHistogram>,
    /// If the state fails only when it shares a draw: that draw as one job, and its targets' bytes.
    pub(crate) packed_failure: Option<(Job, Vec<Vec<u8>>)>,
    /// In a wrong sequence: the index of the first draw after which the output is wrong, and that output.
    pub(crate) first_wrong_draw: Option<(usize, Vec<Vec<u8>>)>,
}

/// Some samples of a job that is not flat, as a flat job.
pub(crate) struct KeptSamples {
    pub(crate) job: Job,
    pub(crate) outputs: Vec<Vec<u8>>,
    has_every_wrong_value: bool,
}

/// Judges `outputs`. If `job` is not flat, the wrong channels refer to the samples that are returned with them.
pub(crate) fn judge_and_flatten(job: &Job, rules: Rules, outputs: &[Vec<u8>]) -> (Judgement, Option<KeptSamples>) {
    match judge_samples(job, rules, outputs) {
        Some(FlatJudgement { job, outputs, judgement, has_every_wrong_value }) => {
            (judgement, Some(KeptSamples { job, outputs, has_every_wrong_value }))
        }
        None => (judge_outputs(job, rules, outputs), None),
    }
}

/// A job whose output has wrong channels.
#[derive(Clone, Copy)]
pub(crate) struct WrongOutput<'a> {
    /// The job as the runner got it.
    pub(crate) original_job: &'a Job,
    /// Whether `wrong_channels` hold every distinct wrong value of the output.
    pub(crate) is_complete: bool,
    /// The flat job that `targets` and `wrong_channels` refer to.
    pub(crate) job: &'a Job,
    pub(crate) targets: &'a [Vec<u8>],
    /// Ordered by target and then by pixel.
    pub(crate) wrong_channels: &'a [WrongChannel],
}

impl<'a> WrongOutput<'a> {
    /// `kept_samples` and `wrong_channels` are from [`judge_and_flatten`].
    pub(crate) fn new(
        (original_job, outputs): (&'a Job, &'a [Vec<u8>]),
        kept_samples: Option<&'a KeptSamples>,
        wrong_channels: &'a [WrongChannel],
    ) -> Self {
        let (job, targets) = kept_samples.map_or((original_job, outputs), |kept| (&kept.job, &kept.outputs));
        let is_complete = kept_samples.is_none_or(|kept| kept.has_every_wrong_value);
        Self { original_job, is_complete, job, targets, wrong_channels }
    }
}

impl JudgedState {
    pub(crate) fn get_wrong_output(&self) -> Option<WrongOutput<'_>> {
        let output = WrongOutput::new((&self.job, &self.output.targets), self.selection.as_ref(), &self.wrong_channels);
        (self.record.status == Status::Wrong).then_some(output)
    }
}

impl PendingState {
    /// Records that the runner did not declare `capability`, which `job` needs.
    pub(crate) fn skip_as_unsupported(&self, job: Job, capability: Capability) -> JudgedState {
        self.create_state(job, Status::Unsupported, Some(capability.to_string()))
    }

    /// Judges the `answer` to a `job` that the runner declared.
    pub(crate) fn judge_answer(&self, job: Job, answer: Answer, rules: Rules) -> JudgedState {
        let (status, detail) = match answer {
            Answer::Unsupported(reason) => (Status::Declined, Some(reason)),
            Answer::Crashed(reason) => (Status::Crashed, Some(reason)),
            Answer::Refused(reason) if self.is_invalid => (Status::RefusedInvalid, Some(reason)),
            Answer::Refused(reason) => (Status::Refused, Some(reason)),
            Answer::Done(_) if self.is_invalid => {
                (Status::AcceptedInvalid, job.check_states().err().map(|rule| rule.to_string()))
            }
            Answer::Done(output) => return self.judge_output(job, output, rules),
        };
        self.create_state(job, status, detail)
    }

    fn judge_output(&self, job: Job, output: Output, rules: Rules) -> JudgedState {
        let (judgement, selection) = judge_and_flatten(&job, rules, &output.targets);
        let empty = self.create_state(job, classify_counts(judgement.counts), None);
        let worst = judgement.wrong_channels.iter().map(|channel| channel.distance).max().unwrap_or(0);
        let flat_job = selection.as_ref().map_or(&empty.job, |kept| &kept.job);
        // The errors of wrong samples that were not kept are unknown, so no bound may cover them.
        let is_complete = selection.as_ref().is_none_or(|kept| kept.has_every_wrong_value);
        let record = Record {
            pixels: (empty.job.count_output_samples() * empty.job.targets.len()) as u32,
            channels: judgement.counts,
            worst: if is_complete { worst } else { u32::MAX - 1 },
            worst_in_range: find_max_error_in_range(flat_job, &judgement.wrong_channels),
            hash: hash_outputs(&empty.job, &output.targets),
            emulated: output.emulated,
            ..empty.record
        };
        JudgedState {
            record,
            output,
            selection,
            wrong_channels: judgement.wrong_channels,
            error_histograms: judgement.error_histograms,
            ..empty
        }
    }

    fn create_state(&self, job: Job, status: Status, detail: Option<String>) -> JudgedState {
        let record = Record {
            index: self.index,
            name: self.id.clone(),
            level: self.level,
            status,
            pixels: 0,
            channels: Counts::default(),
            worst: 0,
            worst_in_range: 0,
            hash: 0,
            detail,
            emulated: false,
            flaky: false,
            known: None,
            finding: None,
        };
        let (output, wrong_channels, error_histograms) = Default::default();
        JudgedState {
            record,
            job,
            output,
            wrong_channels,
            error_histograms,
            selection: None,
            packed_failure: None,
            first_wrong_draw: None,
        }
    }
}

/// The greatest error among pixels whose inputs are all 0 or from 2^-14 to 1. With it, a baseline can accept a fault in
/// special values without accepting every other fault in the same states.
pub(crate) fn find_max_error_in_range(job: &Job, wrong_channels: &[WrongChannel]) -> u32 {
    let mut max_error = 0;
    for channel in wrong_channels {
        if channel.distance > max_error && are_inputs_in_range(job, channel.target, channel.pixel) {
            max_error = channel.distance;
        }
    }
    max_error
}

fn are_inputs_in_range(job: &Job, target: usize, pixel: usize) -> bool {
    const MIN_NORMAL_F16: f32 = 1.0 / 16384.0;
    let Target { format, bytes } = &job.targets[target];
    if format.is_integer() {
        return true;
    }
    let operands = job
        .draws
        .iter()
        .flat_map(|draw| [&draw.sources[target][pixel], &draw.constant].into_iter().chain(draw.source1.get(pixel)));
    let destination = format.decode(format.read_codes(bytes, pixel));
    operands.chain([&destination]).flatten().all(|value| value.to_bits() == 0 || (MIN_NORMAL_F16..=1.0).contains(value))
}

pub(crate) fn classify_counts(counts: Counts) -> Status {
    match counts {
        Counts { wrong: 1.., .. } => Status::Wrong,
        Counts { permitted: 1.., .. } => Status::Permitted,
        Counts { exact: 1.., .. } => Status::Exact,
        _ => Status::Unjudged,
    }
}

/// The format of the target at index `target`, after SRGBWRITEENABLE in any draw.
pub(crate) fn get_effective_format(job: &Job, target: usize) -> Format {
    let format = job.targets[target].format;
    let mut resolved_formats = job.draws.iter().map(|draw| draw.state.resolve_target(target, format).format);
    resolved_formats.find(|&resolved| resolved != format).unwrap_or(format)
}

/// Rounds every source and constant to the nearest 8-bit UNORM value.
pub(crate) fn quantize_sources_to_unorm8(job: &mut Job) {
    for draw in &mut job.draws {
        let sources = draw.sources.iter_mut().zip(&job.targets).filter(|(_, target)| !target.format.is_integer());
        let colors = sources.flat_map(|(source, _)| source).chain(&mut draw.source1).chain([&mut draw.constant]);
        colors.flatten().for_each(|value| *value = Encoding::Unorm(8).decode(Encoding::Unorm(8).encode(*value)));
    }
}
