//! A blender made of numeric choices and a stack of catalogue entries.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use blendcheck_oracle::{
    ALPHA, BlendState, Draw, Format, Job, NameError, Operand, Profile, ReferenceStages, Target, WriteMask,
    linear_to_srgb, reference, run_stages,
};
use blendcheck_runners::{Answer, Capabilities, Identity, Runner};
use itertools::Itertools;

use crate::change::Change;
use crate::edit::{edit_state, strip_srgb};
use crate::hook::Hook;
use crate::samples::{
    Resolve, average_samples, expand_resolve, is_resolved_selection, resolve_into_samples, select_whole_pixels,
};
use crate::stages::ModelStages;
use crate::storage::convert_target;
use crate::{ModelEntry, Numerics, catalogue};

/// A model blender, and a [`Runner`]. The default is the reference.
#[derive(Debug, Clone, Default)]
pub struct Model {
    /// The arithmetic, before the entries change it.
    pub numerics: Numerics,
    /// The changes, applied in order.
    pub entries: Vec<&'static ModelEntry>,
}

impl Model {
    /// A blender with this arithmetic and no fault.
    pub const fn new(numerics: Numerics) -> Self {
        Self { numerics, entries: Vec::new() }
    }

    /// The same blender with one more change.
    #[must_use]
    pub fn with(mut self, entry: &'static ModelEntry) -> Self {
        self.entries.push(entry);
        self
    }

    /// Each target's bytes after `job`.
    ///
    /// A [selection](Job::is_selection) gives the values that its samples have in the whole job, provided that it has
    /// their [siblings](crate::add_sibling_samples).
    pub fn blend(&self, job: &Job) -> Vec<Vec<u8>> {
        let model = self.select_enabled_entries(job);
        if job.is_flat() {
            return model.blend_rewritten(job, &model.rewrite_job(job));
        }
        let reads_siblings = model.entries.iter().any(|entry| entry.requires_multisampling);
        job.blend_as_flat_jobs(|chunk| {
            let whole_pixels = reads_siblings.then(|| select_whole_pixels(job, chunk));
            let rewritten = model.rewrite_job(whole_pixels.as_ref().unwrap_or(chunk));
            let blend_chunk_target = |(target, format): (usize, Format)| {
                let mut bytes = model.blend_target(&rewritten, target);
                // The oracle averages the samples, which leaves a resolve that is in all of them unchanged.
                if let Some(resolve) = model.find_resolve(format).filter(|_| job.is_resolved()) {
                    bytes = resolve_into_samples(&rewritten, format, &bytes, resolve);
                }
                bytes.truncate(chunk.pixels() * format.bytes_per_pixel());
                bytes
            };
            job.iter_formats().enumerate().map(blend_chunk_target).collect()
        })
    }

    /// The model without the entries that require a feature or a sample count that `job` does not have.
    fn select_enabled_entries(&self, job: &Job) -> Self {
        Self {
            numerics: self.numerics,
            entries: self.entries.iter().copied().filter(|entry| entry.is_enabled_for(job)).collect(),
        }
    }

