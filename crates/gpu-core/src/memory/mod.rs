//! Typed handles to device and pinned memory.

mod allocation;
mod buffer;
mod growable;
mod host_vec;
mod kept;
mod owner;
mod pinned;
mod slice;
mod span;
mod temporaries;
mod view;

pub(crate) use allocation::{Allocation, Origin, SharedMemory, StreamFreeList, byte_len};
pub use buffer::Buffer;
pub use growable::GrowableBuffer;
pub(crate) use host_vec::host_vec;
pub(crate) use kept::Kept;
use owner::Owner;
pub use pinned::Pinned;
pub use slice::{Slice, SliceMut};
pub(crate) use span::Span;
pub(crate) use temporaries::SharedTemporaries;
pub use view::View;
