//! The built-in headers that more than one backend uses.

mod numbers;
mod shared;
mod standard;

pub use numbers::NUMBER_HEADERS;
pub use shared::SHARED_HEADERS;
pub use standard::STD_HEADERS;
