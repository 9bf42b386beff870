//! Seeded properties of the loader and the writer.

use blendcheck_cases::{Group, Suite, write_case};
use blendcheck_oracle::{Draw, Job, Level};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::list_valid_states;

const FILES: [&str; 8] = [
    include_str!("../../suite/d3d12/bindings.toml"),
    include_str!("../../suite/d3d12/clear.toml"),
    include_str!("../../suite/d3d12/logic.toml"),
    "api = 'd3d12'\n[[case]]\nname = 'p'\nformat = 30\nsample_count = 2\nwidth = 3\nheight = 5\nclear = [1, 2, 3, 4]\n\
     [[case.pixel]]\nsrc = [1, 0, 1, 0]\nshader_coverage = 1\nexpect = [[1, 0, 1, 0], [1, 2, 3, 4]]\n",
    include_str!("../../suite/d3d12/sequences.toml"),
    include_str!("../../suite/d3d12/targets.toml"),
    include_str!("../../suite/d3d9/jobs.toml"),
    "api = 'd3d9ex'\n[[case]]\nname = 'p'\nformat = 22\n[[case.pixel]]\nsrc = [1, 0, 1, 0]\ndst_codes = [1, 2, 3, 4]\n\
     padding = 7\nexpect = [1, 0, 1, 0]\ntolerance = 0.1\n",
];

const FRAGMENTS: [&str; 30] = [
    "",
    "\n",
    "[",
    "]",
    "{}",
    "\"",
    "é",
    "0",
    "-1",
    "1e99",
    "nan",
    "\"all\"",
    "\"same\"",
    "99999999999999999999",
    "\n[[case]]\n",
    "\n[[case.draw]]\n",
    "\n[[case.target]]\n",
    "\n[[case.pixel]]\n",
    "\nwidth = 1\n",
    "\nbound = false\n",
    "\nheight = 3\n",
    "\ntile_width = 7\n",
    "\nslot = 1\n",
    "\nprimitives = [0, 3]\n",
    "\nclear = [1, 0, 0, 1]\n",
    "\nsample_count = [2, 8]\n",
    "\nalpha_to_coverage_enable = true\n",
    "\ninputs = \"near-flat\"\n",
    "\nwalk = [\"color\"]\n",
    "\ninvalid = true\n",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn corrupt_file_gives_located_errors_or_valid_jobs(
        file in select(&FILES[..]),
        edits in prop::collection::vec((any::<Index>(), any::<bool>(), 0..12_usize, select(&FRAGMENTS[..])), 1..3),
    ) {
        let mut text = file.to_owned();
        for (offset, at_line_start, length, fragment) in edits {
            let offset = text.floor_char_boundary(offset.index(text.len()));
            let line = text[..offset].rfind('\n').unwrap_or(0);
            let replaced = if at_line_start { line..line } else { offset..text.floor_char_boundary(offset + length) };
            text.replace_range(replaced, fragment);
        }
        match Suite::parse("damaged.toml", &text) {
            Err(error) => prop_assert!(error.errors().iter().all(|error| !error.help.is_empty() && error.location.starts_with("damaged.toml"))),
            Ok(suite) => {
                for state in suite.groups(Level::Quick).iter().filter_map(|group| Group::states(group).next()) {
                    prop_assert_eq!(state.job(0).check_shape(), Ok(()));
                }
            }
        }
    }
}

