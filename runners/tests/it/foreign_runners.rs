//! The C header and the Python example declare, and enforce, the same capabilities as Rust.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use blendcheck_oracle::{
    Api, BlendState, Draw, Equation, Factor, Features, Format, Job, Profile, Target, WriteMask, judge_outputs,
    reference,
};
use blendcheck_runners::{Answer, Capabilities, ChildRunner, Runner, protocol};
use fastrand::Rng;
use itertools::iproduct;

use crate::codec::{build_zero_job, encode_to_vec, list_malformed_extended_jobs};
use crate::extended_jobs::add_random_features;
use crate::mock_runner::{LONG_TIMEOUT, SUCCEEDS, TestDirectory, build_job};

trials![
    enforces_declarations_in_c_header,
    enforces_declarations_in_python_example,
    runs_extended_jobs_in_c_example,
    rejects_malformed_extended_jobs_in_c_header,
    runs_extended_jobs_in_python_example
];

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const FORMATS: [Format; 3] = [Format::R8G8B8A8Unorm, Format::R32Float, Format::A8Unorm];

const C_RUNNER: &str = r#"
#include "blendcheck.h"
static void keep_pixel(const bc_blend *blend, const float src[4], const float src1[4], uint8_t *dst) {}
int main(void) {
    static const uint32_t formats[] = {BC_R8G8B8A8_UNORM, BC_R32_FLOAT, 0}, unblendable[] = {BC_R32_FLOAT, 0};
    static const bc_equation_pair equations[] = {
        {{BC_ONE, BC_ZERO, BC_ADD}, {BC_ONE, BC_ZERO, BC_ADD}},
        {{BC_SRC_ALPHA, BC_ONE, BC_ADD}, {BC_ONE, BC_ZERO, BC_ADD}},
    };
    bc_runner runner = bc_new_runner("C", "1", formats);
    runner.equations = equations;
    runner.equation_count = 2;
    runner.no_write_masks = 1;
    runner.unblendable_formats = unblendable;
    runner.pixel = keep_pixel;
    return bc_serve(&runner);
}
"#;

const PYTHON_RUNNER: &str = "
from protocol import Equation, Limits, serve
copy, add = Equation(2, 1, 1), Equation(5, 2, 1)
limits = Limits(equations=[(copy, copy), (add, copy)], write_masks=False, unblendable_formats=[41])
serve('Python', '1', [28, 41], lambda draw: draw.target, limits)
";

/// Implements the XOR logic op, coverage, scissor rectangles and tiles on R8_UINT.
const EXTENDED_PYTHON_RUNNER: &str = "
from itertools import product
from protocol import Feature as F, Limits, LogicOp, serve
def run_draw(draw):
    target = bytearray(draw.target)
    (width, height), (surface_width, surface_height) = draw.source_size, draw.surface_size
    left, top, columns, rows = draw.scissor or (0, 0, surface_width, surface_height)
    for sample, y, x in product(range(draw.sample_count), range(top, top + rows), range(left, left + columns)):
        pixel, index = y % height * width + x % width, (sample * surface_height + y) * surface_width + x
        mask = draw.sample_mask & (draw.shader_coverage[pixel] if draw.shader_coverage else -1)
        if draw.binding.is_bound and mask >> sample & 1 and not (draw.discards and draw.discards[pixel]):
            value = draw.source[pixel][0]
            target[index] = (value ^ target[index]) & 255 if draw.logic_op == LogicOp.XOR else min(value, 255)
    return bytes(target)
features = F.LOGIC_OP | F.SAMPLE_MASK | F.SHADER_COVERAGE | F.DISCARD | F.SCISSOR | F.TILED | F.CLEAR
features |= F.REBINDING | F.EMPTY_SLOT
serve('Python', '1', [62], run_draw, Limits(features=features, multisample_formats=[(62, 2), (62, 8)]))
";

fn list_equations() -> [Equation; 2] {
    [Equation::DEFAULT, Equation { src: Factor::SrcAlpha, dest: Factor::One, ..Equation::DEFAULT }]
}

/// Builds a job for every combination of the properties that the declarations depend on.
fn build_test_jobs() -> Vec<Job> {
    let (equations, masks) = (list_equations(), [WriteMask::RGBA, WriteMask::NONE]);
    let mut jobs = Vec::new();
    for (api, format, color, alpha, mask, enable) in
        iproduct!(Api::ALL, FORMATS, equations, equations, masks, [false, true])
    {
        let mut state = BlendState { separate_alpha: api != Api::D3d9, ..BlendState::blending(api, color, alpha) };
        (state.targets[0].enable, state.targets[0].write_mask) = (enable, mask);
        let mut job = build_job(SUCCEEDS, format, 1);
        job.draws[0].state = state;
        jobs.push(job);
    }
    jobs
}

fn assert_declarations_enforced(mut runner: ChildRunner) {
    let (capabilities, [copy, add]) = (runner.capabilities(), list_equations());
    let Capabilities { equations, write_masks, unblendable_formats, .. } = capabilities.clone();
    assert_eq!(equations, Some(vec![(copy, copy), (add, copy)]));
    assert_eq!((write_masks, unblendable_formats), (false, vec![Format::R32Float]));
    // `ChildRunner` sends undeclared jobs too, as an exported file does.
    let jobs = build_test_jobs();
    for (job, answer) in jobs.iter().zip(runner.run(&jobs)) {
        match capabilities.find_missing_capability(job) {
            Some(missing) => assert!(matches!(answer, Answer::Unsupported(_)), "{missing}: {answer:?}"),
            None => assert_eq!(answer, Answer::done(vec![job.targets[0].bytes.clone()])),
        }
    }
}

