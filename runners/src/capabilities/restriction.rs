//! Capabilities that are missing in one API only, and the jobs that require them.

use blendcheck_oracle::{Api, ApiFamily, BlendState, Invalid, Job, TargetBlend, WriteMask};
use itertools::Itertools;

use super::{Capability, D3d9MiscCap, D3d9Switch, list_equation_requirements};

/// A capability that is missing for the jobs of one API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ApiRestriction {
    /// The API whose jobs are restricted.
    pub api: Api,
    /// A target count, format, factor or operation, or one of the capabilities named after `api`'s version of Direct3D.
    pub missing: Capability,
}

impl ApiRestriction {
    /// Returns true if [`list_requirements`] can list `self.missing` for a job of `self.api`.
    pub(super) fn is_enforceable(self) -> bool {
        use Capability::*;
        match self.missing {
            MoreTargetsThan(_) | Format(_) | SourceFactor(_) | DestinationFactor(_) | Op(_) => true,
            D3d9Misc(_) | D3d9PostPixelShaderBlending(_) => self.api.family() == ApiFamily::D3d9,
            D3d12Blendable(_) | D3d12BlendDescField(_) | D3d12DisabledEntryValidation => {
                self.api.family() == ApiFamily::Dxgi
            }
            Feature(_) | SampleCount(_) | SampleCountOnFormat(..) => false,
            Api(_) | MoreDrawsThan(_) | Blending(_) | UnlistedEquations | WriteMasks | DualSource => false,
        }
    }
}

/// Returns the first capability that `job` requires and `restrictions` lists for the job's API.
pub(super) fn find_violated_restriction(restrictions: &[ApiRestriction], job: &Job) -> Option<Capability> {
    if restrictions.is_empty() {
        return None;
    }
    let api = job.api();
    list_requirements(job).into_iter().find(|&missing| restrictions.contains(&ApiRestriction { api, missing }))
}

/// Lists the capabilities that `job` requires of a native device, in the order in which they are checked.
fn list_requirements(job: &Job) -> Vec<Capability> {
    let mut requirements = (0..job.targets.len()).map(Capability::MoreTargetsThan).collect_vec();
    for draw in &job.draws {
        for (target, format) in job.iter_formats().enumerate() {
            requirements.push(Capability::Format(draw.state.resolve_target(target, format).format));
            let entry = draw.state.entry(target);
            if entry.enable {
                requirements.extend(list_equation_requirements(entry));
            }
        }
    }
    for draw in &job.draws {
        requirements.extend(match job.api() {
            Api::D3d9 | Api::D3d9Ex => list_d3d9_requirements(&draw.state, job),
            Api::D3d12 => list_d3d12_requirements(&draw.state, job),
        });
    }
    requirements
}

fn list_d3d9_requirements(state: &BlendState, job: &Job) -> Vec<Capability> {
    let masks = (0..job.targets.len()).map(|target| state.entry(target).write_mask).collect_vec();
    let has_write_mask = masks.iter().any(|&mask| mask != WriteMask::RGBA);
    let is_blended = state.entry(0).enable;
    // Write masks count as post-pixel-shader blending (D3DUSAGE_QUERY; Multiple Render Targets).
    let uses_post_shader_blending = is_blended || has_write_mask;
    let required_caps = D3d9MiscCap::ALL.into_iter().filter(|cap| match cap {
        D3d9MiscCap::SeparateAlphaBlend => is_blended && state.separate_alpha,
        D3d9MiscCap::ColorWriteEnable => has_write_mask,
        D3d9MiscCap::IndependentWriteMasks => !masks.iter().all_equal(),
        D3d9MiscCap::MrtIndependentBitDepths => !job.iter_formats().map(|format| format.bytes_per_pixel()).all_equal(),
        D3d9MiscCap::MrtPostPixelShaderBlending => uses_post_shader_blending && job.targets.len() > 1,
    });
    let mut requirements = required_caps.map(Capability::D3d9Misc).collect_vec();
    if uses_post_shader_blending {
        for (target, format) in job.iter_formats().enumerate() {
            requirements.push(Capability::D3d9PostPixelShaderBlending(state.resolve_target(target, format).format));
        }
    }
    requirements
}

/// An invalid state requires blendable formats too, as its refusal on an unblendable format would prove nothing.
fn list_d3d12_requirements(state: &BlendState, job: &Job) -> Vec<Capability> {
    let blended_targets = job.iter_formats().enumerate().filter(|&(target, _)| state.entry(target).enable);
    let mut requirements = blended_targets.map(|(_, format)| Capability::D3d12Blendable(format)).collect_vec();
    requirements.extend(find_validation_requirement(state, job));
    requirements
}

/// If `state` is invalid in a way that the Direct3D 12 runtime need not detect, returns the validation that it requires.
fn find_validation_requirement(state: &BlendState, job: &Job) -> Option<Capability> {
    if let Invalid::Switch { switch, .. } = state.validate(job.iter_formats()).err()? {
        return D3d9Switch::ALL.into_iter().find(|known| known.key() == switch).map(Capability::D3d12BlendDescField);
    }
    // No document promises that the factors of an entry are validated when BlendEnable is off.
    let targets = state.targets.map(|entry| {
        if entry.enable { entry } else { TargetBlend { logic_op: entry.logic_op, ..TargetBlend::DEFAULT } }
    });
    let are_blended_entries_valid = BlendState { targets, ..*state }.validate(job.iter_formats()).is_ok();
    are_blended_entries_valid.then_some(Capability::D3d12DisabledEntryValidation)
}
