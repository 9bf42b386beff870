//! Records the barriers, clears and render passes of one submission.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use blendcheck_lowering::{ClearMethod, Pass};
use itertools::Itertools;

use crate::context::{Context, Owned};
use crate::convert::{convert_clear_color, convert_extent, convert_rectangle};
use crate::memory::SUBRESOURCE;
use crate::pipeline::{ATTACHMENT_LAYOUT, CompiledPipeline};

/// The current use of an image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Created,
    /// The destination of an upload or a clear.
    TransferWrite,
    /// Ready to be an attachment.
    Draw,
    /// An attachment that a render pass has written since its last barrier.
    Drawn,
    Sample,
    Download,
}

impl Phase {
    fn get_sync_scope(self) -> (Stage, Access, vk::ImageLayout) {
        let blend = Access::COLOR_ATTACHMENT_READ | Access::COLOR_ATTACHMENT_WRITE;
        match self {
            Self::Created => (Stage::TOP_OF_PIPE, Access::empty(), vk::ImageLayout::UNDEFINED),
            Self::TransferWrite => (Stage::TRANSFER, Access::TRANSFER_WRITE, vk::ImageLayout::TRANSFER_DST_OPTIMAL),
            Self::Draw | Self::Drawn => (Stage::COLOR_ATTACHMENT_OUTPUT, blend, ATTACHMENT_LAYOUT),
            Self::Sample => (Stage::FRAGMENT_SHADER, Access::SHADER_READ, vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL),
            Self::Download => (Stage::TRANSFER, Access::TRANSFER_READ, vk::ImageLayout::TRANSFER_SRC_OPTIMAL),
        }
    }
}

