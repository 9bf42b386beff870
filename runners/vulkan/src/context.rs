//! The logical device, and RAII wrappers for its objects.

use std::sync::Arc;

use ash::vk;
use blendcheck_lowering::Features;
use blendcheck_runners::OpenError;

use crate::adapter::Adapter;
use crate::dynamic_state::DynamicStateCommands;
use crate::error::{Result, map_call_error};
use crate::features::create_device;
use crate::instance::Instance;

pub(crate) struct Context {
    pub(crate) device: ash::Device,
    /// Present when equations and masks are dynamic.
    pub(crate) dynamic_state: Option<DynamicStateCommands>,
    pub(crate) features: Features,
    pub(crate) adapter: Adapter,
    pub(crate) instance: Instance,
}

impl Context {
    pub(crate) fn new(instance: Instance, index: usize, dynamic_blend: bool) -> Result<Arc<Self>, OpenError> {
        let adapter = instance.list_adapters()?.into_iter().nth(index);
        let adapter = adapter.ok_or_else(|| OpenError::Failed(format!("there is no Vulkan device {index}")))?;
        let (device, features) = create_device(&instance, &adapter, dynamic_blend)?;
        let dynamic_state = dynamic_blend.then(|| DynamicStateCommands::new(&instance.raw, &device));
        Ok(Arc::new(Self { device, dynamic_state, features, adapter, instance }))
    }

    /// Takes ownership of the handle that a `vkCreate*` call on this device returned.
    pub(crate) fn take_ownership<T: VulkanObject>(
        self: &Arc<Self>,
        created: Result<T, vk::Result>,
    ) -> Result<Owned<T>> {
        Ok(Owned { handle: created.map_err(map_call_error(T::CREATE))?, context: self.clone() })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object holds a reference to the context, so all are destroyed, and every submission has
        // completed.
        unsafe { self.device.destroy_device(None) };
    }
}

/// An object that is destroyed when dropped. Keep it until the submissions that use it are complete.
pub(crate) struct Owned<T: VulkanObject> {
    pub(crate) handle: T,
    context: Arc<Context>,
}

impl<T: VulkanObject> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the handle came from this device, has one owner, and is no longer in use.
        unsafe { (T::DESTROY)(&self.context.device, self.handle, None) };
    }
}

pub(crate) trait VulkanObject: Copy {
    const CREATE: &str;
    const DESTROY: unsafe fn(&ash::Device, Self, Option<&vk::AllocationCallbacks>);
}

macro_rules! impl_vulkan_objects {
    ($($object:ident: $create:literal, $destroy:ident;)*) => {$(
        impl VulkanObject for vk::$object {
            const CREATE: &str = $create;
            const DESTROY: unsafe fn(&ash::Device, Self, Option<&vk::AllocationCallbacks>) = ash::Device::$destroy;
        }
    )*};
}

impl_vulkan_objects! {
    Buffer: "vkCreateBuffer", destroy_buffer;
    CommandPool: "vkCreateCommandPool", destroy_command_pool;
    DescriptorPool: "vkCreateDescriptorPool", destroy_descriptor_pool;
    DescriptorSetLayout: "vkCreateDescriptorSetLayout", destroy_descriptor_set_layout;
    DeviceMemory: "vkAllocateMemory", free_memory;
    Framebuffer: "vkCreateFramebuffer", destroy_framebuffer;
    Image: "vkCreateImage", destroy_image;
    ImageView: "vkCreateImageView", destroy_image_view;
    Pipeline: "vkCreateGraphicsPipelines", destroy_pipeline;
    PipelineLayout: "vkCreatePipelineLayout", destroy_pipeline_layout;
    RenderPass: "vkCreateRenderPass", destroy_render_pass;
    ShaderModule: "vkCreateShaderModule", destroy_shader_module;
}
