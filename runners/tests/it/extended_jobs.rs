//! Turns a basic job into a seeded random one that uses the rest of the output merger. The CPU kernel's tests share it.

use blendcheck_oracle::{Binding, Draw, DrawKind, Format, Job, LogicOp, Rectangle, Rgba};
use fastrand::Rng;

/// Returns `job` with random samples, tiling, coverage, bindings, clears and primitives.
///
/// The result passes [`Job::check_shape`] if `job` has at most 4 draws. Its states may be invalid.
pub(crate) fn add_random_features(rng: &mut Rng, mut job: Job) -> Job {
    let sample_count = rng.choice([1, 1, 2, 4, 8]).unwrap();
    let surface_size = is_chosen(rng).then(|| [rng.u32(1..4 * job.width), rng.u32(1..4 * job.height)]);
    for target in &mut job.targets {
        let first_image = target.bytes.clone();
        for sample in 1..sample_count {
            target.bytes.extend(first_image.iter().map(|byte| byte.wrapping_add(sample * 29)));
        }
    }
    let formats: Vec<_> = job.iter_formats().collect();
    let mut constant = Draw::DEFAULT_CONSTANT;
    for index in 0..job.draws.len() {
        let mut draw = job.draws[index].clone();
        draw.state.sample_count = sample_count;
        randomize_bindings(rng, &mut draw, &formats);
        randomize_integer_targets(rng, &mut draw, &formats);
        randomize_coverage(rng, &mut draw, surface_size.unwrap_or([job.width, job.height]));
        let previous = job.draws[..index].last().filter(|previous| !previous.is_clear());
        match (rng.u32(..6), previous) {
            (0, _) => draw = generate_clear(rng, &draw, &formats),
            (1, Some(previous)) => {
                draw = Draw { sources: draw.sources, ..previous.clone() };
                draw.options.kind = DrawKind::Primitive;
            }
            (2, _) => (draw.options.inherits_constant, draw.constant) = (true, constant),
            _ => {}
        }
        if !draw.is_clear() {
            constant = draw.constant;
        }
        draw.options.surface_size = surface_size;
        job.draws[index] = draw;
    }
    job
}

/// Returns true with a probability that leaves most features off in most draws.
fn is_chosen(rng: &mut Rng) -> bool {
    rng.u32(..4) == 0
}

fn randomize_bindings(rng: &mut Rng, draw: &mut Draw, formats: &[Format]) {
    if !is_chosen(rng) {
        return;
    }
    let is_castable = draw.state.api.rules().has_dxgi_output_merger;
    for (binding, format) in draw.state.bindings.iter_mut().zip(formats) {
        *binding = Binding {
            is_bound: !is_chosen(rng),
            slot: if rng.bool() { binding.slot } else { rng.u8(..4) },
            output_components: if is_chosen(rng) { rng.u8(..4) } else { 4 },
            is_srgb_cast: is_castable && format.cast_srgb().is_some() && rng.bool(),
        };
    }
}

/// Disables blending on integer targets, gives them sources of every magnitude, and may set a logic op.
fn randomize_integer_targets(rng: &mut Rng, draw: &mut Draw, formats: &[Format]) {
    for (target, _) in formats.iter().enumerate().filter(|(_, format)| format.is_integer()) {
        let entry = if draw.state.independent_blend { draw.state.bindings[target].slot.into() } else { 0 };
        draw.state.targets[entry].enable = false;
        for value in draw.sources[target].iter_mut().flatten() {
            *value = f32::from_bits((rng.i32(..) >> rng.u32(..32)).cast_unsigned());
        }
    }
    if formats.iter().all(|format| format.is_integer()) && rng.bool() {
        (draw.state.independent_blend, draw.state.targets[0].enable) = (false, false);
        draw.state.targets[0].logic_op = rng.choice(LogicOp::ALL);
    }
}

fn randomize_coverage(rng: &mut Rng, Draw { state, sources, options, .. }: &mut Draw, [width, height]: [u32; 2]) {
    let (pixel_count, is_dxgi) = (sources[0].len(), state.api.rules().has_dxgi_output_merger);
    state.alpha_to_coverage = is_dxgi && is_chosen(rng);
    if is_chosen(rng) {
        state.sample_mask = rng.u32(..);
    }
    if is_dxgi && is_chosen(rng) {
        options.shader_coverage = (0..pixel_count).map(|_| rng.u32(..)).collect();
    }
    if is_chosen(rng) {
        options.discards = (0..pixel_count).map(|_| rng.u8(..3)).collect();
    }
    if is_chosen(rng) {
        let (x, y) = (rng.u32(..width), rng.u32(..height));
        options.scissor = Some(Rectangle { x, y, width: rng.u32(..=width - x), height: rng.u32(..=height - y) });
    }
}

/// Returns a clear of some targets, through the views of `draw`.
fn generate_clear(rng: &mut Rng, draw: &Draw, formats: &[Format]) -> Draw {
    let mut generate_color = |format: &Format| -> Option<Rgba> {
        let values = if format.is_integer() { [0, 1, 3].map(f32::from_bits) } else { [0.0, 1.0, 0.2] };
        (!is_chosen(rng)).then(|| std::array::from_fn(|_| rng.choice(values).unwrap()))
    };
    let colors: Vec<_> = formats.iter().map(&mut generate_color).collect();
    let mut clear = Draw::from_clear_colors(draw.state.api, draw.state.sample_count, &colors, draw.sources[0].len());
    for (binding, draw_binding) in clear.state.bindings.iter_mut().zip(draw.state.bindings) {
        binding.is_srgb_cast = binding.is_bound && draw_binding.is_srgb_cast;
    }
    clear
}
