//! Faults in the shader's outputs, in the slots that targets are bound to, and in state that a draw inherits.

use blendcheck_oracle::{Binding, Draw, Feature, WriteMask};

use crate::change::Change;
use crate::coverage::split_draws_by_target;
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    build_output_faults().into_iter().chain(build_binding_faults()).collect()
}

/// Edits the binding of each target in each draw.
fn edit_bindings(edit: fn(&mut Binding)) -> Change {
    Change::edit_each_draw(move |draw| draw.state.bindings[..draw.sources.len()].iter_mut().for_each(edit))
}

/// Gives each bound target without a shader output the sources of the target that `find_output` returns, or else 0.
fn write_unwritten_targets(find_output: fn(&Draw) -> Option<usize>) -> Change {
    Change::edit_each_draw(move |draw| {
        let zeros = || vec![[0.0; 4]; draw.sources[0].len()];
        let replacement = find_output(draw).map_or_else(zeros, |target| draw.sources[target].clone());
        for (binding, sources) in draw.state.bindings.iter_mut().zip(&mut draw.sources) {
            if binding.is_bound && binding.output_components == 0 {
                binding.output_components = 4;
                sources.clone_from(&replacement);
            }
        }
    })
}

fn build_output_faults() -> Vec<ModelEntry> {
    let build = |feature: Feature, name, description, change| {
        ModelEntry::new(Category::ShaderOutput, name, description, change).require_features(feature)
    };
    vec![
        build(
            Feature::UnwrittenTarget,
            "unwritten-target-zero",
            "a target without a shader output is drawn to with a source of 0",
            write_unwritten_targets(|_| None),
        )
        .with_source_link("3Shain/dxmt@3467171"),
        build(
            Feature::UnwrittenTarget,
            "unwritten-target-broadcast",
            "a target without a shader output is drawn to with output 0",
            write_unwritten_targets(|draw| draw.state.find_first_output(draw.sources.len())),
        ),
        build(
            Feature::Discard,
            "discard-ignored",
            "discarded pixels are written",
            Change::edit_each_draw(|draw| draw.options.discards.fill(0)),
        ),
        build(
            Feature::Discard,
            "discard-first-target-only",
            "discarded pixels are written to every target but the first",
            Change::job(|job| {
                split_draws_by_target(job, |draw, target| {
                    if target > 0 {
                        draw.options.discards.fill(0);
                    }
                });
            }),
        ),
        build(
            Feature::Discard,
            "discard-as-zero",
            "discarded pixels are drawn with a source of 0",
            Change::edit_each_draw(draw_discards_as_zero),
        ),
        build(
            Feature::PartialOutput,
            "partial-output-dropped",
            "an output with fewer than four components is not written",
            edit_bindings(|binding| binding.is_bound &= binding.output_components == 4),
        ),
        build(
            Feature::PartialOutput,
            "partial-output-zero-filled",
            "the components that an output lacks are written as 0, although they are masked",
            Change::edit_each_draw(fill_missing_components),
        ),
    ]
}

fn draw_discards_as_zero(draw: &mut Draw) {
    for (pixel, discard) in draw.options.discards.iter_mut().enumerate().filter(|(_, discard)| **discard != 0) {
        *discard = 0;
        draw.sources.iter_mut().for_each(|sources| sources[pixel] = [0.0; 4]);
    }
}

fn fill_missing_components(draw: &mut Draw) {
    let original = draw.state;
    draw.state.targets = std::array::from_fn(|slot| original.get_slot_entry(slot));
    draw.state.independent_blend = true;
    for (binding, sources) in draw.state.bindings.iter_mut().zip(&mut draw.sources) {
        if binding.is_written() {
            let component_count = std::mem::replace(&mut binding.output_components, 4);
            sources.iter_mut().for_each(|source| source[component_count.into()..].fill(0.0));
            let mask = &mut draw.state.targets[usize::from(binding.slot)].write_mask;
            *mask = WriteMask::from_bits(u32::from(mask.bits()) | 0xf << component_count & 0xf).unwrap_or(*mask);
        }
    }
}

/// The indices of the bound targets, in order of slot.
fn list_bound_targets(draw: &Draw) -> Vec<usize> {
    draw.state.list_slots(draw.sources.len()).into_iter().filter_map(|slot| slot.target).collect()
}

