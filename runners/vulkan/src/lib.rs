//! blendcheck's Vulkan runner: the device's fixed-function blender, through Vulkan 1.1 or later.
//!
//! The loader is found at run time. With `BLENDCHECK_VALIDATE=1` the Khronos validation layer is required, with its
//! synchronisation checks, and any message from it makes the answer `Crashed`, except its warnings about shader outputs
//! and targets that do not match, which the suite does on purpose.
//!
//! ```
//! use blendcheck_runners::OpenError;
//!
//! match blendcheck_vulkan::devices() {
//!     Ok(devices) => assert_eq!(blendcheck_vulkan::open(0)?.identity().device, devices[0].name),
//!     Err(error) => assert!(matches!(error, OpenError::NoDevice(_)), "{error}"),
//! }
//! # let required_runners = std::env::var("BLENDCHECK_REQUIRE").unwrap_or_default();
//! # assert!(blendcheck_vulkan::devices().is_ok() || !required_runners.contains("vulkan"));
//! # Ok::<(), OpenError>(())
//! ```

#![expect(unsafe_code, reason = "every Vulkan call is unsafe")]

mod adapter;
mod backend;
mod context;
mod convert;
mod descriptors;
mod dynamic_state;
mod error;
mod features;
mod float_controls;
mod instance;
mod loader;
mod memory;
mod pipeline;
mod record;
mod sample_mask;
mod spirv;
mod submission;
mod validation;

use blendcheck_lowering::LoweringRunner;
use blendcheck_runners::{Device, OpenError, Runner, is_validation_requested};

use crate::backend::VulkanBackend;
use crate::instance::Instance;

/// Lists the devices that have a graphics queue, discrete GPUs first.
pub fn devices() -> Result<Vec<Device>, OpenError> {
    Ok(Instance::new(false)?.list_adapters()?.into_iter().map(|adapter| adapter.device).collect())
}

/// Opens the device at `index` in [`devices`]. Equations and masks are compiled into pipelines.
pub fn open(index: usize) -> Result<Box<dyn Runner>, OpenError> {
    open_runner(index, false)
}

/// Like [`open`], but equations and masks are set by the commands of `VK_EXT_extended_dynamic_state3`.
/// A device without them gives [`OpenError::NoDevice`]. Logic ops, sample masks and alpha-to-coverage are set by commands
/// too where the device allows it.
pub fn open_dynamic(index: usize) -> Result<Box<dyn Runner>, OpenError> {
    open_runner(index, true)
}

fn open_runner(index: usize, dynamic_blend: bool) -> Result<Box<dyn Runner>, OpenError> {
    let validate = is_validation_requested();
    Ok(Box::new(LoweringRunner::new(move || VulkanBackend::open(Instance::new(validate)?, index, dynamic_blend))?))
}
