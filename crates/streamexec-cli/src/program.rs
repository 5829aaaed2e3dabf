//! Reads a kernel file, and tells from its content whether it is source or compiled code.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use streamexec::limits::MAX_IMAGE_BYTES;

use crate::source::{CompilerFlags, MAX_SOURCE, Source, decode};
use crate::{memory, report};

#[derive(Debug)]
pub enum Program {
    Source(Source),
    Compiled(Vec<u8>),
}

impl Program {
    pub fn read(path: &Path, flags: &CompilerFlags) -> Result<Self> {
        let read = || {
            let bytes = read_code(path)?;
            match is_compiled(&bytes) {
                true => Ok(Self::Compiled(bytes)),
                false => Source::new(path, &bytes, flags).map(Self::Source),
            }
        };
        read().with_context(|| format!("cannot read `{}`", report::name(path)))
    }
}

/// Reads compiled code whole, and of anything else a little more than a source may have. PTX comes
/// as UTF-8, however it was saved.
pub fn read_code(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(MAX_SOURCE + 1).read_to_end(&mut bytes)?;
    if is_compiled(&bytes) {
        let limit = report::size(MAX_IMAGE_BYTES);
        let is_within = file.metadata()?.len() <= MAX_IMAGE_BYTES;
        ensure!(is_within, "it is larger than {limit}, the limit for compiled code");
        memory::read_rest(file, &mut bytes)?;
    } else if bytes.len() as u64 > MAX_SOURCE {
        return Ok(bytes);
    }
    let is_ptx = |text: &Cow<'_, str>| {
        gpu_image::inspect(text.as_bytes()).is_ok_and(|code| code.format == gpu_image::Format::Ptx)
    };
    let ptx = decode(&bytes).map(Cow::from).filter(is_ptx).map(Cow::into_owned);
    Ok(ptx.map_or(bytes, String::into_bytes))
}

fn is_compiled(bytes: &[u8]) -> bool {
    is_host_library(bytes)
        || !matches!(gpu_image::inspect(bytes), Err(gpu_image::Error::Foreign { .. }))
}

/// Whether it is a DLL, or an ELF file for a CPU that the host backend knows.
pub fn is_host_library(bytes: &[u8]) -> bool {
    const MACHINES: [&[u8]; 2] = [&[62, 0], &[183, 0]];
    let is_elf = bytes.starts_with(b"\x7fELF");
    is_elf && bytes.get(18..20).is_some_and(|it| MACHINES.contains(&it))
        || bytes.starts_with(b"MZ\x90\0")
}
