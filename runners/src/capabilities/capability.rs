//! A single capability, and its stable text.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use blendcheck_oracle::{Api, BlendOp, Factor, Feature, Features, Format, Job, MAX_TARGETS, NameError, fold_name};
use itertools::Itertools;

/// The maximum length of a parse error's help text, in bytes.
const MAX_HELP_LENGTH: usize = 200;

/// A feature that a job can require and a runner can be missing.
///
/// Baselines and results store the [`Display`](fmt::Display) text, so it never changes. [`FromStr`] parses it, ignoring
/// case and separators.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// Blend states of this API.
    Api(Api),
    /// Jobs whose target count exceeds this value.
    MoreTargetsThan(usize),
    /// Jobs whose draw count exceeds this value.
    MoreDrawsThan(usize),
    /// Rendering to this format.
    Format(Format),
    /// Blending on this format.
    Blending(Format),
    /// This factor in a source slot.
    SourceFactor(Factor),
    /// This factor in a destination slot.
    DestinationFactor(Factor),
    /// This blend operation.
    Op(BlendOp),
    /// Every equation pair that [`Capabilities::equations`](super::Capabilities::equations) does not list.
    UnlistedEquations,
    /// Write masks other than RGBA.
    WriteMasks,
    /// A second shader output as a blend operand.
    DualSource,
    /// A bit of D3DCAPS9::PrimitiveMiscCaps.
    D3d9Misc(D3d9MiscCap),
    /// Blending or write masks on this format, as Direct3D 9's CheckDeviceFormat reports it.
    D3d9PostPixelShaderBlending(Format),
    /// Blending on this format, as Direct3D 12's CheckFeatureSupport reports it.
    D3d12Blendable(Format),
    /// Refusing a Direct3D 12 state that sets a Direct3D 9 switch, which cannot be passed to the runtime.
    D3d12BlendDescField(D3d9Switch),
    /// Refusing a Direct3D 12 state whose only invalid factors are in entries with blending off.
    D3d12DisabledEntryValidation,
    /// A feature of the output merger.
    Feature(Feature),
    /// Targets with this many samples.
    SampleCount(u8),
    /// Targets of this format with this many samples.
    SampleCountOnFormat(u8, Format),
}

/// The bits of D3DCAPS9::PrimitiveMiscCaps that limit which states a device can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the variants are the header's names")]
pub enum D3d9MiscCap {
    SeparateAlphaBlend,
    ColorWriteEnable,
    IndependentWriteMasks,
    MrtIndependentBitDepths,
    MrtPostPixelShaderBlending,
}

impl D3d9MiscCap {
    /// Every bit, in the order in which they are checked.
    pub const ALL: [Self; 5] = [
        Self::SeparateAlphaBlend,
        Self::ColorWriteEnable,
        Self::IndependentWriteMasks,
        Self::MrtIndependentBitDepths,
        Self::MrtPostPixelShaderBlending,
    ];

    const fn name(self) -> &'static str {
        match self {
            Self::SeparateAlphaBlend => "SEPARATEALPHABLEND",
            Self::ColorWriteEnable => "COLORWRITEENABLE",
            Self::IndependentWriteMasks => "INDEPENDENTWRITEMASKS",
            Self::MrtIndependentBitDepths => "MRTINDEPENDENTBITDEPTHS",
            Self::MrtPostPixelShaderBlending => "MRTPOSTPIXELSHADERBLENDING",
        }
    }
}

/// The render states of Direct3D 9 that D3D12_BLEND_DESC has no field for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum D3d9Switch {
    /// D3DRS_SRGBWRITEENABLE.
    SrgbWrite,
    /// D3DRS_SEPARATEALPHABLENDENABLE.
    SeparateAlpha,
}

impl D3d9Switch {
    /// Every switch.
    pub const ALL: [Self; 2] = [Self::SrgbWrite, Self::SeparateAlpha];

    /// The key in a case file.
    pub(super) const fn key(self) -> &'static str {
        match self {
            Self::SrgbWrite => "srgb_write",
            Self::SeparateAlpha => "separate_alpha",
        }
    }
}

impl Capability {
    /// Returns true if the first release had this capability, or a job that needs it.
    pub const fn is_in_version_1(self) -> bool {
        match self {
            Self::Feature(_) | Self::SampleCount(_) | Self::SampleCountOnFormat(..) => false,
            Self::Format(format) => !format.is_integer(),
            _ => true,
        }
    }

