//! The interface between blendcheck and a blender under test.
//!
//! A [`Runner`] reports its [`Identity`] and [`Capabilities`], and turns [`Job`](blendcheck_oracle::Job)s into bytes.
//! It never receives an expected value.
//!
//! A runner that may crash runs in a child process: [`serve`] implements the child's side of the [`protocol`], and
//! [`ChildRunner`] the parent's.

mod capabilities;
mod checked_runner;
mod child;
mod device;
mod isolation;
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
mod os;
pub mod protocol;
mod runner;
mod server;
mod validation;

pub use capabilities::{
    ApiRestriction, Capabilities, Capability, D3d9MiscCap, D3d9Switch, DualSourceUsage, InvalidCapabilities,
};
pub use checked_runner::{CheckedRunner, get_panic_message};
pub use child::{ChildRunner, kill_children};
pub use device::{Device, OpenError, choose_device};
pub use isolation::{isolate_batch_failure, run_with_isolation};
pub use runner::{Answer, Identity, Output, Runner};
pub use server::{claim_stdout, serve};
pub use validation::is_validation_requested;
