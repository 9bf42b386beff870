//! The ratios and limits of diagnosis. They are heuristics that affect how failures are grouped and described, never
//! a verdict. After changing one, run the ignored test in `tests/accuracy.rs`.

/// A fraction, as numerator and denominator, that compares counts without rounding.
#[derive(Clone, Copy)]
pub(crate) struct Ratio(usize, usize);

impl Ratio {
    /// Whether `count` is at least this fraction of `total`.
    pub(crate) const fn is_reached_by(self, count: usize, total: usize) -> bool {
        count * self.1 >= total * self.0
    }

    /// Whether `count` is more than this fraction of `total`.
    pub(crate) const fn is_exceeded_by(self, count: usize, total: usize) -> bool {
        count * self.1 > total * self.0
    }

    /// This fraction of `total`, rounded down.
    pub(crate) const fn scale_count(self, total: usize) -> usize {
        total * self.0 / self.1
    }
}

// Classifying one wrong channel.

/// The maximum distance from the permitted set, in codes or ULPs, of an error that is classified as small.
pub(crate) const MAX_SMALL_ERROR: u32 = 2;
/// A magnitude above this is at or near f16's maximum, 65504, so a blender that works in f16 may overflow.
pub(crate) const MAX_F16_SAFE_MAGNITUDE: f32 = 65000.0;

// Fitting one catalogue entry to one sample.

/// The minimum tolerance, in codes or ULPs, of an inexact match. It applies where the permitted set is narrower.
pub(crate) const MIN_MATCH_TOLERANCE: u32 = 3;
/// An inexact match leaves at most this fraction of the distance from the reference code to the actual code.
pub(crate) const MAX_REMAINING_ERROR: Ratio = Ratio(1, 2);
/// An upper estimate of a permitted set's width, relative to the greater of 1 and the magnitude of its values.
pub(crate) const MAX_RELATIVE_SET_WIDTH: f32 = 1.0 / 16.0;
/// An upper estimate of a permitted set's width in codes, for encodings so coarse that the relative one is too small.
pub(crate) const MAX_COARSE_SET_WIDTH: u32 = 4;
/// The contradicted channels that an entry may have, relative to the wrong channels that it matches or mismatches.
pub(crate) const MAX_CONTRADICTED_CHANNELS: Ratio = Ratio(1, 3);
/// [`MAX_CONTRADICTED_CHANNELS`] for an entry that changes the blend state. It is stricter, because the permitted sets
/// of the rewritten job already allow for the runner's precision.
pub(crate) const MAX_CONTRADICTED_CHANNELS_FOR_STATE_CHANGE: Ratio = Ratio(1, 12);
/// The matched channels, relative to mismatched ones, that the estimate must find before permitted sets are computed.
pub(crate) const MIN_ESTIMATED_MATCHES: Ratio = Ratio(1, 4);

// Searching the catalogue.

/// The maximum number of causes with a model in one pass, which bounds the search time.
pub(crate) const MAX_MODEL_CAUSES: usize = 16;
/// The number of seed samples against which one round tests the whole catalogue.
pub(crate) const SEEDS_PER_ROUND: usize = 4;
/// Jobs with at most this product of draws and targets are preferred as seeds, because fewer faults interact in them.
pub(crate) const MAX_SIMPLE_JOB_COMPLEXITY: usize = 4;
/// The number of consecutive rounds without a new cause after which the search stops.
pub(crate) const MAX_ROUNDS_WITHOUT_PROGRESS: usize = 5;
/// How many times per round the top-scoring remaining candidates are evaluated against all samples.
pub(crate) const MAX_EVALUATIONS_PER_ROUND: usize = 3;
/// The number of samples in each pruning stage. Pruning is cheaper than evaluating a candidate against all samples.
pub(crate) const PRUNING_SAMPLE_COUNTS: [usize; 2] = [24, 160];
/// The score, relative to the best candidate's, that a candidate needs to pass a pruning stage.
pub(crate) const MIN_PRUNING_SCORE: Ratio = Ratio(3, 4);
/// The approximate number of passing states that are kept as possible counterexamples, which bounds memory.
pub(crate) const MAX_PASSING_STATES_KEPT: u64 = 16_384;
/// The maximum number of passing states on which one candidate is simulated. The count is extrapolated to the rest.
pub(crate) const MAX_PASSING_STATES_CHECKED: usize = 200;

// Accepting a candidate.

/// The counterexample states that a candidate may have, relative to its matching samples.
pub(crate) const MAX_COUNTEREXAMPLES: Ratio = Ratio(1, 4);
/// With fewer wrong channels, a model or a condition on values can fit by coincidence.
pub(crate) const MIN_CHANNEL_COUNT: usize = 8;
/// With fewer states, a partly contradicted model or a split of a group can fit by coincidence.
pub(crate) const MIN_STATE_COUNT: usize = 3;
/// The share of one error class's samples, on its own formats, that a partly contradicted model must match.
pub(crate) const MIN_CLASS_COVERAGE_ON_MATCHED_FORMATS: Ratio = Ratio(4, 5);
/// The share of one error class's samples, on all formats, that a partly contradicted model must match.
pub(crate) const MIN_CLASS_COVERAGE: Ratio = Ratio(1, 2);

// Deriving a condition.

/// The maximum number of predicates in a condition, so that it stays readable.
pub(crate) const MAX_PREDICATES: usize = 3;
/// The maximum number of formats that one predicate lists.
pub(crate) const MAX_LISTED_FORMATS: usize = 4;
/// The maximum number of factors, ops or write masks that one predicate lists.
pub(crate) const MAX_LISTED_VALUES: usize = 2;
/// A list can fit any states, so each value after the first lowers a predicate's score by this percentage.
pub(crate) const LIST_PENALTY_PERCENT: usize = 10;
/// The share of the remaining negative examples that a predicate must exclude to be added to a condition.
pub(crate) const MIN_EXCLUDED_NEGATIVES: Ratio = Ratio(2, 5);
/// A condition is complete once it includes at most this many negative examples per positive one, plus one.
pub(crate) const MAX_REMAINING_NEGATIVES: Ratio = Ratio(1, 4);

// Grouping failures that no model explains.

/// A condition is selective if the states that meet it number less than this fraction of the passing states.
pub(crate) const SELECTIVITY_LIMIT: Ratio = Ratio(1, 4);
/// The share of samples that must meet a group's condition for all of them to be attributed to that group.
pub(crate) const MIN_CONDITION_COVERAGE: Ratio = Ratio(9, 10);
/// Samples of another error class are merged into any group of large errors if they are at most this fraction of it.
pub(crate) const MAX_MINOR_GROUP_SIZE: Ratio = Ratio(1, 20);
/// The share of a group's samples that must also show another error class for the two to count as one fault.
pub(crate) const MIN_CLASS_OVERLAP: Ratio = Ratio(1, 8);
/// Unexplained channels count as a model's residual error if they are at most this fraction of its explained ones.
pub(crate) const MAX_RESIDUAL_CHANNELS: Ratio = Ratio(1, 20);
/// The number of distinct error messages per status that get a finding each. All further messages share one finding.
pub(crate) const MAX_DISTINCT_MESSAGES: usize = 12;
/// The number of leading words by which two error messages are compared.
pub(crate) const MAX_MESSAGE_WORDS: usize = 10;

// Confirming a reproducer.

/// The maximum number of jobs that one finding sends to the runner.
pub(crate) const MAX_CONFIRMATION_RUNS: usize = 200;
/// The maximum number of those jobs that may crash, because each crash costs a restart or a whole timeout.
pub(crate) const MAX_CONFIRMATION_CRASHES: usize = 2;
