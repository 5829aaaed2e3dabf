//! The built-in headers that more than one backend uses.

mod library;
mod numbers;
mod shared;
mod standard;

pub use library::LIBRARY_HEADERS;
pub use numbers::NUMBER_HEADERS;
pub use shared::SHARED_HEADERS;
pub use standard::STD_HEADERS;

/// Whether a header of this name is built in for every backend.
pub(crate) fn is_built_in(name: &str) -> bool {
    const OF_BACKENDS: [&str; 4] =
        ["cooperative_groups.h", "cuda.h", "hip/hip_cooperative_groups.h", "hip/hip_runtime.h"];
    let mut shared =
        [STD_HEADERS, NUMBER_HEADERS, SHARED_HEADERS, LIBRARY_HEADERS].into_iter().flatten();
    OF_BACKENDS.contains(&name) || shared.any(|(known, _)| *known == name)
}
