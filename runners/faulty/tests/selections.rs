//! On jobs that are not basic, a model gives a selection the values of the whole job, and changes only what its fault
//! concerns.

use std::sync::LazyLock;

use blendcheck_cases::{Group, Suite};
use blendcheck_faulty::{Category, Conformance, Model, ModelEntry, add_sibling_samples, get_catalogue};
use blendcheck_oracle::{Job, Level, Profile, judge_outputs, judge_samples, reference};
use itertools::Itertools;
use rayon::prelude::*;

const MAX_SURFACE_SAMPLES: usize = 1 << 12;

/// The first job of `quick` with each combination of API, features, multisampling and target class, if it is small.
static JOBS: LazyLock<Vec<Job>> = LazyLock::new(|| {
    let states = Suite::embedded().groups(Level::Quick).iter().flat_map(Group::states).collect_vec();
    let extended = states.iter().filter(|state| state.invalid.is_none() && !state.id.is_basic());
    let distinct = extended.unique_by(|state| {
        let id = &state.id;
        (id.api, id.features, id.sample_count > 1, id.format.is_integer(), id.targets > 1)
    });
    distinct.map(|state| state.job(3)).filter(|job| job.count_surface_samples() <= MAX_SURFACE_SAMPLES).collect()
});

/// The written entries and a sample of the generated ones.
fn list_entries() -> Vec<&'static ModelEntry> {
    let (generated, written): (Vec<_>, Vec<_>) =
        get_catalogue().iter().partition(|entry| entry.category == Category::Generated);
    written.into_iter().chain(generated.into_iter().step_by(97)).collect()
}

/// Two of the jobs that `entry` can affect. They differ from entry to entry.
fn select_jobs(entry: &ModelEntry) -> Vec<&'static Job> {
    let jobs = JOBS.iter().filter(|job| entry.may_affect_job(job)).collect_vec();
    let offset: usize = entry.name.bytes().map(usize::from).sum();
    jobs.iter().copied().cycle().skip(offset).step_by(7).take(jobs.len().min(2)).collect()
}

#[test]
fn selection_has_the_values_of_the_whole_job() {
    assert!(JOBS.len() >= 20, "{} jobs", JOBS.len());
    list_entries().into_par_iter().for_each(|entry| {
        let model = Model::default().with(entry);
        for job in select_jobs(entry).into_iter().filter(|job| !job.is_resolved()) {
            let sample_count = job.count_surface_samples();
            let all_samples = job.select_pixels(&(0..sample_count).collect_vec());
            let indices = add_sibling_samples(&all_samples, &(0..sample_count).rev().step_by(37).collect_vec());
            let expected =
                job.iter_formats().zip(model.blend(job)).map(|(format, bytes)| format.copy_pixels(&bytes, &indices));
            assert!(
                model.blend(&job.select_pixels(&indices)) == expected.collect_vec(),
                "{entry:?} with {}",
                job.list_features()
            );
        }
    });
}

#[test]
fn each_fault_predicts_its_wrong_samples() {
    let rules = Profile::D3d12.into();
    let count_failures = |entry: &'static ModelEntry| {
        let (model, mut failure_count) = (Model::default().with(entry), 0);
        for job in select_jobs(entry) {
            let outputs = model.blend(job);
            let wrong = judge_outputs(job, rules, &outputs).wrong_channels;
            let unpredicted = model.find_unpredicted_channels(job, rules, &outputs, &wrong);
            assert_eq!(unpredicted.first(), None, "{entry:?} on {} with {}", job.api(), job.list_features());
            failure_count += usize::from(!wrong.is_empty());
        }
        failure_count
    };
    let faults = list_entries().into_par_iter().filter(|entry| entry.conformance == Conformance::Forbidden);
    assert!(faults.map(count_failures).sum::<usize>() >= 100);
}

#[test]
fn resolved_selection_has_the_samples_that_the_oracle_judges() {
    let model: Model = "first-sample-only".parse().unwrap();
    let job = JOBS.iter().find(|job| job.is_resolved()).unwrap();
    let judged = judge_samples(job, Profile::D3d9.into(), &model.blend(job)).unwrap();
    let predicted = model.blend(&judged.job);
    assert!(!judged.judgement.wrong_channels.is_empty());
    for channel in judged.judgement.wrong_channels {
        let read_code =
            |outputs: &[Vec<u8>]| job.targets[0].format.read_codes(&outputs[0], channel.pixel)[channel.channel];
        assert_eq!(read_code(&predicted), read_code(&judged.outputs));
    }
}

#[test]
fn faults_of_blend_arithmetic_leave_integer_targets_and_clears_exact() {
    let integer_jobs = JOBS.iter().filter(|job| job.iter_formats().all(|format| format.is_integer())).cloned();
    let clear_jobs = JOBS
        .iter()
        .filter(|job| job.draws[0].is_clear())
        .map(|job| Job { draws: job.draws[..1].to_vec(), ..job.clone() });
    let jobs = integer_jobs.chain(clear_jobs).collect_vec();
    assert!(jobs.len() >= 6, "{} jobs", jobs.len());
    let model: Model =
        "truncate+f16-export+float-clamped+negative-zero-lost+nan-scrubbed+enable-ignored".parse().unwrap();
    for job in jobs {
        assert!(model.blend(&job) == reference(&job, Profile::D3d12), "{}", job.list_features());
    }
}
