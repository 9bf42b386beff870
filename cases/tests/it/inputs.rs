//! Tests of the input generators.

use std::collections::HashSet;

use blendcheck_cases::Suite;
use blendcheck_oracle::{Factor, Format, Job, Level, Profile, reference};
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use crate::{format_case_file, list_valid_states};

fn build_first_job(text: &str, seed: u64) -> Job {
    list_valid_states(&Suite::parse("one.toml", text).unwrap(), Level::Quick)[0].job(seed)
}

fn hash_inputs(jobs: impl IntoIterator<Item = Job>) -> u64 {
    let mut hash = Xxh3::new();
    for job in jobs {
        job.targets.iter().for_each(|target| hash.update(&target.bytes));
        let colors = job.draws.iter().flat_map(|draw| draw.sources.iter().flatten().chain(&draw.source1));
        let colors = colors.chain(job.draws.iter().map(|draw| &draw.constant));
        hash.update(&colors.flatten().flat_map(|value| value.to_le_bytes()).collect_vec());
    }
    hash.digest()
}

/// Baselines record outcomes on these exact pixels, so a generator must give them on every platform and release.
#[test]
fn generated_pixels_are_stable() {
    let text = format_case_file("color = \"SRC1_COLOR,BLEND_FACTOR,ADD\"").replace("\"R8G8B8A8_UNORM\"", "\"all\"");
    let states = list_valid_states(&Suite::parse("one.toml", &text).unwrap(), Level::Quick);
    assert_eq!(hash_inputs(states.iter().map(|state| state.job(0))), 4_441_417_254_383_454_400);
    assert_ne!(hash_inputs([build_first_job(&text, 0)]), hash_inputs([build_first_job(&text, 1)]));
}

#[test]
fn distinct_pixels_distinguish_all_factors() {
    let keys = "color = \"SRC1_COLOR,ZERO,ADD\"\ninputs = \"distinct\"";
    let mut job = build_first_job(&format_case_file(keys).replace("R8G8B8A8_UNORM", "R32G32B32A32_FLOAT"), 0);
    // SRC_ALPHA_SAT always equals one of two other factors.
    let factors = Factor::ALL
        .into_iter()
        .filter(|&factor| factor.expand_both_factor().is_none() && factor != Factor::SrcAlphaSat);
    let compute_output = |factor| {
        job.draws[0].state.targets[0].color.src = factor;
        reference(&job, Profile::D3d12).remove(0)
    };
    let outputs = factors.map(compute_output).collect_vec();
    for (pixel, channel) in (0..1024).cartesian_product(0..3) {
        assert!(outputs.iter().map(|bytes| Format::R32G32B32A32Float.read_codes(bytes, pixel)[channel]).all_unique());
    }
}

#[test]
fn edges_cover_special_values_in_every_operand_and_channel() {
    let job = build_first_job(
        &format_case_file("color = \"SRC1_COLOR,ONE,ADD\"").replace("R8G8B8A8_UNORM", "R32G32B32A32_FLOAT"),
        0,
    );
    let (draw, target) = (&job.draws[0], &job.targets[0]);
    let dest =
        (0..job.pixels()).map(|pixel| target.format.decode(target.format.read_codes(&target.bytes, pixel))).collect();
    let expected = [0.0, -0.0, 1.0, 1.0_f32.next_up(), 1.0_f32.next_down(), -1.0, 1e-45, f32::MAX, f32::INFINITY];
    for (operand, channel) in [&draw.sources[0], &draw.source1, &dest].into_iter().cartesian_product(0..4) {
        let bits: HashSet<u32> = operand.iter().map(|color| color[channel].to_bits()).collect();
        assert!(expected.iter().all(|value| bits.contains(&value.to_bits())));
        assert!(operand.iter().any(|color| color[channel].is_nan()));
    }
}

#[test]
fn randomizes_padding_bits() {
    let job = build_first_job(&format_case_file("").replace("R8G8B8A8", "B8G8R8X8"), 0);
    assert!(job.targets[0].bytes.iter().skip(3).step_by(4).unique().count() > 200);
}

#[test]
fn destination_sweep_covers_every_f16() {
    let job = build_first_job(
        &format_case_file("inputs = \"every-destination\"").replace("R8G8B8A8_UNORM", "R16G16_FLOAT"),
        0,
    );
    let codes = |channel| (0..job.pixels()).map(move |pixel| (pixel, channel));
    let code = |(pixel, channel): (usize, usize)| Format::R16G16Float.read_codes(&job.targets[0].bytes, pixel)[channel];
    assert_eq!([0, 1].map(|channel| codes(channel).map(code).unique().count()), [1 << 16; 2]);
}

/// A pixel has the same alphas in every part, and its colours enumerate every pair across the parts.
#[test]
fn unorm8_sweep_covers_every_input() {
    let states = list_valid_states(
        &Suite::parse("one.toml", &format_case_file("inputs = \"every-unorm8\"")).unwrap(),
        Level::Quick,
    );
    let operands = |job: &Job, pixel: usize| {
        let source = Format::R8G8B8A8Unorm.encode(job.draws[0].sources[0][pixel]);
        [0, 1, 2, 3].map(|channel| [source[channel] as u8, job.targets[0].bytes[4 * pixel + channel]])
    };
    assert!(3 * states.len() >= 1 << 16);
    let first = states[0].job(0);
    assert_eq!((0..first.pixels()).map(|pixel| operands(&first, pixel)[3]).unique().count(), 1 << 16);
    for part in (0..states.len()).step_by(997).chain([states.len() - 1]) {
        let job = states[part].job(0);
        for pixel in (0..job.pixels()).step_by(61) {
            let (start, current) = (operands(&first, pixel), operands(&job, pixel));
            let step = |channel: usize| {
                u16::from_le_bytes([0, 1].map(|index| current[channel][index].wrapping_sub(start[0][index])))
            };
            assert_eq!(
                ([0, 1, 2].map(step), current[3]),
                ([0, 1, 2].map(|channel| (3 * part + channel) as u16), start[3])
            );
        }
    }
}
