//! A source together with the user's headers that it includes.
//!
//! A compiler opens headers itself, so a pass cannot change them in place. Instead each header is
//! handed to the compiler as text under a private name, the `#include` lines are rewritten to those
//! names, and `#line` restores the user's names in messages. No file is written.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{Tokens, directives};

/// Where a compiler looks for the user's headers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Search<'a> {
    /// Headers that are given as a name and a text. They come before any file.
    pub headers: &'a [(String, String)],
    /// The include folders, in order.
    pub folders: &'a [PathBuf],
    /// The macros of the command line, with which `#include MACRO` may name a header.
    pub defines: &'a [(String, String)],
}

/// A source and the user's headers that it includes, in any branch of any condition.
///
/// ```
/// use gpu_dialect::{Search, Sources};
///
/// let headers = [("size.h".into(), "#define N 4".into())];
/// let search = Search { headers: &headers, ..Search::default() };
/// let read = |path: &std::path::Path| std::fs::read_to_string(path).ok();
/// let sources = Sources::load("#include \"size.h\"\n// warpSize", search, read);
/// assert!(sources.mentions(|word| word == b"N"));
/// assert!(!sources.mentions(|word| word == b"warpSize"));
/// ```
#[derive(Clone, Debug)]
pub struct Sources {
    /// The source is the first.
    pub(crate) files: Vec<File>,
    /// The names that `#include MACRO` may stand for, each with its file's index.
    aliases: Vec<(String, usize)>,
    /// The command line's macros, as `#define` lines.
    pub(crate) defines: String,
    /// Whether a macro names a header in a way that cannot be followed.
    is_incomplete: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct File {
    origin: Origin,
    pub text: String,
    pub includes: Vec<Include>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Origin {
    Source,
    Given(String),
    Disk(PathBuf),
}

/// One `#include` line.
#[derive(Clone, Debug)]
pub(crate) struct Include {
    /// Where the text has the name, with its quotes or angle brackets.
    pub span: Range<usize>,
    pub name: String,
    /// The index of the user's file that it names.
    pub file: Option<usize>,
    /// The text that the compiler reads in place of a header that is none of the user's.
    pub stand_in: Option<String>,
}

/// What to give a compiler in place of a source and its headers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inlined {
    /// The source.
    pub source: String,
    /// The name and text of each header. They replace given headers of the same names.
    pub headers: Vec<(String, String)>,
    /// The headers' own folders, for the includes that only the preprocessor can work out.
    pub folders: Vec<PathBuf>,
}

struct Loader<'a, Read> {
    search: Search<'a>,
    read: Read,
    files: Vec<File>,
    /// Files are known by their real paths, so that `#pragma once` holds for every spelling.
    known: HashMap<Origin, Option<usize>>,
}

