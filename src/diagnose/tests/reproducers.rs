//! Reproducers of states that are not basic: minimal, runnable, and confirmed on the runner.

use blendcheck_cases::Suite;
use blendcheck_oracle::{Feature, Features, Job, Level, Profile};

use super::quick::REFERENCE;

/// Returns the confirmed reproducer of the only finding of `fault`, after checking that it fails only with that fault.
fn confirm_reproducer(fault: &str) -> Job {
    let findings = REFERENCE.diagnose_and_confirm(fault).findings;
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    let reproducer = finding.reproducer.as_ref().unwrap();
    assert!(reproducer.confirmed, "{finding:#?}");
    let groups = Suite::parse("reproducer.toml", &reproducer.case_file).unwrap().groups(Level::Quick);
    let job = groups[0].states().next().unwrap().job(0);
    assert!(REFERENCE.build_faulty_model(fault).predicts_failure(&job, Profile::D3d12.into()));
    assert_eq!((job.pixels(), job.targets.len()), (1, 1), "{}", reproducer.case_file);
    job
}

#[test]
fn keeps_samples_and_drops_features() {
    let job = confirm_reproducer("first-sample-destination");
    assert!(job.sample_count() > 1);
    assert_eq!((job.draws.len(), job.list_features()), (1, Features::empty()));
}

#[test]
fn keeps_the_failing_coordinate() {
    assert_eq!(confirm_reproducer("wide-surface-clipped").surface_size(), [2049, 1]);
}

#[test]
fn keeps_the_clear_before_the_draw() {
    let job = confirm_reproducer("clear-unseen-by-blend");
    assert_eq!((job.draws.len(), job.list_features()), (2, Feature::Clear.into()));
}

#[test]
fn keeps_a_pixel_outside_the_scissor_rectangle() {
    let job = confirm_reproducer("scissor-right-inclusive");
    assert!(job.list_features().contains(Feature::Scissor) && job.count_surface_samples() <= 9 * job.sample_count());
}
