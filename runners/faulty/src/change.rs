//! The ways in which a catalogue entry departs from the reference.

use blendcheck_oracle::{Draw, Format, Job, TargetBlend};

use crate::Numerics;
use crate::edit::iter_draws_mut;
use crate::hook::Hook;
use crate::samples::Resolve;

/// Takes a flat job, a target's format, and that target's bytes before each draw up to the current one. Returns the
/// bytes that the current draw reads, or `None` for the last of those.
pub(crate) type ReadDestination = fn(&Job, Format, &[Vec<u8>]) -> Option<Vec<u8>>;

type BlendEdit = dyn Fn(&mut TargetBlend, Format) + Send + Sync;

/// One departure from the reference.
pub(crate) enum Change {
    /// Edits the settings that reach a target of this format, before BOTH* is resolved.
    Blend(Box<BlendEdit>),
    /// Edits a [flat](Job::is_flat) job, with its clears. Each target keeps its layout. The edit of a pixel must not
    /// depend on which other pixels the job has, except for the samples at the same coordinates.
    Job(Box<dyn Fn(&mut Job) + Send + Sync>),
    /// Sets numeric choices for a target of this format.
    Numerics(fn(&mut Numerics, Format)),
    /// Replaces a stage wherever it returns `Some`.
    Stage(Hook),
    /// Holds the target in this wider format from the upload to the readback.
    Storage(Format),
    /// Replaces the destination that a draw reads. Masked channels and samples that are not covered keep their own.
    Destination(ReadDestination),
    /// Replaces the average with which Direct3D 9's samples are read back.
    Resolve(Resolve),
    /// Refuses a state on a target of this format.
    Refuse(fn(&TargetBlend, Format) -> bool),
}

impl Change {
    pub(crate) fn blend(edit: impl Fn(&mut TargetBlend, Format) + Send + Sync + 'static) -> Self {
        Self::Blend(Box::new(edit))
    }

    pub(crate) fn job(edit: impl Fn(&mut Job) + Send + Sync + 'static) -> Self {
        Self::Job(Box::new(edit))
    }

    /// Edits each draw that is not a clear.
    pub(crate) fn edit_each_draw(edit: impl Fn(&mut Draw) + Send + Sync + 'static) -> Self {
        Self::job(move |job| iter_draws_mut(job).for_each(&edit))
    }

    /// Edits each draw after the first, given the previous one as the blender ran it. Clears are skipped.
    pub(crate) fn edit_each_later_draw(edit: impl Fn(&mut Draw, &Draw) + Send + Sync + 'static) -> Self {
        Self::job(move |job| {
            let mut previous: Option<&Draw> = None;
            for draw in iter_draws_mut(job) {
                if let Some(previous) = previous {
                    edit(draw, previous);
                }
                previous = Some(draw);
            }
        })
    }
}
