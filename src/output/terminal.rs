//! Formats results for a terminal. Styles are ANSI codes, which `anstream` strips where the stream is not a terminal.

use std::cmp::Reverse;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use blendcheck_oracle::judge_outputs;
use blendcheck_reports::{Finding, Pass, PassVerdict, Results, Sample, describe_pixel, pluralize_count};
use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;

use super::directory::OutputDirectory;

const MAX_DETAILED_FINDINGS: usize = 3;
const MAX_LISTED_FINDINGS: usize = 12;
const BOLD: Style = Style::new().bold();

/// Formats a borderless table. Columns from index `first_numeric_column` on are right-aligned.
pub fn format_table<Row: Into<comfy_table::Row>>(
    header: &[&str],
    rows: impl IntoIterator<Item = Row>,
    first_numeric_column: usize,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= first_numeric_column {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Escapes all control characters except newline in `text`, which comes from a case file, driver or runner.
pub fn escape_control_characters(text: &str) -> String {
    text.chars()
        .flat_map(|c| if c.is_control() && c != '\n' { c.escape_default().collect() } else { vec![c] })
        .collect()
}

/// Prints each pass's findings, then the totals and the report's path.
pub fn print_results(writer: &mut dyn Write, results: &Results, directory: &OutputDirectory) -> io::Result<()> {
    for pass in &results.passes {
        print_pass(writer, pass, directory, results.partial)?;
    }
    let header = [
        "runner",
        "verdict",
        "states",
        "exact",
        "permitted",
        "wrong",
        "unjudged",
        "unsupported",
        "declined",
        "refused",
        "crashed",
    ];
    let rows = results.passes.iter().map(|pass| {
        let (summary, channels) = (pass.summary, pass.summary.channels);
        let counts = [summary.states, channels.exact, channels.permitted, channels.wrong, channels.unjudged];
        let counts =
            counts.into_iter().chain([summary.unsupported, summary.declined, summary.refused, summary.crashed]);
        [escape_control_characters(&pass.runner), pass.verdict().label().to_owned()]
            .into_iter()
            .chain(counts.map(|count| count.to_string()))
            .collect::<Vec<_>>()
    });
    writeln!(writer, "{}\n", format_table(&header, rows, 2))?;
    for error in &results.errors {
        writeln!(writer, "error: {}", escape_control_characters(error))?;
    }
    writeln!(writer, "{BOLD}{}{BOLD:#}", escape_control_characters(&results.describe_outcome()))?;
    if results.partial {
        writeln!(writer, "{BOLD}These results are partial: not every state ran.{BOLD:#}")?;
    }
    writeln!(writer, "Report: {}", directory.report_path().display())
}

fn print_pass(writer: &mut dyn Write, pass: &Pass, directory: &OutputDirectory, partial: bool) -> io::Result<()> {
    let color = match pass.verdict() {
        PassVerdict::Passed => AnsiColor::Green,
        PassVerdict::Failed => AnsiColor::Red,
        _ => AnsiColor::Yellow,
    };
    let style = BOLD.fg_color(Some(color.into()));
    let criterion = match &pass.reference {
        Some(reference) => format!("against the reference {reference}"),
        None => format!("profile {}", pass.rules.profile),
    };
    let identity = escape_control_characters(&format!(
        "{} [{}], {criterion}; {} judged",
        pass.device,
        pass.driver,
        pass.format_coverage()
    ));
    writeln!(
        writer,
        "{BOLD}{}{BOLD:#}: {style}{}{style:#} on {identity}",
        escape_control_characters(&pass.runner),
        pass.verdict().label()
    )?;
    for note in list_pass_notes(pass) {
        writeln!(writer, "  {}", escape_control_characters(&note))?;
    }
    let new_findings = pass.findings.iter().filter(|finding| finding.known.is_none()).collect_vec();
    for (index, finding) in new_findings.iter().enumerate().take(MAX_LISTED_FINDINGS) {
        writeln!(writer, "  {style}new{style:#}: {}", escape_control_characters(&finding.sentence))?;
        if index < MAX_DETAILED_FINDINGS {
            let mut detail = format_example(pass, finding);
            // Partial results have no reproducer files.
            if let Some(reproducer) = finding.reproducer.as_ref().filter(|_| !partial) {
                detail += &format!("reproducer: {}", directory.get_reproducer_path(reproducer).display());
            }
            for line in escape_control_characters(&detail).lines() {
                writeln!(writer, "{}", format!("    {line}").trim_end())?;
            }
        }
    }
    let known_reasons = count_states_by_reason(pass);
    for &(reason, state_count) in known_reasons.iter().take(MAX_LISTED_FINDINGS) {
        writeln!(writer, "  known, {}: {}", pluralize_count(state_count, "state"), escape_control_characters(reason))?;
    }
    let unlisted_count = new_findings.len().saturating_sub(MAX_LISTED_FINDINGS)
        + known_reasons.len().saturating_sub(MAX_LISTED_FINDINGS);
    if unlisted_count > 0 {
        writeln!(writer, "  The report has {}.", pluralize_count(unlisted_count as u64, "more finding"))?;
    }
    writeln!(writer)
}

/// Returns each baseline reason of `pass` with its number of failing states, the most frequent first.
fn count_states_by_reason(pass: &Pass) -> Vec<(&String, u64)> {
    let known_findings = pass.findings.iter().filter_map(|finding| Some((finding.known.as_ref()?, finding.states)));
    let state_counts = known_findings.into_grouping_map().sum();
    state_counts.into_iter().sorted_by_key(|&(reason, state_count)| (Reverse(state_count), reason)).collect()
}

fn list_pass_notes(pass: &Pass) -> impl Iterator<Item = String> {
    let summary = pass.summary;
    let baseline = pass.baseline.as_deref().unwrap_or_default();
    let counts = [
        (summary.known_failures, "state", format!("failed as {baseline} records, so the device is not conformant")),
        (summary.flaky, "flaky failure", "came out differently when rerun".into()),
        (summary.emulated, "state", "ran through a lossless emulation".into()),
        (summary.left_out, "invalid combination", "left out".into()),
    ];
    let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
    let counts = counts.map(|(count, noun, description)| format!("{} {description}.", pluralize_count(count, noun)));
    let quantization_note =
        pass.sources_8bit.then(|| "Sources and constants were put on the 8-bit grid, as the runner asked.".into());
    let notes = pass.notes.iter().map(|note| format!("{}: {}", if note.fails { "FAILS" } else { "note" }, note.text));
    notes.chain(counts).chain(quantization_note)
}

/// Formats the example state of `finding`: its name, its worst pixel or error message, and its rerun command.
fn format_example(pass: &Pass, finding: &Finding) -> String {
    let record = pass.states.iter().flatten().find(|record| record.name == finding.example);
    let mut text = format!("{}\n", finding.example);
    match record.as_ref().and_then(|record| record.detail.as_ref()).filter(|_| finding.wrong == 0) {
        Some(detail) => text += &format!("{}\n", detail.trim_end()),
        None => {
            let sample = pass.samples.iter().find(|sample| sample.name == finding.example);
            text.extend(sample.map(|sample| format_worst_pixel(sample, pass.rules)));
        }
    }
    if record.is_none_or(|record| record.is_reproducible_alone()) {
        text += &format!("rerun: {}\n", pass.format_rerun_command(&finding.example));
    }
    text
}

/// Formats the arithmetic of the worst pixel of `sample`, with a final newline. The text is empty if no pixel is wrong.
pub(crate) fn format_worst_pixel(sample: &Sample, rules: blendcheck_oracle::Rules) -> String {
    let wrong_channels =
        if sample.wrong { judge_outputs(&sample.job, rules, &sample.outputs).wrong_channels } else { Vec::new() };
    wrong_channels.iter().max_by_key(|channel| channel.distance).map_or_else(String::new, |channel| {
        let actual =
            sample.job.targets[channel.target].format.read_codes(&sample.outputs[channel.target], channel.pixel);
        format!("{}\n", describe_pixel(&sample.job, rules, channel.target, channel.pixel, Some(actual)).trim_end())
    })
}

/// Prints `error` to stderr, with its source location and help text if it has them.
pub fn print_error(error: crate::error::Error) {
    // Line wrapping is off, because it would split paths and state names.
    miette::set_hook(Box::new(|_| Box::new(miette::MietteHandlerOpts::new().wrap_lines(false).build()))).ok();
    writeln!(anstream::stderr(), "error: {:?}", miette::Report::new(error)).ok();
}

/// Prints a line to stderr.
pub fn print_to_stderr(text: &str) {
    writeln!(anstream::stderr(), "{}", escape_control_characters(text)).ok();
}
