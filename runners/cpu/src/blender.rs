//! The entry point: validates a blend and dispatches it to the integer, interleaved or planar loop.

use blendcheck_oracle::{BlendState, Format, Operand, Rgba};
use rayon::prelude::*;

use crate::bindings::resolve_binding;
use crate::coverage::get_sample_mask;
use crate::plan::BlendPlan;
use crate::rows::Region;
use crate::{BlendError, SimdLevel, Source, Surface, integer, integer_target, interleaved, planar};

/// The number of pixels per parallel task. For fewer, the scheduling overhead exceeds the gain.
const PIXELS_PER_BAND: usize = 1 << 17;

/// A blend state and constant to apply to surfaces. Construction does not allocate.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Blender {
    state: BlendState,
    constant: Rgba,
    target: usize,
    level: SimdLevel,
    parallel: bool,
}

impl Blender {
    /// A blender for `state`'s first render target, with the APIs' default constant of all ones.
    pub fn new(state: BlendState) -> Self {
        Self { state, constant: [1.0; 4], target: 0, level: SimdLevel::default(), parallel: true }
    }

    /// Sets the blend constant.
    pub const fn constant(self, constant: Rgba) -> Self {
        Self { constant, ..self }
    }

    /// Uses the state's settings for the render target at this index.
    pub const fn target(self, target: usize) -> Self {
        Self { target, ..self }
    }

    /// Uses the instruction set `level` instead of the widest available.
    pub const fn level(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// Disables multithreading, regardless of the surface's size.
    pub const fn single_threaded(self) -> Self {
        Self { parallel: false, ..self }
    }

    /// Blends `source` into every pixel of `surface`. Only a dual-source state needs `source1`.
    ///
    /// # Errors
    /// If the API rejects the state on this format, the state has multisampling or removes coverage, or a source is
    /// missing or smaller than the surface. The surface is then unchanged.
    pub fn blend(
        &self,
        surface: &mut Surface<'_>,
        source: Source<'_>,
        source1: Option<Source<'_>>,
    ) -> Result<(), BlendError> {
        self.validate_state(surface.format)?;
        let resolved = resolve_binding(&self.state, self.target, surface.format);
        let surface = Surface { format: resolved.format, bytes: surface.bytes, ..*surface };
        let source = source.to_validated_rows(&surface, "source")?;
        let source1 = source1.map(|source1| source1.to_validated_rows(&surface, "second source")).transpose()?;
        let is_dual_source = resolved.blend.reads_operand(Operand::Source1);
        let source1 = if is_dual_source { source1.ok_or(BlendError::NoSecondSource)? } else { source };

        let plan = BlendPlan::new(&resolved, self.constant);
        let pixel_count = surface.width * surface.height;
        if pixel_count == 0 || plan.is_no_op() {
            return Ok(());
        }
        let region = Region { surface, sources: [source, source1] };
        if self.parallel && pixel_count >= 2 * PIXELS_PER_BAND {
            region.into_parallel_bands(PIXELS_PER_BAND).for_each(|band| blend_region(self.level, &plan, band));
        } else {
            blend_region(self.level, &plan, region);
        }
        Ok(())
    }

    fn validate_state(&self, format: Format) -> Result<(), BlendError> {
        let state = &self.state;
        for (is_supported, field, expected) in [
            (state.sample_count == 1, "sample_count", "1"),
            (get_sample_mask(state) & 1 == 1, "sample_mask", "a mask with bit 0 set"),
            (!state.alpha_to_coverage, "alpha_to_coverage", "false"),
        ] {
            if !is_supported {
                return Err(BlendError::UnsupportedState { field, expected });
            }
        }
        // The formats of the preceding targets are unknown, so they get one that the state allows.
        let other_format = if state.targets[0].logic_op.is_some() { format } else { Format::R8G8B8A8Unorm };
        let get_format = |target| if target == self.target { format } else { other_format };
        Ok(state.validate((0..self.target.saturating_add(1)).map(get_format))?)
    }
}

pub(crate) fn blend_region(level: SimdLevel, plan: &BlendPlan, mut region: Region<'_>) {
    let region = &mut region;
    if plan.format.is_integer() {
        integer_target::store_region(plan, region);
    } else if !integer::try_blend(level, plan, region) && !interleaved::try_blend(level, plan, region) {
        planar::blend_region(level, plan, region);
    }
}
