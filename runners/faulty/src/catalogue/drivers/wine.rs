//! Faults that Wine's Direct3D adds to those of the driver under it.

use blendcheck_oracle::{ALPHA, Factor, Format, Job, Slot};

use crate::change::Change;
use crate::edit::{edit_draw, replace_factor};
use crate::format_class::has_alpha;
use crate::{Category, ModelEntry};

pub(super) fn build_entries() -> Vec<ModelEntry> {
    vec![
        ModelEntry::new(
            Category::AbsentChannel,
            "a8-as-red",
            "A8 is blended as R8, with the colour equation, R's mask bit and the first source rotated to A, R, G, B",
            Change::job(replace_a8_with_r8),
        )
        .limit_to_formats(|format| format == Format::A8Unorm),
        ModelEntry::new(
            Category::Targets,
            "first-target-dest-alpha",
            "destination alpha is 1 on every target if the first target has no alpha",
            Change::job(replace_dest_alpha_with_one),
        ),
        ModelEntry::new(
            Category::Precision,
            "rgb565-as-rgb8",
            "B5G6R5 is held in 8 bits a channel, so a draw reads bits that the one before it should have dropped",
            Change::Storage(Format::B8G8R8X8Unorm),
        )
        .limit_to_formats(|format| format == Format::B5G6R5Unorm),
    ]
}

fn replace_a8_with_r8(job: &mut Job) {
    for (index, target) in job.targets.iter_mut().enumerate().filter(|(_, target)| target.format == Format::A8Unorm) {
        target.format = Format::R8Unorm;
        // A clear colour is not rotated, so its R is stored.
        for source in job.draws.iter_mut().filter(|draw| !draw.is_clear()).flat_map(|draw| &mut draw.sources[index]) {
            source.rotate_left(ALPHA);
        }
    }
}

fn replace_dest_alpha_with_one(job: &mut Job) {
    if job.targets.len() == 1 || has_alpha(job.targets[0].format) {
        return;
    }
    for draw in 0..job.draws.len() {
        edit_draw(job, draw, |blend, _| {
            replace_factor(blend, &Slot::ALL, Factor::DestAlpha, Factor::One);
            replace_factor(blend, &Slot::ALL, Factor::InvDestAlpha, Factor::Zero);
        });
    }
}
