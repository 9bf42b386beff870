//! A `quick` pass that reruns only what a fault can affect, which is fast enough for thousands of blenders.

use std::io;
use std::sync::LazyLock;

use blendcheck_faulty::Model;
use blendcheck_oracle::{Job, Level, Profile, hash_outputs};
use blendcheck_reports::{Pass, Record};
use blendcheck_runners::{Answer, Runner};
use itertools::izip;
use rayon::prelude::*;

use crate::diagnose::confirm_reproducers;
use crate::finalize::{FinalizedPass, finalize_pass};
use crate::plan::{Plan, PlannedState, Selection};
use crate::results::{BatchResult, JobSource, PassAccumulator, PendingState};

static PLAN: LazyLock<Plan> =
    LazyLock::new(|| Plan::new(Selection { level: Level::Quick, ..Selection::default() }).unwrap());

/// Larger surfaces would take most of the time.
const MAX_SURFACE_SAMPLES: usize = 1 << 15;

pub(super) static STATES: LazyLock<Vec<(PendingState, Job)>> = LazyLock::new(|| {
    let prepare_state = |PlannedState { index, level, state }| {
        (PendingState { index, level, id: state.id.clone(), is_invalid: false }, state.job(0))
    };
    let states = PLAN.iter_states().filter(|planned| planned.state.invalid.is_none()).map(prepare_state);
    states.filter(|(_, job)| job.is_flat() || job.count_surface_samples() <= MAX_SURFACE_SAMPLES).collect()
});

pub(super) static REFERENCE: LazyLock<LegalBlender> = LazyLock::new(|| LegalBlender::new(""));
/// The least precise blender that is legal: 8-bit fixed point, and f16 on narrow floats.
pub(super) static LOW_PRECISION: LazyLock<LegalBlender> =
    LazyLock::new(|| LegalBlender::new("target-precision+fixed8+"));

/// The jobs of [`STATES`].
struct QuickJobs;

impl JobSource for QuickJobs {
    fn iter_jobs(&self, indices: Vec<u64>) -> io::Result<Box<dyn Iterator<Item = io::Result<Job>> + '_>> {
        Ok(Box::new(
            STATES.iter().filter(move |(pending, _)| indices.contains(&pending.index)).map(|(_, job)| Ok(job.clone())),
        ))
    }
}

/// A conformant model, and its records for [`STATES`].
pub(super) struct LegalBlender {
    prefix: &'static str,
    records: Vec<Record>,
}

pub(super) fn run_job(model: &Model, job: &Job) -> Answer {
    model.clone().run(std::slice::from_ref(job)).remove(0)
}

impl LegalBlender {
    fn new(prefix: &'static str) -> Self {
        let model = format!("{prefix}reference").parse().unwrap();
        let judge_state = |(pending, job): &(PendingState, Job)| {
            pending.judge_answer(job.clone(), run_job(&model, job), Profile::D3d12.into()).record
        };
        Self { prefix, records: STATES.iter().map(judge_state).collect() }
    }

    /// Returns this blender with `faults`, a `+`-separated list of catalogue names, applied.
    pub(super) fn build_faulty_model(&self, faults: &str) -> Model {
        format!("{}{faults}", self.prefix).parse().unwrap()
    }

    /// Returns the diagnosed pass of this blender with `faults` applied.
    pub(super) fn diagnose_faults(&self, faults: &str) -> Pass {
        self.finalize_faults(faults).pass
    }

    /// [`diagnose_faults`](Self::diagnose_faults), with the reproducers run on the faulty blender.
    pub(super) fn diagnose_and_confirm(&self, faults: &str) -> Pass {
        let FinalizedPass { mut pass, reproducers } = self.finalize_faults(faults);
        confirm_reproducers(&mut pass, reproducers, &QuickJobs, &mut self.build_faulty_model(faults), &|_| true);
        pass
    }

    fn finalize_faults(&self, faults: &str) -> FinalizedPass {
        let (model, faults_only) = (self.build_faulty_model(faults), REFERENCE.build_faulty_model(faults));
        self.finalize_answers(
            |job| faults_only.entries.iter().any(|entry| entry.may_affect_job(job)).then(|| run_job(&model, job)),
            None,
        )
    }

    /// Returns the diagnosed pass for the answers of `override_answer`. Where it returns `None`, this blender's are used.
    pub(super) fn diagnose_answers(&self, override_answer: impl Fn(&Job) -> Option<Answer> + Sync) -> Pass {
        self.finalize_answers(override_answer, None).pass
    }

    /// `failure_detail` becomes the [`Record::detail`] of every failure.
    pub(super) fn finalize_answers(
        &self,
        override_answer: impl Fn(&Job) -> Option<Answer> + Sync,
        failure_detail: Option<&str>,
    ) -> FinalizedPass {
        let rules = Profile::D3d12.into();
        let mut accumulator = PassAccumulator::new(Pass::new(String::new(), String::new(), String::new(), rules));
        let answers: Vec<_> = STATES.par_iter().map(|(_, job)| override_answer(job)).collect();
        let mut unchanged = BatchResult::default();
        for ((pending, job), base_record, answer) in izip!(&*STATES, &self.records, answers) {
            let is_unchanged = |answer: &Answer| matches!(answer, Answer::Done(output) if hash_outputs(job, &output.targets) == base_record.hash);
            match answer
                .filter(|answer| !is_unchanged(answer))
                .map(|answer| pending.judge_answer(job.clone(), answer, rules))
            {
                Some(mut state) if state.record.status.is_failure() => {
                    state.record.detail = failure_detail.map(String::from).or(state.record.detail);
                    let request = accumulator.request_samples(&state.record);
                    accumulator.add_batch(BatchResult::from_states(vec![state], vec![request], rules)).unwrap();
                }
                Some(state) => unchanged.records.push(state.record),
                None => unchanged.records.push(base_record.clone()),
            }
        }
        accumulator.add_batch(unchanged).unwrap();
        finalize_pass(accumulator.into_pass(), PLAN.scope(), None).unwrap()
    }
}
