//! Checks and descriptions that are the same on every vendor's devices.

use std::any::Any;

use gpu_core::backend::{RawDevice, RawLaunch};
use gpu_core::{Error, ErrorKind, Result};

/// Checks a device's ordinal against the number of devices, and converts it to a driver's `int`.
///
/// ```
/// use gpu_backend_kit::checked_ordinal;
///
/// assert_eq!(checked_ordinal("acme", 1, 2)?, 1);
/// let error = checked_ordinal("acme", 2, 2).unwrap_err();
/// assert_eq!(error.message(), "there is no acme:2: the last is acme:1");
/// # Ok::<(), gpu_core::Error>(())
/// ```
///
/// # Errors
/// [`InvalidArgument`](ErrorKind::InvalidArgument) unless `ordinal` is below `count`.
pub fn checked_ordinal(backend: &str, ordinal: usize, count: usize) -> Result<i32> {
    i32::try_from(ordinal).ok().filter(|_| ordinal < count).ok_or_else(|| {
        let last = count.saturating_sub(1);
        Error::new(
            ErrorKind::InvalidArgument,
            format!("there is no {backend}:{ordinal}: the last is {backend}:{last}"),
        )
    })
}

/// Downcasts `other` to the backend's own device type, for a peer copy or peer access. `driver`
/// returns a device's loaded driver, and the two are compared by address.
///
/// # Errors
/// [`WrongDevice`](ErrorKind::WrongDevice) if `other` belongs to another backend, or to another
/// copy of the driver.
pub fn downcast_peer<'a, D: RawDevice, Driver>(
    device: &D,
    other: &'a dyn RawDevice,
    driver: impl Fn(&D) -> &Driver,
) -> Result<&'a D> {
    (other as &dyn Any)
        .downcast_ref::<D>()
        .filter(|other| std::ptr::eq(driver(device), driver(other)))
        .ok_or_else(|| {
            let message = format!("{} and {} have different drivers", device.info(), other.info());
            Error::new(ErrorKind::WrongDevice, message)
        })
}

/// Describes a launch by its shape, as the action for
/// [`ResultCode::to_error`](crate::ResultCode::to_error).
pub fn describe_launch(RawLaunch { grid, block, shared_memory, .. }: &RawLaunch<'_>) -> String {
    format!(
        "launch {grid:?} blocks of {block:?} threads with {shared_memory} bytes of dynamic shared \
         memory"
    )
}
