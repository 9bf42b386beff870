//! Classifies a wrong channel by its error and by the values that were blended.

use blendcheck_oracle::{
    ALPHA, ChannelResult, DrawTrace, Encoding, Factor, FactorFormula, Job, Operand, Profile, trace_draws,
};

use super::location::{LOCATION_PREDICATES, SampleContext};
use super::thresholds::{MAX_F16_SAFE_MAGNITUDE, MAX_SMALL_ERROR};

/// The code of the smallest normal f16. The 10-bit and 11-bit floats have the same exponent range.
const MIN_NORMAL_F16_CODE: u32 = 0x400;

/// The values of the channel at `index` in one draw.
#[derive(Clone, Copy)]
struct ChannelValues<'a> {
    trace: &'a DrawTrace,
    index: usize,
}

impl ChannelValues<'_> {
    /// Yields the channel's source and destination, and the operands that its factors read, before clamping.
    fn iter_inputs(self) -> impl Iterator<Item = f32> {
        let Self { trace, index } = self;
        let equation = trace.resolved.get_equation(index);
        let uses_factors = trace.resolved.blend.enable && equation.op.uses_factors();
        let operands = [
            (Operand::Source, trace.raw_source),
            (Operand::Destination, trace.dest),
            (Operand::Source1, trace.raw_source1.unwrap_or_default()),
            (Operand::Constant, trace.raw_constant),
        ];
        let factors = iter_factor_inputs(operands, [equation.src, equation.dest], index).filter(move |_| uses_factors);
        let dest = trace.resolved.blend.enable.then_some(trace.dest[index]);
        [trace.raw_source[index]].into_iter().chain(dest).chain(factors)
    }

    fn is_denormal(self, value: f32) -> bool {
        let is_narrow = matches!(self.encoding(), Some(Encoding::Float10 | Encoding::Float11 | Encoding::Float16));
        value != 0.0
            && value.abs() < if is_narrow { Encoding::Float16.decode(MIN_NORMAL_F16_CODE) } else { f32::MIN_POSITIVE }
    }

    fn encoding(self) -> Option<Encoding> {
        self.trace.resolved.format.channels()[self.index].map(|channel| channel.encoding)
    }

    fn is_out_of_range(self, value: f32) -> bool {
        let format = self.trace.resolved.format;
        let (min, max) = match self.encoding().filter(|_| format.is_integer()) {
            Some(encoding) => (encoding.decode(encoding.encode(f32::MIN)), encoding.decode(encoding.max_code())),
            None => format.clamp_range().unwrap_or((0.0, 1.0)),
        };
        !(min..=max).contains(&value)
    }

    fn source(self) -> f32 {
        self.trace.raw_source[self.index]
    }

    fn dest(self) -> f32 {
        self.trace.dest[self.index]
    }

    fn result(self) -> f32 {
        self.trace.result[self.index]
    }
}

/// Yields the value that each of `factors` reads from each of `operands`, for the channel at `index`.
fn iter_factor_inputs(
    operands: [(Operand, [f32; 4]); 4],
    factors: [Factor; 2],
    index: usize,
) -> impl Iterator<Item = f32> {
    itertools::iproduct!(operands, factors).filter_map(move |((operand, values), factor)| {
        let reads_same_channel = matches!(factor.formula(), FactorFormula::Of { alpha: false, .. });
        factor.reads_operand(operand).then_some(values[if reads_same_channel { index } else { ALPHA }])
    })
}

