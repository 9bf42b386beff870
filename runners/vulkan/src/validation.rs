//! The Khronos validation layer, and the messages that it sends.

use std::ffi::{CStr, c_void};

use ash::vk;
use blendcheck_runners::OpenError;
use parking_lot::Mutex;

use crate::error::map_call_error;

pub(crate) const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// Parts of the names of the warnings about a shader output without a target, and a target without an output. Vulkan
/// defines both, and jobs use them intentionally.
const EXPECTED_WARNINGS: [&str; 2] = ["OutputNotConsumed", "InputNotProduced"];

pub(crate) struct Validation {
    /// The revision of the Vulkan headers that the layer was built with. It reports later extensions as errors.
    pub(crate) header_version: u32,
    /// Boxed, as the callback holds its address.
    first_message: Box<Mutex<Option<String>>>,
}

impl Validation {
    pub(crate) fn find_layer(entry: &ash::Entry) -> Result<Self, OpenError> {
        // SAFETY: the call has no preconditions.
        let layers = unsafe { entry.enumerate_instance_layer_properties() };
        let layers = layers.map_err(map_call_error("vkEnumerateInstanceLayerProperties"))?;
        let layer = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(LAYER)).ok_or_else(|| {
            let advice = "install vulkan-validationlayers or the Vulkan SDK";
            OpenError::Failed(format!("BLENDCHECK_VALIDATE requires the Khronos validation layer: {advice}"))
        })?;
        Ok(Self { header_version: vk::api_version_patch(layer.spec_version), first_message: Box::default() })
    }

    /// A messenger created from the result must be destroyed before `self` is dropped.
    pub(crate) fn build_messenger_info(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(store_first_message))
            .user_data((&raw const *self.first_message).cast_mut().cast())
    }

    /// The first message from the layer, if there has been one.
    pub(crate) fn first_message(&self) -> Option<String> {
        self.first_message.lock().clone()
    }
}

unsafe extern "system" fn store_first_message(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    first_message: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer from `build_messenger_info`, which outlives the messenger.
    let (text, first) = unsafe { ((*data).message_as_c_str(), &*first_message.cast::<Mutex<Option<String>>>()) };
    let text = text.unwrap_or_default().to_string_lossy();
    let is_warning = severity == vk::DebugUtilsMessageSeverityFlagsEXT::WARNING;
    if !(is_warning && EXPECTED_WARNINGS.iter().any(|name| text.contains(name))) {
        first.lock().get_or_insert_with(|| text.into_owned());
    }
    vk::FALSE
}
