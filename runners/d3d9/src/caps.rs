//! Queries the capabilities of an adapter, from D3DCAPS9 and CheckDeviceFormat.

use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use blendcheck_oracle::{Api, BlendOp, Factor, Feature, Features, Format, Job};
use blendcheck_runners::{ApiRestriction, Capabilities, Capability, D3d9MiscCap, OpenError};
use windows::Win32::Graphics::Direct3D9::*;

use crate::adapter::Adapter;
use crate::shaders::{ATLAS_WIDTH, PS_3_0, VS_3_0};
use crate::surface::to_d3d_format;

/// The capabilities of a plain or an Ex device. They differ, as a plain device does not report what 9Ex added.
pub(crate) struct DeviceCaps {
    api: Api,
    caps: D3DCAPS9,
    renderable_formats: Vec<Format>,
    /// The formats that support blending and write masks.
    blendable_formats: Vec<Format>,
    /// The pairs of a format and a maskable sample count.
    multisample_formats: Vec<(Format, u8)>,
}

impl DeviceCaps {
    pub(crate) fn query_adapter(adapter: &Adapter, api: Api) -> Result<Self> {
        let direct3d = adapter.get_ex_interface(api).map_or(&adapter.plain, |ex| ex);
        let (mut caps, mut mode) = (D3DCAPS9::default(), D3DDISPLAYMODE::default());
        // SAFETY: the pointers are to whole structures.
        unsafe {
            direct3d.GetDeviceCaps(adapter.ordinal, D3DDEVTYPE_HAL, &mut caps).context("GetDeviceCaps")?;
            direct3d.GetAdapterDisplayMode(adapter.ordinal, &mut mode).context("GetAdapterDisplayMode")?;
        }
        let supports_texture = |format: Format, usage: i32| {
            let (ordinal, usage, format) = (adapter.ordinal, usage.cast_unsigned(), to_d3d_format(format));
            // SAFETY: the call takes values only.
            unsafe { direct3d.CheckDeviceFormat(ordinal, D3DDEVTYPE_HAL, mode.Format, usage, D3DRTYPE_TEXTURE, format) }
                .is_ok()
        };
        ensure!(
            supports_f32_sources(&caps) && supports_texture(Format::R32G32B32A32Float, 0),
            OpenError::NoDevice(format!(
                "the Direct3D 9 runner requires an adapter with shader model 3 and A32B32G32R32F textures of width {ATLAS_WIDTH}"
            ))
        );
        let list_target_formats = |extra_usage: i32| -> Vec<Format> {
            let is_supported = |format: &Format| {
                let srgb_usage = if format.is_srgb() { D3DUSAGE_QUERY_SRGBWRITE } else { 0 };
                format.exists_in(api) && supports_texture(*format, D3DUSAGE_RENDERTARGET | srgb_usage | extra_usage)
            };
            Format::BLENDABLE.into_iter().filter(is_supported).collect()
        };
        let supports_multisampling = |&(format, sample_count): &(Format, u8)| {
            let (format, samples) = (to_d3d_format(format), D3DMULTISAMPLE_TYPE(sample_count.into()));
            // SAFETY: the pointer for the number of quality levels may be null.
            unsafe {
                direct3d.CheckDeviceMultiSampleType(adapter.ordinal, D3DDEVTYPE_HAL, format, true, samples, null_mut())
            }
            .is_ok()
        };
        let renderable_formats = list_target_formats(0);
        let multisample_candidates =
            itertools::iproduct!(renderable_formats.iter().copied(), Job::SAMPLE_COUNTS[1..].iter().copied());
        Ok(Self {
            api,
            caps,
            multisample_formats: multisample_candidates.filter(supports_multisampling).collect(),
            renderable_formats,
            blendable_formats: list_target_formats(D3DUSAGE_QUERY_POSTPIXELSHADER_BLENDING),
        })
    }

    fn has_misc_cap(&self, bit: i32) -> bool {
        has_bit(self.caps.PrimitiveMiscCaps, bit)
    }

    fn supports_factor(&self, blend_caps: u32, factor: Factor) -> bool {
        factor.exists_in(self.api) && has_bit(blend_caps, get_factor_bit(factor))
    }

    fn supports_src_factor(&self, factor: Factor) -> bool {
        self.supports_factor(self.caps.SrcBlendCaps, factor)
    }

    fn supports_dest_factor(&self, factor: Factor) -> bool {
        self.supports_factor(self.caps.DestBlendCaps, factor)
    }

    fn supports_op(&self, op: BlendOp) -> bool {
        op == BlendOp::Add || self.has_misc_cap(D3DPMISCCAPS_BLENDOP)
    }

    fn max_target_count(&self) -> usize {
        self.api.max_targets().min(self.caps.NumSimultaneousRTs as usize)
    }

