//! The loops for 8-bit UNORM surfaces and sources, in integers.
//!
//! With every operand some `k / 255`, the exact result is at least 1/510 of a code from a tie, far more than f32's
//! rounding moves it. So the reference is `round((s * fs ± d * fd) / 255)`, clamped.

mod lanes;
mod wide;

use fearless_simd::{dispatch, prelude::*};

use crate::SimdLevel;
use crate::float::{load_vector, store_vector};
use crate::plan::{BlendPlan, Input};
use crate::rows::{ChunkLayout, Region};
use crate::swizzle::{has_byte_shuffle, repeat_block};
use lanes::{ByteFactors, BytePlan};
use wide::{Wide, WideningShuffle, divide_by_255, multiply_widening, widen_bytes};

/// The input that a term's factor reads, as a const parameter of [`AddFormula`].
const ONE: u8 = 0;
const SOURCE: u8 = 1;
const DEST: u8 = 2;
const MULTIPLE_INPUTS: u8 = 3;

/// Blends `region`. Returns false if the formats, constants or SIMD level do not permit integer arithmetic.
pub(crate) fn try_blend(level: SimdLevel, plan: &BlendPlan, region: &mut Region<'_>) -> bool {
    let is_supported = has_byte_shuffle(level.0) && region.sources.iter().all(|source| source.format == plan.format);
    let Some(byte_plan) = is_supported.then(|| BytePlan::new(plan)).flatten() else { return false };
    let run = match byte_plan.factors.each_ref().map(classify_factor) {
        _ if !byte_plan.is_add_only() => blend_with_any_op,
        [ONE, ONE] => blend_with_add::<ONE, ONE>,
        [ONE, SOURCE] => blend_with_add::<ONE, SOURCE>,
        [DEST, ONE] => blend_with_add::<DEST, ONE>,
        [SOURCE, ONE | SOURCE] => blend_with_add::<SOURCE, SOURCE>,
        [ONE | SOURCE, DEST] => blend_with_add::<SOURCE, DEST>,
        [DEST, SOURCE] => blend_with_add::<DEST, SOURCE>,
        [DEST, DEST] => blend_with_add::<DEST, DEST>,
        _ => blend_with_any_op,
    };
    run(level, &byte_plan, region);
    true
}

fn classify_factor(factors: &ByteFactors) -> u8 {
    match [Input::Source, Input::Dest, Input::Source1, Input::Saturate].map(|input| factors.reads_input(input)) {
        [false, false, false, false] if factors.xor_mask == [255; 16] => ONE,
        [_, false, false, false] => SOURCE,
        [false, true, false, false] => DEST,
        _ => MULTIPLE_INPUTS,
    }
}

fn blend_with_add<const FIRST: u8, const SECOND: u8>(level: SimdLevel, byte_plan: &BytePlan, region: &mut Region<'_>) {
    dispatch!(level.0, simd => for_each_vector(simd, region, AddFormula::<_, FIRST, SECOND>::new(simd, byte_plan)));
}

fn blend_with_any_op(level: SimdLevel, byte_plan: &BytePlan, region: &mut Region<'_>) {
    dispatch!(level.0, simd => for_each_vector(simd, region, GeneralFormula::new(simd, byte_plan)));
}

trait Formula<S: Simd> {
    fn blend_vector(&self, simd: S, source: S::u8s, source1: S::u8s, dest: S::u8s) -> S::u8s;
}

#[inline(always)]
fn for_each_vector<S: Simd>(simd: S, region: &mut Region<'_>, formula: impl Formula<S>) {
    // The caller checked this. The assertion lets the compiler remove the loop at levels without a byte shuffle.
    assert!(has_byte_shuffle(simd.level()));
    let (step, size) = (S::u8s::LEN, 2 * S::u8s::LEN);
    region.for_each_run(
        ChunkLayout { pixel_count: size, dest_size: 1, source_sizes: [1; 2] },
        #[inline(always)]
        |dest, [source, source1]| {
            let sources = source.chunks_exact(size).zip(source1.chunks_exact(size));
            for (dest, (source, source1)) in dest.chunks_exact_mut(size).zip(sources) {
                for offset in [0, step] {
                    let (source, source1) =
                        (load_vector(simd, &source[offset..]), load_vector(simd, &source1[offset..]));
                    store_vector::<S, _>(
                        formula.blend_vector(simd, source, source1, load_vector(simd, &dest[offset..])),
                        &mut dest[offset..],
                    );
                }
            }
        },
    );
}

/// ADD, where each factor is 1 or comes from a single input.
struct AddFormula<S: Simd, const FIRST: u8, const SECOND: u8> {
    shuffle_indices: [WideningShuffle<S>; 2],
    /// Pixels repeat within eight bytes, so both halves of a block share these.
    xor_mask: [S::u16s; 2],
}

