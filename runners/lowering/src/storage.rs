//! Emulates a format that a backend does not support with another format of the same bit layout.

use blendcheck_oracle::{ALPHA, Equation, Factor, Format, Rgba, TargetBlend, WriteMask};
use blendcheck_runners::Capability;

use crate::Features;

/// The mapping from a target's channels to those of its storage format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ChannelMapping {
    Identity,
    /// The padding becomes an alpha channel that holds 1 and is never written.
    OpaqueAlpha,
    /// The only channel, alpha, moves to red.
    AlphaInRed,
    SwapRedBlue,
}

/// The backend format that stores one target. Its bytes have the same layout as the target's own format.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Storage {
    pub(crate) format: Format,
    mapping: ChannelMapping,
}

impl Storage {
    /// Returns `format` if the backend supports it, or else a fallback format. The error is the missing capability.
    pub(crate) fn for_format(format: Format, is_blended: bool, features: &Features) -> Result<Self, Capability> {
        let find_in = |formats: &[Format]| {
            let native = Some(Self { format, mapping: ChannelMapping::Identity });
            [native, Self::find_fallback(format)]
                .into_iter()
                .flatten()
                .find(|storage| formats.contains(&storage.format))
        };
        let renderable = find_in(&features.renderable).ok_or(Capability::Format(format))?;
        if is_blended { find_in(&features.blendable).ok_or(Capability::Blending(format)) } else { Ok(renderable) }
    }

    fn find_fallback(format: Format) -> Option<Self> {
        let (mapping, channels) = match (format.channels(), format.padding()) {
            ([r, g, b, _], padding @ Some(_)) => (ChannelMapping::OpaqueAlpha, [r, g, b, padding]),
            ([None, _, _, a], None) => (ChannelMapping::AlphaInRed, [a, None, None, None]),
            ([r, g, b, a], None) => (ChannelMapping::SwapRedBlue, [b, g, r, a]),
        };
        Format::BLENDABLE.into_iter().find(|other| other.channels() == channels).map(|format| Self { format, mapping })
    }

    pub(crate) fn is_fallback(self) -> bool {
        self.mapping != ChannelMapping::Identity
    }

    /// Moves each value of a source or constant to the storage channel that uses it.
    pub(crate) fn swizzle_values(self, [r, g, b, a]: Rgba) -> Rgba {
        match self.mapping {
            ChannelMapping::Identity | ChannelMapping::OpaqueAlpha => [r, g, b, a],
            ChannelMapping::AlphaInRed => [a; 4],
            ChannelMapping::SwapRedBlue => [b, g, r, a],
        }
    }

    /// Returns the clear colour that has the effect of `color`. Padding that became alpha stays 1.
    pub(crate) fn convert_clear_color(self, color: Rgba) -> Rgba {
        let [r, g, b, a] = self.swizzle_values(color);
        [r, g, b, if self.mapping == ChannelMapping::OpaqueAlpha { 1.0 } else { a }]
    }

    /// Returns the number of components that an output needs to hold the first `component_count` after swizzling.
    pub(crate) fn count_output_components(self, component_count: usize) -> usize {
        if self.mapping == ChannelMapping::SwapRedBlue { component_count.max(3) } else { component_count }
    }

    /// Returns the equations and mask that have the effect of `blend` on this storage.
    pub(crate) fn remap_blend(self, blend: TargetBlend) -> TargetBlend {
        let [r, g, b, a] = std::array::from_fn(|channel| blend.write_mask.writes(channel));
        match self.mapping {
            ChannelMapping::Identity => blend,
            ChannelMapping::OpaqueAlpha => TargetBlend { write_mask: build_write_mask([r, g, b, false]), ..blend },
            ChannelMapping::SwapRedBlue => TargetBlend { write_mask: build_write_mask([b, g, r, a]), ..blend },
            ChannelMapping::AlphaInRed => TargetBlend {
                enable: blend.enable,
                logic_op: blend.logic_op,
                color: Equation::new(
                    to_red_channel_factor(blend.alpha.src),
                    to_red_channel_factor(blend.alpha.dest),
                    blend.alpha.op,
                ),
                alpha: Equation::DEFAULT,
                write_mask: build_write_mask([a, false, false, false]),
            },
        }
    }

    /// Returns the bytes to upload for a target that holds `bytes`. Padding that became alpha is set to 1.
    pub(crate) fn convert_for_upload(self, mut bytes: Vec<u8>) -> Vec<u8> {
        if let (ChannelMapping::OpaqueAlpha, Some(alpha)) = (self.mapping, self.format.channels()[ALPHA]) {
            for pixel in bytes.chunks_exact_mut(self.format.bytes_per_pixel()) {
                alpha.write_code(pixel, alpha.encoding.max_code());
            }
        }
        bytes
    }
}

fn build_write_mask(written: [bool; 4]) -> WriteMask {
    let bits = written.into_iter().rev().fold(0, |bits, written| bits << 1 | u32::from(written));
    WriteMask::from_bits(bits).expect("a mask of four bits is valid")
}

/// Returns the colour factor that equals `factor` in an alpha slot, given that every operand has its alpha in red.
fn to_red_channel_factor(factor: Factor) -> Factor {
    match factor {
        Factor::DestAlpha => Factor::DestColor,
        Factor::InvDestAlpha => Factor::InvDestColor,
        Factor::SrcAlphaSat => Factor::One,
        other => other,
    }
}
