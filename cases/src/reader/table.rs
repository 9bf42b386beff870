//! TOML tables with a fixed set of keys.

use blendcheck_oracle::{NameError, fold_name};
use itertools::Itertools;
use toml::de::DeTable;

use super::{ErrorSink, Node, Span, SpannedError, scalar};

/// The kinds of table in one file format.
pub trait TableKind: Copy + 'static {
    /// Every kind.
    const ALL: &[Self];

    /// The table's header, such as `[[case]]`, for error messages.
    fn header(self) -> &'static str;

    /// The key that holds tables of this kind in their parent.
    fn key_in_parent(self) -> &'static str;

    /// The keys that the table may hold.
    fn keys(self) -> &'static KeySet;

    /// A more specific error than "unknown key" for `key`, which no table may hold.
    fn describe_foreign_key(_key: &str) -> Option<NameError> {
        None
    }
}

/// Key names, each with its normalized form.
pub struct KeySet(Vec<(&'static str, String)>);

impl KeySet {
    /// The set of `names`.
    pub fn new(names: impl IntoIterator<Item = &'static str>) -> Self {
        Self(names.into_iter().map(|name| (name, fold_name(name))).collect())
    }

    /// The canonical name of the key that `text` spells.
    pub fn find(&self, text: &str) -> Option<&'static str> {
        let normalized = fold_name(text);
        self.0.iter().find(|(_, key)| *key == normalized).map(|(name, _)| *name)
    }
}

/// A table whose keys have been resolved to their canonical names.
pub struct Table<'a, K> {
    /// The table's kind.
    pub kind: K,
    /// The byte range of its header.
    pub span: Span,
    entries: Vec<(&'static str, &'a Node<'a>)>,
    has_unknown_keys: bool,
}

impl<'a, K: TableKind> Table<'a, K> {
    pub(super) fn new(kind: K, source: &'a DeTable<'a>, span: Span, errors: &ErrorSink) -> Self {
        let mut table = Self { kind, span, entries: Vec::new(), has_unknown_keys: false };
        for (text, node) in source.iter().sorted_by_key(|(key, _)| key.span().start).take_while(|_| !errors.is_full()) {
            match kind.keys().find(text.get_ref()) {
                Some(key) if table.get(key).is_some() => {
                    errors.report(SpannedError::new(text.span(), format!("duplicate key `{key}`"), "keep one"));
                }
                Some(key) => table.entries.push((key, node)),
                None => {
                    table.has_unknown_keys = true;
                    errors.report(describe_unknown_key(kind, text.get_ref(), text.span()));
                }
            }
        }
        table
    }

    /// Whether some key was not recognized. A key that is missing may then be the misspelled one.
    pub fn has_unknown_keys(&self) -> bool {
        self.has_unknown_keys
    }

    /// The value of `key`, by its canonical name.
    pub fn get(&self, key: &str) -> Option<&'a Node<'a>> {
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, node)| *node)
    }

    /// The value of `key`, if it is present and `read` accepts it.
    pub fn read<T>(
        &self,
        key: &str,
        errors: &ErrorSink,
        read: impl Fn(&Node<'_>) -> Result<T, SpannedError>,
    ) -> Option<T> {
        errors.report_if_error(read(self.get(key)?))
    }

    /// Like [`get`](Self::get), but reports a missing `key` with `help`.
    pub fn require(&self, key: &str, help: &str, errors: &ErrorSink) -> Option<&'a Node<'a>> {
        let node = self.get(key);
        if node.is_none() {
            self.report_missing_key(key, help, errors);
        }
        node
    }

    /// Reports that `key` is missing, unless an unknown key was already reported.
    pub fn report_missing_key(&self, key: &str, help: &str, errors: &ErrorSink) {
        if !self.has_unknown_keys {
            let message = format!("`{key}` is missing from {}", self.kind.header());
            errors.report(SpannedError::new(self.span.clone(), message, help));
        }
    }

    /// The tables of `kind` inside this one.
    pub fn iter_children(&self, kind: K, errors: &ErrorSink) -> impl Iterator<Item = Self> {
        let node = self.get(kind.key_in_parent());
        let nodes = node.and_then(|node| errors.report_if_error(scalar::read_items(node))).unwrap_or_default();
        nodes.iter().take_while(|_| !errors.is_full()).filter_map(move |node| {
            let table = node.get_ref().as_table().ok_or_else(|| {
                let message = format!("expected a table, found {}", scalar::describe_type(node.get_ref()));
                SpannedError::new(node.span(), message, format!("start each one with a `{}` line", kind.header()))
            });
            Some(Self::new(kind, errors.report_if_error(table)?, node.span(), errors))
        })
    }
}

fn describe_unknown_key<K: TableKind>(kind: K, text: &str, span: Span) -> SpannedError {
    let error = NameError::unknown("key", text, kind.keys().0.iter().map(|(name, _)| *name));
    match K::ALL.iter().find(|other| other.keys().find(text).is_some()) {
        Some(owner) => {
            let help = format!("move it to {}: a key belongs to the header above it", owner.header());
            SpannedError::new(span, format!("{} in {}", error.message, kind.header()), help)
        }
        None => SpannedError::from_name_error(span, K::describe_foreign_key(text).unwrap_or(error)),
    }
}
