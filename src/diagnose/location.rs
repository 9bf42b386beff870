//! Predicates on where a sample lies in its surface, and on why a draw does not cover it.

use blendcheck_oracle::{DrawTrace, Job, SampleLocation, Uncovered};

/// The position and coverage of one pixel of a flat job.
#[derive(Clone, Copy)]
pub(super) struct SampleContext<'a> {
    /// The pixel's position, with the surface's size. `None` unless the job is a selection.
    location: Option<(SampleLocation, [u32; 2])>,
    /// The traces of the draws that are not clears.
    traces: &'a [DrawTrace],
}

impl<'a> SampleContext<'a> {
    pub(super) fn new(job: &Job, pixel: usize, traces: &'a [DrawTrace]) -> Self {
        let surface_size = job.draws[0].options.selection.as_ref().map(|selection| selection.surface_size);
        Self { location: job.draws[0].find_location(pixel).zip(surface_size), traces }
    }

    fn is_uncovered_by(self, cause: Uncovered) -> bool {
        self.traces.iter().any(|trace| trace.uncovered == Some(cause))
    }

    fn matches_location(self, test: impl Fn(SampleLocation, [u32; 2]) -> bool) -> bool {
        self.location.is_some_and(|(location, size)| test(location, size))
    }
}

type LocationPredicate = fn(SampleContext<'_>) -> bool;

/// Each predicate with its description. If two fit equally well, the earlier one is reported, so narrower ones are first.
pub(super) const LOCATION_PREDICATES: &[(&str, LocationPredicate)] = &[
    ("the pixel is outside the scissor rectangle", |sample| sample.is_uncovered_by(Uncovered::Scissor)),
    ("the pixel is discarded", |sample| sample.is_uncovered_by(Uncovered::Discard)),
    ("the sample is not in the sample mask", |sample| sample.is_uncovered_by(Uncovered::SampleMask)),
    ("the sample is not in the shader's coverage", |sample| sample.is_uncovered_by(Uncovered::ShaderCoverage)),
    ("alpha-to-coverage removes the sample", |sample| sample.is_uncovered_by(Uncovered::AlphaToCoverage)),
    ("the sample is 1", is_sample::<1>),
    ("the sample is 2", is_sample::<2>),
    ("the sample is 3", is_sample::<3>),
    ("the sample is 4", is_sample::<4>),
    ("the sample is 5", is_sample::<5>),
    ("the sample is 6", is_sample::<6>),
    ("the sample is 7", is_sample::<7>),
    ("the sample is 4 or above", |sample| sample.matches_location(|location, _| location.sample >= 4)),
    ("the sample is odd", |sample| sample.matches_location(|location, _| location.sample % 2 == 1)),
    ("the sample is 2 or above", |sample| sample.matches_location(|location, _| location.sample >= 2)),
    ("the sample is not 0", |sample| sample.matches_location(|location, _| location.sample > 0)),
    ("the sample is 0", is_sample::<0>),
    ("the pixel is in the last column", |sample| {
        sample.matches_location(|location, [width, _]| location.x + 1 == width)
    }),
    ("the pixel is in the last row", |sample| {
        sample.matches_location(|location, [_, height]| height > 1 && location.y + 1 == height)
    }),
    ("x >= 2048", is_x_at_least::<2048>),
    ("y >= 2048", is_y_at_least::<2048>),
    ("x >= 1024", is_x_at_least::<1024>),
    ("y >= 1024", is_y_at_least::<1024>),
    ("x >= 512", is_x_at_least::<512>),
    ("y >= 512", is_y_at_least::<512>),
    ("x >= 256", is_x_at_least::<256>),
    ("y >= 256", is_y_at_least::<256>),
    ("x >= 128", is_x_at_least::<128>),
    ("y >= 128", is_y_at_least::<128>),
    ("x >= 64", is_x_at_least::<64>),
    ("y >= 64", is_y_at_least::<64>),
];

fn is_sample<const INDEX: u32>(sample: SampleContext<'_>) -> bool {
    sample.matches_location(|location, _| location.sample == INDEX)
}

fn is_x_at_least<const MINIMUM: u32>(sample: SampleContext<'_>) -> bool {
    sample.matches_location(|location, _| location.x >= MINIMUM)
}

fn is_y_at_least<const MINIMUM: u32>(sample: SampleContext<'_>) -> bool {
    sample.matches_location(|location, _| location.y >= MINIMUM)
}
