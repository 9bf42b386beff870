//! Permitted sets for a blender that follows the rules except at the stages that it overrides.

use super::allowances::EITHER_NEIGHBOUR;
use super::blender::Operands;
use super::interval::{Interval, IntervalBatch, LANES, find_lanes_where};
use super::precision::{FixedGrid, FloatGrid, Precision};
use super::sets::{Runs, Sets};
use super::step::DestinationSets;
use super::{Bounds, ChannelLocation};
use crate::{ALPHA, Channel, Encoding, Format, Job, Operand, Permitted, Rules};

/// The stages at which a faulty blender departs from the rules. `None` leaves the stage to the rules. Each `format` is
/// the target's after SRGBWRITEENABLE.
pub trait StageOverrides {
    /// The value that `code` loads as. It must not decrease as the code's value grows.
    fn load_code(&self, format: Format, channel: Channel, code: u32) -> Option<f32>;
    /// The value of destination alpha on a format without it.
    fn load_absent_alpha(&self, format: Format) -> Option<f32>;
    /// The clamped value of S, S1 or C, given the unclamped `value`.
    fn clamp_operand(&self, format: Format, operand: Operand, value: f32) -> Option<f32>;
    /// The only encoding that a blend is computed in, with any rounding.
    fn get_working_encoding(&self, format: Format) -> Option<Encoding>;
    /// The least and greatest code that `value` may be stored as.
    fn store_value(&self, format: Format, channel: Channel, value: f32) -> Option<[u32; 2]>;
}

/// For each of `pixels`, the codes that channel `index` of the target at index `target` may hold after `job`, on any
/// blender that `rules` allows but for its `overrides`. `None` where that is unjudged. The sets of `exact` are empty.
pub fn derive_overridden_sets(
    job: &Job,
    rules: Rules,
    overrides: &dyn StageOverrides,
    target: usize,
    index: usize,
    pixels: &[u32],
) -> Vec<Option<Permitted>> {
    let Some(Channel { encoding, .. }) = job.targets[target].format.channels()[index] else {
        return vec![None; pixels.len()];
    };
    let bounds = Bounds { overrides: Some(overrides), ..Bounds::new(job, rules, target, index) };
    let mut results = Vec::with_capacity(pixels.len());
    for batch in pixels.chunks(LANES) {
        let sets = bounds.derive_sets(batch, |_| false);
        results
            .extend((0..batch.len()).map(|lane| (!sets.is_unjudged(lane)).then(|| sets.get_permitted(encoding, lane))));
    }
    results
}

/// [`StageOverrides`] for one channel of one draw, on intervals.
#[derive(Clone, Copy)]
pub(super) struct StepOverrides<'a> {
    pub stages: &'a dyn StageOverrides,
    /// The channel's location, with the target's format after SRGBWRITEENABLE.
    pub location: ChannelLocation,
    pub is_last_draw: bool,
}

