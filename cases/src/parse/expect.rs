//! Checks `expect` and `expect_codes` against the oracle's reference result.

use std::array;
use std::sync::Arc;

use approx::abs_diff_eq;
use blendcheck_oracle::{CHANNEL_NAMES, Encoding, Format, Job, Profile, reference};
use itertools::{Itertools, iproduct};

use super::job_limits::iter_layouts;
use crate::axis::Key;
use crate::case::Case;
use crate::inputs::{Color, Colors, Layout, select_sample_item};
use crate::number::{format_float, get_source_encodings};
use crate::reader::{ErrorSink, Span, SpannedError};
use crate::{State, limits};

pub(super) struct Expectation {
    pub(super) pixel: usize,
    /// Indexed by [`select_sample_item`].
    pub(super) colors: Colors,
    pub(super) tolerance: Option<f32>,
    pub(super) span: Span,
}

/// Reports each expectation that fails, with the first state in which it fails.
pub(super) fn check_expectations(case: &Arc<Case>, expectations: &[Expectation], errors: &ErrorSink) {
    let Some(first) = expectations.first() else { return };
    let blend_count = count_max_blends(case);
    if blend_count > limits::MAX_EXPECT_BLENDS {
        let message = format!(
            "checking `expect` needs {blend_count} blends, more than the limit of {}",
            limits::MAX_EXPECT_BLENDS
        );
        return errors.report(SpannedError::new(
            first.span.clone(),
            message,
            "move the pixels with `expect` to a smaller case",
        ));
    }
    let mut passing = expectations.iter().collect_vec();
    for state in case.build_groups().iter().flat_map(|group| group.states()).filter(|state| state.invalid.is_none()) {
        let job = state.job(0);
        let outputs = compute_tile_outputs(&job);
        passing.retain(|expectation| {
            !errors.is_full() && errors.report_if_error(expectation.check_outputs(&state, &job, &outputs)).is_some()
        });
    }
}

fn count_max_blends(case: &Case) -> u64 {
    let config = &case.config;
    let state_count = case.expansion.iter_group_indices().count() as u64
        * u64::from(case.expansion.step_count * case.inputs.part_count());
    let sample_count = config.find_max_count(Key::SAMPLE_COUNT, 0);
    let is_resolved = sample_count > 1 && !config.api.rules().can_read_samples;
    let count_pixels =
        |layout: Layout| if is_resolved { layout.surface_size.iter().product() } else { layout.count_tile_pixels() };
    let pixel_count = iter_layouts(config, &case.inputs).map(count_pixels).max().unwrap_or_default();
    state_count * (pixel_count * sample_count * config.target_count * config.count_max_primitives().max(1)) as u64
}

fn count_output_images(job: &Job) -> usize {
    if job.is_resolved() { 1 } else { job.sample_count() }
}

/// Each target's reference result in the top-left tile, by sample and then pixel. Coordinates outside the surface are
/// clamped to it.
fn compute_tile_outputs(job: &Job) -> Vec<Vec<u8>> {
    let [width, height] = job.surface_size().map(|side| side as usize);
    let indices = iproduct!(0..count_output_images(job), 0..job.height as usize, 0..job.width as usize)
        .map(|(sample, y, x)| (sample * height + y.min(height - 1)) * width + x.min(width - 1))
        .collect_vec();
    if !job.is_resolved() {
        return reference(&job.select_pixels(&indices), Profile::D3d12);
    }
    let outputs = job.iter_formats().zip(reference(job, Profile::D3d12));
    outputs.map(|(format, bytes)| format.copy_pixels(&bytes, &indices)).collect()
}

impl Expectation {
    fn check_outputs(&self, state: &State, job: &Job, outputs: &[Vec<u8>]) -> Result<(), SpannedError> {
        let ([width, height], pixel) = (job.surface_size(), self.pixel as u32);
        if pixel % job.width >= width || pixel / job.width >= height {
            let message = format!("this pixel is outside the {width} x {height} target");
            return Err(SpannedError::new(self.span.clone(), message, "use a greater `width` or `height`"));
        }
        let (target_count, image_count) = (job.targets.len(), count_output_images(job));
        for ((target, format), sample) in iproduct!(job.iter_formats().enumerate(), 0..image_count) {
            let expected =
                select_sample_item(&self.colors.0, target, target_count, sample).expect("the list has a colour");
            let codes = format.read_codes(&outputs[target], sample * job.pixels() + self.pixel);
            let is_defined =
                |index| job.draws.iter().all(|draw| draw.state.find_undefined_reason(target, format, index).is_none());
            let mismatches = format.iter_stored_channels().filter(|&(index, channel)| {
                !self.matches_code(expected, format, index, channel.encoding, codes[index]) && is_defined(index)
            });
            let mismatches = mismatches.map(|(index, _)| CHANNEL_NAMES[index]).join(", ");
            if !mismatches.is_empty() {
                let of_sample = if image_count > 1 { format!(" of sample {sample}") } else { String::new() };
                let of_target = if target_count > 1 { format!(" of target {target}") } else { String::new() };
                let message =
                    format!("the reference result differs in {mismatches}{of_sample}{of_target}, for {}", state.id);
                let values = format_values(format, codes).join(", ");
                let help =
                    format!("the reference is [{values}], or {codes:?} as codes; `blendcheck explain` shows why");
                return Err(SpannedError::new(self.span.clone(), message, help));
            }
        }
        Ok(())
    }

    /// Whether `code` is the `expected` value of the channel at `index`. An integer target has no tolerance.
    fn matches_code(&self, expected: Color, format: Format, index: usize, encoding: Encoding, code: u32) -> bool {
        let expected_value = expected.to_values(format)[index];
        let is_approximate = !matches!(expected, Color::Codes(_)) && !format.is_integer() && expected_value.is_finite();
        match self.tolerance.filter(|_| is_approximate) {
            Some(tolerance) => abs_diff_eq!(
                expected_value,
                get_source_encodings(format.to_linear())[index].decode(code),
                epsilon = tolerance
            ),
            None => encoding.measure_distance(code, expected.to_codes(format)[index]) == 0,
        }
    }
}

fn format_values(format: Format, codes: [u32; 4]) -> [String; 4] {
    if !format.is_integer() {
        return format.to_linear().decode(codes).map(format_float);
    }
    let encodings = get_source_encodings(format);
    array::from_fn(|index| encodings[index].read_integer(encodings[index].widen_integer(codes[index])).to_string())
}
