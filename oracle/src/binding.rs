//! How a job's targets and the shader's outputs are attached to the render-target slots of one draw.

use serde::{Deserialize, Serialize};

use crate::{BlendState, MAX_TARGETS};

/// How one target of a job takes part in a draw.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Binding {
    /// Whether the target is bound. An unbound target keeps its bits.
    pub is_bound: bool,
    /// The slot of the target and of its shader output, which selects the entry of [`BlendState::targets`].
    pub slot: u8,
    /// How many components the shader's output has, from R. With 0 the shader has no such output.
    pub output_components: u8,
    /// Whether the view has the other format of an sRGB and linear pair than the resource.
    pub is_srgb_cast: bool,
}

impl Binding {
    /// Target `i` in slot `i`, with a four-component output and a view of its own format.
    pub const DEFAULTS: [Self; MAX_TARGETS] = {
        let mut bindings = [Self { is_bound: true, slot: 0, output_components: 4, is_srgb_cast: false }; MAX_TARGETS];
        let mut index = 0;
        while index < MAX_TARGETS {
            bindings[index].slot = index as u8;
            index += 1;
        }
        bindings
    };

    /// Whether the draw can change the target: it is bound, and the shader has its output (FS 16.9.1).
    pub const fn is_written(self) -> bool {
        self.is_bound && self.output_components > 0
    }
}

/// What one render-target slot holds in a draw. Both fields are indices into [`Job::targets`](crate::Job::targets).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SlotContents {
    /// The bound target, or `None` for an empty slot.
    pub target: Option<usize>,
    /// The target whose sources the shader writes to this slot, or `None` if the shader has no such output.
    pub output: Option<usize>,
}

impl BlendState {
    /// The contents of each slot, up to the last that is in use, in a job of `target_count` targets.
    ///
    /// The shader still writes an unbound target's output, unless another target has that slot or the state is dual
    /// source, where output 1 is the second source.
    pub fn list_slots(&self, target_count: usize) -> Vec<SlotContents> {
        let mut slots = vec![SlotContents::default(); MAX_TARGETS];
        let bindings = self.bindings[..target_count].iter().enumerate();
        for (index, binding) in bindings.clone().filter(|(_, binding)| binding.is_bound) {
            let output = (binding.output_components > 0).then_some(index);
            slots[usize::from(binding.slot)] = SlotContents { target: Some(index), output };
        }
        for (index, binding) in bindings.filter(|(_, binding)| !binding.is_bound && binding.output_components > 0) {
            let slot = &mut slots[usize::from(binding.slot)];
            if *slot == SlotContents::default() && (binding.slot == 0 || !self.is_dual_source()) {
                slot.output = Some(index);
            }
        }
        let used_count = slots.iter().rposition(|slot| *slot != SlotContents::default()).map_or(0, |last| last + 1);
        slots.truncate(used_count);
        slots
    }

    /// The target whose sources are the shader's output 0, which alpha-to-coverage reads.
    pub fn find_first_output(&self, target_count: usize) -> Option<usize> {
        self.list_slots(target_count).first()?.output
    }
}
