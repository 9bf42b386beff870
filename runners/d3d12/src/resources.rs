//! Textures and their views.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use anyhow::{Context, Result};
use blendcheck_d3d::{ClearCall, create_object, get_transfer_format};
use blendcheck_oracle::{Api, Format};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;

/// Returns the DXGI_FORMAT of `format`, or DXGI_FORMAT_UNKNOWN if it has none.
pub(crate) fn to_dxgi_format(format: Format) -> DXGI_FORMAT {
    format.get_number_in(Api::D3d12).map_or(DXGI_FORMAT_UNKNOWN, |number| DXGI_FORMAT(number.cast_signed()))
}

/// Returns the TYPELESS format of the family of `format`, which has a transfer format or an sRGB cast other than itself.
fn to_typeless_format(format: Format) -> DXGI_FORMAT {
    match to_dxgi_format(get_transfer_format(Api::D3d12, format)) {
        DXGI_FORMAT_R32G32B32A32_UINT => DXGI_FORMAT_R32G32B32A32_TYPELESS,
        DXGI_FORMAT_R16G16B16A16_UINT => DXGI_FORMAT_R16G16B16A16_TYPELESS,
        DXGI_FORMAT_R32G32_UINT => DXGI_FORMAT_R32G32_TYPELESS,
        DXGI_FORMAT_R10G10B10A2_UINT => DXGI_FORMAT_R10G10B10A2_TYPELESS,
        DXGI_FORMAT_R8G8B8A8_UINT => DXGI_FORMAT_R8G8B8A8_TYPELESS,
        DXGI_FORMAT_R16G16_UINT => DXGI_FORMAT_R16G16_TYPELESS,
        DXGI_FORMAT_R32_UINT => DXGI_FORMAT_R32_TYPELESS,
        DXGI_FORMAT_R8G8_UINT => DXGI_FORMAT_R8G8_TYPELESS,
        DXGI_FORMAT_R16_UINT => DXGI_FORMAT_R16_TYPELESS,
        DXGI_FORMAT_R8_UINT => DXGI_FORMAT_R8_TYPELESS,
        DXGI_FORMAT_B8G8R8A8_UNORM => DXGI_FORMAT_B8G8R8A8_TYPELESS,
        DXGI_FORMAT_B8G8R8X8_UNORM => DXGI_FORMAT_B8G8R8X8_TYPELESS,
        _ => unreachable!("{format} has only one view format"),
    }
}

/// The parameters of a [`Texture`].
#[derive(Clone, Copy)]
pub(crate) struct TextureDesc {
    pub(crate) format: Format,
    pub(crate) size: [u32; 2],
    pub(crate) sample_count: u8,
    /// Set if a view has another format than `format`.
    pub(crate) is_typeless: bool,
    pub(crate) optimized_clear: Option<ClearCall>,
}

impl TextureDesc {
    /// Returns the description of a typed, single-sampled texture.
    pub(crate) fn new(format: Format, size: [u32; 2]) -> Self {
        Self { format, size, sample_count: 1, is_typeless: false, optimized_clear: None }
    }

    pub(crate) fn to_resource_desc(self) -> D3D12_RESOURCE_DESC {
        D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_TEXTURE2D,
            Width: self.size[0].into(),
            Height: self.size[1],
            DepthOrArraySize: 1,
            MipLevels: 1,
            Format: if self.is_typeless { to_typeless_format(self.format) } else { to_dxgi_format(self.format) },
            SampleDesc: DXGI_SAMPLE_DESC { Count: self.sample_count.into(), Quality: 0 },
            Flags: D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET,
            ..Default::default()
        }
    }
}

/// A texture that can be a render target.
pub(crate) struct Texture {
    pub(crate) resource: ID3D12Resource,
    pub(crate) desc: TextureDesc,
    /// The resource state after the commands that are recorded so far.
    state: Cell<D3D12_RESOURCE_STATES>,
}

impl Texture {
    pub(crate) fn new(device: &ID3D12Device, desc: TextureDesc) -> Result<Self> {
        let clear_value = desc.optimized_clear.map(|ClearCall { view, color }| D3D12_CLEAR_VALUE {
            Format: to_dxgi_format(view.format),
            Anonymous: D3D12_CLEAR_VALUE_0 { Color: color },
        });
        let (heap, state) = (D3D12_HEAP_TYPE_DEFAULT, D3D12_RESOURCE_STATE_RENDER_TARGET);
        let resource = create_committed_resource(device, heap, &desc.to_resource_desc(), state, clear_value.as_ref())?;
        Ok(Self { resource, desc, state: Cell::new(state) })
    }

    /// Records a barrier to the resource state `state`, unless the texture is in that state.
    pub(crate) fn record_transition(&self, list: &ID3D12GraphicsCommandList, state: D3D12_RESOURCE_STATES) {
        let previous_state = self.state.replace(state);
        if previous_state == state {
            return;
        }
        let transition = D3D12_RESOURCE_TRANSITION_BARRIER {
            pResource: borrow_resource(&self.resource),
            Subresource: D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
            StateBefore: previous_state,
            StateAfter: state,
        };
        let barrier = D3D12_RESOURCE_BARRIER {
            Type: D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
            Flags: D3D12_RESOURCE_BARRIER_FLAG_NONE,
            Anonymous: D3D12_RESOURCE_BARRIER_0 { Transition: ManuallyDrop::new(transition) },
        };
        // SAFETY: the union's active member matches the barrier's type.
        unsafe { list.ResourceBarrier(&[barrier]) };
    }

