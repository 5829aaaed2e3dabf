//! The types that a kernel's source declares, as far as the text shows them without a compiler.
//!
//! Compiled code does not say what a pointer points to. This reading knows no macros or typedefs,
//! so it is good for a warning and no more.

use crate::array::Element;

/// For each parameter, the number type that it is or points to, where that is plain to see.
/// `None` means that the kernel is not declared exactly one way in this text.
pub fn declared_types(source: &str, kernel: &str) -> Option<Vec<Option<Element>>> {
    let name = kernel.split(['<', '(']).next()?.rsplit("::").next()?.trim();
    let code = without_comments(source);
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = code.split("__global__").skip(1).filter_map(|rest| {
        let head = rest.split(['{', ';']).next()?;
        let params = head.match_indices(name).find_map(|(at, _)| {
            let after = head[at + name.len()..].trim_start().strip_prefix('(');
            after.filter(|_| !head[..at].ends_with(is_word))
        })?;
        let params = params.trim_end().strip_suffix(')')?;
        // With these, commas no longer separate one parameter from the next.
        let plain = !params.contains(['#', '<', '(']);
        Some(plain.then(|| params.split(',').map(number_type).collect::<Vec<_>>()))
    });
    let first = found.next()?;
    found.all(|other| other == first).then_some(first)?
}

/// Pointers to `char` and its kin are the usual way to take raw bytes, so they tell nothing.
fn number_type(param: &str) -> Option<Element> {
    let words: Vec<_> = param.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let has = |names: &[&str]| names.iter().any(|name| words.contains(name));
    let sign =
        if has(&["unsigned", "uint16_t", "uint32_t", "uint64_t", "size_t"]) { 'u' } else { 'i' };
    let name = match () {
        () if has(&["char"]) || param.matches('*').count() > 1 => return None,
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

fn without_comments(mut rest: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = rest.split_once('/') {
        code += before;
        let (end, stand_in) = match after.as_bytes().first() {
            Some(b'/') => ("\n", '\n'),
            Some(b'*') => ("*/", ' '),
            _ => ("", '/'),
        };
        code.push(stand_in);
        rest = after.split_once(end).map_or("", |(_, rest)| rest);
    }
    code + rest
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
