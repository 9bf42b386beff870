//! The slowest state and inputs found for each format, compared with OVER on the same format.

use blendcheck_cpu::Blender;
use blendcheck_oracle::{BlendOp, BlendState, Equation, Factor, Format, Rgba, WriteMask};
use fastrand::Rng;

use crate::images::{self, BlendWorkload, F32, Image, Size};
use crate::report::{Report, Row};
use crate::timing::{Benchmark, as_dyn_workloads};

const SIZE: Size = Size::without_padding(128, 48);

/// The number of seeded states that are searched.
const STATE_COUNT: usize = 300;

/// A constant that no fixed-point format represents exactly.
const CONSTANT: Rgba = [0.3, 0.5, 0.7, 0.9];

pub(crate) fn measure_rows(report: &mut Report) {
    for (kind, stored) in [("f32", false), ("stored", true)] {
        report.begin_section_by_level(&format!("Slowest state from {kind} sources, Mpx/s"));
        for format in Format::BLENDABLE {
            let name = format!("slowest, {kind}, {format}");
            if report.is_row_selected(&name) && !(stored && format == F32) {
                report.print_row(measure_slowest_state(name, format, if stored { format } else { F32 }));
            }
        }
    }
}

/// A destination and two sources.
struct Inputs([Image; 3]);

impl Inputs {
    fn new(format: Format, sources: Format, color: fn(&mut Rng) -> Rgba) -> Self {
        Self([(format, 1), (sources, 2), (sources, 3)].map(|(format, seed)| Image::new(format, SIZE, seed, color)))
    }

    fn build_kernel_workload(&self, state: BlendState) -> BlendWorkload<'_> {
        BlendWorkload::from_blender(&self.0[0], Blender::new(state).constant(CONSTANT), [&self.0[1], &self.0[2]])
    }

    fn build_for_each_level(&self, state: BlendState) -> Vec<BlendWorkload<'_>> {
        BlendWorkload::build_for_each_level(
            &self.0[0],
            Blender::new(state).constant(CONSTANT),
            [&self.0[1], &self.0[2]],
        )
    }
}

fn measure_slowest_state(name: String, format: Format, sources: Format) -> Row {
    let inputs = [images::generate_translucent_color, images::generate_special_color]
        .map(|color| Inputs::new(format, sources, color));
    let mut rng = Rng::with_seed(1);
    let states = std::iter::repeat_with(|| generate_state(&mut rng, format));
    let valid = states.filter(|state| state.validate([format].into_iter()).is_ok());
    let candidates: Vec<_> =
        valid.take(STATE_COUNT).flat_map(|state| inputs.each_ref().map(|input| (state, input))).collect();
    // Two selection rounds, so that noise in the first, short timings does not determine the result.
    let (state, slowest_inputs) = select_slowest(select_slowest(candidates, 3, 12), 20, 1)[0];

    let mut workloads = slowest_inputs.build_for_each_level(state);
    workloads.push(inputs[0].build_kernel_workload(images::build_over_state(format)));
    let mut rates =
        Benchmark::new(60, 1).measure_megapixel_rates(SIZE.pixel_count(), &mut as_dyn_workloads(&mut workloads));
    let peer_rate = rates.pop().expect("the peer ran");
    Row { name, peer: "its OVER".into(), peer_rate, target: Some(0.5), rates }
}

fn select_slowest(candidates: Vec<(BlendState, &Inputs)>, rounds: usize, count: usize) -> Vec<(BlendState, &Inputs)> {
    let seconds = |(state, inputs): (_, &Inputs)| {
        Benchmark::new(rounds, 1).measure_seconds(&mut [&mut inputs.build_kernel_workload(state)])[0]
    };
    let mut timed: Vec<_> = candidates.into_iter().map(|candidate| (seconds(candidate), candidate)).collect();
    timed.sort_by(|a, b| b.0.total_cmp(&a.0));
    timed.into_iter().take(count).map(|(_, candidate)| candidate).collect()
}

fn generate_state(rng: &mut Rng, format: Format) -> BlendState {
    let mut equation = || {
        let [src, dest] = [(); 2].map(|()| Factor::ALL[rng.usize(..Factor::ALL.len())]);
        Equation::new(src, dest, BlendOp::ALL[rng.usize(..BlendOp::ALL.len())])
    };
    let mut state = BlendState::blending(images::build_over_state(format).api, equation(), equation());
    state.targets[0].enable = rng.u32(..20) > 0;
    state.targets[0].write_mask = WriteMask::from_bits(rng.u32(..32)).unwrap_or(WriteMask::RGBA);
    state
}
