//! The state types of `include/blendcheck.h`, and their conversion to the oracle's.

use std::ops::Range;

use blendcheck_oracle::{
    Api, BlendOp, BlendState, Draw, Equation, Factor, Format, Job, LogicOp, Profile, Rgba, Rules, Target, TargetBlend,
    WriteMask,
};
use blendcheck_runners::protocol::decode_format;

use crate::buffers::{Rows, SourceRows};
use crate::error::ArgumentError;

/// `bc_equation`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "blendcheck.h documents the fields")]
pub struct EquationDescription {
    pub src: u32,
    pub dest: u32,
    pub op: u32,
}

/// `bc_logic_op`.
#[repr(C)]
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "blendcheck.h documents the fields")]
pub struct LogicOpDescription {
    pub enable: u32,
    pub op: u32,
}

/// `bc_blend`.
#[repr(C)]
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "blendcheck.h documents the fields")]
pub struct BlendDescription {
    pub api: u32,
    pub format: u32,
    pub srgb_write: u32,
    pub enable: u32,
    pub color: EquationDescription,
    pub alpha: EquationDescription,
    pub write_mask: u32,
    pub constant: [f32; 4],
    pub logic_op: LogicOpDescription,
}

// cbindgen.toml has the same check for the C side.
const _: () = assert!(size_of::<BlendDescription>() == 68);

/// A state that its API accepts on `format`.
pub(crate) struct DecodedState {
    pub(crate) state: BlendState,
    pub(crate) constant: Rgba,
    pub(crate) format: Format,
}

impl EquationDescription {
    const fn from_equation(Equation { src, dest, op }: Equation) -> Self {
        Self { src: src.number(), dest: dest.number(), op: op.number() }
    }

    /// With blending off, an equation may be left zeroed.
    fn decode(self, name: &str, is_enabled: bool) -> Result<Equation, ArgumentError> {
        if !is_enabled && self == (Self { src: 0, dest: 0, op: 0 }) {
            return Ok(Equation::DEFAULT);
        }
        let reject = |field, expected, number| create_field_error(&format!("{name}.{field}"), expected, number);
        Ok(Equation {
            src: Factor::from_number(self.src).ok_or_else(|| reject("src", "a factor such as BC_ONE", self.src))?,
            dest: Factor::from_number(self.dest).ok_or_else(|| reject("dest", "a factor such as BC_ONE", self.dest))?,
            op: BlendOp::from_number(self.op).ok_or_else(|| reject("op", "an operation such as BC_ADD", self.op))?,
        })
    }
}

impl BlendDescription {
    pub(crate) const fn new(api: u32, format: u32) -> Self {
        let equation = EquationDescription::from_equation(Equation::DEFAULT);
        Self {
            api,
            format,
            srgb_write: 0,
            enable: 0,
            color: equation,
            alpha: equation,
            write_mask: WriteMask::RGBA.bits() as u32,
            constant: Draw::DEFAULT_CONSTANT,
            logic_op: LogicOpDescription { enable: 0, op: 0 },
        }
    }

    pub(crate) fn decode(&self) -> Result<DecodedState, ArgumentError> {
        let api = Api::ALL.get(self.api as usize).copied();
        let api = api.ok_or_else(|| create_field_error("api", "an API such as BC_D3D12", self.api))?;
        let format = decode_format(self.format)
            .ok_or_else(|| create_field_error("format", "a format such as BC_R8G8B8A8_UNORM", self.format))?;
        let write_mask = WriteMask::from_bits(self.write_mask)
            .ok_or_else(|| create_field_error("write_mask", "0 to 15", self.write_mask))?;
        let decode_logic_op = || {
            LogicOp::from_number(self.logic_op.op)
                .ok_or_else(|| create_field_error("logic_op.op", "a BC_LOGIC_OP_ value", self.logic_op.op))
        };
        let logic_op = (self.logic_op.enable != 0).then(decode_logic_op).transpose()?;
        let enable = self.enable != 0;
        let (color, alpha) = (self.color.decode("color", enable)?, self.alpha.decode("alpha", enable)?);

        let (format, is_srgb_write_implied) = api.split_srgb(format);
        let mut state = BlendState::new(api);
        state.separate_alpha |= color != alpha;
        state.srgb_write = self.srgb_write != 0 || is_srgb_write_implied;
        state.targets[0] = TargetBlend { enable, color, alpha, write_mask, logic_op };
        state.validate([format].into_iter()).map_err(|rule| format!("blend: {rule}"))?;
        Ok(DecodedState { state, constant: api.quantize_constant(self.constant), format })
    }
}

impl DecodedState {
    /// The job for the rows at the indices `rows`, as one row of pixels.
    pub(crate) fn build_job(&self, sources: &SourceRows<'_>, destination: Rows<'_>, rows: Range<usize>) -> Job {
        let view_format = self.state.resolve_target(0, self.format).format;
        let (source, source1) = sources.decode_rows(view_format, rows.clone());
        let width = source.len() as u32;
        let draw = Draw { constant: self.constant, source1, ..Draw::new(self.state, source) };
        let target = Target { format: self.format, bytes: destination.copy_rows(rows) };
        Job { width, height: 1, targets: vec![target], draws: vec![draw] }
    }
}

pub(crate) fn decode_rules(profile: u32) -> Result<Rules, ArgumentError> {
    let rules = Profile::ALL.get(profile as usize).map(|&profile| profile.into());
    rules.ok_or_else(|| format!("profile: expected a BC_PROFILE_ value, found {profile}").into())
}

fn create_field_error(field: &str, expected: &str, number: u32) -> ArgumentError {
    format!("blend.{field}: expected {expected}, found {number}").into()
}
