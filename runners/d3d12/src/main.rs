//! The Direct3D 12 runner as a program, which blendcheck on Linux starts through Wine.

use std::process::ExitCode;

#[cfg(windows)]
fn main() -> ExitCode {
    blendcheck_d3d::run_main(blendcheck_d3d12::devices, blendcheck_d3d12::open)
}

#[cfg(not(windows))]
fn main() -> ExitCode {
    eprintln!("blendcheck-d3d12 needs Windows: build it with `--target x86_64-pc-windows-gnu` and run it under Wine");
    ExitCode::from(2)
}
