//! CUDA C++ as NVRTC, hipRTC and the CPU's compiler all see it.
//!
//! The backends use this crate to give one source the same meaning on every device. It runs no
//! compiler, and knows no device.
//!
//! | Part | Purpose |
//! |---|---|
//! | [`STD_HEADERS`], [`SHARED_HEADERS`], [`LIBRARY_HEADERS`] | The built-in headers, which let kernels compile with no toolkit. |
//! | [`Tokens`], [`directives`] | The C++ tokenizer. Whatever reads source text reads it through this, so comments and literals never pass for code. |
//! | [`Sources`] | A source with the user's headers that it includes, for questions about all of them. |
//!
//! The passes that edit a source, such as the one that leaves host code out, are no part of the API.
//! A backend gets them through `gpu_backend_kit::compile_adapted`.
//!
//! ```
//! let source = b"#include <cuda_fp16.h>\n/* __global__ */ __global__ void scale(half* x) {}";
//! let (code, directives) = gpu_dialect::Tokens::split(source);
//! assert_eq!(directives[0].operands.header_name(0), Some("cuda_fp16.h"));
//! assert_eq!(code.words().filter(|word| word == b"__global__").count(), 1);
//! ```

#![forbid(unsafe_code)]

mod arch;
mod conditionals;
mod headers;
mod lambdas;
mod prologue;
mod sources;
mod tokens;
mod view;

pub use headers::{LIBRARY_HEADERS, NUMBER_HEADERS, SHARED_HEADERS, STD_HEADERS};
pub use sources::Sources;
#[doc(hidden)]
pub use sources::{Inlined, Search};
pub use tokens::{Directive, Tokens, directives};
#[doc(hidden)]
pub use view::DeviceView;
