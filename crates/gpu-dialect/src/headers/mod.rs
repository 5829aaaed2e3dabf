//! The built-in headers that more than one backend uses.

mod shared;
mod standard;

pub use shared::SHARED_HEADERS;
pub use standard::STD_HEADERS;
