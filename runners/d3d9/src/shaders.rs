//! The shaders, assembled here because Wine 8's HLSL compiler cannot build them for shader model 3.

use blendcheck_d3d::{PixelShaderDesc, SourceRange};
use blendcheck_oracle::{Job, Rgba};
use windows::Win32::Graphics::Direct3D9::*;

/// Version tokens, which D3DCAPS9 uses too.
pub(crate) const VS_3_0: u32 = 0xfffe_0300;
pub(crate) const PS_3_0: u32 = 0xffff_0300;

/// The width of the atlas, the texture that holds a submission's sources in row-major order.
pub(crate) const ATLAS_WIDTH: u32 = Job::MAX_SIDE;

/// Set in every token but an instruction's first.
const PARAMETER: u32 = 1 << 31;

/// Pads `sources` to the size of the atlas. Its height is a power of two, which some devices require.
pub(crate) fn build_source_atlas(sources: &[Rgba]) -> Vec<Rgba> {
    let mut atlas = sources.to_vec();
    atlas.resize(sources.len().next_power_of_two().max(ATLAS_WIDTH as usize), [0.0; 4]);
    atlas
}

/// A position, and as its texture coordinate the index of its triangle in the draw call.
pub(crate) type Vertex = [f32; 4];

/// The layout of [`Vertex`]. D3DFVF_TEXCOORDSIZE1(0) is 3 << 16, and the missing w reads as 1.
pub(crate) const VERTEX_FORMAT: u32 = D3DFVF_XYZ | D3DFVF_TEX1 | 3 << 16;

/// Returns the vertices of `triangle_count` triangles that each cover the viewport.
///
/// Direct3D 9 samples a pixel at its corner, so a triangle that exactly covered the viewport would have the first row
/// and column on its edges. These extend past every side.
pub(crate) fn build_triangles(triangle_count: u32) -> Vec<[Vertex; 3]> {
    let corners = [[-2.0, 2.0], [6.0, 2.0], [-2.0, -6.0]];
    (0..triangle_count).map(|index| corners.map(|[x, y]| [x, y, 0.5, index as f32])).collect()
}

/// Assembles a vertex shader that copies the position and the texture coordinate.
pub(crate) fn assemble_vertex_shader() -> Vec<u32> {
    let (mut declarations, mut copies) = (Vec::new(), Vec::new());
    for (number, usage) in (0..).zip([D3DDECLUSAGE_POSITION, D3DDECLUSAGE_TEXCOORD]) {
        let (input, output) = (Register(D3DSPR_INPUT, number), Register(D3DSPR_OUTPUT, number));
        declarations.extend([input, output].map(|register| declare_register(usage.0, register, "xyzw")));
        copies.push(encode_instruction(
            D3DSIO_MOV,
            &[output.encode_destination_operand("xyzw"), input.encode_source_operand("xyzw")],
        ));
    }
    assemble_program(VS_3_0, &[declarations, copies].concat())
}

/// The registers of [`assemble_pixel_shader`]. [`build_shader_constants`] gives the contents of the constant ones.
const TILE: Register = Register(D3DSPR_CONST, 0);
const STRIDES: Register = Register(D3DSPR_CONST, 1);
const TEXEL_TRANSFORM: Register = Register(D3DSPR_CONST, 2);
const LITERALS: Register = Register(D3DSPR_CONST, 3);
const ATLAS: Register = Register(D3DSPR_SAMPLER, 0);
const PIXEL: Register = Register(D3DSPR_TEMP, 0);
const ADDRESS: Register = Register(D3DSPR_TEMP, 1);
const SCRATCH: Register = Register(D3DSPR_TEMP, 2);
const VALUE: Register = Register(D3DSPR_TEMP, 3);

