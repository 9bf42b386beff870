//! Implements the lowering's `Backend` on a Vulkan device.

use std::sync::Arc;

use blendcheck_lowering::{Backend, Features, Pipeline, Plan};
use blendcheck_oracle::Profile;
use blendcheck_runners::{Device, OpenError};

use crate::context::Context;
use crate::error::Result;
use crate::instance::Instance;
use crate::pipeline::{CompiledPipeline, PipelineCompiler};
use crate::submission;
use crate::validation::Validation;

pub(crate) struct VulkanBackend(PipelineCompiler);

impl VulkanBackend {
    pub(crate) fn open(instance: Instance, index: usize, dynamic_blend: bool) -> Result<Self, OpenError> {
        let compiler = PipelineCompiler::new(Context::new(instance, index, dynamic_blend)?)?;
        let vulkan = Self(compiler);
        vulkan.check_validation(Ok(())).map_err(OpenError::Failed)?;
        Ok(vulkan)
    }

    /// Returns the validation layer's first message as an error if there is one, or else `result`.
    fn check_validation<T>(&self, result: Result<T>) -> Result<T, String> {
        match self.0.context.instance.validation.as_ref().and_then(Validation::first_message) {
            Some(message) => Err(message),
            None => result.map_err(|error| error.to_string()),
        }
    }
}

impl Backend for VulkanBackend {
    type Compiled = CompiledPipeline;

    fn device(&self) -> Device {
        self.0.context.adapter.device.clone()
    }

    fn profile(&self) -> Profile {
        Profile::Vulkan
    }

    fn features(&self) -> Features {
        self.0.context.features.clone()
    }

    fn compile_pipeline(&mut self, pipeline: &Pipeline) -> Result<CompiledPipeline, String> {
        let compiled = self.0.compile_pipeline(pipeline);
        self.check_validation(compiled).map(Arc::new)
    }

    fn execute_plan(&mut self, plan: &Plan, pipelines: &[CompiledPipeline]) -> Result<Vec<Vec<u8>>, String> {
        let source_size = size_of_val(&plan.sources[..]);
        let limit = self.0.context.adapter.properties.limits.max_storage_buffer_range as usize;
        if source_size > limit {
            return Err(format!(
                "expected at most {limit} bytes of sources (maxStorageBufferRange), found {source_size}"
            ));
        }
        self.check_validation(submission::execute_plan(&self.0, plan, pipelines))
    }
}