impl<S: Simd, const FIRST: u8, const SECOND: u8> AddFormula<S, FIRST, SECOND> {
    #[inline(always)]
    fn new(simd: S, byte_plan: &BytePlan) -> Self {
        let [first, second] = &byte_plan.factors;
        let input = |factor_class| if factor_class == DEST { Input::Dest } else { Input::Source } as usize;
        Self {
            shuffle_indices: [
                WideningShuffle::from_indices(simd, first.shuffle_indices[input(FIRST)]),
                WideningShuffle::from_indices(simd, second.shuffle_indices[input(SECOND)]),
            ],
            xor_mask: [
                widen_bytes(simd, repeat_block(simd, first.xor_mask))[0],
                widen_bytes(simd, repeat_block(simd, second.xor_mask))[0],
            ],
        }
    }

    #[inline(always)]
    fn compute_factors(&self, term: usize, bytes: S::u8s) -> Wide<S> {
        let selected = self.shuffle_indices[term].apply(bytes);
        [selected[0] ^ self.xor_mask[term], selected[1] ^ self.xor_mask[term]]
    }
}

impl<S: Simd, const FIRST: u8, const SECOND: u8> Formula<S> for AddFormula<S, FIRST, SECOND> {
    #[inline(always)]
    fn blend_vector(&self, simd: S, source: S::u8s, _: S::u8s, dest: S::u8s) -> S::u8s {
        let first = multiply_widening(simd, source, self.compute_factors(0, if FIRST == DEST { dest } else { source }));
        let second = multiply_widening(simd, dest, self.compute_factors(1, if SECOND == DEST { dest } else { source }));
        // A term with factor ONE is an integer number of codes, so adding it after the rounding is exact.
        match (FIRST, SECOND) {
            (ONE, ONE) => source.saturating_add(dest),
            (ONE, _) => source.saturating_add(divide_by_255(simd, second)),
            (_, ONE) => dest.saturating_add(divide_by_255(simd, first)),
            _ => divide_by_255(simd, [first[0].saturating_add(second[0]), first[1].saturating_add(second[1])]),
        }
    }
}

/// The general formula, for every op and factor.
struct GeneralFormula<S: Simd> {
    /// Indexed by term and [`Input`].
    shuffle_indices: [[S::u8s; 4]; 2],
    xor_mask: [S::u8s; 2],
    /// All ones where the source's term is subtracted, and where the destination's is.
    negate: [S::u16s; 2],
    min: S::u8s,
    max: S::u8s,
}

impl<S: Simd> GeneralFormula<S> {
    #[inline(always)]
    fn new(simd: S, byte_plan: &BytePlan) -> Self {
        let zero = S::u8s::splat(simd, 0);
        let (min, max) = (repeat_block(simd, byte_plan.min), repeat_block(simd, byte_plan.max));
        let mut new =
            Self { shuffle_indices: [[zero; 4]; 2], xor_mask: [zero; 2], negate: [zero.bitcast(); 2], min, max };
        for (term, factors) in byte_plan.factors.iter().enumerate() {
            for (shuffle_indices, block) in new.shuffle_indices[term].iter_mut().zip(factors.shuffle_indices) {
                *shuffle_indices = repeat_block(simd, block);
            }
            new.xor_mask[term] = repeat_block(simd, factors.xor_mask);
            // Multiplying by 257 extends the byte mask 0x00ff to 0xffff.
            new.negate[term] = widen_bytes(simd, repeat_block(simd, byte_plan.negate[term]))[0] * 257;
        }
        new
    }

    #[inline(always)]
    fn compute_product(&self, simd: S, term: usize, value: S::u8s, inputs: [S::u8s; 4]) -> Wide<S> {
        let mut factors = self.xor_mask[term];
        for (input, shuffle_indices) in inputs.into_iter().zip(self.shuffle_indices[term]) {
            // At most one input selects a byte for each lane. The others yield 0, so XOR combines them.
            factors ^= input.swizzle_dyn_within_blocks(shuffle_indices);
        }
        multiply_widening(simd, value, widen_bytes(simd, factors))
    }

    /// Adds the terms, or subtracts one of them: the saturating difference `a - b` equals `!(!a + b)` with a saturating
    /// addition, so XOR with the `negate` masks selects the op without a branch.
    #[inline(always)]
    fn combine_terms(&self, source: S::u16s, dest: S::u16s) -> S::u16s {
        (source ^ self.negate[1]).saturating_add(dest ^ self.negate[0]) ^ (self.negate[0] | self.negate[1])
    }
}

impl<S: Simd> Formula<S> for GeneralFormula<S> {
    #[inline(always)]
    fn blend_vector(&self, simd: S, source: S::u8s, source1: S::u8s, dest: S::u8s) -> S::u8s {
        // In the order of `Input`. `!dest` is 1 - D, so the last one is SRC_ALPHA_SAT in the alpha bytes.
        let inputs = [source, source1, dest, source.min(!dest)];
        let (first, second) =
            (self.compute_product(simd, 0, source, inputs), self.compute_product(simd, 1, dest, inputs));
        let sum =
            divide_by_255(simd, [self.combine_terms(first[0], second[0]), self.combine_terms(first[1], second[1])]);
        // `sum` is 0 in the MIN and MAX bytes, so OR merges the three results.
        sum | source.min(dest) & self.min | source.max(dest) & self.max
    }
}
