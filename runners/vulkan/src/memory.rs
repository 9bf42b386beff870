//! Host-visible buffers and device-local images.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk::{self, MemoryPropertyFlags as Flags};
use blendcheck_lowering::{Image, Plan, View};
use blendcheck_oracle::Format;
use itertools::Itertools;

use crate::context::{Context, Owned};
use crate::convert;
use crate::error::{Result, map_call_error};

/// Returns the first `allowed` type with both `required` and `preferred`, or else with `required`. Drivers list faster
/// types first.
fn find_memory_type(types: &[vk::MemoryType], allowed: u32, required: Flags, preferred: Flags) -> Option<u32> {
    // These types require features that are not enabled, or are only for transient attachments.
    let excluded = Flags::PROTECTED | Flags::LAZILY_ALLOCATED | Flags::DEVICE_COHERENT_AMD;
    let first_with = |flags: Flags| {
        let is_suitable = |properties: Flags| properties.contains(flags) && !properties.intersects(excluded);
        (0..).zip(types).find(|(index, kind)| allowed >> index & 1 == 1 && is_suitable(kind.property_flags))
    };
    first_with(required | preferred).or_else(|| first_with(required)).map(|(index, _)| index)
}

fn allocate_memory(
    context: &Arc<Context>,
    requirements: vk::MemoryRequirements,
    required: Flags,
    preferred: Flags,
) -> Result<Owned<vk::DeviceMemory>> {
    // SAFETY: the adapter belongs to the instance.
    let memory = unsafe { context.instance.raw.get_physical_device_memory_properties(context.adapter.physical) };
    let index = find_memory_type(memory.memory_types_as_slice(), requirements.memory_type_bits, required, preferred);
    let index = index.ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT).map_err(map_call_error("memory type selection"))?;
    let info = vk::MemoryAllocateInfo::default().allocation_size(requirements.size).memory_type_index(index);
    // SAFETY: the type exists, and the size is not 0.
    context.take_ownership(unsafe { context.device.allocate_memory(&info, None) })
}

/// A mapped buffer. Vulkan offers coherent memory for every buffer, so nothing is flushed or invalidated.
pub(crate) struct HostBuffer {
    pub(crate) buffer: Owned<vk::Buffer>,
    mapped: *mut [u8],
    _memory: Owned<vk::DeviceMemory>,
}

impl HostBuffer {
    pub(crate) fn new(context: &Arc<Context>, size: usize, usage: vk::BufferUsageFlags) -> Result<Self> {
        let device = &context.device;
        // A buffer cannot be empty.
        let info = vk::BufferCreateInfo::default().size(size.max(1) as u64).usage(usage);
        // SAFETY: the memory meets the buffer's requirements, is host-visible and is mapped once.
        unsafe {
            let buffer = context.take_ownership(device.create_buffer(&info, None))?;
            let requirements = device.get_buffer_memory_requirements(buffer.handle);
            // Reading uncached memory is very slow on a discrete GPU.
            let memory =
                allocate_memory(context, requirements, Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::HOST_CACHED)?;
            device.bind_buffer_memory(buffer.handle, memory.handle, 0).map_err(map_call_error("vkBindBufferMemory"))?;
            let start = device.map_memory(memory.handle, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty());
            let start = start.map_err(map_call_error("vkMapMemory"))?.cast::<u8>();
            // Zero the buffer, so that bytes which the device fails to write are deterministic.
            start.write_bytes(0, size);
            Ok(Self { buffer, mapped: std::ptr::slice_from_raw_parts_mut(start, size), _memory: memory })
        }
    }

    /// The buffer's contents. No submission that uses the buffer may be running.
    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is initialised and lasts as long as the memory.
        unsafe { &mut *self.mapped }
    }
}

/// A plan's images, with a view in each of their formats.
pub(crate) struct Images {
    pub(crate) views: HashMap<View, Owned<vk::ImageView>>,
    pub(crate) images: Vec<Owned<vk::Image>>,
    _memory: Owned<vk::DeviceMemory>,
}

/// The subresource range that covers a whole image.
pub(crate) const SUBRESOURCE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