    fn list_features(&self) -> Features {
        let mut features = Feature::SampleMask
            | Feature::SingleSampleCoverage
            | Feature::Clear
            | Feature::Primitives
            | Feature::Discard
            | Feature::UnwrittenTarget
            | Feature::PartialOutput
            | Feature::InheritedConstant
            | Feature::DefaultConstant;
        features
            .set(Feature::Tiled, self.caps.MaxTextureWidth.min(self.caps.MaxTextureHeight) >= Job::MAX_SURFACE_SIDE);
        features.set(Feature::Scissor, has_bit(self.caps.RasterCaps, D3DPRASTERCAPS_SCISSORTEST));
        // With these features, a job can use more slots than it has targets.
        if self.max_target_count() == self.api.max_targets() {
            features |= Feature::UnboundOutput | Feature::EmptySlot | Feature::Rebinding;
        }
        features
    }

    /// Lists the capabilities that this device is missing, among the valid states that `declared` covers.
    fn list_missing_capabilities(&self, declared: &Capabilities) -> Vec<Capability> {
        let mut missing = Vec::new();
        if self.max_target_count() < declared.max_targets {
            missing.push(Capability::MoreTargetsThan(self.max_target_count()));
        }
        for &format in &declared.formats {
            if !self.renderable_formats.contains(&format) {
                missing.push(Capability::Format(format));
            } else if !self.blendable_formats.contains(&format) {
                missing.push(Capability::D3d9PostPixelShaderBlending(format));
            }
        }
        for factor in Factor::ALL.into_iter().filter(|factor| factor.exists_in(self.api)) {
            if declared.src_factors.contains(&factor) && !self.supports_src_factor(factor) {
                missing.push(Capability::SourceFactor(factor));
            }
            if declared.dest_factors.contains(&factor) && !self.supports_dest_factor(factor) {
                missing.push(Capability::DestinationFactor(factor));
            }
        }
        missing.extend(declared.ops.iter().copied().filter(|&op| !self.supports_op(op)).map(Capability::Op));
        let missing_caps = D3d9MiscCap::ALL.into_iter().filter(|&cap| !self.has_misc_cap(get_misc_cap_bit(cap)));
        missing.extend(missing_caps.map(Capability::D3d9Misc));
        missing
    }
}

/// Declares the union of the capabilities of `devices`, with a restriction for each one that a device is missing.
///
/// Features and sample counts have no restrictions, so they are declared only if every device has them.
pub(crate) fn merge_capabilities(devices: &[DeviceCaps]) -> Capabilities {
    let mut multisample_formats = devices[0].multisample_formats.clone();
    multisample_formats.retain(|pair| devices.iter().all(|device| device.multisample_formats.contains(pair)));
    let mut capabilities = Capabilities {
        features: devices.iter().fold(Features::all(), |features, device| features & device.list_features()),
        multisample_formats,
        apis: devices.iter().map(|device| device.api).collect(),
        formats: list_supported_by_all_devices(devices, &Format::BLENDABLE, |device, format| {
            device.renderable_formats.contains(&format)
        }),
        src_factors: list_supported_by_all_devices(devices, &Factor::ALL, DeviceCaps::supports_src_factor),
        dest_factors: list_supported_by_all_devices(devices, &Factor::ALL, DeviceCaps::supports_dest_factor),
        ops: list_supported_by_all_devices(devices, &BlendOp::ALL, DeviceCaps::supports_op),
        max_targets: devices.iter().map(DeviceCaps::max_target_count).max().unwrap_or(1),
        // The bit is defined only for an Ex device (D3DPMISCCAPS), but it describes the hardware that both devices use.
        post_blend_srgb: devices
            .iter()
            .any(|device| device.api == Api::D3d9Ex && device.has_misc_cap(D3DPMISCCAPS_POSTBLENDSRGBCONVERT)),
        ..Capabilities::default()
    };
    for device in devices {
        let missing = device.list_missing_capabilities(&capabilities);
        capabilities
            .api_restrictions
            .extend(missing.into_iter().map(|missing| ApiRestriction { api: device.api, missing }));
    }
    capabilities
}

/// Lists the `candidates` that at least one of `devices` supports.
fn list_supported_by_all_devices<T: Copy>(
    devices: &[DeviceCaps],
    candidates: &[T],
    is_supported: fn(&DeviceCaps, T) -> bool,
) -> Vec<T> {
    candidates.iter().copied().filter(|&item| devices.iter().any(|device| is_supported(device, item))).collect()
}

/// Returns the D3DPBLENDCAPS bit of `factor`. Bits are in factor order, but BLENDFACTOR and its inverse share one.
fn get_factor_bit(factor: Factor) -> i32 {
    1 << (factor.number() - if factor < Factor::InvBlendFactor { 1 } else { 2 })
}

