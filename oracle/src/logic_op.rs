//! Logic ops: D3D12_LOGIC_OP, which replaces blending on UINT targets (FS 17.7).

use std::str::FromStr;

use crate::names::{NameError, find_by_name, fold_without_prefix, impl_name_traits, parse_number};

/// A bitwise function of the source S and the destination D.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the variants are the header's names")]
pub enum LogicOp {
    Clear,
    Set,
    Copy,
    CopyInverted,
    Noop,
    Invert,
    And,
    Nand,
    Or,
    Nor,
    Xor,
    Equiv,
    AndReverse,
    AndInverted,
    OrReverse,
    OrInverted,
}

/// Each op with its name and truth table, in order of D3D12_LOGIC_OP.
const TABLE: [(LogicOp, &str, u32); 16] = [
    (LogicOp::Clear, "CLEAR", 0b0000),
    (LogicOp::Set, "SET", 0b1111),
    (LogicOp::Copy, "COPY", 0b0011),
    (LogicOp::CopyInverted, "COPY_INVERTED", 0b1100),
    (LogicOp::Noop, "NOOP", 0b0101),
    (LogicOp::Invert, "INVERT", 0b1010),
    (LogicOp::And, "AND", 0b0001),
    (LogicOp::Nand, "NAND", 0b1110),
    (LogicOp::Or, "OR", 0b0111),
    (LogicOp::Nor, "NOR", 0b1000),
    (LogicOp::Xor, "XOR", 0b0110),
    (LogicOp::Equiv, "EQUIV", 0b1001),
    (LogicOp::AndReverse, "AND_REVERSE", 0b0010),
    (LogicOp::AndInverted, "AND_INVERTED", 0b0100),
    (LogicOp::OrReverse, "OR_REVERSE", 0b1011),
    (LogicOp::OrInverted, "OR_INVERTED", 0b1101),
];

impl LogicOp {
    /// Every op, in order of number.
    pub const ALL: [Self; 16] = {
        let (mut all, mut index) = ([Self::Clear; 16], 0);
        while index < all.len() {
            all[index] = TABLE[index].0;
            index += 1;
        }
        all
    };

    /// The value of D3D12_LOGIC_OP and D3D11_LOGIC_OP.
    pub const fn number(self) -> u32 {
        self as u32
    }

    /// The op with this value.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::ALL.get(number as usize).copied()
    }

    /// The Direct3D 12 name, without its prefix.
    pub const fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    /// Bits 0 to 3 are the results for (S, D) = 11, 10, 01 and 00. This is also the value of `VkLogicOp`.
    pub const fn truth_table(self) -> u32 {
        TABLE[self as usize].2
    }

    /// Applies the op to each of the 32 bits.
    pub fn apply_to_bits(self, source: u32, dest: u32) -> u32 {
        let minterms = [source & dest, source & !dest, !source & dest, !source & !dest];
        (0..4).filter(|bit| self.truth_table() >> bit & 1 == 1).fold(0, |result, bit| result | minterms[bit])
    }

    /// Whether the result depends on S.
    pub const fn reads_source(self) -> bool {
        self.truth_table() & 0b11 != self.truth_table() >> 2
    }

    /// Whether the result depends on D.
    pub const fn reads_destination(self) -> bool {
        self.truth_table() & 0b0101 != self.truth_table() >> 1 & 0b0101
    }
}

impl FromStr for LogicOp {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        if let Some(op) = parse_number(text).and_then(Self::from_number) {
            return Ok(op);
        }
        let bare = fold_without_prefix(text, &["D3D12LOGICOP", "D3D11LOGICOP"]);
        find_by_name("logic op", &bare, &Self::ALL, Self::name)
            .map_err(|error| error.with_original_text("logic op", text))
    }
}

impl_name_traits!(LogicOp);
