//! The C structs of DLPack 1, under the names that `dlpack.h` gives them.

use std::ffi::c_void;

use gpu_core::{Device, Error, Result};

/// The type of a tensor's elements.
///
/// ```
/// let float = gpu_dlpack::DataType::float(32);
/// assert_eq!((float.code, float.bits, float.lanes), (2, 32, 1));
/// ```
#[doc(alias = "DLDataType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct DataType {
    /// The kind of number, as a `DLDataTypeCode`.
    pub code: u8,
    /// The bits of one number.
    pub bits: u8,
    /// The numbers in one element, which is 1 unless the element is a vector.
    pub lanes: u16,
}

impl DataType {
    /// A signed integer.
    pub const fn int(bits: u8) -> Self {
        Self { code: 0, bits, lanes: 1 }
    }

    /// An unsigned integer.
    pub const fn uint(bits: u8) -> Self {
        Self { code: 1, bits, lanes: 1 }
    }

    /// An IEEE floating-point number.
    pub const fn float(bits: u8) -> Self {
        Self { code: 2, bits, lanes: 1 }
    }

    /// `bfloat16`.
    pub const BFLOAT16: Self = Self { code: 4, bits: 16, lanes: 1 };
    /// A `bool` of one byte.
    pub const BOOL: Self = Self { code: 6, bits: 8, lanes: 1 };
}

/// The device that holds a tensor's memory.
///
/// ```
/// use gpu_dlpack::ffi::DLDevice;
///
/// let cpu = DLDevice::of(&gpu_host::new_device()?)?;
/// assert_eq!(cpu, DLDevice { device_type: 1, device_id: 0 });
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct DLDevice {
    /// A `DLDeviceType`: 1 for the CPU, 2 for CUDA, and 10 for ROCm.
    pub device_type: i32,
    /// The device's ordinal.
    pub device_id: i32,
}

pub(crate) const CPU: i32 = 1;
pub(crate) const CUDA: i32 = 2;
const ROCM: i32 = 10;

impl DLDevice {
    /// What `__dlpack_device__` should return for a device.
    ///
    /// # Errors
    /// `Unsupported` for a backend that DLPack has no device type for.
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

/// Describes a tensor without owning its memory. [`DLManagedTensor`] has an example.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DLTensor {
    /// The address of the memory, on `device`.
    pub data: *mut c_void,
    /// Where the memory is.
    pub device: DLDevice,
    /// The number of axes.
    pub ndim: i32,
    /// The type of the elements.
    pub dtype: DataType,
    /// The size along each axis.
    pub shape: *mut i64,
    /// The stride along each axis, in elements, or null for C order.
    pub strides: *mut i64,
    /// The distance in bytes from `data` to the element whose indices are all zero.
    pub byte_offset: u64,
}

/// A tensor and its deleter, in the form from before DLPack 1. Its Python capsule is named
/// `dltensor`.
///
/// ```
/// use gpu_dlpack::{DataType, Tensor, ffi::DLManagedTensor};
///
/// # let stream = gpu_host::new_device()?.stream()?;
/// let tensor = Tensor::new(stream.zeros::<u8>(6)?.into_view(), DataType::uint(8), &[2, 3], None)?;
/// // SAFETY: the CPU takes no stream, and the tensor is read before its deleter is called, once.
/// unsafe {
///     let managed = tensor.export::<DLManagedTensor>(None)?.as_ptr();
///     assert_eq!((*managed).dl_tensor.ndim, 2);
///     (*managed).deleter.unwrap()(managed);
/// }
/// # Ok::<(), gpu_core::Error>(())
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensor {
    /// The tensor.
    pub dl_tensor: DLTensor,
    /// For the producer's own use.
    pub manager_ctx: *mut c_void,
    /// Called by the consumer, once, when it no longer needs the tensor.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

/// A tensor with its deleter, version and flags. Its Python capsule is named `dltensor_versioned`.
/// The [crate's example](crate) exports and imports one.
#[derive(Debug)]
#[repr(C)]
pub struct DLManagedTensorVersioned {
    /// The major and the minor version.
    pub version: [u32; 2],
    /// For the producer's own use.
    pub manager_ctx: *mut c_void,
    /// Called by the consumer, once, when it no longer needs the tensor.
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    /// A bit mask, in which bit 0 marks the tensor as read-only.
    pub flags: u64,
    /// The tensor.
    pub dl_tensor: DLTensor,
}

const READ_ONLY: u64 = 1;

/// Either form of a managed tensor: [`DLManagedTensorVersioned`] or [`DLManagedTensor`].
///
/// ```
/// use gpu_dlpack::ffi::{DLManagedTensor, DLManagedTensorVersioned};
///
/// fn refuses_null<M: gpu_dlpack::Managed>(stream: &gpu_core::Stream) -> bool {
///     // SAFETY: null is allowed.
///     unsafe { gpu_dlpack::Tensor::import::<M>(stream, std::ptr::null_mut()) }.is_err()
/// }
/// # let stream = gpu_host::new_device()?.stream()?;
/// assert!(refuses_null::<DLManagedTensor>(&stream) && refuses_null::<DLManagedTensorVersioned>(&stream));
/// # Ok::<(), gpu_core::Error>(())
/// ```
pub trait Managed: sealed::Managed {}

impl Managed for DLManagedTensor {}
impl Managed for DLManagedTensorVersioned {}

pub(crate) mod sealed {
    use super::*;

    pub type Deleter<M> = unsafe extern "C" fn(*mut M);

    pub trait Managed: Sized + 'static {
        fn new(tensor: DLTensor, is_read_only: bool, deleter: Deleter<Self>) -> Result<Self>;

        /// # Safety
        /// `this` points to a valid managed tensor, which may be of any DLPack version.
        unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>>;

        /// The tensor, and whether it is read-only.
        ///
        /// # Safety
        /// `this` points to a valid managed tensor, which may be of any DLPack version.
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
            // SAFETY: the caller guarantees that `this` points to a valid managed tensor.
            unsafe { (*this).deleter }
        }

        unsafe fn contents(this: *mut Self) -> Result<(DLTensor, bool)> {
            // SAFETY: the caller guarantees that `this` points to a valid managed tensor.
            Ok((unsafe { (*this).dl_tensor }, false))
        }
    }

    impl Managed for DLManagedTensorVersioned {
        fn new(dl_tensor: DLTensor, is_read_only: bool, deleter: Deleter<Self>) -> Result<Self> {
            let (manager_ctx, flags) = (std::ptr::null_mut(), u64::from(is_read_only) * READ_ONLY);
            Ok(Self { version: [1, 0], manager_ctx, deleter: Some(deleter), flags, dl_tensor })
        }

        unsafe fn deleter(this: *mut Self) -> Option<Deleter<Self>> {
            // SAFETY: `this` points to a valid managed tensor, and every version has the deleter at
            // this offset.
            unsafe { (*this).deleter }
        }

        unsafe fn contents(this: *mut Self) -> Result<(DLTensor, bool)> {
            // SAFETY: `this` points to a valid managed tensor. Every version starts with its
            // number, and the later fields are read only in version 1.
            unsafe {
                match (*this).version {
                    [1, _] => Ok(((*this).dl_tensor, (*this).flags & READ_ONLY != 0)),
                    [major, _] => Err(Error::unsupported(format_args!("DLPack {major}"))),
                }
            }
        }
    }
}
