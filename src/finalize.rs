//! Turns a pass's records into its final result: the only caller of baseline updates, baseline comparison and diagnosis.

use std::mem;
use std::path::Path;

use blendcheck_reports::{Pass, Results, Scope};

use crate::baseline::{ActiveBaseline, BaselineDiff, update_baseline};
use crate::diagnose::{Diagnosis, UnconfirmedReproducer};
use crate::error::Result;
use crate::results::{PassReplay, read_journal};

/// A request to write a pass into a baseline file.
pub(crate) struct BaselineUpdate<'a> {
    pub(crate) path: &'a Path,
    pub(crate) replay: PassReplay<'a>,
}

/// A pass with its findings and baseline notes.
pub(crate) struct FinalizedPass {
    pub(crate) pass: Pass,
    /// One element per finding, for a caller that has a runner to confirm them on.
    pub(crate) reproducers: Vec<Option<UnconfirmedReproducer>>,
}

/// Diagnoses the failures of `pass`, applies `update`, and compares the pass with its baseline.
pub(crate) fn finalize_pass(
    mut pass: Pass,
    scope: &Scope,
    update: Option<BaselineUpdate<'_>>,
) -> Result<FinalizedPass> {
    let samples = mem::take(&mut pass.samples);
    let mut diagnosis = Diagnosis::new(&pass, &samples)?;
    let mut reproducers = diagnosis.assign_findings(&mut pass)?;
    if let Some(BaselineUpdate { path, replay }) = update {
        update_baseline(path, &mut pass, scope, &replay)?;
        // The causes are the same, but findings are also split by baseline entry.
        reproducers = diagnosis.assign_findings(&mut pass)?;
    }
    if let Some(baseline) = ActiveBaseline::load_from_pass(&pass, scope)? {
        let notes = BaselineDiff::from_pass(&baseline, &pass, scope)?.list_all_notes();
        pass.notes.extend(notes);
    }
    drop(diagnosis);
    Ok(FinalizedPass { pass: Pass { samples, ..pass }, reproducers })
}

/// The partial results of the run that wrote the journal at `path`.
pub fn recover_results(path: &Path) -> Result<Results> {
    let mut results = read_journal(path)?;
    for pass in mem::take(&mut results.passes) {
        results.passes.push(finalize_pass(pass, &results.scope, None)?.pass);
    }
    Ok(results)
}
