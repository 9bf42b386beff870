//! Groups a pass's failures by cause, using only its records and samples.
//!
//! 1. [`judged_sample`] judges the channels of each sample, and [`error_class`] classifies the wrong ones.
//! 2. [`search`] finds the catalogue entries that explain the wrong channels.
//! 3. [`grouping`] assigns one cause to every failing state.
//! 4. [`finding`] describes each cause, with a condition from [`predicate`] and a [`reproducer`].

mod error_class;
mod finding;
mod grouping;
mod judged_sample;
mod location;
mod predicate;
mod reproducer;
mod search;
mod shrink;
#[cfg(test)]
mod tests;
mod thresholds;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;

use blendcheck_oracle::StateId;
use blendcheck_reports::{Pass, Sample, StateLog};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use self::finding::{FindingBuilder, FindingContext};
use self::grouping::{CauseTable, fails_round_trip};
use self::judged_sample::JudgedSample;
use self::predicate::DrawTargetState;
pub(crate) use self::reproducer::{UnconfirmedReproducer, confirm_reproducers};
use self::thresholds::MAX_PASSING_STATES_KEPT;
use crate::results::can_refute_model;

/// The causes of one pass's failures.
pub(crate) struct Diagnosis<'a> {
    samples: &'a [Sample],
    judged_samples: Vec<JudgedSample<'a>>,
    cause_table: CauseTable,
    passing: PassingStates,
}

/// A uniform subset of the states that passed.
#[derive(Default)]
struct PassingStates {
    /// The negative examples for conditions.
    states: Vec<DrawTargetState>,
    /// The names of the passing states that can be counterexamples to a model.
    names: Vec<StateId>,
}

impl<'a> Diagnosis<'a> {
    /// Searches `samples`, which belong to `pass`, for the causes of its failures.
    pub(crate) fn new(pass: &Pass, samples: &'a [Sample]) -> io::Result<Self> {
        let (samples, passing) = match count_failures(pass) {
            0 => Default::default(),
            _ => (samples, sample_passing_states(pass)?),
        };
        // These outputs are not evidence of a blending fault.
        let round_trip_failures: HashSet<u64> = if samples.iter().any(|sample| sample.name.sample_count > 1) {
            pass.states.iter().filter_ok(fails_round_trip).map_ok(|record| record.index).try_collect()?
        } else {
            HashSet::new()
        };
        let mut judged_samples: Vec<_> = samples
            .par_iter()
            .filter(|sample| !round_trip_failures.contains(&sample.index))
            .filter(|sample| !sample.outputs.is_empty() && sample.job.check_states().is_ok())
            .map(|sample| JudgedSample::new(sample, pass.rules))
            .collect();
        let model_causes = search::find_causes(&mut judged_samples, &passing.names, pass.rules);
        let cause_table = CauseTable::new(model_causes, &mut judged_samples, &passing.states);
        Ok(Self { samples, judged_samples, cause_table, passing })
    }

    /// Sets `pass.findings`, one for each pair of cause and baseline entry, and each failing record's finding index.
    /// Returns the reproducer of each finding, in the order of `pass.findings`.
    pub(crate) fn assign_findings(&mut self, pass: &mut Pass) -> io::Result<Vec<Option<UnconfirmedReproducer>>> {
        if count_failures(pass) == 0 {
            return Ok(Vec::new());
        }
        let builders = group_failures(&pass.states, &mut self.cause_table, self.samples, &self.judged_samples)?;

        // A state with two causes was assigned to the rarer one. So the states of a more frequent cause do not have a
        // rarer one, and are negative examples for its condition, as passing states are.
        let mut negatives = self.passing.states.clone();
        let mut findings = Vec::new();
        for builder in builders.iter().sorted_by_key(|builder| Reverse(builder.state_count)) {
            let context = FindingContext {
                rules: pass.rules,
                judging_option: &pass.format_judging_option(),
                passing_names: &self.passing.names,
                negatives: &negatives,
                baseline_reasons: &pass.known,
            };
            let (finding, reproducer) = builder.build_finding(&self.cause_table.causes[builder.cause_index], &context);
            findings.push(((builder.cause_index, builder.baseline_entry_index), finding, reproducer));
            if builders.iter().filter(|other| other.cause_index == builder.cause_index).count() == 1 {
                negatives.extend(builder.iter_sampled_states());
            }
        }
        // New findings precede known ones.
        findings.sort_by_key(|((_, baseline_entry_index), ..)| baseline_entry_index.is_some());
        let (keys, findings, reproducers): (Vec<_>, Vec<_>, Vec<_>) = findings.into_iter().multiunzip();
        let finding_indices: HashMap<_, _> = keys.into_iter().zip(0..).collect();
        pass.findings = findings;
        pass.states.update_records(|record| {
            let is_failure = record.status.is_failure();
            record.finding =
                is_failure.then(|| finding_indices[&(self.cause_table.assign_cause(record), record.known)]);
        })?;
        Ok(reproducers)
    }
}

fn count_failures(pass: &Pass) -> u64 {
    pass.summary.new_failures + pass.summary.known_failures
}

fn sample_passing_states(pass: &Pass) -> io::Result<PassingStates> {
    let passing_count = (pass.states.len() as u64).saturating_sub(count_failures(pass));
    let stride = passing_count.div_ceil(MAX_PASSING_STATES_KEPT).max(1);
    let mut passing = PassingStates::default();
    for record in pass.states.iter() {
        let record = record?;
        // The index is hashed, because a fixed stride could coincide with the period of a case's axis.
        if record.status.is_success() && xxh3_64(&record.index.to_le_bytes()).is_multiple_of(stride) {
            passing.states.push(DrawTargetState::from_name(&record.name));
            if can_refute_model(&record) {
                passing.names.push(record.name);
            }
        }
    }
    Ok(passing)
}

/// Groups the failing records by cause and baseline entry.
fn group_failures<'a>(
    states: &StateLog,
    cause_table: &mut CauseTable,
    samples: &'a [Sample],
    judged_samples: &'a [JudgedSample<'a>],
) -> io::Result<Vec<FindingBuilder<'a>>> {
    let samples: HashMap<_, _> = samples.iter().map(|sample| (sample.index, sample)).collect();
    let wrong_samples: HashMap<_, _> = judged_samples
        .iter()
        .filter(|judged| judged.channels.iter().any(|channel| channel.is_wrong))
        .map(|judged| (judged.sample.index, judged))
        .collect();
    let mut builders = BTreeMap::new();
    for record in states.iter().filter_ok(|record| record.status.is_failure()) {
        let record = record?;
        let cause_index = cause_table.assign_cause(&record);
        let builder = builders
            .entry((cause_index, record.known))
            .or_insert_with(|| FindingBuilder::new(cause_index, &cause_table.causes[cause_index], &record));
        builder.add_record(&record, samples.get(&record.index).copied(), wrong_samples.get(&record.index).copied());
    }
    Ok(builders.into_values().collect())
}
