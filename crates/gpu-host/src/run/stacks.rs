//! Holds the stacks of a block's suspended threads.

use std::mem::MaybeUninit;
use std::ptr;

use super::context::THREADS;
use super::switch::{Next, STEP};

type Chunk = MaybeUninit<[u8; STEP]>;
type Word = MaybeUninit<u64>;

/// The longest stack that is copied word by word.
const SHORT: usize = 256;

/// One slot for each thread, side by side, each as long as the deepest stack so far.
pub(super) struct Stacks {
    chunks: Vec<Chunk>,
    threads: usize,
    stride: usize,
    lens: [usize; THREADS],
}

impl Stacks {
    pub(super) fn new() -> Self {
        Self { chunks: Vec::new(), threads: 0, stride: 0, lens: [0; THREADS] }
    }

    /// Forgets every stack, and makes way for a block of this many threads.
    pub(super) fn reset(&mut self, threads: usize) {
        (self.threads, self.stride) = (threads, 0);
        // One kernel's large local arrays should not cost memory for ever.
        self.chunks.clear();
        self.chunks.shrink_to((1 << 20) / STEP);
    }

    /// Copies a stack into the thread's slot. It fails if memory has run out.
    ///
    /// # Safety
    /// `len` bytes can be read at `stack`, `len` is a multiple of [`STEP`], and the block has a
    /// thread of this rank.
    #[inline]
    pub(super) unsafe fn save(&mut self, rank: usize, stack: *const u8, len: usize) -> Option<()> {
        if len / STEP > self.stride {
            self.widen(len / STEP)?;
        }
        // SAFETY: the slot is long enough now, and the caller vouches for the rest.
        unsafe {
            match self.is_quick(len) {
                true => self.save_quickly(rank, stack, len),
                false => ptr::copy_nonoverlapping(stack, self.slot(rank, len).cast(), len),
            }
        }
        Some(())
    }

    #[inline]
    pub(super) fn is_quick(&self, len: usize) -> bool {
        len <= SHORT.min(self.stride * STEP)
    }

    /// Copies with no call.
    ///
    /// # Safety
    /// As for [`save`](Self::save), and the length [`is_quick`](Self::is_quick).
    #[inline]
    pub(super) unsafe fn save_quickly(&mut self, rank: usize, stack: *const u8, len: usize) {
        let (from, to) = (stack.cast::<Word>(), self.slot(rank, len).cast::<Word>());
        for index in (0..len / 8).step_by(2) {
            // SAFETY: the caller's promise. The words were pushed just now, and the wider load that
            // the compiler would choose has to wait for those stores.
            unsafe {
                let pair = [from.add(index).read_volatile(), from.add(index + 1).read_volatile()];
                to.add(index).cast::<[Word; 2]>().write_unaligned(pair);
            }
        }
    }

    #[inline]
    fn slot(&mut self, rank: usize, len: usize) -> *mut Chunk {
        self.lens[rank % THREADS] = len;
        self.chunks.as_mut_ptr().wrapping_add(rank * self.stride)
    }

    #[inline]
    pub(super) fn resume(&self, rank: usize) -> Next {
        let slot = self.chunks.as_ptr().wrapping_add(rank * self.stride);
        Next::resume(slot.cast(), self.lens[rank % THREADS])
    }

    #[cold]
    fn widen(&mut self, stride: usize) -> Option<()> {
        let len = self.threads * stride;
        self.chunks.try_reserve(len - self.chunks.len()).ok()?;
        self.chunks.resize(len, Chunk::uninit());
        for rank in (1..self.threads).rev() {
            self.chunks.copy_within(rank * self.stride..(rank + 1) * self.stride, rank * stride);
        }
        self.stride = stride;
        Some(())
    }
}
