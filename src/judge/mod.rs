//! Judges user-supplied images of one draw, and produces results in the same format as a pass.

mod conversion;
mod frame;
mod image;
mod strips;

use std::path::PathBuf;

use blendcheck_oracle::{Draw, Feature, Format, Job, Level, Rules, StateId};
use blendcheck_reports::{Note, Pass, Record, Results, Sample, Scope, pluralize_count, sample_evenly};
use itertools::Itertools;

use self::frame::Frame;
use self::strips::FrameJudgement;
use crate::error::Result;
use crate::finalize::finalize_pass;
use crate::results::{BatchResult, PassAccumulator, classify_counts};

/// The name of both the runner and the case in the results.
const NAME: &str = "image";
/// The maximum pixel count that the results store in full. For a larger image they store only an excerpt.
const MAX_WHOLE_SAMPLE_PIXELS: usize = 1 << 18;
const WRONG_PIXELS_PER_EXCERPT: usize = 96;
const OTHER_PIXELS_PER_EXCERPT: usize = 32;
const LINEAR_SOURCE_NOTE: &str = "The target is sRGB, and the source's codes were read as linear shader outputs. If the \
    source is sRGB-encoded too, add --src-format R8G8B8A8_UNORM_SRGB.";

/// One draw, and the image files that hold its inputs and its result.
#[derive(Debug, Clone)]
pub struct ImageRequest {
    /// The target's format. In Direct3D 9, an sRGB format implies SRGBWRITEENABLE.
    pub format: Format,
    /// The draw's state, which must be valid for `format` and single-sampled, and its constant. Its sources are ignored.
    pub draw: Draw,
    /// The profile by which the pixels are judged.
    pub rules: Rules,
    /// The shader's output.
    pub source: PathBuf,
    /// The shader's second output, which a dual-source state requires.
    pub source1: Option<PathBuf>,
    /// The format of the sources. If `None`, each has its file's own format, or `format` if it is raw.
    pub source_format: Option<Format>,
    /// The target before the draw.
    pub destination: PathBuf,
    /// The target after the draw.
    pub actual: PathBuf,
    /// The width and height of every image. Raw files require it.
    pub size: Option<[u32; 2]>,
    /// The shell command that judges these images again.
    pub rerun_command: String,
}

/// Judges every pixel of the images in `request`, as one state of one pass.
pub fn judge_images(request: &ImageRequest) -> Result<Results> {
    let frame = Frame::read(request)?;
    // The oracle may panic on a malformed job, such as a dual-source one without a second source.
    let (first_pixel_job, _) = frame.build_selection(&[0])?;
    first_pixel_job.check_shape().map_err(std::io::Error::other)?;
    let judged = FrameJudgement::from_frame(&frame, request.rules)?;

    let record = create_record(request, &frame, &judged);
    let (job, outputs) = build_sample_job(&frame, &judged)?;
    let (wrong, excerpt) = (record.status.is_failure(), job.is_selection());
    let sample = Sample { index: record.index, name: record.name.clone(), wrong, excerpt, job, outputs };
    let [width, height] = frame.size;
    let mut accumulator = PassAccumulator::new(Pass {
        planned: 1,
        level_states: 1,
        rerun: request.rerun_command.clone(),
        notes: list_notes(request, &frame, &judged),
        ..Pass::new(NAME.into(), request.actual.display().to_string(), format!("{width}x{height}"), request.rules)
    });
    accumulator.add_batch(BatchResult {
        records: vec![record],
        samples: vec![sample],
        error_histograms: [(request.format, judged.judgement.error_histograms[0])].into(),
        ..BatchResult::default()
    })?;
    let scope = Scope::from_command("judge");
    let pass = finalize_pass(accumulator.into_pass(), &scope, None)?.pass;
    Ok(Results::new(scope, vec![pass]))
}

fn create_record(request: &ImageRequest, frame: &Frame, judged: &FrameJudgement) -> Record {
    let state = request.draw.state;
    let name = StateId {
        api: state.api,
        case: NAME.into(),
        format: request.format,
        blend: state.targets[0],
        separate_alpha: state.separate_alpha,
        targets: 1,
        draws: 1,
        variant: 0,
        sample_count: 1,
        features: Feature::collect_from_draws(std::slice::from_ref(&request.draw), 1),
    };
    Record {
        index: 0,
        name,
        level: Level::Quick,
        status: classify_counts(judged.judgement.counts),
        pixels: frame.count_pixels() as u32,
        channels: judged.judgement.counts,
        worst: judged.find_worst_channel().map_or(0, |channel| channel.distance),
        worst_in_range: judged.max_error_in_range,
        hash: judged.output_hash,
        detail: None,
        emulated: false,
        flaky: false,
        known: None,
        finding: None,
    }
}

/// The pixels that the diagnosis and the report get, as a job and its actual bytes.
fn build_sample_job(frame: &Frame, judged: &FrameJudgement) -> Result<(Job, Vec<Vec<u8>>)> {
    let [width, height] = frame.size;
    if frame.count_pixels() <= MAX_WHOLE_SAMPLE_PIXELS && width.max(height) <= Job::MAX_SIDE {
        let (job, outputs) = frame.build_job(std::slice::from_ref(&(0..frame.count_pixels())))?;
        return Ok((Job { width, height, ..job }, outputs));
    }
    let wrong_channels = sample_evenly(&judged.judgement.wrong_channels, WRONG_PIXELS_PER_EXCERPT);
    let wrong_pixels = wrong_channels.chain(judged.find_worst_channel()).map(|channel| channel.pixel);
    // An odd stride does not put every pixel in the same few columns.
    let other_pixels = (0..frame.count_pixels()).step_by((frame.count_pixels() / OTHER_PIXELS_PER_EXCERPT) | 1);
    frame.build_selection(&wrong_pixels.chain(other_pixels).sorted_unstable().dedup().collect_vec())
}

fn list_notes(request: &ImageRequest, frame: &Frame, judged: &FrameJudgement) -> Vec<Note> {
    let mut texts = Vec::new();
    if let Some([[left, top], [right, bottom]]) = judged.wrong_bounds {
        let count = pluralize_count(judged.wrong_pixel_count, "wrong pixel");
        texts.push(format!("{count}, within ({left}, {top}) to ({right}, {bottom})."));
        if !judged.is_target_changed {
            texts.push("--actual equals --dst in every pixel, as if nothing was drawn.".into());
        }
    }
    if request.format.is_srgb() && frame.has_linear_unorm_source() {
        texts.push(LINEAR_SOURCE_NOTE.into());
    }
    texts.into_iter().map(|text| Note { text, fails: false }).collect()
}
