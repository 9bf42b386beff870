//! A job's render target, and the transfer of its contents to and from the device.

use anyhow::Result;
use blendcheck_d3d::{PixelShaderDesc, PlacedJob, ScalarType, get_transfer_format};
use blendcheck_oracle::{Api, Format};
use windows::Win32::Graphics::Direct3D12::*;

use crate::pipeline::PipelineFactory;
use crate::recorder::Recorder;
use crate::resources::{Texture, TextureDesc};
use crate::shaders::{PixelShader, build_source_constants};
use crate::staging::{Footprint, Layout};

pub(crate) struct RenderTarget {
    pub(crate) texture: Texture,
    transfer: Transfer,
}

enum Transfer {
    /// A single-sampled target is copied.
    Copy([Footprint; 1]),
    /// The samples of a multisampled target are written and read by shaders.
    Shaders { write_pipeline: ID3D12PipelineState, reader: TextureReader },
}

impl RenderTarget {
    /// Creates the target at index `target` of the job.
    pub(crate) fn new(
        device: &ID3D12Device,
        pipelines: &PipelineFactory,
        layout: &mut Layout,
        placed: &PlacedJob,
        target: usize,
    ) -> Result<Self> {
        let (job, format) = (placed.job, placed.job.targets[target].format);
        let (sample_count, transfer_format) = (job.sample_count() as u8, get_transfer_format(Api::D3d12, format));
        let has_srgb_cast = job.draws.iter().any(|draw| draw.state.bindings[target].is_srgb_cast);
        let desc = TextureDesc {
            sample_count,
            is_typeless: has_srgb_cast && format.cast_srgb().is_some() || sample_count > 1 && transfer_format != format,
            optimized_clear: placed.choose_optimized_clear(target),
            ..TextureDesc::new(format, job.surface_size())
        };
        let texture = Texture::new(device, desc)?;
        let transfer = if sample_count == 1 {
            Transfer::Copy([layout.allocate_footprint(&texture)])
        } else {
            let shader = PixelShaderDesc::from_scalar_type(ScalarType::from_format(transfer_format));
            let shader = PixelShader::WriteSamples(shader);
            Transfer::Shaders {
                write_pipeline: pipelines.get_transfer_pipeline(shader, transfer_format, sample_count)?,
                reader: TextureReader::new(device, pipelines, layout, &texture, transfer_format)?,
            }
        };
        Ok(Self { texture, transfer })
    }

    /// Records the commands that store the initial contents of the target at index `target` of the job.
    pub(crate) fn record_upload(&self, recorder: &Recorder, placed: &PlacedJob, target: usize) {
        match &self.transfer {
            &Transfer::Copy([footprint]) => {
                recorder.staging.record_upload(
                    recorder.list,
                    &self.texture,
                    footprint,
                    &placed.job.expand_target(target),
                );
            }
            Transfer::Shaders { write_pipeline, reader } => {
                recorder.bind_targets(&[Some((&self.texture, reader.output.desc.format))]);
                recorder.bind_sources();
                recorder.set_region(self.texture.desc.size, None);
                let constants = build_source_constants(placed.job, placed.sample_sources[target]);
                recorder.draw_triangles(write_pipeline, constants, 1);
            }
        }
    }

    /// Records the commands that store the target's contents at [`Self::get_footprints`].
    pub(crate) fn record_download(&self, recorder: &Recorder) {
        match &self.transfer {
            &Transfer::Copy([footprint]) => recorder.staging.record_download(recorder.list, &self.texture, footprint),
            Transfer::Shaders { reader, .. } => reader.record_download(recorder, &self.texture),
        }
    }

    /// Returns the footprint of each sample's image.
    pub(crate) fn get_footprints(&self) -> &[Footprint] {
        match &self.transfer {
            Transfer::Copy(footprints) => footprints,
            Transfer::Shaders { reader, .. } => &reader.footprints,
        }
    }
}

/// Downloads a texture with a shader, which copies one sample index at a time to a single-sampled texture.
pub(crate) struct TextureReader {
    pipeline: ID3D12PipelineState,
    view: ID3D12DescriptorHeap,
    output: Texture,
    /// One per sample.
    pub(crate) footprints: Vec<Footprint>,
}

impl TextureReader {
    /// Prepares to read `texture` through a view of `format`.
    pub(crate) fn new(
        device: &ID3D12Device,
        pipelines: &PipelineFactory,
        layout: &mut Layout,
        texture: &Texture,
        format: Format,
    ) -> Result<Self> {
        let TextureDesc { size, sample_count, .. } = texture.desc;
        let shader =
            PixelShader::Fetch { scalar_type: ScalarType::from_format(format), is_multisampled: sample_count > 1 };
        let output = Texture::new(device, TextureDesc::new(format, size))?;
        Ok(Self {
            pipeline: pipelines.get_transfer_pipeline(shader, format, 1)?,
            view: texture.create_shader_view(device, format)?,
            footprints: (0..sample_count).map(|_| layout.allocate_footprint(&output)).collect(),
            output,
        })
    }

    pub(crate) fn record_download(&self, recorder: &Recorder, texture: &Texture) {
        recorder.bind_texture(texture, &self.view);
        recorder.set_region(self.output.desc.size, None);
        for (sample_index, &footprint) in (0..).zip(&self.footprints) {
            recorder.bind_targets(&[Some((&self.output, self.output.desc.format))]);
            recorder.draw_triangles(&self.pipeline, [sample_index; _], 1);
            recorder.staging.record_download(recorder.list, &self.output, footprint);
        }
    }
}