/// A command buffer in the recording state. Every object that a command refers to must outlive the submission.
pub(crate) struct Recorder<'a> {
    context: &'a Context,
    commands: vk::CommandBuffer,
    images: &'a [Owned<vk::Image>],
    /// The phase of each of `images` after the commands so far.
    phases: Vec<Phase>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(context: &'a Context, commands: vk::CommandBuffer, images: &'a [Owned<vk::Image>]) -> Self {
        Self { context, commands, images, phases: vec![Phase::Created; images.len()] }
    }

    /// Records one barrier for those of the images at `indices` that need one before they are used in `phase`.
    pub(crate) fn record_transition(&mut self, indices: impl IntoIterator<Item = usize>, phase: Phase) {
        let (dst_stage, dst_access_mask, new_layout) = phase.get_sync_scope();
        let (mut src_stages, mut barriers) = (Stage::empty(), Vec::new());
        for index in indices {
            let previous_phase = std::mem::replace(&mut self.phases[index], phase);
            if previous_phase == phase && phase != Phase::TransferWrite {
                continue;
            }
            let (src_stage, src_access_mask, old_layout) = previous_phase.get_sync_scope();
            src_stages |= src_stage;
            barriers.push(vk::ImageMemoryBarrier {
                src_access_mask,
                dst_access_mask,
                old_layout,
                new_layout,
                src_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                dst_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                image: self.images[index].handle,
                subresource_range: SUBRESOURCE,
                ..Default::default()
            });
        }
        if !barriers.is_empty() {
            self.record_barrier(src_stages, dst_stage, &[], &barriers);
        }
    }

    /// Waiting for the queue does not by itself make the copies visible to the host.
    pub(crate) fn release_to_host(&self) {
        let barrier = vk::MemoryBarrier::default().src_access_mask(Access::TRANSFER_WRITE);
        self.record_barrier(Stage::TRANSFER, Stage::HOST, &[barrier.dst_access_mask(Access::HOST_READ)], &[]);
    }

    fn record_barrier(
        &self,
        src_stage: Stage,
        dst_stage: Stage,
        memory: &[vk::MemoryBarrier],
        images: &[vk::ImageMemoryBarrier],
    ) {
        let flags = vk::DependencyFlags::empty();
        // SAFETY: no render pass is open.
        unsafe {
            self.context.device.cmd_pipeline_barrier(self.commands, src_stage, dst_stage, flags, memory, &[], images)
        };
    }

    /// Records `pass` with its barriers and clears. `begin` must specify its render pass and framebuffer, and its
    /// descriptor set must already be bound.
    pub(crate) fn record_pass(&mut self, pass: &Pass, begin: vk::RenderPassBeginInfo, pipelines: &[CompiledPipeline]) {
        let (device, commands) = (&self.context.device, self.commands);
        let attachments = pass.attachments.iter().flatten();
        self.record_image_clears(pass);
        self.record_transition(pass.sampled_view.map(|view| view.image), Phase::Sample);
        self.record_transition(attachments.clone().map(|attachment| attachment.view.image), Phase::Draw);
        let load_colors = attachments.clone().map(|attachment| attachment.find_clear_color(ClearMethod::LoadOp));
        let mut clear_values =
            load_colors.clone().map(|color| convert_clear_color(color.unwrap_or_default())).collect_vec();
        // The validation layer warns of values after the last one that is used.
        clear_values.truncate(load_colors.positions(|color| color.is_some()).last().map_or(0, |last| last + 1));
        let begin = begin.render_area(convert_extent(pass.size).into()).clear_values(&clear_values);
        // SAFETY: the attachments are in their layout, and there is a value for each that the render pass clears.
        unsafe { device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE) };
        self.record_attachment_clears(pass);
        self.record_draws(pass, pipelines);
        // SAFETY: the render pass is open.
        unsafe { device.cmd_end_render_pass(commands) };
        attachments.for_each(|attachment| self.phases[attachment.view.image] = Phase::Drawn);
    }

    fn record_image_clears(&mut self, pass: &Pass) {
        for attachment in pass.attachments.iter().flatten() {
            let Some(color) = attachment.find_clear_color(ClearMethod::ImageCommand) else { continue };
            self.record_transition([attachment.view.image], Phase::TransferWrite);
            let (image, layout) = (self.images[attachment.view.image].handle, vk::ImageLayout::TRANSFER_DST_OPTIMAL);
            let color = vk::ClearColorValue { float32: color };
            // SAFETY: the image is in that layout, and no render pass is open.
            unsafe { self.context.device.cmd_clear_color_image(self.commands, image, layout, &color, &[SUBRESOURCE]) };
        }
    }

    fn record_attachment_clears(&self, pass: &Pass) {
        let build_clear = |(slot, attachment): (u32, &Option<blendcheck_lowering::Attachment>)| {
            let clear_value =
                convert_clear_color(attachment.as_ref()?.find_clear_color(ClearMethod::AttachmentCommand)?);
            Some(vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: slot, clear_value })
        };
        let clears = (0..).zip(&pass.attachments).filter_map(build_clear).collect_vec();
        if !clears.is_empty() {
            let area = vk::ClearRect { rect: convert_extent(pass.size).into(), base_array_layer: 0, layer_count: 1 };
            // SAFETY: the render pass is open, each slot has an attachment, and `area` is the render area.
            unsafe { self.context.device.cmd_clear_attachments(self.commands, &clears, &[area]) };
        }
    }

    fn record_draws(&self, pass: &Pass, pipelines: &[CompiledPipeline]) {
        let (device, commands) = (&self.context.device, self.commands);
        let [width, height] = pass.size.map(|side| side as f32);
        let viewport = vk::Viewport { width, height, max_depth: 1.0, ..Default::default() };
        let (mut previous_state, mut scissor) = (None, None);
        // SAFETY: all state is set before the first draw that needs it, and the pipelines have the pass's formats.
        unsafe {
            device.cmd_set_viewport(commands, 0, &[viewport]);
            for draw in &pass.draws {
                if let Some(index) = draw.pipeline {
                    device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipelines[index].handle);
                }
                if let Some(constant) = &draw.constant {
                    device.cmd_set_blend_constants(commands, constant);
                }
                if let Some(dynamic_state) = &self.context.dynamic_state {
                    let old = previous_state.replace(&draw.state);
                    dynamic_state.record_changes(commands, old, &draw.state, pass.sample_count, &self.context.features);
                }
                if scissor.replace(draw.scissor) != Some(draw.scissor) {
                    device.cmd_set_scissor(commands, 0, &[convert_rectangle(draw.scissor)]);
                }
                device.cmd_draw(commands, draw.vertices.len() as u32, 1, draw.vertices.start, draw.source_offset);
            }
        }
    }
}
