//! Tests of the Direct3D runners: on a mock backend everywhere, and on real devices on Windows.

#[cfg(windows)]
mod devices;
mod mock_backend;
mod submission;
