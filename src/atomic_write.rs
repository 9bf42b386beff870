//! Replaces files atomically, so that a partial write is never visible.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Replaces the file at `path` with the output of `write`. On an error, the file is unchanged.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    replace_file(path, write).map_err(|error| add_path_to_error(path, &error))
}

/// Checks that [`write_atomically`] can replace `path`, without changing the file.
pub(crate) fn check_file_is_writable(path: &Path) -> io::Result<()> {
    create_temporary_sibling(path).map(drop).map_err(|error| add_path_to_error(path, &error))
}

/// Blocks until no other process holds this lock for the directory of `path`, and holds it until the result is dropped.
/// Windows cannot lock a directory, so the result is `None` there.
pub(crate) fn lock_parent_directory(path: &Path) -> io::Result<Option<File>> {
    if cfg!(windows) {
        return Ok(None);
    }
    let path = resolve_path(path)?;
    let directory = File::open(path.parent().unwrap_or(&path))?;
    // The write proceeds on a file system that does not support locks.
    Ok(directory.lock().is_ok().then_some(directory))
}

fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A pipe or a device is written to, never replaced.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write(&mut File::create(path)?);
    }
    let (mut file, path) = create_temporary_sibling(path)?;
    let mut writer = BufWriter::with_capacity(1 << 16, file.as_file_mut());
    write(&mut writer)?;
    writer.into_inner()?;
    file.persist(path).map(drop).map_err(io::Error::from)
}

/// Creates a temporary file in the directory of `path`, and returns it with the path that it is to replace.
fn create_temporary_sibling(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = resolve_path(path)?;
    let directory = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(directory)?;
    // tempfile's own opener creates files that only their owner can read.
    let file = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
    Ok((file, path))
}

/// The absolute path, with symbolic links followed if the file exists.
pub(crate) fn resolve_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

fn add_path_to_error(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}
