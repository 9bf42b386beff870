//! Folds batches of judged states into a pass.

use std::collections::{BTreeMap, HashMap};
use std::io;

use blendcheck_oracle::{Format, Rules};
use blendcheck_reports::{ErrorHistogram, OutputDelta, Pass, Record, Sample, Status};
use serde::{Deserialize, Serialize};

use super::deltas::{DeltaStore, encode_deltas, needs_delta};
use super::record::{JudgedState, get_effective_format};
use super::sampling::{SampleRequest, SampleStore};

/// The outcome of some states, in no particular order. The journal stores it.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct BatchResult {
    pub(crate) records: Vec<Record>,
    /// Samples of some of `records`.
    pub(crate) samples: Vec<Sample>,
    pub(crate) error_histograms: BTreeMap<Format, ErrorHistogram>,
    /// Invalid combinations that were not sent to the runner.
    pub(crate) omitted_state_count: u64,
    /// Empty in a batch that was migrated from format version 1.
    #[serde(default)]
    pub(crate) output_deltas: Vec<OutputDelta>,
}

impl BatchResult {
    /// Keeps the records of `states`, and the samples that the corresponding `requests` ask for.
    pub(crate) fn from_states(states: Vec<JudgedState>, requests: Vec<SampleRequest>, rules: Rules) -> Self {
        let mut result = Self::default();
        for (state, request) in states.into_iter().zip(requests) {
            if request.delta {
                result.output_deltas.extend(encode_deltas(&state, rules.profile));
            }
            let JudgedState { record, job, output, error_histograms, selection, packed_failure, .. } = state;
            for (target, histogram) in error_histograms.into_iter().enumerate() {
                let format = if target == 0 { record.name.format } else { get_effective_format(&job, target) };
                add_histogram(&mut result.error_histograms, format, histogram);
            }
            if !request.is_empty() {
                let (job, outputs) = match (packed_failure, selection) {
                    (Some(packed), _) => packed,
                    (None, Some(kept)) => (kept.job, kept.outputs),
                    (None, None) if job.is_flat() => (job, output.targets),
                    // The runner gave no output.
                    (None, None) => (job.select_pixels(&[0]), Vec::new()),
                };
                let (index, name, wrong) = (record.index, record.name.clone(), record.status == Status::Wrong);
                result.samples.extend(
                    request.extract_samples(Sample { index, name, wrong, excerpt: false, job, outputs }, rules),
                );
            }
            result.records.push(record);
        }
        result
    }
}

/// Accumulates the batches of a pass that is in progress.
pub(crate) struct PassAccumulator {
    pub(crate) pass: Pass,
    samples: SampleStore,
    deltas: DeltaStore,
}

impl PassAccumulator {
    pub(crate) fn new(pass: Pass) -> Self {
        Self { pass, samples: SampleStore::default(), deltas: DeltaStore::default() }
    }

    /// Which samples of this state would be kept.
    pub(crate) fn request_samples(&self, record: &Record) -> SampleRequest {
        let mut request = self.samples.request_samples(record);
        request.delta = needs_delta(&self.pass, record);
        request
    }

    /// Removes the deltas of `batch` that exceed the budget, so that the journal need not store them.
    pub(crate) fn discard_excess_deltas(&self, batch: &mut BatchResult) {
        batch.output_deltas.retain(|delta| self.deltas.would_keep(delta));
    }

    pub(crate) fn add_batch(&mut self, batch: BatchResult) -> io::Result<()> {
        let BatchResult { records, samples, error_histograms, omitted_state_count, output_deltas } = batch;
        output_deltas.into_iter().for_each(|delta| self.deltas.insert_delta(delta));
        if !samples.is_empty() {
            let records_by_index: HashMap<u64, &Record> = records.iter().map(|record| (record.index, record)).collect();
            for sample in samples {
                if let Some(record) = records_by_index.get(&sample.index) {
                    self.samples.insert_sample(record, sample);
                }
            }
        }
        for record in &records {
            self.pass.summary.add_record(record);
            if let (Status::Unsupported, Some(capability)) = (record.status, &record.detail) {
                *self.pass.unsupported.entry(capability.clone()).or_default() += 1;
            }
        }
        for (format, histogram) in error_histograms {
            add_histogram(&mut self.pass.errors, format, histogram);
        }
        self.pass.summary.left_out += omitted_state_count;
        self.pass.states.extend(records.into_iter().map(Ok))
    }

    pub(crate) fn into_pass(self) -> Pass {
        Pass { samples: self.samples.into_samples(), output_deltas: self.deltas.into_deltas(), ..self.pass }
    }
}

fn add_histogram(totals: &mut BTreeMap<Format, ErrorHistogram>, format: Format, histogram: ErrorHistogram) {
    totals.entry(format).or_default().iter_mut().zip(histogram).for_each(|(total, count)| *total += count);
}
