//! Which states an API refuses, and which it accepts without defining the result.

use itertools::Itertools;

use crate::{
    ALPHA, Api, ApiFamily, BlendState, Draw, Encoding, Factor, FactorFormula, Format, MAX_TARGETS, Operand,
    ResolvedBlend, Slot,
};

/// A rule that a state breaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum Invalid {
    #[error("{factor} ({}) is not a {api} blend factor{}", factor.number(), describe_required_api(*factor))]
    Factor { api: Api, slot: Slot, factor: Factor },
    #[error("{factor} is not allowed in a Direct3D 12 alpha slot: no *_COLOR factor is (FS 17.2)")]
    ColorInAlphaSlot { slot: Slot, factor: Factor },
    #[error("dual-source blending allows a single render target (FS 17.6)")]
    DualSourceWithSeveralTargets,
    #[error("dual-source blending with `independent_blend` needs blending off in entry {entry}, even if it is unbound")]
    DualSourceWithBlendingEntry { entry: usize },
    #[error("{format} is not a {api} render-target format")]
    Format { api: Api, format: Format },
    #[error("{api} has at most {} render targets", api.max_targets())]
    TooManyTargets { api: Api },
    #[error("{api} has no `{switch}` state")]
    Switch { api: Api, switch: &'static str },
    #[error("{format} cannot be blended: an integer target needs `blend_enable = false`")]
    BlendingOnIntegerFormat { format: Format },
    #[error("a logic op and blending cannot both be enabled (D3D12_RENDER_TARGET_BLEND_DESC)")]
    LogicOpWithBlending,
    #[error("a logic op needs `independent_blend = false` (D3D12_BLEND_DESC)")]
    LogicOpWithIndependentBlend,
    #[error("a logic op is defined only on UINT targets, not on {format} (FS 17.7.2)")]
    LogicOpFormat { format: Format },
    #[error("{format} has no sRGB or linear twin to cast to")]
    SrgbCastFormat { format: Format },
    #[error("two bound targets have slot {slot}")]
    SharedSlot { slot: u8 },
    /// The API defines no result, or cannot express the state.
    #[error("{0}")]
    NoDefinedResult(&'static str),
}

impl Invalid {
    /// Whether Direct3D 12 is documented to refuse the state. Other invalid states are never sent to a runner.
    pub const fn must_be_refused(self) -> bool {
        !matches!(
            self,
            Self::LogicOpFormat { .. }
                | Self::SrgbCastFormat { .. }
                | Self::SharedSlot { .. }
                | Self::NoDefinedResult(_)
        )
    }
}

fn describe_required_api(factor: Factor) -> String {
    let api = Api::ALL.into_iter().find(|&api| factor.exists_in(api));
    api.map(|api| format!(": it needs {api}")).unwrap_or_default()
}

/// Why an API gives a channel no defined value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{}", self.reason())]
#[expect(missing_docs, reason = "`reason` says what each variant means")]
pub enum Undefined {
    BothOutsideSrcBlend,
    AlphaOfSecondSource,
    MinMaxWithDualSource,
    SrgbWriteOnOtherFormat,
    SrgbWriteOnLaterTarget,
    MissingOutputComponent,
}

impl Undefined {
    /// The reason as text for messages.
    pub const fn reason(self) -> &'static str {
        match self {
            Self::BothOutsideSrcBlend => "BOTHSRCALPHA and BOTHINVSRCALPHA are defined only as D3DRS_SRCBLEND",
            Self::AlphaOfSecondSource => "SRCCOLOR2 and INVSRCCOLOR2 have no alpha",
            Self::MinMaxWithDualSource => "MIN and MAX are undefined with dual-source blending (FS 17.6)",
            Self::SrgbWriteOnOtherFormat => "whether SRGBWRITEENABLE affects this format is up to the device",
            Self::SrgbWriteOnLaterTarget => "SRGBWRITEENABLE is defined only for the first of several targets",
            Self::MissingOutputComponent => "it depends on a component that the shader does not write (FS 16.9.1)",
        }
    }
}

impl Factor {
    /// Whether `api` accepts this factor in `slot`.
    pub const fn validate(self, api: Api, slot: Slot) -> Result<(), Invalid> {
        if !self.exists_in(api) {
            Err(Invalid::Factor { api, slot, factor: self })
        } else if !api.rules().allows_color_in_alpha_slot && slot.is_alpha() && self.is_color() {
            Err(Invalid::ColorInAlphaSlot { slot, factor: self })
        } else {
            Ok(())
        }
    }
}

