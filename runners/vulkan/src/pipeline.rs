//! Shader modules, render passes and pipelines.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::CString;
use std::sync::Arc;

use ash::vk;
use blendcheck_lowering::{Pipeline, Shader};
use blendcheck_oracle::Format;
use itertools::Itertools;

use crate::context::{Context, Owned};
use crate::descriptors::BINDING_TYPES;
use crate::error::Result;
use crate::float_controls::preserve_special_values;
use crate::sample_mask::wrap_sample_mask_in_array;
use crate::spirv::compile_spirv;
use crate::{convert, dynamic_state};

/// The layout of the targets before, during and after a render pass.
pub(crate) const ATTACHMENT_LAYOUT: vk::ImageLayout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;

pub(crate) type CompiledPipeline = Arc<Owned<vk::Pipeline>>;

/// The layouts and shader modules that all pipelines share.
pub(crate) struct PipelineCompiler {
    pub(crate) context: Arc<Context>,
    pub(crate) set_layout: Owned<vk::DescriptorSetLayout>,
    pub(crate) layout: Owned<vk::PipelineLayout>,
    modules: HashMap<(Shader, naga::ShaderStage), Owned<vk::ShaderModule>>,
}

impl PipelineCompiler {
    pub(crate) fn new(context: Arc<Context>) -> Result<Self> {
        let describe_binding = |(binding, descriptor_type)| vk::DescriptorSetLayoutBinding {
            binding,
            descriptor_type,
            descriptor_count: 1,
            stage_flags: vk::ShaderStageFlags::FRAGMENT,
            ..Default::default()
        };
        let bindings = (0..).zip(BINDING_TYPES).map(describe_binding).collect_vec();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: `info` is complete.
        let set_layout = context.take_ownership(unsafe { context.device.create_descriptor_set_layout(&info, None) })?;
        let set_layouts = [set_layout.handle];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        // SAFETY: the set layout is alive.
        let layout = context.take_ownership(unsafe { context.device.create_pipeline_layout(&info, None) })?;
        Ok(Self { context, set_layout, layout, modules: HashMap::new() })
    }

    fn get_or_create_module(
        &mut self,
        shader: &Shader,
        stage: naga::ShaderStage,
        entry_point: &str,
    ) -> Result<vk::ShaderModule> {
        Ok(match self.modules.entry((shader.clone(), stage)) {
            Entry::Occupied(existing) => existing.get().handle,
            Entry::Vacant(new) => {
                let mut code = wrap_sample_mask_in_array(&compile_spirv(shader, stage, entry_point));
                if stage == naga::ShaderStage::Fragment && self.context.adapter.preserves_special_values {
                    code = preserve_special_values(&code);
                }
                let info = vk::ShaderModuleCreateInfo::default().code(&code);
                // SAFETY: naga validated the module, and the device supports any execution mode added since.
                new.insert(
                    self.context.take_ownership(unsafe { self.context.device.create_shader_module(&info, None) })?,
                )
                .handle
            }
        })
    }

    pub(crate) fn compile_pipeline(&mut self, pipeline: &Pipeline) -> Result<Owned<vk::Pipeline>> {
        let names = [Shader::VERTEX, Shader::FRAGMENT].map(|name| CString::new(name).expect("a name has no NUL"));
        let stage =
            |stage, module, name| vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name);
        let vertex = self.get_or_create_module(&pipeline.shader, naga::ShaderStage::Vertex, Shader::VERTEX)?;
        let fragment = self.get_or_create_module(&pipeline.shader, naga::ShaderStage::Fragment, Shader::FRAGMENT)?;
        let stages = [
            stage(vk::ShaderStageFlags::VERTEX, vertex, &names[0]),
            stage(vk::ShaderStageFlags::FRAGMENT, fragment, &names[1]),
        ];
        // Load operations do not affect the compatibility of render passes.
        let slots = pipeline.formats.iter().map(|format| format.map(|format| (format, vk::AttachmentLoadOp::LOAD)));
        let render_pass = create_render_pass(&self.context, slots, pipeline.sample_count)?;
        let state = &pipeline.state;
        let attachments = state.blends.iter().map(convert::convert_attachment).collect_vec();
        let dynamic_states = dynamic_state::list_dynamic_states(&self.context.features);

        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let sample_mask = [state.sample_mask];
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(convert::convert_sample_count(pipeline.sample_count))
            .sample_mask(&sample_mask)
            .alpha_to_coverage_enable(state.alpha_to_coverage);
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .logic_op_enable(state.logic_op.is_some())
            .logic_op(convert::convert_logic_op(state.logic_op))
            .attachments(&attachments);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic_states);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.layout.handle)
            .render_pass(render_pass.handle);
        // SAFETY: the lowering uses only the enabled features, and everything that `info` points to outlives the call.
        let created =
            unsafe { self.context.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.context.take_ownership(created.map(|pipelines| pipelines[0]).map_err(|(_, result)| result))
    }
}

/// Creates a render pass with the format and load operation of each slot that is not empty. Barriers outside the pass
/// do all synchronisation.
pub(crate) fn create_render_pass(
    context: &Arc<Context>,
    slots: impl Iterator<Item = Option<(Format, vk::AttachmentLoadOp)>>,
    sample_count: u8,
) -> Result<Owned<vk::RenderPass>> {
    let (mut attachments, mut references) = (Vec::new(), Vec::new());
    for slot in slots {
        let attachment = if slot.is_some() { attachments.len() as u32 } else { vk::ATTACHMENT_UNUSED };
        references.push(vk::AttachmentReference { attachment, layout: ATTACHMENT_LAYOUT });
        attachments.extend(slot.map(|(format, load_op)| vk::AttachmentDescription {
            format: convert::convert_planned_format(format),
            samples: convert::convert_sample_count(sample_count),
            load_op,
            store_op: vk::AttachmentStoreOp::STORE,
            stencil_load_op: vk::AttachmentLoadOp::DONT_CARE,
            stencil_store_op: vk::AttachmentStoreOp::DONT_CARE,
            initial_layout: ATTACHMENT_LAYOUT,
            final_layout: ATTACHMENT_LAYOUT,
            ..Default::default()
        }));
    }
    let subpasses = [vk::SubpassDescription::default().color_attachments(&references)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: the formats are renderable, and no more than the device's limit.
    context.take_ownership(unsafe { context.device.create_render_pass(&info, None) })
}
