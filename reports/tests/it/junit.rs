//! Tests of junit.xml, which parse the output as XML.

use blendcheck_reports::{Note, Pass, Record, Results, Status, write_junit};
use roxmltree::{Document, Node};

use crate::fixtures::{
    SPECIAL_CHARACTERS, build_finding, build_pass, build_pass_from_statuses, build_record, build_results,
    build_results_with_text, write_to_string,
};

/// Returns the element name (`failure`, `error` or `skipped`) and message of each test case that did not pass.
fn collect_non_passing_cases(results: &Results) -> Vec<(String, String)> {
    let xml = write_to_string(|out| write_junit(results, out));
    let document = Document::parse(&xml).unwrap();
    let is_non_passing = |node: &Node| ["failure", "error", "skipped"].contains(&node.tag_name().name());
    let read_kind_and_message = |node: Node| (node.tag_name().name().into(), node.attribute("message").unwrap().into());
    document.descendants().filter(is_non_passing).map(read_kind_and_message).collect()
}

fn build_single_case(kind: &str, message: &str) -> [(String, String); 1] {
    [(kind.into(), message.into())]
}

#[test]
fn passes_successful_statuses() {
    let statuses = [Status::Exact, Status::Permitted, Status::RefusedInvalid, Status::Unjudged];
    assert_eq!(collect_non_passing_cases(&build_results([build_pass_from_statuses("cpu", &statuses)])), []);
}

#[test]
fn fails_every_failure_status() {
    for status in [Status::Wrong, Status::Refused, Status::AcceptedInvalid, Status::Crashed, Status::Declined] {
        let expected = build_single_case("failure", &format!("1 failing state; {}", status.label()));
        assert_eq!(
            collect_non_passing_cases(&build_results([build_pass_from_statuses("gpu", &[Status::Exact, status])])),
            expected
        );
    }
}

#[test]
fn skips_known_failure_unless_new_failure_exists() {
    let known = Record { known: Some(0), ..build_record(0, "over", Status::Wrong) };
    let new = Record { finding: Some(0), ..build_record(1, "over", Status::Wrong) };
    let build_results_from = |records: &[&Record]| {
        let pass = build_pass("gpu", records.iter().copied().cloned());
        build_results([Pass {
            known: vec!["truncates".into()],
            findings: vec![build_finding("red is off", &new, 1)],
            ..pass
        }])
    };

    assert_eq!(
        collect_non_passing_cases(&build_results_from(&[&known])),
        build_single_case("skipped", "1 known failure: truncates")
    );
    assert_eq!(
        collect_non_passing_cases(&build_results_from(&[&known, &new])),
        build_single_case("failure", "1 failing state; red is off")
    );
}

#[test]
fn reports_partial_pass_and_failing_note() {
    let build_exact_pass = || build_pass_from_statuses("gpu", &[Status::Exact]);
    let partial = collect_non_passing_cases(&build_results([Pass { partial: true, ..build_exact_pass() }]));
    let pass_with_note =
        Pass { notes: vec![Note { text: "lost dual source".into(), fails: true }], ..build_exact_pass() };

    assert_eq!(partial.last(), build_single_case("error", "Partial: nothing new is wrong so far").last());
    assert_eq!(
        collect_non_passing_cases(&build_results([pass_with_note])),
        build_single_case("failure", "lost dual source")
    );
}

#[test]
fn reports_error_if_nothing_judged() {
    let cases = collect_non_passing_cases(&build_results([build_pass_from_statuses(
        "gpu",
        &[Status::Unsupported, Status::Unjudged],
    )]));
    assert_eq!(cases.last(), build_single_case("error", "Nothing was judged").last());
}

#[test]
fn escapes_special_characters() {
    let [plain, special] = ["plain", SPECIAL_CHARACTERS]
        .map(|text| write_to_string(|out| write_junit(&build_results_with_text(text), out)));
    let [plain, special] = [&plain, &special].map(|xml| Document::parse(xml).unwrap());
    let escaped = SPECIAL_CHARACTERS.replace('\u{1b}', "\\u{1b}").replace('\0', "\\u{0}");

    assert_eq!(plain.descendants().count(), special.descendants().count());
    for (plain, special) in plain.descendants().zip(special.descendants()) {
        assert_eq!(plain.tag_name(), special.tag_name());
        for attribute in plain.attributes() {
            assert_eq!(special.attribute(attribute.name()), Some(&*attribute.value().replace("plain", &escaped)));
        }
    }
    let failure = special.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().starts_with(&escaped));
}

#[test]
fn quotes_state_name_as_one_argument() {
    let state = build_record(0, SPECIAL_CHARACTERS, Status::Wrong).name;
    let arguments = shlex::split(&build_pass("gpu", []).format_rerun_command(&state)).unwrap();

    assert_eq!(
        arguments,
        [
            "blendcheck",
            "run",
            "--filter",
            &state.to_string().replace(['\u{1b}', '\0', '"', '$', '`', '\\', '!', '%'], "?")
        ]
    );
}
