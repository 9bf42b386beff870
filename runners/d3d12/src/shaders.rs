//! The shaders, assembled here because Wine 8's HLSL compiler has no discard, SV_Coverage or Texture2DMS.Load.
//!
//! Each primitive is a triangle over the whole viewport. The pixel shader loads its outputs from a raw buffer, and only
//! moves them, so their bits are preserved (FS 3.1.3.2).

use blendcheck_d3d::{PixelShaderDesc, ScalarType, SourceRange};
use blendcheck_oracle::{Job, Rgba};

use crate::dxbc::{Opcode::*, *};

/// The root constants, which are the two vectors of cb0.
pub(crate) type Constants = [u32; 8];

const ELEMENT_SIZE: u32 = size_of::<Rgba>() as u32;

const POSITION: SignatureElement = SignatureElement {
    semantic_name: "SV_Position",
    semantic_index: 0,
    system_value: SystemValue::Position,
    scalar_type: ScalarType::Float,
    register: 0,
    mask: "xyzw",
    used_mask: "xyzw",
};

/// The index of the triangle in its draw call.
const PRIMITIVE: SignatureElement = build_uint_element("PRIMITIVE", SystemValue::None, 1);

const fn build_uint_element(semantic_name: &'static str, system_value: SystemValue, register: u32) -> SignatureElement {
    let scalar_type = ScalarType::Uint;
    SignatureElement { semantic_name, system_value, scalar_type, register, mask: "x", used_mask: "x", ..POSITION }
}

/// The function of a pixel shader.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum PixelShader {
    /// Writes the layer of each primitive.
    Draw(PixelShaderDesc),
    /// Runs for each sample, and writes that sample's layer.
    WriteSamples(PixelShaderDesc),
    /// Copies the texel of the texture t0. If it is multisampled, the first constant is the sample index.
    Fetch { scalar_type: ScalarType, is_multisampled: bool },
}

impl PixelShader {
    /// Returns the bytecode of the matching vertex shader, and of this shader.
    pub(crate) fn assemble_stages(&self) -> [Vec<u8>; 2] {
        let mut program = Program::default();
        program.push_instruction(DeclareRefactoringAllowed, &[]);
        match self {
            Self::Draw(desc) => push_source_copy(&mut program, desc, false),
            Self::WriteSamples(desc) => push_source_copy(&mut program, desc, true),
            &Self::Fetch { scalar_type, is_multisampled } => push_fetch(&mut program, scalar_type, is_multisampled),
        }
        program.push_instruction(Return, &[]);
        [assemble_vertex_shader(matches!(self, Self::Draw(_))), program.into_container(PS_5_0)]
    }
}

/// Returns the constants of a shader that reads `sources`: the tile's size, then byte strides and the byte offset.
pub(crate) fn build_source_constants(job: &Job, sources: SourceRange) -> Constants {
    let [row_stride, plane_stride, layer_stride, start] =
        [job.width, job.pixels() as u32, sources.layer_stride, sources.start].map(|count| count * ELEMENT_SIZE);
    [job.width, job.height, 0, 0, row_stride, plane_stride, layer_stride, start]
}

