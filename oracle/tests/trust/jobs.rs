//! Seeded random jobs.

use blendcheck_oracle::{
    Api, BlendOp, BlendState, Draw, Encoding, Equation, Factor, Format, Job, Operand, Rgba, Slot, Target, WriteMask,
};
use fastrand::Rng;

/// What the operands of a job are drawn from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Values {
    /// Uniform over the target's range, or [0, 1] for a float target.
    InRange,
    /// Also edges, values of the target's own grid, and any bit pattern.
    EdgeCases,
}

const EDGES: [f32; 16] = [
    0.0,
    0.0,
    1.0,
    1.0,
    0.5,
    2.0,
    0.003_130_8,
    5.960_464_5e-8,
    6.103_515_6e-5,
    65504.0,
    65520.0,
    1e-40,
    f32::MIN_POSITIVE,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

pub(crate) struct Jobs {
    rng: Rng,
    format: Format,
    values: Values,
}

impl Jobs {
    pub(crate) fn new(format: Format, values: Values) -> Self {
        Self { rng: Rng::with_seed(format as u64), format, values }
    }

    /// Draws of random states on one row of `pixels`. Jobs with edge cases also mask channels and turn blending off.
    pub(crate) fn generate_job(&mut self, draws: usize, pixels: usize) -> Job {
        let api = if self.format.exists_in(Api::D3d12) { Api::D3d12 } else { Api::D3d9 };
        let mut bytes = vec![0; pixels * self.format.bytes_per_pixel()];
        self.rng.fill(&mut bytes);
        for pixel in 0..pixels {
            if self.values == Values::InRange || self.rng.u8(..4) > 0 {
                let codes = self.format.encode(self.generate_rgba());
                self.format.write_codes(&mut bytes, pixel, codes);
            }
        }
        let draws = (0..draws).map(|_| self.generate_draw(api, pixels)).collect();
        Job { width: pixels as u32, height: 1, targets: vec![Target { format: self.format, bytes }], draws }
    }

    /// Two draws to any number of targets, with every entry and every switch of `api` random, and no undefined channel.
    /// The first target has this generator's format, for which SRGBWRITEENABLE has to be defined.
    pub(crate) fn generate_job_with_switches(&mut self, api: Api, pixel_count: usize) -> Job {
        let mut job = self.generate_job(2, pixel_count);
        let formats: Vec<_> =
            Format::BLENDABLE.into_iter().filter(|format| format.exists_in(api) && !format.is_srgb()).collect();
        for _ in 1..self.rng.usize(1..=api.max_targets()) {
            let format = *self.rng.choice(&formats).unwrap();
            let mut bytes = vec![0; pixel_count * format.bytes_per_pixel()];
            self.rng.fill(&mut bytes);
            job.targets.push(Target { format, bytes });
        }
        let target_count = job.targets.len();
        for draw in &mut job.draws {
            let mut state = BlendState::new(api);
            for entry in &mut state.targets {
                let mut candidates = std::iter::repeat_with(|| self.generate_state(api).targets[0]);
                *entry = candidates.find(|entry| !entry.reads_operand(Operand::Source1)).unwrap();
                entry.write_mask = WriteMask::from_bits(self.rng.u32(..16) | self.rng.u32(..16)).unwrap();
            }
            if api.family() == blendcheck_oracle::ApiFamily::D3d9 {
                state.separate_alpha = self.rng.bool();
                state.srgb_write = target_count == 1 && self.rng.bool();
                let source_factor = &mut state.targets[0].color.src;
                *source_factor =
                    self.rng.choice([*source_factor, Factor::BothSrcAlpha, Factor::BothInvSrcAlpha]).unwrap();
            } else {
                state.independent_blend = self.rng.bool();
            }
            let sources = (0..target_count).map(|_| (0..pixel_count).map(|_| self.generate_rgba()).collect()).collect();
            *draw = Draw { state, constant: draw.constant, sources, source1: Vec::new(), options: Default::default() };
        }
        job
    }

    fn generate_draw(&mut self, api: Api, pixels: usize) -> Draw {
        let state = self.generate_state(api);
        let mut plane = |len| (0..len).map(|_| self.generate_rgba()).collect::<Vec<_>>();
        let source1 = plane(if state.is_dual_source() { pixels } else { 0 });
        Draw { state, constant: plane(1)[0], sources: vec![plane(pixels)], source1, options: Default::default() }
    }

    /// A valid state that defines every channel.
    fn generate_state(&mut self, api: Api) -> BlendState {
        let mut state = BlendState::blending(
            api,
            self.generate_equation(api, Slot::Src),
            self.generate_equation(api, Slot::SrcAlpha),
        );
        let entry = &mut state.targets[0];
        if entry.reads_operand(Operand::Source1) && !(entry.color.op.uses_factors() && entry.alpha.op.uses_factors()) {
            return self.generate_state(api);
        }
        if self.values == Values::EdgeCases && self.rng.u8(..4) == 0 {
            entry.enable = self.rng.bool();
            entry.write_mask = WriteMask::from_bits(self.rng.u32(..16)).unwrap();
        }
        state
    }

    fn generate_equation(&mut self, api: Api, slot: Slot) -> Equation {
        let legal = |factor: &Factor| factor.validate(api, slot).is_ok() && factor.expand_both_factor().is_none();
        let factors: Vec<_> = Factor::ALL.into_iter().filter(legal).collect();
        let mut factor = || *self.rng.choice(&factors).unwrap();
        Equation::new(factor(), factor(), self.rng.choice(BlendOp::ALL).unwrap())
    }

    fn generate_rgba(&mut self) -> Rgba {
        std::array::from_fn(|index| self.generate_value(index))
    }

    fn generate_value(&mut self, index: usize) -> f32 {
        let (least, _) = self.format.clamp_range().unwrap_or_default();
        let in_range = (f64::from(least) + self.rng.f64() * f64::from(1.0 - least)) as f32;
        let encoding = self.format.channels()[index].map_or(Encoding::Unorm(8), |channel| channel.encoding);
        let sign = if self.rng.u8(..4) == 0 { -1.0 } else { 1.0 };
        let edge = self.rng.choice(EDGES).unwrap() * sign;
        match if self.values == Values::InRange { 0 } else { self.rng.u8(..10) } {
            0..3 => in_range,
            3 => encoding.decode(encoding.encode(in_range)),
            4 => in_range * sign * f32::from_bits(self.rng.u32(100..146) << 23),
            5 => f32::from_bits(self.rng.u32(..)),
            6 if self.rng.bool() => edge.next_up(),
            6 => edge.next_down(),
            _ => edge,
        }
    }
}
