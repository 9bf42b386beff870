//! GPU families as stacks of catalogue entries, modelled from open drivers and published measurements.
//!
//! Where the sources say nothing about a step, it is the reference's. Paths under `src/` are Mesa's.

use blendcheck_oracle::{ALPHA, Format, TargetBlend, WriteMask, fold_name};

use crate::change::Change;
use crate::format_class::{get_widest_bits, has_alpha, is_float, is_snorm};
use crate::hook::Hook;
use crate::{Category, Evaluation, ModelEntry};

/// A model of a GPU family's blender.
#[derive(Debug)]
pub struct HardwareModel {
    /// The name that follows `faulty:` on the command line.
    pub name: &'static str,
    /// The hardware, and whether the model was checked against it.
    pub description: &'static str,
    /// The catalogue entries that it consists of.
    pub entries: &'static [&'static str],
    /// The public code and reports that it is built from.
    pub sources: &'static [&'static str],
}

const MEASURED_BY_PCSX2: &str = "https://github.com/PCSX2/pcsx2/pull/6809";
pub(super) const AMD_EXPORT: &str = "Mesa, src/amd/common/ac_shader_util.c, ac_choose_spi_color_formats";
const INTEL_CLAMP: &str = "Mesa, src/gallium/drivers/iris/iris_state.c, COLORCLAMP_RTFORMAT";
const MALI_BLEND: &str = "Mesa, src/panfrost/lib/pan_blend.c";
const SHADER_BLEND: &str = "Mesa, src/compiler/nir/nir_lower_blend.c";
const APPLE_TILE: &str = "Mesa, src/asahi/lib/agx_nir_lower_tilebuffer.c";

/// Every hardware model.
pub static HARDWARE_MODELS: [HardwareModel; 6] = [
    HardwareModel {
        name: "amd",
        description: "AMD GCN and RDNA; modelled, not measured",
        entries: &["f16-export"],
        sources: &[AMD_EXPORT, MEASURED_BY_PCSX2],
    },
    HardwareModel {
        name: "nvidia",
        description: "NVIDIA, as its Vulkan drivers set it up; modelled, not measured",
        entries: &["quantized-source", "zero-beats-nan"],
        sources: &[MEASURED_BY_PCSX2, "Mesa, src/nouveau/vulkan/nvk_cmd_draw.c, ZERO_TIMES_ANYTHING_IS_ZERO"],
    },
    // The width is inferred from an error of 1/128 code on 8-bit targets.
    HardwareModel {
        name: "intel",
        description: "Intel Gen8 and later; modelled, not measured",
        entries: &["fixed16", "float-range-clamped"],
        sources: &[INTEL_CLAMP, MEASURED_BY_PCSX2],
    },
    HardwareModel {
        name: "mali",
        description: "Arm Mali's fixed-function blender; modelled, not measured",
        entries: &["unorm-lerp"],
        sources: &[MALI_BLEND],
    },
    // A shader's conversion to f16 is assumed to round to nearest, here and below.
    HardwareModel {
        name: "mali-shader",
        description: "Arm Mali's blend shaders; modelled, not measured",
        entries: &["f16", "snorm-factor-clamped", "float-store-nearest"],
        sources: &[MALI_BLEND, SHADER_BLEND],
    },
    HardwareModel {
        name: "apple",
        description: "Apple GPUs under Mesa, which blend in the fragment shader; modelled, not measured",
        entries: &["fused", "snorm-factor-clamped", "float-store-nearest", "tile-precision-kept"],
        sources: &[APPLE_TILE, SHADER_BLEND],
    },
];

/// The entries that only the hardware models need. Diagnosis does not try other faults on top of them.
pub(super) fn build_entries() -> Vec<ModelEntry> {
    let build_entry = |name, description, change| ModelEntry::new(Category::Hardware, name, description, change);
    vec![
        build_entry(
            "float-range-clamped",
            "negative sources and constants are clamped to 0 on R11G11B10",
            Change::Stage(Hook::Clamp(|_, _, value| (value < 0.0).then_some(0.0))),
        )
        .limit_to_formats(|format| format == Format::R11G11B10Float)
        .with_source_link(INTEL_CLAMP)
        .mark_legal(),
        build_entry(
            "unorm-lerp",
            "UNORM targets of up to 10 bits blend with one multiplication, as D + f·(S - D) or f·(S + D)",
            Change::Numerics(|numerics, _| numerics.evaluation = Evaluation::Factored),
        )
        .limit_to_formats(|format| !is_float(format) && !is_snorm(format) && get_widest_bits(format) <= 10)
        .with_source_link(MALI_BLEND)
        .mark_legal(),
        // Apple's tile memory holds these formats as f16. 16-bit UNORM stands for it here.
        build_entry(
            "tile-precision-kept",
            "channels under 8 bits are rounded only after the last draw",
            Change::Storage(Format::R16G16B16A16Unorm),
        )
        .add_change(Change::blend(keep_absent_alpha))
        .limit_to_formats(|format| get_widest_bits(format) < 8)
        .with_source_link(APPLE_TILE),
    ]
}

/// Masks alpha where the tile has it and the target does not, so that it still reads as 1.
fn keep_absent_alpha(blend: &mut TargetBlend, format: Format) {
    if get_widest_bits(format) < 8 && !has_alpha(format) {
        let color_bits = u32::from(blend.write_mask.bits()) & !(1 << ALPHA);
        blend.write_mask = WriteMask::from_bits(color_bits).unwrap_or(WriteMask::NONE);
    }
}

/// The entries that `name` stands for, if it is a hardware model's.
pub(crate) fn find_hardware_entries(name: &str) -> Option<&'static [&'static str]> {
    HARDWARE_MODELS.iter().find(|model| fold_name(model.name) == fold_name(name)).map(|model| model.entries)
}
