//! The host's side of a transfer.

use crate::memory::Bytes;
use crate::{Error, ErrorKind, Result};

/// An empty vector with room for `len` elements, or an error in place of an abort.
pub(crate) fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::<T>::new();
    let bytes = len.saturating_mul(size_of::<T>());
    vector.try_reserve_exact(len).map_err(|_| {
        let message = format!("out of host memory: requested {}", Bytes(bytes as u64));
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

/// Copies into a stage without leaving the bytes in this core's cache. A device reads lines that a
/// core holds modified at about half the speed of memory.
///
/// # Safety
/// `to` is aligned to 64 bytes, and is valid for writing `from.len()` bytes that are not `from`.
pub(super) unsafe fn copy_past_cache(to: *mut u8, from: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    if std::is_x86_feature_detected!("avx") {
        // SAFETY: the caller's promise, and the processor has the instructions.
        return unsafe { stream_avx(to, from) };
    }
    // SAFETY: the caller's promise.
    unsafe { to.copy_from_nonoverlapping(from.as_ptr(), from.len()) }
}

/// # Safety
/// As for [`copy_past_cache`].
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
unsafe fn stream_avx(to: *mut u8, from: &[u8]) {
    use std::arch::x86_64::{_mm_sfence, _mm256_loadu_si256, _mm256_stream_si256};

    let whole = from.len() / 32 * 32;
    // SAFETY: every offset is within both ranges, `to` keeps its alignment at multiples of 32, and
    // the fence orders the streamed stores before any later access.
    unsafe {
        for offset in (0..whole).step_by(32) {
            let bytes = _mm256_loadu_si256(from.as_ptr().add(offset).cast());
            _mm256_stream_si256(to.add(offset).cast(), bytes);
        }
        _mm_sfence();
        to.add(whole).copy_from_nonoverlapping(from.as_ptr().add(whole), from.len() - whole);
    }
}
