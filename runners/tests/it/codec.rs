//! Seeded property tests of the protocol's readers: they return what was written, and reject other input without a
//! panic.

use blendcheck_oracle::{
    Api, BlendOp, BlendState, Draw, Equation, Factor, Feature, Features, Format, Job, Profile, Target, TargetBlend,
    WriteMask,
};
use blendcheck_runners::protocol::{self, Error, Hello, Kind, Request};
use blendcheck_runners::{
    Answer, ApiRestriction, Capabilities, Capability, D3d9MiscCap, DualSourceUsage, Identity, Output,
};
use proptest::array::{uniform4, uniform8};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::{RngSeed, TestRunner};

use crate::extended_jobs::add_random_features;
use crate::mock_runner::{SUCCEEDS, build_job};

trials![
    round_trips_job_bit_for_bit,
    round_trips_hello,
    accepts_only_complete_answer_with_matching_job_id,
    rejects_corrupt_job_or_returns_valid_shape,
    rejects_corrupt_reply_or_returns_valid_sizes,
    rejects_oversized_lengths_before_reading,
    rejects_other_protocol_version,
    writes_original_hello_without_new_declarations,
    rejects_invalid_declarations,
    rejects_unusable_features_and_sample_counts,
    writes_original_layout_for_basic_job,
    rejects_malformed_extended_job,
    round_trips_largest_answer,
];

pub(crate) fn check_property<T: std::fmt::Debug>(strategy: impl Strategy<Value = T>, property: impl Fn(T)) {
    let config =
        ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.unwrap();
}

fn generate_entries() -> impl Strategy<Value = TargetBlend> {
    let equation = || {
        let parts = (select(&Factor::ALL), select(&Factor::ALL), select(&BlendOp::ALL));
        parts.prop_map(|(src, dest, op)| Equation::new(src, dest, op))
    };
    (any::<bool>(), equation(), equation(), select(WriteMask::iter_all().collect::<Vec<_>>()))
        .prop_map(|(enable, color, alpha, write_mask)| TargetBlend { enable, color, alpha, write_mask, logic_op: None })
}

fn generate_draws(api: Api, targets: usize, pixels: usize) -> impl Strategy<Value = Draw> {
    let color = || uniform4(any::<u32>().prop_map(f32::from_bits));
    let colors = (color(), vec(vec(color(), pixels), targets), vec(color(), pixels));
    (any::<[bool; 3]>(), uniform8(generate_entries()), colors).prop_map(move |(switches, targets, colors)| {
        let ([separate_alpha, srgb_write, independent_blend], (constant, sources, source1)) = (switches, colors);
        let state = BlendState { api, separate_alpha, srgb_write, independent_blend, targets, ..BlendState::new(api) };
        Draw {
            state,
            constant,
            sources,
            source1: if state.is_dual_source() { source1 } else { Vec::new() },
            options: Default::default(),
        }
    })
}

/// Basic and extended jobs, whose states may be invalid.
pub(crate) fn generate_jobs() -> impl Strategy<Value = Job> {
    (generate_jobs_on(&Format::ALL), prop::option::of(any::<u64>())).prop_map(|(job, seed)| match seed {
        Some(seed) => add_random_features(&mut fastrand::Rng::with_seed(seed), job),
        None => job,
    })
}

/// Jobs on `formats` with one sample and no features.
pub(crate) fn generate_jobs_on(formats: &'static [Format]) -> impl Strategy<Value = Job> {
    let shape = (select(&Api::ALL), 1..4_u32, 1..3_u32, vec(select(formats), 1..4));
    let job = |(api, width, height, formats): (Api, u32, u32, Vec<Format>)| {
        let pixels = (width * height) as usize;
        let target = |&format: &Format| {
            vec(any::<u8>(), pixels * format.bytes_per_pixel()).prop_map(move |bytes| Target { format, bytes })
        };
        (formats.iter().map(target).collect::<Vec<_>>(), vec(generate_draws(api, formats.len(), pixels), 1..3))
            .prop_map(move |(targets, draws)| Job { width, height, targets, draws })
    };
    shape.prop_flat_map(job).boxed()
}

