//! Adapter enumeration, descriptions and features.

use blendcheck_lowering::{ClearMethod, Features};
use blendcheck_oracle::{Feature, Format, Job, MAX_TARGETS, Profile};
use blendcheck_runners::{Device, OpenError};
use wgpu::{Adapter, Backend, DeviceType, DownlevelFlags, TextureFormat, TextureFormatFeatureFlags};

use crate::convert;
use crate::submission::get_texture_usages;

/// The optional features that affect blending. Each is enabled if the adapter supports it.
pub(crate) const OPTIONAL_FEATURES: wgpu::Features = wgpu::Features::DUAL_SOURCE_BLENDING
    .union(wgpu::Features::FLOAT32_BLENDABLE)
    .union(wgpu::Features::RG11B10UFLOAT_RENDERABLE)
    .union(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES)
    .union(wgpu::Features::TEXTURE_FORMAT_16BIT_NORM);

/// Lists the adapters that can run the shaders, in order of preference. The list is never empty.
pub(crate) fn list_adapters(flags: wgpu::InstanceFlags) -> Result<Vec<Adapter>, OpenError> {
    let descriptor = wgpu::InstanceDescriptor { flags, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let mut adapters =
        pollster::block_on(wgpu::Instance::new(descriptor.with_env()).enumerate_adapters(wgpu::Backends::all()));
    adapters.retain(|adapter| adapter.limits().max_storage_buffers_per_shader_stage > 0);
    adapters.sort_by_cached_key(|adapter| {
        use DeviceType::{Cpu, DiscreteGpu, IntegratedGpu, Other, VirtualGpu};
        let info = adapter.get_info();
        let kind =
            [DiscreteGpu, IntegratedGpu, VirtualGpu, Other, Cpu].iter().position(|&kind| kind == info.device_type);
        (kind, info.backend == Backend::Gl)
    });
    let advice = "install your GPU's driver, or lavapipe (Debian and Ubuntu: libvulkan1 mesa-vulkan-drivers)";
    if adapters.is_empty() {
        Err(OpenError::NoDevice(format!("wgpu found no adapter; {advice}")))
    } else {
        Ok(adapters)
    }
}

/// WebGPU states no bounds for blending, and wgpu passes the state through, so the rules are those of the underlying
/// API.
pub(crate) const fn select_profile(backend: Backend) -> Profile {
    match backend {
        Backend::Vulkan => Profile::Vulkan,
        Backend::Dx12 => Profile::D3d12,
        Backend::Gl => Profile::OpenGl,
        // A browser does not report which API it uses, and `metal` permits what any of them does.
        Backend::Metal | Backend::BrowserWebGpu | Backend::Noop => Profile::Metal,
    }
}

/// The driver string starts with the backend's name, so that a selector such as `--device opengl` matches it.
pub(crate) fn describe_adapter(adapter: &Adapter) -> Device {
    let info = adapter.get_info();
    let backend = match info.backend {
        Backend::Vulkan => "Vulkan",
        Backend::Dx12 => "Direct3D 12",
        Backend::Metal => "Metal",
        Backend::Gl => "OpenGL",
        other => other.to_str(),
    };
    let parts: Vec<_> =
        [backend, info.driver.trim(), info.driver_info.trim()].into_iter().filter(|part| !part.is_empty()).collect();
    Device { name: info.name.trim().into(), driver: parts.join(" ") }
}

pub(crate) fn query_features(adapter: &Adapter) -> Features {
    let enabled = adapter.features() & OPTIONAL_FEATURES;
    let list_formats = |flags: TextureFormatFeatureFlags, is_multisampled: bool| -> Vec<Format> {
        let is_supported = |format: TextureFormat| {
            let format_features = if enabled.contains(wgpu::Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES) {
                adapter.get_texture_format_features(format)
            } else {
                format.guaranteed_format_features(enabled)
            };
            enabled.contains(format.required_features())
                && format_features.allowed_usages.contains(get_texture_usages(is_multisampled))
                && format_features.flags.contains(flags)
        };
        Format::ALL.into_iter().filter(|&format| convert::convert_format(format).is_some_and(is_supported)).collect()
    };
    let downlevel_flags = adapter.get_downlevel_capabilities().flags;
    let mut multisampled = Vec::new();
    // wgpu's OpenGL backend creates a multisampled texture as GL_TEXTURE_2D, which fails, so no shader can read samples.
    if downlevel_flags.contains(DownlevelFlags::MULTISAMPLED_SHADING) && adapter.get_info().backend != Backend::Gl {
        for (sample_count, flag) in [
            (2, TextureFormatFeatureFlags::MULTISAMPLE_X2),
            (4, TextureFormatFeatureFlags::MULTISAMPLE_X4),
            (8, TextureFormatFeatureFlags::MULTISAMPLE_X8),
        ] {
            multisampled.extend(list_formats(flag, true).into_iter().map(|format| (format, sample_count)));
        }
    }
    let limits = adapter.limits();
    let max_targets_by_size = limits.max_color_attachment_bytes_per_sample / TextureFormat::MAX_TARGET_PIXEL_BYTE_COST;
    Features {
        renderable: list_formats(TextureFormatFeatureFlags::empty(), false),
        blendable: list_formats(TextureFormatFeatureFlags::BLENDABLE, false),
        max_targets: MAX_TARGETS.min(limits.max_color_attachments.min(max_targets_by_size) as usize),
        independent_blend: downlevel_flags.contains(DownlevelFlags::INDEPENDENT_BLEND),
        dual_source: enabled.contains(wgpu::Features::DUAL_SOURCE_BLENDING),
        alpha_factor: false,
        allows_unused_factors: false,
        dynamic_blend: false,
        dynamic_logic_op: false,
        dynamic_coverage: false,
        job_features: list_job_features(adapter),
        multisampled,
        has_uint_views: false,
        clear_methods: vec![ClearMethod::LoadOp],
        keeps_unwritten_targets: false,
        keeps_constant_across_passes: false,
    }
}

/// wgpu has no logic ops, and rejects a pipeline whose shader omits a component that a target stores.
fn list_job_features(adapter: &Adapter) -> blendcheck_oracle::Features {
    let backend = adapter.get_info().backend;
    let mut features = !(Feature::LogicOp | Feature::PartialOutput);
    features.set(Feature::SrgbCast, adapter.get_downlevel_capabilities().flags.contains(DownlevelFlags::VIEW_FORMATS));
    features.set(Feature::Tiled, adapter.limits().max_texture_dimension_2d >= Job::MAX_SURFACE_SIDE);
    // naga's SPIR-V for this output is invalid (VUID-SampleMask-SampleMask-04359), and its GLSL assigns a scalar to an
    // array.
    features.set(Feature::ShaderCoverage, !matches!(backend, Backend::Vulkan | Backend::Gl));
    // WebGPU has no alpha-to-coverage on one sample. wgpu passes it on, except to Metal, and OpenGL skips it.
    features.set(Feature::AlphaToCoverage, backend != Backend::Gl);
    features.set(Feature::SingleSampleCoverage, backend != Backend::Metal);
    features
}
