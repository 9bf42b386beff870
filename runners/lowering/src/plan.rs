//! The input to a backend: the pipelines, sources, images and render passes of one submission.

use std::ops::Range;

use blendcheck_oracle::{Format, Rectangle, Rgba};

use crate::draw_call::DrawCall;
use crate::factors::are_bitwise_equal;
use crate::{Features, OutputState, Pipeline};

/// The contents of one submission.
#[derive(Debug, Default)]
pub struct Plan {
    /// The distinct pipelines that the draws bind.
    pub pipelines: Vec<Pipeline>,
    /// The contents of the shaders' storage buffer, as raw bits. It may be empty.
    pub sources: Vec<Rgba>,
    /// The images that the passes use.
    pub images: Vec<Image>,
    /// The render passes, in order. A pass may use an image that an earlier one wrote.
    pub passes: Vec<Pass>,
    /// The last blend constant that a draw has set.
    constant: Option<Rgba>,
}

/// A two-dimensional image. It is read back after the last pass if it is single-sampled, and sampled if it is not.
#[derive(Debug)]
pub struct Image {
    /// The width and height, in pixels.
    pub size: [u32; 2],
    /// The format that it is created with.
    pub format: Format,
    /// The formats of its views, other than `format`. All have the same pixel size.
    pub view_formats: Vec<Format>,
    /// Samples in each pixel.
    pub sample_count: u8,
    /// The bytes to upload before the first pass, or `None` if a pass initialises it.
    pub initial_bytes: Option<Vec<u8>>,
}

impl Image {
    /// A single-sampled image that is not initialised and has no view in another format.
    pub(crate) const fn new(size: [u32; 2], format: Format) -> Self {
        Self { size, format, view_formats: Vec::new(), sample_count: 1, initial_bytes: None }
    }

    /// The size of all its samples, tightly packed.
    pub fn count_bytes(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize * usize::from(self.sample_count) * self.format.bytes_per_pixel()
    }

    /// Returns true if the backend returns its bytes.
    pub const fn is_read_back(&self) -> bool {
        self.sample_count == 1
    }
}

/// An image, read or written as one format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct View {
    /// An index into [`Plan::images`].
    pub image: usize,
    /// The image's format, or one of its `view_formats`.
    pub format: Format,
}

/// The command that clears an attachment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ClearMethod {
    /// The render pass's load operation.
    LoadOp,
    /// A command inside the render pass, before its draws.
    AttachmentCommand,
    /// A command before the render pass. It is used only where the view has the image's format.
    ImageCommand,
}

/// A clear of a whole attachment.
#[derive(Debug, Clone, Copy)]
pub struct Clear {
    /// The colour. For an integer format, each component holds the bits of an integer.
    pub color: Rgba,
    /// One of [`Features::clear_methods`].
    pub method: ClearMethod,
}

/// A render target of a pass. It is loaded or cleared, and then stored.
#[derive(Debug, Clone, Copy)]
pub struct Attachment {
    /// The image and its format.
    pub view: View,
    /// The clear before the pass's first draw.
    pub clear: Option<Clear>,
}

impl Attachment {
    /// Returns the clear colour, if the attachment is cleared with `method`.
    pub fn find_clear_color(&self, method: ClearMethod) -> Option<Rgba> {
        self.clear.filter(|clear| clear.method == method).map(|clear| clear.color)
    }
}

/// One render pass. The viewport covers its attachments.
#[derive(Debug)]
pub struct Pass {
    /// The width and height of the attachments, in pixels.
    pub size: [u32; 2],
    /// The sample count of the attachments.
    pub sample_count: u8,
    /// Each slot's attachment, or `None` for an empty slot. The last slot is not empty.
    pub attachments: Vec<Option<Attachment>>,
    /// The image that [`Shader::ReadSample`](crate::Shader::ReadSample) reads, if the draws use that shader.
    pub sampled_view: Option<View>,
    /// The draws, with no barrier between them. A pass that only clears has none.
    pub draws: Vec<PassDraw>,
}

