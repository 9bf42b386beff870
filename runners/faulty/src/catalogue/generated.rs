//! Each factor for each other, each op for each other, and channels and slots exchanged.

use blendcheck_oracle::{BlendOp, CHANNEL_NAMES, Factor, Job, Operand, Slot, TargetBlend};
use itertools::{Itertools, chain, iproduct};

use crate::change::Change;
use crate::edit::{iter_draws_mut, replace_factor, swap_constant, swap_mask_bits};
use crate::{Category, Conformance, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    let in_one_slot = Slot::ALL.into_iter().flat_map(iter_slot_factor_faults);
    chain!(in_one_slot, iter_factor_faults(), iter_op_faults(), iter_channel_swaps(), iter_slot_swaps()).collect()
}

/// The slot's name in a finding's sentence.
pub fn describe_slot(slot: Slot) -> &'static str {
    ["source colour", "destination colour", "source alpha", "destination alpha"][slot as usize]
}

fn iter_factor_pairs() -> impl Iterator<Item = (Factor, Factor)> {
    iproduct!(Factor::ALL, Factor::ALL).filter(|(from, to)| from != to)
}

/// The canonical factor among those that are equivalent on the alpha channel.
fn normalize_alpha_factor(factor: Factor) -> Factor {
    match factor {
        Factor::SrcAlphaSat => Factor::One,
        Factor::AlphaFactor => Factor::BlendFactor,
        Factor::InvAlphaFactor => Factor::InvBlendFactor,
        other => other.to_alpha_factor(),
    }
}

fn iter_slot_factor_faults(slot: Slot) -> impl Iterator<Item = ModelEntry> {
    // No API defines BOTH* outside the first slot, or SRC1_COLOR on alpha, so nothing there can be wrong.
    let is_defined = move |&(from, to): &(Factor, Factor)| {
        let misplaced_both = slot != Slot::Src && from.expand_both_factor().or(to.expand_both_factor()).is_some();
        !(misplaced_both || slot.is_alpha() && from.is_color() && from.reads_operand(Operand::Source1))
    };
    iter_factor_pairs().filter(is_defined).map(move |(from, to)| {
        let entry = ModelEntry::new(
            Category::Generated,
            format!("{}:{from}={to}", slot.key()),
            format!("the {} factor {from} behaves as {to}", describe_slot(slot)),
            Change::blend(move |blend, _| replace_factor(blend, &[slot], from, to)),
        );
        let is_equivalent = slot.is_alpha() && normalize_alpha_factor(from) == normalize_alpha_factor(to);
        entry.with_conformance(if is_equivalent { Conformance::Equivalent } else { Conformance::Forbidden })
    })
}

fn iter_factor_faults() -> impl Iterator<Item = ModelEntry> {
    iter_factor_pairs().filter(|(_, to)| to.expand_both_factor().is_none()).map(|(from, to)| {
        ModelEntry::new(
            Category::Generated,
            format!("factor:{from}={to}"),
            format!("{from} behaves as {to} in every slot"),
            Change::blend(move |blend, _| replace_factor(blend, &Slot::ALL, from, to)),
        )
    })
}

fn iter_op_faults() -> impl Iterator<Item = ModelEntry> {
    let fields = [("blend_op", "colour op", [true, false]), ("blend_op_alpha", "alpha op", [false, true])];
    let fields = fields.into_iter().chain([("op", "op", [true, true])]);
    iproduct!(fields, BlendOp::ALL, BlendOp::ALL).filter(|(_, from, to)| from != to).map(|(field, from, to)| {
        let (key, label, affected) = field;
        let edit = move |blend: &mut TargetBlend, _| {
            for (op, affected) in [&mut blend.color.op, &mut blend.alpha.op].into_iter().zip(affected) {
                if affected && *op == from {
                    *op = to;
                }
            }
        };
        let description = format!("the {label} {from} behaves as {to}");
        ModelEntry::new(Category::Generated, format!("{key}:{from}={to}"), description, Change::blend(edit))
    })
}

