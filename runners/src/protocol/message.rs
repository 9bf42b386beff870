//! Encoding that is common to all messages: the stream header, the message header and body fields.

use std::fmt;
use std::io::{BufRead, Read};

use blendcheck_oracle::{Api, Features, Format};
use bytemuck::Pod;

use super::{Error, MAX_MESSAGE, MAX_TEXT, VERSION, check_condition};

/// The four-character code that identifies a message type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kind(pub [u8; 4]);

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0.escape_ascii())
    }
}

/// The APIs, in order of their numbers on the wire.
pub(super) const APIS: [Api; 3] = [Api::D3d9, Api::D3d9Ex, Api::D3d12];

/// Returns the index of `item` in `table`, which must contain it.
pub(super) fn find_table_index<T: PartialEq>(table: &[T], item: T) -> u32 {
    table.iter().take_while(|listed| **listed != item).count() as u32
}

/// Returns the API-independent number of `format`: its DXGI_FORMAT, or 1000 plus its D3DFORMAT if it has none.
pub fn encode_format(format: Format) -> u32 {
    format.get_number_in(Api::D3d12).or(format.get_number_in(Api::D3d9).map(|number| 1000 + number)).unwrap_or_default()
}

/// Returns the format for which [`encode_format`] gives `number`.
pub fn decode_format(number: u32) -> Option<Format> {
    Format::ALL.into_iter().find(|&format| encode_format(format) == number)
}

/// Returns a word with bit `n` set if `values[n]` is true.
pub(super) fn pack_flags<const N: usize>(values: [bool; N]) -> u32 {
    values.into_iter().rev().fold(0, |bits, on| bits << 1 | u32::from(on))
}

pub(super) fn write_words(out: &mut Vec<u8>, words: &[u32]) {
    out.extend_from_slice(bytemuck::cast_slice(words));
}

pub(super) fn write_text(out: &mut Vec<u8>, text: &str) {
    let text = &text[..text.floor_char_boundary(MAX_TEXT)];
    write_words(out, &[text.len() as u32]);
    out.extend_from_slice(text.as_bytes());
}

/// Appends a message header, calls `write_body`, and then fills in the header's length field.
pub(super) fn write_message(out: &mut Vec<u8>, kind: Kind, write_body: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&kind.0);
    write_words(out, &[0]);
    let start = out.len();
    write_body(out);
    let length = u32::try_from(out.len() - start).unwrap_or(u32::MAX);
    out[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

pub(super) fn write_stream_header(out: &mut Vec<u8>, signature: &[u8]) {
    out.extend_from_slice(signature);
    write_words(out, &[VERSION]);
}

/// Reads the version that follows a stream's signature.
pub(super) fn read_version(input: &mut impl Read) -> Result<(), Error> {
    let version = Body { input, remaining_len: 4 }.read_word()?;
    check_condition(version == VERSION, || format!("expected protocol version {VERSION}, got version {version}"))
}

/// A reader of the remaining fields of one message.
pub(super) struct Body<'a, R> {
    input: &'a mut R,
    remaining_len: usize,
}

impl<'a, R: BufRead> Body<'a, R> {
    /// Reads a message header, and returns its kind and body. Fails if `is_expected_kind` returns false.
    pub(super) fn read_header(
        input: &'a mut R,
        is_expected_kind: impl FnOnce(Kind) -> bool,
    ) -> Result<(Kind, Self), Error> {
        let Some(first) = input.bytes().next().transpose()? else { return Err(Error::Ended) };
        let mut kind = Kind([first; 4]);
        input.read_exact(&mut kind.0[1..])?;
        check_condition(is_expected_kind(kind), || {
            let following_bytes = input.fill_buf().unwrap_or_default();
            let following_bytes = following_bytes[..following_bytes.len().min(28)].escape_ascii();
            format!("expected a message header, got `{}{following_bytes}`", kind.0.escape_ascii())
        })?;
        let remaining_len = Body { input, remaining_len: 4 }.read_word()? as usize;
        check_condition(remaining_len <= MAX_MESSAGE, || {
            format!("a {kind} message of {remaining_len} bytes exceeds the limit of {MAX_MESSAGE}")
        })?;
        Ok((kind, Self { input, remaining_len }))
    }
}

