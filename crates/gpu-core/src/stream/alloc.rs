//! Making buffers.

use std::sync::Arc;

use bytemuck::Pod;

use crate::instrument::Work;
use crate::memory::{Allocation, byte_len};
use crate::{Allocator, Buffer, Result, Stream};

/// Allocation.
impl Stream {
    /// Allocates `len` elements of unspecified value. It queues nothing and, once the cache is
    /// warm, calls no driver. Any stream of the device can use the buffer.
    #[inline]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Ok(Buffer::new(self.alloc_bytes(byte_len::<T>(len)?)?, len))
    }

    #[inline]
    pub(crate) fn alloc_bytes(&self, len: usize) -> Result<Arc<Allocation>> {
        let device = self.device();
        device.context().check()?;
        if let Some(capturing) = self.capturing() {
            return capturing.alloc(len);
        }
        let _traced = self.trace(|| Work::Allocate { bytes: len });
        match device.allocator() {
            None => Allocation::for_stream(device, len, &self.0.timeline, &self.0.free_list),
            Some(allocator) => Allocation::from_user(device, allocator, len),
        }
    }

    /// Like [`alloc`](Self::alloc), but from the given allocator.
    pub fn alloc_in<T: Pod>(&self, allocator: Arc<dyn Allocator>, len: usize) -> Result<Buffer<T>> {
        let bytes = byte_len::<T>(len)?;
        let _traced = self.trace(|| Work::Allocate { bytes });
        Ok(Buffer::new(Allocation::from_user(self.device(), allocator, bytes)?, len))
    }

    /// Allocates `len` elements, and queues a fill with zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill(&mut buffer, T::zeroed())?;
        Ok(buffer)
    }
}
