//! The set of jobs that a runner declares that it can run.

mod capability;
mod consistency;
mod dual_source;
mod restriction;

use blendcheck_oracle::{
    Api, BlendOp, BlendState, Equation, Factor, Features, Format, Job, MAX_TARGETS, TargetBlend, WriteMask,
};
pub use capability::{Capability, D3d9MiscCap, D3d9Switch};
pub use dual_source::DualSourceUsage;
use itertools::Itertools;
pub use restriction::ApiRestriction;

/// The APIs of protocol version 1. A later API is supported only where a runner lists it.
const VERSION_1_APIS: [Api; 3] = [Api::D3d9, Api::D3d9Ex, Api::D3d12];

/// The formats of protocol version 1. A later format is supported only where a runner lists it.
#[rustfmt::skip]
const VERSION_1_FORMATS: [Format; 33] = {
    use Format::*;
    [
        R8G8B8A8Unorm, R8G8B8A8Srgb, R8G8B8A8Snorm, B8G8R8A8Unorm, B8G8R8A8Srgb, B8G8R8X8Unorm, B8G8R8X8Srgb,
        R8Unorm, R8Snorm, R8G8Unorm, R8G8Snorm, A8Unorm, B5G6R5Unorm, B5G5R5A1Unorm, B4G4R4A4Unorm, R10G10B10A2Unorm,
        R16Unorm, R16Snorm, R16Float, R16G16Unorm, R16G16Snorm, R16G16Float, R16G16B16A16Unorm, R16G16B16A16Snorm,
        R16G16B16A16Float, R32Float, R32G32Float, R32G32B32A32Float, R11G11B10Float, X8B8G8R8, X1R5G5B5, X4R4G4B4,
        A2R10G10B10,
    ]
};

/// The jobs that a runner can run. The default is every job of protocol version 1.
///
/// A runner that answers [`Unsupported`](crate::Answer::Unsupported) to a job that it declared fails that job.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Capabilities {
    /// The APIs whose blend states the runner accepts.
    pub apis: Vec<Api>,
    /// The render-target formats. Direct3D 9's SRGBWRITEENABLE requires the sRGB format to be listed.
    pub formats: Vec<Format>,
    /// The subset of `formats` that is supported only with blending off.
    pub unblendable_formats: Vec<Format>,
    /// The source factors. Ignored if `equations` is set.
    pub src_factors: Vec<Factor>,
    /// The destination factors. Ignored if `equations` is set.
    pub dest_factors: Vec<Factor>,
    /// The blend operations. Ignored if `equations` is set.
    pub ops: Vec<BlendOp>,
    /// The supported (colour, alpha) equation pairs, for a blender with a fixed list of operators. Must not be empty.
    ///
    /// A target with blending on is supported only if the pair in [`BlendState::entry`] is listed. The comparison is
    /// literal: BOTHSRCALPHA and the unused factors of MIN and MAX are not normalised. A target with blending off is
    /// always supported, whatever factors its entry holds.
    pub equations: Option<Vec<(Equation, Equation)>>,
    /// Whether write masks other than RGBA are supported.
    pub write_masks: bool,
    /// The maximum number of targets in a job.
    pub max_targets: usize,
    /// The maximum number of draws in a job.
    pub max_draws: usize,
    /// Set if the device has no dual-source blending. The value specifies which states would require it.
    pub missing_dual_source: Option<DualSourceUsage>,
    /// Capabilities that are missing in one API, as a native Direct3D device reports them.
    pub api_restrictions: Vec<ApiRestriction>,
    /// Sources and constants reach the blender as 8-bit UNORM, so they are quantised before running and judging.
    pub sources_8bit: bool,
    /// sRGB targets blend in linear space (D3DPMISCCAPS_POSTBLENDSRGBCONVERT).
    pub post_blend_srgb: bool,
    /// The runner validates states as Direct3D 12 does, so invalid states are sent too and must be refused.
    pub refuses_invalid: bool,
    /// The features that a job may use. By default none.
    pub features: Features,
    /// Each pair of a format and a sample count above 1 that a job may have. By default none.
    pub multisample_formats: Vec<(Format, u8)>,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            apis: VERSION_1_APIS.to_vec(),
            formats: VERSION_1_FORMATS.to_vec(),
            unblendable_formats: Vec::new(),
            src_factors: Factor::ALL.to_vec(),
            dest_factors: Factor::ALL.to_vec(),
            ops: BlendOp::ALL.to_vec(),
            equations: None,
            write_masks: true,
            max_targets: MAX_TARGETS,
            max_draws: Job::MAX_DRAWS,
            missing_dual_source: None,
            api_restrictions: Vec::new(),
            sources_8bit: false,
            post_blend_srgb: true,
            refuses_invalid: false,
            features: Features::empty(),
            multisample_formats: Vec::new(),
        }
    }
}

