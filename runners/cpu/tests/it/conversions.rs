//! Every code of every encoding, and the floats around every rounding boundary.

use blendcheck_oracle::{Api, BlendState, Draw, Encoding, Format, Job, Rgba, Target, srgb_to_linear};

use crate::check_runner;
use crate::inputs::select_api;

/// Together, these formats cover every encoding except f32, in every loop.
const FORMATS: [Format; 12] = [
    Format::R8G8B8A8Srgb,
    Format::R8Snorm,
    Format::B5G6R5Unorm,
    Format::B5G5R5A1Unorm,
    Format::B4G4R4A4Unorm,
    Format::R10G10B10A2Unorm,
    Format::R16Unorm,
    Format::R16Snorm,
    Format::R16Float,
    Format::R16G16B16A16Float,
    Format::R11G11B10Float,
    Format::R8Unorm,
];

fn count_codes(format: Format) -> u32 {
    format.iter_stored_channels().map(|(_, channel)| channel.encoding.code_mask() + 1).max().unwrap()
}

/// Each stored channel's value for `code`, which wraps in the narrower ones.
fn map_channels(format: Format, code: u32, value: impl Fn(Encoding, u32) -> f32) -> Rgba {
    format
        .channels()
        .map(|channel| channel.map_or(1.0, |channel| value(channel.encoding, code & channel.encoding.code_mask())))
}

/// Pads `source` to whole rows, over a target whose pixel `n` holds the code `n` in every channel.
fn build_ramp_job(format: Format, state: BlendState, mut source: Vec<Rgba>) -> Job {
    source.resize(source.len().next_multiple_of(256), [0.0; 4]);
    let mut bytes = vec![0; source.len() * format.bytes_per_pixel()];
    (0..source.len()).for_each(|pixel| format.write_codes(&mut bytes, pixel, [pixel as u32; 4]));
    let (height, targets) = (source.len() as u32 / 256, vec![Target { format, bytes }]);
    Job { width: 256, height, targets, draws: vec![Draw::new(state, source)] }
}

/// The f32 nearest to the rounding boundary between `code` and the next code.
fn compute_boundary(encoding: Encoding, code: u32) -> f32 {
    let halfway = (encoding.get_rank(code) as f64 + 0.5) / f64::from(encoding.max_code());
    match encoding {
        Encoding::Unorm(_) | Encoding::Snorm(_) => halfway as f32,
        Encoding::Srgb8 => srgb_to_linear(halfway) as f32,
        _ => encoding.decode(code),
    }
}

#[test]
fn rounds_stores_at_every_boundary() {
    for format in FORMATS {
        let boundaries = (0..count_codes(format)).map(|code| map_channels(format, code, compute_boundary));
        let source = boundaries.flat_map(|color| [color.map(f32::next_down), color, color.map(f32::next_up)]).collect();
        check_runner(&build_ramp_job(format, BlendState::new(select_api(format)), source));
    }
}

/// `S - D` lands on either side of a boundary, so a load that is one ULP off gives the wrong code.
#[test]
fn loads_every_code_exactly() {
    for (format, op) in FORMATS.into_iter().flat_map(|format| [(format, "SUBTRACT"), (format, "REV_SUBTRACT")]) {
        let equation = format!("ONE,ONE,{op}").parse().unwrap();
        for perturb in [f32::next_down, f32::next_up, std::convert::identity] {
            let source = |encoding: Encoding, code| {
                let step =
                    if op == "SUBTRACT" { compute_boundary(encoding, 0) } else { -compute_boundary(encoding, 0) };
                perturb(encoding.decode(code) + step)
            };
            let source = (0..count_codes(format)).map(|code| map_channels(format, code, source)).collect();
            check_runner(&build_ramp_job(format, BlendState::blending(Api::D3d12, equation, equation), source));
        }
    }
}

/// x86's flush-to-zero mode would give 0 for the product that rounds up to 2^-126.
#[test]
fn rounds_products_before_flushing() {
    let equation = "SRC_ALPHA,ZERO,ADD".parse().unwrap();
    let source = vec![[f32::MIN_POSITIVE, -f32::MIN_POSITIVE, 0.0, 1.0_f32.next_down()]];
    for format in [Format::R32Float, Format::R32G32B32A32Float] {
        let outputs =
            check_runner(&build_ramp_job(format, BlendState::blending(Api::D3d12, equation, equation), source.clone()));
        assert_eq!(format.read_codes(&outputs[0], 0)[0], f32::MIN_POSITIVE.to_bits());
    }
}

/// The kernel flushes only after it detects a small value, so it must detect one in any input and at any position.
#[test]
fn flushes_isolated_denormal_in_any_input() {
    let equation = "SRC1_COLOR,BLEND_FACTOR,ADD".parse().unwrap();
    let state = BlendState::blending(Api::D3d12, equation, "SRC1_ALPHA,BLEND_FACTOR,ADD".parse().unwrap());
    for (pixel, input) in (1..768).step_by(3).flat_map(|pixel| (0..3).map(move |input| (pixel, input))) {
        let mut inputs = [vec![[0.0; 4]; 768], vec![[0.0; 4]; 768], vec![[0.0; 4]; 768]];
        for pixel in [0, pixel] {
            inputs[input][pixel][pixel % 4] = 1e-40;
            inputs[usize::from(input == 0)][pixel][pixel % 4] = if input < 2 { 1e38 } else { 0.0 };
        }
        let [source, source1, dest] = inputs;
        let mut job = build_ramp_job(Format::R32G32B32A32Float, state, source);
        (job.draws[0].source1, job.targets[0].bytes) = (source1, bytemuck::cast_slice(&dest).to_vec());
        assert!(check_runner(&job)[0].iter().all(|&byte| byte == 0));
    }
}
