//! Accumulates the failing states of one cause, and describes them as a [`Finding`].

use std::cmp::Reverse;

use blendcheck_faulty::{ModelEntry, get_catalogue};
use blendcheck_oracle::{Job, Rules, StateId};
use blendcheck_reports::{Finding, Record, Sample, Status};
use itertools::Itertools;

use super::error_class::{ErrorClass, ValueFlags};
use super::grouping::Cause;
use super::judged_sample::{JudgedChannel, JudgedSample, build_model, compute_job_complexity};
use super::predicate::{CommonPredicates, DrawTargetState, select_minimal_predicates};
use super::reproducer::UnconfirmedReproducer;
use super::search::EquivalentModels;
use super::shrink::extract_pixel_job;
use super::thresholds::MIN_CHANNEL_COUNT;
use crate::results::{ROUND_TRIP_DETAIL, build_synthetic_job};

/// The failing states that have the same cause and the same baseline entry.
pub(super) struct FindingBuilder<'a> {
    pub cause_index: usize,
    pub baseline_entry_index: Option<u32>,
    pub state_count: u64,
    first_record: Record,
    wrong_channel_count: u64,
    max_error: u32,
    predicates: CommonPredicates,
    /// The number of states with several draws or targets and no sample. A name describes only one draw and target, so
    /// these do not contribute to the condition.
    unsampled_compound_count: u64,
    judged_samples: Vec<&'a JudgedSample<'a>>,
    samples: Vec<&'a Sample>,
}

/// The data of the whole pass that a finding's description depends on.
pub(super) struct FindingContext<'a> {
    pub rules: Rules,
    pub judging_option: &'a str,
    pub passing_names: &'a [StateId],
    /// States that do not have the finding's cause.
    pub negatives: &'a [DrawTargetState],
    pub baseline_reasons: &'a [String],
}

/// A pixel's suitability as a finding's example. Compared field by field, and less is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ExampleRank {
    has_other_cause: bool,
    job_complexity: usize,
    has_only_other_causes: bool,
    error_class: ErrorClass,
    is_excerpt: bool,
    wrong_channel_count: Reverse<usize>,
}

impl<'a> FindingBuilder<'a> {
    pub(super) fn new(cause_index: usize, cause: &Cause, first_record: &Record) -> Self {
        Self {
            cause_index,
            baseline_entry_index: first_record.known,
            state_count: 0,
            first_record: first_record.clone(),
            wrong_channel_count: 0,
            max_error: 0,
            predicates: match cause {
                Cause::RoundTrip => CommonPredicates::from_target_predicates(),
                _ => CommonPredicates::default(),
            },
            unsampled_compound_count: 0,
            judged_samples: Vec::new(),
            samples: Vec::new(),
        }
    }

    pub(super) fn add_record(
        &mut self,
        record: &Record,
        sample: Option<&'a Sample>,
        judged: Option<&'a JudgedSample<'a>>,
    ) {
        self.state_count += 1;
        self.wrong_channel_count += record.channels.wrong;
        self.max_error = self.max_error.max(record.worst);
        self.samples.extend(sample);
        self.judged_samples.extend(judged);
        match (judged, sample) {
            (Some(judged), _) => self.predicates.add_state(&judged.list_failing_states()),
            (None, Some(Sample { job, .. })) => {
                let states = (0..job.targets.len()).flat_map(|target| DrawTargetState::iter_draws(job, target));
                self.predicates.add_state(&states.collect_vec());
            }
            (None, None) if record.name.targets == 1 && record.name.draws == 1 => {
                self.predicates.add_state(&[DrawTargetState::from_name(&record.name)]);
            }
            (None, None) => self.unsampled_compound_count += 1,
        }
    }

    pub(super) fn iter_sampled_states(&self) -> impl Iterator<Item = DrawTargetState> {
        self.samples.iter().map(|sample| DrawTargetState::from_name(&sample.name))
    }

