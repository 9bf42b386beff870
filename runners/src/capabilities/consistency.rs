//! Checks that some job can use each declared feature and multisample format.

use blendcheck_oracle::{Encoding, Feature, Job};

use super::Capabilities;

/// Describes the first item of `multisample_formats` that no job can have.
pub(super) fn find_multisample_problem(capabilities: &Capabilities) -> Option<String> {
    capabilities.multisample_formats.iter().find_map(|&(format, sample_count)| {
        if !Job::SAMPLE_COUNTS[1..].contains(&sample_count) {
            Some(format!("`multisample_formats` lists {format} with sample count {sample_count}: expected 2, 4 or 8"))
        } else if !capabilities.formats.contains(&format) {
            Some(format!("`multisample_formats` must be a subset of `formats`, which does not list {format}"))
        } else {
            None
        }
    })
}

/// Describes the first item of `features` that no job can use.
pub(super) fn find_feature_problem(capabilities: &Capabilities) -> Option<String> {
    capabilities.features.iter().find_map(|feature| {
        let requirement = find_unmet_requirement(capabilities, feature)?;
        Some(format!("`features` lists `{}`, which requires {requirement}", feature.name()))
    })
}

fn find_unmet_requirement(capabilities: &Capabilities, feature: Feature) -> Option<&'static str> {
    let Capabilities { features, formats, max_draws, .. } = capabilities;
    let (is_met, requirement) = match feature {
        Feature::LogicOp => (
            formats.iter().any(|format| matches!(format.first_encoding(), Encoding::Uint(_))),
            "a UINT format in `formats`",
        ),
        Feature::Primitives => (*max_draws > 1, "`max_draws` of at least 2, as each primitive counts as a draw"),
        Feature::UnboundOutput => (features.contains(Feature::EmptySlot), "`empty-slot`"),
        Feature::InheritedConstant => (
            *max_draws > 1 || features.contains(Feature::DefaultConstant),
            "`max_draws` of at least 2, or `default-constant`",
        ),
        Feature::DefaultConstant => (features.contains(Feature::InheritedConstant), "`inherited-constant`"),
        Feature::SingleSampleCoverage => (
            features.intersects(Feature::SampleMask | Feature::ShaderCoverage | Feature::AlphaToCoverage),
            "`sample-mask`, `shader-coverage` or `alpha-to-coverage`",
        ),
        _ => return None,
    };
    (!is_met).then_some(requirement)
}