/// Capabilities that use only the fields of the original `HELO` message.
fn generate_basic_capabilities() -> impl Strategy<Value = Capabilities> {
    let factors = || subsequence(&Factor::ALL, 0..=Factor::ALL.len());
    let formats = subsequence(&Format::ALL, 0..=Format::ALL.len());
    let lists = (subsequence(&Api::ALL, 0..=3), formats, factors(), factors(), subsequence(&BlendOp::ALL, 0..=5));
    (lists, 1..=8_usize, 1..=256_usize, any::<[bool; 3]>()).prop_map(|(lists, max_targets, max_draws, flags)| {
        let ((apis, formats, src_factors, dest_factors, ops), [sources_8bit, post_blend_srgb, refuses_invalid]) =
            (lists, flags);
        Capabilities {
            apis,
            formats,
            src_factors,
            dest_factors,
            ops,
            max_targets,
            max_draws,
            sources_8bit,
            post_blend_srgb,
            refuses_invalid,
            ..Capabilities::default()
        }
    })
}

pub(crate) fn generate_capabilities() -> impl Strategy<Value = Capabilities> {
    let pair = generate_entries().prop_map(|entry| (entry.color, entry.alpha));
    let usage =
        any::<[bool; 3]>().prop_map(|[removes_min_max_factors, removes_a8_color_equation, emulates_alpha_factor]| {
            DualSourceUsage { removes_min_max_factors, removes_a8_color_equation, emulates_alpha_factor }
        });
    let restrictions = vec![
        ApiRestriction { api: Api::D3d9, missing: Capability::D3d9Misc(D3d9MiscCap::ColorWriteEnable) },
        ApiRestriction { api: Api::D3d9Ex, missing: Capability::SourceFactor(Factor::Src1Color) },
        ApiRestriction { api: Api::D3d12, missing: Capability::D3d12Blendable(Format::R8Snorm) },
    ];
    let extensions = (
        prop::option::of(vec(pair, 1..3)),
        any::<bool>(),
        0..4_usize,
        prop::option::of(usage),
        subsequence(restrictions, 0..=3),
    );
    let output_merger = (any::<u32>(), vec(select(&Job::SAMPLE_COUNTS[1..]), 0..40));
    (generate_basic_capabilities(), extensions, output_merger).prop_map(
        |(basic, extensions, (feature_bits, sample_counts))| {
            let (equations, write_masks, unblendable_count, missing_dual_source, api_restrictions) = extensions;
            let unblendable_formats = basic.formats.iter().copied().take(unblendable_count).collect();
            let mut capabilities = Capabilities {
                equations,
                write_masks,
                unblendable_formats,
                missing_dual_source,
                api_restrictions,
                ..basic
            };
            if capabilities.validate().is_err() {
                // A random pair may be invalid in all of the declared APIs.
                capabilities.equations = None;
            }
            capabilities.multisample_formats = capabilities.formats.iter().copied().zip(sample_counts).collect();
            for feature in Features::from_bits_truncate(feature_bits) {
                capabilities.features.insert(feature);
                capabilities.features.set(feature, capabilities.validate().is_ok());
            }
            capabilities
        },
    )
}

fn generate_hellos() -> impl Strategy<Value = Hello> {
    (".*", ".*", select(&Profile::ALL), generate_capabilities(), any::<bool>()).prop_map(
        |(device, driver, profile, capabilities, flushes_each_answer)| Hello {
            identity: Identity { device, driver, profile },
            capabilities,
            flushes_each_answer,
        },
    )
}

pub(crate) fn encode_hello(profile: Profile, capabilities: Capabilities) -> Vec<u8> {
    let identity = Identity { device: String::new(), driver: String::new(), profile };
    encode_to_vec(|out| protocol::write_hello(out, Ok(&Hello { identity, capabilities, flushes_each_answer: true })))
}

fn build_unchanged_output(job: &Job, target: usize) -> Vec<u8> {
    let mut bytes = job.expand_target(target);
    bytes.truncate(job.count_output_samples() * job.targets[target].format.bytes_per_pixel());
    bytes
}

fn generate_answered_jobs() -> impl Strategy<Value = (Job, Answer)> {
    (generate_jobs(), 0..6, ".*", any::<bool>(), vec(0..8_usize, 0..8)).prop_map(
        |(job, kind, reason, emulated, packed_with)| {
            let targets = (0..job.targets.len()).map(|target| build_unchanged_output(&job, target)).collect();
            let answer = match kind {
                0 => Answer::Unsupported(reason),
                1 => Answer::Refused(reason),
                2 => Answer::Crashed(reason),
                _ => Answer::Done(Output { targets, emulated, packed_with }),
            };
            (job, answer)
        },
    )
}

pub(crate) fn encode_to_vec(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes);
    bytes
}

fn generate_corruptions() -> impl Strategy<Value = Vec<(Index, u8, u8)>> {
    vec((any::<Index>(), 0..8_u8, prop_oneof![0..4_u8, any::<u8>()]), 1..4)
}

