//! Tests of `RunOutcome` in every renderer, and of shell quoting.

use blendcheck_reports::{Pass, Record, Results, RunOutcome, Shell, Status, write_html, write_junit};

use crate::fixtures::{build_pass, build_pass_from_statuses, build_record, build_results, write_to_string};

fn build_known_pass(status: Status) -> Pass {
    Pass {
        known: vec!["reason".into()],
        ..build_pass("gpu", [Record { known: Some(0), ..build_record(0, "over", status) }])
    }
}

#[test]
fn renders_same_outcome_in_every_format() {
    let passing = || build_pass_from_statuses("cpu", &[Status::Exact]);
    let unsupported = || build_pass_from_statuses("gpu", &[Status::Unsupported]);
    let variant = || Pass { base_runner: Some("cpu".into()), ..unsupported() };
    let cases = [
        (build_results([passing()]), RunOutcome::Passed),
        (
            build_results([passing(), build_pass_from_statuses("gpu", &[Status::Declined, Status::Exact])]),
            RunOutcome::Failed,
        ),
        (build_results([passing(), unsupported()]), RunOutcome::NothingJudged),
        (build_results([passing(), variant()]), RunOutcome::Passed),
        (build_results([variant()]), RunOutcome::NothingJudged),
        (build_results([]), RunOutcome::NothingJudged),
        (build_results([passing(), build_known_pass(Status::Wrong)]), RunOutcome::KnownFailures),
        (build_results([passing(), build_known_pass(Status::Refused)]), RunOutcome::NothingJudged),
        (build_results([Pass { partial: true, ..passing() }]), RunOutcome::Partial),
        (Results { partial: true, ..build_results([]) }, RunOutcome::Partial),
        (Results { errors: vec!["runner `gpu` did not open".into()], ..build_results([passing()]) }, RunOutcome::Error),
        (build_results([Pass { planned: 3, ..build_pass("cpu", []) }]), RunOutcome::EmptyShard),
    ];
    for (results, expected) in cases {
        assert_eq!(results.outcome(), expected);
        let junit = write_to_string(|out| write_junit(&results, out));
        let is_passing = !junit.contains("<failure") && !junit.contains("<error");
        assert_eq!(is_passing, expected.exit_status() == 0, "{expected:?}: {junit}");
        assert!(write_to_string(|out| write_html(&results, out)).contains(&results.describe_outcome()), "{expected:?}");
    }
}

#[test]
fn formats_judged_states_of_level() {
    let pass = Pass {
        level_states: 1130,
        ..build_pass_from_statuses("gpu", &[Status::Exact, Status::Unjudged, Status::Unsupported])
    };
    assert_eq!(pass.format_coverage(), "1 of 1,130 states");
}

#[test]
fn quotes_arguments_for_each_shell() {
    let cases = [
        ("--seed", "--seed"),
        ("exec:./a b, 'c'", r#""exec:./a b, 'c'""#),
        (r"C:\my cases\", r#""C:\my cases\\""#),
        (r#"exec:"a b" & 5%"#, r#""exec:""a b"" & 5"^%"""#),
        ("", r#""""#),
    ];
    for (argument, for_cmd) in cases {
        assert_eq!(Shell::Cmd.quote_argument(argument), for_cmd);
        assert_eq!(shlex::split(&Shell::Posix.quote_argument(argument)).unwrap(), [argument]);
    }
}
