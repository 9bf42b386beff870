//! The errors that prevent a command from completing. Each gives exit status 2.

use std::io;

use blendcheck_cases::LoadError;
use blendcheck_oracle::NameError;
use blendcheck_runners::OpenError;
use miette::Diagnostic;

/// A result whose error type defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Invalid input, or a failure of the environment. A blender's faults are results, not errors.
#[derive(Debug, thiserror::Error, Diagnostic)]
pub enum Error {
    /// Errors in case files or a baseline.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Parse(#[from] LoadError),
    /// A runner did not start.
    #[error("runner `{runner}`: {cause}")]
    Open {
        /// The runner's name.
        runner: String,
        /// The error from opening the runner.
        cause: OpenError,
    },
    /// Arguments that are invalid or cannot be satisfied.
    #[error("{message}")]
    Request {
        /// The parameter, its expected value and the value found.
        message: String,
        /// How to correct the request.
        #[help]
        help: String,
    },
    /// A file could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Creates an [`Error::Request`] from `message` and `help`.
    pub fn request(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Request { message: message.into(), help: help.into() }
    }
}

impl From<NameError> for Error {
    fn from(NameError { message, help }: NameError) -> Self {
        Self::Request { message, help }
    }
}
