//! The keys for multisampling, logic ops, integer targets, clears, sizes, shader outputs and bindings.

use blendcheck_cases::Suite;
use blendcheck_oracle::{ALPHA, BlendOp, DrawKind, Encoding, Format, Job, Level, LogicOp};
use itertools::Itertools;

use crate::{format_case_file, list_valid_states};

/// Every valid job of a case on `format`. Parsing also checks the `expect` values in `keys`.
#[track_caller]
fn build_jobs(format: &str, keys: &str) -> Vec<Job> {
    let suite = Suite::parse("one.toml", &format_case_file(keys).replacen("R8G8B8A8_UNORM", format, 1)).unwrap();
    let jobs = list_valid_states(&suite, Level::Quick).iter().map(|state| state.job(0)).collect_vec();
    jobs.iter().for_each(|job| assert_eq!((job.check_shape(), job.check_states()), (Ok(()), Ok(()))));
    jobs
}

#[track_caller]
fn build_job(keys: &str) -> Job {
    build_jobs("R8G8B8A8_UNORM", keys).remove(0)
}

#[test]
fn keywords_expand_to_their_sets() {
    let counts = ["all", "uint", "SINT", "integer"].map(|format| build_jobs(format, "").len());
    assert_eq!(counts, [29, 10, 9, 19]);
    assert_eq!(build_jobs("integer", "logic_op = ['all', 'off']").len(), 10 * 16 + 19);
    assert_eq!(build_jobs("R8_UNORM", "sample_count = 2\nsample_mask = 'all'").len(), 4);
}

#[test]
fn accepts_alternative_spellings() {
    for text in ["'XOR'", "'d3d12_logic_op_xor'", "10"] {
        let entry = build_jobs("R8_UINT", &format!("LogicOp = {text}"))[0].draws[0].state.targets[0];
        assert_eq!((entry.logic_op, entry.enable), (Some(LogicOp::Xor), false));
    }
    let masks = ["5", "'0x5'", "0b0101", "'0b0101'", "-1", "'UINT_MAX'", "'0xFFFFFFFFu'"]
        .map(|text| build_job(&format!("SampleMask = {text}")).draws[0].state.sample_mask);
    assert_eq!(masks, [5, 5, 5, 5, u32::MAX, u32::MAX, u32::MAX]);
}

#[test]
fn listed_integers_are_exact() {
    let pixel =
        "pixel = [{ src = [4294967295, 16777217, 0, 0], dst = [0xFFFFFFFE, 0, 0, 0], expect = [1, 16777217, 0, 0] }]";
    let job = build_jobs("R32G32_UINT", &format!("logic_op = 'XOR'\n{pixel}")).remove(0);
    assert_eq!(job.draws[0].sources[0][0].map(f32::to_bits), [u32::MAX, 16_777_217, 0, 0]);
    let pixel = "pixel = [{ src = [-2147483648, 300, 0, 0], dst = [-1, 0, 0, 0], expect = [-128, 127, 0, 0] }]";
    assert_eq!(build_jobs("R8G8_SINT", pixel)[0].targets[0].bytes, [255, 0]);
}

#[test]
fn integer_sources_are_mostly_in_range() {
    for job in build_jobs("integer", "") {
        let encoding = job.targets[0].format.first_encoding();
        let sources = job.draws[0].sources[0].iter().map(|color| color[0].to_bits());
        let outside_count = sources.clone().filter(|&bits| !encoding.holds_integer(bits)).count();
        assert!(if encoding.bit_count() == 32 { outside_count == 0 } else { (50..200).contains(&outside_count) });
        assert!(sources.clone().contains(&0) && sources.clone().contains(&encoding.max_code()), "{encoding:?}");
    }
}

#[test]
fn multisampled_destinations_differ_and_have_no_special_values() {
    for job in build_jobs("all", "sample_count = 8") {
        let (format, bytes) = (job.targets[0].format, &job.targets[0].bytes);
        for pixel in 0..job.pixels() {
            let samples = (0..8).map(|sample| format.read_codes(bytes, sample * job.pixels() + pixel)).collect_vec();
            assert!(samples.iter().all_unique(), "{format}");
            for (codes, (index, channel)) in samples.iter().cartesian_product(format.iter_stored_channels()) {
                let (code, value) = (codes[index], channel.encoding.decode(codes[index]));
                let is_narrow_denormal =
                    format.is_float() && channel.encoding != Encoding::Float32 && value.abs() < 6.1e-5;
                assert!(code == 0 || (value.is_normal() && !is_narrow_denormal), "{format} {code:#x}");
                assert_eq!(channel.encoding.encode(value), code, "{format}");
            }
        }
    }
}

