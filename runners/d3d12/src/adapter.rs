//! Adapter enumeration.

use anyhow::{Context, Result};
use blendcheck_d3d::{create_object, describe_driver, to_open_error};
use blendcheck_runners::{Device, OpenError};
use windows::Win32::Graphics::Direct3D::D3D_FEATURE_LEVEL_11_0;
use windows::Win32::Graphics::Direct3D12::{D3D12CreateDevice, ID3D12Device};
use windows::Win32::Graphics::Dxgi::*;
use windows::core::Interface;

use crate::debug_layer;

/// The vendor and device IDs of the Microsoft Basic Render Driver, which is WARP (DXGI overview).
const WARP_IDS: (u32, u32) = (0x1414, 0x8c);

/// An adapter that has Direct3D 12.
pub(crate) struct Adapter {
    dxgi: IDXGIAdapter1,
    pub(crate) description: Device,
}

impl Adapter {
    pub(crate) fn list_all() -> Result<Vec<Self>, OpenError> {
        debug_layer::enable_if_requested()?;
        let adapters = list_dxgi_adapters().into_iter().filter_map(|dxgi| {
            // The device keeps its DLLs loaded, so that `describe_adapter` can identify them.
            let _device = create_device(&dxgi).ok()?;
            Some(describe_adapter(&dxgi).map(|description| Self { dxgi, description }))
        });
        let adapters = adapters.collect::<Result<Vec<_>>>().map_err(to_open_error)?;
        if adapters.is_empty() {
            let help = "no adapter has Direct3D 12 (Wine needs a display, as from xvfb-run, and a Vulkan driver)";
            return Err(OpenError::NoDevice(help.into()));
        }
        Ok(adapters)
    }

    pub(crate) fn create_device(&self) -> Result<ID3D12Device> {
        create_device(&self.dxgi)
    }
}

/// Lists all adapters. DXGI includes WARP as the last one.
fn list_dxgi_adapters() -> Vec<IDXGIAdapter1> {
    // SAFETY: the calls take values, and fail past the last adapter.
    unsafe {
        let Ok(factory) = CreateDXGIFactory1::<IDXGIFactory1>() else { return Vec::new() };
        let get_by_performance = |factory: IDXGIFactory6, index| {
            factory.EnumAdapterByGpuPreference(index, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE)
        };
        let adapter =
            |index| factory.cast().map_or_else(|_| factory.EnumAdapters1(index), |new| get_by_performance(new, index));
        (0..).map_while(|index| adapter(index).ok()).collect()
    }
}

fn create_device(adapter: &IDXGIAdapter1) -> Result<ID3D12Device> {
    // SAFETY: the pointer is to a live value.
    create_object("D3D12CreateDevice", |device| unsafe { D3D12CreateDevice(adapter, D3D_FEATURE_LEVEL_11_0, device) })
}

fn describe_adapter(adapter: &IDXGIAdapter1) -> Result<Device> {
    // SAFETY: both calls are queries. CheckInterfaceSupport with IDXGIDevice returns the driver's version.
    let (desc, version) = unsafe { (adapter.GetDesc1(), adapter.CheckInterfaceSupport(&IDXGIDevice::IID)) };
    let desc = desc.context("GetDesc1")?;
    let name = String::from_utf16_lossy(desc.Description.split(|&unit| unit == 0).next().unwrap_or_default());
    // Without a GPU, WARP is also listed as the primary adapter, which does not have the SOFTWARE flag.
    let is_warp =
        desc.Flags & DXGI_ADAPTER_FLAG_SOFTWARE.0.cast_unsigned() != 0 || (desc.VendorId, desc.DeviceId) == WARP_IDS;
    let (suffix, dlls): (_, &[_]) = if is_warp {
        (" (WARP)", &["d3d12.dll", "d3d12core.dll", "d3d10warp.dll"])
    } else {
        ("", &["d3d12.dll", "d3d12core.dll"])
    };
    Ok(Device { name: format!("{}{suffix}", name.trim()), driver: describe_driver(dlls, version.unwrap_or(0))? })
}
