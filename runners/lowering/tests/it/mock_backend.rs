//! A mock backend that asserts that each plan is within its features, and executes it with the oracle.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use blendcheck_lowering::{Backend, ClearMethod, Features, LoweringRunner, OutputState, Pipeline, Plan};
use blendcheck_oracle::{Factor, Feature, Operand, Profile, Slot};
use blendcheck_runners::Device;

use crate::execute::Executor;

#[derive(Default)]
pub(crate) struct CallCounts {
    pub(crate) open_count: usize,
    pub(crate) compile_count: usize,
    pub(crate) submit_count: usize,
    pub(crate) clear_counts: HashMap<ClearMethod, usize>,
}

#[derive(Clone)]
pub(crate) struct MockBackend {
    pub(crate) features: Features,
    pub(crate) should_fail: fn(&Plan) -> bool,
    pub(crate) call_counts: Arc<Mutex<CallCounts>>,
}

impl MockBackend {
    pub(crate) fn new(features: Features) -> Self {
        Self { features, should_fail: |_| false, call_counts: Arc::default() }
    }

    pub(crate) fn create_runner(&self) -> LoweringRunner<Self> {
        let backend = self.clone();
        let open = move || {
            backend.call_counts.lock().unwrap().open_count += 1;
            Ok(backend.clone())
        };
        LoweringRunner::new(open).unwrap()
    }
}

/// `state` is that of `pipeline`, after the dynamic state has been set.
pub(crate) fn assert_within_features(features: &Features, pipeline: &Pipeline, state: &OutputState) {
    let blends = &state.blends;
    assert!(blends.len() == pipeline.formats.len() && blends.len() <= features.max_targets);
    assert!(features.independent_blend || blends.iter().all(|blend| *blend == blends[0]));
    assert!(state.logic_op.is_none() || features.job_features.contains(Feature::LogicOp));
    for (format, blend) in pipeline.formats.iter().zip(blends).filter_map(|(format, blend)| Some(((*format)?, blend))) {
        assert!(if blend.enable { &features.blendable } else { &features.renderable }.contains(&format));
        assert!(!(blend.enable && format.is_integer()));
        assert_eq!(blend.reads_operand(Operand::Source1), pipeline.shader.is_dual_source());
        for factor in Slot::ALL.map(|slot| blend.get_factor(slot)) {
            assert!(factor.expand_both_factor().is_none());
            assert!(features.dual_source || !factor.reads_operand(Operand::Source1));
            assert!(features.alpha_factor || ![Factor::AlphaFactor, Factor::InvAlphaFactor].contains(&factor));
        }
        for equation in [blend.color, blend.alpha].iter().filter(|equation| !equation.op.uses_factors()) {
            assert!(features.allows_unused_factors || [equation.src, equation.dest] == [Factor::One; 2]);
        }
    }
}

impl Backend for MockBackend {
    type Compiled = Pipeline;

    fn device(&self) -> Device {
        Device { name: "mock".into(), driver: "oracle".into() }
    }

    fn profile(&self) -> Profile {
        Profile::Vulkan
    }

    fn features(&self) -> Features {
        self.features.clone()
    }

    fn compile_pipeline(&mut self, pipeline: &Pipeline) -> Result<Pipeline, String> {
        self.call_counts.lock().unwrap().compile_count += 1;
        Ok(pipeline.clone())
    }

    fn execute_plan(&mut self, plan: &Plan, pipelines: &[Pipeline]) -> Result<Vec<Vec<u8>>, String> {
        let mut call_counts = self.call_counts.lock().unwrap();
        call_counts.submit_count += 1;
        let attachments = plan.passes.iter().flat_map(|pass| &pass.attachments).flatten();
        for clear in attachments.filter_map(|attachment| attachment.clear) {
            *call_counts.clear_counts.entry(clear.method).or_default() += 1;
        }
        if (self.should_fail)(plan) {
            return Err("device lost".into());
        }
        Ok(Executor::new(plan, &self.features).execute_passes(pipelines))
    }
}
