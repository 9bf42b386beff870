//! Regenerates the jobs of stored results, for the HTML report.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use blendcheck_cases::{Group, Suite, build_equation_group};
use blendcheck_oracle::StateId;
use blendcheck_reports::{JobFactory, JobLookup, Pass, Scope};
use itertools::Itertools;

use super::record::quantize_sources_to_unorm8;
use crate::plan::DECLARED_EQUATIONS_CASE;

/// Finds jobs in the embedded suite, or in a run's case files if they still exist with the same digest.
pub struct SuiteJobLookup;

impl JobLookup for SuiteJobLookup {
    fn find_jobs(&self, scope: &Scope, pass: &Pass, names: &HashSet<&StateId>) -> HashMap<StateId, JobFactory> {
        let Some(suite) = load_suite(scope) else { return HashMap::new() };
        let group_keys: HashSet<_> = names.iter().map(|name| (name.api, &name.case, name.format)).collect();
        let mut groups = suite.groups(scope.level);
        groups.retain(|group| group_keys.contains(&(group.api(), group.case(), group.format())));
        if scope.case_files.is_empty() {
            groups.extend(names.iter().filter(|name| &*name.case == DECLARED_EQUATIONS_CASE).filter_map(|name| {
                build_equation_group(
                    DECLARED_EQUATIONS_CASE,
                    name.api,
                    name.format,
                    (name.blend.color, name.blend.alpha),
                )
            }));
        }
        let (seed, sources_8bit) = (scope.seed, pass.sources_8bit);
        let mut factories = HashMap::<_, JobFactory>::new();
        for state in groups.iter().flat_map(Group::states).filter(|state| names.contains(&state.id)) {
            let name = state.id.clone();
            let build_job = move || {
                let mut job = state.job(seed);
                if sources_8bit {
                    quantize_sources_to_unorm8(&mut job);
                }
                job
            };
            factories.insert(name, Box::new(build_job));
        }
        factories
    }
}

/// The embedded suite needs no digest check, because a state keeps its inputs in every release.
fn load_suite(scope: &Scope) -> Option<Suite> {
    if scope.case_files.is_empty() {
        return Some(Suite::embedded());
    }
    let paths = scope.case_files.iter().map(PathBuf::from).collect_vec();
    // Reading a pipe a second time would block.
    if !paths.iter().all(|path| path.is_file() || path.is_dir()) {
        return None;
    }
    Suite::load(&paths).ok().filter(|suite| scope.suite_version.ends_with(&format!("+{:016x}", suite.digest())))
}
