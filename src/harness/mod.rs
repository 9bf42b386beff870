//! The suite as a `cargo test`, through libtest-mimic.

mod arguments;
mod environment;
mod target_directory;
mod trials;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use blendcheck_oracle::{Level, NameError, Profile};
use blendcheck_reports::{Results, RunOutcome};
use blendcheck_runners::{OpenError, Runner};
use libtest_mimic::{Conclusion, FormatSetting};

use self::arguments::HarnessArguments;
use self::environment::{Environment, find_output_directory, get_nextest_run_id};
use self::trials::{SharedContext, TrialContext, create_open_failure_trial, create_trials};
use crate::baseline::BaselineChoice;
use crate::error::{Error, Result};
use crate::execute::{Settings, Subject};
use crate::output::{OutputDirectory, terminal};
use crate::plan::{Plan, Selection};
use crate::registry::{Launch, Launcher, OpenFailure, serve_if_child, serve_if_named};
use crate::session::Session;

/// libtest's exit status when a test fails.
const TEST_FAILURE_STATUS: u8 = 101;

/// Runs the suite on some runners, a trial for each `runner::api::case::format`, and writes the report.
///
/// Make it the `main` of a test target with `harness = false`:
///
/// ```no_run
/// # use blendcheck_cpu::CpuRunner as Mine;
/// fn main() -> std::process::ExitCode {
///     blendcheck::Harness::new().runner("mine", || Ok(Box::new(Mine::default()))).run()
/// }
/// ```
#[derive(Default)]
pub struct Harness {
    selection: Selection,
    profile: Option<Profile>,
    reference_name: Option<String>,
    baseline: Option<PathBuf>,
    launchers: Vec<Launcher>,
    isolated: Vec<Launcher>,
    built_in: bool,
}

impl Harness {
    /// Creates a harness for the embedded suite at level `full`, with no runners.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a runner of your own. `open` is called once for each test thread.
    pub fn runner(
        mut self,
        name: &str,
        open: impl Fn() -> Result<Box<dyn Runner>, OpenError> + Send + Sync + 'static,
    ) -> Self {
        self.launchers.push(Launcher::new(name, open));
        self
    }

    /// Like [`runner`](Self::runner), but `open` is called in a child process, so a crash or hang costs one job.
    pub fn isolated_runner(
        mut self,
        name: &str,
        open: impl Fn() -> Result<Box<dyn Runner>, OpenError> + Send + Sync + 'static,
    ) -> Self {
        self.isolated.push(Launcher::new(name, open));
        self
    }

    /// Adds the CPU kernel and every GPU backend in this build, or those in `BLENDCHECK_RUNNER`.
    pub fn built_in_runners(self) -> Self {
        Self { built_in: true, ..self }
    }

    /// Sets the level, unless `BLENDCHECK_LEVEL` does.
    pub fn level(mut self, level: Level) -> Self {
        self.selection.level = level;
        self
    }

    /// Sets the profile, unless `BLENDCHECK_PROFILE` does.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Compares the other runners with the one called `name`, bit for bit, in place of the oracle, unless
    /// `BLENDCHECK_REFERENCE` names another. It is one of the harness's own runners, or a name for `--reference`.
    pub fn reference(self, name: &str) -> Self {
        Self { reference_name: Some(name.to_owned()), ..self }
    }

    /// Runs this case file or directory, and any others added, in place of the embedded suite.
    pub fn cases(mut self, path: impl Into<PathBuf>) -> Self {
        self.selection.case_files.push(path.into());
        self
    }

    /// Compares the pass with this baseline. `BLENDCHECK_WRITE_BASELINE=1` writes it.
    pub fn baseline(self, path: impl Into<PathBuf>) -> Self {
        Self { baseline: Some(path.into()), ..self }
    }

    /// Reads the command line as `cargo test` and cargo-nextest write it, and runs the trials.
    pub fn run(self) -> ExitCode {
        let child_status =
            self.isolated.iter().find_map(|launcher| serve_if_named(launcher.name(), &launcher.open_runner));
        child_status.or_else(serve_if_child).unwrap_or_else(|| {
            self.parse_arguments_and_run().unwrap_or_else(|error| {
                terminal::print_error(error);
                RunOutcome::Error.exit_status().into()
            })
        })
    }

    fn parse_arguments_and_run(self) -> Result<ExitCode> {
        let arguments = HarnessArguments::parse(std::env::args())?;
        if let Some(exit_status) = arguments.context.enter()? {
            return Ok(exit_status);
        }
        let directory = OutputDirectory::new(&find_output_directory(&arguments.trial_filters)?);
        self.run_trials(&arguments, &directory).inspect_err(|_| {
            if !arguments.libtest.list {
                // The first error is the one to report.
                directory.mark_results_outdated().ok();
            }
        })
    }

