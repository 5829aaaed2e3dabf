//! Device and pinned memory: the typed handles, and the allocator beneath them.

mod allocation;
mod allocator;
mod buffer;
mod cache;
mod owner;
mod pinned;
mod slice;
mod span;
mod stats;
mod supply;
mod view;

pub(crate) use allocation::{Allocation, Origin, byte_len};
pub use allocator::Allocator;
pub use buffer::Buffer;
pub(crate) use cache::{Block, Cache, Lease};
use owner::Owner;
pub use pinned::Pinned;
pub use slice::{Slice, SliceMut};
pub(crate) use span::Span;
pub(crate) use stats::Bytes;
pub use stats::MemoryStats;
pub(crate) use supply::{Address, Segment, Space, Supply};
pub use view::View;
