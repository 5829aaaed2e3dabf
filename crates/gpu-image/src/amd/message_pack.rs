//! Walks MessagePack without building a tree, so that no nesting can exhaust the stack.

use crate::cursor::Cursor;
use crate::error::{ReadError, Result};

pub(super) struct Reader<'a>(Cursor<'a>);

/// A scalar, or the header of an array or a map with its length.
enum Item<'a> {
    Unsigned(u64),
    String(&'a [u8]),
    Array(u64),
    Map(u64),
    Other,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self(Cursor::new(bytes, "the metadata"))
    }

    /// Calls `visit` with each key of a map. It must read or skip the value.
    pub(super) fn map(
        &mut self,
        mut visit: impl FnMut(&mut Self, &'a [u8]) -> Result<()>,
    ) -> Result<()> {
        let Item::Map(len) = self.item()? else { return Err(expected("a map")) };
        (0..len).try_for_each(|_| self.string().and_then(|key| visit(self, key)))
    }

    /// Calls `visit` to read each element of an array.
    pub(super) fn array(&mut self, mut visit: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let Item::Array(len) = self.item()? else { return Err(expected("an array")) };
        (0..len).try_for_each(|_| visit(self))
    }

    pub(super) fn string(&mut self) -> Result<&'a [u8]> {
        let Item::String(string) = self.item()? else { return Err(expected("a string")) };
        Ok(string)
    }

    pub(super) fn u32(&mut self) -> Result<u32> {
        let Item::Unsigned(value) = self.item()? else { return Err(expected("a number")) };
        u32::try_from(value).map_err(|_| expected("a smaller number"))
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        let mut left = 1u64;
        while left > 0 {
            left = (left - 1).saturating_add(match self.item()? {
                Item::Array(len) => len,
                Item::Map(len) => 2 * len,
                _ => 0,
            });
        }
        Ok(())
    }

    fn item(&mut self) -> Result<Item<'a>> {
        let tag = self.0.u8()?;
        // Within each family of tags, every step doubles the width of the number that follows.
        let mut number = |step: u8| -> Result<u64> {
            Ok(self.0.take(1 << step)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
        };
        let (len, is_string) = match tag {
            0x00..=0x7f => return Ok(Item::Unsigned(tag.into())),
            0x80..=0x8f => return Ok(Item::Map((tag & 0xf).into())),
            0x90..=0x9f => return Ok(Item::Array((tag & 0xf).into())),
            0xcc..=0xcf => return number(tag - 0xcc).map(Item::Unsigned),
            0xdc..=0xdd => return number(tag - 0xdc + 1).map(Item::Array),
            0xde..=0xdf => return number(tag - 0xde + 1).map(Item::Map),
            0xa0..=0xbf => ((tag & 0x1f).into(), true),
            0xd9..=0xdb => (number(tag - 0xd9)?, true),
            0xc0 | 0xc2 | 0xc3 | 0xe0.. => (0, false),
            0xc4..=0xc6 => (number(tag - 0xc4)?, false),
            0xc7..=0xc9 => (number(tag - 0xc7)? + 1, false),
            0xca..=0xcb => (4 << (tag - 0xca), false),
            0xd0..=0xd3 => (1 << (tag - 0xd0), false),
            0xd4..=0xd8 => ((1 << (tag - 0xd4)) + 1, false),
            0xc1 => return Err(expected("MessagePack")),
        };
        let bytes = self.0.take(len)?;
        Ok(if is_string { Item::String(bytes) } else { Item::Other })
    }
}

fn expected(what: &str) -> ReadError {
    ReadError::Damaged(format!("expected {what} in the metadata"))
}