/// Overwrites, inserts or removes bytes, most often among the counts at the start.
fn apply_corruptions(mut bytes: Vec<u8>, corruptions: Vec<(Index, u8, u8)>) -> Vec<u8> {
    for (index, kind, byte) in corruptions {
        let index = index.index(if kind > 2 { bytes.len().min(64) } else { bytes.len() });
        match kind {
            0 => bytes.insert(index, byte),
            1 => drop(bytes.remove(index)),
            _ => bytes[index] = byte,
        }
    }
    bytes
}

fn round_trips_job_bit_for_bit() {
    let floats = |draw: &Draw| -> Vec<u32> {
        let colors = draw.sources.iter().flatten().chain(&draw.source1).chain([&draw.constant]);
        colors.flatten().map(|value| value.to_bits()).collect()
    };
    let parts = |job: &Job| {
        let draws: Vec<_> = job.draws.iter().map(|draw| (draw.state, draw.options.clone(), floats(draw))).collect();
        (job.width, job.height, job.targets.clone(), draws)
    };
    check_property((generate_jobs(), any::<u64>(), any::<Index>()), |(sent, sent_job_id, cut)| {
        let bytes = encode_to_vec(|out| protocol::write_job(out, sent_job_id, &sent));
        let mut input = &bytes[..];
        let Ok(Some(Request::Job { job_id, job })) = protocol::read_request(&mut input) else { panic!("no job") };
        assert_eq!((job_id, parts(&job)), (sent_job_id, parts(&sent)));
        assert!(matches!(protocol::read_request(&mut input), Ok(None)));
        let mut cut = &bytes[..1 + cut.index(bytes.len() - 1)];
        assert!(matches!(protocol::read_request(&mut cut), Err(Error::Truncated)));
    });
}

fn round_trips_hello() {
    let complete = protocol::read_hello(&mut &encode_hello(Profile::Exact, Capabilities::all())[..]).unwrap().unwrap();
    assert_eq!(complete.capabilities, Capabilities::all());
    check_property(generate_hellos(), |hello| {
        let bytes = encode_to_vec(|out| protocol::write_hello(out, Ok(&hello)));
        assert_eq!(protocol::read_hello(&mut &bytes[..]).unwrap(), Ok(hello));
    });
}

fn accepts_only_complete_answer_with_matching_job_id() {
    check_property(
        (generate_answered_jobs(), any::<u64>(), 0..64_u32, any::<Index>()),
        |((job, answer), job_id, bit, index)| {
            let bytes = encode_to_vec(|out| protocol::write_answer(out, job_id, &answer));
            let read = |mut bytes: &[u8], job_id| protocol::read_answer(&mut bytes, job_id, &job).ok();
            let (before, after) = bytes.split_at(index.index(bytes.len()));
            assert_eq!(read(&bytes, job_id), Some(answer));
            assert_eq!(read(&bytes, job_id ^ (1_u64 << bit)), None);
            assert_eq!(read(before, job_id), None);
            // One byte is missing, and the next answer fills the declared length.
            let shifted = [before, &after[1..], &bytes].concat();
            assert!(shifted.starts_with(&bytes) || read(&shifted, job_id).is_none());
        },
    );
}

fn rejects_corrupt_job_or_returns_valid_shape() {
    check_property((generate_jobs(), generate_corruptions()), |(job, corruptions)| {
        let bytes = encode_to_vec(|out| {
            protocol::write_job(out, 7, &job);
            protocol::write_note(out, Kind(*b"NOTE"), b"skipped");
            protocol::write_run(out, true);
        });
        let mut input = &apply_corruptions(bytes, corruptions)[..];
        while let Ok(Some(request)) = protocol::read_request(&mut input) {
            assert!(!matches!(request, Request::Job { job, .. } if job.check_shape().is_err()));
        }
    });
}

fn rejects_corrupt_reply_or_returns_valid_sizes() {
    check_property(
        (generate_hellos(), generate_answered_jobs(), generate_corruptions()),
        |(hello, (job, answer), corruptions)| {
            let bytes =
                apply_corruptions(encode_to_vec(|out| protocol::write_hello(out, Ok(&hello))), corruptions.clone());
            if let Ok(Ok(Hello { capabilities, .. })) = protocol::read_hello(&mut &bytes[..]) {
                assert!(capabilities.max_targets <= 8 && capabilities.max_draws <= Job::MAX_DRAWS);
            }
            let bytes = apply_corruptions(encode_to_vec(|out| protocol::write_answer(out, 7, &answer)), corruptions);
            if let Ok(Answer::Done(output)) = protocol::read_answer(&mut &bytes[..], 7, &job) {
                assert_eq!(job.check_outputs(output.targets.iter()), Ok(()));
            }
        },
    );
}

