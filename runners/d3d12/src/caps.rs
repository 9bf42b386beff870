//! Queries the capabilities of a device.

use blendcheck_d3d::get_transfer_format;
use blendcheck_oracle::{Api, Factor, Feature, Features, Format, Job};
use blendcheck_runners::{ApiRestriction, Capabilities, Capability, D3d9Switch};
use windows::Win32::Graphics::Direct3D12::*;

use crate::resources::to_dxgi_format;

/// Multisampling is declared only if `can_read_textures`, since no other method returns single samples.
pub(crate) fn query_capabilities(device: &ID3D12Device, can_read_textures: bool) -> Capabilities {
    let has_support = |format, support| has_format_support(device, format, support);
    let formats: Vec<_> =
        Format::ALL.into_iter().filter(|&format| has_support(format, D3D12_FORMAT_SUPPORT1_NONE)).collect();
    // Blending on an integer format is not a missing capability: it is sent, and must be refused.
    let unblendable_formats = formats
        .iter()
        .copied()
        .filter(|&format| !format.is_integer() && !has_support(format, D3D12_FORMAT_SUPPORT1_BLENDABLE));
    let mut missing: Vec<_> = unblendable_formats.map(Capability::D3d12Blendable).collect();
    // No runtime can be expected to refuse these kinds of invalid state.
    missing.extend(D3d9Switch::ALL.map(Capability::D3d12BlendDescField));
    missing.push(Capability::D3d12DisabledEntryValidation);

    // The list includes Direct3D 9's BOTH* factors, so that their reserved numbers are sent and must be refused.
    let mut factors = Factor::ALL.to_vec();
    let options = query_feature(device, D3D12_FEATURE_D3D12_OPTIONS13, D3D12_FEATURE_DATA_D3D12_OPTIONS13::default());
    if !options.is_some_and(|options| options.AlphaBlendFactorSupported.as_bool()) {
        factors.retain(|factor| !matches!(factor, Factor::AlphaFactor | Factor::InvAlphaFactor));
    }
    let mut features = Features::all();
    let options = query_feature(device, D3D12_FEATURE_D3D12_OPTIONS, D3D12_FEATURE_DATA_D3D12_OPTIONS::default());
    features.set(Feature::LogicOp, options.is_some_and(|options| options.OutputMergerLogicOp.as_bool()));

    let multisample_formats = itertools::iproduct!(formats.iter().copied(), Job::SAMPLE_COUNTS[1..].iter().copied())
        .filter(|&(format, sample_count)| can_read_textures && supports_multisampling(device, format, sample_count))
        .collect();
    Capabilities {
        features,
        multisample_formats,
        apis: vec![Api::D3d12],
        formats,
        src_factors: factors.clone(),
        dest_factors: factors,
        api_restrictions: missing.into_iter().map(|missing| ApiRestriction { api: Api::D3d12, missing }).collect(),
        refuses_invalid: true,
        ..Capabilities::default()
    }
}

/// Returns true if a target of `format` can have `sample_count` samples, and its transfer view can write and load them.
fn supports_multisampling(device: &ID3D12Device, format: Format, sample_count: u8) -> bool {
    let has_quality_level = |format| {
        let query = D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS {
            Format: to_dxgi_format(format),
            SampleCount: sample_count.into(),
            ..Default::default()
        };
        has_format_support(device, format, D3D12_FORMAT_SUPPORT1_MULTISAMPLE_RENDERTARGET)
            && query_feature(device, D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS, query)
                .is_some_and(|data| data.NumQualityLevels > 0)
    };
    let transfer_format = get_transfer_format(Api::D3d12, format);
    has_quality_level(format)
        && has_quality_level(transfer_format)
        && has_format_support(device, transfer_format, D3D12_FORMAT_SUPPORT1_MULTISAMPLE_LOAD)
}

/// Returns true if `format` can be a 2D render target and also has `extra_support`.
fn has_format_support(device: &ID3D12Device, format: Format, extra_support: D3D12_FORMAT_SUPPORT1) -> bool {
    let required = D3D12_FORMAT_SUPPORT1_TEXTURE2D | D3D12_FORMAT_SUPPORT1_RENDER_TARGET | extra_support;
    let query = D3D12_FEATURE_DATA_FORMAT_SUPPORT { Format: to_dxgi_format(format), ..Default::default() };
    format.exists_in(Api::D3d12)
        && query_feature(device, D3D12_FEATURE_FORMAT_SUPPORT, query)
            .is_some_and(|data| data.Support1.contains(required))
}

/// Fills in `data`, which must be the structure for `feature`. Returns `None` if the runtime does not know `feature`.
fn query_feature<T>(device: &ID3D12Device, feature: D3D12_FEATURE, mut data: T) -> Option<T> {
    // SAFETY: the size is that of the structure, which holds plain numbers.
    unsafe { device.CheckFeatureSupport(feature, (&raw mut data).cast(), size_of::<T>() as u32) }.ok().map(|()| data)
}
