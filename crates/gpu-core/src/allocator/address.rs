//! Where memory is.

use std::ptr::NonNull;

use crate::value::{DevicePtr, Place, RawPinned};

/// Where some memory is, for kernels and for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Device(DevicePtr),
    Pinned(RawPinned),
}

impl Address {
    #[inline]
    pub(crate) fn offset(self, bytes: usize) -> Self {
        match self {
            Self::Device(address) => Self::Device(address.offset(bytes)),
            Self::Pinned(memory) => Self::Pinned(memory.offset(bytes)),
        }
    }

    #[inline]
    pub(crate) fn on_device(self) -> DevicePtr {
        match self {
            Self::Device(address) | Self::Pinned(RawPinned { device: address, .. }) => address,
        }
    }

    #[inline]
    pub(crate) fn on_host(self) -> Option<NonNull<u8>> {
        match self {
            Self::Device(_) => None,
            Self::Pinned(memory) => Some(memory.host),
        }
    }

    #[inline]
    pub(crate) fn space(self) -> Space {
        match self {
            Self::Device(_) => Space::Device,
            Self::Pinned(_) => Space::Pinned,
        }
    }

    #[inline]
    pub(crate) fn place(self) -> Place {
        match self {
            Self::Device(address) => Place::Device(address),
            Self::Pinned(memory) => Place::Host(memory.host.as_ptr()),
        }
    }
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Device,
    Pinned,
}
