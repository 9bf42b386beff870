//! The constants of include/blendcheck.h equal those of the Rust tables and of the protocol's writers.

use std::collections::BTreeMap;

use blendcheck_oracle::{
    Api, BlendOp, Draw, DrawKind, Equation, Factor, Feature, Features, Format, Job, LogicOp, MAX_TARGETS, Profile,
    Rectangle,
};
use blendcheck_runners::{Answer, Capabilities, protocol};

use crate::codec::{EXTENDED_FLAGS_WORD, build_zero_job, encode_hello, encode_to_vec};

trials![matches_header_constants_to_rust_tables];

const HEADER: &str = include_str!("../../../include/blendcheck.h");

// The indices of 32-bit words in an encoded `HELO`, counted from the start of the stream.
const PROFILE_WORD: usize = 6;
const FLAGS_WORD: usize = 7;
const APIS_WORD: usize = 8;
const FIRST_FORMAT_WORD: usize = 15;
/// Valid if there is one format, and the device and driver are empty.
const FEATURES_WORD: usize = 18;
/// The index of the status in an encoded `ANSW`.
const STATUS_WORD: usize = 2;
/// The index of the API in an encoded `JOB `.
const JOB_API_WORD: usize = 4;

/// Returns the value of every enumerator in `HEADER`, by name without the `BC_` prefix.
fn parse_header_constants() -> BTreeMap<String, u32> {
    let mut constants = BTreeMap::new();
    for declaration in HEADER.split("enum {").skip(1) {
        let mut next_value = 0;
        for enumerator in declaration.split_once('}').unwrap().0.split(',') {
            let (name, value) = match enumerator.split_once('=') {
                Some((name, expression)) => (name, evaluate_shift_expression(expression)),
                None => (enumerator, next_value),
            };
            constants.insert(name.trim().strip_prefix("BC_").unwrap().to_owned(), value);
            next_value = value + 1;
        }
    }
    constants
}

fn evaluate_shift_expression(expression: &str) -> u32 {
    expression.split("<<").map(|operand| operand.trim().parse().unwrap()).reduce(|value, shift| value << shift).unwrap()
}

fn read_word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

/// Encodes a `HELO` for one format after applying `modify` to its capabilities, and returns the word at `index`.
fn read_hello_word(index: usize, modify: impl FnOnce(&mut Capabilities)) -> u32 {
    let mut capabilities = Capabilities { formats: vec![Format::R8Unorm], ..Capabilities::default() };
    modify(&mut capabilities);
    read_word(&encode_hello(Profile::D3d12, capabilities), index)
}

/// Encodes an extended job after applying `modify` to its draw, and returns the word at `index`.
fn read_job_word(index: usize, modify: impl FnOnce(&mut Draw)) -> u32 {
    let mut job = build_zero_job(Format::R8Unorm);
    job.draws[0].state.api = Api::D3d9;
    job.draws[0].options.surface_size = Some([1, 1]);
    modify(&mut job.draws[0]);
    read_word(&encode_to_vec(|out| protocol::write_job(out, 0, &job)), index)
}

fn list_public_constants() -> Vec<(String, u32)> {
    let mut constants = Vec::new();
    constants.extend(Factor::ALL.map(|factor| (factor.to_string(), factor.number())));
    constants.extend(BlendOp::ALL.map(|op| (op.to_string(), op.number())));
    constants.extend(LogicOp::ALL.map(|op| (format!("LOGIC_OP_{op}"), op.number())));
    for feature in Features::all() {
        let bit = read_hello_word(FEATURES_WORD + 1, |hello| hello.features = feature.into());
        constants.push((format!("FEATURE_{}", feature.name()), bit));
    }
    for kind in [DrawKind::Draw, DrawKind::Primitive, DrawKind::Clear] {
        constants
            .push((format!("KIND_{kind:?}"), read_job_word(EXTENDED_FLAGS_WORD + 1, |draw| draw.options.kind = kind)));
    }
    for format in Format::ALL {
        constants.push((format.to_string(), read_hello_word(FIRST_FORMAT_WORD, |hello| hello.formats = vec![format])));
    }
    for api in Api::ALL {
        constants.push((api.to_string(), read_hello_word(APIS_WORD, |hello| hello.apis = vec![api]).ilog2()));
    }
    for profile in Profile::ALL {
        let number = read_word(&encode_hello(profile, Capabilities::default()), PROFILE_WORD);
        constants.push((format!("PROFILE_{profile}"), number));
    }
    for (name, answer) in [
        ("DONE", Answer::done(Vec::new())),
        ("UNSUPPORTED", Answer::Unsupported(String::new())),
        ("REFUSED", Answer::Refused(String::new())),
        ("DEVICE_LOST", Answer::Crashed(String::new())),
    ] {
        let bytes = encode_to_vec(|out| protocol::write_answer(out, 0, &answer));
        constants.push((name.into(), read_word(&bytes, STATUS_WORD)));
    }
    constants.extend([("MAX_TARGETS".into(), MAX_TARGETS as u32), ("MAX_DRAWS".into(), Job::MAX_DRAWS as u32)]);
    constants
}

