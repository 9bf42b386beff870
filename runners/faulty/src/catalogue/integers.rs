//! Faults and legal variations on integer targets: logic ops and stores.

use blendcheck_oracle::{Channel, Encoding, Feature, Format, LogicOp, WriteMask};
use itertools::iproduct;

use crate::change::Change;
use crate::hook::{Hook, IntegerOperands};
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    build_logic_op_entries().into_iter().chain(build_store_faults()).collect()
}

/// Returns an entry for each ordered pair of distinct logic ops, in which the first behaves as the second.
pub(super) fn build_logic_op_swaps() -> Vec<ModelEntry> {
    let build_swap = |(from, to)| {
        let change = replace_logic_op(move |op| Some(if op == from { to } else { op }));
        let description = format!("the logic op {from} behaves as {to}");
        ModelEntry::new(Category::Generated, format!("logic_op:{from}={to}"), description, change)
            .require_features(Feature::LogicOp)
    };
    iproduct!(LogicOp::ALL, LogicOp::ALL).filter(|(from, to)| from != to).map(build_swap).collect()
}

fn replace_logic_op(replace: impl Fn(LogicOp) -> Option<LogicOp> + Send + Sync + 'static) -> Change {
    Change::blend(move |blend, _| blend.logic_op = blend.logic_op.and_then(&replace))
}

fn find_by_truth_table(truth_table: u32) -> Option<LogicOp> {
    LogicOp::ALL.into_iter().find(|op| op.truth_table() == truth_table)
}

fn override_integer(hook: fn(IntegerOperands) -> Option<u32>) -> Change {
    Change::Stage(Hook::Integer(hook))
}

fn build_logic_op_entries() -> Vec<ModelEntry> {
    let build = |name, description, change| {
        ModelEntry::new(Category::LogicOp, name, description, change).require_features(Feature::LogicOp)
    };
    vec![
        build("logic-op-ignored", "the logic op is ignored", replace_logic_op(|_| None))
            .with_source_link("KhronosGroup/MoltenVK@afaf1270"),
        build(
            "logic-op-as-vulkan",
            "the logic op's Direct3D number is read as a VkLogicOp",
            replace_logic_op(|op| find_by_truth_table(op.number())),
        ),
        build(
            "logic-op-as-direct3d",
            "the logic op's VkLogicOp is read as a Direct3D number",
            replace_logic_op(|op| LogicOp::from_number(op.truth_table())),
        ),
        build(
            "logic-op-operands-swapped",
            "the logic op's source and destination are exchanged",
            replace_logic_op(|op| {
                // Bits 1 and 2 are the results for (S, D) = 10 and 01.
                let table = op.truth_table();
                find_by_truth_table(table & 0b1001 | (table & 0b0010) << 1 | (table & 0b0100) >> 1)
            }),
        ),
        build(
            "logic-op-destination-zero",
            "the logic op reads the destination as 0",
            override_integer(|operands| Some(operands.logic_op?.apply_to_bits(operands.source, 0))),
        )
        .with_source_link("mesa@9263e1838bb"),
        build(
            "logic-op-first-target-only",
            "the logic op applies only to the first slot",
            Change::edit_each_draw(|draw| {
                let state = &mut draw.state;
                if state.targets[0].logic_op.is_some() {
                    state.targets = std::array::from_fn(|slot| state.get_slot_entry(slot));
                    state.independent_blend = true;
                    state.targets[1..].iter_mut().for_each(|entry| entry.logic_op = None);
                }
            }),
        ),
        build(
            "logic-op-mask-ignored",
            "every channel is written while a logic op is on",
            Change::blend(|blend, _| {
                if blend.logic_op.is_some() {
                    blend.write_mask = WriteMask::RGBA;
                }
            }),
        ),
        build(
            "stale-logic-op",
            "every draw uses the first draw's logic op",
            Change::edit_each_later_draw(|draw, previous| {
                draw.state.targets[0].logic_op = previous.state.targets[0].logic_op
            }),
        ),
        build(
            "logic-op-source-clamped",
            "a source beyond the channel's range is clamped before the logic op",
            override_integer(|IntegerOperands { channel, logic_op, source, dest }| {
                Some(logic_op?.apply_to_bits(channel.encoding.clamp_integer(source), dest))
            }),
        )
        .mark_legal(),
    ]
}

fn is_signed(channel: Channel) -> bool {
    matches!(channel.encoding, Encoding::Sint(_))
}

/// The code for an integer `value`, clamped to the channel's range.
fn saturate_integer(channel: Channel, value: i64) -> u32 {
    let (minimum, maximum) = if is_signed(channel) { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
    channel.encoding.clamp_integer(value.clamp(minimum, maximum) as u32)
}

fn build_store_faults() -> Vec<ModelEntry> {
    let build = |name, description, hook| {
        ModelEntry::new(Category::Integer, name, description, Change::Stage(Hook::IntegerStore(hook)))
            .limit_to_formats(Format::is_integer)
    };
    vec![
        build(
            "integer-wraps",
            "an integer beyond the channel's range wraps around, instead of being clamped",
            |_, bits| bits,
        ),
        build("integer-through-f32", "an integer output passes through f32, which keeps 24 bits", |channel, bits| {
            saturate_integer(channel, channel.encoding.read_integer(bits) as f32 as i64)
        }),
        build("integer-16bit", "an integer output is clamped to 16 bits on 32-bit targets too", |channel, bits| {
            let narrow = if is_signed(channel) { Encoding::Sint(16) } else { Encoding::Uint(16) };
            channel.encoding.clamp_integer(narrow.widen_integer(narrow.clamp_integer(bits)))
        }),
        build(
            "sint-zero-extended",
            "a SINT output is clamped as unsigned, so a negative one is the largest",
            |channel, bits| saturate_integer(channel, bits.into()),
        ),
        build("uint-sign-extended", "a UINT output is clamped as signed, so one from 2^31 up is 0", |channel, bits| {
            saturate_integer(channel, bits.cast_signed().into())
        }),
        build("sint-symmetric", "the least SINT value is stored as one more, as in SNORM", |channel, bits| {
            saturate_integer(channel, channel.encoding.read_integer(bits).max(-i64::from(channel.encoding.max_code())))
        }),
        build(
            "integer-alpha-wraps",
            "the 2-bit alpha of R10G10B10A2_UINT is clamped to 10 bits, and then wraps",
            |channel, bits| {
                if channel.encoding.bit_count() == 2 {
                    Encoding::Uint(10).clamp_integer(bits)
                } else {
                    channel.encoding.clamp_integer(bits)
                }
            },
        ),
    ]
}
