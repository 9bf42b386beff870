//! Executes a plan with the oracle, as a driver would.

use blendcheck_lowering::{
    Addressing, Attachment, ClearMethod, Features, OutputState, Pass, PassDraw, Pipeline, Plan, Shader, SourceLayout,
    SourceShader, View,
};
use blendcheck_oracle::{Api, BlendState, Draw, Format, Job, Profile, Rgba, Target, TargetBlend, WriteMask, reference};
use itertools::{Itertools, iproduct};

/// The fill value of uninitialised images, and of the components that a shader output omits.
const UNDEFINED_BYTE: u8 = 0x3e;

pub(crate) struct Executor<'a> {
    plan: &'a Plan,
    features: &'a Features,
    images: Vec<Vec<u8>>,
    constant: Option<Rgba>,
}

impl<'a> Executor<'a> {
    pub(crate) fn new(plan: &'a Plan, features: &'a Features) -> Self {
        let images = plan
            .images
            .iter()
            .map(|image| image.initial_bytes.clone().unwrap_or_else(|| vec![UNDEFINED_BYTE; image.count_bytes()]));
        Self { plan, features, images: images.collect(), constant: None }
    }

    /// Returns the bytes of the images that are read back.
    pub(crate) fn execute_passes(mut self, pipelines: &[Pipeline]) -> Vec<Vec<u8>> {
        for pass in &self.plan.passes {
            self.constant = self.constant.filter(|_| self.features.keeps_constant_across_passes);
            pass.attachments.iter().flatten().for_each(|attachment| self.begin_attachment(pass, attachment));
            let mut bound_pipeline = None;
            for draw in &pass.draws {
                (bound_pipeline, self.constant) = (draw.pipeline.or(bound_pipeline), draw.constant.or(self.constant));
                self.execute_draw(pass, draw, &pipelines[bound_pipeline.unwrap()]);
            }
        }
        let images = self.images.into_iter().zip(&self.plan.images);
        images.filter(|(_, image)| image.is_read_back()).map(|(bytes, _)| bytes).collect()
    }

    fn begin_attachment(&mut self, pass: &Pass, &Attachment { view, clear }: &Attachment) {
        let image = &self.plan.images[view.image];
        assert_eq!((image.size, image.sample_count), (pass.size, pass.sample_count));
        assert!(view.format == image.format || image.view_formats.contains(&view.format));
        assert!(pass.sample_count == 1 || self.features.multisampled.contains(&(view.format, pass.sample_count)));
        let Some(clear) = clear else { return };
        assert!(self.features.clear_methods.contains(&clear.method));
        assert!(clear.method != ClearMethod::ImageCommand || view.format == image.format);
        let colors = [Some(clear.color)];
        self.blend(
            pass,
            &[view],
            vec![Draw::from_clear_colors(Api::D3d12, pass.sample_count, &colors, count_pixels(pass))],
        );
    }

    fn execute_draw(&mut self, pass: &Pass, draw: &PassDraw, pipeline: &Pipeline) {
        let slot_views = pass.attachments.iter().map(|attachment| attachment.map(|attachment| attachment.view));
        assert!(slot_views.clone().map(|view| view.map(|view| view.format)).eq(pipeline.formats.iter().copied()));
        assert_eq!(pipeline.sample_count, pass.sample_count);
        let state = self.merge_dynamic_state(&pipeline.state, &draw.state);
        crate::mock_backend::assert_within_features(self.features, pipeline, &state);
        let views = slot_views.flatten().collect_vec();
        let triangles = draw.vertices.start / 3..draw.vertices.end / 3;
        let draws = match &pipeline.shader {
            Shader::ReadSample(_) => {
                let size = self.images[views[0].image].len();
                let samples = &self.images[pass.sampled_view.unwrap().image];
                self.images[views[0].image] = samples[triangles.start as usize * size..][..size].to_vec();
                return;
            }
            Shader::Source(shader) if shader.addressing == Addressing::TilePerSample => {
                let shade_sample = |sample: u32| {
                    let state = OutputState { sample_mask: state.sample_mask & 1 << sample, ..state.clone() };
                    self.shade_triangle(pass, draw, shader, &state, sample)
                };
                (0..pass.sample_count.into()).map(shade_sample).collect()
            }
            Shader::Source(shader) => {
                triangles.map(|triangle| self.shade_triangle(pass, draw, shader, &state, triangle)).collect()
            }
        };
        self.blend(pass, &views, draws);
    }

    fn merge_dynamic_state(&self, compiled: &OutputState, dynamic: &OutputState) -> OutputState {
        let select = |is_dynamic: bool| if is_dynamic { dynamic } else { compiled };
        OutputState {
            blends: select(self.features.dynamic_blend).blends.clone(),
            logic_op: select(self.features.dynamic_logic_op).logic_op,
            ..*select(self.features.dynamic_coverage)
        }
    }