impl BlendState {
    /// Whether the API accepts this state on targets of these formats.
    pub fn validate(&self, formats: impl ExactSizeIterator<Item = Format>) -> Result<(), Invalid> {
        let (api, count) = (self.api, formats.len());
        let switches = [
            ("independent_blend", !api.rules().has_independent_blend && self.independent_blend),
            ("srgb_write", !api.rules().has_srgb_write && self.srgb_write),
            ("separate_alpha", !api.rules().has_separate_alpha && !self.separate_alpha),
            (
                "logic_op",
                !api.rules().has_dxgi_output_merger && self.targets.iter().any(|entry| entry.logic_op.is_some()),
            ),
            ("alpha_to_coverage_enable", !api.rules().has_dxgi_output_merger && self.alpha_to_coverage),
            (
                "srgb_cast",
                !api.rules().has_dxgi_output_merger && self.bindings.iter().any(|binding| binding.is_srgb_cast),
            ),
        ];
        if let Some((switch, _)) = switches.into_iter().find(|(_, foreign)| *foreign) {
            return Err(Invalid::Switch { api, switch });
        }
        if count > api.max_targets()
            || self.bindings[..count].iter().any(|binding| usize::from(binding.slot) >= api.max_targets())
        {
            return Err(Invalid::TooManyTargets { api });
        }
        self.validate_slots(count)?;
        let uses_later_slot = self.bindings[..count].iter().any(|binding| binding.is_bound && binding.slot > 0);
        for (target, format) in formats.enumerate() {
            if !format.exists_in(api) || api.rules().has_srgb_write && format.is_srgb() {
                return Err(Invalid::Format { api, format });
            }
            let binding = self.bindings[target];
            let entry = self.targets[if self.independent_blend { binding.slot.into() } else { 0 }];
            Slot::ALL.into_iter().try_for_each(|slot| entry.get_factor(slot).validate(api, slot))?;
            let reads_source1 =
                binding.is_bound && self.resolve_target(target, format).blend.reads_operand(Operand::Source1);
            if uses_later_slot && (reads_source1 || self.is_dual_source()) {
                return Err(Invalid::DualSourceWithSeveralTargets);
            }
            self.validate_target(target, format, count)?;
        }
        // The Direct3D 12 runtime checks all eight entries (vkd3d-proton, `test_dual_source_blending`).
        if self.independent_blend
            && self.is_dual_source()
            && let Some(entry) = (1..MAX_TARGETS).find(|&entry| self.targets[entry].enable)
        {
            return Err(Invalid::DualSourceWithBlendingEntry { entry });
        }
        Ok(())
    }

    /// The rules on the slots and on the shader's first output, in a job of `target_count` targets.
    fn validate_slots(&self, target_count: usize) -> Result<(), Invalid> {
        let bindings = &self.bindings[..target_count];
        if *bindings == crate::Binding::DEFAULTS[..target_count] {
            return Ok(());
        }
        let slots = bindings.iter().filter(|binding| binding.is_bound).map(|binding| binding.slot);
        if let Some(slot) = slots.clone().duplicates().next() {
            return Err(Invalid::SharedSlot { slot });
        }
        let has_whole_output =
            self.find_first_output(target_count).is_some_and(|target| bindings[target].output_components == 4);
        if !has_whole_output && (self.alpha_to_coverage || self.is_dual_source()) {
            return Err(Invalid::NoDefinedResult(
                "alpha-to-coverage and dual-source blending need all four components of shader output 0",
            ));
        }
        if self.api.family() == ApiFamily::D3d9 && !(has_whole_output && slots.clone().contains(&0)) {
            return Err(Invalid::NoDefinedResult(
                "Direct3D 9 needs a target in slot 0, and all four components of oC0",
            ));
        }
        Ok(())
    }

    /// The rules that depend on the format of the target at index `target`.
    fn validate_target(&self, target: usize, format: Format, target_count: usize) -> Result<(), Invalid> {
        let (binding, entry) = (self.bindings[target], self.entry(target));
        if entry.logic_op.is_some() {
            if entry.enable {
                return Err(Invalid::LogicOpWithBlending);
            }
            if self.independent_blend && self.targets[0].logic_op.is_some() {
                return Err(Invalid::LogicOpWithIndependentBlend);
            }
            if self.independent_blend {
                return Err(Invalid::NoDefinedResult(
                    "a logic op is defined only in the first entry, for all targets (FS 17.7.2)",
                ));
            }
            if binding.is_bound && !matches!(format.first_encoding(), Encoding::Uint(_)) {
                return Err(Invalid::LogicOpFormat { format });
            }
        }
        if format.is_integer() && entry.enable && binding.is_written() {
            return Err(Invalid::BlendingOnIntegerFormat { format });
        }
        if format.is_integer() && self.alpha_to_coverage && self.find_first_output(target_count) == Some(target) {
            return Err(Invalid::NoDefinedResult("alpha-to-coverage is not defined for an integer output"));
        }
        if binding.is_srgb_cast && format.cast_srgb().is_none() {
            return Err(Invalid::SrgbCastFormat { format });
        }
        let is_resolved = self.sample_count > 1 && !self.api.rules().can_read_samples;
        if is_resolved && (target_count > 1 || self.srgb_write || !format.is_fixed_point()) {
            return Err(Invalid::NoDefinedResult(
                "Direct3D 9's resolve is defined only for one UNORM target without `srgb_write`",
            ));
        }
        Ok(())
    }

