//! Work that is recorded once and replayed as a whole.
//!
//! A [`Capture`] turns code that is written as launches into a [`Graph`], and a [`Call`] puts another
//! library's work into one.
//!
//! Beneath both it and `gpu-exec` is a `Template`, which is no part of the API: steps with an order
//! among them, and with placeholders for the addresses and scalars that each run brings.

mod capture;
mod dot;
mod instance;
mod template;

pub use capture::{Capture, Graph, GraphPool};
#[doc(hidden)]
pub use template::Template;

#[doc(hidden)]
pub use crate::launch::Hole;
pub use crate::operation::Call;
#[doc(hidden)]
pub use crate::operation::Step;
