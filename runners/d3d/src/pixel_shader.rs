//! The interface of a pixel shader, and the planes that it reads.

use blendcheck_oracle::{Draw, Encoding, Format, Job, Rgba};

/// The type of a shader value's components.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are HLSL's types")]
pub enum ScalarType {
    Float,
    Uint,
    Int,
}

impl ScalarType {
    /// Returns the type with which a shader reads and writes `format`.
    pub fn from_format(format: Format) -> Self {
        match format.first_encoding() {
            Encoding::Uint(_) => Self::Uint,
            Encoding::Sint(_) => Self::Int,
            _ => Self::Float,
        }
    }
}

/// One colour output of a pixel shader.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShaderOutput {
    /// The N of SV_TargetN or oCN.
    pub register: u32,
    /// The number of components, from 1 to 4.
    pub component_count: u8,
    /// The type of the components.
    pub scalar_type: ScalarType,
}

/// A pixel shader that copies plane N of its layer to `outputs[N]`, without arithmetic.
///
/// If it writes coverage or discards, a control plane follows. Its x holds the bits of SV_Coverage. Its y is -1 where the
/// pixel is discarded and 0 elsewhere, which suits both `texkill` and `discard_nz`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PixelShaderDesc {
    /// The colour outputs, by ascending register.
    pub outputs: Vec<ShaderOutput>,
    /// Whether it writes SV_Coverage.
    pub writes_coverage: bool,
    /// Whether it has a discard instruction.
    pub has_discard: bool,
}

impl PixelShaderDesc {
    /// Returns the shader that only writes four components of `scalar_type` to slot 0.
    pub fn from_scalar_type(scalar_type: ScalarType) -> Self {
        let output = ShaderOutput { register: 0, component_count: 4, scalar_type };
        Self { outputs: vec![output], writes_coverage: false, has_discard: false }
    }

    pub(crate) fn from_draw(job: &Job, draw: &Draw) -> Self {
        Self {
            outputs: list_outputs(job, draw).into_iter().map(|(output, _)| output).collect(),
            writes_coverage: !draw.options.shader_coverage.is_empty(),
            has_discard: !draw.options.discards.is_empty(),
        }
    }

    /// Returns the index of the control plane in a layer, if the shader reads one.
    pub fn find_control_plane(&self) -> Option<usize> {
        (self.writes_coverage || self.has_discard).then_some(self.outputs.len())
    }

    /// Returns the number of planes in a layer.
    pub fn count_planes(&self) -> usize {
        self.outputs.len() + usize::from(self.find_control_plane().is_some())
    }

    /// Appends the layer of `draw`, whose shader is `self`, to `sources`.
    pub(crate) fn append_planes(&self, job: &Job, draw: &Draw, sources: &mut Vec<Rgba>) {
        for (_, plane) in list_outputs(job, draw) {
            sources.extend_from_slice(plane);
        }
        if self.find_control_plane().is_some() {
            sources.extend((0..job.pixels()).map(|pixel| {
                let coverage = draw.options.shader_coverage.get(pixel).copied().unwrap_or(0);
                let is_discarded = draw.options.discards.get(pixel).is_some_and(|&flag| flag != 0);
                [f32::from_bits(coverage), if is_discarded { -1.0 } else { 0.0 }, 0.0, 0.0]
            }));
        }
    }
}

/// Lists the shader's outputs with their planes. The second source uses the register of slot 1 (FS 17.6).
fn list_outputs<'a>(job: &Job, draw: &'a Draw) -> Vec<(ShaderOutput, &'a [Rgba])> {
    let slots = draw.state.list_slots(job.targets.len());
    let mut outputs = Vec::new();
    for (register, slot) in (0..).zip(&slots) {
        if let Some(target) = slot.output {
            let component_count = draw.state.bindings[target].output_components;
            let scalar_type = ScalarType::from_format(job.targets[target].format);
            outputs.push((ShaderOutput { register, component_count, scalar_type }, &draw.sources[target][..]));
        }
    }
    if slots.len() == 1 && draw.state.is_dual_source() {
        outputs.push((ShaderOutput { register: 1, component_count: 4, scalar_type: ScalarType::Float }, &draw.source1));
    }
    outputs
}
