//! Converts a batch of jobs to plans, and the plans' results to answers.

use std::ops::Range;

use blendcheck_oracle::{Job, resolve_samples};
use blendcheck_runners::{Answer, Output};
use itertools::{Itertools, izip};

use crate::lower::{Round, lower_job};
use crate::multisample::{push_load_pass, push_read_pass};
use crate::pack::{Pack, build_packs, find_packable_state, get_only_call};
use crate::plan::PlacedDraw;
use crate::{Attachment, Features, Image, Plan, View};

/// The size of the sources and images at which a plan is submitted.
const SUBMISSION_THRESHOLD_BYTES: usize = 8 << 20;

/// Runs a plan, and returns the bytes of the images that are read back.
pub(crate) type SubmitPlan<'a> = dyn FnMut(&Plan) -> Result<Vec<Vec<u8>>, String> + 'a;

/// Returns the rounds of `job`, or the answer if the job is invalid or unsupported.
fn validate_and_lower(job: &Job, features: &Features) -> Result<Vec<Round>, Answer> {
    job.check_shape().map_err(|malformed| Answer::Refused(malformed.to_string()))?;
    job.check_states().map_err(|invalid| Answer::Refused(invalid.to_string()))?;
    lower_job(job, features).map_err(Answer::from)
}

/// Returns an answer for each of `jobs`, or the first error from `submit`.
pub(crate) fn run_batch(
    jobs: &[Job],
    packed: bool,
    features: &Features,
    submit: &mut SubmitPlan,
) -> Result<Vec<Answer>, String> {
    let lowered = jobs.iter().map(|job| validate_and_lower(job, features)).collect_vec();
    let outputs = vec![Output::default(); jobs.len()];
    let mut batch = Batch { jobs, features, submit, outputs, plan: Plan::default(), readbacks: Vec::new() };
    // Each round of a job starts from the output of its previous round, so the nth rounds of all jobs run together.
    for index in 0..lowered.iter().flatten().map(Vec::len).max().unwrap_or(0) {
        let rounds = lowered.iter().map(|rounds| rounds.as_ref().ok()?.get(index)).collect_vec();
        batch.run_rounds(&rounds, packed)?;
    }
    let build_answer = |(job, lowered, output): (&Job, Result<Vec<Round>, Answer>, Output)| match lowered {
        Ok(rounds) => {
            // The backends' APIs do not specify the resolve algorithm, so their resolve could not be judged.
            let targets = if job.is_resolved() { resolve_samples(job, &output.targets) } else { output.targets };
            Answer::Done(Output { targets, emulated: rounds.iter().any(|round| round.emulated), ..output })
        }
        Err(answer) => answer,
    };
    Ok(izip!(jobs, lowered, batch.outputs).map(build_answer).collect())
}

struct Batch<'a, 'b> {
    jobs: &'a [Job],
    features: &'a Features,
    submit: &'a mut SubmitPlan<'b>,
    /// Each job's output. It has no targets until the job's first round is in a plan.
    outputs: Vec<Output>,
    plan: Plan,
    /// For each image of `plan` that is read back, the byte ranges to append to job outputs.
    readbacks: Vec<Vec<Readback>>,
}

struct Readback {
    job: usize,
    target: usize,
    bytes: Range<usize>,
}

impl Batch<'_, '_> {
    fn run_rounds(&mut self, rounds: &[Option<&Round>], packed: bool) -> Result<(), String> {
        let mut states = Vec::new();
        for (job, round) in rounds.iter().enumerate().filter_map(|(job, round)| Some((job, (*round)?))) {
            match find_packable_state(&self.jobs[job], round, self.features).filter(|_| packed) {
                Some(state) => states.push((job, state)),
                None => self.add_round(job, round),
            }
            self.submit_if_at_least(SUBMISSION_THRESHOLD_BYTES)?;
        }
        for pack in build_packs(self.jobs, &states, self.features) {
            self.add_pack(&pack, rounds);
            self.submit_if_at_least(SUBMISSION_THRESHOLD_BYTES)?;
        }
        self.submit_if_at_least(1)
    }

