//! UINT and SINT targets, which are never blended: the saturating store and the logic ops.

use blendcheck_oracle::{Channel, Encoding, LogicOp};

use crate::pixel_bits::PixelBits;
use crate::plan::{BlendPlan, ChannelOp};
use crate::rows::Region;

pub(crate) fn store_region(plan: &BlendPlan, Region { surface, sources: [source, _] }: &mut Region<'_>) {
    let (dest_size, source_size) = (plan.format.bytes_per_pixel(), source.format.bytes_per_pixel());
    let source_channels = source.format.channels();
    let written_channels =
        plan.format.iter_stored_channels().filter(|&(index, _)| plan.rules[index] != ChannelOp::Keep);
    for y in 0..surface.height {
        let row = &mut surface.bytes[y * surface.pitch..][..surface.width * dest_size];
        let source_pixels = source.bytes[y * source.pitch..].chunks(source_size);
        for (pixel, source_pixel) in row.chunks_mut(dest_size).zip(source_pixels) {
            let (mut bits, source_bits) = (PixelBits::load(pixel), PixelBits::load(source_pixel));
            for (index, channel) in written_channels.clone() {
                let value = source_channels[index].map_or(0, |channel| read_shader_output(source_bits, channel));
                let code = match plan.logic_op {
                    Some(op) => evaluate_logic_op(op, value, bits.get_code(channel)),
                    None => saturate_integer(value, channel.encoding),
                };
                bits.set_code(channel, code);
            }
            bits.store(pixel);
        }
    }
}

/// Returns the 32 bits that a shader would output for a source channel. A stored SINT code is sign-extended.
const fn read_shader_output(source: PixelBits, channel: Channel) -> u32 {
    let code = source.get_code(channel);
    match channel.encoding {
        Encoding::Sint(bit_count) => ((code << (32 - bit_count)).cast_signed() >> (32 - bit_count)).cast_unsigned(),
        _ => code,
    }
}

/// Returns the value in the range of `encoding` that is nearest to `value`, which is an `i32` for SINT.
fn saturate_integer(value: u32, encoding: Encoding) -> u32 {
    let code_count = 1_i64 << encoding.bit_count();
    let saturated = match encoding {
        Encoding::Sint(_) => i64::from(value.cast_signed()).clamp(-code_count / 2, code_count / 2 - 1),
        _ => i64::from(value).min(code_count - 1),
    };
    saturated as u32
}

const fn evaluate_logic_op(op: LogicOp, source: u32, dest: u32) -> u32 {
    match op {
        LogicOp::Clear => 0,
        LogicOp::Set => u32::MAX,
        LogicOp::Copy => source,
        LogicOp::CopyInverted => !source,
        LogicOp::Noop => dest,
        LogicOp::Invert => !dest,
        LogicOp::And => source & dest,
        LogicOp::Nand => !(source & dest),
        LogicOp::Or => source | dest,
        LogicOp::Nor => !(source | dest),
        LogicOp::Xor => source ^ dest,
        LogicOp::Equiv => !(source ^ dest),
        LogicOp::AndReverse => source & !dest,
        LogicOp::AndInverted => !source & dest,
        LogicOp::OrReverse => source | !dest,
        LogicOp::OrInverted => !source | dest,
    }
}
