//! The C example in a child process, compared with the same function called in process.

#![expect(unsafe_code, reason = "the peer is a C function")]

use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use blendcheck_oracle::{Equation, Format, Job, Rgba};
use blendcheck_runners::{Answer, ChildRunner, Runner};
use libloading::Library;

use crate::images;
use crate::report::{Report, Row};
use crate::timing::{Benchmark, run_on_cores};

const FORMAT: Format = Format::R8G8B8A8Unorm;

/// The number of jobs that a pass sends per batch.
const BATCH_JOBS: usize = 16;

/// `bc_blend`.
#[repr(C)]
struct CBlendState {
    api: u32,
    format: u32,
    srgb_write: u32,
    enable: u32,
    color: [u32; 3],
    alpha: [u32; 3],
    write_mask: u32,
    constant: Rgba,
}

type BlendPixel = unsafe extern "C" fn(&CBlendState, &Rgba, &Rgba, &mut [u8; 4]);

pub(crate) fn measure_rows(report: &mut Report) -> Result<()> {
    report.begin_section("A runner in another process, Mpx/s", &["`exec:`".into()]);
    let name = "exec: the C example, both ends on one core";
    if !report.is_row_selected(name) {
        return Ok(());
    }
    let compiler = Command::new("cc").arg("--version").output();
    if report.require_peer(&compiler.map_err(|_| "no C compiler is installed (Debian: gcc)".into())).is_none() {
        return Ok(());
    }
    let directory = tempfile::tempdir()?;
    let [program, library] = ["blender", "blender.so"].map(|file| directory.path().join(file));
    compile_example(&["main.c"], &program)?;
    compile_example(&["-shared", "-fPIC"], &library)?;
    // SAFETY: the library was just built from blender.c, and has no initialisers.
    let library = unsafe { Library::new(library)? };
    // SAFETY: blender.h gives it this signature.
    let blend_pixel: BlendPixel = unsafe { *library.get(b"blend_pixel")? };

    let jobs = vec![images::build_job(FORMAT, images::build_over_state(FORMAT), 32, 1); BATCH_JOBS];
    let in_process = || jobs.iter().map(|job| run_job(blend_pixel, job)).collect::<Vec<_>>();
    let rates = run_on_cores(1, || {
        let mut child = ChildRunner::spawn(move || Command::new(&program), Duration::from_secs(30))?;
        ensure!(child.run(&jobs) == in_process(), "the child and the function in process disagree");
        let (mut child, mut peer) = (|| drop(child.run(&jobs)), || drop(black_box(in_process())));
        Ok(Benchmark::new(200, 4).measure_megapixel_rates(BATCH_JOBS * jobs[0].pixels(), &mut [&mut child, &mut peer]))
    })?;
    let (name, peer) = (name.into(), "the same function in process".into());
    report.print_row(Row { name, peer, peer_rate: rates[1], target: Some(0.7), rates: vec![rates[0]] });
    Ok(())
}

fn compile_example(arguments: &[&str], output: &Path) -> Result<()> {
    let mut command = Command::new("cc");
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/c"));
    command.args(["-O2", "-I../../include", "blender.c"]).args(arguments).arg("-o").arg(output);
    ensure!(command.status()?.success(), "the C example did not compile");
    Ok(())
}

/// Runs a job of one draw as blendcheck.h does.
fn run_job(blend_pixel: BlendPixel, job: &Job) -> Answer {
    let (draw, mut bytes) = (&job.draws[0], job.targets[0].bytes.clone());
    let entry = draw.state.entry(0);
    let numbers = |Equation { src, dest, op }| [src.number(), dest.number(), op.number()];
    let blend = CBlendState {
        api: job.api() as u32,
        format: FORMAT.get_number_in(job.api()).expect("the API has the format"),
        srgb_write: draw.state.srgb_write.into(),
        enable: entry.enable.into(),
        color: numbers(entry.color),
        alpha: numbers(entry.alpha),
        write_mask: entry.write_mask.bits().into(),
        constant: draw.constant,
    };
    for (dest, source) in bytes.as_chunks_mut().0.iter_mut().zip(&draw.sources[0]) {
        // SAFETY: a pixel of the format takes four bytes.
        unsafe { blend_pixel(&blend, source, &[0.0; 4], dest) };
    }
    Answer::done(vec![bytes])
}
