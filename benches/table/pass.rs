//! A whole pass on lavapipe with a cold shader cache, compared with piglit on the same rasteriser.

use anyhow::Result;

use crate::lavapipe;
use crate::program::{Blendcheck, Piglit};
use crate::report::{Report, Row};
use crate::timing::run_on_cores;

const SINGLE: &str = "pass, single source, states a CPU-second";
const DUAL: &str = "pass, dual source, states a CPU-second";
const CORES: &str = "pass on two cores, states a second";

pub(crate) fn measure_rows(report: &mut Report) -> Result<()> {
    report.begin_section("Whole pass on lavapipe", &["blendcheck".into()]);
    let [single, dual, cores] = [SINGLE, DUAL, CORES].map(|name| report.is_row_selected(name));
    if !(single || dual || cores) {
        return Ok(());
    }
    let Some(device) = report.require_peer(&lavapipe::find_device()).map(ToString::to_string) else { return Ok(()) };
    let blendcheck = Blendcheck::build()?;
    let pass = |cores, file| run_on_cores(cores, || blendcheck.run(&[file, "--runner=vulkan", "--device", &device]));
    let one_core = pass(1, "cases/single-source.toml")?;

    if (single || dual)
        && let Some(piglit) = report.require_peer(&Piglit::find())
    {
        let piglit = run_on_cores(1, || piglit.run())?;
        let dual = dual.then(|| pass(1, "cases/dual-source.toml")).transpose()?;
        for (name, timing, target) in [(SINGLE, single.then_some(one_core), Some(2.0)), (DUAL, dual, None)] {
            let Some(timing) = timing else { continue };
            let (peer_rate, rates) = (piglit.states / piglit.cpu, vec![timing.states / timing.cpu]);
            report.print_row(Row { name: name.into(), peer: "piglit".into(), peer_rate, target, rates });
        }
    }
    if cores {
        let [peer_rate, rate] =
            [one_core, pass(2, "cases/single-source.toml")?].map(|timing| timing.states / timing.wall);
        let peer = "itself on one core".into();
        report.print_row(Row { name: CORES.into(), peer, peer_rate, target: Some(1.8), rates: vec![rate] });
    }
    Ok(())
}
