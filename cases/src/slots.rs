//! Maps `[[case.target]]` tables to the entries of a blend state, which are indexed by slot.

use blendcheck_oracle::{BlendState, MAX_TARGETS};
use itertools::Itertools;

/// For each table index, the slot whose entry the table sets. The result is a permutation.
///
/// Bound targets get their own slots. Then each other table gets its own slot if that is free, and last the lowest free
/// one.
pub(crate) fn assign_entry_slots(state: &BlendState, target_count: usize) -> [usize; MAX_TARGETS] {
    let is_bound = |table: usize| table < target_count && state.bindings[table].is_bound;
    let mut slots = [None; MAX_TARGETS];
    for table in (0..MAX_TARGETS).sorted_by_key(|&table| !is_bound(table)) {
        let slot = Some(if table < target_count { state.bindings[table].slot.into() } else { table });
        if !slots.contains(&slot) {
            slots[table] = slot;
        }
    }
    let mut free_slots = (0..MAX_TARGETS).filter(move |&slot| !slots.contains(&Some(slot)));
    slots.map(|slot| slot.or_else(|| free_slots.next()).expect("there are as many slots as tables"))
}

/// Moves entry `i` of `state` to `slots[i]`. The case has tables for the first `entry_count` entries.
pub(crate) fn move_entries_to_slots(state: &mut BlendState, slots: [usize; MAX_TARGETS], entry_count: usize) {
    let entries = state.targets;
    for (entry, slot) in entries.into_iter().zip(slots) {
        state.targets[slot] = entry;
    }
    // Without independent blending, entry 0 applies to every slot, even if slot 0 is empty.
    if !state.independent_blend && !slots[..entry_count].contains(&0) {
        state.targets[0] = entries[0];
    }
}
