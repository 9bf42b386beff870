//! Options that several commands share.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use blendcheck::oracle::{Level, NameError, Profile};
use blendcheck::reports::Shard;
use blendcheck::{
    BaselineChoice, Error, Launch, Launcher, Plan, Result, RunnerSelection, Selection, Settings, list_runner_names,
    terminal,
};
use clap::Args;

pub(super) const DEFAULT_OUTPUT_DIRECTORY: &str = "blendcheck-out";

/// Parses `text` for clap, and appends the error's help text to its message.
pub(super) fn parse_name<T: FromStr<Err = NameError>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: NameError| format!("{error}: {}", error.help))
}

#[derive(Args)]
#[command(next_help_heading = "Which states")]
pub(super) struct SelectionOptions {
    /// Case files, or directories of them [default: the embedded suite]
    #[arg(value_name = "FILE|DIR")]
    case_files: Vec<PathBuf>,
    /// quick, full or exhaustive
    #[arg(long, default_value = "full", value_parser = parse_name::<Level>)]
    level: Level,
    /// Only states whose name matches, such as '*SRC_ALPHA_SAT*', R8G8B8A8_UNORM or d3d9; repeat it to add more
    #[arg(long = "filter", value_name = "GLOB")]
    filters: Vec<String>,
    /// Only part I of N even parts, counting from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<Shard>,
    /// The seed of the generated inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl SelectionOptions {
    pub(super) fn create_plan(self) -> Result<Plan> {
        let Self { case_files, level, filters, shard, seed } = self;
        Plan::new(Selection { case_files, level, seed, filters, shard })
    }
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let numbers =
        text.split_once('/').and_then(|(index, count)| Some((index.trim().parse().ok()?, count.trim().parse().ok()?)));
    let shard = numbers.map(|(index, count)| Shard { index, count });
    shard
        .filter(|shard| (1..=shard.count).contains(&shard.index))
        .ok_or("expected I/N, with I from 1 to N, such as 2/4")
}

#[derive(Args)]
#[command(next_help_heading = "Which runners")]
pub(super) struct RunnerOptions {
    #[arg(long = "runner", value_name = "NAME")]
    #[arg(help = format!("{}; repeat it to add more [default: every runner that finds a device]", list_runner_names().join(", ")))]
    runners: Vec<String>,
    #[command(flatten)]
    launch: LaunchOptions,
}

#[derive(Args)]
pub(super) struct LaunchOptions {
    /// The adapter, by its index or part of its name as `blendcheck runners` lists them
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
    /// How long a runner in a child process may take for one job
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = Launch::parse_timeout)]
    timeout: Duration,
}

impl LaunchOptions {
    pub(super) fn to_launch(&self) -> Launch {
        Launch { device: self.device.clone(), timeout: self.timeout }
    }
}

impl RunnerOptions {
    fn to_selection(&self) -> RunnerSelection {
        RunnerSelection { names: self.runners.clone(), required_names: Vec::new(), launch: self.launch.to_launch() }
    }

    /// The launcher of the reference runner called `name`, on the adapter `device`.
    pub(super) fn create_reference(&self, name: &str, device: Option<String>) -> Result<Launcher> {
        let has_device = device.is_some();
        let launcher = Launcher::named(name, &Launch { device, ..self.launch.to_launch() })?;
        if has_device && !launcher.has_devices() {
            let message = format!("--reference-device: the reference `{name}` has no adapters");
            return Err(Error::request(message, "remove the option; an `exec:` runner takes its own arguments"));
        }
        Ok(launcher)
    }

    /// The launchers of the selected runners. Variants that were not named are included only if `with_variants` is set.
    pub(super) fn create_launchers(&self, with_variants: bool) -> Result<Vec<Launcher>> {
        let selection = self.to_selection();
        let mut launchers = selection.create_launchers()?;
        launchers
            .retain(|launcher| with_variants || launcher.base_runner().is_none() || selection.is_required(launcher));
        Ok(launchers)
    }

    /// Opens each runner with `open`, and returns them with the errors of those that did not open.
    ///
    /// If the user chose the runners or the device, such an error ends the command. Otherwise the other runners still
    /// run, and one that only has no device is skipped with a message.
    pub(super) fn open_each<T>(
        &self,
        launchers: Vec<Launcher>,
        mut open: impl FnMut(Launcher) -> Result<T>,
    ) -> Result<(Vec<T>, Vec<String>)> {
        let mut has_found_device = false;
        let (opened, failures) = self.to_selection().open_each(launchers, |launcher| {
            let has_devices = launcher.has_devices();
            open(launcher).inspect(|_| has_found_device |= has_devices)
        })?;
        let mut errors = Vec::new();
        for failure in failures {
            if failure.is_skippable {
                terminal::print_to_stderr(&format!("Skipped {failure}"));
            } else if self.runners.is_empty() && self.launch.device.is_none() {
                errors.push(failure.to_string());
            } else {
                return Err(Error::Open { runner: failure.runner, cause: failure.cause });
            }
        }
        match self.launch.device.as_ref().filter(|_| !has_found_device) {
            Some(device) => Err(Error::request(
                format!("device `{device}` matches nothing: no selected runner has adapters"),
                "`blendcheck runners` lists them; an `exec:` runner takes its own arguments",
            )),
            None => Ok((opened, errors)),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Judging and output")]
pub(super) struct JudgingOptions {
    /// The rules: exact, d3d12, d3d9, vulkan, opengl or metal [default: each runner's own]
    #[arg(long, value_parser = parse_name::<Profile>)]
    profile: Option<Profile>,
    /// The device's known failures [default: the shipped baseline for its driver]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Treat every failure as new
    #[arg(long, conflicts_with_all = ["baseline", "write_baseline"])]
    no_baseline: bool,
    /// Record this run's failures in FILE, or in the --baseline file, keeping its reasons and what did not run
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    write_baseline: Option<Option<PathBuf>>,
    /// The directory for index.html, junit.xml and results.json
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUTPUT_DIRECTORY, overrides_with = "out")]
    pub(super) out: PathBuf,
}

impl JudgingOptions {
    pub(super) fn create_settings(&self) -> Result<Settings> {
        let write_baseline = match (&self.write_baseline, &self.baseline) {
            (None, _) => None,
            (Some(Some(written)), Some(read)) if written != read => {
                let help = "specify one file; to start from another baseline, copy it first";
                let message = format!(
                    "--baseline and --write-baseline must name the same file, found {} and {}",
                    read.display(),
                    written.display()
                );
                return Err(Error::request(message, help));
            }
            (Some(Some(path)), _) | (Some(None), Some(path)) => Some(path.clone()),
            (Some(None), None) => {
                return Err(Error::request(
                    "--write-baseline requires a file, and none was specified",
                    "use --write-baseline FILE, or add --baseline FILE",
                ));
            }
        };
        let baseline = match write_baseline.as_ref().or(self.baseline.as_ref()) {
            Some(path) => BaselineChoice::from_file(path, write_baseline.is_some())?,
            None if self.no_baseline => BaselineChoice::None,
            None => BaselineChoice::Shipped,
        };
        Ok(Settings { profile: self.profile, baseline, write_baseline, ..Settings::default() })
    }
}
