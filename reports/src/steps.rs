//! The table rows that show a draw's arithmetic, in the terminal and in HTML. All values come from the oracle's trace.

use blendcheck_oracle::{
    ALPHA, BlendOp, Draw, DrawTrace, Equation, Factor, FactorFormula, LogicOp, Operand, ResolvedBlend, Rgba,
};

use crate::formatting::decode_to_bits;

/// One table row: an intermediate value for each channel.
pub(crate) struct Step {
    /// The name by which later rows refer to the value.
    pub(crate) symbol: &'static str,
    /// The origin or formula of the value.
    pub(crate) description: String,
    /// Whether each channel uses the value.
    pub(crate) channel_mask: [bool; 4],
    pub(crate) field: TraceField,
}

/// An accessor for the field of a [`DrawTrace`] that a row shows.
#[derive(Clone, Copy)]
pub(crate) enum TraceField {
    Values(fn(&DrawTrace) -> Rgba),
    /// The previous row's values after clamping. The row is redundant if they are equal.
    Clamped(fn(&DrawTrace) -> Rgba),
    Codes(fn(&DrawTrace) -> [u32; 4]),
}

impl TraceField {
    /// Reads the field from `trace`: codes unchanged, and values as `f32` bit patterns.
    pub(crate) fn read_bits(self, trace: &DrawTrace) -> [u32; 4] {
        match self {
            Self::Values(read) | Self::Clamped(read) => read(trace).map(f32::to_bits),
            Self::Codes(read) => read(trace),
        }
    }
}

/// Lists the rows of one draw, from its inputs to the stored codes.
pub(crate) fn list_steps(draw: &Draw, resolved: &ResolvedBlend) -> Vec<Step> {
    let stored_mask = resolved.format.channels().map(|channel| channel.is_some());
    let is_integer = resolved.format.is_integer();
    let mut steps = if is_integer { list_integer_steps(stored_mask) } else { list_input_steps(resolved, stored_mask) };
    if draw.is_clear() {
        steps[0].description = "clear colour".into();
    }
    let mut description = match resolved.blend.logic_op {
        Some(op) if is_integer => get_logic_op_formula(op).to_owned(),
        _ if is_integer => "S clamped to the channel's range".to_owned(),
        _ if resolved.blend.enable => {
            steps.extend(list_blend_steps(resolved, stored_mask));
            "result as codes".to_owned()
        }
        _ => "S as codes".to_owned(),
    };
    if resolved.format.is_srgb() {
        description += ", sRGB";
    }
    if (0..4).any(|channel| stored_mask[channel] && !resolved.blend.write_mask.writes(channel)) {
        description += &format!(", mask {}", resolved.blend.write_mask);
    }
    let field = TraceField::Codes(|trace| trace.codes);
    steps.push(Step { symbol: "stored", description, channel_mask: stored_mask, field });
    steps
}

/// Lists the inputs of an integer target. Its values are integers, stored as the bits of an `f32`.
fn list_integer_steps(channel_mask: [bool; 4]) -> Vec<Step> {
    let fields = [
        ("S", "source", TraceField::Values(|trace| trace.raw_source)),
        ("S", "source bits", TraceField::Codes(|trace| trace.raw_source.map(f32::to_bits))),
        ("D", "destination codes", TraceField::Codes(|trace| trace.dest_codes)),
        ("D", "loaded", TraceField::Values(load_integer_destination)),
    ];
    fields
        .map(|(symbol, description, field)| Step { symbol, description: description.into(), channel_mask, field })
        .into()
}

fn load_integer_destination(trace: &DrawTrace) -> Rgba {
    let mut values = Rgba::default();
    for (index, channel) in trace.resolved.format.iter_stored_channels() {
        values[index] = f32::from_bits(decode_to_bits(channel.encoding, trace.dest_codes[index]));
    }
    values
}

