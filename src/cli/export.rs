//! `blendcheck export`.

use std::path::PathBuf;
use std::process::ExitCode;

use blendcheck::oracle::Profile;
use blendcheck::{ExportCounts, Result, terminal};
use clap::Args;

use super::options::{SelectionOptions, parse_name};
use super::process::install_signal_handler;

#[derive(Args)]
pub(crate) struct Export {
    /// The file for the jobs
    #[arg(long, value_name = "FILE", default_value = "blendcheck.jobs")]
    out: PathBuf,
    /// Also write each job's reference result to FILE, in the format of a runner's answers
    #[arg(long, value_name = "FILE")]
    expected: Option<PathBuf>,
    /// The rules that give the expected bytes: exact, d3d12, d3d9, vulkan, opengl or metal
    #[arg(long, default_value = "d3d12", value_parser = parse_name::<Profile>, requires = "expected")]
    profile: Profile,
    /// Quantize sources and constants to 8 bits, for a blender that accepts only those
    #[arg(long)]
    sources_8bit: bool,
    /// Include multisampling, integer formats, logic ops, clears and the other features. The runner must be able to
    /// parse such jobs
    #[arg(long)]
    extended: bool,
    #[command(flatten)]
    selection: SelectionOptions,
}

impl Export {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let plan = self.selection.create_plan()?;
        install_signal_handler()?;
        let expected = self.expected.as_deref().map(|path| (path, self.profile));
        let options = blendcheck::ExportOptions {
            jobs_path: &self.out,
            expected,
            sources_8bit: self.sources_8bit,
            extended: self.extended,
        };
        let ExportCounts { job_count, placeholder_count } = blendcheck::export_jobs(&plan, options)?;
        let noun = if job_count == 1 { "job" } else { "jobs" };
        // The message goes to stderr, because --out can be standard output.
        terminal::print_to_stderr(&format!("Wrote {job_count} {noun} to {}", self.out.display()));
        if placeholder_count > 0 {
            terminal::print_to_stderr(&format!(
                "States that need --extended, which `verify` will count as unsupported: {placeholder_count}"
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}
