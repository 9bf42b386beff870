//! The binary part of a picture chunk: arrays that its JSON refers to by byte offset.

use std::collections::HashMap;

/// The offset in a [`PlaneBuffer`] of an array with one element per pixel.
pub(super) type PlaneOffset = usize;

/// Stores each distinct plane once. Most factors equal an input, and an exact output equals the expected one.
#[derive(Default)]
pub(super) struct PlaneBuffer {
    bytes: Vec<u8>,
    offsets: HashMap<Vec<u8>, PlaneOffset>,
}

impl PlaneBuffer {
    /// Adds a plane of little-endian 32-bit words: codes, `f32` bit patterns or counts.
    pub(super) fn add_words(&mut self, words: impl IntoIterator<Item = u32>) -> PlaneOffset {
        let words: Vec<_> = words.into_iter().map(u32::to_le_bytes).collect();
        self.add_bytes(words.into_flattened())
    }

    pub(super) fn add_bytes(&mut self, plane: Vec<u8>) -> PlaneOffset {
        *self.offsets.entry(plane).or_insert_with_key(|plane| {
            self.bytes.extend_from_slice(plane);
            self.bytes.len() - plane.len()
        })
    }

    pub(super) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}
