//! Faults of wgpu's own backends.

use blendcheck_oracle::{Draw, Feature, TargetBlend};

use crate::change::Change;
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    vec![
        ModelEntry::new(
            Category::Binding,
            "blend-entries-packed",
            "unless the bound targets' entries are equal, slot N gets that of the Nth bound target, or else the default",
            Change::edit_each_draw(pack_blend_entries),
        )
        .require_features(Feature::EmptySlot),
    ]
}

fn pack_blend_entries(draw: &mut Draw) {
    let slots = draw.state.list_slots(draw.sources.len());
    let bound_slots = (0..slots.len()).filter(|&slot| slots[slot].target.is_some());
    let entries: Vec<_> = bound_slots.map(|slot| draw.state.get_slot_entry(slot)).collect();
    if entries.iter().any(|entry| *entry != entries[0]) {
        draw.state.targets = std::array::from_fn(|slot| entries.get(slot).copied().unwrap_or(TargetBlend::DEFAULT));
        draw.state.independent_blend = true;
    }
}
