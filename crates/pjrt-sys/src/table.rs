//! A plug-in's table of routines. Nothing is read past the size that the table declares.

use std::ffi::{CStr, c_void};
use std::fmt;

use crate::{PJRT_API_MAJOR, PJRT_API_MINOR, PJRT_Api_Version};

/// The one symbol that a plug-in exports.
pub const ENTRY: &CStr = c"GetPjrtApi";

/// The type of [`ENTRY`].
pub type GetPjrtApi = unsafe extern "C" fn() -> *const c_void;

/// The argument struct of one PJRT routine, which also identifies that routine.
///
/// # Safety
/// The type starts with a `usize` for its size, and is at least `STRUCT_SIZE` bytes long. The slot
/// at `OFFSET` in a table is null, or is a C function that takes a pointer to this type and returns
/// `Output`.
///
/// ```
/// use pjrt_sys::{PJRT_Client_Create_Args, Routine};
///
/// assert_eq!(PJRT_Client_Create_Args::NAME, "PJRT_Client_Create");
/// ```
pub unsafe trait Routine: Default {
    /// The routine's name in `pjrt_c_api.h`.
    const NAME: &'static str;
    /// The byte offset of the routine's slot in `PJRT_Api`.
    const OFFSET: usize;
    /// The value for the `struct_size` field: the offset of the end of the last field.
    const STRUCT_SIZE: usize;
    /// The routine's return type. Most return a `PJRT_Error`, or null for success.
    type Output;
}

/// A version of the C API. It displays as `0.81`.
///
/// ```
/// use pjrt_sys::Version;
///
/// let plugin = Version { major: 0, minor: 81 };
/// assert!(plugin < Version::HEADER && plugin.to_string() == "0.81");
/// ```
#[doc(alias = "PJRT_Api_Version")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// It changes when the layouts do.
    pub major: i32,
    /// It changes when something is added.
    pub minor: i32,
}

impl Version {
    /// The version of the header that these bindings were generated from.
    pub const HEADER: Self = Self { major: PJRT_API_MAJOR as i32, minor: PJRT_API_MINOR as i32 };
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Why a table cannot be used.
///
/// ```
/// use pjrt_sys::{Api, TableError};
///
/// // SAFETY: a null table is allowed.
/// assert_eq!(unsafe { Api::new(std::ptr::null()) }.unwrap_err(), TableError::Absent);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// The pointer is null, or the table ends before its version.
    #[error("it gives no table of routines with a version")]
    Absent,
    /// The major version differs from that of [`Version::HEADER`], and so the struct layouts do.
    #[error("it has PJRT API {0}, whose major version differs from that of {ours}", ours = Version::HEADER)]
    Major(Version),
    /// The sizes and offsets in the bindings do not hold on this machine.
    #[error("plug-ins need a 64-bit machine")]
    PointerWidth,
}

/// A routine that lies beyond the end of a table, or whose slot is null.
///
/// ```
/// use pjrt_sys::{Api, PJRT_Client_Create_Args};
///
/// // A table of API 0.39 that ends right after its version.
/// static TABLE: [u64; 5] = [40, 0, 24, 0, 39 << 32];
/// // SAFETY: the table is static, and as long as its first field says.
/// let api = unsafe { Api::new(TABLE.as_ptr().cast()) }?;
/// let missing = api.routine::<PJRT_Client_Create_Args>().unwrap_err();
/// assert_eq!(missing.to_string(), "the plug-in, with PJRT API 0.39, lacks PJRT_Client_Create");
/// # Ok::<(), pjrt_sys::TableError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the plug-in, with PJRT API {version}, lacks {name}")]
#[non_exhaustive]
pub struct MissingRoutine {
    /// The routine's name.
    pub name: &'static str,
    /// The plug-in's version.
    pub version: Version,
}

/// The fields of `PJRT_Api` that come before the routines' slots.
#[repr(C)]
struct Start {
    struct_size: usize,
    extension_start: *const c_void,
    version: PJRT_Api_Version,
}

/// A plug-in's table of routines. The [crate's example](crate) calls one.
///
/// ```
/// // In place of what `GetPjrtApi` returns: a table with a size and a version, and no routines.
/// static TABLE: [u64; 5] = [40, 0, 24, 0, 81 << 32];
/// // SAFETY: the table is static, and as long as its first field says.
/// let api = unsafe { pjrt_sys::Api::new(TABLE.as_ptr().cast()) }?;
/// assert_eq!(api.version().to_string(), "0.81");
/// # Ok::<(), pjrt_sys::TableError>(())
/// ```
#[doc(alias = "PJRT_Api")]
#[derive(Clone, Copy, Debug)]
pub struct Api {
    table: *const c_void,
    len: usize,
    version: Version,
}

// SAFETY: `new` requires that the table is never changed or freed, so any thread can read it.
unsafe impl Send for Api {}
// SAFETY: the table is only ever read.
unsafe impl Sync for Api {}

impl Api {
    /// Wraps the table that a plug-in's [`ENTRY`] returned. Any minor version is accepted.
    ///
    /// # Errors
    /// [`TableError`] if the table is null or has another major version, or this is no 64-bit
    /// machine.
    ///
    /// # Safety
    /// `table` is null, or a `PJRT_Api` as long as its `struct_size` says. It and its routines stay
    /// as they are for the rest of the process.
    pub unsafe fn new(table: *const c_void) -> Result<Self, TableError> {
        if cfg!(not(target_pointer_width = "64")) {
            return Err(TableError::PointerWidth);
        }
        // SAFETY: every version of the table starts with its size.
        let len = unsafe { table.cast::<usize>().as_ref() }.copied();
        let len = len.filter(|&len| len >= size_of::<Start>()).ok_or(TableError::Absent)?;
        // SAFETY: the table is at least that long.
        let found = unsafe { &(*table.cast::<Start>()).version };
        let version = Version { major: found.major_version, minor: found.minor_version };
        match version.major == Version::HEADER.major {
            true => Ok(Self { table, len, version }),
            false => Err(TableError::Major(version)),
        }
    }

    /// The version that the plug-in was built with. The plug-in ignores fields that later ones
    /// added.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Returns the function pointer of the routine that takes `R`.
    ///
    /// # Errors
    /// [`MissingRoutine`] if the table ends before that routine, or its slot is null.
    pub fn routine<R: Routine>(
        &self,
    ) -> Result<unsafe extern "C" fn(*mut R) -> R::Output, MissingRoutine> {
        let missing = MissingRoutine { name: R::NAME, version: self.version };
        if R::OFFSET + size_of::<usize>() > self.len {
            return Err(missing);
        }
        // SAFETY: the slot is within the table, and the contract of `Routine` gives its type.
        unsafe { self.table.byte_add(R::OFFSET).cast::<Option<_>>().read() }.ok_or(missing)
    }

    /// Sets the `struct_size` of `args`, and calls the routine that takes them.
    ///
    /// # Errors
    /// [`MissingRoutine`] if the plug-in lacks it. The routine's own error is in the `Ok` value.
    ///
    /// # Safety
    /// The other fields are as the header demands for this routine.
    pub unsafe fn call<R: Routine>(&self, args: &mut R) -> Result<R::Output, MissingRoutine> {
        let (routine, args) = (self.routine::<R>()?, std::ptr::from_mut(args));
        // SAFETY: a `Routine` starts with its size, and the caller guarantees that the other fields
        // are valid for this routine.
        unsafe {
            args.cast::<usize>().write(R::STRUCT_SIZE);
            Ok(routine(args))
        }
    }
}
