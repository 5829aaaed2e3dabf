//! A plug-in's table of routines, read no further than the plug-in says that it goes.

use std::ffi::{CStr, c_void};
use std::fmt;

use crate::{PJRT_API_MAJOR, PJRT_API_MINOR, PJRT_Api_Version};

/// The one symbol that a plug-in exports.
pub const ENTRY: &CStr = c"GetPjrtApi";

/// The type of [`ENTRY`].
pub type GetPjrtApi = unsafe extern "C" fn() -> *const c_void;

/// The arguments of one routine.
///
/// # Safety
/// The type starts with a `usize` for its size, and is at least `STRUCT_SIZE` bytes long. The slot at
/// `OFFSET` in a table is null or a C function from a pointer to this type to `Output`.
pub unsafe trait Routine: Default {
    /// Its name in the header.
    const NAME: &'static str;
    /// The bytes before its slot.
    const OFFSET: usize;
    /// The bytes up to the end of its last field.
    const STRUCT_SIZE: usize;
    /// What it returns. For most, that is an error or null.
    type Output;
}

/// A version of the C API. It displays as `0.81`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// It changes when the layouts do.
    pub major: i32,
    /// It changes when something is added.
    pub minor: i32,
}

impl Version {
    /// That of the header which these bindings come from.
    pub const HEADER: Self = Self { major: PJRT_API_MAJOR as i32, minor: PJRT_API_MINOR as i32 };
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// Why a table cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    /// The pointer is null, or the table ends before its version.
    #[error("it gives no table of routines with a version")]
    Absent,
    /// Its layouts are not those of [`Version::HEADER`].
    #[error("it has PJRT API {0}, whose major version differs from that of {ours}", ours = Version::HEADER)]
    Major(Version),
    /// The sizes and offsets in the bindings do not hold on this machine.
    #[error("plug-ins need a 64-bit machine")]
    PointerWidth,
}

/// A routine that lies beyond the end of a table, or whose slot is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the plug-in, with PJRT API {version}, lacks {name}")]
#[non_exhaustive]
pub struct MissingRoutine {
    /// The routine's name.
    pub name: &'static str,
    /// The plug-in's version.
    pub version: Version,
}

/// What comes before the slots.
#[repr(C)]
struct Start {
    struct_size: usize,
    extension_start: *const c_void,
    version: PJRT_Api_Version,
}

/// A plug-in's routines.
#[derive(Clone, Copy, Debug)]
pub struct Api {
    table: *const c_void,
    len: usize,
    version: Version,
}

// SAFETY: the table never changes and is never freed, as `new` was promised.
unsafe impl Send for Api {}
// SAFETY: as for `Send`.
unsafe impl Sync for Api {}

impl Api {
    /// Checks a table's major version. Any minor version is accepted.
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

    /// The version that the plug-in was built with. It ignores fields that were added later.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The routine, if the plug-in has it.
    pub fn routine<R: Routine>(
        &self,
    ) -> Result<unsafe extern "C" fn(*mut R) -> R::Output, MissingRoutine> {
        let missing = MissingRoutine { name: R::NAME, version: self.version };
        if R::OFFSET + size_of::<usize>() > self.len {
            return Err(missing);
        }
        // SAFETY: the slot is within the table, and `Routine` vouches for its type.
        unsafe { self.table.byte_add(R::OFFSET).cast::<Option<_>>().read() }.ok_or(missing)
    }

    /// Sets the `struct_size` of `args`, and calls their routine.
    ///
    /// # Safety
    /// The other fields are as the header demands for this routine.
    pub unsafe fn call<R: Routine>(&self, args: &mut R) -> Result<R::Output, MissingRoutine> {
        let (routine, args) = (self.routine::<R>()?, std::ptr::from_mut(args));
        // SAFETY: a `Routine` starts with its size, and the caller vouches for the rest.
        unsafe {
            args.cast::<usize>().write(R::STRUCT_SIZE);
            Ok(routine(args))
        }
    }
}