type ValuePredicate = fn(ChannelValues<'_>) -> bool;

// Indices in `VALUE_PREDICATES`.
const NOT_FINITE: usize = 0;
const DENORMAL: usize = 1;
const BEYOND_F16_RANGE: usize = 2;
const OUT_OF_RANGE: usize = 3;

/// Predicates on a channel's values, with their descriptions. If two fit equally well, the earlier one is reported.
const VALUE_PREDICATES: &[(&str, ValuePredicate)] = &[
    ("an input is NaN or Inf", |values| !values.iter_inputs().all(f32::is_finite)),
    ("an input or the result is denormal", |values| {
        values.iter_inputs().chain([values.result()]).any(|value| values.is_denormal(value))
    }),
    ("an input or the result is beyond f16's range", |values| {
        !values.trace.resolved.format.is_integer()
            && values.iter_inputs().chain([values.result()]).any(|value| value.abs() > MAX_F16_SAFE_MAGNITUDE)
    }),
    ("an input is out of range", |values| values.iter_inputs().any(|value| values.is_out_of_range(value))),
    ("an input is NaN", |values| values.iter_inputs().any(f32::is_nan)),
    ("an input is infinite", |values| values.iter_inputs().any(f32::is_infinite)),
    ("the source is NaN", |values| values.source().is_nan()),
    ("the destination is NaN", |values| values.dest().is_nan()),
    ("the channel is alpha", |values| values.index == ALPHA),
    ("the channel is R", |values| values.index == 0),
    ("the channel is G", |values| values.index == 1),
    ("the channel is B", |values| values.index == 2),
    ("the channel is masked", |values| !values.trace.resolved.blend.write_mask.writes(values.index)),
    ("source alpha is exactly 0", |values| values.trace.source[ALPHA] == 0.0),
    ("source alpha is exactly 1", |values| values.trace.source[ALPHA] == 1.0),
    ("destination alpha is exactly 0", |values| values.trace.dest[ALPHA] == 0.0),
    ("destination alpha is exactly 1", |values| values.trace.dest[ALPHA] == 1.0),
    ("the source is 0", |values| values.trace.source[values.index] == 0.0),
    ("the source is 1", |values| values.trace.source[values.index] == 1.0),
    ("the destination is 0", |values| values.dest() == 0.0),
    ("the destination is 1", |values| values.dest() == 1.0),
    ("the result is zero", |values| values.result() == 0.0),
    ("source alpha is negative", |values| values.trace.raw_source[ALPHA] < 0.0),
    ("source alpha is above 1", |values| values.trace.raw_source[ALPHA] > 1.0),
    ("the source is negative", |values| values.source() < 0.0),
    ("the source is above 1", |values| values.source() > 1.0),
    ("the destination is negative", |values| values.dest() < 0.0),
    ("the destination is above 1", |values| values.dest() > 1.0),
    ("the result is negative", |values| values.result() < 0.0),
    ("the result is above 1", |values| values.result() > 1.0),
];

/// The reference's intermediate values for one pixel of one target.
pub(crate) struct PixelTraces<'a> {
    job: &'a Job,
    pixel: usize,
    /// The traces of the draws that are not clears, unless there are only clears.
    traces: Vec<DrawTrace>,
}

impl<'a> PixelTraces<'a> {
    pub(crate) fn new(job: &'a Job, profile: Profile, target: usize, pixel: usize) -> Self {
        let has_only_clears = job.draws.iter().all(|draw| draw.is_clear());
        let traces = trace_draws(job, profile, target, pixel).into_iter().zip(&job.draws);
        let traces =
            traces.filter(|(_, draw)| has_only_clears || !draw.is_clear()).map(|(trace, _)| decode_integers(trace));
        Self { job, pixel, traces: traces.collect() }
    }
}

/// On an integer target, replaces the operands' bits with their values, as the predicates expect.
fn decode_integers(mut trace: DrawTrace) -> DrawTrace {
    let format = trace.resolved.format;
    if format.is_integer() {
        trace.raw_source = trace.raw_source.map(|source| format.first_encoding().read_integer(source.to_bits()) as f32);
        (trace.source, trace.dest) = (trace.raw_source, format.decode(trace.dest_codes));
        trace.result = format.decode(trace.codes);
    }
    trace
}

/// A bit set of the predicates that are true of a channel: the [`LOCATION_PREDICATES`], then the [`VALUE_PREDICATES`]
/// that hold in at least one draw that covers it.
#[derive(Clone, Copy)]
pub(crate) struct ValueFlags(u128);

