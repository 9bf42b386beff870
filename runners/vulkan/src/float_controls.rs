//! SignedZeroInfNanPreserve, without which a driver may assume that a shader's outputs hold no NaN or Inf
//! (VK spirvenv-precision-operation). naga cannot declare it, so it is added to the finished module.

use crate::spirv::{HEADER_WORD_COUNT, iter_instructions, push_instruction};

const OP_EXTENSION: u32 = 10;
const OP_ENTRY_POINT: u32 = 15;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE: u32 = 4466;
const MODE_SIGNED_ZERO_INF_NAN_PRESERVE: u32 = 4461;
/// NUL-terminated, and padded to whole words.
const EXTENSION_NAME: &[u8; 24] = b"SPV_KHR_float_controls\0\0";

/// Returns a copy of `module`, which must have one entry point, in which that entry point preserves -0, Inf and NaN in
/// f32.
pub(crate) fn preserve_special_values(module: &[u32]) -> Vec<u32> {
    let mut patched = module[..HEADER_WORD_COUNT].to_vec();
    let mut is_declared = false;
    // A module lists its capabilities first, then its extensions, and later its entry points and their modes.
    for (opcode, operands) in iter_instructions(module) {
        if opcode != OP_CAPABILITY && !is_declared {
            push_instruction(&mut patched, OP_CAPABILITY, &[CAPABILITY_SIGNED_ZERO_INF_NAN_PRESERVE]);
            let name: Vec<u32> = EXTENSION_NAME.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            push_instruction(&mut patched, OP_EXTENSION, &name);
            is_declared = true;
        }
        push_instruction(&mut patched, opcode, operands);
        if opcode == OP_ENTRY_POINT {
            let function_id = operands[1];
            push_instruction(&mut patched, OP_EXECUTION_MODE, &[function_id, MODE_SIGNED_ZERO_INF_NAN_PRESERVE, 32]);
        }
    }
    patched
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inserts_each_instruction_in_its_section() {
        let header = [0x0723_0203, 0x1_0300, 0, 9, 0];
        let (shader_capability, memory_model) = ([0x2_0011, 1], [0x3_000e, 0, 1]);
        let (entry_point, origin_mode) = ([0x4_000f, 4, 8, 0x66], [0x3_0010, 8, 7]);
        let module = [&header[..], &shader_capability, &memory_model, &entry_point, &origin_mode].concat();
        let extension = [0x7_000a, 0x5f56_5053, 0x5f52_484b, 0x616f_6c66, 0x6f63_5f74, 0x6f72_746e, 0x736c];
        let expected = [
            &header[..],
            &shader_capability,
            &[0x2_0011, 4466],
            &extension,
            &memory_model,
            &entry_point,
            &[0x4_0010, 8, 4461, 32],
            &origin_mode,
        ];
        assert_eq!(preserve_special_values(&module), expected.concat());
    }
}
