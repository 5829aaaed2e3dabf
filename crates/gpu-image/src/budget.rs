//! Keeps time and memory in proportion to the input.
//!
//! A small file can refer to the same bytes a million times, or decompress to gigabytes. So the
//! readers charge a budget for everything that they reach through an offset or decompress, before
//! they do the work.

use std::cell::Cell;

use crate::error::{ReadError, Result};

/// Enough for a small file that decompresses to a large table of zeros.
const BASE: u64 = 256 << 20;
/// Well above the compression ratio of real machine code.
const PER_INPUT_BYTE: u64 = 128;

/// The number of bytes that may still be read or decompressed.
pub(crate) struct Budget(Cell<u64>);

impl Budget {
    pub(crate) fn for_input(len: usize) -> Self {
        Self(Cell::new((len as u64).saturating_mul(PER_INPUT_BYTE).saturating_add(BASE)))
    }

    pub(crate) fn spend(&self, bytes: u64) -> Result<()> {
        let left = self.0.get().checked_sub(bytes).ok_or_else(|| {
            ReadError::Unsupported("it expands to far more than a file of its size should".into())
        })?;
        self.0.set(left);
        Ok(())
    }
}
