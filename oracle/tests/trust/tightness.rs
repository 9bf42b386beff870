//! How many codes the permitted sets accept. Every figure has to equal the one in `docs/numeric-model.md`.

use blendcheck_oracle::{Format, Profile, compute_expected_channels};
use itertools::Itertools;

use crate::jobs::{Jobs, Values};

const MANUAL: &str = include_str!("../../../docs/numeric-model.md");

/// The size of each channel's set, or `None` where it is unjudged, over single draws of random states.
fn list_set_sizes(
    format: Format,
    profile: Profile,
    values: Values,
    job_count: usize,
    pixel_count: usize,
) -> Vec<Option<u64>> {
    let mut jobs = Jobs::new(format, values);
    let channels = (0..job_count)
        .flat_map(|_| compute_expected_channels(&jobs.generate_job(1, pixel_count), profile.into(), 0))
        .flatten();
    channels.map(|channel| channel.permitted.ok().map(|permitted| permitted.count_codes())).collect()
}

/// The mean and the median size of a set, with in-range inputs.
fn measure_accepted_codes(format: Format, profile: Profile) -> (f64, u64) {
    let sizes = list_set_sizes(format, profile, Values::InRange, 2000, 1);
    let sizes = sizes.into_iter().map(|size| size.expect("in-range inputs are judged")).sorted_unstable().collect_vec();
    (sizes.iter().sum::<u64>() as f64 / sizes.len() as f64, sizes[sizes.len() / 2])
}

#[track_caller]
fn assert_documented(rows: impl Iterator<Item = String>) {
    let outdated = rows.filter(|row| !MANUAL.lines().contains(&row.as_str())).join("\n");
    assert!(outdated.is_empty(), "docs/numeric-model.md differs from these measured rows:\n{outdated}");
}

#[test]
fn in_range_sets_have_the_documented_sizes() {
    assert_documented(Format::BLENDABLE.into_iter().map(|format| {
        let figures =
            [Profile::D3d12, Profile::D3d9, Profile::Vulkan].map(|profile| measure_accepted_codes(format, profile));
        format!("| {format} | {} |", figures.map(|(mean, median)| format!("{mean:.2} ({median})")).join(" | "))
    }));
}

#[test]
fn opengl_and_metal_in_range_set_sizes_match_vulkan() {
    for format in Format::BLENDABLE {
        let sizes = [Profile::Vulkan, Profile::OpenGl, Profile::Metal]
            .map(|profile| list_set_sizes(format, profile, Values::InRange, 100, 32));
        assert!(sizes.iter().all_equal(), "{format}");
    }
}

#[test]
fn edge_value_sets_have_the_documented_sizes() {
    assert_documented(Profile::ALL.into_iter().map(|profile| {
        let sizes = Format::BLENDABLE
            .into_iter()
            .flat_map(|format| list_set_sizes(format, profile, Values::EdgeCases, 100, 32));
        let mut counts = [0_u32; 5];
        for size in sizes {
            counts[size.map_or(4, |size| [1, 2, 4].iter().filter(|&&limit| limit < size).count())] += 1;
        }
        let total = f64::from(counts.iter().sum::<u32>());
        format!(
            "| `{profile}` | {} |",
            counts.map(|count| format!("{:.2}%", f64::from(count) * 100.0 / total)).join(" | ")
        )
    }));
}

#[test]
fn rgba8_accepts_at_most_two_codes_under_direct3d_12() {
    assert!(measure_accepted_codes(Format::R8G8B8A8Unorm, Profile::D3d12).0 <= 2.0);
}