/// Assembles the vertex shader, which makes a triangle (-1, 1), (3, 1), (-1, -3) of every three vertices.
fn assemble_vertex_shader(writes_primitive: bool) -> Vec<u8> {
    let (vertex_id, temp) = (Register::Input(0), Register::Temp(0));
    let (position, primitive) = (Register::Output(POSITION.register), Register::Output(PRIMITIVE.register));
    let encode_floats = |values: [f32; 4]| encode_immediate(&values.map(f32::to_bits));
    let mut program = Program::default();
    program.inputs.push(build_uint_element("SV_VertexID", SystemValue::VertexId, 0));
    program.outputs.push(POSITION);
    program.push_instruction(DeclareRefactoringAllowed, &[]);
    program.push_instruction(
        DeclareGeneratedInput,
        &[&vertex_id.encode_destination_operand("x"), &[SystemValue::VertexId as u32]],
    );
    program.push_instruction(
        DeclareSystemOutput,
        &[&position.encode_destination_operand("xyzw"), &[SystemValue::Position as u32]],
    );
    let quotient = if writes_primitive {
        program.outputs.push(PRIMITIVE);
        program.push_instruction(DeclareOutput, &[&primitive.encode_destination_operand("x")]);
        primitive.encode_destination_operand("x")
    } else {
        NULL_OPERAND.to_vec()
    };
    program.push_instruction(DeclareTemps, &[&[1]]);
    program.push_instruction(
        UintDivide,
        &[
            &quotient,
            &temp.encode_destination_operand("x"),
            &vertex_id.encode_source_operand("x"),
            &encode_immediate(&[3]),
        ],
    );
    program.push_instruction(
        IntEqual,
        &[
            &temp.encode_destination_operand("xyzw"),
            &temp.encode_source_operand("xxxx"),
            &encode_immediate(&[1, 2, 0, 0]),
        ],
    );
    program.push_instruction(
        MoveConditional,
        &[
            &position.encode_destination_operand("xyzw"),
            &temp.encode_source_operand("xyzw"),
            &encode_floats([3.0, -3.0, 0.5, 1.0]),
            &encode_floats([-1.0, 1.0, 0.5, 1.0]),
        ],
    );
    program.push_instruction(Return, &[]);
    program.into_container(VS_5_0)
}

/// Appends the declarations and body of [`PixelShader::Draw`], or of [`PixelShader::WriteSamples`] if `is_per_sample`.
fn push_source_copy(program: &mut Program, desc: &PixelShaderDesc, is_per_sample: bool) {
    let (tile_size, strides) = (Register::Constant(0), Register::Constant(1));
    let (address, value) = (Register::Temp(0), Register::Temp(1));
    program.push_instruction(DeclareConstantBuffer, &[&Register::Constant(2).encode_source_operand("xyzw")]);
    program.push_instruction(DeclareRawBuffer, &[&RESOURCE_DECLARATION]);
    declare_position(program);
    let layer = declare_layer_index(program, is_per_sample);
    declare_outputs(program, desc);
    program.push_instruction(DeclareTemps, &[&[2]]);

    // address = start + layer * layer_stride + y % height * row_stride + x % width * ELEMENT_SIZE
    push_pixel_coordinates(program, address);
    program.push_instruction(
        UintDivide,
        &[
            &NULL_OPERAND,
            &address.encode_destination_operand("xy"),
            &address.encode_source_operand("xyxx"),
            &tile_size.encode_source_operand("xyxx"),
        ],
    );
    for [index, stride, addend] in [
        [address.encode_source_operand("x"), encode_immediate(&[ELEMENT_SIZE]), strides.encode_source_operand("w")],
        [address.encode_source_operand("y"), strides.encode_source_operand("x"), address.encode_source_operand("x")],
        [layer.encode_source_operand("x"), strides.encode_source_operand("z"), address.encode_source_operand("x")],
    ] {
        program.push_instruction(IntMultiplyAdd, &[&address.encode_destination_operand("x"), &index, &stride, &addend]);
    }

    let load_next_plane = |program: &mut Program, destination: Operand| {
        let (offset, buffer) = (address.encode_source_operand("x"), Register::Resource.encode_source_operand("xyzw"));
        program.push_load(LoadRaw, ResourceDimension::RawBuffer, None, &[&destination, &offset, &buffer]);
        program.push_instruction(
            IntAdd,
            &[&address.encode_destination_operand("x"), &offset, &strides.encode_source_operand("y")],
        );
    };
    for output in &desc.outputs {
        let mask = get_mask(output.component_count);
        load_next_plane(program, value.encode_destination_operand(mask));
        let source = if mask.len() == 1 { "x" } else { &format!("{mask:x<4}") };
        program.push_instruction(
            Move,
            &[
                &Register::Output(output.register).encode_destination_operand(mask),
                &value.encode_source_operand(source),
            ],
        );
    }
    if desc.find_control_plane().is_some() {
        load_next_plane(program, value.encode_destination_operand("xy"));
    }
    if desc.writes_coverage {
        program.push_instruction(Move, &[&COVERAGE_DESTINATION, &value.encode_source_operand("x")]);
    }
    if desc.has_discard {
        program.push_instruction(DiscardIfNonzero, &[&value.encode_source_operand("y")]);
    }
}

