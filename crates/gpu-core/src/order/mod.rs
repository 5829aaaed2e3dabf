//! Orders work between streams from the bytes that it reads and writes.
//!
//! A [`Timeline`] counts a stream's operations, and a [`Position`] is one count on one timeline. An
//! allocation's [`Usage`] holds, for each byte range, the position of the last write and those of
//! the reads since. Work that conflicts with a position on another stream first makes its own
//! stream wait for an event recorded at or after that position.
//!
//! # Locks
//! They are taken in this order:
//! 1. One timeline's `submit` lock. It is held across driver calls, so only threads that enqueue
//!    on that stream ever take it.
//! 2. The histories of allocations, by ascending address.
//! 3. One timeline's `tracking` lock.
//! 4. A timeline's list of events, and then the pools and the background threads' queues.
//!
//! No driver call is made under any but the first. So a stream that is blocked in the driver holds
//! up no other, and a `Drop` can take those locks anywhere.

mod captures;
mod context;
mod events;
mod history;
mod lease;
mod position;
mod reclaimer;
mod stream_pool;
mod submit;
mod timeline;
mod usage;
mod waiter;

pub(crate) use context::Context;
pub(crate) use events::RecordedEvent;
pub(crate) use position::{Position, Positions};
pub(crate) use reclaimer::{Frees, Release};
pub(crate) use timeline::Timeline;
pub(crate) use usage::{Access, Touch, Usage};
pub(crate) use waiter::Completion;
