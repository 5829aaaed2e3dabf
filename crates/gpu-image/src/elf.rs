//! Reads the 64-bit little-endian ELF files of both vendors, with the `object` crate.
//!
//! `object` checks a range only when it is read. A driver may follow any of them, so [`Elf::read`]
//! checks every section and segment up front.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, Note, ProgramHeader, SectionHeader, SectionTable, Sym};

use crate::budget::Budget;
use crate::error::{ReadError, Result};

pub(crate) const MAGIC: &[u8] = &elf::ELFMAG;

pub(crate) type Header = FileHeader64<LE>;

pub(crate) struct Elf<'a> {
    pub(crate) abi_version: u8,
    pub(crate) flags: u32,
    pub(crate) sections: Vec<Section<'a>>,
    bytes: &'a [u8],
    table: SectionTable<'a, Header>,
    budget: &'a Budget,
}

pub(crate) struct Section<'a> {
    pub(crate) name: &'a [u8],
    /// Its `sh_type`.
    pub(crate) kind: u32,
    pub(crate) data: &'a [u8],
}

pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    /// Its `st_type`.
    pub(crate) kind: u8,
    /// Its `st_other`, where NVIDIA keeps flags.
    pub(crate) other: u8,
    pub(crate) size: u64,
    /// The name of the section that defines it.
    pub(crate) section: &'a [u8],
}

/// The `e_machine` of an ELF file. It is read even from a file that is cut short, so that the error
/// can name the format.
pub(crate) fn machine(bytes: &[u8]) -> Option<u16> {
    bytes
        .get(std::mem::offset_of!(Header, e_machine)..)?
        .first_chunk()
        .copied()
        .map(u16::from_le_bytes)
}

impl<'a> Elf<'a> {
    /// `nobits` lists the vendor's section types that, like `SHT_NOBITS`, have a size but take no
    /// bytes in the file.
    pub(crate) fn read(bytes: &'a [u8], nobits: &[u32], budget: &'a Budget) -> Result<Self> {
        if let [0x7f, b'E', b'L', b'F', class, order, ..] = *bytes
            && (class, order) != (elf::ELFCLASS64, elf::ELFDATA2LSB)
        {
            return Err(ReadError::Unsupported("it is not 64-bit little-endian ELF".into()));
        }
        let header = Header::parse(bytes).map_err(invalid("the ELF header"))?;
        if header.e_shoff(LE) == 0 {
            return Err(ReadError::Unsupported("its section table is stripped".into()));
        }
        let table = header.sections(LE, bytes).map_err(invalid("the section table"))?;
        let segments = header.program_headers(LE, bytes).map_err(invalid("the segment table"))?;
        if segments.is_empty() && header.e_phnum(LE) != 0 {
            return Err(ReadError::damaged("its segment table is missing"));
        }
        if segments.iter().any(|segment| segment.data(LE, bytes).is_err()) {
            return Err(ReadError::damaged("a segment runs past the end of the file"));
        }

        let section = |header: &SectionHeader64<LE>| {
            let name = table.section_name(LE, header).map_err(invalid("a section's name"))?;
            let kind = header.sh_type(LE);
            let data = match kind == elf::SHT_NULL || nobits.contains(&kind) {
                true => &[],
                false => header.data(LE, bytes).map_err(invalid("a section"))?,
            };
            // Sections may overlap, so each is charged to the budget before anything reads it.
            budget.spend((name.len() + data.len()) as u64)?;
            Ok(Section { name, kind, data })
        };
        let sections = table.iter().map(section).collect::<Result<_>>()?;
        let (abi_version, flags) = (header.e_ident.abi_version, header.e_flags(LE));
        Ok(Self { abi_version, flags, sections, bytes, table, budget })
    }

    /// The defined symbols of the first `SHT_SYMTAB` or `SHT_DYNSYM` section, as `kind` chooses.
    pub(crate) fn symbols(&self, kind: u32) -> Result<Vec<Symbol<'a>>> {
        let table =
            self.table.symbols(LE, self.bytes, kind).map_err(invalid("the symbol table"))?;
        if table.section().0 == 0 {
            return Err(ReadError::damaged("it has no symbol table"));
        }
        let mut symbols = Vec::new();
        for (index, symbol) in table.enumerate() {
            let name = table.symbol_name(LE, symbol).map_err(invalid("a symbol's name"))?;
            self.budget.spend(name.len() as u64)?;
            let section = table.symbol_section(LE, symbol, index).map_err(invalid("a symbol"))?;
            let Some(section) = section else { continue };
            let section = self.sections.get(section.0).ok_or_else(|| {
                ReadError::damaged("it refers to a section that it does not have")
            })?;
            symbols.push(Symbol {
                name,
                kind: symbol.st_type(),
                other: symbol.st_other(),
                size: symbol.st_size(LE),
                section: section.name,
            });
        }
        Ok(symbols)
    }

    /// The notes of every `SHT_NOTE` section.
    pub(crate) fn notes(&self) -> Result<Vec<Note<'a, Header>>> {
        let mut notes = Vec::new();
        for section in self.table.iter() {
            let found = section.notes(LE, self.bytes).map_err(invalid("a note"))?;
            for note in found.into_iter().flatten() {
                self.budget.spend(size_of::<Note<'a, Header>>() as u64)?;
                notes.push(note.map_err(invalid("a note"))?);
            }
        }
        Ok(notes)
    }
}

fn invalid(part: &'static str) -> impl Fn(object::Error) -> ReadError {
    move |error| ReadError::Damaged(format!("{part} cannot be read ({error})"))
}
