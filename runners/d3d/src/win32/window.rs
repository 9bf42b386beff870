//! The hidden window that Direct3D 9 and OpenGL require.

#![expect(unsafe_code, reason = "every window call is unsafe")]

use anyhow::{Context, Result};
use windows::Win32::Foundation::HWND;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::w;

/// A window that is never shown. It must stay on the thread that created it.
#[derive(Debug)]
pub struct Window(HWND);

impl Window {
    /// Creates the window.
    pub fn new() -> Result<Self> {
        let (class, title) = (w!("STATIC"), w!("blendcheck"));
        // SAFETY: the window class is predefined by the system.
        let window = unsafe { CreateWindowExW(WS_EX_LEFT, class, title, WS_POPUP, 0, 0, 1, 1, None, None, None, None) };
        window.map(Self).context("CreateWindowExW")
    }

    /// The window's handle, which is valid until `self` is dropped.
    pub fn handle(&self) -> HWND {
        self.0
    }

    /// Dispatches all pending window messages.
    pub fn dispatch_messages(&self) {
        let mut message = MSG::default();
        // SAFETY: the pointers are to a whole structure.
        unsafe {
            while PeekMessageW(&mut message, Some(self.0), 0, 0, PM_REMOVE).as_bool() {
                DispatchMessageW(&message);
            }
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: this thread created the window.
        let _ = unsafe { DestroyWindow(self.0) };
    }
}
