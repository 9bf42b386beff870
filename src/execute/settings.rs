//! How a runner is judged: the user's settings, and what they resolve to for one runner.

use std::io;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use blendcheck_oracle::{Job, Profile, Rules};
use blendcheck_reports::{Declaration, Pass, Scope};
use blendcheck_runners::{Answer, Capabilities, Identity};
use itertools::Itertools;

use super::reference::ReferenceRunner;
use crate::baseline::{ActiveBaseline, BaselineChoice, check_writable};
use crate::error::{Error, Result};
use crate::finalize::{BaselineUpdate, FinalizedPass, finalize_pass};
use crate::registry::{Launcher, find_base_runner_name};
use crate::results::{JobSource, JudgedState, OutputLog, PassReplay, PendingState};

/// The settings for running and judging a runner.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The profile that overrides the runner's declared one.
    pub profile: Option<Profile>,
    /// A runner whose outputs are the expected ones, bit for bit, in place of the oracle's. `profile` is then ignored.
    pub reference: Option<Arc<Launcher>>,
    /// The source of known failures.
    pub baseline: BaselineChoice,
    /// A baseline file to update from the pass, which is then compared with it.
    pub write_baseline: Option<PathBuf>,
    /// The number of concurrent runner instances; one per core if `None`.
    pub worker_count: Option<NonZero<usize>>,
}

impl Settings {
    /// The settings for each of `launchers`. A baseline file describes one device, so it applies to the runner that it
    /// names, or to the only one.
    pub fn split_by_runner(&self, launchers: &[Launcher]) -> Result<Vec<Self>> {
        let get_base_name = |launcher: &Launcher| launcher.base_runner().unwrap_or(launcher.name()).to_owned();
        let base_names = launchers.iter().map(get_base_name).unique().collect_vec();
        let reject = |problem: String| {
            let message = format!("{problem}, and this run has {}", base_names.join(", "));
            Err(Error::request(message, "a baseline describes one device, so give a single runner"))
        };
        let baseline_runner = match &self.baseline {
            _ if base_names.len() < 2 => None,
            _ if self.write_baseline.is_some() => return reject("a baseline is written for one runner".into()),
            BaselineChoice::File(path, baseline) => match baseline.runner() {
                Some(runner) if base_names.iter().any(|name| name == runner) => Some(runner),
                _ => return reject(format!("{} is for another runner", path.display())),
            },
            BaselineChoice::Shipped | BaselineChoice::None => None,
        };
        let select_settings = |launcher| match baseline_runner {
            Some(runner) if runner != get_base_name(launcher) => {
                Self { baseline: BaselineChoice::Shipped, ..self.clone() }
            }
            _ => self.clone(),
        };
        Ok(launchers.iter().map(select_settings).collect())
    }
}

/// Judges one runner's answers against its rules and its baseline.
pub(crate) struct StateJudge {
    /// The pass before any state has run.
    header: Pass,
    pub(crate) reference: Option<ReferenceRunner>,
    pub(crate) baseline: Option<ActiveBaseline>,
    /// The baseline file to update, and the wrong outputs that the update needs.
    update: Option<(PathBuf, OutputLog)>,
}

impl StateJudge {
    /// `planned_count` and `level_count` are the runner's states in all shards, and in the level before filters.
    pub(crate) fn new(
        runner_name: &str,
        (identity, capabilities): (&Identity, &Capabilities),
        reference: Option<ReferenceRunner>,
        settings: &Settings,
        scope: &Scope,
        [planned_count, level_count]: [u64; 2],
    ) -> Result<Self> {
        let profile = match reference {
            Some(_) => Profile::Exact,
            None => settings.profile.unwrap_or_else(|| settings.baseline.choose_profile(identity.profile)),
        };
        let mut declared = describe_declaration(identity, capabilities);
        // A baseline then also detects a reference that loses a capability, and so has fewer states compared.
        let also_missing = reference.iter().flat_map(|reference| reference.capabilities.list_missing());
        let missing = declared.missing_capabilities.into_iter().chain(also_missing.map(|missing| missing.to_string()));
        declared.missing_capabilities = missing.unique().collect();
        let rules = Rules { profile, post_blend_srgb: capabilities.post_blend_srgb };
        let mut header = Pass {
            base_runner: find_base_runner_name(runner_name).map(str::to_owned),
            sources_8bit: capabilities.sources_8bit,
            reference: reference.as_ref().map(|reference| reference.identity.clone()),
            declared: Some(declared),
            planned: planned_count,
            level_states: level_count,
            ..Pass::new(runner_name.to_owned(), identity.device.clone(), identity.driver.clone(), rules)
        };
        let baseline = settings.baseline.attach_to_pass(&mut header, scope)?;
        if let Some(path) = &settings.write_baseline {
            check_writable(path, &header)?;
        }
        Ok(Self {
            header,
            reference,
            baseline,
            update: settings.write_baseline.clone().map(|path| (path, OutputLog::new())),
        })
    }

    pub(crate) fn header(&self) -> &Pass {
        &self.header
    }

    pub(crate) fn rules(&self) -> Rules {
        self.header.rules
    }

    /// Stores the reference's outputs in `job`, if there is a reference. Returns false if it gave none.
    pub(crate) fn prepare_for_judging(&self, job: &mut Job) -> bool {
        self.reference.as_ref().is_none_or(|reference| reference.try_set_expected_outputs(job))
    }

    /// Judges `answer`, and looks a failure up in the baseline.
    pub(crate) fn judge_answer(&self, pending: &PendingState, job: Job, answer: Answer) -> io::Result<JudgedState> {
        let mut state = pending.judge_answer(job, answer, self.rules());
        if let Some(baseline) = &self.baseline {
            state.record.known = baseline.find_matching_entry(&state.record, state.get_wrong_output());
        }
        if let Some((_, outputs)) = &self.update {
            outputs.append_if_wrong(&state)?;
        }
        Ok(state)
    }

    /// Finalizes `pass`, and updates the baseline file if the settings ask for that.
    pub(crate) fn finalize_pass(&self, pass: Pass, scope: &Scope, jobs: &dyn JobSource) -> Result<FinalizedPass> {
        let update = self
            .update
            .as_ref()
            .map(|(path, outputs)| BaselineUpdate { path, replay: PassReplay { jobs, outputs, rules: self.rules() } });
        finalize_pass(pass, scope, update)
    }
}

fn describe_declaration(identity: &Identity, capabilities: &Capabilities) -> Declaration {
    let api = blendcheck_oracle::Api::D3d12;
    let equations = capabilities.equations.as_ref().map(|equations| {
        equations
            .iter()
            .map(|(color, alpha)| format!("{}:{}", color.display_for_api(api), alpha.display_for_api(api)))
            .sorted()
            .dedup()
            .collect()
    });
    Declaration {
        profile: identity.profile,
        refuses_invalid: capabilities.refuses_invalid,
        equations,
        missing_capabilities: capabilities.list_missing().iter().map(ToString::to_string).collect(),
    }
}
