//! Permitted sets on integer targets, where only the result of an out-of-range source can vary.

use super::interval::{LANES, find_lanes_where};
use super::profile_rules::ProfileRules;
use super::sets::Sets;
use crate::{Channel, Draw, Encoding, Job, Profile, Uncovered};

const OUT_OF_RANGE: &str = "this profile does not define an integer output that is outside the channel's range";

/// The permitted codes of one channel after a sequence of draws.
#[derive(Clone, Copy)]
struct IntegerValue {
    /// **Logic source.** A logic op takes the low bits of a wide source, or clamps it first (FS 17.7.1). A device does
    /// one or the other throughout, and these are the two results.
    codes: [u32; 2],
    unjudged_reason: Option<&'static str>,
}

/// The sets of channel `index` of the target at index `target`. `coverage` has each draw's coverage.
pub(super) fn derive_integer_sets(
    job: &Job,
    profile: Profile,
    coverage: &[Vec<Option<Uncovered>>],
    (target, index, channel): (usize, usize, Channel),
    pixels: &[u32; LANES],
) -> Sets {
    let (format, bytes) = (job.targets[target].format, &job.targets[target].bytes);
    let values = pixels.map(|pixel| {
        let pixel = pixel as usize;
        let mut value = IntegerValue { codes: [format.read_codes(bytes, pixel)[index]; 2], unjudged_reason: None };
        for (draw, coverage) in job.draws.iter().zip(coverage) {
            if draw.state.entry(target).write_mask.writes(index) && coverage.get(pixel).is_none_or(Option::is_none) {
                let undefined = draw.state.find_undefined_reason(target, format, index);
                value = apply_draw(value, draw, profile, channel.encoding, (target, pixel, index));
                value.unjudged_reason = undefined.map(|undefined| undefined.reason()).or(value.unjudged_reason);
            }
        }
        value
    });
    let [mut sets, clamped] =
        [0, 1].map(|choice| Sets::from_codes(channel.encoding, &values.map(|value| value.codes[choice])));
    sets.merge(clamped);
    for reason in values.iter().filter_map(|value| value.unjudged_reason) {
        sets.mark_unjudged(find_lanes_where(|lane| values[lane].unjudged_reason == Some(reason)), reason);
    }
    sets
}

fn apply_draw(
    before: IntegerValue,
    draw: &Draw,
    profile: Profile,
    encoding: Encoding,
    (target, pixel, index): (usize, usize, usize),
) -> IntegerValue {
    let source = draw.sources[target][pixel][index].to_bits();
    let clamped = encoding.clamp_integer(source);
    let is_defined = encoding.holds_integer(source) || ProfileRules::from_profile(profile).clamps_integer_outputs;
    let source_reason = (!is_defined).then_some(OUT_OF_RANGE);
    let Some(op) = draw.state.entry(target).logic_op else {
        return IntegerValue { codes: [clamped; 2], unjudged_reason: source_reason };
    };
    let codes = [(source, before.codes[0]), (clamped, before.codes[1])];
    let destination_reason = before.unjudged_reason.filter(|_| op.reads_destination());
    IntegerValue {
        codes: codes.map(|(source, dest)| op.apply_to_bits(source, dest) & encoding.code_mask()),
        unjudged_reason: source_reason.filter(|_| op.reads_source()).or(destination_reason),
    }
}
