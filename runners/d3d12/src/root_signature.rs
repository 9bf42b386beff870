//! The root signatures. Each has the pixel shader's constants, and t0.

use std::ptr::null;
use std::slice;

use anyhow::{Context, Result};
use blendcheck_d3d::create_object;
use windows::Win32::Graphics::Direct3D12::*;

use crate::shaders::{Constants, PixelShader};

pub(crate) const CONSTANTS_PARAMETER: u32 = 0;
pub(crate) const RESOURCE_PARAMETER: u32 = 1;

pub(crate) struct RootSignatures {
    /// t0 is a root descriptor of a buffer.
    pub(crate) buffer: ID3D12RootSignature,
    /// t0 is a texture in a descriptor table.
    pub(crate) texture: ID3D12RootSignature,
}

impl RootSignatures {
    pub(crate) fn new(device: &ID3D12Device) -> Result<Self> {
        let range = D3D12_DESCRIPTOR_RANGE {
            RangeType: D3D12_DESCRIPTOR_RANGE_TYPE_SRV,
            NumDescriptors: 1,
            ..Default::default()
        };
        let table = D3D12_ROOT_DESCRIPTOR_TABLE { NumDescriptorRanges: 1, pDescriptorRanges: &range };
        let buffer = D3D12_ROOT_PARAMETER_0 { Descriptor: D3D12_ROOT_DESCRIPTOR::default() };
        let texture = D3D12_ROOT_PARAMETER_0 { DescriptorTable: table };
        Ok(Self {
            buffer: create_root_signature(device, build_parameter(D3D12_ROOT_PARAMETER_TYPE_SRV, buffer))?,
            texture: create_root_signature(
                device,
                build_parameter(D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, texture),
            )?,
        })
    }

    pub(crate) fn get_for_shader(&self, shader: &PixelShader) -> &ID3D12RootSignature {
        if matches!(shader, PixelShader::Fetch { .. }) { &self.texture } else { &self.buffer }
    }
}

fn build_parameter(kind: D3D12_ROOT_PARAMETER_TYPE, value: D3D12_ROOT_PARAMETER_0) -> D3D12_ROOT_PARAMETER {
    D3D12_ROOT_PARAMETER { ParameterType: kind, Anonymous: value, ShaderVisibility: D3D12_SHADER_VISIBILITY_PIXEL }
}

fn create_root_signature(device: &ID3D12Device, resource: D3D12_ROOT_PARAMETER) -> Result<ID3D12RootSignature> {
    let constants = D3D12_ROOT_CONSTANTS { Num32BitValues: Constants::default().len() as u32, ..Default::default() };
    let constants = D3D12_ROOT_PARAMETER_0 { Constants: constants };
    let parameters = [build_parameter(D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, constants), resource];
    let desc = D3D12_ROOT_SIGNATURE_DESC {
        NumParameters: parameters.len() as u32,
        pParameters: parameters.as_ptr(),
        NumStaticSamplers: 0,
        pStaticSamplers: null(),
        Flags: D3D12_ROOT_SIGNATURE_FLAG_NONE,
    };
    // SAFETY: everything that the description points to is alive, and the blob owns its buffer.
    unsafe {
        let serialize = |blob: &mut _| D3D12SerializeRootSignature(&desc, D3D_ROOT_SIGNATURE_VERSION_1, blob, None);
        let blob = create_object("D3D12SerializeRootSignature", serialize)?;
        let bytes = slice::from_raw_parts(blob.GetBufferPointer().cast(), blob.GetBufferSize());
        device.CreateRootSignature(0, bytes).context("CreateRootSignature")
    }
}
