//! Writes junit.xml: one test suite per runner, and one test case per API, case and format.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use blendcheck_oracle::{Api, Format};
use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::formatting::{format_thousands, pluralize_count};
use crate::shell::is_unprintable;
use crate::{Pass, PassVerdict, Record, Results, RunOutcome, Status, Summary};

/// The maximum number of failure groups, and of missing capabilities, that one test case lists.
const MAX_LISTED_ITEMS: usize = 5;

/// Writes junit.xml. A test case with only known failures, or with no judged state, is skipped with a message.
pub fn write_junit(results: &Results, out: impl Write) -> io::Result<()> {
    let mut report = Report::new("blendcheck");
    for pass in &results.passes {
        report.add_test_suite(build_test_suite(results, pass)?);
    }
    // Failures are in the passes' suites. An outcome with exit status 2 is reported as a run-level error.
    let mut errors = results.errors.clone();
    let outcome = results.outcome();
    if outcome.exit_status() == 2 && outcome != RunOutcome::Error {
        errors.push(results.describe_outcome());
    }
    write_report(report, &errors, out)
}

/// Writes a junit.xml that holds only the error `message`, for a run that has no results yet.
pub fn write_junit_error(message: &str, out: impl Write) -> io::Result<()> {
    write_report(Report::new("blendcheck"), &[message.to_owned()], out)
}

/// Writes `report`, with an `<error>` test case for each of `errors`.
fn write_report(mut report: Report, errors: &[String], out: impl Write) -> io::Result<()> {
    if !errors.is_empty() {
        let mut suite = TestSuite::new("blendcheck");
        for (index, message) in errors.iter().enumerate() {
            suite.add_test_case(TestCase::new(
                format!("blendcheck::error::{}", index + 1),
                create_error_status(message),
            ));
        }
        report.add_test_suite(suite);
    }
    // Strict schemas require a time. It is zero, so that equal results give equal files.
    report.set_time(Duration::ZERO);
    for suite in &mut report.test_suites {
        suite.set_time(Duration::ZERO);
        for test_case in &mut suite.test_cases {
            test_case.set_time(Duration::ZERO);
        }
    }
    let mut out = BufWriter::new(out);
    report.serialize(&mut out).map_err(io::Error::other)?;
    out.flush()
}

fn build_test_suite(results: &Results, pass: &Pass) -> io::Result<TestSuite> {
    let mut groups: BTreeMap<(Api, Arc<str>, Format), TestCaseRecords> = BTreeMap::new();
    for record in pass.states.iter() {
        let record = record?;
        groups.entry((record.name.api, record.name.case.clone(), record.name.format)).or_default().add_record(record);
    }
    let mut suite = TestSuite::new(escape_for_xml(&pass.runner));
    suite.add_properties(iter_properties(results, pass).map(|(name, value)| (name.to_owned(), escape_for_xml(&value))));
    for ((api, case, format), group) in groups {
        let mut test = create_test_case(pass, &format!("{api}::{case}::{format}"), group.compute_status(pass));
        test.set_system_out(escape_for_xml(&group.format_totals()));
        suite.add_test_case(test);
    }
    if matches!(pass.verdict(), PassVerdict::Partial | PassVerdict::NothingJudged | PassVerdict::EmptyShard) {
        suite.add_test_case(create_test_case(pass, "verdict", create_skipped_status(pass.verdict().label())));
    }
    for (index, note) in pass.notes.iter().filter(|note| note.fails).enumerate() {
        suite.add_test_case(create_test_case(pass, &format!("note::{}", index + 1), create_failure_status(&note.text)));
    }
    if pass.notes.iter().any(|note| !note.fails) {
        suite.set_system_out(escape_for_xml(
            &pass.notes.iter().filter(|note| !note.fails).map(|note| &note.text).join("\n"),
        ));
    }
    Ok(suite)
}

fn iter_properties(results: &Results, pass: &Pass) -> impl Iterator<Item = (&'static str, String)> {
    let properties = [
        ("verdict", pass.verdict().label().to_owned()),
        ("judged", pass.format_coverage()),
        ("device", pass.device.clone()),
        ("driver", pass.driver.clone()),
        ("profile", pass.rules.profile.to_string()),
        ("level", results.scope.level.to_string()),
        ("seed", results.scope.seed.to_string()),
        ("suite_version", results.scope.suite_version.clone()),
        ("sources_8bit", pass.sources_8bit.to_string()),
    ];
    let reference = pass.reference.as_ref().map(|reference| ("reference", reference.to_string()));
    properties.into_iter().chain(reference).chain(pass.baseline.clone().map(|baseline| ("baseline", baseline)))
}

fn create_test_case(pass: &Pass, name: &str, status: TestCaseStatus) -> TestCase {
    let mut test = TestCase::new(escape_for_xml(&format!("{}::{name}", pass.runner)), status);
    test.set_classname(escape_for_xml(&pass.runner));
    test
}

