//! Keeps time and memory in proportion to the input.
//!
//! A small file can name the same bytes a million times, or unpack to gigabytes. So whatever is
//! reached through an offset, and whatever is unpacked, is paid for here first.

use std::cell::Cell;

use crate::error::{Flaw, Result};

/// Room for a small file that unpacks to a large table of zeros.
const BASE: u64 = 256 << 20;
/// Well above what compression gains on machine code.
const PER_INPUT_BYTE: u64 = 128;

/// How many more bytes may be read or made.
pub(crate) struct Budget(Cell<u64>);

impl Budget {
    pub(crate) fn for_input(len: usize) -> Self {
        Self(Cell::new((len as u64).saturating_mul(PER_INPUT_BYTE).saturating_add(BASE)))
    }

    pub(crate) fn spend(&self, bytes: u64) -> Result<()> {
        let left = self.0.get().checked_sub(bytes).ok_or_else(|| {
            Flaw::Unsupported("it expands to far more than a file of its size should".into())
        })?;
        self.0.set(left);
        Ok(())
    }
}
