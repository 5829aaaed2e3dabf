//! The host's half of a staged copy.

/// Copies `len` bytes, and if `past_cache` leaves none of `to` in this core's cache. A device reads
/// lines that a core holds modified at about half the speed of memory.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`], and the source is initialised.
pub(super) unsafe fn copy(to: *mut u8, from: *const u8, len: usize, past_cache: bool) {
    let streams = past_cache.then(streaming_copy).flatten();
    // SAFETY: both ranges are valid and apart. The three parts make them up, and the middle one is
    // whole cache lines of the destination.
    unsafe {
        let Some(stream) = streams else { return to.copy_from_nonoverlapping(from, len) };
        let head = (to.addr().wrapping_neg() % LINE).min(len);
        let tail = head + (len - head) / LINE * LINE;
        to.copy_from_nonoverlapping(from, head);
        stream(to.add(head), from.add(head), tail - head);
        to.add(tail).copy_from_nonoverlapping(from.add(tail), len - tail);
    }
}

const LINE: usize = 64;

/// Copies to whole lines, with stores that go straight to memory.
type StreamingCopy = unsafe fn(*mut u8, *const u8, usize);

#[cfg(target_arch = "x86_64")]
fn streaming_copy() -> Option<StreamingCopy> {
    use std::arch::x86_64::*;

    macro_rules! with {
        ($feature:tt, $width:literal, $load:ident, $store:ident) => {{
            #[target_feature(enable = $feature)]
            unsafe fn stream(to: *mut u8, from: *const u8, len: usize) {
                // SAFETY: every offset is within both ranges and keeps `to` aligned, and the fence
                // orders the stores before any later access.
                unsafe {
                    for offset in (0..len).step_by($width) {
                        $store(to.add(offset).cast(), $load(from.add(offset).cast()));
                    }
                    _mm_sfence();
                }
            }
            std::is_x86_feature_detected!($feature).then_some(stream as StreamingCopy)
        }};
    }
    with!("avx512f", 64, _mm512_loadu_si512, _mm512_stream_si512).or(with!(
        "avx",
        32,
        _mm256_loadu_si256,
        _mm256_stream_si256
    ))
}

#[cfg(not(target_arch = "x86_64"))]
fn streaming_copy() -> Option<StreamingCopy> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_past_the_cache_moves_exactly_its_bytes_at_any_alignment() {
        let from: Vec<u8> = (1..=255).collect();
        for (start, len) in
            (0..70).flat_map(|start| [0, 1, 63, 64, 65, 255].map(|len| (start, len)))
        {
            let (mut to, mut expected) = (vec![0u8; 400], vec![0u8; 400]);
            expected[start..start + len].copy_from_slice(&from[..len]);
            // SAFETY: both vectors hold the range.
            unsafe { copy(to.as_mut_ptr().add(start), from.as_ptr(), len, true) };
            assert_eq!(to, expected, "{len} bytes at {start}");
        }
    }
}
