//! The private, temporary folder of one compilation.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gpu_core::{CompileOptions, Error, ErrorKind, Result};
use tempfile::TempDir;

use super::headers;
use crate::image::INSTANCE;

// `#include "..."` looks beside the source first, so these are names that nobody includes.
pub(crate) const BUILT_IN: &str = "(built-in)";
const GIVEN: &str = "(given)";
const SOURCE: &str = "(source)";

pub(super) struct Folder {
    _folder: TempDir,
    /// Its path and a slash. On Windows it has no backslash, which the compiler would print escaped.
    root: OsString,
    inputs: Vec<OsString>,
}

impl Folder {
    pub(super) fn new(source: &str, options: &CompileOptions) -> Result<Self> {
        let temporary =
            tempfile::Builder::new().prefix("streamexec-").tempdir().map_err(failure)?;
        let mut root = match temporary.path().to_str() {
            Some(path) if cfg!(windows) => path.replace('\\', "/").into(),
            _ => temporary.path().as_os_str().to_owned(),
        };
        root.push("/");
        let mut folder = Self { _folder: temporary, root, inputs: Vec::new() };
        folder.add_headers(options)?;
        folder.add_input("-include", folder.path(&format!("{BUILT_IN}/{}", headers::PRELUDE)));
        // Macros follow the prelude, so that one named `T` does not reach into it. Each has a file
        // to itself, so that no value can reach into the next.
        for (number, (name, value)) in options.defines.iter().enumerate() {
            let text = named(&format!("<macro {name}>"), &format!("#define {name} {value}"));
            let file = folder.write(&format!("(macro {number})"), text.as_bytes())?;
            folder.add_input("-include", file);
        }
        let mut text = named(options.source_name(), source);
        for (number, name) in options.instantiations.iter().enumerate() {
            let line = format!("auto {INSTANCE}{number} = __se::instance({name});");
            text += &named(&format!("<instantiation {name}>"), &line);
        }
        let file = folder.write(SOURCE, text.as_bytes())?;
        folder.add_input("-xc++", file);
        Ok(folder)
    }

    fn add_headers(&mut self, options: &CompileOptions) -> Result<()> {
        for (name, text) in headers::files() {
            self.write(&format!("{BUILT_IN}/{name}"), text.as_bytes())?;
        }
        for (name, other) in headers::ALIASES {
            self.write(&format!("{BUILT_IN}/{name}"), format!("#include <{other}>\n").as_bytes())?;
        }
        for (name, text) in &options.headers {
            self.write(&format!("{GIVEN}/{name}"), named(name, text).as_bytes())?;
        }
        self.add_input("-I", self.path(GIVEN));
        // An absolute path cannot be taken for an option.
        for dir in options.include_dirs.iter().map(|dir| Path::new(".").join(dir)) {
            self.add_input("-I", std::path::absolute(dir).map_err(failure)?);
        }
        self.add_input("-isystem", self.path(BUILT_IN));
        Ok(())
    }

    fn add_input(&mut self, flag: &str, path: PathBuf) {
        self.inputs.extend([flag.into(), path.into()]);
    }

    /// The preprocessor's arguments.
    pub(super) fn inputs(&self) -> &[OsString] {
        &self.inputs
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        let mut path = self.root.clone();
        path.push(name);
        path.into()
    }

    pub(super) fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path(name);
        let write = || fs::write(&path, bytes);
        let with_parent =
            |_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write());
        write().or_else(with_parent).map_err(failure)?;
        Ok(path)
    }

    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>> {
        fs::read(path).map_err(failure)
    }

    /// Removes the folder's random name from text, so that equal sources give equal images.
    pub(super) fn hide_path(&self, text: &[u8]) -> Vec<u8> {
        let path = self.root.as_encoded_bytes();
        let (mut kept, mut from) = (Vec::with_capacity(text.len()), 0);
        for at in memchr::memmem::find_iter(text, path) {
            kept.extend_from_slice(&text[from..at]);
            from = at + path.len();
        }
        kept.extend_from_slice(&text[from..]);
        kept
    }
}

/// Gives text a file name for messages. The empty line ends one that a backslash continues.
fn named(name: &str, text: &str) -> String {
    let mut quoted = String::new();
    for c in name.chars() {
        match c.is_ascii_control() || "\"\\?".contains(c) {
            true => drop(write!(quoted, "\\{:03o}", c as u32)),
            false => quoted.push(c),
        }
    }
    format!("#line 1 \"{quoted}\"\n{}\n\n", text.strip_prefix('\u{feff}').unwrap_or(text))
}

fn failure(error: io::Error) -> Error {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    Error::new(ErrorKind::Other, format!("cannot use a temporary folder to compile in: {error}"))
        .with_remedy(format!("set {variable} to a folder that can be written"))
}
