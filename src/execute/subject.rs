//! A runner under test, and the life cycle of its pass.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use blendcheck_reports::{Note, Pass, Record, Results, pluralize_count};
use blendcheck_runners::{CheckedRunner, Identity, Runner};
use parking_lot::Mutex;

use super::batch::Batch;
use super::reference::ReferenceRunner;
use super::runner_plan::RunnerPlan;
use super::runner_pool::RunnerPool;
use super::scheduler::run_workers;
use super::settings::{Settings, StateJudge};
use crate::diagnose::confirm_reproducers;
use crate::error::{Error, Result};
use crate::finalize::FinalizedPass;
use crate::interrupt::is_interrupted;
use crate::output::{OutputDirectory, RerunOptions};
use crate::plan::{Plan, PlannedState};
use crate::registry::Launcher;
use crate::session::Session;

/// Small batches fit in the cache, and few results are lost if the process is killed.
const MAX_BATCH_JOBS: usize = 16;
/// A GPU has a fixed cost per submission, and a larger batch packs into fewer draws.
const MAX_GPU_BATCH_JOBS: usize = 128;
/// The maximum number of reference failures that are reported individually. Further ones are only counted.
const MAX_LISTED_REFERENCE_FAILURES: usize = 8;

/// An open runner, ready for a pass.
pub struct Subject {
    pub(crate) pool: RunnerPool,
    pub(crate) plan: RunnerPlan,
    pub(crate) judge: StateJudge,
    identity: Identity,
    settings: Settings,
    /// The number of records in a finished pass.
    pub(crate) expected_record_count: u64,
    /// Whether this process is a test binary.
    pub(crate) is_harness: bool,
    /// The pass's index in the session, once it has begun.
    pass_index: Mutex<Option<usize>>,
    is_aborted: AtomicBool,
    /// The number of states for which the reference gave no output.
    reference_failure_count: AtomicUsize,
}

impl Subject {
    /// Opens one instance of the runner, and finds its baseline.
    pub fn open(launcher: Launcher, plan: &Plan, settings: &Settings) -> Result<Self> {
        settings.baseline.check_names(plan)?;
        let runner = launcher.open()?;
        let (identity, capabilities) = (runner.identity(), runner.capabilities());
        let reference = settings.reference.clone().map(ReferenceRunner::open).transpose()?;
        let runner_plan = match &reference {
            Some(reference) => RunnerPlan::with_reference(plan, &launcher, capabilities, &reference.capabilities),
            None => RunnerPlan::new(plan, &launcher, capabilities),
        };
        let [shard_count, planned_count, level_count] = runner_plan.count_states();
        Ok(Self {
            judge: StateJudge::new(
                launcher.name(),
                (&identity, &runner_plan.capabilities),
                reference,
                settings,
                plan.scope(),
                [planned_count, level_count],
            )?,
            pool: RunnerPool::new(launcher, runner),
            plan: runner_plan,
            identity,
            settings: settings.clone(),
            expected_record_count: shard_count,
            is_harness: false,
            pass_index: Mutex::new(None),
            is_aborted: AtomicBool::new(false),
            reference_failure_count: AtomicUsize::new(0),
        })
    }

    /// The runner's name.
    pub fn name(&self) -> &str {
        self.pool.launcher.name()
    }

    /// The runner's device and driver.
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// The number of states in the runner's pass.
    pub fn state_count(&self) -> u64 {
        self.expected_record_count
    }

    pub(crate) fn is_aborted(&self) -> bool {
        self.is_aborted.load(Ordering::SeqCst)
    }

    /// The pass before any state has run.
    pub(crate) fn create_pass_header(&self, session: &Session) -> Pass {
        let options = RerunOptions {
            launcher: &self.pool.launcher,
            identity: &self.identity,
            scope: session.scope(),
            profile: self.settings.profile,
            reference: self.settings.reference.as_deref(),
            baseline: &self.settings.baseline,
            written_baseline: self.settings.write_baseline.as_deref(),
            output_directory: session.output_directory().path(),
            is_harness: self.is_harness,
        };
        Pass { rerun: options.format_command(), ..self.judge.header().clone_header() }
    }

    /// Adds this runner's pass to `session`, so that it is reported even if the run stops before it. Returns its index.
    pub fn begin_pass(&self, session: &Session) -> Result<usize> {
        let mut pass_index = self.pass_index.lock();
        match *pass_index {
            Some(index) => Ok(index),
            None => Ok(*pass_index.insert(session.begin_pass(self.create_pass_header(session))?)),
        }
    }

