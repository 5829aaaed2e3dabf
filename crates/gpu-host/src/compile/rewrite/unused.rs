//! Finds the library functions that a source cannot reach, so that the compiler need not parse them.
//!
//! The built-in headers hold over a thousand, and parsing them all takes longer than compiling a
//! small kernel. Every function of a name stays if any code that stays mentions the name, so overloads
//! resolve as they would have.

use std::collections::HashMap;
use std::ops::Range;

use gpu_dialect::Tokens;

use super::markers::Markers;

/// How the built-in headers start a library function.
const STARTS: [&[&str]; 3] = [
    &["template", "<", "class", "=", "void", ">", "inline"],
    &["template", "<", "class", "T", ">", "inline", "__se", "::", "If"],
    &["extern", "\"C\"", "inline", "__attribute__", "(", "(", "gnu_inline"],
];

/// The tokens of each such function, in order.
pub(super) fn unused_functions(tokens: &Tokens<'_>, markers: &Markers<'_>) -> Vec<Range<usize>> {
    let mut unused: HashMap<&[u8], Vec<Range<usize>>> = HashMap::new();
    let (mut kept, mut from, mut at) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        match library_function(tokens, at).filter(|_| markers.is_system(at)) {
            Some((name, end)) => {
                unused.entry(name).or_default().push(at..end);
                kept.push(from..at);
                (from, at) = (end, end);
            }
            None if is_c_declaration(tokens, at) => {
                // It stays, but does not make a use of its name.
                kept.push(from..at + 3);
                (from, at) = (at + 4, at + 4);
            }
            None => at += 1,
        }
    }
    kept.push(from..tokens.len());
    while let Some(code) = kept.pop() {
        let words = code.filter(|&at| tokens.is_word(at));
        kept.extend(
            words.filter_map(|at| unused.remove(tokens.text(at))).flatten().collect::<Vec<_>>(),
        );
    }
    let mut unused: Vec<_> = unused.into_values().flatten().collect();
    unused.sort_by_key(|function| function.start);
    unused
}

/// Whether the tokens are those of `extern "C" float name(`.
fn is_c_declaration(tokens: &Tokens<'_>, at: usize) -> bool {
    let is_linkage = tokens.is(at, "extern") && tokens.is(at + 1, "\"C\"");
    is_linkage && tokens.is_any(at + 2, &["float", "double", "void"]) && tokens.is(at + 4, "(")
}

/// The name and the end of a library function that is defined from `start` on. Operators are used
/// without being named, and so do not count.
fn library_function<'a>(tokens: &Tokens<'a>, start: usize) -> Option<(&'a [u8], usize)> {
    let is_here = |words: &&[&str]| words.iter().zip(start..).all(|(text, at)| tokens.is(at, text));
    STARTS.into_iter().find(is_here)?;
    let is_attribute = |at: usize| tokens.is(at - 1, "__attribute__");
    let open = (tokens.outermost(start + 1..tokens.len()))
        .find(|&at| tokens.is_any(at, &["(", "operator", ";", "{"]) && !is_attribute(at))?;
    let end = tokens.skip(open);
    let body = end + usize::from(tokens.is(end, "noexcept"));
    (tokens.is(open, "(") && tokens.is(body, "{"))
        .then(|| (tokens.text(open - 1), tokens.skip(body)))
}

/// What must stay of text that is removed: its line ends and line markers.
pub(super) fn lines_of(text: &[u8]) -> String {
    let lines = text.split(|&byte| byte == b'\n').skip(1);
    let kept = lines.map(|line| if line.starts_with(b"#") { line } else { b"" });
    kept.flat_map(|line| ["\n".into(), String::from_utf8_lossy(line)]).collect()
}
