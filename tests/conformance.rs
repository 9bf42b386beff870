//! The conformance pass: the embedded suite on the CPU kernel and on every GPU backend that finds a device.

fn main() -> std::process::ExitCode {
    blendcheck::Harness::new().built_in_runners().run()
}
