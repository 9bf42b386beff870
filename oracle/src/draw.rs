//! One draw or clear of a job, and which samples it covers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{ALPHA, Api, BlendState, raw_bytes};

/// Red, green, blue and alpha. For an integer target each holds the bits of a `u32` or `i32`.
pub type Rgba = [f32; 4];

/// One draw. By default it covers every pixel of every target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Draw {
    /// The blend state.
    pub state: BlendState,
    /// The effective blend constant. Direct3D 9's is a D3DCOLOR, so each value is `k / 255`.
    #[serde(with = "raw_bytes")]
    pub constant: Rgba,
    /// For each target, the shader's output at each pixel.
    #[serde(with = "raw_bytes::Each")]
    pub sources: Vec<Vec<Rgba>>,
    /// The shader's second output at each pixel. Empty unless the state is dual source.
    #[serde(with = "raw_bytes")]
    pub source1: Vec<Rgba>,
    /// The draw's options. A runner gets non-default values only for the [features](crate::Feature) that it declares.
    #[serde(default)]
    pub options: DrawOptions,
}

/// How a runner submits a [`Draw`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DrawKind {
    /// A draw call of its own.
    #[default]
    Draw,
    /// One more primitive in the previous draw call, with the same state, constant and scissor.
    Primitive,
    /// The API's clear of each bound target, to the one colour that its sources hold. It has the result of a draw with
    /// blending off.
    Clear,
}

/// A rectangle of pixels, from the top left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are self-explanatory")]
pub struct Rectangle {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rectangle {
    /// Whether the pixel at `x`, `y` is inside.
    pub const fn contains(self, x: u32, y: u32) -> bool {
        x.wrapping_sub(self.x) < self.width && y.wrapping_sub(self.y) < self.height
    }
}

/// The parts of a draw that are neither blend state nor colours.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DrawOptions {
    /// How the draw is submitted.
    pub kind: DrawKind,
    /// The runner must not set the constant. [`Draw::constant`] is then the previous draw's, or the API's default.
    pub inherits_constant: bool,
    /// The targets' width and height, where they differ from the job's. The job's pixels, both destinations and shader
    /// outputs, then repeat as tiles from the top left. It is the same in every draw.
    pub surface_size: Option<[u32; 2]>,
    /// The scissor rectangle, which lies inside the surface.
    pub scissor: Option<Rectangle>,
    /// SV_Coverage at each pixel. Empty if the shader does not write it.
    #[serde(with = "raw_bytes")]
    pub shader_coverage: Vec<u32>,
    /// Not 0 at each pixel that the shader discards. Empty if the shader has no discard.
    #[serde(with = "raw_bytes")]
    pub discards: Vec<u8>,
    /// Set by [`Job::select_pixels`](crate::Job::select_pixels). A runner never gets it.
    pub selection: Option<SampleSelection>,
    /// Set in the last draw by [`Job::set_expected_outputs`](crate::Job::set_expected_outputs). A runner never gets it.
    #[serde(default, with = "raw_bytes::Each")]
    pub expected_outputs: Vec<Vec<u8>>,
}

/// Maps each pixel of a job to one sample of another job's surface.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SampleSelection {
    /// That surface's width and height.
    pub surface_size: [u32; 2],
    /// For each pixel, the sample's index in a target's output: by sample, then row, then column.
    #[serde(with = "raw_bytes")]
    pub indices: Arc<[u32]>,
    /// Not 0 where the device's alpha-to-coverage kept the sample. Empty for the reference's choice.
    #[serde(with = "raw_bytes")]
    pub alpha_coverage: Vec<u8>,
}

/// A sample's position in a surface.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are self-explanatory")]
pub struct SampleLocation {
    pub x: u32,
    pub y: u32,
    pub sample: u32,
}

impl SampleLocation {
    /// The location of the sample at `index` in the output of a surface of `width` by `height` pixels.
    pub const fn from_index(index: u32, [width, height]: [u32; 2]) -> Self {
        Self { x: index % width, y: index / width % height, sample: index / width / height }
    }
}

impl Draw {
    /// The blend constant of every API before it is set.
    pub const DEFAULT_CONSTANT: Rgba = [1.0; 4];

