//! The reference result: the stages, in order, over every draw of a job.
//!
//! Each stage runs over a block of pixels at a time, a plane for each channel, so that its loop vectorises.

use crate::planes::{BLOCK, Plane, Words};
use crate::simd::{for_encoding, run_vectorized};
use crate::{
    ALPHA, BlendOp, Channel, Draw, DrawTrace, FactorFormula, Format, Job, Operand, Profile, ReferenceStages,
    ResolvedBlend, Rgba, Stages, Target,
};

/// Each target's bytes after the job, as `profile`'s specification gives them when followed literally.
///
/// A job with [expected outputs](Job::set_expected_outputs) gives those instead.
pub fn reference(job: &Job, profile: Profile) -> Vec<Vec<u8>> {
    if let Some(expected) = job.get_expected_outputs() {
        return expected.to_vec();
    }
    job.blend_as_flat_jobs(|job| {
        (0..job.targets.len()).map(|target| compute_reference_target(job, profile, target)).collect()
    })
}

pub(crate) fn compute_reference_target(job: &Job, profile: Profile, target: usize) -> Vec<u8> {
    let Target { format, mut bytes } = job.targets[target].clone();
    for draw in &job.draws {
        run_stages(&ReferenceStages(profile), draw, target, format, &mut bytes);
    }
    bytes
}

/// Blends `draw` into `bytes`, the target at index `target` of a [flat](Job::is_flat) job, with the arithmetic of `stages`.
pub fn run_stages(stages: &impl Stages, draw: &Draw, target: usize, format: Format, bytes: &mut [u8]) {
    let coverage = draw.compute_coverage();
    let before = if coverage.is_empty() { Vec::new() } else { bytes.to_vec() };
    Pipeline::new(stages, draw, target, format).run_on_bytes(&mut Block::new(format), 0, bytes);
    let size = format.bytes_per_pixel();
    for ((pixel, before), uncovered) in bytes.chunks_mut(size).zip(before.chunks(size)).zip(coverage) {
        if uncovered.is_some() {
            pixel.copy_from_slice(before);
        }
    }
}

/// Blends the pixel at index `pixel`, which `bytes` holds alone, and returns each stage's intermediate values.
pub(crate) fn trace_pixel(
    stages: &impl Stages,
    draw: &Draw,
    target: usize,
    format: Format,
    pixel: usize,
    bytes: &mut [u8],
) -> DrawTrace {
    let (pipeline, mut block) = (Pipeline::new(stages, draw, target, format), Block::new(format));
    let dest_codes = format.read_codes(bytes, 0);
    pipeline.run_on_bytes(&mut block, pixel, bytes);
    let uncovered = draw.compute_coverage().get(pixel).copied().flatten();
    if uncovered.is_some() {
        format.write_codes(bytes, 0, dest_codes);
    }
    let first = |planes: &[Plane; 4]| planes.each_ref().map(|plane| plane[0]);
    let operand = |operand: Operand| first(&block.operands[operand as usize]);
    let [source_factor, dest_factor] = block.factors.each_ref().map(first);
    let term = |values: Rgba, factors: Rgba| {
        std::array::from_fn(|position| stages.multiply_by_factor(values[position], factors[position]))
    };
    DrawTrace {
        resolved: pipeline.resolved,
        uncovered,
        raw_source: draw.sources[target][pixel],
        raw_source1: draw.source1.get(pixel).copied(),
        raw_constant: draw.constant,
        dest_codes,
        dest: operand(Operand::Destination),
        source: operand(Operand::Source),
        source1: operand(Operand::Source1),
        constant: operand(Operand::Constant),
        source_factor,
        dest_factor,
        source_term: term(operand(Operand::Source), source_factor),
        dest_term: term(operand(Operand::Destination), dest_factor),
        result: first(&block.result),
        codes: format.read_codes(bytes, 0),
    }
}

/// Every intermediate value of a block of pixels.
struct Block {
    words: Words,
    /// The operand values, indexed by operand, then channel.
    operands: [[Plane; 4]; 4],
    /// The source and destination factors, each indexed by channel.
    factors: [[Plane; 4]; 2],
    result: [Plane; 4],
}

