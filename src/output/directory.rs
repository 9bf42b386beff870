//! The directory that receives a run's files.
//!
//! Complete results are replaced only by complete results. Until then a marker file says that they are out of date,
//! junit.xml holds an error, and the partial results of the newer run go to a subdirectory.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use blendcheck_reports::{
    Reproducer, Results, read_json, write_html_with_jobs, write_json, write_junit, write_junit_error,
};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::atomic_write::write_atomically;
use crate::error::{Error, Result};
use crate::results::{Journal, SuiteJobLookup};

pub(crate) const RESULTS_FILE: &str = "results.json";
pub(crate) const PARTIAL_DIRECTORY: &str = "partial";
const REPORT_FILE: &str = "index.html";
const JUNIT_FILE: &str = "junit.xml";
const JOURNAL_FILE: &str = "results.journal";
const MARKER_FILE: &str = "results.outdated";
const MARKER_TEXT: &str =
    "The last run into this directory did not finish. results.json and index.html are from an earlier run.";

/// The output directory for results.json, junit.xml, index.html and the reproducers.
#[derive(Debug, Clone)]
pub struct OutputDirectory(PathBuf);

/// The location of the results of the most recent run into a directory.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LastRun {
    /// In results.json, if there has been a run.
    InResultsFile,
    /// In the journal at this path: the run was killed, or is still in progress.
    InJournal(PathBuf),
    /// The run did not start or was interrupted, and results.json is from an earlier one.
    Unfinished,
}

impl OutputDirectory {
    /// The directory at `path`, which need not exist.
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// The directory at `path` or, if `path` is not a directory, the one that holds it.
    pub fn from_results_path(path: &Path) -> Self {
        Self::new(if path.is_dir() { path } else { path.parent().unwrap_or(path) })
    }

    /// The directory's path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path of the HTML report.
    pub fn report_path(&self) -> PathBuf {
        self.0.join(REPORT_FILE)
    }

    /// The path of a reproducer. Its name is a hash of its text, so that no other run's is overwritten.
    pub fn get_reproducer_path(&self, reproducer: &Reproducer) -> PathBuf {
        self.0.join("reproducers").join(format!("{:08x}.toml", xxh3_64(reproducer.case_file.as_bytes()) >> 32))
    }

    pub(crate) fn results_path(&self) -> PathBuf {
        self.0.join(RESULTS_FILE)
    }

    pub(crate) fn journal_path(&self) -> PathBuf {
        self.0.join(JOURNAL_FILE)
    }

    pub(crate) fn marker_path(&self) -> PathBuf {
        self.0.join(MARKER_FILE)
    }

    /// Finds the results of the most recent run.
    pub fn find_last_run(&self) -> LastRun {
        let [journal_time, results_time] = [self.journal_path(), self.results_path()]
            .map(|path| path.metadata().and_then(|file| file.modified()).ok());
        let is_outdated = self.marker_path().exists();
        // A checkpoint is newer than its journal, but is never complete.
        if journal_time.is_some() && (is_outdated || journal_time > results_time || !self.has_complete_results()) {
            LastRun::InJournal(self.journal_path())
        } else if is_outdated {
            LastRun::Unfinished
        } else {
            LastRun::InResultsFile
        }
    }

    /// Whether results.json exists and is not marked partial. A file that does not parse is treated as complete.
    fn has_complete_results(&self) -> bool {
        #[derive(Deserialize)]
        struct Header {
            partial: bool,
        }
        let Ok(file) = fs_err::File::open(self.results_path()) else { return false };
        !serde_json::from_reader(BufReader::new(file)).is_ok_and(|header: Header| header.partial)
    }

    /// Marks an earlier run's files as out of date, until the run that is starting writes its own.
    pub fn mark_results_outdated(&self) -> Result<()> {
        if self.results_path().exists() && !Journal::is_in_use(&self.journal_path()) {
            write_atomically(&self.marker_path(), |file| writeln!(file, "{MARKER_TEXT}"))?;
            self.replace_junit_with_error(MARKER_TEXT)?;
        }
        Ok(())
    }

