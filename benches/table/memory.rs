//! The kernel on surfaces larger than any cache, compared with a loop that is bound by memory bandwidth.

use blendcheck_cpu::Blender;
use blendcheck_oracle::Format;
use fearless_simd::{Level, dispatch};

use crate::images::{self, BlendWorkload, F32, Image, Size};
use crate::report::{Report, Row};
use crate::timing::{Benchmark, as_dyn_workloads};

const SIZE: Size = Size::without_padding(3840, 2160);

pub(crate) fn measure_rows(report: &mut Report) {
    report.begin_section_by_level("Kernel in memory, Mpx/s");
    for (label, format) in [("unorm8", Format::B8G8R8A8Unorm), ("f16", Format::R16G16B16A16Float), ("f32", F32)] {
        let name = format!("{label} {SIZE}");
        if !report.is_row_selected(&name) {
            continue;
        }
        let [dest, source] = [1, 2].map(|seed| Image::new(format, SIZE, seed, images::generate_translucent_color));
        let mut workloads =
            BlendWorkload::build_for_each_level(&dest, Blender::new(images::build_over_state(format)), [&source; 2]);
        workloads.push(BlendWorkload::new(
            &dest,
            |dest| dispatch!(Level::new(), _ => xor_bytes(dest.bytes_mut(), source.bytes())),
        ));
        let mut rates =
            Benchmark::new(8, 2).measure_megapixel_rates(SIZE.pixel_count(), &mut as_dyn_workloads(&mut workloads));
        let peer_rate = rates.pop().expect("the peer ran");
        report.print_row(Row { name, peer: "read both, write one".into(), peer_rate, target: Some(0.8), rates });
    }
}

#[inline(always)]
fn xor_bytes(dest: &mut [u8], source: &[u8]) {
    for (dest, source) in dest.iter_mut().zip(source) {
        *dest ^= source;
    }
}
