//! Taking another library's tensor.

use std::ptr::NonNull;
use std::sync::{LazyLock, mpsc};

use gpu_core::{DevicePtr, Error, ErrorKind, Result, Stream};

use crate::ffi::{CPU, CUDA, DLDevice};
use crate::tensor::Layout;
use crate::{Managed, Tensor, invalid};

/// The `stream` argument to pass to a producer's `__dlpack__`, for a tensor that will be imported
/// on this stream. It is `None` on the CPU.
///
/// # Errors
/// `Unsupported` for a backend that DLPack has no device type for.
pub fn stream_argument(stream: &Stream) -> Result<Option<i64>> {
    Ok(match (DLDevice::of(stream.device())?.device_type, stream.as_raw()?.0) {
        (CPU, _) => None,
        (CUDA, 0) => Some(1),
        (_, handle) => Some(handle as i64),
    })
}

/// A managed tensor, which is deleted when this is dropped.
struct Owned<M: Managed>(NonNull<M>);

// SAFETY: DLPack lets any thread call a deleter.
unsafe impl<M: Managed> Send for Owned<M> {}

impl<M: Managed> Drop for Owned<M> {
    fn drop(&mut self) {
        // SAFETY: this value is the tensor's only owner, so the deleter is called once.
        unsafe { M::deleter(self.0.as_ptr()).map(|delete| delete(self.0.as_ptr())) };
    }
}

/// Sends a tensor to a dedicated thread to be deleted. A deleter may wait for Python's global lock,
/// whose holder may be waiting for the background reclaimer, so it must not run on the reclaimer.
struct DeferredDelete(Option<Box<dyn Send>>);

impl Drop for DeferredDelete {
    fn drop(&mut self) {
        static DELETIONS: LazyLock<mpsc::Sender<Box<dyn Send>>> = LazyLock::new(|| {
            let (sender, receiver) = mpsc::channel();
            let thread = std::thread::Builder::new().name("dlpack-delete".into());
            // If the thread cannot start, sending fails and the tensor is deleted on this thread.
            let _ = thread.spawn(move || receiver.into_iter().for_each(drop));
            sender
        });
        self.0.take().map(|owned| DELETIONS.send(owned));
    }
}

impl Tensor {
    /// Takes ownership of another library's tensor, which its producer has made ready on `stream`.
    /// Any stream can then use it.
    ///
    /// The tensor's deleter is called once its last view has been dropped and all work on it has
    /// finished.
    ///
    /// # Errors
    /// `WrongDevice` if the tensor is on another device than `stream`, `InvalidArgument` if it is
    /// null or malformed, and `Unsupported` for another major version of DLPack or for elements
    /// that are not whole bytes. The deleter is called in these cases too.
    ///
    /// # Safety
    /// `managed` is null, or points to a valid tensor that the caller owns. No other library
    /// accesses its memory in a way that races with work enqueued through this runtime. A tensor
    /// that is [read-only](Self::is_read_only) is never written.
    #[doc(alias = "from_dlpack")]
    pub unsafe fn import<M: Managed>(stream: &Stream, managed: *mut M) -> Result<Self> {
        let owned = Owned(NonNull::new(managed).ok_or_else(|| invalid("the tensor is null"))?);
        // SAFETY: the pointer is not null, so the caller guarantees that it is a valid tensor.
        let (tensor, is_read_only) = unsafe { M::contents(managed) }?;
        let device = stream.device();
        if tensor.device != DLDevice::of(device)? {
            let message = format!("a tensor of {:?} was given to {}", tensor.device, device.info());
            return Err(Error::new(ErrorKind::WrongDevice, message));
        }
        let rank =
            usize::try_from(tensor.ndim).map_err(|_| invalid("the tensor's rank is negative"))?;
        // SAFETY: in a valid tensor, `shape` and `strides` are null or have `ndim` entries.
        let list =
            |at: *mut i64| (!at.is_null()).then(|| unsafe { std::slice::from_raw_parts(at, rank) });
        let shape = list(tensor.shape).or((rank == 0).then_some(&[]));
        let shape = shape.ok_or_else(|| invalid("the tensor's shape is null"))?;
        let layout = Layout::new(tensor.dtype, shape, list(tensor.strides))?;

        let first = (tensor.data.expose_provenance() as u64).wrapping_add(tensor.byte_offset);
        let lowest = DevicePtr(first.wrapping_add_signed(layout.extent.start));
        let owner = DeferredDelete(Some(Box::new(owned)));
        // SAFETY: a valid tensor's elements are all in memory of its device, which was checked to
        // be this one. `owner` puts off the deleter for as long as the memory is used, and the
        // caller rules out races with other libraries.
        let bytes = unsafe { device.adopt_memory(lowest, layout.byte_len(), owner) }?;
        stream.claim((bytes.write(),))?;
        Ok(Self { bytes, layout, is_read_only })
    }
}
