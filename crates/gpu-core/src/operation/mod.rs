//! Stream operations. Each is described once, as an [`Op`] with its arguments, and is then either
//! submitted to the driver or kept as a [`Step`] of a graph.

mod call;
mod captured;
mod op;
mod recording;
mod repeat;
mod step;

pub use call::Call;
pub(crate) use captured::CapturedGraph;
pub(crate) use op::{Op, Values};
pub(crate) use recording::{Node, Recording};
pub(crate) use repeat::Repeat;
pub use step::Step;
