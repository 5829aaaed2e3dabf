//! Device memory, which is the process's own, and the work that moves it.

mod heap;
#[cfg(any(unix, windows))]
#[cfg_attr(windows, path = "windows_pages.rs")]
mod pages;
mod transfer;

pub(crate) use heap::Heap;
#[cfg(any(unix, windows))]
pub(crate) use pages::Pages;
#[cfg(target_os = "linux")]
pub(crate) use pages::last_error;
pub(crate) use transfer::{Fill, Transfer};

use gpu_core::DevicePtr;

pub(crate) fn address_of<T>(pointer: *const T) -> DevicePtr {
    DevicePtr(pointer.expose_provenance() as u64)
}

pub(crate) fn pointer_to(address: DevicePtr) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address.0 as usize)
}
