//! Filling memory with one value.

use bytemuck::Pod;

use crate::instrument::Work;
use crate::memory::Span;
use crate::operation::Op;
use crate::order::Access;
use crate::value::Pattern;
use crate::{ArgList, Result, SliceMut, Stream};

/// A value wider than the driver's fill patterns is repeated on the host up to this many bytes.
/// Those are uploaded, and device copies then double them until the range is full.
const SEED: usize = 64 << 10;

/// Fills.
impl Stream {
    /// Enqueues a fill that sets every element to `value`. Elements can have any size.
    ///
    /// # Errors
    /// [`WrongDevice`](crate::ErrorKind::WrongDevice) if `to` is on another device.
    ///
    /// ```
    /// # let stream = gpu_host::new_device()?.stream()?;
    /// let mut buffer = stream.alloc::<f64>(2)?;
    /// stream.fill(&mut buffer, 0.1)?;
    /// assert_eq!(stream.download(&buffer)?, [0.1, 0.1]);
    /// # Ok::<(), gpu_core::Error>(())
    /// ```
    #[doc(
        alias = "cuMemsetD8Async",
        alias = "cuMemsetD32Async",
        alias = "cudaMemset",
        alias = "hipMemsetAsync"
    )]
    pub fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        self.fill_bytes(to.into().span(), bytemuck::bytes_of(&value))
    }

    fn fill_bytes(&self, to: Span<'_>, value: &[u8]) -> Result<()> {
        self.check_reaches(to)?;
        if to.len == 0 {
            return Ok(());
        }
        let _traced = self.trace(|| Work::Fill { bytes: to.len });
        let address = to.address().on_device();
        if let Some((pattern, width)) = pattern(value, address.0 | to.len as u64) {
            let (op, mut args) = (Op::Fill { pattern, count: to.len / width }, ArgList::new());
            // SAFETY: the stream reaches the span, and `pattern` has checked its alignment.
            return unsafe { self.enqueue(&op, args.push_span(to, address.0, Access::Write)) };
        }
        let seed = value.repeat(to.len.min(SEED).div_ceil(value.len()));
        self.upload_bytes(to.part(0, seed.len()), &seed)?;
        let mut done = seed.len();
        while done < to.len {
            let len = done.min(to.len - done);
            self.copy_reachable(to.part(done, len), to.part(0, len))?;
            done += len;
        }
        Ok(())
    }
}

/// The narrowest pattern that repeats into `value`, with its width, if that divides `bounds`.
fn pattern(value: &[u8], bounds: u64) -> Option<(Pattern, usize)> {
    let repeats = |width: &usize| {
        bounds.is_multiple_of(*width as u64)
            && value.len().is_multiple_of(*width)
            && value.chunks(*width).all(|part| part == &value[..*width])
    };
    let width = [1, 2, 4].into_iter().find(repeats)?;
    let pattern = match value[..width] {
        [a] => Pattern::U8(a),
        [a, b] => Pattern::U16(u16::from_ne_bytes([a, b])),
        [a, b, c, d] => Pattern::U32(u32::from_ne_bytes([a, b, c, d])),
        _ => return None,
    };
    Some((pattern, width))
}
