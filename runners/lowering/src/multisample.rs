//! Loads and reads back multisampled images, which no API can copy to or from a buffer.
//!
//! A shader that runs per sample loads the image, and another fetches each sample into an image of its own. Neither uses
//! a sample mask, blending or a resolve, so a fault in those cannot cancel out.

use blendcheck_oracle::{Feature, Format, Job, Rgba, TargetBlend};

use crate::draw_call::{DrawCall, build_tile_header};
use crate::storage::Storage;
use crate::{
    Addressing, Attachment, Features, Image, OutputState, Pipeline, Plan, ScalarType, Shader, ShaderOutput,
    SourceShader, View,
};

/// One UINT format of each pixel size, whose channels are the pixel's little-endian words.
const RAW_FORMATS: [Format; 5] =
    [Format::R8Uint, Format::R16Uint, Format::R32Uint, Format::R32G32Uint, Format::R32G32B32A32Uint];

/// Returns true if `sample_count` is 1, or every storage that `format` can have supports it.
pub(crate) fn is_multisampling_supported(format: Format, sample_count: u8, features: &Features) -> bool {
    let is_supported = |storage: Storage| features.multisampled.contains(&(storage.format, sample_count));
    sample_count == 1
        || Storage::for_format(format, false, features).is_ok_and(is_supported)
            && Storage::for_format(format, true, features).ok().is_none_or(is_supported)
}

/// Returns the view of the image at `index` whose conversions change the fewest codes: a UINT view changes none, and a
/// linear view avoids the sRGB curve.
fn choose_transfer_view(plan: &Plan, index: usize, features: &Features) -> View {
    let Image { format, sample_count, .. } = plan.images[index];
    // Vulkan has A8_UNORM in a compatibility class of its own.
    let can_cast_to_uint = features.has_uint_views && format != Format::A8Unorm;
    let raw_format =
        RAW_FORMATS.into_iter().find(|raw| can_cast_to_uint && raw.bytes_per_pixel() == format.bytes_per_pixel());
    let linear_format = features.job_features.contains(Feature::SrgbCast).then(|| format.to_linear());
    let mut candidates = raw_format.into_iter().chain(linear_format);
    let cast_format = candidates.find(|&candidate| features.multisampled.contains(&(candidate, sample_count)));
    View { image: index, format: cast_format.unwrap_or(format) }
}

/// Adds a pass that loads the image at `index` with `bytes`, which hold one tile of `job`'s size for each sample.
pub(crate) fn push_load_pass(plan: &mut Plan, index: usize, job: &Job, bytes: &[u8], features: &Features) {
    let view = choose_transfer_view(plan, index, features);
    let mut sources = vec![build_tile_header(job)];
    sources.extend((0..job.count_input_samples()).map(|sample| decode_as_output(view.format, bytes, sample)));
    let outputs = vec![ShaderOutput::new(0, view.format)];
    let shader = Shader::Source(SourceShader { outputs, addressing: Addressing::TilePerSample, ..Default::default() });
    let call = DrawCall::new(build_copy_pipeline(shader, view.format, plan.images[index].sample_count), 0..1, sources);
    plan.push_pass(vec![Some(Attachment { view, clear: None })], None, [(&call).into()], features);
}

/// Adds a pass that copies `sample` of the image at `index` to a new single-sampled image.
pub(crate) fn push_read_pass(plan: &mut Plan, index: usize, sample: u32, features: &Features) {
    let sampled_view = choose_transfer_view(plan, index, features);
    let format = sampled_view.format;
    let view = View { image: plan.push_image(Image::new(plan.images[index].size, format)), format };
    let pipeline = build_copy_pipeline(Shader::ReadSample(ScalarType::for_format(format)), format, 1);
    let call = DrawCall::new(pipeline, sample..sample + 1, Vec::new());
    plan.push_pass(vec![Some(Attachment { view, clear: None })], Some(sampled_view), [(&call).into()], features);
}

fn build_copy_pipeline(shader: Shader, format: Format, sample_count: u8) -> Pipeline {
    let state = OutputState::from_blends(vec![TargetBlend::DEFAULT]);
    Pipeline { shader, formats: vec![Some(format)], sample_count, state }
}

/// Returns the shader output that stores the pixel at `index` in `bytes`.
fn decode_as_output(format: Format, bytes: &[u8], index: usize) -> Rgba {
    let codes = format.read_codes(bytes, index);
    if format.is_integer() {
        codes.map(|code| f32::from_bits(format.first_encoding().widen_integer(code)))
    } else {
        format.decode(codes)
    }
}
