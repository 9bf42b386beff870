//! The trials: one for each runner, API, case and format.

use std::sync::{Arc, OnceLock};

use blendcheck_oracle::{judge_outputs, reference};
use blendcheck_reports::{Pass, Record, Sample, Status, Summary};
use blendcheck_runners::{Answer, CheckedRunner, OpenError, Runner};
use itertools::Itertools;
use libtest_mimic::{Failed, Trial};

use super::arguments::HarnessArguments;
use crate::baseline::BaselineDiff;
use crate::error::Result;
use crate::execute::Subject;
use crate::output::terminal::{escape_control_characters, format_worst_pixel};
use crate::plan::PlannedState;
use crate::registry::OpenFailure;
use crate::session::Session;

/// The name suffix of the trial that counts the states of a runner's ignored trials.
const REMAINDER_TRIAL_NAME: &str = "unsupported-and-unjudged";

/// The state shared by the trials of one process. It is set once the arguments are known to select some trial.
pub(super) type SharedContext = Arc<OnceLock<TrialContext>>;

pub(super) struct TrialContext {
    pub(super) subjects: Vec<Subject>,
    pub(super) session: Session,
    /// Whether the failures will be written to a baseline, in which case they fail no trial.
    pub(super) is_writing_baseline: bool,
}

/// One group of a runner's plan.
#[derive(Clone, Copy)]
struct GroupRange {
    group_index: usize,
    /// The plan index of the group's first state.
    first_state_index: u64,
}

/// The states that one trial runs.
struct TrialStates {
    subject_index: usize,
    groups: Vec<GroupRange>,
}

/// The one trial of a runner that did not open. Where there is no device, the name says what to install, since an ignored
/// trial prints nothing else.
pub(super) fn create_open_failure_trial(failure: &OpenFailure) -> Trial {
    let message = escape_control_characters(&failure.cause.to_string());
    let name = match failure.cause {
        OpenError::NoDevice(_) => message.split_whitespace().join(" "),
        _ => "open".into(),
    };
    Trial::test(format!("{}::{name}", failure.runner), move || Err(message.into()))
        .with_ignored_flag(failure.is_skippable)
}

/// Creates the trials of `subject`, and sets its expected record count to that of the trials that will run.
///
/// A case in which nothing can be judged is an ignored trial. One more trial counts the states of those, and fails if
/// they show a lost capability or a crash.
pub(super) fn create_trials(
    subject_index: usize,
    subject: &mut Subject,
    arguments: &HarnessArguments,
    context: &SharedContext,
) -> Vec<Trial> {
    let remainder_name = format!("{}::{REMAINDER_TRIAL_NAME}", subject.name());
    let needs_every_group = arguments.matches_trial_name(&remainder_name);
    let (mut trials, mut remainder, mut runnable) = (Vec::new(), Vec::new(), Vec::new());
    for (name, groups) in group_by_trial_name(subject) {
        if !needs_every_group && !arguments.matches_trial_name(&name) {
            continue;
        }
        match can_judge_any_state(subject, &groups) {
            Some(true) => runnable.push((name, groups)),
            Some(false) => {
                remainder.extend(groups);
                trials.push(
                    Trial::test(name, || Err("every state here is unsupported or unjudged".into()))
                        .with_ignored_flag(true),
                );
            }
            None => remainder.extend(groups),
        }
    }
    if needs_every_group && !remainder.is_empty() {
        runnable.push((remainder_name, remainder));
    }
    subject.expected_record_count = 0;
    for (name, groups) in runnable {
        let record_count =
            iter_states(subject, &groups).filter(|planned| subject.plan.has_record_for(&planned.state)).count();
        let (states, context) = (TrialStates { subject_index, groups }, context.clone());
        let trial = Trial::test(name, move || states.run_trial(context.get().ok_or("the session has not started")?));
        subject.expected_record_count += if arguments.will_run_trial(&trial) { record_count as u64 } else { 0 };
        trials.push(trial);
    }
    trials
}

/// The runner's groups by trial name. The groups of declared equations on one format have the same name.
fn group_by_trial_name(subject: &Subject) -> Vec<(String, Vec<GroupRange>)> {
    let plan = &subject.plan.plan;
    let mut named_ranges = Vec::new();
    let mut first_state_index = 0;
    for (group_index, group) in plan.groups().iter().enumerate() {
        let name = format!("{}::{}::{}::{}", subject.name(), group.api(), group.case(), group.format());
        named_ranges.push((escape_control_characters(&name), GroupRange { group_index, first_state_index }));
        first_state_index += plan.iter_group_states(group, 0).count() as u64;
    }
    let by_name = named_ranges.into_iter().into_group_map();
    by_name.into_iter().sorted_by_key(|(_, ranges)| ranges[0].group_index).collect()
}

