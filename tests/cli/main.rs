//! The command line, end to end.

mod baselines;
mod compare;
mod explain;
mod judge;
mod offline;
mod reference;
mod run;
mod shards;
mod support;
mod version_1;
