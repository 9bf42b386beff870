//! Collects a file's errors, so that reading continues after each one.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use blendcheck_oracle::NameError;

use super::SourceFile;
use crate::error::find_line_range;
use crate::{ParseError, limits};

/// A byte range in a file.
pub type Span = Range<usize>;

/// An error at a byte range, not yet attached to its file.
#[derive(Debug, PartialEq)]
pub struct SpannedError {
    span: Span,
    message: String,
    help: String,
}

impl SpannedError {
    /// An error at `span`. `help` says how to correct it.
    pub fn new(span: Span, message: impl ToString, help: impl Into<String>) -> Self {
        Self { span, message: message.to_string(), help: help.into() }
    }

    /// The error for a name at `span` that did not parse.
    pub fn from_name_error(span: Span, error: NameError) -> Self {
        Self::new(span, error.message, error.help)
    }
}

/// The errors of one file.
#[derive(Default)]
pub struct ErrorSink {
    errors: RefCell<Vec<SpannedError>>,
    /// Lines with a syntax error. Other errors on these lines are consequences of it, and are dropped.
    invalid_lines: Vec<Span>,
    /// Calls to `report`, including those whose error was dropped.
    report_count: Cell<usize>,
}

impl ErrorSink {
    pub(super) fn new(text: &str, syntax_errors: &[toml::de::Error]) -> Self {
        let mut sink = Self::default();
        for error in syntax_errors {
            let span = error.span().unwrap_or_default();
            if sink.is_full() || sink.is_on_invalid_line(&span) {
                continue;
            }
            let line = find_line_range(text, span.start);
            let help = if error.message().contains("recurs") {
                "lists and tables may nest 80 deep; this file needs only a few levels"
            } else {
                "the file is TOML: each key once in its table, text in straight quotes, and lower-case `true` and `nan`"
            };
            sink.report(SpannedError::new(span, error.message(), help));
            sink.invalid_lines.push(line);
        }
        sink
    }

    fn is_on_invalid_line(&self, span: &Span) -> bool {
        self.invalid_lines.iter().any(|line| (line.start..=line.end).contains(&span.start))
    }

    /// Adds `error`, unless it is a duplicate or the limit is reached.
    pub fn report(&self, error: SpannedError) {
        self.report_count.set(self.report_count.get() + 1);
        if !self.is_full() && !self.is_on_invalid_line(&error.span) && !self.errors.borrow().contains(&error) {
            self.errors.borrow_mut().push(error);
        }
    }

    /// Returns the value of `result`, or reports its error and returns `None`.
    pub fn report_if_error<T>(&self, result: Result<T, SpannedError>) -> Option<T> {
        result.map_err(|error| self.report(error)).ok()
    }

    /// Calls `read`, and returns `None` if it reported an error, which later checks would only repeat.
    pub fn run_if_no_errors<T>(&self, read: impl FnOnce() -> T) -> Option<T> {
        let count_before = self.report_count.get();
        Some(read()).filter(|_| self.report_count.get() == count_before && !self.is_full())
    }

    /// Whether the error limit is reached, so that reading should stop.
    pub fn is_full(&self) -> bool {
        self.errors.borrow().len() >= limits::MAX_ERRORS
    }

    pub(super) fn into_errors(self, file: &SourceFile) -> Vec<ParseError> {
        let limit_error = self.is_full().then(|| {
            let message = format!("stopped after {} errors", limits::MAX_ERRORS);
            ParseError::from_path(file.name(), message, "correct these to see any others")
        });
        let mut errors = self.errors.into_inner();
        errors.sort_by_key(|error| error.span.start);
        let errors =
            errors.into_iter().map(|error| ParseError::from_span(file, error.span, &error.message, error.help));
        errors.chain(limit_error).collect()
    }
}
