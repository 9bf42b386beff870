//! The pictures of one state in all passes. They trace the same pixels and share their planes.

use std::cmp::Reverse;

use itertools::Itertools;
use serde::Serialize;

use super::listing::{ListedState, Listing};
use super::picture::Picture;
use super::pixel_map::PixelMap;
use super::planes::PlaneBuffer;
use super::restore::StateRestorer;
use super::restored_state::RestoredState;
use crate::sample_evenly;

/// The maximum number of traces (pixels × targets × draws) in a whole picture.
pub(super) const MAX_WHOLE_TRACE_COUNT: usize = 1 << 16;
/// An excerpt of a job with more traces per pixel than this has proportionally fewer pixels.
const TYPICAL_TRACES_PER_PIXEL: usize = 4;
const MIN_EXCERPT_PIXEL_COUNT: usize = 2;
pub(super) const MAX_EXCERPT_PIXEL_COUNT: usize = 12;

/// The number of pixels that a picture traces.
#[derive(Clone, Copy)]
pub(super) enum TraceLimit {
    /// At most this many pixels.
    Excerpt(usize),
    /// All pixels, in each pass that has them.
    Whole,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StatePictures {
    /// Indexed by pass.
    pub(super) pictures: Vec<Option<Picture>>,
    changes: Vec<PixelChanges>,
    /// Whether the state is small enough for a whole picture on a page of its own.
    fits_own_page: bool,
    /// Whether every picture traces all pixels of its job.
    #[serde(skip)]
    pub(super) is_whole: bool,
    /// The number of traces in a whole picture; `None` if no pass has the output of all pixels.
    #[serde(skip)]
    pub(super) whole_trace_count: Option<usize>,
    #[serde(skip)]
    pub(super) plane_bytes: Vec<u8>,
}

/// The pixels that differ between two compared passes.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PixelChanges {
    pass_indices: [usize; 2],
    /// The target with the most changed pixels.
    main_target: usize,
    /// For each target, the changed pixels that both pictures trace. `None` if they trace all pixels.
    traced_pixels: Option<Vec<Vec<usize>>>,
    /// One map per target. `None` unless both outputs are known for all pixels.
    maps: Option<Vec<PixelMap>>,
}

/// The pass indices of a comparison, and the changed pixels of each target.
type ChangedPixels = ([usize; 2], Vec<Vec<usize>>);

impl StatePictures {
    /// Returns `None` if no pass has pixel data for `state`.
    pub(super) fn new(
        listing: &Listing,
        state: &ListedState,
        restorer: &StateRestorer<'_>,
        limit: TraceLimit,
    ) -> Option<Self> {
        let restored = restore_all_passes(listing, state, restorer);
        let changed_pixels = find_all_changed_pixels(listing, &restored);
        let mut planes = PlaneBuffer::default();
        let mut pictures = Vec::new();
        // Indexed by pass: the traced pixels of an excerpt, and `None` for a whole or missing picture.
        let mut excerpts = Vec::new();
        for own in &restored {
            let excerpt = own.as_ref().and_then(|own| select_excerpt(own, &restored, &changed_pixels, limit));
            let own = own.as_ref().filter(|_| excerpt.as_ref().is_none_or(|pixels| !pixels.is_empty()));
            pictures.push(own.map(|own| Picture::new(own, excerpt.clone(), &mut planes)));
            excerpts.push(excerpt);
        }
        pictures.iter().flatten().next()?;

        let changes =
            changed_pixels.iter().map(|changed| PixelChanges::new(changed, &restored, &excerpts, &mut planes));
        let complete_states = restored.iter().flatten().filter(|restored| restored.known_pixels.is_none());
        let recorded_pixel_count = state.rows.iter().flatten().map(|row| row.pixel_count as usize).max().unwrap_or(0);
        let trace_counts = restored.iter().flatten().map(count_whole_traces);
        Some(Self {
            pictures,
            changes: changes.collect(),
            fits_own_page: trace_counts
                .chain([recorded_pixel_count * usize::from(state.name.draws)])
                .all(|count| count <= MAX_WHOLE_TRACE_COUNT),
            is_whole: excerpts.iter().all(Option::is_none),
            whole_trace_count: complete_states.map(count_whole_traces).max(),
            plane_bytes: planes.into_bytes(),
        })
    }
}

impl PixelChanges {
    fn new(
        (pass_indices, pixels_by_target): &ChangedPixels,
        restored: &[Option<RestoredState>],
        excerpts: &[Option<Vec<usize>>],
        planes: &mut PlaneBuffer,
    ) -> Self {
        let sides = pass_indices.iter().filter_map(|&index| restored[index].as_ref()).collect_vec();
        let excerpts = pass_indices.iter().filter_map(|&index| excerpts[index].as_ref()).collect_vec();
        let filter_traced = |pixels: &Vec<usize>| {
            let traced = pixels.iter().filter(|pixel| excerpts.iter().all(|excerpt| excerpt.contains(pixel)));
            traced.map(|&pixel| sides[0].get_surface_index(pixel)).sorted().collect()
        };
        let is_complete = sides.iter().all(|side| side.known_pixels.is_none());
        Self {
            pass_indices: *pass_indices,
            main_target: find_longest_list(pixels_by_target),
            traced_pixels: (!excerpts.is_empty()).then(|| pixels_by_target.iter().map(filter_traced).collect()),
            maps: is_complete.then(|| {
                pixels_by_target
                    .iter()
                    .map(|pixels| PixelMap::new(sides[0].surface_size, pixels, &[], planes))
                    .collect()
            }),
        }
    }
}

