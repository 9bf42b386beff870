//! The kernel and the oracle, compared with lavapipe on the same pixels.

use std::hint::black_box;
use std::slice;
use std::time::Duration;

use anyhow::{Result, bail};
use blendcheck_cpu::CpuRunner;
use blendcheck_oracle::{Format, Job, Profile, judge_outputs, reference};
use blendcheck_runners::{Answer, Runner, choose_device};
use nix::time::{ClockId, clock_gettime};

use crate::images::{self, iter_simd_levels};
use crate::report::{Installed, Report, Row};
use crate::timing::{Benchmark, as_dyn_workloads};

/// The job's side length, and enough draws to make lavapipe's copies of the target negligible.
const SIDE_LENGTH: u32 = 128;
const DRAW_COUNT: usize = 16;
const PIXEL_COUNT: usize = (SIDE_LENGTH * SIDE_LENGTH) as usize * DRAW_COUNT;

/// The side length of the oracle's jobs. It equals that of a pass, so that per-job overhead is included.
const PASS_SIDE_LENGTH: u32 = 32;

/// Lavapipe's index among the Vulkan devices.
pub(crate) fn find_device() -> Installed<usize> {
    let found = blendcheck_vulkan::devices().and_then(|devices| choose_device(&devices, Some("llvmpipe")));
    found.map_err(|_| "no single lavapipe (Debian: mesa-vulkan-drivers; VK_ICD_FILENAMES picks one of several)".into())
}

pub(crate) fn measure_rows(report: &mut Report) -> Result<()> {
    let formats = |subject: &str| {
        let named = Format::BLENDABLE.map(|format| (format!("{subject}, {format}"), format));
        named.into_iter().filter(|(name, _)| report.is_row_selected(name)).collect::<Vec<_>>()
    };
    let (kernel_rows, oracle_rows) = (formats("kernel"), formats("oracle"));
    if kernel_rows.is_empty() && oracle_rows.is_empty() {
        return Ok(());
    }
    let Some(&index) = report.require_peer(&find_device()) else { return Ok(()) };
    let mut lavapipe = blendcheck_vulkan::open(index)?;
    let peer = || "lavapipe".to_owned();

    report.begin_section_by_level("Kernel beside lavapipe, Mpx/s a core");
    for (name, format) in kernel_rows {
        let job = &images::build_job(format, images::build_over_state(format), SIDE_LENGTH, DRAW_COUNT);
        let Some(peer_rate) = measure_draw_rate(lavapipe.as_mut(), job)? else { continue };
        let run = |level| move || drop(black_box(CpuRunner::with_level(level).run(slice::from_ref(job))));
        let rates = Benchmark::new(40, 1).measure_megapixel_rates(
            PIXEL_COUNT,
            &mut as_dyn_workloads(&mut iter_simd_levels().map(run).collect::<Vec<_>>()),
        );
        report.print_row(Row { name, peer: peer(), peer_rate, target: Some(5.0), rates });
    }

    report.begin_section(
        "Oracle beside lavapipe, Mpx/s a core",
        &["Reference answer".into(), "Lavapipe's answer".into()],
    );
    for (name, format) in oracle_rows {
        let [large, job] = &[(SIDE_LENGTH, DRAW_COUNT), (PASS_SIDE_LENGTH, 1)]
            .map(|(side, draws)| images::build_job(format, images::build_over_state(format), side, draws));
        let Some(peer_rate) = measure_draw_rate(lavapipe.as_mut(), large)? else { continue };
        let Some(drawn) = run_job(lavapipe.as_mut(), job)? else { continue };
        let mut workloads = [reference(job, Profile::Vulkan), drawn]
            .map(|answer| move || drop(black_box(judge_outputs(job, Profile::Vulkan.into(), &answer))));
        let rates = Benchmark::new(40, 4).measure_megapixel_rates(job.pixels(), &mut as_dyn_workloads(&mut workloads));
        report.print_row(Row { name, peer: peer(), peer_rate, target: Some(1.0), rates });
    }
    Ok(())
}

/// `None` for a format that lavapipe does not blend.
fn run_job(lavapipe: &mut dyn Runner, job: &Job) -> Result<Option<Vec<Vec<u8>>>> {
    match lavapipe.run(slice::from_ref(job)).pop() {
        Some(Answer::Done(output)) => Ok(Some(output.targets)),
        Some(Answer::Unsupported(_)) => Ok(None),
        other => bail!("lavapipe answered {other:?}"),
    }
}

/// The rate in Mpx/s by the CPU time of lavapipe's worker threads, which excludes the runner's uploads. Taking the
/// fastest round excludes JIT compilation.
fn measure_draw_rate(lavapipe: &mut dyn Runner, job: &Job) -> Result<Option<f64>> {
    let mut best = f64::INFINITY;
    for _ in 0..10 {
        let start = read_worker_cpu_seconds()?;
        if run_job(lavapipe, job)?.is_none() {
            return Ok(None);
        }
        best = best.min(read_worker_cpu_seconds()? - start);
    }
    Ok(Some(PIXEL_COUNT as f64 / best / 1e6))
}

fn read_worker_cpu_seconds() -> Result<f64> {
    // The kernel updates another thread's CPU time only when that thread is descheduled.
    std::thread::sleep(Duration::from_millis(1));
    let seconds = |clock| clock_gettime(clock).map(|time| Duration::from(time).as_secs_f64());
    Ok(seconds(ClockId::CLOCK_PROCESS_CPUTIME_ID)? - seconds(ClockId::CLOCK_THREAD_CPUTIME_ID)?)
}
