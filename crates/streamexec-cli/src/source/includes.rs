//! Included files that a compiler cannot read as they are.
//!
//! Compilers open headers themselves, and know only UTF-8. So the `#include` lines are followed
//! here first. If every file is plain, nothing changes. Otherwise each file is handed over decoded,
//! under a private name, the lines are rewritten to those names, and `#line` restores the user's
//! names in messages. No file is written.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::read_text;
use crate::report;

/// What to give the compiler in place of the files.
#[derive(Debug)]
pub struct Decoded {
    pub source: String,
    /// Names and texts.
    pub headers: Vec<(String, String)>,
    /// The headers' own folders, for the includes that only the preprocessor can work out.
    pub folders: Vec<PathBuf>,
}

struct File {
    path: PathBuf,
    text: String,
    /// Where the text names another file, and that file's index.
    links: Vec<(Range<usize>, usize)>,
}

/// The files that a source reaches. The source is the first.
struct Graph<'a> {
    search: &'a [PathBuf],
    files: Vec<File>,
    /// By real path, so that `#pragma once` sees one file however it is spelled.
    known: HashMap<PathBuf, Option<usize>>,
    needs_decoding: bool,
}

/// Follows the includes of a source. `None` means that the compiler can read them itself.
pub fn decode_includes(
    path: &Path,
    text: &str,
    search: &[PathBuf],
    defines: &[(String, String)],
) -> Option<Decoded> {
    let source = File { path: path.into(), text: text.into(), links: Vec::new() };
    let mut graph =
        Graph { search, files: vec![source], known: HashMap::new(), needs_decoding: false };

    // `#include MACRO` cannot be rewritten, so each file that MACRO may name is also offered under
    // its own name.
    let mut macros = defines.to_vec();
    let mut aliases = Vec::new();
    let mut next = 0;
    while let Some(file) = graph.files.get(next) {
        let (text, folder) = (file.text.clone(), folder_of(&file.path));
        for (directive, start, operand) in directives(&text) {
            let (word, after) = split_word(operand);
            if directive == "define" {
                if header_name(after.trim_start()).is_some() {
                    macros.push((word.into(), after.trim_start().into()));
                }
            } else if let Some(spelled) = header_name(operand) {
                if let Some(index) = graph.find(spelled, &folder) {
                    graph.files[next].links.push((start..start + spelled.len(), index));
                }
            } else {
                let values = macros.iter().filter(|(name, _)| name == word);
                for spelled in values.filter_map(|(_, value)| header_name(value)) {
                    let name = unquote(spelled);
                    let plain = name.split(['/', '\\']).all(|part| !["", ".."].contains(&part));
                    if let Some(index) = graph.find(spelled, &folder)
                        && plain
                        && !name.contains([':', '"'])
                        && aliases.iter().all(|(taken, _)| taken != name)
                    {
                        aliases.push((name.into(), format!("#include {}\n", link(index))));
                    }
                }
            }
        }
        next += 1;
    }
    graph.needs_decoding.then(|| graph.finish(aliases))
}

impl Graph<'_> {
    /// The index of the file that `"name"` or `<name>` means in `folder`, if it is the user's text.
    /// Anything else is left to the compiler, which knows whether the line counts at all.
    fn find(&mut self, spelled: &str, folder: &Path) -> Option<usize> {
        let beside = spelled.starts_with('"').then_some(folder);
        let folders = beside.into_iter().chain(self.search.iter().map(PathBuf::as_path));
        let path =
            folders.map(|folder| folder.join(unquote(spelled))).find(|path| path.is_file())?;
        *self.known.entry(fs::canonicalize(&path).ok()?).or_insert_with(|| {
            let text = read_text(&path).ok()?;
            self.needs_decoding |= !text.was_plain;
            self.files.push(File { path, text: text.text, links: Vec::new() });
            Some(self.files.len() - 1)
        })
    }

    fn finish(self, mut headers: Vec<(String, String)>) -> Decoded {
        let mut folders = Vec::new();
        for (index, file) in self.files.iter().enumerate().skip(1) {
            let name = report::name(&file.path).replace('\\', "\\\\").replace('"', "\\\"");
            let text = format!("#line 1 \"{name}\"\n{}\n", file.rewritten());
            headers.push((unquote(&link(index)).into(), text));
            let folder = folder_of(&file.path);
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        Decoded { source: self.files[0].rewritten(), headers, folders }
    }
}

impl File {
    fn rewritten(&self) -> String {
        let (mut text, mut done) = (String::new(), 0);
        for (range, index) in &self.links {
            text += &self.text[done..range.start];
            text += &link(*index);
            done = range.end;
        }
        text + &self.text[done..]
    }
}

fn link(index: usize) -> String {
    format!("\"streamexec_decoded_{index}.h\"")
}

/// The folder that holds a file. It is empty for a bare name.
pub fn folder_of(path: &Path) -> PathBuf {
    path.parent().map(Path::to_path_buf).unwrap_or_default()
}

/// Each `#include` and `#define`: which it is, the offset of its operand, and the rest of its line.
fn directives(text: &str) -> impl Iterator<Item = (&str, usize, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let (directive, rest) = split_word(skip_blank(skip_blank(line).strip_prefix('#')?));
        let operand = skip_blank(rest);
        matches!(directive, "include" | "define").then_some((
            directive,
            end - operand.len(),
            operand,
        ))
    })
}

/// Skips spaces, and comments that end on their line.
fn skip_blank(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        match text.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

/// The `"name"` or `<name>` that the text starts with, marks included.
fn header_name(text: &str) -> Option<&str> {
    let close = match text.chars().next()? {
        '"' => '"',
        '<' => '>',
        _ => return None,
    };
    Some(&text[..text[1..].find(close)? + 2])
}

fn unquote(spelled: &str) -> &str {
    &spelled[1..spelled.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(source: &str, files: &[(&str, &[u8])]) -> Option<Decoded> {
        let dir = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            let path = dir.path().join(name);
            fs::create_dir_all(folder_of(&path)).unwrap();
            fs::write(path, bytes).unwrap();
        }
        decode_includes(&dir.path().join("k.cu"), source, &[dir.path().into()], &[])
    }

    #[test]
    fn plain_headers_are_left_to_the_compiler() {
        let files: [(_, &[u8]); 2] = [("a.h", b"#include \"a.h\"\r\n"), ("unused.h", b"// \xe9")];
        assert!(follow("#include \"a.h\"\n#include <missing.h>\n", &files).is_none());
    }

    #[test]
    fn one_file_has_one_name_however_it_is_spelled() {
        let source = " # include/**/\"a.h\" // x\n#include <lib/../a.h>\n#include <math.h>";
        let decoded = follow(source, &[("a.h", b"// \xe9"), ("lib/b.h", b"")]).unwrap();
        let name = link(1);
        assert_eq!(
            decoded.source,
            format!(" # include/**/{name} // x\n#include {name}\n#include <math.h>")
        );
        assert_eq!(decoded.headers.len(), 1);
        assert!(decoded.headers[0].1.ends_with("a.h\"\n// é\n"), "{decoded:?}");
    }

    #[test]
    fn a_nested_include_prefers_the_file_beside_it() {
        let files: [(_, &[u8]); 3] =
            [("lib/a.h", b"#include \"b.h\""), ("lib/b.h", b"\xef\xbb\xbfnear"), ("b.h", b"far")];
        let decoded = follow("#include \"lib/a.h\"", &files).unwrap();
        assert!(decoded.headers[1].1.ends_with("\nnear\n"), "{decoded:?}");
    }
}
