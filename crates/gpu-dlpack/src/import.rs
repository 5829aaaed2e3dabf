//! Taking another library's tensor.

use std::ptr::NonNull;
use std::sync::{LazyLock, mpsc};

use gpu_core::{DevicePtr, Error, ErrorKind, Result, Stream};

use crate::ffi::{CPU, CUDA, DLDevice};
use crate::tensor::Layout;
use crate::{Managed, Tensor, invalid};

/// What to pass as `stream` to a producer's `__dlpack__`, before importing on this stream.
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
        // SAFETY: the tensor is this value's, and is deleted once.
        unsafe { M::deleter(self.0.as_ptr()).map(|delete| delete(self.0.as_ptr())) };
    }
}

/// A deleter may wait for Python's lock, whose holder may be waiting for the runtime's releases. So
/// it runs on a thread that nothing waits for.
struct Elsewhere(Option<Box<dyn Send>>);

impl Drop for Elsewhere {
    fn drop(&mut self) {
        static DELETIONS: LazyLock<mpsc::Sender<Box<dyn Send>>> = LazyLock::new(|| {
            let (sender, receiver) = mpsc::channel();
            let thread = std::thread::Builder::new().name("dlpack-delete".into());
            // With no thread, sending fails, and the tensor is deleted in place.
            let _ = thread.spawn(move || receiver.into_iter().for_each(drop));
            sender
        });
        self.0.take().map(|owned| DELETIONS.send(owned));
    }
}

impl Tensor {
    /// Takes a tensor whose producer has made it ready on `stream`. Any stream can then use it.
    ///
    /// It owns the tensor, even if it fails. The deleter is called once the memory has no view left
    /// and all work on it has ended.
    ///
    /// # Safety
    /// The pointer is null, or a valid tensor that is the caller's to give. Nothing else uses its
    /// memory while work that conflicts with that is queued here, and one that is
    /// [read-only](Self::is_read_only) is never written.
    pub unsafe fn import<M: Managed>(stream: &Stream, managed: *mut M) -> Result<Self> {
        let owned = Owned(NonNull::new(managed).ok_or_else(|| invalid("the tensor is null"))?);
        // SAFETY: the caller's promise.
        let (tensor, is_read_only) = unsafe { M::contents(managed) }?;
        let device = stream.device();
        if tensor.device != DLDevice::of(device)? {
            let message = format!("a tensor of {:?} was given to {}", tensor.device, device.info());
            return Err(Error::new(ErrorKind::WrongDevice, message));
        }
        let rank =
            usize::try_from(tensor.ndim).map_err(|_| invalid("the tensor's rank is negative"))?;
        // SAFETY: the caller's promise: each list is null or has a number for each axis.
        let list =
            |at: *mut i64| (!at.is_null()).then(|| unsafe { std::slice::from_raw_parts(at, rank) });
        let shape = list(tensor.shape).or((rank == 0).then_some(&[]));
        let shape = shape.ok_or_else(|| invalid("the tensor's shape is null"))?;
        let layout = Layout::new(tensor.dtype, shape, list(tensor.strides))?;

        let first = (tensor.data.expose_provenance() as u64).wrapping_add(tensor.byte_offset);
        let lowest = DevicePtr(first.wrapping_add_signed(layout.extent.start));
        let keeper = Elsewhere(Some(Box::new(owned)));
        // SAFETY: the caller's promise, and the keeper has the tensor.
        let bytes = unsafe { device.adopt_memory(lowest, layout.byte_len(), keeper) }?;
        stream.claim((bytes.write(),))?;
        Ok(Self { bytes, layout, is_read_only })
    }
}
