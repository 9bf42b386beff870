//! Executes one plan: uploads the targets, draws, and reads the targets back.

use std::sync::Arc;

use ash::vk;
use blendcheck_lowering::{Attachment, ClearMethod, Image, Pass, Plan};
use itertools::{Itertools, izip};

use crate::context::{Context, Owned};
use crate::convert::convert_extent;
use crate::descriptors::DescriptorSets;
use crate::error::{Result, map_call_error};
use crate::memory::{HostBuffer, Images};
use crate::pipeline::{CompiledPipeline, PipelineCompiler, create_render_pass};
use crate::record::{Phase, Recorder};

/// The alignment of each copy's buffer offset, which must be a multiple of the pixel size.
const COPY_ALIGNMENT: usize = 16;

/// Every object that the commands refer to, in order of destruction.
struct Resources {
    framebuffers: Vec<(Owned<vk::Framebuffer>, Owned<vk::RenderPass>)>,
    descriptor_sets: DescriptorSets,
    images: Images,
    upload: StagingBuffer,
    /// Separate from `upload`, so that a skipped copy cannot be mistaken for an unchanged target.
    download: StagingBuffer,
    _sources: HostBuffer,
}

/// A buffer with a tightly packed region for some of a plan's images.
struct StagingBuffer {
    host_buffer: HostBuffer,
    /// Each image's index, with its region.
    regions: Vec<(usize, vk::BufferImageCopy)>,
}

impl StagingBuffer {
    fn new(
        context: &Arc<Context>,
        plan: &Plan,
        has_region: fn(&Image) -> bool,
        usage: vk::BufferUsageFlags,
    ) -> Result<Self> {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let (mut regions, mut size) = (Vec::new(), 0);
        for (index, image) in plan.images.iter().enumerate().filter(|(_, image)| has_region(image)) {
            let region = vk::BufferImageCopy::default().buffer_offset(size as u64).image_subresource(layers);
            regions.push((index, region.image_extent(convert_extent(image.size).into())));
            size += image.count_bytes().next_multiple_of(COPY_ALIGNMENT);
        }
        Ok(Self { host_buffer: HostBuffer::new(context, size, usage)?, regions })
    }

    fn iter_image_indices(&self) -> impl Iterator<Item = usize> {
        self.regions.iter().map(|&(index, _)| index)
    }
}

/// Runs `plan`, and returns the bytes of the images that are read back.
pub(crate) fn execute_plan(
    compiler: &PipelineCompiler,
    plan: &Plan,
    pipelines: &[CompiledPipeline],
) -> Result<Vec<Vec<u8>>> {
    let mut resources = Resources::new(compiler, plan)?;
    submit_and_wait(&compiler.context, |commands| resources.record_commands(commands, compiler, plan, pipelines))?;
    let StagingBuffer { host_buffer, regions } = &mut resources.download;
    let bytes = host_buffer.bytes_mut();
    let read_region = |&(index, region): &(usize, vk::BufferImageCopy)| {
        bytes[region.buffer_offset as usize..][..plan.images[index].count_bytes()].to_vec()
    };
    Ok(regions.iter().map(read_region).collect())
}

