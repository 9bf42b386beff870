//! States for a runner that declares whole equations, few of which the suite's own cases would reach.

use blendcheck_cases::{Group, build_equation_group};
use blendcheck_oracle::Api;
use blendcheck_runners::Capabilities;
use itertools::{Itertools, iproduct};

/// The case name of the states for declared equations.
pub(crate) const DECLARED_EQUATIONS_CASE: &str = "declared-equations";

/// A state for each declared equation on each blendable format, in the latest declared API that has both.
pub(super) fn build_groups(capabilities: &Capabilities) -> Vec<Group> {
    let apis = Api::ALL.into_iter().rev().filter(|api| capabilities.apis.contains(api));
    let formats = capabilities.formats.iter().filter(|format| !capabilities.unblendable_formats.contains(format));
    let equations = capabilities.equations.iter().flatten().unique().collect_vec();
    let build_group = |(&format, &equation)| {
        apis.clone().find_map(|api| build_equation_group(DECLARED_EQUATIONS_CASE, api, format, equation))
    };
    iproduct!(formats.unique(), equations).filter_map(build_group).collect()
}
