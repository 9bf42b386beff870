//! Tests of the lowering, on a mock backend that executes plans with the oracle.

mod capabilities;
mod execute;
mod failures;
mod lossless;
mod mock_backend;
mod output_merger;
mod pipelines;

use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Target};
use blendcheck_runners::{Answer, Output};

/// Builds a job with one pixel and one draw, with `equation` for colour.
fn build_job(format: Format, equation: &str) -> Job {
    let equations = [equation, "ONE,ONE,ADD"].map(|text| text.parse().unwrap());
    let state = BlendState::blending(Api::D3d12, equations[0], equations[1]);
    let draw = Draw { constant: [0.6, 0.2, 0.4, 0.7], ..Draw::new(state, vec![[0.8, 0.6, 0.2, 0.4]]) };
    let target = Target { format, bytes: vec![51; format.bytes_per_pixel()] };
    Job { width: 1, height: 1, targets: vec![target], draws: vec![Draw { source1: vec![[0.3; 4]], ..draw }] }
}

fn unwrap_output(answer: &Answer) -> &Output {
    match answer {
        Answer::Done(output) => output,
        other => panic!("the job did not run: {other:?}"),
    }
}
