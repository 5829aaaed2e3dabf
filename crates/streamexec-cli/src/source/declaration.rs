//! The types that a kernel's source declares, as far as the text shows them without a compiler.
//!
//! Compiled code does not say what a pointer points to. This reading knows no macros or typedefs,
//! so it is good for a warning and no more.

use std::ops::Range;

use gpu_dialect::{Directive, Tokens};
use streamexec::CompileOptions;

use crate::array::Element;

/// For each parameter, the number type that it is or points to, where that is plain to see.
/// `None` means that the kernel is not declared exactly one way in this text.
pub fn declared_types(source: &str, kernel: &str) -> Option<Vec<Option<Element>>> {
    let (code, directives) = Tokens::split(source.as_bytes());
    let mut found = declarations(&code, kernel).map(|open| {
        let list = open + 1..code.skip(open) - 1;
        let is_plain = !list.clone().any(|at| code.is_any(at, &["<", "("]))
            && !directives.iter().any(|line| (list.start..=list.end).contains(&line.position));
        let types = code.items(list).into_iter().map(|param| number_type(&code, param));
        is_plain.then(|| types.collect::<Vec<_>>())
    });
    let first = found.next()?;
    found.all(|other| other == first).then_some(first)?
}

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

/// Pointers to `char` and its kin are the usual way to take raw bytes, so they tell nothing.
fn number_type(code: &Tokens<'_>, param: Range<usize>) -> Option<Element> {
    let has = |names: &[&str]| param.clone().any(|at| code.is_any(at, names));
    let stars = param.clone().filter(|&at| code.is(at, "*")).count();
    let sign =
        if has(&["unsigned", "uint16_t", "uint32_t", "uint64_t", "size_t"]) { 'u' } else { 'i' };
    let name = match () {
        () if has(&["char"]) || stars > 1 => return None,
        () if has(&["double"]) => "f64".into(),
        () if has(&["float"]) => "f32".into(),
        () if has(&["__half"]) => "f16".into(),
        () if has(&["short", "int16_t", "uint16_t"]) => format!("{sign}16"),
        () if has(&["long", "int64_t", "uint64_t", "size_t"]) => format!("{sign}64"),
        () if has(&["int", "unsigned", "int32_t", "uint32_t"]) => format!("{sign}32"),
        () => return None,
    };
    name.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(source: &str, kernel: &str) -> Option<String> {
        let name = |element: Option<Element>| element.map_or("?".into(), |e| e.to_string());
        Some(declared_types(source, kernel)?.into_iter().map(name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn plain_types_are_read_and_others_are_unknown() {
        let source = "// __global__ void add(int* old);
            __global__ void vector_add(double* x) {}
            template <class T> __global__ void __launch_bounds__(64 / 2) add(
                const float* __restrict__ x, /* int, */ unsigned long long n[], // a, b
                T* t, unsigned char* raw, float4* v, short s, float** p) {}";
        assert_eq!(read(source, "ns::add<int>").unwrap(), "f32 u64 ? ? ? i16 ?");
    }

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

    #[test]
    fn a_doubtful_declaration_tells_nothing() {
        for source in [
            "__global__ void k(float* x) {} __global__ void k(double* x) {}",
            "__global__ void k(Pair<int, float> p) {}",
            "__global__ void k(\n#if A\nfloat* x\n#else\ndouble* x\n#endif\n) {}",
            "KERNEL(k, float* x) {}",
        ] {
            assert_eq!(read(source, "k"), None, "{source}");
        }
    }
}