/// `job` with a tile of only two pixels, on the same surface if it has a scissor rectangle or is tiled.
fn reduce_to_two_pixels(mut job: Job, pixels: [usize; 2]) -> Job {
    fn select_items<T: Copy>(items: &mut Vec<T>, pixels: [usize; 2]) {
        *items = pixels.iter().filter_map(|&pixel| items.get(pixel).copied()).collect();
    }
    let needs_surface =
        job.draws.iter().any(|draw| draw.options.scissor.is_some() || draw.options.surface_size.is_some());
    let (surface_size, pixel_count) = (needs_surface.then(|| job.surface_size()), job.pixels());
    let samples: Vec<_> =
        (0..job.sample_count()).flat_map(|sample| pixels.map(|pixel| sample * pixel_count + pixel)).collect();
    for target in &mut job.targets {
        target.bytes = target.format.copy_pixels(&target.bytes, &samples);
    }
    for Draw { sources, source1, options, .. } in &mut job.draws {
        sources.iter_mut().chain([source1]).for_each(|source| select_items(source, pixels));
        select_items(&mut options.shader_coverage, pixels);
        select_items(&mut options.discards, pixels);
        options.surface_size = surface_size;
    }
    Job { width: 2, height: 1, ..job }
}

#[track_caller]
fn assert_round_trips(job: &Job) {
    let to_bits = |job: &Job| {
        let colors = job.draws.iter().flat_map(|draw| draw.sources.iter().flatten().chain(&draw.source1));
        let colors = colors.chain(job.draws.iter().map(|draw| &draw.constant));
        let states: Vec<_> = job.draws.iter().map(|draw| (draw.state, draw.options.clone())).collect();
        (job.width, states, job.targets.clone(), colors.map(|color| color.map(f32::to_bits)).collect::<Vec<_>>())
    };
    let text = write_case("a \"name\"", "two\nlines", job);
    let suite = Suite::parse("written.toml", &text).unwrap_or_else(|error| panic!("{error:?}\n{text}"));
    let actual = suite.groups(Level::Quick)[0].states().next().unwrap().job(0);
    assert!(to_bits(&actual) == to_bits(job), "{text}");
}

#[test]
fn written_job_round_trips_bit_exactly() {
    let states = list_valid_states(&Suite::embedded(), Level::Full);
    let quick_states = list_valid_states(&Suite::embedded(), Level::Quick);
    for (state, first) in quick_states.iter().chain(states.iter().filter(|state| !state.id.is_basic())).zip(0..) {
        assert_round_trips(&reduce_to_two_pixels(state.job(0), [first % 1024, (first + 300) % 1024]));
    }
}

#[test]
fn written_tile_round_trips() {
    let text = crate::format_case_file("width = 100\nheight = 70\nsample_count = 2\ndiscard = true");
    assert_round_trips(&list_valid_states(&Suite::parse("one.toml", &text).unwrap(), Level::Quick)[0].job(0));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// Bindings, entries and clears in any combination and order, including invalid ones.
    #[test]
    fn written_job_with_arbitrary_bindings_round_trips(
        draws in prop::collection::vec(
            (prop::array::uniform3((any::<bool>(), 0..8_u8, 0..=4_u8, any::<bool>())), any::<[bool; 8]>(), any::<[bool; 2]>()),
            1..5,
        ),
    ) {
        let text = crate::format_case_file("target = [{}, {}, {}]\npixel = [{ src = [1, 0, 0.5, 1], dst = [0, 1, 0, 0] }]");
        let mut job = list_valid_states(&Suite::parse("one.toml", &text).unwrap(), Level::Quick)[0].job(0);
        let template = job.draws.remove(0);
        for (bindings, enables, [is_clear, is_independent]) in draws {
            let mut draw = template.clone();
            draw.state.independent_blend = is_independent;
            draw.state.targets.iter_mut().zip(enables).for_each(|(entry, enable)| entry.enable = enable);
            for (binding, values) in draw.state.bindings.iter_mut().zip(bindings) {
                (binding.is_bound, binding.slot, binding.output_components, binding.is_srgb_cast) = values;
            }
            if is_clear && bindings.iter().any(|(is_bound, ..)| *is_bound) {
                let colors = bindings.map(|(is_bound, slot, ..)| is_bound.then_some([f32::from(slot % 2); 4]));
                draw = Draw::from_clear_colors(template.state.api, 1, &colors, 1);
                draw.state.bindings[0].is_srgb_cast = is_independent;
            }
            job.draws.push(draw);
        }
        assert_round_trips(&job);
    }
}
