//! The wire format between blendcheck and a runner in another process. `export` and `verify` use it for their files.
//!
//! `docs/protocol.md` defines the format. Writers append to a buffer. Readers check every length against the
//! limits before they allocate.

mod answer;
mod extended_job;
mod extensions;
mod hello;
mod message;
mod request;

use std::io;

use blendcheck_oracle::{Job, MalformedJob};

pub use answer::{read_answer, write_answer};
pub use hello::{Hello, read_hello, write_hello};
pub use message::{Kind, decode_format, encode_format};
pub use request::{Request, read_jobs_header, read_request, write_job, write_jobs_header, write_note, write_run};

/// The protocol version that this release reads and writes.
pub const VERSION: u32 = 1;
/// The maximum size of a message body, in bytes. It holds the answer for the largest surface.
pub const MAX_MESSAGE: usize = Job::MAX_SURFACE_BYTES + (1 << 20);
/// The maximum size of a text field, in bytes.
pub const MAX_TEXT: usize = 4096;
/// The maximum number of jobs between two `RUN ` messages.
pub const MAX_BATCH: usize = 4096;

const _: () = assert!(cfg!(target_endian = "little"), "sources are serialised in native byte order");

/// An error from reading a stream.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The stream ended at a message boundary, but another message was expected.
    #[error("the stream ends early")]
    Ended,
    /// The stream ended inside a message.
    #[error("the stream ends in the middle of a message")]
    Truncated,
    /// The stream violates the protocol, as the message describes.
    #[error("{0}")]
    Malformed(String),
    /// The underlying reader failed.
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Io(error) }
    }
}

impl From<MalformedJob> for Error {
    fn from(error: MalformedJob) -> Self {
        Self::Malformed(error.to_string())
    }
}

fn check_condition(condition: bool, build_message: impl FnOnce() -> String) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(Error::Malformed(build_message())) }
}
