//! Jobs that are submitted to the device together: their API calls, and all their shader inputs in one array.

use blendcheck_oracle::{Draw, DrawKind, Encoding, Format, Job, Rgba};

use crate::pixel_shader::PixelShaderDesc;
use crate::transfer::{decode_samples, get_transfer_format};

/// Jobs of one API, and their sources.
#[derive(Debug)]
pub struct Submission<'a> {
    /// The jobs, in order.
    pub jobs: Vec<PlacedJob<'a>>,
    /// The inputs of all pixel shaders, as consecutive planes. A plane has an element for each pixel of its job.
    pub sources: Vec<Rgba>,
}

/// A job, and the calls that execute it.
#[derive(Debug)]
pub struct PlacedJob<'a> {
    /// The job.
    pub job: &'a Job,
    /// For each target of a multisampled job, its initial contents: one layer per sample. Empty for other jobs.
    pub sample_sources: Vec<SourceRange>,
    /// The clears and draw calls, in order.
    pub calls: Vec<Call<'a>>,
}

/// Consecutive layers in [`Submission::sources`]. A layer holds the planes of one primitive or one sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SourceRange {
    /// The index of the first element.
    pub start: u32,
    /// The number of elements in a layer.
    pub layer_stride: u32,
    /// The number of layers.
    pub layer_count: u32,
}

/// One API call that writes to targets.
#[derive(Debug)]
pub enum Call<'a> {
    /// A clear of one target.
    Clear(ClearCall),
    /// A draw call.
    Draw(DrawCall<'a>),
}

/// A target of a job, and the format through which it is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TargetView {
    /// The index in [`Job::targets`].
    pub target: usize,
    /// The target's format, or the other one of its sRGB and linear pair.
    pub format: Format,
}

/// A clear of one whole target.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ClearCall {
    /// The view to clear.
    pub view: TargetView,
    /// The colour. For an integer format it holds the integers' values, not their bits.
    pub color: Rgba,
}

/// A draw call, with one triangle over the whole surface for each layer of `sources`.
#[derive(Debug)]
pub struct DrawCall<'a> {
    /// The first primitive. The others have the same state, constant and scissor rectangle.
    pub draw: &'a Draw,
    /// The view in each slot, up to the last bound one.
    pub views: Vec<Option<TargetView>>,
    /// The pixel shader.
    pub shader: PixelShaderDesc,
    /// The shader's inputs.
    pub sources: SourceRange,
}

impl<'a> Submission<'a> {
    /// Translates `jobs` to calls, and concatenates their sources.
    pub fn new(jobs: impl IntoIterator<Item = &'a Job>) -> Self {
        let mut sources = Vec::new();
        let jobs = jobs.into_iter().map(|job| PlacedJob::new(job, &mut sources)).collect();
        Self { jobs, sources }
    }
}

impl<'a> PlacedJob<'a> {
    /// Appends the shader inputs of `job` to `sources`.
    fn new(job: &'a Job, sources: &mut Vec<Rgba>) -> Self {
        let mut sample_sources = Vec::new();
        if job.sample_count() > 1 {
            for target in &job.targets {
                let start = sources.len();
                sources.extend(decode_samples(get_transfer_format(job.api(), target.format), &target.bytes));
                sample_sources.push(SourceRange::new(start, sources.len(), job.sample_count()));
            }
        }
        let mut calls = Vec::new();
        for primitives in job.draws.chunk_by(|_, next| next.options.kind == DrawKind::Primitive) {
            if primitives[0].is_clear() {
                calls.extend(iter_clear_calls(job, &primitives[0]).map(Call::Clear));
            } else {
                calls.push(Call::Draw(DrawCall::new(job, primitives, sources)));
            }
        }
        Self { job, sample_sources, calls }
    }

    /// Returns the optimised clear value with which Direct3D 12 creates the target at index `target`.
    ///
    /// A driver may clear differently if the value is absent, equals the clear's colour or differs from it. Each case
    /// applies to about a third of the cleared targets, and depends only on the target's format and its first clear.
    pub fn choose_optimized_clear(&self, target: usize) -> Option<ClearCall> {
        let clear = self.calls.iter().find_map(|call| match call {
            Call::Clear(clear) if clear.view.target == target => Some(*clear),
            _ => None,
        })?;
        let one_bit_count: u32 = clear.color.iter().map(|value| value.to_bits().count_ones()).sum();
        match (one_bit_count + clear.view.format as u32) % 3 {
            0 => None,
            1 => Some(clear),
            _ => Some(ClearCall { color: clear.color.map(|value| if value == 0.0 { 1.0 } else { 0.0 }), ..clear }),
        }
    }
}

impl SourceRange {
    fn new(start: usize, end: usize, layer_count: usize) -> Self {
        let layer_stride = (end - start) / layer_count;
        Self { start: start as u32, layer_stride: layer_stride as u32, layer_count: layer_count as u32 }
    }
}

impl TargetView {
    fn new(job: &Job, draw: &Draw, target: usize) -> Self {
        let format = job.targets[target].format;
        let cast_format = format.cast_srgb().filter(|_| draw.state.bindings[target].is_srgb_cast);
        Self { target, format: cast_format.unwrap_or(format) }
    }
}

impl<'a> DrawCall<'a> {
    /// Appends a layer for each of `primitives` to `sources`.
    fn new(job: &Job, primitives: &'a [Draw], sources: &mut Vec<Rgba>) -> Self {
        let draw = &primitives[0];
        let slots = draw.state.list_slots(job.targets.len());
        let view_count = slots.iter().rposition(|slot| slot.target.is_some()).map_or(0, |last| last + 1);
        let views = slots[..view_count]
            .iter()
            .map(|slot| slot.target.map(|target| TargetView::new(job, draw, target)))
            .collect();
        let shader = PixelShaderDesc::from_draw(job, draw);
        let start = sources.len();
        for primitive in primitives {
            shader.append_planes(job, primitive, sources);
        }
        Self { draw, views, shader, sources: SourceRange::new(start, sources.len(), primitives.len()) }
    }
}

fn iter_clear_calls(job: &Job, clear: &Draw) -> impl Iterator<Item = ClearCall> {
    (0..job.targets.len()).filter(|&target| clear.state.bindings[target].is_bound).map(|target| {
        let view = TargetView::new(job, clear, target);
        let color = clear.sources[target][0].map(|value| match view.format.first_encoding() {
            Encoding::Uint(_) => value.to_bits() as f32,
            Encoding::Sint(_) => value.to_bits().cast_signed() as f32,
            _ => value,
        });
        ClearCall { view, color }
    })
}

/// Returns the number of elements that `job` adds to [`Submission::sources`].
pub(crate) fn count_source_pixels(job: &Job) -> usize {
    let draws = job.draws.iter().filter(|draw| !draw.is_clear());
    let draw_plane_count: usize = draws.map(|draw| PixelShaderDesc::from_draw(job, draw).count_planes()).sum();
    let sample_plane_count = if job.sample_count() > 1 { job.sample_count() * job.targets.len() } else { 0 };
    (draw_plane_count + sample_plane_count) * job.pixels()
}
