//! `blendcheck probe`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use blendcheck::oracle::Format;
use blendcheck::reports::{ProbeRow, Results, Scope};
use blendcheck::terminal::{escape_control_characters, format_table};
use blendcheck::{OutputDirectory, Result, probe_runner};
use clap::Args;
use itertools::Itertools;

use super::options::{RunnerOptions, parse_name};

/// The number of property columns that fit the width of a terminal.
const MAX_PROPERTIES_PER_TABLE: usize = 7;

#[derive(Args)]
pub(crate) struct Probe {
    /// Only this format; repeat it to add more [default: every format that the device blends]
    #[arg(long = "format", value_name = "FORMAT", value_parser = parse_name::<Format>)]
    formats: Vec<Format>,
    /// The directory for index.html and results.json
    // The default differs from that of `run`, whose results would otherwise be overwritten.
    #[arg(long, value_name = "DIR", default_value = "blendcheck-probe")]
    out: PathBuf,
    #[command(flatten)]
    runners: RunnerOptions,
}

impl Probe {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let formats = if self.formats.is_empty() { &Format::BLENDABLE[..] } else { &self.formats };
        let formats = formats.iter().copied().unique().collect_vec();
        let launchers = self.runners.create_launchers(false)?;
        let (runners, errors) = self.runners.open_each(launchers, |launcher| Ok((launcher.open()?, launcher)))?;
        fs_err::create_dir_all(&self.out)?;
        let passes =
            runners.into_iter().map(|(mut runner, launcher)| probe_runner(launcher.name(), &mut *runner, &formats));
        let results = Results::new(Scope::from_command("probe"), passes.collect()).with_errors(errors);
        let directory = OutputDirectory::new(&self.out).write_results(&results)?;
        print_probe_tables(&mut io::stdout().lock(), &results, &directory).ok();
        Ok(results.outcome().exit_status().into())
    }
}

fn print_probe_tables(writer: &mut dyn Write, results: &Results, directory: &OutputDirectory) -> io::Result<()> {
    for (pass, probe) in results.passes.iter().filter_map(|pass| Some((pass, pass.probe.as_ref()?))) {
        writeln!(
            writer,
            "{}\n",
            escape_control_characters(&format!("{}: {} [{}]", pass.runner, pass.device, pass.driver))
        )?;
        for (table_index, questions) in probe.questions.chunks(MAX_PROPERTIES_PER_TABLE).enumerate() {
            let header = ["format"].into_iter().chain(questions.iter().map(String::as_str)).collect_vec();
            let format_cells = |row: &ProbeRow| {
                let answers = row.answers.iter().skip(table_index * MAX_PROPERTIES_PER_TABLE).take(questions.len());
                let answers = answers.map(|answer| answer.clone().unwrap_or_else(|| "-".into()));
                [row.format.to_string()].into_iter().chain(answers).collect_vec()
            };
            writeln!(writer, "{}\n", format_table(&header, probe.rows.iter().map(format_cells), header.len()))?;
        }
        if !pass.unsupported.is_empty() {
            writeln!(
                writer,
                "Formats not probed; missing capabilities: {}\n",
                escape_control_characters(&pass.unsupported.keys().join(", "))
            )?;
        }
        pass.notes.iter().try_for_each(|note| writeln!(writer, "{}", escape_control_characters(&note.text)))?;
    }
    results.errors.iter().try_for_each(|error| writeln!(writer, "error: {}", escape_control_characters(error)))?;
    writeln!(writer, "Errors are in codes or ULPs from the reference. Report: {}", directory.report_path().display())
}
