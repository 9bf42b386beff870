//! The launch modes that connect a pass to the mock runner.

use std::env;
use std::process::{Command, ExitCode};

use blendcheck::Harness;

use crate::mock_runner::{BEHAVIOR_FILE, MockRunner};
use crate::support::Sandbox;

const BASELINE_FILE: &str = "known.toml";
const MODE_VARIABLE: &str = "BLENDCHECK_TEST_MODE";
const BASELINE_VARIABLE: &str = "BLENDCHECK_TEST_BASELINE";
/// A timeout in seconds, long enough never to expire unintentionally.
pub(crate) const LONG_TIMEOUT: &str = "120";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LaunchMode {
    /// `blendcheck run --runner exec:...`
    Cli,
    /// The harness, with `BLENDCHECK_RUNNER=exec:...`
    Harness,
    /// The harness, whose own executable serves whole batches, as for a built-in GPU runner.
    Isolated,
}

impl LaunchMode {
    pub(crate) const ALL: [Self; 3] = [Self::Cli, Self::Harness, Self::Isolated];

    /// The exit status of a pass with a new failure.
    pub(crate) fn failure_status(self) -> i32 {
        if self == Self::Cli { 1 } else { 101 }
    }

    /// A command that runs `small.toml` on one worker, into the directory `out`, on a mock with this `behavior`.
    pub(crate) fn create_command(self, sandbox: &Sandbox, behavior: &str) -> Command {
        self.create_command_with_timeout(sandbox, behavior, LONG_TIMEOUT)
    }

    pub(crate) fn create_command_with_timeout(self, sandbox: &Sandbox, behavior: &str, timeout: &str) -> Command {
        if self == Self::Cli {
            return create_cli_command(
                sandbox,
                behavior,
                &format!("run small.toml --out out --jobs 1 --timeout {timeout}"),
            );
        }
        sandbox.write_file(BEHAVIOR_FILE, behavior);
        let mut command = Command::new(env::current_exe().unwrap());
        clear_inherited_variables(&mut command);
        command.current_dir(sandbox.path("")).arg("--test-threads=1").env(MODE_VARIABLE, format!("{self:?}"));
        command.envs([
            ("BLENDCHECK_RUNNER", &*get_runner_name()),
            ("BLENDCHECK_TIMEOUT", timeout),
            ("BLENDCHECK_OUT", "out"),
        ]);
        command
    }

    /// Like [`create_command`](Self::create_command), with the baseline `known.toml`, which it writes if `writes` is set.
    pub(crate) fn create_baseline_command(self, sandbox: &Sandbox, behavior: &str, writes: bool) -> Command {
        let mut command = self.create_command(sandbox, behavior);
        match self {
            Self::Cli => command.args([if writes { "--write-baseline" } else { "--baseline" }, BASELINE_FILE]),
            _ => command.env(BASELINE_VARIABLE, "1").env("BLENDCHECK_WRITE_BASELINE", if writes { "1" } else { "0" }),
        };
        command
    }
}

pub(crate) fn get_runner_name() -> String {
    format!("exec:{} --mock", shlex::try_quote(env::current_exe().unwrap().to_str().unwrap()).unwrap())
}

/// `blendcheck` with `arguments`, on a mock with this `behavior`.
pub(crate) fn create_cli_command(sandbox: &Sandbox, behavior: &str, arguments: &str) -> Command {
    sandbox.write_file(BEHAVIOR_FILE, behavior);
    let mut command = sandbox.create_command(arguments);
    command.args(["--runner", &get_runner_name()]);
    command
}

/// Removes the variables that configure the test run of which this process is a part.
pub(crate) fn clear_inherited_variables(command: &mut Command) {
    let names = env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
    for name in names.filter(|name| name.starts_with("BLENDCHECK_") || name.starts_with("NEXTEST")) {
        command.env_remove(name);
    }
}

/// Acts as a vendor's test binary. A rerun command names the mode in its arguments, not in its environment.
pub(crate) fn run_harness_if_requested() -> Option<ExitCode> {
    let from_arguments =
        || env::args().find_map(|argument| Some(argument.strip_prefix(MODE_VARIABLE)?[1..].to_owned()));
    let harness = match env::var(MODE_VARIABLE).ok().or_else(from_arguments)?.as_str() {
        "Harness" => Harness::new().built_in_runners(),
        _ => Harness::new().isolated_runner("mock", || Ok(Box::new(MockRunner::open()?))),
    };
    let harness = if env::var_os(BASELINE_VARIABLE).is_some() { harness.baseline(BASELINE_FILE) } else { harness };
    Some(harness.cases("small.toml").run())
}