/// The reason why [`Capabilities::validate`] rejects a declaration.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid capabilities: {0}")]
pub struct InvalidCapabilities(String);

impl Capabilities {
    /// Every job that the oracle can judge: the capabilities of a complete software implementation.
    pub fn all() -> Self {
        let multisample_formats = itertools::iproduct!(Format::ALL, Job::SAMPLE_COUNTS[1..].iter().copied()).collect();
        Self { formats: Format::ALL.to_vec(), features: Features::all(), multisample_formats, ..Self::default() }
    }

    /// Returns the first capability that `job` requires and the runner does not declare.
    ///
    /// Baselines store the result for each state, so the order of the checks is stable.
    pub fn find_missing_capability(&self, job: &Job) -> Option<Capability> {
        if !self.apis.contains(&job.api()) {
            return Some(Capability::Api(job.api()));
        }
        if job.targets.len() > self.max_targets {
            return Some(Capability::MoreTargetsThan(self.max_targets));
        }
        if job.draws.len() > self.max_draws {
            return Some(Capability::MoreDrawsThan(self.max_draws));
        }
        if let Some(feature) = (job.list_features() & !self.features).iter().next() {
            return Some(Capability::Feature(feature));
        }
        for draw in &job.draws {
            for target in 0..job.targets.len() {
                if let Some(missing) = self.find_missing_for_target(job, &draw.state, target) {
                    return Some(missing);
                }
            }
        }
        if self.missing_dual_source.is_some_and(|usage| usage.is_required_by(job)) {
            return Some(Capability::DualSource);
        }
        restriction::find_violated_restriction(&self.api_restrictions, job)
    }

    fn find_missing_for_target(&self, job: &Job, state: &BlendState, target: usize) -> Option<Capability> {
        let format = state.resolve_target(target, job.targets[target].format).format;
        if !self.formats.contains(&format) {
            return Some(Capability::Format(format));
        }
        if state.sample_count > 1 && !self.multisample_formats.contains(&(format, state.sample_count)) {
            return Some(self.describe_missing_multisampling(format, state.sample_count));
        }
        if !self.formats.contains(&job.targets[target].format) && state.bindings[target].is_srgb_cast {
            return Some(Capability::Format(job.targets[target].format));
        }
        if self.unblendable_formats.contains(&format) && is_target_blended_as(job, target, format) {
            return Some(Capability::Blending(format));
        }
        let entry = state.get_slot_entry(state.bindings[target].slot.into());
        if let Some(missing) = self.find_missing_for_equations(entry) {
            return Some(missing);
        }
        (!self.write_masks && entry.write_mask != WriteMask::RGBA).then_some(Capability::WriteMasks)
    }

    /// The sample count itself if no format has it, or else that count on `format`.
    fn describe_missing_multisampling(&self, format: Format, sample_count: u8) -> Capability {
        if self.multisample_formats.iter().any(|&(_, count)| count == sample_count) {
            Capability::SampleCountOnFormat(sample_count, format)
        } else {
            Capability::SampleCount(sample_count)
        }
    }

    fn find_missing_for_equations(&self, entry: TargetBlend) -> Option<Capability> {
        if !entry.enable {
            return None;
        }
        if let Some(equations) = &self.equations {
            return (!equations.contains(&(entry.color, entry.alpha))).then_some(Capability::UnlistedEquations);
        }
        list_equation_requirements(entry).into_iter().find(|required| match required {
            Capability::SourceFactor(factor) => !self.src_factors.contains(factor),
            Capability::DestinationFactor(factor) => !self.dest_factors.contains(factor),
            Capability::Op(op) => !self.ops.contains(op),
            _ => false,
        })
    }

