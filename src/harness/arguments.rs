//! The test binary's command line: libtest's arguments, and the options that a rerun command adds.

use libtest_mimic::{Arguments, Trial};

use crate::error::{Error, Result};
use crate::output::{Expectation, RerunContext};

/// libtest's options that take their value as the next argument.
const LIBTEST_VALUE_OPTIONS: [&str; 6] = ["--test-threads", "--logfile", "--skip", "--color", "--format", "-Z"];

pub(super) struct HarnessArguments {
    /// libtest's options. Its `filter` is set only if there is exactly one in `trial_filters`.
    pub(super) libtest: Arguments,
    /// The positional arguments, which select trials by name. libtest takes several, and libtest-mimic only one.
    pub(super) trial_filters: Vec<String>,
    /// `--filter`, which selects states.
    pub(super) state_filters: Vec<String>,
    /// `--runner`, which selects one of the harness's runners.
    pub(super) runner_name: Option<String>,
    pub(super) expectation: Expectation,
    pub(super) context: RerunContext,
}

impl HarnessArguments {
    pub(super) fn parse(arguments: impl IntoIterator<Item = String>) -> Result<Self> {
        let mut arguments = arguments.into_iter();
        let mut libtest_arguments = Vec::from_iter(arguments.next());
        let (mut trial_filters, mut state_filters, mut runner_name) = (Vec::new(), Vec::new(), None);
        let (mut expectation, mut context) = (Expectation::default(), RerunContext::default());
        while let Some(argument) = arguments.next() {
            let (name, attached_value) =
                argument.split_once('=').map_or((&*argument, None), |(name, value)| (name, Some(value)));
            let mut take_value = || {
                let value = attached_value.map(str::to_owned).or_else(|| arguments.next());
                value.ok_or_else(|| Error::request(format!("{name} has no value"), format!("write {name} VALUE")))
            };
            match name {
                "--filter" => state_filters.push(take_value()?),
                "--runner" => runner_name = Some(take_value()?),
                "--expect-device" => expectation.device = Some(take_value()?),
                "--expect-driver" => expectation.driver = Some(take_value()?),
                "--directory" => context.directory = Some(take_value()?.into()),
                "--env" => context.variables.push(take_value()?),
                "--no-capture" => libtest_arguments.push("--nocapture".into()),
                _ if LIBTEST_VALUE_OPTIONS.contains(&name) => {
                    libtest_arguments.extend([name.to_owned(), take_value()?])
                }
                _ if name.starts_with('-') => libtest_arguments.push(argument.clone()),
                _ => trial_filters.push(argument.clone()),
            }
        }
        let mut libtest = Arguments::from_iter(libtest_arguments);
        libtest.filter = trial_filters.first().filter(|_| trial_filters.len() == 1).cloned();
        Ok(Self { libtest, trial_filters, state_filters, runner_name, expectation, context })
    }

    /// Whether the positional arguments select the trial called `name`.
    pub(super) fn matches_trial_name(&self, name: &str) -> bool {
        let matches = |filter: &String| if self.libtest.exact { name == filter } else { name.contains(filter) };
        self.trial_filters.is_empty() || self.trial_filters.iter().any(matches)
    }

    /// Whether any trial of this runner can be selected. Nextest names one trial, and must open only its runner.
    pub(super) fn may_select_runner(&self, name: &str) -> bool {
        let is_in_trial_names = || self.trial_filters.iter().any(|filter| filter.starts_with(&format!("{name}::")));
        self.runner_name.as_ref().is_none_or(|selected| selected == name)
            && (!self.libtest.exact || self.trial_filters.is_empty() || is_in_trial_names())
    }

    pub(super) fn will_run_trial(&self, trial: &Trial) -> bool {
        let libtest = &self.libtest;
        !libtest.list
            && self.matches_trial_name(trial.name())
            && !libtest.is_filtered_out(trial)
            && !libtest.is_ignored(trial)
    }
}
