//! Arrays in files. In memory they are always in C order and native byte order.

mod element;
mod foreign;
mod layout;
mod npy;
mod npy_header;
mod png;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use element::{Class, Element};
pub use layout::Layout;

use crate::{memory, report};

/// An array that was read from a file.
#[derive(Debug)]
pub struct Array {
    pub layout: Layout,
    pub data: Vec<u8>,
    /// How to write it back.
    pub format: Format,
    /// A description of anything else in the file, which writing the array back would lose.
    pub ignored: Option<String>,
}

/// A file format, with the details that are kept when a file is written back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    Npy(npy::Order),
    Png(png::Metadata),
}

impl Array {
    /// Reads a file in the format that its content shows, whatever its name.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_file(path).with_context(|| format!("cannot read `{}`", report::name(path)))
    }

    /// Reads an argument's file, and reports its type and shape. A file that will be written back
    /// must hold nothing but the array.
    pub fn read_argument(path: &Path, is_output: bool) -> Result<Self> {
        let (array, name) = (Self::read(path)?, report::name(path));
        match &array.ignored {
            Some(rest) if is_output => bail!(
                "`{name}` holds {rest}, which writing it back would lose\n  \
                 help: pass a copy that holds only the array"
            ),
            Some(rest) => {
                report::say(format_args!("warning: `{name}` holds {rest}; only the array is read"))
            }
            None => {}
        }
        report::say(format_args!("read: {name} ({})", array.layout));
        Ok(array)
    }

    fn read_file(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        (&mut file).take(64).read_to_end(&mut bytes)?;
        let decode = match &bytes {
            start if start.starts_with(npy::MAGIC) => npy::decode,
            start if start.starts_with(png::MAGIC) => png::decode,
            start => bail!("{}", foreign::explain(start)),
        };
        memory::read_rest(file, &mut bytes)?;
        decode(bytes)
    }
}

impl Format {
    /// The format for a new file: PNG where the name ends in `.png`, otherwise `.npy`.
    pub fn for_output(path: &Path, layout: &Layout) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "png" => png::check(layout).map(|()| Self::Png(png::Metadata::default())),
            other if foreign::is_foreign(other) => {
                bail!("`.{other}` files cannot be written; end the name in `.npy` or `.png`")
            }
            _ => Ok(Self::Npy(npy::Order::default())),
        }
    }

    pub fn write(&self, to: &mut dyn Write, layout: &Layout, data: Vec<u8>) -> Result<()> {
        match self {
            Self::Npy(order) => npy::encode(to, layout, data, *order),
            Self::Png(metadata) => png::encode(to, layout, data, metadata),
        }
    }
}
