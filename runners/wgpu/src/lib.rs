//! blendcheck's wgpu runner: the device's fixed-function blender, through wgpu's Vulkan, Direct3D 12, Metal or OpenGL
//! backend.
//!
//! Drivers are found at run time, and wgpu's own variables, such as `WGPU_BACKEND`, apply. With `BLENDCHECK_VALIDATE=1`
//! the backend's validation layer is on, and any message from it makes the answer `Crashed`.
//!
//! ```
//! use blendcheck_runners::OpenError;
//!
//! match blendcheck_wgpu::devices() {
//!     Ok(devices) => assert_eq!(blendcheck_wgpu::open(0)?.identity().device, devices[0].name),
//!     Err(error) => assert!(matches!(error, OpenError::NoDevice(_)), "{error}"),
//! }
//! # let required_runners = std::env::var("BLENDCHECK_REQUIRE").unwrap_or_default();
//! # assert!(blendcheck_wgpu::devices().is_ok() || !required_runners.contains("wgpu"));
//! # Ok::<(), OpenError>(())
//! ```

mod adapter;
mod backend;
mod convert;
mod pipeline;
mod submission;
mod validation;

use blendcheck_lowering::LoweringRunner;
use blendcheck_runners::{Device, OpenError, Runner, is_validation_requested};

use crate::backend::WgpuBackend;

/// Lists the adapters that can draw, discrete GPUs first. A GPU is listed once per backend that supports it.
pub fn devices() -> Result<Vec<Device>, OpenError> {
    Ok(adapter::list_adapters(wgpu::InstanceFlags::empty())?.iter().map(adapter::describe_adapter).collect())
}

/// Opens the adapter at `index` in [`devices`].
pub fn open(index: usize) -> Result<Box<dyn Runner>, OpenError> {
    let flags = if is_validation_requested() { validation::enable_validation()? } else { wgpu::InstanceFlags::empty() };
    Ok(Box::new(LoweringRunner::new(move || WgpuBackend::open(index, flags))?))
}
