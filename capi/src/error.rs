//! Turns errors and panics into result codes and messages.

use std::ffi::c_char;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

/// The size of an error message, with its terminator.
pub const MAX_MESSAGE_SIZE: usize = 256;

/// The result of a call.
#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResultCode {
    /// The call succeeded.
    BcOk = 0,
    /// An argument, or the thread's floating-point mode, is invalid.
    BcInvalidArgument = 1,
    /// The library has a bug.
    BcInternalError = 2,
}

/// Why a call failed. Every function takes a pointer to one, which may be NULL.
#[repr(C)]
pub struct ErrorMessage {
    /// UTF-8 with a terminator. It is empty after a call that succeeded.
    pub message: [c_char; MAX_MESSAGE_SIZE],
}

pub(crate) type ArgumentError = Box<dyn std::error::Error>;

/// Calls `body`, and stores the message of its error or panic in `error`.
///
/// # Safety
/// `error` is null or valid for writes.
pub(crate) unsafe fn run_guarded(
    error: *mut ErrorMessage,
    body: impl FnOnce() -> Result<(), ArgumentError>,
) -> ResultCode {
    let (code, message) = match panic::catch_unwind(AssertUnwindSafe(|| check_float_mode().and_then(|()| body()))) {
        Ok(Ok(())) => (ResultCode::BcOk, String::new()),
        Ok(Err(cause)) => (ResultCode::BcInvalidArgument, cause.to_string()),
        Err(payload) => {
            let message = blendcheck_runners::get_panic_message(payload.as_ref());
            (ResultCode::BcInternalError, format!("internal error: {message}"))
        }
    };
    if !error.is_null() {
        let length = message.floor_char_boundary(MAX_MESSAGE_SIZE - 1);
        // SAFETY: `error` has `MAX_MESSAGE_SIZE` bytes, and `length` is less.
        unsafe {
            error.cast::<u8>().copy_from_nonoverlapping(message.as_ptr(), length);
            error.cast::<u8>().add(length).write(0);
        }
    }
    code
}

/// Games and `-ffast-math` programs often flush denormals or change the rounding, which would silently change results.
fn check_float_mode() -> Result<(), ArgumentError> {
    // The product is a normal number unless the denormal operand is flushed. Arithmetic on denormals is slow on some
    // processors, so there is only one such operation for each direction.
    let reads_denormals = (black_box(f32::from_bits(1)) * black_box(2.0_f32.powi(30))).to_bits() != 0;
    let writes_denormals = (black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits() != 0;
    let add_to_one = |ulp_fraction: f32| black_box(1.0) + black_box(ulp_fraction * f32::EPSILON);
    let rounds_to_nearest = add_to_one(0.25) == 1.0 && add_to_one(0.75) > 1.0;
    if reads_denormals && writes_denormals && rounds_to_nearest {
        return Ok(());
    }
    let found = if rounds_to_nearest { "denormals flushed to zero" } else { "directed rounding" };
    Err(format!("floating-point mode: expected the default, found {found}; call fesetenv(FE_DFL_ENV) first").into())
}
