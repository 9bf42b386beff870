//! Finds the first wrong draw of a failing sequence, by running the job truncated after earlier draws.

use blendcheck_oracle::{Rules, judge_outputs};
use blendcheck_reports::Status;
use blendcheck_runners::{Answer, Runner};

use crate::results::JudgedState;

/// A later draw can overwrite a wrong value, so this many draws are tested one by one. The rest are bisected.
const LINEAR_SEARCH_DRAW_COUNT: usize = 16;

/// The search in one sequence. The output is not wrong after `right_count` draws, and is wrong after `wrong_count`.
struct DrawSearch<'a> {
    state: &'a mut JudgedState,
    right_count: usize,
    wrong_count: usize,
    /// The output after `wrong_count` draws.
    wrong_targets: Vec<Vec<u8>>,
}

impl DrawSearch<'_> {
    const fn choose_next_draw_count(&self) -> usize {
        if self.right_count < LINEAR_SEARCH_DRAW_COUNT {
            self.right_count + 1
        } else {
            usize::midpoint(self.right_count, self.wrong_count)
        }
    }
}

/// Sets [`JudgedState::first_wrong_draw`] for each reproducibly wrong state that has several draws. No record changes.
pub(super) fn find_first_wrong_draws(runner: &mut dyn Runner, states: &mut [JudgedState], rules: Rules) {
    let mut searches = Vec::new();
    for state in states {
        if state.record.status == Status::Wrong && state.record.is_reproducible_alone() && state.job.draws.len() > 1 {
            let (wrong_count, wrong_targets) = (state.job.draws.len(), state.output.targets.clone());
            searches.push(DrawSearch { state, right_count: 0, wrong_count, wrong_targets });
        }
    }
    // Each round runs one truncated job per unfinished search, as one batch.
    while !searches.is_empty() && !runner.is_aborted() {
        let mut jobs = Vec::new();
        for search in &searches {
            let mut job = search.state.job.clone();
            job.draws.truncate(search.choose_next_draw_count());
            jobs.push(job);
        }
        let answers = runner.run(&jobs);
        for (mut search, job, answer) in itertools::izip!(std::mem::take(&mut searches), jobs, answers) {
            let Answer::Done(output) = answer else { continue };
            if judge_outputs(&job, rules, &output.targets).counts.wrong > 0 {
                (search.wrong_count, search.wrong_targets) = (job.draws.len(), output.targets);
            } else {
                search.right_count = job.draws.len();
            }
            if search.wrong_count == search.right_count + 1 {
                search.state.first_wrong_draw = Some((search.right_count, search.wrong_targets));
            } else {
                searches.push(search);
            }
        }
    }
}
