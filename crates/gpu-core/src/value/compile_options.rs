//! Options for compiling kernel source.

use std::path::PathBuf;

use crate::{Error, Result};

/// How to compile. The methods set the options, and backends read the fields.
///
/// ```
/// let options = gpu_core::CompileOptions::new()
///     .file_name("scale.cu")
///     .define("TILE", "32")
///     .instantiate("scale<float>");
/// assert!(options.validate().is_ok());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CompileOptions {
    /// See [`file_name`](Self::file_name).
    pub file_name: Option<String>,
    /// See [`target`](Self::target).
    pub target: Option<String>,
    /// See [`define`](Self::define).
    pub defines: Vec<(String, String)>,
    /// See [`include_dir`](Self::include_dir).
    pub include_dirs: Vec<PathBuf>,
    /// See [`header`](Self::header).
    pub headers: Vec<(String, String)>,
    /// See [`instantiate`](Self::instantiate).
    pub instantiations: Vec<String>,
    /// See [`fast_math`](Self::fast_math).
    pub fast_math: bool,
    /// See [`line_info`](Self::line_info).
    pub line_info: bool,
    /// See [`flag`](Self::flag).
    pub flags: Vec<(String, String)>,
    /// See [`skip_cache`](Self::skip_cache).
    pub skip_cache: bool,
}

impl CompileOptions {
    /// The defaults: optimised C++17 for the device's own target.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the source in messages and in `__FILE__`. No file is read.
    #[must_use]
    pub fn file_name(mut self, name: impl Into<String>) -> Self {
        self.file_name = Some(name.into());
        self
    }

    /// Compiles for this target, such as `sm_90a`, in place of the device's own.
    #[must_use]
    pub fn target(mut self, target: impl Into<String>) -> Self {
        self.target = Some(target.into());
        self
    }

    /// Defines a macro, as `-D name=value` does.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Adds a folder to search for included files, as `-I` does.
    #[must_use]
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.include_dirs.push(dir.into());
        self
    }

    /// Supplies the text of `#include "name"`, which is found before any file.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.headers.push((name.into(), text.into()));
        self
    }

    /// Instantiates a kernel template, such as `scale<float>`. The same text then names the kernel.
    #[must_use]
    pub fn instantiate(mut self, kernel: impl Into<String>) -> Self {
        self.instantiations.push(kernel.into());
        self
    }

    /// Allows faster, less exact floating-point code.
    #[must_use]
    pub fn fast_math(mut self, on: bool) -> Self {
        self.fast_math = on;
        self
    }

    /// Keeps line numbers in the image, for profilers and sanitizers.
    #[must_use]
    pub fn line_info(mut self, on: bool) -> Self {
        self.line_info = on;
        self
    }

    /// Passes one flag to the compiler of the named backend. Other backends ignore it.
    #[must_use]
    pub fn flag(mut self, backend: impl Into<String>, flag: impl Into<String>) -> Self {
        self.flags.push((backend.into(), flag.into()));
        self
    }

    /// Bypasses the [`DiskCache`](crate::DiskCache): the compiler runs, and nothing is stored.
    #[must_use]
    pub fn skip_cache(mut self, on: bool) -> Self {
        self.skip_cache = on;
        self
    }

    /// The name for messages: the one given, or `kernel.cu`.
    pub fn source_name(&self) -> &str {
        self.file_name.as_deref().unwrap_or("kernel.cu")
    }

    /// The flags meant for `backend`.
    pub fn flags_for<'a>(&'a self, backend: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |(name, _)| name == backend).map(|(_, flag)| flag.as_str())
    }

    /// Checks that no option holds text that a compiler would read as code or as a path. Every
    /// backend calls this before it compiles.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument), with the option that is at fault.
    pub fn validate(&self) -> Result<()> {
        for (name, value) in &self.defines {
            if !is_macro_name(name) {
                return Err(Error::invalid(format!("{name:?} is not a macro name")));
            }
            if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') {
                return Err(Error::invalid(format!("the value of macro {name} must be one line")));
            }
        }
        for (name, _) in &self.headers {
            let outside = name.split(['/', '\\']).any(|part| part.is_empty() || part == "..");
            if outside || name.contains(['\n', '\r', '\0', '"', ':']) {
                return Err(Error::invalid(format!(
                    "header name {name:?} must be a relative path with no `..`"
                )));
            }
        }
        for kernel in &self.instantiations {
            let plain = |c: char| c.is_alphanumeric() || " _:<>,*&()[]+-.'".contains(c);
            if kernel.is_empty() || !kernel.chars().all(plain) {
                return Err(Error::invalid(format!("{kernel:?} is not a kernel name")));
            }
        }
        Ok(())
    }
}

/// An identifier, with a parameter list or without.
fn is_macro_name(text: &str) -> bool {
    let word = |c: char| c.is_alphanumeric() || c == '_';
    let (name, params) = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some(parts) => parts,
        None => (text, ""),
    };
    name.starts_with(|c: char| !c.is_numeric())
        && name.chars().all(word)
        && params.chars().all(|c| word(c) || ", .".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_options_are_accepted() {
        let options = CompileOptions::new()
            .define("SQUARE(x)", "((x) * (x))")
            .define("TEXT", "\"a b; $(c)\"")
            .header("lib/common.cuh", "")
            .instantiate("ns::scale<unsigned int, -3>");
        options.validate().unwrap();
    }

    #[test]
    fn text_that_would_become_code_or_a_path_is_refused() {
        let new = CompileOptions::new;
        for options in [
            new().define("", "1"),
            new().define("1A", "1"),
            new().define("A B", "1"),
            new().define("A", "1\n#include <x>"),
            new().define("A", "1 \\"),
            new().header("../up.h", ""),
            new().header("/root.h", ""),
            new().instantiate("k; int x"),
        ] {
            assert!(options.validate().is_err(), "{options:?}");
        }
    }
}
