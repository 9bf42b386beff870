//! Compiles the lowering's shaders to SPIR-V, and has the helpers for patching naga's output.

use blendcheck_lowering::Shader;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

pub(crate) const HEADER_WORD_COUNT: usize = 5;

pub(crate) fn compile_spirv(shader: &Shader, shader_stage: naga::ShaderStage, entry_point: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(&shader.generate_wgsl()).expect("the shader is WGSL");
    let capabilities = Capabilities::DUAL_SOURCE_BLENDING | Capabilities::MULTISAMPLED_SHADING;
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module).expect("the shader is valid");
    let options = spv::Options { lang_version: (1, 3), flags: spv::WriterFlags::empty(), ..Default::default() };
    let stage = spv::PipelineOptions { shader_stage, entry_point: entry_point.into() };
    spv::write_vec(&module, &info, &options, Some(&stage)).expect("naga may use any capability")
}

/// Iterates over the opcode and operands of each instruction of `module`.
pub(crate) fn iter_instructions(module: &[u32]) -> impl Iterator<Item = (u32, &[u32])> {
    let mut remaining = &module[HEADER_WORD_COUNT..];
    std::iter::from_fn(move || {
        let first_word = *remaining.first()?;
        let instruction = remaining.split_off(..(first_word >> 16) as usize)?;
        Some((first_word & 0xffff, &instruction[1..]))
    })
}

pub(crate) fn push_instruction(module: &mut Vec<u32>, opcode: u32, operands: &[u32]) {
    module.push((operands.len() as u32 + 1) << 16 | opcode);
    module.extend(operands);
}
