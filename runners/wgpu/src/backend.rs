//! Implements the lowering's `Backend` on a wgpu device.

use std::sync::{Arc, OnceLock};

use blendcheck_lowering::{Backend, Features, Pipeline, Plan};
use blendcheck_oracle::Profile;
use blendcheck_runners::{Device, OpenError};

use crate::pipeline::PipelineCompiler;
use crate::{adapter, submission, validation};

pub(crate) struct WgpuBackend {
    compiler: PipelineCompiler,
    queue: wgpu::Queue,
    adapter: wgpu::Adapter,
    /// wgpu reports errors and a lost device through callbacks.
    first_error: Arc<OnceLock<String>>,
}

impl WgpuBackend {
    pub(crate) fn open(index: usize, flags: wgpu::InstanceFlags) -> Result<Self, OpenError> {
        let adapter = adapter::list_adapters(flags)?.into_iter().nth(index);
        let adapter = adapter.ok_or_else(|| OpenError::Failed(format!("there is no wgpu adapter {index}")))?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & adapter::OPTIONAL_FEATURES,
            required_limits: adapter.limits(),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| OpenError::Failed(format!("{}: {error}", adapter::describe_adapter(&adapter))))?;
        let first_error = Arc::new(OnceLock::new());
        let (errors, losses) = (first_error.clone(), first_error.clone());
        device.on_uncaptured_error(Arc::new(move |error| _ = errors.set(error.to_string())));
        device.set_device_lost_callback(move |_, reason| _ = losses.set(format!("the device was lost: {reason}")));
        let wgpu = Self { compiler: PipelineCompiler::new(device), queue, adapter, first_error };
        wgpu.check_errors(Ok(())).map_err(OpenError::Failed)?;
        Ok(wgpu)
    }

    /// Returns the first error from wgpu or a validation layer if there is one, or else `result`.
    fn check_errors<T>(&self, result: Result<T, String>) -> Result<T, String> {
        self.first_error.get().cloned().or_else(validation::take_message).map_or(result, Err)
    }
}

impl Backend for WgpuBackend {
    type Compiled = wgpu::RenderPipeline;

    fn device(&self) -> Device {
        adapter::describe_adapter(&self.adapter)
    }

    fn profile(&self) -> Profile {
        adapter::select_profile(self.adapter.get_info().backend)
    }

    fn features(&self) -> Features {
        adapter::query_features(&self.adapter)
    }

    fn compile_pipeline(&mut self, pipeline: &Pipeline) -> Result<Self::Compiled, String> {
        let compiled = self.compiler.compile_pipeline(pipeline);
        self.check_errors(Ok(compiled))
    }

    fn execute_plan(&mut self, plan: &Plan, pipelines: &[Self::Compiled]) -> Result<Vec<Vec<u8>>, String> {
        self.check_errors(submission::execute_plan(&self.compiler, &self.queue, plan, pipelines))
    }
}
