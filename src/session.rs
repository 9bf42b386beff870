//! One run's results, from the first state to the files in its output directory.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use blendcheck_reports::{Pass, Record, Results, Scope};
use parking_lot::Mutex;

use crate::error::Result;
use crate::finalize::recover_results;
use crate::output::OutputDirectory;
use crate::results::{BatchResult, Journal, JudgedState, PassAccumulator};

const MIN_CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);
/// The interval between checkpoints is at least this many times as long as the last one took.
const CHECKPOINT_INTERVAL_FACTOR: u32 = 30;
/// With a larger journal a checkpoint would delay the end of the run, so none is made.
const MAX_CHECKPOINTED_JOURNAL_BYTES: u64 = 48 << 20;

/// Collects judged states from any thread, journals them, and keeps a partial report on disk meanwhile.
pub struct Session {
    scope: Scope,
    output_directory: OutputDirectory,
    state: Mutex<SessionState>,
    /// The checkpoint thread, and a sender that stops it when dropped.
    checkpoint_thread: Mutex<Option<(Sender<()>, JoinHandle<()>)>>,
}

struct SessionState {
    journal: Journal,
    accumulators: Vec<PassAccumulator>,
    errors: Vec<String>,
    /// The directory that contains the results, once they are written.
    results_directory: OutputDirectory,
}

impl Session {
    /// Starts a run whose files go to the directory `out`, which must be writable.
    pub fn start(scope: Scope, out: &Path) -> Result<Self> {
        fs_err::create_dir_all(out)?;
        let output_directory = OutputDirectory::new(out);
        output_directory.mark_results_outdated()?;
        let state = Mutex::new(SessionState {
            journal: Journal::create(&output_directory.journal_path(), &scope)?,
            accumulators: Vec::new(),
            errors: Vec::new(),
            results_directory: output_directory.clone(),
        });
        let checkpoint_thread = Mutex::new(Some(spawn_checkpoint_thread(output_directory.clone())));
        Ok(Self { scope, output_directory, state, checkpoint_thread })
    }

    pub(crate) fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(crate) fn output_directory(&self) -> &OutputDirectory {
        &self.output_directory
    }

    /// The directory that contains the results. Partial results are written to a subdirectory if complete ones exist.
    pub fn get_results_directory(&self) -> OutputDirectory {
        self.state.lock().results_directory.clone()
    }

    /// Records why part of the run has no results. The run's outcome is then never a pass.
    pub fn add_error(&self, message: String) {
        self.state.lock().errors.push(message);
    }

    /// Adds a pass with this header, and returns its index.
    pub(crate) fn begin_pass(&self, header: Pass) -> Result<usize> {
        let mut state = self.state.lock();
        state.journal.append_header(&header)?;
        state.accumulators.push(PassAccumulator::new(header));
        Ok(state.accumulators.len() - 1)
    }

    /// Adds `states` to the pass at `pass_index`, after calling `on_records` with their records.
    pub(crate) fn record_states(
        &self,
        pass_index: usize,
        states: Vec<JudgedState>,
        on_records: impl FnOnce(&[Record]),
    ) -> Result<()> {
        // The samples are extracted without the lock.
        let (requests, rules) = {
            let accumulator = &self.state.lock().accumulators[pass_index];
            (states.iter().map(|state| accumulator.request_samples(&state.record)).collect(), accumulator.pass.rules)
        };
        let batch = BatchResult::from_states(states, requests, rules);
        on_records(&batch.records);
        self.record_batch(pass_index, batch)
    }

    /// Counts invalid combinations that the pass at `pass_index` does not run.
    pub(crate) fn record_omitted_states(&self, pass_index: usize, omitted_state_count: u64) -> Result<()> {
        self.record_batch(pass_index, BatchResult { omitted_state_count, ..BatchResult::default() })
    }

    fn record_batch(&self, pass_index: usize, mut batch: BatchResult) -> Result<()> {
        let mut state = self.state.lock();
        state.accumulators[pass_index].discard_excess_deltas(&mut batch);
        state.journal.append_batch(pass_index, &batch)?;
        Ok(state.accumulators[pass_index].add_batch(batch)?)
    }

    /// Stops the checkpoints, and returns the passes in order of index.
    pub(crate) fn take_passes(&self) -> Vec<Pass> {
        if let Some((stop_sender, thread)) = self.checkpoint_thread.lock().take() {
            drop(stop_sender);
            thread.join().ok();
        }
        self.state.lock().accumulators.drain(..).map(PassAccumulator::into_pass).collect()
    }

    /// Makes the results of the finalized `passes`, stores them with `write`, and only then removes the journal.
    pub(crate) fn commit_results(
        &self,
        passes: Vec<Pass>,
        write: fn(&OutputDirectory, &Results) -> Result<OutputDirectory>,
    ) -> Result<Results> {
        let mut state = self.state.lock();
        let results = Results::new(self.scope.clone(), passes).with_errors(state.errors.clone());
        state.results_directory = write(&self.output_directory, &results)?;
        self.output_directory.remove_journal()?;
        Ok(results)
    }
}

fn spawn_checkpoint_thread(directory: OutputDirectory) -> (Sender<()>, JoinHandle<()>) {
    let (stop_sender, stop_receiver) = mpsc::channel();
    let thread = thread::spawn(move || {
        let (journal_path, mut interval) = (directory.journal_path(), MIN_CHECKPOINT_INTERVAL);
        let is_journal_small = || journal_path.metadata().is_ok_and(|file| file.len() < MAX_CHECKPOINTED_JOURNAL_BYTES);
        while stop_receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) && is_journal_small() {
            let start_time = Instant::now();
            // An error here also stops the journal or the final write, and is reported there.
            recover_results(&journal_path).and_then(|results| directory.write_results(&results)).ok();
            interval = MIN_CHECKPOINT_INTERVAL.max(start_time.elapsed() * CHECKPOINT_INTERVAL_FACTOR);
        }
    });
    (stop_sender, thread)
}
