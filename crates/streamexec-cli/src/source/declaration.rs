//! Explains a missing kernel from what the source declares.

use std::ops::Range;

use gpu_dialect::{Directive, Tokens};
use streamexec::CompileOptions;

/// Why a compiled source lacks a kernel that it or one of its headers declares.
pub fn why_missing(source: &str, options: &CompileOptions, kernel: &str) -> Option<String> {
    let includes = options.includes(source);
    let files = includes.files().filter_map(|file| Some(super::read_text(file).ok()?.text));
    let given = options.headers.iter().map(|(_, text)| text.clone());
    [source.to_owned()].into_iter().chain(given).chain(files).find_map(|text| {
        let (code, directives) = Tokens::split(text.as_bytes());
        let open = declarations(&code, kernel).next()?;
        let mut head = (0..open).rev().take_while(|&at| !code.is_any(at, &[";", "{", "}"]));
        if head.any(|at| code.is(at, "template")) {
            return Some(format!("a template needs its arguments, as in '{kernel}<float>'"));
        }
        let guard = &text[innermost_guard(&directives, open)?];
        Some(format!(
            "it is declared under `{guard}`, and a condition there does not hold for this device"
        ))
    })
}

/// The bytes of the last `#if` that is still open at a token.
fn innermost_guard(directives: &[Directive<'_>], token: usize) -> Option<Range<usize>> {
    let mut open = Vec::new();
    for line in directives.iter().take_while(|line| line.position <= token) {
        match line.name() {
            b"if" | b"ifdef" | b"ifndef" => open.push(line.span.clone()),
            b"endif" => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

/// The parenthesis that opens the parameters, in each declaration of a kernel.
fn declarations(code: &Tokens<'_>, kernel: &str) -> impl Iterator<Item = usize> {
    let name = kernel.split(['<', '(']).next().and_then(|path| path.rsplit("::").next());
    let name = name.unwrap_or_default().trim();
    (0..code.len()).filter(|&at| code.is(at, "__global__")).filter_map(move |start| {
        let mut head =
            (start + 1..code.len()).take_while(|&at| !code.is_any(at, &["{", ";", "__global__"]));
        head.find(|&at| code.is(at, "(") && code.is(at - 1, name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_kernel_is_a_template_or_guarded_or_unknown() {
        let source = "template <class T> __global__ void a(T) {}
            #if __CUDA_ARCH__ >= 1000
            #ifdef B
            #endif
            __global__ void b() {}
            #endif";
        let why = |kernel| why_missing(source, &CompileOptions::new(), kernel);
        assert!(why("a").unwrap().contains("'a<float>'"));
        assert!(why("b").unwrap().contains("`#if __CUDA_ARCH__ >= 1000`"));
        assert_eq!(why("c"), None);
    }
}
