//! Raw handles, both ways: lending the runtime's to another library, and using that library's.

use bytemuck::Pod;

use crate::allocator::Address;
use crate::contract::RawDevice;
use crate::driver::keeper as boxed;
use crate::memory::{Allocation, Origin, byte_len};
use crate::value::{RawEvent, RawKernel, RawModule, RawStream};
use crate::{Device, DevicePtr, Error, Event, Kernel, Module, Result, Stream, View};

/// Adopting another library's handles. The runtime never destroys one. Each method takes a `keeper`,
/// which is whatever owns the handle. The runtime drops it on a background thread once the handle
/// is no longer in use, and that drop must not call into the device.
impl Device {
    /// Wraps another library's stream, such as a `CUstream` or a `hipStream_t`, so that the runtime
    /// can enqueue on it.
    ///
    /// # Errors
    /// Only [those of an unusable device](Device#errors-from-any-call).
    ///
    /// # Safety
    /// `raw` is a stream of this device and its context, and stays valid until `keeper` is dropped.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let theirs = device.stream()?;
    /// // SAFETY: `theirs` owns the handle, and is the keeper.
    /// let stream = unsafe { device.adopt_stream(theirs.as_raw()?, theirs) }?;
    /// assert_eq!(stream.download(&stream.zeros::<u8>(2)?)?, [0, 0]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "ExternalStream")]
    pub unsafe fn adopt_stream(
        &self,
        raw: RawStream,
        keeper: impl Send + 'static,
    ) -> Result<Stream> {
        self.context().check()?;
        Ok(Stream::adopt(self, raw, boxed(keeper)))
    }

    /// Wraps another library's device memory as a [`View`]. That library's own work on it is
    /// ordered with the runtime's only through a stream that both use, with [`Stream::claim`] or
    /// [`Stream::foreign`].
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the address is null or misaligned.
    ///
    /// # Safety
    /// The address starts `len` initialised elements of this device's memory, which stay valid
    /// until `keeper` is dropped. No other view or buffer that the runtime uses covers them, and no
    /// other code accesses them while conflicting work is enqueued.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// # let theirs = stream.upload(&[1u32, 2])?;
    /// # stream.synchronize()?;
    /// // SAFETY: `theirs` owns the two elements, has no pending work, and is only kept from here on.
    /// let view = unsafe { device.adopt_memory::<u32>(theirs.address(), 2, theirs) }?;
    /// assert_eq!(stream.download(&view)?, [1, 2]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "from_raw_parts")]
    pub unsafe fn adopt_memory<T: Pod>(
        &self,
        address: DevicePtr,
        len: usize,
        keeper: impl Send + 'static,
    ) -> Result<View<T>> {
        self.context().check()?;
        if byte_len::<T>(len)? > 0 && address == DevicePtr::NULL
            || !address.0.is_multiple_of(align_of::<T>() as u64)
        {
            let name = std::any::type_name::<T>();
            return Err(Error::invalid(format!("{address:?} is not the address of `{name}`s")));
        }
        let origin = Origin::Adopted(boxed(keeper));
        Ok(View::new(
            Allocation::new(self, Address::Device(address), byte_len::<T>(len)?, origin),
            0,
            len,
        ))
    }

    /// Wraps another library's module, such as a `CUmodule`. Its kernels and variables are found
    /// only by their exact symbols.
    ///
    /// # Errors
    /// Only [those of an unusable device](Device#errors-from-any-call).
    ///
    /// # Safety
    /// `raw` is a module of this device and its context, and stays loaded until `keeper` is
    /// dropped.
    pub unsafe fn adopt_module(
        &self,
        raw: RawModule,
        keeper: impl Send + 'static,
    ) -> Result<Module> {
        self.context().check()?;
        Ok(Module::adopt(self, raw, boxed(keeper)))
    }
}

/// Raw handles.
impl Stream {
    /// The driver's handle, such as a `CUstream`, which is valid as long as the stream is. The
    /// runtime does not track work that is enqueued on it directly; [`foreign`](Self::foreign)
    /// does.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) for the stream of [`Device::capture`], which
    /// has no handle.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let handle: *mut std::ffi::c_void = stream.as_raw()?.as_ptr();
    /// assert!(!handle.is_null());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cu_stream")]
    pub fn as_raw(&self) -> Result<RawStream> {
        self.expose()
    }

    /// Makes later work on this stream wait for another library's event, as it was last recorded.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// `event` is a live event of this device's backend.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let event = device.stream()?.record()?;
    /// // SAFETY: `with_raw` keeps the event alive during the call.
    /// event.with_raw(|raw| raw.map_or(Ok(()), |raw| unsafe { stream.wait_raw(raw) }))??;
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub unsafe fn wait_raw(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the caller keeps the event alive, and `self` keeps the stream open.
        let wait = |raw: &dyn RawDevice, on| unsafe { raw.wait_event(on, event) };
        let timeline = self.driver_timeline()?;
        match self.is_captured_by_owner()? {
            true => timeline.submit(std::iter::empty(), wait).map(drop),
            false => timeline.submit_blocking(wait),
        }
    }

    /// Records another library's event after the work enqueued so far.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// # Safety
    /// `event` is a live event of this device and its context, and no other thread is using it.
    pub unsafe fn record_raw(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the event is live and no other thread uses it, and `self` keeps the stream open.
        let record = |raw: &dyn RawDevice, on| unsafe { raw.record_event(on, event) };
        self.is_captured_by_owner()?;
        self.driver_timeline()?.submit(std::iter::empty(), record).map(drop)
    }
}

impl Event {
    /// Passes the driver's handle to `call`, so that another library can wait for it. It passes
    /// `None` if the event is known to have completed. [`Stream::wait_raw`] has an example.
    ///
    /// # Errors
    /// The driver's error.
    pub fn with_raw<T>(&self, call: impl FnOnce(Option<RawEvent>) -> T) -> Result<T> {
        let event = self.0.as_ref().map(|point| point.event()).transpose()?.flatten();
        Ok(call(event.as_ref().map(|event| event.raw())))
    }
}

impl Kernel {
    /// The backend's handle, such as a `CUfunction`. It is valid while the kernel is.
    pub fn as_raw(&self) -> RawKernel {
        self.raw()
    }
}
