//! Lowers a draw and its further primitives to one draw call.

use std::ops::Range;

use blendcheck_oracle::{ALPHA, Draw, Job, Operand, Rectangle, Rgba, SlotContents, TargetBlend, WriteMask};
use blendcheck_runners::Capability;
use itertools::Itertools;

use crate::factors::{LoweredBlend, are_bitwise_equal, lower_blend};
use crate::storage::Storage;
use crate::{Addressing, Features, OutputState, Pipeline, Shader, ShaderOutput, SourceLayout, SourceShader};

/// One draw call, before it has a position in a plan.
#[derive(Debug)]
pub(crate) struct DrawCall {
    pub(crate) pipeline: Pipeline,
    pub(crate) constant: Rgba,
    /// The constant is not to be set, unless a rewrite has changed it.
    pub(crate) inherits_constant: bool,
    pub(crate) scissor: Option<Rectangle>,
    /// The triangles' indices, whose meaning depends on the shader.
    pub(crate) triangles: Range<u32>,
    /// The shader's input.
    pub(crate) sources: Vec<Rgba>,
}

impl DrawCall {
    /// A call that covers every pixel and has the default constant.
    pub(crate) const fn new(pipeline: Pipeline, triangles: Range<u32>, sources: Vec<Rgba>) -> Self {
        Self { pipeline, constant: Draw::DEFAULT_CONSTANT, inherits_constant: false, scissor: None, triangles, sources }
    }
}

/// Draws of a job that share one draw call, with the lowered state of each target.
pub(crate) struct DrawGroup<'a> {
    job: &'a Job,
    /// One draw for each primitive. All have the same state.
    primitives: &'a [Draw],
    /// For each target of the job, the storage of its view.
    pub(crate) storage: Vec<Storage>,
    /// For each target of the job, bound or not, the lowered entry of its slot.
    blends: Vec<LoweredBlend>,
    /// Whether some target's entry differs from the job's.
    pub(crate) is_rewritten: bool,
}

impl<'a> DrawGroup<'a> {
    /// The error is the missing capability.
    pub(crate) fn new(
        job: &'a Job,
        primitives: &'a [Draw],
        storage: Vec<Storage>,
        features: &Features,
    ) -> Result<Self, Capability> {
        let Draw { state, constant, .. } = &primitives[0];
        let (mut blends, mut is_rewritten) = (Vec::new(), false);
        for (target, (storage, binding)) in storage.iter().zip(state.bindings).enumerate() {
            let entry = TargetBlend { logic_op: None, ..state.get_slot_entry(binding.slot.into()) };
            let resolved = state.resolve_target(target, storage.format).blend;
            let blend = TargetBlend { color: resolved.color, alpha: resolved.alpha, ..entry };
            let mut lowered = lower_blend(storage.remap_blend(blend), storage.swizzle_values(*constant), features)?;
            // Direct3D accepts these on a target without an output, and other APIs do not.
            if !binding.is_written() && (storage.format.is_integer() || lowered.blend.reads_operand(Operand::Source1)) {
                lowered.blend = TargetBlend { write_mask: lowered.blend.write_mask, ..TargetBlend::DEFAULT };
            }
            if !binding.is_written() && !features.keeps_unwritten_targets {
                lowered.blend.write_mask = WriteMask::NONE;
            }
            is_rewritten |= binding.is_bound && lowered.blend != entry;
            blends.push(lowered);
        }
        Ok(Self { job, primitives, storage, blends, is_rewritten })
    }

