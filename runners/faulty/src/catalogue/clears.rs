//! Faults of clears, and of the draws that follow them.

use blendcheck_oracle::{ALPHA, Draw, Feature, Format, Job, Rgba, WriteMask};

use crate::change::Change;
use crate::coverage::remove_samples;
use crate::format_class::is_bgr;
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    let build = |name, description, change| {
        ModelEntry::new(Category::Clear, name, description, change).require_features(Feature::Clear)
    };
    vec![
        build(
            "clear-unseen-by-blend",
            "the draw after a clear blends against the contents from before the clear",
            Change::Destination(read_before_clear),
        ),
        build("clear-ignored", "a clear has no effect", edit_clears(|clear, _| set_write_mask(clear, 0))),
        build(
            "clear-skips-alpha",
            "a clear leaves alpha as it is",
            edit_clears(|clear, _| set_write_mask(clear, 0b0111)),
        ),
        build(
            "clear-zero-or-one",
            "each channel of a clear colour is rounded to 0 or 1",
            edit_clear_colors(|color, format| {
                if !format.is_integer() {
                    *color = color.map(|value| f32::from(value >= 0.5));
                }
            }),
        ),
        build(
            "clear-alpha-from-color",
            "a clear to black or white sets alpha to the same value as R, G and B",
            edit_clear_colors(|color, _| {
                if color[..ALPHA] == [0.0; 3] || color[..ALPHA] == [1.0; 3] {
                    color[ALPHA] = color[0];
                }
            }),
        ),
        build(
            "clear-8bit",
            "a clear colour is held as 8-bit UNORM on every target",
            edit_clear_colors(|color, format| {
                if !format.is_integer() {
                    *color = Format::R8G8B8A8Unorm.decode(Format::R8G8B8A8Unorm.encode(*color));
                }
            }),
        ),
        build(
            "clear-bgra-swapped",
            "R and B are exchanged in a clear of a target that stores blue first",
            edit_clear_colors(|color, format| {
                if is_bgr(format) {
                    color.swap(0, 2);
                }
            }),
        ),
        build(
            "clear-integer-as-float",
            "an integer target is cleared to the bits of its clear value as an f32",
            edit_clear_colors(|color, format| {
                if format.is_integer() {
                    *color = color.map(|value| format.first_encoding().read_integer(value.to_bits()) as f32);
                }
            }),
        ),
        build(
            "clear-srgb-unencoded",
            "a clear of an sRGB target is not encoded",
            Change::job(clear_through_linear_view),
        ),
        build(
            "clear-first-sample-only",
            "a clear writes only sample 0",
            edit_clears(|clear, _| remove_samples(clear, |location, _| location.sample > 0)),
        )
        .require_multisampling(),
        build(
            "clear-first-target-only",
            "a clear writes only the first target",
            edit_clears(|clear, _| clear.state.bindings[1..].iter_mut().for_each(|binding| binding.is_bound = false)),
        ),
        build(
            "clear-masked",
            "a clear obeys the previous draw's write mask, as in OpenGL",
            edit_clears(|clear, earlier| {
                if let Some(previous) = earlier.iter().rfind(|draw| !draw.is_clear()) {
                    set_write_mask(clear, previous.state.targets[0].write_mask.bits());
                }
            }),
        ),
        build(
            "clear-scissored",
            "a clear obeys the previous draw's scissor rectangle, as in OpenGL",
            edit_clears(|clear, earlier| {
                clear.options.scissor =
                    earlier.iter().rfind(|draw| !draw.is_clear()).and_then(|draw| draw.options.scissor);
            }),
        ),
        build(
            "stale-clear-color",
            "every clear uses the first clear's colour",
            edit_clears(|clear, earlier| {
                if let Some(first) = earlier.iter().find(|draw| draw.is_clear()) {
                    clear.sources.clone_from(&first.sources);
                }
            }),
        ),
        build(
            "clear-hoisted",
            "a clear runs before the draws that precede it, as the render pass's load operation",
            Change::job(|job| job.draws.sort_by_key(|draw| !draw.is_clear())),
        ),
    ]
}

/// Edits each clear, given the draws and clears before it.
fn edit_clears(edit: fn(&mut Draw, &[Draw])) -> Change {
    Change::job(move |job| {
        for index in 0..job.draws.len() {
            let (earlier, rest) = job.draws.split_at_mut(index);
            if rest[0].is_clear() {
                edit(&mut rest[0], earlier);
            }
        }
    })
}

/// Edits each clear's colour for each target, given the target's format.
pub(super) fn edit_clear_colors(edit: fn(&mut Rgba, Format)) -> Change {
    Change::job(move |job| {
        for clear in job.draws.iter_mut().filter(|draw| draw.is_clear()) {
            for (colors, target) in clear.sources.iter_mut().zip(&job.targets) {
                colors.iter_mut().for_each(|color| edit(color, target.format));
            }
        }
    })
}

fn set_write_mask(clear: &mut Draw, bits: u8) {
    let mask = WriteMask::from_bits(bits.into()).unwrap_or(WriteMask::NONE);
    clear.state.targets.iter_mut().for_each(|entry| entry.write_mask = mask);
}

fn clear_through_linear_view(job: &mut Job) {
    for clear in job.draws.iter_mut().filter(|draw| draw.is_clear()) {
        for (binding, target) in clear.state.bindings.iter_mut().zip(&job.targets) {
            binding.is_srgb_cast = target.format.is_srgb();
        }
    }
}

/// The contents from before the clears that directly precede the current draw.
fn read_before_clear(job: &Job, _: Format, history: &[Vec<u8>]) -> Option<Vec<u8>> {
    let current = history.len() - 1;
    let clear_count = job.draws[..current].iter().rev().take_while(|draw| draw.is_clear()).count();
    (clear_count > 0).then(|| history[current - clear_count].clone())
}
