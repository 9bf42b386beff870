//! Textures whose bytes are copied in and out with no conversion.

use std::ptr::{null, null_mut};

use anyhow::{Context, Result};
use blendcheck_d3d::{MappedImage, create_object};
use blendcheck_oracle::{Api, Format, Job};
use windows::Win32::Graphics::Direct3D9::*;

/// Returns the D3DFORMAT of `format`, or D3DFMT_UNKNOWN if it has none.
pub(crate) fn to_d3d_format(format: Format) -> D3DFORMAT {
    format.get_number_in(Api::D3d9).map_or(D3DFMT_UNKNOWN, D3DFORMAT)
}

/// The format and size of an image.
#[derive(Clone, Copy)]
pub(crate) struct ImageDesc {
    pub(crate) format: Format,
    pub(crate) width: u32,
    pub(crate) height: u32,
}

/// A texture in device memory, and a lockable staging copy in system memory.
pub(crate) struct Image {
    pub(crate) texture: IDirect3DTexture9,
    surface: IDirect3DSurface9,
    staging: IDirect3DSurface9,
    desc: ImageDesc,
}

impl Image {
    /// Creates an image with the D3DUSAGE flags `usage`.
    pub(crate) fn new(device: &IDirect3DDevice9, desc: ImageDesc, usage: i32) -> Result<Self> {
        let (ImageDesc { width, height, .. }, format) = (desc, to_d3d_format(desc.format));
        // SAFETY: each pointer is null where that is allowed, or to a live value.
        unsafe {
            // Both are textures, since a device may refuse a plain surface in a format that it renders to.
            let create = |usage: i32, pool| -> Result<_> {
                let texture = create_object("CreateTexture", |texture| {
                    device.CreateTexture(width, height, 1, usage.cast_unsigned(), format, pool, texture, null_mut())
                })?;
                Ok((texture.GetSurfaceLevel(0).context("GetSurfaceLevel")?, texture))
            };
            let (surface, texture) = create(usage, D3DPOOL_DEFAULT)?;
            Ok(Self { texture, surface, staging: create(0, D3DPOOL_SYSTEMMEM)?.0, desc })
        }
    }

    /// Uploads `bytes`.
    pub(crate) fn write_pixels(&self, device: &IDirect3DDevice9, bytes: &[u8]) -> Result<()> {
        // SAFETY: the two surfaces have one format and size; `MappedImage` describes the locked memory.
        unsafe {
            self.access_staging(0, |rows| rows.write_pixels(bytes))?;
            device.UpdateSurface(&self.staging, null(), &self.surface, null()).context("UpdateSurface")
        }
    }

    /// Waits for the draws to this render target, and returns its bytes.
    fn read_pixels(&self, device: &IDirect3DDevice9) -> Result<Vec<u8>> {
        // SAFETY: the two surfaces have one format and size; `MappedImage` describes the locked memory.
        unsafe {
            device.GetRenderTargetData(&self.surface, &self.staging).context("GetRenderTargetData")?;
            self.access_staging(D3DLOCK_READONLY, |rows| rows.read_pixels())
        }
    }

    fn access_staging<T>(&self, flags: i32, access: impl FnOnce(MappedImage) -> T) -> Result<T> {
        let ImageDesc { format, width, height } = self.desc;
        let mut locked = D3DLOCKED_RECT::default();
        // SAFETY: the pointer is to a whole structure, and a null rectangle means the whole surface.
        unsafe { self.staging.LockRect(&mut locked, null(), flags.cast_unsigned()) }.context("LockRect")?;
        let result = access(MappedImage {
            start: locked.pBits.cast(),
            pitch: locked.Pitch as usize,
            row_size: width as usize * format.bytes_per_pixel(),
            row_count: height as usize,
        });
        // SAFETY: the surface is locked, and `access` has returned.
        unsafe { self.staging.UnlockRect() }.context("UnlockRect")?;
        Ok(result)
    }
}

/// A job's render target. A multisampled one is a separate surface, which is resolved to `image` to be read.
pub(crate) struct RenderTarget {
    pub(crate) surface: IDirect3DSurface9,
    image: Image,
    is_multisampled: bool,
}

impl RenderTarget {
    /// Creates the target at index `target` of `job`. Only a single-sampled one gets its initial contents.
    pub(crate) fn new(device: &IDirect3DDevice9, job: &Job, target: usize) -> Result<Self> {
        let ([width, height], format) = (job.surface_size(), job.targets[target].format);
        let image = Image::new(device, ImageDesc { format, width, height }, D3DUSAGE_RENDERTARGET)?;
        let is_multisampled = job.sample_count() > 1;
        let surface = if is_multisampled {
            let (format, samples) = (to_d3d_format(format), D3DMULTISAMPLE_TYPE(job.sample_count() as i32));
            // SAFETY: the pointer is to a live value, and the shared handle may be null.
            create_object("CreateRenderTarget", |surface| unsafe {
                device.CreateRenderTarget(width, height, format, samples, 0, false, surface, null_mut())
            })?
        } else {
            image.write_pixels(device, &job.expand_target(target))?;
            image.surface.clone()
        };
        Ok(Self { surface, image, is_multisampled })
    }

    /// Waits for the draws to this target, and returns its bytes, resolved if it is multisampled.
    pub(crate) fn read_pixels(&self, device: &IDirect3DDevice9) -> Result<Vec<u8>> {
        if self.is_multisampled {
            // SAFETY: the two surfaces have one format and size, and null rectangles mean the whole surfaces.
            unsafe { device.StretchRect(&self.surface, null(), &self.image.surface, null(), D3DTEXF_NONE) }
                .context("StretchRect")?;
        }
        self.image.read_pixels(device)
    }
}