fn iter_states<'a>(subject: &'a Subject, groups: &'a [GroupRange]) -> impl Iterator<Item = PlannedState> + 'a {
    let plan = &subject.plan.plan;
    groups.iter().flat_map(|range| plan.iter_group_states(&plan.groups()[range.group_index], range.first_state_index))
}

/// Whether some state of `groups` gets a verdict, or `None` if the runner's pass has none of them.
fn can_judge_any_state(subject: &Subject, groups: &[GroupRange]) -> Option<bool> {
    let mut states =
        iter_states(subject, groups).filter(|planned| subject.plan.has_record_for(&planned.state)).peekable();
    states.peek()?;
    let rules = subject.judge.rules();
    Some(states.any(|PlannedState { state, .. }| {
        let job = subject.plan.build_job(&state);
        subject.plan.find_missing_capability(&state, &job).is_none()
            && (state.invalid.is_some()
                || subject.judge.reference.is_some()
                || judge_outputs(&job, rules, &reference(&job, rules.profile)).counts.count_judged() > 0)
    }))
}

impl TrialStates {
    fn run_trial(&self, context: &TrialContext) -> Result<(), Failed> {
        let subject = &context.subjects[self.subject_index];
        let mut problems = self
            .run_states(subject, &context.session)
            .inspect_err(|error| context.session.add_error(error.to_string()))?;
        if context.is_writing_baseline {
            problems.clear();
        }
        if subject.is_aborted() {
            problems.push("The runner keeps dying, so its pass was ended early.".into());
        }
        if problems.is_empty() { Ok(()) } else { Err(escape_control_characters(&problems.join("\n")).into()) }
    }

    /// Runs the states, and describes each reason for the trial to fail.
    fn run_states(&self, subject: &Subject, session: &Session) -> Result<Vec<String>> {
        let baseline = subject.judge.baseline.as_ref();
        let mut diff = baseline.map(|baseline| BaselineDiff::new(baseline, subject.judge.header(), session.scope()));
        let (mut summary, mut first_failure) = (Summary::default(), None);
        let mut runner = subject.pool.acquire_runner()?;
        let states = iter_states(subject, &self.groups);
        let reference_error = subject.run_states(runner.as_mut(), states, session, &mut |records| {
            for record in records {
                summary.add_record(record);
                diff.iter_mut().for_each(|diff| diff.add_record(record));
                if first_failure.is_none() && record.is_new_failure() {
                    first_failure = Some(record.clone());
                }
            }
        })?;
        let notes = diff.iter().flat_map(BaselineDiff::list_all_notes);
        let mut problems = notes.filter(|note| note.fails).map(|note| note.text).chain(reference_error).collect_vec();
        if let Some(record) = first_failure {
            let details = self.format_failure(subject, runner.as_mut(), &subject.create_pass_header(session), &record);
            problems.push(format!("{} states fail, such as\n{}\n{details}", summary.new_failures, record.name));
        }
        subject.pool.release_runner(runner);
        Ok(problems)
    }

    /// Formats a failing state's worst pixel or error message, and the command that reruns it.
    fn format_failure(&self, subject: &Subject, runner: &mut dyn Runner, header: &Pass, record: &Record) -> String {
        let mut text = record.detail.as_ref().map(|detail| format!("{detail}\n")).unwrap_or_default();
        if record.status == Status::Wrong
            && let Some(planned) = iter_states(subject, &self.groups).find(|planned| planned.index == record.index)
            && let mut job = subject.plan.build_job(&planned.state)
            && subject.judge.prepare_for_judging(&mut job)
            && let Some(Answer::Done(output)) = CheckedRunner(runner).run(std::slice::from_ref(&job)).pop()
        {
            let sample = Sample {
                index: record.index,
                name: planned.state.id,
                wrong: true,
                excerpt: false,
                job,
                outputs: output.targets,
            };
            text += &format_worst_pixel(&sample, header.rules);
        }
        if record.is_reproducible_alone() {
            text += &format!("rerun: {}", header.format_rerun_command(&record.name));
        }
        text
    }
}
