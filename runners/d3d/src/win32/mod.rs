//! The shared code that calls Windows.

mod driver;
mod error;
mod host_driver;
mod mapped_image;
mod program;
mod rect;
mod window;

pub use driver::{are_loaded_from_same_directory, describe_driver};
pub use error::{create_object, to_open_error};
pub use mapped_image::MappedImage;
pub use program::run_main;
pub use rect::to_rect;
pub use window::Window;
