//! Filling memory with one value.

use bytemuck::Pod;

use crate::graph::Step;
use crate::memory::Span;
use crate::order::Access;
use crate::trace::{self, Work};
use crate::value::Pattern;
use crate::{ArgList, Result, SliceMut, Stream, transfer};

/// How much of a wide value's repetition is made on the host, before the device doubles it.
const SEED: usize = 64 << 10;

/// Fills.
impl Stream {
    /// Queues the writing of `value` to every element.
    pub fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        self.fill_bytes(to.into().span(), bytemuck::bytes_of(&value))
    }

    fn fill_bytes(&self, to: Span<'_>, value: &[u8]) -> Result<()> {
        self.admit(to)?;
        if to.len == 0 {
            return Ok(());
        }
        let _span = trace::Span::on(self, || Work::Fill { bytes: to.len });
        let address = to.address().on_device();
        let touch = [to.touch(Access::Write)].into_iter();
        if let Some((pattern, width)) = pattern(value, address.0 | to.len as u64) {
            if let Some(recording) = self.recording() {
                let (target, count) = (ArgList::of_spans([(to, Access::Write)]), to.len / width);
                return recording.add(Some(Step::fill(self.device(), &target, pattern, count)?));
            }
            // SAFETY: the span is tracked, and `pattern` has checked its alignment and length.
            let fill = self
                .timeline()?
                .submit(touch, |raw, on| unsafe { raw.fill(on, address, pattern, to.len / width) });
            return fill.map(drop);
        }
        let seed = value.repeat(to.len.min(SEED).div_ceil(value.len()));
        transfer::upload(self, to.part(0, seed.len()), &seed)?;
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
