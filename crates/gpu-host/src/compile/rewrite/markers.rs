//! The line markers of preprocessed source, which say where each line came from.

use std::path::PathBuf;

use gpu_dialect::{Directive, directives};

/// A line such as `# 12 "file.h" 1 3`.
struct Marker {
    /// The index of the first token after it.
    position: usize,
    /// The offset of its line's end.
    end: usize,
    line: usize,
    file: String,
    /// Whether the preprocessor has just opened the file. Other markers can name anything.
    is_entry: bool,
    is_system: bool,
}

impl Marker {
    fn parse(directive: &Directive<'_>) -> Option<Self> {
        let operands = &directive.operands;
        let file = operands.text(0).strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        let has_flag = |flag| (1..operands.len()).any(|at| operands.is(at, flag));
        Some(Self {
            position: directive.position,
            end: directive.span.end,
            line: str::from_utf8(directive.name()).ok()?.parse().ok()?,
            file: String::from_utf8_lossy(file).replace("\\\"", "\"").replace("\\\\", "\\"),
            is_entry: has_flag("1"),
            is_system: has_flag("3"),
        })
    }
}

pub(super) struct Markers<'a> {
    source: &'a [u8],
    list: Vec<Marker>,
}

impl<'a> Markers<'a> {
    pub(super) fn new(source: &'a [u8], directives: &[Directive<'_>]) -> Self {
        Self { source, list: directives.iter().filter_map(Marker::parse).collect() }
    }

    fn before(&self, token: usize) -> Option<&Marker> {
        self.list[..self.list.partition_point(|marker| marker.position <= token)].last()
    }

    /// Whether a token comes from a system header. The built-in headers count as such.
    pub(super) fn is_system(&self, token: usize) -> bool {
        self.before(token).is_some_and(|marker| marker.is_system)
    }

    /// The `file:line` of the token with this index and byte offset.
    pub(super) fn location(&self, token: usize, offset: usize) -> String {
        self.before(token).map_or_else(String::new, |marker| {
            let line_ends = memchr::memchr_iter(b'\n', &self.source[marker.end..offset]).count();
            format!("{}:{}", marker.file, marker.line + line_ends - 1)
        })
    }
}

/// The files that went into preprocessed source, however the compiler found them.
pub(in crate::compile) fn opened_files(source: &[u8]) -> impl Iterator<Item = PathBuf> {
    let markers = directives(source).filter_map(|directive| Marker::parse(&directive));
    // Names in the compilation's own folder start with a parenthesis, and the compiler's with `<`.
    let opened = markers.filter(|marker| marker.is_entry && !marker.file.starts_with(['(', '<']));
    opened.map(|marker| PathBuf::from(marker.file))
}
