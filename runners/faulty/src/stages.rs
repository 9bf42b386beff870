//! The oracle's stages, overridden by a model's numeric choices and hooks.

use blendcheck_oracle::{
    BlendOp, Channel, Encoding, Equation, Format, LogicOp, Operand, Profile, ReferenceStages, ResolvedBlend, Stages,
    TargetBlend,
};
use half::f16;

use crate::arithmetic::{Arithmetic, Grid, REFERENCE, Term, resolve_precision};
use crate::hook::{Hook, IntegerOperands, Terms};
use crate::{Evaluation, Numerics, ZeroProduct};

/// The stages of one draw on one target.
pub(crate) struct ModelStages {
    arithmetic: Arithmetic,
    hooks: Vec<Hook>,
    pub format: Format,
    blend: TargetBlend,
    source: Grid,
    /// The equation being run, and whether it is alpha's. Meaningful where [`Self::reads_equation`].
    pub equation: (Equation, bool),
}

impl ModelStages {
    pub(crate) fn new(numerics: Numerics, hooks: Vec<Hook>, ResolvedBlend { format, blend }: ResolvedBlend) -> Self {
        let build_grid = |precision| if blend.enable { Grid::new(precision, format) } else { Grid::F32 };
        let (working, source) = (build_grid(numerics.precision), build_grid(numerics.source_precision));
        Self {
            arithmetic: Arithmetic { numerics, working },
            hooks,
            format,
            blend,
            source,
            equation: (Equation::DEFAULT, false),
        }
    }

    /// Whether the result depends on which factors are in use, beyond their values.
    pub(crate) fn reads_equation(&self) -> bool {
        self.arithmetic.numerics.evaluation == Evaluation::Factored
            || self.arithmetic.numerics.zero_product == ZeroProduct::ZeroFactorSkipped
            || self.hooks.iter().any(|hook| matches!(hook, Hook::Terms(_) | Hook::Combine(_)))
    }

    /// The result of the last hook for which `call` returns `Some`.
    fn call_hooks<T>(&self, call: impl Fn(Hook) -> Option<T>) -> Option<T> {
        self.hooks.iter().rev().copied().find_map(call)
    }

    /// Zero, if `value` is a denormal of `encoding` that this blender flushes.
    fn flush_narrow_denormal(&self, encoding: Encoding, value: f32) -> Option<f32> {
        let flushes = self.arithmetic.numerics.flush_narrow_denormals && is_narrow_float(encoding);
        (flushes && value.abs() < f16::MIN_POSITIVE.to_f32()).then(|| 0.0_f32.copysign(value))
    }
}

/// The stages outside the blend itself. Each gives `None` where it is the reference's.
impl ModelStages {
    /// False if every method below always gives `None`.
    pub(crate) fn has_overrides(&self) -> bool {
        let Numerics {
            source_precision, evaluation, keep_f32_denormals, zero_product, min_max_nan, clamp_factors, ..
        } = self.arithmetic.numerics;
        let only_in_blend = Numerics {
            source_precision,
            evaluation,
            keep_f32_denormals,
            zero_product,
            min_max_nan,
            clamp_factors,
            ..Numerics::REFERENCE
        };
        let is_in_blend = |hook: &Hook| matches!(hook, Hook::Saturate(_) | Hook::Terms(_) | Hook::Combine(_));
        !self.format.is_integer() && (self.arithmetic.numerics != only_in_blend || !self.hooks.iter().all(is_in_blend))
    }

    pub(crate) fn get_working_encoding(&self) -> Option<Encoding> {
        resolve_precision(self.arithmetic.numerics.precision, self.format)
    }

    pub(crate) fn override_load(&self, channel: Channel, code: u32) -> Option<f32> {
        let hooked =
            self.call_hooks(|hook| if let Hook::Load(load) = hook { load(self.format, channel, code) } else { None });
        hooked.or_else(|| self.flush_narrow_denormal(channel.encoding, REFERENCE.load_channel(channel, code)))
    }

    pub(crate) fn override_absent_alpha(&self) -> Option<f32> {
        self.call_hooks(|hook| if let Hook::AbsentAlpha(load) = hook { load(self.format) } else { None })
    }

    pub(crate) fn override_clamp(&self, operand: Operand, value: f32) -> Option<f32> {
        let clamps = if operand == Operand::Constant {
            self.arithmetic.numerics.clamp_constant
        } else {
            self.arithmetic.numerics.clamp_source
        };
        let hooked = self
            .call_hooks(|hook| if let Hook::Clamp(clamp) = hook { clamp(self.format, operand, value) } else { None });
        hooked.or((!clamps).then_some(value))
    }

    fn override_store(&self, channel: Channel, value: f32) -> Option<u32> {
        let Numerics { fixed_store, float_store, overflow_to_infinity, .. } = self.arithmetic.numerics;
        let encoding = channel.encoding;
        let flushed = self.flush_narrow_denormal(encoding, value);
        let value = flushed.unwrap_or(value);
        let hooked = self
            .call_hooks(|hook| if let Hook::Store(store) = hook { store(self.format, channel, value) } else { None });
        let converts_otherwise = float_store != Numerics::REFERENCE.float_store || overflow_to_infinity;
        hooked.or_else(|| match encoding.clamp_range() {
            Some(_) if fixed_store != Numerics::REFERENCE.fixed_store => {
                Some(fixed_store.encode(encoding, value, false))
            }
            None if is_narrow_float(encoding) && (converts_otherwise || flushed.is_some()) => {
                Some(float_store.encode(encoding, value, overflow_to_infinity))
            }
            _ => None,
        })
    }

