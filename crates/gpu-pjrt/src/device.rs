//! One device of a plug-in, which is also the queue that its runs go to.

use std::fmt;
use std::sync::Arc;

use gpu_core::{Allocator, Error, ErrorKind, Result};
use gpu_exec::{ArrayShape, Queue};
use pjrt_sys::{PJRT_Client, PJRT_Device};

use crate::calls::{Calls, args, text};
use crate::handle::Permanent;
use crate::{Buffer, Plugin};

/// One device of a [`Plugin`]. It is also the queue that programs run on.
///
/// It displays as its platform and ordinal, such as `cuda:0`.
///
/// ```ignore,standalone_crate
/// # let path = std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap();
/// # let device = unsafe { gpu_pjrt::Plugin::load(path, &[])? }.device(0)?;
/// assert_eq!(device.to_string(), format!("{}:0", device.plugin().platform()));
/// println!("{} has the id {}", device.kind(), device.id());
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[doc(alias = "PJRT_Device")]
#[derive(Clone, Copy)]
pub struct Device {
    pub(crate) plugin: Plugin,
    pub(crate) description: &'static Description,
}

pub(crate) struct Description {
    raw: Permanent<PJRT_Device>,
    ordinal: usize,
    id: i32,
    kind: String,
}

impl Description {
    /// # Safety
    /// `device` belongs to a client of this plug-in that is never destroyed.
    pub(crate) unsafe fn new(
        calls: &Calls,
        device: *mut PJRT_Device,
        ordinal: usize,
    ) -> Result<Self> {
        const WHAT: &str = "describe a device";
        // SAFETY: the caller guarantees that the device is never destroyed, and the device owns its
        // description and the description's strings.
        unsafe {
            let device_description = calls
                .call(WHAT, args!(PJRT_Device_GetDescription_Args { device }))?
                .device_description;
            let id =
                calls.call(WHAT, args!(PJRT_DeviceDescription_Id_Args { device_description }))?;
            let kind =
                calls.call(WHAT, args!(PJRT_DeviceDescription_Kind_Args { device_description }))?;
            let kind = text(kind.device_kind, kind.device_kind_size);
            Ok(Self { raw: Permanent(device), ordinal, id: id.id, kind })
        }
    }
}

/// The statistics of a plug-in's allocator for one device, in bytes.
///
/// ```ignore,standalone_crate
/// # let path = std::env::var_os("STREAMEXEC_TEST_PLUGIN").unwrap();
/// # let device = unsafe { gpu_pjrt::Plugin::load(path, &[])? }.device(0)?;
/// match device.memory_use() {
///     Ok(memory) => println!("{} bytes in use, of {:?}", memory.in_use, memory.limit),
///     Err(error) => assert_eq!(error.kind(), gpu_core::ErrorKind::Unsupported),
/// }
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// What is allocated now.
    pub in_use: u64,
    /// The most that has been allocated at once.
    pub peak: Option<u64>,
    /// The most that can be allocated.
    pub limit: Option<u64>,
}

impl Device {
    /// The plug-in that it belongs to.
    pub fn plugin(&self) -> Plugin {
        self.plugin
    }

    /// The plug-in's number for it, which is unique among the hosts of a job.
    pub fn id(&self) -> i32 {
        self.description.id
    }

    /// Its model, such as `NVIDIA H100 80GB HBM3`.
    pub fn kind(&self) -> &str {
        &self.description.kind
    }

    /// How much of its memory is in use.
    ///
    /// # Errors
    /// [`ErrorKind::Unsupported`] if the plug-in keeps no statistics.
    #[doc(alias = "PJRT_Device_MemoryStats")]
    pub fn memory_use(&self) -> Result<MemoryUse> {
        let args = args!(PJRT_Device_MemoryStats_Args { device: self.raw() });
        // SAFETY: a device is never destroyed, and the routine takes no other pointer.
        let found = unsafe { self.calls().call("read the use of memory", args) };
        let found = found.map_err(|error| error.on_device(self))?;
        let bytes = |count: i64| u64::try_from(count).unwrap_or_default();
        Ok(MemoryUse {
            in_use: bytes(found.bytes_in_use),
            peak: found.peak_bytes_in_use_is_set.then(|| bytes(found.peak_bytes_in_use)),
            limit: found.bytes_limit_is_set.then(|| bytes(found.bytes_limit)),
        })
    }

    pub(crate) fn calls(&self) -> &'static Calls {
        self.plugin.0.calls
    }

    pub(crate) fn client(&self) -> *mut PJRT_Client {
        self.plugin.0.raw.0
    }

    pub(crate) fn raw(&self) -> *mut PJRT_Device {
        self.description.raw.0
    }

    /// Fails unless `owner` is this device. `what` names the owned thing for the error, as in "a
    /// buffer".
    pub(crate) fn expect_own(&self, what: &str, owner: Self) -> Result<()> {
        if *self == owner {
            return Ok(());
        }
        let other = if self.client() == owner.client() { "" } else { " of another plug-in" };
        let message = format!("{what} of {owner} was given to {self}{other}");
        Err(Error::new(ErrorKind::WrongDevice, message))
    }
}

/// The plug-in allocates a run's outputs, and copies a borrowed input that the program overwrites.
impl Queue for Device {
    type Buffer = Buffer;

    fn admit(&self, buffer: &Buffer) -> Result<()> {
        self.expect_own("a buffer", buffer.device())
    }

    fn allocate(
        &self,
        _: &ArrayShape,
        _: usize,
        _: Option<&Arc<dyn Allocator>>,
    ) -> Result<Option<Buffer>> {
        Ok(None)
    }

    fn duplicate(&self, _: &Buffer, _: Option<&Arc<dyn Allocator>>) -> Result<Option<Buffer>> {
        Ok(None)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.description, other.description)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.plugin.platform(), self.description.ordinal)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self}, {})", self.kind())
    }
}
