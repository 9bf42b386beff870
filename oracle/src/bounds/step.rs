//! One channel through one draw: its operands, every blender that the rules allow, and the store.

use itertools::Itertools;

use super::allowances::{Allowances, Denormals, EITHER_NEIGHBOUR, InputConversion, SRGB_LOAD, SpecInterpretation};
use super::blender::{Blender, Input, Operands, iter_factor_inputs};
use super::interval::{Interval, IntervalBatch, LANES, Lanes, find_lanes_where, lanewise};
use super::overrides::{StageOverrides, StepOverrides};
use super::precision::{FloatGrid, Precision};
use super::profile_rules::ProfileRules;
use super::sets::{Runs, Sets};
use crate::{ALPHA, Draw, Encoding, FactorFormula, Operand, Profile, Rgba, Undefined, linear_to_srgb};

/// A draw's destination: the channel that it writes, and alpha unless that is the same or absent.
pub(super) struct DestinationSets<'a> {
    pub own: &'a Sets,
    pub alpha: Option<&'a Sets>,
}

pub(super) struct Step<'a> {
    draw: &'a Draw,
    source: &'a [Rgba],
    rules: Allowances,
    undefined: Option<Undefined>,
    /// The source's colour is encoded to sRGB first, and blended as if the target were linear.
    gamma_space: bool,
    inputs: Vec<Input>,
    interpretations: Vec<SpecInterpretation>,
    precisions: Vec<Precision>,
    overrides: Option<StepOverrides<'a>>,
}

impl<'a> Step<'a> {
    /// `None` where the draw does not write the channel: it keeps its bits (FS 17.15).
    pub(super) fn new(
        draw: &'a Draw,
        profile: Profile,
        location: super::ChannelLocation,
        gamma_space: bool,
    ) -> Option<Self> {
        let super::ChannelLocation { target, format, index } = location;
        let mut resolved = draw.state.resolve_target(target, format);
        let gamma_space = gamma_space && draw.state.srgb_write && resolved.format.is_srgb();
        if gamma_space {
            resolved.format = format;
        }
        let channel = resolved.format.channels()[index].filter(|_| resolved.blend.write_mask.writes(index))?;
        let rules =
            Allowances { profile: ProfileRules::from_profile(profile), resolved, index, encoding: channel.encoding };
        let values =
            [(Operand::Source, index)].into_iter().chain(rules.get_op().map(|_| (Operand::Destination, index)));
        let mut inputs = values.collect_vec();
        for input in
            rules.get_factor_formulas().into_iter().flatten().flat_map(|formula| iter_factor_inputs(formula, index))
        {
            if !inputs.contains(&input) {
                inputs.push(input);
            }
        }
        let (interpretations, precisions) = if rules.profile.is_reference_only {
            Default::default()
        } else {
            (rules.list_interpretations(), rules.list_precisions())
        };
        let undefined = draw.state.find_undefined_reason(target, format, index);
        Some(Self {
            draw,
            source: &draw.sources[target],
            rules,
            undefined,
            gamma_space,
            inputs,
            interpretations,
            precisions,
            overrides: None,
        })
    }

    /// The same step on a blender that departs from the rules at these `stages`.
    pub(super) fn with_overrides(
        mut self,
        stages: &'a dyn StageOverrides,
        location: super::ChannelLocation,
        is_last_draw: bool,
    ) -> Self {
        let location = super::ChannelLocation { format: self.rules.resolved.format, ..location };
        let overrides = StepOverrides { stages, location, is_last_draw };
        if let Some(precision) = overrides.get_precision().filter(|_| self.rules.get_op().is_some()) {
            self.precisions = vec![precision];
        }
        Self { overrides: Some(overrides), ..self }
    }

