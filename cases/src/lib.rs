//! The blendcheck suite's case files, with their parser, expansion and input generators.
//!
//! A [`Suite`] holds cases. A case expands lazily into [`State`]s, in a [`Group`] for each format, and each state
//! makes one job. [`write_case`] does the inverse: it formats a job as a case file.
//!
//! ```
//! use blendcheck_cases::Suite;
//! use blendcheck_oracle::Level;
//!
//! let text = r#"
//!     api = "d3d12"
//!
//!     [[case]]
//!     name = "additive"
//!     format = "R8G8B8A8_UNORM"
//!     src_blend = ["ONE", "SRC_ALPHA"]
//!     dest_blend = "ONE"
//! "#;
//! let groups = Suite::parse("additive.toml", text)?.groups(Level::Quick);
//! let states: Vec<_> = groups[0].states().collect();
//!
//! assert_eq!(states[1].id.to_string(), "d3d12/additive/R8G8B8A8_UNORM/SRC_ALPHA,ONE,ADD:ONE,ZERO,ADD:RGBA");
//! assert_eq!(states[1].job(0).pixels(), 1024);
//! # Ok::<(), blendcheck_cases::LoadError>(())
//! ```

mod axis;
mod case;
mod case_config;
mod digest;
mod equations;
mod error;
mod expansion;
mod files;
mod inputs;
pub mod limits;
mod number;
mod outline;
mod parse;
pub mod reader;
mod rng;
mod slots;
mod suite;
mod unsupported;
mod write;

pub use case::{Group, State};
pub use equations::build_equation_group;
pub use error::{LoadError, ParseError};
pub use number::{encode_without_srgb, get_integer_output_encoding, parse_integer_bits, parse_value};
pub use suite::Suite;
pub use unsupported::parse_format;
pub use write::write_case;

/// The `version` of the case-file format.
const VERSION: u64 = 1;