fn rejects_oversized_lengths_before_reading() {
    let message = |kind: &[u8], fragments: &[u32]| [kind, bytemuck::cast_slice(fragments)].concat();
    let read_error = |bytes: Vec<u8>| protocol::read_request(&mut &bytes[..]).unwrap_err().to_string();
    assert!(read_error(message(b"JOB ", &[u32::MAX])).contains("exceeds the limit of 269484032"));
    assert!(read_error(message(b"JOB ", &[1 << 20, 0, 0, 2, 2048, 2048, 8, 256])).contains("source pixels"));
    let oversized_text = message(b"ANSW", &[1 << 20, 1, 1 << 19]);
    let error =
        protocol::read_answer(&mut &oversized_text[..], 0, &build_job(SUCCEEDS, Format::A8Unorm, 1)).unwrap_err();
    assert!(error.to_string().contains("exceeds the limit of 4096"), "{error}");
    let mut endless = std::io::BufReader::new(std::io::repeat(b'y'));
    assert!(protocol::read_hello(&mut endless).unwrap_err().to_string().contains("signature"));
}

fn rejects_other_protocol_version() {
    let jobs = protocol::read_jobs_header(&mut &b"blendcheck>\n\x09\0\0\0"[..]).unwrap_err();
    let answers = protocol::read_hello(&mut &b"blendcheck<\n\x09\0\0\0"[..]).unwrap_err();
    assert!([jobs, answers].iter().all(|error| error.to_string().contains("version 9")));
}

fn writes_original_hello_without_new_declarations() {
    let bytes =
        encode_hello(Profile::D3d12, Capabilities { formats: vec![Format::A8Unorm], ..Capabilities::default() });
    let words: [u32; 13] = [48, 1, 1, 0b111, 0x3f_fffe, 0x3f_fffe, 0b11_1110, 8, 256, 1, 65, 0, 0];
    assert_eq!(bytes, [&b"blendcheck<\n\x01\0\0\0HELO"[..], bytemuck::cast_slice(&words)].concat());
}

fn rejects_invalid_declarations() {
    let assert_error = |bytes: Vec<u8>, expected: &str| {
        let actual = protocol::read_hello(&mut &bytes[..]).unwrap_err().to_string();
        assert!(actual.contains(expected), "{actual}");
    };
    let encode = |capabilities| encode_hello(Profile::D3d12, capabilities);
    let with_last_word = |capabilities, word: u32| {
        let bytes = encode(capabilities);
        [&bytes[..bytes.len() - 4], &word.to_le_bytes()].concat()
    };
    let base = || Capabilities { apis: vec![Api::D3d12], formats: vec![Format::R8Unorm], ..Capabilities::default() };
    let with_alpha =
        |alpha: &str| Capabilities { equations: Some(vec![(Equation::DEFAULT, alpha.parse().unwrap())]), ..base() };
    let unblendable = |format| Capabilities { unblendable_formats: vec![format], ..base() };
    let api_restrictions = vec![ApiRestriction { api: Api::D3d12, missing: Capability::WriteMasks }];

    assert_error(encode(Capabilities { equations: Some(Vec::new()), ..base() }), "`equations` is empty");
    assert_error(encode(with_alpha("SRC_COLOR,ZERO,ADD")), "`equations[0]` is not valid in any API");
    assert_error(encode(unblendable(Format::A8Unorm)), "`formats`, which does not list A8_UNORM");
    assert_error(encode(Capabilities { api_restrictions, ..base() }), "`api_restrictions` lists `write masks`");
    assert_error(with_last_word(with_alpha("ONE,ONE,ADD"), 9), "unknown blend op number 9");
    assert_error(with_last_word(unblendable(Format::R8Unorm), 999), "unknown format number 999");
    assert_error(with_last_word(Capabilities { write_masks: false, ..base() }, 1 << 20), "HELO feature bits");
}

fn rejects_unusable_features_and_sample_counts() {
    let base =
        || Capabilities { formats: vec![Format::R8Unorm, Format::R8Sint], max_draws: 1, ..Capabilities::default() };
    let with_samples = |format, count| Capabilities { multisample_formats: vec![(format, count)], ..base() };
    let with_feature = |feature: Feature| Capabilities { features: feature.into(), ..base() };
    for (capabilities, expected) in [
        (with_samples(Format::R8Unorm, 1), "sample count 1: expected 2, 4 or 8"),
        (with_samples(Format::R8Unorm, 16), "sample count 16: expected 2, 4 or 8"),
        (with_samples(Format::A8Unorm, 4), "`formats`, which does not list A8_UNORM"),
        (with_feature(Feature::LogicOp), "`logic-op`, which requires a UINT format"),
        (with_feature(Feature::Primitives), "`primitives`, which requires `max_draws` of at least 2"),
        (with_feature(Feature::InheritedConstant), "`inherited-constant`, which requires `max_draws`"),
        (with_feature(Feature::DefaultConstant), "requires `inherited-constant`"),
        (with_feature(Feature::UnboundOutput), "requires `empty-slot`"),
        (with_feature(Feature::SingleSampleCoverage), "requires `sample-mask`"),
    ] {
        let actual =
            protocol::read_hello(&mut &encode_hello(Profile::D3d12, capabilities)[..]).unwrap_err().to_string();
        assert!(actual.contains(expected), "{actual}");
    }
}

