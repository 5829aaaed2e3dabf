//! Arguments that know their C++ type, and the places that typed work can be enqueued on.
//!
//! Generated bindings, [`TypedKernel`] and `gpu-math` are written with these traits. A caller only passes the
//! usual values:
//!
//! | C++ | Trait | Takes |
//! |---|---|---|
//! | `const T*` | [`ConstPtr`] | `&buffer`, `&view`, `&pinned`, a [`Slice`](crate::Slice), or `None` for null |
//! | `T*` | [`MutPtr`] | `&mut buffer`, `&mut pinned`, a [`SliceMut`](crate::SliceMut), or `None` |
//! | `const void*`, `void*` | [`ConstVoidPtr`], [`MutVoidPtr`] | The same, with any element |
//! | `T` | [`Scalar`] | A `T` |
//!
//! The placeholders of an executable's recorder are taken too.

mod enqueue;
mod pointer;
mod signature;

pub use enqueue::{Enqueue, LaunchConfig, LaunchOn};
#[doc(hidden)]
pub use pointer::Pointer;
pub use pointer::{ConstPtr, ConstVoidPtr, MutPtr, MutVoidPtr, Scalar};
pub use signature::{Arguments, Signature, TypedKernel, Void};

#[doc(hidden)]
pub use crate::module::{Layout, Names, Probe};
pub use crate::value::c_type::CType;
