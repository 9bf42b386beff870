//! A device's implementation-defined blending behaviour, as measured by `probe`.

use blendcheck_oracle::Format;
use serde::{Deserialize, Serialize};

/// The measurements of `probe`, as text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeTable {
    /// The names of the measured properties.
    pub questions: Vec<String>,
    /// A row for each format that the device blends.
    pub rows: Vec<ProbeRow>,
}

/// The measurements of one format.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeRow {
    /// The render-target format that was probed.
    pub format: Format,
    /// A value for each of [`ProbeTable::questions`]; `None` if the property does not apply.
    pub answers: Vec<Option<String>>,
}
