//! Converts formats, factors, operations and sizes to Vulkan's types.

use ash::vk;
use blendcheck_oracle::{BlendOp, Factor, Format, LogicOp, Rectangle, Rgba, TargetBlend};

/// Returns the Vulkan format with the same bit layout, if any. Vulkan names packed formats from the most significant
/// bit.
pub(crate) fn convert_format(format: Format) -> Option<vk::Format> {
    Some(match format {
        Format::R8G8B8A8Unorm => vk::Format::R8G8B8A8_UNORM,
        Format::R8G8B8A8Srgb => vk::Format::R8G8B8A8_SRGB,
        Format::R8G8B8A8Snorm => vk::Format::R8G8B8A8_SNORM,
        Format::B8G8R8A8Unorm => vk::Format::B8G8R8A8_UNORM,
        Format::B8G8R8A8Srgb => vk::Format::B8G8R8A8_SRGB,
        Format::R8Unorm => vk::Format::R8_UNORM,
        Format::R8Snorm => vk::Format::R8_SNORM,
        Format::R8G8Unorm => vk::Format::R8G8_UNORM,
        Format::R8G8Snorm => vk::Format::R8G8_SNORM,
        Format::A8Unorm => vk::Format::A8_UNORM_KHR,
        Format::B5G6R5Unorm => vk::Format::R5G6B5_UNORM_PACK16,
        Format::B5G5R5A1Unorm => vk::Format::A1R5G5B5_UNORM_PACK16,
        Format::B4G4R4A4Unorm => vk::Format::A4R4G4B4_UNORM_PACK16,
        Format::R10G10B10A2Unorm => vk::Format::A2B10G10R10_UNORM_PACK32,
        Format::A2R10G10B10 => vk::Format::A2R10G10B10_UNORM_PACK32,
        Format::R16Unorm => vk::Format::R16_UNORM,
        Format::R16Snorm => vk::Format::R16_SNORM,
        Format::R16Float => vk::Format::R16_SFLOAT,
        Format::R16G16Unorm => vk::Format::R16G16_UNORM,
        Format::R16G16Snorm => vk::Format::R16G16_SNORM,
        Format::R16G16Float => vk::Format::R16G16_SFLOAT,
        Format::R16G16B16A16Unorm => vk::Format::R16G16B16A16_UNORM,
        Format::R16G16B16A16Snorm => vk::Format::R16G16B16A16_SNORM,
        Format::R16G16B16A16Float => vk::Format::R16G16B16A16_SFLOAT,
        Format::R32Float => vk::Format::R32_SFLOAT,
        Format::R32G32Float => vk::Format::R32G32_SFLOAT,
        Format::R32G32B32A32Float => vk::Format::R32G32B32A32_SFLOAT,
        Format::R11G11B10Float => vk::Format::B10G11R11_UFLOAT_PACK32,
        Format::R8Uint => vk::Format::R8_UINT,
        Format::R8G8Uint => vk::Format::R8G8_UINT,
        Format::R8G8B8A8Uint => vk::Format::R8G8B8A8_UINT,
        Format::R16Uint => vk::Format::R16_UINT,
        Format::R16G16Uint => vk::Format::R16G16_UINT,
        Format::R16G16B16A16Uint => vk::Format::R16G16B16A16_UINT,
        Format::R32Uint => vk::Format::R32_UINT,
        Format::R32G32Uint => vk::Format::R32G32_UINT,
        Format::R32G32B32A32Uint => vk::Format::R32G32B32A32_UINT,
        Format::R8Sint => vk::Format::R8_SINT,
        Format::R8G8Sint => vk::Format::R8G8_SINT,
        Format::R8G8B8A8Sint => vk::Format::R8G8B8A8_SINT,
        Format::R16Sint => vk::Format::R16_SINT,
        Format::R16G16Sint => vk::Format::R16G16_SINT,
        Format::R16G16B16A16Sint => vk::Format::R16G16B16A16_SINT,
        Format::R32Sint => vk::Format::R32_SINT,
        Format::R32G32Sint => vk::Format::R32G32_SINT,
        Format::R32G32B32A32Sint => vk::Format::R32G32B32A32_SINT,
        Format::R10G10B10A2Uint => vk::Format::A2B10G10R10_UINT_PACK32,
        Format::B8G8R8X8Unorm | Format::B8G8R8X8Srgb | Format::X8B8G8R8 | Format::X1R5G5B5 | Format::X4R4G4B4 => {
            return None;
        }
    })
}

/// Converts the format of a plan's target, which is always supported.
pub(crate) fn convert_planned_format(planned: Format) -> vk::Format {
    convert_format(planned).expect("plans use only the formats that the features list")
}

