//! Measures how often the injected fault is the first finding's model.

use blendcheck_faulty::{Category, Conformance, ModelEntry, get_catalogue};
use blendcheck_oracle::{Job, Profile, judge_outputs};
use blendcheck_reports::Finding;
use blendcheck_runners::Answer;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::quick::{LOW_PRECISION, LegalBlender, REFERENCE, STATES, run_job};

/// Yields the forbidden entries in a deterministic order that is independent of their kinds.
fn iter_shuffled_faults() -> impl Iterator<Item = &'static ModelEntry> {
    let forbidden = get_catalogue().iter().filter(|entry| entry.conformance == Conformance::Forbidden);
    forbidden.sorted_by_key(|entry| xxh3_64(entry.name.as_bytes()))
}

/// Whether the finding's first model is `entry`, or gives the same bits wherever a state of `quick` defines them.
fn identifies_fault(finding: &Finding, entry: &'static ModelEntry) -> bool {
    let Some(first) = finding.models.first() else { return false };
    let models = [first, &entry.name].map(|name| REFERENCE.build_faulty_model(name));
    let outputs_agree = |job: &Job| match models.each_ref().map(|model| run_job(model, job)) {
        [actual, expected] if actual == expected => true,
        [Answer::Done(actual), Answer::Done(expected)] => {
            let find_wrong_channels = |targets| judge_outputs(job, Profile::Exact.into(), targets).wrong_channels;
            find_wrong_channels(&actual.targets) == find_wrong_channels(&expected.targets)
        }
        _ => false,
    };
    let is_affected = |job: &&Job| models.iter().any(|model| model.entries[0].may_affect_job(job));
    *first == entry.name || STATES.iter().map(|(_, job)| job).filter(is_affected).all(outputs_agree)
}

#[derive(Default, Debug)]
struct Accuracy {
    blender_count: usize,
    /// The number of blenders whose N faults are identified by the first N findings.
    identified_count: usize,
    /// The number of those blenders that have no further finding.
    exact_count: usize,
}

fn measure_accuracy<const N: usize>(
    base: &LegalBlender,
    blenders: impl Iterator<Item = [&'static ModelEntry; N]>,
) -> Accuracy {
    let mut score = Accuracy::default();
    for faults in blenders {
        let name = faults.iter().map(|entry| &entry.name).join("+");
        let findings = base.diagnose_faults(&name).findings;
        let is_identified =
            faults.iter().all(|entry| findings.iter().take(N).any(|finding| identifies_fault(finding, entry)));
        score.blender_count += 1;
        score.identified_count += usize::from(is_identified);
        score.exact_count += usize::from(is_identified && findings.len() == N);
        if !is_identified || findings.len() > N {
            println!("{}: {name}", if is_identified { "split" } else { "missed" });
            findings.iter().for_each(|finding| println!("    {}", finding.sentence));
        }
    }
    score
}

/// Yields pairs of entries that name no common factor, since one could mask the other.
fn iter_fault_pairs() -> impl Iterator<Item = [&'static ModelEntry; 2]> {
    let iter_factor_names = |entry: &'static ModelEntry| entry.name.split([':', '=']).skip(1);
    iter_shuffled_faults()
        .tuples()
        .filter(move |&(a, b)| iter_factor_names(a).all(|factor| !iter_factor_names(b).contains(&factor)))
        .map(Into::into)
}

#[test]
fn identifies_single_fault() {
    for (base, skipped) in [(&REFERENCE, 0), (&LOW_PRECISION, 10)] {
        assert_eq!(
            measure_accuracy(base, iter_shuffled_faults().skip(skipped).take(10).map(|entry| [entry])).exact_count,
            10
        );
    }
}

#[test]
fn identifies_faults_beyond_blending() {
    let names = [
        "sample-mask-reversed",
        "high-samples-unblended",
        "alpha-to-coverage-per-target",
        "logic_op:XOR=OR",
        "integer-wraps",
        "clear-srgb-unencoded",
        "odd-column-skipped",
        "primitives-stale-destination",
        "discard-first-target-only",
        "slots-compacted",
    ];
    let faults = names.map(|name| [REFERENCE.build_faulty_model(name).entries[0]]);
    assert_eq!(measure_accuracy(&LOW_PRECISION, faults.into_iter()).exact_count, names.len());
}

#[test]
fn separates_two_faults() {
    assert_eq!(measure_accuracy(&LOW_PRECISION, iter_fault_pairs().take(3)).exact_count, 3);
}

/// Prints the accuracy on a large sample of the catalogue.
#[test]
#[ignore = "takes minutes"]
fn ranks_injected_fault_first_in_95_percent_of_blenders() {
    for (base, label) in [(&REFERENCE, "the reference"), (&LOW_PRECISION, "low precision")] {
        for (generated, part) in [(false, "written"), (true, "generated")] {
            let entries = iter_shuffled_faults().filter(|entry| (entry.category == Category::Generated) == generated);
            let score = measure_accuracy(base, entries.take(300).map(|entry| [entry]));
            println!("{part} on {label}: {score:?}");
            assert!(100 * score.identified_count >= 95 * score.blender_count);
        }
        println!("pairs on {label}: {:?}", measure_accuracy(base, iter_fault_pairs().take(40)));
    }
}
