//! Giving a tensor to another library.

use std::ptr::NonNull;

use gpu_core::backend::RawStream;
use gpu_core::{Result, Stream};

use crate::ffi::{CPU, CUDA, DLDevice, DLTensor};
use crate::{Managed, Tensor, invalid};

#[repr(C)]
struct Export<M> {
    managed: M,
    tensor: Tensor,
    consumer: Option<Stream>,
}

impl Tensor {
    /// Hands the tensor to another library, the consumer, which must call its deleter exactly once.
    ///
    /// `stream` is the argument that the consumer passed to `__dlpack__`. That stream is made to
    /// wait for the work already enqueued on the tensor. After the deleter is called, the memory is
    /// reused only once that stream has finished what it had enqueued by then. With -1, the
    /// consumer takes care of both. On the CPU, this call waits for the work instead.
    ///
    /// # Errors
    /// `InvalidArgument` if DLPack does not allow that `stream` for the device, and `Unsupported`
    /// for another backend's device or for a read-only tensor in the unversioned form.
    ///
    /// # Safety
    /// `stream` names a stream of the tensor's device. That stream stays valid until the deleter
    /// has been called and the work enqueued before that has finished. The consumer's accesses to
    /// the memory do not race with work that is later enqueued on it through this runtime.
    #[doc(alias("__dlpack__", "to_dlpack"))]
    pub unsafe fn export<M: Managed>(mut self, stream: Option<i64>) -> Result<NonNull<M>> {
        let (device, dl_device) = (self.bytes.device().clone(), DLDevice::of(self.bytes.device())?);
        let handle = match (dl_device.device_type, stream) {
            (CPU, None | Some(-1)) => {
                let own = device.stream()?;
                own.claim((self.bytes.write(),)).and_then(|()| own.synchronize())?;
                None
            }
            (_, Some(-1)) => None,
            (CUDA, None | Some(1)) => Some(1),
            (CPU, _) | (_, Some(..=-2 | 1 | 2)) | (CUDA, Some(0)) => {
                return Err(invalid(format!(
                    "{stream:?} is no stream that {} takes",
                    device.info()
                )));
            }
            (_, handle) => Some(handle.unwrap_or(0) as usize),
        };
        // SAFETY: the caller guarantees that the handle is a stream of this device, and that it
        // outlives the tensor's deleter and the work before it.
        let consumer =
            handle.map(|raw| unsafe { device.adopt_stream(RawStream(raw), ()) }).transpose()?;
        consumer.iter().try_for_each(|consumer| consumer.claim((self.bytes.write(),)))?;

        let dl_tensor = DLTensor {
            data: std::ptr::with_exposed_provenance_mut(self.address().0 as usize),
            device: dl_device,
            ndim: self
                .shape()
                .len()
                .try_into()
                .map_err(|_| invalid("the tensor has too many axes"))?,
            dtype: self.dtype(),
            shape: self.layout.shape.as_mut_ptr(),
            strides: self.layout.strides.as_mut_ptr(),
            byte_offset: 0,
        };
        let managed = M::new(dl_tensor, self.is_read_only, delete::<M>)?;
        Ok(NonNull::from(Box::leak(Box::new(Export { managed, tensor: self, consumer }))).cast())
    }
}

unsafe extern "C" fn delete<M: Managed>(managed: *mut M) {
    if managed.is_null() {
        return;
    }
    // SAFETY: `managed` is the first field of the `#[repr(C)]` struct that `export` boxed, and
    // DLPack allows only one call of the deleter.
    let Export { tensor, consumer, .. } = *unsafe { Box::from_raw(managed.cast::<Export<M>>()) };
    // If the consumer's pending work cannot be recorded, the memory is leaked so that it is never
    // reused.
    if consumer.is_some_and(|consumer| consumer.claim((tensor.bytes.write(),)).is_err()) {
        std::mem::forget(tensor);
    }
}
