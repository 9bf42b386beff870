//! Faults in the blender's inputs: the constant, the second source, cached state, targets and masks.

use blendcheck_oracle::{
    ALPHA, ApiFamily, BlendState, Factor, Job, MAX_TARGETS, Operand, Slot, TargetBlend, WriteMask,
};

use crate::change::Change;
use crate::edit::{edit_draw, iter_draws_mut, replace_factor, swap_constant, swap_mask_bits};
use crate::format_class::{get_widest_bits, is_bgr, is_snorm};
use crate::hook::Hook;
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    [build_constant_faults, build_dual_source_faults, build_stale_state_faults, build_target_faults, build_mask_faults]
        .into_iter()
        .flat_map(|build| build())
        .collect()
}

/// A state cache whose key omits the fields that `copy` copies: a state that differs only in those hits the previous
/// draw's entry.
fn omit_from_cache_key(copy: fn(&mut TargetBlend, &TargetBlend)) -> Change {
    Change::edit_each_later_draw(move |draw, previous| {
        let mut state = draw.state;
        state.targets.iter_mut().zip(&previous.state.targets).for_each(|(entry, old)| copy(entry, old));
        if state == previous.state {
            draw.state = state;
        }
    })
}

fn build_constant_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Constant, name, description, change);
    vec![
        build_fault(
            "d3dcolor-swapped",
            "G and B are exchanged in Direct3D 9's packed constant",
            Change::job(|job| {
                if job.api().family() == ApiFamily::D3d9 {
                    swap_constant(job, 1, 2);
                }
            }),
        )
        .with_source_link("google/angle@fe453651c4"),
        build_fault(
            "bgra-constant",
            "R and B are exchanged in the constant when the first target stores blue first",
            Change::job(|job| {
                if is_bgr(job.targets[0].format) {
                    swap_constant(job, 0, 2);
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@629003b5b84"),
        build_fault(
            "snorm-constant-doubled",
            "the constant is scaled for UNORM on an SNORM target",
            Change::Stage(Hook::Clamp(|format, operand, value| {
                (operand == Operand::Constant && is_snorm(format)).then_some((2.0 * value).clamp(-1.0, 1.0))
            })),
        )
        .with_source_link("iXit/Mesa-3D@81b16350fa2"),
        build_fault(
            "constant-zero",
            "the constant never arrives, and is 0",
            Change::edit_each_draw(|draw| draw.constant = [0.0; 4]),
        )
        .with_source_link("https://github.com/flutter/flutter/issues/192397"),
        build_fault(
            "default-constant-zero",
            "the default constant is all zeros instead of all ones",
            Change::edit_each_draw(|draw| {
                if draw.constant == [1.0; 4] {
                    draw.constant = [0.0; 4];
                }
            }),
        )
        .with_source_link("doitsujin/dxvk@586d0de7b"),
        build_fault(
            "constant-8bit",
            "the constant is held as 8-bit UNORM on every target",
            Change::edit_each_draw(|draw| {
                let format = blendcheck_oracle::Format::R8G8B8A8Unorm;
                draw.constant = format.decode(format.encode(draw.constant));
            }),
        ),
    ]
}

fn build_dual_source_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::DualSource, name, description, change);
    vec![
        build_fault(
            "source1-zero",
            "the second source never arrives, and is 0",
            Change::edit_each_draw(|draw| draw.source1.fill([0.0; 4])),
        )
        .with_source_link("https://github.com/doitsujin/dxvk/issues/724"),
        build_fault(
            "source1-as-source",
            "the SRC1 factors read the first source",
            Change::blend(|blend, _| {
                let first = [Factor::SrcColor, Factor::InvSrcColor, Factor::SrcAlpha, Factor::InvSrcAlpha];
                let second = Factor::ALL.into_iter().filter(|factor| factor.reads_operand(Operand::Source1));
                second.zip(first).for_each(|(from, to)| replace_factor(blend, &Slot::ALL, from, to));
            }),
        ),
        build_fault(
            "source1-needs-shared-state",
            "the second source is 0 when IndependentBlendEnable is set",
            Change::edit_each_draw(|draw| {
                if draw.state.independent_blend {
                    draw.source1.fill([0.0; 4]);
                }
            }),
        )
        .with_source_link("3Shain/dxmt@70ff98d"),
        build_fault(
            "source1-needs-color",
            "the second source is 0 unless a colour factor reads it",
            Change::edit_each_draw(|draw| {
                if !draw.state.targets[0].color.reads_operand(Operand::Source1) {
                    draw.source1.fill([0.0; 4]);
                }
            }),
        ),
        build_fault(
            "leftover-source1",
            "a state with blending off is refused as dual source for its leftover SRC1 factors",
            Change::Refuse(|blend, _| {
                !blend.enable && TargetBlend { enable: true, ..*blend }.reads_operand(Operand::Source1)
            }),
        )
        .with_source_link("3Shain/dxmt@39adbe9"),
    ]
}

fn build_stale_state_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::StaleState, name, description, change);
    vec![
        build_fault(
            "stale-constant",
            "a new constant takes effect only with a new state",
            Change::edit_each_later_draw(|draw, previous| {
                if draw.state == previous.state {
                    draw.constant = previous.constant;
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@19576892492"),
        build_fault(
            "constant-set-once",
            "every draw uses the first draw's constant",
            Change::edit_each_later_draw(|draw, previous| draw.constant = previous.constant),
        ),
        build_fault(
            "stale-state",
            "every draw uses the first draw's equations and masks",
            omit_from_cache_key(|new, old| *new = *old),
        )
        .with_source_link("doitsujin/dxvk@1a8567a36"),
        build_fault(
            "stale-mask",
            "a change of write mask alone is missed",
            omit_from_cache_key(|new, old| new.write_mask = old.write_mask),
        )
        .with_source_link("google/angle@03ef7406de"),
        build_fault(
            "stale-enable",
            "turning blending on or off is missed",
            omit_from_cache_key(|new, old| new.enable = old.enable),
        ),
        build_fault(
            "stale-color",
            "a change of colour equation alone is missed",
            omit_from_cache_key(|new, old| new.color = old.color),
        ),
        build_fault(
            "stale-alpha",
            "a change of alpha equation alone is missed",
            omit_from_cache_key(|new, old| new.alpha = old.alpha),
        ),
        build_fault(
            "stale-op",
            "a change of op alone is missed",
            omit_from_cache_key(|new, old| (new.color.op, new.alpha.op) = (old.color.op, old.alpha.op)),
        ),
        build_fault(
            "stale-on-zero",
            "a change of factor to ZERO is missed, as the cache takes 0 for unknown",
            Change::edit_each_later_draw(|draw, previous| {
                for (entry, old) in draw.state.targets.iter_mut().zip(&previous.state.targets) {
                    Slot::ALL
                        .into_iter()
                        .for_each(|slot| replace_factor(entry, &[slot], Factor::Zero, old.get_factor(slot)));
                }
            }),
        )
        .with_source_link("https://github.com/libgdx/libgdx/issues/7085"),
        build_fault(
            "early-state",
            "a draw runs with the next draw's state",
            Change::job(|job| {
                let states = iter_draws_mut(job).map(|draw| draw.state).collect::<Vec<_>>();
                for (draw, next) in iter_draws_mut(job).zip(states.into_iter().skip(1)) {
                    draw.state = BlendState { bindings: draw.state.bindings, ..next };
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@8ab47b43531"),
    ]
}

fn build_target_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Targets, name, description, change);
    let edit_multi_target_draws = |edit: fn(&mut Job, usize)| {
        Change::job(move |job| {
            if job.targets.len() > 1 {
                for draw in 0..job.draws.len() {
                    if !job.draws[draw].is_clear() {
                        edit(job, draw);
                    }
                }
            }
        })
    };
    vec![
        build_fault(
            "independent-always",
            "each target uses its own entry although IndependentBlendEnable is off",
            Change::edit_each_draw(|draw| draw.state.independent_blend = draw.state.api.rules().has_independent_blend),
        )
        .with_source_link("iXit/Mesa-3D@64af1d92489"),
        build_fault(
            "independent-ignored",
            "every target uses the first entry although IndependentBlendEnable is on",
            Change::edit_each_draw(|draw| draw.state.independent_blend = false),
        ),
        build_fault(
            "one-mask",
            "every target uses the first target's write mask",
            Change::edit_each_draw(|draw| {
                let first = draw.state.targets[0].write_mask;
                draw.state.targets.iter_mut().for_each(|entry| entry.write_mask = first);
            }),
        ),
        build_fault(
            "equal-masks-one-target",
            "Direct3D 9 writes only the first target unless the write masks differ",
            edit_multi_target_draws(|job, draw| {
                let BlendState { api, targets, .. } = &mut job.draws[draw].state;
                if !api.rules().has_independent_blend
                    && targets[..job.targets.len()].iter().all(|t| t.write_mask == targets[0].write_mask)
                {
                    targets[1..MAX_TARGETS].iter_mut().for_each(|entry| entry.write_mask = WriteMask::NONE);
                }
            }),
        )
        .with_source_link("iXit/Mesa-3D@aac964af4aa"),
        build_fault(
            "first-target-channels",
            "every target writes only the channels that the first target's format has",
            edit_multi_target_draws(|job, draw| {
                let stored = job.targets[0].format.iter_stored_channels().map(|(index, _)| 1 << index).sum::<u32>();
                edit_draw(job, draw, |blend, _| {
                    let mask = WriteMask::from_bits(u32::from(blend.write_mask.bits()) & stored);
                    blend.write_mask = mask.unwrap_or(WriteMask::NONE);
                });
            }),
        )
        .with_source_link("iXit/Mesa-3D@8c84a82383f"),
        build_fault(
            "one-target-only",
            "the blend state is ignored when there are several targets",
            edit_multi_target_draws(|job, draw| edit_draw(job, draw, |blend, _| *blend = TargetBlend::DEFAULT)),
        )
        .with_source_link("google/swiftshader@558df923f"),
        build_fault(
            "first-target-alpha",
            "every target takes source alpha from the first output",
            Change::edit_each_draw(|draw| {
                let (first, others) = draw.sources.split_at_mut(1);
                let pairs = others.iter_mut().flat_map(|sources| sources.iter_mut().zip(&first[0]));
                pairs.for_each(|(source, first)| source[ALPHA] = first[ALPHA]);
            }),
        ),
    ]
}

fn build_mask_faults() -> Vec<ModelEntry> {
    let build_fault = |name, description, change| ModelEntry::new(Category::Mask, name, description, change);
    vec![
        build_fault(
            "packed-mask-clears",
            "with blending off, a partial mask clears the other channels of a format under 8 bits",
            Change::job(clear_masked_channels),
        )
        .with_source_link("iXit/Mesa-3D@52614f59b7a"),
        build_fault(
            "mask-ignored",
            "every channel is written",
            Change::blend(|blend, _| blend.write_mask = WriteMask::RGBA),
        ),
        build_fault(
            "mask-needs-blending",
            "every channel is written while blending is off",
            Change::blend(|blend, _| {
                if !blend.enable {
                    blend.write_mask = WriteMask::RGBA;
                }
            }),
        ),
        build_fault(
            "bgra-mask",
            "the mask's R and B are exchanged on targets that store blue first",
            Change::blend(|blend, format| {
                if is_bgr(format) {
                    blend.write_mask = swap_mask_bits(blend.write_mask, 0, 2);
                }
            }),
        ),
        build_fault(
            "masked-alpha-reads-one",
            "destination alpha is 1 when the mask leaves alpha out",
            Change::blend(|blend, _| {
                if !blend.write_mask.writes(ALPHA) {
                    replace_factor(blend, &Slot::ALL, Factor::DestAlpha, Factor::One);
                    replace_factor(blend, &Slot::ALL, Factor::InvDestAlpha, Factor::Zero);
                }
            }),
        ),
    ]
}

fn clear_masked_channels(job: &mut Job) {
    for draw in &mut job.draws {
        let state = draw.state;
        for (index, target) in job.targets.iter().enumerate() {
            let TargetBlend { enable, write_mask, .. } = state.entry(index);
            if !enable && write_mask != WriteMask::NONE && get_widest_bits(target.format) < 8 {
                for channel in (0..4).filter(|&channel| !write_mask.writes(channel)) {
                    draw.sources[index].iter_mut().for_each(|source| source[channel] = 0.0);
                }
                let own_entry = state.independent_blend || !state.api.rules().has_independent_blend;
                draw.state.targets[if own_entry { state.bindings[index].slot.into() } else { 0 }].write_mask =
                    WriteMask::RGBA;
            }
        }
    }
}