    /// Writes a render-target view of `format` to the descriptor `handle`.
    pub(crate) fn create_target_view(
        &self,
        device: &ID3D12Device,
        format: Format,
        handle: D3D12_CPU_DESCRIPTOR_HANDLE,
    ) {
        let desc = build_target_view_desc(format, self.desc.sample_count);
        // SAFETY: the pointer is to a live value, and `handle` is from a heap of render-target views.
        unsafe { device.CreateRenderTargetView(&self.resource, Some(&desc), handle) };
    }

    /// Creates a shader-visible heap whose only descriptor is a shader-resource view of `format`.
    pub(crate) fn create_shader_view(&self, device: &ID3D12Device, format: Format) -> Result<ID3D12DescriptorHeap> {
        let heap = create_descriptor_heap(device, D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, 1)?;
        let is_multisampled = self.desc.sample_count > 1;
        let desc = D3D12_SHADER_RESOURCE_VIEW_DESC {
            Format: to_dxgi_format(format),
            ViewDimension: if is_multisampled {
                D3D12_SRV_DIMENSION_TEXTURE2DMS
            } else {
                D3D12_SRV_DIMENSION_TEXTURE2D
            },
            Shader4ComponentMapping: D3D12_DEFAULT_SHADER_4_COMPONENT_MAPPING,
            // A multisampled view ignores the union.
            Anonymous: D3D12_SHADER_RESOURCE_VIEW_DESC_0 {
                Texture2D: D3D12_TEX2D_SRV { MipLevels: 1, ..Default::default() },
            },
        };
        // SAFETY: the pointer is to a live value, and the heap has one descriptor.
        unsafe {
            device.CreateShaderResourceView(&self.resource, Some(&desc), heap.GetCPUDescriptorHandleForHeapStart())
        };
        Ok(heap)
    }
}

/// Writes a null render-target view to the descriptor `handle`. It requires a valid format, which has no effect.
pub(crate) fn create_null_target_view(device: &ID3D12Device, handle: D3D12_CPU_DESCRIPTOR_HANDLE) {
    let desc = build_target_view_desc(Format::R8G8B8A8Unorm, 1);
    // SAFETY: the pointer is to a live value, and `handle` is from a heap of render-target views.
    unsafe { device.CreateRenderTargetView(None, Some(&desc), handle) };
}

fn build_target_view_desc(format: Format, sample_count: u8) -> D3D12_RENDER_TARGET_VIEW_DESC {
    D3D12_RENDER_TARGET_VIEW_DESC {
        Format: to_dxgi_format(format),
        ViewDimension: if sample_count > 1 { D3D12_RTV_DIMENSION_TEXTURE2DMS } else { D3D12_RTV_DIMENSION_TEXTURE2D },
        ..Default::default()
    }
}

/// A heap of shader-resource views is shader-visible.
pub(crate) fn create_descriptor_heap(
    device: &ID3D12Device,
    heap_type: D3D12_DESCRIPTOR_HEAP_TYPE,
    descriptor_count: u32,
) -> Result<ID3D12DescriptorHeap> {
    let mut desc =
        D3D12_DESCRIPTOR_HEAP_DESC { Type: heap_type, NumDescriptors: descriptor_count, ..Default::default() };
    if heap_type == D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV {
        desc.Flags = D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE;
    }
    // SAFETY: the pointer is to a live value.
    unsafe { device.CreateDescriptorHeap(&desc) }.context("CreateDescriptorHeap")
}

/// Committed resources are zero-initialised, so a render target needs no clear or discard before its first use.
pub(crate) fn create_committed_resource(
    device: &ID3D12Device,
    heap: D3D12_HEAP_TYPE,
    desc: &D3D12_RESOURCE_DESC,
    state: D3D12_RESOURCE_STATES,
    clear_value: Option<&D3D12_CLEAR_VALUE>,
) -> Result<ID3D12Resource> {
    let heap = D3D12_HEAP_PROPERTIES { Type: heap, ..Default::default() };
    let clear_value = clear_value.map(std::ptr::from_ref);
    // SAFETY: the pointers are to live values.
    create_object("CreateCommittedResource", |resource| unsafe {
        device.CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, desc, state, clear_value, resource)
    })
}

/// Returns `resource` as Direct3D's structures store it, without incrementing its reference count.
pub(crate) fn borrow_resource(resource: &ID3D12Resource) -> ManuallyDrop<Option<ID3D12Resource>> {
    // SAFETY: both types are one interface pointer, and `ManuallyDrop` never releases it.
    unsafe { std::mem::transmute_copy(resource) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// DXGI_FORMAT lists a family's typed formats directly after its TYPELESS one, except for the B8G8R8 formats.
    #[test]
    fn finds_typeless_format_of_every_format_with_second_view() {
        for format in Format::ALL.into_iter().filter(|format| format.exists_in(Api::D3d12)) {
            if get_transfer_format(Api::D3d12, format) != format || format.cast_srgb().is_some() {
                let distance = to_dxgi_format(format).0 - to_typeless_format(format).0;
                let expected = if format.name().starts_with("B8G8R8") { -4..=1 } else { 1..=6 };
                assert!(expected.contains(&distance), "{format}");
            }
        }
    }
}
