//! A disk-backed log of records, so that memory use does not grow with the number of states.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::{fmt, iter, vec};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::de::{SeqAccess, Visitor};
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use tempfile::SpooledTempFile;

use crate::Record;

const MAX_BYTES_IN_MEMORY: usize = 4 << 20;
const RECORDS_PER_CHUNK: usize = 1024;

/// Records that are appended in batches, in any order, and iterated in order of [`Record::index`].
#[derive(Debug)]
pub struct StateLog {
    file: Mutex<SpooledTempFile>,
    chunks: Vec<Chunk>,
}

#[derive(Debug, Clone, Copy)]
struct Chunk {
    first_index: u64,
    offset: u64,
    byte_count: usize,
    record_count: usize,
}

impl Default for StateLog {
    fn default() -> Self {
        Self { file: Mutex::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY)), chunks: Vec::new() }
    }
}

impl StateLog {
    /// The number of records.
    pub fn len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.record_count).sum()
    }

    /// Whether the log has no records.
    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// Appends `records`, stopping at the first error.
    pub fn extend(&mut self, records: impl IntoIterator<Item = io::Result<Record>>) -> io::Result<()> {
        for chunk in &records.into_iter().chunks(RECORDS_PER_CHUNK) {
            let mut records: Vec<Record> = chunk.try_collect()?;
            records.sort_by_key(|record| record.index);
            let bytes = postcard::to_stdvec(&records).map_err(io::Error::other)?;
            let file = self.file.get_mut();
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes)?;
            self.chunks.push(Chunk {
                first_index: records[0].index,
                offset,
                byte_count: bytes.len(),
                record_count: records.len(),
            });
        }
        Ok(())
    }

    /// Calls `update` on every record, and stores the result.
    pub fn update_records(&mut self, mut update: impl FnMut(&mut Record)) -> io::Result<()> {
        let mut updated = Self::default();
        updated.extend(self.iter().map_ok(|mut record| {
            update(&mut record);
            record
        }))?;
        *self = updated;
        Ok(())
    }

    /// Iterates over the records in index order. Only chunks whose index ranges overlap are in memory at once.
    pub fn iter(&self) -> impl Iterator<Item = io::Result<Record>> {
        // A k-way merge of sorted chunks. `heads` holds the next record index of each loaded chunk, and a chunk is
        // loaded only once its first index is not above the minimum of `heads`.
        let mut unloaded_chunks = self.chunks.iter().sorted_by_key(|chunk| chunk.first_index).peekable();
        let mut loaded_chunks: Vec<vec::IntoIter<Record>> = Vec::new();
        let mut heads: BinaryHeap<Reverse<(u64, usize)>> = BinaryHeap::new();
        iter::from_fn(move || {
            while let Some(chunk) =
                unloaded_chunks.next_if(|chunk| heads.peek().is_none_or(|head| chunk.first_index <= head.0.0))
            {
                match self.read_chunk(chunk) {
                    Ok(records) => loaded_chunks.push(records.into_iter()),
                    Err(error) => return Some(Err(error)),
                }
                heads.push(Reverse((chunk.first_index, loaded_chunks.len() - 1)));
            }
            let Reverse((_, slot)) = heads.pop()?;
            let record = loaded_chunks[slot].next();
            match loaded_chunks[slot].as_slice().first() {
                Some(next) => heads.push(Reverse((next.index, slot))),
                None => loaded_chunks[slot] = vec::IntoIter::default(),
            }
            record.map(Ok)
        })
    }

    fn read_chunk(&self, chunk: &Chunk) -> io::Result<Vec<Record>> {
        let mut bytes = vec![0; chunk.byte_count];
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(chunk.offset))?;
        file.read_exact(&mut bytes)?;
        drop(file);
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}

impl Serialize for StateLog {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut sequence = serializer.serialize_seq(Some(self.len()))?;
        self.iter().try_for_each(|record| sequence.serialize_element(&record.map_err(ser::Error::custom)?))?;
        sequence.end()
    }
}

impl<'de> Deserialize<'de> for StateLog {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for StateLog {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of states")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut sequence: A) -> Result<Self, A::Error> {
        itertools::process_results(iter::from_fn(|| sequence.next_element().transpose()), |records| {
            self.extend(records.map(Ok))
        })?
        .map_err(de::Error::custom)?;
        Ok(self)
    }
}
