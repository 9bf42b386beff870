//! The oracle as a C library. `include/blendcheck_oracle.h` is generated from this crate, with its comments.

#![expect(unsafe_code, reason = "the C boundary takes raw pointers")]

mod buffers;
mod error;
mod judge;
mod permitted;
mod state;
#[cfg(test)]
mod tests;

use std::ffi::c_void;
use std::slice;

use blendcheck_cpu::{Blender, Surface};

pub use self::buffers::{PixelBuffer, ShaderOutputs};
use self::buffers::{Rows, read_argument};
use self::error::run_guarded;
pub use self::error::{ErrorMessage, MAX_MESSAGE_SIZE, ResultCode};
pub use self::judge::{VerdictCounts, WrongChannelReport};
pub use self::permitted::{ChannelSet, CodeRange, MAX_CODE_RANGES};
pub use self::state::{BlendDescription, EquationDescription, LogicOpDescription};
use self::state::{DecodedState, decode_rules};

/// Returns the default state of `api` on `format`: blending off, ONE, ZERO and ADD, all channels, and a constant of ones.
#[unsafe(no_mangle)]
pub extern "C" fn bc_new_blend(api: u32, format: u32) -> BlendDescription {
    BlendDescription::new(api, format)
}

/// Blends `sources` into `target`, giving Direct3D's reference result. `target` has `target_size` bytes, and rows that
/// start `target_pitch` bytes apart. Masked channels, padding bits and the bytes between rows keep their values.
///
/// # Safety
/// Each pointer is NULL or valid for its stated size, and no other thread uses `target` during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bc_blend_surface(
    blend: *const BlendDescription,
    sources: *const ShaderOutputs,
    target: *mut c_void,
    target_size: usize,
    target_pitch: usize,
    error: *mut ErrorMessage,
) -> ResultCode {
    let blend_surface = || {
        // SAFETY: the caller guarantees that the pointers are NULL or valid.
        let (blend, sources) = unsafe { (read_argument(blend, "blend")?, read_argument(sources, "sources")?) };
        let DecodedState { state, constant, format } = blend.decode()?;
        // SAFETY: the caller guarantees that each buffer is valid for its size.
        let sources = unsafe { sources.validate(&state, format)? };
        let buffer = PixelBuffer { bytes: target, size: target_size, pitch: target_pitch };
        let length = buffer.measure_extent("target", sources.size, format)?;
        sources.check_disjoint(target.addr()..target.addr().saturating_add(length))?;
        // SAFETY: `length` is within `target_size`, and the range overlaps no source.
        let bytes = unsafe { slice::from_raw_parts_mut(target.cast(), length) };
        let mut surface = Surface::new(format, sources.size[0], sources.size[1], target_pitch, bytes)?;
        let (source, source1) = sources.to_kernel_sources();
        Ok(Blender::new(state).constant(constant).single_threaded().blend(&mut surface, source, source1)?)
    };
    // SAFETY: the caller guarantees that `error` is NULL or valid.
    unsafe { run_guarded(error, blend_surface) }
}

/// Judges every channel of `actual`, a blender's result for `sources` on `destination`, by `profile`, a BC_PROFILE_ value.
///
/// Wrong channels are not an error: they are counted in `counts`. The first `wrong_capacity` of them, by row and then
/// column, are stored in `wrong`, which may be NULL if that is 0.
///
/// # Safety
/// Each pointer is NULL or valid for its stated size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bc_judge_surface(
    blend: *const BlendDescription,
    profile: u32,
    sources: *const ShaderOutputs,
    destination: PixelBuffer,
    actual: PixelBuffer,
    counts: *mut VerdictCounts,
    wrong: *mut WrongChannelReport,
    wrong_capacity: usize,
    error: *mut ErrorMessage,
) -> ResultCode {
    let judge_surface = || {
        if counts.is_null() || wrong.is_null() && wrong_capacity > 0 {
            return Err(format!(
                "{}: expected a pointer, found NULL",
                if counts.is_null() { "counts" } else { "wrong" }
            )
            .into());
        }
        // SAFETY: the caller guarantees that the pointers are NULL or valid.
        let (blend, sources) = unsafe { (read_argument(blend, "blend")?, read_argument(sources, "sources")?) };
        let (decoded, rules) = (blend.decode()?, decode_rules(profile)?);
        // SAFETY: the caller guarantees that each buffer is valid for its size.
        let (sources, destination, actual) = unsafe {
            let sources = sources.validate(&decoded.state, decoded.format)?;
            let destination = Rows::new(destination, "destination", sources.size, decoded.format)?;
            (sources, destination, Rows::new(actual, "actual", sources.size, decoded.format)?)
        };
        let (totals, reports) = judge::judge_rows(&decoded, rules, &sources, [destination, actual], wrong_capacity);
        // SAFETY: `counts` is not NULL, and there are at most `wrong_capacity` reports.
        unsafe {
            counts.write_unaligned(totals);
            reports.into_iter().enumerate().for_each(|(index, report)| wrong.add(index).write_unaligned(report));
        }
        Ok(())
    };
    // SAFETY: the caller guarantees that `error` is NULL or valid.
    unsafe { run_guarded(error, judge_surface) }
}

/// Stores in `sets`, an array of four, the codes that `profile` permits in R, G, B and A of one pixel.
///
/// `source` and `source1` have four floats each, and `source1` may be NULL unless a factor reads it. `destination` is one
/// pixel of the state's format.
///
/// # Safety
/// Each pointer is NULL or valid for its stated size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bc_get_permitted_sets(
    blend: *const BlendDescription,
    profile: u32,
    source: *const f32,
    source1: *const f32,
    destination: *const c_void,
    sets: *mut ChannelSet,
    error: *mut ErrorMessage,
) -> ResultCode {
    let get_permitted_sets = || {
        if sets.is_null() {
            return Err("sets: expected a pointer, found NULL".into());
        }
        // SAFETY: the caller guarantees that `blend` is NULL or valid.
        let (decoded, rules) = (unsafe { read_argument(blend, "blend")? }.decode()?, decode_rules(profile)?);
        // SAFETY: the caller guarantees that each pointer is NULL or has one pixel.
        let (sources, destination) = unsafe {
            let sources = ShaderOutputs::from_pixel(source, source1).validate(&decoded.state, decoded.format)?;
            let buffer = PixelBuffer::from_pixel(destination, decoded.format.bytes_per_pixel());
            (sources, Rows::new(buffer, "destination", [1, 1], decoded.format)?)
        };
        let results = permitted::compute_channel_sets(&decoded.build_job(&sources, destination, 0..1), rules)?;
        // SAFETY: `sets` is not NULL, and the caller guarantees that it has four elements.
        unsafe { sets.cast::<[ChannelSet; 4]>().write_unaligned(results) };
        Ok(())
    };
    // SAFETY: the caller guarantees that `error` is NULL or valid.
    unsafe { run_guarded(error, get_permitted_sets) }
}
