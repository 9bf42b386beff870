//! Faults that are not in the catalogue: the finding must have the correct condition and no spurious model.

use blendcheck_oracle::{ALPHA, BlendOp, Equation, Factor, Feature, Format, Job, TargetBlend, WriteMask};
use blendcheck_reports::Finding;
use blendcheck_runners::Answer;
use itertools::iproduct;

use super::quick::{LOW_PRECISION, run_job};
use crate::results::ROUND_TRIP_DETAIL;

/// Returns the findings for a low-precision blender that applies `edit` to each target's blend settings.
fn diagnose_state_fault(edit: fn(&mut TargetBlend, Format, usize)) -> Vec<Finding> {
    let model = LOW_PRECISION.build_faulty_model("reference");
    let override_answer = |job: &Job| {
        let mut edited: Option<Job> = None;
        for (draw, (target, format)) in iproduct!(0..job.draws.len(), job.iter_formats().enumerate()) {
            let before = job.draws[draw].state;
            if job.draws[draw].is_clear() || !before.bindings[target].is_written() {
                continue;
            }
            let slot = usize::from(before.bindings[target].slot);
            let mut blend = before.entry(target);
            edit(&mut blend, before.resolve_target(target, format).format, target);
            if blend != before.entry(target) {
                let state = &mut edited.get_or_insert_with(|| job.clone()).draws[draw].state;
                state.targets = std::array::from_fn(|slot| state.get_slot_entry(slot));
                (state.independent_blend, state.separate_alpha, state.targets[slot]) = (true, true, blend);
            }
        }
        Some(run_job(&model, &edited?))
    };
    LOW_PRECISION.diagnose_answers(override_answer).findings
}

/// Returns the findings for a low-precision blender that corrupts the basic single-draw jobs for which `is_affected` is true.
/// `edit` receives a pixel's output codes, its source and its previous codes.
fn diagnose_output_fault(
    is_affected: fn(TargetBlend, Format) -> bool,
    edit: fn(&mut [u32; 4], [f32; 4], [u32; 4]),
) -> Vec<Finding> {
    let model = LOW_PRECISION.build_faulty_model("reference");
    let override_answer = |job: &Job| {
        let ([draw], [target], true) = (&job.draws[..], &job.targets[..], job.is_basic()) else { return None };
        let (format, resolved) = (target.format, draw.state.resolve_target(0, target.format));
        let mut outputs = is_affected(resolved.blend, resolved.format).then(|| model.blend(job))?;
        for (pixel, &source) in draw.sources[0].iter().enumerate() {
            let mut codes = format.read_codes(&outputs[0], pixel);
            edit(&mut codes, source, format.read_codes(&target.bytes, pixel));
            format.write_codes(&mut outputs[0], pixel, codes);
        }
        Some(Answer::done(outputs))
    };
    LOW_PRECISION.diagnose_answers(override_answer).findings
}

/// Asserts that none of `findings` names a model, and returns their conditions.
fn collect_unexplained_conditions(findings: Vec<Finding>) -> Vec<String> {
    assert!(findings.iter().all(|finding| finding.sentence.ends_with("no known model fits")), "{findings:#?}");
    findings.into_iter().map(|finding| finding.condition).collect()
}

#[test]
fn identifies_format_specific_fault() {
    let findings = diagnose_state_fault(|blend, format, _| {
        if format == Format::R16G16B16A16Float && blend.color.dest == Factor::InvDestAlpha {
            blend.color.dest = Factor::InvSrcAlpha;
        }
    });
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!(finding.models, ["dest_blend:INV_DEST_ALPHA=INV_SRC_ALPHA"]);
    assert!(finding.condition.contains("R16G16B16A16_FLOAT"));
}

#[test]
fn derives_factor_pair_condition() {
    let findings = diagnose_state_fault(|blend, _, _| {
        if (blend.color.src, blend.color.dest) == (Factor::SrcAlpha, Factor::One) {
            blend.color.src = Factor::One;
        }
    });
    assert_eq!(
        collect_unexplained_conditions(findings),
        ["ONE as the destination colour factor and SRC_ALPHA as the source colour factor"]
    );
}

#[test]
fn derives_target_index_condition() {
    let findings = diagnose_state_fault(|blend, _, target| {
        if target == 3 {
            blend.write_mask = WriteMask::RGBA;
        }
    });
    assert_eq!(collect_unexplained_conditions(findings), ["a target after the first"]);
}

#[test]
fn derives_value_condition() {
    let skip_transparent = |codes: &mut [u32; 4], source: [f32; 4], old| {
        if source[ALPHA] == 0.0 {
            *codes = old;
        }
    };
    assert_eq!(
        collect_unexplained_conditions(diagnose_output_fault(|blend, _| blend.enable, skip_transparent)),
        ["source alpha is exactly 0"]
    );
}

