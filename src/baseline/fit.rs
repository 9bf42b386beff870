//! Turns the models that diagnosis named into baseline entries, where they predict every wrong channel of a state.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use blendcheck_faulty::{Model, ModelEntry};
use blendcheck_oracle::{Format, StateId, judge_outputs};
use blendcheck_reports::{Pass, Record};
use itertools::Itertools;

use super::condition::ConditionBuilder;
use super::matcher::Matcher;
use super::selector::{Condition, SelectorKey, SelectorValue};
use crate::results::{PassReplay, WrongOutput, get_effective_format, has_single_draw_and_target, hash_state_id};

/// The maximum number of a finding's equally good models that are tried.
const MAX_CANDIDATES_PER_FINDING: usize = 4;
/// About this many passing states are checked against each model.
const MAX_PASSING_STATES_CHECKED: u64 = 20_000;
/// A passing state refutes a model only if the model predicts this many wrong channels in it, or one per pixel. With
/// fewer, a blender that has the fault and another precision can pass by chance.
const MIN_REFUTING_CHANNEL_COUNT: usize = 8;

/// A model, with the failures whose prediction needs it.
pub(super) struct FittedModel<'a> {
    pub(super) model: &'static ModelEntry,
    /// The index of the finding that named it.
    pub(super) finding_index: usize,
    pub(super) records: Vec<&'a Record>,
    /// Includes those failures, and excludes the passing states that refute the model where a condition can.
    pub(super) condition: Condition,
}

/// Fits models to `failures`, the wrong states that the entries of `matcher` do not account for.
pub(super) fn fit_models<'a>(
    failures: &[&'a Record],
    matcher: Matcher<'_>,
    pass: &Pass,
    replay: &PassReplay<'_>,
) -> io::Result<Vec<FittedModel<'a>>> {
    let chosen = choose_models(failures, matcher, pass, replay)?;
    let models = chosen.iter().map(|&(_, model)| model).collect_vec();
    if models.is_empty() {
        return Ok(Vec::new());
    }
    let uses = replay.map_failures(failures, |record, output| find_needed_models(record, output?, matcher, &models))?;
    let counterexamples = find_counterexamples(&models, pass, replay)?;

    let mut fitted = Vec::new();
    for (model_index, (finding_index, model)) in chosen.into_iter().enumerate() {
        let (mut records, mut builder) = (Vec::new(), ConditionBuilder::default());
        for (&record, uses) in failures.iter().zip(&uses) {
            let mut formats = uses.iter().flatten().filter(|(index, _)| *index == model_index).peekable();
            records.extend(formats.peek().map(|_| record));
            formats.for_each(|&(_, format)| builder.include_state(&StateId { format, ..record.name.clone() }));
        }
        if !records.is_empty() {
            let condition = derive_condition(builder, &counterexamples[model_index], pass);
            fitted.push(FittedModel { model, finding_index, records, condition });
        }
    }
    Ok(fitted)
}

/// For each finding, the candidate that predicts the most of its failures, if that is at least half of them. While one
/// finding's candidates are tried, every other finding contributes its first, since a state can have several faults.
fn choose_models(
    failures: &[&Record],
    matcher: Matcher<'_>,
    pass: &Pass,
    replay: &PassReplay<'_>,
) -> io::Result<Vec<(usize, &'static ModelEntry)>> {
    let mut candidates: BTreeMap<usize, Vec<&'static ModelEntry>> = BTreeMap::new();
    for index in failures.iter().filter_map(|record| record.finding).unique() {
        let names = pass.findings[index as usize].models.iter().take(MAX_CANDIDATES_PER_FINDING);
        let models = names.filter_map(|name| name.parse::<Model>().ok()).flat_map(|model| model.entries).collect_vec();
        candidates.extend((!models.is_empty()).then_some((index as usize, models)));
    }
    let predictions = replay.map_failures(failures, |record, output| {
        let own_index = record.finding? as usize;
        let targets = matcher.split_by_target(record, output?);
        let is_predicted = |&candidate: &&'static ModelEntry| {
            let stack =
                candidates.iter().map(|(&index, models)| if index == own_index { candidate } else { models[0] });
            let stack = stack.collect_vec();
            targets.iter().all(|target| target.is_predicted_with(&stack))
        };
        Some(candidates.get(&own_index)?.iter().map(is_predicted).collect_vec())
    })?;

    let mut chosen = Vec::new();
    for (&finding_index, models) in &candidates {
        let own = failures.iter().zip(&predictions).filter(|(record, _)| record.finding == Some(finding_index as u32));
        let own = own.map(|(_, prediction)| prediction).collect_vec();
        let count_predicted = |index: usize| own.iter().copied().flatten().filter(|results| results[index]).count();
        // Of equal candidates `max_by_key` returns the last, so the reversed order prefers the first.
        let best = (0..models.len()).rev().max_by_key(|&index| count_predicted(index));
        chosen.extend(
            best.filter(|&index| 2 * count_predicted(index) >= own.len()).map(|index| (finding_index, models[index])),
        );
    }
    Ok(chosen.into_iter().unique_by(|(_, model)| &model.name).collect())
}

