//! The oracle against the [slow implementation](crate::slow).

use blendcheck_oracle::{Api, Encoding, Format, Job, Profile, reference, srgb_to_linear};
use itertools::{Itertools, iproduct};
use rustc_apfloat::Float;

use crate::jobs::{Jobs, Values};
use crate::slow;

/// Every code of every encoding but f32, whose conversions only move bits.
fn iter_test_codes() -> impl Iterator<Item = (Encoding, u32)> {
    let encodings = Format::BLENDABLE
        .into_iter()
        .flat_map(Format::iter_stored_channels)
        .map(|(_, channel)| channel.encoding)
        .unique();
    let encodings = encodings.filter(|&encoding| encoding != Encoding::Float32);
    encodings.flat_map(|encoding| (0..=encoding.code_mask()).map(move |code| (encoding, code)))
}

#[track_caller]
fn assert_stores_agree(encoding: Encoding, value: f32) {
    let (ours, theirs) = (encoding.encode(value), slow::store_value(encoding, slow::to_soft_float(value)));
    assert!(slow::are_codes_equal(encoding, ours, theirs), "{value:e} as {encoding:?}: {ours:#x} against {theirs:#x}");
}

#[test]
fn loads_agree_for_every_code() {
    for (encoding, code) in iter_test_codes() {
        let (ours, theirs) = (encoding.decode(code).to_bits(), slow::load_code(encoding, code).to_bits() as u32);
        assert!(
            slow::are_codes_equal(Encoding::Float32, ours, theirs),
            "{encoding:?} {code:#x}: {ours:#x} against {theirs:#x}"
        );
    }
}

#[test]
fn stores_agree_around_every_rounding_boundary() {
    for (encoding, code) in iter_test_codes() {
        // A float changes code at each value, as it rounds toward zero; fixed point does so halfway between two.
        let boundary = match encoding {
            Encoding::Srgb8 => srgb_to_linear((f64::from(code) + 0.5) / 255.0) as f32,
            _ if encoding.is_float() => encoding.decode(code),
            _ => ((encoding.get_rank(code) as f64 + 0.5) / f64::from(encoding.max_code())) as f32,
        };
        let around = [boundary.next_down(), boundary, boundary.next_up()];
        around.into_iter().for_each(|value| assert_stores_agree(encoding, value));
        let is_inside = encoding.clamp_range().is_some_and(|(least, greatest)| (least..greatest).contains(&boundary));
        assert!(!is_inside || !around.map(|value| encoding.encode(value)).iter().all_equal(), "{encoding:?} {code}");
    }
}

#[test]
fn stores_agree_at_both_ends_of_every_binade() {
    for ((encoding, _), high) in iproduct!(iter_test_codes().dedup_by(|a, b| a.0 == b.0), 0..512_u32) {
        for fraction in [0, 1, 0x40_0000, 0x7f_ffff] {
            assert_stores_agree(encoding, f32::from_bits(high << 23 | fraction));
        }
    }
}

#[track_caller]
fn assert_job_agrees(job: &Job, profile: Profile) {
    let outputs = reference(job, profile);
    for ((target, format), pixel) in iproduct!(job.iter_formats().enumerate(), 0..job.pixels()) {
        let before = format.read_codes(&job.targets[target].bytes, pixel);
        let expected = job
            .draws
            .iter()
            .fold(before, |codes, draw| slow::blend_pixel(draw, profile, (target, format), pixel, codes));
        let actual = format.read_codes(&outputs[target], pixel);
        let agree = format
            .iter_stored_channels()
            .all(|(index, channel)| slow::are_codes_equal(channel.encoding, actual[index], expected[index]));
        assert!(
            agree,
            "{profile}, target {target}: {actual:x?} against {expected:x?} for {:?}",
            job.select_pixels(&[pixel])
        );
    }
}

#[test]
fn whole_jobs_agree_on_every_format() {
    for (format, values) in iproduct!(Format::BLENDABLE, [Values::InRange, Values::EdgeCases]) {
        let mut jobs = Jobs::new(format, values);
        for (profile, draw_count) in iproduct!(Profile::ALL.into_iter().cycle().take(80), [1, 2]) {
            assert_job_agrees(&jobs.generate_job(draw_count, 12), profile);
        }
    }
}

#[test]
fn shared_state_and_direct3d_9_switches_agree() {
    let mut jobs = Jobs::new(Format::B8G8R8A8Unorm, Values::EdgeCases);
    let apis = [Api::D3d9, Api::D3d12].into_iter().cycle().take(600);
    let jobs = apis.map(|api| jobs.generate_job_with_switches(api, 8)).collect_vec();
    for job in &jobs {
        assert_eq!(job.check_states(), Ok(()));
        assert_job_agrees(job, Profile::D3d12);
    }
    let states = || jobs.iter().flat_map(|job| &job.draws).map(|draw| draw.state);
    let counts = [
        states().filter(|state| state.targets[0].color.src.expand_both_factor().is_some()).count(),
        states().filter(|state| state.srgb_write).count(),
        states().filter(|state| !state.separate_alpha).count(),
        states().filter(|state| state.independent_blend).count(),
        jobs.iter().filter(|job| job.targets.len() == job.api().max_targets()).count(),
    ];
    assert!(counts.iter().all(|&count| count >= 20), "{counts:?}");
}
