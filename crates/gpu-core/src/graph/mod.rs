//! Work that is recorded once and replayed as a whole.
//!
//! A [`Capture`] turns code that is written as launches into a [`Graph`]. Beneath it, and beneath
//! the executables of `gpu-exec`, is a [`Template`]: [`Step`]s with an order among them, and with
//! [`Hole`]s for the addresses and scalars that each run brings.

mod call;
mod capture;
mod instance;
mod recording;
mod step;
mod template;

pub use call::Call;
pub use capture::{Capture, Graph};
pub(crate) use recording::Recording;
pub use step::{Hole, Step};
pub use template::Template;