    /// The channel's permitted codes after the draw. Stops adding blenders' results once they satisfy `should_stop`.
    pub(super) fn apply_to_sets(
        &self,
        pixels: &[u32; LANES],
        before: &DestinationSets,
        should_stop: impl Fn(&Sets) -> bool,
    ) -> Sets {
        let mut sets = Sets::default();
        if let Some(undefined) = self.undefined {
            sets.mark_unjudged(Lanes::MAX, undefined.reason());
            return sets;
        }
        sets.mark_unjudged(
            self.find_lanes_reading_unjudged(before),
            "it depends on a value that an earlier draw left unjudged",
        );
        if self.rules.profile.is_reference_only {
            return sets;
        }
        let raw =
            Operands(self.inputs.iter().map(|&input| (input, self.gather_input(input, pixels, before))).collect());
        let lanes_with =
            |test: fn(&IntervalBatch) -> Lanes| raw.0.iter().fold(0, |lanes, (_, values)| lanes | test(values));
        if self.rules.leaves_non_finite_unjudged() {
            sets.mark_unjudged(lanes_with(find_non_finite_lanes), "this profile does not define blending Inf or NaN");
        }
        for &interpretation in &self.interpretations {
            if interpretation.input_conversion == InputConversion::LateNan
                && lanes_with(find_nan_lanes) & !sets.unjudged == 0
            {
                continue;
            }
            if self.add_interpretation(&mut sets, interpretation, &raw, before, &should_stop) {
                return sets;
            }
        }
        if self.rules.may_copy_source() {
            self.store_float(&mut sets, raw.get((Operand::Source, self.rules.index)));
        }
        sets
    }

    /// Adds each precision's results under `interpretation`, until they satisfy `should_stop`. Returns whether they did.
    fn add_interpretation(
        &self,
        sets: &mut Sets,
        interpretation: SpecInterpretation,
        raw: &Operands,
        before: &DestinationSets,
        should_stop: impl Fn(&Sets) -> bool,
    ) -> bool {
        let with_overrides = |operands: Operands| match &self.overrides {
            Some(overrides) => overrides.replace_operands(&operands, raw, before),
            None => operands,
        };
        let mut operands = with_overrides(raw.map(|input, values| self.convert_input(interpretation, input, values)));
        let blender = |precision| Blender { rules: &self.rules, interpretation, precision };
        // Unchanged values survive (FS 19.1.2; VK fundamentals-floating-point), and conversions never decrease, so
        // no precision may take one past a neighbouring code.
        let limits = self.rules.encoding.clamp_range().map(|_| {
            Runs::from_fixed_point_values(
                self.rules.encoding,
                &blender(Precision::Exact).find_unchanged_operand(&operands),
                EITHER_NEIGHBOUR,
            )
        });
        if self.rules.encoding == Encoding::Srgb8 && self.rules.get_op().is_some() {
            let own = (Operand::Destination, self.rules.index);
            operands = with_overrides(operands.map(|input, values| {
                if input == own { before.own.compute_hull().decode_srgb_values(SRGB_LOAD) } else { values.clone() }
            }));
        }
        self.precisions.iter().any(|&precision| {
            let values = blender(precision).blend_operands(&operands);
            match &limits {
                Some(limits) => sets.runs.push(
                    Runs::from_fixed_point_values(self.rules.encoding, &values, self.rules.profile.fixed_store)
                        .intersect_with(limits),
                ),
                None => self.store_float(sets, &values),
            }
            if let Some(overrides) = &self.overrides {
                overrides.replace_stored_codes(sets, &values);
            }
            should_stop(sets)
        })
    }

    fn store_float(&self, sets: &mut Sets, values: &IntervalBatch) {
        let (rules, mut values) = (&self.rules, values.clone());
        // A narrower format's overflow is governed by the conversion rules.
        if rules.leaves_non_finite_unjudged() && sets.runs.is_empty() {
            let lanes = if rules.encoding == Encoding::Float32 {
                find_non_finite_lanes(&values)
            } else {
                find_nan_lanes(&values)
            };
            sets.mark_unjudged(lanes, "the blend can overflow, and this profile does not define arithmetic on Inf");
        }
        if rules.may_clamp_to_float_range() {
            let grid = rules.build_float_grid();
            values = lanewise!(|values| grid.allow_saturation(values));
        }
        let runs = Runs::from_float_values(rules.encoding, &values);
        sets.runs.push(if rules.ignores_sign_of_zero() { runs.with_both_zeros() } else { runs });
        sets.nan |= find_nan_lanes(&values);
    }

    /// The lanes whose result depends on an unjudged destination. A ZERO factor removes that dependency on a
    /// fixed-point target, but not on a float one, which might hold NaN.
    fn find_lanes_reading_unjudged(&self, before: &DestinationSets) -> Lanes {
        let Allowances { index, encoding, .. } = self.rules;
        let own = (Operand::Destination, index);
        let discards_own = self.rules.get_factor_formulas().is_some_and(|[source, dest]| {
            encoding.is_fixed_point()
                && dest == FactorFormula::Zero
                && !iter_factor_inputs(source, index).contains(&own)
        });
        let reads_own = self.inputs.contains(&own) && !discards_own;
        let alpha = before.alpha.filter(|_| self.inputs.contains(&(Operand::Destination, ALPHA)));
        alpha.map_or(0, |alpha| alpha.unjudged) | if reads_own { before.own.unjudged } else { 0 }
    }

