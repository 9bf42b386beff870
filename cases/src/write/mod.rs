//! Writes a job as a case file.

mod draw_table;
mod pixel_table;

use std::fmt::{self, Display};

use blendcheck_oracle::{
    Api, ApiFamily, Binding, BlendState, Draw, FieldScope, FieldValue, Format, Job, Rgba, StateField,
};
use itertools::Itertools;

use self::draw_table::{DrawTable, list_draw_tables};
use self::pixel_table::write_pixel_table;
use crate::VERSION;
use crate::axis::Key;
use crate::number::{format_float, pack_d3dcolor};

/// Formats a case file with one state, whose job is bit-identical to `job`. `comment` becomes the header comment, and
/// may have several lines.
///
/// `job` must pass [`Job::check_shape`], and must not be a [selection](Job::is_selection). Data that has no effect, such
/// as a second source that no factor reads, is omitted. A state that the API rejects is written with `invalid = true`.
pub fn write_case(name: &str, comment: &str, job: &Job) -> String {
    let tables = list_draw_tables(job);
    let entry_count = tables.iter().map(|table| table.entry_count).max().unwrap_or(1);
    let first_draw = job.draws.iter().find(|draw| !draw.is_clear());
    let constant = first_draw.map_or(Draw::DEFAULT_CONSTANT, |draw| draw.constant);
    CaseFile { name, comment, job, tables, entry_count, constant }.to_string()
}

struct CaseFile<'a> {
    name: &'a str,
    comment: &'a str,
    job: &'a Job,
    tables: Vec<DrawTable<'a>>,
    /// The number of entries that need a `[[case.target]]`.
    entry_count: usize,
    /// The constant of `[[case]]`.
    constant: Rgba,
}

impl Display for CaseFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.comment.lines() {
            writeln!(f, "{}", format!("# {}", line.replace(char::is_control, " ")).trim_end())?;
        }
        writeln!(f, "version = {VERSION}\napi = \"{}\"", self.job.api())?;
        self.write_case_table(f)?;
        if self.has_target_tables() {
            (0..self.entry_count).try_for_each(|target| self.write_target_table(f, target))?;
        }
        if self.tables.len() > 1 {
            self.tables.iter().try_for_each(|table| self.write_draw_table(f, table))?;
        }
        (0..self.job.pixels()).try_for_each(|pixel| write_pixel_table(f, self.job, pixel))
    }
}