    pub(super) fn build_finding(
        &self,
        cause: &Cause,
        context: &FindingContext<'_>,
    ) -> (Finding, Option<UnconfirmedReproducer>) {
        let models = match cause {
            Cause::Model(models) => models.clone(),
            Cause::NoOutput(Status::Refused, _) => self.find_refusing_models(context),
            _ => Vec::new(),
        };
        let state_condition = if self.unsampled_compound_count < self.state_count {
            self.predicates.derive_condition(context.negatives).format_description()
        } else {
            None
        };
        let value_condition = self.describe_value_condition();
        let affected_states = self.describe_states(state_condition.as_deref(), value_condition.as_deref());
        let behavior = self.describe_behavior(cause, &models);
        let sentence = format!("{affected_states}: {behavior}");
        let condition = match (state_condition, value_condition) {
            (Some(states), Some(values)) => format!("{states}, where {values}"),
            (states, values) => states.or(values).unwrap_or_else(|| "any state".into()),
        };
        let example = self.select_example();
        let reproducer = example.as_ref().and_then(|(_, job)| match cause {
            Cause::RoundTrip => Some(UnconfirmedReproducer::from_round_trip(job)),
            _ => UnconfirmedReproducer::from_job(job, models.first().copied(), context.rules),
        });
        let finding = Finding {
            reproducer: reproducer
                .as_ref()
                .map(|reproducer| reproducer.to_reproducer(&sentence, context.judging_option)),
            sentence,
            condition,
            behavior,
            models: models.iter().map(|entry| entry.name.clone()).collect(),
            states: self.state_count,
            wrong: self.wrong_channel_count,
            worst: self.max_error,
            known: self.baseline_entry_index.and_then(|index| context.baseline_reasons.get(index as usize).cloned()),
            example: example.map_or(&self.first_record.name, |(sample, _)| &sample.name).clone(),
        };
        (finding, reproducer)
    }

    fn describe_states(&self, state_condition: Option<&str>, value_condition: Option<&str>) -> String {
        let count = self.state_count;
        let mut text = match (state_condition, self.unsampled_compound_count) {
            (None, _) if count == 1 => "1 state".into(),
            (None, _) => format!("{count} states"),
            (Some(condition), _) if count == 1 => format!("1 state, with {condition}"),
            (Some(condition), 0) => format!("{count} states, all with {condition}"),
            (Some(condition), compound_count) => format!(
                "{count} states, {} with {condition} and {compound_count} with several draws or targets",
                count - compound_count
            ),
        };
        if !self.samples.is_empty() && self.samples.iter().copied().all(is_packed) {
            text += ", only when sharing a draw with other states";
        }
        if let Some(condition) = value_condition {
            text += &format!(", wrong where {condition}");
        }
        text
    }

    fn describe_behavior(&self, cause: &Cause, models: &[&ModelEntry]) -> String {
        match (models, cause) {
            ([_, _, _, ..], Cause::Model(_)) if self.iter_explained_channels().count() < MIN_CHANNEL_COUNT => {
                format!("{} models fit so few pixels, so none is named", models.len())
            }
            ([only], _) => format!("{} (model {})", only.description, only.name),
            ([first, rest @ ..], _) => {
                format!("{} (model {}, or {} more that fit as well)", first.description, first.name, rest.len())
            }
            (_, Cause::RoundTrip) => format!("{ROUND_TRIP_DETAIL}, so blending cannot be judged"),
            (_, Cause::NoOutput(status, _)) => self.describe_status(*status),
            (_, Cause::Unknown(Some(error_class))) => format!("{}, and no known model fits", error_class.description()),
            _ => "no known model fits".into(),
        }
    }

    fn describe_status(&self, status: Status) -> String {
        let description = match status {
            Status::Refused => "refused although valid",
            Status::AcceptedInvalid => "accepted although invalid",
            Status::Declined => "answered as unsupported although declared",
            _ => "the runner crashed",
        };
        match self.first_record.detail.as_deref().and_then(|detail| detail.lines().next()) {
            Some(detail) => format!("{description} ({detail})"),
            None => description.into(),
        }
    }

