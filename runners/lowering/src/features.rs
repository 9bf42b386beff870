//! The optional features of a backend.

use blendcheck_oracle::{Feature, Format, Job, MAX_TARGETS};

use crate::ClearMethod;

/// The blend states and formats that an API supports on one device. The default enables everything except dynamic
/// state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Features {
    /// The formats that can be render targets.
    pub renderable: Vec<Format>,
    /// The subset of `renderable` that supports blending.
    pub blendable: Vec<Format>,
    /// The maximum number of targets in a render pass, for any combination of formats.
    pub max_targets: usize,
    /// Targets may differ in equations and masks.
    pub independent_blend: bool,
    /// The SRC1 factors exist.
    pub dual_source: bool,
    /// ALPHA_FACTOR and its inverse exist.
    pub alpha_factor: bool,
    /// The API accepts arbitrary unused factors: under MIN, under MAX and with blending off.
    pub allows_unused_factors: bool,
    /// Equations and masks are set by commands, so pipelines are compiled without them.
    pub dynamic_blend: bool,
    /// The logic op is set by a command, and is not compiled into pipelines.
    pub dynamic_logic_op: bool,
    /// The sample mask and alpha-to-coverage are set by commands, and are not compiled into pipelines.
    pub dynamic_coverage: bool,
    /// The features of jobs that the API has its own state or commands for.
    pub job_features: blendcheck_oracle::Features,
    /// Each pair of a format and a sample count above 1 that can be rendered to, shaded per sample and sampled.
    pub multisampled: Vec<(Format, u8)>,
    /// An image can have a view in a UINT format of the same pixel size.
    pub has_uint_views: bool,
    /// The ways to clear an attachment, which include [`ClearMethod::LoadOp`].
    pub clear_methods: Vec<ClearMethod>,
    /// A target without a shader output keeps its bits, whatever its write mask. Otherwise the lowering clears the mask.
    pub keeps_unwritten_targets: bool,
    /// The blend constant keeps its value from one render pass to the next.
    pub keeps_constant_across_passes: bool,
}

impl Default for Features {
    fn default() -> Self {
        Self {
            renderable: Format::ALL.to_vec(),
            blendable: Format::BLENDABLE.to_vec(),
            max_targets: MAX_TARGETS,
            independent_blend: true,
            dual_source: true,
            alpha_factor: true,
            allows_unused_factors: true,
            dynamic_blend: false,
            dynamic_logic_op: false,
            dynamic_coverage: false,
            job_features: blendcheck_oracle::Features::all(),
            multisampled: itertools::iproduct!(Format::ALL, Job::SAMPLE_COUNTS[1..].iter().copied()).collect(),
            has_uint_views: true,
            clear_methods: vec![ClearMethod::LoadOp, ClearMethod::AttachmentCommand, ClearMethod::ImageCommand],
            keeps_unwritten_targets: true,
            keeps_constant_across_passes: true,
        }
    }
}

impl Features {
    /// Returns the subset of `job_features` that the lowering can run.
    pub(crate) fn list_job_features(&self) -> blendcheck_oracle::Features {
        // No backend's initial constant is Direct3D's.
        let mut supported = self.job_features & !Feature::DefaultConstant;
        if self.max_targets == 1 {
            // A job that is split by target needs a second slot for the output that sets the coverage.
            supported.remove(Feature::AlphaToCoverage);
        }
        supported
    }
}