impl Resources {
    fn new(compiler: &PipelineCompiler, plan: &Plan) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let context = &compiler.context;
        let mut upload = StagingBuffer::new(context, plan, |image| image.initial_bytes.is_some(), Usage::TRANSFER_SRC)?;
        let initial_bytes = plan.images.iter().filter_map(|image| image.initial_bytes.as_ref());
        for (bytes, (_, region)) in initial_bytes.zip(&upload.regions) {
            upload.host_buffer.bytes_mut()[region.buffer_offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
        let download = StagingBuffer::new(context, plan, Image::is_read_back, Usage::TRANSFER_DST)?;
        let source_bytes: &[u8] = bytemuck::cast_slice(&plan.sources);
        let mut sources = HostBuffer::new(context, source_bytes.len(), Usage::STORAGE_BUFFER)?;
        sources.bytes_mut().copy_from_slice(source_bytes);
        let images = Images::new(context, plan)?;
        let descriptor_sets = DescriptorSets::new(compiler, plan, &sources, &images)?;
        let framebuffers = plan.passes.iter().map(|pass| create_framebuffer(context, pass, &images)).try_collect()?;
        Ok(Self { framebuffers, descriptor_sets, images, upload, download, _sources: sources })
    }

    fn record_commands(
        &self,
        commands: vk::CommandBuffer,
        compiler: &PipelineCompiler,
        plan: &Plan,
        pipelines: &[CompiledPipeline],
    ) {
        let (device, images) = (&compiler.context.device, &self.images.images);
        let mut recorder = Recorder::new(&compiler.context, commands, images);
        recorder.record_transition(self.upload.iter_image_indices(), Phase::TransferWrite);
        for &(index, region) in &self.upload.regions {
            let (buffer, layout) = (self.upload.host_buffer.buffer.handle, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
            // SAFETY: the region fits both, and the image is in that layout.
            unsafe { device.cmd_copy_buffer_to_image(commands, buffer, images[index].handle, layout, &[region]) };
        }
        // One barrier for all images lets the passes of different jobs overlap.
        recorder.record_transition(0..images.len(), Phase::Draw);
        let mut bound_set = None;
        for (pass, (framebuffer, render_pass), &set) in
            izip!(&plan.passes, &self.framebuffers, &self.descriptor_sets.sets_by_pass)
        {
            if bound_set.replace(set) != Some(set) {
                let (graphics, layout) = (vk::PipelineBindPoint::GRAPHICS, compiler.layout.handle);
                // SAFETY: the set has the one layout that all pipelines share.
                unsafe { device.cmd_bind_descriptor_sets(commands, graphics, layout, 0, &[set], &[]) };
            }
            let begin = vk::RenderPassBeginInfo::default().render_pass(render_pass.handle);
            recorder.record_pass(pass, begin.framebuffer(framebuffer.handle), pipelines);
        }
        recorder.record_transition(self.download.iter_image_indices(), Phase::Download);
        for &(index, region) in &self.download.regions {
            let (buffer, layout) = (self.download.host_buffer.buffer.handle, vk::ImageLayout::TRANSFER_SRC_OPTIMAL);
            // SAFETY: the region fits both, and the image is in that layout.
            unsafe { device.cmd_copy_image_to_buffer(commands, images[index].handle, layout, buffer, &[region]) };
        }
        recorder.release_to_host();
    }
}

fn create_framebuffer(
    context: &Arc<Context>,
    pass: &Pass,
    images: &Images,
) -> Result<(Owned<vk::Framebuffer>, Owned<vk::RenderPass>)> {
    let describe_attachment = |attachment: Attachment| match attachment.find_clear_color(ClearMethod::LoadOp) {
        Some(_) => (attachment.view.format, vk::AttachmentLoadOp::CLEAR),
        None => (attachment.view.format, vk::AttachmentLoadOp::LOAD),
    };
    let slots = pass.attachments.iter().map(|attachment| attachment.map(describe_attachment));
    let render_pass = create_render_pass(context, slots, pass.sample_count)?;
    let views = pass.attachments.iter().flatten().map(|attachment| images.views[&attachment.view].handle).collect_vec();
    let info = vk::FramebufferCreateInfo::default().render_pass(render_pass.handle).attachments(&views);
    let info = info.width(pass.size[0]).height(pass.size[1]).layers(1);
    // SAFETY: the views have the pass's size, formats and sample count.
    Ok((context.take_ownership(unsafe { context.device.create_framebuffer(&info, None) })?, render_pass))
}

/// Records and submits one command buffer, and waits for it. The parent process enforces the timeout.
fn submit_and_wait(context: &Arc<Context>, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
    let (device, family) = (&context.device, context.adapter.queue_family);
    // SAFETY: the device has this queue, only `VulkanBackend::execute_plan` reaches it, and the pool outlives the wait.
    unsafe {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = context.take_ownership(device.create_command_pool(&info, None))?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool.handle).command_buffer_count(1);
        let buffers = device.allocate_command_buffers(&info).map_err(map_call_error("vkAllocateCommandBuffers"))?;
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        device.begin_command_buffer(buffers[0], &info).map_err(map_call_error("vkBeginCommandBuffer"))?;
        record(buffers[0]);
        device.end_command_buffer(buffers[0]).map_err(map_call_error("vkEndCommandBuffer"))?;
        let queue = device.get_device_queue(family, 0);
        let submits = [vk::SubmitInfo::default().command_buffers(&buffers)];
        device.queue_submit(queue, &submits, vk::Fence::null()).map_err(map_call_error("vkQueueSubmit"))?;
        device.queue_wait_idle(queue).map_err(map_call_error("vkQueueWaitIdle"))
    }
}
