//! Device descriptions, and selection of a device by index or name.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// One adapter of a backend. Backends list their adapters in order of preference.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The value of [`Identity::device`](crate::Identity::device).
    pub name: String,
    /// The value of [`Identity::driver`](crate::Identity::driver).
    pub driver: String,
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}]", self.name, self.driver)
    }
}

/// The reason why a runner could not be opened.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum OpenError {
    /// No usable driver or adapter is present. The message says how to get one.
    #[error("no device: {0}")]
    NoDevice(String),
    /// A device is present but failed to open, or the request is invalid.
    #[error("{0}")]
    Failed(String),
}

/// A numeric selector below this value is an index. A larger one is part of a name, such as 4090.
const MAX_DEVICE_COUNT: usize = 100;

/// Returns the index of the one device that `selector` matches, or 0 if `selector` is `None`.
///
/// `selector` is an index, a whole device name, or a substring of the name or driver. Case is ignored.
pub fn choose_device(devices: &[Device], selector: Option<&str>) -> Result<usize, OpenError> {
    let Some(selector) = selector.map(str::trim) else { return Ok(0) };
    let matches = find_matching_devices(devices, selector);
    if let [index] = matches[..] {
        return Ok(index);
    }
    let list: String = devices.iter().enumerate().map(|(index, device)| format!("\n  {index}: {device}")).collect();
    let quantity = if matches.is_empty() { "none" } else { "several" };
    Err(OpenError::Failed(format!("device `{selector}` matches {quantity} of:{list}")))
}

fn find_matching_devices(devices: &[Device], selector: &str) -> Vec<usize> {
    if let Ok(index @ ..MAX_DEVICE_COUNT) = selector.parse::<usize>() {
        return if index < devices.len() { vec![index] } else { Vec::new() };
    }
    let selector = selector.to_lowercase();
    let exact_matches = devices.iter().positions(|device| device.name.to_lowercase() == selector).collect_vec();
    if !exact_matches.is_empty() {
        return exact_matches;
    }
    devices.iter().positions(|device| device.to_string().to_lowercase().contains(&selector)).collect()
}
