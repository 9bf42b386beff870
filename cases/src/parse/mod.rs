//! Parses TOML text into validated cases, and collects all errors.

mod axes;
mod case;
mod checks;
mod expect;
mod job_limits;
mod pixels;
mod state_checks;
mod table_kind;
mod values;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use blendcheck_oracle::Api;

use self::table_kind::{CaseTable, CaseTableKind};
use crate::case::Case;
use crate::error::format_location;
use crate::reader::{ErrorSink, SourceFile, SpannedError, read_document, scalar};
use crate::{LoadError, VERSION};

/// Reads the files of one suite.
#[derive(Default)]
pub(crate) struct Parser {
    /// The file and byte offset of the first use of each case name.
    names: HashMap<(Api, Arc<str>), (SourceFile, usize)>,
}

impl Parser {
    pub(crate) fn parse(&mut self, file_name: &str, text: &str) -> Result<Vec<Arc<Case>>, LoadError> {
        read_document(file_name, text, CaseTableKind::File, |file, root, errors| self.read_cases(file, root, errors))
    }

    fn read_cases(&mut self, file: &SourceFile, root: &CaseTable<'_>, errors: &ErrorSink) -> Vec<Arc<Case>> {
        if let Some(node) = root.get("version")
            && let Some(version) = errors.report_if_error(scalar::read_integer(node, 0..=u64::MAX))
            && version != VERSION
        {
            let message = format!("`version`: expected version {VERSION} of the case-file format, found {version}");
            errors.report(SpannedError::new(node.span(), message, "update blendcheck, or correct the `version`"));
            return Vec::new();
        }
        let api = root.require("api", "start the file with `api = \"d3d12\"`, `\"d3d9\"` or `\"d3d9ex\"`", errors);
        let api = api.and_then(|node| errors.report_if_error(scalar::read_name(node)));
        root.require("case", "add a `[[case]]` table", errors);
        let case = |table: CaseTable<'_>| {
            let name = self.read_name(file, api, &table, errors);
            case::read_case(api, name, &table, errors)
        };
        root.iter_children(CaseTableKind::Case, errors).filter_map(case).collect()
    }

    fn read_name(
        &mut self,
        file: &SourceFile,
        api: Option<Api>,
        table: &CaseTable<'_>,
        errors: &ErrorSink,
    ) -> Option<Arc<str>> {
        const NAME_HELP: &str = "give the case a name of its own, such as `name = \"over\"`";
        let node = table.require("name", NAME_HELP, errors)?;
        let name: Arc<str> = errors.report_if_error(scalar::read_text(node))?.trim().into();
        if name.is_empty() {
            errors.report(SpannedError::new(node.span(), "`name` is empty", NAME_HELP));
        }
        // Filters are case-insensitive, so names that differ only in letter case are duplicates.
        match self.names.entry((api.unwrap_or(Api::D3d12), name.to_lowercase().into())) {
            Entry::Vacant(vacant) => drop(vacant.insert((file.clone(), node.span().start))),
            Entry::Occupied(first) => {
                let (file, offset) = first.get();
                let first = format_location(file.name(), file.inner(), *offset);
                errors.report(SpannedError::new(
                    node.span(),
                    format!("duplicate case name `{name}`, first used at {first}"),
                    NAME_HELP,
                ));
            }
        }
        Some(name)
    }
}
