//! A job's limits, and the checks that its parts are consistent.

use itertools::Itertools;

use crate::{Binding, BlendState, Draw, DrawKind, DrawOptions, Job, MAX_TARGETS, Rgba};

/// A job whose parts are inconsistent, or that exceeds a limit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("malformed job: {0}")]
pub struct MalformedJob(pub String);

impl Job {
    /// The greatest `width` and `height`: what every supported API guarantees.
    pub const MAX_SIDE: u32 = 2048;
    /// The greatest side of a [tiled surface](DrawOptions::surface_size).
    pub const MAX_SURFACE_SIDE: u32 = 4096;
    /// The maximum number of bytes in all targets of a surface.
    pub const MAX_SURFACE_BYTES: usize = 256 << 20;
    /// The maximum number of samples that a job blends: surface samples × targets × draws.
    pub const MAX_BLENDED_SAMPLES: usize = 1 << 27;
    /// The maximum number of draws.
    pub const MAX_DRAWS: usize = 256;
    /// The maximum number of draws with alpha-to-coverage. Each doubles the coverage choices that the oracle tries.
    pub const MAX_ALPHA_TO_COVERAGE_DRAWS: usize = 4;
    /// The maximum number of source pixels: width × height × targets × draws.
    pub const MAX_SOURCE_PIXELS: usize = 1 << 20;
    /// The sample counts that a job may have.
    pub const SAMPLE_COUNTS: [u8; 4] = [1, 2, 4, 8];

    /// Whether a job of these dimensions is within the limits. Call it before allocating one.
    pub fn check_size(width: u32, height: u32, targets: usize, draws: usize) -> Result<(), MalformedJob> {
        check_count("columns", width as usize, Self::MAX_SIDE as usize)?;
        check_count("rows", height as usize, Self::MAX_SIDE as usize)?;
        check_count("targets", targets, MAX_TARGETS)?;
        check_count("draws", draws, Self::MAX_DRAWS)?;
        let source_pixels = (width as usize * height as usize).saturating_mul(targets * draws);
        check_count("source pixels", source_pixels, Self::MAX_SOURCE_PIXELS)
    }

    /// Whether a surface is within the limits. `bytes_per_sample` is the sum over the targets, and `blends_per_sample`
    /// is targets × draws.
    pub fn check_surface_size(
        [width, height]: [u32; 2],
        sample_count: u8,
        bytes_per_sample: usize,
        blends_per_sample: usize,
    ) -> Result<(), MalformedJob> {
        check_count("surface columns", width as usize, Self::MAX_SURFACE_SIDE as usize)?;
        check_count("surface rows", height as usize, Self::MAX_SURFACE_SIDE as usize)?;
        check_condition(Self::SAMPLE_COUNTS.contains(&sample_count), || {
            format!("expected a sample count of 1, 2, 4 or 8, found {sample_count}")
        })?;
        let samples = width as usize * height as usize * usize::from(sample_count);
        check_count("bytes in the targets", samples.saturating_mul(bytes_per_sample), Self::MAX_SURFACE_BYTES)?;
        check_count("blended samples", samples.saturating_mul(blends_per_sample), Self::MAX_BLENDED_SAMPLES)
    }

    /// Whether every buffer has the size that the job implies. The oracle and the runners may panic otherwise.
    pub fn check_shape(&self) -> Result<(), MalformedJob> {
        let (target_count, draw_count) = (self.targets.len(), self.draws.len());
        check_count("draws", draw_count, Self::MAX_DRAWS)?;
        let [width, height] = if self.is_selection() { [1, 1] } else { [self.width, self.height] };
        Self::check_size(width, height, target_count, draw_count)?;
        let bytes_per_sample = self.iter_formats().map(|format| format.bytes_per_pixel()).sum();
        let surface_size = self.draws[0].options.surface_size.unwrap_or([width, height]);
        let sample_count = self.draws[0].state.sample_count;
        Self::check_surface_size(surface_size, sample_count, bytes_per_sample, target_count * draw_count)?;
        self.check_target_sizes(self.targets.iter().map(|target| &target.bytes), self.count_input_samples())?;
        self.get_expected_outputs().map_or(Ok(()), |expected| self.check_outputs(expected.iter()))?;
        let alpha_to_coverage_count = self.draws.iter().filter(|draw| draw.uses_alpha_to_coverage()).count();
        check_condition(alpha_to_coverage_count <= Self::MAX_ALPHA_TO_COVERAGE_DRAWS, || {
            let limit = Self::MAX_ALPHA_TO_COVERAGE_DRAWS;
            format!("expected at most {limit} draws with alpha-to-coverage, found {alpha_to_coverage_count}")
        })?;
        let mut constant = Draw::DEFAULT_CONSTANT;
        for (index, draw) in self.draws.iter().enumerate() {
            let previous = index.checked_sub(1).map(|previous| &self.draws[previous]);
            let problem = self.find_buffer_problem(draw).or_else(|| self.find_option_problem(draw, previous, constant));
            check_condition(problem.is_none(), || format!("draw {index}: {}", problem.unwrap_or_default()))?;
            constant = if draw.is_clear() { constant } else { draw.constant };
        }
        Ok(())
    }

