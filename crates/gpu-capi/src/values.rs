//! Checks and converts the pointers and numbers that C passes.

use std::ffi::{CStr, c_char, c_void};

use streamexec::{Error, ErrorKind, Grid, Result};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// # Safety
/// The pointer is null or valid for `'a`.
#[inline]
pub(crate) unsafe fn object<'a, T>(pointer: *const T, what: &str) -> Result<&'a T> {
    // SAFETY: the caller guarantees that a non-null pointer is valid for `'a`.
    unsafe { pointer.as_ref() }.ok_or_else(|| invalid(format!("the {what} is null")))
}

/// # Safety
/// The pointer is null or a C string that lasts for `'a`.
#[inline]
pub(crate) unsafe fn text<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    // SAFETY: `object` refuses null, and the caller guarantees that any other pointer is a C
    // string.
    let text = unsafe { object(pointer, what).map(|_| CStr::from_ptr(pointer)) }?;
    text.to_str().map_err(|_| invalid(format!("the {what} {text:?} is not UTF-8")))
}

/// # Safety
/// The pointer is null, or points to a complete image.
pub(crate) unsafe fn image_len(image: *const c_void) -> Result<usize> {
    let start = image.cast::<u8>();
    // SAFETY: `object` refuses null. The caller guarantees a complete image, and `measure` reads no
    // byte past the end of one.
    unsafe {
        object(start, "image")?;
        gpu_image::measure(|offset| start.add(offset as usize).read()).map_err(|error| {
            Error::new(ErrorKind::InvalidImage, error.to_string()).with_source(error)
        })
    }
}

#[inline]
pub(crate) fn grid(blocks: [isize; 3], threads: [isize; 3]) -> Result<Grid> {
    if blocks.iter().chain(&threads).any(|&size| size < 0) {
        return Err(invalid(format!("a size is negative in {blocks:?} blocks of {threads:?}")));
    }
    Ok(Grid::new(blocks.map(isize::unsigned_abs), threads.map(isize::unsigned_abs)))
}