#[test]
fn does_not_attribute_value_fault_to_stale_state() {
    let premultiplied = Equation::new(Factor::One, Factor::InvSrcAlpha, BlendOp::Add);
    let model = LOW_PRECISION.build_faulty_model("reference");
    let skips_transparent = |job: &Job| {
        let mut job = job.clone();
        for draw in job.draws.iter_mut().filter(|draw| draw.state.entry(0).color == premultiplied) {
            draw.sources[0].iter_mut().filter(|source| source[ALPHA] == 0.0).for_each(|source| *source = [0.0; 4]);
        }
        Some(run_job(&model, &job))
    };
    assert_eq!(collect_unexplained_conditions(LOW_PRECISION.diagnose_answers(skips_transparent).findings).len(), 1);
}

#[test]
fn rejects_model_matching_subset_of_unknown_fault() {
    let findings = diagnose_output_fault(
        |blend, format| blend.enable && blend.color.op == BlendOp::RevSubtract && format == Format::R8G8B8A8Unorm,
        |codes, _, _| codes[..ALPHA].iter_mut().for_each(|code| *code /= 2),
    );
    assert_eq!(
        collect_unexplained_conditions(findings),
        ["REV_SUBTRACT as the colour op and the format R8G8B8A8_UNORM"]
    );
}

#[test]
fn separates_unknown_faults_of_same_error_class() {
    let is_affected = |blend: TargetBlend, format| {
        let uses_factor = blend.color.src == Factor::InvSrcColor && blend.color.op.uses_factors();
        blend.enable && (uses_factor || format == Format::R10G10B10A2Unorm)
    };
    let conditions = ["INV_SRC_COLOR as the source colour factor", "the format R10G10B10A2_UNORM and 1 sample"];
    assert_eq!(
        collect_unexplained_conditions(diagnose_output_fault(is_affected, |codes, _, _| codes[0] ^= 8)),
        conditions.map(|condition| format!("{condition}, where the channel is R"))
    );
}

/// Returns the output of a low-precision blender for `job`, with a high bit of each channel of `sample` flipped.
fn corrupt_sample(job: &Job, sample: usize) -> Answer {
    let mut outputs = LOW_PRECISION.build_faulty_model("reference").blend(job);
    let pixel_count = job.count_output_samples() / job.sample_count();
    for (format, bytes) in job.iter_formats().zip(&mut outputs) {
        for index in sample * pixel_count..(sample + 1) * pixel_count {
            let mut codes = format.read_codes(bytes, index);
            for (channel_index, channel) in format.iter_stored_channels() {
                codes[channel_index] ^= 1 << channel.encoding.bit_count().saturating_sub(3);
            }
            format.write_codes(bytes, index, codes);
        }
    }
    Answer::done(outputs)
}

#[test]
fn derives_sample_count_and_sample_condition() {
    let override_answer = |job: &Job| (job.sample_count() == 8 && !job.is_resolved()).then(|| corrupt_sample(job, 5));
    let findings = LOW_PRECISION.diagnose_answers(override_answer).findings;
    assert_eq!(collect_unexplained_conditions(findings), ["8 samples, where the sample is 5"]);
}

#[test]
fn derives_clear_condition() {
    let model = LOW_PRECISION.build_faulty_model("reference");
    let halve_clear_colors = |job: &Job| {
        let is_affected = job.list_features().contains(Feature::Clear) && !job.iter_formats().any(Format::is_integer);
        let mut job = is_affected.then(|| job.clone())?;
        for clear in job.draws.iter_mut().filter(|draw| draw.is_clear()) {
            clear.sources.iter_mut().flatten().flatten().for_each(|value| *value = 0.5 * *value + 0.125);
        }
        Some(run_job(&model, &job))
    };
    let findings = LOW_PRECISION.diagnose_answers(halve_clear_colors).findings;
    assert_eq!(collect_unexplained_conditions(findings), ["a clear"]);
}

#[test]
fn failed_round_trip_is_not_attributed_to_blending() {
    let model = LOW_PRECISION.build_faulty_model("first-sample-loaded");
    let override_answer = |job: &Job| (job.sample_count() > 1).then(|| run_job(&model, job));
    let findings = LOW_PRECISION.finalize_answers(override_answer, Some(ROUND_TRIP_DETAIL)).pass.findings;
    let [finding] = &findings[..] else { panic!("{findings:#?}") };
    assert_eq!(finding.condition, "several samples");
    assert!(finding.models.is_empty() && finding.behavior.starts_with(ROUND_TRIP_DETAIL), "{finding:#?}");
}
