//! The shaders, which only copy values: sources from a buffer to the blender, or one sample of an image to a target.

use blendcheck_oracle::{Encoding, Format};
use itertools::Itertools;

/// The vertex and fragment shaders of a pipeline.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Shader {
    /// Outputs values of [`Plan::sources`](crate::Plan::sources), a read-only storage buffer at group 0, binding 0.
    Source(SourceShader),
    /// Outputs one sample of [`Pass::sampled_view`](crate::Pass::sampled_view), a multisampled image at group 0,
    /// binding 1. The triangle's index is the sample's.
    ReadSample(ScalarType),
}

/// The type of each component of a shader output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ScalarType {
    /// For fixed-point and float formats.
    Float,
    /// For UINT formats.
    Uint,
    /// For SINT formats.
    Sint,
}

impl ScalarType {
    pub(crate) fn for_format(format: Format) -> Self {
        match format.first_encoding() {
            Encoding::Uint(_) => Self::Uint,
            Encoding::Sint(_) => Self::Sint,
            _ => Self::Float,
        }
    }

    const fn get_wgsl_name(self) -> &'static str {
        match self {
            Self::Float => "f32",
            Self::Uint => "u32",
            Self::Sint => "i32",
        }
    }
}

/// One colour output of a fragment shader.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ShaderOutput {
    /// The render-target slot.
    pub slot: usize,
    /// The type of its components.
    pub scalar_type: ScalarType,
    /// From 1 to 4.
    pub component_count: usize,
}

impl ShaderOutput {
    /// An output with four components, for a target of `format`.
    pub(crate) fn new(slot: usize, format: Format) -> Self {
        Self { slot, scalar_type: ScalarType::for_format(format), component_count: 4 }
    }
}

/// Which colours a pixel's record holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum SourceLayout {
    /// One for each output.
    #[default]
    Separate,
    /// One for all outputs.
    Shared,
    /// One for each of two outputs, which are the first and second source of slot 0.
    DualSource,
}

/// How a fragment finds its record, starting from [`PassDraw::source_offset`](crate::PassDraw::source_offset).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Addressing {
    /// There is a record for each pixel of the target. The triangle's index is the target's width.
    #[default]
    Linear,
    /// The first value holds the width and height of a tile, which repeats over the target. One tile of records follows
    /// for each triangle.
    TilePerPrimitive,
    /// The tiled layout, with one tile for each sample. The shader runs once per sample.
    TilePerSample,
}

/// A fragment shader that copies one record of consecutive values to its outputs.
///
/// If `writes_coverage` or `discards` is set, a record ends with a value that holds the coverage mask in its first
/// component and the discard flag in its second.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct SourceShader {
    /// The colour outputs.
    pub outputs: Vec<ShaderOutput>,
    /// The colours in a record.
    pub layout: SourceLayout,
    /// The position of a fragment's record.
    pub addressing: Addressing,
    /// Whether it has a sample mask output.
    pub writes_coverage: bool,
    /// Whether it has a discard statement.
    pub discards: bool,
}

/// A draw's two parameters are passed as its first vertex and first instance, which every API supports. Each triangle
/// covers the viewport.
const VERTEX_STAGE: &str = "
    struct Varyings {
        @builtin(position) position: vec4f,
        @location(0) @interpolate(flat, either) triangle_and_offset: vec2u,
    }

    @vertex fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) offset: u32) -> Varyings {
        let corner = index % 3;
        return Varyings(vec4f(f32(corner & 1) * 4 - 1, f32(corner & 2) * 2 - 1, 0, 1), vec2u(index / 3, offset));
    }";

impl Shader {
    /// The entry point of the vertex stage.
    pub const VERTEX: &str = "vertex";
    /// The entry point of the fragment stage.
    pub const FRAGMENT: &str = "fragment";