fn compile_c_runner(directory: &TestDirectory, source: &Path) -> PathBuf {
    let program = directory.join_path("runner");
    let status = Command::new("cc").arg(format!("-I{REPOSITORY}/include")).arg(source).arg("-o").arg(&program).status();
    assert!(status.unwrap().success());
    program
}

fn enforces_declarations_in_c_header() {
    let directory = TestDirectory::new();
    let source = directory.join_path("runner.c");
    fs::write(&source, C_RUNNER).unwrap();
    let program = compile_c_runner(&directory, &source);
    assert_declarations_enforced(ChildRunner::spawn(move || Command::new(&program), LONG_TIMEOUT).unwrap());
}

fn spawn_python_runner(program: &'static str) -> ChildRunner {
    let build_command = move || {
        let mut command = Command::new("python3");
        command.args(["-B", "-c", program]).env("PYTHONPATH", format!("{REPOSITORY}/examples/python"));
        command
    };
    ChildRunner::spawn(build_command, LONG_TIMEOUT).unwrap()
}

fn enforces_declarations_in_python_example() {
    assert_declarations_enforced(spawn_python_runner(PYTHON_RUNNER));
}

/// Generates an extended job of 5 by 3 pixels, with at most `max_count` targets and draws. Its states may be invalid.
fn generate_extended_job(rng: &mut Rng, formats: &[Format], max_count: usize) -> Job {
    let (api, over) = (rng.choice([Api::D3d9, Api::D3d12]).unwrap(), "SRC_ALPHA,INV_SRC_ALPHA,ADD".parse().unwrap());
    let mut job = Job { width: 5, height: 3, targets: Vec::new(), draws: Vec::new() };
    for _ in 0..rng.usize(1..=max_count) {
        let format = *rng.choice(formats).unwrap();
        let bytes = (0..job.pixels() * format.bytes_per_pixel()).map(|_| rng.u8(..)).collect();
        job.targets.push(Target { format, bytes });
    }
    for _ in 0..rng.usize(1..=max_count) {
        let mut draw = Draw::new(BlendState::blending(api, over, Equation::DEFAULT), Vec::new());
        draw.state.independent_blend = api == Api::D3d12 && rng.bool();
        let generate_source = |_| (0..job.pixels()).map(|_| [(); 4].map(|()| rng.f32())).collect();
        draw.sources = job.targets.iter().map(generate_source).collect();
        job.draws.push(draw);
    }
    add_random_features(rng, job)
}

/// Asserts that `runner` declines exactly the undeclared valid `jobs`, and that it runs each feature that it declares.
fn check_extended_jobs(mut runner: ChildRunner, mut jobs: Vec<Job>, check_outputs: impl Fn(&Job, &[Vec<u8>])) {
    jobs.retain(|job| job.check_states().is_ok());
    let (capabilities, mut used_features) = (runner.capabilities(), Features::empty());
    for (job, answer) in jobs.iter().zip(runner.run(&jobs)) {
        match (capabilities.find_missing_capability(job), answer) {
            (Some(_), Answer::Unsupported(_)) => {}
            (None, Answer::Done(output)) => {
                check_outputs(job, &output.targets);
                used_features |= job.list_features();
            }
            (missing, answer) => panic!("missing capability {missing:?}, answer {answer:?}"),
        }
    }
    assert_eq!(used_features, capabilities.features);
}

fn compile_output_merger_example(directory: &TestDirectory) -> PathBuf {
    compile_c_runner(directory, &Path::new(REPOSITORY).join("examples/output-merger/runner.c"))
}

fn runs_extended_jobs_in_c_example() {
    let directory = TestDirectory::new();
    let program = compile_output_merger_example(&directory);
    let runner = ChildRunner::spawn(move || Command::new(&program), LONG_TIMEOUT).unwrap();
    let (mut rng, formats) = (Rng::with_seed(1), runner.capabilities().formats);
    let mut jobs: Vec<_> = (0..3000).map(|_| generate_extended_job(&mut rng, &formats, 3)).collect();
    // An answer that is many times the size of a pipe.
    let mut large_job = build_zero_job(Format::R8G8B8A8Uint);
    large_job.draws[0].options.surface_size = Some([1021, 509]);
    large_job.draws[0].sources[0][0] = [7, 8, 9, 300].map(f32::from_bits);
    jobs.push(large_job);
    check_extended_jobs(runner, jobs, |job, outputs| {
        assert_eq!(judge_outputs(job, job.api().rules().profile.into(), outputs).counts.wrong, 0, "{job:?}");
    });
}

fn rejects_malformed_extended_jobs_in_c_header() {
    let directory = TestDirectory::new();
    let (program, input) = (compile_output_merger_example(&directory), directory.join_path("jobs"));
    for (message, description) in list_malformed_extended_jobs() {
        fs::write(&input, [encode_to_vec(protocol::write_jobs_header), message].concat()).unwrap();
        let output = Command::new(&program).stdin(fs::File::open(&input).unwrap()).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), &*stderr), (Some(2), "blendcheck.h: a job is malformed\n"), "{description}");
    }
}

fn runs_extended_jobs_in_python_example() {
    let mut rng = Rng::with_seed(2);
    let mut jobs: Vec<_> = (0..1500).map(|_| generate_extended_job(&mut rng, &[Format::R8Uint], 1)).collect();
    for job in &mut jobs {
        let logic_op = &mut job.draws[0].state.targets[0].logic_op;
        *logic_op = logic_op.map(|_| blendcheck_oracle::LogicOp::Xor);
    }
    check_extended_jobs(spawn_python_runner(EXTENDED_PYTHON_RUNNER), jobs, |job, outputs| {
        assert_eq!(outputs, reference(job, Profile::Exact), "{job:?}");
    });
}
