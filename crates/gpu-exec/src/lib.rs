//! Executables with buffer donation: recorded once, and replayed as a dependency graph.
//!
//! ```
//! use gpu_core::Grid;
//! use gpu_exec::{Alias, Array, Executable, Recorder};
//!
//! # let device = gpu_host::new_device()?;
//! let source = "__global__ void saxpy(float* y, const float* x, float a) {
//!     y[threadIdx.x] += a * x[threadIdx.x];
//! }";
//! let saxpy = device.compile(source)?.kernel("saxpy")?;
//!
//! let mut recorder = Recorder::new(&device);
//! let (y, x) = (recorder.input::<f32>([4]), recorder.input::<f32>([4]));
//! let a = recorder.scalar(-10.0f32..=10.0);
//! // SAFETY: each of the four threads touches its own elements, whatever the values.
//! unsafe { recorder.launch(&saxpy, Grid::new(1, 4), (y.write(), x, a))? };
//! let step = recorder.finish((y, x, a), y, &[Alias::may([], [0])])?;
//!
//! let stream = device.stream()?;
//! let x = Array::from(stream.upload(&[1.0f32, 2.0, 3.0, 4.0])?);
//! let mut y = Array::from(stream.zeros::<f32>(4)?);
//! for _ in 0..3 {
//!     // `y` is donated, and comes back as the result at the same address.
//!     [y] = step.run(&stream, (y, &x, 2.0f32))?.unpack()?;
//! }
//! assert_eq!(stream.download(y.read::<f32>()?)?, [6.0, 12.0, 18.0, 24.0]);
//! # Ok::<(), gpu_core::Error>(())
//! ```
//!
//! The [`Executable`] trait checks arguments and handles donation, for any kind of buffer and
//! queue. [`Recorded`] implements it for every backend of `gpu-core`.

mod array;
mod executable;
mod input;
mod options;
mod recorded;
mod run;
mod scalar;
mod shape;
mod signature;
mod tree;

pub use array::Array;
pub use executable::{Executable, Fingerprint, Queue, Storage};
use gpu_core::{Error, ErrorKind};
pub use input::Input;
pub use options::{Profile, RunOptions};
pub use recorded::{AnyValue, Recorded, Recorder, ScalarValue, Table, Use, Value};
pub use run::{Operand, Run};
pub use scalar::{Number, Scalar};
pub use shape::{ArrayShape, Element, ElementType};
pub use signature::{Alias, Leaf, Parameter, Signature};
pub use tree::Tree;

#[cold]
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
