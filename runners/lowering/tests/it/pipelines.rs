//! The number of pipelines and submissions that a batch requires.

use blendcheck_lowering::Features;
use blendcheck_oracle::{Format, Job};
use blendcheck_runners::Runner;
use itertools::iproduct;

use crate::build_job;
use crate::mock_backend::MockBackend;

fn build_sixteen_states() -> Vec<Job> {
    let factors = ["ZERO", "ONE", "SRC_ALPHA", "BLEND_FACTOR"];
    iproduct!(factors, factors)
        .map(|(src, dest)| build_job(Format::R8G8B8A8Unorm, &format!("{src},{dest},ADD")))
        .collect()
}

/// Runs `jobs` twice, and returns the numbers of compiled pipelines and of submissions.
fn count_compiles_and_submissions(features: Features, jobs: &[Job], packed: bool) -> (usize, usize) {
    let backend = MockBackend::new(features);
    let mut runner = backend.create_runner();
    for _ in 0..2 {
        _ = if packed { runner.run_packed(jobs) } else { runner.run(jobs) };
    }
    let call_counts = backend.call_counts.lock().unwrap();
    (call_counts.compile_count, call_counts.submit_count)
}

#[test]
fn compiles_each_state_once_and_submits_batch_once() {
    assert_eq!(
        count_compiles_and_submissions(
            Features::default(),
            &[build_sixteen_states(), build_sixteen_states()].concat(),
            false
        ),
        (16, 2)
    );
}

#[test]
fn packs_eight_states_per_pipeline_with_independent_blend() {
    assert_eq!(count_compiles_and_submissions(Features::default(), &build_sixteen_states(), true), (2, 2));
    assert_eq!(
        count_compiles_and_submissions(
            Features { independent_blend: false, ..Features::default() },
            &build_sixteen_states(),
            true
        ),
        (16, 2)
    );
}

#[test]
fn compiles_one_pipeline_with_dynamic_blend() {
    assert_eq!(
        count_compiles_and_submissions(
            Features { dynamic_blend: true, ..Features::default() },
            &build_sixteen_states(),
            false
        ),
        (1, 2)
    );
}
