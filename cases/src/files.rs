//! Finds and reads case files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::{ParseError, limits};

const PATH_HELP: &str = "give the path of a readable file, or of a directory of case files";

/// Returns `path` if it is not a directory, and otherwise the `.toml` files at any depth under it, sorted by name.
pub(crate) fn find_case_files(path: &Path) -> Vec<Result<PathBuf, ParseError>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let is_toml = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let found: Vec<_> = walk
        .filter_map(|entry| match entry {
            Ok(entry) => (!entry.file_type().is_dir() && is_toml(entry.path())).then(|| Ok(entry.into_path())),
            Err(error) => Some(Err(ParseError::from_path(path.display(), error, PATH_HELP))),
        })
        .collect();
    if found.is_empty() {
        return vec![Err(ParseError::from_path(
            path.display(),
            "no case files in this directory",
            "expected at least one file with the extension `.toml`",
        ))];
    }
    found
}

pub(crate) fn read_utf8(path: &Path) -> Result<String, ParseError> {
    let to_parse_error = |error: io::Error| ParseError::from_path(path.display(), error, PATH_HELP);
    let file = File::open(path).map_err(to_parse_error)?;
    check_size(path.display(), file.metadata().map_err(to_parse_error)?.len())?;
    // A pipe reports no length, so the read itself is bounded too.
    let mut bytes = Vec::new();
    file.take(limits::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(to_parse_error)?;
    String::from_utf8(bytes).map_err(|error| ParseError::from_path(path.display(), error, "save the file as UTF-8"))
}

pub(crate) fn check_size(file_name: impl std::fmt::Display, bytes: u64) -> Result<(), ParseError> {
    if bytes <= limits::MAX_FILE_BYTES as u64 {
        return Ok(());
    }
    let message = format!("the file is larger than the limit of {} MiB", limits::MAX_FILE_BYTES >> 20);
    Err(ParseError::from_path(file_name, message, "split it into several files"))
}
