//! Joins the parts of a split run into the results of one whole run.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::path::{Path, PathBuf};

use blendcheck_reports::{Note, Pass, Record, Reproducer, Results, Scope, Shard};
use itertools::Itertools;
use walkdir::WalkDir;

use crate::atomic_write::resolve_path;
use crate::error::{Error, Result};
use crate::finalize::finalize_pass;
use crate::output::{LastRun, OutputDirectory, PARTIAL_DIRECTORY, RESULTS_FILE, read_results};
use crate::registry::find_base_runner_name;
use crate::results::{BatchResult, PassAccumulator, read_journal};

const RECORDS_PER_BATCH: usize = 1024;
const MAX_MISSING_SHARDS_LISTED: usize = 32;

/// Merges shards, or cargo-nextest's fragments. Each of `paths` is a results.json, or a directory that is searched for
/// them. `output_directory` receives the merged results; an earlier merge there is not read as a part.
///
/// A missing shard, a part given twice, an outdated part and parts of different runs are errors.
pub fn merge(paths: &[PathBuf], output_directory: &Path) -> Result<Results> {
    let mut first_scope: Option<Scope> = None;
    let (mut shards, mut errors) = (BTreeSet::new(), Vec::new());
    let mut mergers: Vec<PassMerger> = Vec::new();
    for path in paths.iter().map(|path| find_parts(path, output_directory)).flatten_ok() {
        let path = path?;
        let part = read_part(&path)?;
        check_same_scope(first_scope.get_or_insert_with(|| part.scope.clone()), &part.scope, &path)?;
        if let Some(shard) = part.scope.shard.filter(|&shard| !shards.insert(shard)) {
            let message =
                format!("shard {}/{} is given twice, the second time as {}", shard.index, shard.count, path.display());
            return Err(Error::request(message, "give each shard once"));
        }
        errors.extend(part.errors);
        for pass in part.passes {
            let index = mergers
                .iter()
                .position(|merger| merger.accumulator.pass.runner == pass.runner)
                .unwrap_or(mergers.len());
            if index == mergers.len() {
                mergers.push(PassMerger::new(&pass));
            }
            mergers[index].add_part(pass, &path)?;
        }
    }
    let scope =
        first_scope.ok_or_else(|| Error::request("nothing to merge", "give each part's results.json or directory"))?;
    check_no_shard_missing(&shards)?;
    let scope = Scope { shard: None, ..scope };
    let passes = mergers.into_iter().map(|merger| merger.finish_pass(&scope)).try_collect()?;
    Ok(Results::new(scope, passes).with_errors(errors.into_iter().unique().collect()))
}

/// `path` itself if it is a file, or else the directories at any depth under it that hold a run.
fn find_parts(path: &Path, output_directory: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let has_run = |path: &Path| {
        let directory = OutputDirectory::new(path);
        directory.results_path().exists() || directory.journal_path().exists()
    };
    let is_partial_copy = |path: &Path| path.ends_with(PARTIAL_DIRECTORY) && path.parent().is_some_and(has_run);
    let entries = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries
        .filter_entry(|entry| entry.file_type().is_dir() && (entry.depth() == 0 || !is_partial_copy(entry.path())));
    let runs = entries.map_ok(walkdir::DirEntry::into_path).filter_ok(|directory| has_run(directory));
    let runs: Vec<PathBuf> = runs.try_collect().map_err(std::io::Error::from)?;

    let mut parts = Vec::new();
    for run in &runs {
        let is_output = runs.len() > 1 && resolve_path(run).ok() == resolve_path(output_directory).ok();
        let nested = runs.iter().filter(|other| *other != run && other.starts_with(run)).collect_vec();
        let is_earlier_whole_run =
            (is_output || !nested.is_empty()) && read_results(run).is_ok_and(|results| results.scope.shard.is_none());
        if !is_earlier_whole_run {
            parts.push(run.clone());
        } else if !is_output && nested.iter().any(|other| get_modified_time(other) < get_modified_time(run)) {
            let message = format!(
                "{} holds a whole run's results.json, and older parts such as {}",
                run.display(),
                nested[0].display()
            );
            return Err(Error::request(message, "name the parts to merge, or remove the results that are out of date"));
        }
    }
    Ok(parts)
}

fn get_modified_time(directory: &Path) -> Option<std::time::SystemTime> {
    directory.join(RESULTS_FILE).metadata().and_then(|file| file.modified()).ok()
}

/// Reads the part at `path`, unless a later run into its directory did not finish.
fn read_part(path: &Path) -> Result<Results> {
    let directory = OutputDirectory::from_results_path(path);
    let is_directory_s_own = path.is_dir() || path.ends_with(RESULTS_FILE);
    match directory.find_last_run() {
        LastRun::InJournal(journal_path) if is_directory_s_own => read_journal(&journal_path),
        LastRun::Unfinished if is_directory_s_own => Err(Error::request(
            format!(
                "{} is out of date: the last run into its directory did not finish",
                directory.results_path().display()
            ),
            format!(
                "run that part again, or delete {} to merge the earlier results",
                directory.marker_path().display()
            ),
        )),
        _ => read_results(path),
    }
}

