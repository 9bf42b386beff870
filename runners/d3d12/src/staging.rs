//! The buffers that hold a submission's sources, and that upload and download images without conversion.

use std::ptr::null_mut;

use anyhow::{Context, Result};
use blendcheck_d3d::MappedImage;
use blendcheck_oracle::Rgba;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_SAMPLE_DESC;

use crate::resources::{Texture, borrow_resource, create_committed_resource};

/// The position of one single-sampled image in the [`Staging`] buffers.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    placed: D3D12_PLACED_SUBRESOURCE_FOOTPRINT,
    row_size: usize,
}

/// Assigns consecutive footprints in the staging buffers.
pub(crate) struct Layout<'a> {
    device: &'a ID3D12Device,
    size: u64,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(device: &'a ID3D12Device) -> Self {
        Self { device, size: 0 }
    }

    /// `texture` must be single-sampled.
    pub(crate) fn allocate_footprint(&mut self, texture: &Texture) -> Footprint {
        let (desc, [width, height]) = (texture.desc.to_resource_desc(), texture.desc.size);
        let mut placed = D3D12_PLACED_SUBRESOURCE_FOOTPRINT::default();
        // SAFETY: `placed` holds the one footprint that is requested.
        unsafe { self.device.GetCopyableFootprints(&desc, 0, 1, self.size, Some(&mut placed), None, None, None) };
        let end = placed.Offset + u64::from(placed.Footprint.RowPitch) * u64::from(height);
        self.size = end.next_multiple_of(D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT.into());
        Footprint { placed, row_size: width as usize * texture.desc.format.bytes_per_pixel() }
    }

    /// Creates buffers that hold every footprint, and a buffer with `sources`.
    pub(crate) fn create_buffers(self, sources: &[Rgba]) -> Result<Staging> {
        let create_upload_buffer = |size| {
            MappedBuffer::new(self.create_buffer(D3D12_HEAP_TYPE_UPLOAD, D3D12_RESOURCE_STATE_GENERIC_READ, size)?)
        };
        let source_buffer = create_upload_buffer(size_of_val(sources) as u64)?;
        // SAFETY: the buffer is mapped, and has the size of `sources`.
        unsafe { source_buffer.start.copy_from_nonoverlapping(sources.as_ptr().cast(), size_of_val(sources)) };
        Ok(Staging {
            upload: create_upload_buffer(self.size)?,
            readback: self.create_buffer(D3D12_HEAP_TYPE_READBACK, D3D12_RESOURCE_STATE_COPY_DEST, self.size)?,
            sources: source_buffer.buffer,
        })
    }

    fn create_buffer(&self, heap: D3D12_HEAP_TYPE, state: D3D12_RESOURCE_STATES, size: u64) -> Result<ID3D12Resource> {
        let desc = D3D12_RESOURCE_DESC {
            Dimension: D3D12_RESOURCE_DIMENSION_BUFFER,
            // A buffer cannot be empty.
            Width: size.max(size_of::<Rgba>() as u64),
            Height: 1,
            DepthOrArraySize: 1,
            MipLevels: 1,
            SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
            Layout: D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
            ..Default::default()
        };
        create_committed_resource(self.device, heap, &desc, state, None)
    }
}

/// The buffers of one [`Layout`].
pub(crate) struct Staging {
    upload: MappedBuffer,
    readback: ID3D12Resource,
    pub(crate) sources: ID3D12Resource,
}

impl Staging {
    /// Records the upload of `bytes` to `texture`, for which `footprint` was allocated.
    pub(crate) fn record_upload(
        &self,
        list: &ID3D12GraphicsCommandList,
        texture: &Texture,
        footprint: Footprint,
        bytes: &[u8],
    ) {
        texture.record_transition(list, D3D12_RESOURCE_STATE_COPY_DEST);
        let source = get_buffer_location(&self.upload.buffer, footprint);
        // SAFETY: the footprint is within the mapped buffer.
        unsafe {
            self.upload.map_rows(footprint).write_pixels(bytes);
            list.CopyTextureRegion(&get_texture_location(texture), 0, 0, 0, &source, None);
        }
    }

    /// Records the copy of `texture`, for which `footprint` was allocated, to the readback buffer.
    pub(crate) fn record_download(&self, list: &ID3D12GraphicsCommandList, texture: &Texture, footprint: Footprint) {
        texture.record_transition(list, D3D12_RESOURCE_STATE_COPY_SOURCE);
        let destination = get_buffer_location(&self.readback, footprint);
        // SAFETY: the footprint is within the buffer.
        unsafe { list.CopyTextureRegion(&destination, 0, 0, 0, &get_texture_location(texture), None) };
    }

    /// Maps the readback buffer. Mapping it after the device has finished avoids stale CPU caches.
    pub(crate) fn map_readback(self) -> Result<MappedBuffer> {
        MappedBuffer::new(self.readback)
    }
}

/// A buffer that stays mapped until it is released. The device may access it meanwhile only if it is an upload buffer.
pub(crate) struct MappedBuffer {
    buffer: ID3D12Resource,
    start: *mut u8,
}

impl MappedBuffer {
    fn new(buffer: ID3D12Resource) -> Result<Self> {
        let mut start = null_mut();
        // SAFETY: the pointer is to a live value.
        unsafe { buffer.Map(0, None, Some(&mut start)) }.context("Map")?;
        Ok(Self { buffer, start: start.cast() })
    }

    /// Returns the pixels of the images at `footprints`, concatenated.
    pub(crate) fn read_images(&self, footprints: &[Footprint]) -> Vec<u8> {
        // SAFETY: each footprint is within the mapped buffer.
        let images = footprints.iter().map(|&footprint| unsafe { self.map_rows(footprint).read_pixels() });
        itertools::concat(images)
    }

    fn map_rows(&self, Footprint { placed, row_size }: Footprint) -> MappedImage {
        MappedImage {
            start: self.start.wrapping_add(placed.Offset as usize),
            pitch: placed.Footprint.RowPitch as usize,
            row_size,
            row_count: placed.Footprint.Height as usize,
        }
    }
}

fn get_texture_location(texture: &Texture) -> D3D12_TEXTURE_COPY_LOCATION {
    D3D12_TEXTURE_COPY_LOCATION {
        pResource: borrow_resource(&texture.resource),
        Type: D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
        Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { SubresourceIndex: 0 },
    }
}

fn get_buffer_location(buffer: &ID3D12Resource, footprint: Footprint) -> D3D12_TEXTURE_COPY_LOCATION {
    D3D12_TEXTURE_COPY_LOCATION {
        pResource: borrow_resource(buffer),
        Type: D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        Anonymous: D3D12_TEXTURE_COPY_LOCATION_0 { PlacedFootprint: footprint.placed },
    }
}
