//! Selects the states of a run, in a stable order.

mod declared_equations;
mod filter;

use std::path::PathBuf;

use blendcheck_cases::{Group, State, Suite};
use blendcheck_oracle::Level;
use blendcheck_reports::{Scope, Shard};
use blendcheck_runners::Capabilities;

pub(crate) use self::declared_equations::DECLARED_EQUATIONS_CASE;
pub(crate) use self::filter::Filter;
use crate::error::{Error, Result};

/// The user's selection of states. The default is the embedded suite at `full`.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Case files and directories; empty for the embedded suite.
    pub case_files: Vec<PathBuf>,
    /// The suite level that selects the states.
    pub level: Level,
    /// A seed mixed into every state's inputs.
    pub seed: u64,
    /// Globs over state names; a state runs if any matches, or if there are none.
    pub filters: Vec<String>,
    /// The shard to run, if the run is sharded.
    pub shard: Option<Shard>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { case_files: Vec::new(), level: Level::Full, seed: 0, filters: Vec::new(), shard: None }
    }
}

/// A selection with its cases loaded. States are expanded during iteration.
#[derive(Clone)]
pub struct Plan {
    scope: Scope,
    suite: Suite,
    groups: Vec<Group>,
    filters: Vec<Filter>,
}

/// A state with its position in a plan.
#[derive(Clone)]
pub struct PlannedState {
    /// The state's index before sharding, which is the same in every shard.
    pub index: u64,
    /// The first level that runs the state.
    pub level: Level,
    /// The state, expanded from its case.
    pub state: State,
}

impl Plan {
    /// Loads the cases. A filter that matches nothing is an error, as is a level with no states.
    pub fn new(Selection { case_files, level, seed, filters, shard }: Selection) -> Result<Self> {
        let suite = if case_files.is_empty() { Suite::embedded() } else { Suite::load(&case_files)? };
        let plan = Self {
            groups: suite.groups(level),
            filters: filters.iter().map(|text| Filter::new(text)).collect(),
            scope: Scope {
                suite_version: format!("{}+{:016x}", env!("CARGO_PKG_VERSION"), suite.digest()),
                case_files: case_files.iter().map(|path| path.display().to_string()).collect(),
                level,
                seed,
                filters,
                shard,
            },
            suite,
        };
        if plan.groups.is_empty() {
            return Err(Error::request(format!("no case runs at level `{level}`"), "choose a higher --level"));
        }
        plan.check_filters()?;
        Ok(plan)
    }

    fn check_filters(&self) -> Result<()> {
        // The states of declared equations depend on the runner, which is not open yet.
        let mut unmatched: Vec<&Filter> =
            self.filters.iter().filter(|filter| !filter.is_for_declared_equations()).collect();
        let mut valid_states = self.groups.iter().flat_map(Group::states).filter(|state| state.invalid.is_none());
        while let Some(filter) = unmatched.first() {
            let Some(state) = valid_states.next() else {
                return Err(Error::request(
                    format!("filter `{}` matches no state at level `{}`", filter.text(), self.scope.level),
                    "`blendcheck list` prints the names; a glob covers the whole name, as in '*SRC_ALPHA_SAT*'",
                ));
            };
            let name = state.id.to_string();
            unmatched.retain(|filter| !filter.matches(&name));
        }
        Ok(())
    }

    /// The plan for one runner. The embedded suite gains a state for each declared equation on each declared format.
    pub(crate) fn extend_for_runner(&self, capabilities: &Capabilities) -> Self {
        let mut plan = self.clone();
        if self.scope.case_files.is_empty() {
            plan.groups.extend(declared_equations::build_groups(capabilities));
        }
        plan
    }

    /// The plan's scope, as results record it.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    pub(crate) fn suite(&self) -> &Suite {
        &self.suite
    }

    /// The cases at the plan's level, a group for each format, before filters.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    pub(crate) fn matches_filters(&self, state: &State) -> bool {
        self.filters.is_empty() || {
            let name = state.id.to_string();
            self.filters.iter().any(|filter| filter.matches(&name))
        }
    }

    /// The states of `group` that match the filters, numbered from `first_index`.
    pub(crate) fn iter_group_states(&self, group: &Group, first_index: u64) -> impl Iterator<Item = PlannedState> {
        let states = group.states().filter(|state| self.matches_filters(state));
        states.zip(first_index..).map(|(state, index)| PlannedState { index, level: group.level(), state })
    }

    /// Every state that matches the filters, in all shards. Invalid combinations are included, and marked.
    pub fn iter_all_states(&self) -> impl Iterator<Item = PlannedState> {
        let states = self.groups.iter().flat_map(|group| self.iter_group_states(group, 0));
        states.zip(0..).map(|(planned, index)| PlannedState { index, ..planned })
    }

    /// This shard's states.
    pub fn iter_states(&self) -> impl Iterator<Item = PlannedState> {
        let Shard { index, count } = self.scope.shard.unwrap_or(Shard { index: 1, count: 1 });
        // Most runners skip the invalid states, so valid and invalid ones are distributed separately to keep shards even.
        let mut last_shards = [0, 0];
        self.iter_all_states().filter(move |planned| {
            let shard = &mut last_shards[usize::from(planned.state.invalid.is_some())];
            *shard = *shard % count + 1;
            *shard == index
        })
    }
}
