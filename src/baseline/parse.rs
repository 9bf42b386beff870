//! Reads a baseline file with the case files' reader.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use blendcheck_cases::LoadError;
use blendcheck_cases::reader::scalar::{
    is_keyword, read_bool, read_field_value, read_integer, read_items, read_name, read_text, read_with,
};
use blendcheck_cases::reader::{ErrorSink, KeySet, Node, SpannedError, Table, TableKind, read_document, read_file};
use blendcheck_faulty::Model;
use blendcheck_oracle::{Api, Format, Job, Level, MAX_TARGETS, NameError, fold_name};
use blendcheck_reports::Status;
use blendcheck_runners::Capability;
use itertools::Itertools;

use super::entry::{Entry, InputIdentity, OUTCOMES, Recording, WrongChannelCounts};
use super::selector::{Condition, Selector, SelectorKey, SelectorValue, StateHashFilter};
use super::validate::{check_condition_is_satisfiable, check_variant_runner};
use super::{Baseline, FORMAT_VERSION, RecordedDeclaration};
use crate::plan::Filter;

#[derive(Clone, Copy)]
enum BaselineTableKind {
    File,
    Declared,
    Known,
    Recorded,
}

type BaselineTable<'a> = Table<'a, BaselineTableKind>;

impl TableKind for BaselineTableKind {
    const ALL: &[Self] = &[Self::File, Self::Declared, Self::Known, Self::Recorded];

    fn header(self) -> &'static str {
        ["the top of the file", "`declared = { ... }`", "[[known]]", "`recorded = { ... }`"][self as usize]
    }

    fn key_in_parent(self) -> &'static str {
        ["", "declared", "known", "recorded"][self as usize]
    }

    fn keys(self) -> &'static KeySet {
        static KEYS: LazyLock<[KeySet; 4]> = LazyLock::new(|| {
            let file = "version runner reference device driver applies_to suite seed declared unsupported unsupported_at known";
            let declared = "profile sources_8bit post_blend_srgb refuses_invalid equations";
            let known =
                "reason model profile pass outcome name worst worst_in_range recorded only except failing outputs";
            let recorded = "level states suite seed wrong wrong_at_quick most_in_a_state";
            [
                KeySet::new(file.split(' ')),
                KeySet::new(declared.split(' ')),
                KeySet::new(known.split(' ').chain(SelectorKey::iter_all().map(SelectorKey::key))),
                KeySet::new(recorded.split(' ')),
            ]
        });
        &KEYS[self as usize]
    }
}

impl Baseline {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        Self::parse(&path.display().to_string(), &read_file(path)?)
    }

    pub(super) fn parse(origin: &str, text: &str) -> Result<Self, LoadError> {
        Self::parse_with(origin, text, true)
    }

    /// Parses the copy of a baseline that results hold. The user cannot edit it, so a key that can match nothing is
    /// accepted.
    pub(super) fn parse_stored(origin: &str, text: &str) -> Result<Self, LoadError> {
        Self::parse_with(origin, text, false)
    }

    fn parse_with(origin: &str, text: &str, rejects_unmatchable_keys: bool) -> Result<Self, LoadError> {
        let baseline = read_document(origin, text, BaselineTableKind::File, |_, root, errors| {
            BaselineReader { errors, rejects_unmatchable_keys }.read_root(root)
        })?;
        Ok(Self { text: text.to_owned(), ..baseline })
    }
}

struct BaselineReader<'a> {
    errors: &'a ErrorSink,
    rejects_unmatchable_keys: bool,
}

