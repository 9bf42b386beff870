//! Blends lists of source and destination values on one format of a runner.

use std::array;

use blendcheck_faulty::Model;
use blendcheck_oracle::{Api, BlendState, Draw, Encoding, Equation, Format, Job};
use blendcheck_runners::{Answer, Capabilities, Runner};
use itertools::{Itertools, iproduct};

use super::inputs::generate_in_range_pairs;
use super::substitutes::list_substitute_states;
use crate::results::{build_single_draw_job, quantize_sources_to_unorm8};

/// The source and destination values of one channel.
pub(super) type InputPair = (f32, f32);

pub(super) struct ProbeContext<'a> {
    runner: &'a mut dyn Runner,
    pub capabilities: &'a Capabilities,
    pub api: Api,
    format: Format,
    /// The encoding of the format's first channel. Only channels with this encoding are measured.
    pub encoding: Encoding,
    /// The first crash or refusal, or else the first missing capability.
    pub first_error: Option<Answer>,
}

/// The runner's results for a list of input pairs.
pub(super) struct Observation {
    job: Job,
    channels: Vec<usize>,
    /// One code per input pair.
    pub codes: Vec<u32>,
}

impl Observation {
    /// Yields the distance, in codes or ULPs, of each result from the prediction of `model`.
    pub(super) fn iter_distances(&self, model: &Model, encoding: Encoding) -> impl Iterator<Item = u32> {
        let predicted = self.iter_codes(&model.blend(&self.job)[0]).collect_vec();
        self.codes.iter().zip(predicted).map(move |(&actual, predicted)| encoding.measure_distance(actual, predicted))
    }

    fn iter_codes(&self, bytes: &[u8]) -> impl Iterator<Item = u32> {
        let format = self.job.targets[0].format;
        iproduct!(0..self.job.pixels(), &self.channels)
            .map(move |(pixel, &index)| format.read_codes(bytes, pixel)[index])
    }
}

impl<'a> ProbeContext<'a> {
    pub(super) fn new(runner: &'a mut dyn Runner, capabilities: &'a Capabilities, format: Format) -> Self {
        let apis = Api::ALL.into_iter().filter(|&api| format.exists_in(api));
        let api = apis.max_by_key(|api| (capabilities.apis.contains(api), *api)).expect("a format has an API");
        let (_, first) = format.iter_stored_channels().next().expect("a format has a channel");
        Self { runner, capabilities, api, format, encoding: first.encoding, first_error: None }
    }

    /// Whether some job was unsupported, and none crashed or was refused.
    pub(super) const fn has_only_missing_capabilities(&self) -> bool {
        matches!(self.first_error, Some(Answer::Unsupported(_)))
    }

    pub(super) fn run_without_blending(&mut self, pairs: &[InputPair]) -> Option<Observation> {
        self.run_pairs(BlendState::new(self.api), 1.0, pairs)
    }

    pub(super) fn run_blend(&mut self, equation: Equation, pairs: &[InputPair]) -> Option<Observation> {
        self.run_blend_with_constant(equation, 1.0, pairs)
    }

    pub(super) fn run_blend_with_constant(
        &mut self,
        color: Equation,
        constant: f32,
        pairs: &[InputPair],
    ) -> Option<Observation> {
        let alpha = Equation::new(color.src.to_alpha_factor(), color.dest.to_alpha_factor(), color.op);
        // Where the first channel is a colour, a runner that lists its equations may have any alpha equation with it.
        let declared = self.capabilities.equations.iter().flatten();
        let declared_alphas = declared.filter(|pair| pair.0 == color && self.format.channels()[0].is_some());
        let declared_alphas = declared_alphas.map(|pair| pair.1).collect_vec();
        let alpha = declared_alphas.first().filter(|_| !declared_alphas.contains(&alpha)).unwrap_or(&alpha);
        self.run_pairs(BlendState::blending(self.api, color, *alpha), constant, pairs)
    }

    /// Like [`run_blend_with_constant`](Self::run_blend_with_constant), but if the runner lacks `preferred`, it blends
    /// ordinary values with the runner's own equations instead. An element is `None` if its job failed.
    pub(super) fn run_blend_or_substitutes(
        &mut self,
        preferred: Equation,
        constant: f32,
        pairs: &[InputPair],
    ) -> Vec<Option<Observation>> {
        let observation = self.run_blend_with_constant(preferred, constant, pairs);
        if observation.is_some() || !self.has_only_missing_capabilities() {
            return vec![observation];
        }
        let substitutes = list_substitute_states(self.capabilities, self.api, self.format);
        if substitutes.is_empty() {
            return vec![None];
        }
        let pairs = generate_in_range_pairs(self.encoding);
        substitutes.into_iter().map(|state| self.run_pairs(state, constant, &pairs)).collect()
    }

    fn run_pairs(&mut self, state: BlendState, constant: f32, pairs: &[InputPair]) -> Option<Observation> {
        let measured = self.format.iter_stored_channels().filter(|(_, channel)| channel.encoding == self.encoding);
        let channels = measured.map(|(index, _)| index).collect_vec();
        let mut job = self.build_job(state, constant, pairs, &channels);
        if self.capabilities.sources_8bit {
            quantize_sources_to_unorm8(&mut job);
        }
        let answer = match self.capabilities.find_missing_capability(&job) {
            Some(capability) => capability.into(),
            None => self.runner.run(std::slice::from_ref(&job)).pop()?,
        };
        match answer {
            Answer::Done(output) => {
                let mut observation = Observation { job, channels, codes: Vec::new() };
                observation.codes = observation.iter_codes(&output.targets[0]).take(pairs.len()).collect();
                return Some(observation);
            }
            // A crash or a refusal replaces a missing capability, and nothing else replaces an earlier error.
            Answer::Unsupported(_) if self.first_error.is_some() => {}
            _ if matches!(self.first_error, Some(Answer::Crashed(_) | Answer::Refused(_))) => {}
            error => self.first_error = Some(error),
        }
        None
    }

    /// Distributes `pairs` over the measured `channels`, pixel by pixel.
    fn build_job(&self, state: BlendState, constant: f32, pairs: &[InputPair], channels: &[usize]) -> Job {
        let (mut sources, mut destination_codes) = (Vec::new(), Vec::new());
        for pixel in 0..pairs.len().div_ceil(channels.len()) {
            let pixel_pairs: [InputPair; 4] = array::from_fn(|index| {
                // An unmeasured channel gets a pair from the other half of the list, so that its values are unrelated.
                let offset = channels.iter().position(|&channel| channel == index).unwrap_or(pairs.len() / 2 + index);
                pairs[(pixel * channels.len() + offset) % pairs.len()]
            });
            sources.push(pixel_pairs.map(|(source, _)| source));
            destination_codes.push(self.format.encode(pixel_pairs.map(|(_, destination)| destination)));
        }
        let draw = Draw { constant: [constant; 4], ..Draw::new(state, sources) };
        build_single_draw_job(self.format, &destination_codes, draw)
    }
}
