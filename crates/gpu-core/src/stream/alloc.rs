//! Making buffers.

use std::sync::Arc;

use bytemuck::Pod;

use crate::memory::{Allocation, Space, byte_len};
use crate::trace::{self, Work};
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
        device.driver().check()?;
        if let Some(recording) = self.recording() {
            return recording.alloc(len);
        }
        let _span = trace::Span::on(self, || Work::Allocate { bytes: len });
        let timeline = &self.0.timeline;
        match device.allocator() {
            None => match device.cache(Space::Device).unshelve(len, timeline) {
                Some(allocation) => Ok(allocation),
                None => Allocation::cached(device, Space::Device, len, Some(timeline)),
            },
            Some(allocator) => Allocation::from_user(device, allocator, len),
        }
    }

    /// Like [`alloc`](Self::alloc), but from the given allocator.
    pub fn alloc_in<T: Pod>(&self, allocator: Arc<dyn Allocator>, len: usize) -> Result<Buffer<T>> {
        let bytes = byte_len::<T>(len)?;
        let _span = trace::Span::on(self, || Work::Allocate { bytes });
        Ok(Buffer::new(Allocation::from_user(self.device(), allocator, bytes)?, len))
    }

    /// Allocates `len` elements, and queues a fill with zeros.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill(&mut buffer, T::zeroed())?;
        Ok(buffer)
    }
}
