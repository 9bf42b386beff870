//! Lowers one job to render passes that a backend can execute.

use std::hash::{Hash, Hasher};

use blendcheck_oracle::{Draw, DrawKind, Feature, Format, Job, SlotContents};
use blendcheck_runners::Capability;
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use crate::draw_call::{DrawCall, DrawGroup, list_slot_targets};
use crate::multisample::is_multisampling_supported;
use crate::storage::Storage;
use crate::{Attachment, Clear, ClearMethod, Features, View};

/// Consecutive draws of a job on one image per target, between an upload and a read-back.
///
/// A job has several only if SRGBWRITEENABLE changes and the backend is not to use views for that.
#[derive(Debug)]
pub(crate) struct Round {
    /// For each target of the job, the storage of its image.
    pub(crate) storage: Vec<Storage>,
    pub(crate) passes: Vec<LoweredPass>,
    pub(crate) emulated: bool,
}

/// One render pass, in which [`View::image`] is an index into the job's targets.
#[derive(Debug)]
pub(crate) struct LoweredPass {
    pub(crate) attachments: Vec<Option<Attachment>>,
    pub(crate) calls: Vec<DrawCall>,
}

/// Returns the rounds that are equivalent to `job` when run in order. The error is the missing capability.
pub(crate) fn lower_job(job: &Job, features: &Features) -> Result<Vec<Round>, Capability> {
    let supported_features = features.list_job_features();
    if let Some(feature) = (job.list_features() & !supported_features).iter().next() {
        return Err(Capability::Feature(feature));
    }
    // A basic job avoids views in another format, for which a driver may turn off its compression.
    let uses_views = supported_features.contains(Feature::SrgbCast) && !job.is_basic();
    let list_formats =
        |draw: &Draw| (0..job.targets.len()).map(|target| get_view_format(job, draw, target)).collect_vec();
    let rounds = job.draws.chunk_by(|a, b| uses_views || list_formats(a) == list_formats(b));
    rounds.map(|draws| lower_round(job, draws, features)).collect()
}

fn get_view_format(job: &Job, draw: &Draw, target: usize) -> Format {
    draw.state.resolve_target(target, job.targets[target].format).format
}

fn lower_round(job: &Job, draws: &[Draw], features: &Features) -> Result<Round, Capability> {
    let mut groups = Vec::new();
    for primitives in draws.chunk_by(|_, next| next.options.kind == DrawKind::Primitive) {
        let targets = 0..job.targets.len();
        let storage = targets.map(|target| choose_view_storage(job, draws, &primitives[0], target, features));
        groups.push(DrawGroup::new(job, primitives, storage.try_collect()?, features)?);
    }
    let storage: Vec<_> =
        (0..job.targets.len()).map(|target| choose_image_storage(job, &groups, target, features)).try_collect()?;
    let is_emulated = |group: &DrawGroup| group.is_rewritten || group.storage.iter().any(|view| view.is_fallback());
    let round = Round { storage, passes: Vec::new(), emulated: job.is_resolved() || groups.iter().any(is_emulated) };
    let mut builder = RoundBuilder { job, features, round, pending_clears: Vec::new() };
    let can_share_pass = |a: &DrawGroup, b: &DrawGroup| {
        let list_views =
            |group: &DrawGroup| list_views(group, &group.get_first_draw().state.list_slots(job.targets.len()));
        !a.get_first_draw().is_clear() && !b.get_first_draw().is_clear() && list_views(a) == list_views(b)
    };
    for groups in groups.chunk_by(can_share_pass) {
        if groups[0].get_first_draw().is_clear() {
            builder.add_clear(&groups[0]);
        } else {
            builder.add_draws(groups)?;
        }
    }
    builder.flush_clears(|_| true);
    Ok(builder.round)
}

/// Returns the storage of the view of `target` in `draw`, which is one of `draws`.
fn choose_view_storage(
    job: &Job,
    draws: &[Draw],
    draw: &Draw,
    target: usize,
    features: &Features,
) -> Result<Storage, Capability> {
    let format = get_view_format(job, draw, target);
    // The checks are in the order of `Capabilities::find_missing_capability`.
    Storage::for_format(format, false, features)?;
    check_multisampling(format, draw.state.sample_count, features)?;
    if draw.state.bindings[target].is_srgb_cast {
        Storage::for_format(job.targets[target].format, false, features)?;
    }
    let blends_in_format =
        |other: &Draw| other.state.entry(target).enable && get_view_format(job, other, target) == format;
    Storage::for_format(format, !format.is_integer() && draws.iter().any(blends_in_format), features)
}

fn check_multisampling(format: Format, sample_count: u8, features: &Features) -> Result<(), Capability> {
    if is_multisampling_supported(format, sample_count, features) {
        Ok(())
    } else if Format::ALL.into_iter().any(|other| is_multisampling_supported(other, sample_count, features)) {
        Err(Capability::SampleCountOnFormat(sample_count, format))
    } else {
        Err(Capability::SampleCount(sample_count))
    }
}

