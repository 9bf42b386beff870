//! Converts a draw's blend state to a pipeline state object, without normalising it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem::ManuallyDrop;

use anyhow::{Context, Result};
use blendcheck_d3d::{Call, PlacedJob};
use blendcheck_oracle::{Api, BlendOp, BlendState, Factor, Format, TargetBlend};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::{DXGI_FORMAT_UNKNOWN, DXGI_SAMPLE_DESC};

use crate::resources::to_dxgi_format;
use crate::root_signature::RootSignatures;
use crate::shaders::PixelShader;

/// Everything that distinguishes one pipeline from another.
#[derive(PartialEq, Eq, Hash)]
struct PipelineDesc {
    state: BlendState,
    /// The format of each slot, or `None` for an empty one.
    formats: Vec<Option<Format>>,
    shader: PixelShader,
}

type PipelineCache = HashMap<PipelineDesc, ID3D12PipelineState>;

pub(crate) struct PipelineFactory {
    device: ID3D12Device,
    pub(crate) root_signatures: RootSignatures,
    /// The pipelines that write and read samples, which all jobs share.
    transfer_pipelines: RefCell<PipelineCache>,
}

impl PipelineFactory {
    pub(crate) fn new(device: &ID3D12Device) -> Result<Self> {
        let root_signatures = RootSignatures::new(device)?;
        Ok(Self { device: device.clone(), root_signatures, transfer_pipelines: RefCell::default() })
    }

    /// Returns a pipeline per draw call. Calls with equal states share a pipeline, as they would in an application.
    pub(crate) fn create_for_job(&self, placed: &PlacedJob) -> windows::core::Result<Vec<ID3D12PipelineState>> {
        let (mut cache, mut pipelines) = (PipelineCache::new(), Vec::new());
        for call in &placed.calls {
            if let Call::Draw(call) = call {
                let formats = call.views.iter().map(|view| view.map(|view| view.format)).collect();
                let shader = PixelShader::Draw(call.shader.clone());
                pipelines
                    .push(self.get_or_create(&mut cache, PipelineDesc { state: call.draw.state, formats, shader })?);
            }
        }
        Ok(pipelines)
    }

    /// Returns the pipeline that stores the output of `shader` in one target, with blending off.
    pub(crate) fn get_transfer_pipeline(
        &self,
        shader: PixelShader,
        format: Format,
        sample_count: u8,
    ) -> Result<ID3D12PipelineState> {
        let state = BlendState { sample_count, ..BlendState::new(Api::D3d12) };
        let desc = PipelineDesc { state, formats: vec![Some(format)], shader };
        self.get_or_create(&mut self.transfer_pipelines.borrow_mut(), desc)
            .with_context(|| format!("CreateGraphicsPipelineState, to transfer samples as {format}"))
    }

    fn get_or_create(
        &self,
        cache: &mut PipelineCache,
        desc: PipelineDesc,
    ) -> windows::core::Result<ID3D12PipelineState> {
        match cache.entry(desc) {
            Entry::Occupied(entry) => Ok(entry.get().clone()),
            Entry::Vacant(entry) => self.create_pipeline(entry.key()).map(|pipeline| entry.insert(pipeline).clone()),
        }
    }

    fn create_pipeline(&self, desc: &PipelineDesc) -> windows::core::Result<ID3D12PipelineState> {
        let PipelineDesc { state, formats, shader } = desc;
        let stages = shader.assemble_stages();
        let [vertex_shader, pixel_shader] = stages
            .each_ref()
            .map(|code| D3D12_SHADER_BYTECODE { pShaderBytecode: code.as_ptr().cast(), BytecodeLength: code.len() });
        let get_format = |slot: usize| formats.get(slot).copied().flatten().map_or(DXGI_FORMAT_UNKNOWN, to_dxgi_format);
        let desc = D3D12_GRAPHICS_PIPELINE_STATE_DESC {
            pRootSignature: ManuallyDrop::new(Some(self.root_signatures.get_for_shader(shader).clone())),
            VS: vertex_shader,
            PS: pixel_shader,
            BlendState: D3D12_BLEND_DESC {
                AlphaToCoverageEnable: state.alpha_to_coverage.into(),
                IndependentBlendEnable: state.independent_blend.into(),
                RenderTarget: state.targets.map(to_blend_desc),
            },
            SampleMask: state.sample_mask,
            RasterizerState: D3D12_RASTERIZER_DESC {
                FillMode: D3D12_FILL_MODE_SOLID,
                CullMode: D3D12_CULL_MODE_NONE,
                DepthClipEnable: true.into(),
                ..Default::default()
            },
            PrimitiveTopologyType: D3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE,
            NumRenderTargets: formats.len() as u32,
            RTVFormats: std::array::from_fn(get_format),
            SampleDesc: DXGI_SAMPLE_DESC { Count: state.sample_count.into(), Quality: 0 },
            ..Default::default()
        };
        // SAFETY: everything that the description points to is alive.
        let pipeline = unsafe { self.device.CreateGraphicsPipelineState(&desc) };
        drop(ManuallyDrop::into_inner(desc.pRootSignature));
        pipeline
    }
}

fn to_blend_desc(
    TargetBlend { enable, color, alpha, write_mask, logic_op }: TargetBlend,
) -> D3D12_RENDER_TARGET_BLEND_DESC {
    let factor = |factor: Factor| D3D12_BLEND(factor.number().cast_signed());
    let op = |op: BlendOp| D3D12_BLEND_OP(op.number().cast_signed());
    D3D12_RENDER_TARGET_BLEND_DESC {
        BlendEnable: enable.into(),
        LogicOpEnable: logic_op.is_some().into(),
        SrcBlend: factor(color.src),
        DestBlend: factor(color.dest),
        BlendOp: op(color.op),
        SrcBlendAlpha: factor(alpha.src),
        DestBlendAlpha: factor(alpha.dest),
        BlendOpAlpha: op(alpha.op),
        LogicOp: logic_op.map_or(D3D12_LOGIC_OP_NOOP, |op| D3D12_LOGIC_OP(op.number().cast_signed())),
        RenderTargetWriteMask: write_mask.bits(),
    }
}
