//! Vectors that downloads fill.

use crate::allocator::ByteCount;
use crate::{Error, ErrorKind, Result};

/// An empty vector with room for `len` elements, or an error in place of an abort.
pub(crate) fn host_vec<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::<T>::new();
    let bytes = len.saturating_mul(size_of::<T>());
    vector.try_reserve_exact(len).map_err(|_| {
        let message = format!("out of host memory: requested {}", ByteCount(bytes as u64));
        Error::new(ErrorKind::OutOfMemory, message)
    })?;
    // Faulting in fresh 4 KiB pages takes several times as long as the copy that fills them.
    #[cfg(target_os = "linux")]
    if bytes >= 4 << 20 {
        const HUGE: usize = 2 << 20;
        let start = vector.as_mut_ptr().cast::<u8>();
        let skip = start.addr().wrapping_neg() % HUGE;
        let whole = (bytes - skip) / HUGE * HUGE;
        // SAFETY: the range lies within the vector's memory, and the advice changes no contents.
        unsafe { libc::madvise(start.add(skip).cast(), whole, libc::MADV_HUGEPAGE) };
    }
    Ok(vector)
}
