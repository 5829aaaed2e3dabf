//! Finds the length of an image from its own headers.

use std::mem::offset_of;

use object::LittleEndian;
use object::elf::{ProgramHeader64, SHT_NOBITS, SectionHeader64};

use crate::amd::bundle;
use crate::elf::Header;
use crate::nvidia::{cubin, fatbin};
use crate::{Error, elf};

/// Headers that claim a greater length than this are taken to be damaged.
const MAX_LEN: u64 = 4 << 30;

/// Finds the length of an image that was passed as a bare pointer, as `cuModuleLoadData` takes it.
///
/// `byte` returns the byte at an offset. For a complete image, it is never called with an offset
/// past the end, or for PTX past the terminating NUL. The length is only what the headers claim, so
/// pass the bytes to [`inspect`](crate::inspect) next. Any 64-bit ELF file can be measured.
///
/// # Errors
/// [`Error::Foreign`] if the headers give no length, or one above 4 GiB.
///
/// ```
/// let memory = b".version 8.0 .target sm_80\0 and whatever follows";
/// assert_eq!(gpu_image::measure(|offset| memory[offset as usize])?, 26);
/// # Ok::<(), gpu_image::Error>(())
/// ```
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
        (0..MAX_LEN).find(|&at| byte(at) == 0)
    };
    let len = len.filter(|&len| len <= MAX_LEN).and_then(|len| len.try_into().ok());
    len.ok_or(Error::Foreign { found: "an image whose headers tell no length" })
}

/// The end of the last table, segment or section. `object` cannot be used here, because it needs
/// the file's length up front.
fn elf_len(number: &dyn Fn(u64, u64) -> u64) -> Option<u64> {
    type Segment = ProgramHeader64<LittleEndian>;
    type Section = SectionHeader64<LittleEndian>;
    let field = |base: u64, offset: usize, len| number(base + offset as u64, len);
    let is_cubin = field(0, offset_of!(Header, e_machine), 2) == cubin::MACHINE.into();
    let is_nobits = |section| {
        let kind = field(section, offset_of!(Section, sh_type), 4) as u32;
        kind == SHT_NOBITS || is_cubin && cubin::NOBITS_SECTIONS.contains(&kind)
    };
    // For each table: the header's fields that locate it, and an entry's fields that locate its data.
    let segments = (
        [offset_of!(Header, e_phoff), offset_of!(Header, e_phentsize), offset_of!(Header, e_phnum)],
        [offset_of!(Segment, p_offset), offset_of!(Segment, p_filesz)],
    );
    let sections = (
        [offset_of!(Header, e_shoff), offset_of!(Header, e_shentsize), offset_of!(Header, e_shnum)],
        [offset_of!(Section, sh_offset), offset_of!(Section, sh_size)],
    );
    let mut end = size_of::<Header>() as u64;
    for table in [segments, sections] {
        let ([start, size, count], [offset, len]) = table;
        let (start, size, count) = (field(0, start, 8), field(0, size, 2), field(0, count, 2));
        end = start.checked_add(size * count).filter(|&end| end <= MAX_LEN)?.max(end);
        for entry in (0..count).map(|index| start + index * size) {
            if !(table == sections && is_nobits(entry)) {
                end = field(entry, offset, 8).checked_add(field(entry, len, 8))?.max(end);
            }
        }
    }
    Some(end)
}

/// The end of the last entry. After the count, each entry has an offset, a size and a counted name.
fn bundle_len(number: &dyn Fn(u64, u64) -> u64) -> Option<u64> {
    let (mut at, mut end) = (bundle::MAGIC.len() as u64 + 8, 0);
    for _ in 0..number(at - 8, 8) {
        end = number(at, 8).checked_add(number(at + 8, 8))?.max(end);
        at = number(at + 16, 8).checked_add(at + 24).filter(|&at| at <= MAX_LEN)?;
    }
    Some(end.max(at))
}