    /// Whether `outputs` holds the right number of bytes for each target.
    pub fn check_outputs<'a>(&self, outputs: impl ExactSizeIterator<Item = &'a Vec<u8>>) -> Result<(), MalformedJob> {
        self.check_target_sizes(outputs, self.count_output_samples())
    }

    fn check_target_sizes<'a>(
        &self,
        buffers: impl ExactSizeIterator<Item = &'a Vec<u8>>,
        pixel_count: usize,
    ) -> Result<(), MalformedJob> {
        let count = buffers.len();
        check_condition(count == self.targets.len(), || {
            format!("{count} targets where {} belong", self.targets.len())
        })?;
        self.iter_formats().zip(buffers).enumerate().try_for_each(|(index, (format, bytes))| {
            let size = pixel_count * format.bytes_per_pixel();
            check_condition(bytes.len() == size, || {
                format!("target {index} has {} bytes where {size} belong", bytes.len())
            })
        })
    }

    fn find_buffer_problem(&self, draw: &Draw) -> Option<&'static str> {
        let (options, pixel_count) = (&draw.options, self.pixels());
        let is_optional_buffer = |len: usize| len == 0 || len == pixel_count;
        let has_all_sources =
            draw.sources.len() == self.targets.len() && draw.sources.iter().all(|source| source.len() == pixel_count);
        let has_source1 = draw.source1.len() == pixel_count || draw.source1.is_empty() && !draw.state.is_dual_source();
        let is_selection_whole = options.selection.as_ref().is_none_or(|selection| {
            let samples =
                selection.surface_size.iter().fold(self.sample_count() as u64, |count, &side| count * u64::from(side));
            selection.indices.len() == pixel_count
                && selection.indices.iter().all(|&index| u64::from(index) < samples)
                && is_optional_buffer(selection.alpha_coverage.len())
        });
        find_first_failed([
            (has_all_sources, "a source is missing for some target or pixel"),
            (has_source1, "the second source does not cover every pixel"),
            (is_optional_buffer(options.shader_coverage.len()), "the shader's coverage does not cover every pixel"),
            (is_optional_buffer(options.discards.len()), "the discard flags do not cover every pixel"),
            (is_selection_whole && options.selection.is_some() == self.is_selection(), "the selection is incomplete"),
        ])
    }

    /// `constant` is the blend constant before the draw.
    fn find_option_problem(&self, draw: &Draw, previous: Option<&Draw>, constant: Rgba) -> Option<&'static str> {
        let (Draw { state, options, .. }, first) = (draw, &self.draws[0]);
        let [width, height] =
            options.selection.as_ref().map_or(self.surface_size(), |selection| selection.surface_size);
        let is_scissor_inside = options.scissor.is_none_or(|scissor| {
            scissor.x.saturating_add(scissor.width) <= width && scissor.y.saturating_add(scissor.height) <= height
        });
        let is_in_range = |binding: &Binding| usize::from(binding.slot) < MAX_TARGETS && binding.output_components <= 4;
        let is_constant_in_force =
            !options.inherits_constant || draw.constant.map(f32::to_bits) == constant.map(f32::to_bits);
        let is_primitive_valid =
            options.kind != DrawKind::Primitive || previous.is_some_and(|previous| can_share_draw_call(previous, draw));
        find_first_failed([
            (state.api == first.state.api, "its API differs from the first draw's"),
            (state.sample_count == first.state.sample_count, "its sample count differs from the first draw's"),
            (options.surface_size == first.options.surface_size, "its surface size differs from the first draw's"),
            (is_scissor_inside, "the scissor rectangle is not inside the surface"),
            (state.bindings.iter().all(is_in_range), "a binding has a slot above 7 or more than 4 components"),
            (is_constant_in_force, "it does not set the constant, and its constant is not the one in force"),
            (is_primitive_valid, "a further primitive must have the previous draw's state, constant and options"),
            (!draw.is_clear() || is_plain_clear(draw), "a clear must have one colour a target, and no other state"),
        ])
    }
}

fn can_share_draw_call(previous: &Draw, draw: &Draw) -> bool {
    let describe_call = |Draw { state, constant, source1, options, .. }: &Draw| {
        let shader_features = [source1.is_empty(), options.shader_coverage.is_empty(), options.discards.is_empty()];
        (*state, constant.map(f32::to_bits), options.scissor, shader_features)
    };
    !previous.is_clear() && describe_call(previous) == describe_call(draw)
}

fn is_plain_clear(Draw { state, sources, options, .. }: &Draw) -> bool {
    let mut expected_state = BlendState { sample_count: state.sample_count, ..BlendState::new(state.api) };
    for (expected, binding) in expected_state.bindings.iter_mut().zip(state.bindings) {
        (expected.is_bound, expected.is_srgb_cast) = (binding.is_bound, binding.is_srgb_cast);
    }
    let DrawOptions { scissor, shader_coverage, discards, inherits_constant, .. } = options;
    *state == expected_state
        && (scissor.is_none() && shader_coverage.is_empty() && discards.is_empty() && !inherits_constant)
        && sources.iter().all(|source| source.iter().map(|color| color.map(f32::to_bits)).all_equal())
}

/// The message of the first `(condition, message)` whose condition is false.
fn find_first_failed<const N: usize>(checks: [(bool, &'static str); N]) -> Option<&'static str> {
    checks.into_iter().find(|(holds, _)| !holds).map(|(_, message)| message)
}

fn check_count(name: &str, count: usize, limit: usize) -> Result<(), MalformedJob> {
    check_condition((1..=limit).contains(&count), || format!("{count} {name}, outside 1 to {limit}"))
}

fn check_condition(holds: bool, describe_problem: impl FnOnce() -> String) -> Result<(), MalformedJob> {
    if holds { Ok(()) } else { Err(MalformedJob(describe_problem())) }
}
