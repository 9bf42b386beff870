//! The Vulkan instance, and enumeration of its devices.

use std::cmp::Reverse;

use ash::{ext, khr, vk};
use blendcheck_runners::OpenError;

use crate::adapter::{API_VERSION, Adapter};
use crate::error::map_call_error;
use crate::loader::{build_no_device_error, load_entry};
use crate::validation::{LAYER, Validation};

pub(crate) struct Instance {
    pub(crate) raw: ash::Instance,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    pub(crate) validation: Option<Validation>,
    /// Keeps the loader mapped.
    entry: ash::Entry,
}

impl Instance {
    pub(crate) fn new(validate: bool) -> Result<Self, OpenError> {
        let entry = load_entry()?;
        let validation = validate.then(|| Validation::find_layer(&entry)).transpose()?;
        let raw = create_instance(&entry, validation.as_ref())?;
        let mut instance = Self { raw, messenger: None, validation, entry };
        if let Some(info) = instance.validation.as_ref().map(Validation::build_messenger_info) {
            // SAFETY: the extension is enabled, and `drop` destroys the messenger before `validation`.
            let messenger = unsafe { instance.load_debug_utils().create_debug_utils_messenger(&info, None) };
            instance.messenger = Some(messenger.map_err(map_call_error("vkCreateDebugUtilsMessengerEXT"))?);
        }
        Ok(instance)
    }

    fn load_debug_utils(&self) -> ext::debug_utils::Instance {
        ext::debug_utils::Instance::new(&self.entry, &self.raw)
    }

    /// Lists the devices that can draw, in order of preference. The list is never empty.
    pub(crate) fn list_adapters(&self) -> Result<Vec<Adapter>, OpenError> {
        // SAFETY: the instance is alive.
        let physical = unsafe { self.raw.enumerate_physical_devices() };
        let physical =
            physical.map_err(|result| build_no_device_error(map_call_error("vkEnumeratePhysicalDevices")(result)))?;
        let mut adapters = Vec::new();
        for physical in physical {
            adapters.extend(Adapter::new(&self.raw, physical)?);
        }
        adapters.sort_by_key(|adapter| Reverse(adapter.compute_rank()));
        if adapters.is_empty() { Err(build_no_device_error("no Vulkan 1.1 device can draw")) } else { Ok(adapters) }
    }
}

fn create_instance(entry: &ash::Entry, validation: Option<&Validation>) -> Result<ash::Instance, OpenError> {
    let application = vk::ApplicationInfo::default().application_name(c"blendcheck").api_version(API_VERSION);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let mut extensions = Vec::new();

    // SAFETY: the call has no preconditions.
    let available = unsafe { entry.enumerate_instance_extension_properties(None) };
    let available = available.map_err(map_call_error("vkEnumerateInstanceExtensionProperties"))?;
    // Without this the loader hides drivers such as MoltenVK.
    if available.iter().any(|extension| extension.extension_name_as_c_str() == Ok(khr::portability_enumeration::NAME)) {
        extensions.push(khr::portability_enumeration::NAME.as_ptr());
        info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }

    let layers = [LAYER.as_ptr()];
    let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
    let mut features = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
    let mut messenger = validation.map(Validation::build_messenger_info);
    if let Some(messenger) = &mut messenger {
        extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
        info = info.enabled_layer_names(&layers).push_next(&mut features).push_next(messenger);
    }

    // SAFETY: everything that `info` points to outlives the call.
    unsafe { entry.create_instance(&info.enabled_extension_names(&extensions), None) }.map_err(|result| match result {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER => build_no_device_error("the Vulkan loader found no driver"),
        _ => map_call_error("vkCreateInstance")(result).into(),
    })
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the `Context` of a device owns this instance, so the device is already destroyed.
        unsafe {
            if let Some(messenger) = self.messenger {
                self.load_debug_utils().destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
