//! Stream operations. Each is described once, as an [`Op`] with its arguments, and is then either
//! submitted to the driver or kept as a [`Step`] of a graph.

mod call;
mod op;
mod recording;
mod step;

pub use call::Call;
pub(crate) use op::{CapturedGraph, Op, Values};
pub(crate) use recording::{Node, Recording};
pub use step::Step;
