//! The optional features that the runner enables, and the resulting `Features` for the lowering.

use std::ffi::CStr;

use ash::{ext, khr, vk};
use blendcheck_lowering::{ClearMethod, Features};
use blendcheck_oracle::{Feature, Format, Job, MAX_TARGETS};
use blendcheck_runners::OpenError;

use crate::adapter::Adapter;
use crate::error::map_call_error;
use crate::instance::Instance;
use crate::memory::get_image_usage;
use crate::{convert, dynamic_state};

/// The revision of the Vulkan headers that added `VK_KHR_maintenance5`.
const MAINTENANCE5_HEADER: u32 = 260;

/// The first version of the specification in which an attachment without a shader output keeps its bits. Before it,
/// the result is undefined (VK interfaces-fragmentoutput).
const UNWRITTEN_TARGETS_VERSION: u32 = vk::make_api_version(0, 1, 4, 348);

/// The extensions to enable, and their features.
#[derive(Default)]
struct OptionalFeatures {
    extensions: Vec<&'static CStr>,
    formats_4444: vk::PhysicalDevice4444FormatsFeaturesEXT<'static>,
    maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static>,
    portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>,
    dynamic: dynamic_state::DynamicStateFeatures,
    dynamic_logic_op: vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT<'static>,
}

impl OptionalFeatures {
    fn new(instance: &Instance, adapter: &Adapter, dynamic_blend: bool) -> Self {
        let is_known_to_layer =
            instance.validation.as_ref().is_none_or(|layer| layer.header_version >= MAINTENANCE5_HEADER);
        let candidates = [
            (ext::_4444_formats::NAME, true),
            (khr::portability_subset::NAME, true),
            (khr::shader_float_controls::NAME, adapter.preserves_special_values),
            // Provides A8_UNORM. Before Vulkan 1.3 it depends on other extensions.
            (khr::maintenance5::NAME, adapter.api_version() >= vk::API_VERSION_1_3 && is_known_to_layer),
            (dynamic_state::EXTENSION, dynamic_blend),
            (dynamic_state::LOGIC_OP_EXTENSION, dynamic_blend),
        ];
        let extensions = candidates.into_iter().filter(|&(name, is_useful)| is_useful && adapter.has_extension(name));
        Self { extensions: extensions.map(|(name, _)| name).collect(), ..Self::default() }
    }

    /// Chains the feature structures of the enabled extensions, first for the query and then for device creation.
    fn build_chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let structures: [(_, &mut dyn vk::ExtendsPhysicalDeviceFeatures2); 5] = [
            (ext::_4444_formats::NAME, &mut self.formats_4444),
            (khr::portability_subset::NAME, &mut self.portability),
            (khr::maintenance5::NAME, &mut self.maintenance5),
            (dynamic_state::EXTENSION, &mut self.dynamic),
            (dynamic_state::LOGIC_OP_EXTENSION, &mut self.dynamic_logic_op),
        ];
        let enabled = structures.into_iter().filter(|(name, _)| self.extensions.contains(name));
        enabled.fold(vk::PhysicalDeviceFeatures2::default(), |chain, (_, structure)| chain.push_next(structure))
    }

    /// Returns true if `format` is a valid enum value for this device's version and extensions.
    fn is_format_defined(&self, format: vk::Format, adapter: &Adapter) -> bool {
        match format {
            vk::Format::A8_UNORM_KHR => self.maintenance5.maintenance5 == vk::TRUE,
            vk::Format::A4R4G4B4_UNORM_PACK16 => {
                self.formats_4444.format_a4r4g4b4 == vk::TRUE || adapter.api_version() >= vk::API_VERSION_1_3
            }
            _ => true,
        }
    }

    fn list_formats(&self, instance: &Instance, adapter: &Adapter, usage: vk::FormatFeatureFlags) -> Vec<Format> {
        let required = usage | vk::FormatFeatureFlags::TRANSFER_SRC | vk::FormatFeatureFlags::TRANSFER_DST;
        let is_supported = |format| {
            // SAFETY: the adapter belongs to the instance, and `format` is defined for it.
            let properties = unsafe { instance.raw.get_physical_device_format_properties(adapter.physical, format) };
            properties.optimal_tiling_features.contains(required)
        };
        let find_vk_format =
            |format| convert::convert_format(format).filter(|&format| self.is_format_defined(format, adapter));
        Format::ALL.into_iter().filter(|&format| find_vk_format(format).is_some_and(is_supported)).collect()
    }
}

