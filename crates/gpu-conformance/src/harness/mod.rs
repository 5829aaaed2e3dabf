//! Turns cases into tests, and runs them.

#[macro_use]
mod macros;
mod case;
mod process;

pub use case::{Case, Suite};
