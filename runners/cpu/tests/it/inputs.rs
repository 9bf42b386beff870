//! Seeded states and pixels.

use blendcheck_oracle::{
    Api, BlendOp, BlendState, Draw, Encoding, Equation, Factor, Format, Job, Rgba, Slot, Target, TargetBlend, WriteMask,
};
use fastrand::Rng;

const EDGES: [f32; 12] = [
    0.0,
    0.5,
    1.0,
    2.0,
    1e-40,
    f32::MIN_POSITIVE,
    1.084_202_2e-19,
    6.103_515_6e-5,
    65504.0,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
];

/// The class of generated values. The kernel has a faster path for pixels without near-denormal values.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ValueClass {
    NoTiny,
    Any,
}

pub(crate) fn generate_value(rng: &mut Rng, values: ValueClass) -> f32 {
    let value = match rng.u32(..8) {
        0..3 => rng.f32(),
        3 => rng.f32() * 3.0 - 1.5,
        4 => f32::from_bits(rng.u32(..)),
        _ => {
            let step = rng.choice([-1, 0, 0, 1]).unwrap();
            f32::from_bits(rng.choice(EDGES).unwrap().to_bits().wrapping_add_signed(step) ^ rng.u32(..2) << 31)
        }
    };
    if values == ValueClass::NoTiny && value.abs() < 1e-15 { 0.0_f32.copysign(value) } else { value }
}

pub(crate) fn generate_color(rng: &mut Rng, values: ValueClass) -> Rgba {
    std::array::from_fn(|_| generate_value(rng, values))
}

/// Generates `count` pixels of `format`, with random padding bits.
pub(crate) fn generate_pixels(rng: &mut Rng, format: Format, count: usize, values: ValueClass) -> Vec<u8> {
    let mut bytes = vec![0; count * format.bytes_per_pixel()];
    rng.fill(&mut bytes);
    for pixel in bytes.chunks_mut(format.bytes_per_pixel()) {
        for (_, channel) in format.iter_stored_channels() {
            if channel.encoding == Encoding::Float32 || !format.is_integer() && rng.bool() {
                channel.write_code(pixel, channel.encoding.encode(generate_value(rng, values)));
            }
        }
    }
    bytes
}

/// The newest API that has `format`.
pub(crate) fn select_api(format: Format) -> Api {
    if format.exists_in(Api::D3d12) { Api::D3d12 } else { Api::D3d9Ex }
}

fn generate_equation(rng: &mut Rng, api: Api, slot: Slot) -> Equation {
    let factors: Vec<_> = Factor::ALL.into_iter().filter(|factor| factor.validate(api, slot).is_ok()).collect();
    let op = if rng.bool() { BlendOp::Add } else { rng.choice(BlendOp::ALL).unwrap() };
    Equation::new(*rng.choice(&factors).unwrap(), *rng.choice(&factors).unwrap(), op)
}

/// A state that `api` accepts on these targets.
pub(crate) fn generate_state(rng: &mut Rng, api: Api, formats: &[Format]) -> BlendState {
    loop {
        let state = BlendState {
            api,
            separate_alpha: !api.rules().has_separate_alpha || rng.bool(),
            srgb_write: api.rules().has_srgb_write && rng.bool(),
            independent_blend: api.rules().has_independent_blend && rng.bool(),
            targets: std::array::from_fn(|_| TargetBlend {
                enable: rng.u32(..8) > 0,
                logic_op: None,
                color: generate_equation(rng, api, Slot::Src),
                alpha: generate_equation(rng, api, Slot::SrcAlpha),
                write_mask: WriteMask::from_bits(rng.u32(..32)).unwrap_or(WriteMask::RGBA),
            }),
            ..BlendState::new(api)
        };
        if state.validate(formats.iter().copied()).is_ok() {
            return state;
        }
    }
}

/// A draw for each of `states` on one row of each of `formats`. Half the constants lie on the 8-bit grid.
pub(crate) fn generate_job(
    rng: &mut Rng,
    formats: &[Format],
    states: &[BlendState],
    width: usize,
    values: ValueClass,
) -> Job {
    let target = |&format: &Format| Target { format, bytes: generate_pixels(rng, format, width, values) };
    let targets = formats.iter().map(target).collect();
    let draw = |&state: &BlendState| {
        let on_grid = [(); 4].map(|()| f32::from(rng.u8(..)) / 255.0);
        let constant = if rng.bool() { on_grid } else { generate_color(rng, ValueClass::Any) };
        let mut source = || (0..width).map(|_| generate_color(rng, values)).collect();
        Draw {
            state,
            constant,
            source1: source(),
            sources: formats.iter().map(|_| source()).collect(),
            options: Default::default(),
        }
    };
    Job { width: width as u32, height: 1, targets, draws: states.iter().map(draw).collect() }
}

/// Makes the first draw's sources the values of these pixels in the target's format.
pub(crate) fn set_sources(job: &mut Job, stored: [&[u8]; 2]) {
    let format = job.draws[0].state.resolve_target(0, job.targets[0].format).format;
    let values = |bytes| (0..job.pixels()).map(|pixel| format.decode(format.read_codes(bytes, pixel))).collect();
    [job.draws[0].sources[0], job.draws[0].source1] = stored.map(values);
}