impl BaselineReader<'_> {
    fn read_root(&self, table: &BaselineTable<'_>) -> Baseline {
        let errors = self.errors;
        table.read("version", errors, read_version);
        table.read("applies_to", errors, read_string);
        table.read("unsupported_at", errors, read_name::<Level>);
        let driver = table.read("driver", errors, read_string);
        // In a file that `--write-baseline` wrote, a name may be a runner's own text.
        let requires_known_capabilities = self.rejects_unmatchable_keys && driver.is_none();
        Baseline {
            text: String::new(),
            runner: table.read("runner", errors, read_string),
            device: table.read("device", errors, read_string),
            driver,
            reference: table.read("reference", errors, read_string),
            suite_digest: table.read("suite", errors, read_string),
            seed: table.read("seed", errors, read_count),
            declared: table
                .iter_children(BaselineTableKind::Declared, errors)
                .find_map(|table| self.read_declared(&table)),
            unsupported: self
                .read_list_or_empty(table, "unsupported", |node| read_capability(node, requires_known_capabilities)),
            entries: table
                .iter_children(BaselineTableKind::Known, errors)
                .map(|table| self.read_entry(&table))
                .collect(),
        }
    }

    fn read_declared(&self, table: &BaselineTable<'_>) -> Option<RecordedDeclaration> {
        let errors = self.errors;
        table.require("profile", "let --write-baseline write it, or remove `declared`", errors);
        Some(RecordedDeclaration {
            sources_8bit: table.read("sources_8bit", errors, read_bool).unwrap_or(false),
            post_blend_srgb: table.read("post_blend_srgb", errors, read_bool).unwrap_or(true),
            refuses_invalid: table.read("refuses_invalid", errors, read_bool).unwrap_or(false),
            equations: self.read_list_or_empty(table, "equations", read_string).unwrap_or_default(),
            profile: table.read("profile", errors, read_name)?,
        })
    }

    fn read_entry(&self, table: &BaselineTable<'_>) -> Entry {
        let errors = self.errors;
        let reason = table.read("reason", errors, read_string).unwrap_or_default();
        if reason.trim().is_empty() {
            let help = "say what is wrong, and why it is accepted for now";
            errors.report(SpannedError::new(table.span.clone(), "this entry has no `reason`", help));
        }
        let models = self.read_list(table, "model", read_name::<Model>).unwrap_or_default();
        let [max_error, in_range] = ["worst", "worst_in_range"].map(|key| table.read(key, errors, read_distance));
        let output_hashes = table.read("outputs", errors, read_hashes::<3>).unwrap_or_default();
        let entry = Entry {
            reason,
            profile: table.read("profile", errors, read_name),
            variant_runner: table.read("pass", errors, read_string),
            outcome: table.read("outcome", errors, read_outcome).unwrap_or(Status::Wrong),
            selector: self.read_selector(table),
            models: models.into_iter().flat_map(|model| model.entries).collect(),
            max_error: max_error.unwrap_or(0),
            max_error_in_range: in_range.or(max_error).unwrap_or(0),
            recording: table
                .iter_children(BaselineTableKind::Recorded, errors)
                .find_map(|table| self.read_recording(&table)),
            failing_states: table.read("failing", errors, read_hash_set).unwrap_or_default(),
            output_hashes: BTreeMap::from_iter(
                output_hashes.into_iter().map(|[state, job, output]| ((state, job), output)),
            ),
        };
        self.check_entry(table, &entry);
        entry
    }

    fn check_entry(&self, table: &BaselineTable<'_>, entry: &Entry) {
        let report = |key: &str, message: &str, help: &str| {
            let span = table.get(key).map_or(table.span.clone(), Node::span);
            self.errors.report(SpannedError::new(span, message, help));
        };
        if entry.outcome == Status::Wrong && table.get("model").or(table.get("worst")).is_none() {
            let help = "name the `model` that predicts the wrong values, or give their greatest distance as `worst`";
            report("worst", "this entry has neither `model` nor `worst`", help);
        }
        if entry.has_models() && entry.outcome != Status::Wrong {
            report("model", "`model` predicts pixels, and this entry's `outcome` has none", "remove `model`");
        }
        if entry.has_models() && entry.max_error == u32::MAX {
            report(
                "worst",
                "`worst = \"any\"` would accept every value that `model` does not predict",
                "remove `worst`",
            );
        }
        if entry.has_models() && table.get("worst_in_range").is_some() {
            report("worst_in_range", "`worst_in_range` has no effect beside `model`", "remove it, or use `worst`");
        }
        if self.rejects_unmatchable_keys {
            let results = [("pass", check_variant_runner(entry)), ("api", check_condition_is_satisfiable(entry))];
            for (key, result) in results {
                if let Err(NameError { message, help }) = result {
                    report(key, &message, &help);
                }
            }
        }
    }

    fn read_selector(&self, table: &BaselineTable<'_>) -> Selector {
        let mut condition = Condition::new();
        for field in SelectorKey::iter_all() {
            if table.get(field.key()).is_some_and(|node| field != SelectorKey::Case && is_keyword(node, "all")) {
                continue;
            }
            // As in a case file, a format's number is that of the API. `api` is the first field, so it has been read.
            let is_d3d9 = |api: &SelectorValue| matches!(api, SelectorValue::Api(Api::D3d9 | Api::D3d9Ex));
            let is_all_d3d9 = condition.get(&SelectorKey::Api).is_some_and(|apis| apis.iter().all(is_d3d9));
            let api = if is_all_d3d9 { Api::D3d9Ex } else { Api::D3d12 };
            let values = self.read_list(table, field.key(), |node| self.read_selector_value(field, api, node));
            condition
                .extend(values.filter(|values| !values.is_empty()).map(|values| (field, BTreeSet::from_iter(values))));
        }
        let hash_filter = match ["only", "except"].map(|key| table.read(key, self.errors, read_hash_set)) {
            [Some(only), except] => StateHashFilter::Only(&only - &except.unwrap_or_default()),
            [None, except] => StateHashFilter::Except(except.unwrap_or_default()),
        };
        let name_filters = self.read_list(table, "name", |node| Ok(Filter::new(&read_text(node)?)));
        Selector { condition, name_filters: name_filters.unwrap_or_default(), hash_filter }
    }

    fn read_selector_value(
        &self,
        field: SelectorKey,
        api: Api,
        node: &Node<'_>,
    ) -> Result<SelectorValue, SpannedError> {
        let read_job_count = |max_count: usize| {
            let range = if self.rejects_unmatchable_keys { 1..=max_count as u64 } else { 0..=u16::MAX.into() };
            read_integer(node, range).map(|count| SelectorValue::Count(count as u16))
        };
        match field {
            SelectorKey::Api => read_name(node).map(SelectorValue::Api),
            SelectorKey::Case => Ok(SelectorValue::Case(read_text(node)?.trim().into())),
            SelectorKey::Format => {
                read_with(node, |text| text.parse().or_else(|_| Format::parse_in(api, text))).map(SelectorValue::Format)
            }
            SelectorKey::Field(field) => read_field_value(node, field).map(SelectorValue::Field),
            SelectorKey::Targets => read_job_count(MAX_TARGETS),
            SelectorKey::Draws => read_job_count(Job::MAX_DRAWS),
        }
    }

    fn read_recording(&self, table: &BaselineTable<'_>) -> Option<Recording> {
        let errors = self.errors;
        for key in ["level", "states"] {
            table.require(key, "let --write-baseline write it, or remove `recorded`", errors);
        }
        let [seed, total, at_quick, max_per_state] =
            ["seed", "wrong", "wrong_at_quick", "most_in_a_state"].map(|key| table.read(key, errors, read_count));
        let suite_digest = table.read("suite", errors, read_string);
        Some(Recording {
            inputs: suite_digest.map(|suite_digest| InputIdentity { suite_digest, seed: seed.unwrap_or(0) }),
            wrong_counts: total.map(|total| WrongChannelCounts {
                total,
                at_quick: at_quick.unwrap_or(total),
                max_per_state: max_per_state.unwrap_or(total),
            }),
            level: table.read("level", errors, read_name)?,
            state_count: table.read("states", errors, read_count)?,
        })
    }

    /// Reads `key` as one value or a non-empty list.
    fn read_list<T>(
        &self,
        table: &BaselineTable<'_>,
        key: &str,
        read_item: impl Fn(&Node<'_>) -> Result<T, SpannedError>,
    ) -> Option<Vec<T>> {
        let items = self.errors.report_if_error(read_items(table.get(key)?))?;
        Some(items.iter().filter_map(|item| self.errors.report_if_error(read_item(item))).collect())
    }

    fn read_list_or_empty<T>(
        &self,
        table: &BaselineTable<'_>,
        key: &str,
        read_item: impl Fn(&Node<'_>) -> Result<T, SpannedError>,
    ) -> Option<Vec<T>> {
        let is_empty = table.get(key)?.get_ref().as_array().is_some_and(|items| items.is_empty());
        if is_empty { Some(Vec::new()) } else { self.read_list(table, key, read_item) }
    }
}

fn read_string(node: &Node<'_>) -> Result<String, SpannedError> {
    read_text(node).map(Into::into)
}

fn read_count(node: &Node<'_>) -> Result<u64, SpannedError> {
    read_integer(node, 0..=u64::MAX)
}

fn read_version(node: &Node<'_>) -> Result<(), SpannedError> {
    match read_count(node)? {
        FORMAT_VERSION => Ok(()),
        version => {
            let message = format!("this release reads version {FORMAT_VERSION} of the baseline format, not {version}");
            Err(SpannedError::new(node.span(), message, "upgrade blendcheck, or correct the `version`"))
        }
    }
}

fn read_capability(node: &Node<'_>, must_be_known: bool) -> Result<String, SpannedError> {
    match read_name::<Capability>(node) {
        Ok(capability) => Ok(capability.to_string()),
        Err(error) if must_be_known => Err(error),
        Err(_) => Ok(read_text(node)?.split_whitespace().join(" ")),
    }
}

fn read_distance(node: &Node<'_>) -> Result<u32, SpannedError> {
    if ["ANY", "INF"].contains(&fold_name(&read_text(node)?).as_str()) {
        return Ok(u32::MAX);
    }
    Ok(read_count(node)?.try_into().unwrap_or(u32::MAX))
}

fn read_outcome(node: &Node<'_>) -> Result<Status, SpannedError> {
    read_with(node, |text| {
        let found = OUTCOMES.into_iter().find(|(_, name)| fold_name(name) == fold_name(text));
        found
            .map(|(status, _)| status)
            .ok_or_else(|| NameError::unknown("outcome", text, OUTCOMES.map(|(_, name)| name)))
    })
}

fn read_hash_set(node: &Node<'_>) -> Result<BTreeSet<u32>, SpannedError> {
    Ok(read_hashes::<1>(node)?.into_iter().flatten().collect())
}

/// Reads base64 text as a non-empty list of groups of `N` little-endian hashes.
fn read_hashes<const N: usize>(node: &Node<'_>) -> Result<Vec<[u32; N]>, SpannedError> {
    let bytes = BASE64_STANDARD_NO_PAD.decode(read_text(node)?.trim()).unwrap_or_default();
    if bytes.is_empty() || !bytes.len().is_multiple_of(4 * N) {
        let message = format!("this list of hashes is damaged: expected base64 of a multiple of {} bytes", 4 * N);
        return Err(SpannedError::new(node.span(), message, "remove the entry, and run --write-baseline"));
    }
    let hashes = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect_vec();
    Ok(hashes.as_chunks().0.to_vec())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Baseline;

    const CLEAN: &str = "version = 1\n[[known]]\nreason = 'r'\nformat = 'B5G6R5_UNORM'\nsrc_blend = ['SRC_ALPHA']\n\
        blend_enable = true\nwrite_mask = 'RG'\nworst = 1\n";

    #[test]
    fn accepts_the_spellings_of_case_files() {
        let variants = [
            "\u{feff}[[Known]]\r\nReason = 'r'\r\nFORMAT = [' d3dfmt_r5g6b5 ']\r\nsrc_blend = 0x5\r\nblend_enable = 'TRUE'\r\nwrite_mask = 3\r\nworst = 1.0\r\n",
            "known = [{ reason = 'r', format = 85, SrcBlend = 'SrcAlpha', BlendEnable = 1, write-mask = 'rg', blend_op = 'all', worst = 1 }]",
        ];
        for text in variants {
            assert_eq!(Baseline::parse("a", text).unwrap().entries, Baseline::parse("b", CLEAN).unwrap().entries);
        }
        let parse_d3d9 =
            |format| Baseline::parse("a", &format!("{}api = 'd3d9'", CLEAN.replace("'B5G6R5_UNORM'", format)));
        assert_eq!(parse_d3d9("23").unwrap().entries, parse_d3d9("'R5G6B5'").unwrap().entries);
    }

    #[test]
    fn reports_all_errors_at_once() {
        let text = "version = 9\n[[known]]\nformt = 'R8_UNORM'\nsrc_blend = 'SRC_ALPA'\ncase = []\n";
        let report = format!("{:?}", Baseline::parse("a", text).unwrap_err());
        let expected = ["not 9", "no `reason`", "neither `model`", "key `formt`", "factor `SRC_ALPA`", "list is empty"];
        assert!(expected.iter().all(|part| report.contains(part)), "{report}");
    }

    #[test]
    fn rejects_keys_that_match_nothing_or_everything() {
        let cases = [
            ("worst = 1\ntargets = 9", "from 1 to 8"),
            ("worst = 1\ndraws = 0", "from 1 to 256"),
            ("worst = 1\npass = 'vulkan-dinamic'", "`vulkan-dynamic`"),
            ("worst = 1\napi = 'd3d9'\nformat = 'R8_SNORM'", "R8_SNORM"),
            ("worst = 1\napi = 'd3d12'\nsrc_blend = 'BOTHSRCALPHA'", "BOTHSRCALPHA"),
            ("model = 'truncat'", "`truncate`"),
            ("model = 'truncate'\nworst = 'any'", "every value"),
            ("model = 'truncate'\noutcome = 'crashed'", "has none"),
        ];
        for (keys, expected) in cases {
            let report =
                format!("{:?}", Baseline::parse("a", &format!("[[known]]\nreason = 'r'\n{keys}")).expect_err(keys));
            assert!(report.contains(expected), "{report}");
        }
        assert!(Baseline::parse("a", "unsupported = ['format R8_UNROM']").is_err());
        assert!(Baseline::parse("a", "driver = '1'\nunsupported = ['too hard']").is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn corrupt_file_parses_or_returns_error_with_location(
            offset in 0..CLEAN.len(),
            removed_length in 0..8usize,
            inserted in "[\\[\\]{}=.'a-z0-9\né]{0,6}",
        ) {
            let damaged = format!("{}{inserted}{}", &CLEAN[..offset], &CLEAN[CLEAN.len().min(offset + removed_length)..]);
            if let Err(error) = Baseline::parse("name.toml", &damaged) {
                prop_assert!(error.to_string().starts_with("name.toml:"));
            }
        }
    }
}
