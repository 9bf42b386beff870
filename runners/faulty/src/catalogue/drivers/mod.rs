//! Faults found in real drivers, each with the driver's own arithmetic. `docs/driver-findings.md` describes them.
//!
//! A baseline stacks these to predict a driver's wrong channels, so each applies only where the driver has the fault.

mod llvmpipe;
mod swiftshader;
mod wgpu;
mod wine;

use crate::ModelEntry;

pub(super) fn build_entries() -> Vec<ModelEntry> {
    [llvmpipe::build_entries, swiftshader::build_entries, wgpu::build_entries, wine::build_entries]
        .into_iter()
        .flat_map(|build| build())
        .collect()
}