    /// Returns every capability that [`find_missing_capability`](Self::find_missing_capability) can return, without
    /// duplicates.
    pub fn list_missing(&self) -> Vec<Capability> {
        let mut missing = Vec::new();
        missing.extend(iter_unlisted(&Api::ALL, &self.apis).map(Capability::Api));
        if self.max_targets < MAX_TARGETS {
            missing.push(Capability::MoreTargetsThan(self.max_targets));
        }
        if self.max_draws < Job::MAX_DRAWS {
            missing.push(Capability::MoreDrawsThan(self.max_draws));
        }
        missing.extend(iter_unlisted(&Format::ALL, &self.formats).map(Capability::Format));
        missing.extend(self.unblendable_formats.iter().copied().map(Capability::Blending));
        if self.equations.is_some() {
            missing.push(Capability::UnlistedEquations);
        } else {
            missing.extend(iter_unlisted(&Factor::ALL, &self.src_factors).map(Capability::SourceFactor));
            missing.extend(iter_unlisted(&Factor::ALL, &self.dest_factors).map(Capability::DestinationFactor));
            missing.extend(iter_unlisted(&BlendOp::ALL, &self.ops).map(Capability::Op));
        }
        if !self.write_masks {
            missing.push(Capability::WriteMasks);
        }
        if self.missing_dual_source.is_some() {
            missing.push(Capability::DualSource);
        }
        missing.extend((!self.features).iter().map(Capability::Feature));
        for (&format, &count) in itertools::iproduct!(&self.formats, &Job::SAMPLE_COUNTS[1..]) {
            if !self.multisample_formats.contains(&(format, count)) {
                missing.push(self.describe_missing_multisampling(format, count));
            }
        }
        missing.extend(self.api_restrictions.iter().map(|restriction| restriction.missing));
        missing.into_iter().unique().collect()
    }

    /// Checks that the fields are consistent, so that no part of the declaration is silently left untested.
    pub fn validate(&self) -> Result<(), InvalidCapabilities> {
        if let Some(format) = iter_unlisted(&self.unblendable_formats, &self.formats).next() {
            let message = format!("`unblendable_formats` must be a subset of `formats`, which does not list {format}");
            return Err(InvalidCapabilities(message));
        }
        if let Some(restriction) = self.api_restrictions.iter().find(|restriction| !restriction.is_enforceable()) {
            return Err(InvalidCapabilities(format!(
                "`api_restrictions` lists `{}`, which can only be declared for all APIs, in its own field",
                restriction.missing
            )));
        }
        if let Some(message) = consistency::find_multisample_problem(self).or(consistency::find_feature_problem(self)) {
            return Err(InvalidCapabilities(message));
        }
        let Some(equations) = &self.equations else { return Ok(()) };
        if equations.is_empty() {
            let message = "`equations` is empty: expected at least one (colour, alpha) pair, or no list";
            return Err(InvalidCapabilities(message.into()));
        }
        for (index, &(color, alpha)) in equations.iter().enumerate() {
            let results = self
                .apis
                .iter()
                .map(|&api| BlendState::blending(api, color, alpha).validate([Format::R8G8B8A8Unorm].into_iter()));
            if let Some(Err(reason)) = results.reduce(Result::or) {
                let message = format!("`equations[{index}]` is not valid in any API that `apis` lists: {reason}");
                return Err(InvalidCapabilities(message));
            }
        }
        Ok(())
    }
}

/// Iterates over the items of `candidates` that are not in `listed`.
fn iter_unlisted<T: Copy + PartialEq>(candidates: &[T], listed: &[T]) -> impl Iterator<Item = T> {
    candidates.iter().copied().filter(move |item| !listed.contains(item))
}

/// Returns true if any draw of `job` blends into the target at index `target` while its effective format is `format`.
fn is_target_blended_as(job: &Job, target: usize, format: Format) -> bool {
    job.draws.iter().any(|draw| {
        let resolved = draw.state.resolve_target(target, job.targets[target].format);
        resolved.blend.enable && resolved.format == format
    })
}

/// Lists the factors and operations of `entry`, in the order in which they are checked.
fn list_equation_requirements(TargetBlend { color, alpha, .. }: TargetBlend) -> [Capability; 6] {
    [
        Capability::SourceFactor(color.src),
        Capability::DestinationFactor(color.dest),
        Capability::SourceFactor(alpha.src),
        Capability::DestinationFactor(alpha.dest),
        Capability::Op(color.op),
        Capability::Op(alpha.op),
    ]
}
