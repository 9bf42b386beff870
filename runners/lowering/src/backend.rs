//! The interface that each graphics API implements.

use blendcheck_oracle::Profile;
use blendcheck_runners::Device;

use crate::{Features, Pipeline, Plan};

/// An open device that executes plans. After an error it is dropped and opened again.
pub trait Backend: Send {
    /// A compiled [`Pipeline`], as a shared handle.
    type Compiled: Clone + Send;

    /// Returns the names of the device and its driver.
    fn device(&self) -> Device;

    /// Returns the profile of the API that performs the blending.
    fn profile(&self) -> Profile;

    /// Returns the features that pipelines may use.
    fn features(&self) -> Features;

    /// Compiles one pipeline.
    fn compile_pipeline(&mut self, pipeline: &Pipeline) -> Result<Self::Compiled, String>;

    /// Runs `plan` as one submission, and returns the bytes of each image that [is read back](crate::Image::is_read_back).
    /// `pipelines` holds the compiled form of each of [`Plan::pipelines`].
    fn execute_plan(&mut self, plan: &Plan, pipelines: &[Self::Compiled]) -> Result<Vec<Vec<u8>>, String>;
}
