//! Groups a job's draws into `[[case.draw]]` tables.

use std::fmt;

use blendcheck_oracle::{Binding, BlendState, Draw, DrawKind, Job, Rectangle, TargetBlend};
use itertools::Itertools;

use super::{format_api_color, format_source};
use crate::slots::assign_entry_slots;

/// One draw call with the clear before it. It has at least one of the two.
pub(super) struct DrawTable<'a> {
    job: &'a Job,
    clear: Option<&'a Draw>,
    pub(super) primitives: &'a [Draw],
    /// The blend state, with entry `i` being that of the `[[case.target]]` at index `i`.
    pub(super) state: BlendState,
    /// The number of target tables needed: up to the last whose entry is in slot 0 or has non-default values.
    pub(super) entry_count: usize,
}

pub(super) fn list_draw_tables(job: &Job) -> Vec<DrawTable<'_>> {
    let list_casts = |draw: &Draw| draw.state.bindings.map(|binding| binding.is_srgb_cast);
    let mut calls = job.draws.chunk_by(|_, next| next.options.kind == DrawKind::Primitive).peekable();
    let mut tables = Vec::new();
    while let Some(call) = calls.next() {
        if !call[0].is_clear() {
            tables.push(DrawTable::new(job, None, call, call[0].state));
        } else if let Some(next) =
            calls.next_if(|next| !next[0].is_clear() && list_casts(&next[0]) == list_casts(&call[0]))
        {
            tables.push(DrawTable::new(job, Some(&call[0]), next, next[0].state));
        } else {
            // `clear` selects the targets, so the table does not need `bound`.
            let bindings = call[0].state.bindings.map(|binding| Binding { is_bound: true, ..binding });
            tables.push(DrawTable::new(job, Some(&call[0]), &[], BlendState { bindings, ..call[0].state }));
        }
    }
    tables
}

impl<'a> DrawTable<'a> {
    fn new(job: &'a Job, clear: Option<&'a Draw>, primitives: &'a [Draw], mut state: BlendState) -> Self {
        let target_count = job.targets.len();
        let slots = assign_entry_slots(&state, target_count);
        let last_used = slots.iter().rposition(|&slot| slot == 0 || state.targets[slot] != TargetBlend::DEFAULT);
        state.targets = slots.map(|slot| state.targets[slot]);
        state.bindings[target_count..].copy_from_slice(&Binding::DEFAULTS[target_count..]);
        Self { job, clear, primitives, state, entry_count: target_count.max(last_used.unwrap_or_default() + 1) }
    }

    /// The text of `clear` for the target at index `target`, if the table clears it.
    fn format_clear_color(&self, target: usize) -> Option<String> {
        let clear = self.clear.filter(|clear| target < clear.sources.len() && clear.state.bindings[target].is_bound)?;
        let (format, color) = (self.job.targets[target].format, clear.sources[target][0]);
        Some(if format.is_integer() { format_source(format, color) } else { format_api_color(clear.state.api, color) })
    }

    /// Whether the targets differ in their `clear`.
    pub(super) fn has_per_target_clear(&self) -> bool {
        !(0..self.job.targets.len()).map(|target| self.format_clear_color(target)).all_equal()
    }

    pub(super) fn write_target_clear(&self, f: &mut fmt::Formatter<'_>, target: usize) -> fmt::Result {
        let color = self.format_clear_color(target).filter(|_| self.has_per_target_clear());
        color.map_or(Ok(()), |color| writeln!(f, "clear = {color}"))
    }

    /// Writes the keys that are not blend state and apply to all targets.
    pub(super) fn write_options(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(color) = self.format_clear_color(0).filter(|_| !self.has_per_target_clear()) {
            writeln!(f, "clear = {color}")?;
        }
        if self.primitives.len() != 1 {
            writeln!(f, "primitives = {}", self.primitives.len())?;
        }
        let Some(Draw { options, .. }) = self.primitives.first() else { return Ok(()) };
        if let Some(Rectangle { x, y, width, height }) = options.scissor {
            writeln!(f, "scissor = [{x}, {y}, {width}, {height}]")?;
        }
        let lines = [
            ("set_constant = false", options.inherits_constant),
            ("shader_coverage = true", !options.shader_coverage.is_empty()),
            ("discard = true", !options.discards.is_empty()),
        ];
        lines.into_iter().filter(|(_, is_needed)| *is_needed).try_for_each(|(line, _)| writeln!(f, "{line}"))
    }
}
