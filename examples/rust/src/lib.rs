//! A vendor's blender: Porter-Duff operators on 8-bit RGBA. It does not depend on blendcheck.

/// The factor that a source or destination colour is multiplied by.
#[derive(Clone, Copy)]
pub enum Coverage {
    Zero,
    One,
    SourceAlpha,
    InverseSourceAlpha,
    DestAlpha,
    InverseDestAlpha,
}

/// Computes one channel of `source × weights[0] + dest × weights[1]`.
pub fn composite(source: [u8; 4], dest: [u8; 4], channel: usize, weights: [Coverage; 2]) -> u8 {
    let [source_weight, dest_weight] = weights.map(|weight| match weight {
        Coverage::Zero => 0,
        Coverage::One => 255,
        Coverage::SourceAlpha => source[3],
        Coverage::InverseSourceAlpha => !source[3],
        Coverage::DestAlpha => dest[3],
        Coverage::InverseDestAlpha => !dest[3],
    });
    let product = |value: u8, weight: u8| u32::from(value) * u32::from(weight);
    let sum = product(source[channel], source_weight) + product(dest[channel], dest_weight);
    ((sum + 127) / 255).min(255) as u8
}
