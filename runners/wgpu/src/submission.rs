//! Executes one plan: uploads the targets, draws, and reads the targets back.

use blendcheck_lowering::{Attachment, Image, Pass, Plan, View};
use blendcheck_oracle::{Rectangle, Rgba};
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, TextureUsages};

use crate::convert;
use crate::pipeline::PipelineCompiler;

/// A multisampled texture is read by a shader, and any other by a copy.
pub(crate) fn get_texture_usages(is_multisampled: bool) -> TextureUsages {
    let copy_usages = TextureUsages::COPY_SRC | TextureUsages::COPY_DST;
    TextureUsages::RENDER_ATTACHMENT | if is_multisampled { TextureUsages::TEXTURE_BINDING } else { copy_usages }
}

/// Runs `plan`, and returns the bytes of the images that are read back.
pub(crate) fn execute_plan(
    compiler: &PipelineCompiler,
    queue: &wgpu::Queue,
    plan: &Plan,
    pipelines: &[wgpu::RenderPipeline],
) -> Result<Vec<Vec<u8>>, String> {
    let device = &compiler.device;
    // A binding cannot be empty.
    let values = if plan.sources.is_empty() { &[Rgba::default()][..] } else { &plan.sources };
    let contents = bytemuck::cast_slice(values);
    let sources = wgpu::util::BufferInitDescriptor { label: None, contents, usage: BufferUsages::STORAGE };
    let sources = device.create_buffer_init(&sources);
    let source_group = create_bind_group(device, &compiler.group_layout, 0, sources.as_entire_binding());
    let textures: Vec<_> = plan.images.iter().map(|image| create_texture(device, queue, image)).collect();
    let mut encoder = device.create_command_encoder(&Default::default());
    for pass in &plan.passes {
        let sample_group = pass.sampled_view.map(|view| {
            let pipeline = &pipelines[pass.draws[0].pipeline.expect("the first draw of a pass binds a pipeline")];
            let view = create_view(&textures, view);
            create_bind_group(device, &pipeline.get_bind_group_layout(0), 1, wgpu::BindingResource::TextureView(&view))
        });
        record_pass(&mut encoder, pass, &textures, sample_group.as_ref().unwrap_or(&source_group), pipelines);
    }
    let mut readbacks = Vec::new();
    for (texture, image) in textures.iter().zip(&plan.images).filter(|(_, image)| image.is_read_back()) {
        readbacks.push(Readback::record_copy(device, &mut encoder, texture, image));
    }
    queue.submit([encoder.finish()]);
    // The parent process enforces the timeout.
    device.poll(wgpu::PollType::wait_indefinitely()).map_err(|error| error.to_string())?;
    readbacks.iter().map(Readback::read_bytes).collect()
}

fn create_bind_group(
    device: &wgpu::Device,
    layout: &wgpu::BindGroupLayout,
    binding: u32,
    resource: wgpu::BindingResource,
) -> wgpu::BindGroup {
    let entries = &[wgpu::BindGroupEntry { binding, resource }];
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

fn create_texture(device: &wgpu::Device, queue: &wgpu::Queue, image: &Image) -> wgpu::Texture {
    let view_formats: Vec<_> = image.view_formats.iter().copied().map(convert::convert_planned_format).collect();
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: image.size[0], height: image.size[1], depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: image.sample_count.into(),
        dimension: wgpu::TextureDimension::D2,
        format: convert::convert_planned_format(image.format),
        usage: get_texture_usages(image.sample_count > 1),
        view_formats: &view_formats,
        texture_binding_view_dimension: None,
    };
    match &image.initial_bytes {
        Some(bytes) => device.create_texture_with_data(queue, &descriptor, Default::default(), bytes),
        None => device.create_texture(&descriptor),
    }
}

fn create_view(textures: &[wgpu::Texture], View { image, format }: View) -> wgpu::TextureView {
    let format = Some(convert::convert_planned_format(format));
    textures[image].create_view(&wgpu::TextureViewDescriptor { format, ..Default::default() })
}

fn convert_operations(Attachment { view, clear }: Attachment) -> wgpu::Operations<wgpu::Color> {
    let clear_color = clear.map(|clear| convert::convert_clear_color(view.format, clear.color));
    wgpu::Operations { load: clear_color.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear), store: wgpu::StoreOp::Store }
}

fn record_pass(
    encoder: &mut wgpu::CommandEncoder,
    pass: &Pass,
    textures: &[wgpu::Texture],
    bind_group: &wgpu::BindGroup,
    pipelines: &[wgpu::RenderPipeline],
) {
    let convert_attachment =
        |attachment: Attachment| (create_view(textures, attachment.view), convert_operations(attachment));
    let slots: Vec<_> = pass.attachments.iter().map(|attachment| attachment.map(convert_attachment)).collect();
    let attach = |view, ops| wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
    let color_attachments: &Vec<_> =
        &slots.iter().map(|slot| slot.as_ref().map(|(view, ops)| attach(view, *ops))).collect();
    let mut commands =
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() });
    commands.set_bind_group(0, bind_group, &[]);
    for draw in &pass.draws {
        if let Some(index) = draw.pipeline {
            commands.set_pipeline(&pipelines[index]);
        }
        if let Some(constant) = draw.constant {
            let [r, g, b, a] = constant.map(f64::from);
            commands.set_blend_constant(wgpu::Color { r, g, b, a });
        }
        let Rectangle { x, y, width, height } = draw.scissor;
        commands.set_scissor_rect(x, y, width, height);
        commands.draw(draw.vertices.clone(), draw.source_offset..draw.source_offset + 1);
    }
}

/// A buffer that a target is copied to. Its rows are padded to the alignment that copies require.
struct Readback {
    buffer: wgpu::Buffer,
    row_size: usize,
    pitch: usize,
}

impl Readback {
    fn record_copy(
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        texture: &wgpu::Texture,
        image: &Image,
    ) -> Self {
        let row_size = texture.width() as usize * image.format.bytes_per_pixel();
        let pitch = row_size.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: pitch as u64 * u64::from(texture.height()),
            usage: BufferUsages::COPY_DST | BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(pitch as u32), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        // If mapping fails, `read_bytes` reports the buffer as unmapped.
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        Self { buffer, row_size, pitch }
    }

    fn read_bytes(&self) -> Result<Vec<u8>, String> {
        let padded = self.buffer.get_mapped_range(..).map_err(|error| error.to_string())?;
        Ok(padded.chunks_exact(self.pitch).map(|row| &row[..self.row_size]).collect::<Vec<_>>().concat())
    }
}
