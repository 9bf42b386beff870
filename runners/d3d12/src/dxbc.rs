//! Encodes shader model 5 programs: the tokens of d3d12TokenizedProgramFormat.hpp, in a DXBC container.

use blendcheck_d3d::ScalarType;

/// Version tokens.
pub(crate) const PS_5_0: u32 = 0x0000_0050;
pub(crate) const VS_5_0: u32 = 0x0001_0050;

/// An opcode token without its length: D3D10_SB_OPCODE_TYPE, and from bit 11 the opcode's controls.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Opcode {
    DiscardIfNonzero = 13 | 1 << 18,
    FloatToUint = 28,
    IntAdd = 30,
    IntMultiplyAdd = 35,
    Load = 45,
    LoadSample = 46,
    Move = 54,
    MoveConditional = 55,
    IntEqual = 32,
    Return = 62,
    UintDivide = 78,
    DeclareTexture2d = 88 | ResourceDimension::Texture2d.to_controls(),
    DeclareTexture2dMs = 88 | ResourceDimension::Texture2dMs.to_controls(),
    DeclareConstantBuffer = 89,
    DeclareGeneratedInput = 96,
    DeclareFlatInput = 98 | 1 << 11,
    DeclareFlatGeneratedInput = 99 | 1 << 11,
    DeclareNoPerspectiveSystemInput = 100 | 4 << 11,
    DeclareOutput = 101,
    DeclareSystemOutput = 103,
    DeclareTemps = 104,
    DeclareRefactoringAllowed = 106 | 1 << 11,
    DeclareRawBuffer = 161,
    LoadRaw = 165,
}

/// D3D10_SB_RESOURCE_DIMENSION.
#[derive(Clone, Copy)]
pub(crate) enum ResourceDimension {
    Texture2d = 3,
    Texture2dMs = 4,
    RawBuffer = 11,
}

impl ResourceDimension {
    const fn to_controls(self) -> u32 {
        (self as u32) << 11
    }
}

/// D3D10_SB_NAME, which equals D3D_NAME for these values.
#[derive(Clone, Copy)]
pub(crate) enum SystemValue {
    None = 0,
    Position = 1,
    VertexId = 6,
    SampleIndex = 10,
}

/// The tokens of one operand.
pub(crate) type Operand = Vec<u32>;

/// A four-component register.
#[derive(Clone, Copy)]
pub(crate) enum Register {
    Temp(u32),
    Input(u32),
    Output(u32),
    /// t0.
    Resource,
    /// A vector of cb0. In a declaration, the number of vectors.
    Constant(u32),
}

/// The operands without components: `null`, and t0 and oMask as they are declared.
pub(crate) const NULL_OPERAND: [u32; 1] = [13 << 12];
pub(crate) const RESOURCE_DECLARATION: [u32; 2] = [7 << 12 | 1 << 20, 0];
pub(crate) const COVERAGE_DECLARATION: [u32; 1] = [15 << 12];
/// oMask as a destination, which has one component.
pub(crate) const COVERAGE_DESTINATION: [u32; 1] = [15 << 12 | 1];

impl Register {
    /// Encodes the register with the write mask `mask`.
    pub(crate) fn encode_destination_operand(self, mask: &str) -> Operand {
        self.encode_operand(0, parse_mask(mask))
    }

    /// Encodes the register with a swizzle of four components, or with a single selected component.
    pub(crate) fn encode_source_operand(self, swizzle: &str) -> Operand {
        let bits = parse_components(swizzle).zip((0..).step_by(2)).map(|(component, shift)| component << shift).sum();
        self.encode_operand(if swizzle.len() == 1 { 2 } else { 1 }, bits)
    }

    fn encode_operand(self, selection_mode: u32, selection: u32) -> Operand {
        let (operand_type, indices) = match self {
            Self::Temp(index) => (0, vec![index]),
            Self::Input(index) => (1, vec![index]),
            Self::Output(index) => (2, vec![index]),
            Self::Resource => (7, vec![0]),
            Self::Constant(index) => (8, vec![0, index]),
        };
        let token = 2 | selection_mode << 2 | selection << 4 | operand_type << 12 | (indices.len() as u32) << 20;
        [vec![token], indices].concat()
    }
}

/// Encodes an immediate operand of one or four `values`.
pub(crate) fn encode_immediate(values: &[u32]) -> Operand {
    [&[4 << 12 | if values.len() == 1 { 1 } else { 2 }], values].concat()
}

/// Returns D3D10_SB_RESOURCE_RETURN_TYPE for each of four components. `None` is a raw buffer's MIXED.
pub(crate) fn encode_return_type(scalar_type: Option<ScalarType>) -> u32 {
    0x1111
        * match scalar_type {
            Some(ScalarType::Int) => 3,
            Some(ScalarType::Uint) => 4,
            Some(ScalarType::Float) => 5,
            None => 6,
        }
}

fn parse_mask(letters: &str) -> u32 {
    parse_components(letters).map(|component| 1 << component).sum()
}

