//! No false positives: the permitted sets contain the reference and every legal blender.

use std::collections::BTreeMap;

use blendcheck_faulty::{Conformance, Evaluation, Model, Numerics, Rounding, get_catalogue};
use blendcheck_oracle::{
    Counts, Format, Job, Profile, Verdict, compute_expected_channels, explain_pixel, judge_outputs, reference,
};

use crate::jobs::{Jobs, Values};

/// Single draws and layers, on every format.
fn generate_jobs(count: usize, pixels: usize) -> impl Iterator<Item = Job> {
    itertools::iproduct!(Format::BLENDABLE, [Values::InRange, Values::EdgeCases]).flat_map(move |(format, values)| {
        let mut jobs = Jobs::new(format, values);
        (0..count).map(move |position| jobs.generate_job(if position % 4 == 3 { 3 } else { 1 }, pixels))
    })
}

#[track_caller]
fn assert_permitted(blender: &str, job: &Job, profile: Profile, outputs: &[Vec<u8>]) -> Counts {
    let judgement = judge_outputs(job, profile.into(), outputs);
    if let Some(miss) = judgement.wrong_channels.first() {
        let actual = job.targets[0].format.read_codes(&outputs[0], miss.pixel);
        panic!(
            "{blender} under {profile}: {miss:?} in {actual:?}\n{:?}",
            explain_pixel(job, profile.into(), 0, miss.pixel)
        );
    }
    judgement.counts
}

/// The least percentage of the channels of [`jobs`] that `profile` has to judge. Only Inf and NaN are ever unjudged.
const fn get_min_judged_percent(profile: Profile) -> u64 {
    if matches!(profile, Profile::Exact | Profile::D3d12) { 100 } else { 85 }
}

#[track_caller]
fn assert_enough_judged(profile: Profile, counts: Counts) {
    let total = counts.count_judged() + counts.unjudged;
    assert!(
        total > 0 && counts.count_judged() * 100 >= total * get_min_judged_percent(profile),
        "{profile}: {counts:?}"
    );
}

#[test]
fn permitted_set_contains_reference_result() {
    for profile in Profile::ALL {
        let mut counts = Counts::default();
        for job in generate_jobs(40, 32) {
            let outputs = reference(&job, profile);
            for (pixel, channels) in compute_expected_channels(&job, profile.into(), 0).iter().enumerate() {
                let codes = job.targets[0].format.read_codes(&outputs[0], pixel);
                for channel in channels {
                    let Ok(permitted) = &channel.permitted else {
                        counts.unjudged += 1;
                        continue;
                    };
                    assert!(
                        permitted.contains(channel.code),
                        "{profile}: {channel:?} for {:?}",
                        job.select_pixels(&[pixel])
                    );
                    assert_eq!(channel.classify_code(codes[channel.index]), Verdict::Exact);
                    counts.exact += 1;
                }
            }
        }
        assert_enough_judged(profile, counts);
    }
}

/// The entries that `d3d12` permits, and the profiles in `FORBIDDEN_BY` do not.
const DIRECT3D_ONLY: [&str; 2] = ["saturate-capped", "float-range-clamped"];
const FORBIDDEN_BY: [Profile; 2] = [Profile::Vulkan, Profile::OpenGl];

#[test]
fn the_catalogued_legal_blenders_pass_under_every_profile() {
    let profiles = Profile::ALL.into_iter().filter(|&profile| profile != Profile::Exact);
    let mut counts = BTreeMap::<Profile, Counts>::new();
    for (job, entry) in itertools::iproduct!(
        generate_jobs(40, 32),
        get_catalogue().iter().filter(|entry| entry.conformance == Conformance::Legal).collect::<Vec<_>>()
    ) {
        if !entry.may_affect_job(&job) {
            continue;
        }
        let outputs = Model::default().with(entry).blend(&job);
        for profile in profiles.clone() {
            if !(DIRECT3D_ONLY.contains(&entry.name.as_str()) && FORBIDDEN_BY.contains(&profile)) {
                *counts.entry(profile).or_default() += assert_permitted(&entry.name, &job, profile, &outputs);
            }
        }
    }
    for profile in profiles {
        assert_enough_judged(profile, counts[&profile]);
        assert!(
            counts[&profile].permitted * 100 > counts[&profile].count_judged(),
            "{profile}: {:?}",
            counts[&profile]
        );
    }
}

#[test]
fn every_store_rounding_passes_where_either_neighbour_is_permitted() {
    let roundings = [Rounding::TowardZero, Rounding::Up, Rounding::NearestEven];
    for (rounding, profile) in itertools::iproduct!(roundings, [Profile::Vulkan, Profile::OpenGl, Profile::Metal]) {
        let numerics = Numerics {
            fixed_store: rounding,
            float_store: rounding,
            overflow_to_infinity: true,
            ..Numerics::REFERENCE
        };
        let mut counts = Counts::default();
        for job in generate_jobs(20, 32) {
            counts += assert_permitted(&format!("{rounding:?}"), &job, profile, &Model::new(numerics).blend(&job));
        }
        assert_enough_judged(profile, counts);
    }
}

/// Factoring is legal on ordinary values. With a factor of 0 or 1, or out of range, it is not (FS 19.1.2).
#[test]
fn a_blender_that_reorders_passes_on_ordinary_values() {
    let blender = Model::new(Numerics { evaluation: Evaluation::Factored, ..Numerics::REFERENCE });
    let equations =
        ["SRC_ALPHA,INV_SRC_ALPHA", "INV_SRC_ALPHA,SRC_ALPHA", "SRC_ALPHA,SRC_ALPHA", "INV_SRC_ALPHA,INV_SRC_ALPHA"];
    for (format, factors, op) in itertools::iproduct!(Format::BLENDABLE, equations, ["ADD", "SUBTRACT", "REV_SUBTRACT"])
    {
        let mut job = Jobs::new(format, Values::InRange).generate_job(1, 256);
        let (entry, equation) = (&mut job.draws[0].state.targets[0], format!("{factors},{op}").parse().unwrap());
        (entry.color, entry.alpha) = (equation, equation);
        let counts = assert_permitted("factored", &job, Profile::D3d12, &blender.blend(&job));
        assert_enough_judged(Profile::D3d12, counts);
    }
}
