//! `blendcheck judge`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use blendcheck::oracle::Format;
use blendcheck::reports::Shell;
use blendcheck::{Error, ImageRequest, OutputDirectory, Result, choose_rerun_directory, judge_images};
use clap::Args;
use itertools::Itertools;

use super::options::{DEFAULT_OUTPUT_DIRECTORY, parse_name};
use super::process::print_results_and_get_status;
use super::state_options::StateOptions;

#[derive(Args)]
pub(crate) struct Judge {
    #[command(flatten)]
    state: StateOptions,
    /// The shader's output: a PNG, OpenEXR, DDS or .raw file
    #[arg(long, value_name = "FILE")]
    src: PathBuf,
    /// The shader's second output, for the dual-source factors
    #[arg(long, value_name = "FILE")]
    src1: Option<PathBuf>,
    /// The format of --src and --src1 [default: each file's own; --format for a .raw file]
    #[arg(long, value_name = "FORMAT", value_parser = parse_name::<Format>)]
    src_format: Option<Format>,
    /// The target before the draw
    #[arg(long, value_name = "FILE")]
    dst: PathBuf,
    /// The target after the draw
    #[arg(long, value_name = "FILE")]
    actual: PathBuf,
    /// The size of every image; a .raw file requires it
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// The directory for index.html, junit.xml and results.json
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUTPUT_DIRECTORY)]
    out: PathBuf,
    /// Every rerun command ends with its state's name in this option. The images are one state, so it selects nothing.
    #[arg(long = "filter", hide = true)]
    _filters: Vec<String>,
}

fn parse_size(text: &str) -> Result<[u32; 2], &'static str> {
    let sides = text.split(['x', 'X', '×']).map(|side| side.trim().parse().ok()).collect::<Option<Vec<u32>>>();
    sides.and_then(|sides| sides.try_into().ok()).ok_or("expected a width and a height, such as 1920x1080")
}

impl Judge {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let directory = OutputDirectory::new(&self.out);
        directory.mark_results_outdated()?;
        let (format, draw) = self.state.build_draw()?;
        let is_dual_source = draw.state.is_dual_source();
        if is_dual_source && self.src1.is_none() {
            return Err(Error::request("the state has a SRC1 factor, but --src1 is missing", "add --src1 FILE"));
        }
        let results = judge_images(&ImageRequest {
            format,
            draw,
            rules: self.state.get_rules(),
            source: self.src,
            source1: self.src1.filter(|_| is_dual_source),
            source_format: self.src_format,
            destination: self.dst,
            actual: self.actual,
            size: self.size,
            rerun_command: format_rerun_command(&self.out)?,
        })?;
        fs_err::create_dir_all(&self.out)?;
        Ok(print_results_and_get_status(&results, &directory.write_results(&results)?))
    }
}

/// This process's command line with absolute image paths, and an output directory other than `output_directory`.
fn format_rerun_command(output_directory: &Path) -> Result<String> {
    let mut arguments = Vec::new();
    let mut own_arguments = env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    while let Some(argument) = own_arguments.next() {
        let (name, attached_value) =
            argument.split_once('=').map_or((&*argument, None), |(name, value)| (name, Some(value)));
        let mut take_value = || attached_value.map(str::to_owned).or_else(|| own_arguments.next()).unwrap_or_default();
        match name {
            "--out" | "--filter" => drop(take_value()),
            "--src" | "--src1" | "--dst" | "--actual" => {
                arguments.extend([name.to_owned(), std::path::absolute(take_value())?.display().to_string()]);
            }
            _ => arguments.push(argument.clone()),
        }
    }
    arguments.extend(["--out".into(), choose_rerun_directory(output_directory).into()]);
    Ok(format!("blendcheck {}", arguments.iter().map(|argument| Shell::NATIVE.quote_argument(argument)).join(" ")))
}
