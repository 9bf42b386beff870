//! Packs several states into one pipeline, which a software driver compiles in a third of the time per state.
//!
//! Each state gets an attachment and each job a band of rows. A job's draw has its own constant and goes to its own
//! band of every attachment; only the attachment with its state is read.

use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, ResolvedBlend, Target};
use itertools::Itertools;

use crate::draw_call::DrawCall;
use crate::lower::{Round, lower_job};
use crate::{Features, OutputState, Pipeline, Shader, ShaderOutput, SourceLayout, SourceShader};

/// The maximum number of bands in a render pass.
const MAX_BANDS: usize = 16;
/// The maximum pixel count of a packed job. Above it, blending every pixel eight times costs more than the saved
/// compilation.
const MAX_PIXELS: usize = 64 * 64;

/// Jobs of one size that share a pass.
pub(crate) struct Pack {
    pub(crate) pipeline: Pipeline,
    /// For each attachment, the batch index of a job that has its state.
    representative_jobs: Vec<usize>,
    /// For each band from the top: the job's index in the batch, and the index of its attachment.
    pub(crate) bands: Vec<(usize, usize)>,
}

impl Pack {
    /// Returns a job index per attachment, with `job` at index `attachment`. Empty if there is only one attachment.
    pub(crate) fn list_packed_jobs(&self, job: usize, attachment: usize) -> Vec<usize> {
        let mut jobs = self.representative_jobs.clone();
        jobs[attachment] = job;
        if jobs.len() > 1 { jobs } else { Vec::new() }
    }
}

/// Returns the lowered state of `job`, if the job can be packed.
pub(crate) fn find_packable_state(job: &Job, round: &Round, features: &Features) -> Option<ResolvedBlend> {
    let is_single_draw = job.targets.len() == 1 && job.draws.len() == 1 && !job.draws[0].state.is_dual_source();
    let is_small = job.pixels() <= MAX_PIXELS && job.height <= Job::MAX_SIDE / MAX_BANDS as u32;
    if !(features.independent_blend && is_single_draw && is_small && job.is_basic()) {
        return None;
    }
    let pipeline = &get_only_call(round).pipeline;
    let state = ResolvedBlend { format: round.storage[0].format, blend: pipeline.state.blends[0] };
    (!pipeline.shader.is_dual_source()).then_some(state)
}

/// Returns the draw call of a job that can be packed.
pub(crate) fn get_only_call(round: &Round) -> &DrawCall {
    &round.passes[0].calls[0]
}

fn build_packed_pipeline(targets: &[ResolvedBlend]) -> Pipeline {
    let outputs = targets.iter().enumerate().map(|(slot, target)| ShaderOutput::new(slot, target.format)).collect();
    // A pack of one state shares its pipeline with the unpacked job.
    let layout = if targets.len() > 1 { SourceLayout::Shared } else { SourceLayout::Separate };
    Pipeline {
        shader: Shader::Source(SourceShader { outputs, layout, ..SourceShader::default() }),
        formats: targets.iter().map(|target| Some(target.format)).collect(),
        sample_count: 1,
        state: OutputState::from_blends(targets.iter().map(|target| target.blend).collect()),
    }
}

/// Groups jobs into packs. Each item of `states` is an index into `batch` and that job's lowered state.
///
/// Jobs with equal size and state share an attachment.
pub(crate) fn build_packs(batch: &[Job], states: &[(usize, ResolvedBlend)], features: &Features) -> Vec<Pack> {
    let get_size = |job: usize| (batch[job].width, batch[job].height);
    let mut packs = Vec::new();
    for size in states.iter().map(|&(job, _)| get_size(job)).unique() {
        let same_size_states = states.iter().copied().filter(|&(job, _)| get_size(job) == size).collect_vec();
        let distinct_states = same_size_states.iter().copied().unique_by(|&(_, state)| state).collect_vec();
        for attachments in distinct_states.chunks(features.max_targets) {
            let (representative_jobs, targets): (Vec<_>, Vec<_>) = attachments.iter().copied().unzip();
            let mut bands = Vec::new();
            for (job, state) in &same_size_states {
                bands.extend(targets.iter().position(|target| target == state).map(|attachment| (*job, attachment)));
            }
            let pipeline = build_packed_pipeline(&targets);
            for bands in bands.chunks(MAX_BANDS) {
                packs.push(Pack {
                    pipeline: pipeline.clone(),
                    representative_jobs: representative_jobs.clone(),
                    bands: bands.to_vec(),
                });
            }
        }
    }
    packs
}

/// Builds the packed draw that produced the result of `jobs[subject]`, as a Direct3D 12 job with a target for each of
/// `jobs`.
///
/// `jobs` are those that [`Output::packed_with`](blendcheck_runners::Output::packed_with) lists. Every target is drawn
/// with the source and constant of `jobs[subject]`, so the target at index `subject` has that job's result.
///
/// # Panics
///
/// If `jobs` has more than eight items, or `subject` is not an index into it.
pub fn packed_job(jobs: &[&Job], subject: usize) -> Job {
    let formats = Format::BLENDABLE.into_iter().filter(|format| format.exists_in(Api::D3d12)).collect_vec();
    let direct3d12 = Features { renderable: formats.clone(), blendable: formats, ..Features::default() };
    let lower_to_round =
        |job: &&Job| lower_job(job, &direct3d12).expect("every format has a DXGI fallback").swap_remove(0);
    let rounds = jobs.iter().map(lower_to_round).collect_vec();
    let mut state = BlendState { independent_blend: true, ..BlendState::new(Api::D3d12) };
    for (entry, round) in state.targets.iter_mut().zip(&rounds) {
        *entry = get_only_call(round).pipeline.state.blends[0];
        (entry.alpha.src, entry.alpha.dest) = (entry.alpha.src.to_alpha_factor(), entry.alpha.dest.to_alpha_factor());
    }
    let target = |(job, round): (&&Job, &Round)| Target {
        format: round.storage[0].format,
        bytes: round.storage[0].convert_for_upload(job.targets[0].bytes.clone()),
    };
    let subject_draw = get_only_call(&rounds[subject]);
    let sources = vec![subject_draw.sources.clone(); jobs.len()];
    Job {
        width: jobs[subject].width,
        height: jobs[subject].height,
        targets: jobs.iter().zip(&rounds).map(target).collect(),
        draws: vec![Draw {
            state,
            constant: subject_draw.constant,
            sources,
            source1: Vec::new(),
            options: Default::default(),
        }],
    }
}
