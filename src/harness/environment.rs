//! The `BLENDCHECK_*` variables, which replace options under `cargo test`.

use std::env;
use std::path::PathBuf;

use blendcheck_oracle::{Level, NameError, Profile};
use xxhash_rust::xxh3::xxh3_64;

use super::target_directory::find_target_directory;
use crate::error::{Error, Result};
use crate::registry::{Launch, Launcher, RunnerSelection};

pub(super) struct Environment {
    pub(super) level: Option<Level>,
    pub(super) profile: Option<Profile>,
    pub(super) reference_name: Option<String>,
    pub(super) writes_baseline: bool,
    pub(super) runners: RunnerSelection,
}

fn read_variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn read_list(name: &str) -> Vec<String> {
    read_variable(name).iter().flat_map(|value| value.split(',')).map(|item| item.trim().to_owned()).collect()
}

impl Environment {
    pub(super) fn read() -> Result<Self> {
        let parse_timeout = |text: String| {
            Launch::parse_timeout(&text).map_err(|help| Error::request(format!("BLENDCHECK_TIMEOUT is `{text}`"), help))
        };
        let timeout = read_variable("BLENDCHECK_TIMEOUT").map_or(Ok(Launch::default().timeout), parse_timeout)?;
        Ok(Self {
            level: read_variable("BLENDCHECK_LEVEL").map(|text| text.parse()).transpose()?,
            profile: read_variable("BLENDCHECK_PROFILE").map(|text| text.parse()).transpose()?,
            reference_name: read_variable("BLENDCHECK_REFERENCE"),
            writes_baseline: read_variable("BLENDCHECK_WRITE_BASELINE").is_some_and(|value| value != "0"),
            runners: RunnerSelection {
                names: read_list("BLENDCHECK_RUNNER"),
                required_names: read_list("BLENDCHECK_REQUIRE"),
                launch: Launch { device: read_variable("BLENDCHECK_DEVICE"), timeout },
            },
        })
    }

    /// Rejects a misspelled name in BLENDCHECK_REQUIRE, which would require nothing. If a device is named, every runner
    /// that has devices becomes required.
    pub(super) fn resolve_required_runners(&mut self, launchers: &[Launcher]) -> Result<()> {
        let RunnerSelection { required_names, launch, .. } = &mut self.runners;
        let names = launchers.iter().map(Launcher::name);
        if let Some(unknown) =
            required_names.iter().find(|required| !names.clone().any(|name| name.eq_ignore_ascii_case(required)))
        {
            return Err(NameError::unknown("runner in BLENDCHECK_REQUIRE", unknown, names).into());
        }
        let with_devices =
            launchers.iter().filter(|launcher| launcher.has_devices() && launcher.base_runner().is_none());
        required_names
            .extend(with_devices.filter(|_| launch.device.is_some()).map(|launcher| launcher.name().to_owned()));
        Ok(())
    }
}

/// The run's ID, if cargo-nextest started this process. It starts one for each trial.
pub(super) fn get_nextest_run_id() -> Option<String> {
    read_variable("NEXTEST_RUN_ID")
}

/// `BLENDCHECK_OUT`, or `blendcheck` in Cargo's target directory. Under nextest, a subdirectory for `trial_names`.
pub(super) fn find_output_directory(trial_names: &[String]) -> Result<PathBuf> {
    let mut directory = match read_variable("BLENDCHECK_OUT") {
        Some(path) => PathBuf::from(path),
        None => find_target_directory()?.join("blendcheck"),
    };
    if let Some(run_id) = get_nextest_run_id() {
        directory.extend([run_id, format!("{:016x}", xxh3_64(trial_names.concat().as_bytes()))]);
    }
    Ok(directory)
}