fn list_private_constants() -> Vec<(String, u32)> {
    let default_flags = read_hello_word(FLAGS_WORD, |_| {});
    let read_flag = |modify: fn(&mut Capabilities)| read_hello_word(FLAGS_WORD, modify) ^ default_flags;
    let read_feature = |modify: fn(&mut Capabilities)| read_hello_word(FEATURES_WORD, modify);
    let read_draw_flag = |modify: fn(&mut Draw)| read_job_word(EXTENDED_FLAGS_WORD, modify);
    const SCISSOR: Rectangle = Rectangle { x: 0, y: 0, width: 1, height: 1 };
    let constants = [
        ("VERSION_", protocol::VERSION),
        ("MAX_MESSAGE_", protocol::MAX_MESSAGE as u32),
        ("MAX_TEXT_", protocol::MAX_TEXT as u32),
        ("MAX_SIDE_", Job::MAX_SIDE),
        ("FLUSHES_EACH_ANSWER_", default_flags),
        ("SOURCES_8BIT_", read_flag(|hello| hello.sources_8bit = true)),
        ("GAMMA_SPACE_SRGB_", read_flag(|hello| hello.post_blend_srgb = false)),
        ("REFUSES_INVALID_", read_flag(|hello| hello.refuses_invalid = true)),
        ("HAS_FEATURES_", read_flag(|hello| hello.write_masks = false)),
        ("EQUATIONS_", read_feature(|hello| hello.equations = Some(vec![(Equation::DEFAULT, Equation::DEFAULT)]))),
        ("NO_WRITE_MASKS_", read_feature(|hello| hello.write_masks = false)),
        ("UNBLENDABLE_FORMATS_", read_feature(|hello| hello.unblendable_formats = vec![Format::R8Unorm])),
        ("JOB_FEATURES_", read_feature(|hello| hello.features = Feature::Clear.into())),
        ("MULTISAMPLE_FORMATS_", read_feature(|hello| hello.multisample_formats = vec![(Format::R8Unorm, 4)])),
        ("MAX_SURFACE_SIDE_", Job::MAX_SURFACE_SIDE),
        ("MAX_SURFACE_BYTES_", Job::MAX_SURFACE_BYTES as u32),
        ("MAX_SAMPLE_COUNT_", Job::SAMPLE_COUNTS.into_iter().max().unwrap().into()),
        ("EXTENDED_JOB_", read_job_word(JOB_API_WORD, |_| {})),
        ("ALPHA_TO_COVERAGE_", read_draw_flag(|draw| draw.state.alpha_to_coverage = true)),
        ("INHERITS_CONSTANT_", read_draw_flag(|draw| draw.options.inherits_constant = true)),
        ("HAS_SCISSOR_", read_draw_flag(|draw| draw.options.scissor = Some(SCISSOR))),
        ("HAS_SHADER_COVERAGE_", read_draw_flag(|draw| draw.options.shader_coverage = vec![1])),
        ("HAS_DISCARDS_", read_draw_flag(|draw| draw.options.discards = vec![1])),
    ];
    constants.map(|(name, value)| (name.into(), value)).to_vec()
}

/// The comparison is two-way, so a constant that is added to only one side fails it.
fn matches_header_constants_to_rust_tables() {
    let constants = list_public_constants().into_iter().chain(list_private_constants());
    let expected = constants.map(|(name, value)| (name.to_uppercase().replace('-', "_"), value)).collect();
    assert_eq!(parse_header_constants(), expected);
}
