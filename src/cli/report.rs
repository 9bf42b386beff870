//! `blendcheck merge` and `blendcheck report`: a report from existing results.

use std::path::PathBuf;
use std::process::ExitCode;

use blendcheck::{LastRun, OutputDirectory, Result, merge, read_results, recover_results, terminal};
use clap::Args;

use super::options::DEFAULT_OUTPUT_DIRECTORY;
use super::process::print_results_and_get_status;

#[derive(Args)]
pub(crate) struct Merge {
    /// Each part's results.json, or directories that hold them
    #[arg(value_name = "RESULTS", required = true)]
    parts: Vec<PathBuf>,
    /// The directory for index.html, junit.xml and results.json
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUTPUT_DIRECTORY)]
    out: PathBuf,
}

impl Merge {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let directory = OutputDirectory::new(&self.out);
        directory.replace_junit_with_error("The last merge into this directory did not finish.")?;
        let results = merge(&self.parts, &self.out)?;
        Ok(print_results_and_get_status(&results, &directory.write_results(&results)?))
    }
}

#[derive(Args)]
pub(crate) struct Report {
    /// A results.json, or its directory
    #[arg(value_name = "RESULTS", default_value = DEFAULT_OUTPUT_DIRECTORY)]
    results: PathBuf,
    /// The directory for the report [default: that of the results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Report {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let source = OutputDirectory::from_results_path(&self.results);
        let mut destination = self.out.as_deref().map_or(source.clone(), OutputDirectory::new);
        // An explicit path to a results file takes precedence over the journal, unless that file is a checkpoint.
        let results = match source.find_last_run() {
            LastRun::InJournal(journal_path) if !self.results.is_file() || is_checkpoint(&self.results) => {
                let results = recover_results(&journal_path)?;
                destination = destination.write_results(&results)?;
                results
            }
            _ => {
                warn_if_outdated(&self.results);
                let results = read_results(&self.results)?;
                destination.write_renderings(&results)?;
                results
            }
        };
        terminal::print_results(&mut anstream::stdout(), &results, &destination).ok();
        Ok(ExitCode::SUCCESS)
    }
}

fn is_checkpoint(path: &std::path::Path) -> bool {
    path.ends_with("results.json") && read_results(path).is_ok_and(|results| results.partial)
}

/// Warns if a run into the directory of the results at `path` started later and did not finish.
pub(super) fn warn_if_outdated(path: &std::path::Path) {
    if OutputDirectory::from_results_path(path).find_last_run() != LastRun::InResultsFile {
        terminal::print_to_stderr(&format!(
            "warning: {}: a later run into that directory did not finish",
            path.display()
        ));
    }
}