    /// The [flat](Job::is_flat) `job` as the blender interprets it. Its targets have the same layouts, but it may have
    /// other draws, and invalid states.
    pub fn rewrite_job<'a>(&self, job: &'a Job) -> Cow<'a, Job> {
        let entries = self.entries.iter().filter(|entry| entry.is_enabled_for(job));
        let mut job = Cow::Borrowed(job);
        for change in entries.flat_map(|entry| &entry.changes) {
            match change {
                Change::Job(edit) => edit(job.to_mut()),
                Change::Blend(edit) => {
                    for draw in 0..job.draws.len() {
                        if !job.draws[draw].is_clear()
                            && let Some(state) = edit_state(&job.draws[draw].state, job.iter_formats(), edit)
                        {
                            job.to_mut().draws[draw].state = state;
                        }
                    }
                }
                Change::Numerics(_)
                | Change::Stage(_)
                | Change::Storage(_)
                | Change::Destination(_)
                | Change::Resolve(_)
                | Change::Refuse(_) => {}
            }
        }
        if job.iter_formats().any(|format| self.resolve_numerics(format).srgb_in_gamma_space) {
            convert_to_gamma_space(job.to_mut());
        }
        if let Cow::Owned(job) = &mut job {
            supply_second_source(job);
        }
        job
    }

    /// [`blend`](Self::blend) for the flat `job`, given what [`rewrite_job`](Self::rewrite_job) returned for it.
    pub fn blend_rewritten(&self, job: &Job, rewritten: &Job) -> Vec<Vec<u8>> {
        let outputs = (0..job.targets.len()).map(|target| self.blend_target(rewritten, target));
        if !is_resolved_selection(job) {
            return outputs.collect();
        }
        let expand_target = |(format, bytes, reference_samples): (Format, Vec<u8>, Vec<u8>)| {
            let resolved =
                resolve_into_samples(job, format, &bytes, self.find_resolve(format).unwrap_or(average_samples));
            expand_resolve(job, format, resolved, &reference_samples)
        };
        itertools::izip!(job.iter_formats(), outputs, reference(job, Profile::D3d12)).map(expand_target).collect()
    }

    /// One target of [`blend`](Self::blend), for a flat `job`.
    pub(crate) fn blend_one_target(&self, job: &Job, target: usize) -> Vec<u8> {
        if is_resolved_selection(job) {
            self.blend(job).swap_remove(target)
        } else {
            self.blend_target(&self.rewrite_job(job), target)
        }
    }

    /// The samples of the target at index `target`, after a job that [`rewrite_job`](Self::rewrite_job) returned.
    fn blend_target(&self, job: &Job, target: usize) -> Vec<u8> {
        let original = &job.targets[target];
        let widened = self.widen_target(original);
        let is_widened = widened.is_some();
        let mut result = widened.unwrap_or_else(|| original.clone());
        let readers = self
            .iter_changes(original.format)
            .filter_map(|change| if let Change::Destination(read) = change { Some(*read) } else { None })
            .collect_vec();
        let mut history = Vec::new();
        for draw in &job.draws {
            if !readers.is_empty() {
                history.push(result.bytes.clone());
            }
            if is_widened && draw.is_clear() && draw.state.bindings[target].is_bound {
                // A clear sets only the channels of the original format, to its codes.
                let mut cleared = convert_target(&result, original.format);
                self.run_draw(draw, target, cleared.format, &mut cleared.bytes);
                result = convert_target(&cleared, result.format);
                continue;
            }
            match readers.iter().find_map(|read| read(job, result.format, &history)) {
                Some(destination) => self.run_draw_against(draw, target, destination, &mut result),
                None => self.run_draw(draw, target, result.format, &mut result.bytes),
            }
        }
        if is_widened { convert_target(&result, original.format).bytes } else { result.bytes }
    }

    /// `target` as the blender holds it, if that is in another format.
    pub(crate) fn widen_target(&self, target: &Target) -> Option<Target> {
        self.iter_changes(target.format).find_map(|change| match change {
            Change::Storage(format) => Some(convert_target(target, *format)),
            _ => None,
        })
    }

    /// Whether the blender refuses some state of `job`.
    pub fn refuses(&self, job: &Job) -> bool {
        let refuses = |entry: &&ModelEntry, draw: &Draw| entry.refuses(&draw.state, job.iter_formats());
        self.entries.iter().any(|entry| job.draws.iter().any(|draw| refuses(entry, draw)))
    }

    fn iter_changes(&self, format: Format) -> impl Iterator<Item = &Change> {
        self.entries.iter().filter(move |entry| (entry.applies_to)(format)).flat_map(|entry| &entry.changes)
    }

    pub(crate) fn list_hooks(&self, format: Format) -> Vec<Hook> {
        let as_hook = |change: &Change| if let Change::Stage(hook) = change { Some(*hook) } else { None };
        self.iter_changes(format).filter_map(as_hook).collect()
    }

    pub(crate) fn resolve_numerics(&self, format: Format) -> Numerics {
        let mut numerics = self.numerics;
        for change in self.iter_changes(format) {
            if let Change::Numerics(set) = change {
                set(&mut numerics, format);
            }
        }
        numerics
    }

    /// Runs `draw` against `destination`, and copies the channels that it writes into `output`.
    fn run_draw_against(&self, draw: &Draw, target: usize, mut destination: Vec<u8>, output: &mut Target) {
        let (format, write_mask, coverage) =
            (output.format, draw.state.entry(target).write_mask, draw.compute_coverage());
        self.run_draw(draw, target, format, &mut destination);
        for pixel in (0..draw.sources[target].len()).filter(|&pixel| coverage.get(pixel).is_none_or(Option::is_none)) {
            let [blended, kept] = [&destination, &output.bytes].map(|bytes| format.read_codes(bytes, pixel));
            let select_code = |channel| if write_mask.writes(channel) { blended[channel] } else { kept[channel] };
            format.write_codes(&mut output.bytes, pixel, std::array::from_fn(select_code));
        }
    }

    fn find_resolve(&self, format: Format) -> Option<Resolve> {
        self.iter_changes(format)
            .find_map(|change| if let Change::Resolve(resolve) = change { Some(*resolve) } else { None })
    }

    fn run_draw(&self, draw: &Draw, target: usize, format: Format, bytes: &mut [u8]) {
        let resolved = draw.state.resolve_target(target, format);
        let (numerics, hooks) = (self.resolve_numerics(resolved.format), self.list_hooks(resolved.format));
        if draw.is_clear() || hooks.is_empty() && numerics == Numerics::REFERENCE {
            return run_stages(&ReferenceStages(Profile::D3d12), draw, target, format, bytes);
        }
        let mut stages = ModelStages::new(numerics, hooks, resolved);
        if !stages.reads_equation() {
            return run_stages(&stages, draw, target, format, bytes);
        }
        // A stage has no channel parameter, so colour and alpha take a pass each. Colour goes first, as it reads D.a.
        let mut masked_draw = draw.clone();
        for (equation, is_alpha) in [(resolved.blend.color, false), (resolved.blend.alpha, true)] {
            let channels = if is_alpha { 1 << ALPHA } else { (1 << ALPHA) - 1 };
            let mask = WriteMask::from_bits(u32::from(resolved.blend.write_mask.bits()) & channels);
            masked_draw.state.targets.iter_mut().for_each(|entry| entry.write_mask = mask.unwrap_or(WriteMask::NONE));
            stages.equation = (equation, is_alpha);
            run_stages(&stages, &masked_draw, target, format, bytes);
        }
    }
}

