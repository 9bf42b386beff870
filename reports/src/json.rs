//! Streams results.json. The reader validates it, so that no renderer can panic on its contents.

use std::io::{self, BufReader, BufWriter, Read, Write};

use blendcheck_oracle::Counts;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

use crate::{FORMAT_VERSION, Pass, Record, Results, Sample, Shard, Summary};

/// The maximum value of any count. It exceeds every real count, and is small enough that sums cannot overflow.
const MAX_COUNT: u64 = 1 << 48;

/// An error from [`read_json`].
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// An I/O operation failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The input ends before the JSON value does.
    #[error("unexpected end of the results: the file is empty or truncated")]
    Truncated,
    /// The input does not match the schema, or has a newer format version.
    #[error("not results that this blendcheck can read: {0}")]
    InvalidFormat(serde_json::Error),
    /// The input matches the schema, but its fields contradict each other.
    #[error("the results are inconsistent: {0}")]
    Inconsistent(String),
}

/// Writes `results` to `out` as results.json.
pub fn write_json(results: &Results, out: impl Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    serde_json::to_writer(&mut out, results)?;
    writeln!(out)?;
    out.flush()
}

/// Reads and validates the output of [`write_json`].
pub fn read_json(input: impl Read) -> Result<Results, ReadError> {
    let mut results: Results =
        serde_json::from_reader(BufReader::new(input)).map_err(|error| match error.classify() {
            Category::Io => ReadError::Io(error.into()),
            Category::Eof => ReadError::Truncated,
            Category::Syntax | Category::Data => ReadError::InvalidFormat(error),
        })?;
    if let Some(Shard { index, count }) = results.scope.shard
        && !(1..=count).contains(&index)
    {
        return Err(ReadError::Inconsistent(format!("`shard.index`: expected 1 to {count}, found {index}")));
    }
    validate_summary(&results.summary)?;
    for pass in &mut results.passes {
        // The first release did not store `judged_states`.
        pass.summary.judged_states = validate_pass(pass)?.judged_states;
    }
    results.summary.judged_states = results.passes.iter().map(|pass| pass.summary.judged_states).sum();
    Ok(results)
}

/// Rejects a `version` above [`FORMAT_VERSION`], before any field whose meaning may have changed is parsed.
pub(crate) fn deserialize_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        version @ ..=FORMAT_VERSION => Ok(version),
        version => Err(Error::custom(format!(
            "this release reads up to version {FORMAT_VERSION}, so upgrade blendcheck to read the version {version}"
        ))),
    }
}

/// Validates `pass`, and returns a summary recomputed from its records.
fn validate_pass(pass: &Pass) -> Result<Summary, ReadError> {
    validate_summary(&pass.summary)?;
    validate_counts(pass.errors.values().flatten().chain(pass.unsupported.values()).copied())?;
    validate_counts(pass.findings.iter().flat_map(|finding| [finding.states, finding.wrong]))?;
    if let Some(probe) = &pass.probe
        && let Some(row) = probe.rows.iter().find(|row| row.answers.len() != probe.questions.len())
    {
        return Err(ReadError::Inconsistent(format!(
            "probe table, row {}: expected {} answers, found {}",
            row.format,
            probe.questions.len(),
            row.answers.len()
        )));
    }
    pass.samples.iter().try_for_each(validate_sample)?;
    let mut recomputed = Summary::default();
    for record in pass.states.iter() {
        let record = record?;
        validate_record(pass, &record)?;
        recomputed.add_record(&record);
        validate_summary(&recomputed)?;
    }
    // The verdict is computed from the stored summary, so that must include every failing record.
    let [expected, found] = [recomputed, pass.summary].map(|summary| (summary.new_failures, summary.known_failures));
    if expected != found {
        return Err(ReadError::Inconsistent(format!(
            "(`new_failures`, `known_failures`) of pass {:?}: expected {expected:?} from its states, found {found:?}",
            pass.runner
        )));
    }
    Ok(recomputed)
}

fn validate_record(pass: &Pass, record: &Record) -> Result<(), ReadError> {
    validate_counts(list_channel_counts(record.channels).into_iter().chain([record.index]))?;
    let references = [("finding", record.finding, pass.findings.len()), ("known", record.known, pass.known.len())];
    for (field, index, length) in references {
        if let Some(index) = index.filter(|&index| index as usize >= length) {
            return Err(ReadError::Inconsistent(format!(
                "`{field}` of state {:?}: expected an index below {length}, found {index}",
                record.name.to_string()
            )));
        }
    }
    Ok(())
}

fn validate_sample(sample: &Sample) -> Result<(), ReadError> {
    let mut result = sample.job.check_shape();
    if result.is_ok() && !sample.outputs.is_empty() {
        result = sample.job.check_outputs(sample.outputs.iter());
    }
    result.map_err(|error| ReadError::Inconsistent(format!("sample of state {:?}: {error}", sample.name.to_string())))
}

fn validate_summary(summary: &Summary) -> Result<(), ReadError> {
    let Summary { states, pixels, unsupported, refused, crashed, left_out, emulated, declined, .. } = *summary;
    let failure_counts = [summary.new_failures, summary.known_failures, summary.flaky];
    let other_counts = [states, pixels, unsupported, refused, crashed, left_out, emulated, declined];
    validate_counts(list_channel_counts(summary.channels).into_iter().chain(failure_counts).chain(other_counts))
}

fn list_channel_counts(Counts { exact, permitted, wrong, unjudged }: Counts) -> [u64; 4] {
    [exact, permitted, wrong, unjudged]
}

fn validate_counts(mut counts: impl Iterator<Item = u64>) -> Result<(), ReadError> {
    match counts.find(|&count| count > MAX_COUNT) {
        Some(count) => Err(ReadError::Inconsistent(format!("expected a count of at most {MAX_COUNT}, found {count}"))),
        None => Ok(()),
    }
}
