//! Chooses the few states whose pixels are kept, for diagnosis and for the report.
//!
//! The choice depends only on names and outcomes, never on order, so merged shards keep what one whole run would.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use blendcheck_faulty::{add_sibling_samples, list_sibling_samples};
use blendcheck_oracle::{ALPHA, Api, Format, Job, Rules, StateId, WrongChannel, judge_outputs};
use blendcheck_reports::{Record, Sample, sample_evenly};
use itertools::Itertools;

use super::hash::hash_state_id;

const MAX_EXCERPTS: usize = 3000;
const MAX_FAILING_PICTURES: usize = 48;
const MAX_PASSING_PICTURES: usize = 24;
const MAX_PICTURE_PIXELS: usize = 1024;
/// Summed over targets and draws, so that a job with many does not give a larger sample.
const MAX_PICTURE_SOURCE_PIXELS: usize = 8192;
const WRONG_PIXELS_PER_EXCERPT: usize = 12;
const OTHER_PIXELS_PER_EXCERPT: usize = 4;

/// A class of states. A reservoir shares its capacity evenly between classes.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Stratum {
    Failing { api: Api, case: Arc<str>, format: Format, is_new: bool },
    Passing(Format),
}

impl Stratum {
    fn from_record(record: &Record) -> Self {
        let StateId { api, case, format, .. } = &record.name;
        if record.status.is_failure() {
            Self::Failing { api: *api, case: case.clone(), format: *format, is_new: record.is_new_failure() }
        } else {
            Self::Passing(*format)
        }
    }
}

/// A sample's rank by name hash within its stratum, and that hash. The sample with the greatest key is evicted first.
type EvictionKey = (usize, u64);

/// Keeps at most `capacity` samples: each stratum's lowest name hash first, then each stratum's second, and so on.
struct StratifiedReservoir {
    capacity: usize,
    sample_count: usize,
    strata: HashMap<Stratum, BTreeMap<u64, Sample>>,
    /// Once the reservoir is full, the greatest key in it.
    max_key: Option<EvictionKey>,
}

impl StratifiedReservoir {
    fn new(capacity: usize) -> Self {
        Self { capacity, sample_count: 0, strata: HashMap::new(), max_key: None }
    }

    fn would_keep(&self, stratum: &Stratum, hash: u64) -> bool {
        let rank = self.strata.get(stratum).map_or(0, |samples| samples.range(..hash).count());
        self.max_key.is_none_or(|max_key| (rank, hash) < max_key)
    }

    fn insert(&mut self, stratum: Stratum, hash: u64, sample: Sample) {
        self.sample_count += usize::from(self.strata.entry(stratum).or_default().insert(hash, sample).is_none());
        if self.sample_count > self.capacity {
            self.strata.values_mut().max_by_key(|samples| get_max_key(samples)).map(BTreeMap::pop_last);
            self.strata.retain(|_, samples| !samples.is_empty());
            self.sample_count -= 1;
        }
        if self.sample_count == self.capacity {
            self.max_key = self.strata.values().filter_map(get_max_key).max();
        }
    }
}

fn get_max_key(samples: &BTreeMap<u64, Sample>) -> Option<EvictionKey> {
    samples.last_key_value().map(|(&hash, _)| (samples.len() - 1, hash))
}

/// The samples of one pass.
pub(super) struct SampleStore {
    excerpts: StratifiedReservoir,
    failing_pictures: StratifiedReservoir,
    passing_pictures: StratifiedReservoir,
}

impl Default for SampleStore {
    fn default() -> Self {
        Self {
            excerpts: StratifiedReservoir::new(MAX_EXCERPTS),
            failing_pictures: StratifiedReservoir::new(MAX_FAILING_PICTURES),
            passing_pictures: StratifiedReservoir::new(MAX_PASSING_PICTURES),
        }
    }
}

/// Which samples of a state the store would keep.
#[derive(Clone, Copy)]
pub(crate) struct SampleRequest {
    picture: bool,
    excerpt: bool,
    /// Whether the output is also stored as a delta.
    pub(super) delta: bool,
}

impl SampleStore {
    pub(super) fn request_samples(&self, record: &Record) -> SampleRequest {
        let (stratum, hash) = (Stratum::from_record(record), hash_state_id(&record.name));
        let is_failure = record.status.is_failure();
        let pictures = if is_failure { &self.failing_pictures } else { &self.passing_pictures };
        SampleRequest {
            picture: record.pixels > 0 && pictures.would_keep(&stratum, hash),
            excerpt: is_failure && self.excerpts.would_keep(&stratum, hash),
            delta: false,
        }
    }

    pub(super) fn insert_sample(&mut self, record: &Record, sample: Sample) {
        let reservoir = match (sample.excerpt, record.status.is_failure()) {
            (true, _) => &mut self.excerpts,
            (false, true) => &mut self.failing_pictures,
            (false, false) => &mut self.passing_pictures,
        };
        reservoir.insert(Stratum::from_record(record), hash_state_id(&record.name), sample);
    }

    /// One sample for each kept state, in plan order: its picture if it has one, or else its excerpt.
    pub(super) fn into_samples(self) -> Vec<Sample> {
        let reservoirs = [self.excerpts, self.failing_pictures, self.passing_pictures];
        let samples =
            reservoirs.into_iter().flat_map(|reservoir| reservoir.strata.into_values().flat_map(BTreeMap::into_values));
        samples.map(|sample| (sample.index, sample)).collect::<BTreeMap<_, _>>().into_values().collect()
    }
}

impl SampleRequest {
    pub(super) fn is_empty(self) -> bool {
        !self.picture && !self.excerpt
    }

