//! Attribution of a failed submission to jobs.

use blendcheck_lowering::Features;
use blendcheck_oracle::{Format, Job};
use blendcheck_runners::{Answer, Runner};

use crate::build_job;
use crate::mock_backend::MockBackend;

fn build_jobs() -> [Job; 3] {
    [Format::R8Unorm, Format::R16Float, Format::R8G8Unorm].map(|format| build_job(format, "ONE,ONE,ADD"))
}

#[test]
fn attributes_device_loss_to_job_and_runs_others() {
    let mut backend = MockBackend::new(Features::default());
    backend.should_fail = |plan| plan.images.iter().any(|image| image.format == Format::R16Float);
    let answers = backend.create_runner().run_packed(&build_jobs());
    assert!(
        matches!(&answers[..], [Answer::Done(_), Answer::Crashed(message), Answer::Done(_)] if message == "device lost")
    );
    assert_eq!(backend.call_counts.lock().unwrap().open_count, 3);
}

#[test]
fn reports_failure_that_occurs_only_in_batch() {
    let backend = MockBackend { should_fail: |plan| plan.passes.len() > 1, ..MockBackend::new(Features::default()) };
    let answers = backend.create_runner().run(&build_jobs());
    assert_eq!(answers[0], Answer::Crashed("device lost in a batch of 3 jobs; no single job reproduced it".into()));
    assert!(matches!(answers[1..], [Answer::Done(_), Answer::Done(_)]));
}

#[test]
fn refuses_invalid_and_malformed_jobs_without_submitting() {
    let backend = MockBackend::new(Features::default());
    let invalid = build_job(Format::R8Unorm, "BOTHSRCALPHA,ONE,ADD");
    let answers =
        backend.create_runner().run(&[invalid, Job { width: 2, ..build_job(Format::R8Unorm, "ONE,ONE,ADD") }]);
    assert!(matches!(answers[..], [Answer::Refused(_), Answer::Refused(_)]));
    assert_eq!(backend.call_counts.lock().unwrap().submit_count, 0);
}
