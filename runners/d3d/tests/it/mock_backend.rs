//! Batching and failure isolation in `NativeRunner`.

use anyhow::{Result, ensure};
use blendcheck_d3d::{NativeBackend, NativeRunner};
use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Profile, Target};
use blendcheck_runners::{Answer, Capabilities, Identity, Runner};

/// Returns each job's target unchanged, unless `should_fail` returns true for the submission.
struct MockBackend {
    should_fail: fn(&[&Job]) -> bool,
    submission_sizes: Vec<usize>,
}

impl NativeBackend for MockBackend {
    fn submit_jobs(&mut self, jobs: &[&Job]) -> Result<Vec<Answer>> {
        self.submission_sizes.push(jobs.len());
        ensure!(!(self.should_fail)(jobs), "the device was removed");
        Ok(jobs.iter().map(|job| build_expected_answer(job)).collect())
    }
}

fn create_runner(should_fail: fn(&[&Job]) -> bool) -> NativeRunner<MockBackend> {
    NativeRunner {
        identity: Identity { device: "mock".into(), driver: "1.0".into(), profile: Profile::D3d12 },
        capabilities: Capabilities { apis: vec![Api::D3d9, Api::D3d12], ..Capabilities::all() },
        backend: MockBackend { should_fail, submission_sizes: Vec::new() },
    }
}

fn build_job(api: Api, width: u32, height: u32) -> Job {
    let pixel_count = (width * height) as usize;
    let draw = Draw::new(BlendState::new(api), vec![[0.5; 4]; pixel_count]);
    Job {
        width,
        height,
        targets: vec![Target { format: Format::A8Unorm, bytes: vec![7; pixel_count] }],
        draws: vec![draw],
    }
}

fn build_expected_answer(job: &Job) -> Answer {
    Answer::done(vec![job.targets[0].bytes.clone()])
}

#[test]
fn reports_batch_failure_that_no_single_job_reproduces() {
    let jobs = [build_job(Api::D3d9Ex, 1, 1), build_job(Api::D3d12, 2, 1), build_job(Api::D3d12, 3, 1)];
    let expected = [
        Answer::Unsupported("API d3d9ex".into()),
        Answer::Crashed("the device was removed in a batch of 2 jobs; no single job reproduced it".into()),
        build_expected_answer(&jobs[2]),
    ];
    assert_eq!(create_runner(|jobs| jobs.len() > 1).run(&jobs), expected);
}

#[test]
fn attributes_batch_failure_to_job_that_fails_alone() {
    let jobs = [1, 2, 3].map(|width| build_job(Api::D3d12, width, 1));
    let mut expected = jobs.each_ref().map(build_expected_answer);
    expected[1] = Answer::Crashed("the device was removed".into());
    assert_eq!(create_runner(|jobs| jobs.iter().any(|job| job.width == 2)).run(&jobs), expected);
}

#[test]
fn splits_submissions_by_api_job_count_and_source_size() {
    let mut jobs = vec![build_job(Api::D3d9, 1, 1); 2];
    jobs.extend(vec![build_job(Api::D3d12, 1, 1); 131]);
    jobs.push(build_job(Api::D3d12, 2048, 512));
    let mut runner = create_runner(|_| false);
    assert!(runner.run(&jobs) == jobs.iter().map(build_expected_answer).collect::<Vec<_>>());
    assert_eq!(runner.backend.submission_sizes, [2, 128, 3, 1]);
}

#[test]
fn starts_submission_at_each_job_that_uses_default_constant() {
    let mut jobs = vec![build_job(Api::D3d12, 1, 1); 6];
    for index in [2, 3] {
        jobs[index].draws[0].options.inherits_constant = true;
    }
    let mut runner = create_runner(|_| false);
    runner.run(&jobs);
    assert_eq!(runner.backend.submission_sizes, [2, 1, 3]);
}

#[test]
fn splits_submissions_by_surface_size() {
    let mut job = build_job(Api::D3d12, 1, 1);
    job.draws[0].options.surface_size = Some([Job::MAX_SURFACE_SIDE; 2]);
    let mut runner = create_runner(|_| false);
    runner.run(&vec![job; 5]);
    assert_eq!(runner.backend.submission_sizes, [4, 1]);
}