    /// 1. An input's exact values.
    fn gather_input(&self, (operand, index): Input, pixels: &[u32; LANES], before: &DestinationSets) -> IntervalBatch {
        let values: [f32; LANES] = match operand {
            Operand::Source => pixels.map(|pixel| self.source[pixel as usize][index]),
            Operand::Source1 => {
                pixels.map(|pixel| self.draw.source1.get(pixel as usize).map_or(0.0, |rgba| rgba[index]))
            }
            Operand::Constant => [self.draw.constant[index]; LANES],
            Operand::Destination => {
                let held = if index == self.rules.index { Some(before.own) } else { before.alpha };
                match held.zip(self.rules.resolved.format.channels()[index]) {
                    Some((sets, channel)) => return sets.compute_hull().decode_values(channel.encoding, sets.nan),
                    // Absent alpha reads 1 (FS 19.1.3.3).
                    None => [1.0; LANES],
                }
            }
        };
        IntervalBatch::from_fn(
            #[inline(always)]
            |lane| Interval::from_value(values[lane].into()),
        )
    }

    /// 2. An input as it enters the blender.
    fn convert_input(
        &self,
        interpretation: SpecInterpretation,
        (operand, index): Input,
        values: &IntervalBatch,
    ) -> IntervalBatch {
        let Some((least, greatest)) = self.rules.encoding.clamp_range() else {
            return self.convert_float_input(interpretation, (operand, index), values);
        };
        let late_nan = interpretation.input_conversion == InputConversion::LateNan;
        let clamped = lanewise!(|values| Interval::from_value(0.0)
            .select_if(values.nan & !late_nan, values.clamp(least.into(), greatest.into())));
        if self.gamma_space && operand == Operand::Source && index != ALPHA {
            return lanewise!(|clamped| clamped.map_monotonic(|linear| if linear < 1.0 {
                linear_to_srgb(linear)
            } else {
                1.0
            }));
        }
        if interpretation.input_conversion == InputConversion::SrgbCodes && operand != Operand::Destination {
            let encoding = if index == ALPHA { Encoding::Unorm(8) } else { Encoding::Srgb8 };
            let stored = Runs::from_fixed_point_values(encoding, &clamped, self.rules.profile.fixed_store)
                .decode_values(encoding, 0);
            return lanewise!(|clamped, stored| clamped.hull_with(stored));
        }
        clamped
    }

    fn convert_float_input(
        &self,
        interpretation: SpecInterpretation,
        (operand, index): Input,
        values: &IntervalBatch,
    ) -> IntervalBatch {
        if interpretation.input_conversion == InputConversion::FloatRange {
            // An absent alpha clamps to the least range of the channels that are present (FS 17.5).
            let format = self.rules.resolved.format;
            let narrowest = format.iter_stored_channels().map(|(_, channel)| channel.encoding).min();
            let encoding =
                format.channels()[index].map(|channel| channel.encoding).or(narrowest).unwrap_or(self.rules.encoding);
            let largest = FloatGrid::new(encoding, EITHER_NEIGHBOUR).get_max_finite();
            let least = if encoding == Encoding::Float16 { -largest } else { 0.0 };
            return lanewise!(|values| values.clamp(least, largest));
        }
        if interpretation.input_conversion == InputConversion::NonNegative {
            return lanewise!(|values| values.clamp(0.0, f64::INFINITY));
        }
        match interpretation.denormals {
            Denormals::Kept => values.clone(),
            Denormals::Flushed if operand != Operand::Constant => lanewise!(|values| values.flush_denormals()),
            Denormals::Flushed | Denormals::Either => lanewise!(|values| values.hull_with(values.flush_denormals())),
        }
    }
}

fn find_nan_lanes(values: &IntervalBatch) -> Lanes {
    find_lanes_where(
        #[inline(always)]
        |lane| values.get_lane(lane).nan,
    )
}

fn find_non_finite_lanes(values: &IntervalBatch) -> Lanes {
    find_lanes_where(
        #[inline(always)]
        |lane| !values.get_lane(lane).is_finite(),
    )
}
