//! `blendcheck run`.

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use blendcheck::reports::Record;
use blendcheck::{Expectation, OutputDirectory, Plan, RerunContext, Result, Session, Settings, Subject, terminal};
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

use super::options::{JudgingOptions, RunnerOptions, SelectionOptions};
use super::process::{install_signal_handler, print_results_and_get_status};

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    runners: RunnerOptions,
    /// Instances of each runner that work at once [default: one for each core; at most 4 on a GPU]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Exit 2 unless every runner's driver matches, such as '*dxvk*'
    #[arg(long, value_name = "GLOB")]
    expect_driver: Option<String>,
    /// Exit 2 unless every runner's device matches
    #[arg(long, value_name = "GLOB")]
    expect_device: Option<String>,
    /// Set an environment variable for the run, such as VK_ICD_FILENAMES=FILE; repeat it to add more
    #[arg(long = "env", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Run as if started in DIR
    #[arg(long, value_name = "DIR")]
    directory: Option<PathBuf>,
    #[command(flatten)]
    judging: JudgingOptions,
    /// Compare with this runner's bytes, bit for bit, in place of the oracle
    #[arg(long, value_name = "RUNNER", conflicts_with = "profile")]
    reference: Option<String>,
    /// The reference's adapter, as for --device
    #[arg(long, value_name = "INDEX|NAME", requires = "reference")]
    reference_device: Option<String>,
}

impl Run {
    pub(super) fn execute(self) -> Result<ExitCode> {
        if let Some(exit_status) = (RerunContext { directory: self.directory, variables: self.variables }).enter()? {
            return Ok(exit_status);
        }
        OutputDirectory::new(&self.judging.out).mark_results_outdated()?;
        let plan = self.selection.create_plan()?;
        let reference = self.reference.map(|name| self.runners.create_reference(&name, self.reference_device));
        let reference = reference.transpose()?.map(Arc::new);
        let settings = Settings { worker_count: self.jobs, reference, ..self.judging.create_settings()? };
        let has_sequences = plan.iter_all_states().any(|planned| planned.state.id.draws > 1);
        let launchers = self.runners.create_launchers(has_sequences)?;
        let mut runner_settings = settings.split_by_runner(&launchers)?.into_iter();
        let (subjects, errors) = self.runners.open_each(launchers, |launcher| {
            Subject::open(launcher, &plan, &runner_settings.next().expect("there are settings for each launcher"))
        })?;
        let expectation = Expectation { device: self.expect_device, driver: self.expect_driver };
        for subject in &subjects {
            expectation.check_identity(subject.name(), subject.identity())?;
        }

        let session = Session::start(plan.scope().clone(), &self.judging.out)?;
        errors.into_iter().for_each(|error| session.add_error(error));
        install_signal_handler()?;
        for subject in &subjects {
            subject.begin_pass(&session)?;
        }
        for subject in &subjects {
            run_with_progress(subject, &plan, &session)?;
        }
        let results = session.finish(&subjects)?;
        Ok(print_results_and_get_status(&results, &session.get_results_directory()))
    }
}

fn run_with_progress(subject: &Subject, plan: &Plan, session: &Session) -> Result<()> {
    let style =
        ProgressStyle::with_template("{prefix:.bold} {wide_bar} {human_pos}/{human_len} states, {eta} left{msg:.red}");
    let bar = ProgressBar::new(subject.state_count()).with_prefix(terminal::escape_control_characters(subject.name()));
    bar.set_style(style.map_err(io::Error::other)?);
    let failure_count = AtomicU64::new(0);
    let result = subject.run(plan, session, &|records: &[Record]| {
        bar.inc(records.len() as u64);
        if let added @ 1.. = records.iter().filter(|record| record.is_new_failure()).count() as u64 {
            bar.set_message(format!(", {} failing", failure_count.fetch_add(added, Ordering::Relaxed) + added));
        }
    });
    bar.finish_and_clear();
    result
}