/// Returns the constant registers, for a shader that reads `sources`.
///
/// Addresses are in units of atlas rows. The atlas has power-of-two sides and at most 2^24 texels, so they are exact.
pub(crate) fn build_shader_constants(atlas_height: u32, job: &Job, sources: SourceRange) -> [[f32; 4]; 4] {
    let (texel_width, texel_height) = (1.0 / ATLAS_WIDTH as f32, 1.0 / atlas_height as f32);
    let (width, height) = (job.width as f32, job.height as f32);
    let [row_stride, plane_stride, layer_stride, start] =
        [job.width, job.pixels() as u32, sources.layer_stride, sources.start].map(|count| count as f32 * texel_width);
    [
        [width, height, 1.0 / width, 1.0 / height],
        [texel_width, row_stride, layer_stride, start],
        [1.0, texel_height, 0.5 * texel_width, 0.5 * texel_height],
        [0.25, 0.5, 1.0, plane_stride],
    ]
}

/// Assembles the pixel shader `desc`, which reads its planes from the atlas.
pub(crate) fn assemble_pixel_shader(desc: &PixelShaderDesc) -> Vec<u32> {
    let mut body = assemble_address_calculation();
    for output in &desc.outputs {
        let (register, mask) = (Register(D3DSPR_COLOROUT, output.register), &"xyzw"[..output.component_count.into()]);
        body.extend(assemble_plane_load());
        body.push(encode_instruction(
            D3DSIO_MOV,
            &[register.encode_destination_operand(mask), VALUE.encode_source_operand("xyzw")],
        ));
    }
    if desc.has_discard {
        body.extend(assemble_plane_load());
        body.push(encode_instruction(D3DSIO_TEXKILL, &[VALUE.encode_destination_operand("xyzw")]));
    }
    assemble_program(PS_3_0, &body)
}

/// Declares the inputs, and stores the address of the pixel's texel in the first plane in `ADDRESS.x`.
fn assemble_address_calculation() -> Vec<Vec<u32>> {
    let (position, layer) = (Register(D3DSPR_MISCTYPE, D3DSMO_POSITION.0.cast_unsigned()), Register(D3DSPR_INPUT, 0));
    let [quarter, half, one] = ["xxxx", "yyyy", "zzzz"].map(|swizzle| LITERALS.encode_source_operand(swizzle));
    let mut body = vec![
        declare_register(0, position, "xy"),
        declare_register(D3DDECLUSAGE_TEXCOORD.0, layer, "x"),
        declare_register(D3DSTT_2D.0, ATLAS, "xyzw"),
        // floor(input + 0.25) gives the pixel's coordinates and the layer index, even if an input has a small error.
        encode_instruction(
            D3DSIO_ADD,
            &[PIXEL.encode_destination_operand("xy"), position.encode_source_operand("xyzw"), quarter],
        ),
        encode_instruction(
            D3DSIO_ADD,
            &[PIXEL.encode_destination_operand("z"), layer.encode_source_operand("xxxx"), quarter],
        ),
        encode_instruction(D3DSIO_MOV, &[PIXEL.encode_destination_operand("w"), one]),
    ];
    body.extend(assemble_floor(PIXEL, "xyz"));
    // pixel -= floor((pixel + 0.5) / tile_size) * tile_size. The half exceeds the error of the rounded reciprocal.
    body.extend([
        encode_instruction(
            D3DSIO_ADD,
            &[ADDRESS.encode_destination_operand("xy"), PIXEL.encode_source_operand("xyzw"), half],
        ),
        encode_instruction(
            D3DSIO_MUL,
            &[
                ADDRESS.encode_destination_operand("xy"),
                ADDRESS.encode_source_operand("xyyy"),
                TILE.encode_source_operand("zwww"),
            ],
        ),
    ]);
    body.extend(assemble_floor(ADDRESS, "xy"));
    body.extend([
        encode_instruction(
            D3DSIO_MAD,
            &[
                PIXEL.encode_destination_operand("xy"),
                negate_source(ADDRESS.encode_source_operand("xyyy")),
                TILE.encode_source_operand("xyyy"),
                PIXEL.encode_source_operand("xyyy"),
            ],
        ),
        encode_instruction(
            D3DSIO_DP4,
            &[
                ADDRESS.encode_destination_operand("x"),
                PIXEL.encode_source_operand("xyzw"),
                STRIDES.encode_source_operand("xyzw"),
            ],
        ),
    ]);
    body
}

