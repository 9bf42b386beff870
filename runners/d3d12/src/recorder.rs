//! Records bindings, clears and draws in a command list.

use anyhow::Result;
use blendcheck_d3d::to_rect;
use blendcheck_oracle::{Format, MAX_TARGETS, Rectangle, Rgba};

use windows::Win32::Graphics::Direct3D::D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST;
use windows::Win32::Graphics::Direct3D12::*;

use crate::resources::{Texture, create_descriptor_heap, create_null_target_view};
use crate::root_signature::{CONSTANTS_PARAMETER, RESOURCE_PARAMETER, RootSignatures};
use crate::shaders::Constants;
use crate::staging::Staging;

/// An open command list, and the objects that its commands use.
pub(crate) struct Recorder<'a> {
    pub(crate) list: &'a ID3D12GraphicsCommandList,
    pub(crate) staging: &'a Staging,
    device: &'a ID3D12Device,
    root_signatures: &'a RootSignatures,
    /// A descriptor per slot. A command copies render-target views when it is recorded, so the descriptors are reused.
    target_views: ID3D12DescriptorHeap,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(
        device: &'a ID3D12Device,
        list: &'a ID3D12GraphicsCommandList,
        root_signatures: &'a RootSignatures,
        staging: &'a Staging,
    ) -> Result<Self> {
        let target_views = create_descriptor_heap(device, D3D12_DESCRIPTOR_HEAP_TYPE_RTV, MAX_TARGETS as u32)?;
        // SAFETY: the call takes a value.
        unsafe { list.IASetPrimitiveTopology(D3D_PRIMITIVE_TOPOLOGY_TRIANGLELIST) };
        Ok(Self { list, staging, device, root_signatures, target_views })
    }

    /// Binds a view of a texture and format to each slot, or a null view for `None`.
    pub(crate) fn bind_targets(&self, slots: &[Option<(&Texture, Format)>]) {
        let first_view = self.create_target_views(slots);
        // SAFETY: the heap holds a consecutive view for each slot.
        unsafe { self.list.OMSetRenderTargets(slots.len() as u32, Some(&first_view), true, None) };
    }

    pub(crate) fn clear_target(&self, texture: &Texture, format: Format, color: Rgba) {
        let view = self.create_target_views(&[Some((texture, format))]);
        // SAFETY: the descriptor holds a view of a render target.
        unsafe { self.list.ClearRenderTargetView(view, &color, None) };
    }

    /// Makes render targets of the textures in `slots`, and returns the first of their consecutive descriptors.
    fn create_target_views(&self, slots: &[Option<(&Texture, Format)>]) -> D3D12_CPU_DESCRIPTOR_HANDLE {
        // SAFETY: both calls are queries without pointers.
        let (first_view, stride) = unsafe {
            let stride = self.device.GetDescriptorHandleIncrementSize(D3D12_DESCRIPTOR_HEAP_TYPE_RTV);
            (self.target_views.GetCPUDescriptorHandleForHeapStart(), stride as usize)
        };
        for (index, slot) in slots.iter().enumerate() {
            let handle = D3D12_CPU_DESCRIPTOR_HANDLE { ptr: first_view.ptr + index * stride };
            match *slot {
                Some((texture, format)) => {
                    texture.record_transition(self.list, D3D12_RESOURCE_STATE_RENDER_TARGET);
                    texture.create_target_view(self.device, format, handle);
                }
                None => create_null_target_view(self.device, handle),
            }
        }
        first_view
    }

    /// Binds the submission's sources as t0.
    pub(crate) fn bind_sources(&self) {
        // SAFETY: the parameter is a root descriptor, and the buffer outlives the list's execution.
        unsafe {
            self.list.SetGraphicsRootSignature(&self.root_signatures.buffer);
            self.list
                .SetGraphicsRootShaderResourceView(RESOURCE_PARAMETER, self.staging.sources.GetGPUVirtualAddress());
        }
    }

    /// Binds `texture` as t0, through its view in `heap`.
    pub(crate) fn bind_texture(&self, texture: &Texture, heap: &ID3D12DescriptorHeap) {
        texture.record_transition(self.list, D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE);
        // SAFETY: the parameter is a table of one view, and the heap outlives the list's execution.
        unsafe {
            self.list.SetDescriptorHeaps(&[Some(heap.clone())]);
            self.list.SetGraphicsRootSignature(&self.root_signatures.texture);
            self.list.SetGraphicsRootDescriptorTable(RESOURCE_PARAMETER, heap.GetGPUDescriptorHandleForHeapStart());
        }
    }

    /// Sets the viewport to a whole surface of `width` by `height` pixels, which is also the default for `scissor`.
    pub(crate) fn set_region(&self, [width, height]: [u32; 2], scissor: Option<Rectangle>) {
        let viewport =
            D3D12_VIEWPORT { Width: width as f32, Height: height as f32, MaxDepth: 1.0, ..Default::default() };
        let scissor = to_rect(scissor.unwrap_or(Rectangle { x: 0, y: 0, width, height }));
        // SAFETY: both calls take slices.
        unsafe {
            self.list.RSSetViewports(&[viewport]);
            self.list.RSSetScissorRects(&[scissor]);
        }
    }

    pub(crate) fn draw_triangles(&self, pipeline: &ID3D12PipelineState, constants: Constants, triangle_count: u32) {
        // SAFETY: the constants are passed with their count, and the pipeline outlives the list's execution.
        unsafe {
            self.list.SetPipelineState(pipeline);
            self.list.SetGraphicsRoot32BitConstants(
                CONSTANTS_PARAMETER,
                constants.len() as u32,
                constants.as_ptr().cast(),
                0,
            );
            self.list.DrawInstanced(3 * triangle_count, 1, 0, 0);
        }
    }
}
