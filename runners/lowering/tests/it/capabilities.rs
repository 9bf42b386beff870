//! The declared capabilities cover exactly the jobs that the lowering can run, for any set of backend features.

use std::sync::LazyLock;

use blendcheck_cases::Suite;
use blendcheck_lowering::Features;
use blendcheck_oracle::{Feature, Format, Job, Level};
use blendcheck_runners::{Answer, Runner};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use crate::lossless::generate_jobs;
use crate::mock_backend::MockBackend;
use crate::output_merger::QUICK_LEVEL_JOBS;

/// The first pixel of every valid state of the `full` level that is basic.
static FULL_LEVEL_JOBS: LazyLock<Vec<Job>> = LazyLock::new(|| {
    let states = Suite::embedded().groups(Level::Full).into_iter().flat_map(|group| group.states());
    let jobs = states.filter(|state| state.invalid.is_none()).map(|state| state.job(0));
    jobs.filter(Job::is_basic).map(|job| job.select_pixels(&[0])).collect()
});

fn generate_features() -> impl Strategy<Value = Features> {
    // For each format: 0 is not renderable, 1 is renderable but not blendable, and 2 is both.
    let support_levels = vec(select(&[0, 1, 2, 2, 2]), Format::ALL.len());
    // A declaration without these two is invalid, as other features require them.
    let missing_features = subsequence(Vec::from_iter(!(Feature::EmptySlot | Feature::SampleMask)), 0..4);
    let all_multisampled = Features::default().multisampled;
    let multisampled = subsequence(all_multisampled.clone(), 0..all_multisampled.len());
    let parts = (support_levels, select(&[1, 2, 8]), any::<[bool; 5]>(), missing_features, multisampled);
    parts.prop_map(|(support_levels, max_targets, flags, missing_features, mut multisampled)| {
        let list_formats = |min_level| -> Vec<Format> {
            let formats = Format::ALL.into_iter().zip(&support_levels);
            formats.filter(|&(_, &level)| level >= min_level).map(|(format, _)| format).collect()
        };
        let [independent_blend, dual_source, alpha_factor, allows_unused_factors, has_uint_views] = flags;
        let renderable = list_formats(1);
        multisampled.retain(|(format, _)| renderable.contains(format));
        Features {
            renderable,
            blendable: list_formats(2),
            max_targets,
            independent_blend,
            dual_source,
            alpha_factor,
            allows_unused_factors,
            has_uint_views,
            job_features: !blendcheck_oracle::Features::from_iter(missing_features),
            multisampled,
            ..Features::default()
        }
    })
}

/// The runner does not consult its declaration, so its answers show what the lowering can really run.
fn assert_declared_equals_runnable(features: Features, jobs: &[Job]) {
    let mut runner = MockBackend::new(features).create_runner();
    let capabilities = runner.capabilities();
    assert_eq!(capabilities.validate(), Ok(()));
    let missing_capabilities = capabilities.list_missing();
    for (job, answer) in jobs.iter().zip(runner.run(jobs)) {
        match (capabilities.find_missing_capability(job), answer) {
            (None, Answer::Done(_)) => {}
            (Some(declared), Answer::Unsupported(actual)) => {
                assert!(
                    missing_capabilities.contains(&declared) && missing_capabilities.contains(&actual.parse().unwrap())
                );
                // A job with several render passes may be missing several capabilities, in an order that depends on how it is split.
                if job.targets.len() == 1 && job.draws.len() == 1 {
                    assert_eq!(declared.to_string(), actual);
                }
            }
            (declared, answer) => panic!("declared missing: {declared:?}; answer: {answer:?}; job: {job:?}"),
        }
    }
}

fn build_config(case_count: u32) -> ProptestConfig {
    ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(build_config(32))]

    #[test]
    fn declares_exactly_runnable_states_of_full_level(features in generate_features()) {
        prop_assert!(FULL_LEVEL_JOBS.len() > 8000);
        assert_declared_equals_runnable(features, &FULL_LEVEL_JOBS);
    }

    #[test]
    fn declares_exactly_runnable_output_merger_states(features in generate_features()) {
        assert_declared_equals_runnable(features, &QUICK_LEVEL_JOBS);
    }
}

proptest! {
    #![proptest_config(build_config(256))]

    #[test]
    fn declares_exactly_runnable_random_jobs(features in generate_features(), jobs in vec(generate_jobs(), 24)) {
        assert_declared_equals_runnable(features, &jobs);
    }
}