impl CaseFile<'_> {
    fn has_target_tables(&self) -> bool {
        self.entry_count > 1 || self.tables[0].state.bindings != Binding::DEFAULTS
    }

    /// Writes `[[case]]` with the first draw's state for the first target, which all other tables inherit.
    fn write_case_table(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let job = self.job;
        writeln!(f, "\n[[case]]\nname = {}", toml::Value::from(self.name))?;
        if job.check_states().is_err() {
            writeln!(f, "invalid = true")?;
        }
        if !self.has_target_tables() {
            writeln!(f, "format = \"{}\"", get_format_name(job.api(), job.targets[0].format))?;
        }
        if let Some([width, height]) = job.draws[0].options.surface_size {
            writeln!(f, "width = {width}\nheight = {height}\ntile_width = {}", job.width)?;
        } else if job.height > 1 {
            writeln!(f, "width = {}", job.width)?;
        }
        for field in StateField::ALL.into_iter().filter(|&field| self.needs_case_key(field)) {
            write_field(f, field, &self.tables[0].state, 0)?;
        }
        if self.constant != Draw::DEFAULT_CONSTANT {
            write_constant(f, job.api(), self.constant)?;
        }
        if let [only] = &self.tables[..] { only.write_options(f) } else { Ok(()) }
    }

    /// Whether `[[case]]` sets `field`: always for the equations and the mask, and otherwise where omitting the key
    /// could imply a different value.
    fn needs_case_key(&self, field: StateField) -> bool {
        let state = &self.tables[0].state;
        match field {
            StateField::BlendEnable => !state.targets[0].enable,
            StateField::WriteMask => true,
            StateField::SeparateAlpha if state.api.rules().has_separate_alpha => true,
            StateField::IndependentBlend if self.entry_count > 1 => true,
            _ if field.is_in_color_equation() || field.is_in_alpha_equation() => true,
            _ => field.scope() != FieldScope::Binding && !has_default_value(field, state, 0),
        }
    }

    fn write_target_table(&self, f: &mut fmt::Formatter<'_>, target: usize) -> fmt::Result {
        writeln!(f, "\n[[case.target]]")?;
        match self.job.targets.get(target) {
            Some(bound) => writeln!(f, "format = \"{}\"", get_format_name(self.job.api(), bound.format))?,
            None => writeln!(f, "bound = false")?,
        }
        let state = &self.tables[0].state;
        for field in StateField::ALL {
            let is_needed = match field.scope() {
                FieldScope::Target => field.get_value(state, target) != field.get_value(state, 0),
                // With `bound = false` alone, a last table would be a blend-state entry without a target.
                FieldScope::Binding if field == StateField::OutputComponents && !state.bindings[target].is_bound => {
                    true
                }
                FieldScope::Binding => !has_default_value(field, state, target),
                FieldScope::Draw => false,
            };
            if is_needed {
                write_field(f, field, state, target)?;
            }
        }
        if let [only] = &self.tables[..] { only.write_target_clear(f, target) } else { Ok(()) }
    }

    /// Writes the options of `table`, and the values in which its state differs from the first table's.
    fn write_draw_table(&self, f: &mut fmt::Formatter<'_>, table: &DrawTable<'_>) -> fmt::Result {
        writeln!(f, "\n[[case.draw]]")?;
        table.write_options(f)?;
        let (first_state, state) = (&self.tables[0].state, &table.state);
        let is_changed =
            |field: StateField, target| field.get_value(state, target) != field.get_value(first_state, target);
        let mut per_target_fields = Vec::new();
        for field in StateField::ALL {
            if !(0..self.entry_count).any(|target| is_changed(field, target)) {
                continue;
            }
            let is_shared = (0..self.entry_count).map(|target| field.get_value(state, target)).all_equal();
            if is_shared && field.scope() != FieldScope::Binding {
                write_field(f, field, state, 0)?;
            } else {
                per_target_fields.push(field);
            }
        }
        if let Some(draw) = table.primitives.first()
            && draw.constant.map(f32::to_bits) != self.constant.map(f32::to_bits)
        {
            write_constant(f, state.api, draw.constant)?;
        }
        if per_target_fields.is_empty() && !table.has_per_target_clear() {
            return Ok(());
        }
        for target in 0..self.entry_count {
            writeln!(f, "\n[[case.draw.target]]")?;
            table.write_target_clear(f, target)?;
            for &field in per_target_fields.iter().filter(|&&field| is_changed(field, target)) {
                write_field(f, field, state, target)?;
            }
        }
        Ok(())
    }
}

fn has_default_value(field: StateField, state: &BlendState, target: usize) -> bool {
    field.get_value(state, target) == field.get_value(&BlendState::new(state.api), target)
}

fn write_field(f: &mut fmt::Formatter<'_>, field: StateField, state: &BlendState, target: usize) -> fmt::Result {
    let value = field.get_value(state, target);
    let (key, text) = (field.key(), value.format_for_api(state.api));
    match value {
        FieldValue::Factor(_) | FieldValue::Op(_) | FieldValue::Mask(_) | FieldValue::LogicOp(_) => {
            writeln!(f, "{key} = \"{text}\"")
        }
        _ => writeln!(f, "{key} = {text}"),
    }
}

fn write_constant(f: &mut fmt::Formatter<'_>, api: Api, constant: Rgba) -> fmt::Result {
    writeln!(f, "{} = {}", Key::Constant.name(), format_api_color(api, constant))
}

/// Formats a constant or a clear colour as `api` passes it.
fn format_api_color(api: Api, color: Rgba) -> String {
    if api.rules().has_d3dcolor_constant { format!("{:#010X}", pack_d3dcolor(color)) } else { format_color(color) }
}

fn get_format_name(api: Api, format: Format) -> &'static str {
    format.d3dfmt().filter(|_| api.family() == ApiFamily::D3d9).map_or(format.name(), |(name, _)| name)
}

fn format_color(values: Rgba) -> String {
    format!("[{}]", values.map(format_float).join(", "))
}

/// Formats a shader output for a target of `format`, which for an integer format holds integer bits.
fn format_source(format: Format, color: Rgba) -> String {
    if format.is_integer() {
        format!("{:?}", color.map(|value| format.first_encoding().read_integer(value.to_bits())))
    } else {
        format_color(color)
    }
}
