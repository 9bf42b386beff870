//! The `blendcheck` command.

mod cli;

use std::io::ErrorKind;
use std::process::ExitCode;

use blendcheck::Error;

fn main() -> ExitCode {
    blendcheck::serve_if_child().unwrap_or_else(|| match cli::Command::parse_or_exit().execute() {
        Ok(exit_status) => exit_status,
        // Only commands without a verdict return this error. The others ignore a closed standard output.
        Err(Error::Io(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            blendcheck::terminal::print_error(error);
            cli::ERROR_STATUS.into()
        }
    })
}
