//! Converts a draw's blend state to render states, without normalising it.

use blendcheck_oracle::{BlendState, Format, Rgba};
use windows::Win32::Graphics::Direct3D9::*;

/// Lists every render state that affects blending except D3DRS_BLENDFACTOR, with its value for `state`.
pub(crate) fn list_render_states(state: &BlendState) -> [(D3DRENDERSTATETYPE, u32); 14] {
    let first = state.targets[0];
    let mask = |target: usize| state.targets[target].write_mask.bits().into();
    [
        (D3DRS_ALPHABLENDENABLE, first.enable.into()),
        (D3DRS_SRCBLEND, first.color.src.number()),
        (D3DRS_DESTBLEND, first.color.dest.number()),
        (D3DRS_BLENDOP, first.color.op.number()),
        (D3DRS_SEPARATEALPHABLENDENABLE, state.separate_alpha.into()),
        (D3DRS_SRCBLENDALPHA, first.alpha.src.number()),
        (D3DRS_DESTBLENDALPHA, first.alpha.dest.number()),
        (D3DRS_BLENDOPALPHA, first.alpha.op.number()),
        (D3DRS_MULTISAMPLEMASK, state.sample_mask),
        (D3DRS_SRGBWRITEENABLE, state.srgb_write.into()),
        (D3DRS_COLORWRITEENABLE, mask(0)),
        (D3DRS_COLORWRITEENABLE1, mask(1)),
        (D3DRS_COLORWRITEENABLE2, mask(2)),
        (D3DRS_COLORWRITEENABLE3, mask(3)),
    ]
}

/// A D3DCOLOR is laid out as a pixel of D3DFMT_A8R8G8B8.
pub(crate) fn to_d3d_color(color: Rgba) -> u32 {
    let (format, mut bytes) = (Format::B8G8R8A8Unorm, [0; 4]);
    format.write_codes(&mut bytes, 0, format.encode(color));
    u32::from_le_bytes(bytes)
}
