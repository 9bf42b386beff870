//! naga declares the SampleMask output as a scalar, and Vulkan requires an array (VUID-SampleMask-SampleMask-04359).

use crate::spirv::{HEADER_WORD_COUNT, iter_instructions, push_instruction};

/// The index of the header's id bound, which is greater than every id in the module.
const ID_BOUND_INDEX: usize = 3;
const OP_TYPE_ARRAY: u32 = 28;
const OP_TYPE_POINTER: u32 = 32;
const OP_CONSTANT: u32 = 43;
const OP_VARIABLE: u32 = 59;
const OP_STORE: u32 = 62;
const OP_DECORATE: u32 = 71;
const OP_COMPOSITE_CONSTRUCT: u32 = 80;
const DECORATION_BUILT_IN: u32 = 11;
const BUILT_IN_SAMPLE_MASK: u32 = 20;
const STORAGE_CLASS_OUTPUT: u32 = 3;

/// Returns a copy of `module` in which the SampleMask output, if it has one, is an array of one element.
pub(crate) fn wrap_sample_mask_in_array(module: &[u32]) -> Vec<u32> {
    let Some((variable, element_type)) = find_sample_mask(module) else { return module.to_vec() };
    let mut patched = module[..HEADER_WORD_COUNT].to_vec();
    let [length, array_type, pointer_type] = std::array::from_fn(|_| allocate_id(&mut patched));
    for instruction in iter_instructions(module) {
        match instruction {
            (OP_VARIABLE, &[_, id, ..]) if id == variable => {
                push_instruction(&mut patched, OP_CONSTANT, &[element_type, length, 1]);
                push_instruction(&mut patched, OP_TYPE_ARRAY, &[array_type, element_type, length]);
                push_instruction(&mut patched, OP_TYPE_POINTER, &[pointer_type, STORAGE_CLASS_OUTPUT, array_type]);
                push_instruction(&mut patched, OP_VARIABLE, &[pointer_type, variable, STORAGE_CLASS_OUTPUT]);
            }
            (OP_STORE, &[pointer, value]) if pointer == variable => {
                let array = allocate_id(&mut patched);
                push_instruction(&mut patched, OP_COMPOSITE_CONSTRUCT, &[array_type, array, value]);
                push_instruction(&mut patched, OP_STORE, &[variable, array]);
            }
            (opcode, operands) => push_instruction(&mut patched, opcode, operands),
        }
    }
    patched
}

/// Returns the ids of the SampleMask output variable and of its type.
fn find_sample_mask(module: &[u32]) -> Option<(u32, u32)> {
    let variable = iter_instructions(module).find_map(|instruction| match instruction {
        (OP_DECORATE, &[id, DECORATION_BUILT_IN, BUILT_IN_SAMPLE_MASK]) => Some(id),
        _ => None,
    })?;
    let pointer_type = iter_instructions(module).find_map(|instruction| match instruction {
        (OP_VARIABLE, &[pointer_type, id, ..]) if id == variable => Some(pointer_type),
        _ => None,
    })?;
    let value_type = iter_instructions(module).find_map(|instruction| match instruction {
        (OP_TYPE_POINTER, &[id, STORAGE_CLASS_OUTPUT, value_type]) if id == pointer_type => Some(value_type),
        _ => None,
    })?;
    Some((variable, value_type))
}

fn allocate_id(module: &mut [u32]) -> u32 {
    module[ID_BOUND_INDEX] += 1;
    module[ID_BOUND_INDEX] - 1
}

#[cfg(test)]
mod tests {
    use blendcheck_lowering::{Shader, SourceShader};

    use super::*;
    use crate::spirv::compile_spirv;

    fn compile_fragment_shader(writes_coverage: bool) -> Vec<u32> {
        let shader = Shader::Source(SourceShader { writes_coverage, ..SourceShader::default() });
        compile_spirv(&shader, naga::ShaderStage::Fragment, Shader::FRAGMENT)
    }

    fn is_sample_mask_array(module: &[u32]) -> bool {
        let (_, value_type) = find_sample_mask(module).unwrap();
        iter_instructions(module).any(|(opcode, operands)| opcode == OP_TYPE_ARRAY && operands[0] == value_type)
    }

    #[test]
    fn converts_scalar_sample_mask_to_array() {
        let module = compile_fragment_shader(true);
        assert!(!is_sample_mask_array(&module), "naga now declares an array, so the patch must be removed");
        assert!(is_sample_mask_array(&wrap_sample_mask_in_array(&module)));
    }

    #[test]
    fn keeps_module_without_sample_mask() {
        let module = compile_fragment_shader(false);
        assert_eq!(wrap_sample_mask_in_array(&module), module);
    }
}