fn list_input_steps(resolved: &ResolvedBlend, stored_mask: [bool; 4]) -> Vec<Step> {
    // Factors read alpha even if the format does not store it.
    let channel_mask = std::array::from_fn(|channel| stored_mask[channel] || channel == ALPHA);
    let mut steps = Vec::new();
    let mut push_operand = |symbol, name: &str, read_raw, read_clamped| {
        steps.push(Step { symbol, description: name.into(), channel_mask, field: TraceField::Values(read_raw) });
        if let Some((min, max)) = resolved.format.clamp_range() {
            let description = format!("clamped to [{min}, {max}]");
            steps.push(Step { symbol, description, channel_mask, field: TraceField::Clamped(read_clamped) });
        }
    };
    push_operand("S", "source", |trace| trace.raw_source, |trace| trace.source);
    if resolved.blend.reads_operand(Operand::Source1) {
        push_operand("S1", "second source", |trace| trace.raw_source1.unwrap_or_default(), |trace| trace.source1);
    }
    if resolved.blend.reads_operand(Operand::Constant) {
        push_operand("C", "constant", |trace| trace.raw_constant, |trace| trace.constant);
    }
    let field = TraceField::Codes(|trace| trace.dest_codes);
    steps.push(Step { symbol: "D", description: "destination codes".into(), channel_mask: stored_mask, field });
    let description = if resolved.format.is_srgb() { "loaded, sRGB to linear" } else { "loaded" }.into();
    steps.push(Step { symbol: "D", description, channel_mask, field: TraceField::Values(|trace| trace.dest) });
    steps
}

fn list_blend_steps(resolved: &ResolvedBlend, stored_mask: [bool; 4]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut push_step = |symbol, description, channel_mask, read| {
        steps.push(Step { symbol, description, channel_mask, field: TraceField::Values(read) });
    };
    let factor_mask =
        std::array::from_fn(|channel| stored_mask[channel] && resolved.get_equation(channel).op.uses_factors());
    if factor_mask.contains(&true) {
        let source =
            format_equations(resolved, factor_mask, |equation, is_alpha| format_factor(equation.src, is_alpha));
        let dest = format_equations(resolved, factor_mask, |equation, is_alpha| format_factor(equation.dest, is_alpha));
        push_step("Fs", source, factor_mask, |trace| trace.source_factor);
        push_step("Fd", dest, factor_mask, |trace| trace.dest_factor);
        push_step("S*Fs", "source term".into(), factor_mask, |trace| trace.source_term);
        push_step("D*Fd", "destination term".into(), factor_mask, |trace| trace.dest_term);
    }
    let operation = format_equations(resolved, stored_mask, |equation, _| get_op_formula(equation.op).into());
    push_step("result", operation, stored_mask, |trace| trace.result);
    steps
}

/// Joins `format(equation, is_alpha)` for the equations that `channel_mask` includes. Equal texts appear once.
fn format_equations(
    resolved: &ResolvedBlend,
    channel_mask: [bool; 4],
    format: impl Fn(Equation, bool) -> String,
) -> String {
    let (color, alpha) = (format(resolved.blend.color, false), format(resolved.blend.alpha, true));
    match (channel_mask[0], channel_mask[ALPHA]) {
        (true, true) if color != alpha => format!("{color}; alpha: {alpha}"),
        (true, _) => color,
        (false, _) => alpha,
    }
}

fn format_factor(factor: Factor, is_alpha: bool) -> String {
    match factor.formula() {
        FactorFormula::Zero => "0".into(),
        FactorFormula::Saturate if !is_alpha => "min(S.a, 1 - D.a)".into(),
        FactorFormula::One | FactorFormula::Saturate => "1".into(),
        FactorFormula::Of { operand, alpha, inverse } => {
            let symbol = match operand {
                Operand::Source => "S",
                Operand::Source1 => "S1",
                Operand::Destination => "D",
                Operand::Constant => "C",
            };
            format!("{}{symbol}{}", if inverse { "1 - " } else { "" }, if alpha { ".a" } else { "" })
        }
    }
}

const fn get_op_formula(op: BlendOp) -> &'static str {
    match op {
        BlendOp::Add => "S*Fs + D*Fd",
        BlendOp::Subtract => "S*Fs - D*Fd",
        BlendOp::RevSubtract => "D*Fd - S*Fs",
        BlendOp::Min => "min(S, D)",
        BlendOp::Max => "max(S, D)",
    }
}

const fn get_logic_op_formula(op: LogicOp) -> &'static str {
    match op {
        LogicOp::Clear => "0",
        LogicOp::Set => "~0",
        LogicOp::Copy => "S",
        LogicOp::CopyInverted => "~S",
        LogicOp::Noop => "D",
        LogicOp::Invert => "~D",
        LogicOp::And => "S & D",
        LogicOp::Nand => "~(S & D)",
        LogicOp::Or => "S | D",
        LogicOp::Nor => "~(S | D)",
        LogicOp::Xor => "S ^ D",
        LogicOp::Equiv => "~(S ^ D)",
        LogicOp::AndReverse => "S & ~D",
        LogicOp::AndInverted => "~S & D",
        LogicOp::OrReverse => "S | ~D",
        LogicOp::OrInverted => "~S | D",
    }
}
