//! blendcheck's runner for Direct3D 12. The crate is empty on other platforms than Windows.
//!
//! Blend states are copied into the pipeline description unmodified, including invalid ones. A job is answered as
//! refused only if `CreateGraphicsPipelineState` returns `E_INVALIDARG`. With `BLENDCHECK_VALIDATE=1` the debug layer is
//! required: its errors explain each refusal, and any other error from it makes the answer `Crashed`.

// This attribute precedes the example so that the example is also limited to Windows.
#![cfg(windows)]
//!
//! ```
//! for (index, device) in blendcheck_d3d12::devices()?.iter().enumerate() {
//!     let factors = blendcheck_d3d12::open(index)?.capabilities().src_factors;
//!     println!("{device} has ALPHA_FACTOR: {}", factors.contains(&"ALPHA_FACTOR".parse()?));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![expect(unsafe_code, reason = "every Direct3D call is unsafe")]

mod adapter;
mod caps;
mod debug_layer;
mod device;
mod dxbc;
mod pipeline;
mod recorder;
mod resources;
mod root_signature;
mod shaders;
mod staging;
mod target;

use anyhow::Result;
use blendcheck_d3d::{NativeBackend, NativeRunner, Submission, to_open_error, uses_default_constant};
use blendcheck_oracle::{Job, Profile};
use blendcheck_runners::{Answer, Identity, OpenError, Runner};

use crate::adapter::Adapter;
use crate::device::Device;

/// Lists the adapters that support Direct3D 12, the fastest first and WARP last.
pub fn devices() -> Result<Vec<blendcheck_runners::Device>, OpenError> {
    Ok(Adapter::list_all()?.into_iter().map(|adapter| adapter.description).collect())
}

/// Opens the adapter at `index` in [`devices`].
pub fn open(index: usize) -> Result<Box<dyn Runner>, OpenError> {
    let adapter = Adapter::list_all()?.into_iter().nth(index);
    let adapter = adapter.ok_or_else(|| OpenError::Failed(format!("there is no Direct3D 12 adapter {index}")))?;
    let blendcheck_runners::Device { name, driver } = adapter.description.clone();
    let device = Device::new(&adapter).map_err(to_open_error)?;
    Ok(Box::new(NativeRunner {
        identity: Identity { device: name, driver, profile: Profile::D3d12 },
        capabilities: caps::query_capabilities(&device.device, device.can_read_textures().map_err(to_open_error)?),
        backend: Direct3d12 { device: Some(device), adapter },
    }))
}

struct Direct3d12 {
    device: Option<Device>,
    adapter: Adapter,
}

impl NativeBackend for Direct3d12 {
    fn submit_jobs(&mut self, jobs: &[&Job]) -> Result<Vec<Answer>> {
        // A new command list should suffice, but under Wine 8 it has the previous list's blend factor. On a new device,
        // the result does not depend on earlier jobs.
        if uses_default_constant(jobs[0]) {
            self.device = None;
        }
        let device = self.device.take().map_or_else(|| Device::new(&self.adapter), Ok)?;
        let answers = device.run_submission(&Submission::new(jobs.iter().copied()))?;
        self.device = Some(device);
        Ok(answers)
    }
}
