//! Edits a baseline's text, preserving all comments and reasons, and the formatting of unchanged parts.

use std::collections::BTreeSet;
use std::io;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use blendcheck_oracle::{Api, FieldValue, fold_name};
use blendcheck_reports::{Pass, Scope, Status};
use itertools::Itertools;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::entry::{Entry, InputIdentity, OUTCOMES, Recording};
use super::selector::{SelectorValue, StateHashFilter};
use super::{Baseline, FORMAT_VERSION, RecordedDeclaration};

const ARRAY_INDENT: &str = "\n    ";

/// The changes to a baseline's entries.
pub(super) struct BaselineEdit {
    /// The updated value of each of the file's entries, or `None` where it is removed.
    pub(super) updated: Vec<Option<Entry>>,
    pub(super) added: Vec<Entry>,
}

/// The text of `old` after `edit`, with the top-level keys of `pass`.
pub(super) fn format_baseline(old: &Baseline, edit: BaselineEdit, pass: &Pass, scope: &Scope) -> io::Result<String> {
    let mut document = parse_document(old)?;
    set_value(&mut document, "version", format_integer(FORMAT_VERSION));
    if pass.base_runner.is_none() {
        write_header(&mut document, old, pass, scope);
    }
    let mut tables = ArrayOfTables::new();
    for ((mut table, before), after) in
        take_entry_tables(&mut document).into_iter().zip(&old.entries).zip(&edit.updated)
    {
        if let Some(after) = after {
            update_table(&mut table, &list_entry_values(before), list_entry_values(after));
            tables.push(table);
        }
    }
    tables.extend(edit.added.iter().map(|entry| Table::from_iter(list_entry_values(entry))));
    document.insert("known", Item::ArrayOfTables(tables));

    let kept_reasons: BTreeSet<_> =
        edit.updated.iter().flatten().chain(&edit.added).map(|entry| &entry.reason).collect();
    let removed_reasons = old.entries.iter().map(|entry| &entry.reason).filter(|reason| !kept_reasons.contains(reason));
    Ok(append_removed_text(document.to_string(), &old.text, removed_reasons.unique()))
}