impl<R: Read> Body<'_, R> {
    pub(super) const fn remaining_len(&self) -> usize {
        self.remaining_len
    }

    fn consume(&mut self, byte_count: usize) -> Result<(), Error> {
        check_condition(byte_count <= self.remaining_len, || {
            "a message's length field is smaller than its fields require".into()
        })?;
        self.remaining_len -= byte_count;
        Ok(())
    }

    pub(super) fn read_value<T: Pod>(&mut self) -> Result<T, Error> {
        self.consume(size_of::<T>())?;
        let mut value = T::zeroed();
        self.input.read_exact(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    pub(super) fn read_values<T: Pod>(&mut self, count: usize) -> Result<Vec<T>, Error> {
        self.consume(count.saturating_mul(size_of::<T>()))?;
        let mut values = vec![T::zeroed(); count];
        self.input.read_exact(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }

    pub(super) fn read_word(&mut self) -> Result<u32, Error> {
        self.read_value()
    }

    /// Reads the field named `field`, whose value must not exceed `limit`.
    pub(super) fn read_count(&mut self, field: &str, limit: usize) -> Result<usize, Error> {
        let count = self.read_word()? as usize;
        check_condition(count <= limit, || format!("{field} {count} exceeds the limit of {limit}"))?;
        Ok(count)
    }

    /// Reads the word named `field`, whose value must fit in a byte.
    pub(super) fn read_byte(&mut self, field: &str) -> Result<u8, Error> {
        Ok(self.read_count(field, u8::MAX.into())? as u8)
    }

    /// Reads the field named `field`, and converts it with `decode`, which returns `None` for an invalid number.
    pub(super) fn read_enum<T>(&mut self, field: &str, decode: impl FnOnce(u32) -> Option<T>) -> Result<T, Error> {
        let number = self.read_word()?;
        decode(number).ok_or_else(|| Error::Malformed(format!("unknown {field} number {number}")))
    }

    /// Reads the field named `field` as an index into `table`.
    pub(super) fn read_table_item<T: Copy>(&mut self, field: &str, table: &[T]) -> Result<T, Error> {
        self.read_enum(field, |number| table.get(number as usize).copied())
    }

    /// Reads the bit set named `field`, which may only have the bits of `valid_bits`.
    pub(super) fn read_bits(&mut self, field: &str, valid_bits: u32) -> Result<u32, Error> {
        let bits = self.read_word()?;
        check_condition(bits & !valid_bits == 0, || {
            format!("{field}: expected only bits within {valid_bits:#x}, got {bits:#x}")
        })?;
        Ok(bits)
    }

    /// Reads the field named `field` as the inverse of [`pack_flags`].
    pub(super) fn read_flags<const N: usize>(&mut self, field: &str) -> Result<[bool; N], Error> {
        let bits = self.read_bits(field, (1 << N) - 1)?;
        Ok(std::array::from_fn(|bit| bits >> bit & 1 == 1))
    }

    pub(super) fn read_features(&mut self) -> Result<Features, Error> {
        self.read_bits("job features", Features::all().bits()).map(Features::from_bits_truncate)
    }

    pub(super) fn read_text(&mut self) -> Result<String, Error> {
        let length = self.read_count("text length", MAX_TEXT)?;
        Ok(String::from_utf8_lossy(&self.read_values(length)?).into_owned())
    }

    pub(super) fn check_end(self) -> Result<(), Error> {
        check_condition(self.remaining_len == 0, || {
            format!("a message has {} bytes after its last field", self.remaining_len)
        })
    }
}
