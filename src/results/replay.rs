//! Replays a finished pass's jobs and wrong outputs, for `--write-baseline`.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom, Write};

use blendcheck_oracle::{Job, Rules};
use blendcheck_reports::Record;
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use tempfile::SpooledTempFile;

use super::record::{JudgedState, WrongOutput, judge_and_flatten};

const MAX_BYTES_IN_MEMORY: usize = 64 << 20;
/// The number of jobs that are held in memory, and processed in parallel, at one time.
const CHUNK_JOB_COUNT: usize = 64;

/// Regenerates the jobs of a pass.
pub(crate) trait JobSource: Sync {
    /// The job of each state in `indices`, which are [`Record::index`] values in ascending order.
    fn iter_jobs(&self, indices: Vec<u64>) -> io::Result<Box<dyn Iterator<Item = io::Result<Job>> + '_>>;
}

/// The bytes of every wrong output, in a temporary file.
pub(crate) struct OutputLog(Mutex<OutputFile>);

struct OutputFile {
    file: SpooledTempFile,
    /// By [`Record::index`]: the offset of each state's targets, and whether its job's expected outputs follow them.
    offsets: HashMap<u64, (u64, bool)>,
}

impl OutputLog {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(OutputFile { file: SpooledTempFile::new(MAX_BYTES_IN_MEMORY), offsets: HashMap::new() }))
    }

    /// Stores the state's output if it has wrong channels.
    pub(crate) fn append_if_wrong(&self, state: &JudgedState) -> io::Result<()> {
        if state.get_wrong_output().is_none() {
            return Ok(());
        }
        let OutputFile { file, offsets } = &mut *self.0.lock();
        let expected = state.job.get_expected_outputs();
        offsets.insert(state.record.index, (file.seek(SeekFrom::End(0))?, expected.is_some()));
        state.output.targets.iter().chain(expected.unwrap_or_default()).try_for_each(|bytes| file.write_all(bytes))
    }

    /// Returns the stored output of the state at `index`, and restores the expected outputs of its `job`.
    fn read_targets(&self, index: u64, job: &mut Cow<'_, Job>) -> io::Result<Option<Vec<Vec<u8>>>> {
        let OutputFile { file, offsets } = &mut *self.0.lock();
        let Some(&(offset, has_expected_outputs)) = offsets.get(&index) else { return Ok(None) };
        file.seek(SeekFrom::Start(offset))?;
        let mut targets = job
            .iter_formats()
            .map(|format| vec![0; job.count_output_samples() * format.bytes_per_pixel()])
            .collect_vec();
        targets.iter_mut().try_for_each(|bytes| file.read_exact(bytes))?;
        if has_expected_outputs {
            let mut expected = targets.clone();
            expected.iter_mut().try_for_each(|bytes| file.read_exact(bytes))?;
            job.to_mut().set_expected_outputs(expected);
        }
        Ok(Some(targets))
    }
}

/// The jobs and wrong outputs of one finished pass.
pub(crate) struct PassReplay<'a> {
    pub(crate) jobs: &'a dyn JobSource,
    pub(crate) outputs: &'a OutputLog,
    pub(crate) rules: Rules,
}

impl PassReplay<'_> {
    /// Calls `map` on each of `records`, which are in plan order, with its job.
    pub(crate) fn map_jobs<T: Send>(
        &self,
        records: &[&Record],
        map: impl Fn(&Record, &Job) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        let mut results = Vec::with_capacity(records.len());
        let mut jobs = self.jobs.iter_jobs(records.iter().map(|record| record.index).collect())?;
        for chunk in records.chunks(CHUNK_JOB_COUNT) {
            let chunk_jobs: Vec<Job> = jobs.by_ref().take(chunk.len()).try_collect()?;
            if chunk_jobs.len() < chunk.len() {
                return Err(io::Error::other(format!("cannot get the job of {} again", chunk[chunk_jobs.len()].name)));
            }
            results.par_extend(chunk.par_iter().zip(&chunk_jobs).map(|(record, job)| map(record, job)));
        }
        Ok(results)
    }

    /// Calls `map` on each of `records`, which are in plan order, with its output if that has wrong channels.
    pub(crate) fn map_failures<T: Send>(
        &self,
        records: &[&Record],
        map: impl Fn(&Record, Option<WrongOutput<'_>>) -> T + Sync,
    ) -> io::Result<Vec<T>> {
        let results = self.map_jobs(records, |record, job| {
            let job = &mut Cow::Borrowed(job);
            let Some(targets) = self.outputs.read_targets(record.index, job)? else { return Ok(map(record, None)) };
            let (judgement, kept_samples) = judge_and_flatten(job, self.rules, &targets);
            Ok(map(record, Some(WrongOutput::new((job, &targets), kept_samples.as_ref(), &judgement.wrong_channels))))
        });
        results?.into_iter().collect()
    }
}