/// Makes sRGB targets linear, and encodes the colours drawn to them.
fn convert_to_gamma_space(job: &mut Job) {
    for draw in &mut job.draws {
        for (index, target) in job.targets.iter().enumerate() {
            if draw.state.resolve_target(index, target.format).format.is_srgb() {
                let colors = draw.sources[index].iter_mut().flat_map(|source| &mut source[..ALPHA]);
                colors.for_each(|value| *value = linear_to_srgb(value.clamp(0.0, 1.0).into()) as f32);
            }
        }
    }
    strip_srgb(job);
}

/// A second source that the shader never wrote reads as zero.
fn supply_second_source(job: &mut Job) {
    let pixel_count = job.pixels();
    let reads_source1 = |state: &BlendState| state.targets.iter().any(|entry| entry.reads_operand(Operand::Source1));
    for draw in job.draws.iter_mut().filter(|draw| reads_source1(&draw.state)) {
        draw.source1.resize(pixel_count, [0.0; 4]);
    }
}

impl FromStr for Model {
    type Err = NameError;

    /// Reads names of catalogue entries and [hardware models](crate::HARDWARE_MODELS), joined by `+`.
    fn from_str(text: &str) -> Result<Self, NameError> {
        let expand_name = |name| catalogue::find_hardware_entries(name).map_or_else(|| vec![name], <[_]>::to_vec);
        Ok(Self {
            entries: text.split('+').flat_map(expand_name).map(catalogue::find_entry).try_collect()?,
            ..Self::default()
        })
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = if self.numerics == Numerics::REFERENCE { "reference" } else { "custom" };
        let base = (self.entries.is_empty() || self.numerics != Numerics::REFERENCE).then_some(base);
        write!(f, "{}", base.into_iter().chain(self.entries.iter().map(|entry| entry.name.as_str())).format("+"))
    }
}

impl Runner for Model {
    fn identity(&self) -> Identity {
        let driver = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION")).into();
        Identity { device: format!("model {self}"), driver, profile: Profile::D3d12 }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::all()
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        let answer_job = |job: &Job| match self.refuses(job) {
            true => Answer::Refused("the blend state could not be created".into()),
            false => Answer::done(self.blend(job)),
        };
        jobs.iter().map(answer_job).collect()
    }
}