    /// The least and greatest code for `value`, which differ only if the store depends on the host.
    pub(crate) fn override_store_range(&self, channel: Channel, value: f32) -> Option<[u32; 2]> {
        let hooked = self.call_hooks(|hook| match hook {
            Hook::StoreRange(store) => store(self.format, channel, value),
            Hook::Store(store) => store(self.format, channel, value).map(|code| [code; 2]),
            _ => None,
        });
        hooked.or_else(|| self.override_store(channel, value).map(|code| [code; 2]))
    }
}

fn is_narrow_float(encoding: Encoding) -> bool {
    encoding.is_float() && encoding != Encoding::Float32
}

impl Stages for ModelStages {
    fn load_channel(&self, channel: Channel, code: u32) -> f32 {
        let value = self.override_load(channel, code).or_else(|| {
            self.call_hooks(
                |hook| if let Hook::RoundLoad(load) = hook { load(self.format, channel, code) } else { None },
            )
        });
        self.arithmetic.working.convert(value.unwrap_or_else(|| REFERENCE.load_channel(channel, code)))
    }

    fn load_absent_alpha(&self, format: Format, padding: Option<u32>) -> f32 {
        self.arithmetic
            .working
            .convert(self.override_absent_alpha().unwrap_or_else(|| REFERENCE.load_absent_alpha(format, padding)))
    }

    fn clamp_operand(&self, operand: Operand, range: Option<(f32, f32)>, value: f32) -> f32 {
        let first_grid = if operand == Operand::Constant { Grid::F32 } else { self.source };
        let value =
            self.override_clamp(operand, value).unwrap_or_else(|| REFERENCE.clamp_operand(operand, range, value));
        self.arithmetic.working.convert(first_grid.convert(value))
    }

    fn compute_complement(&self, value: f32) -> f32 {
        self.arithmetic.working.convert(REFERENCE.compute_complement(value))
    }

    fn compute_saturate_factor(&self, source_alpha: f32, dest_alpha: f32) -> f32 {
        let hooked = self.call_hooks(|hook| if let Hook::Saturate(saturate) = hook { Some(saturate) } else { None });
        self.arithmetic.working.convert(hooked.map_or_else(
            || REFERENCE.compute_saturate_factor(source_alpha, dest_alpha),
            |saturate| saturate(source_alpha, dest_alpha),
        ))
    }

    fn clamp_factor(&self, range: Option<(f32, f32)>, value: f32) -> f32 {
        if self.arithmetic.numerics.clamp_factors {
            ReferenceStages(Profile::Vulkan).clamp_factor(range, value)
        } else {
            value
        }
    }

    fn multiply_by_factor(&self, value: f32, factor: f32) -> f32 {
        self.arithmetic.round_product(value, factor)
    }

    fn combine_terms(&self, op: BlendOp, source: Term, dest: Term) -> f32 {
        let (equation, is_alpha) = self.equation;
        let equation = Equation { op, ..equation };
        let mut terms = Terms { format: self.format, blend: self.blend, is_alpha, equation, source, dest };
        for hook in &self.hooks {
            if let Hook::Terms(edit) = hook {
                edit(&mut terms);
            }
        }
        let hooked =
            self.call_hooks(
                |hook| if let Hook::Combine(combine) = hook { combine(&self.arithmetic, &terms) } else { None },
            );
        if let Some(result) = hooked {
            return result;
        }
        let Terms { equation, source, dest, .. } = terms;
        // A subtraction keeps the sign of a NaN operand.
        let negate_term = |(value, factor): Term| (if value.is_nan() { value } else { -value }, factor);
        match equation.op {
            BlendOp::Add => self.arithmetic.sum_terms(equation, source, dest),
            BlendOp::Subtract => self.arithmetic.sum_terms(equation, source, negate_term(dest)),
            BlendOp::RevSubtract => self.arithmetic.sum_terms(equation, negate_term(source), dest),
            BlendOp::Min | BlendOp::Max => self.arithmetic.select_min_or_max(equation.op, source.0, dest.0),
        }
    }

    fn combine_integer(&self, channel: Channel, logic_op: Option<LogicOp>, source: u32, dest: u32) -> u32 {
        let hooked = self.call_hooks(|hook| match hook {
            Hook::IntegerStore(store) if logic_op.is_none() => Some(store(channel, source)),
            Hook::Integer(combine) => combine(IntegerOperands { channel, logic_op, source, dest }),
            _ => None,
        });
        hooked.unwrap_or_else(|| REFERENCE.combine_integer(channel, logic_op, source, dest))
            & channel.encoding.code_mask()
    }

    fn store_channel(&self, channel: Channel, value: f32) -> u32 {
        self.override_store(channel, value).unwrap_or_else(|| REFERENCE.store_channel(channel, value))
    }
}