    /// Returns the oracle's draw for one triangle. It has a target for each attachment, then one for each other output.
    fn shade_triangle(
        &self,
        pass: &Pass,
        placed: &PassDraw,
        shader: &SourceShader,
        state: &OutputState,
        triangle: u32,
    ) -> Draw {
        let records = self.list_records(pass, placed, shader, triangle);
        let read_output = |index: usize| {
            let read_color = |record: &&[Rgba]| {
                let mut color = record[index % shader.count_colors()];
                color[shader.outputs[index].component_count..].fill(f32::from_le_bytes([UNDEFINED_BYTE; 4]));
                color
            };
            records.iter().map(read_color).collect_vec()
        };
        let OutputState { sample_mask, alpha_to_coverage, logic_op, .. } = *state;
        let defaults =
            BlendState { independent_blend: true, sample_count: pass.sample_count, ..BlendState::new(Api::D3d12) };
        let mut draw = Draw::new(BlendState { sample_mask, alpha_to_coverage, ..defaults }, Vec::new());
        (draw.constant, draw.sources) = (self.constant.unwrap(), Vec::new());
        let bound_slots = pass.attachments.iter().positions(Option::is_some).collect_vec();
        let slots = bound_slots.iter().copied().chain(shader.outputs.iter().map(|output| output.slot)).unique();
        for (binding, slot) in draw.state.bindings.iter_mut().zip(slots) {
            let output = shader.outputs.iter().position(|output| output.slot == slot);
            (binding.slot, binding.is_bound) = (slot as u8, bound_slots.contains(&slot));
            let is_masked = |blend: &TargetBlend| blend.write_mask == WriteMask::NONE;
            assert!(output.is_some() || self.features.keeps_unwritten_targets || is_masked(&state.blends[slot]));
            binding.output_components = if output.is_some() { 4 } else { 0 };
            draw.sources.push(output.map_or_else(|| vec![Rgba::default(); records.len()], read_output));
        }
        for (entry, blend) in draw.state.targets.iter_mut().zip(&state.blends) {
            *entry = TargetBlend { logic_op, ..*blend };
        }
        if shader.layout == SourceLayout::DualSource {
            draw.source1 = read_output(1);
        }
        let flags = records.iter().filter_map(|record| record.last()).map(|flags| flags.map(f32::to_bits));
        draw.options.shader_coverage = flags.clone().filter(|_| shader.writes_coverage).map(|flags| flags[0]).collect();
        draw.options.discards = flags.filter(|_| shader.discards).map(|flags| flags[1] as u8).collect();
        assert!(!(alpha_to_coverage && shader.writes_coverage), "Vulkan would apply both, and Direct3D does not");
        draw.options.scissor = Some(placed.scissor);
        draw
    }

    /// Returns the record of each pixel. One outside the scissor rectangle gets that of the rectangle's first row.
    fn list_records(&self, pass: &Pass, draw: &PassDraw, shader: &SourceShader, triangle: u32) -> Vec<&'a [Rgba]> {
        let (sources, offset) = (&self.plan.sources, draw.source_offset as usize);
        let stride = shader.count_record_values();
        let find_record = |(y, x): (u32, u32)| {
            let y = if draw.scissor.contains(x, y) { y } else { draw.scissor.y };
            let start = if shader.addressing == Addressing::Linear {
                offset + (y * triangle + x) as usize * stride
            } else {
                let [width, height, ..] = sources[offset].map(f32::to_bits);
                offset + 1 + ((triangle * height + y % height) * width + x % width) as usize * stride
            };
            &sources[start..][..stride]
        };
        iproduct!(0..pass.size[1], 0..pass.size[0]).map(find_record).collect()
    }

    /// Runs `draws` on `views`, which are their first targets.
    fn blend(&mut self, pass: &Pass, views: &[View], draws: Vec<Draw>) {
        let build_target = |view: &View| Target { format: view.format, bytes: self.images[view.image].clone() };
        let mut targets = views.iter().map(build_target).collect_vec();
        let unbound_bytes = vec![0; count_pixels(pass) * usize::from(pass.sample_count)];
        targets.resize(draws[0].sources.len(), Target { format: Format::R8Unorm, bytes: unbound_bytes });
        let job = Job { width: pass.size[0], height: pass.size[1], targets, draws };
        for (view, bytes) in views.iter().zip(reference(&job, Profile::Vulkan)) {
            self.images[view.image] = bytes;
        }
    }
}

const fn count_pixels(pass: &Pass) -> usize {
    pass.size[0] as usize * pass.size[1] as usize
}
