//! Resolves a runner's name to a function that opens the runner.

use std::fmt;
use std::process::Command;
use std::time::Duration;

use blendcheck_cpu::CpuRunner;
use blendcheck_oracle::NameError;
use blendcheck_runners::{ChildRunner, OpenError, Runner};

use super::builtin::{Backend, CPU_NAME, EXEC_PREFIX, MODEL_PREFIX, list_runner_names};
use super::child_process::spawn_child;
use crate::error::{Error, Result};

/// The options for starting child processes.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The adapter, by index or part of its name; the best one if `None`.
    pub device: Option<String>,
    /// The timeout for one job in a child process.
    pub timeout: Duration,
}

impl Launch {
    /// Parses a [`timeout`](Self::timeout) in seconds.
    pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
        let seconds = text.trim().parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
        seconds.map(Duration::from_secs_f64).ok_or("write a number of seconds from 0.001 to 1000000")
    }
}

impl Default for Launch {
    fn default() -> Self {
        Self { device: None, timeout: Duration::from_secs(30) }
    }
}

/// The origin of a runner's implementation.
#[derive(Debug, Clone, Copy)]
pub(crate) enum LauncherKind {
    /// The CPU kernel or a model, which its name describes completely.
    InProcess,
    /// The user's program.
    Exec,
    Backend(&'static Backend),
    /// The user's own `Runner`, which the command line cannot name.
    Custom,
}

type OpenRunner = dyn Fn() -> Result<Box<dyn Runner>, OpenError> + Send + Sync;

/// A runner's name, and a function that opens instances of it.
pub struct Launcher {
    name: String,
    pub(crate) kind: LauncherKind,
    pub(crate) launch: Launch,
    pub(crate) open_runner: Box<OpenRunner>,
}

impl fmt::Debug for Launcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launcher").field("name", &self.name).field("launch", &self.launch).finish_non_exhaustive()
    }
}

impl Launcher {
    /// A runner of your own, which `open` creates once for each worker thread.
    pub fn new(name: &str, open: impl Fn() -> Result<Box<dyn Runner>, OpenError> + Send + Sync + 'static) -> Self {
        Self {
            name: name.to_owned(),
            kind: LauncherKind::Custom,
            launch: Launch::default(),
            open_runner: Box::new(open),
        }
    }

    /// The runner that `--runner` calls `name`.
    pub fn named(name: &str, launch: &Launch) -> Result<Self> {
        let (prefix, argument) =
            name.split_once(':').map_or((name, None), |(prefix, rest)| (prefix, Some(rest.trim())));
        let prefix = prefix.trim().to_lowercase();
        let (kind, launcher) = match (prefix.as_str(), argument, Backend::from_name(&prefix)) {
            (CPU_NAME, None, _) => {
                (LauncherKind::InProcess, Self::new(CPU_NAME, || Ok(Box::new(CpuRunner::default()))))
            }
            (MODEL_PREFIX, Some(model), _) => (LauncherKind::InProcess, Self::from_model(model)?),
            (EXEC_PREFIX, Some(command), _) => (LauncherKind::Exec, Self::from_command(command, launch.timeout)?),
            (_, None, Some(backend)) if backend.entry_points.is_some() => {
                (LauncherKind::Backend(backend), Self::in_child_process(backend.name, launch))
            }
            (_, None, Some(backend)) => {
                return Err(Error::request(format!("this build has no `{prefix}` runner"), backend.unavailable_help));
            }
            _ => return Err(NameError::unknown("runner", name, list_runner_names()).into()),
        };
        Ok(Self { kind, launch: launch.clone(), ..launcher })
    }

    /// The runner's name in results.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The runner of which this one is a variant.
    pub fn base_runner(&self) -> Option<&'static str> {
        if let LauncherKind::Backend(backend) = self.kind { backend.base_runner } else { None }
    }

    /// Whether [`Launch::device`] applies to this runner.
    pub fn has_devices(&self) -> bool {
        matches!(self.kind, LauncherKind::Backend(_))
    }

    /// Opens one instance, and checks its declaration.
    pub fn open(&self) -> Result<Box<dyn Runner>> {
        let result = (self.open_runner)().and_then(|runner| match runner.capabilities().validate() {
            Ok(()) => Ok(runner),
            Err(error) => Err(OpenError::Failed(error.to_string())),
        });
        result.map_err(|cause| Error::Open { runner: self.name.clone(), cause })
    }

    fn from_model(model_name: &str) -> Result<Self> {
        let model: blendcheck_faulty::Model = model_name.parse()?;
        Ok(Self::new(&format!("{MODEL_PREFIX}:{model_name}"), move || Ok(Box::new(model.clone()))))
    }

    fn from_command(command_line: &str, timeout: Duration) -> Result<Self> {
        // On Windows a backslash separates directories, and escapes nothing.
        let escaped = if cfg!(windows) { command_line.replace('\\', r"\\") } else { command_line.to_owned() };
        let arguments = shlex::split(&escaped).filter(|arguments| !arguments.is_empty()).ok_or_else(|| {
            Error::request(
                format!("cannot parse the command in `exec:{command_line}`: it is empty or has an unclosed quote"),
                "write exec:PROGRAM [ARGUMENT]...",
            )
        })?;
        Ok(Self::new(&format!("{EXEC_PREFIX}:{command_line}"), move || {
            let arguments = arguments.clone();
            let create_command = move || {
                let mut command = Command::new(&arguments[0]);
                command.args(&arguments[1..]);
                command
            };
            Ok(Box::new(ChildRunner::spawn(create_command, timeout)?))
        }))
    }

    /// The runner that this executable serves under `name` when it is started again.
    pub(crate) fn in_child_process(name: &str, launch: &Launch) -> Self {
        let (served_name, Launch { device, timeout }) = (name.to_owned(), launch.clone());
        Self::new(name, move || spawn_child(&served_name, device.clone(), timeout))
    }
}