/// The accumulated records of one API, case and format.
#[derive(Default)]
struct TestCaseRecords {
    summary: Summary,
    refused_invalid_count: u64,
    missing_capabilities: BTreeSet<String>,
    /// Keyed by baseline entry index and finding index, so that new failures sort first.
    failure_groups: BTreeMap<(Option<u32>, Option<u32>), FailureGroup>,
}

/// The failing states of a test case that have the same baseline entry and finding.
struct FailureGroup {
    state_count: u64,
    first_record: Record,
}

impl TestCaseRecords {
    fn add_record(&mut self, record: Record) {
        self.summary.add_record(&record);
        self.refused_invalid_count += u64::from(record.status == Status::RefusedInvalid);
        if record.status.is_failure() {
            self.failure_groups
                .entry((record.known, record.finding))
                .or_insert(FailureGroup { state_count: 0, first_record: record })
                .state_count += 1;
        } else if record.status == Status::Unsupported && self.missing_capabilities.len() < MAX_LISTED_ITEMS {
            self.missing_capabilities.extend(record.detail);
        }
    }

    fn compute_status(&self, pass: &Pass) -> TestCaseStatus {
        let Some(FailureGroup { first_record, .. }) = self.failure_groups.values().next() else {
            let is_judged = self.summary.channels.count_judged() + self.refused_invalid_count > 0;
            return if is_judged {
                TestCaseStatus::success()
            } else {
                create_skipped_status(&format!("not judged: {}", self.format_totals()))
            };
        };
        let mut status = match get_known_reason(pass, first_record) {
            Some(reason) => create_skipped_status(&format!(
                "{}: {reason}",
                pluralize_count(self.summary.known_failures, "known failure")
            )),
            None => {
                let count = pluralize_count(self.summary.new_failures, "failing state");
                create_failure_status(&format!("{count}; {}", get_failure_message(pass, first_record)))
            }
        };
        let mut text = self
            .failure_groups
            .values()
            .take(MAX_LISTED_ITEMS)
            .map(|group| group.format_description(pass))
            .join("\n\n");
        if self.failure_groups.len() > MAX_LISTED_ITEMS {
            text += &format!(
                "\n\nand {}",
                pluralize_count((self.failure_groups.len() - MAX_LISTED_ITEMS) as u64, "more cause")
            );
        }
        status.set_description(escape_for_xml(&text));
        status
    }

    fn format_totals(&self) -> String {
        let Summary { states, channels, unsupported, refused, crashed, emulated, flaky, .. } = self.summary;
        let format_nonzero = |counts: &[(u64, &str)]| {
            let counts = counts.iter().filter(|(count, _)| *count > 0);
            counts.map(|(count, label)| format!("{} {label}", format_thousands(*count))).collect_vec()
        };
        let mut parts = vec![format!("{} run", pluralize_count(states, "state"))];
        parts.extend(format_nonzero(&[
            (unsupported, "unsupported"),
            (self.summary.declined, "declined"),
            (refused, "refused"),
            (crashed, "crashed"),
            (emulated, "emulated"),
            (flaky, "flaky"),
            (channels.exact, "channels exact"),
            (channels.permitted, "channels permitted"),
            (channels.wrong, "channels wrong"),
            (channels.unjudged, "channels unjudged"),
        ]));
        parts.extend(self.missing_capabilities.iter().map(|capability| format!("missing: {capability}")));
        parts.join(", ")
    }
}

impl FailureGroup {
    fn format_description(&self, pass: &Pass) -> String {
        let Self { state_count, first_record } = self;
        let lines = [
            Some(get_failure_message(pass, first_record)),
            get_known_reason(pass, first_record).map(|reason| format!("known: {reason}")),
            Some(format!(
                "{} here, such as {} ({})",
                pluralize_count(*state_count, "state"),
                first_record.name,
                first_record.status.label()
            )),
            first_record.detail.clone(),
            first_record
                .is_reproducible_alone()
                .then(|| format!("rerun: {}", pass.format_rerun_command(&first_record.name))),
        ];
        lines.into_iter().flatten().join("\n")
    }
}

fn get_failure_message(pass: &Pass, record: &Record) -> String {
    let finding = record.finding.and_then(|index| pass.findings.get(index as usize));
    finding.map_or_else(|| record.status.label().to_owned(), |finding| finding.sentence.clone())
}

fn get_known_reason<'a>(pass: &'a Pass, record: &Record) -> Option<&'a str> {
    record.known.map(|index| pass.known.get(index as usize).map_or("", String::as_str))
}

fn create_failure_status(message: &str) -> TestCaseStatus {
    set_status_message(TestCaseStatus::non_success(NonSuccessKind::Failure), message)
}

fn create_error_status(message: &str) -> TestCaseStatus {
    set_status_message(TestCaseStatus::non_success(NonSuccessKind::Error), message)
}

fn create_skipped_status(message: &str) -> TestCaseStatus {
    set_status_message(TestCaseStatus::skipped(), message)
}

fn set_status_message(mut status: TestCaseStatus, message: &str) -> TestCaseStatus {
    status.set_message(escape_for_xml(message));
    status
}

/// Escapes the characters that XML cannot hold. quick-junit would drop them, and also the text after an ESC.
fn escape_for_xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character != '\n' && is_unprintable(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