    /// Runs `plan`, the one that the subject was opened with, into `session`. Calls `progress` with each batch's records.
    pub fn run(&self, plan: &Plan, session: &Session, progress: &(dyn Fn(&[Record]) + Sync)) -> Result<()> {
        if plan.scope() != self.plan.plan.scope() {
            let message = format!("runner `{}` was opened with another plan", self.name());
            return Err(Error::request(message, "give `Subject::open` and `Subject::run` the same plan"));
        }
        self.begin_pass(session)?;
        if is_interrupted() {
            return Ok(());
        }
        run_workers(&self.pool, self.settings.worker_count, self.expected_record_count, |runner, worker| {
            let states = self.plan.plan.iter_states().filter(|planned| worker.owns_state(&planned.state.id));
            self.run_states(runner, states, session, &mut |records| progress(records)).map(drop)
        })
    }

    /// Runs `states` in batches on one instance. If the reference failed on some, returns the first such error.
    pub(crate) fn run_states(
        &self,
        runner: &mut dyn Runner,
        states: impl Iterator<Item = PlannedState>,
        session: &Session,
        progress: &mut dyn FnMut(&[Record]),
    ) -> Result<Option<String>> {
        let pass_index = self.begin_pass(session)?;
        let max_job_count = if self.pool.launcher.has_devices() { MAX_GPU_BATCH_JOBS } else { MAX_BATCH_JOBS };
        let mut omitted_count = 0;
        let applicable_states = states.filter(|planned| self.plan.is_state_applicable(&planned.state));
        let mut states = applicable_states
            .filter(|planned| {
                let has_record = self.plan.has_record_for(&planned.state);
                omitted_count += u64::from(!has_record);
                has_record
            })
            .peekable();
        let (reference, mut first_reference_error) = (self.judge.reference.as_ref(), None);
        while states.peek().is_some() && !is_interrupted() && !self.is_aborted() {
            if reference.is_some_and(ReferenceRunner::is_aborted) {
                first_reference_error.get_or_insert_with(|| "The reference keeps dying.".into());
                break;
            }
            let mut batch = Batch::take_from(&mut states, &self.plan, max_job_count);
            let reference_errors = reference.map_or_else(Vec::new, |reference| batch.run_reference(reference));
            let judged = batch.run(runner, &self.judge)?;
            // Answers from a child that the interrupt killed are not failures of the runner.
            if is_interrupted() {
                break;
            }
            self.is_aborted.fetch_or(runner.is_aborted(), Ordering::SeqCst);
            session.record_states(pass_index, judged, &mut *progress)?;
            for error in reference_errors {
                if self.reference_failure_count.fetch_add(1, Ordering::SeqCst) < MAX_LISTED_REFERENCE_FAILURES {
                    session.add_error(error.clone());
                }
                first_reference_error.get_or_insert(error);
            }
        }
        drop(states);
        session.record_omitted_states(pass_index, omitted_count)?;
        Ok(first_reference_error)
    }

    /// Finalizes this runner's `pass`, and confirms its reproducers on the runner.
    fn finish_pass(&self, mut pass: Pass) -> Result<Pass> {
        pass.partial = (pass.states.len() as u64) < self.expected_record_count;
        if self.is_aborted() {
            pass.notes.push(Note { text: "The runner keeps dying, so the pass was ended early.".into(), fails: true });
        }
        if let count @ 1.. = self.reference_failure_count.load(Ordering::SeqCst) {
            let text = format!("The reference gave no output for {}.", pluralize_count(count as u64, "state"));
            pass.notes.push(Note { text, fails: false });
        }
        let FinalizedPass { mut pass, reproducers } =
            self.judge.finalize_pass(pass, self.plan.plan.scope(), &self.plan)?;
        if !pass.findings.is_empty() && !is_interrupted() && !self.is_aborted() {
            let mut runner = self.pool.acquire_runner()?;
            let prepare_job = |job: &mut _| self.judge.prepare_for_judging(job);
            confirm_reproducers(&mut pass, reproducers, &self.plan, &mut CheckedRunner(runner.as_mut()), &prepare_job);
            self.pool.release_runner(runner);
        }
        Ok(pass)
    }
}

impl Session {
    /// Ends the run: finalizes the pass of each of `subjects`, and writes the files.
    pub fn finish(&self, subjects: &[Subject]) -> Result<Results> {
        self.commit_results(self.finish_passes(subjects)?, OutputDirectory::write_results)
    }

    pub(crate) fn finish_passes(&self, subjects: &[Subject]) -> Result<Vec<Pass>> {
        let mut passes: Vec<_> = self.take_passes().into_iter().map(Some).collect();
        let mut finished = Vec::new();
        for subject in subjects {
            let pass_index = *subject.pass_index.lock();
            if let Some(pass) = pass_index.and_then(|index| passes[index].take()) {
                finished.push(subject.finish_pass(pass)?);
            }
        }
        Ok(finished)
    }
}
