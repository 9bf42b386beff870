//! A failed Vulkan call.

use ash::vk;
use blendcheck_runners::OpenError;

#[derive(Debug, thiserror::Error)]
#[error("{call} returned VK_{result:?}")]
pub(crate) struct Error {
    call: &'static str,
    result: vk::Result,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns a function for `map_err` that adds the name of the failed `call`.
pub(crate) fn map_call_error(call: &'static str) -> impl Fn(vk::Result) -> Error {
    move |result| Error { call, result }
}

impl From<Error> for OpenError {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}
