//! Faults that depend on a pixel's position or on the order of primitives.

use blendcheck_oracle::{DrawKind, Feature, Format, Job, Rectangle};

use crate::change::Change;
use crate::coverage::{Region, disable_blending_in, remove_samples};
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    [build_size_faults, build_scissor_faults, build_primitive_faults].into_iter().flat_map(|build| build()).collect()
}

fn build_fault(feature: Feature, name: &str, description: &str, change: Change) -> ModelEntry {
    ModelEntry::new(Category::Surface, name, description, change).require_features(feature)
}

/// These apply only to tiled surfaces: a flat job does not keep its pixels' positions.
fn build_size_faults() -> Vec<ModelEntry> {
    let build_skip = |name, description, region: Region| {
        build_fault(Feature::Tiled, name, description, Change::edit_each_draw(move |draw| remove_samples(draw, region)))
    };
    vec![
        build_skip("wide-surface-clipped", "pixels from x = 2048 on are not drawn", |location, _| location.x >= 2048),
        build_skip("tall-surface-clipped", "pixels from y = 2048 on are not drawn", |location, _| location.y >= 2048),
        build_skip("odd-column-skipped", "the last column of an odd width is not drawn", |location, [width, _]| {
            location.x >= width & !1
        }),
        build_skip("odd-row-skipped", "the last row of an odd height is not drawn", |location, [_, height]| {
            location.y >= height & !1
        }),
        build_fault(
            Feature::Tiled,
            "partial-tile-unblended",
            "past the last whole 64 columns of a wider surface, pixels are written with blending off",
            Change::job(|job| disable_blending_in(job, |location, [width, _]| width > 64 && location.x >= width & !63)),
        ),
    ]
}

/// Edits each scissor rectangle, given the surface's height.
fn edit_scissor(edit: fn(&mut Rectangle, u32)) -> Change {
    Change::edit_each_draw(move |draw| {
        if let (Some(scissor), Some(selection)) = (&mut draw.options.scissor, &draw.options.selection) {
            edit(scissor, selection.surface_size[1]);
        }
    })
}

fn build_scissor_faults() -> Vec<ModelEntry> {
    let build = |name, description, change| build_fault(Feature::Scissor, name, description, change);
    vec![
        build(
            "scissor-ignored",
            "the scissor rectangle is ignored",
            Change::edit_each_draw(|draw| draw.options.scissor = None),
        ),
        build(
            "scissor-right-inclusive",
            "the scissor rectangle includes one more column on the right",
            edit_scissor(|scissor, _| scissor.width += 1),
        ),
        build(
            "scissor-bottom-inclusive",
            "the scissor rectangle includes one more row at the bottom",
            edit_scissor(|scissor, _| scissor.height += 1),
        ),
        build(
            "scissor-quad-aligned",
            "the scissor rectangle grows to whole quads of 2×2 pixels",
            edit_scissor(|scissor, _| {
                let Rectangle { x, y, width, height } = *scissor;
                let [width, height] = [x % 2 + width, y % 2 + height].map(|side| side.next_multiple_of(2));
                *scissor = Rectangle { x: x & !1, y: y & !1, width, height };
            }),
        ),
        build(
            "scissor-flipped",
            "the scissor rectangle's y counts from the bottom, as in OpenGL",
            edit_scissor(|scissor, height| scissor.y = height.saturating_sub(scissor.y + scissor.height)),
        ),
        build(
            "stale-scissor",
            "every draw uses the first draw's scissor rectangle",
            Change::edit_each_later_draw(|draw, previous| draw.options.scissor = previous.options.scissor),
        ),
    ]
}

fn build_primitive_faults() -> Vec<ModelEntry> {
    let build = |name, description, change| build_fault(Feature::Primitives, name, description, change);
    vec![
        build(
            "primitives-reversed",
            "the primitives of a draw blend in reverse order",
            Change::job(|job| reverse_primitives(job, usize::MAX)),
        ),
        build(
            "primitive-pairs-swapped",
            "each two consecutive primitives of a draw blend in reverse order",
            Change::job(|job| reverse_primitives(job, 2)),
        ),
        build(
            "primitives-stale-destination",
            "every primitive blends against the destination from before the draw",
            Change::Destination(read_before_draw_call),
        ),
        build(
            "first-primitive-only",
            "only the first primitive of a draw is drawn",
            Change::job(|job| job.draws.retain(|draw| draw.options.kind != DrawKind::Primitive)),
        ),
    ]
}

/// Reverses each run of `run_length` primitives within a draw call.
fn reverse_primitives(job: &mut Job, run_length: usize) {
    for call in job.draws.chunk_by_mut(|_, next| next.options.kind == DrawKind::Primitive) {
        let first_kind = std::mem::replace(&mut call[0].options.kind, DrawKind::Primitive);
        call.chunks_mut(run_length).for_each(<[_]>::reverse);
        call[0].options.kind = first_kind;
    }
}

/// The contents from before the draw call that the current primitive belongs to.
fn read_before_draw_call(job: &Job, _: Format, history: &[Vec<u8>]) -> Option<Vec<u8>> {
    let current = history.len() - 1;
    let first = job.draws[..=current].iter().rposition(|draw| draw.options.kind != DrawKind::Primitive)?;
    (first < current).then(|| history[first].clone())
}
