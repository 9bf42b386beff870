//! One pixel's arithmetic, step by step.

use crate::bounds::{Bounds, LANES};
use crate::expected::list_expected_channels;
use crate::reference::{compute_reference_target, trace_pixel};
use crate::{Channel, Encoding, Job, Permitted, Profile, ReferenceStages, ResolvedBlend, Rgba, Rules, Uncovered};

/// Every intermediate value of the reference in one draw. Entries for channels absent from the format are unspecified.
///
/// On an integer target only `raw_source`, which holds integer bits, and the codes are set.
#[derive(Debug, Clone, Copy)]
pub struct DrawTrace {
    /// The blend state, resolved for this target.
    pub resolved: ResolvedBlend,
    /// The reason that the draw does not cover the sample, if any.
    pub uncovered: Option<Uncovered>,
    /// S as the shader wrote it.
    pub raw_source: Rgba,
    /// S1 as the shader wrote it, if it did.
    pub raw_source1: Option<Rgba>,
    /// C as it was set.
    pub raw_constant: Rgba,
    /// The codes before the draw.
    pub dest_codes: [u32; 4],
    /// D, loaded.
    pub dest: Rgba,
    /// S, clamped.
    pub source: Rgba,
    /// S1, clamped.
    pub source1: Rgba,
    /// C, clamped.
    pub constant: Rgba,
    /// The source's factor.
    pub source_factor: Rgba,
    /// The destination's factor.
    pub dest_factor: Rgba,
    /// S times its factor.
    pub source_term: Rgba,
    /// D times its factor.
    pub dest_term: Rgba,
    /// The value to store.
    pub result: Rgba,
    /// The codes after the store and the mask.
    pub codes: [u32; 4],
}

/// The expected result of one channel after a job.
#[derive(Debug, Clone)]
pub struct ChannelResult {
    /// The channel's index: R, G, B, A.
    pub index: usize,
    /// The channel's encoding.
    pub encoding: Encoding,
    /// The reference result.
    pub code: u32,
    /// The codes that the rules allow, or why the result is unspecified.
    pub permitted: Result<Permitted, &'static str>,
}

/// One pixel of one target through a whole job.
#[derive(Debug, Clone)]
pub struct Explanation {
    /// A trace for each draw.
    pub draws: Vec<DrawTrace>,
    /// The outcome for each channel that the format stores.
    pub channels: Vec<ChannelResult>,
}

/// Traces the pixel at index `pixel` of the target at index `target`, and computes its expected result.
pub fn explain_pixel(job: &Job, rules: Rules, target: usize, pixel: usize) -> Explanation {
    let channels = compute_expected_channels(&job.select_pixels(&[pixel]), rules, target).remove(0);
    Explanation { draws: trace_draws(job, rules.profile, target, pixel), channels }
}

/// The reference's intermediate values for one pixel, draw by draw.
pub fn trace_draws(job: &Job, profile: Profile, target: usize, pixel: usize) -> Vec<DrawTrace> {
    let mut job = job.select_pixels(&[pixel]);
    let (format, mut bytes) = (job.targets[target].format, std::mem::take(&mut job.targets[target].bytes));
    job.draws.iter().map(|draw| trace_pixel(&ReferenceStages(profile), draw, target, format, 0, &mut bytes)).collect()
}

/// For each pixel of a [flat](Job::is_flat) job's target, the expected result of each stored channel. Dozens of
/// pixels cost no more than one.
pub fn compute_expected_channels(job: &Job, rules: Rules, target: usize) -> Vec<Vec<ChannelResult>> {
    if let Some(expected) = job.get_expected_outputs() {
        return list_expected_channels(job, target, &expected[target]);
    }
    let (format, reference) = (job.targets[target].format, compute_reference_target(job, rules.profile, target));
    let last = job.draws[job.draws.len() - 1].state.resolve_target(target, format);
    let pixels: Vec<u32> = (0..job.pixels() as u32).collect();
    let mut results = vec![Vec::new(); pixels.len()];
    for (index, Channel { encoding, .. }) in last.format.iter_stored_channels() {
        let bounds = Bounds::new(job, rules, target, index);
        for batch in pixels.chunks(LANES) {
            let sets = bounds.derive_sets(batch, |_| false);
            for (lane, &pixel) in batch.iter().enumerate() {
                let code = format.read_codes(&reference, pixel as usize)[index];
                let permitted = match sets.get_unjudged_reason(lane) {
                    Some(reason) => Err(reason),
                    None if rules.profile == Profile::Exact => Ok(Permitted::from_code(encoding, code)),
                    None => Ok(sets.get_permitted(encoding, lane)),
                };
                results[pixel as usize].push(ChannelResult { index, encoding, code, permitted });
            }
        }
    }
    results
}
