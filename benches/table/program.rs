//! Whole programs, timed with their children: piglit's blend test and `blendcheck run`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::{Deserializer, Value};

use crate::report::Installed;

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit/bin/gl-1.0-blend-func";

/// The number of states that the test runs with `--quick`. It does not print the count.
const PIGLIT_STATES: f64 = 1378.0;

/// The number of states that a program ran, and its wall-clock and CPU time in seconds.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) states: f64,
    pub(crate) wall: f64,
    pub(crate) cpu: f64,
}

/// Runs `command` with a cold shader cache. `states` is left at 0.
fn time_command(command: &mut Command, accepted_statuses: &[i32]) -> Result<Timing> {
    let cpu = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
        anyhow::Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
    };
    let (cpu_before, start) = (cpu()?, Instant::now());
    let output = command.env("MESA_SHADER_CACHE_DISABLE", "true").output()?;
    let finished = output.status.code().is_some_and(|code| accepted_statuses.contains(&code));
    ensure!(finished, "{command:?} failed: {}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
    Ok(Timing { states: 0.0, wall: start.elapsed().as_secs_f64(), cpu: cpu()? - cpu_before })
}

pub(crate) struct Piglit;

impl Piglit {
    pub(crate) fn find() -> Installed<Self> {
        fs::metadata(PIGLIT).map(|_| Self).map_err(|_| "piglit is not installed (Debian: piglit)".into())
    }

    pub(crate) fn run(&self) -> Result<Timing> {
        let mut command = Command::new(PIGLIT);
        command.args(["--quick", "-auto", "-fbo"]);
        command.envs([("PIGLIT_PLATFORM", "surfaceless_egl"), ("LIBGL_ALWAYS_SOFTWARE", "true")]);
        Ok(Timing { states: PIGLIT_STATES, ..time_command(&mut command, &[0])? })
    }
}

pub(crate) struct Blendcheck(PathBuf);

impl Blendcheck {
    /// The program that `BLENDCHECK_PROGRAM` names, or else a release build of this tree.
    pub(crate) fn build() -> Result<Self> {
        if let Some(program) = env::var_os("BLENDCHECK_PROGRAM") {
            return Ok(Self(program.into()));
        }
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--release", "--package=blendcheck", "--message-format=json-render-diagnostics"]);
        let output =
            cargo.args(["--no-default-features", "--features=cli,vulkan"]).stderr(Stdio::inherit()).output()?;
        let mut messages = Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
        let program = messages.find_map(|message| message["executable"].as_str().map(PathBuf::from));
        program.map(Self).context("blendcheck did not build")
    }

    /// Times `blendcheck run` in the benchmarks' directory. Exit status 1 (conformance failures) is accepted.
    pub(crate) fn run(&self, arguments: &[&str]) -> Result<Timing> {
        let (out, mut command) = (tempfile::tempdir()?, Command::new(&self.0));
        command.current_dir(env!("CARGO_MANIFEST_DIR")).arg("run").args(arguments).arg("--out").arg(out.path());
        let timing = time_command(&mut command, &[0, 1])?;
        let results: Value = serde_json::from_slice(&fs::read(out.path().join("results.json"))?)?;
        Ok(Timing { states: results["summary"]["states"].as_f64().context("results.json counts no states")?, ..timing })
    }
}
