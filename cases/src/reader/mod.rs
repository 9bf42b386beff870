//! The TOML reader that case files and baselines share.
//!
//! Keys and names are accepted in any letter case and with any separators, and all of a file's errors are reported
//! together, each with its line, column and a suggestion.

pub mod scalar;
mod sink;
mod table;

use std::path::Path;
use std::sync::Arc;

use miette::NamedSource;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use self::sink::{ErrorSink, Span, SpannedError};
pub use self::table::{KeySet, Table, TableKind};
use crate::{LoadError, files};

/// A TOML value with its byte range in the file.
pub type Node<'a> = Spanned<DeValue<'a>>;

/// A file's name and text.
pub type SourceFile = Arc<NamedSource<String>>;

/// Reads the UTF-8 file at `path`, which may hold at most [`MAX_FILE_BYTES`](crate::limits::MAX_FILE_BYTES).
pub fn read_file(path: &Path) -> Result<String, LoadError> {
    files::read_utf8(path).map_err(|error| LoadError(vec![error]))
}

/// Parses `text` and calls `read_root` on its top-level table. Fails if the syntax or `read_root` reported any error.
pub fn read_document<K: TableKind, T>(
    file_name: &str,
    text: &str,
    root_kind: K,
    read_root: impl FnOnce(&SourceFile, &Table<'_, K>, &ErrorSink) -> T,
) -> Result<T, LoadError> {
    files::check_size(file_name, text.len() as u64).map_err(|error| LoadError(vec![error]))?;
    let text = text.trim_start_matches('\u{feff}');
    let file = Arc::new(NamedSource::new(file_name, text.to_owned()));
    let (document, syntax_errors) = DeTable::parse_recoverable(text);
    let errors = ErrorSink::new(text, &syntax_errors);
    let value = read_root(&file, &Table::new(root_kind, document.get_ref(), 0..0, &errors), &errors);
    let errors = errors.into_errors(&file);
    if errors.is_empty() { Ok(value) } else { Err(LoadError(errors)) }
}
