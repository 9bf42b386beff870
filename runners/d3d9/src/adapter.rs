//! Adapter enumeration, for the driver's own Direct3D 9 and for D3D9On12.

use std::mem;

use anyhow::{Context, Result};
use blendcheck_d3d::{are_loaded_from_same_directory, describe_driver};
use blendcheck_oracle::Api;
use blendcheck_runners::{Device, OpenError};
use windows::Win32::Graphics::Direct3D9::*;
use windows::Win32::Graphics::Direct3D9on12::{D3D9ON12_ARGS, PFN_Direct3DCreate9On12, PFN_Direct3DCreate9On12Ex};
use windows::Win32::System::LibraryLoader::{
    GetModuleHandleW, GetProcAddress, LOAD_LIBRARY_SEARCH_SYSTEM32, LoadLibraryExW,
};
use windows::core::{PCSTR, s, w};

use crate::error::DESKTOP_REQUIREMENT;

/// One display adapter, with its Direct3D 9 and Direct3D 9Ex interfaces.
#[derive(Clone)]
pub(crate) struct Adapter {
    pub(crate) plain: IDirect3D9,
    pub(crate) ex: Option<IDirect3D9Ex>,
    pub(crate) ordinal: u32,
    on_12: bool,
}

impl Adapter {
    pub(crate) fn list_all() -> Result<Vec<Self>, OpenError> {
        let iter_all_ordinals = |primary: Self| {
            // SAFETY: a query without arguments.
            let count = unsafe { primary.plain.GetAdapterCount() };
            (0..count).map(move |ordinal| Self { ordinal, ..primary.clone() })
        };
        let primaries = [Self::create_primary(), Self::create_primary_on_12()];
        let adapters: Vec<_> = primaries.into_iter().flatten().flat_map(iter_all_ordinals).collect();
        if adapters.is_empty() {
            return Err(OpenError::NoDevice(format!(
                "found no adapter; {DESKTOP_REQUIREMENT} (under Wine, try xvfb-run)"
            )));
        }
        Ok(adapters)
    }

    pub(crate) fn from_index(index: usize) -> Result<Self, OpenError> {
        let adapter = Self::list_all()?.into_iter().nth(index);
        adapter.ok_or_else(|| OpenError::Failed(format!("there is no Direct3D 9 adapter {index}")))
    }

    fn create_primary() -> Option<Self> {
        // SAFETY: both take only the SDK version.
        let (plain, ex) = unsafe { (Direct3DCreate9(D3D_SDK_VERSION)?, Direct3DCreate9Ex(D3D_SDK_VERSION).ok()) };
        Some(Self { plain, ex, ordinal: D3DADAPTER_DEFAULT, on_12: false })
    }

    fn create_primary_on_12() -> Option<Self> {
        // With `pD3D12Device` null, the entry applies to every adapter.
        let mut every_adapter = D3D9ON12_ARGS { Enable9On12: true.into(), ..Default::default() };
        let mut ex = None;
        // SAFETY: the exports have the types that d3d9on12.h gives them, and each call gets a list of one entry.
        let plain = unsafe {
            // Wine and DXVK also export these functions, without implementing D3D9On12. Wine does not have this DLL,
            // and DXVK on Windows is loaded from another directory.
            LoadLibraryExW(w!("d3d9on12.dll"), None, LOAD_LIBRARY_SEARCH_SYSTEM32).ok()?;
            if !are_loaded_from_same_directory("d3d9.dll", "d3d9on12.dll") {
                return None;
            }
            let export = |name: PCSTR| GetProcAddress(GetModuleHandleW(w!("d3d9.dll")).ok()?, name);
            let create: PFN_Direct3DCreate9On12 = mem::transmute(export(s!("Direct3DCreate9On12")));
            let create_ex: PFN_Direct3DCreate9On12Ex = mem::transmute(export(s!("Direct3DCreate9On12Ex")));
            create_ex?(D3D_SDK_VERSION, &mut every_adapter, 1, (&mut ex).into()).ok().ok()?;
            create?(D3D_SDK_VERSION, &mut every_adapter, 1)?
        };
        Some(Self { plain, ex, ordinal: D3DADAPTER_DEFAULT, on_12: true })
    }

    /// Iterates over the APIs that the adapter supports.
    pub(crate) fn iter_apis(&self) -> impl Iterator<Item = Api> {
        [Api::D3d9].into_iter().chain(self.ex.is_some().then_some(Api::D3d9Ex))
    }

    /// Returns the Ex interface if `api` is Direct3D 9Ex.
    pub(crate) fn get_ex_interface(&self, api: Api) -> Option<&IDirect3D9Ex> {
        self.ex.as_ref().filter(|_| api == Api::D3d9Ex)
    }

    pub(crate) fn describe_device(&self) -> Result<Device> {
        let mut identifier = D3DADAPTER_IDENTIFIER9::default();
        // SAFETY: the pointer is to a whole structure.
        unsafe { self.plain.GetAdapterIdentifier(self.ordinal, 0, &mut identifier) }.context("GetAdapterIdentifier")?;
        let name: Vec<_> = identifier.Description.into_iter().map(i8::cast_unsigned).take_while(|&c| c != 0).collect();
        let (suffix, dlls): (_, &[_]) =
            if self.on_12 { (" (D3D9On12)", &["d3d9.dll", "d3d9on12.dll"]) } else { ("", &["d3d9.dll"]) };
        Ok(Device {
            name: format!("{}{suffix}", String::from_utf8_lossy(&name).trim()),
            driver: describe_driver(dlls, identifier.DriverVersion)?,
        })
    }
}
