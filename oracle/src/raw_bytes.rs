//! Serde for plain-data vectors as their bytes, so that NaN and -0 are preserved: base64 in text formats.

use bytemuck::Pod;
use serde::de::Error;
use serde::{Deserializer, Serializer};
use serde_with::base64::Base64;
use serde_with::{As, Bytes, DeserializeAs, IfIsHumanReadable, SerializeAs};

type ByteEncoding = As<IfIsHumanReadable<Base64, Bytes>>;

/// Writes `items` as bytes.
pub fn serialize<T: Pod, S: Serializer>(items: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    ByteEncoding::serialize(&bytemuck::cast_slice::<T, u8>(items), serializer)
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, T: Pod, D: Deserializer<'de>, Items: TryFrom<Vec<T>>>(
    deserializer: D,
) -> Result<Items, D::Error> {
    let bytes: Vec<u8> = ByteEncoding::deserialize(deserializer)?;
    let items: Vec<T> = bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect();
    let items = items.try_into().ok().filter(|_| bytes.len().is_multiple_of(size_of::<T>()));
    items.ok_or_else(|| Error::custom(format!("{} bytes is the wrong length", bytes.len())))
}

/// The same encoding as a `serde_with` adapter.
pub struct RawBytes;

/// The same encoding for each vector in a vector, for `#[serde(with = "raw_bytes::Each")]`.
pub type Each = As<Vec<RawBytes>>;

impl<T: Pod> SerializeAs<Vec<T>> for RawBytes {
    fn serialize_as<S: Serializer>(items: &Vec<T>, serializer: S) -> Result<S::Ok, S::Error> {
        serialize(items, serializer)
    }
}

impl<'de, T: Pod> DeserializeAs<'de, Vec<T>> for RawBytes {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        deserialize::<T, _, _>(deserializer)
    }
}