    /// Replaces junit.xml, if it exists, with the error `message`. `blendcheck report` can rebuild it.
    pub fn replace_junit_with_error(&self, message: &str) -> Result<()> {
        let path = self.0.join(JUNIT_FILE);
        if path.exists() {
            write_atomically(&path, |file| write_junit_error(message, file))?;
        }
        Ok(())
    }

    /// Writes every file for `results`, and returns the directory that contains them.
    pub fn write_results(&self, results: &Results) -> Result<Self> {
        let destination = self.store_results(results, |destination| {
            let (json, renderings) =
                rayon::join(|| destination.write_json(results), || destination.write_renderings(results));
            json.and(renderings)
        })?;
        let findings = results.passes.iter().flat_map(|pass| &pass.findings);
        for reproducer in findings.filter_map(|finding| finding.reproducer.as_ref()).filter(|_| !results.partial) {
            let path = self.get_reproducer_path(reproducer);
            if !path.exists() {
                write_atomically(&path, |file| file.write_all(reproducer.case_file.as_bytes()))?;
            }
        }
        Ok(destination)
    }

    /// Like [`write_results`](Self::write_results), but writes only results.json.
    pub(crate) fn write_results_json(&self, results: &Results) -> Result<Self> {
        self.store_results(results, |destination| destination.write_json(results))
    }

    /// Chooses the directory for `results`, calls `write` on it, and removes the files that are then out of date.
    fn store_results(&self, results: &Results, write: impl FnOnce(&Self) -> Result<()>) -> Result<Self> {
        let partial_directory = Self(self.0.join(PARTIAL_DIRECTORY));
        let keeps_earlier_results = results.partial && self.has_complete_results();
        let destination = if keeps_earlier_results { partial_directory.clone() } else { self.clone() };
        write(&destination)?;
        if keeps_earlier_results {
            write_atomically(&self.marker_path(), |file| writeln!(file, "{MARKER_TEXT}"))?;
            write_atomically(&self.0.join(JUNIT_FILE), |file| write_junit(results, file))?;
        } else {
            remove_file_if_present(&self.marker_path())?;
            partial_directory.remove_partial_results()?;
        }
        let may_be_in_use = Journal::is_in_use(&self.journal_path()) || (cfg!(windows) && results.partial);
        if !may_be_in_use {
            remove_file_if_present(&self.journal_path())?;
        }
        Ok(destination)
    }

    fn remove_partial_results(&self) -> io::Result<()> {
        if self.results_path().exists() && !self.has_complete_results() {
            [RESULTS_FILE, REPORT_FILE, JUNIT_FILE]
                .iter()
                .try_for_each(|name| remove_file_if_present(&self.0.join(name)))?;
            // Removal intentionally fails if the directory contains other files.
            std::fs::remove_dir(&self.0).ok();
        }
        Ok(())
    }

    fn write_json(&self, results: &Results) -> Result<()> {
        Ok(write_atomically(&self.results_path(), |file| write_json(results, file))?)
    }

    /// Writes index.html and junit.xml.
    pub fn write_renderings(&self, results: &Results) -> Result<()> {
        write_atomically(&self.report_path(), |file| write_html_with_jobs(results, &SuiteJobLookup, file))?;
        Ok(write_atomically(&self.0.join(JUNIT_FILE), |file| write_junit(results, file))?)
    }

    /// Removes the journal of this process's run, once its results are written.
    pub(crate) fn remove_journal(&self) -> io::Result<()> {
        remove_file_if_present(&self.journal_path())
    }
}

fn remove_file_if_present(path: &Path) -> io::Result<()> {
    fs_err::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Reads a results.json, or the one in a directory.
pub fn read_results(path: &Path) -> Result<Results> {
    let path = if path.is_dir() { path.join(RESULTS_FILE) } else { path.to_owned() };
    read_json(BufReader::with_capacity(1 << 16, fs_err::File::open(&path)?)).map_err(|error| {
        Error::request(
            format!("{}: {error}", path.display()),
            "give a results.json that blendcheck wrote, or its directory",
        )
    })
}
