//! Runs `blendcheck` in a temporary directory.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Twenty-four states, eight for each source factor.
pub(crate) const CASES: &str = r#"
api = "d3d12"

[[case]]
name = "small"
format = ["R8G8B8A8_UNORM", "R16G16B16A16_FLOAT"]
src_blend = ["ONE", "SRC_ALPHA", "DEST_COLOR"]
dest_blend = ["ONE", "INV_SRC_ALPHA"]
blend_op = ["ADD", "SUBTRACT"]
"#;

/// A temporary directory that contains [`CASES`] as `small.toml`.
pub(crate) struct Sandbox(TempDir);

/// The captured output of a command.
pub(crate) struct CommandOutput {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write_file("small.toml", CASES);
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write_file(&self, name: &str, text: &str) {
        fs_err::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read_file(&self, name: &str) -> String {
        fs_err::read_to_string(self.path(name)).unwrap()
    }

    /// Parses the results.json in `directory`.
    pub(crate) fn read_results(&self, directory: &str) -> Value {
        serde_json::from_str(&self.read_file(&format!("{directory}/results.json"))).unwrap()
    }

    /// Creates a `blendcheck` command from `arguments`, which are split by shell rules.
    pub(crate) fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_blendcheck"));
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    /// Runs `blendcheck`, which must exit with `status`.
    #[track_caller]
    pub(crate) fn run(&self, status: i32, arguments: &str) -> CommandOutput {
        run_expecting_status(status, &mut self.create_command(arguments))
    }
}

/// Runs `command`, which must exit with `status`.
#[track_caller]
pub(crate) fn run_expecting_status(status: i32, command: &mut Command) -> CommandOutput {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}\n{stderr}");
    CommandOutput { stdout, stderr }
}

impl CommandOutput {
    /// Asserts that standard output or standard error contains `text`.
    #[track_caller]
    pub(crate) fn assert_contains(&self, text: &str) -> &Self {
        let Self { stdout, stderr } = self;
        assert!(stdout.contains(text) || stderr.contains(text), "expected `{text}` in:\n{stdout}\n{stderr}");
        self
    }

    /// Returns the rest of the first line of standard output that starts with `label`.
    #[track_caller]
    pub(crate) fn get_line_suffix(&self, label: &str) -> &str {
        let found = self.stdout.lines().find_map(|line| line.trim().strip_prefix(label));
        found.unwrap_or_else(|| panic!("expected a line that starts with `{label}` in:\n{}", self.stdout)).trim()
    }
}
