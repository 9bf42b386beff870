//! The additional fields of an extended `JOB ` message: one that is multisampled or uses a feature.
//!
//! Only a runner that declares such jobs receives them, so every other job keeps the layout of the first release.

use std::io::Read;

use blendcheck_oracle::{Binding, BlendState, Draw, DrawKind, DrawOptions, Features, Format, Job, LogicOp, Rectangle};

use super::message::{Body, find_table_index, pack_flags, write_words};
use super::{Error, check_condition};

/// The draw kinds, in order of their numbers on the wire.
const DRAW_KINDS: [DrawKind; 3] = [DrawKind::Draw, DrawKind::Primitive, DrawKind::Clear];

/// Returns true if `job` needs the additional fields. An integer format alone does not.
pub(super) fn is_extended(job: &Job) -> bool {
    job.sample_count() > 1 || !job.list_features().is_empty()
}

/// The fields that all draws of a job share. They are sent once.
#[derive(Debug, Clone, Copy)]
pub(super) struct SurfaceFields {
    /// Sent so that a runner can compare it with its declaration without inspecting the draws.
    features: Features,
    sample_count: u8,
    tiled_size: Option<[u32; 2]>,
}

impl SurfaceFields {
    /// Checks that these fields describe `job`, whose shape must be valid.
    pub(super) fn check_job(self, job: &Job) -> Result<(), Error> {
        check_condition(is_extended(job), || "a job with one sample and no features has the extended flag".into())?;
        let (expected, actual) = (job.list_features().bits(), self.features.bits());
        check_condition(actual == expected, || {
            format!("job features: expected {expected:#x}, which its draws use, got {actual:#x}")
        })
    }
}

pub(super) fn write_surface_fields(out: &mut Vec<u8>, job: &Job) {
    let [width, height] = job.draws[0].options.surface_size.unwrap_or_default();
    write_words(out, &[job.list_features().bits(), job.sample_count() as u32, width, height]);
}

/// Reads the surface fields of a job whose own width and height are `tile_size`, and checks the surface's limits.
pub(super) fn read_surface_fields(
    body: &mut Body<impl Read>,
    tile_size: [u32; 2],
    formats: &[Format],
    draw_count: usize,
) -> Result<SurfaceFields, Error> {
    let features = body.read_features()?;
    let sample_count = body.read_byte("sample count")?;
    let tiled_size = Some(body.read_value::<[u32; 2]>()?).filter(|&size| size != [0, 0]);
    let bytes_per_sample = formats.iter().map(|format| format.bytes_per_pixel()).sum();
    let surface_size = tiled_size.unwrap_or(tile_size);
    Job::check_surface_size(surface_size, sample_count, bytes_per_sample, formats.len() * draw_count)?;
    Ok(SurfaceFields { features, sample_count, tiled_size })
}

pub(super) fn write_draw_fields(out: &mut Vec<u8>, Draw { state, options, .. }: &Draw) {
    let flags = pack_flags([
        state.alpha_to_coverage,
        options.inherits_constant,
        options.scissor.is_some(),
        !options.shader_coverage.is_empty(),
        !options.discards.is_empty(),
    ]);
    write_words(out, &[flags, find_table_index(&DRAW_KINDS, options.kind), state.sample_mask]);
    write_words(out, &options.scissor.map_or([0; 4], |Rectangle { x, y, width, height }| [x, y, width, height]));
    for entry in state.targets {
        write_words(out, &[entry.logic_op.is_some().into(), entry.logic_op.map_or(0, LogicOp::number)]);
    }
    for Binding { is_bound, slot, output_components, is_srgb_cast } in state.bindings {
        write_words(out, &[is_bound.into(), slot.into(), output_components.into(), is_srgb_cast.into()]);
    }
    write_words(out, &options.shader_coverage);
    // One word per pixel keeps the floats of the next draw aligned.
    options.discards.iter().for_each(|&discard| write_words(out, &[discard.into()]));
}

/// Reads a draw's additional fields into `draw`.
pub(super) fn read_draw_fields(
    body: &mut Body<impl Read>,
    surface: SurfaceFields,
    draw: &mut Draw,
) -> Result<(), Error> {
    let [alpha_to_coverage, inherits_constant, has_scissor, has_shader_coverage, has_discards] =
        body.read_flags("extended draw flags")?;
    let kind = body.read_table_item("draw kind", &DRAW_KINDS)?;
    let sample_mask = body.read_word()?;
    draw.state = BlendState { sample_count: surface.sample_count, sample_mask, alpha_to_coverage, ..draw.state };
    let scissor @ [x, y, width, height]: [u32; 4] = body.read_value()?;
    check_condition(has_scissor || scissor == [0; 4], || {
        format!("expected a scissor rectangle of zeros in a draw without the scissor flag, got {scissor:?}")
    })?;
    for entry in &mut draw.state.targets {
        entry.logic_op = read_logic_op(body)?;
    }
    for binding in &mut draw.state.bindings {
        *binding = read_binding(body)?;
    }
    let pixel_count = draw.sources[0].len();
    let shader_coverage = body.read_values(if has_shader_coverage { pixel_count } else { 0 })?;
    let discard_count = if has_discards { pixel_count } else { 0 };
    let discards = (0..discard_count).map(|_| body.read_byte("discard value")).collect::<Result<_, _>>()?;
    draw.options = DrawOptions {
        kind,
        inherits_constant,
        surface_size: surface.tiled_size,
        scissor: has_scissor.then_some(Rectangle { x, y, width, height }),
        shader_coverage,
        discards,
        ..DrawOptions::default()
    };
    Ok(())
}

fn read_logic_op(body: &mut Body<impl Read>) -> Result<Option<LogicOp>, Error> {
    let [is_enabled] = body.read_flags("logic op enable")?;
    let op = body.read_enum("logic op", LogicOp::from_number)?;
    Ok(is_enabled.then_some(op))
}

/// [`Job::check_shape`] checks the ranges of the slot and the component count.
fn read_binding(body: &mut Body<impl Read>) -> Result<Binding, Error> {
    let [is_bound] = body.read_flags("bound flag")?;
    let (slot, output_components) = (body.read_byte("slot")?, body.read_byte("output component count")?);
    let [is_srgb_cast] = body.read_flags("sRGB cast flag")?;
    Ok(Binding { is_bound, slot, output_components, is_srgb_cast })
}
