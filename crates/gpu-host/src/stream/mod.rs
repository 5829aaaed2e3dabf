//! Streams as threads with queues, and the events and faults that they share.

mod event;
mod executor;
mod queue;

pub(crate) use event::Event;
pub(crate) use executor::{Executor, Task, Work};
pub(crate) use queue::{Point, Queue};