/// One draw call, of triangles that each cover the viewport.
///
/// State is set only if it differs from the previous draw's, as in an application, so that a driver's stale state is
/// detected.
#[derive(Debug)]
pub struct PassDraw {
    /// The index of the pipeline to bind before the draw, or `None` to keep the current one.
    pub pipeline: Option<usize>,
    /// The blend constant to set after binding the pipeline, or `None` to keep the current one.
    pub constant: Option<Rgba>,
    /// The whole state, of which the backend sets the parts that its [`Features`] declare as dynamic.
    pub state: OutputState,
    /// The scissor rectangle.
    pub scissor: Rectangle,
    /// Three vertex indices for each triangle. The shader takes a parameter from the triangle's index.
    pub vertices: Range<u32>,
    /// The index in [`Plan::sources`] where the draw's values start. It is passed as the instance index.
    pub source_offset: u32,
}

/// A draw call, with its position in a pass.
pub(crate) struct PlacedDraw<'a> {
    pub(crate) call: &'a DrawCall,
    /// The call's own pipeline, or the packed pipeline that includes its state.
    pub(crate) pipeline: &'a Pipeline,
    /// The rows of a packed job, or `None` for the whole attachment.
    pub(crate) band: Option<Range<u32>>,
}

impl<'a> From<&'a DrawCall> for PlacedDraw<'a> {
    fn from(call: &'a DrawCall) -> Self {
        Self { call, pipeline: &call.pipeline, band: None }
    }
}

impl Plan {
    /// Returns the total size of the sources and images, in bytes.
    pub(crate) fn count_bytes(&self) -> usize {
        size_of_val(&self.sources[..]) + self.images.iter().map(Image::count_bytes).sum::<usize>()
    }

    /// Adds `image`, and returns its index.
    pub(crate) fn push_image(&mut self, image: Image) -> usize {
        self.images.push(image);
        self.images.len() - 1
    }

    /// Adds a pass, and adds the formats of its views to their images.
    pub(crate) fn push_pass<'a>(
        &mut self,
        attachments: Vec<Option<Attachment>>,
        sampled_view: Option<View>,
        placed_draws: impl IntoIterator<Item = PlacedDraw<'a>>,
        features: &Features,
    ) {
        for view in attachments.iter().flatten().map(|attachment| attachment.view).chain(sampled_view) {
            let image = &mut self.images[view.image];
            if view.format != image.format && !image.view_formats.contains(&view.format) {
                image.view_formats.push(view.format);
            }
        }
        let first_attachment = attachments.iter().flatten().next().expect("a pass has an attachment");
        let Image { size: [width, height], sample_count, .. } = self.images[first_attachment.view.image];
        let mut bound_pipeline = None;
        let mut draws = Vec::new();
        for PlacedDraw { call, pipeline, band } in placed_draws {
            let index = self.intern_pipeline(pipeline.reset_dynamic_state(features));
            let can_keep_constant =
                !draws.is_empty() || call.inherits_constant && features.keeps_constant_across_passes;
            let is_constant_unchanged =
                self.constant.replace(call.constant).is_some_and(|previous| are_bitwise_equal(previous, call.constant));
            let rows = band.unwrap_or(0..height);
            draws.push(PassDraw {
                pipeline: (bound_pipeline.replace(index) != Some(index)).then_some(index),
                constant: (!(can_keep_constant && is_constant_unchanged)).then_some(call.constant),
                state: pipeline.state.clone(),
                scissor: call.scissor.unwrap_or(Rectangle { x: 0, y: rows.start, width, height: rows.len() as u32 }),
                vertices: 3 * call.triangles.start..3 * call.triangles.end,
                source_offset: self.sources.len() as u32 - rows.start * width,
            });
            self.sources.extend(&call.sources);
        }
        self.passes.push(Pass { size: [width, height], sample_count, attachments, sampled_view, draws });
    }

    fn intern_pipeline(&mut self, pipeline: Pipeline) -> usize {
        self.pipelines.iter().position(|existing| *existing == pipeline).unwrap_or_else(|| {
            self.pipelines.push(pipeline);
            self.pipelines.len() - 1
        })
    }
}
