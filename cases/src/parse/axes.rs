//! A case's settings, from its own table and those of its targets and draws.

use std::collections::HashSet;
use std::iter;

use blendcheck_oracle::{Api, FieldValue, Job, MAX_TARGETS};
use itertools::Itertools;

use super::table_kind::{CaseTable, CaseTableKind};
use super::values::{self, SpannedValue};
use crate::axis::{Axis, Key, TableScope, Value};
use crate::case_config::CaseConfig;
use crate::reader::TableKind;
use crate::reader::{ErrorSink, Span, SpannedError};
use crate::reader::{Node, scalar};

/// A [`CaseConfig`] with the source spans of its values.
pub(super) struct SpannedConfig {
    pub(super) config: CaseConfig,
    /// For each axis, its values with their spans.
    pub(super) spanned_values: Vec<Vec<SpannedValue>>,
    /// The span of each target's header.
    pub(super) target_spans: Vec<Span>,
}

pub(super) fn read_config(api: Api, case: &CaseTable<'_>, errors: &ErrorSink) -> SpannedConfig {
    let mut reader = AxisReader { api, errors, axes: Vec::new(), walk_count: 0 };
    reader.read_table(case, TableScope::default());
    let targets = reader.read_targets(case);
    let draws = reader.read_draws(case, targets.len());
    let target_count = reader.remove_leftover_targets(&targets);
    reader.enable_listed_pixel_keys(case);
    reader.limit_sample_masks_from_all();
    if api.rules().has_srgb_write {
        reader.exclude_srgb_formats_from_all();
    }
    let (axes, spanned_values) = reader.axes.into_iter().sorted_by_key(|(axis, _)| axis.precedence()).unzip();
    SpannedConfig {
        config: CaseConfig { api, axes, entry_count: targets.len(), target_count, draws },
        spanned_values,
        target_spans: targets,
    }
}

struct AxisReader<'a> {
    api: Api,
    errors: &'a ErrorSink,
    axes: Vec<(Axis, Vec<SpannedValue>)>,
    walk_count: usize,
}

