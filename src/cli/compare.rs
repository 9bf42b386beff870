//! `blendcheck compare`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use blendcheck::reports::{Comparison, Pass, Results, StateChange, compare_results, write_comparison_html};
use blendcheck::terminal::escape_control_characters;
use blendcheck::{Result, SuiteJobLookup, read_results, write_atomically};
use clap::Args;

use super::report::warn_if_outdated;

#[derive(Args)]
pub(crate) struct Compare {
    /// The first results.json, or its directory
    before: PathBuf,
    /// The second results.json, or its directory
    after: PathBuf,
    /// Exit 1 if any state changed
    #[arg(long)]
    fail_on_change: bool,
    /// The directory for the comparison's index.html
    #[arg(long, value_name = "DIR", default_value = "blendcheck-out/compare")]
    out: PathBuf,
}

impl Compare {
    pub(super) fn execute(self) -> Result<ExitCode> {
        [&self.before, &self.after].into_iter().for_each(|path| warn_if_outdated(path));
        let (before, after) = rayon::join(|| read_results(&self.before), || read_results(&self.after));
        let (before, after) = (before?, after?);
        let comparison = compare_results(&before, &after)?;
        let report_path = self.out.join("index.html");
        write_atomically(&report_path, |file| {
            write_comparison_html(&comparison, &before, &after, &SuiteJobLookup, file)
        })?;
        match print_comparison(&comparison, &before, &after, &report_path) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ if self.fail_on_change && comparison.has_changes() => Ok(ExitCode::FAILURE),
            _ => Ok(ExitCode::SUCCESS),
        }
    }
}

fn print_comparison(comparison: &Comparison, before: &Results, after: &Results, report_path: &Path) -> io::Result<()> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    let mut print_line = |text: String| writeln!(stdout, "{}", escape_control_characters(&text));
    for passes in &comparison.passes {
        print_line(format!("before: {}", format_identity(&before.passes[passes.before_index])))?;
        print_line(format!("after:  {}", format_identity(&after.passes[passes.after_index])))?;
        for change in passes.iter_changes() {
            print_line(format_change(&change?))?;
        }
        for (side, states) in [("before", &passes.only_before), ("after", &passes.only_after)] {
            states.iter().try_for_each(|record| print_line(format!("  {}  only {side}", record?.name)))?;
        }
        print_line(format!(
            "{} states changed ({} broken, {} fixed), {} the same, {} on one side only\n",
            passes.changed_count(),
            passes.regression_count,
            passes.fixed_count,
            passes.unchanged_count,
            passes.only_before.len() + passes.only_after.len()
        ))?;
    }
    for (side, runners) in [("before", &comparison.runners_only_before), ("after", &comparison.runners_only_after)] {
        runners.iter().try_for_each(|runner| print_line(format!("Runner `{runner}` ran only {side}.")))?;
    }
    comparison.warnings.iter().try_for_each(|warning| print_line(warning.clone()))?;
    print_line(format!("Report: {}", report_path.display()))?;
    stdout.flush()
}

fn format_identity(pass: &Pass) -> String {
    format!("{} on {} [{}]", pass.runner, pass.device, pass.driver)
}

/// Formats the statuses if they differ, and the wrong-channel counts if either is not zero.
fn format_change(StateChange { name, before, after }: &StateChange) -> String {
    let mut text = if before.status == after.status {
        format!("  {name}  still {}, different bits", after.status.label())
    } else {
        format!("  {name}  {} -> {}", before.status.label(), after.status.label())
    };
    if before.wrong_channel_count > 0 || after.wrong_channel_count > 0 {
        text += &format!("; wrong channels {} -> {}", before.wrong_channel_count, after.wrong_channel_count);
    }
    text
}