/// Lists the sample counts above 1 of each of `formats`, which must be renderable.
///
/// The device's limits give only the counts that all formats have, so each format is queried.
fn list_multisampled_formats(instance: &Instance, adapter: &Adapter, formats: &[Format]) -> Vec<(Format, u8)> {
    let mut multisampled = Vec::new();
    for &format in formats {
        // SAFETY: the adapter belongs to the instance, and `format` is defined for it.
        let properties = unsafe {
            instance.raw.get_physical_device_image_format_properties(
                adapter.physical,
                convert::convert_planned_format(format),
                vk::ImageType::TYPE_2D,
                vk::ImageTiling::OPTIMAL,
                get_image_usage(true),
                vk::ImageCreateFlags::MUTABLE_FORMAT,
            )
        };
        let Ok(properties) = properties else { continue };
        let is_supported = |count: &&u8| properties.sample_counts.contains(convert::convert_sample_count(**count));
        multisampled.extend(Job::SAMPLE_COUNTS[1..].iter().filter(is_supported).map(|&count| (format, count)));
    }
    multisampled
}

/// Creates a logical device with one graphics queue and every supported optional feature that affects blending.
pub(crate) fn create_device(
    instance: &Instance,
    adapter: &Adapter,
    dynamic_blend: bool,
) -> Result<(ash::Device, Features), OpenError> {
    let mut optional = OptionalFeatures::new(instance, adapter, dynamic_blend);
    let extensions: Vec<_> = optional.extensions.iter().map(|name| name.as_ptr()).collect();
    let mut chain = optional.build_chain();
    // SAFETY: the device supports every chained structure.
    unsafe { instance.raw.get_physical_device_features2(adapter.physical, &mut chain) };
    let core = vk::PhysicalDeviceFeatures {
        independent_blend: chain.features.independent_blend,
        dual_src_blend: chain.features.dual_src_blend,
        logic_op: chain.features.logic_op,
        sample_rate_shading: chain.features.sample_rate_shading,
        // Helper invocations beyond a target's edge read past its sources.
        robust_buffer_access: chain.features.robust_buffer_access,
        ..Default::default()
    };
    let mut chain = chain.features(core);
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.queue_family).queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    // SAFETY: the device offers all that is enabled, and everything that `info` points to outlives the call.
    let device = unsafe { instance.raw.create_device(adapter.physical, &info.push_next(&mut chain), None) };
    let device = device.map_err(map_call_error("vkCreateDevice"))?;

    if dynamic_blend && let Err(error) = dynamic_state::check_features(&optional.dynamic, &adapter.device) {
        // SAFETY: nothing has used the device.
        unsafe { device.destroy_device(None) };
        return Err(error);
    }
    let limits = &adapter.properties.limits;
    // The source storage buffer counts as one of the combined output resources.
    let max_output_count =
        limits.max_fragment_output_attachments.min(limits.max_fragment_combined_output_resources - 1);
    let renderable = optional.list_formats(instance, adapter, vk::FormatFeatureFlags::COLOR_ATTACHMENT);
    let mut job_features = blendcheck_oracle::Features::all();
    job_features.set(Feature::LogicOp, core.logic_op == vk::TRUE);
    let is_portability_subset = adapter.has_extension(khr::portability_subset::NAME);
    let can_load_samples = core.sample_rate_shading == vk::TRUE;
    let features = Features {
        multisampled: if can_load_samples {
            list_multisampled_formats(instance, adapter, &renderable)
        } else {
            Vec::new()
        },
        renderable,
        blendable: optional.list_formats(instance, adapter, vk::FormatFeatureFlags::COLOR_ATTACHMENT_BLEND),
        max_targets: MAX_TARGETS.min(limits.max_color_attachments.min(max_output_count) as usize),
        independent_blend: core.independent_blend == vk::TRUE,
        dual_source: core.dual_src_blend == vk::TRUE,
        alpha_factor: !is_portability_subset || optional.portability.constant_alpha_color_blend_factors == vk::TRUE,
        allows_unused_factors: true,
        dynamic_blend,
        dynamic_logic_op: core.logic_op == vk::TRUE
            && optional.dynamic.extended_dynamic_state3_logic_op_enable == vk::TRUE
            && optional.dynamic_logic_op.extended_dynamic_state2_logic_op == vk::TRUE,
        dynamic_coverage: optional.dynamic.extended_dynamic_state3_sample_mask == vk::TRUE
            && optional.dynamic.extended_dynamic_state3_alpha_to_coverage_enable == vk::TRUE,
        job_features,
        has_uint_views: !is_portability_subset || optional.portability.image_view_format_reinterpretation == vk::TRUE,
        clear_methods: vec![ClearMethod::LoadOp, ClearMethod::AttachmentCommand, ClearMethod::ImageCommand],
        keeps_unwritten_targets: adapter.properties.api_version >= UNWRITTEN_TARGETS_VERSION,
        keeps_constant_across_passes: true,
    };
    Ok((device, features))
}
