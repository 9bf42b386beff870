//! A physical device, with its names, properties and extensions.

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::{khr, vk};
use blendcheck_runners::Device;

use crate::error::{Result, map_call_error};

/// The latest Vulkan version that the runner uses.
pub(crate) const API_VERSION: u32 = vk::API_VERSION_1_3;

pub(crate) struct Adapter {
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) device: Device,
    pub(crate) properties: vk::PhysicalDeviceProperties,
    pub(crate) queue_family: u32,
    /// shaderSignedZeroInfNanPreserveFloat32.
    pub(crate) preserves_special_values: bool,
    extensions: Vec<vk::ExtensionProperties>,
}

impl Adapter {
    /// Returns `None` for a device that has no graphics queue, or is older than Vulkan 1.1.
    pub(crate) fn new(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Option<Self>> {
        // SAFETY: `physical` belongs to `instance`.
        let (properties, families, extensions) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
                instance.enumerate_device_extension_properties(physical),
            )
        };
        let extensions = extensions.map_err(map_call_error("vkEnumerateDeviceExtensionProperties"))?;
        let graphics = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let Some(family) = graphics.filter(|_| properties.api_version >= vk::API_VERSION_1_1) else { return Ok(None) };
        let device = Device { name: convert_c_string(properties.device_name_as_c_str()), driver: String::new() };
        let mut adapter = Self {
            physical,
            device,
            properties,
            queue_family: family as u32,
            preserves_special_values: false,
            extensions,
        };
        adapter.device.driver = adapter.describe_driver(instance);
        if adapter.has_extension(khr::shader_float_controls::NAME) {
            let mut controls = vk::PhysicalDeviceFloatControlsProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut controls);
            // SAFETY: the device supports the chained structure.
            unsafe { instance.get_physical_device_properties2(physical, &mut properties) };
            adapter.preserves_special_values = controls.shader_signed_zero_inf_nan_preserve_float32 == vk::TRUE;
        }
        Ok(Some(adapter))
    }

    /// Returns the driver's name and its `driverInfo` string, or its version number if that string is empty.
    fn describe_driver(&self, instance: &ash::Instance) -> String {
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        if self.api_version() >= vk::API_VERSION_1_2 || self.has_extension(khr::driver_properties::NAME) {
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: the device supports the chained structure.
            unsafe { instance.get_physical_device_properties2(self.physical, &mut properties) };
        }
        let (name, mut version) =
            (convert_c_string(driver.driver_name_as_c_str()), convert_c_string(driver.driver_info_as_c_str()));
        if version.is_empty() {
            let number = self.properties.driver_version;
            version = format!("{}.{}.{}", number >> 22, vk::api_version_minor(number), vk::api_version_patch(number));
        }
        format!("{name} {version}").trim().into()
    }

    /// The highest Vulkan version that both the device and the runner support.
    pub(crate) fn api_version(&self) -> u32 {
        self.properties.api_version.min(API_VERSION)
    }

    pub(crate) fn has_extension(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|available| available.extension_name_as_c_str() == Ok(extension))
    }

    /// Returns the priority of the device's type, which is highest for a discrete GPU.
    pub(crate) fn compute_rank(&self) -> Option<usize> {
        use vk::PhysicalDeviceType as Type;
        let ascending = [Type::CPU, Type::VIRTUAL_GPU, Type::INTEGRATED_GPU, Type::DISCRETE_GPU];
        ascending.iter().position(|&kind| kind == self.properties.device_type)
    }
}

fn convert_c_string(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().trim().into()
}
