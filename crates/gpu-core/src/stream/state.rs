//! What libraries keep for each stream, such as a handle and a workspace.

use std::any::{Any, TypeId};

use crate::driver::process;
use crate::module::GrowMap;
use crate::order::{Frees, Release};
use crate::{Device, Result, Stream};

pub(super) type States = GrowMap<TypeId, Box<dyn Any + Send + Sync>>;

/// What a retired value counts as among the releases that wait for an idle device. Without that,
/// a device that is never idle would gather them without end.
const NOMINAL_BYTES: usize = 64 << 10;

/// Library state.
impl Stream {
    /// This stream's value of the type `T`, which `make` creates on first use. It is the place for
    /// a library's handle and workspace, such as cuDNN's, which two streams must not share.
    ///
    /// Clones of the stream share the value. When the last is dropped, the value is
    /// [retired](Device::retire), so its `Drop` can destroy the handle. It must therefore not hold
    /// a clone of the stream, and `make` must not ask for the same type.
    ///
    /// # Errors
    /// The error of `make`, after which the next call tries again.
    ///
    /// ```
    /// struct Workspace(gpu_core::View<u8>);
    ///
    /// let stream = gpu_host::new_device()?.stream()?;
    /// let workspace = || stream.state(|| Ok(Workspace(stream.alloc(4096)?.into_view())));
    /// assert_eq!(workspace()?.0.address(), workspace()?.0.address());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cublasSetStream", alias = "cudnnSetStream")]
    pub fn state<T: Send + Sync + 'static>(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        self.context().check()?;
        let (states, key) = (self.0.states.get_or_init(Box::default), TypeId::of::<T>());
        let value = match states.get(&key) {
            Some(value) => value,
            None => states.get_or_make(key, || Ok(Box::new(make()?)))?,
        };
        Ok(value.downcast_ref().unwrap_or_else(|| unreachable!("a value's key is its type")))
    }
}

impl Device {
    /// Drops `value` on a background thread, with this device current, once all the work that is
    /// enqueued so far has finished. It is for another library's handle, whose destruction can wait
    /// for the whole device, so it is also put off until the device is idle.
    ///
    /// The call never waits, and can be made from any `Drop`. The value's own `Drop` may call its
    /// library and drop the runtime's handles, and nothing else, as a callback may. In a forked
    /// child and at exit the value is leaked.
    ///
    /// ```
    /// let (handle, dropped) = std::sync::mpsc::channel::<()>();
    /// gpu_host::new_device()?.retire(handle);
    /// assert!(dropped.recv().is_err());
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    pub fn retire(&self, value: impl Send + 'static) {
        let context = self.context();
        if context.is_forked() {
            return std::mem::forget(value);
        }
        let kind = Release::stalling(Frees::Other, NOMINAL_BYTES);
        context.release_after(context.queued_work(), kind, move |raw| {
            let mut value = Some(value);
            let mut release =
                || process::as_callback(|| _ = crate::unwind::contain(|| drop(value.take())));
            // SAFETY: the reclaimer may call the driver, and the closure does not unwind.
            let outcome = unsafe { raw.with_current(&mut release) };
            // If the device could not be made current, its library must not be called.
            std::mem::forget(value);
            outcome
        });
    }
}
