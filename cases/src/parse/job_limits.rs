//! Checks that every job of a case is within the limits of [`Job`], from the greatest value of each list.

use blendcheck_oracle::{Job, Rectangle, StateField};
use itertools::{Itertools, iproduct};

use super::axes::SpannedConfig;
use crate::axis::{Key, Value};
use crate::case_config::CaseConfig;
use crate::inputs::{Inputs, Layout};
use crate::reader::{Span, SpannedError};

/// Iterates over the layout of each combination of `width` and `height`.
pub(super) fn iter_layouts<'a>(config: &CaseConfig, inputs: &'a Inputs) -> impl Iterator<Item = Layout> + use<'a> {
    let [widths, heights] = [Key::Width, Key::Height].map(|key| {
        config.get_values(key, 0, 0).iter().map(|value| value.as_count()).pad_using(1, |_| None).collect_vec()
    });
    iproduct!(widths, heights).map(|(width, height)| inputs.compute_layout(width, height))
}

/// Returns the first exceeded limit. `case_span` is the case's header.
pub(super) fn check_job_limits(
    spanned_config: &SpannedConfig,
    inputs: &Inputs,
    case_span: &Span,
) -> Result<(), SpannedError> {
    let config = &spanned_config.config;
    let make_error = |message: String, help: &str| SpannedError::new(case_span.clone(), message, help);
    let draw_count = config.count_max_primitives() + count_max_clears(config);
    check_empty_draws(config, case_span)?;
    let (count, limit) = (count_max_alpha_to_coverage_draws(config), Job::MAX_ALPHA_TO_COVERAGE_DRAWS);
    if count > limit {
        let message =
            format!("expected at most {limit} draws or primitives with `alpha_to_coverage_enable`, found {count}");
        return Err(make_error(message, "split the case, or enable it in fewer draws"));
    }
    let sample_count = config.find_max_count(Key::SAMPLE_COUNT, 0) as u8;
    let find_max_bytes = |target| config.iter_target_formats(target).map(|format| format.bytes_per_pixel()).max();
    let bytes_per_sample = (0..config.target_count).map(|target| find_max_bytes(target).unwrap_or(4)).sum();
    let mut min_size = [u32::MAX; 2];
    for layout in iter_layouts(config, inputs) {
        let [[tile_width, tile_height], size @ [width, height]] =
            [layout.tile_size, layout.surface_size].map(|size| size.map(|side| side as u32));
        let required_count = inputs.count_required_pixels();
        if required_count > layout.count_tile_pixels() {
            let message =
                format!("the case has {required_count} pixels, more than its {width} x {height} target holds");
            return Err(make_error(message, "use a greater `width` or `height`"));
        }
        let blends_per_sample = config.target_count * draw_count;
        Job::check_size(tile_width, tile_height, config.target_count, draw_count)
            .and_then(|()| Job::check_surface_size(size, sample_count, bytes_per_sample, blends_per_sample))
            .map_err(|error| {
                let help = "use fewer pixels, samples, targets, draws or primitives, or another `width` or `height`";
                make_error(format!("the job exceeds a limit: {}", error.0), help)
            })?;
        min_size = [min_size[0].min(width), min_size[1].min(height)];
    }
    check_scissors(spanned_config, min_size)
}

fn count_max_clears(config: &CaseConfig) -> usize {
    let has_clear = |draw| (0..config.target_count).any(|target| config.find_clear_axis(draw, target).is_some());
    (0..=config.last_draw_index()).filter(|&draw| has_clear(draw)).count()
}

fn count_max_alpha_to_coverage_draws(config: &CaseConfig) -> usize {
    let can_use_alpha_to_coverage = |draw| {
        let coverage_values = config.get_values(Key::ShaderCoverage, draw, 0);
        config.get_values(Key::Field(StateField::AlphaToCoverage), draw, 0).contains(&Value::TRUE)
            && (coverage_values.is_empty() || coverage_values.contains(&Value::FALSE))
    };
    let draws = config.draws.iter().filter(|&&draw| can_use_alpha_to_coverage(draw));
    draws.map(|&draw| config.find_max_count(Key::Primitives, draw)).sum()
}

/// Checks that each draw with `primitives = 0` always has a clear.
fn check_empty_draws(config: &CaseConfig, case_span: &Span) -> Result<(), SpannedError> {
    for draw in 0..=config.last_draw_index() {
        let mut clear_axes = (0..config.target_count).filter_map(|target| config.find_clear_axis(draw, target));
        if config.get_values(Key::Primitives, draw, 0).contains(&Value::Count(0))
            && clear_axes.all(|axis| config.axes[axis].values.contains(&Value::FALSE))
        {
            let message = format!("draw {draw} has `primitives = 0` and no `clear`");
            return Err(SpannedError::new(case_span.clone(), message, "add a `clear`, or draw at least one primitive"));
        }
    }
    Ok(())
}

fn check_scissors(spanned_config: &SpannedConfig, [target_width, target_height]: [u32; 2]) -> Result<(), SpannedError> {
    for spanned in spanned_config.spanned_values.iter().flatten() {
        if let Value::Scissor(Rectangle { x, y, width, height }) = spanned.value
            && (x + width > target_width || y + height > target_height)
        {
            let message = format!(
                "`scissor`: expected a rectangle inside the {target_width} x {target_height} target, found one that ends at {}, {}",
                x + width,
                y + height
            );
            let help = "write `[x, y, width, height]`, and set the target's size with `width` and `height`";
            return Err(SpannedError::new(spanned.span.clone(), message, help));
        }
    }
    Ok(())
}
