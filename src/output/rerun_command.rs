//! The command line that repeats a pass from a clean shell, and the options through which it restores its context.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use blendcheck_oracle::{Level, Profile};
use blendcheck_reports::{Scope, Shell};
use blendcheck_runners::Identity;
use itertools::Itertools;
use wildmatch::WildMatch;

use crate::atomic_write::resolve_path;
use crate::baseline::BaselineChoice;
use crate::error::{Error, Result};
use crate::registry::{CHILD_VARIABLE_PREFIX, Launch, Launcher, LauncherKind};

/// A rerun's output directory: the first of these that is not the one which holds the command.
const RERUN_DIRECTORIES: [&str; 2] = ["blendcheck-rerun", "blendcheck-rerun-2"];

/// Variables that choose a driver, a layer or a device, or change its code paths. The names are listed in full, since
/// their values end up in reports.
const DRIVER_VARIABLES: &str = "VK_ICD_FILENAMES VK_DRIVER_FILES VK_ADD_DRIVER_FILES VK_LOADER_DRIVERS_SELECT \
    VK_LOADER_DRIVERS_DISABLE VK_LAYER_PATH VK_ADD_LAYER_PATH VK_IMPLICIT_LAYER_PATH VK_INSTANCE_LAYERS \
    VK_LOADER_LAYERS_ENABLE VK_LOADER_LAYERS_DISABLE VULKAN_SDK WGPU_BACKEND __EGL_VENDOR_LIBRARY_FILENAMES EGL_PLATFORM \
    __GLX_VENDOR_LIBRARY_NAME __NV_PRIME_RENDER_OFFLOAD DRI_PRIME LIBGL_ALWAYS_SOFTWARE LIBGL_DRIVERS_PATH GALLIUM_DRIVER \
    MESA_LOADER_DRIVER_OVERRIDE MESA_VK_DEVICE_SELECT MESA_GL_VERSION_OVERRIDE LP_NATIVE_VECTOR_WIDTH LP_PERF GALLIVM_PERF \
    RADV_DEBUG RADV_PERFTEST AMD_DEBUG INTEL_DEBUG NVK_DEBUG TU_DEBUG ZINK_DEBUG WINEPREFIX WINEPATH WINEDLLOVERRIDES \
    DXVK_CONFIG DXVK_CONFIG_FILE DXVK_FILTER_DEVICE_NAME VKD3D_CONFIG LD_LIBRARY_PATH LD_PRELOAD DYLD_LIBRARY_PATH \
    BLENDCHECK_VALIDATE";

/// The harness's variables that a rerun must not inherit.
const RUN_ONLY_VARIABLES: [&str; 3] = ["BLENDCHECK_OUT", "BLENDCHECK_WRITE_BASELINE", "BLENDCHECK_REQUIRE"];

/// The parameters that determine how a pass was run and judged.
pub(crate) struct RerunOptions<'a> {
    pub(crate) launcher: &'a Launcher,
    pub(crate) identity: &'a Identity,
    pub(crate) scope: &'a Scope,
    pub(crate) profile: Option<Profile>,
    pub(crate) reference: Option<&'a Launcher>,
    pub(crate) baseline: &'a BaselineChoice,
    pub(crate) written_baseline: Option<&'a Path>,
    pub(crate) output_directory: &'a Path,
    /// Whether this process is a test binary, which takes the harness's options and not those of `blendcheck run`.
    pub(crate) is_harness: bool,
}

