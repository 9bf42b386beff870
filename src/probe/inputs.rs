//! Generates inputs for which blenders of different precision give different codes.

use blendcheck_oracle::{Encoding, srgb_to_linear};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::context::InputPair;

const PAIR_COUNT: u64 = 768;

/// Returns a pseudorandom number in [0, 1) that depends only on `index` and `seed`.
fn hash_to_unit_interval(index: u64, seed: &str) -> f64 {
    (xxh3_64_with_seed(seed.as_bytes(), index) >> 11) as f64 / (1_u64 << 53) as f64
}

fn quantize_value(encoding: Encoding, value: f64) -> f64 {
    encoding.decode(encoding.encode(value as f32)).into()
}

/// Generates sources and destinations that are uniform in [0, 1].
pub(super) fn generate_in_range_pairs(encoding: Encoding) -> Vec<InputPair> {
    (0..PAIR_COUNT)
        .map(|index| {
            (
                hash_to_unit_interval(index, "source") as f32,
                quantize_value(encoding, hash_to_unit_interval(index, "dest")) as f32,
            )
        })
        .collect()
}

/// Generates a result below `max_value` that is next to a rounding boundary: a code, or the midpoint of two codes. Its
/// distance from the boundary is log-uniform, so an error of any magnitude changes the code of some results.
fn generate_boundary_result(encoding: Encoding, index: u64, max_value: f64) -> f64 {
    // Half of the results are scaled down, to where a float is more precise than any fixed-point format.
    let scale = if index.is_multiple_of(2) { 1.0 } else { (-9.0 * hash_to_unit_interval(index, "depth")).exp2() };
    let code = encoding
        .encode((max_value * scale * (0.02 + 0.98 * hash_to_unit_interval(index, "code"))) as f32)
        .saturating_sub(1);
    let fraction = if index.is_multiple_of(3) { 1.0 } else { 0.5 };
    let (low, high) = (f64::from(encoding.decode(code)), f64::from(encoding.decode(code + 1)));
    let boundary = match encoding {
        Encoding::Srgb8 => srgb_to_linear((f64::from(code) + fraction) / 255.0),
        _ => low + (high - low) * fraction,
    };
    // An exact tie is representable in f32 only for a float encoding. Other results keep a minimum offset, below which
    // the rounding of the device's multiplication by 2^n - 1 would determine the code.
    let is_tie = encoding.is_float() && index % 8 == 1;
    let min_offset = boundary * (-20.0_f64).exp2();
    let offset = if is_tie {
        0.0
    } else {
        min_offset * ((high - low) / 2.0 / min_offset).powf(hash_to_unit_interval(index, "offset"))
    };
    if hash_to_unit_interval(index, "side") < 0.5 { boundary - offset } else { boundary + offset }
}

/// Generates pairs whose exact result is next to a rounding boundary. `choose_dest` maps that result and a random number
/// in [0, 1) to a destination, and `solve_source` maps the result and the destination to the source.
fn generate_boundary_pairs(
    encoding: Encoding,
    choose_dest: fn(f64, f64) -> f64,
    solve_source: impl Fn(f64, f64) -> f64,
) -> Vec<InputPair> {
    let mut pairs = Vec::new();
    for index in 0..PAIR_COUNT {
        let result = generate_boundary_result(encoding, index, 0.9);
        let dest = quantize_value(encoding, choose_dest(result, hash_to_unit_interval(index, "dest")));
        pairs.push((solve_source(result, dest).clamp(0.0, 1.0) as f32, dest as f32));
    }
    pairs
}

/// Generates inputs for blending off.
pub(super) fn generate_conversion_pairs(encoding: Encoding) -> Vec<InputPair> {
    generate_boundary_pairs(encoding, |_, random| random, |result, _| result)
}

/// Generates inputs for `S·D`.
pub(super) fn generate_product_pairs(encoding: Encoding) -> Vec<InputPair> {
    generate_boundary_pairs(
        encoding,
        |result, random| 1.0 - (1.0 - result) * random * 0.8,
        |result, dest| result / dest,
    )
}

/// Generates inputs for `S + D`.
pub(super) fn generate_sum_pairs(encoding: Encoding) -> Vec<InputPair> {
    generate_boundary_pairs(encoding, |result, random| result * random, |result, dest| result - dest)
}

/// Generates inputs for `S·S - D·constant`. On a float target the products nearly cancel, which exposes their rounding.
pub(super) fn generate_difference_pairs(encoding: Encoding, constant: f32) -> Vec<InputPair> {
    let solve_source = |result: f64, dest: f64| (result + dest * f64::from(constant)).sqrt();
    if encoding.is_fixed_point() {
        return generate_boundary_pairs(encoding, |result, random| (1.0 - result) * random, solve_source);
    }
    let generate_pair = |index| {
        let dest = quantize_value(encoding, 4096.0 * (1.0 + 3.0 * hash_to_unit_interval(index, "dest")));
        (solve_source(dest * (-20.0 * hash_to_unit_interval(index, "depth")).exp2(), dest) as f32, dest as f32)
    };
    (0..PAIR_COUNT).map(generate_pair).collect()
}