impl Images {
    /// All images share one allocation, as a device may allow only 4,096 allocations. Colour images have the same
    /// memory types.
    pub(crate) fn new(context: &Arc<Context>, plan: &Plan) -> Result<Self> {
        let device = &context.device;
        let images: Vec<_> = plan.images.iter().map(|image| create_image(context, image)).try_collect()?;
        let mut total = vk::MemoryRequirements { memory_type_bits: u32::MAX, ..Default::default() };
        let assign_offset = |image: &Owned<vk::Image>| {
            // SAFETY: the image is alive.
            let requirements = unsafe { device.get_image_memory_requirements(image.handle) };
            let offset = total.size.next_multiple_of(requirements.alignment);
            total.size = offset + requirements.size;
            total.memory_type_bits &= requirements.memory_type_bits;
            offset
        };
        let offsets = images.iter().map(assign_offset).collect_vec();
        let memory = allocate_memory(context, total, Flags::empty(), Flags::DEVICE_LOCAL)?;
        let mut views = HashMap::new();
        for (index, (image, offset)) in images.iter().zip(offsets).enumerate() {
            // SAFETY: `offset` meets the image's alignment requirement.
            unsafe { device.bind_image_memory(image.handle, memory.handle, offset) }
                .map_err(map_call_error("vkBindImageMemory"))?;
            for format in iter_view_formats(&plan.images[index]) {
                let info = vk::ImageViewCreateInfo::default()
                    .image(image.handle)
                    .view_type(vk::ImageViewType::TYPE_2D)
                    .format(convert::convert_planned_format(format))
                    .subresource_range(SUBRESOURCE);
                // SAFETY: the view has the image's format, or the image is mutable and the formats are compatible.
                let view = context.take_ownership(unsafe { device.create_image_view(&info, None) })?;
                views.insert(View { image: index, format }, view);
            }
        }
        Ok(Self { views, images, _memory: memory })
    }
}

fn iter_view_formats(image: &Image) -> impl Iterator<Item = Format> {
    std::iter::once(image.format).chain(image.view_formats.iter().copied())
}

/// A multisampled image is read by a shader, and any other by a copy.
pub(crate) fn get_image_usage(is_multisampled: bool) -> vk::ImageUsageFlags {
    use vk::ImageUsageFlags as Usage;
    Usage::COLOR_ATTACHMENT | Usage::TRANSFER_DST | if is_multisampled { Usage::SAMPLED } else { Usage::TRANSFER_SRC }
}

fn create_image(context: &Arc<Context>, image: &Image) -> Result<Owned<vk::Image>> {
    let view_formats = iter_view_formats(image).map(convert::convert_planned_format).collect_vec();
    let mut format_list = vk::ImageFormatListCreateInfo::default().view_formats(&view_formats);
    let mut info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(view_formats[0])
        .extent(convert::convert_extent(image.size).into())
        .mip_levels(1)
        .array_layers(1)
        .samples(convert::convert_sample_count(image.sample_count))
        .tiling(vk::ImageTiling::OPTIMAL)
        .usage(get_image_usage(image.sample_count > 1));
    if view_formats.len() > 1 {
        info = info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
        // With the list, a driver can keep the image compressed, as it would for an application.
        if context.adapter.api_version() >= vk::API_VERSION_1_2 {
            info = info.push_next(&mut format_list);
        }
    }
    // SAFETY: the format has these usages and this sample count, and every device allows 4,096 pixels a side.
    context.take_ownership(unsafe { context.device.create_image(&info, None) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_memory_types_of_discrete_gpu() {
        let host = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let types = [
            Flags::empty(),
            Flags::DEVICE_LOCAL | Flags::LAZILY_ALLOCATED,
            Flags::DEVICE_LOCAL,
            Flags::HOST_VISIBLE | Flags::HOST_CACHED,
            host,
            host | Flags::HOST_CACHED,
        ];
        let types = types.map(|property_flags| vk::MemoryType { property_flags, heap_index: 0 });
        assert_eq!(find_memory_type(&types, !0, Flags::empty(), Flags::DEVICE_LOCAL), Some(2));
        assert_eq!(find_memory_type(&types, !0, host, Flags::HOST_CACHED), Some(5));
        assert_eq!(find_memory_type(&types, 0b01_1111, host, Flags::HOST_CACHED), Some(4));
        assert_eq!(find_memory_type(&types, 0b00_1111, host, Flags::HOST_CACHED), None);
    }
}