impl Block {
    #[inline(always)]
    const fn new(format: Format) -> Self {
        const ZEROS: [Plane; 4] = [[0.0; BLOCK]; 4];
        Self { words: Words::new(format.bytes_per_pixel()), operands: [ZEROS; 4], factors: [ZEROS; 2], result: ZEROS }
    }
}

/// One draw on one target.
struct Pipeline<'a, S> {
    stages: &'a S,
    draw: &'a Draw,
    source: &'a [Rgba],
    resolved: ResolvedBlend,
    range: Option<(f32, f32)>,
}

impl<'a, S: Stages> Pipeline<'a, S> {
    fn new(stages: &'a S, draw: &'a Draw, target: usize, format: Format) -> Self {
        let resolved = draw.state.resolve_target(target, format);
        Self { stages, draw, source: &draw.sources[target], resolved, range: format.clamp_range() }
    }

    /// Blends into `bytes`, which hold the pixels from index `first` on.
    fn run_on_bytes(&self, block: &mut Block, first: usize, bytes: &mut [u8]) {
        if self.resolved.format.is_integer() {
            return self.store_integers(first, bytes);
        }
        for (plane, value) in block.operands[Operand::Constant as usize].iter_mut().zip(self.draw.constant) {
            plane.fill(self.stages.clamp_operand(Operand::Constant, self.range, value));
        }
        let size = self.resolved.format.bytes_per_pixel();
        for (first, bytes) in (first..).step_by(BLOCK).zip(bytes.chunks_mut(BLOCK * size)) {
            run_vectorized(
                #[inline(always)]
                || self.blend_block(block, first, bytes.len() / size, bytes),
            );
        }
    }

    fn store_integers(&self, first: usize, bytes: &mut [u8]) {
        let ResolvedBlend { format, blend } = self.resolved;
        for (pixel, source) in bytes.chunks_mut(format.bytes_per_pixel()).zip(&self.source[first..]) {
            for (index, channel) in format.iter_stored_channels().filter(|(index, _)| blend.write_mask.writes(*index)) {
                let (source, dest) = (source[index].to_bits(), channel.read_code(pixel));
                channel.write_code(pixel, self.stages.combine_integer(channel, blend.logic_op, source, dest));
            }
        }
    }

    #[inline(always)]
    fn blend_block(&self, block: &mut Block, first: usize, len: usize, bytes: &mut [u8]) {
        let Block { words, operands, factors, result } = block;
        words.unpack_pixels(bytes);
        self.load_destination(words, &mut operands[Operand::Destination as usize]);
        self.clamp_source(Operand::Source, &self.source[first..][..len], operands);
        self.clamp_source(Operand::Source1, self.draw.source1.get(first..first + len).unwrap_or_default(), operands);
        for (index, channel) in self.resolved.format.channels().into_iter().enumerate() {
            let Some(channel) = channel else { continue };
            let equation = self.resolved.get_equation(index);
            for (factor, planes) in [equation.src, equation.dest].into_iter().zip(&mut *factors) {
                self.compute_factors(factor.formula(), index, operands, &mut planes[index][..len]);
            }
            let source = (&operands[Operand::Source as usize][index], &factors[0][index]);
            let dest = (&operands[Operand::Destination as usize][index], &factors[1][index]);
            if self.resolved.blend.enable {
                self.combine_terms(equation.op, source, dest, &mut result[index][..len]);
            } else {
                result[index] = *source.0;
            }
            // 6. Masked channels keep their bits (FS 17.15).
            if self.resolved.blend.write_mask.writes(index) {
                self.store_channel(channel, &result[index], words);
            }
        }
        words.pack_pixels(bytes);
    }