/// Returns the storage of the job's own format if some view casts it, or else that of the first view.
fn choose_image_storage(
    job: &Job,
    groups: &[DrawGroup],
    target: usize,
    features: &Features,
) -> Result<Storage, Capability> {
    let format = job.targets[target].format;
    if groups.iter().any(|group| group.get_first_draw().state.bindings[target].is_srgb_cast) {
        let storage = Storage::for_format(format, false, features)?;
        if is_multisampling_supported(format, job.sample_count() as u8, features) {
            return Ok(storage);
        }
    }
    Ok(groups[0].storage[target])
}

fn list_views(group: &DrawGroup, slots: &[SlotContents]) -> Vec<Option<View>> {
    let to_view = |target: usize| View { image: target, format: group.storage[target].format };
    list_slot_targets(slots).into_iter().map(|target| target.map(to_view)).collect()
}

struct RoundBuilder<'a> {
    job: &'a Job,
    features: &'a Features,
    round: Round,
    /// Pending clears, at most one per target. Each is added to the next render pass that uses the same view.
    pending_clears: Vec<Attachment>,
}

impl RoundBuilder<'_> {
    fn add_clear(&mut self, group: &DrawGroup) {
        let draw = group.get_first_draw();
        for (target, storage) in group.storage.iter().enumerate() {
            if !draw.state.bindings[target].is_bound {
                continue;
            }
            self.flush_clears(|view| view.image == target);
            let view = View { image: target, format: storage.format };
            let clear = Clear {
                color: storage.convert_clear_color(draw.sources[target][0]),
                method: self.choose_clear_method(draw, view),
            };
            self.pending_clears.push(Attachment { view, clear: Some(clear) });
        }
    }

    /// Selects one of the backend's clear methods by hash. The hash excludes the pixels and the job's size, so a
    /// shrunk job keeps its method.
    fn choose_clear_method(&self, clear: &Draw, view: View) -> ClearMethod {
        let mut hasher = Xxh3::new();
        (view, clear.sources[view.image][0].map(f32::to_bits)).hash(&mut hasher);
        self.job.draws.iter().for_each(|draw| draw.state.hash(&mut hasher));
        let methods = &self.features.clear_methods;
        match methods[(hasher.finish() % methods.len() as u64) as usize] {
            ClearMethod::ImageCommand if view.format != self.round.storage[view.image].format => ClearMethod::LoadOp,
            method => method,
        }
    }

    /// Adds a separate render pass for each pending clear that `should_flush` selects.
    fn flush_clears(&mut self, should_flush: impl Fn(View) -> bool) {
        for attachment in self.pending_clears.extract_if(.., |attachment| should_flush(attachment.view)) {
            self.round.passes.push(LoweredPass { attachments: vec![Some(attachment)], calls: Vec::new() });
        }
    }

    /// Adds draws that bind the same views: as one pass if the backend allows it, or else one target at a time.
    fn add_draws(&mut self, groups: &[DrawGroup]) -> Result<(), Capability> {
        let target_count = self.job.targets.len();
        let list_slots = |group: &DrawGroup| group.get_first_draw().state.list_slots(target_count);
        let bound_targets = list_slots(&groups[0]).iter().filter_map(|slot| slot.target).collect_vec();
        if bound_targets.is_empty() || self.try_add_pass(groups, list_slots) {
            return Ok(());
        }
        self.round.emulated = true;
        for target in bound_targets {
            let list_slots = |group: &DrawGroup| list_single_target_slots(group.get_first_draw(), target);
            for groups in groups.chunk_by(|a, b| list_slots(a).len() == list_slots(b).len()) {
                // Only slot 0 has the second source, which the emulation of ALPHA_FACTOR may need.
                if !self.try_add_pass(groups, list_slots) {
                    return Err(Capability::DualSource);
                }
            }
        }
        Ok(())
    }

    /// Adds a pass with a call for each of `groups`. Returns false, and adds nothing, if some call does not fit.
    fn try_add_pass(&mut self, groups: &[DrawGroup], list_slots: impl Fn(&DrawGroup) -> Vec<SlotContents>) -> bool {
        let calls = groups.iter().map(|group| group.build_call(&list_slots(group), self.features));
        let Some(calls) = calls.collect() else { return false };
        let views = list_views(&groups[0], &list_slots(&groups[0]));
        self.flush_clears(|cleared| views.iter().flatten().any(|view| view.image == cleared.image && *view != cleared));
        let mut attach = |view: View| {
            let pending_clear = self.pending_clears.extract_if(.., |cleared| cleared.view == view).next();
            pending_clear.unwrap_or(Attachment { view, clear: None })
        };
        let attachments = views.into_iter().map(|view| view.map(&mut attach)).collect();
        self.round.passes.push(LoweredPass { attachments, calls });
        true
    }
}

/// Returns slots that bind only `target`. It is in slot 0, unless alpha-to-coverage needs another output there.
fn list_single_target_slots(draw: &Draw, target: usize) -> Vec<SlotContents> {
    let own_slot =
        SlotContents { target: Some(target), output: draw.state.bindings[target].is_written().then_some(target) };
    let coverage_output = draw.state.find_first_output(draw.sources.len()).filter(|_| draw.uses_alpha_to_coverage());
    if coverage_output.is_some_and(|output| output != target) {
        vec![SlotContents { target: None, output: coverage_output }, own_slot]
    } else {
        vec![own_slot]
    }
}
