//! A set of cases, from the embedded files or a user's.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use blendcheck_oracle::Level;
use include_dir::{Dir, include_dir};
use itertools::Itertools;

use crate::case::Case;
use crate::digest::digest_cases;
use crate::parse::Parser;
use crate::{Group, LoadError, ParseError, files};

static EMBEDDED_FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suite");

static EMBEDDED: LazyLock<Suite> = LazyLock::new(|| {
    let files = EMBEDDED_FILES.dirs().flat_map(Dir::files).sorted_by_key(|file| file.path());
    let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "toml"));
    let texts =
        files.map(|file| Ok((file.path().display().to_string(), String::from_utf8_lossy(file.contents()).into())));
    Suite::from_texts(texts).expect("the embedded suite is valid")
});

/// Validated cases, in file order. Clones share the same allocation.
#[derive(Debug, Clone)]
pub struct Suite {
    cases: Arc<[Arc<Case>]>,
}

impl Suite {
    /// The suite that ships with blendcheck.
    pub fn embedded() -> Self {
        EMBEDDED.clone()
    }

    /// Loads each file in `paths`, and the `.toml` files at any depth in each directory. Duplicate paths are read once.
    pub fn load(paths: &[PathBuf]) -> Result<Self, LoadError> {
        if paths.is_empty() {
            return Err(LoadError(vec![ParseError::from_path(
                "case files",
                "none were given",
                "name a file or a directory",
            )]));
        }
        let (found, listing_errors): (Vec<_>, Vec<_>) =
            paths.iter().flat_map(|path| files::find_case_files(path)).partition_result();
        let found = found.into_iter().unique_by(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
        let texts = found.map(|path| Ok((path.display().to_string(), files::read_utf8(&path)?)));
        Self::from_texts(listing_errors.into_iter().map(Err).chain(texts))
    }

    /// Parses `text` as one case file. Error locations use `file_name`.
    pub fn parse(file_name: &str, text: &str) -> Result<Self, LoadError> {
        Self::from_texts([Ok((file_name.into(), text.into()))])
    }

    fn from_texts(files: impl IntoIterator<Item = Result<(String, String), ParseError>>) -> Result<Self, LoadError> {
        let mut parser = Parser::default();
        let (cases, errors): (Vec<_>, Vec<_>) = files
            .into_iter()
            .map(|file| {
                file.map_err(|error| vec![error])
                    .and_then(|(name, text)| parser.parse(&name, &text).map_err(|error| error.0))
            })
            .partition_result();
        if !errors.is_empty() {
            return Err(LoadError(errors.concat()));
        }
        Ok(Self { cases: cases.into_iter().flatten().collect() })
    }

    /// A hash of the parsed cases. It is independent of file names, comments, line endings and alternative spellings.
    pub fn digest(&self) -> u64 {
        digest_cases(&self.cases)
    }

    /// A group for each format of each case that runs at `level`, in the order written.
    pub fn groups(&self, level: Level) -> Vec<Group> {
        self.cases.iter().filter(|case| case.level <= level).flat_map(Case::build_groups).collect()
    }
}
