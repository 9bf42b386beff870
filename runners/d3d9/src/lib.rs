//! blendcheck's runner for Direct3D 9 and 9Ex. The crate is empty on other platforms than Windows.
//!
//! Blend states are passed to `SetRenderState` unmodified: `d3d9` jobs on a plain device, and `d3d9ex` jobs on an
//! Ex device of the same adapter.

// This attribute precedes the example so that the example is also limited to Windows.
#![cfg(windows)]
//!
//! ```
//! for (index, device) in blendcheck_d3d9::devices()?.iter().enumerate() {
//!     let formats = blendcheck_d3d9::open(index)?.capabilities().formats;
//!     println!("{device} renders to {} formats", formats.len());
//! }
//! # Ok::<(), blendcheck_runners::OpenError>(())
//! ```
#![expect(unsafe_code, reason = "every Direct3D call is unsafe")]

mod adapter;
mod caps;
mod device;
mod error;
mod render_states;
mod shaders;
mod surface;
mod worker;

use anyhow::Result;
use blendcheck_d3d::NativeRunner;
use blendcheck_oracle::Profile;
use blendcheck_runners::{Device, Identity, OpenError, Runner};

use crate::adapter::Adapter;
use crate::caps::{DeviceCaps, merge_capabilities};
use crate::error::classify_open_error;
use crate::worker::Worker;

/// Lists the display adapters, the primary one first. If Windows has D3D9On12, each is listed again through that layer.
pub fn devices() -> Result<Vec<Device>, OpenError> {
    Adapter::list_all()?.iter().map(|adapter| adapter.describe_device().map_err(classify_open_error)).collect()
}

/// Opens the adapter at `index` in [`devices`].
///
/// Returns [`OpenError::NoDevice`] on a locked desktop, in a service, and for an adapter without shader model 3.
pub fn open(index: usize) -> Result<Box<dyn Runner>, OpenError> {
    create_runner(index).map_err(classify_open_error)
}

fn create_runner(index: usize) -> Result<Box<dyn Runner>> {
    let adapter = Adapter::from_index(index)?;
    let Device { name, driver } = adapter.describe_device()?;
    let device_caps =
        adapter.iter_apis().map(|api| DeviceCaps::query_adapter(&adapter, api)).collect::<Result<Vec<_>>>()?;
    Ok(Box::new(NativeRunner {
        identity: Identity { device: name, driver, profile: Profile::D3d9 },
        capabilities: merge_capabilities(&device_caps),
        backend: Worker::spawn(index)?,
    }))
}