    /// Extracts the requested samples from a whole state, or from its picture.
    pub(crate) fn extract_samples(self, whole: Sample, rules: Rules) -> Vec<Sample> {
        let whole = crop_multisampled(&whole, rules).unwrap_or(whole);
        let wrong_channels =
            if whole.wrong { judge_outputs(&whole.job, rules, &whole.outputs).wrong_channels } else { Vec::new() };
        let worst_pixel =
            wrong_channels.iter().min_by_key(|channel| Reverse(channel.distance)).map_or(0, |channel| channel.pixel);
        // Both samples come from the aligned run of pixels that holds the worst one.
        let pixel_count = compute_picture_pixel_count(&whole.job);
        let start = worst_pixel / pixel_count * pixel_count;
        let window = start..whole.job.pixels().min(start + pixel_count);
        let mut samples = Vec::new();
        if self.excerpt {
            let pixels =
                add_sibling_samples(&whole.job, &select_representative_pixels(&wrong_channels, window.clone()));

            samples.push(Sample { excerpt: true, ..select_pixels(&whole, &pixels) });
        }
        if self.picture {
            samples.push(if window.len() == whole.job.pixels() {
                whole
            } else {
                crop_picture(&whole, &window.collect_vec())
            });
        }
        samples
    }
}

/// Reduces a multisampled state that is larger than a picture to the pixels around the worst one, each with all its
/// samples. A run of the state's own order would hold only one sample of each pixel.
fn crop_multisampled(whole: &Sample, rules: Rules) -> Option<Sample> {
    let (job, max_sample_count) = (&whole.job, compute_picture_pixel_count(&whole.job));
    if job.sample_count() == 1 || job.pixels() <= max_sample_count {
        return None;
    }
    let siblings = list_sibling_samples(job);
    let wrong_channels =
        if whole.wrong { judge_outputs(job, rules, &whole.outputs).wrong_channels } else { Vec::new() };
    // Of a large surface, only some samples of a pixel may have been kept. Pixels that have all are preferred.
    let worst = wrong_channels
        .iter()
        .min_by_key(|channel| (siblings[channel.pixel].contains(&None), Reverse(channel.distance)));
    let worst_pixel = worst.map_or(0, |channel| channel.pixel);
    let is_complete = |pixel: usize| !siblings[pixel].contains(&None);
    let find_first_sample = |pixel: usize| siblings[pixel].iter().find_map(|&sibling| sibling).unwrap_or(pixel);
    let first_samples = (0..job.pixels())
        .filter(|&pixel| find_first_sample(pixel) == pixel && (is_complete(pixel) || !is_complete(worst_pixel)))
        .collect_vec();
    let run_length = (max_sample_count / job.sample_count()).max(1);
    let run = first_samples.chunks(run_length).find(|run| run.contains(&find_first_sample(worst_pixel)))?;
    Some(crop_picture(whole, &add_sibling_samples(job, run).into_iter().sorted_unstable().collect_vec()))
}

fn compute_picture_pixel_count(job: &Job) -> usize {
    let sources_per_pixel = job.targets.len() * job.draws.len();
    (MAX_PICTURE_SOURCE_PIXELS / sources_per_pixel.next_power_of_two()).clamp(1, MAX_PICTURE_PIXELS)
}

/// The sample with only `pixels`, as one row.
pub(crate) fn select_pixels(sample: &Sample, pixels: &[usize]) -> Sample {
    let outputs =
        sample.job.iter_formats().zip(&sample.outputs).map(|(format, bytes)| format.copy_pixels(bytes, pixels));
    Sample { name: sample.name.clone(), job: sample.job.select_pixels(pixels), outputs: outputs.collect(), ..*sample }
}

fn crop_picture(sample: &Sample, pixels: &[usize]) -> Sample {
    let mut cropped = select_pixels(sample, pixels);
    let width = MAX_PICTURE_PIXELS.isqrt();
    if pixels.len().is_multiple_of(width) {
        (cropped.job.width, cropped.job.height) = (width as u32, (pixels.len() / width) as u32);
    }
    cropped
}

/// The worst pixel, wrong pixels from the whole range of errors, and a few others, all within `window`.
///
/// A state can have two faults. So the wrong channels are classified by error size, colour or alpha, and target, and
/// each class gets an equal share: a rare class is not displaced by a common one.
pub(crate) fn select_representative_pixels(wrong_channels: &[WrongChannel], window: Range<usize>) -> Vec<usize> {
    let wrong_channels = wrong_channels.iter().filter(|channel| window.contains(&channel.pixel));
    let worst = wrong_channels.clone().min_by_key(|channel| Reverse(channel.distance));
    let classify = |channel: &&WrongChannel| {
        let size_class = [2, 16, u32::MAX - 1].partition_point(|&limit| limit < channel.distance);
        (size_class, channel.channel == ALPHA, channel.target)
    };
    let classes = wrong_channels.into_group_map_by(classify);
    let count_per_class = WRONG_PIXELS_PER_EXCERPT.div_ceil(classes.len().max(1));
    let mut pixels = Vec::from_iter(worst.map(|channel| channel.pixel));
    for (_, channels) in classes.into_iter().sorted_by_key(|(class, _)| *class) {
        pixels.extend(sample_evenly(&channels, count_per_class).map(|channel| channel.pixel));
    }
    let other_count = if worst.is_some() { OTHER_PIXELS_PER_EXCERPT } else { 4 * WRONG_PIXELS_PER_EXCERPT };
    pixels.extend(sample_evenly(&window.collect_vec(), other_count));
    pixels.into_iter().unique().collect()
}
