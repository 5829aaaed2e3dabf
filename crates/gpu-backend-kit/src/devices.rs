//! Checks and descriptions that are the same on every vendor's devices.

use std::any::Any;

use gpu_core::backend::{RawDevice, RawLaunch};
use gpu_core::{Error, ErrorKind, Result};

/// `ordinal` as drivers take it, if it is among `count` devices.
pub fn checked_ordinal(backend: &str, ordinal: usize, count: usize) -> Result<i32> {
    i32::try_from(ordinal).ok().filter(|_| ordinal < count).ok_or_else(|| {
        let last = count.saturating_sub(1);
        Error::new(
            ErrorKind::InvalidArgument,
            format!("there is no {backend}:{ordinal}: the last is {backend}:{last}"),
        )
    })
}

/// `other`, if it is of the same type as `device` and has the same driver.
pub fn sibling<'a, D: RawDevice, Driver>(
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

/// What a refused launch tried to do.
pub fn describe_launch(RawLaunch { grid, block, shared_memory, .. }: &RawLaunch<'_>) -> String {
    format!(
        "launch {grid:?} blocks of {block:?} threads with {shared_memory} bytes of dynamic shared \
         memory"
    )
}
