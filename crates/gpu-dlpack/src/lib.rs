//! Shares tensors with PyTorch, JAX, CuPy, NumPy and other libraries through DLPack, with no copy.
//!
//! | To | In Python's protocol | Here |
//! |---|---|---|
//! | Import | Call `__dlpack__(stream=..)`, and rename the capsule as used. | [`stream_argument`], then [`Tensor::import`]. |
//! | Export | Answer `__dlpack__(stream=..)` with a capsule. | [`Tensor::export`]. |
//!
//! Both forms work: [`ffi::DLManagedTensorVersioned`], and the older [`ffi::DLManagedTensor`].
//!
//! ```
//! use gpu_dlpack::ffi::DLManagedTensorVersioned;
//! use gpu_dlpack::{DataType, Tensor, stream_argument};
//!
//! let stream = gpu_host::new_device()?.stream()?;
//! let ours = Tensor::new(stream.upload(&[1, 2, 3])?.into_view(), DataType::int(32), &[3], None)?;
//! // SAFETY: the consumer is this program, which imports the tensor once, on the stream that it named.
//! let theirs = unsafe {
//!     let managed = ours.export::<DLManagedTensorVersioned>(stream_argument(&stream)?)?;
//!     Tensor::import(&stream, managed.as_ptr())?
//! };
//! assert_eq!(stream.download(&theirs.memory().cast::<i32>()?)?, [1, 2, 3]);
//! # Ok::<(), gpu_core::Error>(())
//! ```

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