impl AxisReader<'_> {
    /// Returns the span of each target's header.
    fn read_targets(&mut self, case: &CaseTable<'_>) -> Vec<Span> {
        const FORMAT_HELP: &str = "name one, such as `format = \"R8G8B8A8_UNORM\"`, or write `format = \"all\"`";
        let errors = self.errors;
        let mut headers = Vec::new();
        for (index, table) in case.iter_children(CaseTableKind::Target, errors).enumerate() {
            if index == MAX_TARGETS {
                let message = format!("more targets than the limit of {MAX_TARGETS}");
                errors.report(SpannedError::new(table.span, message, "split the case"));
                break;
            }
            self.read_table(&table, TableScope { draw: None, target: Some(index) });
            if !self.is_unbound(index) && case.get("format").is_none() {
                table.require("format", FORMAT_HELP, errors);
            }
            headers.push(table.span);
        }
        if headers.is_empty() {
            case.require("format", FORMAT_HELP, errors);
            headers.push(case.span.clone());
        }
        headers
    }

    /// Whether the `[[case.target]]` at index `target` has `bound = false`.
    fn is_unbound(&self, target: usize) -> bool {
        let scope = TableScope { draw: None, target: Some(target) };
        self.axes.iter().any(|(axis, _)| axis.scope == scope && axis.key == Key::BOUND && axis.values == [Value::FALSE])
    }

    /// Returns the number of targets in the job, and removes the `bound` axes that have no effect on them.
    ///
    /// A trailing table with `bound = false` and no other binding key or `clear` sets only a blend-state entry.
    fn remove_leftover_targets(&mut self, target_spans: &[Span]) -> usize {
        let is_leftover = |target: usize| {
            let is_target_key = |axis: &Axis| axis.key.is_in_binding() || axis.key == Key::Clear;
            let axes = self.axes.iter().filter(|(axis, _)| axis.scope.target == Some(target) && is_target_key(axis));
            self.is_unbound(target) && axes.count() == 1
        };
        let target_count = (0..target_spans.len()).rposition(|target| !is_leftover(target)).map(|last| last + 1);
        if target_count.is_none() {
            let message = "`bound`: expected at least one bound target, found none";
            self.errors.report(SpannedError::new(target_spans[0].clone(), message, "remove `bound = false`"));
        }
        let target_count = target_count.unwrap_or(1);
        self.axes.retain(|(Axis { scope, key, values, .. }, _)| {
            let has_no_effect = *values == [Value::TRUE] || scope.target >= Some(target_count);
            !(*key == Key::BOUND && scope.draw.is_none() && has_no_effect)
        });
        target_count
    }

    /// Turns on `shader_coverage` or `discard` for every draw, if a listed pixel has that key and no other table does.
    fn enable_listed_pixel_keys(&mut self, case: &CaseTable<'_>) {
        for pixel in case.iter_children(CaseTableKind::Pixel, self.errors) {
            for key in [Key::ShaderCoverage, Key::Discard] {
                if let Some(node) = pixel.get(key.name())
                    && !self.axes.iter().any(|(axis, _)| axis.key == key)
                {
                    let axis = Axis { scope: TableScope::default(), key, values: vec![Value::TRUE], walk: None };
                    self.axes
                        .push((axis, vec![SpannedValue { value: Value::TRUE, span: node.span(), from_all: false }]));
                }
            }
        }
    }

    /// Reduces `sample_mask = "all"` to the masks of the greatest `sample_count`.
    fn limit_sample_masks_from_all(&mut self) {
        let counts =
            self.axes.iter().filter(|(axis, _)| axis.key == Key::SAMPLE_COUNT).flat_map(|(axis, _)| &axis.values);
        let sample_count = counts.filter_map(|value| value.as_count()).max().unwrap_or(1);
        self.remove_values_from_all(
            |_, value| matches!(value, Value::Field(FieldValue::SampleMask(mask)) if mask >> sample_count != 0),
        );
    }

    /// Removes each value that comes from `"all"` and satisfies `predicate`.
    fn remove_values_from_all(&mut self, predicate: impl Fn(&Axis, Value) -> bool) {
        for (axis, spanned_values) in &mut self.axes {
            spanned_values.retain(|spanned| !(spanned.from_all && predicate(axis, spanned.value)));
            let remaining: HashSet<Value> = spanned_values.iter().map(|spanned| spanned.value).collect();
            axis.values.retain(|value| remaining.contains(value));
        }
    }

    /// Returns, for each draw, the index of its `[[case.draw]]` table.
    fn read_draws(&mut self, case: &CaseTable<'_>, entry_count: usize) -> Vec<usize> {
        let errors = self.errors;
        let mut draws = Vec::new();
        for (index, table) in case.iter_children(CaseTableKind::Draw, errors).enumerate() {
            let repeat = table.read("repeat", errors, |node| scalar::read_integer(node, 1..=Job::MAX_DRAWS as u64));
            draws.extend(iter::repeat_n(index, repeat.unwrap_or(1) as usize));
            if draws.len() > Job::MAX_DRAWS {
                let message = format!("more draws than the limit of {}", Job::MAX_DRAWS);
                errors.report(SpannedError::new(table.span, message, "split the case"));
                break;
            }
            self.read_table(&table, TableScope { draw: Some(index), target: None });
            for (target, table) in table.iter_children(CaseTableKind::DrawTarget, errors).enumerate() {
                if target == entry_count {
                    let message = format!("the draw has more targets than the case's {entry_count}");
                    errors.report(SpannedError::new(table.span, message, "add a `[[case.target]]` for each"));
                    break;
                }
                self.read_table(&table, TableScope { draw: Some(index), target: Some(target) });
            }
        }
        if draws.is_empty() { vec![0] } else { draws }
    }

    fn read_table(&mut self, table: &CaseTable<'_>, scope: TableScope) {
        let first_axis = self.axes.len();
        for (key, node) in table.kind.iter_axis_keys().filter_map(|key| Some((key, table.get(key.name())?))) {
            let spanned_values = values::read_values(self.api, key, node, self.errors);
            let values = spanned_values.iter().map(|spanned| spanned.value).unique().collect();
            self.axes.push((Axis { scope, key, values, walk: None }, spanned_values));
        }
        let errors = self.errors;
        let walks =
            table.get("walk").and_then(|node| errors.report_if_error(scalar::read_items(node))).unwrap_or_default();
        for keys in walks
            .iter()
            .take_while(|_| !errors.is_full())
            .filter_map(|walk| errors.report_if_error(scalar::read_items(walk)))
        {
            for key in keys.iter().take_while(|_| !errors.is_full()) {
                errors.report_if_error(self.add_to_walk(table.kind, first_axis, key));
            }
            self.walk_count += 1;
        }
    }

    /// Adds the key that `node` names, among the axes from `first` on, to the current walk.
    fn add_to_walk(&mut self, kind: CaseTableKind, first_axis: usize, node: &Node<'_>) -> Result<(), SpannedError> {
        let key_text = scalar::read_text(node)?;
        let make_error =
            |message: &str, help: &str| SpannedError::new(node.span(), format!("`{key_text}` {message}"), help);
        let name = kind.keys().find(&key_text);
        let (axis, _) =
            (self.axes[first_axis..].iter_mut()).find(|(axis, _)| Some(axis.key.name()) == name).ok_or_else(|| {
                make_error("is not a list in this table", "`walk` names keys of the table that it stands in")
            })?;
        if axis.key == Key::SRGB_WRITE || axis.key == Key::Format && axis.scope.has_target(0) {
            return Err(make_error("cannot be walked", "the first target's format always multiplies the other keys"));
        }
        axis.walk.replace(self.walk_count).map_or(Ok(()), |_| Err(make_error("is walked twice", "name each key once")))
    }

    /// In Direct3D 9 an sRGB format implies SRGBWRITEENABLE. Where `srgb_write` or the first target determines that
    /// flag, this removes the sRGB formats from `"all"`.
    fn exclude_srgb_formats_from_all(&mut self) {
        let has_srgb_write_key = self.axes.iter().any(|(axis, _)| axis.key == Key::SRGB_WRITE);
        self.remove_values_from_all(|axis, value| {
            value.as_format().is_some_and(|format| format.is_srgb())
                && (has_srgb_write_key || !axis.scope.has_target(0))
        });
    }
}
