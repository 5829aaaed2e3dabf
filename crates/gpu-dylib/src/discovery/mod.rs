//! Where a vendor's library may be.

mod environment;
mod python;
mod search;

pub use environment::{Environment, Platform};
pub use search::Search;
