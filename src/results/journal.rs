//! Appends results to a file as they finish, so that they are preserved if the run is killed.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use blendcheck_reports::{Pass, Results, Scope};
use fs_err::{File, OpenOptions};
use serde::{Deserialize, Serialize};

use super::accumulator::{BatchResult, PassAccumulator};
use super::journal_version_1::BatchVersion1;
use crate::error::{Error, Result};

/// Headers are JSON, as postcard cannot write flattened fields. `B` lets a batch be written from a reference.
#[derive(Serialize, Deserialize)]
enum JournalEntry<B> {
    Scope(String),
    PassHeader(String),
    /// A legacy entry that is only read, for compatibility.
    BatchVersion1(usize, BatchVersion1),
    /// A batch of the pass with this index.
    Batch(usize, B),
}

/// An append-only file of zero-delimited entries.
pub(crate) struct Journal(File);

impl Journal {
    pub(crate) fn create(path: &Path, scope: &Scope) -> Result<Self> {
        let file = OpenOptions::new().create(true).write(true).truncate(false).open(path)?;
        if !try_lock(&file) {
            return Err(Error::request(
                format!("another run is writing {}", path.display()),
                "give each run its own --out",
            ));
        }
        file.set_len(0)?;
        let mut journal = Self(file);
        journal.append_entry(&JournalEntry::Scope(serde_json::to_string(scope).map_err(io::Error::from)?))?;
        Ok(journal)
    }

    /// Whether a running process is writing the journal at `path`.
    pub(crate) fn is_in_use(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| !try_lock(&file))
    }

    pub(crate) fn append_header(&mut self, pass: &Pass) -> io::Result<()> {
        self.append_entry(&JournalEntry::PassHeader(serde_json::to_string(pass)?))
    }

    pub(crate) fn append_batch(&mut self, pass_index: usize, batch: &BatchResult) -> io::Result<()> {
        self.append_entry(&JournalEntry::Batch(pass_index, batch))
    }

    fn append_entry(&mut self, entry: &JournalEntry<&BatchResult>) -> io::Result<()> {
        self.0.write_all(&postcard::to_stdvec_cobs(entry).map_err(io::Error::other)?)
    }
}

/// Returns false if another handle holds the lock. A Windows lock would block this run's own checkpoints, so none is
/// taken there.
fn try_lock(file: &File) -> bool {
    cfg!(windows) || !matches!(file.file().try_lock(), Err(std::fs::TryLockError::WouldBlock))
}

/// Reads a journal up to its last complete entry, as partial results without findings.
pub(crate) fn read_journal(path: &Path) -> Result<Results> {
    let mut scope = None;
    let mut accumulators = Vec::new();
    for frame in BufReader::new(File::open(path)?).split(0) {
        match postcard::from_bytes_cobs::<JournalEntry<BatchResult>>(&mut frame?) {
            Ok(JournalEntry::Scope(json)) => scope = Some(serde_json::from_str(&json).map_err(io::Error::from)?),
            Ok(JournalEntry::PassHeader(json)) => {
                accumulators.push(PassAccumulator::new(serde_json::from_str(&json).map_err(io::Error::from)?));
            }
            Ok(JournalEntry::Batch(index, batch)) if index < accumulators.len() => {
                accumulators[index].add_batch(batch)?
            }
            Ok(JournalEntry::BatchVersion1(index, batch)) if index < accumulators.len() => {
                accumulators[index].add_batch(batch.migrate()?)?
            }
            _ => break,
        }
    }
    let scope = scope.ok_or_else(|| Error::request(format!("{} holds no results", path.display()), "run again"))?;
    let passes = accumulators.into_iter().map(|accumulator| Pass { partial: true, ..accumulator.into_pass() });
    Ok(Results { partial: true, ..Results::new(scope, passes.collect()) })
}
