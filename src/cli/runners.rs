//! `blendcheck runners`.

use std::io::{self, Write};
use std::process::ExitCode;

use blendcheck::terminal::escape_control_characters;
use blendcheck::{Backend, Launch, Launcher, Result};
use blendcheck_faulty::{Category, HARDWARE_MODELS, HardwareModel, get_catalogue};
use clap::Args;

#[derive(Args)]
pub(crate) struct Runners {
    /// List every model that `faulty:NAME` takes, the written ones first
    #[arg(long)]
    faults: bool,
}

impl Runners {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let mut stdout = io::stdout().lock();
        if self.faults {
            let (generated, written): (Vec<_>, Vec<_>) =
                get_catalogue().iter().partition(|entry| entry.category == Category::Generated);
            for HardwareModel { name, description, entries, sources } in &HARDWARE_MODELS {
                writeln!(stdout, "faulty:{name:<40} {description}: {} [{}]", entries.join("+"), sources.join("; "))?;
            }
            for entry in written.into_iter().chain(generated) {
                let source = entry.source.map(|source| format!(" [{source}]")).unwrap_or_default();
                writeln!(stdout, "faulty:{:<40} {}{source}", entry.name, entry.description)?;
            }
            return Ok(ExitCode::SUCCESS);
        }
        let cpu = Launcher::named("cpu", &Launch::default())?.open()?.identity();
        writeln!(stdout, "cpu\n  {} [{}]", cpu.device, cpu.driver)?;
        for backend in Backend::iter_available().filter(|backend| backend.base_runner.is_none()) {
            writeln!(stdout, "{}", backend.name)?;
            match backend.list_devices() {
                Ok(devices) => {
                    for (index, device) in devices.iter().enumerate() {
                        writeln!(stdout, "  {index}: {}", escape_control_characters(&device.to_string()))?;
                    }
                }
                Err(error) => writeln!(stdout, "  {}", escape_control_characters(&error.to_string()))?,
            }
        }
        writeln!(stdout, "faulty:NAME\n  one of {} model blenders, which --faults lists", get_catalogue().len())?;
        writeln!(stdout, "exec:COMMAND\n  your own program, speaking the protocol on its standard input and output")?;
        Ok(ExitCode::SUCCESS)
    }
}
