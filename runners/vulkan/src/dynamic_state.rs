//! The `vulkan-dynamic` runner's use of `VK_EXT_extended_dynamic_state3`, which sets blend state with commands.

use std::ffi::CStr;

use ash::{ext, vk};
use blendcheck_lowering::{Features, OutputState};
use blendcheck_runners::{Device, OpenError};
use itertools::Itertools;

use crate::convert::{convert_equations, convert_logic_op, convert_sample_count, convert_write_mask};

pub(crate) const EXTENSION: &CStr = ext::extended_dynamic_state3::NAME;

/// The extension that makes the choice of logic op dynamic.
pub(crate) const LOGIC_OP_EXTENSION: &CStr = ext::extended_dynamic_state2::NAME;

/// Lists the states that pipelines must declare as dynamic.
pub(crate) fn list_dynamic_states(features: &Features) -> Vec<vk::DynamicState> {
    use vk::DynamicState as State;
    let mut states = vec![State::VIEWPORT, State::SCISSOR, State::BLEND_CONSTANTS];
    if features.dynamic_blend {
        states.extend([State::COLOR_BLEND_ENABLE_EXT, State::COLOR_BLEND_EQUATION_EXT, State::COLOR_WRITE_MASK_EXT]);
    }
    if features.dynamic_logic_op {
        states.extend([State::LOGIC_OP_ENABLE_EXT, State::LOGIC_OP_EXT]);
    }
    if features.dynamic_coverage {
        states.extend([State::SAMPLE_MASK_EXT, State::ALPHA_TO_COVERAGE_ENABLE_EXT]);
    }
    states
}

pub(crate) type DynamicStateFeatures = vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT<'static>;

/// Returns [`OpenError::NoDevice`] unless `features` covers blend enables, equations and write masks.
pub(crate) fn check_features(features: &DynamicStateFeatures, device: &Device) -> Result<(), OpenError> {
    let required = [
        features.extended_dynamic_state3_color_blend_enable,
        features.extended_dynamic_state3_color_blend_equation,
        features.extended_dynamic_state3_color_write_mask,
    ];
    if required.contains(&vk::FALSE) {
        let message = format!("{device} cannot set blend state through VK_EXT_extended_dynamic_state3");
        return Err(OpenError::NoDevice(message));
    }
    Ok(())
}

/// The extensions' commands, for a device that passed [`check_features`].
pub(crate) struct DynamicStateCommands {
    state2: ext::extended_dynamic_state2::Device,
    state3: ext::extended_dynamic_state3::Device,
}

impl DynamicStateCommands {
    pub(crate) fn new(instance: &ash::Instance, device: &ash::Device) -> Self {
        Self {
            state2: ext::extended_dynamic_state2::Device::new(instance, device),
            state3: ext::extended_dynamic_state3::Device::new(instance, device),
        }
    }

    /// Records only the commands whose state differs between `old` and `new`, so that a driver which ignores one fails.
    pub(crate) fn record_changes(
        &self,
        commands: vk::CommandBuffer,
        old: Option<&OutputState>,
        new: &OutputState,
        sample_count: u8,
        features: &Features,
    ) {
        let change = StateChange { old, new };
        // SAFETY: the feature of each command is enabled, and each list has an entry for every slot.
        unsafe {
            if change.affects(|state| state.blends.iter().map(|blend| blend.enable).collect_vec()) {
                let enables = new.blends.iter().map(|blend| blend.enable.into()).collect_vec();
                self.state3.cmd_set_color_blend_enable(commands, 0, &enables);
            }
            if change.affects(|state| state.blends.iter().map(|blend| (blend.color, blend.alpha)).collect_vec()) {
                let equations = new.blends.iter().map(convert_equations).collect_vec();
                self.state3.cmd_set_color_blend_equation(commands, 0, &equations);
            }
            if change.affects(|state| state.blends.iter().map(|blend| blend.write_mask).collect_vec()) {
                let masks = new.blends.iter().map(convert_write_mask).collect_vec();
                self.state3.cmd_set_color_write_mask(commands, 0, &masks);
            }
            if features.dynamic_logic_op && change.affects(|state| state.logic_op.is_some()) {
                self.state3.cmd_set_logic_op_enable(commands, new.logic_op.is_some());
            }
            if features.dynamic_logic_op && change.affects(|state| convert_logic_op(state.logic_op)) {
                self.state2.cmd_set_logic_op(commands, convert_logic_op(new.logic_op));
            }
            if features.dynamic_coverage && change.affects(|state| state.sample_mask) {
                self.state3.cmd_set_sample_mask(commands, convert_sample_count(sample_count), &[new.sample_mask]);
            }
            if features.dynamic_coverage && change.affects(|state| state.alpha_to_coverage) {
                self.state3.cmd_set_alpha_to_coverage_enable(commands, new.alpha_to_coverage);
            }
        }
    }
}

struct StateChange<'a> {
    /// `None` before the first draw of a pass.
    old: Option<&'a OutputState>,
    new: &'a OutputState,
}

impl StateChange<'_> {
    fn affects<T: PartialEq>(&self, get_field: fn(&OutputState) -> T) -> bool {
        self.old.is_none_or(|old| get_field(old) != get_field(self.new))
    }
}