fn check_same_scope(first: &Scope, other: &Scope, path: &Path) -> Result<()> {
    let get_shard_count = |scope: &Scope| scope.shard.map(|shard| shard.count);
    let differences = [
        ("suite", first.suite_version != other.suite_version),
        ("level", first.level != other.level),
        ("seed", first.seed != other.seed),
        ("filters", first.filters != other.filters),
        ("number of shards", get_shard_count(first) != get_shard_count(other)),
    ];
    reject_differences(&differences, path)
}

fn reject_differences(differences: &[(&str, bool)], path: &Path) -> Result<()> {
    let Some((name, _)) = differences.iter().find(|(_, differs)| *differs) else { return Ok(()) };
    let message = format!("{} is not part of the same run: it differs in its {name}", path.display());
    Err(Error::request(message, "`blendcheck compare` compares different runs"))
}

fn check_no_shard_missing(shards: &BTreeSet<Shard>) -> Result<()> {
    let count = shards.first().map_or(0, |shard| shard.count);
    let missing = (1..=count).filter(|&index| !shards.contains(&Shard { index, count }));
    match missing.take(MAX_MISSING_SHARDS_LISTED).map(|index| format!("{index}/{count}")).join(", ") {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Error::request(format!("missing shard {missing}"), "give the results of every shard")),
    }
}

/// A reproducer's case file without its comments, which count the states of one part.
fn strip_comments(reproducer: &Reproducer) -> String {
    reproducer.case_file.lines().filter(|line| !line.starts_with('#')).join("\n")
}

/// Merges the parts of one runner's pass.
struct PassMerger {
    accumulator: PassAccumulator,
    /// The reproducers that some part confirmed on the runner.
    confirmed_reproducers: BTreeSet<String>,
}

impl PassMerger {
    fn new(first_part: &Pass) -> Self {
        // Results of the first release do not name the base runner.
        let base_runner = find_base_runner_name(&first_part.runner).map(str::to_owned);
        let header = Pass { base_runner, ..first_part.clone_header() };
        Self { accumulator: PassAccumulator::new(header), confirmed_reproducers: BTreeSet::new() }
    }

    fn add_part(&mut self, mut part: Pass, path: &Path) -> Result<()> {
        let pass = &mut self.accumulator.pass;
        let differences = [
            ("device", pass.device != part.device),
            ("driver", pass.driver != part.driver),
            ("reference", pass.reference != part.reference),
            ("profile", pass.rules != part.rules),
            ("capabilities", (&pass.declared, pass.sources_8bit) != (&part.declared, part.sources_8bit)),
            ("baseline", pass.baseline_text != part.baseline_text),
        ];
        reject_differences(&differences, path)?;
        pass.probe = pass.probe.take().or(part.probe.take());
        let reproducers = part.findings.iter().filter_map(|finding| finding.reproducer.as_ref());
        self.confirmed_reproducers.extend(reproducers.filter(|reproducer| reproducer.confirmed).map(strip_comments));

        let mut samples: HashMap<_, _> = part.samples.drain(..).map(|sample| (sample.index, sample)).collect();
        for records in &part.states.iter().chunks(RECORDS_PER_BATCH) {
            let records = records.map_ok(|record| Record { finding: None, ..record }).try_collect()?;
            let mut batch = BatchResult { records, ..BatchResult::default() };
            for record in &batch.records {
                match samples.remove(&record.index) {
                    Some(sample) if sample.excerpt => batch.samples.push(sample),
                    Some(picture) => batch
                        .samples
                        .extend(self.accumulator.request_samples(record).extract_samples(picture, part.rules)),
                    None => {}
                }
            }
            self.accumulator.add_batch(batch)?;
        }
        let (error_histograms, omitted_state_count) = (mem::take(&mut part.errors), part.summary.left_out);
        Ok(self.accumulator.add_batch(BatchResult {
            error_histograms,
            omitted_state_count,
            output_deltas: part.output_deltas,
            ..BatchResult::default()
        })?)
    }

    fn finish_pass(self, scope: &Scope) -> Result<Pass> {
        let mut pass = self.accumulator.into_pass();
        let duplicate =
            pass.states.iter().process_results(|records| records.tuple_windows().find(|(a, b)| a.index == b.index))?;
        if let Some((record, _)) = duplicate {
            return Err(Error::request(format!("{} is in two parts", record.name), "give each part once"));
        }
        let missing_count = pass.planned.saturating_sub(pass.states.len() as u64);
        pass.partial = missing_count > 0;
        if pass.partial {
            let text = format!(
                "{missing_count} of {} states are in no part: a part is missing or stopped early.",
                pass.planned
            );
            pass.notes.push(Note { text, fails: false });
        }
        let mut pass = finalize_pass(pass, scope, None)?.pass;
        for reproducer in pass.findings.iter_mut().filter_map(|finding| finding.reproducer.as_mut()) {
            reproducer.confirmed = self.confirmed_reproducers.contains(&strip_comments(reproducer));
        }
        Ok(pass)
    }
}
