//! Derives permitted results, by carrying intervals through every blender that a profile allows, draw after draw.
//!
//! The rules are all in [`allowances`] and [`profile_rules`]. The rest is arithmetic.

mod allowances;
mod blender;
#[cfg(test)]
mod containment_tests;
mod integer;
mod interval;
mod overrides;
mod precision;
mod profile_rules;
mod sets;
mod step;

use std::cell::OnceCell;

pub(crate) use interval::LANES;
use interval::find_lanes_where;
pub use overrides::{StageOverrides, derive_overridden_sets};
use profile_rules::NonFinite;
pub(crate) use profile_rules::ProfileRules;
pub(crate) use sets::Sets;
use step::{DestinationSets, Step};

use crate::planes::{BLOCK, Words};
use crate::simd::{for_encoding, run_vectorized};
use crate::{ALPHA, Draw, Encoding, Format, Job, Profile, Rules, Target, Uncovered};

/// One channel of one target.
#[derive(Clone, Copy)]
struct ChannelLocation {
    target: usize,
    format: Format,
    index: usize,
}

/// For each draw, its step for the channel, and for alpha if a later draw's colour may read that.
type DrawSteps<'a> = Vec<[Option<Step<'a>>; 2]>;

/// Derives the sets of one channel of one target through a whole job.
pub(crate) struct Bounds<'a> {
    job: &'a Job,
    rules: Rules,
    location: ChannelLocation,
    overrides: Option<&'a dyn StageOverrides>,
    /// A device blends sRGB in one space throughout, so each space that it may use is tracked separately across draws.
    histories: OnceCell<Vec<DrawSteps<'a>>>,
    /// [`Draw::compute_coverage`] of each draw.
    coverage: OnceCell<Vec<Vec<Option<Uncovered>>>>,
}

impl<'a> Bounds<'a> {
    /// Creates the bounds of the stored channel at `index` of the target at index `target`.
    pub(crate) fn new(job: &'a Job, rules: Rules, target: usize, index: usize) -> Self {
        let location = ChannelLocation { target, format: job.targets[target].format, index };
        Self { job, rules, location, overrides: None, histories: OnceCell::new(), coverage: OnceCell::new() }
    }

    /// Whether the last draw that writes the channel has a state that leaves it undefined.
    pub(crate) fn is_undefined_everywhere(&self) -> bool {
        let ChannelLocation { target, format, index } = self.location;
        let last = self.job.draws.iter().rfind(|draw| draw.state.entry(target).write_mask.writes(index));
        last.is_some_and(|draw| {
            draw.state.find_undefined_reason(target, format, index).is_some() && draw.compute_coverage().is_empty()
        })
    }

    fn get_coverage(&self) -> &[Vec<Option<Uncovered>>] {
        self.coverage.get_or_init(|| self.job.draws.iter().map(Draw::compute_coverage).collect())
    }

    /// The sets of up to [`LANES`] pixels, a lane each. Once a part of them satisfies `should_stop`, that part is returned.
    /// Under `exact`, they only mark the unjudged channels.
    pub(crate) fn derive_sets(&self, pixels: &[u32], should_stop: impl Fn(&Sets) -> bool) -> Sets {
        let pixels = std::array::from_fn(|lane| *pixels.get(lane).unwrap_or(&pixels[0]));
        let ChannelLocation { target, format, index } = self.location;
        if let Some(channel) = format.channels()[index].filter(|_| format.is_integer()) {
            let (profile, coverage) = (self.rules.profile, self.get_coverage());
            return integer::derive_integer_sets(self.job, profile, coverage, (target, index, channel), &pixels);
        }
        let histories = self.histories.get_or_init(|| {
            let gamma = ProfileRules::from_profile(self.rules.profile).may_blend_in_gamma_space
                && !self.rules.post_blend_srgb
                && self.job.draws.iter().any(|draw| draw.state.srgb_write);
            [false].into_iter().chain(gamma.then_some(true)).map(|gamma| self.build_steps(gamma)).collect()
        });
        let mut sets = self.propagate_draws(&histories[0], &pixels, &should_stop);
        for history in &histories[1..] {
            sets.merge(self.propagate_draws(history, &pixels, &should_stop));
        }
        sets
    }

