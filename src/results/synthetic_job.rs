//! Jobs synthesized from a state's name, for the states whose pixels were not kept.

use blendcheck_oracle::{BlendState, Draw, Format, Job, Rgba, StateId, Target};
use blendcheck_reports::Record;

// Ordinary values, on which every factor differs from every other. The constant is on the 8-bit grid, as a D3DCOLOR.
const SOURCES: [Rgba; 2] = [[0.82, 0.58, 0.21, 0.37], [0.12, 0.43, 0.94, 0.71]];
const SECOND_SOURCES: [Rgba; 2] = [[0.33, 0.89, 0.64, 0.16], [0.77, 0.24, 0.41, 0.92]];
const DESTINATIONS: [Rgba; 2] = [[0.27, 0.35, 0.91, 0.76], [0.66, 0.85, 0.19, 0.08]];
const CONSTANT: Rgba = [140.0 / 255.0, 31.0 / 255.0, 178.0 / 255.0, 219.0 / 255.0];

/// A state with fewer pixels can pass on a faulty blender by chance.
const MIN_REFUTING_PIXEL_COUNT: u32 = 64;

/// Whether the state would have failed on a blender that fails its synthetic job.
pub(crate) fn can_refute_model(record: &Record) -> bool {
    record.status.is_success() && has_single_draw_and_target(&record.name) && record.pixels >= MIN_REFUTING_PIXEL_COUNT
}

/// Whether the name describes the whole blend state of the job.
pub(crate) fn has_single_draw_and_target(name: &StateId) -> bool {
    name.targets == 1 && name.draws == 1 && name.is_basic()
}

/// The state that a name describes, and its target's format as the API spells it.
pub(crate) fn build_state(name: &StateId) -> (BlendState, Format) {
    let (format, srgb_write) = name.api.split_srgb(name.format);
    let mut state = BlendState { separate_alpha: name.separate_alpha, srgb_write, ..BlendState::new(name.api) };
    state.targets[0] = name.blend;
    (state, format)
}

/// Builds a job for the named state on two ordinary pixels. A fault that fails it would also fail the state's job.
pub(crate) fn build_synthetic_job(name: &StateId) -> Job {
    let (state, format) = build_state(name);
    let draw = Draw {
        state,
        constant: CONSTANT,
        sources: vec![SOURCES.to_vec()],
        source1: SECOND_SOURCES.to_vec(),
        options: Default::default(),
    };
    build_single_draw_job(name.format, &DESTINATIONS.map(|values| format.encode(values)), draw)
}

/// Builds a job that applies `draw` to one row of pixels, whose initial codes are `destination_codes`.
///
/// Direct3D 9 has no sRGB formats, so there an sRGB `format` becomes its linear format with SRGBWRITEENABLE set.
pub fn build_single_draw_job(format: Format, destination_codes: &[[u32; 4]], mut draw: Draw) -> Job {
    let (format, srgb_write) = draw.state.api.split_srgb(format);
    draw.state.srgb_write = srgb_write;
    let mut bytes = vec![0; destination_codes.len() * format.bytes_per_pixel()];
    for (pixel, &codes) in destination_codes.iter().enumerate() {
        format.write_codes(&mut bytes, pixel, codes);
    }
    Job { width: destination_codes.len() as u32, height: 1, targets: vec![Target { format, bytes }], draws: vec![draw] }
}
