//! Conversion of Direct3D errors.

use anyhow::{Context, Result};
use blendcheck_runners::OpenError;

/// Calls `create`, and returns the object that it stores through its out-pointer. Errors name `function_name`.
pub fn create_object<T>(
    function_name: &'static str,
    create: impl FnOnce(&mut Option<T>) -> windows::core::Result<()>,
) -> Result<T> {
    let mut object = None;
    create(&mut object).context(function_name)?;
    object.with_context(|| format!("{function_name} succeeded but returned a null object"))
}

/// Returns the [`OpenError`] that `error` wraps, or else [`OpenError::Failed`] with `error` and its causes.
pub fn to_open_error(error: anyhow::Error) -> OpenError {
    error.downcast().unwrap_or_else(|error| OpenError::Failed(format!("{error:#}")))
}