    fn add_round(&mut self, job_index: usize, round: &Round) {
        let first_image = self.plan.images.len();
        self.add_target_images(job_index, round);
        for pass in &round.passes {
            let mut attachments = pass.attachments.clone();
            attachments.iter_mut().flatten().for_each(|attachment| attachment.view.image += first_image);
            self.plan.push_pass(attachments, None, pass.calls.iter().map_into(), self.features);
        }
        let sample_count = self.jobs[job_index].sample_count();
        for (target, sample) in (0..round.storage.len()).cartesian_product(0..sample_count as u32) {
            if sample_count > 1 {
                push_read_pass(&mut self.plan, first_image + target, sample, self.features);
            }
            let bytes = 0..self.plan.images[first_image + target].count_bytes() / sample_count;
            self.readbacks.push(vec![Readback { job: job_index, target, bytes }]);
        }
    }

    /// Adds an image for each target of a job, with the output of its previous round or else its destinations.
    fn add_target_images(&mut self, job_index: usize, round: &Round) {
        let job = &self.jobs[job_index];
        let previous_outputs =
            std::mem::replace(&mut self.outputs[job_index].targets, vec![Vec::new(); job.targets.len()]);
        for (target, storage) in round.storage.iter().enumerate() {
            let image = Image::new(job.surface_size(), storage.format);
            if job.sample_count() > 1 {
                // A multisampled job cannot have SRGBWRITEENABLE, so this is its only round.
                let index = self.plan.push_image(Image { sample_count: job.sample_count() as u8, ..image });
                let bytes = storage.convert_for_upload(job.targets[target].bytes.clone());
                push_load_pass(&mut self.plan, index, job, &bytes, self.features);
            } else {
                let bytes = previous_outputs.get(target).cloned().unwrap_or_else(|| job.expand_target(target));
                self.plan.push_image(Image { initial_bytes: Some(storage.convert_for_upload(bytes)), ..image });
            }
        }
    }

    fn add_pack(&mut self, pack: &Pack, rounds: &[Option<&Round>]) {
        let first = &self.jobs[pack.bands[0].0];
        let size = [first.width, first.height * pack.bands.len() as u32];
        let images = pack.pipeline.formats.iter().flatten().map(|&format| Image::new(size, format)).collect_vec();
        let mut uploads = images.iter().map(|image| vec![0; image.count_bytes()]).collect_vec();
        let mut readbacks = images.iter().map(|_| Vec::new()).collect_vec();
        let mut draws = Vec::new();
        for (band, &(job, attachment)) in pack.bands.iter().enumerate() {
            let round = rounds[job].expect("only lowered jobs are packed");
            let upload = round.storage[0].convert_for_upload(self.jobs[job].targets[0].bytes.clone());
            let bytes = band * upload.len()..(band + 1) * upload.len();
            uploads[attachment][bytes.clone()].copy_from_slice(&upload);
            readbacks[attachment].push(Readback { job, target: 0, bytes });
            let first_row = band as u32 * first.height;
            let band = Some(first_row..first_row + first.height);
            draws.push(PlacedDraw { call: get_only_call(round), pipeline: &pack.pipeline, band });
            self.outputs[job].targets = vec![Vec::new()];
            self.outputs[job].packed_with = pack.list_packed_jobs(job, attachment);
        }
        self.readbacks.extend(readbacks);
        let mut attachments = Vec::new();
        for (image, upload) in images.into_iter().zip(uploads) {
            let format = image.format;
            let image = self.plan.push_image(Image { initial_bytes: Some(upload), ..image });
            attachments.push(Some(Attachment { view: View { image, format }, clear: None }));
        }
        self.plan.push_pass(attachments, None, draws, self.features);
    }

    /// Submits the plan if it holds at least `min_bytes` bytes.
    fn submit_if_at_least(&mut self, min_bytes: usize) -> Result<(), String> {
        if self.plan.count_bytes() < min_bytes {
            return Ok(());
        }
        let results = (self.submit)(&std::mem::take(&mut self.plan))?;
        for (result, readbacks) in results.into_iter().zip_eq(self.readbacks.drain(..)) {
            for Readback { job, target, bytes } in readbacks {
                self.outputs[job].targets[target].extend_from_slice(&result[bytes]);
            }
        }
        Ok(())
    }
}
