//! How `gpu-embed` and `gpu-generate` get a Hugging Face model onto a device. It has no stable API,
//! so they require its exact version.

#[doc(hidden)]
pub mod checkpoint;
#[doc(hidden)]
pub mod hub;
#[doc(hidden)]
pub mod text_files;
