//! Kernel source files, and the options that compile them.

mod declaration;
mod decode;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpu_dialect::{Search, Sources};
use streamexec::CompileOptions;

pub use declaration::why_missing;
pub use decode::decode;

use crate::report;

/// Far above real sources, and low enough that naming a data file by mistake fails quickly.
pub const MAX_SOURCE: u64 = streamexec::limits::MAX_SOURCE_BYTES;

/// The compiler's options on the command line.
#[derive(Debug, clap::Args)]
pub struct CompilerFlags {
    /// Search DIR for included files, after the source's own folder
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,

    /// Define a macro; VALUE is 1 if left out
    #[arg(short = 'D', value_name = "NAME[=VALUE]", value_parser = parse_define)]
    define: Vec<(String, String)>,
}

/// A source that is ready for any backend's compiler.
#[derive(Debug)]
pub struct Source {
    pub text: String,
    pub options: CompileOptions,
}

impl Source {
    pub fn new(path: &Path, bytes: &[u8], flags: &CompilerFlags) -> Result<Self> {
        let name = report::name(path);
        let mut text = text_of(bytes)?.text;
        let mut options = CompileOptions::new().file_name(name);
        for (name, value) in &flags.define {
            options = options.define(name, value);
        }
        let mut search = vec![path.with_file_name("")];
        search.extend(flags.include.iter().cloned());

        // Compilers open headers themselves, and know only UTF-8. If any is saved otherwise, they
        // are all handed over as text.
        let mut needs_decoding = false;
        let places = Search { folders: &search, defines: &flags.define, ..Search::default() };
        let sources = Sources::load(&text, places, |path| {
            let header = read_text(path).ok()?;
            needs_decoding |= !header.was_plain;
            Some(header.text)
        });
        if needs_decoding {
            let decoded = sources.inline("decoded", report::name);
            text = decoded.source;
            search.extend(decoded.folders);
            for (name, text) in decoded.headers {
                options = options.header(name, text);
            }
        }
        for folder in search {
            // A relative path could pass for a flag, or be resolved from another folder.
            let folder = std::path::absolute(Path::new(".").join(folder));
            options = options.include_dir(folder.context("cannot find the current folder")?);
        }
        Ok(Self { text, options })
    }
}

struct Text {
    text: String,
    /// Whether the file is UTF-8 with line ends that every compiler knows.
    was_plain: bool,
}

fn read_text(path: &Path) -> Result<Text> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_SOURCE + 1).read_to_end(&mut bytes)?;
    text_of(&bytes)
}

fn text_of(bytes: &[u8]) -> Result<Text> {
    let limit = report::size(MAX_SOURCE);
    ensure!(bytes.len() as u64 <= MAX_SOURCE, "it is larger than {limit}, the limit for a source");
    let text = decode(bytes).context("it holds binary data, not CUDA C++ source")?;
    let was_plain = str::from_utf8(bytes).is_ok_and(|raw| raw.replace("\r\n", "\n") == text);
    Ok(Text { text, was_plain })
}

fn parse_define(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    CompileOptions::new().define(name, value).validate()?;
    Ok((name.into(), value.into()))
}
