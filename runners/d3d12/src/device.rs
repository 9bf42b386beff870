//! A device, which executes each submission as one command list.

use anyhow::{Context, Result, bail};
use blendcheck_d3d::{Call, ClearCall, PlacedJob, Submission, TargetView};
use blendcheck_oracle::Format;
use blendcheck_runners::Answer;
use windows::Win32::Foundation::{E_INVALIDARG, HANDLE};
use windows::Win32::Graphics::Direct3D12::*;

use crate::adapter::Adapter;
use crate::debug_layer::MessageQueue;
use crate::pipeline::PipelineFactory;
use crate::recorder::Recorder;
use crate::resources::{Texture, TextureDesc};
use crate::shaders::build_source_constants;
use crate::staging::{Layout, MappedBuffer, Staging};
use crate::target::{RenderTarget, TextureReader};

pub(crate) struct Device {
    pipelines: PipelineFactory,
    queue: ID3D12CommandQueue,
    messages: MessageQueue,
    pub(crate) device: ID3D12Device,
}

/// A job whose states the device accepted, with the objects that must live until it has run.
struct PreparedJob<'a> {
    placed: &'a PlacedJob<'a>,
    /// One per draw call.
    pipelines: Vec<ID3D12PipelineState>,
    targets: Vec<RenderTarget>,
}

impl Device {
    pub(crate) fn new(adapter: &Adapter) -> Result<Self> {
        let device = adapter.create_device()?;
        let desc = D3D12_COMMAND_QUEUE_DESC { Type: D3D12_COMMAND_LIST_TYPE_DIRECT, ..Default::default() };
        // SAFETY: the pointer is to a live value.
        let queue = unsafe { device.CreateCommandQueue(&desc) }.context("CreateCommandQueue")?;
        Ok(Self { pipelines: PipelineFactory::new(&device)?, queue, messages: MessageQueue::new(&device)?, device })
    }

    /// Runs `submission`, and returns an answer per job. An error from the debug layer fails the whole submission.
    pub(crate) fn run_submission(&self, submission: &Submission) -> Result<Vec<Answer>> {
        let result = self.draw_jobs(submission);
        match (self.messages.take_errors()?, result) {
            (None, result) => result,
            (Some(errors), Ok(_)) => bail!("debug layer: {errors}"),
            (Some(errors), Err(error)) => bail!("{error:#}; debug layer: {errors}"),
        }
    }

    fn draw_jobs(&self, submission: &Submission) -> Result<Vec<Answer>> {
        let mut layout = Layout::new(&self.device);
        let jobs =
            submission.jobs.iter().map(|placed| self.prepare_job(placed, &mut layout)).collect::<Result<Vec<_>>>()?;
        let staging = layout.create_buffers(&submission.sources)?;
        let readback = self.execute_commands(staging, |recorder| {
            jobs.iter().flatten().for_each(|job| job.record_commands(recorder))
        })?;
        let to_answer = |job: &Result<PreparedJob, String>| match job {
            Ok(job) => {
                Answer::done(job.targets.iter().map(|target| readback.read_images(target.get_footprints())).collect())
            }
            Err(refusal) => Answer::Refused(refusal.clone()),
        };
        Ok(jobs.iter().map(to_answer).collect())
    }

