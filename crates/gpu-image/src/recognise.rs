//! Tells the formats apart.

use crate::budget::Budget;
use crate::nvidia::{cubin, ptx};
use crate::{Contents, Error, Format, elf};

/// Checks that `bytes` are one whole file of GPU code, and lists what it holds.
pub fn inspect(bytes: &[u8]) -> Result<Contents, Error> {
    let budget = &Budget::for_input(bytes.len());
    let (format, code) =
        if bytes.starts_with(elf::MAGIC) && elf::machine(bytes) == Some(cubin::MACHINE) {
            (Format::Cubin, cubin::read(bytes, budget))
        } else if ptx::is_ptx(bytes) {
            (Format::Ptx, ptx::read(bytes))
        } else {
            return Err(Error::Foreign { found: "something else" });
        };
    Ok(Contents { format, images: vec![code.map_err(|flaw| flaw.within(format))?] })
}