/// Builds a job of one zero pixel, with blending off.
pub(crate) fn build_zero_job(format: Format) -> Job {
    let target = Target { format, bytes: vec![0; format.bytes_per_pixel()] };
    Job {
        width: 1,
        height: 1,
        targets: vec![target],
        draws: vec![Draw::new(BlendState::new(Api::D3d12), vec![[0.0; 4]])],
    }
}

fn writes_original_layout_for_basic_job() {
    let header = [336, 7, 0, 2, 1, 1, 1, 1, 41, 41, 4];
    let (flags, constant, entries) = ([1], [1.0_f32.to_bits(); 4], [0, 2, 1, 1, 2, 1, 1, 15].repeat(8));
    let words: Vec<u32> = [&header[..], &flags, &constant, &entries, &[0; 4], &[0]].concat();
    let bytes = encode_to_vec(|out| protocol::write_job(out, 7, &build_zero_job(Format::R32Float)));
    assert_eq!(bytes, [&b"JOB "[..], bytemuck::cast_slice(&words)].concat());
}

// The indices of 32-bit words in an encoded extended job of one pixel, one target and one draw.
pub(crate) const JOB_FEATURES_WORD: usize = 12;
pub(crate) const EXTENDED_FLAGS_WORD: usize = JOB_FEATURES_WORD + 4 + 5 + 64 + 4;

/// Returns the encoded jobs that result from replacing one word of a valid extended job, each with the expected error.
pub(crate) fn list_malformed_extended_jobs() -> Vec<(Vec<u8>, &'static str)> {
    let mut job = build_zero_job(Format::R8G8B8A8Uint);
    job.draws[0].options.surface_size = Some([4096, 4096]);
    job.draws[0].options.scissor = Some(blendcheck_oracle::Rectangle { x: 1, y: 1, width: 1, height: 1 });
    let replacements = [
        (JOB_FEATURES_WORD, 0, "job features: expected 0x60"),
        (JOB_FEATURES_WORD + 1, 0, "sample count of 1, 2, 4 or 8, found 0"),
        (JOB_FEATURES_WORD + 1, 8, "536870912 bytes in the targets"),
        (JOB_FEATURES_WORD + 2, u32::MAX, "4294967295 surface columns"),
        (JOB_FEATURES_WORD + 3, 0, "0 surface rows"),
        (EXTENDED_FLAGS_WORD + 1, 3, "unknown draw kind number 3"),
        (EXTENDED_FLAGS_WORD + 5, u32::MAX, "scissor rectangle is not inside"),
        (EXTENDED_FLAGS_WORD + 8, 16, "unknown logic op number 16"),
        (EXTENDED_FLAGS_WORD + 24, 8, "slot above 7"),
    ];
    let replace_word = |(index, word, expected): (usize, u32, _)| {
        let mut bytes = encode_to_vec(|out| protocol::write_job(out, 7, &job));
        bytes[4 * index..][..4].copy_from_slice(&word.to_le_bytes());
        (bytes, expected)
    };
    replacements.map(replace_word).to_vec()
}

fn rejects_malformed_extended_job() {
    for (bytes, expected) in list_malformed_extended_jobs() {
        let actual = protocol::read_request(&mut &bytes[..]).unwrap_err().to_string();
        assert!(actual.contains(expected), "{actual}");
    }
}

fn round_trips_largest_answer() {
    let mut job = build_zero_job(Format::R32G32B32A32Float);
    job.draws[0].options.surface_size = Some([Job::MAX_SURFACE_SIDE; 2]);
    let bytes =
        encode_to_vec(|out| protocol::write_answer(out, 7, &Answer::done(vec![vec![0; Job::MAX_SURFACE_BYTES]])));
    let Ok(Answer::Done(output)) = protocol::read_answer(&mut &bytes[..], 7, &job) else { panic!("no output") };
    assert_eq!(job.check_outputs(output.targets.iter()), Ok(()));
}
