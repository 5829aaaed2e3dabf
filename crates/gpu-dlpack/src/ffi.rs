//! The structs of DLPack 1, under its own names.

#![allow(missing_docs, reason = "DLPack's specification describes each field")]

use std::ffi::c_void;

use gpu_core::{Device, Error, Result};

/// An element type: its class, its bits, and how many of them make a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl DataType {
    pub const fn int(bits: u8) -> Self {
        Self { code: 0, bits, lanes: 1 }
    }

    pub const fn uint(bits: u8) -> Self {
        Self { code: 1, bits, lanes: 1 }
    }

    pub const fn float(bits: u8) -> Self {
        Self { code: 2, bits, lanes: 1 }
    }

    pub const BFLOAT16: Self = Self { code: 4, bits: 16, lanes: 1 };
    pub const BOOL: Self = Self { code: 6, bits: 8, lanes: 1 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLDevice {
    pub device_type: i32,
    pub device_id: i32,
}

pub(crate) const CPU: i32 = 1;
pub(crate) const CUDA: i32 = 2;
const ROCM: i32 = 10;

impl DLDevice {
    /// What `__dlpack_device__` answers for a device.
    pub fn of(device: &Device) -> Result<Self> {
        let info = device.info();
        let (device_type, ordinal) = match info.backend.as_str() {
            "host" => (CPU, 0),
            "cuda" => (CUDA, info.ordinal),
            "hip" => (ROCM, info.ordinal),
            _ => return Err(Error::unsupported("DLPack").on_device(info)),
        };
        Ok(Self { device_type, device_id: ordinal as i32 })
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DLTensor {
    pub data: *mut c_void,
    pub device: DLDevice,
    pub ndim: i32,
    pub dtype: DataType,
    pub shape: *mut i64,
    pub strides: *mut i64,
    pub byte_offset: u64,
}

#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensor {
    pub dl_tensor: DLTensor,
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensorVersioned {
    /// The major and the minor version.
    pub version: [u32; 2],
    pub manager_ctx: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub dl_tensor: DLTensor,
}

const READ_ONLY: u64 = 1;

/// Either form of a managed tensor.
pub trait Managed: sealed::Managed {}

impl Managed for DLManagedTensor {}
impl Managed for DLManagedTensorVersioned {}

pub(crate) mod sealed {
    use super::*;

    pub type Deleter<M> = unsafe extern "C" fn(*mut M);

    pub trait Managed: Sized + 'static {
        fn new(tensor: DLTensor, is_read_only: bool, deleter: Deleter<Self>) -> Result<Self>;

        /// # Safety
        /// It points to a managed tensor of any version.
        unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>>;

        /// The tensor, and whether it is read-only.
        ///
        /// # Safety
        /// As for `deleter`.
        unsafe fn contents(this: *mut Self) -> Result<(DLTensor, bool)>;
    }

    impl Managed for DLManagedTensor {
        fn new(dl_tensor: DLTensor, is_read_only: bool, deleter: Deleter<Self>) -> Result<Self> {
            if is_read_only {
                return Err(Error::unsupported("a read-only tensor in DLPack's older form"));
            }
            Ok(Self { dl_tensor, manager_ctx: std::ptr::null_mut(), deleter: Some(deleter) })
        }

        unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>> {
            // SAFETY: the caller's promise.
            unsafe { (*this).deleter }
        }

        unsafe fn contents(this: *mut Self) -> Result<(DLTensor, bool)> {
            // SAFETY: the caller's promise.
            Ok((unsafe { (*this).dl_tensor }, false))
        }
    }

    impl Managed for DLManagedTensorVersioned {
        fn new(dl_tensor: DLTensor, is_read_only: bool, deleter: Deleter<Self>) -> Result<Self> {
            let (manager_ctx, flags) = (std::ptr::null_mut(), u64::from(is_read_only) * READ_ONLY);
            Ok(Self { version: [1, 0], manager_ctx, deleter: Some(deleter), flags, dl_tensor })
        }

        unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>> {
            // SAFETY: the caller's promise, and every version has this field here.
            unsafe { (*this).deleter }
        }

        unsafe fn contents(this: *mut Self) -> Result<(DLTensor, bool)> {
            // SAFETY: the caller's promise, and the later fields are read only in a known version.
            unsafe {
                match (*this).version {
                    [1, _] => Ok(((*this).dl_tensor, (*this).flags & READ_ONLY != 0)),
                    [major, _] => Err(Error::unsupported(format_args!("DLPack {major}"))),
                }
            }
        }
    }
}
