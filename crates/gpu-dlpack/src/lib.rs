//! DLPack import and export with no copy, for PyTorch, JAX, CuPy, NumPy and their kin.
//!
//! | To | In Python's protocol | Here |
//! |---|---|---|
//! | Import | Call `__dlpack__(stream=..)`, and rename the capsule as used. | [`stream_argument`], then [`Tensor::import`]. |
//! | Export | Answer `__dlpack__(stream=..)` with a capsule. | [`Tensor::export`]. |
//!
//! Both forms work: [`ffi::DLManagedTensorVersioned`], and the older [`ffi::DLManagedTensor`].

mod export;
pub mod ffi;
mod import;
mod tensor;

pub use ffi::{DataType, Managed};
use gpu_core::{Error, ErrorKind};
pub use import::stream_argument;
pub use tensor::Tensor;

#[cold]
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
