//! Runners in a child process that re-executes this program. Drivers are loaded only there.

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, io};

use blendcheck_runners::{ChildRunner, Device, OpenError, Runner, choose_device, claim_stdout, serve};

use super::builtin::Backend;

/// The name prefix of the environment variables that configure a child process.
pub(crate) const CHILD_VARIABLE_PREFIX: &str = "BLENDCHECK_CHILD_";
const SERVE_VARIABLE: &str = "BLENDCHECK_CHILD_SERVES";
const LIST_VARIABLE: &str = "BLENDCHECK_CHILD_LISTS";
const DEVICE_VARIABLE: &str = "BLENDCHECK_CHILD_DEVICE";

impl Backend {
    /// Lists the backend's adapters, best first.
    pub fn list_devices(&self) -> Result<Vec<Device>, OpenError> {
        let to_open_error = |cause: String| OpenError::Failed(format!("listing devices: {cause}"));
        let output = Command::new(get_executable_path()?).env(LIST_VARIABLE, self.name).stdin(Stdio::null()).output();
        let output = output.map_err(|error| to_open_error(error.to_string()))?;
        serde_json::from_slice(&output.stdout)
            .map_err(|_| to_open_error(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr))))?
    }
}

/// Starts a child that serves the runner called `name` on `device`.
pub(super) fn spawn_child(name: &str, device: Option<String>, timeout: Duration) -> Result<Box<dyn Runner>, OpenError> {
    let (program, name) = (get_executable_path()?, name.to_owned());
    let create_command = move || {
        let mut command = Command::new(&program);
        command.env(SERVE_VARIABLE, &name).envs(device.iter().map(|device| (DEVICE_VARIABLE, device)));
        command
    };
    Ok(Box::new(ChildRunner::spawn(create_command, timeout)?))
}

/// If this process is a child for the runner called `name`, serves the runner that `open` returns, and gives the exit
/// status.
pub(crate) fn serve_if_named(
    name: &str,
    open: impl FnOnce() -> Result<Box<dyn Runner>, OpenError>,
) -> Option<ExitCode> {
    env::var(SERVE_VARIABLE).is_ok_and(|requested| requested == name).then(|| serve(open))
}

fn get_executable_path() -> Result<PathBuf, OpenError> {
    env::current_exe().map_err(|error| OpenError::Failed(format!("finding this program: {error}")))
}

/// Call this first in `main`, before reading arguments. In a child it does the child's work and returns its exit status.
pub fn serve_if_child() -> Option<ExitCode> {
    let find_entry_points = |variable| Backend::from_name(&env::var(variable).ok()?)?.entry_points;
    if let Some(backend) = find_entry_points(LIST_VARIABLE) {
        let write_devices = |stdout| serde_json::to_writer(stdout, &(backend.list_devices)()).map_err(io::Error::from);
        return Some(claim_stdout().and_then(write_devices).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS));
    }
    let backend = find_entry_points(SERVE_VARIABLE)?;
    let selector = env::var(DEVICE_VARIABLE).ok();
    Some(serve(|| (backend.open)(choose_device(&(backend.list_devices)()?, selector.as_deref())?)))
}
