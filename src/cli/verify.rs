//! `blendcheck verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use blendcheck::{OutputDirectory, Result};
use clap::Args;

use super::options::JudgingOptions;
use super::process::{install_signal_handler, print_results_and_get_status};

#[derive(Args)]
pub(crate) struct Verify {
    /// The file that `blendcheck export` wrote
    jobs: PathBuf,
    /// The runner's complete output for that file
    answers: PathBuf,
    #[command(flatten)]
    judging: JudgingOptions,
}

impl Verify {
    pub(super) fn execute(self) -> Result<ExitCode> {
        OutputDirectory::new(&self.judging.out).mark_results_outdated()?;
        let settings = self.judging.create_settings()?;
        install_signal_handler()?;
        let (results, directory) = blendcheck::verify_answers(&self.jobs, &self.answers, &settings, &self.judging.out)?;
        Ok(print_results_and_get_status(&results, &directory))
    }
}
