//! A plan as vectors in which R, G, B and A repeat.

use blendcheck_oracle::ALPHA;
use fearless_simd::prelude::*;

use crate::float::{MIN_SAFE_MAGNITUDE, SIGN_BIT};
use crate::plan::{BlendPlan, ChannelOp, FactorSource, Input};
use crate::swizzle::{ZERO_INDEX, repeat_block, repeat_words};

/// A shuffle that moves channels of `input` to the lanes whose factor reads them, and writes +0 to the other lanes.
#[derive(Clone, Copy)]
pub(super) struct InputShuffle<S: Simd> {
    pub(super) input: Input,
    pub(super) indices: S::u8s,
}

/// One term's factor: the shuffled input times `slope`, plus `offset`.
pub(super) struct LaneFactors<S: Simd> {
    pub(super) shuffle: Option<InputShuffle<S>>,
    /// Present if the alpha factor reads a different input than the colour factor.
    pub(super) alpha_shuffle: Option<InputShuffle<S>>,
    pub(super) slope: S::f32s,
    pub(super) offset: S::f32s,
}

impl<S: Simd> LaneFactors<S> {
    #[inline(always)]
    fn new(simd: S, scales: [FactorSource; 4]) -> Self {
        let inputs = scales.map(|scale| if let FactorSource::Read { input, .. } = scale { Some(input) } else { None });
        let first = inputs.into_iter().flatten().next();
        let coefficients = scales.map(FactorSource::to_slope_and_offset);
        Self {
            shuffle: Self::build_shuffle(simd, scales, first),
            alpha_shuffle: Self::build_shuffle(simd, scales, inputs[ALPHA].filter(|&input| Some(input) != first)),
            slope: repeat_words(simd, coefficients.map(|pair| pair.0.to_bits())).bitcast(),
            offset: repeat_words(simd, coefficients.map(|pair| pair.1.to_bits())).bitcast(),
        }
    }

    #[inline(always)]
    fn build_shuffle(simd: S, scales: [FactorSource; 4], selected_input: Option<Input>) -> Option<InputShuffle<S>> {
        let indices = scales.map(|scale| match scale {
            FactorSource::Read { input, channel, .. } if Some(input) == selected_input => {
                [0, 1, 2, 3].map(|byte| 4 * channel as u8 + byte)
            }
            _ => [ZERO_INDEX; 4],
        });
        Some(InputShuffle { input: selected_input?, indices: repeat_block(simd, bytemuck::cast(indices)) })
    }
}

/// The per-lane parameters of a blend. A step that no lane needs is `None` or false.
pub(super) struct LanePlan<S: Simd> {
    pub(super) is_copy: bool,
    pub(super) is_dual_source: bool,
    pub(super) uses_alpha_saturate: bool,
    /// The constant is small enough to make a product denormal.
    pub(super) has_tiny_constant: bool,
    /// Indexed by term: source, then destination.
    pub(super) factors: Option<[LaneFactors<S>; 2]>,
    /// Sign bits for each term.
    pub(super) negate: Option<[S::u32s; 2]>,
    /// The lanes that take MIN or MAX, and sign bits for those that take MAX.
    pub(super) min_max: Option<(S::mask32s, S::u32s)>,
    /// The bytes of masked channels.
    pub(super) preserved_mask: Option<S::mask8s>,
}

impl<S: Simd> LanePlan<S> {
    #[inline(always)]
    pub(super) fn new(simd: S, plan: &BlendPlan) -> Self {
        let sums = plan
            .rules
            .map(|rule| if let ChannelOp::Sum { scales, negate } = rule { Some((scales, negate)) } else { None });
        let scales =
            [0, 1].map(|term| sums.map(|sum| sum.map_or(FactorSource::Fixed(0.0), |(scales, _)| scales[term])));
        let negate = [0, 1].map(|term| sums.map(|sum| sum.is_some_and(|(_, negate)| negate[term])));
        let match_rules = |rules: &[ChannelOp]| plan.rules.map(|rule| rules.contains(&rule));
        let (min_max, max, preserved_mask) = (
            match_rules(&[ChannelOp::Min, ChannelOp::Max]),
            match_rules(&[ChannelOp::Max]),
            match_rules(&[ChannelOp::Keep]),
        );
        let channel_size = plan.format.bytes_per_pixel() / 4;
        let kept_bytes = repeat_block(simd, std::array::from_fn(|byte| preserved_mask[byte / channel_size % 4].into()));
        let is_tiny = |scale: &FactorSource| matches!(*scale, FactorSource::Fixed(value) if value != 0.0 && value.abs() < MIN_SAFE_MAGNITUDE);
        let reads = plan.compute_read_channels();
        Self {
            is_copy: plan.is_copy(),
            is_dual_source: reads[Input::Source1 as usize].contains(&true),
            uses_alpha_saturate: reads[Input::Saturate as usize][ALPHA],
            has_tiny_constant: scales.as_flattened().iter().any(is_tiny),
            factors: (sums != [None; 4])
                .then_some([LaneFactors::new(simd, scales[0]), LaneFactors::new(simd, scales[1])]),
            negate: (negate != [[false; 4]; 2])
                .then_some([build_sign_mask(simd, negate[0]), build_sign_mask(simd, negate[1])]),
            min_max: min_max
                .contains(&true)
                .then_some((build_sign_mask(simd, min_max).simd_eq(SIGN_BIT), build_sign_mask(simd, max))),
            preserved_mask: preserved_mask.contains(&true).then_some(kept_bytes.simd_eq(1)),
        }
    }
}

#[inline(always)]
fn build_sign_mask<S: Simd>(simd: S, set: [bool; 4]) -> S::u32s {
    repeat_words(simd, set.map(|set| if set { SIGN_BIT } else { 0 })).bitcast()
}
