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
    /// Gives the tensor to a consumer, which calls its deleter once.
    ///
    /// `stream` is the consumer's argument to `__dlpack__`. That stream waits for the work queued on
    /// the tensor, and the memory is not reused before what the consumer has queued there by the time
    /// of the deleter. With -1 the consumer sees to both. On the CPU this call waits.
    ///
    /// # Safety
    /// `stream` names a stream of the tensor's device, which lasts until its work has ended after the
    /// deleter. The consumer's uses of the memory do not conflict with work that is queued here later.
    pub unsafe fn export<M: Managed>(mut self, stream: Option<i64>) -> Result<NonNull<M>> {
        let (device, place) = (self.bytes.device().clone(), DLDevice::of(self.bytes.device())?);
        let handle = match (place.device_type, stream) {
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
        // SAFETY: the caller's promise.
        let consumer =
            handle.map(|raw| unsafe { device.adopt_stream(RawStream(raw), ()) }).transpose()?;
        consumer.iter().try_for_each(|consumer| consumer.claim((self.bytes.write(),)))?;

        let described = DLTensor {
            data: std::ptr::with_exposed_provenance_mut(self.address().0 as usize),
            device: place,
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
        let managed = M::new(described, self.is_read_only, delete::<M>)?;
        Ok(NonNull::from(Box::leak(Box::new(Export { managed, tensor: self, consumer }))).cast())
    }
}

unsafe extern "C" fn delete<M: Managed>(managed: *mut M) {
    if managed.is_null() {
        return;
    }
    // SAFETY: it is the first field of what `export` has boxed, and is deleted once.
    let Export { tensor, consumer, .. } = *unsafe { Box::from_raw(managed.cast::<Export<M>>()) };
    // Where the consumer's work cannot be noted, the memory must never be reused.
    if consumer.is_some_and(|consumer| consumer.claim((tensor.bytes.write(),)).is_err()) {
        std::mem::forget(tensor);
    }
}
