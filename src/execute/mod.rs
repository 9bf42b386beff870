//! Runs a plan's states on a runner.

mod batch;
mod first_wrong_draw;
mod reference;
mod retry;
mod runner_plan;
mod runner_pool;
mod scheduler;
mod settings;
mod subject;

pub use self::runner_plan::RunnerPlan;
pub use self::settings::Settings;
pub(crate) use self::settings::StateJudge;
pub use self::subject::Subject;
