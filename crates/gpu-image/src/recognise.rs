//! Tells the formats apart.

use crate::amd::{bundle, code_object};
use crate::budget::Budget;
use crate::error::ReadError;
use crate::nvidia::{cubin, fatbin, ptx};
use crate::{Contents, Error, Format, elf};

/// Checks that `bytes` are one complete file of GPU code, and lists its targets and kernels.
///
/// PTX may end in NUL bytes, but need not, so add one before a driver reads it. PTX does not record
/// its own length, so text that is cut between two top-level statements reads as a smaller module.
///
/// # Errors
/// [`Error::Foreign`] if the bytes are not GPU code, [`Error::Damaged`] if they are truncated or
/// inconsistent, and [`Error::Unsupported`] if their version or size cannot be checked.
#[doc(alias("cuobjdump", "roc-obj-ls"))]
pub fn inspect(bytes: &[u8]) -> Result<Contents, Error> {
    let budget = &Budget::for_input(bytes.len());
    let is_elf = |machine| bytes.starts_with(elf::MAGIC) && elf::machine(bytes) == Some(machine);
    let (format, images) = if is_elf(cubin::MACHINE) {
        (Format::Cubin, cubin::read(bytes, budget).map(|code| vec![code]))
    } else if is_elf(code_object::MACHINE) {
        (Format::CodeObject, code_object::read(bytes, budget).map(|code| vec![code]))
    } else if bytes.starts_with(fatbin::MAGIC) {
        (Format::Fatbin, fatbin::read(bytes, budget))
    } else if bytes.starts_with(bundle::MAGIC) {
        (Format::OffloadBundle, bundle::read(bytes, budget))
    } else if bytes.starts_with(bundle::COMPRESSED_MAGIC) {
        (Format::OffloadBundle, bundle::read_compressed(bytes, budget))
    } else if ptx::is_ptx(bytes) {
        (Format::Ptx, ptx::read(bytes).map(|code| vec![code]))
    } else {
        return Err(Error::Foreign { found: describe(bytes) });
    };
    match images {
        Ok(images) if images.is_empty() => {
            Err(ReadError::damaged("it holds no GPU code").within(format))
        }
        Ok(images) => Ok(Contents { format, images }),
        Err(error) => Err(error.within(format)),
    }
}

/// Describes a file that is not GPU code, for the error message.
fn describe(bytes: &[u8]) -> &'static str {
    if bytes.is_empty() {
        "an empty file"
    } else if bytes.starts_with(elf::MAGIC) {
        elf::machine(bytes).map_or("a truncated ELF header", |_| "ELF for another processor")
    } else if bytes.starts_with(b"BC\xc0\xde") {
        "LLVM bitcode"
    } else if bytes.starts_with(b"\x03\x02\x23\x07") {
        "SPIR-V"
    } else if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() {
        "text that does not start with `.version`"
    } else {
        "unknown data"
    }
}
