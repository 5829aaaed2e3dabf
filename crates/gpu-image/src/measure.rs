//! Finds the length of an image from its own headers.

use crate::amd::bundle;
use crate::nvidia::{cubin, fatbin};
use crate::{Error, elf};

/// The longest image that is believed.
const LONGEST: u64 = 4 << 30;

/// The length of an image of which only the start is known, as drivers' interfaces pass them.
///
/// `byte` gives the byte at an offset. If the image is whole, it is asked for none beyond it, or
/// beyond the NUL that ends text. The length is what the headers claim, so [`inspect`](crate::inspect)
/// the bytes next. Any 64-bit ELF file can be measured.
pub fn measure(byte: impl Fn(u64) -> u8) -> Result<usize, Error> {
    let starts_with = |magic: &[u8]| (0..).zip(magic).all(|(at, &wanted)| byte(at) == wanted);
    let number = |at: u64, len: u64| {
        (0..len).fold(0, |sum, index| sum | u64::from(byte(at + index)) << (8 * index))
    };
    let len = if starts_with(&[elf::MAGIC, &[2, 1]].concat()) {
        elf_len(&number)
    } else if starts_with(fatbin::MAGIC) {
        number(6, 2).checked_add(number(8, 8))
    } else if starts_with(bundle::MAGIC) {
        bundle_len(&number)
    } else if starts_with(bundle::COMPRESSED_MAGIC) {
        match number(4, 2) {
            2 => Some(number(8, 4)),
            3 => Some(number(8, 8)),
            _ => None,
        }
    } else {
        (0..LONGEST).find(|&at| byte(at) == 0)
    };
    let len = len.filter(|&len| len <= LONGEST).and_then(|len| len.try_into().ok());
    len.ok_or(Error::Foreign { found: "an image whose headers tell no length" })
}

fn elf_len(number: &dyn Fn(u64, u64) -> u64) -> Option<u64> {
    let is_cubin = number(18, 2) == cubin::MACHINE.into();
    let is_bodiless = |kind| kind == elf::NO_BITS || is_cubin && cubin::BODILESS.contains(&kind);
    let mut end = 64;
    // The header's fields for each table, and an entry's for its offset and size.
    for (start, sizes, offset, len, is_sections) in [(32, 54, 8, 32, false), (40, 58, 24, 32, true)]
    {
        let (start, size, count) = (number(start, 8), number(sizes, 2), number(sizes + 2, 2));
        end = start.checked_add(size * count).filter(|&end| end <= LONGEST)?.max(end);
        for entry in (0..count).map(|index| start + index * size) {
            if !(is_sections && is_bodiless(number(entry + 4, 4) as u32)) {
                end = number(entry + offset, 8).checked_add(number(entry + len, 8))?.max(end);
            }
        }
    }
    Some(end)
}

fn bundle_len(number: &dyn Fn(u64, u64) -> u64) -> Option<u64> {
    let (mut at, mut end) = (bundle::MAGIC.len() as u64 + 8, 0);
    for _ in 0..number(at - 8, 8) {
        end = number(at, 8).checked_add(number(at + 8, 8))?.max(end);
        at = number(at + 16, 8).checked_add(at + 24).filter(|&at| at <= LONGEST)?;
    }
    Some(end.max(at))
}
