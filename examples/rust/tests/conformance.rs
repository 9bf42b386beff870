//! Runs the conformance suite as this crate's `cargo test`.

use std::process::ExitCode;

use blendcheck::Harness;
use blendcheck::oracle::{Api, BlendOp, Factor, Format, Job, Profile};
use blendcheck::runners::{Answer, Capabilities, Identity, Runner};
use my_blender::{Coverage, composite};

const FORMAT: Format = Format::R8G8B8A8Unorm;
const FACTORS: [(Factor, Coverage); 6] = [
    (Factor::Zero, Coverage::Zero),
    (Factor::One, Coverage::One),
    (Factor::SrcAlpha, Coverage::SourceAlpha),
    (Factor::InvSrcAlpha, Coverage::InverseSourceAlpha),
    (Factor::DestAlpha, Coverage::DestAlpha),
    (Factor::InvDestAlpha, Coverage::InverseDestAlpha),
];

struct Mine;

impl Runner for Mine {
    fn identity(&self) -> Identity {
        Identity { device: "My blender".into(), driver: env!("CARGO_PKG_VERSION").into(), profile: Profile::D3d12 }
    }

    fn capabilities(&self) -> Capabilities {
        let factors = FACTORS.map(|(factor, _)| factor).to_vec();
        Capabilities {
            apis: vec![Api::D3d12],
            formats: vec![FORMAT],
            src_factors: factors.clone(),
            dest_factors: factors,
            ops: vec![BlendOp::Add],
            max_targets: 1,
            max_draws: 1,
            sources_8bit: true,
            ..Capabilities::default()
        }
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        jobs.iter().map(|job| Answer::done(vec![blend_job(job)])).collect()
    }
}

fn blend_job(job: &Job) -> Vec<u8> {
    let (draw, mut bytes) = (&job.draws[0], job.targets[0].bytes.clone());
    let state = draw.state.entry(0);
    let find_coverage =
        |factor| FACTORS.iter().find(|(declared, _)| *declared == factor).expect("the factor is declared").1;
    for (pixel, source) in bytes.as_chunks_mut::<4>().0.iter_mut().zip(&draw.sources[0]) {
        let (source, dest) = (source.map(|value| (value * 255.0).round() as u8), *pixel);
        for channel in (0..4).filter(|&channel| state.write_mask.writes(channel)) {
            let equation = if channel == 3 { state.alpha } else { state.color };
            let factors = if state.enable { [equation.src, equation.dest] } else { [Factor::One, Factor::Zero] };
            pixel[channel] = composite(source, dest, channel, factors.map(find_coverage));
        }
    }
    bytes
}

fn main() -> ExitCode {
    Harness::new().runner("mine", || Ok(Box::new(Mine))).run()
}
