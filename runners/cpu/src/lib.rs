//! A vectorised blend kernel for whole surfaces, bit-exact with the oracle's reference result.
//!
//! A [`Blender`] applies one Direct3D blend state to a [`Surface`] of any [`Format`](blendcheck_oracle::Format), from
//! a [`Source`] of f32 values or of pixels in the surface's own format. Rows may be padded, and no slice needs any
//! alignment. [`CpuRunner`] is the same kernel as blendcheck's `cpu` runner, and adds multisampling, coverage, clears
//! and tiling.
//!
//! ```
//! use blendcheck_cpu::{Blender, Source, Surface};
//! use blendcheck_oracle::{Api, BlendState, Format};
//!
//! let over = "SRC_ALPHA,INV_SRC_ALPHA,ADD".parse()?;
//! let blender = Blender::new(BlendState::blending(Api::D3d12, over, over));
//!
//! // One pixel wide and two high, with rows 6 bytes apart.
//! let mut bytes = [51, 102, 255, 204, 7, 7, 0, 0, 0, 0];
//! let mut surface = Surface::new(Format::R8G8B8A8Unorm, 1, 2, 6, &mut bytes)?;
//! blender.blend(&mut surface, Source::rgba(&[[0.8, 0.6, 0.2, 0.4], [1.0; 4]], 1), None)?;
//! assert_eq!(bytes, [112, 122, 173, 163, 7, 7, 255, 255, 255, 255]);
//!
//! // A source in the surface's format needs no conversion, and is several times faster.
//! let mut bytes = [51, 102, 255, 204];
//! let mut surface = Surface::new(Format::R8G8B8A8Unorm, 1, 1, 4, &mut bytes)?;
//! blender.blend(&mut surface, Source::stored(&[204, 153, 51, 102], 4), None)?;
//! assert_eq!(bytes, [112, 122, 173, 163]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The instruction set is selected at run time ([`SimdLevel`]), and large surfaces are split across rayon's thread
//! pool. Neither changes a result, except for a NaN's sign and payload. Masked channels, padding bits and the bytes
//! between rows are preserved.
//!
//! The kernel uses the oracle's types and tables but none of its arithmetic, so that each is an independent check of
//! the other.

mod bindings;
mod blender;
mod coverage;
mod float;
mod integer;
mod integer_target;
mod interleaved;
mod level;
mod output_merger;
mod pixel_bits;
mod plan;
mod planar;
mod resolve;
mod rows;
mod runner;
mod surface;
mod swizzle;
mod x86;

pub use blender::Blender;
pub use level::SimdLevel;
pub use runner::CpuRunner;
pub use surface::{BlendError, Source, Surface, measure_extent};
