//! Notices a fork, which no GPU driver survives.

use gpu_core::{Error, ErrorKind, Result};

use crate::Vendor;

/// The process that initialised a driver. A forked child inherits the driver's state, but not its
/// threads or its mappings, so a call from there can hang or crash.
///
/// ```
/// use gpu_backend_kit::{Process, Vendor};
///
/// let process = Process::current(); // when the driver is initialised
/// process.check(&Vendor::new("Acme", "the Acme driver"))?; // before a device is opened
/// assert!(!process.is_forked());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Process(u32);

impl Process {
    /// The calling process.
    pub fn current() -> Self {
        Self(std::process::id())
    }

    /// Whether the caller is a forked child of this process. Asking costs a system call.
    pub fn is_forked(self) -> bool {
        std::process::id() != self.0
    }

    /// Checks that the caller may use the vendor's driver.
    ///
    /// # Errors
    /// [`Forked`](ErrorKind::Forked) in a forked child.
    pub fn check(self, vendor: &Vendor) -> Result<()> {
        if !self.is_forked() {
            return Ok(());
        }
        let driver = vendor.driver();
        let message = format!("{driver} was initialised before a fork, so the child cannot use it");
        Err(Error::new(ErrorKind::Forked, message)
            .with_remedy("fork before the first GPU call, or start the child with exec"))
    }
}