/// Appends the declarations and body of [`PixelShader::Fetch`].
fn push_fetch(program: &mut Program, scalar_type: ScalarType, is_multisampled: bool) {
    let (temp, texture) = (Register::Temp(0), Register::Resource.encode_source_operand("xyzw"));
    let (declaration, load, dimension, sample_index) = if is_multisampled {
        program.push_instruction(DeclareConstantBuffer, &[&Register::Constant(1).encode_source_operand("xyzw")]);
        (
            DeclareTexture2dMs,
            LoadSample,
            ResourceDimension::Texture2dMs,
            Register::Constant(0).encode_source_operand("x"),
        )
    } else {
        (DeclareTexture2d, Load, ResourceDimension::Texture2d, Vec::new())
    };
    program.push_instruction(declaration, &[&RESOURCE_DECLARATION, &[encode_return_type(Some(scalar_type))]]);
    declare_position(program);
    declare_outputs(program, &PixelShaderDesc::from_scalar_type(scalar_type));
    program.push_instruction(DeclareTemps, &[&[1]]);
    push_pixel_coordinates(program, temp);
    program.push_instruction(Move, &[&temp.encode_destination_operand("zw"), &encode_immediate(&[0; 4])]);
    let operands: [&[u32]; 4] =
        [&temp.encode_destination_operand("xyzw"), &temp.encode_source_operand("xyzw"), &texture, &sample_index];
    program.push_load(load, dimension, Some(scalar_type), &operands);
    program.push_instruction(
        Move,
        &[&Register::Output(0).encode_destination_operand("xyzw"), &temp.encode_source_operand("xyzw")],
    );
}

fn declare_position(program: &mut Program) {
    program.inputs.push(SignatureElement { used_mask: "xy", ..POSITION });
    let position = Register::Input(POSITION.register).encode_destination_operand("xy");
    program.push_instruction(DeclareNoPerspectiveSystemInput, &[&position, &[SystemValue::Position as u32]]);
}

/// Appends an instruction that stores the pixel's integer coordinates in x and y of `destination`.
fn push_pixel_coordinates(program: &mut Program, destination: Register) {
    let position = Register::Input(POSITION.register).encode_source_operand("xyxx");
    program.push_instruction(FloatToUint, &[&destination.encode_destination_operand("xy"), &position]);
}

/// Declares the input that selects the layer, and returns its register.
fn declare_layer_index(program: &mut Program, is_per_sample: bool) -> Register {
    let register = Register::Input(PRIMITIVE.register);
    let operand = register.encode_destination_operand("x");
    if is_per_sample {
        program.inputs.push(build_uint_element("SV_SampleIndex", SystemValue::SampleIndex, PRIMITIVE.register));
        program.push_instruction(DeclareFlatGeneratedInput, &[&operand, &[SystemValue::SampleIndex as u32]]);
    } else {
        program.inputs.push(PRIMITIVE);
        program.push_instruction(DeclareFlatInput, &[&operand]);
    }
    register
}

fn declare_outputs(program: &mut Program, desc: &PixelShaderDesc) {
    for output in &desc.outputs {
        let mask = get_mask(output.component_count);
        program.outputs.push(SignatureElement {
            semantic_name: "SV_Target",
            semantic_index: output.register,
            system_value: SystemValue::None,
            scalar_type: output.scalar_type,
            register: output.register,
            mask,
            used_mask: mask,
        });
        program.push_instruction(DeclareOutput, &[&Register::Output(output.register).encode_destination_operand(mask)]);
    }
    if desc.writes_coverage {
        program.outputs.push(build_uint_element("SV_Coverage", SystemValue::None, u32::MAX));
        program.push_instruction(DeclareOutput, &[&COVERAGE_DECLARATION]);
    }
}

/// Returns the write mask of the first `component_count` components.
fn get_mask(component_count: u8) -> &'static str {
    &"xyzw"[..component_count.into()]
}