/// The text of `first`, with the entries and missing capabilities that only `others` have.
pub(super) fn combine_baselines(first: &Baseline, others: &[Baseline]) -> io::Result<String> {
    let mut document = parse_document(first)?;
    let family = || [first].into_iter().chain(others);
    let unsupported = family().flat_map(|baseline| baseline.unsupported.iter().flatten()).sorted().dedup();
    set_value(&mut document, "unsupported", Array::from_iter(unsupported).into());
    let mut entries: Vec<&Entry> = Vec::new();
    for entry in family().flat_map(|baseline| &baseline.entries) {
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    take_entry_tables(&mut document);
    let tables = entries.into_iter().map(|entry| Table::from_iter(list_entry_values(entry)));
    document.insert("known", Item::ArrayOfTables(tables.collect()));
    Ok(document.to_string())
}

fn parse_document(baseline: &Baseline) -> io::Result<DocumentMut> {
    baseline.text.trim_start_matches('\u{feff}').parse().map_err(io::Error::other)
}

fn take_entry_tables(document: &mut DocumentMut) -> ArrayOfTables {
    let key = find_key_spelling(document, "known");
    document.remove(&key).and_then(|item| item.into_array_of_tables().ok()).unwrap_or_default()
}

fn write_header(document: &mut DocumentMut, old: &Baseline, pass: &Pass, scope: &Scope) {
    let InputIdentity { suite_digest, seed } = InputIdentity::from_scope(scope);
    for (key, text) in
        [("runner", &pass.runner), ("device", &pass.device), ("driver", &pass.driver), ("suite", &suite_digest)]
    {
        set_value(document, key, text.into());
    }
    if let Some(reference) = &pass.reference {
        set_value(document, "reference", (&reference.runner).into());
    }
    set_value(document, "seed", format_integer(seed));
    if let Some(declared) =
        RecordedDeclaration::from_pass(pass).filter(|declared| old.declared.as_ref() != Some(declared))
    {
        set_value(document, "declared", format_declaration(&declared));
    }
    if let Some(declared) = &pass.declared {
        let key = find_key_spelling(document, "unsupported");
        let array = document.get(&key).and_then(Item::as_array).cloned().unwrap_or_default();
        let old_names = old.unsupported.as_deref().filter(|names| names.len() == array.len()).unwrap_or_default();
        set_value(document, "unsupported", update_array(array, old_names, &declared.missing_capabilities).into());
    }
}

/// Makes `array`, whose items have the canonical texts `old_names`, hold `new_names`. Items that stay keep their
/// spelling and comments.
fn update_array(mut array: Array, old_names: &[String], new_names: &[String]) -> Array {
    let mut names = old_names.iter();
    array.retain(|_| names.next().is_some_and(|name| new_names.contains(name)));
    for name in new_names.iter().filter(|name| !old_names.contains(name)).sorted() {
        // A comment after the last item is the array's trailing text, and must stay on that item's line.
        let prefix = format!("{}{ARRAY_INDENT}", array.trailing().as_str().unwrap_or_default().trim_end());
        array.push_formatted(Value::from(name).decorated(prefix, ""));
        array.set_trailing("\n");
        array.set_trailing_comma(true);
    }
    array
}

/// Appends, as comments, the `removed_reasons` and each comment of `old_text` that `text` no longer has.
fn append_removed_text<'a>(
    mut text: String,
    old_text: &str,
    removed_reasons: impl Iterator<Item = &'a String>,
) -> String {
    let mut kept_counts = list_comments(&text).into_iter().counts();
    let mut lines = Vec::new();
    for reason in removed_reasons {
        let printable = reason.replace(|character: char| character.is_control() && character != '\n', " ");
        lines.push(format!("# No longer fails: {}", printable.replace('\n', "\n# ")));
    }
    for comment in list_comments(old_text) {
        match kept_counts.get_mut(comment) {
            Some(count @ 1..) => *count -= 1,
            _ => lines.push(comment.to_owned()),
        }
    }
    if !lines.is_empty() {
        text += &format!("\n# Removed by --write-baseline, and safe to delete:\n{}\n", lines.join("\n"));
    }
    text
}

fn list_comments(text: &str) -> Vec<&str> {
    let comments = Source::new(text).lex().filter(|token| token.kind() == TokenKind::Comment);
    comments.map(|token| text[token.span().start()..token.span().end()].trim_end()).collect()
}

/// `key` as `table` spells it, or `key` itself if the table does not have it.
fn find_key_spelling(table: &Table, key: &str) -> String {
    table
        .iter()
        .map(|(spelling, _)| spelling)
        .find(|spelling| fold_name(spelling) == fold_name(key))
        .unwrap_or(key)
        .to_owned()
}

fn set_value(table: &mut Table, key: &str, mut value: Value) {
    let key = find_key_spelling(table, key);
    if let Some(old) = table.get(&key).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    table[&key] = Item::Value(value);
}

/// Applies the differences between the canonical values `before` and `after` to `table`.
fn update_table(table: &mut Table, before: &[(&str, Value)], after: Vec<(&str, Value)>) {
    for (key, _) in before.iter().filter(|(key, _)| after.iter().all(|(kept, _)| kept != key)) {
        table.remove(&find_key_spelling(table, key));
    }
    // A key whose value is the default is not in `before`, and would contradict the new `worst` or `model`.
    if before
        .iter()
        .map(|(key, value)| (key, value.to_string()))
        .ne(after.iter().map(|(key, value)| (key, value.to_string())))
    {
        table.remove(&find_key_spelling(table, "worst_in_range"));
    }
    for (key, value) in after {
        let is_unchanged = before.iter().any(|(old_key, old)| *old_key == key && old.to_string() == value.to_string());
        if !is_unchanged || !table.contains_key(&find_key_spelling(table, key)) {
            set_value(table, key, value);
        }
    }
}

