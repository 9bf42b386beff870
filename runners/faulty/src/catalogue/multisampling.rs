//! Faults and legal variations of multisampling: samples, the resolve, sample masks and alpha-to-coverage.

use blendcheck_oracle::{ALPHA, Draw, Feature, Features, Job};

use crate::change::Change;
use crate::coverage::{
    AlphaSample, disable_blending_in, has_inferred_coverage, list_alpha_samples, remove_samples, set_alpha_coverage,
    split_draws_by_target,
};
use crate::edit::iter_draws_mut;
use crate::samples::broadcast_first_samples;
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    let builders =
        [build_sample_entries, build_sample_mask_faults, build_shader_coverage_faults, build_alpha_to_coverage_entries];
    builders.into_iter().flat_map(|build| build()).collect()
}

fn build_entry(features: impl Into<Features>, name: &str, description: &str, change: Change) -> ModelEntry {
    ModelEntry::new(Category::Multisampling, name, description, change).require_features(features)
}

fn build_sample_entries() -> Vec<ModelEntry> {
    let build =
        |name, description, change| build_entry(Features::empty(), name, description, change).require_multisampling();
    vec![
        build(
            "first-sample-destination",
            "every sample is blended against the destination of sample 0",
            Change::Destination(|job, format, history| Some(broadcast_first_samples(job, format, history.last()?))),
        ),
        build(
            "first-sample-loaded",
            "every sample starts with the contents of sample 0",
            Change::job(|job| {
                for target in 0..job.targets.len() {
                    let (format, bytes) = (job.targets[target].format, &job.targets[target].bytes);
                    job.targets[target].bytes = broadcast_first_samples(job, format, bytes);
                }
            }),
        ),
        build(
            "first-sample-only",
            "a draw writes only sample 0",
            Change::edit_each_draw(|draw| remove_samples(draw, |location, _| location.sample > 0)),
        ),
        build(
            "four-samples-only",
            "a draw writes only samples 0 to 3",
            Change::edit_each_draw(|draw| remove_samples(draw, |location, _| location.sample > 3)),
        ),
        build(
            "high-samples-unblended",
            "samples 2 and above are written with blending off",
            Change::job(|job| disable_blending_in(job, |location, _| location.sample > 1)),
        ),
        build("resolve-first-sample", "the resolve copies sample 0", Change::Resolve(|codes| codes[0])),
        build(
            "resolve-truncated",
            "the resolve's average is rounded down",
            Change::Resolve(|codes| codes.iter().sum::<u32>() / codes.len() as u32),
        )
        .mark_legal(),
    ]
}

/// Replaces each sample mask with `edit(mask, sample count)`.
fn edit_sample_mask(edit: fn(u32, u32) -> u32) -> Change {
    Change::edit_each_draw(move |draw| {
        draw.state.sample_mask = edit(draw.state.sample_mask, draw.state.sample_count.into())
    })
}

fn build_sample_mask_faults() -> Vec<ModelEntry> {
    let build = |name, description, change| build_entry(Feature::SampleMask, name, description, change);
    vec![
        build("sample-mask-ignored", "the sample mask is ignored", edit_sample_mask(|_, _| u32::MAX)),
        build(
            "sample-mask-reversed",
            "the sample mask's bits apply to the samples in reverse order",
            edit_sample_mask(|mask, count| mask.reverse_bits() >> (u32::BITS - count)),
        ),
        build(
            "sample-mask-truncated",
            "only the low 4 bits of the sample mask apply",
            edit_sample_mask(|mask, _| mask | !0xf),
        ),
        build(
            "sample-mask-per-pixel",
            "every sample is written if the sample mask has any of them",
            edit_sample_mask(|mask, count| if mask.trailing_zeros() < count { u32::MAX } else { 0 }),
        ),
        build(
            "sample-mask-zero-as-all",
            "a sample mask of 0 is taken for the default of all ones",
            edit_sample_mask(|mask, _| if mask == 0 { u32::MAX } else { mask }),
        ),
        build(
            "single-sample-mask-ignored",
            "the sample mask is ignored on a single-sampled target, as in OpenGL",
            edit_sample_mask(|mask, count| if count == 1 { u32::MAX } else { mask }),
        ),
        build(
            "stale-sample-mask",
            "every draw uses the first draw's sample mask",
            Change::edit_each_later_draw(|draw, previous| draw.state.sample_mask = previous.state.sample_mask),
        ),
    ]
}

fn build_shader_coverage_faults() -> Vec<ModelEntry> {
    let build = |name, description, edit: fn(&mut Draw)| {
        let change = Change::edit_each_draw(move |draw| {
            if !draw.options.shader_coverage.is_empty() {
                edit(draw);
            }
        });
        build_entry(Feature::ShaderCoverage, name, description, change)
    };
    vec![
        build("shader-coverage-ignored", "the shader's coverage output is ignored", |draw| {
            draw.options.shader_coverage.fill(u32::MAX);
        }),
        build("shader-coverage-ored", "the shader's coverage output is ORed with the sample mask", |draw| {
            let sample_mask = std::mem::replace(&mut draw.state.sample_mask, u32::MAX);
            draw.options.shader_coverage.iter_mut().for_each(|mask| *mask |= sample_mask);
        }),
        build("shader-coverage-replaces-mask", "the shader's coverage output replaces the sample mask", |draw| {
            draw.state.sample_mask = u32::MAX;
        }),
        build(
            "alpha-to-coverage-with-shader-coverage",
            "alpha-to-coverage stays on when the shader writes coverage, as in Vulkan",
            |draw| {
                for sample in list_alpha_samples(draw).into_iter().filter(|sample| !sample.is_kept) {
                    draw.options.shader_coverage[sample.pixel] = 0;
                }
            },
        ),
    ]
}