impl RerunOptions<'_> {
    /// A shell command to which `--filter NAME` can be appended.
    pub(crate) fn format_command(&self) -> String {
        let is_harness = self.is_harness || self.iter_kinds().any(|kind| matches!(kind, LauncherKind::Custom));
        let mut command = if is_harness { self.build_harness_command() } else { self.build_cli_command() };
        if self.depends_on_environment() {
            // Cargo sets the library path for its own build directories.
            let is_from_cargo = |name: &str| name.ends_with("LD_LIBRARY_PATH") && env::var_os("CARGO").is_some();
            for name in DRIVER_VARIABLES.split_whitespace().filter(|name| !is_from_cargo(name)) {
                command.add_option("--env", env::var(name).ok().map(|value| format!("{name}={value}")));
            }
            command.add_option("--expect-device", Some(escape_control_characters(&self.identity.device)));
            command.add_option("--expect-driver", Some(escape_control_characters(&self.identity.driver)));
        }
        command.format()
    }

    fn iter_kinds(&self) -> impl Iterator<Item = LauncherKind> {
        self.reference.into_iter().chain([self.launcher]).map(|launcher| launcher.kind)
    }

    fn depends_on_environment(&self) -> bool {
        self.iter_kinds().any(|kind| !matches!(kind, LauncherKind::InProcess))
    }

    fn build_cli_command(&self) -> CommandLine {
        let baseline_path = match (self.written_baseline, self.baseline) {
            (Some(path), _) => Some(path),
            (None, BaselineChoice::File(path, _)) => Some(path.as_path()),
            (None, _) => None,
        };
        let mut command = CommandLine(vec!["blendcheck".into(), "run".into()]);
        command.add_scope(self.scope);
        command.add_option("--runner", Some(self.launcher.name()));
        let Launch { device, timeout } = &self.launcher.launch;
        command.add_option("--device", device.as_ref().filter(|_| self.launcher.has_devices()));
        command.add_option("--timeout", (*timeout != Launch::default().timeout).then_some(timeout.as_secs_f64()));
        command.add_option("--profile", self.profile);
        command.add_option("--reference", self.reference.map(Launcher::name));
        command.add_option("--reference-device", self.reference.and_then(|reference| reference.launch.device.as_ref()));
        command.add_option("--baseline", baseline_path.map(Path::display));
        if baseline_path.is_none() && matches!(self.baseline, BaselineChoice::None) {
            command.0.push("--no-baseline".into());
        }
        command.add_option("--out", Some(choose_rerun_directory(self.output_directory)));
        let has_paths = baseline_path.is_some() || !self.scope.case_files.is_empty();
        if has_paths || self.depends_on_environment() {
            command.add_working_directory();
        }
        command
    }

    fn build_harness_command(&self) -> CommandLine {
        let mut command = CommandLine(vec![env::current_exe().unwrap_or_default().display().to_string()]);
        command.add_option("--runner", Some(self.launcher.name()));
        command.add_working_directory();
        let variables =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        for (name, value) in variables.sorted() {
            let is_inherited = !RUN_ONLY_VARIABLES.contains(&name.as_str()) && !name.starts_with(CHILD_VARIABLE_PREFIX);
            command.add_option(
                "--env",
                (name.starts_with("BLENDCHECK_") && is_inherited).then(|| format!("{name}={value}")),
            );
        }
        command.add_option("--env", Some(format!("BLENDCHECK_OUT={}", choose_rerun_directory(self.output_directory))));
        command
    }
}

/// The rerun command for a runner that works offline: it writes the jobs to give to that runner.
pub(crate) fn format_export_command(scope: &Scope, sources_8bit: bool, extended: bool) -> String {
    let mut command = CommandLine(vec!["blendcheck".into(), "export".into()]);
    command.add_scope(scope);
    command.0.extend(sources_8bit.then(|| "--sources-8bit".into()));
    command.0.extend(extended.then(|| "--extended".into()));
    command.add_option("--out", Some("rerun.jobs"));
    command.format()
}

/// A control character is invalid in XML and cannot be pasted into a terminal. In a glob, `?` matches it.
fn escape_control_characters(text: &str) -> String {
    text.replace(char::is_control, "?")
}

struct CommandLine(Vec<String>);

