//! Making buffers.

use std::sync::Arc;

use bytemuck::Pod;

use crate::instrument::Work;
use crate::memory::{Allocation, byte_len};
use crate::{Allocator, Buffer, Result, Stream};

/// Allocation.
impl Stream {
    /// Allocates a buffer of `len` elements, whose values are unspecified.
    ///
    /// The memory comes from a stream-ordered cache, so this enqueues nothing and usually makes no
    /// driver call. Any stream of the device can use the buffer.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::ErrorKind::OutOfMemory), with a message that tells exhaustion from
    /// fragmentation. The device stays usable.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let buffer = stream.alloc::<f32>(1024)?;
    /// assert_eq!(buffer.len(), 1024);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(
        alias = "cuMemAlloc",
        alias = "cuMemAllocAsync",
        alias = "cudaMalloc",
        alias = "hipMalloc"
    )]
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

    /// Like [`alloc`](Self::alloc), but takes the memory from `allocator`. [`Allocator`] has an
    /// example.
    ///
    /// # Errors
    /// The allocator's error, or [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if it
    /// returns a misaligned address.
    pub fn alloc_in<T: Pod>(&self, allocator: Arc<dyn Allocator>, len: usize) -> Result<Buffer<T>> {
        let bytes = byte_len::<T>(len)?;
        let _traced = self.trace(|| Work::Allocate { bytes });
        Ok(Buffer::new(Allocation::from_user(self.device(), allocator, bytes)?, len))
    }

    /// Allocates a buffer of `len` elements, and enqueues a fill with zeros.
    ///
    /// # Errors
    /// As for [`alloc`](Self::alloc).
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let counts = stream.zeros::<u32>(3)?;
    /// assert_eq!(stream.download(&counts)?, [0, 0, 0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "alloc_zeros")]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = self.alloc(len)?;
        self.fill(&mut buffer, T::zeroed())?;
        Ok(buffer)
    }
}
