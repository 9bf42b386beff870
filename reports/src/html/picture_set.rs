//! Divides the page's byte budget among pictures: first an excerpt of every candidate, then whole pictures by priority.

use std::collections::HashMap;
use std::io;

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::compression::compress_to_base64;
use super::layer::{StatusClass, get_api_group};
use super::listing::{ListedState, Listing};
use super::restore::StateRestorer;
use super::state_pictures::{MAX_EXCERPT_PIXEL_COUNT, MAX_WHOLE_TRACE_COUNT, StatePictures, TraceLimit};
use crate::compare::compute_state_key;

/// The percentage of the budget that excerpts may use. The rest is reserved for whole pictures.
const MAX_EXCERPT_PERCENT: usize = 85;
/// The percentage of the budget that excerpts are sized to use, if they all fit.
const TARGET_EXCERPT_PERCENT: usize = 35;
/// The approximate encoded size of one traced pixel, from which the pixel count of an excerpt is chosen.
const BYTES_PER_TRACED_PIXEL: usize = 200;

/// Outside comparisons, the number of candidates is limited to keep a failing run fast.
const MAX_UNCHANGED_CANDIDATES: usize = 2000;
/// Excerpts are compressed in groups, because their JSON is nearly identical.
const EXCERPTS_PER_CHUNK: usize = 32;
/// The number of chunks that are encoded in parallel between two checks of the budget.
const CHUNKS_PER_ROUND: usize = 8;
/// A whole picture with more traces is made only if the page has at most [`MAX_CANDIDATES_FOR_LARGE_PICTURES`].
const MAX_SMALL_TRACE_COUNT: usize = 1 << 14;
const MAX_CANDIDATES_FOR_LARGE_PICTURES: usize = 8;
/// An upper bound on the size of a chunk's markup, without its manifest.
const ELEMENT_BYTES: usize = 64;

/// The pictures of a page.
#[derive(Default)]
pub(super) struct PictureSet {
    /// A state can be in two chunks; the later one has the whole picture.
    pub(super) chunks: Vec<PictureChunk>,
    /// The number of states with a picture, by pass index and finding index.
    counts_by_finding: HashMap<(usize, u32), u64>,
    pub(super) state_count: u64,
}

/// One script element: a line of JSON with `[plane offset, StatePictures]` for each state, followed by the planes.
pub(super) struct PictureChunk {
    /// JSON with `[state index, is whole, pass indices]` for each state.
    pub(super) manifest: String,
    pub(super) compressed: String,
    entries: Vec<ChunkEntry>,
}

struct ChunkEntry {
    state_index: usize,
    pass_indices: Vec<usize>,
    is_whole: bool,
    whole_trace_count: Option<usize>,
}

impl PictureSet {
    pub(super) fn new(listing: &Listing, restorer: &StateRestorer<'_>, byte_budget: usize) -> io::Result<Self> {
        let candidates = rank_candidates(listing, restorer);
        let mut encoder = ChunkEncoder { listing, restorer, chunks: Vec::new(), byte_count: 0 };

        let bytes_per_excerpt = byte_budget / 100 * TARGET_EXCERPT_PERCENT / candidates.len().max(1);
        let limit = TraceLimit::Excerpt((bytes_per_excerpt / BYTES_PER_TRACED_PIXEL).min(MAX_EXCERPT_PIXEL_COUNT));
        encoder.add_chunks(&candidates, EXCERPTS_PER_CHUNK, limit, byte_budget / 100 * MAX_EXCERPT_PERCENT)?;

        let allows_large = candidates.len() <= MAX_CANDIDATES_FOR_LARGE_PICTURES;
        let max_trace_count = if allows_large { MAX_WHOLE_TRACE_COUNT } else { MAX_SMALL_TRACE_COUNT };
        let upgradable = encoder.chunks.iter().flat_map(|chunk| &chunk.entries);
        let upgradable = upgradable
            .filter(|entry| !entry.is_whole && entry.whole_trace_count.is_some_and(|count| count <= max_trace_count));
        let upgradable = upgradable.map(|entry| entry.state_index).collect_vec();
        encoder.add_chunks(&upgradable, 1, TraceLimit::Whole, byte_budget)?;

        let mut set = Self { chunks: encoder.chunks, ..Self::default() };
        for entry in set.chunks.iter().flat_map(|chunk| &chunk.entries).unique_by(|entry| entry.state_index) {
            set.state_count += 1;
            for &pass_index in &entry.pass_indices {
                let row = listing.states[entry.state_index].rows[pass_index].as_ref();
                if let Some(finding_index) = row.and_then(|row| row.finding_index) {
                    *set.counts_by_finding.entry((pass_index, finding_index)).or_default() += 1;
                }
            }
        }
        Ok(set)
    }

    /// The number of a finding's states that have a picture.
    pub(super) fn count_finding_states(&self, pass_index: usize, finding_index: usize) -> u64 {
        self.counts_by_finding.get(&(pass_index, finding_index as u32)).copied().unwrap_or(0)
    }
}