    /// Creates the pipelines and targets of a job. The inner error is the reason why the device refused one of its states.
    fn prepare_job<'a>(&self, placed: &'a PlacedJob, layout: &mut Layout) -> Result<Result<PreparedJob<'a>, String>> {
        // Errors from earlier calls must not be taken as the explanation of this job's refusal.
        if let Some(errors) = self.messages.take_errors()? {
            bail!("debug layer: {errors}");
        }
        let pipelines = match self.pipelines.create_for_job(placed) {
            Err(error) if error.code() == E_INVALIDARG => {
                let explanation = self.messages.take_errors()?.map(|errors| format!(": {errors}")).unwrap_or_default();
                return Ok(Err(format!("CreateGraphicsPipelineState returned E_INVALIDARG{explanation}")));
            }
            other => other.context("CreateGraphicsPipelineState")?,
        };
        let create_target = |target| RenderTarget::new(&self.device, &self.pipelines, layout, placed, target);
        let targets = (0..placed.job.targets.len()).map(create_target).collect::<Result<_>>()?;
        Ok(Ok(PreparedJob { placed, pipelines, targets }))
    }

    /// Returns true if a shader can read a single-sampled texture.
    ///
    /// Wine 8 ignores descriptor tables on a Vulkan driver without VK_EXT_descriptor_indexing, and reports no error.
    pub(crate) fn can_read_textures(&self) -> Result<bool> {
        let (format, texel) = (Format::R8G8B8A8Uint, [1, 2, 3, 4]);
        let mut layout = Layout::new(&self.device);
        let texture = Texture::new(&self.device, TextureDesc::new(format, [1, 1]))?;
        let footprint = layout.allocate_footprint(&texture);
        let reader = TextureReader::new(&self.device, &self.pipelines, &mut layout, &texture, format)?;
        let readback = self.execute_commands(layout.create_buffers(&[])?, |recorder| {
            recorder.staging.record_upload(recorder.list, &texture, footprint, &texel);
            reader.record_download(recorder, &texture);
        })?;
        Ok(readback.read_images(&reader.footprints) == texel)
    }

    /// Executes the commands that `record` adds to a new list, waits for their completion, and maps the readback buffer.
    fn execute_commands(&self, staging: Staging, record: impl FnOnce(&Recorder)) -> Result<MappedBuffer> {
        let (device, direct) = (&self.device, D3D12_COMMAND_LIST_TYPE_DIRECT);
        // SAFETY: the allocator and the list outlive the wait, and the caller's resources outlive this call.
        unsafe {
            let fence: ID3D12Fence = device.CreateFence(0, D3D12_FENCE_FLAG_NONE).context("CreateFence")?;
            let allocator: ID3D12CommandAllocator =
                device.CreateCommandAllocator(direct).context("CreateCommandAllocator")?;
            let list: ID3D12GraphicsCommandList =
                device.CreateCommandList(0, direct, &allocator, None).context("CreateCommandList")?;
            let recorder = Recorder::new(device, &list, &self.pipelines.root_signatures, &staging)?;
            record(&recorder);
            list.Close().context("Close")?;
            self.queue.ExecuteCommandLists(&[Some(list.clone().into())]);
            self.queue.Signal(&fence, 1).context("Signal")?;
            // Without an event, this blocks. A removed device completes every fence.
            fence.SetEventOnCompletion(1, HANDLE::default()).context("SetEventOnCompletion")?;
            device.GetDeviceRemovedReason().context("the device was removed")?;
        }
        staging.map_readback()
    }
}

impl PreparedJob<'_> {
    fn record_commands(&self, recorder: &Recorder) {
        for (index, target) in self.targets.iter().enumerate() {
            target.record_upload(recorder, self.placed, index);
        }
        self.record_calls(recorder);
        self.targets.iter().for_each(|target| target.record_download(recorder));
    }

    /// Targets are bound only when they change, as an application would bind them.
    fn record_calls(&self, recorder: &Recorder) {
        let job = self.placed.job;
        let get_view = |view: TargetView| (&self.targets[view.target].texture, view.format);
        let (mut pipelines, mut bound_views) = (self.pipelines.iter(), None);
        recorder.bind_sources();
        for call in &self.placed.calls {
            match call {
                &Call::Clear(ClearCall { view, color }) => {
                    recorder.clear_target(&self.targets[view.target].texture, view.format, color);
                }
                Call::Draw(call) => {
                    if bound_views.replace(&call.views) != Some(&call.views) {
                        recorder.bind_targets(&call.views.iter().map(|view| view.map(get_view)).collect::<Vec<_>>());
                    }
                    recorder.set_region(job.surface_size(), call.draw.options.scissor);
                    if !call.draw.options.inherits_constant {
                        // SAFETY: the call takes an array.
                        unsafe { recorder.list.OMSetBlendFactor(Some(&call.draw.constant)) };
                    }
                    let pipeline = pipelines.next().expect("each draw call has a pipeline");
                    let constants = build_source_constants(job, call.sources);
                    recorder.draw_triangles(pipeline, constants, call.sources.layer_count);
                }
            }
        }
    }
}