    /// Why the API leaves this channel of this target undefined, if it does. A masked channel is always defined.
    pub fn find_undefined_reason(&self, target: usize, format: Format, channel: usize) -> Option<Undefined> {
        let spelled = self.entry(target);
        let resolved = self.resolve_target(target, format);
        let blend = resolved.blend;
        if !blend.write_mask.writes(channel) {
            return None;
        }
        if reads_missing_component(&resolved, channel, self.bindings[target].output_components.into()) {
            return Some(Undefined::MissingOutputComponent);
        }
        if self.srgb_write && !resolved.format.is_srgb() && channel != ALPHA {
            return Some(Undefined::SrgbWriteOnOtherFormat);
        }
        // Direct3D 9's "Gamma" page.
        if self.srgb_write && target > 0 && channel != ALPHA {
            return Some(Undefined::SrgbWriteOnLaterTarget);
        }
        if !blend.enable {
            return None;
        }
        if blend.reads_operand(Operand::Source1) && !(blend.color.op.uses_factors() && blend.alpha.op.uses_factors()) {
            return Some(Undefined::MinMaxWithDualSource);
        }
        let misplaced_both = if channel == ALPHA && self.separate_alpha {
            spelled.alpha.src.expand_both_factor().or(spelled.alpha.dest.expand_both_factor()).is_some()
        } else {
            spelled.color.src.expand_both_factor().is_none() && spelled.color.dest.expand_both_factor().is_some()
        };
        if misplaced_both {
            return Some(Undefined::BothOutsideSrcBlend);
        }
        (!self.api.rules().defines_source1_alpha && channel == ALPHA && blend.alpha.reads_operand(Operand::Source1))
            .then_some(Undefined::AlphaOfSecondSource)
    }
}

/// Whether `channel` depends on a component of the shader's output, of which only the first `component_count` exist.
fn reads_missing_component(resolved: &ResolvedBlend, channel: usize, component_count: usize) -> bool {
    let equation = resolved.get_equation(channel);
    let reads_source_alpha = [equation.src, equation.dest].into_iter().any(|factor| {
        matches!(
            factor.formula(),
            FactorFormula::Saturate | FactorFormula::Of { operand: Operand::Source, alpha: true, .. }
        )
    });
    channel >= component_count || (component_count <= ALPHA && resolved.blend.enable && reads_source_alpha)
}

impl Draw {
    /// Whether the API accepts this draw or clear on targets of these formats.
    pub fn validate(&self, formats: impl ExactSizeIterator<Item = Format> + Clone) -> Result<(), Invalid> {
        let api = self.state.api;
        if !api.rules().has_dxgi_output_merger && !self.options.shader_coverage.is_empty() {
            return Err(Invalid::Switch { api, switch: "shader_coverage" });
        }
        if !self.is_clear() {
            return self.state.validate(formats);
        }
        for ((format, source), binding) in formats.zip(&self.sources).zip(self.state.bindings) {
            if let Some(color) = source.first().filter(|_| binding.is_bound) {
                format.validate_clear_color(api, *color)?;
            }
        }
        Ok(())
    }
}

impl Format {
    /// Whether `api` defines a clear of this format to `color`, which for an integer format holds integer bits.
    pub fn validate_clear_color(self, api: Api, color: crate::Rgba) -> Result<(), Invalid> {
        /// Direct3D passes an integer clear value as an f32.
        const MAX_EXACT_INTEGER: u64 = 1 << 24;
        for (index, channel) in self.iter_stored_channels() {
            let (value, encoding) = (color[index], channel.encoding);
            let (is_defined, rule) = if self.is_integer() {
                let is_exact = encoding.read_integer(value.to_bits()).unsigned_abs() <= MAX_EXACT_INTEGER;
                (
                    encoding.holds_integer(value.to_bits()) && is_exact,
                    "an integer clear value must be within the channel's range, and at most 2^24 in magnitude",
                )
            } else if api.rules().has_d3dcolor_constant && encoding != Encoding::Unorm(8) {
                (
                    value == 0.0 || value == 1.0,
                    "Direct3D 9 defines only the clear values 0 and 1 on a channel that is not 8 bits wide",
                )
            } else {
                (value == 0.0 || value.is_normal(), "a clear value must be zero or a normal finite number")
            };
            if !is_defined {
                return Err(Invalid::NoDefinedResult(rule));
            }
        }
        Ok(())
    }
}
