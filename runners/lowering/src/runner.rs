//! Implements a runner on a backend, with a pipeline cache and recovery from failed submissions.

use std::num::NonZeroUsize;

use blendcheck_oracle::{Job, Profile};
use blendcheck_runners::{Answer, Capabilities, Device, Identity, OpenError, Runner, run_with_isolation};
use itertools::Itertools;
use lru::LruCache;

use crate::capabilities::derive_capabilities;
use crate::{Backend, Features, Pipeline, Plan, batch};

/// The capacity of the pipeline cache. A software driver's pipeline holds up to 1 MB of code.
const MAX_CACHED_PIPELINES: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// Runs jobs on a [`Backend`], judged by its [profile](Backend::profile) unless the user picks another.
pub struct LoweringRunner<B: Backend> {
    open: Box<dyn Fn() -> Result<B, OpenError> + Send>,
    device: Device,
    profile: Profile,
    features: Features,
    /// `None` after a failure, until the next submission.
    context: Option<Context<B>>,
}

struct Context<B: Backend> {
    pipelines: LruCache<Pipeline, B::Compiled>,
    backend: B,
}

impl<B: Backend> Context<B> {
    fn new(backend: B) -> Self {
        Self { pipelines: LruCache::new(MAX_CACHED_PIPELINES), backend }
    }

    fn submit_plan(&mut self, plan: &Plan) -> Result<Vec<Vec<u8>>, String> {
        let Self { pipelines, backend } = self;
        let compile = |pipeline: &Pipeline| {
            pipelines.try_get_or_insert(pipeline.clone(), || backend.compile_pipeline(pipeline)).cloned()
        };
        let compiled: Vec<_> = plan.pipelines.iter().map(compile).try_collect()?;
        backend.execute_plan(plan, &compiled)
    }
}

impl<B: Backend> LoweringRunner<B> {
    /// Calls `open` now, and again after each failure, as a lost device cannot be used again.
    pub fn new(open: impl Fn() -> Result<B, OpenError> + Send + 'static) -> Result<Self, OpenError> {
        let backend = open()?;
        let (device, profile, features) = (backend.device(), backend.profile(), backend.features());
        Ok(Self { open: Box::new(open), device, profile, features, context: Some(Context::new(backend)) })
    }

    fn try_run_batch(&mut self, jobs: &[Job], packed: bool) -> Result<Vec<Answer>, String> {
        batch::run_batch(jobs, packed, &self.features, &mut |plan| {
            let mut context = match self.context.take() {
                Some(context) => context,
                None => Context::new(reopen_backend(&self.open, &self.device)?),
            };
            let results = context.submit_plan(plan)?;
            self.context = Some(context);
            Ok(results)
        })
    }
}

/// Calls `open`, and checks that it returns `device`. A lost device can disappear from the list, which shifts the
/// indices.
fn reopen_backend<B: Backend>(open: impl Fn() -> Result<B, OpenError>, device: &Device) -> Result<B, String> {
    let backend = open().map_err(|error| format!("cannot reopen the device: {error}"))?;
    if backend.device() == *device {
        Ok(backend)
    } else {
        Err(format!("expected to reopen {device}, got {}", backend.device()))
    }
}

impl<B: Backend> Runner for LoweringRunner<B> {
    fn identity(&self) -> Identity {
        let Device { name, driver } = self.device.clone();
        Identity { device: name, driver, profile: self.profile }
    }

    fn capabilities(&self) -> Capabilities {
        derive_capabilities(&self.features)
    }

    fn run(&mut self, jobs: &[Job]) -> Vec<Answer> {
        run_with_isolation(jobs, |batch| self.try_run_batch(batch, false))
    }

    fn run_packed(&mut self, jobs: &[Job]) -> Vec<Answer> {
        run_with_isolation(jobs, |batch| self.try_run_batch(batch, true))
    }
}
