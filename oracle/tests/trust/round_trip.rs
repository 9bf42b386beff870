//! A value that is read and written unchanged keeps its bits (FS 19.1.2).

use blendcheck_oracle::{
    Api, BlendState, Draw, Encoding, Equation, Format, Job, Profile, Target, judge_outputs, reference,
};

/// Every code of each channel; of an f32, the normal numbers with 16 bits. NaN and SNORM's second -1 are exempt.
fn list_all_codes(format: Format) -> Vec<[u32; 4]> {
    let widest = format.iter_stored_channels().map(|(_, channel)| channel.encoding.bit_count()).max().unwrap().min(16);
    let code = |encoding: Encoding, count: u32| {
        let code = (count << encoding.bit_count().saturating_sub(16)) & encoding.code_mask();
        let value = encoding.decode(code);
        let is_exempt = !value.is_normal() || matches!(encoding, Encoding::Snorm(bits) if code == 1 << (bits - 1));
        if is_exempt { 0 } else { code }
    };
    (0..1 << widest)
        .map(|count| format.channels().map(|held| held.map_or(0, |held| code(held.encoding, count))))
        .collect()
}

#[test]
fn unchanged_values_keep_their_bits_and_nothing_else_is_permitted() {
    for format in Format::BLENDABLE {
        let (api, codes) = (if format.exists_in(Api::D3d12) { Api::D3d12 } else { Api::D3d9 }, list_all_codes(format));
        let zeros = vec![0; codes.len() * format.bytes_per_pixel()];
        let (mut held, mut next) = (zeros.clone(), zeros.clone());
        for (pixel, codes) in codes.iter().enumerate() {
            format.write_codes(&mut held, pixel, *codes);
            format.write_codes(&mut next, pixel, codes.map(|code| code ^ 1));
        }
        let values: Vec<_> = codes.iter().map(|&codes| format.decode(codes)).collect();
        let blending = |equation: Equation| BlendState::blending(api, equation, equation);
        let ways = [
            (BlendState::new(api), values.clone(), zeros.clone()),
            (blending(Equation::DEFAULT), values, zeros),
            (blending("ZERO,ONE,ADD".parse().unwrap()), vec![[0.25; 4]; codes.len()], held.clone()),
        ];
        for (state, source, bytes) in ways {
            let (targets, draws) = (vec![Target { format, bytes }], vec![Draw::new(state, source)]);
            let job = Job { width: codes.len() as u32, height: 1, targets, draws };
            assert!(reference(&job, Profile::D3d12)[0] == held, "{format}: {state:?}");
            let counts = judge_outputs(&job, Profile::D3d12.into(), std::slice::from_ref(&next)).counts;
            assert_eq!((counts.exact, counts.permitted), (0, 0), "{format}: {state:?}");
        }
    }
}
