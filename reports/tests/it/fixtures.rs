//! Builders of small results for the renderers. Samples are computed by the oracle.

use blendcheck_oracle::{
    Api, BlendState, Counts, Draw, Format, Job, Level, Profile, StateId, Target, judge_outputs, reference,
};
use blendcheck_reports::{
    Finding, Note, Pass, ProbeRow, ProbeTable, Record, Reproducer, Results, Sample, Scope, Status, write_json,
};
use serde_json::Value;

/// Text that, unescaped, would terminate an element, an attribute, a script, a comment, CDATA, a JSON string or a shell word.
pub(crate) const SPECIAL_CHARACTERS: &str =
    "</script><img src=x><!-- ]]> \"q\" 'a' &amp; \\ $(x) é日本\u{2028}\u{1b}[31m\0 end";

pub(crate) fn build_scope() -> Scope {
    Scope {
        suite_version: "0.1.0+test".into(),
        case_files: Vec::new(),
        level: Level::Full,
        seed: 7,
        filters: Vec::new(),
        shard: None,
    }
}

/// The state "source over" on unorm8, with the given `case` and `variant`.
pub(crate) fn build_state_id(case: &str, variant: u32) -> StateId {
    let over = "d3d12/x/R8G8B8A8_UNORM/SRC_ALPHA,INV_SRC_ALPHA,ADD:ONE,ZERO,ADD:RGBA";
    StateId { case: case.into(), variant, ..over.parse().unwrap() }
}

/// The record of a one-pixel state. Its hash is a function of `status`.
pub(crate) fn build_record(index: u32, case: &str, status: Status) -> Record {
    let none = Counts::default();
    let channels = match status {
        Status::Exact => Counts { exact: 4, ..none },
        Status::Permitted => Counts { exact: 3, permitted: 1, ..none },
        Status::Wrong => Counts { exact: 3, wrong: 1, ..none },
        Status::Unjudged => Counts { unjudged: 4, ..none },
        _ => none,
    };
    Record {
        index: index.into(),
        name: build_state_id(case, index),
        level: Level::Quick,
        status,
        pixels: (channels != none).into(),
        channels,
        worst: channels.wrong as u32,
        worst_in_range: 0,
        hash: if channels == none { 0 } else { u64::MAX - status as u64 },
        detail: None,
        emulated: false,
        flaky: false,
        known: None,
        finding: None,
    }
}

pub(crate) fn build_pass(runner: &str, records: impl IntoIterator<Item = Record>) -> Pass {
    let mut pass = Pass::new(runner.into(), "test device".into(), "test driver".into(), Profile::D3d12.into());
    pass.rerun = "blendcheck run".into();
    pass.states.extend(records.into_iter().inspect(|record| pass.summary.add_record(record)).map(Ok)).unwrap();
    pass.planned = pass.states.len() as u64;
    pass
}

/// A pass with one state for each of `statuses`.
pub(crate) fn build_pass_from_statuses(runner: &str, statuses: &[Status]) -> Pass {
    build_pass(runner, (0..).zip(statuses).map(|(index, &status)| build_record(index, "over", status)))
}

pub(crate) fn build_results(passes: impl IntoIterator<Item = Pass>) -> Results {
    Results::new(build_scope(), passes.into_iter().collect())
}

/// A sample of `side` by `side` pseudo-random pixels, in whose output every red channel is wrong.
pub(crate) fn build_wrong_sample(record: &Record, side: u32) -> Sample {
    let mut rng_state = record.index as u32 + 1;
    let mut next_random = move || {
        rng_state = rng_state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (rng_state >> 8) as f32 / (1 << 24) as f32
    };
    let source = (0..side * side).map(|_| [(); 4].map(|()| next_random())).collect();
    let bytes = (0..4 * side * side).map(|_| (next_random() * 256.0) as u8).collect();
    let state = BlendState::blending(Api::D3d12, record.name.blend.color, record.name.blend.alpha);
    let targets = vec![Target { format: Format::R8G8B8A8Unorm, bytes }];
    let job = Job { width: side, height: side, targets, draws: vec![Draw::new(state, source)] };
    let mut outputs = reference(&job, Profile::D3d12);
    outputs[0].iter_mut().step_by(4).for_each(|red| *red ^= 0x80);
    Sample { index: record.index, name: record.name.clone(), wrong: true, excerpt: false, job, outputs }
}

pub(crate) fn build_finding(sentence: &str, example: &Record, state_count: u64) -> Finding {
    Finding {
        sentence: sentence.into(),
        condition: "any state".into(),
        behavior: sentence.into(),
        models: Vec::new(),
        states: state_count,
        wrong: state_count,
        worst: 1,
        known: None,
        example: example.name.clone(),
        reproducer: None,
    }
}

/// Results in which every field is in use, and every free text is `text`.
pub(crate) fn build_results_with_text(text: &str) -> Results {
    let copy_text = || text.to_owned();
    let new = Record { finding: Some(0), flaky: true, ..build_record(0, text, Status::Wrong) };
    let known = Record {
        finding: Some(1),
        known: Some(0),
        detail: Some(copy_text()),
        ..build_record(1, text, Status::Crashed)
    };
    let unsupported = Record { detail: Some(copy_text()), ..build_record(2, text, Status::Unsupported) };
    let emulated = Record { emulated: true, ..build_record(3, text, Status::Permitted) };
    let build_full_finding = |example| Finding {
        condition: copy_text(),
        models: vec![copy_text()],
        reproducer: Some(Reproducer { case_file: copy_text(), confirmed: true }),
        ..build_finding(text, example, 1)
    };
    let mut sample = build_wrong_sample(&new, 2);
    sample.job.draws[0].sources[0][3] = [f32::NAN, -0.0, f32::INFINITY, 1e-40];
    let errors = judge_outputs(&sample.job, Profile::D3d12.into(), &sample.outputs).error_histograms[0];
    let probe_row = ProbeRow { format: Format::R8G8B8A8Unorm, answers: vec![Some(copy_text()), None] };
    let pass = Pass {
        device: copy_text(),
        driver: copy_text(),
        sources_8bit: true,
        rerun: copy_text(),
        baseline: Some(copy_text()),
        baseline_text: Some(copy_text()),
        known: vec![copy_text()],
        notes: [true, false].map(|fails| Note { text: copy_text(), fails }).into(),
        unsupported: [(copy_text(), 1)].into(),
        findings: vec![build_full_finding(&new), Finding { known: Some(copy_text()), ..build_full_finding(&known) }],
        errors: [(Format::R8G8B8A8Unorm, errors)].into(),
        probe: Some(ProbeTable { questions: vec![copy_text(), copy_text()], rows: vec![probe_row] }),
        samples: vec![sample],
        ..build_pass(text, [new, known, unsupported, emulated])
    };
    Results::new(
        Scope {
            suite_version: copy_text(),
            case_files: vec![copy_text()],
            filters: vec![copy_text()],
            ..build_scope()
        },
        vec![pass],
    )
}

/// Returns the output of `write` as a string.
pub(crate) fn write_to_string(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

pub(crate) fn convert_to_json(results: &Results) -> Value {
    serde_json::from_str(&write_to_string(|out| write_json(results, out))).unwrap()
}
