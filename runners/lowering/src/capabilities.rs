//! The jobs that the lowering can express with a backend's features.

use blendcheck_oracle::{Api, Format, Job};
use blendcheck_runners::{Capabilities, DualSourceUsage};

use crate::Features;
use crate::multisample::is_multisampling_supported;
use crate::storage::Storage;

/// Returns the capabilities that cover exactly the valid jobs that can be lowered to `features`.
///
/// Target counts and independent blending impose no limit, as a job is split into one render pass per target.
pub(crate) fn derive_capabilities(features: &Features) -> Capabilities {
    let has_storage = |format: Format, is_blended: bool| Storage::for_format(format, is_blended, features).is_ok();
    let formats: Vec<_> = Format::ALL.into_iter().filter(|&format| has_storage(format, false)).collect();
    let dual_source_usage = DualSourceUsage {
        removes_min_max_factors: !features.allows_unused_factors,
        removes_a8_color_equation: !features.blendable.contains(&Format::A8Unorm),
        emulates_alpha_factor: !features.alpha_factor,
    };
    let is_unblendable = |format: &Format| !format.is_integer() && !has_storage(*format, true);
    let multisample_formats = itertools::iproduct!(Format::ALL, Job::SAMPLE_COUNTS[1..].iter().copied())
        .filter(|&(format, sample_count)| is_multisampling_supported(format, sample_count, features));
    Capabilities {
        apis: Api::ALL.to_vec(),
        unblendable_formats: formats.iter().copied().filter(is_unblendable).collect(),
        formats,
        features: features.list_job_features(),
        multisample_formats: multisample_formats.collect(),
        missing_dual_source: (!features.dual_source).then_some(dual_source_usage),
        ..Capabilities::default()
    }
}
