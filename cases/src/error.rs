//! Errors in case files and baselines, each with a location, a message and help text.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode, SourceSpan};

/// The maximum length in bytes of a quoted source line or a message.
const MAX_QUOTE_LENGTH: usize = 1000;

/// One error in a file. It displays as `FILE:LINE:COLUMN: MESSAGE`.
#[derive(Debug, Clone, thiserror::Error, Diagnostic)]
#[error("{location}: {message}")]
pub struct ParseError {
    /// `FILE:LINE:COLUMN`, or only `FILE` for an error that concerns the whole file.
    pub location: String,
    /// The description of the error.
    pub message: String,
    /// How to correct the error.
    #[help]
    pub help: String,
    #[source_code]
    file: Arc<NamedSource<String>>,
    #[label]
    span: Option<SourceSpan>,
}

impl ParseError {
    /// An error that concerns the whole file or directory at `path`.
    pub(crate) fn from_path(path: impl fmt::Display, message: impl fmt::Display, help: &str) -> Self {
        let file = Arc::new(NamedSource::new("", String::new()));
        Self { location: path.to_string(), message: message.to_string(), help: help.into(), file, span: None }
    }

    pub(crate) fn from_span(file: &Arc<NamedSource<String>>, span: Range<usize>, message: &str, help: String) -> Self {
        let text = file.inner();
        let start = text.floor_char_boundary(span.start);
        let line = find_line_range(text, start);
        let end = text.floor_char_boundary(span.end).clamp(start, line.end);
        let shown_length = message.floor_char_boundary(MAX_QUOTE_LENGTH);
        Self {
            location: format_location(file.name(), text, start),
            message: format!("{}{}", &message[..shown_length], if shown_length < message.len() { "..." } else { "" }),
            help,
            file: file.clone(),
            span: (line.len() <= MAX_QUOTE_LENGTH).then(|| (start..end).into()),
        }
    }
}

/// The byte range of the line that contains `offset`, excluding its line terminator.
pub(crate) fn find_line_range(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    before.rfind('\n').map_or(0, |newline| newline + 1)..before.len() + after.find('\n').unwrap_or(after.len())
}

/// Formats the byte `offset` as `FILE:LINE:COLUMN`. Both numbers are 1-based, and the column counts characters.
pub(crate) fn format_location(file_name: &str, text: &str, offset: usize) -> String {
    let line = text[..offset].matches('\n').count() + 1;
    let column = text[find_line_range(text, offset).start..offset].chars().count() + 1;
    format!("{file_name}:{line}:{column}")
}

/// All errors in a set of files. `Display` shows the first; miette's report and `Debug` show all.
#[derive(Clone, thiserror::Error)]
#[error("{}", .0[0])]
pub struct LoadError(pub(crate) Vec<ParseError>);

impl LoadError {
    /// The errors, sorted by file and then by line. The slice is never empty.
    pub fn errors(&self) -> &[ParseError] {
        &self.0
    }
}

impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.0.iter().map(|error| format!("{error} ({})", error.help));
        write!(f, "{}", lines.format("\n"))
    }
}

impl Diagnostic for LoadError {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.0[0].help()
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.0[0].source_code()
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.0[0].labels()
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn Diagnostic> + '_>> {
        Some(Box::new(self.0[1..].iter().map(|error| error as &dyn Diagnostic)))
    }
}