impl StepOverrides<'_> {
    pub(super) fn get_precision(&self) -> Option<Precision> {
        let encoding = self.stages.get_working_encoding(self.location.format)?;
        Some(match encoding.clamp_range() {
            Some(_) => Precision::Fixed(FixedGrid::new(encoding.max_code(), EITHER_NEIGHBOUR)),
            None => Precision::Float(FloatGrid::new(encoding, EITHER_NEIGHBOUR)),
        })
    }

    /// `converted`, with the overridden value in each lane that has one. `raw` holds the operands before the clamp.
    pub(super) fn replace_operands(&self, converted: &Operands, raw: &Operands, before: &DestinationSets) -> Operands {
        let format = self.location.format;
        let to_point = |value: f32| Interval::from_value(value.into());
        converted.map(|(operand, index), values| {
            let replace_lanes = |find_value: &dyn Fn(usize) -> Option<Interval>| {
                IntervalBatch::from_fn(|lane| find_value(lane).unwrap_or(values.get_lane(lane)))
            };
            if operand != Operand::Destination {
                let raw_values = raw.get((operand, index));
                return replace_lanes(&|lane| {
                    let Interval { lo, nan, .. } = raw_values.get_lane(lane);
                    self.stages.clamp_operand(format, operand, if nan { f32::NAN } else { lo as f32 }).map(to_point)
                });
            }
            let sets = if index == ALPHA { before.alpha.unwrap_or(before.own) } else { before.own };
            let (Some(channel), ranks) = (format.channels()[index], sets.compute_hull()) else {
                return replace_lanes(&|_| self.stages.load_absent_alpha(format).map(to_point));
            };
            replace_lanes(&|lane| {
                let (first, last) = Some(ranks.get_lane(lane)).filter(|(first, last)| first <= last)?;
                let load =
                    |rank: i32| self.stages.load_code(format, channel, channel.encoding.get_code_at_rank(rank.into()));
                let value = values.get_lane(lane);
                Some(Interval {
                    lo: load(first).map_or(value.lo, f64::from),
                    hi: load(last).map_or(value.hi, f64::from),
                    ..value
                })
            })
        })
    }

    /// Replaces the last run of `sets`, which the rules' store gave for `values`, in each lane whose store is overridden.
    ///
    /// Where the store is monotonic between an interval's ends, the run goes from one end's code to the other's. Where
    /// it is not, as at a threshold, only the ends' codes are added. A later draw would take their hull as its
    /// destination, which may be every code, so before the last draw such a lane is left unjudged.
    pub(super) fn replace_stored_codes(&self, sets: &mut Sets, values: &IntervalBatch) {
        const NO_CODES: (i32, i32) = (i32::MAX, i32::MIN);
        let ChannelLocation { format, index, .. } = self.location;
        let (Some(channel), Some(legal_runs)) = (format.channels()[index], sets.runs.pop()) else { return };
        let encoding = channel.encoding;
        let mut runs = [[NO_CODES; LANES]; 4];
        let (mut stores_nan, mut is_discontinuous) = ([false; LANES], [false; LANES]);
        for lane in 0..LANES {
            let interval = values.get_lane(lane);
            let mut store = |value: f32| {
                let codes = self.stages.store_value(format, channel, value)?;
                let is_nan = encoding.is_nan(codes[0]);
                stores_nan[lane] |= is_nan;
                Some(if is_nan { NO_CODES } else { (encoding.get_rank32(codes[0]), encoding.get_rank32(codes[1])) })
            };
            let ends =
                [interval.lo, interval.hi].map(|end| interval.has_numbers().then(|| store(end as f32)).flatten());
            let legal_nan_run = if encoding.is_fixed_point() { (0, 0) } else { NO_CODES };
            let overridden_nan_run = interval.nan.then(|| store(f32::NAN)).flatten();
            let nan_run = if interval.nan { overridden_nan_run.unwrap_or(legal_nan_run) } else { NO_CODES };
            let lane_runs = match ends {
                [Some(low), Some(high)] if low.0 <= low.1 && low.0 <= high.0 && high.0 <= high.1 => {
                    [(low.0, high.1), nan_run, NO_CODES, NO_CODES]
                }
                [Some(low), Some(high)] => [low, high, nan_run, NO_CODES],
                _ if !interval.has_numbers() => [nan_run, NO_CODES, NO_CODES, NO_CODES],
                [low, high] => [legal_runs.get_lane(lane), nan_run, low.unwrap_or(NO_CODES), high.unwrap_or(NO_CODES)],
            };
            let numbers = lane_runs.into_iter().filter(|(first, last)| first <= last);
            let (greatest_first, least_last) =
                numbers.fold((i32::MIN, i32::MAX), |ends, run| (ends.0.max(run.0), ends.1.min(run.1)));
            let is_overridden = ends != [None, None] || overridden_nan_run.is_some();
            is_discontinuous[lane] = is_overridden && greatest_first > least_last.saturating_add(1);
            runs.iter_mut().zip(lane_runs).for_each(|(runs, run)| runs[lane] = run);
        }
        sets.runs.extend(runs.iter().map(|runs| Runs::from_fn(|lane| runs[lane])));
        sets.nan |= find_lanes_where(|lane| stores_nan[lane]);
        if !self.is_last_draw {
            sets.mark_unjudged(find_lanes_where(|lane| is_discontinuous[lane]), "an overridden store is discontinuous");
        }
    }
}