fn get_misc_cap_bit(cap: D3d9MiscCap) -> i32 {
    match cap {
        D3d9MiscCap::SeparateAlphaBlend => D3DPMISCCAPS_SEPARATEALPHABLEND,
        D3d9MiscCap::ColorWriteEnable => D3DPMISCCAPS_COLORWRITEENABLE,
        D3d9MiscCap::IndependentWriteMasks => D3DPMISCCAPS_INDEPENDENTWRITEMASKS,
        D3d9MiscCap::MrtIndependentBitDepths => D3DPMISCCAPS_MRTINDEPENDENTBITDEPTHS,
        D3d9MiscCap::MrtPostPixelShaderBlending => D3DPMISCCAPS_MRTPOSTPIXELSHADERBLENDING,
    }
}

/// Shader model 3 is required because shader model 2 may compute with 24-bit floats.
fn supports_f32_sources(caps: &D3DCAPS9) -> bool {
    caps.VertexShaderVersion >= VS_3_0 && caps.PixelShaderVersion >= PS_3_0 && caps.MaxTextureWidth >= ATLAS_WIDTH
}

fn has_bit(bits: u32, bit: i32) -> bool {
    bits & bit.cast_unsigned() != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_complete_caps(api: Api) -> DeviceCaps {
        let caps = D3DCAPS9 {
            PrimitiveMiscCaps: !0,
            SrcBlendCaps: !0,
            DestBlendCaps: !0,
            NumSimultaneousRTs: 4,
            ..Default::default()
        };
        let formats = vec![Format::B8G8R8A8Unorm, Format::R32Float];
        let multisample_formats = vec![(formats[0], 4), (formats[0], 8)];
        DeviceCaps { api, caps, renderable_formats: formats.clone(), blendable_formats: formats, multisample_formats }
    }

    #[test]
    fn maps_factors_to_header_bits() {
        let factors = [Factor::Zero, Factor::BothInvSrcAlpha, Factor::BlendFactor, Factor::InvBlendFactor];
        let bits =
            [D3DPBLENDCAPS_ZERO, D3DPBLENDCAPS_BOTHINVSRCALPHA, D3DPBLENDCAPS_BLENDFACTOR, D3DPBLENDCAPS_BLENDFACTOR];
        assert_eq!(factors.map(get_factor_bit), bits);
        let second_source = [Factor::Src1Color, Factor::InvSrc1Color];
        assert_eq!(second_source.map(get_factor_bit), [D3DPBLENDCAPS_SRCCOLOR2, D3DPBLENDCAPS_INVSRCCOLOR2]);
    }

    #[test]
    fn declares_only_features_and_sample_counts_of_every_device() {
        let (mut plain, mut ex) = (build_complete_caps(Api::D3d9), build_complete_caps(Api::D3d9Ex));
        for caps in [&mut plain.caps, &mut ex.caps] {
            (caps.MaxTextureWidth, caps.MaxTextureHeight, caps.RasterCaps) = (4096, 4096, !0);
        }
        ex.caps.MaxTextureHeight = 2048;
        ex.multisample_formats.pop();

        let capabilities = merge_capabilities(&[plain, ex]);

        let other_apis = Feature::LogicOp | Feature::ShaderCoverage | Feature::AlphaToCoverage | Feature::SrgbCast;
        assert_eq!(!capabilities.features, other_apis | Feature::Tiled);
        assert_eq!(capabilities.multisample_formats, [(Format::B8G8R8A8Unorm, 4)]);
    }

    #[test]
    fn restricts_only_api_whose_device_is_missing_capability() {
        let (mut plain, ex) = (build_complete_caps(Api::D3d9), build_complete_caps(Api::D3d9Ex));
        plain.caps.PrimitiveMiscCaps &= !(D3DPMISCCAPS_COLORWRITEENABLE | D3DPMISCCAPS_POSTBLENDSRGBCONVERT) as u32;
        plain.caps.DestBlendCaps &= !D3DPBLENDCAPS_SRCALPHASAT as u32;
        plain.caps.NumSimultaneousRTs = 1;
        plain.blendable_formats.pop();

        let capabilities = merge_capabilities(&[plain, ex]);

        let expected = [
            Capability::MoreTargetsThan(1),
            Capability::D3d9PostPixelShaderBlending(Format::R32Float),
            Capability::DestinationFactor(Factor::SrcAlphaSat),
            Capability::D3d9Misc(D3d9MiscCap::ColorWriteEnable),
        ];
        assert_eq!(capabilities.api_restrictions, expected.map(|missing| ApiRestriction { api: Api::D3d9, missing }));
        assert_eq!(capabilities.validate(), Ok(()));
        assert!(capabilities.post_blend_srgb);
        assert!(!merge_capabilities(&[build_complete_caps(Api::D3d9)]).post_blend_srgb);
    }
}
