//! The command line: a module for each command.

mod compare;
mod explain;
mod export;
mod judge;
mod list;
mod options;
mod probe;
mod process;
mod report;
mod run;
mod runners;
mod state_options;
mod verify;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use blendcheck::{OutputDirectory, Result};
use clap::{CommandFactory, Parser};

pub(crate) use self::process::ERROR_STATUS;

/// Conformance suite and bit-exact oracle for Direct3D 9 and Direct3D 12 blending.
#[derive(Parser)]
#[command(name = "blendcheck", version, max_term_width = 120)]
#[command(after_help = "Exit status: 0 nothing new is wrong; 1 something is; 2 bad input, or nothing was judged.")]
pub(crate) enum Command {
    /// Run the suite, or your own case files, and write the report
    Run(run::Run),
    /// List the states that `run` would cover
    List(list::List),
    /// List the runners and their devices
    Runners(runners::Runners),
    /// Show one pixel's arithmetic step by step, and the results that are permitted
    Explain(explain::Explain),
    /// Judge your own images of one draw, and write the report
    Judge(judge::Judge),
    /// Write the jobs to a file, for a simulator or a console
    Export(export::Export),
    /// Judge the answers to exported jobs, and write the report
    Verify(verify::Verify),
    /// Measure how a device blends: its precision, rounding, fusing and special values
    Probe(probe::Probe),
    /// List every state whose bits differ between two results
    Compare(compare::Compare),
    /// Join shards, or cargo-nextest's fragments, into the results of one whole run
    Merge(report::Merge),
    /// Rebuild index.html and junit.xml from results.json, or from a killed run's journal
    Report(report::Report),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The output directory that `arguments` name, if their command writes results. They need not be valid otherwise.
fn find_output_directory(arguments: &[OsString]) -> Option<PathBuf> {
    let (command, options) = arguments.split_first()?;
    let mut directory = PathBuf::from(options::DEFAULT_OUTPUT_DIRECTORY);
    for (index, option) in options.iter().enumerate() {
        let attached_value = option.to_str().and_then(|option| option.strip_prefix("--out=")).map(PathBuf::from);
        let next_value = options.get(index + 1).filter(|_| option == "--out").map(PathBuf::from);
        directory = attached_value.or(next_value).unwrap_or(directory);
    }
    ["run", "verify", "judge"].iter().any(|name| command == name).then_some(directory)
}

impl Command {
    /// Parses this process's arguments. A run with a usage error did not start, so its earlier results are outdated.
    pub(crate) fn parse_or_exit() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let arguments: Vec<OsString> = env::args_os().skip(1).collect();
            if let Some(directory) = find_output_directory(&arguments).filter(|_| error.use_stderr())
                && let Err(error) = OutputDirectory::new(&directory).mark_results_outdated()
            {
                blendcheck::terminal::print_error(error);
            }
            error.exit()
        })
    }

    pub(crate) fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => command.execute(),
            Self::List(command) => command.execute(),
            Self::Runners(command) => command.execute(),
            Self::Explain(command) => command.execute(),
            Self::Judge(command) => command.execute(),
            Self::Export(command) => command.execute(),
            Self::Verify(command) => command.execute(),
            Self::Probe(command) => command.execute(),
            Self::Compare(command) => command.execute(),
            Self::Merge(command) => command.execute(),
            Self::Report(command) => command.execute(),
            Self::Completions { shell } => {
                // `generate` panics on a write error, so it writes to a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "blendcheck", &mut script);
                io::stdout().write_all(&script)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}