    fn run_trials(mut self, arguments: &HarnessArguments, directory: &OutputDirectory) -> Result<ExitCode> {
        let mut environment = Environment::read()?;
        self.selection.level = environment.level.unwrap_or(self.selection.level);
        self.selection.filters.clone_from(&arguments.state_filters);
        let plan = Plan::new(self.selection.clone())?;
        let (mut subjects, failures) = self.open_subjects(&plan, &mut environment, arguments)?;

        let shared_context = SharedContext::default();
        let (mut trials, mut errors) = (Vec::new(), Vec::new());
        for failure in &failures {
            let trial = create_open_failure_trial(failure);
            errors.extend(arguments.will_run_trial(&trial).then(|| failure.to_string()));
            trials.push(trial);
        }
        for (index, subject) in subjects.iter_mut().enumerate() {
            trials.extend(create_trials(index, subject, arguments, &shared_context));
        }
        trials.retain(|trial| arguments.matches_trial_name(trial.name()));
        // A filter that selects no trial is meant for another test binary. Without one, an empty run must not pass.
        let is_whole_run = arguments.trial_filters.is_empty() && arguments.libtest.skip.is_empty();
        let is_query = arguments.libtest.list || arguments.libtest.ignored || arguments.libtest.bench;
        if !trials.iter().any(|trial| arguments.will_run_trial(trial)) && (is_query || !is_whole_run) {
            return Ok(libtest_mimic::run(&arguments.libtest, trials).exit_code());
        }

        let session = Session::start(plan.scope().clone(), directory.path())?;
        errors.into_iter().for_each(|error| session.add_error(error));
        let context = shared_context.get_or_init(|| TrialContext {
            subjects,
            session,
            is_writing_baseline: environment.writes_baseline,
        });
        let conclusion = libtest_mimic::run(&arguments.libtest, trials);
        let results = write_results(context, arguments)?;
        Ok(get_exit_status(results.outcome(), &conclusion))
    }

    /// Opens the runners that the arguments can select.
    fn open_subjects(
        self,
        plan: &Plan,
        environment: &mut Environment,
        arguments: &HarnessArguments,
    ) -> Result<(Vec<Subject>, Vec<OpenFailure>)> {
        let mut settings = self.create_settings(environment)?;
        let mut launchers = self.launchers;
        launchers.extend(
            self.isolated.iter().map(|own| Launcher::in_child_process(own.name(), &environment.runners.launch)),
        );
        if let Some(name) = environment.reference_name.as_ref().or(self.reference_name.as_ref()) {
            let reference = match launchers.iter().position(|launcher| launcher.name() == name) {
                Some(index) => launchers.remove(index),
                None => Launcher::named(name, &Launch { device: None, ..environment.runners.launch })?,
            };
            settings.reference = Some(Arc::new(reference));
        }
        if self.built_in {
            launchers.extend(environment.runners.create_launchers()?);
        }
        environment.resolve_required_runners(&launchers)?;
        if let Some(name) = &arguments.runner_name {
            if !launchers.iter().any(|launcher| launcher.name() == name) {
                return Err(NameError::unknown("runner", name, launchers.iter().map(Launcher::name)).into());
            }
            environment.runners.required_names.push(name.clone());
        }
        let all_settings = settings.split_by_runner(&launchers)?;
        let selected = launchers
            .into_iter()
            .zip(all_settings)
            .filter(|(launcher, _)| arguments.may_select_runner(launcher.name()));
        let (launchers, all_settings): (Vec<_>, Vec<_>) = selected.unzip();
        let mut all_settings = all_settings.into_iter();
        environment.runners.open_each(launchers, |launcher| {
            let mut subject =
                Subject::open(launcher, plan, &all_settings.next().expect("there are settings for each launcher"))?;
            arguments.expectation.check_identity(subject.name(), subject.identity())?;
            subject.is_harness = true;
            Ok(subject)
        })
    }

    fn create_settings(&self, environment: &Environment) -> Result<Settings> {
        let will_write = environment.writes_baseline;
        if will_write && (self.baseline.is_none() || get_nextest_run_id().is_some()) {
            let help = "it needs `Harness::baseline`, and `cargo test` rather than nextest";
            return Err(Error::request("BLENDCHECK_WRITE_BASELINE has no baseline to write", help));
        }
        Ok(Settings {
            profile: environment.profile.or(self.profile),
            baseline: self
                .baseline
                .as_ref()
                .map_or(Ok(BaselineChoice::Shipped), |path| BaselineChoice::from_file(path, will_write))?,
            write_baseline: self.baseline.clone().filter(|_| will_write),
            ..Settings::default()
        })
    }
}

/// Finalizes the passes and writes their files. Under nextest that is only results.json, a fragment for `merge`.
fn write_results(
    TrialContext { subjects, session, .. }: &TrialContext,
    arguments: &HarnessArguments,
) -> Result<Results> {
    let passes = session.finish_passes(subjects)?;
    if get_nextest_run_id().is_some() {
        return session.commit_results(passes, OutputDirectory::write_results_json);
    }
    let results = session.commit_results(passes, OutputDirectory::write_results)?;
    // With `--format json`, standard output must hold nothing else.
    let is_json = matches!(arguments.libtest.format, Some(FormatSetting::Json));
    let mut writer: Box<dyn Write> = if is_json { Box::new(anstream::stderr()) } else { Box::new(anstream::stdout()) };
    terminal::print_results(&mut writer, &results, &session.get_results_directory()).ok();
    Ok(results)
}

/// The exit status for `outcome`, with libtest's status for a failure. Some changes against a baseline show only in a
/// whole pass, so the outcome can fail where no trial did.
fn get_exit_status(outcome: RunOutcome, conclusion: &Conclusion) -> ExitCode {
    match outcome {
        _ if outcome == RunOutcome::Failed || conclusion.has_failed() => TEST_FAILURE_STATUS.into(),
        // A nextest fragment may hold only unsupported states. `merge` gives the outcome of the whole run.
        RunOutcome::NothingJudged if get_nextest_run_id().is_some() => ExitCode::SUCCESS,
        _ => outcome.exit_status().into(),
    }
}
