//! The descriptor sets of one submission.

use ash::vk;
use blendcheck_lowering::Plan;

use crate::context::Owned;
use crate::error::{Result, map_call_error};
use crate::memory::{HostBuffer, Images};
use crate::pipeline::PipelineCompiler;

/// The type of each binding: the sources, and the image whose samples are read.
pub(crate) const BINDING_TYPES: [vk::DescriptorType; 2] =
    [vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::SAMPLED_IMAGE];

/// A set for each pass. Only the binding that the pass's shaders use is written.
pub(crate) struct DescriptorSets {
    pub(crate) sets_by_pass: Vec<vk::DescriptorSet>,
    _pool: Owned<vk::DescriptorPool>,
}

impl DescriptorSets {
    pub(crate) fn new(compiler: &PipelineCompiler, plan: &Plan, sources: &HostBuffer, images: &Images) -> Result<Self> {
        let device = &compiler.context.device;
        let set_count = 1 + plan.passes.iter().filter(|pass| pass.sampled_view.is_some()).count() as u32;
        let sizes = BINDING_TYPES.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: set_count });
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
        // SAFETY: `info` is complete.
        let pool = compiler.context.take_ownership(unsafe { device.create_descriptor_pool(&info, None) })?;
        let create_set = |binding: usize, write: vk::WriteDescriptorSet| -> Result<vk::DescriptorSet> {
            let layouts = [compiler.set_layout.handle];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool.handle).set_layouts(&layouts);
            // SAFETY: the pool is sized for `set_count` sets, and `write` holds a descriptor of the binding's type.
            unsafe {
                let set =
                    device.allocate_descriptor_sets(&info).map_err(map_call_error("vkAllocateDescriptorSets"))?[0];
                let write = write.dst_set(set).dst_binding(binding as u32).descriptor_type(BINDING_TYPES[binding]);
                device.update_descriptor_sets(&[write], &[]);
                Ok(set)
            }
        };
        let buffers = [vk::DescriptorBufferInfo { buffer: sources.buffer.handle, offset: 0, range: vk::WHOLE_SIZE }];
        let source_set = create_set(0, vk::WriteDescriptorSet::default().buffer_info(&buffers))?;
        let mut sets_by_pass = Vec::new();
        for pass in &plan.passes {
            let Some(view) = pass.sampled_view else {
                sets_by_pass.push(source_set);
                continue;
            };
            let info = vk::DescriptorImageInfo::default().image_view(images.views[&view].handle);
            let infos = [info.image_layout(vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL)];
            sets_by_pass.push(create_set(1, vk::WriteDescriptorSet::default().image_info(&infos))?);
        }
        Ok(Self { sets_by_pass, _pool: pool })
    }
}