fn parse_components(letters: &str) -> impl Iterator<Item = u32> {
    letters.chars().map(|letter| "xyzw".find(letter).expect("a component is one of x, y, z and w") as u32)
}

/// One element of an input or output signature.
#[derive(Clone, Copy)]
pub(crate) struct SignatureElement {
    pub(crate) semantic_name: &'static str,
    pub(crate) semantic_index: u32,
    pub(crate) system_value: SystemValue,
    pub(crate) scalar_type: ScalarType,
    pub(crate) register: u32,
    /// The components of its type.
    pub(crate) mask: &'static str,
    /// The components that the program reads from an input, or writes to an output.
    pub(crate) used_mask: &'static str,
}

/// A program under construction.
#[derive(Default)]
pub(crate) struct Program {
    pub(crate) inputs: Vec<SignatureElement>,
    pub(crate) outputs: Vec<SignatureElement>,
    tokens: Vec<u32>,
}

/// Set in a token that an extended token follows.
const EXTENDED: u32 = 1 << 31;

impl Program {
    pub(crate) fn push_instruction(&mut self, opcode: Opcode, operands: &[&[u32]]) {
        self.push_tokens(opcode as u32, &operands.concat());
    }

    /// Appends an instruction that reads a resource. Shader model 5 repeats the resource's type in extended tokens.
    pub(crate) fn push_load(
        &mut self,
        opcode: Opcode,
        dimension: ResourceDimension,
        scalar_type: Option<ScalarType>,
        operands: &[&[u32]],
    ) {
        let extended_tokens = [EXTENDED | 2 | (dimension as u32) << 6, 3 | encode_return_type(scalar_type) << 6];
        self.push_tokens(opcode as u32 | EXTENDED, &[&extended_tokens[..], &operands.concat()].concat());
    }

    fn push_tokens(&mut self, opcode_token: u32, other_tokens: &[u32]) {
        self.tokens.push(opcode_token | (1 + other_tokens.len() as u32) << 24);
        self.tokens.extend(other_tokens);
    }

    /// Returns a container with the program and its two signatures.
    pub(crate) fn into_container(self, version: u32) -> Vec<u8> {
        let chunks = [
            (b"ISGN", encode_signature(&self.inputs, false)),
            (b"OSGN", encode_signature(&self.outputs, true)),
            (b"SHEX", [vec![version, 2 + self.tokens.len() as u32], self.tokens].concat()),
        ];
        // The header is the magic number, the checksum, a version, the size, and the count and offsets of the chunks.
        let header_size = 32 + 4 * chunks.len() as u32;
        let (mut offsets, mut body) = (Vec::new(), Vec::new());
        for (tag, words) in &chunks {
            offsets.push(header_size + 4 * body.len() as u32);
            body.extend([u32::from_le_bytes(**tag), 4 * words.len() as u32]);
            body.extend(words);
        }
        let contents = [vec![1, header_size + 4 * body.len() as u32, chunks.len() as u32], offsets, body].concat();
        let contents: &[u8] = bytemuck::cast_slice(&contents);
        [b"DXBC", bytemuck::cast_slice(&compute_checksum(contents)), contents].concat()
    }
}

fn encode_signature(elements: &[SignatureElement], is_output: bool) -> Vec<u32> {
    let names_offset = 8 + 24 * elements.len();
    let (mut words, mut names) = (vec![elements.len() as u32, 8], Vec::new());
    for element in elements {
        // D3D_REGISTER_COMPONENT_TYPE.
        let component_type = match element.scalar_type {
            ScalarType::Uint => 1,
            ScalarType::Int => 2,
            ScalarType::Float => 3,
        };
        // An output stores the components that are never written.
        let usage_mask = parse_mask(element.used_mask) ^ if is_output { 0xf } else { 0 };
        words.extend([
            (names_offset + names.len()) as u32,
            element.semantic_index,
            element.system_value as u32,
            component_type,
            element.register,
            parse_mask(element.mask) | usage_mask << 8,
        ]);
        names.extend(element.semantic_name.bytes().chain([0]));
    }
    names.resize(names.len().next_multiple_of(4), 0);
    words.extend(names.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    words
}

/// Computes a container's checksum, which is MD5 with different padding: the last block begins with the length in bits,
/// and ends with `length / 4 | 1`.
fn compute_checksum(contents: &[u8]) -> [u32; 4] {
    let (blocks, remainder) = contents.as_chunks::<64>();
    let bit_count = 8 * contents.len() as u32;
    let mut tail = [remainder, &[0x80]].concat();
    let (last_block_start, tail_size) = if remainder.len() < 56 { (0, 64) } else { (64, 128) };
    tail.resize(tail_size - 8, 0);
    tail.splice(last_block_start..last_block_start, bit_count.to_le_bytes());
    tail.extend((bit_count >> 2 | 1).to_le_bytes());
    let mut state = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
    md5::block_api::compress(&mut state, blocks);
    md5::block_api::compress(&mut state, tail.as_chunks().0);
    state
}
