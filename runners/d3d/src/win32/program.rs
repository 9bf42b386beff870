//! A runner as a standalone Windows program, for `--runner exec:...`.

use std::io::{self, Write};
use std::process::ExitCode;

use blendcheck_runners::{Device, OpenError, Runner, choose_device, serve};
use clap::Parser;

/// Runs blendcheck's jobs on Direct3D.
///
/// blendcheck starts this program and communicates with it over standard input and output:
/// blendcheck run --runner 'exec:wine PROGRAM.exe'
#[derive(Parser)]
#[command(version, verbatim_doc_comment)]
struct Options {
    /// Print the adapters and exit
    #[arg(long, conflicts_with = "device")]
    list: bool,
    /// The adapter, by its index or by part of its name [default: the first]
    #[arg(long, value_name = "INDEX|NAME")]
    device: Option<String>,
}

type ListDevices = fn() -> Result<Vec<Device>, OpenError>;

/// The `main` function of a runner program, given the runner's `devices` and `open` functions.
pub fn run_main(devices: ListDevices, open: fn(usize) -> Result<Box<dyn Runner>, OpenError>) -> ExitCode {
    let options = Options::parse();
    if !options.list {
        return serve(|| open(choose_device(&devices()?, options.device.as_deref())?));
    }
    match print_devices(devices) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn print_devices(devices: ListDevices) -> anyhow::Result<()> {
    for (index, device) in devices()?.iter().enumerate() {
        writeln!(io::stdout(), "{index}: {device}")?;
    }
    Ok(())
}