/// The keys and values that describe `entry`.
fn list_entry_values(entry: &Entry) -> Vec<(&'static str, Value)> {
    let mut values = vec![("reason", Value::from(&entry.reason))];
    values.extend(format_list(entry.models.iter().map(|model| Value::from(&model.name))).map(|list| ("model", list)));
    values.extend(entry.profile.map(|profile| ("profile", profile.name().into())));
    values.extend(entry.variant_runner.as_ref().map(|runner| ("pass", runner.into())));
    for (field, field_values) in &entry.selector.condition {
        values.extend(format_list(field_values.iter().map(SelectorValue::to_toml)).map(|list| (field.key(), list)));
    }
    values.extend(
        format_list(entry.selector.name_filters.iter().map(|filter| filter.text().into())).map(|list| ("name", list)),
    );
    if let Some((_, name)) =
        OUTCOMES.into_iter().find(|&(status, _)| status == entry.outcome && status != Status::Wrong)
    {
        values.push(("outcome", name.into()));
    } else if !entry.has_models() || entry.max_error > 0 {
        values.push(("worst", format_distance(entry.max_error)));
        if entry.max_error_in_range != entry.max_error {
            values.push(("worst_in_range", format_distance(entry.max_error_in_range)));
        }
    }
    values.extend(entry.recording.as_ref().map(|recording| ("recorded", format_recording(recording))));
    values.extend(match &entry.selector.hash_filter {
        StateHashFilter::Except(hashes) => format_hashes("except", hashes.iter().copied()),
        StateHashFilter::Only(hashes) => format_hashes("only", hashes.iter().copied()),
    });
    values.extend(format_hashes("failing", entry.failing_states.iter().copied()));
    values.extend(format_hashes(
        "outputs",
        entry.output_hashes.iter().flat_map(|(&(state, job), &output)| [state, job, output]),
    ));
    values
}

impl SelectorValue {
    pub(super) fn to_toml(&self) -> Value {
        match self {
            Self::Api(api) => api.name().into(),
            Self::Case(name) => (&**name).into(),
            Self::Format(format) => format.name().into(),
            Self::Field(FieldValue::Flag(flag)) => (*flag).into(),
            Self::Field(value) => value.format_for_api(Api::D3d12).into(),
            Self::Count(count) => i64::from(*count).into(),
        }
    }
}

fn format_declaration(declared: &RecordedDeclaration) -> Value {
    let mut table = InlineTable::from_iter([("profile", declared.profile.name())]);
    let flags = [
        ("sources_8bit", declared.sources_8bit, false),
        ("post_blend_srgb", declared.post_blend_srgb, true),
        ("refuses_invalid", declared.refuses_invalid, false),
    ];
    table.extend(flags.into_iter().filter(|(_, value, default)| value != default).map(|(key, value, _)| (key, value)));
    if !declared.equations.is_empty() {
        table.insert("equations", update_array(Array::new(), &[], &declared.equations).into());
    }
    table.into()
}

fn format_recording(recording: &Recording) -> Value {
    let mut table = InlineTable::from_iter([("level", recording.level.name())]);
    table.insert("states", format_integer(recording.state_count));
    if let Some(InputIdentity { suite_digest, seed }) = &recording.inputs {
        table.extend([("suite", suite_digest.into()), ("seed", format_integer(*seed))]);
    }
    if let Some(counts) = recording.wrong_counts {
        table.extend(
            ["wrong", "wrong_at_quick", "most_in_a_state"].into_iter().zip(counts.to_array().map(format_integer)),
        );
    }
    table.into()
}

/// A TOML integer has 63 bits, so a larger value is written as a string, which the reader accepts too.
fn format_integer(value: u64) -> Value {
    i64::try_from(value).map_or_else(|_| value.to_string().into(), Value::from)
}

fn format_distance(distance: u32) -> Value {
    if distance == u32::MAX { "any".into() } else { format_integer(distance.into()) }
}

/// One value as itself, several as an array, and none as `None`.
fn format_list(values: impl Iterator<Item = Value>) -> Option<Value> {
    values.at_most_one().unwrap_or_else(|several| Some(several.collect()))
}

fn format_hashes(key: &'static str, hashes: impl Iterator<Item = u32>) -> Option<(&'static str, Value)> {
    let bytes = hashes.flat_map(u32::to_le_bytes).collect_vec();
    (!bytes.is_empty()).then(|| (key, BASE64_STANDARD_NO_PAD.encode(bytes).into()))
}
