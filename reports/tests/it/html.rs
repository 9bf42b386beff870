//! Tests of the markup and the embedded data of index.html. `.ci/browser` tests its script.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use blendcheck_reports::{
    Finding, NoJobLookup, Pass, Record, Results, Status, compare_results, write_comparison_html, write_html,
};
use itertools::Itertools;
use serde_json::Value;

use crate::fixtures::{
    SPECIAL_CHARACTERS, build_finding, build_pass, build_pass_from_statuses, build_record, build_results,
    build_results_with_text, build_wrong_sample, write_to_string,
};

fn render_page(results: &Results) -> String {
    write_to_string(|out| write_html(results, out))
}

fn render_comparison(before: &Results, after: &Results) -> String {
    write_to_string(|out| {
        write_comparison_html(&compare_results(before, after).unwrap(), before, after, &NoJobLookup, out)
    })
}

pub(crate) fn extract_between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).unwrap_or_else(|| panic!("no `{start}`")).0
}

fn get_headline(page: &str) -> &str {
    extract_between(page, "<title>", " · ")
}

/// Decodes the index that the page embeds for its script.
pub(crate) fn read_index(page: &str) -> Value {
    let deflated = BASE64_STANDARD.decode(extract_between(page, r#"id="index">"#, "<")).unwrap();
    serde_json::from_slice(&miniz_oxide::inflate::decompress_to_vec_zlib(&deflated).unwrap()).unwrap()
}

#[test]
fn shows_outcome_in_headline() {
    let build_exact_pass = || build_pass_from_statuses("cpu", &[Status::Exact]);
    let known = Record { known: Some(0), ..build_record(0, "over", Status::Wrong) };
    let headlines = [
        (build_exact_pass(), "Passed: nothing that was judged is wrong"),
        (build_pass_from_statuses("gpu", &[Status::Wrong, Status::Crashed]), "Failed: 2 new failures"),
        (Pass { partial: true, ..build_exact_pass() }, "Partial: nothing new is wrong so far"),
        (
            Pass { known: vec!["why".into()], ..build_pass("gpu", [known]) },
            "Not conformant: 1 known failure, nothing new",
        ),
        (build_pass_from_statuses("gpu", &[Status::Unsupported]), "Incomplete: nothing was judged on 1 runner"),
    ];
    for (pass, expected) in headlines {
        assert_eq!(get_headline(&render_page(&build_results([build_exact_pass(), pass]))), expected);
    }
    assert_eq!(get_headline(&render_page(&build_results([]))), "Nothing was judged");
}

#[test]
fn orders_new_findings_before_known_across_passes() {
    let failure = build_record(0, "over", Status::Wrong);
    let build_pass_with_finding =
        |runner, finding| Pass { findings: vec![finding], ..build_pass(runner, [failure.clone()]) };
    let known = Finding { known: Some("a reason".into()), ..build_finding("known finding", &failure, 1) };
    let page = render_page(&build_results([
        build_pass_with_finding("first", known),
        build_pass_with_finding("second", build_finding("new finding", &failure, 1)),
    ]));

    assert!(extract_between(&page, "new finding", "a reason").contains("known finding"));
}

#[test]
fn counts_changed_states_in_headline() {
    let run = |status| build_results([build_pass_from_statuses("gpu", &[Status::Exact, status])]);

    assert_eq!(get_headline(&render_comparison(&run(Status::Exact), &run(Status::Permitted))), "1 state changed");
    assert_eq!(get_headline(&render_comparison(&run(Status::Wrong), &run(Status::Wrong))), "No state changed");
}

#[test]
fn escapes_special_characters() {
    let extract_markup =
        |page: String| page.chars().filter(|character| "<>\"'".contains(*character)).collect::<String>();
    // A space makes the shell quote both names alike.
    let [plain, special] = ["plain text", SPECIAL_CHARACTERS].map(build_results_with_text);

    assert_eq!(extract_markup(render_page(&special)), extract_markup(render_page(&plain)));
    assert_eq!(
        extract_markup(render_comparison(&special, &special)),
        extract_markup(render_comparison(&plain, &plain))
    );
}

#[test]
fn preserves_text_in_index() {
    let results = build_results_with_text(SPECIAL_CHARACTERS);
    let index = read_index(&render_page(&results));

    assert_eq!(index["states"][0]["name"], results.passes[0].findings[0].example.to_string());
    assert_eq!(
        [&index["passes"][0]["device"], &index["passes"][0]["knownReasons"][0], &index["details"][0]],
        [SPECIAL_CHARACTERS; 3]
    );
}

#[test]
fn limits_page_size_and_reports_omissions() {
    const STATE_COUNT: u32 = 30_000;
    let failure = |index: u32| Record {
        finding: Some((index == STATE_COUNT - 1).into()),
        hash: u64::from(index).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        detail: Some(format!("message {index} ").repeat(20)),
        ..build_record(index, "over", Status::Wrong)
    };
    let (common, rare) = (failure(0), failure(STATE_COUNT - 1));
    let pass = Pass {
        findings: vec![build_finding("common", &common, (STATE_COUNT - 1).into()), build_finding("rare", &rare, 1)],
        samples: (0..200).chain([STATE_COUNT - 1]).map(|index| build_wrong_sample(&failure(index), 32)).collect(),
        ..build_pass("gpu", (0..STATE_COUNT).map(failure))
    };
    let page = render_page(&build_results([pass]));
    let counts = page.split("Pictures for ").skip(1).map(|rest| rest.split_once('.').unwrap().0).collect_vec();

    assert!(page.len() < 10_000_000, "{} bytes", page.len());
    assert_eq!(counts, ["200 of 29,999 states; 29,799 left out", "1 of 1 state"]);
    assert!(page.contains("the page lists only 25,000"));
}