/// Loads the texel at `ADDRESS.x` to `VALUE`, and advances the address by one plane.
fn assemble_plane_load() -> [Vec<u32>; 5] {
    let address = ADDRESS.encode_source_operand("xxxx");
    let transform = ["xyyy", "zwww"].map(|swizzle| TEXEL_TRANSFORM.encode_source_operand(swizzle));
    [
        // The address's fractional part gives u, and its integer part gives v.
        encode_instruction(D3DSIO_FRC, &[SCRATCH.encode_destination_operand("xyzw"), address]),
        encode_instruction(
            D3DSIO_ADD,
            &[SCRATCH.encode_destination_operand("y"), address, negate_source(SCRATCH.encode_source_operand("xxxx"))],
        ),
        encode_instruction(
            D3DSIO_MAD,
            &[
                SCRATCH.encode_destination_operand("xy"),
                SCRATCH.encode_source_operand("xyyy"),
                transform[0],
                transform[1],
            ],
        ),
        encode_instruction(
            D3DSIO_TEX,
            &[
                VALUE.encode_destination_operand("xyzw"),
                SCRATCH.encode_source_operand("xyzw"),
                ATLAS.encode_source_operand("xyzw"),
            ],
        ),
        encode_instruction(
            D3DSIO_ADD,
            &[ADDRESS.encode_destination_operand("x"), address, LITERALS.encode_source_operand("wwww")],
        ),
    ]
}

/// Rounds the components `mask` of `register` down.
fn assemble_floor(register: Register, mask: &str) -> [Vec<u32>; 2] {
    let value = register.encode_source_operand("xyzw");
    [
        encode_instruction(D3DSIO_FRC, &[SCRATCH.encode_destination_operand(mask), value]),
        encode_instruction(
            D3DSIO_ADD,
            &[register.encode_destination_operand(mask), value, negate_source(SCRATCH.encode_source_operand("xyzw"))],
        ),
    ]
}

/// `usage` is a D3DDECLUSAGE, or a sampler's D3DSAMPLER_TEXTURE_TYPE.
fn declare_register(usage: i32, register: Register, mask: &str) -> Vec<u32> {
    encode_instruction(D3DSIO_DCL, &[PARAMETER | usage.cast_unsigned(), register.encode_destination_operand(mask)])
}

fn negate_source(source: u32) -> u32 {
    source | D3DSPSM_NEG.0.cast_unsigned()
}

fn assemble_program(version: u32, body: &[Vec<u32>]) -> Vec<u32> {
    [vec![version], body.concat(), encode_instruction(D3DSIO_END, &[])].concat()
}

fn encode_instruction(opcode: D3DSHADER_INSTRUCTION_OPCODE_TYPE, parameters: &[u32]) -> Vec<u32> {
    [&[opcode.0.cast_unsigned() | (parameters.len() as u32) << D3DSI_INSTLENGTH_SHIFT], parameters].concat()
}

#[derive(Clone, Copy)]
struct Register(D3DSHADER_PARAM_REGISTER_TYPE, u32);

impl Register {
    /// Encodes the register as a destination operand with the write mask `mask`.
    fn encode_destination_operand(self, mask: &str) -> u32 {
        parse_components(mask).fold(self.encode_token(), |token, component| token | D3DSP_WRITEMASK_0 << component)
    }

    /// Encodes the register as a source operand with `swizzle`.
    fn encode_source_operand(self, swizzle: &str) -> u32 {
        let shifts = (D3DSP_SWIZZLE_SHIFT..).step_by(2);
        parse_components(swizzle)
            .zip(shifts)
            .fold(self.encode_token(), |token, (component, shift)| token | component << shift)
    }

    fn encode_token(self) -> u32 {
        let register_type = self.0.0.cast_unsigned();
        let register_type = register_type << D3DSP_REGTYPE_SHIFT & D3DSP_REGTYPE_MASK
            | register_type << D3DSP_REGTYPE_SHIFT2 & D3DSP_REGTYPE_MASK2;
        PARAMETER | register_type | self.1
    }
}

fn parse_components(letters: &str) -> impl Iterator<Item = u32> {
    letters.chars().map(|letter| "xyzw".find(letter).expect("a component is one of x, y, z and w") as u32)
}