impl CommandLine {
    fn add_option(&mut self, name: &str, value: Option<impl ToString>) {
        match value.map(|value| value.to_string()) {
            // As a separate argument, such a value would be read as an option.
            Some(value) if value.is_empty() || value.starts_with('-') => self.0.push(format!("{name}={value}")),
            Some(value) => self.0.extend([name.to_owned(), value]),
            None => {}
        }
    }

    fn add_scope(&mut self, scope: &Scope) {
        self.0.extend(
            scope.case_files.iter().map(|path| if path.starts_with('-') { format!("./{path}") } else { path.clone() }),
        );
        self.add_option("--level", (scope.level > Level::Full).then_some(scope.level));
        self.add_option("--seed", (scope.seed != 0).then_some(scope.seed));
    }

    fn add_working_directory(&mut self) {
        self.add_option("--directory", env::current_dir().ok().as_deref().map(Path::display));
    }

    fn format(&self) -> String {
        self.0.iter().map(|argument| Shell::NATIVE.quote_argument(argument)).join(" ")
    }
}

/// The working directory and environment that a rerun command restores.
#[derive(Debug, Clone, Default)]
pub struct RerunContext {
    /// The directory to run in.
    pub directory: Option<PathBuf>,
    /// Variables to set, each as `NAME=VALUE`.
    pub variables: Vec<String>,
}

impl RerunContext {
    /// Enters the context. Setting a variable in a running process is unsound, so if one differs, this runs the program
    /// again with it set, and returns that run's exit status.
    pub fn enter(&self) -> Result<Option<ExitCode>> {
        let mut variables = std::collections::BTreeMap::new();
        for assignment in &self.variables {
            let (name, value) = assignment.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or_else(|| {
                Error::request(format!("--env expects NAME=VALUE, found `{assignment}`"), "add the name and `=`")
            })?;
            variables.insert(name, value);
        }
        if variables.iter().any(|(name, value)| env::var_os(name).is_none_or(|current| current != *value)) {
            let mut command = Command::new(env::current_exe()?);
            return Ok(Some(replace_process(command.args(env::args_os().skip(1)).envs(variables))?));
        }
        if let Some(directory) = &self.directory {
            env::set_current_dir(directory).map_err(|error| {
                let help = "give the directory that holds the run's case files, baseline and runner";
                Error::request(format!("cannot enter --directory {}: {error}", directory.display()), help)
            })?;
        }
        Ok(None)
    }
}

#[cfg(unix)]
fn replace_process(command: &mut Command) -> std::io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn replace_process(command: &mut Command) -> std::io::Result<ExitCode> {
    Ok(ExitCode::from(command.status()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2)))
}

/// Globs that a runner's device and driver must match, in any letter case.
#[derive(Debug, Clone, Default)]
pub struct Expectation {
    /// The glob for the device's name.
    pub device: Option<String>,
    /// The glob for the driver's name and version.
    pub driver: Option<String>,
}

impl Expectation {
    /// Fails unless the runner called `runner_name` has a matching `identity`.
    pub fn check_identity(&self, runner_name: &str, identity: &Identity) -> Result<()> {
        for (what, glob, actual) in
            [("device", &self.device, &identity.device), ("driver", &self.driver, &identity.driver)]
        {
            if let Some(glob) = glob.as_ref().filter(|glob| !WildMatch::new_case_insensitive(glob).matches(actual)) {
                let message = format!("runner `{runner_name}` has {what} `{actual}`, which does not match `{glob}`");
                let help =
                    format!("check which {what} was loaded, or remove --expect-{what}; the glob covers the whole text");
                return Err(Error::request(escape_control_characters(&message), help));
            }
        }
        Ok(())
    }
}

/// The output directory for a rerun of the run that wrote to `output_directory`, which it must not overwrite.
pub fn choose_rerun_directory(output_directory: &Path) -> &'static str {
    let [first, second] = RERUN_DIRECTORIES;
    if resolve_path(first.as_ref()).ok() == resolve_path(output_directory).ok() { second } else { first }
}