impl ValueFlags {
    pub(crate) fn from_traces(&PixelTraces { job, pixel, ref traces }: &PixelTraces<'_>, channel_index: usize) -> Self {
        let context = SampleContext::new(job, pixel, traces);
        let location_flags = LOCATION_PREDICATES.iter().map(|(_, predicate)| predicate(context));
        let covering = traces.iter().filter(|trace| trace.uncovered.is_none());
        let values = covering.map(|trace| ChannelValues { trace, index: channel_index });
        let value_flags = VALUE_PREDICATES.iter().map(|(_, predicate)| values.clone().any(predicate));
        Self(location_flags.chain(value_flags).zip(0..).map(|(is_set, bit)| u128::from(is_set) << bit).sum())
    }

    pub(crate) const fn has_flag(self, index: usize) -> bool {
        self.0 >> index & 1 == 1
    }

    /// Whether the predicate at `index` in [`VALUE_PREDICATES`] is true.
    const fn has_value_flag(self, index: usize) -> bool {
        self.has_flag(LOCATION_PREDICATES.len() + index)
    }

    /// Returns the index and description of each flag that is set in all of `flag_sets`.
    pub(crate) fn list_common_flags(flag_sets: &[Self]) -> Vec<(usize, &'static str)> {
        let common = Self(flag_sets.iter().fold(u128::MAX, |bits, flags| bits & flags.0));
        let locations = LOCATION_PREDICATES.iter().map(|(description, _)| *description);
        let descriptions = locations.chain(VALUE_PREDICATES.iter().map(|(description, _)| *description));
        descriptions.enumerate().filter(|(index, _)| common.has_flag(*index)).collect()
    }
}

/// The class of a wrong result, from the most general to the most specific. A fault that affects in-range values also
/// affects special ones, so a state's class is the minimum over its wrong channels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum ErrorClass {
    /// Far from the permitted set, on in-range values.
    Large,
    /// At most [`MAX_SMALL_ERROR`] from the permitted set, on in-range values.
    Small(EncodingFamily),
    OutOfRange,
    BeyondF16Range,
    Denormal,
    NotFinite(EncodingFamily),
    SignOfZero,
}

/// Groups of encodings for which drivers have separate conversion code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum EncodingFamily {
    Fixed,
    Srgb,
    Float,
}

impl ErrorClass {
    pub(crate) fn from_channel(flags: ValueFlags, expected: &ChannelResult, actual: u32) -> Self {
        let encoding = expected.encoding;
        let family = if encoding.is_fixed_point() { EncodingFamily::Fixed } else { EncodingFamily::Float };
        let is_small = expected.permitted.as_ref().is_ok_and(|set| set.measure_distance(actual) <= MAX_SMALL_ERROR);
        if !encoding.is_fixed_point() && !encoding.is_float() {
            // An integer has no rounding, so every error is as significant as a large one.
            return if flags.has_value_flag(OUT_OF_RANGE) { Self::OutOfRange } else { Self::Large };
        }
        match family {
            EncodingFamily::Float if encoding.decode(expected.code) == encoding.decode(actual) => Self::SignOfZero,
            _ if flags.has_value_flag(NOT_FINITE) => Self::NotFinite(family),
            EncodingFamily::Float if flags.has_value_flag(DENORMAL) => Self::Denormal,
            EncodingFamily::Float if flags.has_value_flag(BEYOND_F16_RANGE) => Self::BeyondF16Range,
            _ if is_small => Self::Small(if encoding == Encoding::Srgb8 { EncodingFamily::Srgb } else { family }),
            _ if flags.has_value_flag(OUT_OF_RANGE) => Self::OutOfRange,
            _ => Self::Large,
        }
    }

    /// The description of a finding of this class that no model explains.
    pub(crate) const fn description(self) -> &'static str {
        match self {
            Self::Large => "results are far off",
            Self::Small(_) => "results are just outside what is permitted",
            Self::OutOfRange => "values out of range are mishandled",
            Self::BeyondF16Range => "very large values are mishandled",
            Self::Denormal => "denormals are mishandled",
            Self::NotFinite(_) => "NaN or Inf is mishandled",
            Self::SignOfZero => "zero has the wrong sign",
        }
    }
}