    /// Returns the WGSL source of both stages.
    pub fn generate_wgsl(&self) -> String {
        match self {
            Self::Source(shader) => shader.generate_wgsl(),
            Self::ReadSample(scalar_type) => {
                let scalar = scalar_type.get_wgsl_name();
                format!(
                    "{VERTEX_STAGE}
                    @group(0) @binding(1) var image: texture_multisampled_2d<{scalar}>;

                    @fragment fn fragment(in: Varyings) -> @location(0) vec4<{scalar}> {{
                        return textureLoad(image, vec2i(in.position.xy), i32(in.triangle_and_offset.x));
                    }}"
                )
            }
        }
    }

    /// Returns true if the shader outputs a second source.
    pub fn is_dual_source(&self) -> bool {
        matches!(self, Self::Source(shader) if shader.layout == SourceLayout::DualSource)
    }
}

impl SourceShader {
    /// The number of colours in a record.
    pub fn count_colors(&self) -> usize {
        if self.layout == SourceLayout::Shared { 1 } else { self.outputs.len() }
    }

    /// The number of values in a record.
    pub fn count_record_values(&self) -> usize {
        self.count_colors() + usize::from(self.writes_coverage || self.discards)
    }

    /// Sources are loaded as integers and copied without arithmetic, so NaN, denormals and -0 are preserved.
    fn generate_wgsl(&self) -> String {
        let is_dual_source = self.layout == SourceLayout::DualSource;
        let (color_count, stride) = (self.count_colors(), self.count_record_values());
        let (mut fields, mut values) = (Vec::new(), Vec::new());
        for (index, &ShaderOutput { slot, scalar_type, component_count }) in self.outputs.iter().enumerate() {
            let scalar = scalar_type.get_wgsl_name();
            let output_type =
                if component_count == 1 { scalar.into() } else { format!("vec{component_count}<{scalar}>") };
            let blend_source = if is_dual_source { format!("@blend_src({index})") } else { String::new() };
            let swizzle = if component_count == 4 { "" } else { &".xyz"[..=component_count] };
            fields.push(format!("@location({slot}) {blend_source} output{index}: {output_type}"));
            values.push(format!("bitcast<{output_type}>(value{}{swizzle})", index % color_count));
        }
        if self.writes_coverage {
            fields.push("@builtin(sample_mask) coverage: u32".into());
            values.push(format!("value{color_count}.x"));
        }
        // WGSL has no empty structure.
        let [declaration, return_type, return_statement] = if fields.is_empty() {
            Default::default()
        } else {
            let (fields, values) = (fields.join(", "), values.join(", "));
            [format!("struct Outputs {{ {fields} }}"), "-> Outputs".into(), format!("return Outputs({values});")]
        };
        let directive = if is_dual_source { "enable dual_source_blending;" } else { "" };
        let (parameter, addressing) = self.generate_addressing();
        let loads = (0..stride).map(|index| format!("let value{index} = sources[base + {index}];")).join(" ");
        let discard =
            if self.discards { format!("if value{color_count}.y != 0 {{ discard; }}") } else { String::new() };
        format!(
            "{directive}
            {VERTEX_STAGE}
            @group(0) @binding(0) var<storage> sources: array<vec4u>;
            {declaration}

            @fragment fn fragment(in: Varyings{parameter}) {return_type} {{
                let triangle = in.triangle_and_offset.x;
                let offset = in.triangle_and_offset.y;
                let pixel = vec2u(in.position.xy);
                {addressing}
                {loads}
                {discard}
                {return_statement}
            }}"
        )
    }

    /// Returns any further parameter of the fragment stage, and the statements that define `base`, the record's index.
    fn generate_addressing(&self) -> (&'static str, String) {
        let stride = self.count_record_values();
        let address_tile = |tile_index: &str| {
            format!(
                "let size = sources[offset].xy;
                let row = {tile_index} * size.y + pixel.y % size.y;
                let base = offset + 1 + (row * size.x + pixel.x % size.x) * {stride};"
            )
        };
        match self.addressing {
            Addressing::Linear => ("", format!("let base = offset + (pixel.y * triangle + pixel.x) * {stride};")),
            Addressing::TilePerPrimitive => ("", address_tile("triangle")),
            Addressing::TilePerSample => (", @builtin(sample_index) sample_id: u32", address_tile("sample_id")),
        }
    }
}