    /// 1. Load.
    #[inline(always)]
    fn load_destination(&self, words: &Words, dest: &mut [Plane; 4]) {
        let (stages, format) = (self.stages, self.resolved.format);
        for (plane, channel) in dest.iter_mut().zip(format.channels()) {
            let Some(Channel { offset, encoding }) = channel else { continue };
            for_encoding!(encoding => {
                let channel = Channel { offset, encoding };
                map_into(plane, words.iter_codes(channel), #[inline(always)] |code| stages.load_channel(channel, code));
            });
        }
        match (format.channels()[ALPHA], format.padding()) {
            (Some(_), _) => {}
            (None, Some(padding)) => map_into(&mut dest[ALPHA], words.iter_codes(padding), |bits| {
                stages.load_absent_alpha(format, Some(bits))
            }),
            (None, None) => dest[ALPHA].fill(stages.load_absent_alpha(format, None)),
        }
    }

    /// 2. Clamp.
    #[inline(always)]
    fn clamp_source(&self, operand: Operand, pixels: &[Rgba], operands: &mut [[Plane; 4]; 4]) {
        let (stages, planes) = (self.stages, &mut operands[operand as usize]);
        match self.range {
            Some(range) => transpose_pixels(planes, pixels, |value| stages.clamp_operand(operand, Some(range), value)),
            None => transpose_pixels(planes, pixels, |value| stages.clamp_operand(operand, None, value)),
        }
    }

    /// 3. A factor of the channel at `index` (FS 17.1).
    #[inline(always)]
    fn compute_factors(&self, formula: FactorFormula, index: usize, operands: &[[Plane; 4]; 4], out: &mut [f32]) {
        let stages = self.stages;
        let values = |operand: Operand, index: usize| operands[operand as usize][index].iter().copied();
        match formula {
            FactorFormula::Zero => out.fill(0.0),
            FactorFormula::One => out.fill(1.0),
            FactorFormula::Saturate if index == ALPHA => out.fill(1.0),
            FactorFormula::Saturate => {
                let alphas = values(Operand::Source, ALPHA).zip(values(Operand::Destination, ALPHA));
                map_into(out, alphas, |(source, dest)| stages.compute_saturate_factor(source, dest));
            }
            FactorFormula::Of { operand, alpha, inverse } => {
                let values = values(operand, if alpha { ALPHA } else { index });
                if inverse {
                    map_into(out, values, |value| stages.compute_complement(value))
                } else {
                    map_into(out, values, |value| value)
                }
            }
        }
        let range = self.range;
        for value in out {
            *value = stages.clamp_factor(range, *value);
        }
    }

    /// 4. Combine `(values, factors)` pairs.
    #[inline(always)]
    fn combine_terms(&self, op: BlendOp, source: (&Plane, &Plane), dest: (&Plane, &Plane), out: &mut [f32]) {
        let stages = self.stages;
        macro_rules! each_op {
            ($($op:path),*) => {
                match op {$(
                    $op => map_into(out, 0..BLOCK, #[inline(always)] |position| {
                        stages.combine_terms($op, (source.0[position], source.1[position]), (dest.0[position], dest.1[position]))
                    }),
                )*}
            };
        }
        each_op!(BlendOp::Add, BlendOp::Subtract, BlendOp::RevSubtract, BlendOp::Min, BlendOp::Max);
    }

    /// 5. Store.
    #[inline(always)]
    fn store_channel(&self, Channel { offset, encoding }: Channel, values: &Plane, words: &mut Words) {
        let stages = self.stages;
        for_encoding!(encoding => {
            let channel = Channel { offset, encoding };
            words.set_codes(channel, values, #[inline(always)] |value| stages.store_channel(channel, value));
        });
    }
}

#[inline(always)]
fn map_into<T>(out: &mut [f32], inputs: impl Iterator<Item = T>, stage: impl Fn(T) -> f32) {
    for (out, input) in out.iter_mut().zip(inputs) {
        *out = stage(input);
    }
}

#[inline(always)]
fn transpose_pixels(planes: &mut [Plane; 4], pixels: &[Rgba], stage: impl Fn(f32) -> f32) {
    for (position, pixel) in (0..BLOCK).zip(pixels) {
        for (plane, &value) in planes.iter_mut().zip(pixel) {
            plane[position] = stage(value);
        }
    }
}
