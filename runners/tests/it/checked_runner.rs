//! `CheckedRunner` converts each malfunction of an in-process runner into a crash of the responsible job.

use std::panic;

use blendcheck_oracle::{Job, Profile};
use blendcheck_runners::{Answer, Capabilities, CheckedRunner, Identity, Runner, isolate_batch_failure};

use crate::mock_runner::{PANICS, SUCCEEDS, build_expected_answer, build_jobs};

trials![
    attributes_panic_to_job,
    attributes_missing_answer_to_job,
    attributes_wrong_target_size_to_job,
    reports_panic_that_occurs_only_in_batch,
    reports_batch_failure_on_first_job_that_ran,
    keeps_message_of_failure_isolated_twice,
];

/// The behaviour byte of the job that each test's runner treats specially.
const TRIGGER: u8 = PANICS;

struct FunctionRunner(fn(&[Job]) -> Vec<Answer>);

impl Runner for FunctionRunner {
    fn identity(&self) -> Identity {
        Identity { device: "mock".into(), driver: "1.0".into(), profile: Profile::D3d12 }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        self.0(jobs)
    }
}

fn is_trigger(job: &Job) -> bool {
    job.targets[0].bytes[0] == TRIGGER
}

/// Unwinds like `panic!`, without printing through the panic hook.
fn panic_silently(message: &'static str) -> ! {
    panic::resume_unwind(Box::new(message))
}

/// Runs three jobs, the second with [`TRIGGER`], and asserts that only the job at `index` crashes, with `message`.
fn assert_single_crash(run_jobs: fn(&[Job]) -> Vec<Answer>, index: usize, message: &str) {
    let jobs = build_jobs(&[SUCCEEDS, TRIGGER, SUCCEEDS]);
    let mut runner = FunctionRunner(run_jobs);
    for answers in [CheckedRunner(&mut runner).run(&jobs), CheckedRunner(&mut runner).run_packed(&jobs)] {
        assert!(matches!(&answers[index], Answer::Crashed(actual) if actual.contains(message)), "{answers:?}");
        let mut expected: Vec<_> = jobs.iter().map(build_expected_answer).collect();
        expected[index] = answers[index].clone();
        assert_eq!(answers, expected);
    }
}

fn attributes_panic_to_job() {
    fn panic_with_str(job: &Job) -> Answer {
        if is_trigger(job) { panic_silently("static text") } else { build_expected_answer(job) }
    }
    fn panic_with_string(job: &Job) -> Answer {
        if is_trigger(job) { panic::resume_unwind(Box::new(job.width.to_string())) } else { build_expected_answer(job) }
    }
    assert_single_crash(|jobs| jobs.iter().map(panic_with_str).collect(), 1, "panicked: static text");
    assert_single_crash(|jobs| jobs.iter().map(panic_with_string).collect(), 1, "panicked: 9");
}

fn attributes_missing_answer_to_job() {
    let skip_trigger = |jobs: &[Job]| jobs.iter().filter(|job| !is_trigger(job)).map(build_expected_answer).collect();
    assert_single_crash(skip_trigger, 1, "expected 1 answers (one per job), got 0");
}

fn attributes_wrong_target_size_to_job() {
    fn truncate_trigger(job: &Job) -> Answer {
        if is_trigger(job) { Answer::done(vec![vec![0; 3]]) } else { build_expected_answer(job) }
    }
    assert_single_crash(|jobs| jobs.iter().map(truncate_trigger).collect(), 1, "malformed answer");
}

fn reports_panic_that_occurs_only_in_batch() {
    let run_jobs = |jobs: &[Job]| match jobs {
        [job] => vec![build_expected_answer(job)],
        _ => panic_silently("overflow"),
    };
    assert_single_crash(run_jobs, 0, "panicked: overflow in a batch of 3 jobs");
}

fn reports_batch_failure_on_first_job_that_ran() {
    let mut runner = FunctionRunner(|jobs| match jobs {
        [job] if is_trigger(job) => vec![Answer::Refused("invalid".into())],
        [job] => vec![build_expected_answer(job)],
        _ => Vec::new(),
    });
    let answers = CheckedRunner(&mut runner).run(&build_jobs(&[TRIGGER, SUCCEEDS, SUCCEEDS]));
    assert!(matches!(answers[..], [Answer::Refused(_), Answer::Crashed(_), Answer::Done(_)]), "{answers:?}");
}

fn keeps_message_of_failure_isolated_twice() {
    let jobs = build_jobs(&[SUCCEEDS; 2]);
    let isolate = |message: &str| isolate_batch_failure(&jobs, message, |job| Ok(build_expected_answer(job))).remove(0);
    let expected = "device lost in a batch of 2 jobs; no single job reproduced it\nstderr output";
    assert_eq!(isolate("device lost\nstderr output"), Answer::Crashed(expected.into()));
    assert_eq!(isolate(expected), Answer::Crashed(expected.into()));
}
