//! The environment variable that enables the graphics APIs' validation layers.

/// Returns true if `BLENDCHECK_VALIDATE` is set to a value other than `0` or the empty string.
pub fn is_validation_requested() -> bool {
    std::env::var_os("BLENDCHECK_VALIDATE").is_some_and(|value| !value.is_empty() && value != "0")
}
