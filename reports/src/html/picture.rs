//! The picture of one state in one pass. The oracle computes every trace and verdict, so the script only looks them up.
//!
//! A picture traces either all pixels of the state, or a few; then it is an excerpt. A plane has one word per traced
//! pixel.

use std::hash::Hash;

use blendcheck_oracle::{
    CHANNEL_NAMES, Channel, ChannelResult, DrawTrace, Encoding, Format, Job, Verdict, compute_expected_channels,
    trace_draws,
};
use itertools::Itertools;
use serde::Serialize;

use super::pixel_map::PixelMap;
use super::planes::{PlaneBuffer, PlaneOffset};
use super::restored_state::{RestoredOutput, RestoredState, SurfaceSize};
use crate::draw_settings::{format_settings, list_changed_settings};
use crate::formatting::{count_hex_digits, decode_to_bits, get_distance_unit};
use crate::steps::{Step, TraceField, list_steps};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Picture {
    #[serde(flatten)]
    size: SurfaceSize,
    /// The surface index of each traced pixel; `None` if all pixels are traced.
    traced_pixels: Option<Vec<usize>>,
    /// Whether the API returned only the resolve of the samples.
    is_resolved: bool,
    has_coordinates: bool,
    is_packed: bool,
    first_wrong_draw: Option<usize>,
    worst_target: Option<usize>,
    targets: Vec<TargetPicture>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TargetPicture {
    format: Format,
    /// The interpretation of the words in value planes: `float`, `uint` or `sint`.
    value_type: &'static str,
    /// For each channel, the value that is displayed at full intensity.
    display_scales: [u32; 4],
    draws: Vec<DrawTable>,
    /// The contents after the last draw.
    final_result: TargetResult,
    /// The contents after the first wrong draw, if that is not the last one.
    first_wrong_result: Option<TargetResult>,
}

#[derive(Serialize)]
struct TargetResult {
    channels: Vec<ChannelPlanes>,
    /// `None` unless the runner's output is known for all pixels.
    map: Option<PixelMap>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DrawTable {
    settings: String,
    /// The settings that differ from the previous draw.
    changed_settings: Vec<String>,
    is_clear: bool,
    /// Why the draw does not cover a pixel.
    uncovered: ReasonPlane,
    steps: Vec<StepPlanes>,
}

#[derive(Serialize)]
struct StepPlanes {
    symbol: &'static str,
    description: String,
    kind: &'static str,
    planes: [Option<PlaneOffset>; 4],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChannelPlanes {
    index: usize,
    name: &'static str,
    digit_count: usize,
    unit: &'static str,
    expected: CodePlanes,
    /// The first and last code of each permitted range. Only the first `range_count` are valid for a pixel.
    ranges: Vec<[CodePlanes; 2]>,
    range_count: PlaneOffset,
    allows_nan: PlaneOffset,
    /// Why a pixel is not judged.
    unjudged: ReasonPlane,
    actual: Option<ActualPlanes>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ActualPlanes {
    #[serde(flatten)]
    codes: CodePlanes,
    /// The result of [`get_verdict_severity`].
    verdict: PlaneOffset,
    distance_from_expected: PlaneOffset,
    distance_from_permitted: PlaneOffset,
}

#[derive(Serialize)]
struct CodePlanes {
    code: PlaneOffset,
    value: PlaneOffset,
}

/// An optional message for each pixel.
#[derive(Serialize)]
struct ReasonPlane {
    /// The 1-based index in `texts`, or 0 for no message.
    numbers: PlaneOffset,
    texts: Vec<String>,
}

impl Picture {
    /// Traces `traced_pixels` of `state`, or all pixels if that is `None`.
    pub(super) fn new(state: &RestoredState, traced_pixels: Option<Vec<usize>>, planes: &mut PlaneBuffer) -> Self {
        let job = &state.job;
        let pixels = traced_pixels.clone().unwrap_or_else(|| (0..state.count_pixels()).collect());
        let mut builder = PictureBuilder { state, pixels, planes };
        Self {
            size: state.surface_size,
            traced_pixels: traced_pixels
                .map(|pixels| pixels.into_iter().map(|pixel| state.get_surface_index(pixel)).collect()),
            is_resolved: job.sample_count() > 1 && !job.api().rules().can_read_samples,
            has_coordinates: state.has_coordinates,
            is_packed: state.is_packed,
            first_wrong_draw: state.first_wrong_draw,
            worst_target: state.find_worst_target(),
            targets: (0..job.targets.len()).map(|target| builder.build_target(target)).collect(),
        }
    }
}

struct PictureBuilder<'a> {
    state: &'a RestoredState,
    pixels: Vec<usize>,
    planes: &'a mut PlaneBuffer,
}

impl PictureBuilder<'_> {
    fn build_target(&mut self, target: usize) -> TargetPicture {
        let RestoredState { job, rules, output, known_pixels, truncated, .. } = self.state;
        let traces = self.pixels.iter().map(|&pixel| trace_draws(job, rules.profile, target, pixel)).collect_vec();
        let format = traces[0][job.draws.len() - 1].resolved.format;
        let get_display_scale = |channel: Option<Channel>| {
            channel.filter(|_| format.is_integer()).map_or(1, |channel| channel.encoding.max_code())
        };
        TargetPicture {
            format,
            value_type: match format.first_encoding() {
                Encoding::Uint(_) => "uint",
                Encoding::Sint(_) => "sint",
                _ => "float",
            },
            display_scales: format.channels().map(get_display_scale),
            draws: (0..job.draws.len()).map(|draw| self.build_draw_table(target, draw, &traces)).collect(),
            final_result: self.build_result(job, target, output.as_ref(), known_pixels.is_none()),
            first_wrong_result: truncated
                .as_ref()
                .map(|(job, output)| self.build_result(job, target, Some(output), true)),
        }
    }

    /// `traces` is indexed by traced pixel, and then by draw.
    fn build_draw_table(&mut self, target: usize, draw: usize, traces: &[Vec<DrawTrace>]) -> DrawTable {
        let mut steps = Vec::new();
        for Step { symbol, description, channel_mask, field } in
            list_steps(&self.state.job.draws[draw], &traces[0][draw].resolved)
        {
            let values = traces.iter().map(|trace| field.read_bits(&trace[draw])).collect_vec();
            let planes = std::array::from_fn(|channel| {
                channel_mask[channel].then(|| self.planes.add_words(values.iter().map(|bits| bits[channel])))
            });
            let kind = match field {
                TraceField::Values(_) => "values",
                TraceField::Clamped(_) => "clamped",
                TraceField::Codes(_) => "codes",
            };
            steps.push(StepPlanes { symbol, description, kind, planes });
        }
        let draws = &self.state.job.draws;
        DrawTable {
            settings: format_settings(&draws[draw], target),
            is_clear: draws[draw].is_clear(),
            uncovered: self.add_reasons(traces.iter().map(|trace| trace[draw].uncovered).collect()),
            changed_settings: list_changed_settings(&draws[draw.saturating_sub(1)], &draws[draw], target),
            steps,
        }
    }

    fn build_result(
        &mut self,
        job: &Job,
        target: usize,
        output: Option<&RestoredOutput>,
        is_complete: bool,
    ) -> TargetResult {
        let expected = compute_expected_channels(&job.select_pixels(&self.pixels), self.state.rules, target);
        let format = job.targets[target].format;
        let actual = output.map(|output| {
            self.pixels.iter().map(|&pixel| format.read_codes(&output.targets[target], pixel)).collect_vec()
        });
        let mut channels = Vec::new();
        for (position, first_result) in expected[0].iter().enumerate() {
            let results = expected.iter().map(|pixel_results| &pixel_results[position]).collect_vec();
            let codes =
                actual.as_ref().map(|actual| actual.iter().map(|codes| codes[first_result.index]).collect_vec());
            channels.push(self.build_channel(&results, codes));
        }
        let map = output.filter(|_| is_complete).map(|output| {
            let wrong_channels = output.wrong_channels.iter().filter(|channel| channel.target == target);
            let wrong_pixels = wrong_channels.map(|channel| channel.pixel).dedup().collect_vec();
            PixelMap::new(self.state.surface_size, &output.inexact_pixels[target], &wrong_pixels, self.planes)
        });
        TargetResult { channels, map }
    }

    /// `results` and `actual_codes` hold one channel of each traced pixel.
    fn build_channel(&mut self, results: &[&ChannelResult], actual_codes: Option<Vec<u32>>) -> ChannelPlanes {
        let &ChannelResult { index, encoding, .. } = results[0];
        let sets = results.iter().map(|result| result.permitted.as_ref().ok()).collect_vec();
        let pixel_ranges =
            sets.iter().map(|set| set.iter().flat_map(|set| set.iter_runs()).collect_vec()).collect_vec();
        let mut ranges = Vec::new();
        for range_index in 0..pixel_ranges.iter().map(Vec::len).max().unwrap_or(0) {
            let (first_codes, last_codes): (Vec<_>, Vec<_>) =
                pixel_ranges.iter().map(|ranges| ranges.get(range_index).copied().unwrap_or_default()).unzip();
            ranges.push([self.add_codes(encoding, &first_codes), self.add_codes(encoding, &last_codes)]);
        }
        ChannelPlanes {
            index,
            name: CHANNEL_NAMES[index],
            digit_count: count_hex_digits(encoding),
            unit: get_distance_unit(encoding),
            expected: self.add_codes(encoding, &results.iter().map(|result| result.code).collect_vec()),
            ranges,
            range_count: self.planes.add_words(pixel_ranges.iter().map(|ranges| ranges.len() as u32)),
            allows_nan: self.planes.add_words(sets.iter().map(|set| set.is_some_and(|set| set.allows_nan()).into())),
            unjudged: self.add_reasons(results.iter().map(|result| result.permitted.as_ref().err().copied()).collect()),
            actual: actual_codes.map(|codes| self.build_actual_planes(results, &codes)),
        }
    }

    fn build_actual_planes(&mut self, results: &[&ChannelResult], codes: &[u32]) -> ActualPlanes {
        let encoding = results[0].encoding;
        let mut add_plane = |compute_word: fn(&ChannelResult, u32) -> u32| {
            self.planes.add_words(results.iter().zip(codes).map(|(result, &code)| compute_word(result, code)))
        };
        ActualPlanes {
            verdict: add_plane(|result, code| get_verdict_severity(result.classify_code(code))),
            distance_from_expected: add_plane(|result, code| result.encoding.measure_distance(result.code, code)),
            distance_from_permitted: add_plane(|result, code| {
                result.permitted.as_ref().map_or(0, |set| set.measure_distance(code))
            }),
            codes: self.add_codes(encoding, codes),
        }
    }

    fn add_reasons<T: Copy + Eq + Hash + ToString>(&mut self, pixel_reasons: Vec<Option<T>>) -> ReasonPlane {
        let reasons = pixel_reasons.iter().flatten().copied().unique().collect_vec();
        let numbers = pixel_reasons.into_iter().map(|pixel_reason| {
            reasons.iter().position(|&reason| Some(reason) == pixel_reason).map_or(0, |index| index as u32 + 1)
        });
        ReasonPlane { numbers: self.planes.add_words(numbers), texts: reasons.iter().map(T::to_string).collect() }
    }

    fn add_codes(&mut self, encoding: Encoding, codes: &[u32]) -> CodePlanes {
        CodePlanes {
            code: self.planes.add_words(codes.iter().copied()),
            value: self.planes.add_words(codes.iter().map(|&code| decode_to_bits(encoding, code))),
        }
    }
}

/// The index of `verdict` in the script's `VERDICTS_BY_SEVERITY`.
const fn get_verdict_severity(verdict: Verdict) -> u32 {
    match verdict {
        Verdict::Exact => 0,
        Verdict::Unjudged => 1,
        Verdict::Permitted => 2,
        Verdict::Wrong => 3,
    }
}
