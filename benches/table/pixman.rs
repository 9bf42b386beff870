//! The system's pixman, loaded at run time so that the other rows do not depend on it.

#![expect(unsafe_code, reason = "pixman is a C library")]

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use libloading::Library;

use crate::images::{BlendWorkload, F32, Image};
use crate::report::Installed;

/// `pixman_op_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) enum Operation {
    Over = 3,
    Atop = 9,
    Xor = 11,
    Add = 12,
}

const A8R8G8B8: u32 = 0x2002_8888;
const RGBA_FLOAT: u32 = 0x10cb_4444;

type Handle = *mut c_void;

pub(crate) struct Pixman {
    create: unsafe extern "C" fn(u32, c_int, c_int, *mut u8, c_int) -> Handle,
    composite: unsafe extern "C" fn(Operation, Handle, Handle, Handle, i32, i32, i32, i32, i32, i32, i32, i32),
    release: unsafe extern "C" fn(Handle) -> c_int,
    _library: Library,
}

/// pixman's view of an image, which must outlive its use.
struct PixmanImage<'a>(&'a Pixman, Handle);

impl Pixman {
    pub(crate) fn load() -> Installed<Self> {
        // SAFETY: the signatures are those of pixman.h, and the library lives as long as its functions.
        let load = || unsafe {
            let library = Library::new("libpixman-1.so.0")?;
            Ok(Self {
                create: *library.get(b"pixman_image_create_bits")?,
                composite: *library.get(b"pixman_image_composite32")?,
                release: *library.get(b"pixman_image_unref")?,
                _library: library,
            })
        };
        load().map_err(|_: libloading::Error| "pixman is not installed (Debian: libpixman-1-0)".into())
    }

    /// Creates the pixman images once, outside the timed loop, as an application would.
    pub(crate) fn composite<'a>(&'a self, operation: Operation, dest: &'a Image, source: &Image) -> BlendWorkload<'a> {
        let (mut source, mut images) = (source.clone(), None);
        BlendWorkload::new(dest, move |dest| {
            let (width, height) = (dest.size.width as i32, dest.size.height as i32);
            let (source, dest) =
                images.get_or_insert_with(|| (self.create_image(&mut source), self.create_image(dest)));
            // SAFETY: the `BlendWorkload` owns both images, whose pixels never move.
            unsafe { (self.composite)(operation, source.1, null_mut(), dest.1, 0, 0, 0, 0, 0, 0, width, height) };
        })
    }

    fn create_image(&self, image: &mut Image) -> PixmanImage<'_> {
        let format = if image.format == F32 { RGBA_FLOAT } else { A8R8G8B8 };
        let [width, height, pitch] = [image.size.width, image.size.height, image.pitch()].map(|length| length as c_int);
        // SAFETY: an image holds `height` aligned rows of `pitch` bytes.
        let handle = unsafe { (self.create)(format, width, height, image.bytes_mut().as_mut_ptr(), pitch) };
        assert!(!handle.is_null(), "pixman_image_create_bits does not support format {}", image.format);
        PixmanImage(self, handle)
    }
}

impl Drop for PixmanImage<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the only reference.
        unsafe { (self.0.release)(self.1) };
    }
}