/// Exchanges two channels somewhere in a job.
type Swap = fn(&mut Job, usize, usize);

fn iter_channel_swaps() -> impl Iterator<Item = ModelEntry> {
    let fields: [(&str, &str, Swap); 6] = [
        ("source", "the source", swap_source),
        ("source1", "the second source", swap_source1),
        ("constant", "the constant", swap_constant),
        ("dest", "the destination as it is read", swap_dest),
        ("mask", "the write mask", swap_mask),
        ("target", "the target's layout", swap_target),
    ];
    iproduct!(fields, (0..4).cartesian_product(0..4).filter(|(a, b)| a < b)).map(|((key, label, swap), (a, b))| {
        let (first, second) = (CHANNEL_NAMES[a], CHANNEL_NAMES[b]);
        ModelEntry::new(
            Category::Generated,
            format!("swap-{key}-{first}{second}").to_lowercase(),
            format!("{first} and {second} are exchanged in {label}"),
            Change::job(move |job| swap(job, a, b)),
        )
    })
}

fn swap_source(job: &mut Job, a: usize, b: usize) {
    iter_draws_mut(job).flat_map(|draw| draw.sources.iter_mut().flatten()).for_each(|source| source.swap(a, b));
}

fn swap_source1(job: &mut Job, a: usize, b: usize) {
    job.draws.iter_mut().flat_map(|draw| &mut draw.source1).for_each(|source| source.swap(a, b));
}

fn swap_dest(job: &mut Job, a: usize, b: usize) {
    let pixel_count = job.pixels();
    for target in job.targets.iter_mut().filter(|target| !target.format.is_integer()) {
        let (format, channels) = (target.format, target.format.channels());
        if channels[a].zip(channels[b]).is_some_and(|(a, b)| a.encoding.bit_count() == b.encoding.bit_count()) {
            for pixel in 0..pixel_count {
                let mut codes = format.read_codes(&target.bytes, pixel);
                codes.swap(a, b);
                format.write_codes(&mut target.bytes, pixel, codes);
            }
        }
    }
}

fn swap_mask(job: &mut Job, a: usize, b: usize) {
    let entries = job.draws.iter_mut().flat_map(|draw| &mut draw.state.targets);
    entries.for_each(|entry| entry.write_mask = swap_mask_bits(entry.write_mask, a, b));
}

/// Exchanging two of the target's channels is equivalent to exchanging them in every other operand.
fn swap_target(job: &mut Job, a: usize, b: usize) {
    [swap_source, swap_source1, swap_constant, swap_mask].iter().for_each(|swap| swap(job, a, b));
}

fn iter_slot_swaps() -> impl Iterator<Item = ModelEntry> {
    let factors = iproduct!(Slot::ALL, Slot::ALL).filter(|(a, b)| a < b).map(|(a, b)| {
        ModelEntry::new(
            Category::Generated,
            format!("swap-{}-{}", a.key(), b.key()),
            format!("the {} and {} factors are exchanged", describe_slot(a), describe_slot(b)),
            Change::blend(move |blend, _| {
                (*blend.get_factor_mut(a), *blend.get_factor_mut(b)) = (blend.get_factor(b), blend.get_factor(a));
            }),
        )
    });
    let build_swap = |name, description, edit: fn(&mut TargetBlend)| {
        ModelEntry::new(Category::Generated, name, description, Change::blend(move |blend, _| edit(blend)))
    };
    factors.chain([
        build_swap("swap-ops", "the colour and alpha ops are exchanged", |blend| {
            std::mem::swap(&mut blend.color.op, &mut blend.alpha.op);
        }),
        build_swap("swap-equations", "the colour and alpha equations are exchanged", |blend| {
            std::mem::swap(&mut blend.color, &mut blend.alpha);
        }),
        build_swap("swap-factors", "the source and destination factors are exchanged in both equations", |blend| {
            for equation in [&mut blend.color, &mut blend.alpha] {
                std::mem::swap(&mut equation.src, &mut equation.dest);
            }
        }),
    ])
}