fn convert_factor(factor: Factor) -> vk::BlendFactor {
    match factor {
        Factor::Zero => vk::BlendFactor::ZERO,
        Factor::One => vk::BlendFactor::ONE,
        Factor::SrcColor => vk::BlendFactor::SRC_COLOR,
        Factor::InvSrcColor => vk::BlendFactor::ONE_MINUS_SRC_COLOR,
        Factor::SrcAlpha => vk::BlendFactor::SRC_ALPHA,
        Factor::InvSrcAlpha => vk::BlendFactor::ONE_MINUS_SRC_ALPHA,
        Factor::DestAlpha => vk::BlendFactor::DST_ALPHA,
        Factor::InvDestAlpha => vk::BlendFactor::ONE_MINUS_DST_ALPHA,
        Factor::DestColor => vk::BlendFactor::DST_COLOR,
        Factor::InvDestColor => vk::BlendFactor::ONE_MINUS_DST_COLOR,
        Factor::SrcAlphaSat => vk::BlendFactor::SRC_ALPHA_SATURATE,
        Factor::BlendFactor => vk::BlendFactor::CONSTANT_COLOR,
        Factor::InvBlendFactor => vk::BlendFactor::ONE_MINUS_CONSTANT_COLOR,
        Factor::Src1Color => vk::BlendFactor::SRC1_COLOR,
        Factor::InvSrc1Color => vk::BlendFactor::ONE_MINUS_SRC1_COLOR,
        Factor::Src1Alpha => vk::BlendFactor::SRC1_ALPHA,
        Factor::InvSrc1Alpha => vk::BlendFactor::ONE_MINUS_SRC1_ALPHA,
        Factor::AlphaFactor => vk::BlendFactor::CONSTANT_ALPHA,
        Factor::InvAlphaFactor => vk::BlendFactor::ONE_MINUS_CONSTANT_ALPHA,
        Factor::BothSrcAlpha | Factor::BothInvSrcAlpha => unreachable!("the lowering expands {factor}"),
    }
}

fn convert_op(op: BlendOp) -> vk::BlendOp {
    match op {
        BlendOp::Add => vk::BlendOp::ADD,
        BlendOp::Subtract => vk::BlendOp::SUBTRACT,
        BlendOp::RevSubtract => vk::BlendOp::REVERSE_SUBTRACT,
        BlendOp::Min => vk::BlendOp::MIN,
        BlendOp::Max => vk::BlendOp::MAX,
    }
}

pub(crate) fn convert_attachment(blend: &TargetBlend) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState {
        blend_enable: blend.enable.into(),
        src_color_blend_factor: convert_factor(blend.color.src),
        dst_color_blend_factor: convert_factor(blend.color.dest),
        color_blend_op: convert_op(blend.color.op),
        src_alpha_blend_factor: convert_factor(blend.alpha.src),
        dst_alpha_blend_factor: convert_factor(blend.alpha.dest),
        alpha_blend_op: convert_op(blend.alpha.op),
        color_write_mask: convert_write_mask(blend),
    }
}

pub(crate) fn convert_equations(blend: &TargetBlend) -> vk::ColorBlendEquationEXT {
    let state = convert_attachment(blend);
    vk::ColorBlendEquationEXT {
        src_color_blend_factor: state.src_color_blend_factor,
        dst_color_blend_factor: state.dst_color_blend_factor,
        color_blend_op: state.color_blend_op,
        src_alpha_blend_factor: state.src_alpha_blend_factor,
        dst_alpha_blend_factor: state.dst_alpha_blend_factor,
        alpha_blend_op: state.alpha_blend_op,
    }
}

pub(crate) fn convert_write_mask(blend: &TargetBlend) -> vk::ColorComponentFlags {
    vk::ColorComponentFlags::from_raw(blend.write_mask.bits().into())
}

/// With no logic op the value is unused, and is Direct3D's default.
pub(crate) fn convert_logic_op(op: Option<LogicOp>) -> vk::LogicOp {
    vk::LogicOp::from_raw(op.unwrap_or(LogicOp::Noop).truth_table() as i32)
}

pub(crate) fn convert_sample_count(sample_count: u8) -> vk::SampleCountFlags {
    vk::SampleCountFlags::from_raw(sample_count.into())
}

/// The value is a union, so the bits of an integer colour need no conversion.
pub(crate) const fn convert_clear_color(color: Rgba) -> vk::ClearValue {
    vk::ClearValue { color: vk::ClearColorValue { float32: color } }
}

pub(crate) const fn convert_extent([width, height]: [u32; 2]) -> vk::Extent2D {
    vk::Extent2D { width, height }
}

pub(crate) const fn convert_rectangle(Rectangle { x, y, width, height }: Rectangle) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent: vk::Extent2D { width, height } }
}
