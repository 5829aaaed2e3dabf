//! Reads little-endian numbers and byte ranges, with bounds checks.

use crate::error::{ReadError, Result};

/// The `len` bytes at `offset`. `what` names them in the error.
pub(crate) fn range<'a>(bytes: &'a [u8], offset: u64, len: u64, what: &str) -> Result<&'a [u8]> {
    let get = || bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(len).ok()?);
    get().ok_or_else(|| {
        ReadError::Damaged(format!(
            "{what} needs {len} bytes at offset {offset} of {}",
            bytes.len()
        ))
    })
}

/// Reads through a slice from front to back. `what` names the slice in errors.
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    what: &'static str,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Self { rest: bytes, what }
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(crate) fn take(&mut self, len: u64) -> Result<&'a [u8]> {
        let parts = usize::try_from(len).ok().and_then(|len| self.rest.split_at_checked(len));
        let (taken, rest) = parts.ok_or_else(|| {
            ReadError::Damaged(format!(
                "{} lacks {} bytes",
                self.what,
                len - self.rest.len() as u64
            ))
        })?;
        self.rest = rest;
        Ok(taken)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N as u64)?);
        Ok(array)
    }

    pub(crate) fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(crate) fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }
}

/// Converts a symbol or a target name from the file to a `String`.
pub(crate) fn text(name: &[u8]) -> Result<String> {
    String::from_utf8(name.to_vec()).map_err(|_| ReadError::damaged("a name is not UTF-8"))
}