#[test]
fn listed_pixel_takes_destination_and_coverage_per_sample() {
    let keys = "sample_count = 2\n[[case.pixel]]\nsrc = [1, 0, 0, 0]\ndst_codes = [[7, 0, 0, 0], [9, 0, 0, 0]]\n\
        shader_coverage = 0x2\nexpect_codes = [[7, 0, 0, 0], [255, 0, 0, 0]]\n\
        [[case.pixel]]\nsrc = [1, 0, 0, 0]\ndst_codes = [3, 0, 0, 0]\ndiscard = true\nexpect_codes = [3, 0, 0, 0]";
    assert_eq!(build_jobs("R8_UNORM", keys)[0].targets[0].bytes, [7, 3, 9, 3]);
}

#[test]
fn alpha_to_coverage_has_alphas_of_each_range() {
    let job = build_job("sample_count = 4\nalpha_to_coverage_enable = true\ninputs = 'distinct'");
    let counts = job.draws[0].sources[0].iter().counts_by(|color| (color[ALPHA] <= 0.0, color[ALPHA] >= 1.0));
    assert!(counts.len() == 3 && counts.values().all(|&count| count > 200), "{counts:?}");
}

#[test]
fn case_clears_once_and_draw_clears_before_itself() {
    let job = build_job("clear = [0, 0, 0, 0]\ndraw = [{ repeat = 2 }, { clear = 0xFF0000FF, primitives = 2 }]");
    let kinds = job.draws.iter().map(|draw| draw.options.kind).collect_vec();
    let [clear, draw] = [DrawKind::Clear, DrawKind::Draw];
    assert_eq!(kinds, [clear, draw, draw, clear, draw, DrawKind::Primitive]);
    assert_eq!(job.draws[3].sources[0][0], [0.0, 0.0, 1.0, 1.0]);
    assert_ne!(job.draws[4].sources[0][0], job.draws[5].sources[0][0]);
    assert!(!job.targets[0].bytes.chunks(4).contains(&[0, 0, 0, 0][..]));
}

#[test]
fn cleared_pixel_needs_no_destination() {
    let job = build_job(
        "clear = [0.3, 0.6, 0.45, 0.7]\nwrite_mask = 'R'\npixel = [{ src = [1, 1, 1, 1], expect = [1, 0.6, 0.45, 0.7] }]",
    );
    assert_ne!(
        job.targets[0].format.read_codes(&job.targets[0].bytes, 0),
        Format::R8G8B8A8Unorm.encode([0.3, 0.6, 0.45, 0.7])
    );
}

#[test]
fn width_and_height_give_exact_surface() {
    const PIXEL: &str = "pixel = [{ src = [1, 1, 1, 1], dst = [0, 0, 0, 0] }]";
    for (keys, tile_size, surface_size) in [
        ("width = 100", [100, 11], [100, 11]),
        ("height = 4", [256, 4], [256, 4]),
        ("width = 7\nheight = 5", [7, 5], [7, 5]),
        ("width = 4096\nheight = 4096", [33, 33], [4096, 4096]),
        ("width = 4096", [1025, 1], [4096, 1]),
        (&format!("width = 640\nheight = 480\n{PIXEL}"), [1, 1], [640, 480]),
    ] {
        let job = build_job(keys);
        assert_eq!(([job.width, job.height], job.surface_size()), (tile_size, surface_size), "{keys}");
    }
}

#[test]
fn flat_generators_give_few_distinct_pixels() {
    let count_distinct = |name| build_job(&format!("inputs = '{name}'")).targets[0].bytes.chunks(4).unique().count();
    assert_eq!(count_distinct("flat"), 1);
    assert!((2..40).contains(&count_distinct("near-flat")));
}

#[test]
fn blend_keys_apply_to_slot_of_target() {
    let state = build_job("target = [{ slot = 5, blend_op = 'MIN' }, { slot = 0, blend_op = 'MAX' }]").draws[0].state;
    assert_eq!([5, 0].map(|slot| state.targets[slot].color.op), [BlendOp::Min, BlendOp::Max]);
    assert_eq!(build_job("blend_op = 'MIN'\ntarget = [{ slot = 3 }]").draws[0].state.entry(0).color.op, BlendOp::Min);
}

#[test]
fn last_unbound_table_is_target_only_with_another_binding_key() {
    let tables = ["{ bound = false }", "{ bound = false, output_components = 4 }", "{ bound = false }, {}"];
    assert_eq!(tables.map(|rest| build_job(&format!("target = [{{}}, {rest}]")).targets.len()), [1, 2, 3]);
}

#[test]
fn unset_constant_inherits_current_value() {
    let job = build_job("set_constant = false\ndraw = [{}, { set_constant = true, constant = [0, 1, 0, 1] }, {}]");
    let constants = job.draws.iter().map(|draw| draw.constant).collect_vec();
    assert_eq!(constants, [[1.0; 4], [0.0, 1.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]]);
}
