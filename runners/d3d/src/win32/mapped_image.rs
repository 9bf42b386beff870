//! Copying tightly packed pixels to and from mapped memory, whose rows are padded.

#![expect(unsafe_code, reason = "mapped memory is a raw pointer")]

use std::slice;

/// An image in mapped memory.
#[derive(Debug, Clone, Copy)]
pub struct MappedImage {
    /// The address of the first row.
    pub start: *mut u8,
    /// The distance between rows, in bytes.
    pub pitch: usize,
    /// The size of a row without padding, in bytes.
    pub row_size: usize,
    /// The number of rows.
    pub row_count: usize,
}

impl MappedImage {
    /// Fills the image from `bytes`.
    ///
    /// # Safety
    /// The rows must be mapped for writing.
    pub unsafe fn write_pixels(self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.row_size * self.row_count);
        for (index, row) in bytes.chunks(self.row_size).enumerate() {
            // SAFETY: the row is one of those that the caller mapped.
            unsafe { self.start.add(index * self.pitch).copy_from_nonoverlapping(row.as_ptr(), self.row_size) };
        }
    }

    /// Returns the image's pixels, tightly packed.
    ///
    /// # Safety
    /// The rows must be mapped for reading.
    pub unsafe fn read_pixels(self) -> Vec<u8> {
        // SAFETY: the row is one of those that the caller mapped.
        let row = |index: usize| unsafe { slice::from_raw_parts(self.start.add(index * self.pitch), self.row_size) };
        (0..self.row_count).map(row).collect::<Vec<_>>().concat()
    }
}