/// Moves the bound targets to the lowest slots. Each takes the blend entry and the shader output of its new slot.
fn compact_slots(draw: &mut Draw) {
    let (original, slots) = (draw.clone(), draw.state.list_slots(draw.sources.len()));
    for (slot, target) in list_bound_targets(&original).into_iter().enumerate() {
        let binding = &mut draw.state.bindings[target];
        binding.slot = slot as u8;
        binding.output_components =
            slots[slot].output.map_or(0, |output| original.state.bindings[output].output_components);
        draw.sources[target].clone_from(&original.sources[slots[slot].output.unwrap_or(target)]);
    }
}

/// Gives the slot of each bound target the blend entry at `select_entry(rank among the bound targets, target index)`.
fn reindex_blend_entries(select_entry: fn(usize, usize) -> usize) -> Change {
    Change::edit_each_draw(move |draw| {
        let original = draw.state;
        for (rank, target) in list_bound_targets(draw).into_iter().enumerate() {
            let slot = usize::from(original.bindings[target].slot);
            if slot > 0 || original.independent_blend {
                draw.state.targets[slot] = original.targets[select_entry(rank, target)];
            }
        }
    })
}

fn unbind_after_empty_slot(draw: &mut Draw) {
    let slots = draw.state.list_slots(draw.sources.len());
    for target in slots.iter().skip_while(|slot| slot.target.is_some()).filter_map(|slot| slot.target) {
        draw.state.bindings[target].is_bound = false;
    }
}

fn build_binding_faults() -> Vec<ModelEntry> {
    let build = |feature: Feature, name, description, change| {
        ModelEntry::new(Category::Binding, name, description, change).require_features(feature)
    };
    vec![
        build(
            Feature::EmptySlot,
            "slots-compacted",
            "the targets move down into empty slots, and take those slots' outputs and blend entries",
            Change::edit_each_draw(compact_slots),
        ),
        build(
            Feature::EmptySlot,
            "blend-entries-compacted",
            "the blend entries are indexed without the empty slots",
            reindex_blend_entries(|rank, _| rank),
        ),
        build(
            Feature::Rebinding,
            "blend-entry-by-target",
            "a target keeps the blend entry of its own index, whatever slot it is bound to",
            reindex_blend_entries(|_, target| target),
        ),
        build(
            Feature::EmptySlot,
            "empty-slot-ends-targets",
            "targets after an empty slot are not written",
            Change::edit_each_draw(unbind_after_empty_slot),
        ),
        build(
            Feature::Rebinding,
            "unbound-target-written",
            "a target that the previous draw had bound is still written after it is unbound",
            Change::edit_each_later_draw(|draw, previous| {
                for (binding, previous) in draw.state.bindings.iter_mut().zip(previous.state.bindings) {
                    binding.is_bound |= previous.is_bound;
                }
            }),
        )
        .with_source_link("mesa@168a8d0b520"),
        build(
            Feature::Rebinding,
            "stale-bindings",
            "every draw uses the first draw's targets and slots",
            Change::edit_each_later_draw(|draw, previous| {
                for (binding, previous) in draw.state.bindings.iter_mut().zip(previous.state.bindings) {
                    (binding.is_bound, binding.slot) = (previous.is_bound, previous.slot);
                }
            }),
        ),
        build(
            Feature::SrgbCast,
            "view-format-ignored",
            "a draw uses the resource's format, instead of the view's sRGB or linear one",
            edit_bindings(|binding| binding.is_srgb_cast = false),
        ),
        build(
            Feature::SrgbCast,
            "stale-view-format",
            "every draw uses the first draw's sRGB or linear view",
            Change::edit_each_later_draw(|draw, previous| {
                for (binding, previous) in draw.state.bindings.iter_mut().zip(previous.state.bindings) {
                    binding.is_srgb_cast = previous.is_srgb_cast;
                }
            }),
        ),
        build(
            Feature::DefaultConstant,
            "unset-constant-zero",
            "the constant is all zeros until it is first set, instead of all ones",
            Change::job(|job| {
                let draws = job.draws.iter_mut().filter(|draw| !draw.is_clear());
                draws.take_while(|draw| draw.options.inherits_constant).for_each(|draw| draw.constant = [0.0; 4]);
            }),
        )
        .with_source_link("doitsujin/dxvk@586d0de7b"),
        build(
            Feature::InheritedConstant,
            "constant-reset",
            "a draw that does not set the constant gets the default, instead of the previous draw's",
            Change::edit_each_draw(|draw| {
                if draw.options.inherits_constant {
                    draw.constant = Draw::DEFAULT_CONSTANT;
                }
            }),
        ),
    ]
}