    /// Describes the value flags that all wrong channels have, and most correct channels of the same states do not.
    fn describe_value_condition(&self) -> Option<String> {
        let positives = self.iter_explained_channels().map(|channel| channel.flags).collect_vec();
        if positives.len() < MIN_CHANNEL_COUNT {
            return None;
        }
        let negatives = self.iter_channels().filter(|channel| !channel.is_wrong).map(|channel| channel.flags).collect();
        let selected = select_minimal_predicates(
            ValueFlags::list_common_flags(&positives),
            negatives,
            positives.len(),
            |_| 1,
            |(index, _), flags: &ValueFlags| flags.has_flag(*index),
        );
        (!selected.is_empty()).then(|| selected.iter().map(|(_, description)| description).join(" and "))
    }

    fn iter_channels(&self) -> impl Iterator<Item = &JudgedChannel> {
        self.judged_samples.iter().flat_map(|sample| &sample.channels)
    }

    fn iter_explained_channels(&self) -> impl Iterator<Item = &JudgedChannel> {
        self.iter_channels().filter(|channel| self.explains_channel(channel))
    }

    fn explains_channel(&self, channel: &JudgedChannel) -> bool {
        channel.cause_index == Some(self.cause_index)
    }

    /// Finds the catalogue entries that refuse every sampled state and no passing state.
    fn find_refusing_models(&self, context: &FindingContext<'_>) -> EquivalentModels {
        if self.samples.is_empty() {
            return Vec::new();
        }
        let mut entries = Vec::new();
        for entry in get_catalogue() {
            let model = build_model(context.rules, [entry]);
            if self.samples.iter().all(|sample| model.refuses(&sample.job))
                && !context.passing_names.iter().any(|name| model.refuses(&build_synthetic_job(name)))
            {
                entries.push(entry);
            }
        }
        entries
    }

    /// Returns the sample with the best-ranked wrong pixel, and its job reduced to that pixel. If no pixel is wrong,
    /// uses the first pixel of the simplest job.
    fn select_example(&self) -> Option<(&'a Sample, Job)> {
        let mut candidates = Vec::new();
        for &judged in &self.judged_samples {
            for channels in
                judged.channels.chunk_by(|left, right| (left.target, left.pixel) == (right.target, right.pixel))
            {
                candidates.extend(self.rank_pixel(judged, channels).map(|rank| (rank, judged, channels[0].pixel)));
            }
        }
        if let Some((_, judged, pixel)) = candidates.into_iter().min_by_key(|(rank, ..)| *rank) {
            return Some((judged.sample, extract_pixel_job(&judged.job, pixel)));
        }
        let sample = self.samples.iter().min_by_key(|sample| compute_job_complexity(&sample.job))?;
        Some((*sample, extract_pixel_job(&sample.job, 0)))
    }

    /// Ranks the pixel of `judged` that consists of `channels`. Returns `None` if none of them is wrong.
    fn rank_pixel(&self, judged: &JudgedSample<'_>, channels: &[JudgedChannel]) -> Option<ExampleRank> {
        let wrong_channels = channels.iter().filter(|channel| channel.is_wrong);
        let (has_only_other_causes, error_class) =
            wrong_channels.clone().map(|channel| (!self.explains_channel(channel), channel.classify_error())).min()?;
        Some(ExampleRank {
            has_other_cause: wrong_channels.clone().any(|channel| !self.explains_channel(channel)),
            job_complexity: compute_job_complexity(&judged.job),
            has_only_other_causes,
            error_class,
            is_excerpt: judged.sample.excerpt,
            wrong_channel_count: Reverse(wrong_channels.count()),
        })
    }
}

/// Whether the job of `sample` also contains the targets of other states.
fn is_packed(sample: &Sample) -> bool {
    sample.job.targets.len() > sample.name.targets.into()
}