    fn build_steps(&self, gamma_space: bool) -> DrawSteps<'a> {
        let steps = |(position, draw)| {
            let step = |index| {
                let location = ChannelLocation { index, ..self.location };
                let step = Step::new(draw, self.rules.profile, location, gamma_space)?;
                Some(match self.overrides {
                    Some(stages) => step.with_overrides(stages, location, position + 1 == self.job.draws.len()),
                    None => step,
                })
            };
            let carries_alpha = self.location.index != ALPHA && position + 1 < self.job.draws.len();
            [step(self.location.index), carries_alpha.then(|| step(ALPHA)).flatten()]
        };
        self.job.draws.iter().enumerate().map(steps).collect()
    }

    fn propagate_draws(&self, history: &DrawSteps, pixels: &[u32; LANES], should_stop: impl Fn(&Sets) -> bool) -> Sets {
        let mut own = self.load_initial_sets(self.location.index, pixels).unwrap_or_default();
        let mut alpha = (self.location.index != ALPHA).then(|| self.load_initial_sets(ALPHA, pixels)).flatten();
        for (position, ([step, alpha_step], coverage)) in history.iter().zip(self.get_coverage()).enumerate() {
            // An uncovered sample keeps its bits.
            let restore_uncovered = |mut after: Sets, before: &Sets| {
                if !coverage.is_empty() {
                    let uncovered = find_lanes_where(|lane| coverage[pixels[lane] as usize].is_some());
                    after = after.keep_lanes(!uncovered);
                    after.merge(before.keep_lanes(uncovered));
                }
                after
            };
            if let Some(step) = step {
                let is_last = position + 1 == history.len();
                let before = DestinationSets { own: &own, alpha: alpha.as_ref() };
                own = restore_uncovered(step.apply_to_sets(pixels, &before, |sets| is_last && should_stop(sets)), &own);
            }
            if let (Some(step), Some(own)) = (alpha_step, &alpha) {
                alpha = Some(restore_uncovered(
                    step.apply_to_sets(pixels, &DestinationSets { own, alpha: None }, |_| false),
                    own,
                ));
            }
        }
        own
    }

    /// The initial codes of the channel at `index`, if the format stores that channel.
    fn load_initial_sets(&self, index: usize, pixels: &[u32; LANES]) -> Option<Sets> {
        let Target { format, bytes } = &self.job.targets[self.location.target];
        let channel = format.channels()[index]?;
        Some(Sets::from_codes(
            channel.encoding,
            &pixels.map(|pixel| channel.read_code_at(bytes, pixel as usize * format.bytes_per_pixel())),
        ))
    }
}

/// Marks at least the pixels of a target that may have an unjudged channel; empty if none can. A channel that the last
/// draw leaves [undefined everywhere](Bounds::undefined_everywhere) does not count.
pub(crate) fn find_possibly_unjudged_pixels(job: &Job, profile: Profile, target: usize) -> Vec<bool> {
    let Target { format, bytes } = &job.targets[target];
    let undefined = |draw: &Draw| {
        format
            .iter_stored_channels()
            .any(|(index, _)| draw.state.find_undefined_reason(target, *format, index).is_some())
    };
    let (last, earlier) = job.draws.split_last().expect("a job has a draw");
    let has_undefined_range = format.is_integer() && !ProfileRules::from_profile(profile).clamps_integer_outputs;
    if has_undefined_range || earlier.iter().any(undefined) || undefined(last) && !last.compute_coverage().is_empty() {
        return vec![true; job.pixels()];
    }
    if format.is_integer() || ProfileRules::from_profile(profile).non_finite == NonFinite::Judged {
        return Vec::new();
    }
    // Below this magnitude, no order of one draw's arithmetic overflows.
    let safe = match format.iter_stored_channels().next().map(|(_, channel)| channel.encoding) {
        Some(Encoding::Unorm(_) | Encoding::Snorm(_) | Encoding::Srgb8) => f32::MAX,
        _ if job.draws.len() > 1 => return vec![true; job.pixels()],
        Some(Encoding::Float32) => 1e18,
        _ => 128.0,
    };
    let may_overflow = move |value: f32| value.abs().to_bits() > f32::to_bits(safe);
    let mut may_be_unjudged =
        vec![job.draws.iter().any(|draw| draw.constant.into_iter().any(may_overflow)); job.pixels()];
    run_vectorized(
        #[inline(always)]
        || {
            for draw in &job.draws {
                for source in [&draw.sources[target], &draw.source1] {
                    for (may_be_unjudged, &[r, g, b, a]) in may_be_unjudged.iter_mut().zip(source) {
                        *may_be_unjudged |= may_overflow(r) | may_overflow(g) | may_overflow(b) | may_overflow(a);
                    }
                }
            }
            if format.is_float() {
                mark_overflowing_destinations(*format, bytes, &mut may_be_unjudged, may_overflow);
            }
        },
    );
    if may_be_unjudged.contains(&true) { may_be_unjudged } else { Vec::new() }
}

/// Marks the pixels of `bytes` that hold a value for which `may_overflow` holds.
#[inline(always)]
fn mark_overflowing_destinations(format: Format, bytes: &[u8], marks: &mut [bool], may_overflow: impl Fn(f32) -> bool) {
    let mut words = Words::new(format.bytes_per_pixel());
    for (bytes, marks) in bytes.chunks(BLOCK * format.bytes_per_pixel()).zip(marks.chunks_mut(BLOCK)) {
        words.unpack_pixels(bytes);
        for (_, channel) in format.iter_stored_channels() {
            let encoding = channel.encoding;
            for_encoding!(encoding => for (mark, code) in marks.iter_mut().zip(words.iter_codes(channel)) {
                *mark |= may_overflow(encoding.decode(code));
            });
        }
    }
}
