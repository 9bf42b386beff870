//! Identifies the host driver that performs the blending under Wine. Wine reports any unknown device as a GeForce.

#![expect(unsafe_code, reason = "calls OpenGL and Vulkan")]

use ash::vk;
use windows::Win32::Graphics::Gdi::{GetDC, ReleaseDC};
use windows::Win32::Graphics::OpenGL::*;
use windows::core::PCSTR;

use crate::Window;

/// Returns the renderer and version strings of the host's OpenGL driver.
pub(crate) fn describe_opengl_driver() -> Option<String> {
    let window = Window::new().ok()?;
    let format = PIXELFORMATDESCRIPTOR {
        nSize: size_of::<PIXELFORMATDESCRIPTOR>() as u16,
        nVersion: 1,
        dwFlags: PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL,
        ..Default::default()
    };
    // SAFETY: the window outlives its context, and each string is copied while the context is current.
    unsafe {
        let device_context = GetDC(Some(window.handle()));
        SetPixelFormat(device_context, ChoosePixelFormat(device_context, &format), &format).ok()?;
        let context = wglCreateContext(device_context).ok()?;
        let get_string = |name| Some(PCSTR(glGetString(name))).filter(|text| !text.is_null())?.to_string().ok();
        let describe = |()| Some(format!("OpenGL: {}, {}", get_string(GL_RENDERER)?, get_string(GL_VERSION)?));
        let description = wglMakeCurrent(device_context, context).ok().and_then(describe);
        let _ = wglDeleteContext(context);
        ReleaseDC(Some(window.handle()), device_context);
        description
    }
}

/// Returns the name and driver version of every Vulkan device of the host, as Direct3D does not report which one it
/// uses.
pub(crate) fn describe_vulkan_driver() -> Option<String> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
    // SAFETY: the loader outlives the instance, which outlives every query. A driver skips structures that it does not know.
    unsafe {
        let entry = ash::Entry::load().ok()?;
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).ok()?;
        let describe = |device| {
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            instance.get_physical_device_properties2(device, &mut properties);
            let properties = properties.properties;
            let texts = [properties.device_name_as_c_str(), driver.driver_info_as_c_str()];
            texts.map(|text| text.unwrap_or_default().to_string_lossy()).join(", ")
        };
        let devices =
            instance.enumerate_physical_devices().map(|devices| devices.into_iter().map(describe).collect::<Vec<_>>());
        instance.destroy_instance(None);
        Some(format!("Vulkan: {}", devices.ok()?.join(" or ")))
    }
}
