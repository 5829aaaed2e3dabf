//! Listeners, which see the runtime's operations as they are called. `gpu-trace` has three.

use std::fmt;
use std::sync::Arc;

use crate::instrument::{self, Hook};
pub use crate::instrument::{Ending, Work};
use crate::{DeviceInfo, Stream};

/// Sees every operation of every device, on the thread that calls it and under no lock. What it does
/// itself is not reported.
pub trait Listener: Send + Sync + 'static {
    /// An operation begins.
    fn begin(&self, operation: &Operation<'_>) -> Option<Ending>;
}

/// One call into the runtime.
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

/// Keeps a listener registered until it is dropped. Operations that have begun still end.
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
