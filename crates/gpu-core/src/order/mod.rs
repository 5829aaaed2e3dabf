//! Orders work between streams from what it reads and writes.
//!
//! A [`Timeline`] counts a stream's operations, and a [`Point`] is one count on one timeline. An
//! allocation's [`Usage`] holds the point of its last write and those of the reads since. Work that
//! conflicts with a point on another timeline first waits for an event recorded at or after it.
//!
//! # Lock order
//! 1. The queue of one timeline. It is held from the check to the count, across the driver's call.
//! 2. The histories of allocations, by ascending address.
//! 3. The marks of one timeline, any.
//! 4. The memory caches, the staging pools, the event pool and the janitor's inbox. No driver call
//!    is made under these, so a `Drop` can take them anywhere.

mod point;
mod submit;
mod timeline;
mod usage;

pub(crate) use point::{Point, Points};
pub(crate) use timeline::Timeline;
pub(crate) use usage::{Access, Touch, Usage};