struct ChunkEncoder<'a> {
    listing: &'a Listing,
    restorer: &'a StateRestorer<'a>,
    chunks: Vec<PictureChunk>,
    byte_count: usize,
}

impl ChunkEncoder<'_> {
    /// Encodes `state_indices` in order, `chunk_size` states per chunk. Stops after the round in which a chunk would
    /// take the total size above `max_bytes`.
    fn add_chunks(
        &mut self,
        state_indices: &[usize],
        chunk_size: usize,
        limit: TraceLimit,
        max_bytes: usize,
    ) -> io::Result<()> {
        for round in state_indices.chunks(chunk_size * CHUNKS_PER_ROUND) {
            let chunks: Vec<_> = round
                .par_chunks(chunk_size)
                .map(|indices| self.encode_chunk(indices, limit))
                .collect::<io::Result<_>>()?;
            let mut is_full = false;
            for chunk in chunks.into_iter().filter(|chunk| !chunk.entries.is_empty()) {
                let byte_count = self.byte_count + chunk.compressed.len() + chunk.manifest.len() + ELEMENT_BYTES;
                if byte_count > max_bytes {
                    is_full = true;
                } else {
                    self.byte_count = byte_count;
                    self.chunks.push(chunk);
                }
            }
            if is_full {
                break;
            }
        }
        Ok(())
    }

    fn encode_chunk(&self, state_indices: &[usize], limit: TraceLimit) -> io::Result<PictureChunk> {
        let (mut entries, mut descriptions, mut plane_bytes) = (Vec::new(), Vec::new(), Vec::new());
        for &state_index in state_indices {
            let state = &self.listing.states[state_index];
            let Some(mut pictures) = StatePictures::new(self.listing, state, self.restorer, limit) else { continue };
            entries.push(ChunkEntry {
                state_index,
                pass_indices: pictures.pictures.iter().positions(Option::is_some).collect(),
                is_whole: pictures.is_whole,
                whole_trace_count: pictures.whole_trace_count,
            });
            let offset = plane_bytes.len();
            plane_bytes.append(&mut pictures.plane_bytes);
            descriptions.push((offset, pictures));
        }
        let mut bytes = serde_json::to_vec(&descriptions)?;
        bytes.push(b'\n');
        bytes.append(&mut plane_bytes);
        let manifest = entries.iter().map(|entry| json!([entry.state_index, entry.is_whole, entry.pass_indices]));
        let manifest = serde_json::Value::from_iter(manifest).to_string();
        Ok(PictureChunk { manifest, compressed: compress_to_base64(&bytes), entries })
    }
}

/// The reasons for giving a state a picture, the highest priority first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum PicturePriority {
    FindingExample,
    Changed,
    NewFailure,
    KnownFailure,
    PassingSample,
}

impl PicturePriority {
    fn from_state(listing: &Listing, state: &ListedState) -> Self {
        let rows = state.rows.iter().flatten();
        if rows.clone().any(|row| row.is_finding_example) {
            return Self::FindingExample;
        }
        match rows.map(|row| row.status_class).min() {
            _ if listing.is_state_changed(state) => Self::Changed,
            Some(StatusClass::Failing) => Self::NewFailure,
            Some(StatusClass::Known) => Self::KnownFailure,
            _ => Self::PassingSample,
        }
    }
}

/// Returns the indices of the states that should get a picture, the highest priority first.
///
/// Within a priority, a state's rank is the lesser of its ordinals within its finding and within its matrix cell. So
/// every finding and every cell gets one picture before any gets a second.
fn rank_candidates(listing: &Listing, restorer: &StateRestorer<'_>) -> Vec<usize> {
    let candidates = listing
        .states
        .iter()
        .enumerate()
        .filter(|(_, state)| listing.is_picture_candidate(state) && restorer.has_pixel_data(state));
    let (mut finding_counts, mut cell_counts) = (HashMap::new(), HashMap::new());
    let mut ranked = Vec::new();
    for (index, state) in candidates.sorted_by_cached_key(|(_, state)| compute_state_key(&state.name)) {
        let priority = PicturePriority::from_state(listing, state);
        let findings = state.rows.iter().map(|row| row.as_ref().and_then(|row| row.finding_index)).collect_vec();
        let cell = (get_api_group(state.name.api), state.name.blend.color.src, state.name.blend.color.dest);
        let ordinals: [&mut u32; 2] =
            [finding_counts.entry((priority, findings)).or_default(), cell_counts.entry((priority, cell)).or_default()];
        ranked.push((priority, u32::min(*ordinals[0], *ordinals[1]), *ordinals[0], index));
        ordinals.into_iter().for_each(|ordinal| *ordinal += 1);
    }
    ranked.sort_unstable();
    let changed_count = ranked.partition_point(|(priority, ..)| *priority <= PicturePriority::Changed);
    ranked.into_iter().take(changed_count + MAX_UNCHANGED_CANDIDATES).map(|(.., index)| index).collect()
}
