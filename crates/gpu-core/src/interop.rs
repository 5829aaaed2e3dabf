//! Raw handles, both ways: lending the runtime's to another library, and using that library's.

use bytemuck::Pod;

use crate::allocator::Address;
use crate::contract::RawDevice;
use crate::driver::keeper as boxed;
use crate::memory::{Allocation, Origin, byte_len};
use crate::value::{RawEvent, RawKernel, RawModule, RawStream};
use crate::{Device, DevicePtr, Error, Event, Kernel, Module, Result, Stream, View};

/// Another library's handles. The runtime never destroys one. It drops the `keeper`, on a thread of
/// its own, once it has no handle left and its work has ended; that must not call into the device.
impl Device {
    /// Queues on another library's stream, such as a `CUstream` or a `hipStream_t`.
    ///
    /// # Safety
    /// It is a stream of this device and its context, and stays valid until `keeper` is dropped.
    pub unsafe fn adopt_stream(
        &self,
        raw: RawStream,
        keeper: impl Send + 'static,
    ) -> Result<Stream> {
        self.context().check()?;
        Ok(Stream::adopt(self, raw, boxed(keeper)))
    }

    /// Uses another library's memory. Its own work there is ordered with the runtime's only through
    /// a stream that both use, with [`Stream::claim`] or [`Stream::foreign`].
    ///
    /// # Safety
    /// The address starts `len` initialised elements of this device's memory, which stay valid until
    /// `keeper` is dropped. No other view or buffer of the runtime's has them, and nothing else uses
    /// them while work that conflicts with that is queued.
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

    /// Finds kernels and variables, by their exact symbols, in another library's module.
    ///
    /// # Safety
    /// It is a module of this device and its context, and stays loaded until `keeper` is dropped.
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
    /// The backend's handle, valid while the stream is. Work that is queued on it is not tracked:
    /// see [`foreign`](Self::foreign).
    pub fn as_raw(&self) -> Result<RawStream> {
        self.driver_timeline().map(|timeline| timeline.expose())
    }

    /// Makes later work wait for what another library's event stands for now.
    ///
    /// # Safety
    /// It is a live event of this device's backend.
    pub unsafe fn wait_raw(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the caller keeps the event alive, and `self` keeps the stream open.
        let wait = |raw: &dyn RawDevice, on| unsafe { raw.wait_event(on, event) };
        let timeline = self.driver_timeline()?;
        match self.is_captured_by_owner()? {
            true => timeline.submit(std::iter::empty(), wait).map(drop),
            false => timeline.submit_blocking(wait),
        }
    }

    /// Makes another library's event stand for the work queued so far.
    ///
    /// # Safety
    /// It is a live event of this device and its context, which no other thread is using.
    pub unsafe fn record_raw(&self, event: RawEvent) -> Result<()> {
        // SAFETY: the caller's promise, and the stream is open.
        let record = |raw: &dyn RawDevice, on| unsafe { raw.record_event(on, event) };
        self.is_captured_by_owner()?;
        self.driver_timeline()?.submit(std::iter::empty(), record).map(drop)
    }
}

impl Event {
    /// Lends the backend's event for another library to wait for, or `None` if it has passed.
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
