//! Device attributes, pointer queries and peer access.

use std::sync::Arc;

use crate::allocator::Space;
use crate::{Attribute, BankWidth, Device, DevicePtr, Error, ErrorKind, PointerInfo, Result};

/// Attributes, addresses and peers. What a device lacks is an
/// [`Unsupported`](crate::ErrorKind::Unsupported) error.
impl Device {
    /// Queries an attribute of the device.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if the device has no such attribute.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert_eq!(device.attribute(gpu_core::Attribute::ConcurrentKernels)?, 1);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuDeviceGetAttribute", alias = "hipDeviceGetAttribute")]
    pub fn attribute(&self, attribute: Attribute) -> Result<u64> {
        // SAFETY: `call` checks all that the method asks.
        self.context().call(|raw| unsafe { raw.attribute(attribute) })
    }

    /// Describes the memory at any address, or returns `None` if the driver does not know it.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if the backend cannot tell.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let stream = device.stream()?;
    /// let buffer = stream.alloc::<u8>(16)?;
    /// let info = device.pointer_info(buffer.address())?;
    /// assert_eq!(info.map(|info| info.kind), Some(gpu_core::MemoryKind::Device));
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuPointerGetAttribute", alias = "hipPointerGetAttributes")]
    pub fn pointer_info(&self, address: DevicePtr) -> Result<Option<PointerInfo>> {
        // SAFETY: `call` checks all that the method asks.
        self.context().call(|raw| unsafe { raw.pointer_info(address) })
    }

    /// The width of shared-memory banks.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if the backend cannot tell.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert_eq!(device.bank_width()?, gpu_core::BankWidth::Four);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuCtxGetSharedMemConfig")]
    pub fn bank_width(&self) -> Result<BankWidth> {
        // SAFETY: `call` checks all that the method asks.
        self.context().call(|raw| unsafe { raw.bank_width() })
    }

    /// Requests a width of shared-memory banks. Most devices have one width, and ignore the
    /// request.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if the backend has no such setting.
    #[doc(alias = "cuCtxSetSharedMemConfig")]
    pub fn set_bank_width(&self, width: BankWidth) -> Result<()> {
        // SAFETY: `call` checks all that the method asks.
        self.context().call(|raw| unsafe { raw.set_bank_width(width) })
    }

    /// Tells whether this device's kernels can be given access to `peer`'s buffers.
    ///
    /// # Errors
    /// The driver's error.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// assert!(device.can_access_peer(&device)?);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuDeviceCanAccessPeer", alias = "hipDeviceCanAccessPeer")]
    pub fn can_access_peer(&self, peer: &Self) -> Result<bool> {
        peer.context().check()?;
        self.context().call(|raw| {
            if self == peer || !self.context().is_related(peer.context()) {
                return Ok(self == peer);
            }
            // SAFETY: it is another, related device.
            unsafe { raw.can_access_peer(peer.context().raw()) }
        })
    }

    /// Lets this device's kernels take `peer`'s buffers as arguments. Copies need no such step.
    ///
    /// # Errors
    /// [`Unsupported`](ErrorKind::Unsupported) if [`can_access_peer`](Self::can_access_peer) is
    /// false.
    ///
    /// ```
    /// # let device = gpu_host::new_device()?;
    /// # let peer = gpu_host::new_device()?;
    /// if device.can_access_peer(&peer)? {
    ///     device.enable_peer_access(&peer)?;
    /// }
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(alias = "cuCtxEnablePeerAccess", alias = "hipDeviceEnablePeerAccess")]
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        if !self.can_access_peer(peer)? {
            let what = format!("access from {} to {}", self.info(), peer.info());
            return Err(self.context().note(Error::unsupported(what)));
        }
        if self != peer && !self.has_peer(peer) {
            // SAFETY: it is another, related device.
            self.context().call(|raw| unsafe { raw.enable_peer_access(peer.context().raw()) })?;
            peer.cache(Space::Device).allow_peer(self.context())?;
            self.shared.peers.lock().push(Arc::downgrade(&peer.shared));
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn wrong_device(&self, what: &str, owner: &Self) -> Error {
        let (owner, own) = (owner.info(), self.info());
        let another = if owner.to_string() == own.to_string() { "another " } else { "" };
        let message = format!("{what} of {another}{owner} was used on a stream of {own}");
        Error::new(ErrorKind::WrongDevice, message)
            .with_remedy("use a stream of that device, or bring the data over with `Stream::copy`")
    }

    pub(crate) fn has_peer(&self, peer: &Self) -> bool {
        self.shared.peers.lock().iter().any(|known| known.as_ptr() == Arc::as_ptr(&peer.shared))
    }
}