    /// The draw of the first primitive.
    pub(crate) const fn get_first_draw(&self) -> &'a Draw {
        &self.primitives[0]
    }

    /// Returns the call with these `slots`, or `None` if the backend cannot draw to all of them at once, for example
    /// because they require different constants. Some slot must have a target.
    pub(crate) fn build_call(&self, slots: &[SlotContents], features: &Features) -> Option<DrawCall> {
        let draw = self.get_first_draw();
        let bound_targets = slots.iter().filter_map(|slot| slot.target).collect_vec();
        let bound_blends = || bound_targets.iter().map(|&target| self.blends[target].blend);
        let mut constants = bound_targets.iter().filter_map(|&target| self.blends[target].constant);
        let constant = constants.next().unwrap_or(draw.constant);
        let is_dual_source = bound_blends().any(|blend| blend.reads_operand(Operand::Source1));
        let fits_in_one_call = slots.len() <= features.max_targets
            && constants.all(|other| are_bitwise_equal(other, constant))
            && (features.independent_blend || bound_blends().all_equal())
            && (!is_dual_source || slots.len() == 1);
        if !fits_in_one_call {
            return None;
        }
        let empty_slot_blend = bound_blends().find(|_| !features.independent_blend).unwrap_or(TargetBlend::DEFAULT);
        let slot_targets = list_slot_targets(slots);
        let get_blend = |target: &Option<usize>| target.map_or(empty_slot_blend, |target| self.blends[target].blend);
        let state = OutputState {
            blends: slot_targets.iter().map(get_blend).collect(),
            logic_op: draw.state.entry(bound_targets[0]).logic_op,
            sample_mask: draw.state.get_effective_sample_mask(),
            alpha_to_coverage: draw.uses_alpha_to_coverage(),
        };
        let shader = self.build_shader(slots, is_dual_source);
        let sources = self.build_sources(slots, &shader);
        let triangles = match shader.addressing {
            Addressing::Linear => self.job.width..self.job.width + 1,
            _ => 0..self.primitives.len() as u32,
        };
        let formats = slot_targets.iter().map(|target| target.map(|target| self.storage[target].format)).collect();
        Some(DrawCall {
            pipeline: Pipeline {
                shader: Shader::Source(shader),
                formats,
                sample_count: draw.state.sample_count,
                state,
            },
            constant,
            inherits_constant: draw.options.inherits_constant,
            scissor: draw.options.scissor,
            triangles,
            sources,
        })
    }

    fn build_shader(&self, slots: &[SlotContents], is_dual_source: bool) -> SourceShader {
        let Draw { state, options, .. } = self.get_first_draw();
        let mut outputs = Vec::new();
        for (slot, contents) in slots.iter().enumerate() {
            let Some(target) = contents.output else { continue };
            let storage = self.storage[target];
            let whole_output = ShaderOutput::new(slot, storage.format);
            if is_dual_source {
                outputs.extend([whole_output; 2]);
            } else {
                let component_count = storage.count_output_components(state.bindings[target].output_components.into());
                outputs.push(ShaderOutput { component_count, ..whole_output });
            }
        }
        let is_linear = options.surface_size.is_none() && self.primitives.len() == 1;
        SourceShader {
            outputs,
            layout: if is_dual_source { SourceLayout::DualSource } else { SourceLayout::Separate },
            addressing: if is_linear { Addressing::Linear } else { Addressing::TilePerPrimitive },
            writes_coverage: !options.shader_coverage.is_empty(),
            discards: !options.discards.is_empty(),
        }
    }

    fn build_sources(&self, slots: &[SlotContents], shader: &SourceShader) -> Vec<Rgba> {
        let output_targets = slots.iter().filter_map(|slot| slot.output).collect_vec();
        let record_count = self.primitives.len() * self.job.pixels();
        let mut sources = Vec::with_capacity(1 + record_count * shader.count_record_values());
        if shader.addressing != Addressing::Linear {
            sources.push(build_tile_header(self.job));
        }
        for (draw, pixel) in self.primitives.iter().cartesian_product(0..self.job.pixels()) {
            for &target in &output_targets {
                sources.push(self.storage[target].swizzle_values(draw.sources[target][pixel]));
            }
            if shader.layout == SourceLayout::DualSource {
                sources.push(self.build_second_source(draw, output_targets[0], pixel));
            }
            if shader.writes_coverage || shader.discards {
                let coverage = draw.options.shader_coverage.get(pixel).copied().unwrap_or_default();
                let discard = draw.options.discards.get(pixel).copied().unwrap_or_default();
                sources.push([coverage, discard.into(), 0, 0].map(f32::from_bits));
            }
        }
        sources
    }

    fn build_second_source(&self, draw: &Draw, target: usize, pixel: usize) -> Rgba {
        let mut second = self.storage[target].swizzle_values(draw.source1.get(pixel).copied().unwrap_or_default());
        if let Some(color) = self.blends[target].source1_color {
            second[..ALPHA].fill(color);
        }
        second
    }
}

/// Returns the first value of the sources of a shader that addresses tiles of `job`'s size.
pub(crate) fn build_tile_header(job: &Job) -> Rgba {
    [job.width, job.height, 0, 0].map(f32::from_bits)
}

/// Returns the target of each slot, up to the last slot that has one.
pub(crate) fn list_slot_targets(slots: &[SlotContents]) -> Vec<Option<usize>> {
    let slot_count = slots.iter().rposition(|slot| slot.target.is_some()).map_or(0, |last| last + 1);
    slots[..slot_count].iter().map(|slot| slot.target).collect()
}
