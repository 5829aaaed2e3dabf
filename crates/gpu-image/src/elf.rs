//! The part of 64-bit little-endian ELF that both vendors use.
//!
//! Unlike a general reader, it checks every extent at once, as the driver may follow any of them.

use std::ffi::CStr;

use crate::budget::Budget;
use crate::cursor::{Cursor, range};
use crate::error::{Flaw, Result};

pub(crate) const MAGIC: &[u8] = b"\x7fELF";

const SECTION_HEADER: u64 = 64;
const PROGRAM_HEADER: u64 = 56;
const SYMBOL: usize = 24;

const NULL: u32 = 0;
pub(crate) const NO_BITS: u32 = 8;
const EXTENDED_INDICES: u32 = 18;
pub(crate) const SYMBOL_TABLE: u32 = 2;
pub(crate) const NOTE: u32 = 7;
pub(crate) const DYNAMIC_SYMBOL_TABLE: u32 = 11;

/// Section indices from here on have special meanings.
const RESERVED_INDEX: u16 = 0xff00;
/// Stands for a count or an index that is too large for its field, and is stored elsewhere.
const ESCAPE: u16 = 0xffff;

pub(crate) const OBJECT: u8 = 1;
pub(crate) const FUNCTION: u8 = 2;

pub(crate) struct Elf<'a> {
    pub(crate) abi_version: u8,
    pub(crate) flags: u32,
    pub(crate) sections: Vec<Section<'a>>,
    budget: &'a Budget,
}

pub(crate) struct Section<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) kind: u32,
    pub(crate) data: &'a [u8],
    link: u32,
}

pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) kind: u8,
    pub(crate) other: u8,
    pub(crate) size: u64,
    /// The name of the section that defines it.
    pub(crate) section: &'a [u8],
}

struct SectionHeader {
    name: u32,
    kind: u32,
    offset: u64,
    size: u64,
    link: u32,
    info: u32,
}

impl SectionHeader {
    fn read(bytes: &[u8]) -> Result<Self> {
        let mut at = Cursor::new(bytes, "a section header");
        let (name, kind) = (at.u32()?, at.u32()?);
        at.take(16)?;
        Ok(Self {
            name,
            kind,
            offset: at.u64()?,
            size: at.u64()?,
            link: at.u32()?,
            info: at.u32()?,
        })
    }
}

/// The processor that an ELF file is for.
pub(crate) fn machine(bytes: &[u8]) -> Option<u16> {
    Some(u16::from_le_bytes([*bytes.get(18)?, *bytes.get(19)?]))
}

impl<'a> Elf<'a> {
    /// `bodiless` lists the vendor's kinds of section that have a size but no bytes in the file.
    pub(crate) fn read(bytes: &'a [u8], bodiless: &[u32], budget: &'a Budget) -> Result<Self> {
        let mut at = Cursor::new(bytes, "the ELF header");
        let ident = at.take(16)?;
        if !ident.starts_with(MAGIC) {
            return Err(Flaw::damaged("it does not start with an ELF header"));
        }
        if ident[4..6] != [2, 1] {
            return Err(Flaw::Unsupported("it is not 64-bit little-endian ELF".into()));
        }
        at.take(16)?;
        let (programs_at, sections_at, flags) = (at.u64()?, at.u64()?, at.u32()?);
        at.take(2)?;
        let (program_size, programs) = (at.u16()?, at.u16()?);
        let (section_size, sections, names) = (at.u16()?, at.u16()?, at.u16()?);
        if sections_at == 0 {
            return Err(Flaw::Unsupported("its section table is stripped".into()));
        }
        if u64::from(section_size) != SECTION_HEADER
            || (programs != 0 && u64::from(program_size) != PROGRAM_HEADER)
        {
            return Err(Flaw::damaged("its table entries have the wrong size"));
        }

        let what = "the section table";
        let first = SectionHeader::read(range(bytes, sections_at, SECTION_HEADER, what)?)?;
        let sections = if sections == 0 { first.size } else { sections.into() };
        let names = if names == ESCAPE { first.link } else { names.into() };
        let programs = if programs == ESCAPE { first.info } else { programs.into() };

        check_segments(bytes, programs_at, programs)?;
        let table = range(bytes, sections_at, sections.saturating_mul(SECTION_HEADER), what)?;
        let headers = table.chunks_exact(SECTION_HEADER as usize).map(SectionHeader::read);
        let headers = headers.collect::<Result<Vec<_>>>()?;
        let data = |header: &SectionHeader| match header.kind {
            kind if kind == NULL || kind == NO_BITS || bodiless.contains(&kind) => Ok(&[][..]),
            _ => range(bytes, header.offset, header.size, "a section"),
        };
        let names = data(headers.get(names as usize).ok_or_else(no_such_section)?)?;
        let section = |header: &SectionHeader| {
            let name = string(names, header.name, budget)?;
            let data = data(header)?;
            // Sections may overlap, so each is paid for before anything reads it.
            budget.spend(data.len() as u64)?;
            Ok(Section { name, kind: header.kind, data, link: header.link })
        };
        let sections = headers.iter().map(section).collect::<Result<_>>()?;
        Ok(Self { abi_version: ident[8], flags, sections, budget })
    }

    /// The symbols that the first table of that kind defines in some section.
    pub(crate) fn symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind);
        let table = of_kind(kind).ok_or_else(|| Flaw::damaged("it has no symbol table"))?;
        let extended = of_kind(EXTENDED_INDICES).map_or(&[][..], |section| section.data);
        let names = self.section(table.link)?.data;
        let mut symbols = Vec::new();
        for (index, entry) in table.data.chunks(SYMBOL).enumerate() {
            let mut at = Cursor::new(entry, "a symbol");
            let name = string(names, at.u32()?, self.budget)?;
            let (info, other, section) = (at.u8()?, at.u8()?, at.u16()?);
            let (_address, size) = (at.u64()?, at.u64()?);
            let section = match section {
                ESCAPE => {
                    let what = "a symbol's section index";
                    Cursor::new(range(extended, index as u64 * 4, 4, what)?, what).u32()?
                }
                0 | RESERVED_INDEX.. => continue,
                section => section.into(),
            };
            let section = self.section(section)?.name;
            symbols.push(Symbol { name, kind: info & 0xf, other, size, section });
        }
        Ok(symbols)
    }

    fn section(&self, index: u32) -> Result<&Section<'a>> {
        self.sections.get(index as usize).ok_or_else(no_such_section)
    }
}

fn check_segments(bytes: &[u8], offset: u64, count: u32) -> Result<()> {
    let table = range(bytes, offset, u64::from(count) * PROGRAM_HEADER, "the segment table")?;
    for header in table.chunks_exact(PROGRAM_HEADER as usize) {
        let mut at = Cursor::new(header, "a segment header");
        at.take(8)?;
        let offset = at.u64()?;
        at.take(16)?;
        match at.u64()? {
            0 => {}
            len => _ = range(bytes, offset, len, "a segment")?,
        }
    }
    Ok(())
}

fn no_such_section() -> Flaw {
    Flaw::damaged("it refers to a section that it does not have")
}

fn string<'a>(table: &'a [u8], offset: u32, budget: &Budget) -> Result<&'a [u8]> {
    let name = table.get(offset as usize..).and_then(|rest| CStr::from_bytes_until_nul(rest).ok());
    let name = name.ok_or_else(|| Flaw::damaged("a name runs out of its table"))?.to_bytes();
    budget.spend(name.len() as u64)?;
    Ok(name)
}
