//! The kernel on cache-resident surfaces, compared with 2D graphics libraries.

use anyhow::{Result, ensure};
use blendcheck_cpu::Blender;
use blendcheck_oracle::Format;

use crate::images::{self, BlendWorkload, F32, Image, Size};
use crate::peers::{self, ADD, ATOP, OVER, Operator, XOR};
use crate::pixman::Pixman;
use crate::report::{Report, Row, format_rate};
use crate::timing::{Benchmark, Workload, as_dyn_workloads};

const UNORM8: Format = Format::B8G8R8A8Unorm;

/// Two surfaces of the first size fit a first-level cache of 32 KiB, and of the others a second-level one of 512 KiB.
const UNORM8_SIZES: [Size; 3] =
    [Size::without_padding(64, 48), Size::without_padding(256, 128), Size { width: 333, height: 77, padding: 6 }];
const F32_SIZES: [Size; 3] =
    [Size::without_padding(32, 24), Size::without_padding(128, 64), Size { width: 167, height: 39, padding: 6 }];

pub(crate) fn measure_rows(report: &mut Report) -> Result<()> {
    report.begin_section_by_level("Kernel in cache, Mpx/s");
    let pixman = Pixman::load();
    let unorm8 = [(OVER, 3.0), (ATOP, 3.0), (XOR, 3.0), (ADD, 1.5)].map(|row| ("unorm8", UNORM8, UNORM8_SIZES, row));
    let f32 = [(OVER, 5.0), (XOR, 5.0)].map(|row| ("f32", F32, F32_SIZES, row));
    for (label, format, sizes, (operator, target)) in unorm8.into_iter().chain(f32) {
        for size in sizes {
            let name = format!("{label} {}, {size}", operator.name);
            if report.is_row_selected(&name)
                && let Some(pixman) = report.require_peer(&pixman)
            {
                report.print_row(measure_operator(pixman, name, operator, format, size, target)?);
            }
        }
    }
    Ok(())
}

fn measure_operator(
    pixman: &Pixman,
    name: String,
    operator: Operator,
    format: Format,
    size: Size,
    target: f64,
) -> Result<Row> {
    let blender = Blender::new(images::build_state(format, operator.equation, operator.equation));
    check_peers(pixman, operator, blender, format)?;
    let [dest, source] = [1, 2].map(|seed| Image::new(format, size, seed, images::generate_translucent_color));
    let (names, mut workloads): (Vec<_>, Vec<_>) =
        peers::build_workloads(pixman, operator, &dest, &source).into_iter().unzip();
    workloads.extend(BlendWorkload::build_for_each_level(&dest, blender, [&source; 2]));
    let benchmark = Benchmark::new(200, 200_000 / size.pixel_count());
    let mut peer_rates = benchmark.measure_megapixel_rates(size.pixel_count(), &mut as_dyn_workloads(&mut workloads));
    let rates = peer_rates.split_off(names.len());
    let mut peers: Vec<_> = names.into_iter().zip(peer_rates).collect();
    peers.sort_by(|a, b| b.1.total_cmp(&a.1));
    let others: String = peers[1..].iter().map(|(name, rate)| format!(", {name} {}", format_rate(*rate))).collect();
    let peer = if others.is_empty() { peers[0].0.into() } else { format!("{} ({})", peers[0].0, &others[2..]) };
    Ok(Row { name, peer, peer_rate: peers[0].1, target: Some(target), rates })
}

/// Checks that each peer computes the same blend as the kernel, within a rounding tolerance.
fn check_peers(pixman: &Pixman, operator: Operator, blender: Blender, format: Format) -> Result<()> {
    let tolerance = if format == F32 { 1e-6 } else { 2.01 / 255.0 };
    let [dest, source] =
        [1, 2].map(|seed| Image::new(format, Size::without_padding(64, 16), seed, images::generate_translucent_color));
    let mut expected = dest.clone();
    expected.blend(&blender, [&source; 2]);
    for (name, mut peer) in peers::build_workloads(pixman, operator, &dest, &source) {
        peer.run();
        let errors =
            peer.dest.iter_values().flatten().zip(expected.iter_values().flatten()).map(|(a, b)| (a - b).abs());
        let error = errors.max_by(f32::total_cmp).unwrap_or_default();
        ensure!(error <= tolerance, "{name}'s {} differs from the kernel's by {error}", operator.name);
    }
    Ok(())
}