impl Sources {
    /// Follows the includes of `source`. A file for which `read` gives no text is left to the
    /// compiler, which knows whether the line that names it counts at all.
    #[doc(hidden)]
    pub fn load(
        source: &str,
        search: Search<'_>,
        read: impl FnMut(&Path) -> Option<String>,
    ) -> Self {
        let line = |(name, value): &(String, String)| format!("#define {name} {value}\n");
        let defines: String = search.defines.iter().map(line).collect();
        let first = File { origin: Origin::Source, text: source.into(), includes: Vec::new() };
        let mut loader = Loader { search, read, files: vec![first], known: HashMap::new() };
        let (mut aliases, mut is_incomplete) = (Vec::new(), false);
        let mut macros: Vec<_> = directives(defines.as_bytes())
            .filter_map(|line| header_macro(&line.operands))
            .collect();

        let mut next = 0;
        while let Some(File { origin, text, .. }) = loader.files.get(next).cloned() {
            for line in directives(text.as_bytes()) {
                let operands = &line.operands;
                match (line.name(), operands.header_name(0)) {
                    (b"define", _) => macros.extend(header_macro(operands)),
                    (b"include", Some(name)) => {
                        let file = loader.find(name, operands.text(0)[0] == b'"', &origin);
                        let include = Include {
                            span: operands.span(0),
                            name: name.into(),
                            file,
                            stand_in: None,
                        };
                        loader.files[next].includes.push(include);
                    }
                    // This line cannot be rewritten, so the file is also offered under its own name.
                    (b"include", None) => {
                        let values = macros.iter().filter(|(name, ..)| operands.is(0, name));
                        is_incomplete |= values.clone().next().is_none();
                        for (_, name, is_quoted) in values {
                            let Some(file) = loader.find(name, *is_quoted, &origin) else {
                                continue;
                            };
                            is_incomplete |= !is_plain(name);
                            if is_plain(name) && aliases.iter().all(|(taken, _)| taken != name) {
                                aliases.push((name.clone(), file));
                            }
                        }
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        Self { files: loader.files, aliases, defines, is_incomplete }
    }

    /// Whether `is_wanted` holds for a word of the code, the directives or the command line's macros.
    /// Comments and string literals do not count.
    pub fn mentions(&self, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        self.texts().any(|text| {
            let (code, directives) = Tokens::split(text.as_bytes());
            let lines = directives.iter().map(|line| &line.operands);
            lines.chain([&code]).any(|tokens| tokens.words().any(&is_wanted))
        })
    }

    /// Whether every include could be followed. One that a macro computes cannot be.
    pub fn is_complete(&self) -> bool {
        !self.is_incomplete
    }

    /// The names in `#include` lines that are none of the user's headers.
    pub fn other_headers(&self) -> impl Iterator<Item = &str> {
        let includes = self.files.iter().flat_map(|file| &file.includes);
        includes.filter(|include| include.file.is_none()).map(|include| &*include.name)
    }

    /// Every file's text, and then the command line's macros.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| &*file.text).chain([&*self.defines])
    }

    /// Makes the compiler read these texts, and not the files that they came from. `label` keeps the
    /// private names apart from those of an earlier call, and `display` names a file in messages.
    #[doc(hidden)]
    pub fn inline(&self, label: &str, display: impl Fn(&Path) -> String) -> Inlined {
        let name_of = |index: usize| match &self.files[index].origin {
            Origin::Given(name) => name.clone(),
            _ => format!("streamexec_{label}_{index}.h"),
        };
        let includes = self.files.iter().flat_map(|file| &file.includes);
        let mut stand_ins: Vec<_> = includes.filter_map(|it| it.stand_in.as_ref()).collect();
        stand_ins.sort();
        stand_ins.dedup();
        let stand_in_name = |text: &String| {
            format!("streamexec_{label}_host_{}.h", stand_ins.partition_point(|it| *it < text))
        };
        let linked = |file: &File| {
            let (mut text, mut done) = (String::new(), 0);
            for include in &file.includes {
                text += &file.text[done..include.span.start];
                done = include.span.end;
                match include.file.map(name_of).or(include.stand_in.as_ref().map(stand_in_name)) {
                    Some(name) => text += &format!("\"{name}\""),
                    None => text += &file.text[include.span.clone()],
                }
            }
            text + &file.text[done..]
        };
        let (mut headers, mut folders) = (Vec::new(), Vec::new());
        headers.extend(stand_ins.iter().map(|&text| (stand_in_name(text), text.clone())));
        for (name, index) in self.aliases.iter().filter(|(name, index)| *name != name_of(*index)) {
            headers.push((name.clone(), format!("#include \"{}\"\n", name_of(*index))));
        }
        for (index, file) in self.files.iter().enumerate().skip(1) {
            let mut text = linked(file);
            if let Origin::Disk(path) = &file.origin {
                let name = display(path).replace('\\', "\\\\").replace('"', "\\\"");
                text = format!("#line 1 \"{name}\"\n{}\n", text.trim_start_matches('\u{feff}'));
                let folder = path.with_file_name("");
                folders.extend((!folders.contains(&folder)).then_some(folder));
            }
            headers.push((name_of(index), text));
        }
        Inlined { source: linked(&self.files[0]), headers, folders }
    }
}

impl<Read: FnMut(&Path) -> Option<String>> Loader<'_, Read> {
    /// The index of the user's file that `name` means in the file `from`.
    fn find(&mut self, name: &str, is_quoted: bool, from: &Origin) -> Option<usize> {
        let beside = match from {
            Origin::Disk(path) if is_quoted => Some(path.with_file_name(name)),
            _ => None,
        };
        if let Some(path) = beside.filter(|path| path.is_file()) {
            return self.open(path);
        }
        let neighbour = match from {
            Origin::Given(own) if is_quoted => own.rsplit_once('/'),
            _ => None,
        };
        let names = neighbour.map(|(folder, _)| format!("{folder}/{name}")).into_iter();
        let headers = self.search.headers;
        // The last text that is given for a name counts.
        let given = |name: String| headers.iter().rfind(|(had, _)| *had == name);
        if let Some((name, text)) = names.chain([name.into()]).find_map(given) {
            let origin = Origin::Given(name.clone());
            return *self.known.entry(origin.clone()).or_insert_with(|| {
                self.files.push(File { origin, text: text.clone(), includes: Vec::new() });
                Some(self.files.len() - 1)
            });
        }
        let mut paths = self.search.folders.iter().map(|folder| folder.join(name));
        self.open(paths.find(|path| path.is_file())?)
    }

    fn open(&mut self, path: PathBuf) -> Option<usize> {
        *self.known.entry(Origin::Disk(path.canonicalize().ok()?)).or_insert_with(|| {
            let text = (self.read)(&path)?;
            self.files.push(File { origin: Origin::Disk(path), text, includes: Vec::new() });
            Some(self.files.len() - 1)
        })
    }
}

/// For `#define MACRO "name"` or `<name>`: the macro, the name, and whether it is in quotes.
fn header_macro(operands: &Tokens<'_>) -> Option<(String, String, bool)> {
    let is_quoted = operands.text(1).starts_with(b"\"");
    let name = match is_quoted {
        true => operands.header_name(1)?.into(),
        false if operands.is(1, "<") => {
            operands.spell(2..(2..operands.len()).find(|&at| operands.is(at, ">"))?)
        }
        false => return None,
    };
    Some((String::from_utf8_lossy(operands.text(0)).into(), name, is_quoted))
}

/// Whether a header can be handed to a compiler under this name.
fn is_plain(name: &str) -> bool {
    name.split(['/', '\\']).all(|part| !["", ".."].contains(&part)) && !name.contains([':', '"'])
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn inline(source: &str, files: &[(&str, &str)]) -> Inlined {
        let dir = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = dir.path().join(name);
            fs::create_dir_all(path.with_file_name("")).unwrap();
            fs::write(path, text).unwrap();
        }
        let search = Search { folders: &[dir.path().into()], ..Search::default() };
        let sources = Sources::load(source, search, |path| fs::read_to_string(path).ok());
        sources.inline("t", |path| path.display().to_string())
    }

    #[test]
    fn one_file_has_one_name_however_it_is_spelled() {
        let source = " # include/**/\"a.h\" // x\n#include <lib/../a.h>\n#include <math.h>";
        let inlined = inline(source, &[("a.h", "#include \"a.h\""), ("lib/b.h", "")]);
        let name = "\"streamexec_t_1.h\"";
        assert_eq!(
            inlined.source,
            format!(" # include/**/{name} // x\n#include {name}\n#include <math.h>")
        );
        assert_eq!(inlined.headers.len(), 1);
        assert!(
            inlined.headers[0].1.ends_with(&format!("a.h\"\n#include {name}\n")),
            "{inlined:?}"
        );
    }

    #[test]
    fn a_nested_include_prefers_the_file_beside_it() {
        let files = [("lib/a.h", "#include \"b.h\""), ("lib/b.h", "\u{feff}near"), ("b.h", "far")];
        let inlined = inline("#include \"lib/a.h\"", &files);
        assert!(inlined.headers[1].1.ends_with("\nnear\n"), "{inlined:?}");
    }
}
