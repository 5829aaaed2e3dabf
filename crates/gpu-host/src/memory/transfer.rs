//! Copies and fills, shared among the cores when they are large.

use std::ptr;

use gpu_core::backend::{Pattern, Place};
use gpu_core::{DevicePtr, Rows};

use super::{address_of, pointer_to};
use crate::workers::Workers;

/// The fewest bytes that are worth waking another thread for.
const PIECE: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) struct Transfer {
    pub(crate) to: DevicePtr,
    pub(crate) from: DevicePtr,
    pub(crate) rows: Rows,
}

pub(crate) struct Fill {
    pub(crate) to: DevicePtr,
    pub(crate) pattern: Pattern,
    pub(crate) count: usize,
}

impl Transfer {
    pub(crate) fn new(to: Place, from: Place, len: usize) -> Self {
        Self::pitched(to, from, Rows { count: 1, width: len, to_pitch: len, from_pitch: len })
    }

    pub(crate) fn pitched(to: Place, from: Place, rows: Rows) -> Self {
        let [to, from] = [to, from].map(|place| match place {
            Place::Device(address) => address,
            Place::Host(pointer) => address_of(pointer),
        });
        Self { to, from, rows }
    }

    /// # Safety
    /// Every row is valid at both ends, and the ends do not overlap.
    pub(crate) unsafe fn run(self, workers: &Workers) {
        let Self { to, from, rows } = self;
        workers.share((rows.count * rows.width) as u64, PIECE, move |piece| {
            let (mut at, end) = (piece.start as usize, piece.end as usize);
            while at < end {
                let (row, column) = (at / rows.width, at % rows.width);
                let len = (rows.width - column).min(end - at);
                let to = pointer_to(to.offset(row * rows.to_pitch + column));
                let from = pointer_to(from.offset(row * rows.from_pitch + column));
                // SAFETY: it is part of one row, and no other piece has it.
                unsafe { ptr::copy_nonoverlapping(from, to, len) };
                at += len;
            }
        });
    }
}

impl Fill {
    /// # Safety
    /// The range is valid, and aligned for the pattern.
    pub(crate) unsafe fn run(self, workers: &Workers) {
        let Self { to, pattern, count } = self;
        let (word, size) = match pattern {
            Pattern::U8(value) => (u32::from(value) * 0x0101_0101, 1),
            Pattern::U16(value) => (u32::from(value) * 0x0001_0001, 2),
            Pattern::U32(value) => (value, 4),
        };
        workers.share(count as u64, PIECE / size as u64, move |piece| {
            let to = pointer_to(to.offset(piece.start as usize * size));
            // SAFETY: it is part of the range, and no other piece has it.
            unsafe { repeat(word.to_ne_bytes(), to, (piece.end - piece.start) as usize * size) };
        });
    }
}

/// # Safety
/// `len` bytes can be written at `to`.
unsafe fn repeat(word: [u8; 4], to: *mut u8, len: usize) {
    if word == [word[0]; 4] {
        // SAFETY: the `len` bytes are valid, and no other work uses them.
        return unsafe { ptr::write_bytes(to, word[0], len) };
    }
    let page = [word; 1024];
    for at in (0..len).step_by(size_of_val(&page)) {
        let len = size_of_val(&page).min(len - at);
        // SAFETY: it stays within both `page` and the caller's range.
        unsafe { ptr::copy_nonoverlapping(page.as_ptr().cast(), to.add(at), len) };
    }
}
