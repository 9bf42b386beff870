//! `blendcheck list`.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use blendcheck::terminal::{escape_control_characters, format_table};
use blendcheck::{Launcher, PlannedState, Result, RunnerPlan};
use clap::Args;
use itertools::{Either, Itertools};

use super::options::{LaunchOptions, SelectionOptions};

#[derive(Args)]
pub(crate) struct List {
    /// A line for each case, with its counts, in place of a line for each state
    #[arg(long)]
    cases: bool,
    /// Only the states that this runner would run, including those of the equations that it declares
    #[arg(long, value_name = "NAME")]
    runner: Option<String>,
    #[command(flatten)]
    launch: LaunchOptions,
    #[command(flatten)]
    selection: SelectionOptions,
}

impl List {
    pub(super) fn execute(self) -> Result<ExitCode> {
        let plan = self.selection.create_plan()?;
        let runner_plan = match &self.runner {
            Some(name) => {
                let launcher = Launcher::named(name, &self.launch.to_launch())?;
                Some(RunnerPlan::new(&plan, &launcher, launcher.open()?.capabilities()))
            }
            None => None,
        };
        // Pairs of (is_run, state). An invalid state runs only on a runner that is required to refuse it.
        let states = match &runner_plan {
            Some(runner_plan) => Either::Left(runner_plan.iter_supported_states().map(|planned| (true, planned))),
            None => Either::Right(plan.iter_states().map(|planned| (planned.state.invalid.is_none(), planned))),
        };
        let mut stdout = BufWriter::new(io::stdout().lock());
        if self.cases {
            writeln!(stdout, "{}", format_case_table(states))?;
        } else {
            for (_, planned) in states.filter(|(is_run, _)| *is_run) {
                writeln!(stdout, "{}", planned.state.id)?;
            }
        }
        stdout.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_case_table(states: impl Iterator<Item = (bool, PlannedState)>) -> String {
    let (mut total_run, mut total_omitted) = (0, 0);
    let mut rows = Vec::new();
    for ((api, case, level), states) in
        &states.chunk_by(|(_, planned)| (planned.state.id.api, planned.state.id.case.clone(), planned.level))
    {
        let (mut formats, mut run_count, mut omitted_count) = (HashSet::new(), 0, 0);
        for (is_run, planned) in states {
            formats.insert(planned.state.id.format);
            *if is_run { &mut run_count } else { &mut omitted_count } += 1;
        }
        (total_run, total_omitted) = (total_run + run_count, total_omitted + omitted_count);
        let counts = [formats.len(), run_count, omitted_count].map(|count| count.to_string());
        rows.push([[api.to_string(), escape_control_characters(&case), level.to_string()], counts].concat());
    }
    let table = format_table(&["api", "case", "level", "formats", "states", "left out"], rows, 3);
    format!("{table}\n\n{total_run} states; {total_omitted} invalid combinations left out")
}
