//! The caching, stream-ordered allocator. It hands out untyped blocks.
//!
//! A freed block keeps the work that is pending on it, and its next owner inherits that work. So
//! neither freeing nor allocating waits. A request is served by the first of these that can:
//! 1. its stream's own [`FreeList`], under no lock that other streams take;
//! 2. the device's [pool](pool) of free ranges;
//! 3. the driver: pages that are [mapped](arenas) into reserved addresses, or else a whole segment.

mod address;
mod arenas;
mod cache;
mod exhaustion;
mod free_list;
mod free_ranges;
mod growing;
mod mapping;
mod pool;
mod snapshot;
mod stats;
mod supply;

pub(crate) use address::{Address, Space};
pub(crate) use cache::{Cache, Loan};
pub(crate) use free_list::{FreeList, Parked};
pub(crate) use free_ranges::Block;
pub(crate) use growing::GrowingRange;
pub use snapshot::MemorySnapshot;
pub(crate) use stats::ByteCount;
pub use stats::MemoryStats;
pub(crate) use supply::{Segment, Supply};
