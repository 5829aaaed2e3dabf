//! Recognises compiled GPU code, and reads its targets, kernels and parameters.
//!
//! Drivers take an image's address but not its length, so they read past the end of a truncated
//! file. [`inspect`] checks every length and offset that says where an image's parts lie. It does
//! not check the machine code, so a file that passes is not thereby safe to run.
//!
//! ```
//! let ptx = ".version 8.0 .target sm_90 .address_size 64
//!            .visible .entry scale(.param .f32 factor, .param .u64 data) { ret; }";
//! let contents = gpu_image::inspect(ptx.as_bytes())?;
//! let code = &contents.images[0];
//! assert_eq!((code.target.as_str(), code.kernels[0].symbol.as_str()), ("sm_90", "scale"));
//! assert_eq!(code.kernels[0].params.as_ref().map(|params| params[1].offset), Some(8));
//! # Ok::<(), gpu_image::Error>(())
//! ```
//!
//! Time and memory are in proportion to the input: a file that expands to more than 256 MiB plus
//! 128 times its size is refused.
//!
//! The feature `decompress` reads compressed code (LZ4, zlib and Zstandard). Without it such code
//! is listed as [`Format::Opaque`], and only its container's lengths are checked.

#![forbid(unsafe_code)]

mod amd;
mod budget;
mod compression;
mod contents;
mod cursor;
mod elf;
mod error;
mod fit;
mod measure;
mod nvidia;
mod recognise;

pub use contents::{Code, Contents, Format, Global, Kernel, Param, ParamKind};
pub use error::Error;
pub use fit::Fit;
pub use measure::measure;
#[doc(hidden)]
pub use nvidia::waits::with_initial_waits;
pub use recognise::inspect;