/// The index of the first of the longest `lists`.
pub(super) fn find_longest_list(lists: &[Vec<usize>]) -> usize {
    lists.iter().position_min_by_key(|list| Reverse(list.len())).unwrap_or(0)
}

fn count_whole_traces(RestoredState { job, .. }: &RestoredState) -> usize {
    job.count_surface_samples() * job.targets.len() * job.draws.len()
}

fn restore_all_passes(
    listing: &Listing,
    state: &ListedState,
    restorer: &StateRestorer<'_>,
) -> Vec<Option<RestoredState>> {
    if listing.compared_passes.is_empty() {
        (0..state.rows.len()).map(|pass_index| restorer.restore_state(state, pass_index)).collect()
    } else {
        // The page's passes are exactly those of its comparisons, in the same order.
        listing.compared_passes.iter().flat_map(|&indices| restorer.restore_both_sides(state, indices)).collect()
    }
}

fn find_all_changed_pixels(listing: &Listing, restored: &[Option<RestoredState>]) -> Vec<ChangedPixels> {
    let mut changes = Vec::new();
    for &[before_index, after_index] in &listing.compared_passes {
        if let (Some(before), Some(after)) = (&restored[before_index], &restored[after_index])
            && let Some(pixels) = after.find_changed_pixels(before)
            && pixels.iter().any(|pixels| !pixels.is_empty())
        {
            changes.push(([before_index, after_index], pixels));
        }
    }
    changes
}

/// Selects the pixels of `own` to trace, in surface order. Returns `None` if all pixels are traced.
///
/// The selection is computed from every pass that is aligned with `own`, so that they all trace the same pixels.
fn select_excerpt(
    own: &RestoredState,
    restored: &[Option<RestoredState>],
    changes: &[ChangedPixels],
    limit: TraceLimit,
) -> Option<Vec<usize>> {
    let max_count = match limit {
        TraceLimit::Whole if own.known_pixels.is_none() => return None,
        TraceLimit::Whole => MAX_EXCERPT_PIXEL_COUNT,
        TraceLimit::Excerpt(count) => {
            let traces_per_pixel = own.job.targets.len() * own.job.draws.len();
            (count / traces_per_pixel.div_ceil(TYPICAL_TRACES_PER_PIXEL)).max(MIN_EXCERPT_PIXEL_COUNT)
        }
    };
    if own.count_pixels() <= max_count && own.known_pixels.is_none() {
        return None;
    }
    let get_if_aligned = |index: usize| restored[index].as_ref().filter(|other| other.is_aligned_with(own));
    let mut primary_lists = Vec::new();
    for ([before_index, _], pixels_by_target) in changes {
        if get_if_aligned(*before_index).is_some() {
            primary_lists.push(
                sample_evenly(&pixels_by_target[find_longest_list(pixels_by_target)], max_count).copied().collect_vec(),
            );
        }
    }
    let mut fallback_pixels = Vec::new();
    for other in (0..restored.len()).filter_map(get_if_aligned) {
        primary_lists.push(select_wrong_pixels(other, max_count));
        let inexact_lists = other.output.iter().flat_map(|output| &output.inexact_pixels);
        fallback_pixels.extend(inexact_lists.flat_map(|pixels| sample_evenly(pixels, max_count).copied()));
    }
    if fallback_pixels.is_empty() {
        fallback_pixels.extend((0..max_count).map(|rank| rank * own.count_pixels() / max_count));
    }
    // Pixels are taken round-robin from the changed and the wrong pixels, and then from the fallback.
    let round_robin = (0..max_count).flat_map(|rank| primary_lists.iter().filter_map(move |list| list.get(rank)));
    let pixels = round_robin.copied().chain(fallback_pixels).unique().take(max_count);
    let known_pixels = pixels.filter(|&pixel| own.is_pixel_known(pixel));
    Some(known_pixels.sorted_by_key(|&pixel| own.get_surface_index(pixel)).collect())
}

/// The pixel with the largest error in the worst target, followed by evenly spaced wrong pixels of that target.
fn select_wrong_pixels(state: &RestoredState, max_count: usize) -> Vec<usize> {
    let target = state.find_worst_target();
    let channels = state.get_earliest_wrong_channels().iter().filter(|channel| Some(channel.target) == target);
    let channels = channels.filter(|channel| state.is_pixel_known(channel.pixel)).collect_vec();
    let worst_pixel = channels.iter().min_by_key(|channel| Reverse(channel.distance)).map(|channel| channel.pixel);
    let pixels = channels.iter().map(|channel| channel.pixel).dedup().collect_vec();
    worst_pixel.into_iter().chain(sample_evenly(&pixels, max_count - 1).copied()).collect()
}
