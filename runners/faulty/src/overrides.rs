//! The part of a model that the oracle's intervals can carry: loads, clamps, working precision and stores.

use blendcheck_oracle::{Channel, Encoding, Format, Job, Operand, StageOverrides};
use itertools::Itertools;

use crate::Model;
use crate::stages::ModelStages;

/// A model's arithmetic on each format that one target has during a job.
pub(crate) struct ModelOverrides(Vec<ModelStages>);

impl ModelOverrides {
    /// Creates the overrides for the target at index `target` of a job that [`Model::rewrite_job`] returned.
    pub(crate) fn new(model: &Model, job: &Job, target: usize) -> Self {
        let format = job.targets[target].format;
        let draws = job.draws.iter().map(|draw| draw.state.resolve_target(target, format));
        let stages = draws.unique_by(|resolved| resolved.format).map(|resolved| {
            ModelStages::new(model.resolve_numerics(resolved.format), model.list_hooks(resolved.format), resolved)
        });
        Self(stages.filter(ModelStages::has_overrides).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find_stages(&self, format: Format) -> Option<&ModelStages> {
        self.0.iter().find(|stages| stages.format == format)
    }
}

impl StageOverrides for ModelOverrides {
    fn load_code(&self, format: Format, channel: Channel, code: u32) -> Option<f32> {
        self.find_stages(format)?.override_load(channel, code)
    }

    fn load_absent_alpha(&self, format: Format) -> Option<f32> {
        self.find_stages(format)?.override_absent_alpha()
    }

    fn clamp_operand(&self, format: Format, operand: Operand, value: f32) -> Option<f32> {
        self.find_stages(format)?.override_clamp(operand, value)
    }

    fn get_working_encoding(&self, format: Format) -> Option<Encoding> {
        self.find_stages(format)?.get_working_encoding()
    }

    fn store_value(&self, format: Format, channel: Channel, value: f32) -> Option<[u32; 2]> {
        self.find_stages(format)?.override_store_range(channel, value)
    }
}
