//! Selects fallback equations for a runner that does not support the probe's preferred ones.

use std::cmp::Reverse;

use blendcheck_oracle::{Api, BlendOp, BlendState, Draw, Equation, Factor, Format};
use blendcheck_runners::Capabilities;
use itertools::{Itertools, iproduct};

use crate::results::build_single_draw_job;

const MAX_SUBSTITUTE_COUNT: usize = 4;

/// Lists the supported single-source states on `format` that exercise the most arithmetic, the best first.
pub(super) fn list_substitute_states(capabilities: &Capabilities, api: Api, format: Format) -> Vec<BlendState> {
    let pairs = capabilities.equations.clone().unwrap_or_else(|| {
        let equations = iproduct!(&capabilities.src_factors, &capabilities.dest_factors, &capabilities.ops);
        let create_pair = |(&src, &dest, &op): (&Factor, &Factor, &BlendOp)| {
            (Equation::new(src, dest, op), Equation::new(src.to_alpha_factor(), dest.to_alpha_factor(), op))
        };
        equations.map(create_pair).collect()
    });
    let is_usable = |state: &BlendState| {
        let job = build_single_draw_job(format, &[[0; 4]], Draw::new(*state, vec![[0.0; 4]]));
        let is_defined = |(index, _)| state.find_undefined_reason(0, format, index).is_none();
        !state.is_dual_source()
            && job.check_states().is_ok()
            && format.iter_stored_channels().all(is_defined)
            && capabilities.find_missing_capability(&job).is_none()
    };
    let ranked = pairs.into_iter().unique().sorted_by_key(|&(color, _)| Reverse(rank_equation(color, format)));
    let states = ranked.map(|(color, alpha)| BlendState::blending(api, color, alpha));
    states.filter(is_usable).take(MAX_SUBSTITUTE_COUNT).collect()
}

/// Ranks `equation` by its number of multiplications, then by being a sum, which cannot cancel, and then by its terms.
fn rank_equation(Equation { src, dest, op }: Equation, format: Format) -> (usize, bool, usize) {
    if !op.uses_factors() {
        return (0, false, 0);
    }
    // Without stored alpha, the destination's is 1.
    let is_constant = |factor| match factor {
        Factor::DestAlpha | Factor::InvDestAlpha => format.channels()[blendcheck_oracle::ALPHA].is_none(),
        _ => matches!(factor, Factor::Zero | Factor::One),
    };
    let product_count = [src, dest].into_iter().filter(|&factor| !is_constant(factor)).count();
    (product_count, op == BlendOp::Add, [src, dest].into_iter().filter(|&factor| factor != Factor::Zero).count())
}