    /// Returns true if a runner that is missing `other` is necessarily missing `self` too.
    pub fn is_implied_by(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::MoreTargetsThan(count), Self::MoreTargetsThan(limit))
            | (Self::MoreDrawsThan(count), Self::MoreDrawsThan(limit)) => count >= limit,
            (
                Self::Blending(format) | Self::D3d9PostPixelShaderBlending(format) | Self::D3d12Blendable(format),
                Self::Format(missing_format),
            ) => format == missing_format,
            (Self::SampleCountOnFormat(_, format), Self::Format(missing_format)) => format == missing_format,
            (Self::SampleCountOnFormat(count, _), Self::SampleCount(missing_count)) => count == missing_count,
            _ => self == other,
        }
    }

    /// Lists every capability.
    pub fn list_all() -> Vec<Self> {
        let mut all = vec![Self::UnlistedEquations, Self::WriteMasks, Self::DualSource];
        all.extend(Api::ALL.map(Self::Api));
        all.extend((0..MAX_TARGETS).map(Self::MoreTargetsThan));
        all.extend((0..Job::MAX_DRAWS).map(Self::MoreDrawsThan));
        for variant in [Self::Format, Self::Blending, Self::D3d9PostPixelShaderBlending, Self::D3d12Blendable] {
            all.extend(Format::ALL.map(variant));
        }
        all.extend(Factor::ALL.map(Self::SourceFactor));
        all.extend(Factor::ALL.map(Self::DestinationFactor));
        all.extend(BlendOp::ALL.map(Self::Op));
        all.extend(D3d9MiscCap::ALL.map(Self::D3d9Misc));
        all.extend(D3d9Switch::ALL.map(Self::D3d12BlendDescField));
        all.extend(Features::all().iter().map(Self::Feature));
        for &count in &Job::SAMPLE_COUNTS[1..] {
            all.push(Self::SampleCount(count));
            all.extend(Format::ALL.map(|format| Self::SampleCountOnFormat(count, format)));
        }
        all.push(Self::D3d12DisabledEntryValidation);
        all
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Api(api) => write!(f, "API {api}"),
            Self::MoreTargetsThan(count) => write!(f, "more targets than {count}"),
            Self::MoreDrawsThan(count) => write!(f, "more draws than {count}"),
            Self::Format(format) => write!(f, "format {format}"),
            Self::Blending(format) => write!(f, "blending on {format}"),
            Self::SourceFactor(factor) => write!(f, "source factor {factor}"),
            Self::DestinationFactor(factor) => write!(f, "destination factor {factor}"),
            Self::Op(op) => write!(f, "op {op}"),
            Self::UnlistedEquations => f.write_str("unlisted equations"),
            Self::WriteMasks => f.write_str("write masks"),
            Self::DualSource => f.write_str("dual-source blending"),
            Self::D3d9Misc(cap) => write!(f, "D3DPMISCCAPS_{}", cap.name()),
            Self::D3d9PostPixelShaderBlending(format) => {
                write!(f, "D3DUSAGE_QUERY_POSTPIXELSHADER_BLENDING on {format}")
            }
            Self::D3d12Blendable(format) => write!(f, "D3D12_FORMAT_SUPPORT1_BLENDABLE on {format}"),
            Self::D3d12BlendDescField(switch) => {
                write!(f, "`{}`, which D3D12_BLEND_DESC has no field for", switch.key())
            }
            Self::D3d12DisabledEntryValidation => f.write_str("validation of factors with BlendEnable off"),
            Self::Feature(feature) => f.write_str(feature.description()),
            Self::SampleCount(count) => write!(f, "{count} samples"),
            Self::SampleCountOnFormat(count, format) => write!(f, "{count} samples on {format}"),
        }
    }
}

impl FromStr for Capability {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        static BY_NORMALIZED_TEXT: LazyLock<HashMap<String, Capability>> = LazyLock::new(|| {
            let all = Capability::list_all().into_iter();
            all.map(|capability| (fold_name(&capability.to_string()), capability)).collect()
        });
        if let Some(&capability) = BY_NORMALIZED_TEXT.get(&fold_name(text)) {
            return Ok(capability);
        }
        let known_texts = Self::list_all().iter().map(Self::to_string).collect_vec();
        let mut error = NameError::unknown("capability", text, known_texts.iter().map(String::as_str));
        // Without a similar text, the help would list all of the several hundred capabilities.
        if error.help.len() > MAX_HELP_LENGTH {
            error.help =
                "expected a capability as a report lists it, such as `format A8_UNORM`, `blending on R8_SNORM`, \
                          `source factor SRC1_COLOR` or `dual-source blending`"
                    .into();
        }
        Err(error)
    }
}