    /// A draw to one target with the APIs' default constant, all ones.
    pub fn new(state: BlendState, source: Vec<Rgba>) -> Self {
        let (constant, options) = (Self::DEFAULT_CONSTANT, DrawOptions::default());
        Self { state, constant, sources: vec![source], source1: Vec::new(), options }
    }

    /// A clear of each target that has a colour in `colors`, in a job of `pixel_count` pixels.
    pub fn from_clear_colors(api: Api, sample_count: u8, colors: &[Option<Rgba>], pixel_count: usize) -> Self {
        let mut clear = Self::new(BlendState { sample_count, ..BlendState::new(api) }, Vec::new());
        for (binding, color) in clear.state.bindings.iter_mut().zip(colors) {
            binding.is_bound = color.is_some();
        }
        clear.sources = colors.iter().map(|color| vec![color.unwrap_or_default(); pixel_count]).collect();
        clear.options.kind = DrawKind::Clear;
        clear
    }

    /// Whether the draw is a clear.
    pub fn is_clear(&self) -> bool {
        self.options.kind == DrawKind::Clear
    }

    /// Whether alpha-to-coverage acts. A shader that writes its own coverage turns it off (FS 17.18).
    pub const fn uses_alpha_to_coverage(&self) -> bool {
        self.state.alpha_to_coverage && self.options.shader_coverage.is_empty()
    }

    /// The sample that the pixel at index `pixel` of a [flat](crate::Job::is_flat) job stands for, if it is a selection.
    pub fn find_location(&self, pixel: usize) -> Option<SampleLocation> {
        let selection = self.options.selection.as_ref()?;
        Some(SampleLocation::from_index(selection.indices[pixel], selection.surface_size))
    }

    /// For each pixel of a [flat](crate::Job::is_flat) job, why the draw does not cover it. Empty if it covers all.
    pub fn compute_coverage(&self) -> Vec<Option<Uncovered>> {
        let DrawOptions { scissor, shader_coverage, discards, selection, .. } = &self.options;
        let sample_mask = self.state.get_effective_sample_mask();
        let has_pixel_data = !shader_coverage.is_empty() || !discards.is_empty();
        if sample_mask == u32::MAX && scissor.is_none() && !has_pixel_data && !self.state.alpha_to_coverage {
            return Vec::new();
        }
        let alphas = self.find_coverage_alphas();
        let chosen_coverage = selection.as_ref().map_or(&[][..], |selection| &selection.alpha_coverage);
        let find_cause = |pixel: usize| {
            let SampleLocation { x, y, sample } = self.find_location(pixel).unwrap_or_default();
            let is_kept_by_alpha = |alphas: &[Rgba]| match chosen_coverage.get(pixel) {
                Some(&is_kept) => is_kept != 0,
                None => self.state.reference_keeps_sample(alphas[pixel][ALPHA], sample),
            };
            let tests = [
                (Uncovered::Scissor, scissor.is_none_or(|scissor| scissor.contains(x, y))),
                (Uncovered::Discard, discards.get(pixel).is_none_or(|&discard| discard == 0)),
                (Uncovered::SampleMask, sample_mask >> sample & 1 == 1),
                (Uncovered::ShaderCoverage, shader_coverage.get(pixel).is_none_or(|mask| mask >> sample & 1 == 1)),
                (Uncovered::AlphaToCoverage, alphas.is_none_or(is_kept_by_alpha)),
            ];
            tests.into_iter().find(|(_, passes)| !passes).map(|(cause, _)| cause)
        };
        (0..self.sources[0].len()).map(find_cause).collect()
    }

    /// The shader output whose alpha sets the coverage, if alpha-to-coverage acts.
    pub(crate) fn find_coverage_alphas(&self) -> Option<&[Rgba]> {
        let target = self.uses_alpha_to_coverage().then(|| self.state.find_first_output(self.sources.len()))??;
        Some(&self.sources[target])
    }
}

/// The reason that a draw does not cover a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum Uncovered {
    #[error("outside the scissor rectangle")]
    Scissor,
    #[error("discarded by the shader")]
    Discard,
    #[error("not in the sample mask")]
    SampleMask,
    #[error("not in the shader's coverage output")]
    ShaderCoverage,
    #[error("removed by alpha-to-coverage")]
    AlphaToCoverage,
}
