//! Work that is recorded once and replayed as a whole.
//!
//! A [`Capture`] turns code that is written as launches into a [`Graph`], and a [`Call`] puts another
//! library's work into one.
//!
//! Beneath both it and `gpu-exec` is a `Template`, which is no part of the API: steps with an order
//! among them, and with holes for the addresses and scalars that each run brings.

mod call;
mod capture;
mod instance;
mod recording;
mod step;
mod template;

pub use call::Call;
pub use capture::{Capture, Graph};
pub(crate) use recording::Recording;
#[doc(hidden)]
pub use step::{Hole, Step};
#[doc(hidden)]
pub use template::Template;
