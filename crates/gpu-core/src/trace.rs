//! Listeners, which see the runtime's operations as they are called. `gpu-trace` has three.

use std::fmt;
use std::sync::Arc;

use crate::instrument::{self, Hook};
pub use crate::instrument::{Ending, Work};
use crate::{DeviceInfo, Stream};

/// Observes every operation of every device. It is called on the thread that makes the call, with
/// no lock held. Operations that a listener makes itself are not reported.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// use std::sync::{Arc, Mutex};
///
/// use gpu_core::trace::{self, Ending, Listener, Operation};
///
/// #[derive(Default)]
/// struct Names(Mutex<Vec<String>>);
///
/// impl Listener for Names {
///     fn begin(&self, operation: &Operation<'_>) -> Option<Ending> {
///         self.0.lock().unwrap().push(operation.work.name().into());
///         None
///     }
/// }
///
/// let names = Arc::new(Names::default());
/// let _registration = trace::listen(names.clone());
/// stream.zeros::<u8>(16)?;
/// assert_eq!(*names.0.lock().unwrap(), ["allocate", "fill"]);
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Listener: Send + Sync + 'static {
    /// Called when an operation begins. It can return a closure to be called when the call returns.
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending>;
}

/// One call into the runtime, as a [`Listener`] sees it.
///
/// ```
/// # let stream = gpu_host::new_device()?.stream()?;
/// # use gpu_core::trace::{self, Ending, Listener, Operation};
/// struct Print;
///
/// impl Listener for Print {
///     fn begin(&self, operation: &Operation<'_>) -> Option<Ending> {
///         println!("{} on {}", operation.work, operation.device);
///         None
///     }
/// }
/// # let _registration = trace::listen(std::sync::Arc::new(Print));
/// # stream.synchronize()?;
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operation<'a> {
    /// What it does.
    pub work: Work<'a>,
    /// Where.
    pub device: &'a DeviceInfo,
    /// The stream that it was called on. A [`timer`](Stream::timer) there gives its time on the device.
    pub stream: Option<&'a Stream>,
}

/// Keeps a listener registered until it is dropped. Operations that have begun by then still call
/// their [`Ending`].
///
/// ```
/// # use gpu_core::trace::{self, Ending, Listener, Operation};
/// # struct Quiet;
/// # impl Listener for Quiet { fn begin(&self, _: &Operation<'_>) -> Option<Ending> { None } }
/// let listener = std::sync::Arc::new(Quiet);
/// let registration = trace::listen(listener.clone());
/// drop(registration);
/// assert_eq!(std::sync::Arc::strong_count(&listener), 1);
/// ```
#[must_use = "dropping it removes the listener"]
pub struct Registration(Hook);

/// Registers a listener. While there is none, tracing costs an operation one atomic load.
pub fn listen(listener: Arc<dyn Listener>) -> Registration {
    let hook: Hook = Arc::new(move |work, device, stream| {
        let stream = stream.and_then(|stream| stream.downcast_ref());
        listener.begin(&Operation { work, device, stream })
    });
    instrument::add_hook(Arc::clone(&hook));
    Registration(hook)
}

impl Drop for Registration {
    fn drop(&mut self) {
        instrument::remove_hook(&self.0);
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Registration")
    }
}
