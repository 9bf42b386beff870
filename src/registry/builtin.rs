//! The table of built-in runners.

use blendcheck_runners::{Device, OpenError, Runner};

pub(super) const CPU_NAME: &str = "cpu";
pub(super) const MODEL_PREFIX: &str = "faulty";
pub(super) const EXEC_PREFIX: &str = "exec";

/// A built-in runner that drives a graphics API, in a child process.
#[derive(Debug)]
pub struct Backend {
    /// The backend's `--runner` name.
    pub name: &'static str,
    /// The runner of which this one is a variant: it runs that runner's sequences through another code path.
    pub base_runner: Option<&'static str>,
    /// `None` if this build does not include the runner.
    pub(super) entry_points: Option<EntryPoints>,
    /// How to get the runner if this build does not include it.
    pub(super) unavailable_help: &'static str,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct EntryPoints {
    pub(super) list_devices: fn() -> Result<Vec<Device>, OpenError>,
    pub(super) open: fn(usize) -> Result<Box<dyn Runner>, OpenError>,
}

/// The entry points of a backend that is compiled only under `$condition`.
macro_rules! entry_points_if {
    ($condition:meta, $list_devices:path, $open:path) => {{
        #[cfg($condition)]
        let entry_points = Some(EntryPoints { list_devices: $list_devices, open: $open });
        #[cfg(not($condition))]
        let entry_points = None;
        entry_points
    }};
}

/// Every backend, whether or not this build includes it.
const BACKENDS: &[Backend] = &[
    Backend {
        name: "wgpu",
        base_runner: None,
        entry_points: entry_points_if!(feature = "wgpu", blendcheck_wgpu::devices, blendcheck_wgpu::open),
        unavailable_help: "build with `--features wgpu`",
    },
    Backend {
        name: "vulkan",
        base_runner: None,
        entry_points: entry_points_if!(feature = "vulkan", blendcheck_vulkan::devices, blendcheck_vulkan::open),
        unavailable_help: "build with `--features vulkan`",
    },
    Backend {
        name: "vulkan-dynamic",
        base_runner: Some("vulkan"),
        entry_points: entry_points_if!(feature = "vulkan", blendcheck_vulkan::devices, blendcheck_vulkan::open_dynamic),
        unavailable_help: "build with `--features vulkan`",
    },
    Backend {
        name: "d3d9",
        base_runner: None,
        entry_points: entry_points_if!(windows, blendcheck_d3d9::devices, blendcheck_d3d9::open),
        unavailable_help: "it is built in on Windows only; use --runner 'exec:wine blendcheck-d3d9.exe' (docs/direct3d.md)",
    },
    Backend {
        name: "d3d12",
        base_runner: None,
        entry_points: entry_points_if!(windows, blendcheck_d3d12::devices, blendcheck_d3d12::open),
        unavailable_help: "it is built in on Windows only; use --runner 'exec:wine blendcheck-d3d12.exe' (docs/direct3d.md)",
    },
];

impl Backend {
    /// The backends that this build includes.
    pub fn iter_available() -> impl Iterator<Item = &'static Self> {
        BACKENDS.iter().filter(|backend| backend.entry_points.is_some())
    }

    pub(super) fn from_name(name: &str) -> Option<&'static Self> {
        BACKENDS.iter().find(|backend| backend.name == name)
    }
}

/// The names that `--runner` accepts, without the variants, which run with their base runner.
pub fn list_runner_names() -> Vec<&'static str> {
    let backends = BACKENDS.iter().filter(|backend| backend.base_runner.is_none()).map(|backend| backend.name);
    [CPU_NAME].into_iter().chain(backends).chain(["faulty:NAME", "exec:COMMAND"]).collect()
}

pub(crate) fn iter_variant_runner_names() -> impl Iterator<Item = &'static str> {
    BACKENDS.iter().filter(|backend| backend.base_runner.is_some()).map(|backend| backend.name)
}

/// The base runner's name, if `runner_name` is a variant.
pub(crate) fn find_base_runner_name(runner_name: &str) -> Option<&'static str> {
    Backend::from_name(runner_name)?.base_runner
}

/// Whether `runner_name` is `faulty:NAME`.
pub(crate) fn is_model_runner(runner_name: &str) -> bool {
    runner_name.split_once(':').is_some_and(|(prefix, _)| prefix == MODEL_PREFIX)
}