/// For each wrong target, a minimal subset of `models` that predicts it, as pairs of an index in `models` and the
/// target's format. Returns `None` if some wrong channel is not predicted even by all of them.
fn find_needed_models(
    record: &Record,
    output: WrongOutput<'_>,
    matcher: Matcher<'_>,
    models: &[&'static ModelEntry],
) -> Option<Vec<(usize, Format)>> {
    let mut uses = Vec::new();
    for target in matcher.split_by_target(record, output) {
        let is_predicted =
            |indices: &[usize]| target.is_predicted_with(&indices.iter().map(|&index| models[index]).collect_vec());
        let mut needed = (0..models.len()).collect_vec();
        if !is_predicted(&needed) {
            return None;
        }
        for removed in (0..models.len()).rev() {
            let others = needed.iter().copied().filter(|&index| index != removed).collect_vec();
            if is_predicted(&others) {
                needed = others;
            }
        }
        let format = get_effective_format(output.job, target.index);
        uses.extend(needed.into_iter().map(|index| (index, format)));
    }
    Some(uses)
}

/// For each of `models`, the states that passed although it predicts that they fail.
fn find_counterexamples(
    models: &[&'static ModelEntry],
    pass: &Pass,
    replay: &PassReplay<'_>,
) -> io::Result<Vec<Vec<StateId>>> {
    let stride = pass.summary.states.div_ceil(MAX_PASSING_STATES_CHECKED).max(1);
    let is_checked = |record: &Record| {
        record.status.is_success()
            && record.pixels > 0
            && has_single_draw_and_target(&record.name)
            && hash_state_id(&record.name).is_multiple_of(stride)
    };
    let passing: Vec<Record> = pass.states.iter().filter_ok(is_checked).try_collect()?;
    let refutations = replay.map_jobs(&passing.iter().collect_vec(), |_, job| {
        let is_refuted = |&model: &&'static ModelEntry| {
            let count_wrong =
                || judge_outputs(job, pass.rules, &Model::default().with(model).blend(job)).wrong_channels.len();
            model.may_affect_job(job) && count_wrong() >= MIN_REFUTING_CHANNEL_COUNT.min(job.pixels())
        };
        models.iter().map(is_refuted).collect_vec()
    })?;
    let list_refuting = |model_index: usize| {
        let refuting = passing.iter().zip(&refutations).filter(|(_, refuted)| refuted[model_index]);
        refuting.map(|(record, _)| record.name.clone()).collect()
    };
    Ok((0..models.len()).map(list_refuting).collect())
}

fn derive_condition(mut builder: ConditionBuilder, counterexamples: &[StateId], pass: &Pass) -> Condition {
    // A model's entry must hold for any case file.
    builder.ignore_field(SelectorKey::Case);
    for id in counterexamples {
        builder.exclude_state(id);
    }
    let mut condition = builder.build(usize::MAX);
    // A level does not try every state on every format. So a list of formats also gets those that ran, that do not
    // refute the model, and whose first channel is encoded like that of a listed one.
    if let Some(formats) = condition.get_mut(&SelectorKey::Format) {
        let get_encoding = |format: Format| format.iter_stored_channels().next().map(|(_, channel)| channel.encoding);
        let listed = Format::BLENDABLE.into_iter().filter(|&format| formats.contains(&SelectorValue::Format(format)));
        let encodings = listed.map(get_encoding).collect_vec();
        let refuting: BTreeSet<Format> = counterexamples.iter().map(|id| id.format).collect();
        let similar = pass
            .errors
            .keys()
            .filter(|format| !refuting.contains(format) && encodings.contains(&get_encoding(**format)));
        formats.extend(similar.copied().map(SelectorValue::Format));
    }
    condition
}
