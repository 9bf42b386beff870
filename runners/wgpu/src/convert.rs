//! Converts formats, factors and operations to wgpu's types.

use blendcheck_oracle::{BlendOp, Equation, Factor, Format, Rgba, TargetBlend};
use wgpu::{BlendFactor, BlendOperation, TextureFormat};

/// Returns the wgpu format with the same bit layout as `format`, if there is one.
pub(crate) fn convert_format(format: Format) -> Option<TextureFormat> {
    Some(match format {
        Format::R8G8B8A8Unorm => TextureFormat::Rgba8Unorm,
        Format::R8G8B8A8Srgb => TextureFormat::Rgba8UnormSrgb,
        Format::R8G8B8A8Snorm => TextureFormat::Rgba8Snorm,
        Format::B8G8R8A8Unorm => TextureFormat::Bgra8Unorm,
        Format::B8G8R8A8Srgb => TextureFormat::Bgra8UnormSrgb,
        Format::R8Unorm => TextureFormat::R8Unorm,
        Format::R8Snorm => TextureFormat::R8Snorm,
        Format::R8G8Unorm => TextureFormat::Rg8Unorm,
        Format::R8G8Snorm => TextureFormat::Rg8Snorm,
        Format::R10G10B10A2Unorm => TextureFormat::Rgb10a2Unorm,
        Format::R16Unorm => TextureFormat::R16Unorm,
        Format::R16Snorm => TextureFormat::R16Snorm,
        Format::R16Float => TextureFormat::R16Float,
        Format::R16G16Unorm => TextureFormat::Rg16Unorm,
        Format::R16G16Snorm => TextureFormat::Rg16Snorm,
        Format::R16G16Float => TextureFormat::Rg16Float,
        Format::R16G16B16A16Unorm => TextureFormat::Rgba16Unorm,
        Format::R16G16B16A16Snorm => TextureFormat::Rgba16Snorm,
        Format::R16G16B16A16Float => TextureFormat::Rgba16Float,
        Format::R32Float => TextureFormat::R32Float,
        Format::R32G32Float => TextureFormat::Rg32Float,
        Format::R32G32B32A32Float => TextureFormat::Rgba32Float,
        Format::R11G11B10Float => TextureFormat::Rg11b10Ufloat,
        Format::R8Uint => TextureFormat::R8Uint,
        Format::R8G8Uint => TextureFormat::Rg8Uint,
        Format::R8G8B8A8Uint => TextureFormat::Rgba8Uint,
        Format::R16Uint => TextureFormat::R16Uint,
        Format::R16G16Uint => TextureFormat::Rg16Uint,
        Format::R16G16B16A16Uint => TextureFormat::Rgba16Uint,
        Format::R32Uint => TextureFormat::R32Uint,
        Format::R32G32Uint => TextureFormat::Rg32Uint,
        Format::R32G32B32A32Uint => TextureFormat::Rgba32Uint,
        Format::R8Sint => TextureFormat::R8Sint,
        Format::R8G8Sint => TextureFormat::Rg8Sint,
        Format::R8G8B8A8Sint => TextureFormat::Rgba8Sint,
        Format::R16Sint => TextureFormat::R16Sint,
        Format::R16G16Sint => TextureFormat::Rg16Sint,
        Format::R16G16B16A16Sint => TextureFormat::Rgba16Sint,
        Format::R32Sint => TextureFormat::R32Sint,
        Format::R32G32Sint => TextureFormat::Rg32Sint,
        Format::R32G32B32A32Sint => TextureFormat::Rgba32Sint,
        Format::R10G10B10A2Uint => TextureFormat::Rgb10a2Uint,
        _ => return None,
    })
}

/// Converts the format of a plan's target, which is always supported.
pub(crate) fn convert_planned_format(planned: Format) -> TextureFormat {
    convert_format(planned).expect("the lowering picks among the adapter's formats")
}

fn convert_factor(factor: Factor) -> BlendFactor {
    match factor {
        Factor::Zero => BlendFactor::Zero,
        Factor::One => BlendFactor::One,
        Factor::SrcColor => BlendFactor::Src,
        Factor::InvSrcColor => BlendFactor::OneMinusSrc,
        Factor::SrcAlpha => BlendFactor::SrcAlpha,
        Factor::InvSrcAlpha => BlendFactor::OneMinusSrcAlpha,
        Factor::DestAlpha => BlendFactor::DstAlpha,
        Factor::InvDestAlpha => BlendFactor::OneMinusDstAlpha,
        Factor::DestColor => BlendFactor::Dst,
        Factor::InvDestColor => BlendFactor::OneMinusDst,
        Factor::SrcAlphaSat => BlendFactor::SrcAlphaSaturated,
        Factor::BlendFactor => BlendFactor::Constant,
        Factor::InvBlendFactor => BlendFactor::OneMinusConstant,
        Factor::Src1Color => BlendFactor::Src1,
        Factor::InvSrc1Color => BlendFactor::OneMinusSrc1,
        Factor::Src1Alpha => BlendFactor::Src1Alpha,
        Factor::InvSrc1Alpha => BlendFactor::OneMinusSrc1Alpha,
        Factor::AlphaFactor | Factor::InvAlphaFactor | Factor::BothSrcAlpha | Factor::BothInvSrcAlpha => {
            unreachable!("the lowering rewrites {factor}")
        }
    }
}

fn convert_equation(equation: Equation) -> wgpu::BlendComponent {
    let operation = match equation.op {
        BlendOp::Add => BlendOperation::Add,
        BlendOp::Subtract => BlendOperation::Subtract,
        BlendOp::RevSubtract => BlendOperation::ReverseSubtract,
        BlendOp::Min => BlendOperation::Min,
        BlendOp::Max => BlendOperation::Max,
    };
    wgpu::BlendComponent {
        src_factor: convert_factor(equation.src),
        dst_factor: convert_factor(equation.dest),
        operation,
    }
}

pub(crate) fn convert_target(format: Format, blend: &TargetBlend) -> wgpu::ColorTargetState {
    wgpu::ColorTargetState {
        format: convert_planned_format(format),
        blend: blend
            .enable
            .then(|| wgpu::BlendState { color: convert_equation(blend.color), alpha: convert_equation(blend.alpha) }),
        write_mask: wgpu::ColorWrites::from_bits_truncate(blend.write_mask.bits().into()),
    }
}

/// For an integer format, each component of `color` holds the bits of an integer.
pub(crate) fn convert_clear_color(format: Format, color: Rgba) -> wgpu::Color {
    // A channel that the format does not store may hold any value, and WebGPU accepts only finite ones.
    let [r, g, b, a] = color.map(|value| match value {
        _ if format.is_integer() => format.first_encoding().read_integer(value.to_bits()) as f64,
        _ if value.is_finite() => value.into(),
        _ => 0.0,
    });
    wgpu::Color { r, g, b, a }
}
