//! Shader modules and pipelines.

use std::collections::HashMap;

use blendcheck_lowering::{Pipeline, Shader};

use crate::convert;

/// The layouts and shader modules that all pipelines share.
pub(crate) struct PipelineCompiler {
    pub(crate) device: wgpu::Device,
    pub(crate) group_layout: wgpu::BindGroupLayout,
    layout: wgpu::PipelineLayout,
    modules: HashMap<Shader, wgpu::ShaderModule>,
}

impl PipelineCompiler {
    pub(crate) fn new(device: wgpu::Device) -> Self {
        let ty = wgpu::BufferBindingType::Storage { read_only: true };
        let sources = wgpu::BindGroupLayoutEntry {
            binding: 0,
            visibility: wgpu::ShaderStages::FRAGMENT,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        let group_layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &[sources] });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&group_layout)],
            ..Default::default()
        });
        Self { device, group_layout, layout, modules: HashMap::new() }
    }

    pub(crate) fn compile_pipeline(&mut self, pipeline: &Pipeline) -> wgpu::RenderPipeline {
        let module = self.modules.entry(pipeline.shader.clone()).or_insert_with(|| {
            let source = wgpu::ShaderSource::Wgsl(pipeline.shader.generate_wgsl().into());
            self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
        });
        let slots = pipeline.formats.iter().zip(&pipeline.state.blends);
        let targets: Vec<_> = slots.map(|(format, blend)| Some(convert::convert_target((*format)?, blend))).collect();
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            // The layout for a sampled texture depends on its format, so wgpu derives it.
            layout: matches!(pipeline.shader, Shader::Source(_)).then_some(&self.layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(Shader::VERTEX),
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: wgpu::PrimitiveState::default(),
            depth_stencil: None,
            multisample: wgpu::MultisampleState {
                count: pipeline.sample_count.into(),
                mask: pipeline.state.sample_mask.into(),
                alpha_to_coverage_enabled: pipeline.state.alpha_to_coverage,
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(Shader::FRAGMENT),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        })
    }
}