fn override_alpha_coverage(is_kept: fn(AlphaSample) -> bool) -> Change {
    Change::edit_each_draw(move |draw| set_alpha_coverage(draw, is_kept))
}

/// A legal pattern. Choices that were inferred from a device's output take precedence over it.
fn set_coverage_pattern(is_kept: fn(AlphaSample) -> bool) -> Change {
    Change::edit_each_draw(move |draw| {
        if !has_inferred_coverage(draw) {
            set_alpha_coverage(draw, is_kept);
        }
    })
}

/// Makes alpha-to-coverage read the output for the target at index `target`.
fn read_alpha_of_target(draw: &mut Draw, target: usize) {
    let sources = draw.sources[target].clone();
    set_alpha_coverage(draw, |sample| sample.is_covered_at_alpha(sources[sample.pixel][ALPHA]));
}

fn force_alpha_to_one(job: &mut Job) {
    for draw in iter_draws_mut(job).filter(|draw| draw.uses_alpha_to_coverage()) {
        set_alpha_coverage(draw, |sample| sample.is_kept);
        if let Some(target) = draw.state.find_first_output(draw.sources.len()) {
            draw.sources[target].iter_mut().for_each(|source| source[ALPHA] = 1.0);
        }
    }
}

fn build_alpha_to_coverage_entries() -> Vec<ModelEntry> {
    let build = |name, description, change| build_entry(Feature::AlphaToCoverage, name, description, change);
    vec![
        build(
            "alpha-to-coverage-ignored",
            "alpha-to-coverage is ignored",
            Change::edit_each_draw(|draw| draw.state.alpha_to_coverage = false),
        ),
        build(
            "single-sample-alpha-to-coverage-ignored",
            "alpha-to-coverage is ignored on a single-sampled target, as in OpenGL",
            Change::edit_each_draw(|draw| draw.state.alpha_to_coverage &= draw.state.sample_count > 1),
        ),
        build(
            "alpha-to-coverage-inverted",
            "alpha-to-coverage removes the samples that it should keep",
            override_alpha_coverage(|sample| !sample.is_covered_at_alpha(sample.alpha)),
        ),
        build(
            "alpha-to-coverage-per-target",
            "alpha-to-coverage reads each target's own output, instead of output 0",
            Change::job(|job| split_draws_by_target(job, read_alpha_of_target)),
        ),
        build(
            "alpha-to-coverage-last-output",
            "alpha-to-coverage reads the last output, instead of output 0",
            Change::edit_each_draw(|draw| {
                if draw.sources.len() > 1 {
                    read_alpha_of_target(draw, draw.sources.len() - 1);
                }
            }),
        ),
        build(
            "alpha-to-coverage-sets-alpha",
            "alpha-to-coverage also replaces the alpha of output 0 with 1",
            Change::job(force_alpha_to_one),
        ),
        build(
            "alpha-to-coverage-replaces-mask",
            "alpha-to-coverage replaces the sample mask",
            Change::edit_each_draw(|draw| {
                if draw.uses_alpha_to_coverage() {
                    draw.state.sample_mask = u32::MAX;
                }
            }),
        ),
        build(
            "alpha-to-coverage-nan-covered",
            "alpha-to-coverage keeps every sample for a NaN alpha",
            override_alpha_coverage(|sample| sample.is_kept || sample.alpha.is_nan()),
        ),
        build(
            "alpha-to-coverage-zero-covered",
            "alpha-to-coverage keeps sample 0 for an alpha of 0",
            override_alpha_coverage(|sample| sample.is_kept || sample.alpha == 0.0 && sample.location.sample == 0),
        ),
        build(
            "alpha-to-coverage-unclamped",
            "alpha-to-coverage keeps no sample for an alpha above 1",
            override_alpha_coverage(|sample| sample.is_kept && sample.alpha <= 1.0),
        ),
        build(
            "alpha-to-coverage-dithered",
            "alpha-to-coverage adds a 2×2 ordered dither to its thresholds",
            set_coverage_pattern(|AlphaSample { location, sample_count, alpha, .. }| {
                let offset = [[0.125, 0.625], [0.875, 0.375]][location.y as usize % 2][location.x as usize % 2];
                location.sample as f32 + offset < alpha * sample_count as f32
            }),
        )
        .mark_legal(),
        build(
            "alpha-to-coverage-high-samples",
            "alpha-to-coverage keeps the highest samples first, and rounds their number down",
            set_coverage_pattern(|sample| {
                (sample.sample_count - sample.location.sample) as f32 <= sample.alpha * sample.sample_count as f32
            }),
        )
        .mark_legal(),
    ]
}
