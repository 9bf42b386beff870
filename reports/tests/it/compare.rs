//! Tests of `compare_results`.

use blendcheck_reports::Status::{Crashed, Exact, Permitted, Unjudged, Unsupported, Wrong};
use blendcheck_reports::{Pass, PassComparison, Record, Results, Scope, StateLog, compare_results};

use crate::fixtures::{build_pass, build_pass_from_statuses, build_record, build_results, build_scope};

fn list_changed_variants(pair: &PassComparison) -> Vec<u32> {
    pair.iter_changes().map(|change| change.unwrap().name.variant).collect()
}

fn list_variants(log: &StateLog) -> Vec<u32> {
    log.iter().map(|record| record.unwrap().name.variant).collect()
}

#[test]
fn matches_states_by_name_in_any_order() {
    let states = || (0..3000).map(|index| Record { hash: index.into(), ..build_record(index, "over", Exact) });
    let reversed = states().map(|record| Record { index: 3000 - record.index, ..record });
    let comparison =
        compare_results(&build_results([build_pass("cpu", states())]), &build_results([build_pass("gpu", reversed)]))
            .unwrap();

    assert!(!comparison.has_changes());
    assert_eq!(comparison.passes[0].unchanged_count, 3000);
}

#[test]
fn detects_hash_change_for_every_status() {
    let run = |hash_mask: u64| {
        let states = (0..).zip([Permitted, Unjudged, Wrong]).map(|(index, status)| build_record(index, "over", status));
        let states = states.map(|record| Record { hash: record.hash ^ hash_mask, ..record });
        build_results([build_pass("gpu", states.chain([build_record(3, "over", Exact)]))])
    };
    let comparison = compare_results(&run(0), &run(1)).unwrap();
    let pair = &comparison.passes[0];

    assert!(comparison.has_changes());
    assert_eq!(list_changed_variants(pair), [0, 1, 2]);
    assert_eq!((pair.unchanged_count, pair.regression_count, pair.fixed_count), (1, 0, 0));
}

#[test]
fn counts_only_successful_states_as_fixed() {
    let before = build_results([build_pass_from_statuses("gpu", &[Exact, Wrong, Wrong, Unsupported])]);
    let after = build_results([build_pass_from_statuses("gpu", &[Wrong, Permitted, Unsupported, Crashed])]);
    let pair = &compare_results(&before, &after).unwrap().passes[0];
    let first = pair.iter_changes().next().unwrap().unwrap();

    assert_eq!((pair.changed_count(), pair.regression_count, pair.fixed_count), (4, 2, 1));
    assert_eq!((first.before.status, first.after.status), (Exact, Wrong));
    assert_eq!((first.before.wrong_channel_count, first.after.wrong_channel_count), (0, 1));
}

#[test]
fn reports_added_and_removed_states() {
    let run =
        |indices: [u32; 2]| build_results([build_pass("gpu", indices.map(|index| build_record(index, "over", Exact)))]);
    let comparison = compare_results(&run([0, 1]), &run([1, 2])).unwrap();
    let pair = &comparison.passes[0];

    assert!(comparison.has_changes());
    assert_eq!(
        [list_variants(&pair.only_before), list_changed_variants(pair), list_variants(&pair.only_after)],
        [&[0], &[][..], &[2]]
    );
}

#[test]
fn matches_passes_by_runner_name() {
    let run = |runners: &[&str]| build_results(runners.iter().map(|runner| build_pass_from_statuses(runner, &[Exact])));
    let comparison = compare_results(&run(&["cpu", "wgpu", "vulkan"]), &run(&["vulkan", "cpu"])).unwrap();

    assert!(comparison.passes.iter().map(|pair| (pair.before_index, pair.after_index)).eq([(0, 1), (2, 0)]));
    assert_eq!(comparison.runners_only_before, ["wgpu"]);
    assert!(comparison.has_changes());
}

#[test]
fn rejects_incomparable_runs() {
    let build_exact_pass = |runner| build_pass_from_statuses(runner, &[Exact]);
    let others = [
        (Results::new(Scope { seed: 8, ..build_scope() }, vec![build_exact_pass("cpu")]), "different seeds"),
        (build_results([build_exact_pass("wgpu"), build_exact_pass("vulkan")]), "share no runner"),
        (build_results([build_pass("cpu", [build_record(0, "another", Exact)])]), "share no state"),
    ];
    for (other, expected_message) in others {
        let error = compare_results(&build_results([build_exact_pass("cpu")]), &other).unwrap_err().to_string();
        assert!(error.contains(expected_message), "{error}");
    }
}

#[test]
fn warns_about_partial_run() {
    let build_complete_pass = || build_pass_from_statuses("gpu", &[Exact]);
    let comparison = compare_results(
        &build_results([build_complete_pass()]),
        &build_results([Pass { partial: true, ..build_complete_pass() }]),
    )
    .unwrap();

    assert_eq!(comparison.warnings, ["The second run is partial."]);
}
