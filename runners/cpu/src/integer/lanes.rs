//! A [`BlendPlan`] converted to per-byte operations on a 16-byte block of whole pixels.

use blendcheck_oracle::{Encoding, Format};

use crate::plan::{BlendPlan, ChannelOp, FactorSource, Input};
use crate::swizzle::ZERO_INDEX;

/// The length in bytes of the repeating pattern. Every supported pixel size divides it.
const PERIOD: usize = 4;

/// One term's factor for each byte: a shuffled input byte or 0, XORed with a constant. For a byte `x`, `x ^ 255` is
/// `255 - x`, the inverse factor.
#[derive(Clone, Copy)]
pub(super) struct ByteFactors {
    /// For each [`Input`], the shuffle indices that select the factor's bytes.
    pub(super) shuffle_indices: [[u8; 16]; 4],
    /// The code of each constant factor, 255 for an inverse factor, and otherwise 0.
    pub(super) xor_mask: [u8; 16],
}

impl ByteFactors {
    const ZERO: Self = Self { shuffle_indices: [[ZERO_INDEX; 16]; 4], xor_mask: [0; 16] };

    pub(super) fn reads_input(&self, input: Input) -> bool {
        self.shuffle_indices[input as usize] != [ZERO_INDEX; 16]
    }

    /// Sets the factor of byte `lane`. Returns `None` for a constant that is not a multiple of 1/255.
    fn set_factor(&mut self, format: Format, lane: usize, scale: FactorSource) -> Option<()> {
        self.xor_mask[lane] = match scale {
            FactorSource::Fixed(value) => to_unorm8_code(value)?,
            FactorSource::Read { input, channel, inverse } => {
                let xor_byte = if inverse { 255 } else { 0 };
                let pixel = lane - lane % format.bytes_per_pixel();
                match format.channels()[channel] {
                    Some(channel) => {
                        self.shuffle_indices[input as usize][lane] = pixel as u8 + channel.offset as u8 / 8;
                        xor_byte
                    }
                    // Only alpha can be absent. It reads as 1, so SRC_ALPHA_SAT is `min(S.a, 0)`.
                    None if input == Input::Saturate => 0,
                    None => !xor_byte,
                }
            }
        };
        Some(())
    }
}

/// Fills `block` by repeating its first [`PERIOD`] bytes. `adjust` receives a byte and the offset of its copy.
fn repeat_period(block: &mut [u8; 16], adjust: impl Fn(u8, u8) -> u8) {
    for lane in PERIOD..block.len() {
        block[lane] = adjust(block[lane % PERIOD], (lane - lane % PERIOD) as u8);
    }
}

/// The `k` for which `value` is `k / 255` or `1 - (255 - k) / 255`, as f32 computes them.
fn to_unorm8_code(value: f32) -> Option<u8> {
    let code = (value * 255.0 + 0.5) as u8;
    (value == f32::from(code) / 255.0 || value == 1.0 - f32::from(!code) / 255.0).then_some(code)
}

/// Each mask holds 255 for the bytes that it applies to.
pub(super) struct BytePlan {
    /// Indexed by term: source, then destination.
    pub(super) factors: [ByteFactors; 2],
    /// For each term, the bytes in which it is subtracted from the other.
    pub(super) negate: [[u8; 16]; 2],
    /// The bytes whose op is MIN, and those whose op is MAX. Both factors are 0 for them.
    pub(super) min: [u8; 16],
    pub(super) max: [u8; 16],
}

impl BytePlan {
    /// Returns `None` unless every channel is 8-bit UNORM and every constant is a multiple of 1/255.
    pub(super) fn new(plan: &BlendPlan) -> Option<Self> {
        let (format, size) = (plan.format, plan.format.bytes_per_pixel());
        let mut rules = [ChannelOp::Keep; 4];
        for (index, channel) in format.iter_stored_channels() {
            (channel.encoding == Encoding::Unorm(8)).then_some(())?;
            rules[channel.offset as usize / 8] = plan.rules[index];
        }
        let mut byte_plan = Self { factors: [ByteFactors::ZERO; 2], negate: [[0; 16]; 2], min: [0; 16], max: [0; 16] };
        for lane in 0..PERIOD {
            match rules[lane % size] {
                ChannelOp::Keep => byte_plan.factors[1].xor_mask[lane] = 255,
                ChannelOp::Copy => byte_plan.factors[0].xor_mask[lane] = 255,
                ChannelOp::Min => byte_plan.min[lane] = 255,
                ChannelOp::Max => byte_plan.max[lane] = 255,
                ChannelOp::Sum { scales, negate } => {
                    for term in 0..2 {
                        byte_plan.factors[term].set_factor(format, lane, scales[term])?;
                        byte_plan.negate[term][lane] = if negate[term] { 255 } else { 0 };
                    }
                }
            }
        }
        for ByteFactors { shuffle_indices, xor_mask } in &mut byte_plan.factors {
            shuffle_indices.iter_mut().for_each(|shuffle_indices| {
                repeat_period(shuffle_indices, |index, offset| if index == ZERO_INDEX { index } else { index + offset })
            });
            repeat_period(xor_mask, |xor_byte, _| xor_byte);
        }
        byte_plan
            .negate
            .iter_mut()
            .chain([&mut byte_plan.min, &mut byte_plan.max])
            .for_each(|mask| repeat_period(mask, |byte, _| byte));
        Some(byte_plan)
    }

    /// Whether no byte uses subtraction, MIN or MAX.
    pub(super) fn is_add_only(&self) -> bool {
        [self.negate, [self.min, self.max]] == [[[0; 16]; 2]; 2]
    }
}
