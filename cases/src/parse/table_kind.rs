//! The tables of a case file, and the keys that each may hold.

use std::sync::LazyLock;

use blendcheck_oracle::{NameError, StateField, fold_name};
use itertools::chain;

use crate::axis::Key;
use crate::reader::{KeySet, Table, TableKind};
use crate::unsupported::describe_unsupported_key;

pub(super) type CaseTable<'a> = Table<'a, CaseTableKind>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CaseTableKind {
    File,
    Case,
    Target,
    Draw,
    DrawTarget,
    Pixel,
}

impl CaseTableKind {
    const fn list_non_axis_keys(self) -> &'static [&'static str] {
        match self {
            Self::File => &["version", "api", "case"],
            Self::Case => &["name", "level", "inputs", "tile_width", "invalid", "walk", "target", "draw", "pixel"],
            Self::Target => &["walk"],
            Self::Draw => &["repeat", "walk", "target"],
            Self::DrawTarget => &["walk"],
            Self::Pixel => &[
                "src",
                "src_codes",
                "src1",
                "dst",
                "dst_codes",
                "padding",
                "expect",
                "expect_codes",
                "tolerance",
                "shader_coverage",
                "discard",
            ],
        }
    }

    /// The keys that become axes of the case's product.
    pub(super) fn iter_axis_keys(self) -> impl Iterator<Item = Key> {
        let is_per_target = |key: Key| key.is_in_entry() || key.is_in_binding() || key == Key::Clear;
        let needs_target_table = |key| matches!(key, Key::Field(StateField::Bound | StateField::Slot));
        let is_per_case = |key| matches!(key, Key::Format | Key::Seed | Key::Width | Key::Height | Key::SAMPLE_COUNT);
        Key::iter_all().filter(move |&key| match self {
            Self::File | Self::Pixel => false,
            Self::Case => !needs_target_table(key),
            Self::Target => is_per_target(key) || key == Key::Format,
            Self::Draw => !is_per_case(key) && !needs_target_table(key),
            Self::DrawTarget => is_per_target(key),
        })
    }
}

impl TableKind for CaseTableKind {
    const ALL: &[Self] = &[Self::File, Self::Case, Self::Target, Self::Draw, Self::DrawTarget, Self::Pixel];

    fn header(self) -> &'static str {
        match self {
            Self::File => "the top of the file",
            Self::Case => "[[case]]",
            Self::Target => "[[case.target]]",
            Self::Draw => "[[case.draw]]",
            Self::DrawTarget => "[[case.draw.target]]",
            Self::Pixel => "[[case.pixel]]",
        }
    }

    fn key_in_parent(self) -> &'static str {
        ["", "case", "target", "draw", "target", "pixel"][self as usize]
    }

    fn keys(self) -> &'static KeySet {
        static KEYS: LazyLock<Vec<KeySet>> = LazyLock::new(|| {
            let list_names = |kind: &CaseTableKind| {
                chain(kind.list_non_axis_keys().iter().copied(), kind.iter_axis_keys().map(Key::name))
            };
            CaseTableKind::ALL.iter().map(|kind| KeySet::new(list_names(kind))).collect()
        });
        &KEYS[self as usize]
    }

    fn describe_foreign_key(key: &str) -> Option<NameError> {
        if fold_name(key) == "LOGICOPENABLE" {
            let help = "remove it: `logic_op = \"XOR\"` enables the op, and `logic_op = \"off\"` disables it".into();
            return Some(NameError { message: format!("`{key}` is implied by `logic_op`"), help });
        }
        describe_unsupported_key(key)
    }
}
