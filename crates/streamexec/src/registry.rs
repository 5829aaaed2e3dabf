//! The backends of this process.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use gpu_core::{Backend, Error, ErrorKind, Result};

/// The name of the CPU's backend.
pub(crate) const HOST: &str = "host";

/// The backends that have a feature of the same name, whether it is on or not.
pub(crate) const BUILT_IN: [&str; 3] = ["cuda", "hip", HOST];

/// A backend's name is stored beside it, so that no backend's code has to run under the lock.
type Entry = (String, Arc<dyn Backend>);

static BACKENDS: LazyLock<Mutex<Vec<Entry>>> = LazyLock::new(|| {
    let built_in: [Arc<dyn Backend>; _] = [
        #[cfg(feature = "cuda")]
        Arc::new(gpu_cuda::CudaBackend::new()),
        #[cfg(feature = "hip")]
        Arc::new(gpu_hip::HipBackend::new()),
        #[cfg(feature = "host")]
        Arc::new(gpu_host::HostBackend::new()),
    ];
    Mutex::new(built_in.map(|backend| (backend.name().to_owned(), backend)).into())
});

fn lock() -> MutexGuard<'static, Vec<Entry>> {
    BACKENDS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every backend, in the order of preference: CUDA, HIP, those that were registered, and the CPU.
///
/// Listing them loads no driver. Each backend reports its own reason for having no device, so one
/// vendor's failure does not hide another's devices.
///
/// ```
/// for backend in streamexec::backends() {
///     match backend.device_count() {
///         Ok(count) => println!("{}: {count}", backend.name()),
///         Err(reason) => println!("{}: {reason}", backend.name()),
///     }
/// }
/// ```
pub fn backends() -> Vec<Arc<dyn Backend>> {
    lock().iter().map(|(_, backend)| Arc::clone(backend)).collect()
}

/// Adds a backend for the rest of the process.
///
/// [`device`](crate::device) then knows its name, and [`default_device`](crate::default_device)
/// tries it after the built-in GPUs and before the CPU.
///
/// # Errors
/// [`InvalidArgument`](ErrorKind::InvalidArgument) if another backend has the name, or if the name
/// is not made of lower-case ASCII letters, digits, `-` and `_`.
pub fn register_backend(backend: Arc<dyn Backend>) -> Result<()> {
    let name = backend.name().to_owned();
    let refusal = |cause: &str| {
        let message = format!("cannot register the backend {name:?}: {cause}");
        Err(Error::new(ErrorKind::InvalidArgument, message))
    };
    if name.is_empty() || !name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_')) {
        return refusal("a name is made of lower-case ASCII letters, digits, `-` and `_`");
    }
    let mut backends = lock();
    if backends.iter().any(|(taken, _)| *taken == name) {
        return refusal("another has that name");
    }
    let place = backends.iter().position(|(name, _)| name == HOST).unwrap_or(backends.len());
    backends.insert(place, (name, backend));
    Ok(())
}
