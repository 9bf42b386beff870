//! Produces a minimal case file for each finding, and confirms it on the runner.

use blendcheck_cases::{Suite, write_case};
use blendcheck_faulty::ModelEntry;
use blendcheck_oracle::{Job, Level, Rules, TargetBlend, judge_outputs};
use blendcheck_reports::{Pass, Reproducer, Sample};
use blendcheck_runners::{Answer, Runner};

use super::search::predicts_failure;
use super::shrink::shrink_job;
use super::thresholds::{MAX_CONFIRMATION_CRASHES, MAX_CONFIRMATION_RUNS};
use crate::results::JobSource;

/// A job that is expected to reproduce a finding, but has not been run.
pub(crate) struct UnconfirmedReproducer {
    job: Job,
    /// The finding's most likely model.
    model: Option<&'static ModelEntry>,
    /// Whether the finding is that loading and reading back changes the samples.
    is_round_trip: bool,
}

impl UnconfirmedReproducer {
    /// Shrinks `job` while `model` predicts a failure. Returns `None` for an invalid state, which a case file cannot
    /// express.
    pub(super) fn from_job(job: &Job, model: Option<&'static ModelEntry>, rules: Rules) -> Option<Self> {
        job.check_states().ok()?;
        let job = shrink_job(job.clone(), rules.profile, |job| {
            model.is_some_and(|entry| predicts_failure(entry, job, rules))
        });
        Some(Self { job, model, is_round_trip: false })
    }

    /// The load and read-back of the targets of `job`, with nothing drawn.
    pub(super) fn from_round_trip(job: &Job) -> Self {
        let mut job = job.to_round_trip();
        // A case file would list the entries of unused slots as unbound targets.
        job.draws[0].state.targets[job.targets.len()..].fill(TargetBlend::DEFAULT);
        Self { job, model: None, is_round_trip: true }
    }

    /// Formats the case file, with `comment` and the pass's `judging_option` in its header.
    pub(super) fn to_reproducer(&self, comment: &str, judging_option: &str) -> Reproducer {
        Reproducer { case_file: format_case_file(&self.job, comment, judging_option), confirmed: false }
    }

    /// Returns the smallest job found that fails on `runner`. If this reproducer's job passes, shrinking restarts from
    /// the whole job of `sample`. A selection cannot be run, so its job is taken from `jobs`.
    fn shrink_on_runner(
        self,
        sample: &Sample,
        jobs: &dyn JobSource,
        rules: Rules,
        runner: &mut dyn Runner,
        prepare_job: &dyn Fn(&mut Job) -> bool,
    ) -> Option<Job> {
        let expects_outputs = !sample.outputs.is_empty();
        let mut check = ReproducerCheck { runner, prepare_job, rules, expects_outputs, run_count: 0, crash_count: 0 };
        let initial_job = if check.reproduces_failure(&self.job) {
            self.job
        } else {
            let mut whole_job = if sample.job.is_selection() {
                jobs.iter_jobs(vec![sample.index]).ok()?.next()?.ok()?
            } else {
                sample.job.clone()
            };
            whole_job.clear_expected_outputs();
            Some(if self.is_round_trip { whole_job.to_round_trip() } else { whole_job })
                .filter(|job| check.reproduces_failure(job))?
        };
        // If the runner has several faults, the model prevents shrinking towards another one.
        let model = self.model.filter(|entry| predicts_failure(entry, &initial_job, rules));
        Some(shrink_job(initial_job, rules.profile, |job| {
            model.is_none_or(|entry| predicts_failure(entry, job, rules)) && check.reproduces_failure(job)
        }))
    }
}

/// Runs `reproducers`, one per finding of `pass`, on `runner`. Each that fails is shrunk further and marked confirmed.
///
/// `prepare_job` stores a reference runner's outputs in a job, and returns false if the job cannot be judged.
pub(crate) fn confirm_reproducers(
    pass: &mut Pass,
    reproducers: Vec<Option<UnconfirmedReproducer>>,
    jobs: &dyn JobSource,
    runner: &mut dyn Runner,
    prepare_job: &dyn Fn(&mut Job) -> bool,
) {
    let judging_option = pass.format_judging_option();
    for (finding, reproducer) in pass.findings.iter_mut().zip(reproducers) {
        if let Some(reproducer) = reproducer
            && let Some(sample) = pass.samples.iter().find(|sample| sample.name == finding.example)
            && let Some(job) = reproducer.shrink_on_runner(sample, jobs, pass.rules, runner, prepare_job)
        {
            let case_file = format_case_file(&job, &finding.sentence, &judging_option);
            finding.reproducer = Some(Reproducer { case_file, confirmed: true });
        }
    }
}

/// Runs the candidate jobs of one finding, within its run and crash limits.
struct ReproducerCheck<'a> {
    runner: &'a mut dyn Runner,
    prepare_job: &'a dyn Fn(&mut Job) -> bool,
    rules: Rules,
    /// Whether the expected failure is a wrong output, as opposed to a refusal or a crash.
    expects_outputs: bool,
    run_count: usize,
    crash_count: usize,
}

impl ReproducerCheck<'_> {
    fn reproduces_failure(&mut self, job: &Job) -> bool {
        if self.run_count >= MAX_CONFIRMATION_RUNS
            || self.crash_count >= MAX_CONFIRMATION_CRASHES
            || self.runner.is_aborted()
        {
            return false;
        }
        // The job is written and parsed again, so that the runner gets exactly what the user's case file will give it.
        let Some(mut job) = parse_case_file(&format_case_file(job, "", "")) else { return false };
        // A reduction of a job that is not basic can need a capability that the job did not.
        if !job.is_basic() && self.runner.capabilities().find_missing_capability(&job).is_some() {
            return false;
        }
        self.run_count += 1;
        match self.runner.run(std::slice::from_ref(&job)).pop() {
            Some(Answer::Done(output)) => {
                self.expects_outputs
                    && job.check_outputs(output.targets.iter()).is_ok()
                    && (self.prepare_job)(&mut job)
                    && !judge_outputs(&job, self.rules, &output.targets).wrong_channels.is_empty()
            }
            Some(Answer::Refused(_)) => !self.expects_outputs,
            Some(Answer::Crashed(_)) => {
                self.crash_count += 1;
                !self.expects_outputs
            }
            Some(Answer::Unsupported(_)) | None => false,
        }
    }
}

fn format_case_file(job: &Job, comment: &str, judging_option: &str) -> String {
    write_case("reproducer", &format!("{comment}\nRun this file with {judging_option}."), job)
}

fn parse_case_file(text: &str) -> Option<Job> {
    let groups = Suite::parse("reproducer.toml", text).ok()?.groups(Level::Quick);
    let state = groups.first()?.states().next()?;
    Some(state.job(0))
}
